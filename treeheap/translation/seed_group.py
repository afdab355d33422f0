"""Several seeds of one translator as one batched model. A GPU is mostly idle in a single model's step.

Each seed keeps its own weights, batches, clipping and optimiser. They share kernel launches, and no number.
"""

import math
from collections.abc import Sequence
from itertools import islice
from typing import cast

import torch
from torch import Tensor, nn

from treeheap.hardware import in_working_precision
from treeheap.step import Graphed, Step, Updater
from treeheap.text.batches import Batch
from treeheap.train import JointStep, in_turn
from treeheap.translation.translator import Translator

MOST_BYTES = 18 * 10**9  # leaves room under 20 GB for the CUDA context and for scoring
SHARE_OF_FREE_MEMORY = 0.8
# Weights, two moments, the best epoch, the stack, gradients, and a rehearsal's backup of the first three.
COPIES_OF_WEIGHTS = 9
# What the backward pass keeps, its temporaries, and the same again in the graph's private pool.
COPIES_OF_ACTIVATIONS = 3


class _Features(nn.Module):
    """`functional_call` can only call a `forward`."""

    def __init__(self, model: Translator) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> Tensor:
        return self.model.features(batch)


class GroupStep(Updater):
    """Takes a `Batch.stack` and returns a loss for each seed. The models must draw no random numbers.

    Encoder and decoder run once, over stacked weights. The output layer fills a device by itself, so it runs
    seed by seed, which spares copying half of the weights.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.device = steps[0].device
        self.models = [cast(Translator, step.model) for step in steps]
        self.template = _Features(self.models[0])

    def state(self) -> list[Tensor]:
        return [tensor for step in self.steps for tensor in step.state()]

    def update(self, batch: Batch) -> Tensor:
        def features(weights: dict[str, Tensor], own: Batch) -> Tensor:
            return torch.func.functional_call(self.template, weights, (own,))

        axes = Batch._make([*(0 for _ in batch[:-1]), (None,) * len(batch.rows_per_step)])
        with self.steps[0].autocast():
            stacked = torch.vmap(features, in_dims=(0, axes))(self._stacked_weights(), batch)
            losses = torch.stack(
                [model.loss(*own) for model, *own in zip(self.models, stacked, batch.expected, strict=True)]
            )
        parameters = [parameter for step in self.steps for parameter in step.parameters]
        gradients = iter(torch.autograd.grad(losses.sum(), parameters, allow_unused=True))
        for step in self.steps:
            step.descend(list(islice(gradients, len(step.parameters))))
        return losses.detach()

    def _stacked_weights(self) -> dict[str, Tensor]:
        stacked = {}
        for path, module in self.models[0].named_modules():
            if module is not self.models[0].decoder.output:
                for name, _ in module.named_parameters(path, recurse=False):
                    weights = torch.stack([model.get_parameter(name) for model in self.models])
                    is_linear = isinstance(module, nn.Linear)
                    stacked[f"model.{name}"] = in_working_precision(weights) if is_linear else weights
        return stacked


class GraphedGroupStep(Graphed, GroupStep):
    """All seeds' steps as one CUDA graph."""


def as_one_model(steps: Sequence[Step]) -> JointStep:
    """For `train_together`. Several seeds need fixed batches."""
    if len(steps) == 1:
        return in_turn(steps)
    step = (GraphedGroupStep if isinstance(steps[0], Graphed) else GroupStep)(steps)
    return lambda batches: step(Batch.stack(batches))


def bytes_per_seed(model: Translator, batch: Batch) -> int:
    """A generous estimate of what training needs, from one forward pass in fp32."""
    kept = {}

    def measure(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(measure, lambda tensor: tensor):
        model(batch.to(model.device))
    weights = sum(parameter.nbytes for parameter in model.parameters())
    return COPIES_OF_WEIGHTS * weights + COPIES_OF_ACTIVATIONS * sum(kept.values())


def room_for_seeds(device: torch.device) -> int:
    """In bytes. Zero on a CPU: one seed keeps a core busy, and a group would only add padding."""
    if device.type != "cuda":
        return 0
    torch.cuda.empty_cache()
    return min(MOST_BYTES, int(SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]))


def group_size(seeds: int, room: int, per_seed: int) -> int:
    """The fewest groups that fit, made as even as can be."""
    groups = math.ceil(seeds / max(1, room // per_seed))
    return math.ceil(seeds / groups)
