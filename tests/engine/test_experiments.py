"""What `command` and `python` experiments are given, and what is kept of them."""

import hashlib
import json
import os
import signal
from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from lab import ID, claim, prereg, wait_until
from ruamel.yaml import YAML

ANY = claim(gates={"ran": {"check": "a.nll < 9"}})


def one_arm(run, **changes):
    return {"claim": ID, "run": run, "arms": {"a": {}}, "seeds": [1]} | changes


def test_values_reach_a_script_as_they_were_typed(lab):
    lab.write(
        "echo.py",
        "import json, os, sys\n"
        "metrics = {'nll': 1, 'argv': sys.argv[1:], 'mode': os.environ['MODE']}\n"
        "json.dump(metrics, open('metrics.json', 'w'))\n",
    )
    lab.write_plan(ANY)
    lab.write(
        f"prereg/{ID}.yaml",
        f"""claim: {ID}
run:
  command: python echo.py optim.lr={{lr}} {{note}} "{{{{x}}}} y" {{layers}} {{on}} {{day}}
    --a{{on?}} --b{{off?}}
  result: metrics.json
  env: {{MODE: "seed-{{seed}}"}}
arms:
  a: {{lr: 3e-4, note: "; rm train.py {{seed}} $(id)",
      layers: [1, b], on: true, off: false, day: 2024-01-02}}
seeds: [0, 1, 2, 3]
""",
    )
    lab.snakemake(cores=2)
    argv = ["optim.lr=0.0003", "; rm train.py {seed} $(id)", "{x} y", '[1,"b"]', "true", "2024-01-02", "--a"]
    for result in lab.results():
        assert result["metrics"] == {"nll": 1, "argv": argv, "mode": f"seed-{result['run']['seed']}"}
    assert len(lab.results()) == 4


def test_a_result_file_left_from_before_is_no_result_and_is_kept(lab):
    lab.write("metrics.json", '{"nll": 1}')
    lab.write_plan(ANY, one_arm({"command": "python -c pass", "result": "metrics.json"}))
    assert "exited without writing metrics.json" in lab.snakemake(expect=1)
    assert lab.read("metrics.json") == '{"nll": 1}'


def test_a_result_over_the_limit(lab):
    lab.write("big.py", "import sys\nopen(sys.argv[1], 'w').write('{\"nll\": 1}' + ' ' * 2**24)")
    lab.write_plan(ANY, one_arm({"command": "python big.py {out}"}))
    assert "limit of 16 MB" in lab.snakemake(expect=1)


RESUMING = """\
import json, pathlib, signal, sys, time
folder = pathlib.Path(sys.argv[1])
resumed = (folder / "state.pt").exists()
def save(*_):
    (folder / "state.pt").write_text("half way")
    (folder / "metrics.json").write_text(json.dumps({"nll": 1, "resumed": resumed}))
    sys.exit(0)
signal.signal(signal.SIGTERM, save)
if not resumed:
    pathlib.Path("parent.pid").write_text(str(__import__("os").getppid()))
    time.sleep(100)
save()
"""


def test_a_preempted_run_is_no_result_and_resumes_in_its_folder(lab):
    lab.write("resume.py", RESUMING)
    lab.write_plan(ANY, one_arm({"command": "python resume.py {dir}", "result": "{dir}/metrics.json"}))
    process = lab.start()
    wait_until(lambda: (lab.root / "parent.pid").exists() and lab.read("parent.pid"))
    os.kill(int(lab.read("parent.pid")), signal.SIGTERM)
    assert "signal 15" in process.communicate()[0]
    assert not lab.results()
    lab.snakemake()
    (result,) = lab.results()
    assert result["metrics"]["resumed"]
    assert result["files"]["state.pt"] == hashlib.sha256(b"half way").hexdigest()


