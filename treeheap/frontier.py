"""Merging neighbours, one pair a step, until K nodes are left: the frontier. A route picks each pair.

All sentences of a batch merge together. The number of steps and every shape depend on the padded width alone,
and nothing is read from the device, so a CUDA graph can replay it.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from treeheap.hardware import Linear

NO_MERGE = -1
HASH_STRIDE = 104_729  # the study's prime


class Frontier(NamedTuple):
    """Nodes from left to right, then empty slots."""

    states: Tensor  # (batch, slots, dim)
    sizes: Tensor  # (batch, slots): the tokens under each node, 0 in an empty slot

    @property
    def valid(self) -> Tensor:
        return self.sizes > 0

    @property
    def valid_pairs(self) -> Tensor:
        """Pair i joins slots i and i + 1."""
        return self.valid[:, 1:]


class Choice(NamedTuple):
    weights: Tensor  # (batch, pairs), one-hot
    parents: Tensor  # (batch, pairs, dim), or the chosen pair's alone: (batch, 1, dim)


class Merged(NamedTuple):
    frontier: Frontier
    parents: Tensor  # (batch, steps, dim): the node that each step made
    pairs: Tensor  # (batch, steps): the pair that it merged, or NO_MERGE once the sentence is done


Composer = Callable[[Tensor, Tensor], Tensor]
Route = Callable[[Frontier, Composer, int], Choice]


class Compose(nn.Module):
    """A parent from its left and right child, bounded by tanh."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.sides = nn.Parameter(0.02 * torch.randn(2 * dim))  # added to the left and the right child
        self.network = nn.Sequential(Linear(2 * dim, dim), nn.GELU(), Linear(dim, dim), nn.Tanh())

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        return self.network(torch.cat([left, right], dim=-1) + self.sides).to(left.dtype)


def gumbel_noise(scores: Tensor) -> Tensor:
    uniform = torch.rand_like(scores).clamp(min=torch.finfo(scores.dtype).tiny)
    return -(-uniform.log()).log()


class LearnedRoute(nn.Module):
    """Merges the pair with the best score. In training it samples, by straight-through Gumbel-softmax."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.score = nn.Sequential(Linear(3 * dim, dim), nn.GELU(), nn.Linear(dim, 1))

    def forward(self, frontier: Frontier, compose: Composer, step: int) -> Choice:
        left, right = frontier.states[:, :-1], frontier.states[:, 1:]
        parents = compose(left, right)
        scores = self.score(torch.cat([left, right, parents], dim=-1)).squeeze(-1).to(left.dtype)
        if self.training:
            scores = scores + gumbel_noise(scores)
        return Choice(choose_best(scores, frontier), parents)


def choose_best(scores: Tensor, frontier: Frontier, gradient_scale: float = 1) -> Tensor:
    """One-hot weights for the best valid pair, which pass on the gradient of a softmax."""
    # Not -inf, which would give NaN in a sentence with no pair left.
    scores = scores.masked_fill(~frontier.valid_pairs, torch.finfo(scores.dtype).min)
    soft = scores.softmax(-1)
    return _one_hot(scores.argmax(-1), frontier) + gradient_scale * (soft - soft.detach())


def fixed_route(frontier: Frontier, compose: Composer, step: int) -> Choice:
    """Merges the pair that covers the fewest tokens, the leftmost on a tie."""
    covered = frontier.sizes[:, :-1] + frontier.sizes[:, 1:]
    covered = covered.masked_fill(~frontier.valid_pairs, torch.iinfo(covered.dtype).max)
    return _choose(covered.argmin(1), frontier, compose)


def random_route(ids: Tensor, valid: Tensor, variant: int = 0) -> Route:
    """Merges by a hash of each sentence's real tokens, so a sentence always gets the same tree."""
    hashes = (ids * valid * torch.arange(1, ids.shape[1] + 1, device=ids.device)).sum(1)

    def route(frontier: Frontier, compose: Composer, step: int) -> Choice:
        pairs = frontier.valid_pairs.sum(1).clamp(min=1)
        return _choose((hashes + HASH_STRIDE * (step + 1) * (variant + 1)) % pairs, frontier, compose)

    return route


def replayed_route(pairs: Tensor) -> Route:
    """Repeats the `pairs` of an earlier merge."""
    return lambda frontier, compose, step: _choose(pairs[:, step].clamp(min=0), frontier, compose)


