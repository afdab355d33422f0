"""From a pilot, the chance that each gate passes in a larger stage, and how many seeds it needs.

Studies are drawn like the pilot, and judged by the real gates at the level that the stage would get. The
seeds needed are a range: from a truth that favours the gate to one that does not. Test items are taken to be
the pilot's, so their part of an interval stays as wide as it was there, however many seeds there are.
"""

import bisect
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from statistics import NormalDist

import numpy as np

from araflow.commands.studies import Column, Studies, Truth
from araflow.errors import InputError
from araflow.execute.rehearsals import rehearsed
from araflow.expr.evaluate import Undefined
from araflow.expr.tree import is_inequality, metrics_read
from araflow.judging.gates import GateResult, JudgedGate, judge_gate
from araflow.judging.intervals import FIRST_LEVEL, Reach
from araflow.judging.item_noise import item_reach
from araflow.judging.stage import Judgement, can_change, conclusions_of, readable, shares_of_looks, terms_of
from araflow.judging.terms import Terms
from araflow.judging.values import Results
from araflow.plan.claim import Gate
from araflow.plan.keys import NO_TASK, RunKey
from araflow.plan.model import Plan
from araflow.plan.rules import Averaging, Interval, Iqm, Mean
from araflow.project.claim_state import ClaimState

ALL, HELPED = "all gates", "all `mean` and `interval` gates"
STUDIES, STUDIES_OF_MANY_TASKS, MANY_TASKS = 400, 100, 5
FEWEST_STUDIES, MOST_TASKS_JUDGED = 20, 1600  # for one number of seeds, in the search for how many are needed
WANTED_CHANCE = 0.8
SEED_COUNTS = (3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64)
TAIL = 0.1  # the share of truths that lies beyond each end of a range of seeds


@dataclass(frozen=True)
class SeedRange:
    """The seeds that give WANTED_CHANCE to pass. An end is None if none of SEED_COUNTS is enough."""

    fewest: int | None
    most: int | None

    def __str__(self) -> str:
        ends = (str(end or f"over {SEED_COUNTS[-1]}") for end in (self.fewest, self.most))
        return " to ".join(dict.fromkeys(ends))


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    pilot: Judgement
    stage: str
    chances: dict[str, float | None]
    """By gate. None if the pilot lacks a metric or task of the gate, or cannot show its item noise."""
    together: dict[str, float | None]
    """The chance that several gates all pass: by conclusion, and for all gates."""
    seeds_needed: dict[str, SeedRange]
    """For each gate that more seeds help, and for all of those together."""
    expected_seeds: float
    """Fewer than the stage has, if it may stop at a look."""
    seconds: float | None
    levels: dict[str, float]
    """The one-sided level of each gate by `interval`."""
    with_items: list[str]
    """The gates whose interval also covers test items."""
    tasks_left_out: list[str]
    """Those of the stage that the pilot has not run."""
    studies: int


