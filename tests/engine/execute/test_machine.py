"""How jobs find and share GPUs. A script stands in for nvidia-smi, and a plain file for the device."""

import os
import subprocess
import sys
import tempfile
import threading
from itertools import pairwise

import pytest
from lab import ANY, one_arm, wait_until
from scripted import scripted

from araflow.errors import InputError
from araflow.execute.machine import claimed_gpus, cuda_variables, holds_gpu, usable_gpus

TWO_CARDS = "echo '0, GPU-aa11, Slow card'; echo '1, GPU-ab22, Fast card'"
BROKEN = "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Installs an nvidia-smi with the given body, and sets environment variables."""
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID", "SLURM_GPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def install(body, **variables):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return install


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        ("1, 0", ["Fast card", "Slow card"]),
        ("0,GPU-aa11", ["Slow card"]),
        ("GPU-ab", ["Fast card"]),
        ("GPU-a", []),
        ("-1,1", []),
        ("0,7,1", ["Slow card"]),
        ("NoDevFiles", []),
        ("", []),
    ],
)
def test_the_selection_ends_at_the_first_entry_that_names_no_card(machine, selection, names):
    machine(TWO_CARDS, CUDA_VISIBLE_DEVICES=selection)
    assert [gpu.name for gpu in usable_gpus(None)] == names


def test_a_slurm_job_has_only_the_gpus_that_it_was_given(machine):
    machine(TWO_CARDS, SLURM_JOB_ID="7")
    assert usable_gpus(None) == []
    assert cuda_variables()["CUDA_VISIBLE_DEVICES"] == ""
    machine(TWO_CARDS, SLURM_GPUS_ON_NODE="2")
    assert len(usable_gpus(None)) == 2
    machine(TWO_CARDS, CUDA_VISIBLE_DEVICES="1")
    assert [gpu.name for gpu in usable_gpus(1)] == ["Fast card"]


@pytest.mark.parametrize(
    ("body", "variables", "declared", "cause"),
    [
        (TWO_CARDS, {}, 4, "but 2 can be used here"),
        (TWO_CARDS, {"CUDA_VISIBLE_DEVICES": "0,GPU-aa11"}, 2, "but 1 can be used here"),
        (BROKEN, {}, 1, "version mismatch"),
        (BROKEN, {"CUDA_VISIBLE_DEVICES": "0"}, 1, "version mismatch"),
    ],
)
def test_a_declared_number_is_refused_not_shrunk(machine, body, variables, declared, cause):
    machine(body, **variables)
    with pytest.raises(InputError, match=cause), claimed_gpus(declared):
        pass


def test_a_broken_driver_leaves_undeclared_runs_on_the_cpu_and_says_so(machine, capfd):
    machine(BROKEN)
    with claimed_gpus(None) as (gpus, _):
        assert gpus == {}
    assert "version mismatch" in capfd.readouterr().out


def test_an_index_and_its_uuid_share_one_lock_and_the_wait_is_explained(machine, capfd):
    def claim():
        with claimed_gpus(None) as (gpus, _):
            claimed.append(gpus)

    claimed, second = [], threading.Thread(target=claim)
    machine(TWO_CARDS, CUDA_VISIBLE_DEVICES="0")
    with claimed_gpus(1):
        machine(TWO_CARDS, CUDA_VISIBLE_DEVICES="GPU-aa11")
        second.start()
        wait_until(lambda: "`gpu: 0`" in capfd.readouterr().out, seconds=10)
        assert not claimed
    second.join()
    assert claimed == [{"GPU-aa11": "Slow card"}]


HOLDER = """\
import mmap, sys
device = open(sys.argv[1], "r+b")
print(flush=True), input()
context = mmap.mmap(device.fileno(), 0)
print(flush=True), input()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_gpu_is_held_once_a_descendant_maps_the_device(tmp_path):
    device = tmp_path / "dev" / "nvidia-uvm"
    device.parent.mkdir()
    device.write_bytes(b"0")
    words = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", HOLDER, device]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as shell:
        for mapped in (False, True):
            shell.stdout.readline()
            assert holds_gpu(shell.pid) is mapped
            shell.stdin.write(b"\n")
    assert not holds_gpu(shell.pid)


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
    run = {"command": "python gpu.py {seed} {out}"}
    timed = ANY | {"report": {"time": "a.run.seconds"}}  # so each run has a job of its own
    lab.write_plan(timed, one_arm(run, seeds=list(range(1, 9)), metrics=["nll", "gpu", "span"]))
    lab.snakemake(cores=8, env={"CUDA_VISIBLE_DEVICES": "2,5", "TMPDIR": str(tmp_path)}, expect=1)
    metrics = [each["metrics"] for each in lab.results()]
    assert len(metrics) == 7
    assert {each["gpu"] for each in metrics} == {"2", "5"}
    for gpu in ("2", "5"):
        spans = sorted(each["span"] for each in metrics if each["gpu"] == gpu)
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    assert "7 of 8 runs" in lab.report


@pytest.mark.parametrize("touches", [True, False])
def test_the_card_that_the_plan_names_is_recorded_if_the_run_uses_it(lab, machine, touches):
    machine(TWO_CARDS)
    lab.write("../dev/nvidia-uvm", "0")
    use = "device = open('../dev/nvidia-uvm', 'r+b'); context = __import__('mmap').mmap(device.fileno(), 0)\n"
    lines = (
        use if touches else ""
    ) + "__import__('time').sleep(1); nll = int(os.environ['CUDA_VISIBLE_DEVICES'])"
    scripted(lab, lines, run={"env": {"CUDA_VISIBLE_DEVICES": 1}}).run()
    (result,) = lab.results()
    assert result["metrics"] == {"nll": 1}
    assert result["environment"]["device"] == ("cuda" if touches else "cpu")
    assert (result["environment"]["hardware"] == "Fast card") == touches
