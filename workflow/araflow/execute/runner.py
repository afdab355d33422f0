"""Makes the attempts of one job, one after another, and records how each ends."""

import os
import shlex
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

from araflow.errors import InputError
from araflow.evidence.agreement import Equivalences
from araflow.evidence.records import Inputs
from araflow.execute.attempt import Attempt
from araflow.execute.child import Request
from araflow.execute.machine import VISIBLE_GPUS, claimed_gpus
from araflow.execute.measurement import measure
from araflow.execute.output import say
from araflow.execute.process import Child, Pause, Signals
from araflow.execute.run_attempt import RunAttempt
from araflow.execute.step_folder import identify_data
from araflow.execute.tickets import Orders, Tickets
from araflow.execute.worker import Worker
from araflow.inputs import kinds
from araflow.inputs.freshness import compare
from araflow.inputs.settle import Setting, Settlement
from araflow.inputs.watch import Watch, disk_now, watching
from araflow.plan import placeholders
from araflow.project.paths import Project
from araflow.results.unreadable import Unpaired
from araflow.util.digests import digest_value
from araflow.util.held import Held
from araflow.wording import duration, listed, sentences

SHELLS = ("sh", "bash", "zsh", "dash")
MEND_ADVICE = "If a path or a name in the plan is wrong, mend it, and the run is read again without training"
PAIRING_ADVICE = "Either side may be wrong. Mend the script or `items.id`, or repeat the command to try again"


