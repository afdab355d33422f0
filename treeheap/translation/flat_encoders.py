"""The tree's rivals: each gives every token its context, in 12 * dim² weights.

All add their work to the embeddings, which the decoder's output layer can thus see directly.
"""

import torch
from torch import Tensor, nn

from treeheap.hardware import Linear
from treeheap.layers import Gain, zeroed
from treeheap.read import Memory
from treeheap.recurrent import Recurrence

LAYERS = 2
HEADS = 4


class _Gru(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.input_gates = Linear(dim, 3 * dim)
        self.recurrence = Recurrence(dim)

    def forward(self, states: Tensor) -> Tensor:
        return self.recurrence.over(self.input_gates(states.transpose(0, 1)))


class StackedGru(nn.Module):
    """Two layers, left to right."""

    def __init__(self, leaves: nn.Module, dim: int) -> None:
        super().__init__()
        self.leaves = leaves
        self.layers = nn.ModuleList(_Gru(dim) for _ in range(LAYERS))
        self.gain = Gain(dim)

    def forward(self, source: Tensor) -> Memory:
        states, valid = self.leaves(source)
        for layer in self.layers:
            states = states + layer(states)
        return Memory(self.gain(states), valid)


class BidirectionalGru(nn.Module):
    """One layer each way."""

    def __init__(self, leaves: nn.Module, dim: int) -> None:
        super().__init__()
        self.leaves = leaves
        self.rightward, self.leftward = _Gru(dim), _Gru(dim)
        self.gain = Gain(dim)

    def forward(self, source: Tensor) -> Memory:
        states, valid = self.leaves(source)
        places = torch.arange(source.shape[1], device=source.device)
        # Each sentence backwards, with its padding still last. Doing it twice restores the order.
        mirrored = ((valid.sum(1, keepdim=True) - 1 - places) % len(places))[..., None].expand_as(states)
        leftward = self.leftward(states.gather(1, mirrored)).gather(1, mirrored)
        return Memory(self.gain(states + self.rightward(states) + leftward), valid)


class SmallTransformer(nn.Module):
    """Two pre-norm layers of four heads, which start as the identity."""

    def __init__(self, leaves: nn.Module, dim: int) -> None:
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
