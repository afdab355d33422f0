"""Jobs that have their work done in Snakemake's own process."""

import socket
import subprocess
import time

import pytest

from araflow.errors import InputError
from araflow.pipeline.calls import Calls


@pytest.fixture
def calls():
    yield (calls := Calls(lambda: None))
    calls.close()


def job(calls, work):
    ended = subprocess.run(calls.command_for("work", work), capture_output=True, text=True, check=False)
    return ended.returncode, ended.stderr.strip()


def refuse():
    raise InputError("no such stage")


@pytest.mark.parametrize("folder", ["a b", "long" * 40])
def test_a_job_ends_as_its_work_does_wherever_temporary_files_lie(calls, folder, tmp_path, monkeypatch):
    (tmp_path / folder).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / folder))
    assert job(calls, refuse) == (1, "Error: no such stage")
    status, message = job(calls, lambda: 1 / 0)
    assert (status, message.splitlines()[-1]) == (1, "ZeroDivisionError: division by zero")
    assert job(calls, lambda: None) == (0, "")


def test_runs_may_take_longer_than_a_snakefiles_default_timeout_for_sockets(calls):
    socket.setdefaulttimeout(0.01)
    try:
        calls.command_for("work", lambda: None)
        time.sleep(0.1)
        assert job(calls, lambda: None) == (0, "")
    finally:
        socket.setdefaulttimeout(None)
