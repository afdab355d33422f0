"""Rotations of subheaps that act on a heap's leaves before FOLD, and what they keep of the tree.

An order has the shape (leaves,), and acts as out[j] = in[order[j]]. A subheap is a node and all below it.
"""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor

from treeheap.lifting import leaves_for

Kind = Literal["identity", "mirror", "shuffle", "end_swap"]
"""A `mirror` reverses a subheap's leaves, which keeps every edge. A `shuffle` puts them in a random order
that breaks an edge. An `end_swap` is a shuffle that agrees with the mirror on the first and last leaf."""

FEWEST_LEAVES = 4  # every order of two leaves keeps the tree


@dataclass(frozen=True)
class Rotation:
    kind: Kind
    site: str
    """Which subheaps it acts on, such as `1_left` for the left child at depth 1."""
    order: Tensor
    inside: Tensor
    """Whether each leaf lies in one of those subheaps: (leaves,)."""

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.site}" if self.site else self.kind

    def deepened(self, levels: int, mirrored: bool) -> Tensor:
        """The order for a heap with `levels` more levels, in which each leaf has become a subheap.

        These move as the leaves did. With `mirrored`, each one that lies inside the site is also reversed.
        """
        size = 1 << levels
        blocks = self.order[:, None] * size + torch.arange(size)
        return blocks.where(~(self.inside[:, None] & mirrored), blocks.flip(1)).flatten()


def draw_rotations(kind: Kind, leaves: int, depths: Iterable[int], rng: random.Random) -> list[Rotation]:
    """One rotation for each site, except that there is only one identity.

    Depth 0 has one site, the whole heap. Any other has three: its left children, its right ones, and both.
    """
    _height(leaves)
    if kind == "identity":
        return [Rotation(kind, "", torch.arange(leaves), torch.zeros(leaves, dtype=torch.bool))]
    rotations = []
    for depth in depths:
        if depth < 0 or leaves >> depth < FEWEST_LEAVES:
            raise ValueError(
                f"a heap of {leaves} leaves has no subheap of {FEWEST_LEAVES} or more at depth {depth}"
            )
        for site, chosen in _sites(depth):
            rows = torch.arange(leaves).view(1 << depth, -1)
            for row in chosen.nonzero()[:, 0]:
                rows[row] = rows[row, _draw_order(kind, rows.shape[1], rng)]
            rotations.append(Rotation(kind, site, rows.flatten(), chosen.repeat_interleave(rows.shape[1])))
    return rotations


def _sites(depth: int) -> Iterator[tuple[str, Tensor]]:
    """Each site's name, and which of the nodes at this depth belong to it."""
    is_left = torch.arange(1 << depth) % 2 == 0
    if depth > 0:
        yield f"{depth}_left", is_left
        yield f"{depth}_right", ~is_left
    yield f"{depth}_all", torch.ones_like(is_left)


def _draw_order(kind: Kind, leaves: int, rng: random.Random) -> Tensor:
    if kind == "mirror":
        return torch.arange(leaves).flip(0)
    while True:
        if kind == "shuffle":
            order = torch.tensor(rng.sample(range(leaves), leaves))
        else:
            order = torch.tensor([leaves - 1, *rng.sample(range(1, leaves - 1), leaves - 2), 0])
        if paths_kept(order) < 1:
            return order


def kept_edges(order: Tensor) -> list[Tensor]:
    """For each fold level below the root, leaves first: whether each node keeps the edge to its parent.

    It does if the node and its parent each cover the same leaves as some node did before.
    """
    whole = []
    for height in range(_height(len(order)) + 1):
        ancestors = order.view(-1, 1 << height) >> height
        whole.append((ancestors == ancestors[:, :1]).all(1))
    return [children & parents.repeat_interleave(2) for children, parents in pairwise(whole)]


def paths_kept(order: Tensor) -> float:
    """The share of pairs of leaves whose path through the tree is as long as it was before."""
    first, second = torch.triu_indices(len(order), len(order), 1)
    # The highest bit in which two leaves' numbers differ gives the height at which their paths meet.
    before, after = (order[first] ^ order[second]).log2().floor(), (first ^ second).log2().floor()
    return (before == after).float().mean().item()


def path_to(leaf: int, order: Tensor) -> str:
    """The turns from the root to where `order` puts this leaf, such as `LRR`."""
    place = order.tolist().index(leaf)
    return "".join("LR"[place >> bit & 1] for bit in reversed(range(_height(len(order)))))


def _height(leaves: int) -> int:
    if leaves != leaves_for(leaves):
        raise ValueError(f"a heap has 1, 2, 4, 8, ... leaves, not {leaves}")
    return leaves.bit_length() - 1
