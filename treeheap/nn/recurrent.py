"""A GRU built from `nn.Linear` layers. Unlike `nn.GRU`, it keeps its state in fp32 under autocast."""

import torch
from torch import Tensor, nn


class Recurrence(nn.Module):
    """The half of a GRU cell that depends on the state.

    The caller computes the other half, `input_gates = nn.Linear(dim, 3 * dim)(x)`, and can do so for all
    steps at once. Together they compute what `nn.GRUCell` does, with weights from the same distribution.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.state_gates = nn.Linear(dim, 3 * dim)
        self.tanh = nn.Tanh()

    def forward(self, input_gates: Tensor, state: Tensor) -> Tensor:
        sizes = [2 * state.shape[-1], state.shape[-1]]
        # Under autocast the state stays in fp32, so that rounding errors do not add up over the steps.
        input_switches, input_new = input_gates.to(state.dtype).split(sizes, -1)
        state_switches, state_new = self.state_gates(state).to(state.dtype).split(sizes, -1)
        reset, keep = torch.sigmoid(input_switches + state_switches).chunk(2, -1)
        new = self.tanh(torch.addcmul(input_new, reset, state_new))
        return torch.lerp(new, state, keep)


class Gru(nn.Module):
    """One left-to-right GRU layer, from a zero state. Input and output are (batch, steps, dim)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.input_gates = nn.Linear(dim, 3 * dim)
        self.recurrence = Recurrence(dim)

    def forward(self, inputs: Tensor) -> Tensor:
        states = [self.input_gates.weight.new_zeros(inputs[:, 0].shape)]
        for gates in self.input_gates(inputs.transpose(0, 1)).unbind():
            states.append(self.recurrence(gates, states[-1]))
        return torch.stack(states[1:], dim=1)
