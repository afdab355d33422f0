"""Builds the results tables, which have a row for each arm. Every format prints their cells as they are."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from araflow.expr.tree import NAMED_BY_TASK, Metric, metrics_read, task_parameter
from araflow.judging.stage import Judgement
from araflow.judging.verdict import Outcome
from araflow.plan.claim import TableSettings
from araflow.plan.model import Plan
from araflow.report import phrases
from araflow.report.digits import column_format
from araflow.report.metrics import name_in_tables, shown_expression
from araflow.report.model.findings import OF_THE_VERDICT, Cell, ResultsTable, Section
from araflow.report.model.quantities import Measurement, ShownExpression
from araflow.report.scope import Scope
from araflow.report.statistics import shown_seeds
from araflow.wording import counted, listed, sentences

MOST_DEFAULT_METRICS = 6
MOST_TASKS_ON_FIRST_SCREEN = 6
MOST_SEEDS = 24
NOT_FINITE = "not finite"
# Which end is marked if the claim does not say, by the last word of the metric's name.
USUAL_BEST = {
    **dict.fromkeys(["loss", "nll", "error", "mse", "mae", "rmse", "ppl", "perplexity", "wer"], "min"),
    **dict.fromkeys(["acc", "accuracy", "f1", "bleu", "auc", "auroc", "r2", "reward", "return"], "max"),
}

Entry = tuple[float, float] | str  # a mean and its spread, or the text that stands in their place


def results_tables(outcome: Outcome, today: Plan) -> list[ResultsTable]:
    """Of today's plan and the newest code. If the verdict rests on other runs, then also of those."""
    newest, deciding = outcome.current, outcome.deciding
    if {each.digest for each in deciding.results} == {each.digest for each in newest.results}:
        return list(_tables(_Runs(newest, ""), today))
    return [
        *_tables(_Runs(newest, "These are the newest runs, and the verdict rests on others."), today),
        *(
            table.model_copy(update={"key": OF_THE_VERDICT + table.key})
            for table in _tables(_Runs(deciding, "The verdict rests on these runs."), today)
        ),
    ]


@dataclass(frozen=True)
class _Runs:
    judgement: Judgement
    remark: str

    @cached_property
    def scope(self) -> Scope:
        """With seeds the tables give the sd over them, so they need no item's score."""
        scope = Scope.of(self.judgement)
        return replace(scope, terms=replace(scope.terms, items={})) if scope.has_seeds else scope

    @property
    def tasks(self) -> list[str]:
        return list(filter(None, self.scope.terms.tasks))

    def by_arm(self, metric: str) -> dict[str, ShownExpression]:
        stage, plan = self.judgement.stage, self.judgement.plan
        name, parameter = metric, task_parameter(metric)
        if parameter is not None and all(parameter in each for each in self.scope.terms.tasks.values()):
            name = NAMED_BY_TASK + parameter
        return {
            arm: shown_expression(Metric(arm, name, metric), self.scope) for arm in plan.stages[stage].arms
        }

    def entry(self, found: Measurement) -> Entry:
        if isinstance(found.mean, float):
            low, high = found.interval or (0, 0)
            spread = found.sd if self.scope.has_seeds else (high - low) / 2
            return found.mean, spread if isinstance(spread, float) else 0
        return NOT_FINITE if found.values and found.mean is None and found.problem else phrases.NOTHING

    def caption(self, subject: str) -> str:
        judged = self.judgement
        done = "" if judged.complete else f", after {len(judged.results)} of {judged.runs} runs"
        return sentences(f"{subject}, on stage {judged.stage}{done}.", self.remark)

    @property
    def spread(self) -> str:
        if self.scope.has_seeds:
            seeds = len(self.scope.seeds)
            return f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed"
        return "mean ± half the 95% interval over items" if self.scope.terms.items else "fixed models"


def _tables(runs: _Runs, today: Plan) -> Iterator[ResultsTable]:
    if not runs.judgement.results:
        return
    for name, settings in (today.claim.tables or {"main": TableSettings()}).items():
        found = {metric: runs.by_arm(metric) for metric in settings.metrics} or _read_by_gates(runs, arms=2)
        if not found:
            found = _read_by_gates(runs, arms=1)
            settings = settings.model_copy(update={"best": settings.best or "none"})
        if found:
            yield from _Layout(name, settings, runs, found).tables()


def _read_by_gates(runs: _Runs, arms: int) -> dict[str, dict[str, ShownExpression]]:
    """The first numeric metrics that a gate reads from at least so many arms. Validity gates are left out."""
    plan, found = runs.judgement.plan, dict[str, dict[str, ShownExpression]]()
    for gate in plan.gates_of(runs.judgement.stage).values():
        read = Counter(
            name_in_tables(each) for each in metrics_read(gate.tree) if each.arm in plan.prereg.arms
        )
        for name in (name for name in read if read[name] >= arms and name not in found and not gate.validity):
            if len(found) < MOST_DEFAULT_METRICS and _is_numeric(by_arm := runs.by_arm(name)):
                found[name] = by_arm
    return found


