"""The caveats about choices that were made by looking at scores: tuning, and `select`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

from araflow.expr.tree import metrics_read
from araflow.judging.stage import Judgement
from araflow.judging.tuning import Trial, ranked_trials
from araflow.plan.prereg import Tune
from araflow.project.claim_state import ClaimState
from araflow.report.inputs import tuning_results
from araflow.report.phrases import named, number
from araflow.wording import counted, listed

K = TypeVar("K")
Readers = dict[tuple[str, str], list[str]]  # by task and metric, the gates that read it

MOST_WINNERS = 4


def tuning_caveats(state: ClaimState) -> Iterator[str]:
    outcome = state.outcome
    for judged in {
        id(each): each for each in (outcome.deciding, outcome.registered, outcome.current)
    }.values():
        readers = _readers(judged)
        for stage in judged.plan.tuning_before(judged.stage):
            yield from _of_goal(judged, stage, readers)
            yield from _of_budgets(judged, stage)
        yield from _of_selection(judged, readers)
    if outcome.deciding.stage in state.plan.stages:
        for stage in state.plan.tuning_before(outcome.deciding.stage):
            yield from _of_winners(state, stage)


def _readers(judged: Judgement) -> Readers:
    plan, found = judged.plan, defaultdict(list)
    for name, gate in plan.gates_of(judged.stage).items():
        for task in gate.tasks_among(plan.stages[judged.stage].tasks):
            for metric in (each for tree in gate.trees for each in metrics_read(plan.for_task(tree, task))):
                found[task, metric.name].append(name)
    return dict(found)


def _also_read(picked_by: set[tuple[str, str]], readers: Readers) -> str | None:
    """Such as "acc, which is also read by gate gain". `picked_by` holds pairs of a task and a metric."""
    both = [key for key in readers if key in picked_by]
    metrics = listed(dict.fromkeys(metric for _, metric in both), separator=" or ")
    gates = list(dict.fromkeys(name for key in both for name in readers[key]))
    return f"{metrics}, which is also read by {named('gate', gates)}" if both else None


def _of_goal(judged: Judgement, stage: str, readers: Readers) -> Iterator[str]:
    plan, tuning = judged.plan, judged.plan.stages[stage]
    assert tuning.tune
    goals = {(task, tuning.tune.for_task(plan.task_params(task)).metric) for task in tuning.tasks}
    if metric := _also_read(goals, readers):
        yield (
            f"tuning stage {stage} picks its winners by {metric}, so the tuned arms may look better there "
            "than they would on new data"
        )


def _of_budgets(judged: Judgement, stage: str) -> Iterator[str]:
    """Compares the arms that one gate reads. An arm that the stage leaves out has had one setting."""
    plan, tuning = judged.plan, judged.plan.stages[stage]
    assert tuning.tune
    points = {arm: math.prod(map(len, tuning.tune.grid_of(arm).values())) for arm in tuning.arms}
    unequal: dict[str, int] = {}
    for gate in plan.gates_of(judged.stage).values():
        arms = [metric.arm for metric in metrics_read(gate.tree) if metric.arm in plan.prereg.arms]
        if len({points.get(arm, 1) for arm in arms}) > 1:
            unequal |= {arm: points.get(arm, 1) for arm in arms}
    if unequal:
        arms_with = _grouped((size, arm) for arm, size in unequal.items())
        budgets = (f"{counted(size, 'setting')} for {listed(arms)}" for size, arms in arms_with.items())
        separator = "; " if len(arms_with) < len(unequal) else ", "
        yield f"tuning stage {stage} has unequal budgets: {listed(budgets, separator=separator)}"


def _grouped(pairs: Iterable[tuple[K, str]]) -> dict[K, list[str]]:
    found = defaultdict(list)
    for key, name in pairs:
        found[key].append(name)
    return found


def _of_winners(state: ClaimState, stage: str) -> Iterator[str]:
    tune = state.plan.stages[stage].tune
    assert tune
    whose: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for key, trials in (ranked_trials(state.plan, stage, tuning_results(state, stage)) or {}).items():
        for name in _at_an_end(tune, trials):
            whose[f"{name} = {number(trials[0].setup.point[name])}"].append(key)
    winners = []
    for value, keys in whose.items():
        # Tasks are named together only if the same arms chose this value on each.
        for arms, tasks in _grouped((tuple(arms), task) for task, arms in _grouped(keys).items()).items():
            winners.append(f"{value} for {listed(arms)}" + (f" on {listed(tasks, 3)}" if any(tasks) else ""))
    if winners:
        yield (
            f"in tuning stage {stage}, a winner is at the end of its grid, so a better value may lie beyond "
            f"it: {listed(winners, MOST_WINNERS, '; ')}"
        )


def _at_an_end(tune: Tune, ranked: list[Trial]) -> Iterator[str]:
    """The numeric parameters whose winning value is their least or greatest, and ties with no other."""
    best = ranked[0]
    for name, values in tune.grid_of(best.setup.arm).items():
        if values[1:] and all(type(value) in (int, float) for value in values):
            winning = {trial.setup.point[name] for trial in ranked if trial.mean == best.mean}
            if winning in ({min(values)}, {max(values)}):
                yield name


def _of_selection(judged: Judgement, readers: Readers) -> Iterator[str]:
    selections = [(result.run.task, result.selected) for result in judged.results if result.selected]
    if metric := _also_read({(task, each.metric) for task, each in selections}, readers):
        yield (
            f"each run counts at the moment of its best {metric}, so the runs may look better there than "
            "they would on new data"
        )
    later = [
        (each.metric, name) for task, each in selections for name in each.later if (task, name) in readers
    ]
    if later:
        best, late = (sorted(set(names)) for names in zip(*later, strict=True))
        yield (
            f"runs did not log {listed(late)} by the moment of their best {listed(best, separator=' or ')}, "
            "so what counts is the last value, from whichever checkpoint the script scored"
        )
