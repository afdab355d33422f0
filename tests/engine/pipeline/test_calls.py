"""Jobs that have their work done in Snakemake's own process."""

import socket
import subprocess
import time

import pytest
from lab import prereg

from araflow.errors import InputError
from araflow.pipeline.calls import Calls


@pytest.fixture
def calls():
    yield (calls := Calls(lambda: None))
    calls.close()


def job(calls, work):
    ended = subprocess.run(calls.command_for("work", work), capture_output=True, text=True, check=False)
    return ended.returncode, ended.stderr.strip()


def refuse(environment):
    raise InputError("no such stage")


@pytest.mark.parametrize("folder", ["a b", "long" * 40])
def test_a_job_ends_as_its_work_does_wherever_temporary_files_lie(calls, folder, tmp_path, monkeypatch):
    (tmp_path / folder).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / folder))
    assert job(calls, refuse) == (1, "Error: no such stage")
    status, message = job(calls, lambda environment: 1 / 0)
    assert (status, message.splitlines()[-1]) == (1, "ZeroDivisionError: division by zero")
    assert job(calls, lambda environment: None) == (0, "")


def test_runs_may_take_longer_than_a_snakefiles_default_timeout_for_sockets(calls):
    socket.setdefaulttimeout(0.01)
    try:
        calls.command_for("work", lambda environment: None)
        time.sleep(0.1)
        assert job(calls, lambda environment: None) == (0, "")
    finally:
        socket.setdefaulttimeout(None)


def test_runs_find_programs_on_the_path_that_a_shell_prefix_sets(lab):
    lab.write("tools/fit", '#!/bin/sh\nexec python train.py "$@"\n')
    (lab.root / "tools/fit").chmod(0o755)
    lab.write_plan(None, prereg(run={"command": "fit {arm} {seed} {nll} {out}"}))
    lab.write("Snakefile", "shell.prefix('export PATH=\"$PWD/tools:$PATH\"; ')\n" + lab.read("Snakefile"))
    lab.snakemake()
    assert lab.summary["verdict"] == "SUPPORTED"
