"""Recursive READ whose decisions are dot products, in two forms: over a whole heap, and unfolding on demand.

Weights belong to a node's height above the leaves. Nodes higher than any in training use the highest's.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from treeheap import heap
from treeheap.hardware import Linear, in_working_precision
from treeheap.lifting import Lifted, Lifting, as_heap, valid_levels
from treeheap.read import CERTAIN, Memory, Reader, Reading, dot_products

FIRST_STOP_LOGIT = -1.5  # over five levels, about a third of the mass then reaches the leaves


class ScoredRead(Reader):
    """As in `RecursiveRead`, each node keeps a share of its mass and divides the rest between its children.

    With a `budget`, only so many nodes of a level pass mass on, those with the most to pass. The others keep
    theirs. In training the gradient is that of the READ without a budget, so it also reaches pruned nodes.
    """

    def __init__(self, dim: int, levels: int, budget: int | None = None) -> None:
        super().__init__()
        if budget is not None and budget < 1:
            raise ValueError(f"a budget is at least 1 node a level, not {budget}")
        self.budget = budget
        self.query = Linear(dim, 2 * dim, bias=False)
        self.shifts = nn.Parameter(torch.zeros(levels, dim))
        self.gain = nn.Parameter(torch.ones(dim))
        self.log_gains = nn.Parameter(torch.zeros(levels))
        self.stop_logits = nn.Parameter(torch.full((levels - 1,), FIRST_STOP_LOGIT))
        self.log_sharpness = nn.Parameter(torch.zeros(levels - 1))

    def prepare(self, memory: Memory) -> tuple[Tensor, ...]:
        top = heap.level_count(memory.states.shape[1]) - 1
        levels = memory.states.split([1 << depth for depth in range(top + 1)], dim=1)
        seen = torch.cat([self.as_seen(nodes, top - depth) for depth, nodes in enumerate(levels)], dim=1)
        return in_working_precision(seen), memory.valid[:, None]

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        nodes, valid = prepared
        scores = dot_products(self.questions(state).flatten(1, 2), nodes.mT)
        scores = scores.to(self.gain.dtype).contiguous().unflatten(1, (-1, 2))
        weights = self._descend(scores, valid, self.budget)
        if self.training and self.budget:
            unpruned = self._descend(scores, valid, None)
            weights = weights.detach() + (unpruned - unpruned.detach())
        return Reading(weights @ nodes, weights)

    def as_seen(self, nodes: Tensor, height: int) -> Tensor:
        return (nodes + _at(self.shifts, height)) * (self.gain * _at(self.log_gains, height).exp())

    def questions(self, state: Tensor) -> Tensor:
        """(batch, queries, 2, dim). Times a node: how much it should keep, and how much be given."""
        return self.query(state).unflatten(-1, (2, -1)) * state.shape[-1] ** -0.5

    def passed_on(self, mass: Tensor, keep: Tensor, height: int) -> Tensor:
        return mass * torch.sigmoid(-keep - _at(self.stop_logits, height - 1))

    def divided(self, passed: Tensor, give: Tensor, valid: Tensor, height: int) -> Tensor:
        """The children's mass. Like their `give` and `valid`, it lists each left child, then its sibling."""
        lead = (give[..., 1::2] - give[..., ::2]) * _at(self.log_sharpness, height - 1).exp()
        right = passed * torch.sigmoid(lead + CERTAIN * (valid[..., 1::2].float() - valid[..., ::2].float()))
        return torch.stack([passed - right, right], dim=-1).flatten(-2)

    def _descend(self, scores: Tensor, valid: Tensor, budget: int | None) -> Tensor:
        top = heap.level_count(scores.shape[-1]) - 1
        widths = [1 << depth for depth in range(top + 1)]
        (keep, give), valids = (part.split(widths, -1) for part in scores.unbind(2)), valid.split(widths, -1)
        mass, kept = torch.ones_like(keep[0]), []
        for depth in range(top):
            passed = self.passed_on(mass, keep[depth], top - depth)
            if budget and budget < widths[depth]:
                passed = torch.zeros_like(passed).scatter(-1, *passed.topk(budget)[::-1])
            kept.append(mass - passed)
            mass = self.divided(passed, give[depth + 1], valids[depth + 1], top - depth)
        return torch.cat([*kept, mass], dim=-1)


