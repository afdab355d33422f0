"""How a decoder reads an encoder's memory: flat attention and recursive READ, behind one interface."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from treeheap import heap
from treeheap.hardware import Linear, gelu_of_sum, in_working_precision

# A logit whose sigmoid is exactly 1. Infinity would give NaN in the product with the path matrix.
CERTAIN = 1e4


class Memory(NamedTuple):
    states: Tensor  # (batch, slots, dim)
    valid: Tensor  # (batch, slots)


class Reading(NamedTuple):
    context: Tensor  # (batch, queries, dim)
    weights: Tensor  # (batch, queries, slots), summing to 1 over the valid slots


class Reader(nn.Module, ABC):
    @abstractmethod
    def prepare(self, memory: Memory) -> tuple[Tensor, ...]:
        """The work done once a sentence. Each tensor starts with the batch axis, so rows can be dropped."""

    @abstractmethod
    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        """Read once for each decoder state, (batch, queries, dim): a sentence's steps, or its beams."""

    def __call__(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        if state.ndim != 3:  # it would broadcast, and mix up the sentences
            raise ValueError(f"decoder states are (batch, queries, dim), not {tuple(state.shape)}")
        return super().__call__(state, prepared)


def _as_keys(states: Tensor) -> Tensor:
    keys = in_working_precision(states).mT  # (batch, dim, slots)
    # The view is faster to multiply, but the steps' gradients add up far more slowly in it.
    return keys.contiguous() if torch.is_grad_enabled() else keys


def dot_products(queries: Tensor, keys: Tensor) -> Tensor:
    """`queries @ keys`. For the few queries of a decoding step, long sources are twice as fast turned."""
    return queries @ keys if torch.is_grad_enabled() else (keys.mT @ queries.mT).mT


def _match(query: Tensor, keys: Tensor) -> Tensor:
    return dot_products(query, keys) * query.shape[-1] ** -0.5


def _blend(weights: Tensor, states: Tensor) -> Reading:
    return Reading(weights @ states, weights)


class Attention(Reader):
    """Scaled dot-product attention over all valid slots."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.query = Linear(dim, dim, bias=False)

    def prepare(self, memory: Memory) -> tuple[Tensor, ...]:
        states, valid = memory
        return in_working_precision(states), _as_keys(states), valid[:, None].float().log()  # 0 or -inf

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        states, keys, mask = prepared
        return _blend((_match(self.query(state), keys) + mask).softmax(-1), states)


def path_matrix(nodes: int) -> Tensor:
    """Which decisions lead to a stop at each node: (4 * inner nodes, nodes).

    Its rows are, for all inner nodes in turn: stop, go on, turn right, turn left.
    """
    inner = nodes // 2
    stop, go_on, right, left = paths = torch.zeros(4, inner, nodes)
    stop[:, :inner] = torch.eye(inner)
    for node in range(nodes):
        child = node
        while child:
            parent = heap.parent(child)
            go_on[parent, node] = 1
            (right if child == heap.right(parent) else left)[parent, node] = 1
            child = parent
    return paths.flatten(0, 1)


class RecursiveRead(Reader):
    """Mass 1 enters a heap's root. Each node keeps a learned share and passes the rest to its children.

    The mass that stops at a node is a product of decisions along its path, so one matrix product of their
    logarithms gives all nodes at once, with no loop over depths.
    """

    paths: Tensor
    inner_depths: Tensor

    def __init__(self, dim: int, leaves: int) -> None:
        super().__init__()
        nodes = 2 * leaves - 1
        self.levels = heap.level_count(nodes)
        self.query = Linear(dim, dim, bias=False)
        self.branch = Linear(dim, dim, bias=False)
        self.depth = nn.Embedding(self.levels, dim)
        # The halves of one Linear(2 * dim, dim), initialised as such. The node's half runs once a sentence.
        self.stop_query = Linear(dim, dim, bias=False)
        self.stop_node = Linear(dim, dim)
        for parameter in *self.stop_query.parameters(), *self.stop_node.parameters():
            nn.init.uniform_(parameter, -((2 * dim) ** -0.5), (2 * dim) ** -0.5)
        self.stop = nn.Linear(dim, 1)
        self.register_buffer("paths", path_matrix(nodes), persistent=False)
        self.register_buffer("inner_depths", heap.depths(nodes)[: leaves - 1], persistent=False)

    def prepare(self, memory: Memory) -> tuple[Tensor, ...]:
        states, valid = memory
        inner = len(self.inner_depths)
        if states.shape[1] != 2 * inner + 1:
            raise ValueError(f"this READ takes heaps of {2 * inner + 1} nodes, not {states.shape[1]}")
        node_part = self.stop_node(states[:, :inner] + self.depth(self.inner_depths))
        # A softmax over two children is a sigmoid of their difference; an only child is certain.
        right_minus_left = states[:, 2::2] - states[:, 1::2]
        only_child = CERTAIN * (valid[:, 2::2].float() - valid[:, 1::2].float())
        return (
            in_working_precision(states),
            node_part[:, None],
            _as_keys(right_minus_left),
            only_child[:, None],
        )

    def forward(self, state: Tensor, prepared: tuple[Tensor, ...]) -> Reading:
        _, node_part, _, _ = prepared
        hidden = gelu_of_sum(node_part, self.stop_query(self.query(state))[:, :, None])
        return self.descend(state, prepared, self.stop(hidden).squeeze(-1))

    def descend(self, state: Tensor, prepared: tuple[Tensor, ...], stop: Tensor) -> Reading:
        """Route the mass, given each inner node's logit of stopping: (batch, queries, inner nodes)."""
        states, _, right_minus_left, only_child = prepared
        right = _match(self.branch(state), right_minus_left) + only_child
        with torch.autocast(state.device.type, enabled=False):  # in bf16 the mass would not sum to 1
            decisions = torch.cat([stop, -stop, right, -right], dim=-1).to(self.paths.dtype)
            mass = (F.logsigmoid(decisions) @ self.paths).exp()
        return _blend(mass, states)
