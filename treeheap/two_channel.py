"""Frontier nodes with two channels: a small structure state that steers, and a value that carries content."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from treeheap.frontier import Choice, Compose, Composer, Frontier, choose_best
from treeheap.hardware import Linear
from treeheap.layers import correction, zeroed


class TwoChannelCompose(nn.Module):
    """A node is [s; v]. A parent has s = Compose(s_l, s_r) and v = g_l * v_l + g_r * v_r + r.

    The gates g and the residual r depend on the children's structure. At first, v is the sum of the leaves.
    """

    def __init__(self, structure_dim: int, dim: int) -> None:
        super().__init__()
        self.sizes = [structure_dim, dim]
        self.structure = Compose(structure_dim)
        self.hidden = Linear(2 * structure_dim, 2 * structure_dim)
        self.gates_and_residual = zeroed(Linear(2 * structure_dim, 3 * dim))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        (left, left_value), (right, right_value) = left.split(self.sizes, -1), right.split(self.sizes, -1)
        hidden = F.gelu(self.hidden(torch.cat([left, right], dim=-1)))
        left_gate, right_gate, residual = self.gates_and_residual(hidden).to(left.dtype).chunk(3, -1)
        value = 2 * (left_gate.sigmoid() * left_value + right_gate.sigmoid() * right_value) + residual
        return torch.cat([self.structure(left, right), value], dim=-1)


class StructureRoute(nn.Module):
    """Scores each pair by its nodes' first `width` features, and composes the best pair alone.

    A pair's score falls by `balance` for each nat of its size, so the untrained route is the fixed one. It
    never samples. The choice gets a softmax's gradient, scaled by `steering`.
    """

    def __init__(self, width: int, balance: float, steering: float) -> None:
        super().__init__()
        self.width, self.balance, self.steering = width, balance, steering
        self.score = correction(2 * width, width, 1)

    def forward(self, frontier: Frontier, compose: Composer, step: int) -> Choice:
        left, right = frontier.states[:, :-1], frontier.states[:, 1:]
        scores = self.score(torch.cat([left[..., : self.width], right[..., : self.width]], dim=-1))
        sizes = (frontier.sizes[:, :-1] + frontier.sizes[:, 1:]).clamp(min=1)
        weights = choose_best(
            scores.squeeze(-1).to(left.dtype) - self.balance * sizes.log(), frontier, self.steering
        )
        with torch.autocast(left.device.type, enabled=False):  # picking a node must not round it
            left, right = weights[:, None] @ left, weights[:, None] @ right
        return Choice(weights, compose(left, right))
