"""Finds the faults that show only when the parts of a plan are read together, such as an unknown arm."""

import keyword
from collections.abc import Iterator

from araflow.errors import InputError
from araflow.expr.needs import needs
from araflow.expr.parse import parse
from araflow.expr.tree import (
    NAMED_BY_TASK,
    Metric,
    OverSeeds,
    is_inequality,
    metrics_read,
    reduces_seeds,
    task_parameter,
    walk,
)
from araflow.plan.claim import Gate
from araflow.plan.fault import Fault, Place, undeclared
from araflow.plan.keys import NO_TASK
from araflow.plan.lint_programs import program_faults
from araflow.plan.lint_tasks import task_faults, task_rule_faults
from araflow.plan.model import Plan
from araflow.plan.rules import FEWEST_SEEDS_FOR_INTERVAL, Averaging, Interval, Mean, Once, Quota
from araflow.wording import counted, listed, unknown

RUNS_LIMIT = 100_000
BUILT_IN_TABLES = ("gates", "arms", "tasks", "verdict")


def faults(plan: Plan) -> list[Fault]:
    """The faults of the first check that finds any. Later checks assume that the earlier ones found none."""
    for check in (_names, task_faults, _stages, _expressions, _coverage, _tables, program_faults):
        if found := list(dict.fromkeys(check(plan))):
            return found
    return []


def _unknown(kind: str, names: list[str], valid: list[str], place: Place) -> Iterator[Fault]:
    for at, name in enumerate(names):
        if name not in valid:
            yield Fault((*place, at), unknown(kind, name, valid))


def _names(plan: Plan) -> Iterator[Fault]:
    arms, stages = list(plan.prereg.arms), list(plan.stages)
    for arm in filter(keyword.iskeyword, arms):
        yield Fault(("prereg", "arms", arm), f"'{arm}' is a reserved word, so no check could name this arm")
    yield from _unknown("stage", [plan.default_stage], stages, ("prereg", "default_stage"))
    for name, stage in plan.stages.items():
        yield from _unknown("arm", stage.arms, arms, ("prereg", "stages", name, "arms"))
    for name, gate in plan.claim.gates.items():
        yield from _unknown("stage", gate.stages or [], stages, ("claim", "gates", name, "stages"))
        yield from _unknown("arm", list(gate.control.values()), arms, ("claim", "gates", name, "control"))
    for name, gates in plan.claim.conclusions.items():
        yield from _unknown("gate", gates, list(plan.claim.gates), ("claim", "conclusions", name))


def _stages(plan: Plan) -> Iterator[Fault]:
    if not plan.counting_stages:
        yield Fault(("prereg", "stages"), "no stage counts; add one that neither rehearses nor tunes")
    for name, stage in plan.stages.items():
        place = ("prereg", "stages", name) if plan.prereg.stages else ("prereg",)
        if not stage.has_seeds and any(other.has_seeds for other in plan.stages.values()):
            yield Fault(place, "`seeds` is missing. To evaluate fixed models, leave them out of every stage")
        yield from _looks(plan, name, place if plan.prereg.stages.get(name, stage).looks else ("prereg",))
        if stage.runs > RUNS_LIMIT:
            yield Fault(place, f"{stage.runs:,} runs is over the limit of {RUNS_LIMIT:,} for a stage")
        if not stage.counts and (shared := sorted(plan.counting_seeds.intersection(stage.seeds))):
            kind = "rehearsal" if stage.rehearsal else "tuning stage"
            yield Fault((*place, "seeds"), f"a {kind} may not use a counting stage's seeds: {listed(shared)}")
        if stage.tune:
            goals = [stage.tune.for_task(plan.task_params(task)).metric for task in stage.tasks]
            yield from undeclared(plan, goals, (*place, "tune"))
            yield from _unknown("arm", list(stage.tune.grids), stage.arms, (*place, "tune", "grids"))
        for tuning in plan.tuning_before(name):
            yield from _inheritance(plan, name, tuning)