def merge(leaves: Tensor, valid: Tensor, keep: int, compose: Composer, route: Route) -> Merged:
    """Merge (batch, width, dim), whose valid leaves come first, down to `keep` nodes a sentence.

    A sentence with no more than `keep` tokens stays as it is.
    """
    if keep < 1:
        raise ValueError(f"a frontier keeps at least 1 node, not {keep}")
    if leaves.ndim != 3 or valid.shape != leaves.shape[:2]:
        raise ValueError(
            "leaves must be (batch, width, dim) and their validity (batch, width), "
            f"not {tuple(leaves.shape)} and {tuple(valid.shape)}"
        )
    frontier = Frontier(leaves, valid.long())
    made, chosen = [leaves[:, :0]], [frontier.sizes[:, :0]]
    for step in range(leaves.shape[1] - keep):
        weights, parents = route(frontier, compose, step)
        unfinished = frontier.valid[:, keep, None]
        weights = (weights * unfinished)[..., None]
        placed = weights * parents
        states, sizes, hard = frontier.states, frontier.sizes[..., None], weights.detach().long()
        frontier = Frontier(
            close_up(states, weights) + placed,
            (close_up(sizes, hard) + hard * (sizes[:, :-1] + sizes[:, 1:])).squeeze(-1),
        )
        made.append(placed.sum(1, keepdim=True))
        chosen.append(hard.argmax(1).where(unfinished, NO_MERGE))
    return Merged(frontier, torch.cat(made, dim=1), torch.cat(chosen, dim=1))


def close_up(nodes: Tensor, weights: Tensor) -> Tensor:
    """The row one slot shorter, with zero in place of the chosen pair. With no choice, the last slot goes.

    A running sum stands for the weighted sum over all candidate rows, and gives the same gradient.
    """
    reached = weights.cumsum(1)
    return torch.addcmul((1 - reached) * nodes[:, :-1], reached - weights, nodes[:, 1:])


def coverage(pairs: Tensor, valid: Tensor) -> Tensor:
    """How often each node holds each token, found by merging one-hot leaves: (batch, slots, width)."""
    batch, width = valid.shape
    leaves = torch.eye(width, device=valid.device).expand(batch, -1, -1)
    frontier = merge(leaves, valid, width - pairs.shape[1], torch.add, replayed_route(pairs)).frontier
    return frontier.states * frontier.valid[..., None]


def merge_by_levels(leaves: Tensor, valid: Tensor, compose: Composer) -> tuple[Tensor, Tensor]:
    """Pair neighbours level by level, copying a lone node up. All levels and their validity, leaves first."""
    levels, shown = [leaves], [valid]
    while levels[-1].shape[1] > 1:
        odd = levels[-1].shape[1] % 2
        left, right = F.pad(levels[-1], (0, 0, 0, odd)).unflatten(1, (-1, 2)).unbind(2)
        valid, paired = F.pad(valid, (0, odd)).unflatten(1, (-1, 2)).unbind(2)
        levels.append(compose(left, right).where(paired[..., None], left))
        shown.append(valid & paired[:, :1])  # a root is not copied on, however much padding follows
    return torch.cat(levels, dim=1), torch.cat(shown, dim=1)


def segment_means(leaves: Tensor, valid: Tensor, segments: int) -> Frontier:
    """Token i of n goes to segment floor(segments * i / n); with fewer tokens, each gets its own."""
    lengths = valid.sum(1, keepdim=True).clamp(min=segments)
    segment = segments * torch.arange(valid.shape[1], device=valid.device) // lengths
    members = (segment[:, None] == torch.arange(segments, device=valid.device)[:, None]) & valid[:, None]
    sizes = members.sum(2)
    return Frontier(members.to(leaves.dtype) @ leaves / sizes.clamp(min=1)[..., None], sizes)


def _one_hot(pair: Tensor, frontier: Frontier) -> Tensor:
    positions = torch.arange(frontier.sizes.shape[1] - 1, device=pair.device)
    return (positions == pair[:, None]).to(frontier.states.dtype)


def _choose(pair: Tensor, frontier: Frontier, compose: Composer) -> Choice:
    """A rule needs no scores, so only its own pair is composed."""
    slots = torch.stack([pair, pair + 1], dim=1)[..., None].expand(-1, -1, frontier.states.shape[2])
    return Choice(_one_hot(pair, frontier), compose(*frontier.states.gather(1, slots).split(1, dim=1)))
