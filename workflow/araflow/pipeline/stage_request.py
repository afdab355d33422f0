"""The stage of a claim that a command asks for, and the jobs that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from araflow.errors import InputError
from araflow.execute.bundles import Bundle
from araflow.execute.futility import futility_note, without_futile_reruns
from araflow.execute.machine import VISIBLE_GPUS, gpu_sets, usable_gpus
from araflow.execute.schedule import Schedule
from araflow.execute.step_schedule import StepJob, StepSchedule
from araflow.pipeline.markers import ATTEMPTED, work_of
from araflow.plan.runs import reads_cost
from araflow.plan.steps import THE_RUN
from araflow.project.claim_state import ClaimState
from araflow.project.data import obtain
from araflow.wording import LIKELY_TYPO, counted, nearest, unknown

TRUTH_VALUES = ("true", "false")


@dataclass(frozen=True)
class StageRequest:
    schedule: Schedule
    repeat: int = 0
    launch: int = 0
    """How often this command has launched the stage before, for earlier looks."""

    @classmethod
    def from_settings(cls, state: ClaimState, settings: Mapping[str, Any]) -> "StageRequest":
        """Read `stage` and `repeat`. Other keys are the user's own, unless they are one of these misspelt."""
        valid = {"stage": [name.lower() for name in state.plan.stages], "repeat": list(TRUTH_VALUES)}
        for key in settings.keys() - valid.keys():
            meant = nearest(key, valid, LIKELY_TYPO)
            if meant and str(settings[key]).lower() in valid[meant]:
                raise InputError("--config: " + unknown("setting", key, valid))
        repeat = str(settings.get("repeat", False)).lower()
        if repeat not in TRUTH_VALUES:
            raise InputError(f"--config: repeat must be true or false, not '{repeat}'")
        stage = state.stage_named(str(settings["stage"]) if "stage" in settings else None)
        if repeat == "false":
            return cls(without_futile_reruns(state, stage))
        schedule = Schedule(state, stage)
        return cls(schedule, schedule.next_repeat())

    @cached_property
    def steps(self) -> StepSchedule:
        return StepSchedule(self.schedule, self.repeat)

    @cached_property
    def bundles(self) -> list[Bundle]:
        """Empty for a claim whose results are only imported."""
        return self.schedule.bundles(self.steps.positions) if self.schedule.state.plan.prereg.run else []

    @cached_property
    def tuning(self) -> list["StageRequest"]:
        return [StageRequest(each) for each in self.schedule.tuning]

    @cached_property
    def futility_line(self) -> str | None:
        """What to print if reruns are left out because they cannot help."""
        note = futility_note(self.schedule)
        return f"{self.schedule.state.id}: {note}" if note else None

    def with_work_to_do(self) -> list["StageRequest"]:
        """This stage and the tuning stages before it, as far as they have runs without a result."""
        return [each for each in [*self.tuning, self] if each.bundles] if self.bundles else []

    def markers(self, nonce: str, tries: int, cores: int | None) -> list[str]:
        """One for each job. `cores` is None on a cluster."""
        return [
            self._marker(nonce, tries, THE_RUN, shared[0][0], shared[-1][-1], lane)
            for shared in self._shared_bundles(on_a_cluster=cores is None)
            for lane in range(min(len(shared), self._lanes(cores or 1)))
        ]

    def _shared_bundles(self, *, on_a_cluster: bool) -> list[list[Bundle]]:
        """The bundles that the same jobs take from: those that wait for the same steps.

        A cluster gives out time by the job, and the memory that a job has used hides that of its later
        runs. So there, and where costs are measured, each bundle has a job of its own.
        """
        if on_a_cluster or reads_cost(self.schedule.state.plan, self.schedule.stage):
            return [[bundle] for bundle in self.bundles]

        def steps_before(bundle: Bundle) -> set[StepJob]:
            return {job for at in bundle for job in self.steps.jobs_before(THE_RUN, at)}

        return [list(alike) for _, alike in groupby(self.bundles, steps_before)]

    def _lanes(self, cores: int) -> int:
        """How many runs this machine makes at once."""
        resources = self.schedule.state.plan.stages[self.schedule.stage].resources
        lanes = max(1, cores // (resources.threads or 1))
        return min(lanes, self._gpu_lanes or lanes)

    @cached_property
    def _gpu_lanes(self) -> int | None:
        """A job that shares its process keeps its GPUs to the end, so further jobs would only wait."""
        plan = self.schedule.state.plan
        if not (plan.prereg.run and self.schedule.shares_processes) or VISIBLE_GPUS in plan.prereg.run.env:
            return None
        return gpu_sets(plan.stages[self.schedule.stage].resources.gpu)

    def markers_of_steps(self, nonce: str, tries: int, step: str, first: int, last: int) -> list[str]:
        """Those of the steps that come before the job of a step, or of the runs between two positions."""
        positions = [at for at in range(first, last + 1) if at in self._positions]
        jobs = dict.fromkeys(job for at in positions for job in self.steps.jobs_before(step, at))
        return [self._marker(nonce, tries, name, at, at) for name, at in jobs]

    @cached_property
    def _positions(self) -> set[int]:
        return set(self.steps.positions)

    def wildcards(self, nonce: str) -> dict[str, Any]:
        stage = {"claim": self.schedule.state.id, "stage": self.schedule.stage}
        return {"nonce": nonce, **stage, "repeat": self.repeat, "launch": self.launch}

    def _marker(self, nonce: str, tries: int, step: str, first: int, last: int, lane: int = 0) -> str:
        job = {"work": work_of(step), "first": first, "last": last, "lane": lane, "tries": tries}
        return ATTEMPTED.format(**self.wildcards(nonce), **job)

    def refuse_missing_data(self) -> None:
        state = self.schedule.state
        for name, source in state.plan.sources(self.schedule.stage):
            if not source.url:
                obtain(state.project, name, source)

    def refuse_missing_gpus(self) -> None:
        state, stage = self.schedule.state, self.schedule.stage
        try:
            steps = [state.plan.prereg.steps[name] for name in self.steps.to_build.values()]
            usable_gpus(
                max(
                    [
                        state.plan.stages[stage].resources.gpu or 0,
                        *(step.resources.gpu or 0 for step in steps),
                    ]
                )
            )
        except InputError as error:
            raise InputError(f"prereg/{state.id}.yaml: in stage {stage}, {error}.") from error

    def announcement(self) -> str:
        state, stage = self.schedule.state, self.schedule.stage
        runs = counted(len(self.schedule.missing(self.repeat)), "run")
        kind = "" if state.plan.stages[stage].counts else ", which does not count"
        after = ", after its tuning" if self.schedule.tuned is None else ""
        steps = f" and {counted(len(self.steps.to_build), 'step')}" if self.steps.to_build else ""
        return f"{state.id}: {runs}{steps} to do in stage {stage}{kind}{after}{self._later_looks()}"

    def _later_looks(self) -> str:
        if not (looks := self.schedule.state.plan.stages[self.schedule.stage].looks):
            return ""
        due = len(self.schedule.seeds_due(self.repeat))
        more = f"; if that does not decide, more follow, up to {looks[-1]} seeds" if due < looks[-1] else ""
        return f", for the look at {due} seeds{more}"