def _looks(plan: Plan, name: str, holder: Place) -> Iterator[Fault]:
    stage, place = plan.stages[name], (*holder, "looks")
    if not (looks := stage.looks):
        return
    if not stage.counts:
        yield Fault(place, "only a counting stage is judged at looks")
    elif looks != sorted(set(looks)) or looks[0] < FEWEST_SEEDS_FOR_INTERVAL or looks[-1] != len(stage.seeds):
        ends = f"from {FEWEST_SEEDS_FOR_INTERVAL} or more up to all the seeds of stage '{name}'"
        yield Fault(place, f"list rising numbers of seeds, {ends}, such as [3, 5, 8, 12] for 12 seeds")
    elif not any(gate.rule == Interval() for gate in plan.gates_of(name).values()):
        yield Fault(
            place, f"looks stop once the gates by `interval` are decided, but stage '{name}' has none"
        )


def _inheritance(plan: Plan, name: str, tuning_name: str) -> Iterator[Fault]:
    stage, tuning = plan.stages[name], plan.stages[tuning_name]
    assert tuning.tune
    for task in (task for task in stage.tasks if task not in tuning.tasks):
        why = f"stage '{name}' needs '{task}' to be tuned, since each task has its own winners; add it here"
        yield Fault(("prereg", "stages", tuning_name, "tasks"), why)
    for arm in (arm for arm in stage.arms if arm in tuning.arms):
        for key in sorted(tuning.tune.grid_of(arm).keys() & plan.prereg.arms[arm].keys()):
            whom = "every arm" if key in tuning.tune.grid else "this arm"
            yield Fault(("prereg", "arms", arm, key), f"stage '{tuning_name}' tunes '{key}' for {whom}")
    for key in sorted(tuning.tune.grid.keys() & plan.prereg.stages[name].params.keys()):
        yield Fault(("prereg", "stages", name, "params", key), f"'{key}' comes from stage '{tuning_name}'")


def _expressions(plan: Plan) -> Iterator[Fault]:
    checks = {("claim", "gates", name, "check"): gate.check for name, gate in plan.claim.gates.items()}
    shown = {("claim", "report", name): text for name, text in plan.claim.report.items()}
    tasks = list(plan.prereg.tasks) or [NO_TASK]
    for place, text, task in [(*each, task) for each in [*checks.items(), *shown.items()] for task in tasks]:
        if place in checks and not plan.claim.gates[place[2]].tasks_among([task]):
            continue
        try:
            tree = plan.for_task(parse(text), task)
            needs(tree, *(("true or false", "single") if place in checks else ("a value", "either")))
        except InputError as error:
            yield Fault(place, str(error))
            continue
        read = metrics_read(tree)
        if any(metric.name.startswith(NAMED_BY_TASK) for metric in read):
            yield Fault(place, "it reads a parameter of the task, but the prereg has no `tasks`")
            continue
        if not read:
            yield Fault(place, "it reads no metric, so no result could change it")
        if reduces_seeds(tree) and any(
            isinstance(part, Metric) for part in walk(tree, into_over_seeds=False)
        ):
            yield Fault(place, "with over_seeds, every metric must stand inside an over_seeds")
        yield from _unknown("arm", [metric.arm for metric in read], list(plan.prereg.arms), place)
        yield from undeclared(plan, [metric.name for metric in read], place)


def _tables(plan: Plan) -> Iterator[Fault]:
    tasks = plan.prereg.tasks.values()
    for name, table in plan.claim.tables.items():
        place = ("claim", "tables", name)
        if name in BUILT_IN_TABLES or "." in name:
            yield Fault(place, f"a table's name may have no dot, and may not be {listed(BUILT_IN_TABLES)}")
        for metric in table.metrics:
            parameter = task_parameter(metric)
            if not tasks or parameter is None:
                yield from undeclared(plan, [metric], (*place, "metrics"))
            elif not all(isinstance(each.get(parameter), str) for each in tasks):
                yield Fault((*place, "metrics"), f"every task must name a metric under `{parameter}`")
        if table.metrics and isinstance(table.best, dict):
            yield from _unknown("metric", list(table.best), table.metrics, (*place, "best"))


