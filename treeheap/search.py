"""A sorted set that is doubled without being stored, and lookups that stop at a budget of comparisons."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Self

import torch
from torch import Tensor

Rule = Callable[[Tensor], Tensor]
"""From how far a query lies past the start of the upper copy, in spans of the lower one, to "go up"."""


class Status(IntEnum):
    NOT_FOUND = 0
    FOUND = 1
    BUDGET_EXHAUSTED = 2


class BudgetExhausted(Exception):
    """A set was asked to grow past its greatest depth."""


class Lookup(NamedTuple):
    """Each field has the shape of the queries."""

    status: Tensor
    address: Tensor
    """The key's index in the sorted set, or -1 unless FOUND."""
    comparisons: Tensor


def exact_rule(position: Tensor) -> Tensor:
    return position >= 0


def binary_search(
    read: Callable[[Tensor], Tensor], size: int, queries: Tensor, budget: int | None = None
) -> Lookup:
    """Search `size` sorted slots, where `read` maps a slot per query to its key. A probe costs 1."""
    low, high = torch.zeros_like(queries, dtype=torch.long), torch.full_like(queries, size, dtype=torch.long)
    address, comparisons = low - 1, low
    for _ in range(size.bit_length() if budget is None else min(size.bit_length(), budget)):
        searching = low < high
        middle = (low + high) // 2
        key = read(middle.clamp(max=size - 1))
        comparisons = comparisons + searching
        address = torch.where(searching & (key == queries), middle, address)
        low = torch.where(searching & (key <= queries), middle + 1, low)
        high = torch.where(searching & (key >= queries), middle, high)
    unfound = torch.where(low < high, Status.BUDGET_EXHAUSTED, Status.NOT_FOUND)
    return Lookup(torch.where(address >= 0, Status.FOUND, unfound), address, comparisons)


@dataclass(frozen=True)
class DoubledSet:
    """A sorted base and, for each doubling, the offset of the copy and the span of what was copied.

    The key at index `sector * len(base) + slot` is `base[slot]` plus the offsets that the sector's bits pick.
    """

    base: Tensor
    offsets: Tensor
    spans: Tensor
    max_depth: int

    @classmethod
    def of(cls, base: Tensor, max_depth: int) -> Self:
        if base.dtype != torch.long or base.ndim != 1 or len(base) == 0 or (base.diff() <= 0).any():
            raise ValueError("the base must be a non-empty, strictly increasing vector of int64 keys")
        return cls(base, base.new_empty(0), base.new_empty(0), max_depth)

    @property
    def depth(self) -> int:
        return len(self.offsets)

    @property
    def span(self) -> int:
        """The last key minus the first."""
        return int(self.base[-1]) - int(self.base[0]) + int(self.offsets.sum())

    @property
    def nbytes(self) -> int:
        return self.base.nbytes + self.offsets.nbytes + self.spans.nbytes

    def __len__(self) -> int:
        return len(self.base) << self.depth

    def doubled(self, offset: int) -> Self:
        """This set followed by a copy of it, shifted by `offset`."""
        if self.depth >= self.max_depth:
            raise BudgetExhausted(f"the set is already at its greatest depth, {self.max_depth}")
        if offset <= self.span:
            raise ValueError(f"an offset of {offset} breaks the order: it must exceed the span, {self.span}")
        if max(int(self.base[0]), 0) + self.span + offset > torch.iinfo(torch.long).max:
            raise ValueError(f"an offset of {offset} takes the keys beyond int64")
        offsets = torch.cat([self.offsets, self.base.new_tensor([offset])])
        return replace(
            self, offsets=offsets, spans=torch.cat([self.spans, self.base.new_tensor([self.span])])
        )

    def expand(self) -> Tensor:
        """All keys, written out."""
        keys = self.base
        for offset in self.offsets:
            keys = torch.cat([keys, keys + offset])
        return keys

    def shift(self, sector: Tensor) -> Tensor:
        """What a sector adds to the keys of the base."""
        bits = (sector[..., None] >> torch.arange(self.depth, device=sector.device)) & 1
        return (bits * self.offsets).sum(-1)

    def stored(self, sector: Tensor, slot: Tensor) -> Tensor:
        """The key in a sector's slot, before the shift. All sectors share the base."""
        return self.base[slot]

    def route(
        self, queries: Tensor, rule: Rule = exact_rule, levels: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """Undo the doublings, last first, or only so many `levels` of them.

        Returns each query's sector, and the positions that the rule was shown: (..., levels).
        """
        sector = torch.zeros_like(queries)
        positions = [queries.new_empty(*queries.shape, 0, dtype=torch.float64)]
        for level in range(self.depth)[::-1][:levels]:
            past_start = queries - self.base[0] - self.offsets[level]
            position = past_start.double() / self.spans[level].clamp(min=1)
            upper = rule(position)
            queries = queries - upper * self.offsets[level]
            sector = sector + upper * (1 << level)
            positions.append(position[..., None])
        return sector, torch.cat(positions, -1)

    def search(self, queries: Tensor, rule: Rule = exact_rule, budget: int | None = None) -> Lookup:
        """One comparison for each doubling, then a binary search of one sector; never more than `budget`."""
        if queries.dtype != torch.long:
            raise ValueError(f"queries must be int64, not {queries.dtype}")
        if budget is not None and budget < 0:
            raise ValueError(f"a budget cannot be negative, got {budget}")
        sector, positions = self.route(queries, rule, levels=budget)
        spent = positions.shape[-1]
        status, slot, probes = binary_search(
            lambda slot: self.stored(sector, slot),
            len(self.base),
            queries - self.shift(sector),
            None if budget is None else budget - spent,
        )
        address = torch.where(status == Status.FOUND, sector * len(self.base) + slot, -1)
        return Lookup(status, address, spent + probes)
