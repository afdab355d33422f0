"""One Snakemake job. It makes an attempt at each run of the bundles that it takes, or at one step."""

import atexit
import gc
import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from araflow.errors import InputError
from araflow.evidence.records import ABSENT
from araflow.execute.attempt import Attempt
from araflow.execute.machine import cuda_variables
from araflow.execute.output import say
from araflow.execute.run_attempt import RunAttempt
from araflow.execute.runner import Runner
from araflow.execute.step_attempt import StepAttempt
from araflow.execute.tickets import Ticket, Tickets
from araflow.inputs.disk import Disk
from araflow.inputs.watch import disk_now
from araflow.plan.steps import THE_RUN
from araflow.project.paths import Project
from araflow.util.failures import exiting_with_one_line
from araflow.util.locks import locked


@dataclass
class Job:
    project: Project
    tickets: Tickets
    threads: int

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.project, self.tickets, self.tickets.orders(), self.threads)

    def make_runs(self, positions: range, name: str) -> bool:
        """Take bundles from these positions until none is left. Returns whether all their runs have results.

        Other jobs may take from the same positions, under other names.
        """
        if not self.tickets.are_issued():
            return True
        done = True
        with self.runner.holding():
            for bundle in self.tickets.take(positions, name):
                done &= self._make_bundle(bundle)
                if self.runner.signals.received or self.tickets.stopped():
                    return False
        return done

    def _make_bundle(self, positions: list[int]) -> bool:
        tickets = self._still_needed(positions)
        attempts = {
            ticket.position: RunAttempt(self.project, self.runner.orders, ticket.run) for ticket in tickets
        }
        ready = [ticket for ticket in tickets if self._has_its_steps(attempts[ticket.position], THE_RUN)]
        with ExitStack() as held:
            # In one order everywhere, so that two commands cannot each hold what the other waits for.
            for attempt in sorted((attempts[ticket.position] for ticket in ready), key=attrgetter("home")):
                attempt.lock = self._lock(attempt.home, held)
            to_make = []
            for ticket in ready:
                if (attempt := attempts[ticket.position]).has_result(ticket.stale):
                    say(f"{attempt.label}: done by another command; {self.tickets.count_one(attempt.orders)}")
                elif not self.tickets.stopped() and not self.runner.read_again(attempt):
                    to_make.append(attempt)
            if to_make:
                self.runner.run(to_make, self.runner.orders.gpus)
        for ticket in ready:
            if attempts[ticket.position].has_result(ticket.stale):
                self.tickets.withdraw(ticket.position)
        return not self.tickets.runs(positions)

    def _lock(self, home: Path, held: ExitStack) -> int:
        try:
            return held.enter_context(locked(home / "lock", wait=False))
        except BlockingIOError:
            self.runner.let_go()  # the command that holds the lock may be waiting for our GPU
            return held.enter_context(locked(home / "lock"))

    def make_step(self, name: str, position: int) -> bool:
        """Build a step, if the run at this position needs it. Returns whether it has not crashed."""
        for ticket in [] if self.tickets.stopped() else self.tickets.runs([position]):
            user = RunAttempt(self.project, self.runner.orders, ticket.run)
            if not self._is_unchanged(ticket) and name in self._to_build(user, THE_RUN):
                with self.runner.holding():
                    return not self._has_its_steps(user, name) or self._build(user, name)
        return True

    def _still_needed(self, positions: list[int]) -> list[Ticket]:
        for ticket in filter(self._is_unchanged, self.tickets.runs(positions)):
            self.tickets.withdraw(ticket.position)
        return [] if self.tickets.stopped() else self.tickets.runs(positions)

    def _is_unchanged(self, ticket: Ticket) -> bool:
        if ticket.only_if_changed is None:
            return False
        disk = Disk(self.project, self.runner.orders.claim)
        return all(disk.digest(name) in (digest, ABSENT) for name, digest in ticket.only_if_changed.items())

    def _is_usable(self, user: Attempt, step: str) -> bool:
        setting = self.runner.setting
        return user.folder_of(step).is_usable(disk_now(setting, user.orders.claim), setting.same)

    def _to_build(self, user: Attempt, name: str) -> list[str]:
        return list(dict.fromkeys(user.steps.unusable(name, lambda step: self._is_usable(user, step))))

    def _has_its_steps(self, user: Attempt, name: str) -> bool:
        """Steps have jobs of their own. One that has become unusable since the launch is built here."""
        steps = self._to_build(user, name)
        return all(
            not self.tickets.has_crashed(user.folder_of(step).key) and self._build(user, step)
            for step in steps
        )

    def _build(self, user: Attempt, step: str) -> bool:
        folder = user.folder_of(step)
        with ExitStack() as held:
            lock = self._lock(folder.home, held)
            if self._is_usable(user, step):  # another claim or command has built it meanwhile
                return True
            if self.tickets.stopped():
                return False
            folder.clear_finished_build()
            run = user.run.model_copy(update={"step": step, "step_key": folder.key})
            attempt = StepAttempt(self.project, user.orders, run, lock)
            self.runner.run([attempt], user.orders.steps[step].resources.gpu)
            if not folder.build():
                self.tickets.note_crash(folder.key)
            return folder.build() is not None


def main(marker: Path, threads: int) -> int:
    """The marker's name gives the work, as `pipeline.markers` describes.

    The exit status is 1 if an attempt has crashed and may succeed on another try.
    """
    job = Job(Project(Path.cwd()), Tickets(marker.parent), threads)
    work, first, last, _ = marker.stem.split("-")
    step = work.partition("_")[2]
    os.environ.update(cuda_variables())
    try:
        positions = range(int(first), int(last) + 1)
        done = job.make_step(step, positions[0]) if step else job.make_runs(positions, marker.name)
    except InputError as error:  # such as too few GPUs, which the other jobs would meet too
        job.tickets.stop(str(error))
    return 0 if job.tickets.stopped() or done else 1


if __name__ == "__main__":
    atexit.register(gc.freeze)  # spares the last collection, which takes as long as ten runs
    with exiting_with_one_line():
        sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
