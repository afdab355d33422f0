"""Gives a quantity the mean and interval that a gate on it would be judged by."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

from araflow.expr.tree import Constant, Node
from araflow.judging.estimate import Estimate, Noise, estimate
from araflow.judging.intervals import FIRST_LEVEL
from araflow.judging.stage import Judgement, readable, terms_of
from araflow.judging.terms import Terms
from araflow.judging.values import Clause, Measured, Results, Seed
from araflow.plan.keys import NO_SEED
from araflow.plan.rules import Iqm, Mean, Pooling
from araflow.report.model.quantities import Estimated

E = TypeVar("E", bound=Estimated)
OnTask = tuple[str, Node, Mapping[Seed, Any]]  # a task, an expression for it, and its value in each seed

ZERO = Constant(Fraction(0), "0")


@dataclass(frozen=True)
class Scope:
    """The runs that a quantity is measured on, and how its tasks are pooled."""

    seeds: Sequence[int]
    table: Results
    terms: Terms
    pooling: Pooling = Mean()  # noqa: RUF009 (it is frozen)

    @classmethod
    def of(cls, judgement: Judgement) -> "Scope":
        results = judgement.results
        return cls(judgement.seeds, readable(results), terms_of(judgement.plan, judgement.stage, results))

    @property
    def has_seeds(self) -> bool:
        return self.seeds[0] != NO_SEED

    @property
    def is_plain(self) -> bool:
        """Whether the 95% t interval over seeds, which `Statistics` holds anyway, is the right one."""
        return not self.terms.items and self.pooling != Iqm() and self.terms.level == FIRST_LEVEL

    def estimate(self, quantity: Iterable[OnTask]) -> Estimate | None:
        """None if none is needed, or unless the quantity is a number in every task and seed."""
        if self.is_plain:
            return None
        clauses = {}
        for task, tree, values in quantity:
            if not all(isinstance(values.get(seed), Fraction) for seed in self.seeds):
                return None
            against_zero = Measured({seed: [value, ZERO.value] for seed, value in values.items()})
            clauses[task] = Clause(tree, against_zero, {}, ">", (tree, ZERO))
        return estimate(clauses, self.seeds, self.table, self.terms, self.pooling)

    def estimated(self, found: E, by: Estimate | None, plus: Fraction = Fraction(0)) -> E:
        """`found`, with the mean and interval of `by`. Those are of the same quantity, less `plus`."""
        if self.is_plain or not by:
            return found
        ends = by.interval(self.terms.level)
        return found.model_copy(
            update={
                "mean": float(by.margin + plus),
                "interval": ends and [end + float(plus) for end in ends],
                "covers": [noise for noise in Noise if ends and noise in by.reaches],
                "level": self.terms.level,
            }
        )
