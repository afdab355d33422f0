"""FOLD turns a row of leaves into a root and details; UNFOLD inverts it, whatever the predictor.

A pair (L, R) becomes the detail D = R - P(L) and the parent U = L + D/2. Fold levels count from the leaves.
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from treeheap.hardware import Linear, skipping_padding, tanh
from treeheap.layers import Corrected, correction


@dataclass(frozen=True)
class Lifted:
    """All that UNFOLD needs: as many numbers as the leaves had."""

    root: Tensor  # (batch, 1, dim)
    details: tuple[Tensor, ...]  # by fold level: (batch, leaves / 2, dim) down to (batch, 1, dim)
    valid: Tensor  # (batch, leaves)


def leaves_for(length: int) -> int:
    """The fewest leaves that hold `length` tokens."""
    return 1 << (length - 1).bit_length()


def valid_levels(valid: Tensor) -> list[Tensor]:
    """The validity of every fold level, from that of the leaves. A parent is valid if either child is."""
    width = valid.shape[1]
    if width != leaves_for(width):
        raise ValueError(f"a tree has 1, 2, 4, 8, ... leaves, not {width}; pad with invalid ones")
    levels = [valid]
    while levels[-1].shape[1] > 1:
        levels.append(levels[-1].unflatten(1, (-1, 2)).any(2))
    return levels


def as_heap(levels: list[Tensor]) -> Tensor:
    """Fold levels, joined in the order of `treeheap.heap`."""
    return torch.cat(levels[::-1], dim=1)


class Predictor(nn.Module):
    """Guesses a right child from the left one. The bound of 2 keeps rounding errors small in deep trees."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.network = nn.Sequential(Linear(dim, 2 * dim), nn.GELU(), Linear(2 * dim, dim))

    def forward(self, left: Tensor) -> Tensor:
        return 2 * tanh(self.network(left) / 2)


class Lifting(nn.Module):
    """One predictor serves every level. Invalid nodes are zero, so a lone left child is folded with R = 0."""

    def __init__(self, predict: nn.Module) -> None:
        super().__init__()
        self.predict = predict

    def update(self, detail: Tensor) -> Tensor:
        """What a parent adds to its left child. Any function keeps FOLD invertible."""
        return detail / 2

    def fold(self, leaves: Tensor, valid: Tensor) -> tuple[Lifted, list[Tensor]]:
        """Fold (batch, leaves, dim). Also returns the nodes by fold level, as `unfold` would rebuild them."""
        levels, details = [leaves * valid[..., None]], []
        for parent_valid in valid_levels(valid)[1:]:
            left, right = levels[-1].unflatten(1, (-1, 2)).unbind(2)
            details.append(
                (right - skipping_padding(self.predict, parent_valid, left)) * parent_valid[..., None]
            )
            levels.append((left + self.update(details[-1])) * parent_valid[..., None])
        return Lifted(levels[-1], tuple(details), valid), levels

    def unfold(self, lifted: Lifted) -> list[Tensor]:
        """The nodes by fold level, leaves first."""
        levels, valids = [lifted.root], valid_levels(lifted.valid)[::-1]
        for detail, (parent_valid, valid) in zip(lifted.details[::-1], pairwise(valids), strict=True):
            children = skipping_padding(self.children_of, parent_valid, levels[-1], detail)
            levels.append(children.flatten(1, 2) * valid[..., None])
        return levels[::-1]

    def children_of(self, parent: Tensor, detail: Tensor) -> Tensor:
        """One step of UNFOLD: two of (..., dim) give (..., 2, dim), the left child first."""
        left = parent - self.update(detail)
        return torch.stack([left, detail + self.predict(left)], dim=-2)


class LearnedLifting(Lifting):
    """Learns its update as well. It starts as the Haar transform, where a parent is its children's mean."""

    def __init__(self, dim: int) -> None:
        super().__init__(Corrected(dim))
        self.correct = correction(dim, dim, dim)

    def update(self, detail: Tensor) -> Tensor:
        return (detail + tanh(self.correct(detail))) / 2