STUDY = """\
import os
import numpy as np
from helpers.loss import SCALE

def experiment(params, run):
    def build(folder):
        open("calls.log", "a").write("prepare\\n")
        (folder / "size").write_text(str(len(run.data["text"].read_text())))
    size = int((run.cached({"kind": "size"}, build) / "size").read_text())
    for step in range(3):
        run.curve("loss", step, [1.0, float("nan"), 0.5][step])
    run.plot("mass", ["root", "leaf"], np.array([0.25, 0.75]), kind="bars")
    run.heatmap("tree", {"0": [1.0], "1": [0.4, 0.6]}, ["左", "$right$"])
    run.sample(source="a | b <script>x</script>", output=f"{{{{ x }}}}\\n你好 {run.seed}")
    run.precision = "fp32"
    return {"nll": np.float32(SCALE * size), "cut": {"nll": np.arange(2)}, "pid": os.getpid()}
"""


def test_a_python_experiment(lab):
    lab.write("study.py", STUDY)
    lab.write("helpers/loss.py", "SCALE = 0.5")
    lab.write("unrelated.py", "")
    lab.write("text.txt", "abcd")
    plan = one_arm({"python": "study:experiment"}, seeds=[1, 2], data={"text": {"path": "text.txt"}})
    lab.write_plan(ANY, plan | {"resources": {"runs_per_job": 2}})
    lab.snakemake()
    first, second = lab.results()
    assert (
        first["metrics"]
        == second["metrics"]
        == {"nll": 2.0, "cut.nll": [0, 1], "pid": first["metrics"]["pid"]}
    )
    assert first["curves"][0]["y"] == [1.0, None, 0.5]
    assert first["environment"]["precision"] == "fp32"
    assert "numpy" in first["environment"]["versions"]
    assert lab.calls == ["prepare"]
    assert "a \\| b &lt;script>x&lt;/script>" in lab.report
    assert "{{ x }}<br>你好 1" in lab.report
    assert "$right$" in lab.read(f"reports/{ID}/3-tree-a-seed-1.svg")

    for name, text, results in (
        ("unrelated.py", "x = 1", 2),
        ("helpers/loss.py", "SCALE = 1", 4),
        ("text.txt", "ab", 6),
    ):
        lab.write(name, text)
        lab.snakemake()
        assert len(lab.results()) == results


PLOTTING = """\
def experiment(params, run):
    run.plot("plain", ["a", "b", "c"], [1, 10, 100])
    for kind in ("line", "points", "bars"):
        run.plot(kind, ["a", "b", "c"], [1, 10, 100], kind=kind, log_y=True)
    run.plot("zeros", ["a", "b"], [0, 0], log_y=True)
    return {"nll": 1}
"""


def y_ticks(svg):
    """The height of each label on the y axis."""
    ticks = (
        g for g in ElementTree.fromstring(svg).iterfind(".//{*}g") if g.get("id", "").startswith("ytick")
    )
    return {label.text: float(label.get("y")) for tick in ticks for label in tick.iterfind(".//{*}text")}


def test_a_plot_may_ask_for_a_logarithmic_axis(lab):
    lab.write("study.py", PLOTTING)
    lab.write_plan(ANY, one_arm({"python": "study:experiment"}))
    lab.snakemake()
    (result,) = lab.results()
    assert [curve.get("log_y") for curve in result["curves"]] == [None, True, True, True, True]
    for name in ("2-line", "3-points", "4-bars"):
        at = y_ticks(lab.read(f"reports/{ID}/{name}.svg"))
        assert at["1"] - at["10"] == pytest.approx(at["10"] - at["100"])
    at = y_ticks(lab.read(f"reports/{ID}/1-plain.svg"))
    assert at["0"] - at["20"] == pytest.approx(at["80"] - at["100"])
    assert "0.00" in y_ticks(lab.read(f"reports/{ID}/5-zeros.svg"))  # nothing would show on a logarithmic one
    lab.araflow("verify")


BATCHED = """\
import os
from araflow.run import Batched

@Batched
def experiment(params, runs):
    for run in runs:
        if run.seed == 2:
            os.abort()
        yield {"nll": run.seed, "batch": len(runs)}
"""


