"""Decides for each row whether it is a result, a crash or skipped. One bad row refuses the whole table."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count
from typing import Any

from araflow.commands.importing.arms import arms_by_task
from araflow.commands.importing.earlier import EarlierImports, RowDigests
from araflow.errors import InputError
from araflow.evidence.items import item_set
from araflow.evidence.records import ItemSet
from araflow.plan.keys import NO_SEED, NO_TASK, RunKey
from araflow.project.claim_state import ClaimState
from araflow.results.exports import ExportedRun
from araflow.results.privacy import shortened
from araflow.results.selection import recorded_metrics, with_short_names
from araflow.wording import counted, listed, unknown

UNPLANNED_SEED = "its seed is not planned"


class Fate(StrEnum):
    RESULT = "result"
    CRASH = "crash"
    SKIPPED = "skipped"


@dataclass
class Match:
    """A row, and what becomes of it."""

    run: ExportedRun
    fate: Fate = Fate.RESULT
    why: str = ""
    """The reason for a crash or for skipping."""
    arm: str = ""
    """Empty if the row belongs to no planned arm."""
    task: str = NO_TASK
    seed: int | None = None
    seed_assigned: bool = False
    digest: str = ""
    on_record: bool = False
    metrics: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> RunKey:
        assert self.seed is not None
        return RunKey(self.arm, self.seed, self.task)


class Matching:
    """Matches the rows of a table to the runs of one stage. It writes nothing."""

    def __init__(self, state: ClaimState, runs: list[ExportedRun], chosen_stage: str | None) -> None:
        self.state, self.stage = state, _stage(state, runs, chosen_stage)
        self.tasks = arms_by_task(state.plan, self.stage, runs)
        """The arms on each task of the stage."""
        if len(self.tasks) > 1 and not any("task" in run.keys for run in runs):
            raise InputError("the prereg has several tasks; name their column with --column task=COLUMN")
        self.earlier = EarlierImports(state, self.stage)
        self.has_seeds = any("seed" in run.keys for run in runs)
        self._has_stages = any(run.keys.get("stage") in state.plan.stages for run in runs)
        self._planned = dict.fromkeys(state.plan.stages[self.stage].seeds)
        self._digests = RowDigests()
        self._problems: dict[str, list[str]] = {}
        self.text_columns: set[str] = set()
        """Those that are not recorded, as the plan does not name them. They may hold users and paths."""
        self.matches = [Match(run) for run in runs]
        for match in self.matches:
            with self._noting_problem(match):
                self._match(match)
        self._refuse_if_any_problem()
        if not self.has_seeds:
            self._assign_seeds()
            self._refuse_if_any_problem()
        self._find_doubles()
        self._pair_items()
        self._refuse_if_any_problem()
        self._keep_metrics()
        self.repeat = self._join_a_pass()

    def having(self, fate: Fate) -> list[Match]:
        return [match for match in self.matches if match.fate is fate]

    def _match(self, match: Match) -> None:
        run, (first, *others) = match.run, self.tasks
        match.task = run.keys.get("task", "" if others else first) if first else NO_TASK
        on_task = self.tasks.get(match.task, self.tasks[first])
        arms = on_task.of(run)
        if not arms:
            named = run.keys.get("arm")
            why = unknown("arm", named, on_task.setups) if named else "it has the parameters of no arm"
            match.fate, match.why = Fate.SKIPPED, why
            return
        excluded = shortened(run.excluded, self.state.project.root)
        if self._has_stages and run.keys.get("stage", self.stage) != self.stage:
            excluded = excluded or "it is of another stage"
        if match.task not in self.tasks:
            excluded = excluded or "its task is not planned"
        match.arm, wanted = " or ".join(arms), on_task.wanted[arms[0]]
        try:
            match.seed = run.seed()
        except InputError:
            if not excluded:
                raise
        unfinished = run.unfinished(wanted, on_task.params[arms[0]])
        match.metrics = recorded_metrics(run.metrics, wanted)
        if not (unfinished or "arm" in run.keys) and (lacking := on_task.lacking(run, arms[0])):
            excluded = excluded or f"it has no value for {listed(lacking)}"
        needed = {need.metric: match.metrics.get(need.metric) for need in wanted.needs}
        match.digest = self._digests.next(
            run, f"{match.task} {match.arm}".lstrip(), match.seed, [unfinished, *needed.values()]
        )
        if why := excluded or self._unplanned(match):
            match.fate, match.why = Fate.SKIPPED, why
            match.on_record = match.digest in self.earlier.seeds or match.digest in self.earlier.crashes
            if match.seed is not None and match.seed not in self._planned:
                match.on_record |= self.earlier.has_result(match.key, needed)
            return
        on_task.check(run, arms)
        if unfinished:
            match.fate, match.why = Fate.CRASH, unfinished
            match.on_record = match.digest in self.earlier.crashes
            return
        if (before := self.earlier.seeds.get(match.digest, match.seed)) != match.seed:
            raise InputError(f"this run is on record with seed {before}, so it cannot count for another")
        for problem in filter(None, (need.problem(run.metrics | match.metrics) for need in wanted.needs)):
            raise InputError(
                f"{problem}. Write numbers as 1234.5, and NaN for a run that diverged. "
                "If the metric has another name in the table, use --column METRIC=COLUMN"
            )

    def _unplanned(self, match: Match) -> str:
        """Why the row is none of the planned runs. A row without a seed gets the one that it had before."""
        if not self.has_seeds:
            match.seed, match.seed_assigned = (
                self.earlier.seeds.get(match.digest),
                NO_SEED not in self._planned,
            )
            if match.seed is None:
                was_seen = match.digest in self.earlier.skipped_before_this_round
                return "it was seen before this round, so it is no fresh seed" if was_seen else ""
        return (
            "it has no seed" if match.seed is None else "" if match.seed in self._planned else UNPLANNED_SEED
        )

    def _assign_seeds(self) -> None:
        """New rows take the seeds that have no result yet. If those are too few, they are a further pass."""
        by_arm = defaultdict(list)
        for match in self._in_order_of_start():
            by_arm[match.task, match.arm].append(match)
        done = {key for each in self.earlier.passes.values() for key in each}
        for (task, arm), matches in by_arm.items():
            finished = [match for match in matches if match.fate is Fate.RESULT]
            held, new = {match.seed for match in finished}, [m for m in finished if m.seed is None]
            seeds = [seed for seed in self._planned if seed not in held]
            free = [seed for seed in seeds if RunKey(arm, seed, task) not in done]
            for match, seed in zip(new, free if len(new) <= len(free) else seeds, strict=False):
                match.seed = seed
            for match in new[len(seeds) :]:
                self._note(
                    match,
                    f"a finished row too many: the table has {len(finished)} of arm {arm}, and the plan has "
                    f"{counted(len(self._planned), 'run')} of it. "
                    "Plan more seeds, or choose rows with --where",
                )
            # A crash was an attempt at the run that finished next, or else at the first that has not.
            taken = {match.seed for match in finished}
            following = next((seed for seed in free if seed not in taken), list(self._planned)[-1])
            for match in reversed(matches):
                match.seed = following = following if match.seed is None else match.seed

    def _in_order_of_start(self) -> list[Match]:
        """Rows with the same start keep the order of the file, read backwards if that is newest first."""
        matches = [match for match in self.matches if match.fate is not Fate.SKIPPED]
        starts = {}
        for match in matches:
            with self._noting_problem(match):
                if (start := match.run.start) is not None:
                    starts[id(match)] = start
        known = list(starts.values())
        if known and known[0] > known[-1]:
            matches.reverse()
        return sorted(matches, key=lambda match: starts.get(id(match), math.inf))

    def _find_doubles(self) -> None:
        first: dict[object, Match] = {}
        for match in self.having(Fate.RESULT):
            twins = (first.setdefault(same, match) for same in (match.key, match.digest))
            if twin := next((each for each in twins if each is not match), None):
                self._note(match, f"this run is also at {twin.run.where}. Choose one with --where")

    def _pair_items(self) -> None:
        first: dict[tuple[str, int | None], tuple[str, ItemSet]] = {}
        for match in self.having(Fate.RESULT):
            if (items := match.run.items) is None:
                continue
            if (match.task, match.seed) not in first:
                first[match.task, match.seed] = match.arm, item_set(self.state.id, items.ids, items.clusters)
            arm, others = first[match.task, match.seed]
            if difference := items.difference_from(others, f"arm {arm}"):
                self._note(match, difference)

    def _keep_metrics(self) -> None:
        """A column that holds text in any row is left out in all. A parameter of the plan is no metric."""
        results, root = self.having(Fate.RESULT), self.state.project.root
        self.text_columns = {name for m in results for name in m.run.metrics if name not in m.metrics}
        for match in results:
            on_task = self.tasks[match.task]
            dropped = self.text_columns | on_task.unmarked_parameters
            kept = {name: value for name, value in match.metrics.items() if name not in dropped}
            match.metrics = with_short_names(kept, on_task.wanted[match.arm], root)

    def _join_a_pass(self) -> int:
        """The number of the first imported pass that the table neither contradicts nor adds a metric to."""
        results, passes = self.having(Fate.RESULT), self.earlier.passes

        def agrees(match: Match, number: int) -> bool:
            return match.metrics.items() <= passes.get(number, {}).get(match.key, match.metrics).items()

        repeat = next(number for number in count() if all(agrees(match, number) for match in results))
        for match in results:
            match.on_record = match.key in passes.get(repeat, {})
        return repeat

    @contextmanager
    def _noting_problem(self, match: Match) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._note(match, str(error))

    def _note(self, match: Match, problem: str) -> None:
        run = f"{match.key}: " if match.arm and match.seed is not None else ""
        self._problems.setdefault(problem, []).append(f"{match.run.where}: {run}")

    def _refuse_if_any_problem(self) -> None:
        if self._problems:
            lines = (
                f"{places[0]}{problem}"
                + (f" (the same in {counted(len(places) - 1, 'more row')})" if places[1:] else "")
                for problem, places in self._problems.items()
            )
            raise InputError(listed(lines, 5, "\n") + "\nNothing was imported.")


def _stage(state: ClaimState, runs: list[ExportedRun], chosen: str | None) -> str:
    named = {run.keys["stage"] for run in runs if "stage" in run.keys and not run.excluded}
    names = [chosen] if chosen else sorted(named or state.plan.counting_stages)
    if len(names) > 1:
        raise InputError(f"import one stage at a time, and name it with --stage: {listed(names)}")
    if not chosen and names[0] not in state.plan.stages:
        raise InputError(
            f"the table has an {unknown('stage', names[0], state.plan.stages)}\n"
            "If its column `stage` means something else, name the stage with --stage"
        )
    stage = state.stage_named(names[0])
    if state.plan.stages[stage].tune:
        raise InputError(f"stage {stage} is a tuning stage, whose results cannot be imported")
    return stage
