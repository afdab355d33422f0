"""Lays out what differs by task as tables of plain text, each with a row for each task."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from araflow.plan import placeholders
from araflow.report import phrases
from araflow.report.formats.tables import Table
from araflow.report.model.findings import Findings
from araflow.report.model.gates import Gates
from araflow.report.model.quantities import Statistics
from araflow.report.model.stages import TrialSummary, TuningStage

T = TypeVar("T")

MOST_METRICS = 4
MEAN = "Mean over tasks"


def _table(columns: Mapping[str, Mapping[str, T]], cell: Callable[[T], str]) -> Table:
    """Each column holds its entries by task. The longest one gives the order of the rows."""
    tasks = dict.fromkeys(task for each in sorted(columns.values(), key=len, reverse=True) for task in each)
    rows = [
        [task, *(cell(each[task]) if task in each else phrases.NOTHING for each in columns.values())]
        for task in tasks
    ]
    return Table(["Task", *columns], rows)


def gates_shown(gates: Gates) -> Gates:
    """Those with several tasks, except a validity gate that passes on all."""
    return {
        name: gate
        for name, gate in gates.items()
        if len(gate.tasks) > 1 and not (gate.validity and gate.passed_tasks == len(gate.tasks))
    }


def of_gates(gates: Gates) -> Table:
    return _table({name: gate.tasks for name, gate in gates.items()}, phrases.on_one_line)


def metrics_shown(found: Findings) -> list[str]:
    """The first numeric metrics that the claim names."""
    numeric = {
        name
        for arms in found.tasks.values()
        for metrics in arms.values()
        for name, each in metrics.items()
        if each.has_numbers
    }
    return [name for name in found.named_metrics if name in numeric][:MOST_METRICS]


def metric_columns(found: Findings, metric: str) -> dict[str, dict[str, Statistics]]:
    """By arm and then by task, with MEAN last."""
    columns: dict[str, dict[str, Statistics]] = {}
    for task, arms in (found.tasks | {MEAN: found.arms}).items():
        for arm in (arm for arm in arms if metric in arms[arm]):
            columns.setdefault(arm, {})[task] = arms[arm][metric]
    return columns


def of_metric(found: Findings, metric: str) -> Table:
    return _table(metric_columns(found, metric), phrases.mean_and_sd)


def of_expressions(found: Findings) -> Table:
    return _table({name: each.tasks for name, each in found.shown.items()}, phrases.mean_and_sd)


def of_winners(stage: TuningStage) -> Table:
    def cell(winner: TrialSummary) -> str:
        params = ", ".join(f"{name} = {placeholders.text(value)}" for name, value in winner.params.items())
        return f"{params or 'not searched'} ({phrases.number(winner.mean)})"

    winners = {arm: {task: trials[arm][0] for task, trials in stage.tasks.items()} for arm in stage.arms}
    return _table(winners, cell)