def test_one_crash_in_a_batch_does_not_cost_the_others_their_results(lab):
    lab.write("study.py", BATCHED)
    lab.write_plan(
        ANY, one_arm({"python": "study:experiment"}, seeds=[1, 2, 3], resources={"runs_per_job": 3})
    )
    lab.snakemake(expect=1)
    assert [(each["metrics"], each.get("companions", 0)) for each in lab.results()] == [
        ({"nll": 1, "batch": 3}, 2),
        ({"nll": 3, "batch": 1}, 0),
    ]


def test_an_import_that_fails_is_a_crash(lab):
    lab.write("study.py", "import no_such_library")
    lab.write_plan(ANY, one_arm({"python": "study:experiment"}))
    assert "No module named 'no_such_library'" in lab.snakemake(expect=1)
    assert len(lab.records("crash")) == 1


def test_pinned_data_is_checked_and_found_before_it_is_downloaded(lab, served):
    folder, address = served
    (folder / "corpus.json").write_text('{"nll": 1}')
    right = hashlib.sha256(b'{"nll": 1}').hexdigest()

    def pin(url, sha256):
        data = {"corpus": {"url": url, "sha256": sha256}}
        lab.write_plan(ANY, one_arm({"command": "cp {data.corpus} {out}"}, data=data))

    pin(f"{address}/corpus.json", "a" * 64)
    assert "does not match the known hash" in lab.snakemake(expect=1)
    pin(f"{address}/gone/corpus.json", right)
    lab.snakemake(env={"ARAFLOW_DATA": str(folder)})
    pin(f"{address}/corpus.json", right)
    lab.amend()
    lab.snakemake("--config", "repeat=true")
    assert [each["run"]["data"] for each in lab.results()] == [{"corpus": right}] * 2


ON_GPU = """\
import json, os, sys, time
began = time.time()
if sys.argv[1] == "1":
    os.kill(os.getppid(), 9)
    sys.exit()
time.sleep(0.6)
metrics = {"nll": 1, "gpu": os.environ["CUDA_VISIBLE_DEVICES"], "span": [began, time.time()]}
json.dump(metrics, open(sys.argv[2], "w"))
"""


def test_eight_jobs_share_two_gpus_and_a_killed_one_frees_its_slot(lab, tmp_path):
    lab.write("gpu.py", ON_GPU)
    lab.write_plan(ANY, one_arm({"command": "python gpu.py {seed} {out}"}, seeds=list(range(1, 9))))
    lab.snakemake(cores=8, env={"CUDA_VISIBLE_DEVICES": "2,5", "TMPDIR": str(tmp_path)}, expect=1)
    metrics = [each["metrics"] for each in lab.results()]
    assert len(metrics) == 7
    assert {each["gpu"] for each in metrics} == {"2", "5"}
    for gpu in ("2", "5"):
        spans = sorted(each["span"] for each in metrics if each["gpu"] == gpu)
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    assert "7 of 8 runs" in lab.report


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
        claim(), prereg(run={"command": "python -S fit.py {best} {lr} {out}"}, arms=arms, stages=stages)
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
    assert (lab.summary["stage"], lab.summary["caveats"]) == ("large", [])
    _, first, second = lab.report.split("## Tuning in stage")
    assert '| new | `{"decay":1,"lr":30}` | 1 | winner |' in first
    assert "Stage tune_large searches lr again, and the stages after it take its winners instead." in first
    assert '| new | `{"dropout":5,"lr":3}` | 6 | winner |' in second
    assert "searches" not in second
    lab.araflow("verify")

    unstarted.snakemake("--config", "stage=large", cores=2)
    assert runs(unstarted) == {"tune": 8, "tune_large": 8, "large": 2}
    assert received(unstarted) == received(lab)


def test_a_misspelt_stage_is_refused(lab):
    assert "did you mean 'main'" in lab.snakemake("--config", "stage=mian", expect=2)


def test_data_is_needed_to_run_but_not_to_report(lab):
    lab.write_plan(prereg_file=prereg(data={"corpus": {"path": "corpus.txt"}}))
    assert "data.corpus: there is no corpus.txt" in lab.snakemake(expect=2)
    lab.write("corpus.txt", "text")
    lab.snakemake()
    (lab.root / "corpus.txt").unlink()
    lab.snakemake()
    assert len(lab.calls) == 6
