"""Evaluates a tree on exact fractions, so that `3.05 - 3.0 >= 0.05` holds as it does on paper."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

from araflow.expr.tree import Apply, Constant, Metric, Node, OverSeeds
from araflow.util.metrics import Metrics

Value = Any  # a Fraction, bool or str, or a list of values
SeedMetrics = Mapping[str, Metrics]  # by arm

EXACT_POWER_BITS = 2**14


class Undefined(Exception):
    """The expression has no value for these metrics."""


def evaluate(node: Node, seeds: Sequence[SeedMetrics]) -> Value:
    """The value of `node`, or Undefined is raised. The caller has checked the metrics with `needs(node)`.

    `seeds` holds the metrics of one seed, or of all seeds if `node` uses over_seeds.
    """
    match node:
        case Metric(arm, name):
            return _exact(seeds[0][arm][name])
        case Constant(value):
            return value
        case OverSeeds(function, operand):
            return _guarded(node, WHOLE[function], [[evaluate(operand, [seed]) for seed in seeds]])
        case Apply(name, operands):
            values = [evaluate(operand, seeds) for operand in operands]
            if name in WHOLE:
                return _guarded(node, WHOLE[name], values)
            return _guarded(node, _elementwise, [ELEMENTWISE[name], values])


def _exact(value: Any) -> Value:
    if isinstance(value, float):
        return _as_written(value)
    if isinstance(value, list):
        return [_exact(item) for item in value]
    return value if isinstance(value, bool | str) else Fraction(value)


@lru_cache(maxsize=2**15)  # several gates and tables read the same metric
def _as_written(value: float) -> Fraction:
    return Fraction(*Decimal(repr(value)).as_integer_ratio())


def _guarded(node: Node, function: Callable[..., Value], arguments: list[Any]) -> Value:
    try:
        return function(*arguments)
    except ZeroDivisionError:
        raise Undefined(f"`{node.text}` divides by zero") from None
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise Undefined(f"`{node.text}` has no value: {error}") from None


def _elementwise(function: Callable[..., Value], values: list[Value]) -> Value:
    lengths = {len(value) for value in values if isinstance(value, list)}
    if not lengths:
        return function(*values)
    if len(lengths) > 1:
        raise ValueError(f"its lists have {min(lengths)} and {max(lengths)} items")
    return [
        _elementwise(function, [value[at] if isinstance(value, list) else value for value in values])
        for at in range(lengths.pop())
    ]


def _arithmetic(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: function(*[Fraction(v) if isinstance(v, bool) else v for v in values])


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    bits = max(base.numerator.bit_length(), base.denominator.bit_length()) * abs(exponent)
    if exponent.denominator == 1 and bits <= EXACT_POWER_BITS:
        return base ** int(exponent)
    return _exact(math.pow(base, exponent))


def _equal(left: Value, right: Value) -> bool:
    if isinstance(left, str) != isinstance(right, str):
        raise TypeError("it compares text with a number")
    return left == right


def _leaves(items: Value) -> Iterator[Value]:
    for item in _list(items):
        yield from _leaves(item) if isinstance(item, list) else [item]


def _list(items: Value) -> list[Value]:
    if not isinstance(items, list):
        raise TypeError("it needs a list")
    return items


def _some(items: Value) -> list[Value]:
    """The values of a list that must not be empty; otherwise `all` would be true without any evidence."""
    if leaves := list(_leaves(items)):
        return leaves
    raise ValueError("the list is empty")


def _sum(items: Value) -> Fraction:
    return sum(_leaves(items), Fraction())


def _mean(items: Value) -> Fraction:
    return _sum(items) / len(_some(items))


def _sd(items: list[Value]) -> Fraction:
    mean = _mean(items)
    variance = _sum([(item - mean) ** 2 for item in items]) / (len(items) - 1)
    # Decimal gives the exact root of a number such as 0.01, which a float would not.
    return Fraction((Decimal(variance.numerator) / variance.denominator).sqrt())


def _position(value: Value) -> int | None:
    if value is not None and value != int(value):
        raise ValueError("a position must be a whole number")
    return None if value is None else int(value)


COMPARE: dict[str, Callable[[Value, Value], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": _equal,
    "!=": lambda left, right: not _equal(left, right),
}
ELEMENTWISE: dict[str, Callable[..., Value]] = {
    **COMPARE,
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(operator.truediv),
    "**": _arithmetic(_power),
    "negative": _arithmetic(operator.neg),
    "abs": _arithmetic(abs),
    "and": lambda *values: reduce(operator.and_, values),
    "or": lambda *values: reduce(operator.or_, values),
    "not": operator.not_,
}
WHOLE: dict[str, Callable[..., Value]] = {
    "list": lambda *items: list(items),
    "index": lambda items, at: _list(items)[_position(at) or 0],
    "slice": lambda items, start, stop: _list(items)[_position(start) : _position(stop)],
    "len": lambda items: Fraction(len(_list(items))),
    "min": lambda items: Fraction(min(_some(items))),
    "max": lambda items: Fraction(max(_some(items))),
    "sum": _sum,
    "count": _sum,
    "mean": _mean,
    "sd": _sd,
    "all": lambda items: all(_some(items)),
    "any": lambda items: any(_leaves(items)),
}
