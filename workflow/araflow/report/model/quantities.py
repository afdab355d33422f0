"""A quantity in each seed, with its mean and interval."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from araflow.judging.estimate import Noise
from araflow.judging.intervals import FIRST_LEVEL

ALL_SEEDS_KEY = "all"  # stands for the seed where an expression uses over_seeds, or a stage has none

Value = Any  # a number, a boolean, text, null, or a list of values


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Statistics(Part):
    """A quantity in each seed. For lists, `mean`, `sd` and `interval` are lists too, element by element.

    No seed is dropped, so these three are null if any value is not a finite number.
    """

    values: dict[str, Value]
    """By seed. A number that is not finite is "nan", "inf" or "-inf", and an expression of it "undefined"."""
    mean: float | list[Value] | None
    sd: float | list[Value] | None
    interval: list[Value] | None
    """The two ends of the interval of the mean. Without `covers`, it is the 95% t one over seeds."""

    @property
    def has_numbers(self) -> bool:
        return any(type(value) in (int, float) for value in self.values.values())

    @property
    def elements(self) -> list["Statistics"]:
        """For a quantity that is a list, the statistics of each element. Otherwise empty."""
        if not (isinstance(self.mean, list) and isinstance(self.sd, list) and self.interval):
            return []
        return [
            Statistics(
                values={seed: items[at] for seed, items in self.values.items()},
                mean=mean,
                sd=sd,
                interval=ends,
            )
            for at, (mean, sd, ends) in enumerate(zip(self.mean, self.sd, self.interval, strict=True))
        ]


class Estimated(Statistics):
    """Statistics with the mean and interval that a gate uses. They may be an IQM's, or cover test items."""

    covers: list[Noise]
    """The noise that `interval` covers. Empty if there is no interval."""
    level: float = FIRST_LEVEL
    """One-sided, so 0.025 is a 95% interval."""


class Measurement(Estimated):
    """The statistics of an expression."""

    problem: str | None
    """Why the expression has no value in some seed."""


class ShownExpression(Measurement):
    """An expression from the claim's `report`. It decides nothing. With tasks, it is their mean."""

    expression: str
    tasks: dict[str, Measurement] = {}
