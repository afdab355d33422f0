"""Finds the stages that were begun and not finished, and those that can no longer be finished."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from araflow.evidence.ledger import Slot
from araflow.evidence.records import Launch
from araflow.evidence.rounds import Rounds
from araflow.judging.gates import JudgedGate, judge_gate
from araflow.judging.stage import Judgement, Verdict, readable, terms_of
from araflow.judging.verdict import Outcome, StageView, weakest_of
from araflow.plan.keys import RunKey
from araflow.plan.model import Plan
from araflow.plan.runs import setups
from araflow.report.model.claim import Stall


@dataclass(frozen=True)
class UnfinishedStage:
    name: str
    runs: int
    runs_done: int
    superseded: bool
    """An amendment has since removed the stage, or changed it so that it lacks some of these results."""
    gates: dict[str, JudgedGate]
    """Each gate, judged on just the seeds that have all the results that it reads."""


def unfinished_stages(rounds: Rounds, outcome: Outcome, *, and_judged: bool) -> Iterator[UnfinishedStage]:
    """The stages that the round launched and that are neither complete nor already refuted.

    The stage that the round's verdict was judged on is left out, unless `and_judged` is true.
    """
    today, judged = outcome.current.plan, outcome.deciding
    seen = set() if and_judged else {_slots(judged.plan, judged.stage)}
    for plan, name in _launched(rounds, outcome.round):
        if _slots(plan, name) in seen:
            continue
        view = _view(rounds, outcome, plan, name)
        # Today's version of the stage stands for an earlier one, as long as it has all of its results.
        superseded = name not in today.stages or not view.candidates.keys() <= _slots(today, name)
        if not superseded:
            view = _view(rounds, outcome, today, name)
        stage, slots = view.plan.stages[name], _slots(view.plan, name)
        if slots in seen:
            continue
        seen.add(slots)
        so_far = None if stage.tune else weakest_of(view.firsts)
        if not (so_far.decided if so_far else len(view.candidates) == stage.runs):
            gates = _on_finished_seeds(so_far) if so_far else {}
            yield UnfinishedStage(name, stage.runs, len(view.candidates), superseded, gates)


def stall(rounds: Rounds, outcome: Outcome) -> Stall | None:
    """Finds out whether a PENDING verdict waits for something that today's plan will never deliver.

    The registered verdict needs a complete stage of the frozen plan. An amendment may have changed or
    dropped runs that this stage still lacks, or mended a gate that the frozen plan cannot evaluate.
    """
    frozen, today = outcome.registered, outcome.current.plan
    if outcome.verdict is not Verdict.PENDING or frozen.decided or not rounds.frozen(outcome.round):
        return None
    missing = {
        name: _slots(frozen.plan, name) - _view(rounds, outcome, frozen.plan, name).candidates.keys()
        for name in frozen.plan.counting_stages
    }
    completable = [name for name, slots in missing.items() if slots and slots <= _slots(today, name)]
    if frozen.stage in completable:
        return None
    dropped = missing[frozen.stage] - _slots(today, frozen.stage)
    return Stall(stage=frozen.stage, runs_dropped=len(dropped), completable_stages=completable)


def _launched(rounds: Rounds, number: int) -> list[tuple[Plan, str]]:
    launched = dict.fromkeys((launch.registration, launch.stage) for launch in rounds.ledger.of(Launch))
    return [
        (rounds.placed[registration].record.plan, stage)
        for registration, stage in launched
        if rounds.placed[registration].round == number
    ]


def _slots(plan: Plan, stage: str) -> frozenset[Slot]:
    """The runs that the plan asks for in this stage. Empty if it has no such stage."""
    if stage not in plan.stages:
        return frozenset()
    seeds = plan.stages[stage].seeds
    return frozenset((setup.digest, seed) for setup in setups(plan, stage) for seed in seeds)


def _view(rounds: Rounds, outcome: Outcome, plan: Plan, stage: str) -> StageView:
    among = rounds.results_for(outcome.round)
    return StageView(plan, stage, rounds.ledger, among)


def _on_finished_seeds(judgement: Judgement) -> dict[str, JudgedGate]:
    plan, stage, found = judgement.plan, judgement.stage, {}
    table, terms = readable(judgement.results), terms_of(plan, stage, judgement.results)
    for name, gate in plan.gates_of(stage).items():
        runs = list(
            product({metric.arm for metric in plan.reads(gate, stage)}, gate.tasks_among(terms.tasks))
        )
        if seeds := [
            seed for seed in judgement.seeds if all(RunKey(arm, seed, task) in table for arm, task in runs)
        ]:
            found[name] = judge_gate(gate, seeds, table, terms)
    return found
