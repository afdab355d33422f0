"""Lists the steps that must be built before the missing runs of a stage can be made."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from araflow.evidence.records import STEP_OUTPUT
from araflow.execute.schedule import Schedule
from araflow.execute.step_folder import StepFolder, identify_data
from araflow.plan.steps import THE_RUN, Steps

StepJob = tuple[str, int]  # the name of a step, and the position of the first run that uses this execution


@dataclass(frozen=True)
class StepSchedule:
    schedule: Schedule
    repeat: int

    @cached_property
    def steps(self) -> Steps | None:
        prereg = self.schedule.state.plan.prereg
        return Steps(prereg.run, prereg.steps) if prereg.run and prereg.steps else None

    @cached_property
    def missing(self) -> list[int]:
        return self.schedule.missing(self.repeat)

    @cached_property
    def to_build(self) -> dict[str, str]:
        """By key, the names of the steps that the missing runs need and that cannot be used as they are."""
        schedule = self.schedule

        @cache
        def is_usable(key: str) -> bool:
            return StepFolder(schedule.state.project, key).is_usable(
                schedule.disk, schedule.ledger.equivalences
            )

        found: dict[str, str] = {}
        for keys in (self._keys[at] for at in (self.missing if self.steps else [])):
            assert self.steps
            usable = {name for name, key in keys.items() if is_usable(key)}
            found |= {keys[name]: name for name in self.steps.unusable(THE_RUN, usable.__contains__)}
        return found

    @cached_property
    def in_doubt(self) -> dict[int, dict[str, str]]:
        """The runs whose fresh result rests on a step that is built again, with the outputs that it used.

        They get a job too, which runs only if the new output differs.
        """
        found, done = {}, {} if self.schedule.spares_reruns else self.schedule.done(self.repeat)
        for at, (setup, seed) in enumerate(self.schedule.runs if self.to_build else []):
            if (setup.digest, seed) in done and not self.to_build.keys().isdisjoint(self._keys[at].values()):
                inputs = self.schedule.ledger.inputs(done[setup.digest, seed])
                if inputs:
                    found[at] = {
                        name: digest for name, digest in inputs.files.items() if name.startswith(STEP_OUTPUT)
                    }
        return found

    @property
    def positions(self) -> list[int]:
        """The runs that get a job."""
        return sorted([*self.missing, *self.in_doubt])

    def jobs_before(self, name: str, at: int) -> list[StepJob]:
        """The jobs of the steps that a step, or THE_RUN, rests on for the run at this position."""
        keys = (
            [self._keys[at][step] for step in self.steps.before(name)] if self.steps and self.to_build else []
        )
        return [self._jobs[key] for key in keys if key in self._jobs]

    @cached_property
    def _jobs(self) -> dict[str, StepJob]:
        """By key, the steps to build, and those that may have to follow them."""
        assert self.steps
        found: dict[str, StepJob] = {}
        for at in [*self.missing, *self.in_doubt]:
            keys = self._keys[at]
            for name, key in keys.items():
                if any(keys[step] in self.to_build for step in [*self.steps.before(name), name]):
                    found.setdefault(key, (name, at))
        return found

    @cached_property
    def _keys(self) -> list[dict[str, str]]:
        """For each run of the stage, the keys of its steps by name."""
        assert self.steps
        schedule, plan = self.schedule, self.schedule.state.plan
        data = {
            task: identify_data(plan.data_of(schedule.stage, task))
            for task in plan.stages[schedule.stage].tasks
        }
        tunes = (plan.stages[name].tune for name in plan.tuning_before(schedule.stage))
        searched = [name for tune in tunes if tune for name in tune.searched]
        found = []
        for setup, seed in schedule.runs:
            # Until the tuning is done, each arm and task may get winners of its own.
            unknown: dict[str, Any] = dict.fromkeys(searched, f"the winner of {setup.arm} {setup.task}")
            tuned = unknown if schedule.tuned is None else schedule.inherited(setup)
            values = setup.params | tuned | setup.point | setup.key(seed).values | data[setup.task]
            found.append({name: self.steps.key(name, values, self.repeat) for name in self.steps.steps})
        return found
