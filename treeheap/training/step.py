"""One training step: compute the loss and its gradients, clip them, and apply AdamW.

A step never reads a value back from the device, so on a GPU it does not wait for the kernels to finish.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from treeheap.descent import Adam
from treeheap.training.randomness import drawing_from

WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Recipe:
    """The settings of the optimiser, and the precision of the forward pass."""

    lr: float = 0.002
    weight_decay: float = 0.01
    clip: float = 1.0
    """The largest norm that all gradients together may have."""
    bf16: bool = False
    cosine_steps: int | None = None
    """The length of a cosine schedule with a linear warm-up, or None for a constant learning rate."""
    decay_vectors: bool = True
    """Whether weight decay also applies to biases and gains. A strong decay would hold them near 0."""

    def rate(self, taken: Tensor) -> Tensor | float:
        """The learning rate after `taken` steps. It stays on the device, so a CUDA graph can update it."""
        if self.cosine_steps is None:
            return self.lr
        warmed = ((taken + 1) / (WARM_UP_SHARE * self.cosine_steps)).clamp(max=1)
        return self.lr * warmed * (1 + (math.pi * (taken / self.cosine_steps).clamp(max=1)).cos()) / 2


class Step:
    """Trains a model whose `forward` takes a batch and returns the loss. A batch is any named tuple.

    Dropout draws from `generator`, or from PyTorch's global one if that is None.
    """

    def __init__(self, model: nn.Module, recipe: Recipe, generator: torch.Generator | None = None) -> None:
        self.model = model
        self.recipe = recipe
        self.generator = generator
        self.parameters: list[Tensor] = [each for each in model.parameters() if each.requires_grad]
        self.device = self.parameters[0].device
        self.optimiser = Adam(self.parameters, recipe.lr, recipe.weight_decay, recipe.decay_vectors)
        self.finite = torch.ones((), dtype=torch.bool, device=self.device)
        """Whether every gradient so far was finite."""

    def __call__(self, batch: Any) -> Tensor:
        """Learn from one batch. Returns the loss before the update."""
        loss = self.launch(batch)
        self.wait()
        return loss

    def launch(self, batch: Any) -> Tensor:
        """Start to learn from one batch. Call `wait` before you use the loss or the weights."""
        with self.at_work():
            return self.update(self.on_device(batch))

    def at_work(self) -> AbstractContextManager[None]:
        """The context for all of this step's work on the device. Call `wait` after it."""
        return drawing_from(self.generator)

    def wait(self) -> None:
        """Make later work on the device wait for the launched steps. Here it does so anyway."""

    def on_device(self, batch: Any) -> Any:
        return batch._make(x.to(self.device, copy=True) if isinstance(x, Tensor) else x for x in batch)

    def update(self, batch: Any) -> Tensor:
        """Learn from a batch that is already on the device."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.bf16):
            loss = self.model(batch)
        self._descend(torch.autograd.grad(loss, self.parameters, allow_unused=True))
        return loss.detach()

    @torch.no_grad()
    def _descend(self, gradients: Sequence[Tensor | None]) -> None:
        """Clip and apply the gradients: one for each parameter, or None where the loss does not use it."""
        gradients = [None if gradient is None else gradient.contiguous() for gradient in gradients]
        used = {index: gradient for index, gradient in enumerate(gradients) if gradient is not None}
        norm = nn.utils.get_total_norm(list(used.values()))
        self.finite &= norm.isfinite()
        divisor = ((norm + 1e-6) / self.recipe.clip).clamp(min=1).float()
        taken = self.optimiser.counts[min(used)]  # an unused parameter's count does not advance
        self.optimiser.apply(gradients, self.recipe.rate(taken), divisor)

    def state(self) -> list[Tensor]:
        """Every tensor that `update` changes."""
        return [*self.optimiser.state(), *self.model.buffers(), self.finite]
