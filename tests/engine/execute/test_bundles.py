"""How the missing runs of a stage are shared out among jobs and processes."""

import os
import signal
from collections import Counter

import pytest
from lab import ANY, ID, finish, one_arm, prereg, wait_until

from araflow.execute.bundles import bundled

BATCHED = """\
import os, time
from araflow.run import Batched

@Batched
def experiment(params, runs):
    with open(".calls.log", "a") as log:
        print(os.getpid(), runs[0].arm, *(run.seed for run in runs), file=log)
    while os.path.exists(f".hang-{runs[0].arm}"):
        time.sleep(0.05)
    for run in runs:
        yield {"nll": params["nll"], "job": os.getppid()}
"""
WITH_TIMEOUT = """\
import socket
socket.setdefaulttimeout(30)

def experiment(params, run):
    run.cached({}, lambda folder: None)
    return {"nll": 1}
"""
# Seed 1 ends only once all the others have, which needs a second job that takes every one of them.
SLOW_FIRST_SEED = """\
if [ "$1" = 1 ]; then until [ "$(cat .calls.log | wc -l)" -eq 5 ]; do sleep 0.05; done
else echo "$1" >> .calls.log; fi
echo "{\\"nll\\": 1, \\"job\\": $PPID, \\"process\\": $$}" > "$2"
"""


@pytest.fixture
def batched(lab, tmp_path, monkeypatch):
    """Two arms, with room for four seeds in a batch."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    lab.write("study.py", BATCHED)
    lab.write_plan(prereg_file=with_seeds(1, 2, 3, 4))
    return lab


def with_seeds(*seeds):
    return prereg(run={"python": "study:experiment"}, seeds=list(seeds), resources={"runs_per_job": 4})


def batches(lab):
    return [call.partition(" ")[2] for call in lab.calls]


def processes(lab):
    return {call.split()[0] for call in lab.calls}


@pytest.mark.parametrize(
    ("setups", "most", "expected"),
    [
        ("aaaaaabbbbbbbbcccccccc", 8, ["aaaaaa", "bbbbbbbb", "cccccccc"]),
        ("aaaaaaaaaabb", 8, ["aaaaa", "aaaaabb"]),
        ("abcde", 2, ["ab", "cd", "e"]),
        ("aab", 1, ["a", "a", "b"]),
        ("", 3, []),
    ],
)
def test_a_setup_is_split_only_if_it_does_not_fit(setups, most, expected):
    found = bundled(range(len(setups)), setups.__getitem__, most)
    assert ["".join(setups[at] for at in bundle) for bundle in found] == expected
    assert [at for bundle in found for at in bundle] == list(range(len(setups)))


def test_the_missing_seeds_of_an_arm_are_one_batch_whatever_is_done(batched):
    rehearsal = {"stages": {"trial": {"rehearsal": True}, "main": {"seeds": [9]}}}
    batched.write_plan(prereg_file=with_seeds(2) | rehearsal)
    batched.run("trial")
    batched.write_plan(prereg_file=with_seeds(1, 2, 3, 4) | rehearsal)
    batched.run("trial")
    assert batches(batched) == ["base 2", "new 2", "base 1 3 4", "new 1 3 4"]
    assert len(processes(batched)) == 3


def test_one_process_serves_all_bundles_on_a_gpu(batched):
    batched.snakemake(cores=2, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert batches(batched) == ["base 1 2 3 4", "new 1 2 3 4"]
    assert len(processes(batched)) == 1
    assert batched.summary["verdict"] == "SUPPORTED"


@pytest.mark.slow
def test_a_process_that_outlives_its_job_keeps_the_runs_of_a_later_bundle_locked(batched):
    batched.write(".hang-new", "")
    first = batched.start(env={"CUDA_VISIBLE_DEVICES": "0"})
    wait_until(lambda: len(batched.calls) == 2)
    os.kill(batched.results()[0]["metrics"]["job"], signal.SIGKILL)
    finish(first, expect=1)
    second = batched.start(env={"CUDA_VISIBLE_DEVICES": "1"})
    wait_until(lambda: len(batched.records("launch")) == 2)
    with pytest.raises(AssertionError, match="never happened"):
        wait_until(lambda: len(batched.calls) > 2, seconds=3)
    (batched.root / ".hang-new").unlink()
    finish(second)
    assert batches(batched) == ["base 1 2 3 4", "new 1 2 3 4", "new 1 2 3 4"]


@pytest.mark.slow
def test_two_commands_share_one_gpu_without_a_deadlock(batched):
    for process in [batched.start(env={"CUDA_VISIBLE_DEVICES": "0"}) for _ in range(2)]:
        finish(process)
    assert sorted(batches(batched)) == ["base 1 2 3 4", "new 1 2 3 4"]


def test_a_job_for_each_core_takes_the_next_run_and_gives_it_a_new_process(lab):
    lab.write("train.sh", SLOW_FIRST_SEED)
    lab.write(".calls.log", "")
    run = {"command": "sh train.sh {seed} {out}"}
    lab.write_plan(ANY, one_arm(run, seeds=[1, 2, 3, 4, 5, 6], metrics=["nll", "job", "process"]))
    lab.snakemake(cores=2)
    metrics = [each["metrics"] for each in lab.results()]
    assert sorted(Counter(each["job"] for each in metrics).values()) == [1, 5]
    assert len({each["process"] for each in metrics}) == 6
    lab.araflow("verdict", ID)


def test_an_experiment_may_set_a_default_timeout_for_sockets(lab):
    lab.write("study.py", WITH_TIMEOUT)
    run = {"python": "study:experiment"}
    lab.write_plan(ANY, one_arm(run, seeds=[1, 2, 3], resources={"runs_per_job": 3}))
    lab.run()
    assert (len(lab.results()), lab.records("crash")) == (3, {})
