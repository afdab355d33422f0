"""One training step: loss, gradients, clipping and AdamW, with no read from the device."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Recipe:
    lr: float = 0.002
    weight_decay: float = 0.01
    clip: float = 1.0
    bf16: bool = False
    cosine_steps: int | None = None
    """If given, the rate rises over the first twentieth of so many steps, and falls to 0 at their end."""
    decay_vectors: bool = True
    """Whether biases and gains decay too. A strong decay would hold them near 0."""

    def rate(self, taken: Tensor) -> Tensor | float:
        """Computed on the device from the steps taken, so that a CUDA graph follows the schedule."""
        if self.cosine_steps is None:
            return self.lr
        warmed = ((taken + 1) / (WARM_UP_SHARE * self.cosine_steps)).clamp(max=1)
        return self.lr * warmed * (1 + (math.pi * (taken / self.cosine_steps).clamp(max=1)).cos()) / 2


class Updater(ABC):
    """Changes tensors on one device, a batch at a time. A batch is a named tuple."""

    device: torch.device

    @abstractmethod
    def update(self, batch: Any) -> Tensor:
        """Learn from a batch that is on the device, and return the loss from before."""

    @abstractmethod
    def state(self) -> list[Tensor]:
        """All that `update` changes."""

    def __call__(self, batch: Any) -> Tensor:
        return self.update(self.on_device(batch))

    def on_device(self, batch: Any) -> Any:
        return batch._make(x.to(self.device, copy=True) if isinstance(x, Tensor) else x for x in batch)

    def rehearse(self, batch: Any, times: int = 3) -> None:
        """Take a few steps, so that libraries set themselves up, and undo them."""
        before = [tensor.detach().clone() for tensor in self.state()]
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            for _ in range(times):
                self.update(batch)
        for tensor, value in zip(self.state(), before, strict=True):
            tensor.detach().copy_(value)


class Step(Updater):
    """Trains a model whose `forward` takes a batch and returns the loss.

    The optimiser is PyTorch's fused AdamW in its functional form, which takes the clipping factor as an
    argument, and spares each process the second that `torch.optim.AdamW` spends importing the compiler.
    """

    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        self.model = model
        self.recipe = recipe
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.device = self.parameters[0].device
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.counts = [torch.zeros((), device=self.device) for _ in self.parameters]
        self.finite = torch.ones((), dtype=torch.bool, device=self.device)
        """Whether every gradient so far was finite."""

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.bf16)

    def update(self, batch: Any) -> Tensor:
        with self.autocast():
            loss = self.model(batch)
        self.descend(torch.autograd.grad(loss, self.parameters, allow_unused=True))
        return loss.detach()

    def descend(self, found: Sequence[Tensor | None]) -> None:
        """Clip and apply one gradient for each parameter; None for one that the loss does not use."""
        rows = zip(self.parameters, found, self.means, self.squares, self.counts, strict=True)
        used = [
            (own, gradient.contiguous(), *state) for own, gradient, *state in rows if gradient is not None
        ]
        by_decay = defaultdict(list)
        for row in used:
            by_decay[self.recipe.weight_decay * (self.recipe.decay_vectors or row[0].ndim > 1)].append(row)
        with torch.no_grad():
            norm = nn.utils.get_total_norm([row[1] for row in used])
            self.finite &= norm.isfinite()
            divisor = ((norm + 1e-6) / self.recipe.clip).clamp(min=1).float()
            rate = self.recipe.rate(used[0][-1])
            for decay, group in by_decay.items():
                parameters, gradients, means, squares, counts = map(list, zip(*group, strict=True))
                adamw(
                    parameters,
                    gradients,
                    means,
                    squares,
                    [],
                    counts,
                    fused=True,
                    capturable=self.device.type == "cuda",
                    grad_scale=divisor,
                    lr=rate,
                    weight_decay=decay,
                    beta1=0.9,
                    beta2=0.999,
                    eps=1e-8,
                    amsgrad=False,
                    maximize=False,
                )

    def state(self) -> list[Tensor]:
        return [
            *self.parameters,
            *self.model.buffers(),
            *self.means,
            *self.squares,
            *self.counts,
            self.finite,
        ]


class Graphed(Updater):
    """Records the step as one CUDA graph and replays it, so all batches must have the shapes of the first."""

    graph: "torch.cuda.CUDAGraph | None" = None

    def __call__(self, batch: Any) -> Tensor:
        if self.graph is None:
            self.batch = self.on_device(batch)
            self.graph = self._record()
        for name, recorded, given in zip(batch._fields, self.batch, batch, strict=True):
            if getattr(given, "shape", given) != getattr(recorded, "shape", recorded):
                raise ValueError(f"a CUDA graph needs batches of one shape, but '{name}' has changed")
            if isinstance(recorded, Tensor):
                recorded.copy_(given, non_blocking=True)
        self.graph.replay()
        return self.loss.clone()

    def _record(self) -> "torch.cuda.CUDAGraph":
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self.rehearse(self.batch)
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream):  # records the kernels without running them
            self.loss = self.update(self.batch)
        return graph


class GraphedStep(Graphed, Step):
    """One model's step on a GPU."""


def step_for(model: nn.Module, recipe: Recipe) -> Step:
    """The fastest step for the device that the model is on."""
    return (GraphedStep if next(model.parameters()).is_cuda else Step)(model, recipe)
