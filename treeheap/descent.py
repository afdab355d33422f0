"""Two small optimisers for problems that are solved in less time than `torch.optim` takes to start."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


def descend(
    loss: Callable[[Tensor], Tensor], start: Tensor, steps: int, rate: float, movable: Tensor | None = None
) -> Tensor:
    """Plain gradient descent, returning every state from `start` on: (steps + 1, *start.shape).

    `loss` may return one value for each problem of a batch. Entries where `movable` is false stay fixed.
    If `start` requires a gradient, the whole path is differentiable.
    """
    if steps < 0:
        raise ValueError(f"steps cannot be negative, got {steps}")
    unrolled = start.requires_grad and torch.is_grad_enabled()
    path = [start]
    for _ in range(steps):
        state = path[-1] if unrolled else path[-1].detach().requires_grad_()
        with torch.enable_grad():
            (slope,) = torch.autograd.grad(loss(state).sum(), state, create_graph=unrolled)
        path.append(path[-1] - rate * (slope if movable is None else slope * movable))
    return torch.stack(path)


class Adam:
    """PyTorch's Adam at its default settings. Its class form imports the compiler, which takes seconds."""

    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        self.parameters = list(parameters)
        self.rate = rate
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.counts = [torch.tensor(0.0, device="cpu") for _ in self.parameters]

    def minimise(self, loss: Tensor) -> None:
        """Take one step down the gradient of a scalar loss."""
        slopes = list(torch.autograd.grad(loss, self.parameters))
        with torch.no_grad():
            adam(
                self.parameters,
                slopes,
                self.means,
                self.squares,
                max_exp_avg_sqs=[],
                state_steps=self.counts,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )
