"""The report of a claim with several tasks."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from imported import without_run
from lab import ID, claim
from pages import follow
from written import report_of, write_results

from araflow.report.drawing import draw
from araflow.report.formats.json_report import as_json
from araflow.report.model.claim import Summary

SEARCH = """\
import random

def experiment(params, run):
    best = float(run.data["table"].read_text())
    score = 0.9 - abs(params["k"] - best) / 20 if run.arm == "knn" else 0.95 - params["shrink"] / 10
    score += random.Random(f"{run.task}{run.arm}{run.seed}").gauss(0, 0.003)
    run.curve("loss", 1, 1 - score)
    run.sample(task=run.task)
    return {params["metric"]: score, "dataset": run.task}
"""


def test_each_arm_is_searched_on_each_task(lab):
    lab.write("search.py", SEARCH)
    lab.write("data/iris.csv", "5")
    lab.write("data/wine.csv", "15")
    gates = {
        "average": {"check": "ours[task.metric] > knn[task.metric]"},
        "floor": {"check": "ours.acc > task.floor", "only": ["iris"]},
    }
    tune = {"max": "task.metric", "grids": {"knn": {"k": [1, 5, 15]}, "ours": {"shrink": [0.1]}}}
    prereg = {
        "claim": ID,
        "run": {"python": "search:experiment"},
        "arms": {"knn": {}, "ours": {}},
        "tasks": {"iris": {"metric": "acc", "floor": 0.5}, "wine": {"metric": "r2"}},
        "data": {"table": {"path": "data/{task}.csv"}},
        "stages": {"search": {"seeds": [100], "tune": tune}, "main": {"seeds": [1, 2, 3]}},
        "resources": {"runs_per_job": 16},
    }
    lab.write_plan(
        claim(gates=gates, report={"gap": "ours[task.metric] - knn[task.metric]"}), prereg, rule=None
    )
    assert "(knn, ours; tasks iris, wine; seed 100) would run" in lab.araflow("status", ID)
    lab.run("search")
    lab.run("main")
    found, report = lab.summary, report_of(lab)
    assert (found["verdict"], found["judged_tasks"]) == ("SUPPORTED", ["iris", "wine"])
    winners = {task: each["knn"][0]["params"] for task, each in found["stages"]["search"]["tasks"].items()}
    assert winners == {"iris": {"k": 5}, "wine": {"k": 15}}
    own = [found["tasks"][task]["knn"][metric]["mean"] for task, metric in (("iris", "acc"), ("wine", "r2"))]
    assert own == pytest.approx([0.9, 0.9], abs=0.01)
    assert list(found["arms"]["knn"]) == ["task.metric"]
    assert found["arms"]["knn"]["task.metric"]["mean"] == pytest.approx(np.mean(own))
    assert found["shown"]["gap"]["mean"] == pytest.approx(
        found["gates"]["average"]["clauses"][0]["compared"]["mean"]
    )
    assert found["gates"]["floor"]["mean"] == found["tasks"]["iris"]["ours"]["acc"]["mean"]
    assert found["samples"] == {"knn": [{"task": "iris"}], "ours": [{"task": "iris"}]}
    notes = "\n".join(found["caveats"])
    assert "picks its winners by acc or r2, which is also read by gates average, floor" in notes
    assert "unequal budgets: 1 setting for ours, 3 settings for knn" in notes
    assert re.search("at the end of its grid.*: k = 15 for knn on wine$", notes, re.MULTILINE)
    assert [figure.title for figure in report.figures[None]][1:] == ["loss (iris)", "loss (wine)"]
    assert re.search(r"\| wine \| k = 15 \(0.\d+\) \| shrink = 0.1", report.markdown)


def test_the_example_in_the_docs_passes_check(lab):
    for name in ("fit.py", "data/iris.csv", "data/wine.csv", "data/diabetes.csv"):
        lab.write(name, "")
    follow(Path(__file__).parents[3] / "docs" / "tasks.md", lab, shell=None)
    assert "SHRINK-C01" in lab.araflow("check", "SHRINK-C01")


def scored(lab, gates, gains, **changes):
    """Returns the scores by arm, task and seed. On each task, `new` is better by one of `gains`."""
    tasks = [f"t{at}" for at in range(len(gains))]
    lab.write_plan(claim(gates=gates), without_run(tasks=tasks, seeds=[0, 1, 2, 3], **changes), rule=None)
    scores = (
        np.random.default_rng(0).normal(0, 0.01, (2, len(tasks), 4)) + np.arange(len(tasks))[:, None] ** 2
    )
    scores[1] += np.array(gains)[:, None]
    write_results(
        lab, lambda run: {"x": scores[int(run.arm == "new"), tasks.index(run.task), run.seed].item()}
    )
    return scores


def t_interval(values, level=0.025):
    return scipy.stats.t.interval(1 - 2 * level, len(values) - 1, values.mean(), scipy.stats.sem(values))


def test_each_rule_shows_what_it_was_judged_by(importer):
    gates = {
        "mean": {"check": "new.x - base.x > 0.1"},
        "iqm": {"check": "new.x > base.x", "tasks": "iqm"},
        "wins": {"check": "new.x - base.x > 0", "tasks": "4/5"},
    }
    base, new = scored(importer, gates, [1, 1, 1, -0.5, 0])
    found = importer.summary
    mean, iqm, wins = found["gates"].values()
    assert found["arms"]["new"]["x"]["mean"] == pytest.approx(new.mean())
    assert found["tasks"]["t3"]["new"]["x"]["values"]["2"] == new[3, 2]
    assert mean["interval"] == pytest.approx(t_interval((new - base).mean(0)))
    assert (mean["covers"], mean["level"], mean["task_rule"], mean["passed_tasks"]) == (
        ["seeds"],
        0.025,
        "mean",
        3,
    )
    left, right = (scipy.stats.trim_mean(each.ravel(), 0.25) for each in (new, base))
    assert (iqm["mean"], iqm["clauses"][0]["compared"]["mean"]) == pytest.approx((left, left - right))
    assert (wins["result"], wins["passed_tasks"], wins["tasks"]["t0"]["level"]) == ("INCONCLUSIVE", 3, 0.0125)
    assert wins["tasks"]["t0"]["interval"] == pytest.approx(t_interval((new - base)[0], 0.0125))
    assert "passes on 3 of 5 tasks and needs 4; it fails on t3" in importer.araflow("verdict", ID, expect=1)
    report = report_of(importer)
    assert (
        "wins: new.x - base.x, with its 97.5% interval over seeds; 4 of 5 tasks must pass" in report.markdown
    )
    assert "Dots: tasks, of which 4 must pass" in draw(report.figures[None][0])
    assert as_json(Summary.model_validate_json(as_json(report.summary))) == as_json(report.summary)
    latex = importer.araflow("verdict", ID, "--format", "latex", expect=1)
    used, defined = (
        set(re.findall(rf"\\{name}{{{ID}}}{{(.*?)}}", latex)) for name in ("araflow", "araflowdefine")
    )
    assert "tasks.t3.new.x.mean" in used
    assert used <= defined


def test_many_tasks_get_a_row_each_and_no_note_each(importer):
    scored(importer, {"wins": {"check": "new.x > base.x", "tasks": "20/30"}}, [0] * 30)
    page = report_of(importer).markdown
    assert page.count("t29") == 2
    assert page.count("spans the threshold") == 2
    assert len(importer.araflow("verdict", ID, expect=1)) < 600


def test_no_mean_leaves_out_a_task(importer):
    importer.write_plan(claim(), without_run(tasks=["a", "b"]), rule=None)
    lost = {("b", "new", 2): {"nll": {"float": "nan"}}, ("b", "base", 3): None}
    write_results(
        importer, lambda run: lost.get((run.task, run.arm, run.seed), {"nll": 1 + (run.task == "b")})
    )
    arms = importer.summary["arms"]
    assert arms["base"]["nll"]["values"] == {"1": 1.5, "2": 1.5}
    assert (arms["new"]["nll"]["values"]["2"], arms["new"]["nll"]["mean"]) == ("undefined", None)
    assert "b, new, seed 2: nll is nan" in report_of(importer).markdown
