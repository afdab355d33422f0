"""Small layers of the models that share one embedding."""

import torch
from torch import Tensor, nn

from treeheap.hardware import Linear

FIRST_SCALE = 0.2  # of an embedding's entries, as the layers above it see them
LONGEST_WAVE = 100  # in positions per radian


def correction(inputs: int, hidden: int, outputs: int) -> nn.Module:
    """A small network whose output starts at zero, so that adding it to something does no harm at first."""
    return nn.Sequential(Linear(inputs, hidden), nn.GELU(), zeroed(Linear(hidden, outputs)))


class Corrected(nn.Module):
    """Starts as the identity."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.correct = correction(dim, dim, dim)

    def forward(self, states: Tensor) -> Tensor:
        return states + self.correct(states)


def zeroed(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class SharedEmbedding(nn.Embedding):
    """Its weights are small, to serve as an output layer too, and are scaled up when looked up."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=FIRST_SCALE * self.embedding_dim**-0.5)

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(ids) * self.embedding_dim**0.5


class Positions(nn.Module):
    """Adds a learned vector to each position. They start as sinusoids, so that neighbours are alike."""

    def __init__(self, count: int, dim: int) -> None:
        super().__init__()
        angles = torch.arange(count)[:, None] * LONGEST_WAVE ** (-torch.arange(0, dim, 2) / dim)
        self.vectors = nn.Parameter(torch.cat([angles.sin(), angles.cos()], dim=1)[:, :dim] / 2)

    def forward(self, states: Tensor) -> Tensor:
        if states.shape[1] > len(self.vectors):
            raise ValueError(
                f"a source of {states.shape[1]} tokens does not fit {len(self.vectors)} positions"
            )
        return states + self.vectors[: states.shape[1]]


class Gain(nn.Module):
    """A learned scale for each feature, and a faster one for all. Unlike a norm, it keeps relative sizes."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.each = nn.Parameter(torch.ones(dim))
        self.log_all = nn.Parameter(torch.zeros(1))

    def forward(self, states: Tensor) -> Tensor:
        return states * (self.each * self.log_all.exp())
