"""One try at a run or at a step: its folders, what its program is given, and its start and crash records."""

import secrets
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from araflow.evidence.ledger import heads
from araflow.evidence.records import Crash, Inputs, RunSpec, Start, StepUsed, name_of_source
from araflow.execute.folders import home_of
from araflow.execute.measurement import Measurement
from araflow.execute.step_folder import StepFolder, identify_data
from araflow.execute.tickets import Orders, TaskOrders
from araflow.inputs.named import named_by
from araflow.inputs.places import Places
from araflow.inputs.settle import Settlement
from araflow.inputs.watch import Watch
from araflow.plan import placeholders
from araflow.plan.programs import Program
from araflow.plan.steps import Steps, folder_placeholder
from araflow.project.file_digests import digest_file
from araflow.project.paths import Project
from araflow.project.store import Store


@dataclass
class Attempt(ABC):
    project: Project
    orders: Orders
    run: RunSpec
    lock: int = -1
    """The descriptor of its lock, once the job holds that. The process that makes the attempt shares it."""
    alone: bool = False
    """The run crashed in a batch of seeds, so this attempt is not batched with others."""

    @abstractmethod
    def record_success(self, measured: Measurement, used: Settlement) -> None:
        """The program has exited with 0. If that gave no result, records a crash and raises InputError."""

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def gets(self, name: str) -> bool:
        """Whether the program gets this parameter, `task`, `arm`, `seed` or `data.NAME`."""

    @property
    def store(self) -> Store:
        return Store(self.project, self.orders.claim, self.orders.rehearsal)

    @cached_property
    def steps(self) -> Steps:
        return Steps(self.orders.experiment, self.orders.steps)

    @property
    def task_orders(self) -> TaskOrders:
        return self.orders.tasks[self.run.task]

    @property
    def program(self) -> Program:
        return self.steps.program(self.run.step)

    @cached_property
    def home(self) -> Path:
        return home_of(self.project, self.orders.claim, self.run)

    @property
    def dir(self) -> Path:
        return self.home / "dir"

    @property
    def out(self) -> Path:
        return self.home / "out.json"

    @cached_property
    def log(self) -> Path:
        return self.home / f"{secrets.token_hex(4)}.log"

    @cached_property
    def params(self) -> dict[str, Any]:
        return {name: value for name, value in (self.run.params | self.run.tuned).items() if self.gets(name)}

    @cached_property
    def own_values(self) -> dict[str, Any]:
        return self.params | {name: value for name, value in self.run.key.values.items() if self.gets(name)}

    @cached_property
    def data(self) -> dict[str, Path]:
        return {name: path for name, path in self.task_orders.data.items() if self.gets(f"data.{name}")}

    def folder_of(self, step: str) -> StepFolder:
        values = (
            self.run.params | self.run.tuned | self.run.key.values | identify_data(self.task_orders.sources)
        )
        return StepFolder(self.project, self.steps.key(step, values, self.run.repeat))

    @cached_property
    def step_folders(self) -> dict[str, StepFolder]:
        """Those that the program is given."""
        return {name: self.folder_of(name) for name in self.steps.used_by(self.run.step)}

    @cached_property
    def values(self) -> dict[str, Any]:
        """For the placeholders."""
        paths = {"dir": self.dir, "out": self.out} | {
            f"data.{name}": path for name, path in self.data.items()
        }
        paths |= {folder_placeholder(name): folder.dir for name, folder in self.step_folders.items()}
        return self.own_values | {name: str(path) for name, path in paths.items()}

    @cached_property
    def env(self) -> dict[str, str]:
        variables = self.program.env.items()
        return {name: placeholders.fill(placeholders.text(value), self.values) for name, value in variables}

    def turn(self) -> AbstractContextManager[list[int]]:
        """Wait for other attempts that write to the same place. Yields the descriptors of the locks."""
        return nullcontext([])

    def prepare(self, watch: Watch) -> None:
        """Set up its folder, and tell the trace which files and steps the plan names."""
        watch.keep(self.dir)
        self.resumed = any(self.dir.iterdir())
        sources = [self.task_orders.sources[name] for name in self.data]
        declared = {
            "named": named_by(self.program, self.own_values, Places(self.project, self.orders.claim)),
            "data": [name_of_source(source) for source in sources if not source.url],
            "code": self.orders.code,
            "inherits": [str(folder.dir) for folder in self.step_folders.values()],
        }
        for kind, names in declared.items():
            for name in names:
                watch.trace.log(kind, name)
        self.out.unlink(missing_ok=True)
        self.began = watch.trace.now()

    def record_start(self) -> None:
        parents = [self.run.launch, *heads(self.store.attempts(self.run))]
        start = Start(claim=self.orders.claim, parents=parents, run=self.run, log=self.log.name)
        self._start = self.store.append(start)

    def settle(self, watch: Watch) -> Settlement:
        return watch.settle(self.dir)

    def altered_steps(self, used: Settlement) -> list[str]:
        """The steps whose folders this attempt used, and that have changed since it began."""
        folders = {name: self.folder_of(name) for name in self.steps.before(self.run.step)}
        borrowed = {self.project.root / name for name in used.borrowed}
        in_use = {
            name: each for name, each in folders.items() if name in self.step_folders or each.dir in borrowed
        }
        return [name for name, folder in in_use.items() if not folder.is_unaltered(used.disk, self.began + 1)]

    def steps_used(self) -> dict[str, StepUsed]:
        found: dict[str, StepUsed] = {}
        for name, folder in self.step_folders.items():
            if build := folder.build():
                *earlier, (_, own) = (
                    build.steps.items()
                )  # another claim may have built it, under its own name
                found |= dict([*earlier, (name, own)])
        return found

    def record_crash(self, reason: str, seconds: float, inputs: Inputs | None, **more: Any) -> None:
        self.store.append(Crash(**self._ending(seconds, inputs), reason=reason, **more))

    def _ending(self, seconds: float, inputs: Inputs | None) -> dict[str, Any]:
        """The fields that all records of an attempt's end have."""
        recorded = [self.store.append(inputs).digest] if inputs else []
        return {
            "claim": self.orders.claim,
            "parents": [self._start.digest, *recorded],
            "run": self.run,
            "inputs": "".join(recorded),
            "seconds": round(seconds, 3),
            "files": {"log": digest_file(self.log)} if self.log.exists() else {},
        }
