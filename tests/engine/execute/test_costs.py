"""A gate on time or memory reads each run's own cost, all of it, or is INVALID."""

import pytest
from lab import ID, claim

STUDY = """\
import time
from araflow.run import Batched

def plain(params, run):
    if params["cache"]:
        run.cached({}, lambda folder: (folder / "made").write_text(str(time.sleep(1))))
    return {"size": len(b"1" * (params["mb"] << 20))}

@Batched
def batched(params, runs):
    return [plain(params, run) for run in runs]
"""


def study(lab, check, function="plain", cache=False):
    lab.write("study.py", STUDY)
    prereg = {
        "claim": ID,
        "run": {"python": f"study:{function}"},
        "params": {"cache": cache},
        "arms": {"big": {"mb": 200}, "small": {"mb": 1}},
        "seeds": [1, 2],
        "resources": {"runs_per_job": 4},
    }
    lab.write_plan(claim(gates={"cost": {"check": check}}), prereg)
    return lab


@pytest.mark.parametrize("function", ["plain", "batched"])
def test_runs_share_no_process_when_a_gate_reads_their_cost(lab, function):
    study(lab, "big.run.peak_memory_mb - small.run.peak_memory_mb > 100", function).run()
    assert lab.summary["verdict"] == "SUPPORTED"


def test_a_gate_that_is_added_later_cannot_read_a_shared_cost(lab):
    study(lab, "big.size > 0").run()
    study(lab, "small.run.peak_memory_mb > 100").amend()
    assert lab.summary["verdict"] == "INVALID"
    assert "shared its process" in lab.summary["gates"]["cost"]["notes"][0]


def test_every_run_bears_the_time_of_a_cache_but_its_memory_is_not_known(lab):
    study(lab, "small.run.peak_memory_mb > 0", cache=True).run()
    assert all(each["seconds"] >= 1 for each in lab.results())  # as long as the build slept
    assert len(lab.results()) == 4
    lab.araflow("job", "finish", lab.root / ".finished", ID)
    assert "`run.cached` folder once for each run that used it" in lab.report
    assert lab.summary["verdict"] == "INVALID"
