"""How a decoder reads what an encoder produced: by attention, or by recursive READ. Both are `Reader`s."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from treeheap import heap
from treeheap.nn.layers import DotProducts

# A logit whose sigmoid is exactly 1. It is finite so that multiplying it by zero gives zero, not NaN.
CERTAIN = 1e4


class Memory(NamedTuple):
    """What an encoder hands to a reader: a row of vectors for each sentence. A slot is one place in a row."""

    states: Tensor  # (batch, slots, dim)
    valid: Tensor  # (batch, slots): false where a slot holds only padding


class Reading(NamedTuple):
    context: Tensor  # (batch, queries, dim): the weighted sum of the slots
    weights: Tensor  # (batch, queries, slots), summing to 1 over the valid slots


class Reader(nn.Module, ABC):
    """Turns a decoder state into a weighted sum of a memory's slots."""

    @abstractmethod
    def prepare(self, memory: Memory) -> tuple[Tensor, ...]:
        """Compute what does not depend on the decoder's state, once for each sentence.

        Every tensor must have the batch as its first axis, because decoders drop the finished sentences.
        """

    @abstractmethod
    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        """Read once for each query in `state`, which is (batch, queries, dim).

        The queries of a sentence are its target steps in training, or its beams in a search.
        """

    def __call__(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        if state.ndim != 3:  # (batch, dim) would broadcast, and read one sentence with another's state
            raise ValueError(f"decoder states are (batch, queries, dim), not {tuple(state.shape)}")
        return super().__call__(state, prepared)


class Attention(Reader):
    """Scaled dot-product attention over all valid slots."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.query = nn.Linear(dim, dim, bias=False)
        self.dot = DotProducts()

    def prepare(self, memory: Memory) -> tuple[Tensor, ...]:
        states, valid = memory
        return states, states.mT, valid[:, None].float().log()  # the mask is 0 or -inf

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        values, keys, mask = prepared
        weights = (self.dot(self.query(state), keys) * state.shape[-1] ** -0.5 + mask).softmax(-1)
        return Reading(weights @ values, weights)


class AveragedAttention(Attention):
    """Attention with several heads, whose weights are averaged. Each head learns its own sharpness."""

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__(dim)
        self.query = nn.Linear(dim, heads * dim, bias=False)
        self.log_sharpness = nn.Parameter(torch.zeros(heads))

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        values, keys, mask = prepared
        heads, dim = len(self.log_sharpness), state.shape[-1]
        queries = self.query(state).unflatten(-1, (heads, dim)) * (
            self.log_sharpness.exp()[:, None] * dim**-0.5
        )
        weights = (self.dot(queries.flatten(1, 2), keys) + mask).softmax(-1).unflatten(1, (-1, heads)).mean(2)
        return Reading(weights @ values, weights)


class RecursiveRead(Reader):
    """The study's READ of a heap. A mass of 1 enters at the root, and flows down until it stops.

    For the decoder state s, an inner node h at depth j keeps the share sigmoid(S([W_q s; h + e_j])) of the
    mass that reaches it. The rest goes to its valid children u, by the softmax of (W_b s)·u / sqrt(dim). A
    leaf keeps all that reaches it. The weight of a node is the mass that it keeps.
    """

    inner_depths: Tensor

    def __init__(self, dim: int, leaves: int) -> None:
        super().__init__()
        nodes = 2 * leaves - 1
        self.levels = heap.level_count(nodes)
        self.query = nn.Linear(dim, dim, bias=False)  # W_q
        self.branch = nn.Linear(dim, dim, bias=False)  # W_b
        self.depth = nn.Embedding(self.levels, dim)  # e
        # S is Linear(2 * dim, dim), GELU, Linear(dim, 1). Its first layer is stored as two halves, because
        # the node's half does not depend on the state. They are initialised as the whole layer would be.
        self.stop_query = nn.Linear(dim, dim, bias=False)
        self.stop_node = nn.Linear(dim, dim)
        for parameter in *self.stop_query.parameters(), *self.stop_node.parameters():
            nn.init.uniform_(parameter, -((2 * dim) ** -0.5), (2 * dim) ** -0.5)
        self.gelu = nn.GELU()
        self.stop = nn.Linear(dim, 1)
        self.dot = DotProducts()
        self.register_buffer("inner_depths", heap.depths(nodes)[: leaves - 1], persistent=False)

    def prepare(self, memory: Memory) -> tuple[Tensor, ...]:
        states, valid = memory
        inner = len(self.inner_depths)
        if states.shape[1] != 2 * inner + 1:
            raise ValueError(f"this READ takes heaps of {2 * inner + 1} nodes, not {states.shape[1]}")
        node_part = self.stop_node(states[:, :inner] + self.depth(self.inner_depths))
        # A softmax over two children is the sigmoid of the difference between their scores.
        right_minus_left = states[:, 2::2] - states[:, 1::2]
        only_child = CERTAIN * (valid[:, 2::2].float() - valid[:, 1::2].float())
        return states, node_part[:, None], right_minus_left.mT, only_child[:, None]

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        _, node_part, _, _ = prepared
        hidden = self.gelu(node_part + self.stop_query(self.query(state))[:, :, None])
        return self.descend(state, prepared, self.stop(hidden).squeeze(-1))

    def descend(self, state: Tensor, prepared: tuple[Tensor, ...], stop: Tensor) -> Reading:
        """Read with the given logits of stopping at each inner node: (batch, queries, inner nodes)."""
        states, _, right_minus_left, only_child = prepared
        right = self.dot(self.branch(state), right_minus_left) * state.shape[-1] ** -0.5 + only_child
        weights = self.kept_mass(stop, right)
        return Reading(weights @ states, weights)

    def kept_mass(self, stop: Tensor, right: Tensor) -> Tensor:
        """The mass that each node keeps, from each inner node's logits of stopping and of turning right."""
        # Under autocast `stop` is in bf16, in which the mass would not sum to 1.
        stop, right = (logits.to(self.depth.weight.dtype).sigmoid() for logits in (stop, right))
        mass, kept = stop.new_ones(*stop.shape[:-1], 1), []
        for stops, turns_right in zip(heap.by_depth(stop, -1), heap.by_depth(right, -1), strict=True):
            kept.append(mass * stops)
            passed = mass * (1 - stops)
            mass = torch.stack([passed * (1 - turns_right), passed * turns_right], dim=-1).flatten(-2)
        return torch.cat([*kept, mass], dim=-1)
