"""Composing two word vectors by soft writes into a zero heap, and the flat ways of doing so.

A composer maps pairs of words (batch, 2, dim) and their definitions (batch, dim) to points in one space,
where each pair should lie nearest to its own definition. Inputs have length 1. Before training, every
composer is close to the sum of the two words.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from treeheap import algebra
from treeheap.nn.layers import zeroed

INITIAL_ADDRESS_SCALE = 0.3  # so that the first writes are spread almost evenly


class Examples(NamedTuple):
    pairs: Tensor  # (batch, 2, dim)
    definitions: Tensor  # (batch, dim)


class Composer(nn.Module):
    """The sum of the two words, which learns nothing. It is also the base of the other composers."""

    def compose(self, pairs: Tensor) -> Tensor:
        return pairs.sum(1)

    def target(self, definitions: Tensor) -> Tensor:
        return definitions

    def losses(self, examples: Examples) -> Tensor:
        """Half the squared distance from each pair to each definition, both scaled to length 1."""
        cosines = normalize(self.compose(examples.pairs)) @ normalize(self.target(examples.definitions)).T
        return 1 - cosines.float()

    def ranks(self, examples: Examples) -> Tensor:
        """The place of each pair's own definition among all, from 1. Ties and NaNs count against it."""
        losses = self.losses(examples)
        return len(losses) - (losses > losses.diagonal()[:, None]).sum(1)


class LinearComposer(Composer):
    """Any affine map of the two words."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.change = zeroed(nn.Linear(2 * dim, dim))

    def compose(self, pairs: Tensor) -> Tensor:
        return pairs.sum(1) + self.change(pairs.flatten(1))


class MlpComposer(Composer):
    """An MLP of the two words, beside a linear map of their weighted sum."""

    def __init__(self, dim: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.scale = dim**0.5  # gives the features of a unit vector a variance of 1
        self.weights = nn.Parameter(torch.ones(2))
        self.change = zeroed(nn.Linear(dim, dim, bias=False))
        self.mlp = nn.Sequential(
            nn.Linear(2 * dim, hidden), nn.GELU(), nn.Dropout(dropout), zeroed(nn.Linear(hidden, dim))
        )

    def values(self, pairs: Tensor) -> Tensor:
        """Each word's term of the sum: (batch, 2, dim). The two share the MLP's output equally."""
        words = pairs * self.weights[:, None]
        joint = self.mlp(pairs.flatten(1) * self.scale) / self.scale
        return words + self.change(words) + joint[:, None] / 2

    def compose(self, pairs: Tensor) -> Tensor:
        return self.values(pairs).sum(1)


class Addresses(nn.Linear):
    """The logits of soft writes, as an affine map of what is written.

    With `learned` false, the matrix stays random. The biases and one factor on the matrix still learn, so
    training can weaken addresses that only do harm.
    """

    def __init__(self, inputs: int, logits: int, learned: bool) -> None:
        super().__init__(inputs, logits)
        self.weight = nn.Parameter(self.weight.detach() * INITIAL_ADDRESS_SCALE, requires_grad=learned)
        self.sharpness = nn.Parameter(torch.ones(()), requires_grad=not learned)

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs * self.sharpness)


class HeapComposer(MlpComposer):
    """Writes the two values of an `MlpComposer` into a zero heap, and the definition into another.

    The addresses depend on what is written. If they were the same for all inputs, the heaps would rank the
    definitions as a weighted sum of the two values does.
    """

    def __init__(
        self, dim: int, hidden: int, dropout: float, nodes: int, decay: float, learn_addresses: bool = True
    ) -> None:
        super().__init__(dim, hidden, dropout)
        self.nodes, self.decay = nodes, decay
        self.word_addresses = Addresses(2 * dim, 2 * nodes, learn_addresses)
        self.definition_address = Addresses(dim, nodes, learn_addresses)

    def word_logits(self, pairs: Tensor) -> Tensor:
        """(batch, 2, nodes). Each word's address depends on both words."""
        return self.word_addresses(pairs.flatten(1) * self.scale).unflatten(1, (2, self.nodes))

    def heap_of_pairs(self, pairs: Tensor) -> Tensor:
        return self._written(self.values(pairs), self.word_logits(pairs))

    def heap_of_definitions(self, definitions: Tensor) -> Tensor:
        return self._written(definitions[:, None], self.definition_address(definitions * self.scale)[:, None])

    def compose(self, pairs: Tensor) -> Tensor:
        return self._as_points(self.heap_of_pairs(pairs))

    def target(self, definitions: Tensor) -> Tensor:
        return self._as_points(self.heap_of_definitions(definitions))

    def _written(self, values: Tensor, logits: Tensor) -> Tensor:
        """A zero heap after the writes of values (batch, writes, dim) with logits (batch, writes, nodes)."""
        heap = values.new_zeros(self.nodes, values.shape[-1])
        for value, address in zip(values.unbind(1), logits.unbind(1), strict=True):
            heap = algebra.soft_write(heap, value, address)
        return heap

    def _as_points(self, heaps: Tensor) -> Tensor:
        """Vectors whose plain distance is the heap distance, so one matrix product compares all of them."""
        return (algebra.node_weights(heaps, self.decay).sqrt() * heaps).flatten(1)


class Contrast(nn.Module):
    """A composer's training loss: the cross-entropy of picking each pair's definition from its batch."""

    def __init__(self, composer: Composer, temperature: float, input_dropout: float) -> None:
        super().__init__()
        self.composer, self.temperature = composer, temperature
        self.drop = nn.Dropout(input_dropout)

    def forward(self, examples: Examples) -> Tensor:
        losses = self.composer.losses(Examples(*map(self.drop, examples)))
        return -(-losses / self.temperature).log_softmax(1).diagonal().mean()