def _coverage(plan: Plan) -> Iterator[Fault]:
    for name, gate in plan.claim.gates.items():
        yield from _rule(gate, ("claim", "gates", name))
    conclusion, deciding = next(iter(plan.claim.gates_by_conclusion.items()))
    if not deciding:
        yield Fault(
            ("claim", "conclusions", conclusion), "the first conclusion gives the verdict; it needs a gate"
        )
    for stage_name, stage in plan.stages.items():
        gates = plan.gates_of(stage_name)
        if stage.counts and deciding and not gates.keys() & deciding:
            yield Fault(
                ("prereg", "stages", stage_name), "no gate that decides the verdict applies to this stage"
            )
        for name, gate in gates.items():
            yield from _fit(plan, gate, stage_name, ("claim", "gates", name))
            yield from task_rule_faults(plan, gate, stage_name, ("claim", "gates", name))


def _rule(gate: Gate, place: Place) -> Iterator[Fault]:
    tree, rule = gate.tree, gate.rule
    if rule != Once() and reduces_seeds(tree):
        yield Fault((*place, "seeds"), "over_seeds stands in place of `seeds`; give only one of them")
    if isinstance(rule, Averaging) and not is_inequality(tree):
        yield Fault((*place, "seeds"), f"`{gate.seeds}` takes a single inequality, such as a.x - b.x >= 0.05")
    if isinstance(rule, Quota) and not 1 <= rule.needed <= rule.total:
        yield Fault((*place, "seeds"), f"{gate.seeds} must ask for at least one seed, and at most all")
    arms = list(dict.fromkeys(metric.arm for metric in metrics_read(tree)))
    yield from _unknown("arm in this check", list(gate.control), arms, (*place, "control"))


def _fit(plan: Plan, gate: Gate, name: str, place: Place) -> Iterator[Fault]:
    stage = plan.stages[name]
    has = f"stage '{name}' has {counted(len(stage.seeds), 'seed') if stage.has_seeds else 'no seeds'}"
    for arm in (metric.arm for metric in plan.reads(gate, name) if metric.arm not in stage.arms):
        yield Fault(place, f"it reads arm '{arm}', which stage '{name}' does not run; give the gate `stages`")
    if not stage.counts:
        return
    if isinstance(gate.rule, Quota) and gate.rule.total != len(stage.seeds):
        yield Fault((*place, "seeds"), f"{gate.seeds} needs {gate.rule.total} seeds, but {has}")
    if gate.rule == Interval() and stage.has_seeds and len(stage.seeds) < FEWEST_SEEDS_FOR_INTERVAL:
        default = (
            "an inequality between arms defaults to `seeds: interval`, and " if gate.every_if_constant else ""
        )
        needs_seeds = f"`interval` needs {FEWEST_SEEDS_FOR_INTERVAL} seeds or more, but {has}"
        yield Fault((*place, "seeds"), f"{default}{needs_seeds}. Add seeds, or write `seeds: every`")
    run = plan.prereg.run
    no_items = gate.items or (run and run.command and not run.items)
    if gate.rule == Interval() and not stage.has_seeds and no_items and not gate.every_if_constant:
        advice = "Add `seeds`, or let the runs report their items under `run.items`"
        yield Fault((*place, "seeds"), f"`interval` has no noise to cover, as {has}. {advice}")
    if stage.looks and isinstance(gate.rule, Mean | Quota):
        advice = "use `interval` or `every`"
        yield Fault(
            (*place, "seeds"), f"`{gate.seeds}` cannot be judged at the looks of stage '{name}'; {advice}"
        )
    if len(stage.seeds) < 2 and any(isinstance(p, OverSeeds) and p.function == "sd" for p in walk(gate.tree)):
        yield Fault((*place, "check"), f"a standard deviation needs 2 seeds or more, but {has}")
