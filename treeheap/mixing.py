"""Gives each leaf the context of its neighbours before FOLD, and loses nothing."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from treeheap.layers import correction


class NeighbourMixing(nn.Module):
    """A step adds to one half of a leaf's features a function of the other half, there and on both sides.

    The halves then change roles. Each step can be subtracted again, whatever its function.
    """

    def __init__(self, dim: int, steps: int = 2) -> None:
        super().__init__()
        if dim % 2:
            raise ValueError(f"mixing halves the features, so dim must be even, not {dim}")
        self.steps = nn.ModuleList(correction(3 * dim // 2, dim, dim // 2) for _ in range(steps))

    def forward(self, leaves: Tensor, valid: Tensor) -> Tensor:
        """Invalid leaves become zero."""
        given, other = (leaves * valid[..., None]).chunk(2, -1)
        for step in self.steps:
            given, other = other + _from_neighbours(step, given, valid), given
        return torch.cat([given, other], dim=-1)

    def invert(self, mixed: Tensor, valid: Tensor) -> Tensor:
        changed, given = mixed.chunk(2, -1)
        for step in reversed(self.steps):
            changed, given = given, changed - _from_neighbours(step, given, valid)
        return torch.cat([changed, given], dim=-1)


def _from_neighbours(step: nn.Module, half: Tensor, valid: Tensor) -> Tensor:
    padded = F.pad(half, (0, 0, 1, 1))
    return step(torch.cat([padded[:, :-2], half, padded[:, 2:]], dim=-1)) * valid[..., None]
