"""Finds the arm that a row belongs to: the one that it names, or else the one whose parameters it has."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from araflow.errors import InputError
from araflow.plan import placeholders
from araflow.plan.model import Plan
from araflow.plan.runs import Setup, setups, wanted_metrics
from araflow.results.export_columns import Column, Kind
from araflow.results.exports import ExportedRun
from araflow.results.parameters import parameter_name, same_parameter
from araflow.util.metrics import leaves
from araflow.wording import listed

Params = dict[str, Any]


def arms_by_task(plan: Plan, stage: str, runs: list[ExportedRun]) -> dict[str, "Arms"]:
    columns: dict[str, set[Column]] = defaultdict(set)
    for run in runs:
        for name, cells in run.params.items():
            columns[name].update(column for column, _ in cells)
    by_task = groupby(setups(plan, stage), lambda setup: setup.task)
    return {task: Arms(plan, stage, list(on_task), columns) for task, on_task in by_task}


class Arms:
    """The arms of one stage, on one task. Parameters are compared if the table has a column for them."""

    def __init__(
        self, plan: Plan, stage: str, on_task: list[Setup], columns: Mapping[str, set[Column]]
    ) -> None:
        """`columns` holds the table's columns by the parameter that they may be."""
        self.setups = {setup.arm: setup for setup in on_task}
        self.wanted = {setup.arm: wanted_metrics(plan, stage, setup.arm, setup.task) for setup in on_task}
        tunings, in_table = [plan.stages[name] for name in plan.tuning_before(stage)], columns.keys()
        self.params: dict[str, Params] = {}
        unchecked: dict[str, None] = {}
        for arm, setup in self.setups.items():
            # The plan holds no value for these.
            tuned = {key for each in tunings if each.tune and arm in each.arms for key in each.tune.searched}
            fixed = {key: value for key, value in setup.params.items() if key not in tuned}
            named = {parameter_name(name): value for name, value in [*fixed.items(), *leaves(fixed)]}
            self.params[arm] = {name: value for name, value in named.items() if name in in_table}
            unchecked |= {
                name: None
                for name, _ in leaves(fixed)
                if in_table.isdisjoint(map(parameter_name, [name, name.partition(".")[0]]))
            }
        self.unchecked = list(unchecked)
        """The parameters for which the table has no column."""
        first, *others = self.params.values()
        self._shared = {n for n in first if all(n in each and each[n] == first[n] for each in others)}
        planned = {name for each in self.params.values() for name in each}
        used = (column for name in planned for column in columns[name])
        self.unmarked_parameters = {column.name for column in used if column.kind is Kind.UNMARKED}

    def of(self, run: ExportedRun) -> list[str]:
        """All the arms that the row could belong to."""
        if named := run.keys.get("arm"):
            return [named] if named in self.setups else []
        return [arm for arm in self.setups if self._fits(run, arm)]

    def lacking(self, run: ExportedRun, arm: str) -> list[str]:
        """The arm's parameters whose cell is empty in this row. That is right for one that is null."""
        return [n for n, value in self.params[arm].items() if n not in run.params and value is not None]

    def check(self, run: ExportedRun, arms: list[str]) -> None:
        """Raises InputError unless the row belongs to just one arm, and agrees with its parameters."""
        if arms[1:]:
            lacking = f" (it has none for {listed(self.unchecked)})" if self.unchecked else ""
            raise InputError(
                f"it has no `arm` and fits the arms {listed(arms)}, as no column of the table tells them "
                f"apart{lacking}. Name such a column with --column arm=COLUMN or --column PARAMETER=COLUMN, "
                "or give each arm its own value of the parameter in the prereg"
            )
        for contradiction in self._contradictions(run, arms[0]):
            raise InputError(contradiction)

    def _fits(self, run: ExportedRun, arm: str) -> bool:
        """The row may lack parameters that all arms share, as a run that crashed early does, but not all."""
        lacking = self.lacking(run, arm)
        if lacking and not (self._shared.issuperset(lacking) and run.params.keys() & self.params[arm].keys()):
            return False
        return not any(self._contradictions(run, arm))

    def _contradictions(self, run: ExportedRun, arm: str) -> Iterator[str]:
        for name, planned in self.params[arm].items():
            for column, logged in run.params.get(name, ()):
                if not same_parameter(logged, planned):
                    hint = f". If that is a metric, name it metrics.{column.name} or list it under `metrics`"
                    says = placeholders.text(planned) + (hint if column.kind is Kind.UNMARKED else "")
                    yield f"it ran with {column.name} = {logged}, but the plan says {says}"
