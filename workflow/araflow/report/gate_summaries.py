"""Summarises each gate of a judgement: its result, its clauses, and its result on each task."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from araflow.expr.tree import Apply, Node, OverSeeds, metrics_read
from araflow.judging.estimate import Estimate, Noise
from araflow.judging.gates import GateResult, JudgedGate, judge_each_task
from araflow.judging.intervals import FIRST_LEVEL
from araflow.judging.stage import Judgement
from araflow.judging.values import Clause, measure
from araflow.plan.claim import Gate
from araflow.plan.model import Plan
from araflow.plan.rules import Interval, Iqm
from araflow.report.model.gates import ClauseSummary, ComparisonGate, Control, Gates, GateSummary
from araflow.report.scope import Scope
from araflow.report.statistics import measurement, plain, seed_key, with_undefined


def gates(judgement: Judgement, today: Plan, scope: Scope | None = None) -> Gates:
    """Every gate of the judged plan. Its `says` is today's wording, unless the check has changed since."""
    scope = scope or Scope.of(judgement)
    found: Gates = {}
    for name, gate in judgement.plan.claim.gates.items():
        now = today.claim.gates.get(name, gate)
        found[name] = GateSummary(
            says=now.says if now.tree == gate.tree else gate.says,
            check=gate.tree.text,
            rule=gate.rule,
            task_rule=gate.tasks if judgement.plan.prereg.tasks else None,
            validity=gate.validity,
        )
        if name in judgement.gates:
            found[name] = _with_tasks(found[name], gate, judgement.gates[name], scope)
    return found


def _with_tasks(written: GateSummary, gate: Gate, judged: JudgedGate, scope: Scope) -> GateSummary:
    if not written.task_rule:
        return _with_result(written, gate, judged, scope)
    terms = replace(scope.terms, level=judged.level)
    by_task = judged.tasks or judge_each_task(gate, scope.seeds, scope.table, terms)
    alone = written.model_copy(update={"task_rule": None})
    tasks = {task: _with_result(alone, gate, each, scope) for task, each in by_task.items()}
    if len(judged.tasks) == 1:  # the gate is that task's, so it has clauses
        judged = replace(*judged.tasks.values(), result=judged.result, notes=judged.notes)
    found = _with_result(written, gate, judged, scope)
    return found.model_copy(
        update={
            "tasks": tasks,
            "passed_tasks": sum(each.result is GateResult.PASS for each in by_task.values()),
            "tasks_needed": judged.tasks_needed or None,
            "covers": found.covers if found.clauses else _covered_by(*(t.covers for t in tasks.values())),
        }
    )


def _with_result(written: GateSummary, gate: Gate, judged: JudgedGate, scope: Scope) -> GateSummary:
    level = judged.level if judged.rule == Interval() else FIRST_LEVEL
    terms = replace(scope.terms, level=level, items={} if gate.items else scope.terms.items)
    scope, counted, control = replace(scope, terms=terms), judged.tally, judged.control
    if written.task_rule == str(Iqm()):
        scope = replace(scope, pooling=Iqm())
    if len(counted.clauses) == 1:
        margin = None if scope.is_plain else judged.estimate()
        clauses = [_clause(counted.clauses[0], counted.by_task, scope, margin)]
    else:  # several clauses are judged on one task at a time
        clauses = [_clause(each, dict.fromkeys(counted.by_task, each), scope) for each in counted.clauses]
    shown = (clause.left if written.combines_seeds else clause.compared for clause in clauses)
    found = written.model_copy(
        update={
            "rule": judged.rule,
            "result": judged.result,
            "by_rule": judged.by_rule,
            "within_noise": judged.within_noise,
            "covers": _covered_by(*(each.covers for each in shown if each)),
            "level": level,
            "passed_seeds": None if written.combines_seeds or not scope.has_seeds else counted.true,
            "n": len(scope.seeds) if scope.has_seeds else 0,
            "control": control and Control(arms=gate.control, false_in=control.false, n=control.n),
            "clauses": clauses,
            "notes": judged.notes,
        }
    )
    if len(clauses) == 1 and clauses[0].left:
        return ComparisonGate(**dict(clauses[0].left) | dict(found))
    return found


def _covered_by(*intervals: list[Noise]) -> list[Noise]:
    return [noise for noise in Noise if any(noise in each for each in intervals)]


def _clause(
    clause: Clause, by_task: Mapping[str, Clause], scope: Scope, margin: Estimate | None = None
) -> ClauseSummary:
    """`clause` pools those of `by_task`. `margin` is the estimate that it was judged by, if there is one."""
    measured, seeds = clause.measured, scope.seeds
    quantity, threshold, by_seed = clause.tree.text, None, None
    if not clause.operator:
        compared = with_undefined(clause.holds, measured, seeds)
    else:
        (left, right), pairs = clause.sides, measured.values
        bound = next((pair[1] for pair in pairs.values() if not metrics_read(right)), None)
        left_side = measurement({seed: pair[0] for seed, pair in pairs.items()}, measured, seeds)
        if margin and isinstance(bound, Fraction):
            left_side = scope.estimated(left_side, margin, bound)
        else:
            left_side = scope.estimated(left_side, _of_left_side(by_task, scope))
        by_seed = left_side
        if isinstance(left, OverSeeds):
            inside = measure(left.operand, seeds, scope.table, next(iter(by_task)))
            by_seed = measurement(inside.values, inside, seeds)
        if metrics_read(right) and (margins := clause.margins):
            quantity, threshold = f"{left.text} - {_bracketed(right)}", 0
            margin = margin or _of_margin(by_task, scope)
            compared = scope.estimated(with_undefined(margins, measured, seeds), margin)
        else:
            quantity, threshold, compared = left.text, plain(bound), left_side
    return ClauseSummary(
        check=clause.tree.text,
        operator=clause.operator,
        threshold=threshold,
        holds={seed_key(seed): holds for seed, holds in clause.holds.items()},
        quantity=quantity,
        compared=compared,
        left=by_seed,
    )


def _of_left_side(by_task: Mapping[str, Clause], scope: Scope) -> Estimate | None:
    return scope.estimate(
        (task, each.sides[0], {seed: pair[0] for seed, pair in each.measured.values.items()})
        for task, each in by_task.items()
    )


def _of_margin(by_task: Mapping[str, Clause], scope: Scope) -> Estimate | None:
    return scope.estimate(
        (task, Apply("-", each.sides, each.tree.text), each.margins) for task, each in by_task.items()
    )


def _bracketed(tree: Node) -> str:
    return (
        f"({tree.text})" if isinstance(tree, Apply) and tree.operator in ("+", "-", "negative") else tree.text
    )