def _is_numeric(by_arm: Mapping[str, ShownExpression]) -> bool:
    return any(each.has_numbers for arm in by_arm.values() for each in arm.tasks.values() or [arm])


@dataclass(frozen=True)
class _Layout:
    name: str
    settings: TableSettings
    runs: _Runs
    found: dict[str, dict[str, ShownExpression]]
    """By metric and arm."""

    def tables(self) -> Iterator[ResultsTable]:
        runs, tasks = self.runs, self.runs.tasks
        many = len(tasks) > MOST_TASKS_ON_FIRST_SCREEN
        if many or not tasks:
            subject = f"Average of {counted(len(tasks), 'task')}" if tasks else "Each arm"
            columns = [(metric, metric, self._entries(metric)) for metric in self.found]
            key = f"{self.name}.mean" if tasks else self.name
            yield self._table(key, "Results", None, f"{subject}{self._unit}: {runs.spread}", columns)
        for metric in self.found if tasks else []:
            columns = [(task, metric, self._entries(metric, task)) for task in tasks]
            columns += [("Mean", metric, self._entries(metric))] if tasks[1:] else []
            subject = f"{metric}{self._unit} by task: {runs.spread}"
            yield self._table(self.name, "Results by task" if many else "Results", metric, subject, columns)
        seeds = shown_seeds(runs.scope.seeds)
        for metric, by_arm in self.found.items() if seeds[1:] else []:
            columns = [
                (str(seed), metric, {arm: _in_seed(each, seed) for arm, each in by_arm.items()})
                for seed in seeds[:MOST_SEEDS]
            ]
            which = f"the first {MOST_SEEDS} seeds" if seeds[MOST_SEEDS:] else "each seed"
            subject = f"{metric}{self._unit} in {which}" + (", averaged over tasks" if tasks[1:] else "")
            like = self._format(self._entries(metric))
            yield self._table(f"{self.name}.seeds", "Results by seed", metric, subject, columns, like)

    @property
    def _unit(self) -> str:
        return " in percent" if self.settings.percent else ""

    @property
    def _scale(self) -> int:
        return 100 if self.settings.percent else 1

    def _entries(self, metric: str, task: str = "") -> dict[str, Entry]:
        by_arm = self.found[metric].items()
        return {arm: self.runs.entry(each.tasks[task] if task else each) for arm, each in by_arm}

    def _best(self, metric: str) -> str | None:
        best = self.settings.best
        usual = USUAL_BEST.get(re.split(r"[\W_]", metric.lower())[-1])
        chosen = (best.get(metric) if isinstance(best, dict) else best) or usual
        return None if chosen == "none" else chosen

    def _format(self, entries: Mapping[str, Entry]) -> Callable[[float], str]:
        numbers = [each for each in entries.values() if not isinstance(each, str)]
        means, spreads = ([self._scale * each[at] for each in numbers] for at in (0, 1))
        write = column_format(means, spreads, self.settings.digits)
        return lambda value: write(self._scale * value)

    def _cells(self, metric: str, entries: Mapping[str, Entry], write: Callable[[float], str]) -> list[Cell]:
        """Means that are written alike are all marked, unless they are the whole column."""
        means = [each[0] for each in entries.values() if not isinstance(each, str)]
        end = self._best(metric) if len(set(map(write, means))) > 1 else None
        best = end and write(min(means) if end == "min" else max(means))
        noisy = any(not isinstance(each, str) and each[1] for each in entries.values())
        return [
            Cell(mean=each)
            if isinstance(each, str)
            else Cell(
                mean=write(each[0]), spread=write(each[1]) if noisy else "", best=write(each[0]) == best
            )
            for each in entries.values()
        ]

    def _table(
        self,
        key: str,
        section: Section,
        only_metric: str | None,
        subject: str,
        columns: Sequence[tuple[str, str, dict[str, Entry]]],
        write: Callable[[float], str] | None = None,
    ) -> ResultsTable:
        """A column is its heading, its metric, and its entry for each arm."""
        cells = [self._cells(metric, each, write or self._format(each)) for _, metric, each in columns]
        marked = dict.fromkeys(
            f"the {'lowest' if self._best(metric) == 'min' else 'highest'} {metric}"
            for (_, metric, _), column in zip(columns, cells, strict=True)
            if any(cell.best for cell in column)
        )
        return ResultsTable(
            name=self.name,
            key=key,
            section=section,
            metric=only_metric,
            caption=sentences(self.runs.caption(subject), f"Bold: {listed(marked)}." if marked else None),
            columns=[heading for heading, _, _ in columns],
            rows=dict(zip(columns[0][2], map(list, zip(*cells, strict=True)), strict=True)),
        )


def _in_seed(found: Measurement, seed: int) -> Entry:
    value = found.values.get(str(seed))
    if isinstance(value, int | float) and math.isfinite(value):
        return value, 0
    return NOT_FINITE if isinstance(value, str) and found.problem else phrases.NOTHING