def _at(by_height: Tensor, height: int) -> Tensor:
    return by_height[min(height, len(by_height) - 1)]


def _rows(table: Tensor, places: Tensor) -> Tensor:
    return table.index_select(0, places.flatten()).view(*places.shape, -1)


def folded_memory(lifted: Lifted) -> Memory:
    """The root, then each inner node's detail in heap order; and the validity of the whole heap."""
    return Memory(as_heap([*lifted.details, lifted.root]), as_heap(valid_levels(lifted.valid)))


class Walk(NamedTuple):
    """The nodes that each query unfolded, root first. A short sentence leaves some slots on invalid nodes."""

    context: Tensor  # (batch, queries, dim)
    addresses: Tensor  # (batch, queries, slots)
    kept: Tensor  # (batch, queries, slots): the mass that stopped at each


class OnDemandRead(Reader):
    """Gives what `read` gives, from a `folded_memory`. It unfolds only the nodes that pass mass on.

    With a budget, a query's work grows with the tree's depth, not its size. Nothing is kept between queries.
    """

    def __init__(self, read: ScoredRead, lifting: Lifting) -> None:
        super().__init__()
        self.read = read
        self.lifting = lifting

    def prepare(self, memory: Memory) -> tuple[Tensor, ...]:
        if memory.valid.shape[1] != 2 * memory.states.shape[1] - 1:
            raise ValueError("this READ takes a root and details, as `folded_memory` gives them")
        return memory

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        context, addresses, kept = self.walk(state, prepared)
        weights = kept.new_zeros(*state.shape[:2], prepared[1].shape[1])
        return Reading(context, weights.scatter_(-1, addresses, kept))

    def walk(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Walk:
        read, (folded, valid) = self.read, prepared
        top, questions = heap.level_count(valid.shape[1]) - 1, read.questions(state)
        valid, coefficients = valid[:, None].expand(-1, state.shape[1], -1), folded.flatten(0, 1)
        addresses = torch.zeros_like(state[..., :1], dtype=torch.long)
        # Rows of flattened tensors are the fastest to pick: each sentence's root, and each query's number.
        roots = folded.shape[1] * torch.arange(len(state), device=state.device)[:, None, None]
        queries = torch.arange(addresses.numel(), device=state.device).view_as(addresses)
        nodes, first_details = _rows(coefficients, roots + addresses), roots + 1
        to_children = torch.arange(heap.left(0), heap.right(0) + 1, device=state.device)
        seen, mass, visited = read.as_seen(nodes, top), torch.ones_like(state[..., :1]), []
        keep, _ = (questions @ seen.mT).unbind(2)
        for height in range(top, 0, -1):
            offered = read.passed_on(mass, keep, height)
            passed, chosen = offered.topk(min(read.budget or offered.shape[-1], offered.shape[-1]))
            visited.append((seen, addresses, mass.scatter_add(-1, chosen, -passed)))

            parents = addresses.gather(-1, chosen)
            nodes = _rows(nodes.flatten(0, 2), chosen.add(queries, alpha=nodes.shape[2]))
            nodes = self.lifting.children_of(nodes, _rows(coefficients, first_details + parents)).flatten(
                2, 3
            )
            addresses = to_children.add(parents[..., None], alpha=2).flatten(2)
            seen = read.as_seen(nodes, height - 1)
            keep, give = (questions @ seen.mT).unbind(2)
            mass = read.divided(passed, give, valid.gather(2, addresses), height)
        seen, addresses, kept = (
            torch.cat(part, dim=2) for part in zip(*visited, (seen, addresses, mass), strict=True)
        )
        return Walk((kept[:, :, None] @ seen).squeeze(2), addresses, kept)
