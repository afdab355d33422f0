"""Flat encoders, which build no tree. They are the baselines of the studies.

`StackedGru`, `BidirectionalGru` and `SmallTransformer` each have about 12 * dim² weights of their own. They
add their output to the embeddings, so an output layer that shares the embedding still sees it directly.
"""

import torch
from torch import Tensor, nn

from treeheap.mixing import NeighbourMixing
from treeheap.nn.layers import Gain, zeroed
from treeheap.nn.recurrent import Gru
from treeheap.read import Memory
from treeheap.text.batches import Vocabulary
from treeheap.translation.encoders.base import Encoder, Leaves

LAYERS = 2
HEADS = 4


class NoSource(Encoder):
    """Ignores the source, and returns one learned vector."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.vector = nn.Parameter(torch.zeros(dim))

    def forward(self, source: Tensor) -> Memory:
        return Memory(self.vector.repeat(len(source), 1, 1), torch.ones_like(source[:, :1], dtype=torch.bool))


class FlatEncoder(Leaves):
    """The published study's baseline: the state of one left-to-right GRU at every source position."""

    def __init__(self, vocabulary: Vocabulary, dim: int) -> None:
        super().__init__(nn.Embedding(vocabulary.size, dim), vocabulary.pad)
        self.gru = Gru(dim)

    def forward(self, source: Tensor) -> Memory:
        states, valid = super().forward(source)
        return Memory(self.gru(states), valid)


class StackedGru(Encoder):
    """Two left-to-right GRU layers, each with a residual connection."""

    slots = "pieces"

    def __init__(self, leaves: Leaves, dim: int) -> None:
        super().__init__()
        self.leaves = leaves
        self.layers = nn.ModuleList(Gru(dim) for _ in range(LAYERS))
        self.gain = Gain(dim)

    def forward(self, source: Tensor) -> Memory:
        states, valid = self.leaves(source)
        for layer in self.layers:
            states = states + layer(states)
        return Memory(self.gain(states), valid)


class BidirectionalGru(Encoder):
    """One GRU layer in each direction."""

    slots = "pieces"

    def __init__(self, leaves: Leaves, dim: int) -> None:
        super().__init__()
        self.leaves = leaves
        self.rightward, self.leftward = Gru(dim), Gru(dim)
        self.gain = Gain(dim)

    def forward(self, source: Tensor) -> Memory:
        states, valid = self.leaves(source)
        places = torch.arange(source.shape[1], device=source.device)
        # These indices reverse each sentence and keep its padding last. Using them twice restores the order.
        mirrored = ((valid.sum(1, keepdim=True) - 1 - places) % len(places))[..., None].expand_as(states)
        leftward = self.leftward(states.gather(1, mirrored)).gather(1, mirrored)
        return Memory(self.gain(states + self.rightward(states) + leftward), valid)


class MixedLeaves(Encoder):
    """The tree encoder's mixing of neighbours, with no tree above it."""

    slots = "pieces"

    def __init__(self, leaves: Leaves, dim: int, steps: int) -> None:
        super().__init__()
        self.leaves = leaves
        self.mixing = NeighbourMixing(dim, steps)
        self.gain = Gain(dim)

    def forward(self, source: Tensor) -> Memory:
        states, valid = self.leaves(source)
        return Memory(self.gain(self.mixing(states, valid)), valid)


class SmallTransformer(Encoder):
    """Two pre-norm Transformer layers with four heads. Each layer is the identity before training."""

    slots = "pieces"

    def __init__(self, leaves: Leaves, dim: int) -> None:
        super().__init__()
        if dim % HEADS:
            raise ValueError(
                f"the Transformer has {HEADS} heads, so dim must be a multiple of that, not {dim}"
            )
        self.leaves = leaves
        self.layers = nn.ModuleList()
        for _ in range(LAYERS):
            layer = nn.TransformerEncoderLayer(dim, HEADS, dim, 0, "gelu", batch_first=True, norm_first=True)
            zeroed(layer.self_attn.out_proj)
            zeroed(layer.linear2)
            self.layers.append(layer)
        self.gain = Gain(dim)

    def forward(self, source: Tensor) -> Memory:
        states, valid = self.leaves(source)
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=~valid)
        return Memory(self.gain(states), valid)
