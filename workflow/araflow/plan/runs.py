"""The runs that a plan asks for."""

from collections.abc import Set
from dataclasses import dataclass
from itertools import product
from typing import Any

from araflow.expr.needs import Need, needs
from araflow.expr.parse import parse
from araflow.expr.tree import metrics_read
from araflow.plan.keys import NO_TASK, RunKey
from araflow.plan.model import Plan
from araflow.plan.steps import Steps
from araflow.util.digests import digest_value
from araflow.util.metrics import PEAK_MEMORY, SECONDS

READING_KEYS = {"result", "prints", "select", "items"}


@dataclass(frozen=True)
class Setup:
    """One arm of a stage on one task, at one grid point if the stage tunes. It runs once with each seed."""

    task: str
    arm: str
    point: dict[str, Any]
    params: dict[str, Any]
    digest: str
    """The digest of all that the plan says about the run. A plan accepts only results that carry it."""

    def key(self, seed: int) -> RunKey:
        return RunKey(self.arm, seed, self.task)

    @property
    def values(self) -> dict[str, Any]:
        """For the placeholders that are the same for all its seeds."""
        return self.params | {"arm": self.arm} | ({"task": self.task} if self.task else {})


def reading_of(plan: Plan) -> str:
    """The digest of how results are read. It is no part of a setup, as a run can be read again."""
    run = plan.prereg.run
    reading = run.model_dump(exclude_defaults=True, include=READING_KEYS) if run else {}
    if items := reading.get("items"):
        items.pop("out_of_fold", None)  # it bears on the interval, not on the reading
    return digest_value(reading)[:16] if reading else ""


def setups(plan: Plan, stage_name: str, left_out: Set[str] = READING_KEYS) -> list[Setup]:
    """`left_out` names the keys of `run` that do not enter the digest."""
    stage = plan.stages[stage_name]
    shared: dict[str, Any] = {
        "run": run.model_dump(exclude_defaults=True, exclude=set(left_out))
        if (run := plan.prereg.run)
        else None,
        "stage": stage_name,
    }
    if run and plan.prereg.steps:
        used_by = Steps(run, plan.prereg.steps).used_by
        shared["steps"] = {
            name: [step.model_dump(exclude_defaults=True, exclude={"resources"}), sorted(used_by(name))]
            for name, step in plan.prereg.steps.items()
        }
    found, searches = [], [plan.stages[name] for name in plan.tuning_before(stage_name)]
    for task, arm in product(stage.tasks, stage.arms):
        data = {
            name: source.sha256 or source.written() for name, source in plan.data_of(stage_name, task).items()
        }
        tuning = [
            earlier.model_dump(exclude_defaults=True, include={"tune", "seeds", "params", "data"})
            for earlier in searches
            if arm in earlier.arms
        ]
        own = {"arm": arm, "data": data, "tuning": tuning} | ({"task": task} if task else {})
        grid = stage.tune.grid_of(arm) if stage.tune else {}
        for values in product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            params = stage.params | plan.prereg.tasks.get(task, {}) | plan.prereg.arms[arm] | point
            found.append(Setup(task, arm, point, params, digest_value(shared | own | {"params": params})))
    return found


@dataclass(frozen=True)
class Wanted:
    """What the plan asks of the metrics of one arm's runs."""

    needs: list[Need]
    """What a run must report to count as a result."""
    names: list[str]
    """Every metric that a gate, `report`, `metrics` or `tune` names, in any arm or stage."""

    def covers(self, metric: str) -> bool:
        """Whether the plan names this metric, or a group that it is nested in."""
        return any(metric == name or metric.startswith(f"{name}.") for name in self.names)


def wanted_metrics(plan: Plan, stage_name: str, arm: str, task: str = NO_TASK) -> Wanted:
    trees = [gate.tree for gate in plan.claim.gates.values() if gate.tasks_among([task])]
    trees += map(parse, plan.claim.report.values())
    read = {metric.name for tree in trees for metric in metrics_read(plan.for_task(tree, task))}
    tuned = {
        stage.tune.for_task(plan.task_params(task)).metric for stage in plan.stages.values() if stage.tune
    }
    return Wanted(
        required_metrics(plan, stage_name, arm, task), sorted({*plan.prereg.metrics, *read, *tuned})
    )


def required_metrics(plan: Plan, stage_name: str, arm: str, task: str = NO_TASK) -> list[Need]:
    """What a run of this arm on this task must report to count as a result."""
    if tune := plan.stages[stage_name].tune:
        return [Need(arm, tune.for_task(plan.task_params(task)).metric, "a number", "single")]
    gates = (gate for gate in plan.gates_of(stage_name).values() if gate.tasks_among([task]))
    trees = [plan.for_task(tree, task) for gate in gates for tree in gate.trees]
    return list(dict.fromkeys(need for tree in trees for need in needs(tree) if need.arm == arm))


def reads_cost(plan: Plan, stage: str) -> bool:
    """Whether a gate, `report` or `tune` reads the time or the memory of this stage's runs."""
    tune, shown = plan.stages[stage].tune, map(parse, plan.claim.report.values())
    trees = [*(gate.tree for gate in plan.gates_of(stage).values()), *([] if tune else shown)]
    names = {metric.name for tree in trees for metric in metrics_read(tree)}
    names |= {tune.metric} if tune else set()
    return not names.isdisjoint([SECONDS, PEAK_MEMORY])
