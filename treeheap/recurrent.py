"""A GRU cell whose input half is left to the caller, who can then run it for all steps at once."""

import torch
from torch import Tensor, nn

from treeheap.hardware import Linear, tanh


class Recurrence(nn.Module):
    """With `input_gates = Linear(dim, 3 * dim)(x)`, equal to `nn.GRUCell` in result and initialisation."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.state_gates = Linear(dim, 3 * dim)

    def forward(self, input_gates: Tensor, state: Tensor) -> Tensor:
        sizes = [2 * state.shape[-1], state.shape[-1]]
        # Under autocast the state stays in fp32, so that rounding does not pile up over the steps.
        input_switches, input_new = input_gates.to(state.dtype).split(sizes, -1)
        state_switches, state_new = self.state_gates(state).to(state.dtype).split(sizes, -1)
        reset, keep = torch.sigmoid(input_switches + state_switches).chunk(2, -1)
        return torch.lerp(tanh(torch.addcmul(input_new, reset, state_new)), state, keep)

    def over(self, input_gates: Tensor) -> Tensor:
        """From a zero state, along (steps, batch, 3 * dim). Returns every state: (batch, steps, dim)."""
        states = [self.state_gates.weight.new_zeros(input_gates.shape[1], self.state_gates.in_features)]
        for gates in input_gates.unbind():
            states.append(self(gates, states[-1]))
        return torch.stack(states[1:], dim=1)
