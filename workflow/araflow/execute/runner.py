"""One attempt at one run, from its start record to its result or crash. Each Snakemake job calls this."""

import json
import os
import signal
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from araflow import template
from araflow.digests import digest_value
from araflow.errors import InputError
from araflow.execute.answer import file_mark, finite_or_null, read_answer
from araflow.execute.machine import VISIBLE_GPUS, claimed_gpus, processor_name
from araflow.execute.process import Exit, run_process, say
from araflow.execute.tickets import Orders, Tickets
from araflow.fingerprint import digest_file, digest_path, files_in
from araflow.ledger import heads
from araflow.locks import locked
from araflow.metrics import PEAK_MEMORY, SECONDS, flatten
from araflow.project import Project
from araflow.records import Crash, Environment, Result, RunSpec, Start
from araflow.store import Store
from araflow.wording import duration

CHECKPOINT_SUFFIXES = {".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".npz", ".keras"}
MOST_CHECKPOINTS = 50


class Crashed(Exception):
    """The run failed in a way that the next one might not. An InputError stops the whole stage instead."""


@dataclass
class Attempt:
    project: Project
    tickets: Tickets
    orders: Orders
    run: RunSpec
    threads: int

    @property
    def label(self) -> str:
        return f"{self.orders.claim} {self.run.stage} {self.run.arm} seed {self.run.seed}"

    @cached_property
    def home(self) -> Path:
        run = self.run
        return self.project.scratch("runs", self.orders.claim, run.stage, f"{run.arm}-{run.seed}-{run.key[:12]}")

    @cached_property
    def values(self) -> dict[str, Any]:
        own = {"arm": self.run.arm, "seed": self.run.seed, "dir": str(self.home / "dir"), "out": str(self.home / "out.json")}
        data = {f"data.{name}": str(path) for name, path in self.orders.data.items()}
        return self.run.params | self.run.tuned | own | data

    @cached_property
    def answer_file(self) -> Path:
        return self.project.root / template.fill(self.orders.experiment.result or "{out}", self.values)

    def make(self) -> None:
        store = Store(self.project, self.orders.claim, self.orders.rehearsal)
        with ExitStack() as held:
            locks = [held.enter_context(locked(self.home / "lock"))]
            if not self.answer_file.is_relative_to(self.home):  # other runs may write the same file
                locks.append(held.enter_context(locked(self.project.scratch("locks", digest_value(str(self.answer_file))))))
            gpus, gpu_locks = held.enter_context(claimed_gpus(self.orders.gpus))
            earlier = store.attempts(self.run)
            if any(isinstance(record, Result) and record.run.key == self.run.key for record in earlier.values()):
                say(f"{self.label}: done by another command; {self.tickets.count_one(self.orders)}")
            elif not self.tickets.stopped() and self._inputs_unchanged():
                parents = [self.run.launch, *heads(earlier)]
                start = store.append(Start(claim=self.orders.claim, parents=parents, run=self.run))
                say(f"{self.label}: started")
                end = store.append(self._execute(start, gpus, locks + gpu_locks))
                say(f"{self.label}: {self._summary(start, end)}; {self.tickets.count_one(self.orders)}")

    def _inputs_unchanged(self) -> bool:
        for path, digest in self.orders.inputs.items():
            if not path.exists() or digest_path(self.project, path) != digest:
                self.tickets.stop(f"{os.path.relpath(path, self.project.root)} changed while the stage was running")
                return False
        return True

    def _log(self, start: Start) -> Path:
        return self.home / f"{start.digest[:12]}.log"

    def _summary(self, start: Start, end: Result | Crash) -> str:
        if isinstance(end, Crash):
            return f"CRASHED, {end.reason} (log: {os.path.relpath(self._log(start), self.project.root)})"
        return f"done in {duration(end.seconds or 0)}"

    def _execute(self, start: Start, gpus: dict[str, str], locks: list[int]) -> Result | Crash:
        Path(self.values["dir"]).mkdir(exist_ok=True)
        Path(self.values["out"]).unlink(missing_ok=True)
        log, stale = self._log(start), file_mark(self.answer_file)
        log.touch()
        common: dict[str, Any] = {"claim": start.claim, "parents": [start.digest], "run": self.run, "seconds": 0}
        try:
            ended = self._run_child(gpus, locks, log)
            common |= {"seconds": ended.seconds, "files": {"log": digest_file(log)}}
            self._require_success(ended)
            if file_mark(self.answer_file) in (None, stale):
                raise InputError(f"it exited without writing {self.orders.experiment.result or '{out}'}")
            common["files"] |= self._checkpoints()
            return Result(**common, **self._findings(gpus), peak_memory_mb=ended.peak_memory_mb)
        except (Crashed, InputError) as error:
            if isinstance(error, InputError):
                self.tickets.stop(f"{self.run.arm}, seed {self.run.seed}: {error}")
            return Crash(**common, reason=str(error))

    def _run_child(self, gpus: dict[str, str], locks: list[int], log: Path) -> Exit:
        experiment = self.orders.experiment
        env = os.environ | {"PATH": self.orders.search_path, "PYTHONUNBUFFERED": "1"}
        if gpus or self.orders.gpus == 0:
            env[VISIBLE_GPUS] = ",".join(gpus)
        env |= {name: template.fill(template.text(value), self.values) for name, value in experiment.env.items()}
        if experiment.command:
            words = [template.fill(word, self.values) for word in template.words(experiment.command)]
        else:
            words = [sys.executable, "-P", "-m", "araflow.execute.child", str(self._request(gpus))]
        try:
            return run_process(words, folder=self.project.root, env=env, locks=locks, log=log, label=self.label)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot start '{Path(words[0]).name}': {getattr(error, 'strerror', error)}") from error

    def _request(self, gpus: dict[str, str]) -> Path:
        request = {name: self.values[name] for name in ("arm", "seed", "dir", "out")} | {
            "function": self.orders.experiment.python,
            "params": self.run.params | self.run.tuned,
            "data": {name: str(path) for name, path in self.orders.data.items()},
            "cache_dir": str(self.project.scratch("cache", digest_value([self.run.code, self.run.data])[:16])),
            "device": "cuda" if gpus else "cpu",
        }
        (self.home / "request.json").write_text(json.dumps(request))
        return self.home / "request.json"

    def _require_success(self, ended: Exit) -> None:
        if ended.stopped_by or ended.status < 0:
            number = ended.stopped_by or -ended.status
            raise Crashed(f"ended by signal {number} ({signal.strsignal(number)})")
        if ended.status:
            raise Crashed(f"exit status {ended.status}")

    def _checkpoints(self) -> dict[str, str]:
        folder = Path(self.values["dir"])
        files = [file for file in files_in(folder) if file.suffix in CHECKPOINT_SUFFIXES and file.is_file()]
        return {file.relative_to(folder).as_posix(): digest_file(file) for file in files[-MOST_CHECKPOINTS:]}

    def _findings(self, gpus: dict[str, str]) -> dict[str, Any]:
        answer = read_answer(self.answer_file, self.project.root)
        if self.orders.experiment.command:
            answer = {"metrics": answer, "device": "cuda" if gpus else "cpu"}
        if not isinstance(answer["metrics"], dict):
            raise InputError(f"its metrics must be one object of names and values, not {json.dumps(answer['metrics'])[:40]}")
        metrics = flatten(answer["metrics"])
        for need in self.orders.needs[self.run.arm]:
            if problem := need.problem(metrics | {SECONDS: 0, PEAK_MEMORY: 0}):
                raise InputError(problem)
        on_gpu = gpus and answer["device"] != "cpu"
        environment = Environment(
            device=answer["device"],
            hardware=", ".join(gpus.values()) if on_gpu else processor_name(),
            precision=answer.get("precision"),
            threads=self.threads,
            versions=self.orders.versions,
        )
        logged = {name: finite_or_null(answer.get(name, [])) for name in ("curves", "heatmaps", "samples")}
        return {"metrics": metrics, "environment": environment, **logged}


def main(marker: Path, threads: int) -> None:
    """Exits with 0 after a crash too: Snakemake would not make the report after a failed job."""
    tickets = Tickets(marker.parent)
    if not tickets.stopped() and (taken := tickets.take(int(marker.stem))):
        Attempt(Project(Path.cwd()), tickets, *taken, threads).make()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
