"""Turns a quantity's value in each seed into the statistics that a summary holds."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from araflow.judging.estimate import Noise
from araflow.judging.intervals import spread
from araflow.judging.values import ALL_SEEDS, Measured, Seed
from araflow.plan.keys import NO_SEED
from araflow.report.model.quantities import ALL_SEEDS_KEY, Estimated, Measurement, Statistics, Value
from araflow.util.metrics import non_finite

UNDEFINED = "undefined"


def statistics(by_seed: Mapping[Seed, Any]) -> Statistics:
    values = {seed_key(seed): plain(value) for seed, value in by_seed.items()}
    mean, sd, interval = _mean_sd_interval(list(values.values()))
    return Statistics(values=values, mean=mean, sd=sd, interval=interval)


def with_undefined(values: Mapping[Seed, Any], measured: Measured, seeds: Sequence[int]) -> Estimated:
    """The statistics of `values`, with "undefined" for each seed in which `measured` is invalid."""
    every = {**values, **dict.fromkeys(measured.invalid, UNDEFINED)}
    found = statistics({seed: every[seed] for seed in [*seeds, ALL_SEEDS] if seed in every})
    return Estimated(
        **dict(found), covers=[Noise.SEEDS] if any(end is not None for end in found.interval or []) else []
    )


def measurement(values: Mapping[Seed, Any], measured: Measured, seeds: Sequence[int]) -> Measurement:
    """Like `with_undefined`, but also with the first reason why a value is missing."""
    problems = [*measured.unreadable.values(), *measured.invalid.values()]
    return Measurement(**dict(with_undefined(values, measured, seeds)), problem=next(iter(problems), None))


def _mean_sd_interval(values: list[Value]) -> tuple[Value, Value, Value]:
    if set(map(type, values)) <= {bool, int, float}:
        found = spread(list(map(float, values)))
        return found.mean, found.sd, found.interval and list(found.interval)
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        columns = [_mean_sd_interval(list(column)) for column in zip(*values, strict=True)]
        return [each[0] for each in columns], [each[1] for each in columns], [each[2] for each in columns]
    return None, None, None


def seed_key(seed: Seed) -> str:
    return ALL_SEEDS_KEY if seed in (ALL_SEEDS, NO_SEED) else str(seed)


def shown_seeds(seeds: Iterable[int]) -> list[int]:
    """Empty for a stage without seeds."""
    return [seed for seed in seeds if seed != NO_SEED]


def plain(value: Any) -> Value:
    """The value as strict JSON holds it: no fractions, and text for a number that is not finite."""
    kind = type(value)  # isinstance is slow for Fraction, and this is called for every value of every run
    if kind is Fraction:
        top, bottom = value.as_integer_ratio()
        return top if bottom == 1 and abs(top) < 2**53 else top / bottom
    if kind is list:
        return [plain(item) for item in value]
    return non_finite(value) if kind is dict else value
