"""The named inputs of a stage."""

import hashlib
import os
import signal
import threading
from http.server import SimpleHTTPRequestHandler

import pytest
from lab import ANY, finish, one_arm, prereg, wait_until

from araflow.plan.prereg import Source
from araflow.project.data import obtain
from araflow.project.paths import Project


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
    lab.run(repeat=True)
    assert [each["run"]["data"] for each in lab.results()] == [{"corpus": right}] * 2


def test_data_is_needed_to_run_but_not_to_report(lab):
    lab.write_plan(prereg_file=prereg(data={"corpus": {"path": "corpus.txt"}}))
    assert "data.corpus: there is no corpus.txt" in lab.snakemake(expect=2)
    lab.write("corpus.txt", "text")
    lab.run()
    (lab.root / "corpus.txt").unlink()
    lab.snakemake()
    assert len(lab.calls) == 6


def test_a_download_is_tried_again_after_a_503(served, tmp_path, monkeypatch):
    def busy_once(handler):
        monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", serve)
        handler.send_error(503)

    folder, address = served
    (folder / "corpus.txt").write_bytes(b"text")
    serve = SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", busy_once)
    source = Source(url=f"{address}/corpus.txt", sha256=hashlib.sha256(b"text").hexdigest())
    assert obtain(Project(tmp_path), "corpus", source).read_bytes() == b"text"
    assert SimpleHTTPRequestHandler.do_GET is serve


@pytest.mark.slow
def test_ctrl_c_ends_a_download_and_the_next_one_leaves_no_part_of_it(lab, served, monkeypatch):
    folder, address = served
    (folder / "corpus.json").write_bytes(text := b'{"nll": 1}')
    data = {"corpus": {"url": f"{address}/corpus.json", "sha256": hashlib.sha256(text).hexdigest()}}
    lab.write_plan(ANY, one_arm({"command": "cp {data.corpus} {out}"}, data=data))

    def downloads():
        return [path.name for path in lab.root.glob(".araflow/downloads/*/*")]

    with monkeypatch.context() as patch:
        interrupted = threading.Event()
        patch.setattr(SimpleHTTPRequestHandler, "do_GET", lambda _: interrupted.wait(120))
        process = lab.start()
        wait_until(downloads)
        os.killpg(process.pid, signal.SIGINT)
        output = finish(process, expect=1)
        interrupted.set()
    assert "no result for 1 run" in output
    assert "Traceback" not in output
    lab.run()
    assert downloads() == ["corpus.json"]
