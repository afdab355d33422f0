"""What a launch leaves for its jobs, so that a job reads neither the plan nor other runs' records."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from araflow.evidence.agreement import Link
from araflow.evidence.records import Inputs, Part, RunSpec
from araflow.execute.bundles import Bundle
from araflow.inputs.survey import Survey
from araflow.plan.prereg import Source
from araflow.plan.programs import Experiment, Step
from araflow.plan.runs import Wanted
from araflow.util.files import replace_file
from araflow.wording import duration


class TaskOrders(Part):
    params: dict[str, Any] | None
    """None for the one task of a plan without `tasks`."""
    wanted: dict[str, Wanted]
    """By arm."""
    sources: dict[str, Source]
    data: dict[str, Path]


class Orders(Part):
    """The same for all runs of a launch."""

    claim: str
    rehearsal: bool
    experiment: Experiment
    steps: dict[str, Step]
    searched: list[str]
    """The parameters that tell a tuning stage's runs apart."""
    arm_params: list[str]
    """Those that tell the arms apart."""
    tasks: dict[str, TaskOrders]
    code: list[str]
    same_inputs: list[Link]
    known_inputs: list[str]
    shares_processes: bool
    gpus: int | None
    search_path: str
    version: str
    """araflow's own."""
    runs: int
    began: float
    folder: Path
    """That of the tickets."""


class Ticket(Part):
    position: int
    run: RunSpec
    stale: list[str]
    """The digests of the run's results at the launch. Any other comes from a command beside this one."""
    only_if_changed: dict[str, str] | None = None
    """For a run with a fresh result, the outputs of its steps. It runs only if one of them changes."""


@dataclass(frozen=True)
class Progress:
    over: int
    runs: int
    seconds: float

    def __str__(self) -> str:
        left = self.seconds * (self.runs - self.over) / self.over
        estimate = f", about {duration(left)} left" if self.over < self.runs else ""
        return f"{self.over} of {self.runs} runs{estimate}"

    @property
    def completes_a_tenth(self) -> bool:
        return 10 * self.over // self.runs > 10 * (self.over - 1) // self.runs


@dataclass(frozen=True)
class Tickets:
    folder: Path

    def issue(self, orders: Orders, survey: Survey, runs: list[Ticket], bundles: list[Bundle]) -> None:
        replace_file(self.folder / "survey.json", json.dumps(survey.model_dump(), default=list))
        replace_file(self.folder / "orders.json", orders.model_dump_json(exclude_defaults=True))
        for run in runs:
            (self.folder / f"{run.position}.json").write_text(run.model_dump_json(), encoding="utf-8")
        replace_file(self.folder / "bundles.json", json.dumps(bundles))

    def are_issued(self) -> bool:
        """False if the launch has failed, or has found nothing left to do."""
        return (self.folder / "bundles.json").exists()

    def take(self, among: range, job: str) -> Iterator[Bundle]:
        """The bundles at these positions, one by one, as far as no other job has taken them by then.

        A later try of the same job gets its own again.
        """
        own = self.folder / f"taken-by-{job}"
        before = set(map(int, own.read_text().split())) if own.exists() else set()
        for whole in json.loads((self.folder / "bundles.json").read_bytes()):
            bundle = [at for at in whole if at in among]
            if bundle and (bundle[0] in before or self._is_first_to_take(bundle[0], own)):
                yield bundle

    def _is_first_to_take(self, position: int, own: Path) -> bool:
        """Only one job can make the file. It stays empty, as some disks are slow to free a block."""
        try:
            (self.folder / f"taken-{position}").touch(exist_ok=False)
        except FileExistsError:
            return False
        with own.open("a") as file:
            file.write(f"{position}\n")
        return True

    def orders(self) -> Orders:
        return Orders.model_validate_json((self.folder / "orders.json").read_bytes())

    def survey(self) -> Survey:
        return Survey(**json.loads((self.folder / "survey.json").read_bytes()))

    def runs(self, positions: list[int]) -> list[Ticket]:
        """A run that was found to have a result has no ticket."""
        files = [self.folder / f"{at}.json" for at in positions]
        return [Ticket.model_validate_json(file.read_bytes()) for file in files if file.exists()]

    def note_inputs(self, inputs: Inputs) -> None:
        file, text = self.folder / "inputs.json", inputs.model_dump_json(exclude_defaults=True)
        if not (file.exists() and file.read_bytes() == text.encode()):  # replacing a file waits for the disk
            replace_file(file, text)

    def last_inputs(self) -> Inputs | None:
        """The inputs of the last run or step that this launch has finished."""
        file = self.folder / "inputs.json"
        return Inputs.model_validate_json(file.read_bytes()) if file.exists() else None

    def withdraw(self, position: int) -> None:
        """The run has a result, so another try at its job leaves it out."""
        (self.folder / f"{position}.json").unlink()

    def note_crash(self, step_key: str) -> None:
        """The runs that need a step which has crashed leave it to that step's own job."""
        (self.folder / f"crashed-{step_key}").touch()

    def has_crashed(self, step_key: str) -> bool:
        return (self.folder / f"crashed-{step_key}").exists()

    def spare_reruns(self) -> None:
        """Before the launch: it is to leave out the runs that this round has made before."""
        (self.folder / "no-reruns").touch()

    def spares_reruns(self) -> bool:
        return (self.folder / "no-reruns").exists()

    def note_terminal(self) -> None:
        """Someone is watching the command, so every run says when it starts and ends."""
        (self.folder / "terminal").touch()

    def has_terminal(self) -> bool:
        return (self.folder / "terminal").exists()

    def stop(self, reason: str) -> None:
        """Tell the jobs that have not begun to spend no time."""
        replace_file(self.folder / "stop", reason)

    def stopped(self) -> str | None:
        file = self.folder / "stop"
        return file.read_text(encoding="utf-8") if file.exists() else None

    def count_one(self, orders: Orders) -> Progress:
        """Count a run as over, and say how far the stage is."""
        with (self.folder / "over").open("ab", buffering=0) as tally:
            tally.write(b".")
            over = min(tally.tell(), orders.runs)  # --retries counts a run again
        return Progress(over, orders.runs, time.time() - orders.began)