class Simulator:
    """Judges studies of one stage, on the tasks that the pilot has too and by the gates that it can show."""

    def __init__(self, pilot: Judgement, plan: Plan, stage: str, levels: Mapping[str, float]) -> None:
        self.plan, self.stage = plan, stage
        self.seeds, self.table = pilot.seeds, dict(readable(pilot.results))
        terms = terms_of(plan, pilot.stage, pilot.results)
        self.tasks = {
            task: params for task, params in terms.tasks.items() if task in plan.stages[stage].tasks
        }
        self.gates: dict[str, Gate] = {}
        self.terms: dict[str, Terms] = {}
        self.in_pilot: dict[str, JudgedGate] = {}
        for name, gate in plan.gates_of(stage).items():
            if self._pilot_has(gate):
                self._add(name, gate, replace(terms, tasks=self.tasks, level=levels.get(name, FIRST_LEVEL)))
        self.studies = self._studies_for(self.gates)
        self.count = STUDIES if len(self.tasks) < MANY_TASKS else STUDIES_OF_MANY_TASKS

    def _studies_for(self, names: Iterable[str]) -> Studies:
        read = (column for name in names for column in self._reads(self.gates[name], self.terms[name].tasks))
        return Studies(self.table, self.seeds, dict.fromkeys(read))

    def _reads(self, gate: Gate, tasks: Iterable[str]) -> Iterator[Column]:
        for task in gate.tasks_among(tasks):
            for tree in gate.trees:
                yield from (
                    (task, each.arm, each.name) for each in metrics_read(self.plan.for_task(tree, task))
                )

    def _pilot_has(self, gate: Gate) -> bool:
        return bool(gate.tasks_among(self.tasks)) and all(
            name in self.table.get(RunKey(arm, seed, task), {})
            for task, arm, name in self._reads(gate, self.tasks)
            for seed in self.seeds
        )

    def _add(self, name: str, gate: Gate, terms: Terms) -> None:
        judged = judge_gate(gate, self.seeds, self.table, terms)
        item_noise: dict[tuple[str, ...], Reach] = {}
        if judged.rule != gate.rule:  # its margin is a constant, which only the other metrics show
            gate = Gate.model_validate(
                gate.written() | {"seeds": str(judged.rule), "every_if_constant": False}
            )
        if terms.items and not gate.items and judged.rule == Interval() and is_inequality(gate.tree):
            for each in judged.tasks.values() or [judged]:
                by_task = each.tally.by_task
                how = Iqm() if gate.task_rule == Iqm() else Mean()
                try:
                    reach = each.estimate() and item_reach(by_task, self.seeds, self.table, terms, how)
                except Undefined:
                    return
                item_noise |= {tuple(by_task): reach} if reach else {}
        if (
            gate.task_rule == Mean()
            and len(judged.tally.by_task) > 1
            and judged.estimate()
            and not gate.control
        ):
            gate, terms = self._pooled(gate, judged), replace(terms, tasks={NO_TASK: {}})
            item_noise = {(NO_TASK,): item_noise[tuple(judged.tally.by_task)]} if item_noise else {}
        self.gates[name], self.in_pilot[name] = gate, judged
        self.terms[name] = replace(terms, items={}, assumed_item_noise=item_noise)

    def _pooled(self, gate: Gate, judged: JudgedGate) -> Gate:
        """The gate as a comparison of its sides' means over the tasks, which join the table as a further arm.

        Drawing those two is much quicker than drawing every task, and means are nearer to normal.
        """
        (clause,), arm = judged.tally.clauses, f"pooled{len(self.gates)}"
        for seed in self.seeds:
            left, right = map(float, clause.measured.values[seed])
            self.table[RunKey(arm, seed)] = {"left": left, "right": right}
        return Gate(check=f"{arm}.left {clause.operator} {arm}.right", seeds=gate.seeds)

    def _judge(self, name: str, study: Results, seeds: int, share: float = 1) -> JudgedGate:
        terms = self.terms[name]
        return judge_gate(self.gates[name], range(seeds), study, replace(terms, level=share * terms.level))

    def outcome(self, number: int) -> Judgement:
        """The look that stands in one study of the stage."""
        looks = shares_of_looks(self.plan.stages[self.stage])
        study = self.studies.draw(number, max(looks))
        for look, share in looks.items():
            gates = {name: self._judge(name, study, look, share) for name in self.gates}
            conclusions = conclusions_of(self.plan.claim, gates, complete=True)
            judged = Judgement(self.plan, self.stage, list(range(look)), [], gates, conclusions)
            if not can_change(judged, first_look=look == min(looks)):
                break
        return judged

    @cached_property
    def truths(self) -> list[Truth]:
        return list(map(self.studies.truth, range(self.count)))

    def ease(self, name: str) -> np.ndarray | None:
        """For each of `truths`, the gate's effect size over the one that its rule needs with a single seed.

        The seeds needed fall with the square of this. For a gate that counts tasks, it is that of the last
        task that must pass. None if the gate has no margin in some pilot seed.
        """
        judged, z, by_task = self.in_pilot[name], NormalDist().inv_cdf, []
        for each in judged.tasks.values() or [judged]:
            (clause,) = each.tally.clauses
            margins = np.array(list(clause.margins.values()), float) * (
                -1 if "<" in str(clause.operator) else 1
            )
            if len(margins) < len(self.seeds):
                return None
            needed = z(WANTED_CHANCE) + (z(1 - each.level) if each.rule == Interval() else 0)
            by_task.append([truth.effect_size(margins) / needed for truth in self.truths])
        return np.sort(by_task, axis=0)[-max(1, judged.tasks_needed)]

    def _is_enough(self, names: list[str], seeds: int, truth: Truth) -> bool:
        """Whether the gates all pass in WANTED_CHANCE of the studies. It stops once that is known."""
        studies = self._studies_for(names)
        judged_tasks = max(len(self.terms[name].tasks) for name in names)
        count = min(self.count, max(FEWEST_STUDIES, MOST_TASKS_JUDGED // judged_tasks))
        wanted, passes = round(WANTED_CHANCE * count), 0
        for number in range(count):
            study = studies.draw(number, seeds, truth)
            passes += all(self._judge(name, study, seeds).result is GateResult.PASS for name in names)
            if passes == wanted or number + 1 - passes > count - wanted:
                break
        return passes == wanted

    def seed_range(self, names: list[str], ease: np.ndarray) -> SeedRange:
        """The seeds for all these gates to pass, under a truth near each end of `ease`."""

        def seeds_under(number: int) -> int | None:
            """The search starts at the normal approximation, since each count that it tries is slow."""
            guess = 1 / ease[number] ** 2 if ease[number] > 0 else math.inf
            at = min(bisect.bisect_left(SEED_COUNTS, guess), len(SEED_COUNTS) - 1)
            is_enough = partial(self._is_enough, names, truth=self.truths[number])
            if is_enough(SEED_COUNTS[at]):
                return min(takewhile(is_enough, reversed(SEED_COUNTS[:at])), default=SEED_COUNTS[at])
            return next(filter(is_enough, SEED_COUNTS[at + 1 :]), None)

        hardest_first, tail = np.argsort(ease, kind="stable"), round(TAIL * self.count)
        return SeedRange(*(seeds_under(hardest_first[at]) for at in (-1 - tail, tail)))


def forecast(state: ClaimState, stage: str | None) -> Forecast:
    """Simulates `stage`, or else the next counting stage, from the highest complete stage below it."""
    plan = state.plan
    pilot, stage = _pilot_and_stage(state, stage)
    simulator = Simulator(pilot, plan, stage, state.outcome.stages[stage].levels or {})
    seeds, passing = [], []
    for outcome in map(simulator.outcome, range(simulator.count)):
        seeds.append(len(outcome.seeds))
        passing.append({name for name, gate in outcome.gates.items() if gate.result is GateResult.PASS})
    validity = [name for name, gate in plan.gates_of(stage).items() if gate.validity]
    helped = [name for name, gate in simulator.gates.items() if isinstance(gate.rule, Averaging)]
    groups = {
        f"conclusion {name}": [*names, *validity] for name, names in plan.claim.conclusions.items() if names
    }
    groups |= {HELPED: helped} if len(helped) > 1 else {}
    groups[ALL] = list(plan.gates_of(stage))

    def chance(names: list[str]) -> float | None:
        binding = plan.gates_of(stage).keys() & names
        known = binding and binding <= simulator.gates.keys()
        return float(np.mean([binding <= each for each in passing])) if known else None

    times = [result.seconds for result in pilot.results if result.seconds is not None]
    return Forecast(
        plan=plan,
        pilot=pilot,
        stage=stage,
        chances={name: chance([name]) for name in plan.gates_of(stage)},
        together={name: chance(names) for name, names in groups.items()},
        seeds_needed=_seeds_needed(simulator, helped),
        expected_seeds=float(np.mean(seeds)),
        seconds=float(np.mean(times) * np.mean(seeds)) * plan.stages[stage].runs_per_seed if times else None,
        levels={
            name: simulator.terms[name].level for name in helped if simulator.gates[name].rule == Interval()
        },
        with_items=[name for name, terms in simulator.terms.items() if terms.assumed_item_noise],
        tasks_left_out=[task for task in plan.stages[stage].tasks if task not in simulator.tasks],
        studies=simulator.count,
    )


def _seeds_needed(simulator: Simulator, gates: list[str]) -> dict[str, SeedRange]:
    eases = {name: ease for name in gates if (ease := simulator.ease(name)) is not None}
    needed = {name: simulator.seed_range([name], ease) for name, ease in eases.items()}
    if len(eases) == len(gates) > 1:
        needed[HELPED] = simulator.seed_range(gates, np.min(list(eases.values()), 0))
    return needed


def _pilot_and_stage(state: ClaimState, stage: str | None) -> tuple[Judgement, str]:
    """The pilot, and the stage to plan. That is `stage`, or else the first one above all complete stages."""
    plan, names = state.plan, list(state.plan.stages)
    judged = rehearsed(state) | {name: view.newest[0] for name, view in state.outcome.stages.items()}
    complete = [name for name in names if name in judged and judged[name].complete]
    if stage is None:
        reached = max(map(names.index, complete), default=-1)
        stage = next(
            (name for name in plan.counting_stages if names.index(name) > reached), plan.counting_stages[-1]
        )
    if not plan.stages[state.stage_named(stage)].counts:
        raise InputError(f"stage {stage} does not count, so there is nothing to plan for")
    if not plan.stages[stage].has_seeds:
        raise InputError(f"stage {stage} has no seeds to plan; only more test items can narrow its intervals")
    lower = [
        name for name in complete if names.index(name) < names.index(stage) and plan.stages[name].seeds[1:]
    ]
    if not lower:
        raise InputError(
            f"planning stage {stage} needs a complete lower stage with 2 seeds or more; run one first"
        )
    return judged[lower[-1]], stage
