"""Tuning stages, and the winners that later stages inherit."""

import json
import re
from collections import Counter

import pytest
from lab import ID, claim, prereg
from ruamel.yaml import YAML
from scripted import nlls, scripted

TUNABLE = """\
import json, sys
best, lr = map(float, sys.argv[1:3])
json.dump({"nll": float("nan") if lr == 9 else abs(lr - best), "lr": lr}, open(sys.argv[3], "w"))
"""


def test_every_arm_gets_the_same_grid_and_passes_its_winner_on(lab):
    lab.write("fit.py", TUNABLE)
    stages = {"search": {"seeds": [8, 9], "tune": {"grid": {"lr": [9, 0.1, 0.3]}, "min": "nll"}}, "main": {}}
    arms = {"base": {"best": 0.0}, "new": {"best": 0.31}}
    lab.write_plan(
        claim(),
        prereg(run={"command": "python -S fit.py {best} {lr} {out} {seed}"}, arms=arms, stages=stages),
    )
    lab.snakemake("--config", "stage=main")
    summary = lab.summary
    assert summary["verdict"] == "SUPPORTED"
    assert {arm: each["lr"]["mean"] for arm, each in summary["arms"].items()} == {"base": 0.1, "new": 0.3}
    assert len(lab.results()) == 2 * 3 * 2 + 6
    assert json.dumps({"lr": 0.3}, separators=(",", ":")) in lab.report

    reordered = YAML().load(lab.read(f"prereg/{ID}.yaml"))
    reordered["arms"].move_to_end("base")
    lab.write_plan(prereg_file=reordered)
    lab.araflow("verify")
    lab.snakemake("--config", "stage=main")
    assert len(lab.results()) == 18


TWICE_TUNABLE = """\
def experiment(params, run):
    miss = abs(params["lr"] - params["best"] / params["size"])
    return params | {"nll": miss + params["decay"] + params["dropout"]}
"""


@pytest.mark.slow
def test_a_second_tuning_stage_overrides_the_first_only_for_the_stages_after_it(lab):
    def tuning(seed, **grid):
        return {"seeds": [seed], "tune": {"grid": grid, "min": "nll"}}

    large = {"params": {"size": 10}}
    stages = {
        "tune": tuning(8, lr=[10, 30], decay=[2, 1]),
        "pilot": {"seeds": [1]},
        "tune_large": tuning(9, lr=[1, 3], dropout=[6, 5]) | large,
        "large": {"seeds": [2]} | large,
    }
    lab.write("study.py", TWICE_TUNABLE)
    lab.write_plan(
        claim(gates={"ran": {"check": "base.nll + new.nll < 99"}}),
        prereg(
            run={"python": "study:experiment"},
            params={"size": 1, "dropout": 0},
            arms={"base": {"best": 10}, "new": {"best": 30}},
            stages=stages,
        ),
    )
    unstarted = lab.copy(lab.root.with_name("unstarted"))

    def runs(lab):
        return Counter(each["run"]["stage"] for each in lab.results())

    def received(lab):
        arms = lab.summary["arms"]
        return {arm: [arms[arm][key]["mean"] for key in ("lr", "decay", "dropout")] for arm in arms}

    assert "tune new lr=30 decay=1 seed 8: done" in lab.snakemake("--config", "stage=pilot")
    assert runs(lab) == {"tune": 8, "pilot": 2}
    assert received(lab) == {"base": [10, 1, 0], "new": [30, 1, 0]}
    assert "| tune_large | tuning, never counts | 1 | 0/8 |" in lab.report
    assert lab.report.count("## Tuning in stage") == 1
    assert "searches" not in lab.report

    lab.snakemake("--config", "stage=large")
    assert runs(lab) == {"tune": 8, "pilot": 2, "tune_large": 8, "large": 2}
    assert received(lab) == {"base": [1, 1, 5], "new": [3, 1, 5]}
    assert lab.summary["stage"] == "large"
    assert sum("picks its winners by nll" in caveat for caveat in lab.summary["caveats"]) == 2
    _, first, second = lab.report.split("## Tuning in stage")
    assert '| new | `{"decay":1,"lr":30}` | 1 | winner |' in first
    assert "Stage tune_large searches lr again, and the stages after it take its winners instead." in first
    assert '| new | `{"dropout":5,"lr":3}` | 6 | winner |' in second
    assert "searches" not in second
    lab.araflow("verify")

    unstarted.snakemake("--config", "stage=large", cores=2)
    assert runs(unstarted) == {"tune": 8, "tune_large": 8, "large": 2}
    assert received(unstarted) == received(lab)


def test_tuning_may_pick_by_the_recorded_time(lab):
    stages = {"search": {"seeds": [9], "tune": {"grid": {"wait": [1, 0]}, "min": "run.seconds"}}, "main": {}}
    lines = "nll = int(sys.argv[1]); __import__('time').sleep(nll)"
    scripted(lab, lines, command="python train.py {wait} {out}", stages=stages).run("search")
    lab.run("main")
    assert nlls(lab) == [1, 0, 0]


def test_an_arm_that_the_tuning_leaves_out_keeps_its_own_value(lab):
    lab.write("fit.py", TUNABLE)
    search = {"seeds": [9], "arms": ["new"], "tune": {"grid": {"lr": [0.1, 0.3]}, "min": "nll"}}
    run, stages = {"command": "python -S fit.py {best} {lr} {out} {seed}"}, {"search": search, "main": {}}
    lab.write_plan(claim(), prereg(run=run, arms={"base": {"best": 0}, "new": {"best": 0.3}}, stages=stages))
    assert "in arm 'base' of stage 'main', unknown placeholder 'lr'" in lab.araflow("check", expect=2)
    lab.edit(f"prereg/{ID}.yaml", "best: 0\n", "best: 0\n    lr: 0.7\n")
    lab.run("search")
    lab.run("main")
    summary = lab.summary
    assert {arm: each["lr"]["mean"] for arm, each in summary["arms"].items()} == {"base": 0.7, "new": 0.3}
    assert len(lab.results()) == 2 + 6
    assert any(
        "unequal budgets: 1 setting for base, 2 settings for new" in each for each in summary["caveats"]
    )


def test_an_arm_that_joins_the_tuning_later_is_shown_with_its_tuned_results(lab):
    def write_plan(tuned):
        search = {"seeds": [9], "arms": tuned, "tune": {"grid": {"lr": [0.1, 0.3]}, "min": "nll"}}
        plan = prereg(
            run={"command": "python -S fit.py {best} {lr} {out} {seed}"},
            params={"lr": 0.7},
            arms={"base": {"best": 0}, "new": {"best": 0.3}},
            stages={"search": search, "main": {}},
        )
        lab.write_plan(claim(), plan)

    def shown_nll_of_base():
        lab.run("search")
        lab.run("main")
        lab.araflow("job", "finish", ".finished", ID)
        return re.search(r"^\| base \| ([\d.]+)", lab.read(f"reports/{ID}.md"), re.MULTILINE)[1]

    lab.write("fit.py", TUNABLE)
    write_plan(["new"])
    assert float(shown_nll_of_base()) == 0.7
    write_plan(["base", "new"])
    lab.araflow("amend", ID, "--reason", "Tune the rival too")
    assert float(shown_nll_of_base()) == 0.1