@dataclass
class Runner:
    project: Project
    tickets: Tickets
    orders: Orders
    threads: int
    gpus: dict[str, str] = field(default_factory=dict, init=False)
    signals: Signals = field(default_factory=Signals)
    _cards: Held[tuple[dict[str, str], list[int]]] = field(default_factory=Held)
    _card_locks: list[int] = field(default_factory=list)
    _worker: Held[Worker] = field(default_factory=Held)

    def run(self, attempts: Sequence[Attempt], gpus_wanted: int | None) -> None:
        """They all have the same program. Call it within `holding`."""
        for named, alike in groupby(attempts, lambda attempt: attempt.env.get(VISIBLE_GPUS)):
            if not self._cards.has(wanted := (gpus_wanted, named)):
                self.let_go()
            self.gpus, self._card_locks = self._cards.of(wanted, partial(claimed_gpus, *wanted))
            (self._run_commands if attempts[0].program.command else self._run_functions)(list(alike))
        # Setting up a GPU takes a process many seconds, so that process serves the next bundle too.
        if not (self.gpus and self.orders.shares_processes) or attempts[0].run.step:
            self.let_go()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """The GPUs and the process that `run` keeps are given up at the end of this block."""
        with self._cards, self._worker:
            yield

    def let_go(self) -> None:
        self._worker.close()
        self._cards.close()

    def read_again(self, attempt: RunAttempt) -> bool:
        """Whether the run has finished before, so that it only had to be read."""
        try:
            if not attempt.read_again(lambda inputs: not self._changed(inputs)):
                return False
        except InputError as error:
            self._unreadable(attempt, error)
        else:
            say(f"{attempt.label}: read again, without training{self._progress(attempt)}")
        return True

    def _run_commands(self, attempts: Sequence[Attempt]) -> None:
        for attempt in attempts:
            with attempt.turn() as turn:
                if not self._may_go_on():
                    return
                with self._watching("") as watch:
                    self._run_command(attempt, watch, turn)

    def _run_command(self, attempt: Attempt, watch: Watch, turn: list[int]) -> None:
        self._begin(attempt, watch)
        words = placeholders.command_line(attempt.program.command or "", attempt.values)
        program = Path(words[0]).name
        if program in SHELLS or kinds.suffix(program) in kinds.SHELL:  # it may end in `exec python`
            watch.trace.log("unwatched")
        try:
            child = self._spawn(watch, attempt.env, words, [attempt.lock, *turn])
        except (OSError, ValueError) as error:
            self._stop(attempt, f"cannot start '{program}': {getattr(error, 'strerror', error)}", 0, None)
        else:
            self._end(attempt, child.follow(attempt.log, attempt.label), watch)

    def _run_functions(self, attempts: Sequence[Attempt]) -> None:
        """One process serves them all, unless it dies, a run needs other variables, or costs are measured."""
        queue = deque(attempts)
        while queue and self._may_go_on():
            first = queue[0]
            worker = self._worker.of((first.program, first.env), partial(self._started_worker, first))
            self._serve(worker, queue)
            if not (worker.alive and self.orders.shares_processes):
                self._worker.close()

    @contextmanager
    def _started_worker(self, first: Attempt) -> Iterator[Worker]:
        function = first.program.python or ""
        with self._watching(function) as watch:
            worker = Worker(function, partial(self._spawn, watch, first.env), watch, first.log, first.label)
            yield worker
            worker.close()

    def _serve(self, worker: Worker, queue: deque[Attempt]) -> None:
        """Run the next attempt, together with the other seeds of its arm if the experiment is batched."""
        batch = [first := queue.popleft()]
        batches = worker.batched and not first.alone and self.orders.shares_processes
        while batches and queue and (queue[0].run.setup, queue[0].env) == (first.run.setup, first.env):
            batch.append(queue.popleft())
        for attempt in batch:
            attempt.prepare(worker.watch)
        request, locks = self._request(batch), [attempt.lock for attempt in batch]
        for at, attempt in enumerate(batch):
            if at and (self.signals.received or self.tickets.stopped()):
                return
            # A later seed is on record as started only once the batch has come to it.
            attempt.record_start()
            others = f", with seeds {listed(each.run.seed for each in batch[1:])}" if batch[1:] else ""
            if not at and self.tickets.has_terminal():
                say(f"{attempt.label}: started{others}")
            ended = worker.next_answer(None if at else request, locks, attempt.log, attempt.label)
            failure = self._failure(ended)
            if failure and batch[1:] and not self.signals.received:
                reason = f"{failure}, in a batch of {len(batch)} seeds"
                attempt.record_crash(reason, ended.seconds, attempt.settle(worker.watch).inputs)
                queue.extendleft(replace(lost, alone=True) for lost in reversed(batch[at:]))
                return
            self._end(attempt, replace(ended, companions=len(batch) - 1), worker.watch)

    def _request(self, batch: list[Attempt]) -> Request:
        first = batch[0]
        sources = {name: first.task_orders.sources[name] for name in first.data}
        cache = digest_value([first.program.python, identify_data(sources)])
        shared = {
            "arm": first.run.arm if first.gets("arm") else None,
            "task": first.run.task or None if first.gets("task") else None,
            "data": first.data,
            "cache_dir": self.project.scratch("cache", cache[:16]),
            "device": "cuda" if self.gpus else "cpu",
        }
        runs = []
        for each in batch:
            steps = {name: folder.dir for name, folder in each.step_folders.items()}
            own = {
                "seed": each.run.seed if each.gets("seed") and each.run.key.has_seed else None,
                "dir": each.dir,
                "steps": steps,
            }
            runs.append((shared | own, None if each.run.step else each.out))
        return Request(first.params, runs)

    @cached_property
    def setting(self) -> Setting:
        same = Equivalences(self.orders.same_inputs)
        return Setting(self.project, self.tickets.survey(), same, self.orders.known_inputs)

    def _watching(self, function: str) -> AbstractContextManager[Watch]:
        own_package = function.replace(":", ".").partition(".")[0]
        return watching(self.setting, self.orders.claim, own_package)

    def _spawn(self, watch: Watch, variables: dict[str, str], words: list[str], keep: Sequence[int]) -> Child:
        env = os.environ | {"PATH": self.orders.search_path, "PYTHONUNBUFFERED": "1"}
        if self.gpus or self.orders.gpus == 0:
            env[VISIBLE_GPUS] = ",".join(self.gpus)
        env |= variables
        env |= watch.trace.variables(env.get("PYTHONPATH"))
        locks = [*self._card_locks, watch.lock, *keep]
        child = Child(words, self.project.root, env, locks, self.signals, has_gpu=bool(self.gpus))
        watch.trace.log("child", child.pid)
        return child

    def _changed(self, inputs: Inputs) -> list[str]:
        return compare(inputs, disk_now(self.setting, self.orders.claim), self.setting.same).changed

    def _may_go_on(self) -> bool:
        """After an edit, further runs would only add to a pass that cannot be completed."""
        inputs = None if self.tickets.stopped() else self.tickets.last_inputs()
        if inputs and (changed := self._changed(inputs)):
            self.tickets.stop(f"{listed(changed, 3)} changed while the stage was running")
        return not (self.signals.received or self.tickets.stopped())

    def _begin(self, attempt: Attempt, watch: Watch) -> None:
        attempt.prepare(watch)
        attempt.record_start()
        if attempt.run.step or self.tickets.has_terminal():
            say(f"{attempt.label}: started")

    def _failure(self, ended: Pause) -> str | None:
        """After a signal a script may save what it has and exit with 0, half trained."""
        if number := self.signals.received or max(0, -(ended.status or 0)):
            return f"ended by signal {number} ({signal.strsignal(number)})"
        return f"exit status {ended.status}" if ended.status else None

    def _end(self, attempt: Attempt, ended: Pause, watch: Watch) -> None:
        used, failure = attempt.settle(watch), self._failure(ended)
        if objection := used.objection(watch.outdated if failure else {}):
            self._stop(attempt, objection.reason, ended.seconds, used.inputs, objection.advice)
        elif altered := attempt.altered_steps(used):
            reason = f"the folder of step {listed(altered)} changed while it was in use"
            advice = "Others share that folder, so a script that writes there must write to its {dir} instead"
            self._stop(attempt, reason, ended.seconds, used.inputs, advice)
        elif failure:
            self._crash(attempt, failure, ended.seconds, used.inputs)
        else:
            self._succeed(attempt, ended, used)

    def _succeed(self, attempt: Attempt, ended: Pause, used: Settlement) -> None:
        try:
            attempt.record_success(
                measure(ended, used, attempt.dir, self.gpus, self.threads, self.orders.version), used
            )
        except InputError as error:
            self._unreadable(attempt, error)
        else:
            self.tickets.note_inputs(used.inputs)
            done = f"{attempt.label}: done in {duration(ended.seconds - ended.seconds_owed)}"
            if attempt.run.step:
                say(done)
            elif (
                progress := self.tickets.count_one(self.orders)
            ).completes_a_tenth or self.tickets.has_terminal():
                say(f"{done}; {progress}")

    def _progress(self, attempt: Attempt) -> str:
        return "" if attempt.run.step else f"; {self.tickets.count_one(self.orders)}"

    def _unreadable(self, attempt: Attempt, error: InputError) -> None:
        advice = PAIRING_ADVICE if isinstance(error, Unpaired) else MEND_ADVICE
        self.tickets.stop(sentences(f"{attempt.run.key}: {error}", advice))
        where = os.path.relpath(attempt.home, self.project.root)
        say(f"{attempt.label}: finished with no result, {error} (see {where}){self._progress(attempt)}")

    def _stop(
        self, attempt: Attempt, reason: str, seconds: float, inputs: Inputs | None, advice: str = ""
    ) -> None:
        """Record a crash that the other runs would repeat, and keep them from starting."""
        what = f"step {attempt.run.step}" if attempt.run.step else attempt.run.key
        self.tickets.stop(sentences(f"{what}: {reason}", advice))
        self._crash(attempt, reason, seconds, inputs)

    def _crash(self, attempt: Attempt, reason: str, seconds: float, inputs: Inputs | None) -> None:
        attempt.record_crash(reason, seconds, inputs)
        log, folder = (os.path.relpath(path, self.project.root) for path in (attempt.log, attempt.dir))
        where = f" (log: {log})" if attempt.log.exists() else ""
        say(f"{attempt.label}: CRASHED, {reason}{where}{self._progress(attempt)}")
        if attempt.resumed:
            say(
                f"{attempt.label}: its {{dir}} held files from an earlier attempt. If a half-written "
                f"checkpoint there is the cause, start afresh with: rm -r {shlex.quote(folder)}"
            )
