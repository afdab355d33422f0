"""Pools the values of a check's two sides over tasks and seeds."""

from collections.abc import Sequence
from fractions import Fraction

from araflow.expr.evaluate import COMPARE
from araflow.judging.values import Clause, Measured
from araflow.plan.rules import Iqm, Pooling

TRIMMED = Fraction(1, 4)  # at each end, for the interquartile mean


def pool(values: Sequence[Fraction], how: Pooling) -> Fraction:
    """The mean, or the interquartile mean of published tables: `scipy.stats.trim_mean(values, 0.25)`."""
    cut = int(len(values) * TRIMMED) if how == Iqm() else 0
    # Floats are much quicker to compare, so the fractions only settle their ties.
    kept = sorted(values, key=lambda value: (float(value), value))[cut:-cut] if cut else values
    return sum(kept, Fraction()) / len(kept)


def pooled_by_seed(by_task: Sequence[Clause], how: Pooling) -> Clause:
    """One comparison, whose sides in each seed are pooled over the tasks. A seed must have all of them."""
    if not by_task[1:]:
        return by_task[0]
    first, measured = by_task[0], Measured()
    for clause in reversed(by_task):  # so that a seed keeps the reason of its first task
        measured.invalid |= clause.measured.invalid
        measured.unreadable |= clause.measured.unreadable
    for seed in first.measured.values:
        if all(seed in clause.measured.values for clause in by_task):
            sides = zip(*(clause.measured.values[seed] for clause in by_task), strict=True)
            measured.values[seed] = [pool(side, how) for side in sides]
    holds = {seed: COMPARE[str(first.operator)](*pair) for seed, pair in measured.values.items()}
    return Clause(first.tree, measured, holds, first.operator, first.sides)
