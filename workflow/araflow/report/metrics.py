"""Summarises the metrics of each arm and the claim's `report` expressions: by task, and over all tasks."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from araflow.evidence.records import Result
from araflow.expr.tree import NAMED_BY_TASK, TASK, Metric, Node
from araflow.judging.values import Measured, Seed, measure
from araflow.plan.keys import NO_TASK
from araflow.report.model.findings import Arms
from araflow.report.model.quantities import Measurement, ShownExpression, Value
from araflow.report.scope import Scope
from araflow.report.statistics import UNDEFINED, measurement, plain, statistics

Columns = dict[str, dict[str, dict[Seed, Any]]]  # by arm, metric and seed


def name_in_tables(metric: Metric) -> str:
    """What `ours[task.metric]` reads is listed as "task.metric", so that it has a mean over tasks."""
    return metric.name.replace(NAMED_BY_TASK, f"{TASK}.")


def arms_and_tasks(
    ordered: Sequence[Result], named: Iterable[Metric], scope: Scope
) -> tuple[Arms, dict[str, Arms]]:
    """The mean over tasks, and each task. Without tasks, the metrics as they are, and nothing."""
    by_task: dict[str, Columns] = {task: defaultdict(lambda: defaultdict(dict)) for task in scope.terms.tasks}
    for result in ordered:
        columns, seed = by_task[result.run.task][result.run.arm], result.run.seed
        for name, value in result.metrics.items():
            columns[name][seed] = value
    if NO_TASK in by_task:
        return _arms(by_task[NO_TASK]), {}
    for metric in (each for each in named if each.name.startswith(NAMED_BY_TASK)):
        for task, params in scope.terms.tasks.items():
            own = str(params.get(metric.name.removeprefix(NAMED_BY_TASK)))
            for columns in by_task[task].values():
                if own in columns:
                    columns[name_in_tables(metric)] = columns[own]
    first = next(iter(by_task.values()))
    means: Columns = {arm: {} for arm in first}
    for arm, names in first.items():
        for name in names:
            found = _means([each.get(arm, {}).get(name, {}) for each in by_task.values()])
            if found and None not in found.values():
                means[arm][name] = found
    return _arms(means), {task: _arms(each) for task, each in by_task.items()}


def _arms(columns: Columns) -> Arms:
    return {
        arm: {name: statistics(each) for name, each in metrics.items()} for arm, metrics in columns.items()
    }


def _means(by_task: Sequence[Mapping[Seed, Any]]) -> dict[Seed, Value]:
    """For the seeds that have a value on every task."""
    seeds = (seed for seed in by_task[0] if all(seed in each for each in by_task))
    return {seed: _mean([plain(each[seed]) for each in by_task]) for seed in seeds}


def _mean(values: Sequence[Value]) -> Value:
    """None for values that have no mean, such as different texts or lists of different lengths."""
    if all(value == values[0] for value in values):
        return values[0]
    numbers = [isinstance(value, int | float) for value in values]
    if any(numbers):
        return math.fsum(value / len(values) for value in values) if all(numbers) else UNDEFINED
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [_mean(column) for column in zip(*values, strict=True)]
    return None


def shown_expression(tree: Node, scope: Scope) -> ShownExpression:
    trees = {task: scope.terms.for_task(tree, task) for task in scope.terms.tasks}
    by_task = {task: measure(each, scope.seeds, scope.table, task) for task, each in trees.items()}

    def over(tasks: list[str], measured: Measured) -> Measurement:
        estimate = scope.estimate((task, trees[task], by_task[task].values) for task in tasks)
        return scope.estimated(measurement(measured.values, measured, scope.seeds), estimate)

    each_task = {task: over([task], measured) for task, measured in by_task.items()}
    if NO_TASK in each_task:
        return ShownExpression(expression=tree.text, **dict(each_task[NO_TASK]))
    pooled = Measured(_means([each.values for each in by_task.values()]))
    for each in reversed(by_task.values()):
        pooled.invalid |= each.invalid
        pooled.unreadable |= each.unreadable
    return ShownExpression(expression=tree.text, tasks=each_task, **dict(over(list(trees), pooled)))
