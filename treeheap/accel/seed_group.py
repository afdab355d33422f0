"""Training several seeds of one translator at once, as a group, because one model leaves a GPU mostly idle.

The seeds share nothing but the device. Each has its own step, with its own CUDA graph, stream and random
generator, so any model can be trained in a group.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from treeheap.accel.cuda_graph import step_for
from treeheap.accel.swap import for_training
from treeheap.text.batches import Batch
from treeheap.training.randomness import global_generator
from treeheap.training.step import Recipe, Step
from treeheap.translation.translator import Translator

MOST_SEEDS = 16  # PyTorch hands out 32 streams in rotation, and two graphs must not get the same one
MOST_BYTES = 18 * 10**9  # leaves room under 20 GB for the CUDA context and for scoring
SHARE_OF_FREE_MEMORY = 0.8
# The weights, Adam's two moments, the best epoch's weights, their cast and aligned forms, the gradients, and
# the warm-up's backup of the first three.
COPIES_OF_WEIGHTS = 9
# What the backward pass keeps, its temporaries, and the same again in the graph's private pool.
COPIES_OF_ACTIVATIONS = 3

Model = TypeVar("Model", bound=nn.Module)


def start_group(
    seeds: Sequence[int], build: Callable[[], Model], recipe: Recipe
) -> tuple[list[Model], list[Step]]:
    """Build a plain model for each seed, and the step that trains it.

    A seed draws the same random numbers, for its weights and then for dropout, in any group or alone.
    """
    models, steps = [], []
    for seed in seeds:
        torch.manual_seed(seed)
        models.append(model := build())
        generator = global_generator(next(model.parameters()).device)
        steps.append(step_for(model, recipe, generator.clone_state() if len(seeds) > 1 else None))
    return models, steps


def group_size(seeds: int, device: torch.device, build: Callable[[], Translator], batch: Batch) -> int:
    """How many of `seeds` to train at once, so that there are as few groups as fit, of nearly equal size.

    `build` makes one of the models on the device. It is called only if a group is possible at all.
    """
    if seeds == 1 or not (room := room_for_seeds(device)) or not seeds_stay_apart(device):
        return 1
    groups = math.ceil(seeds / min(MOST_SEEDS, max(1, room // bytes_per_seed(build(), batch))))
    return math.ceil(seeds / groups)


def room_for_seeds(device: torch.device) -> int:
    """The bytes that a group may use. On a CPU this is zero, because one seed already keeps a core busy."""
    if device.type != "cuda":
        return 0
    torch.cuda.empty_cache()
    return min(MOST_BYTES, int(SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]))


def bytes_per_seed(model: Translator, batch: Batch) -> int:
    """A generous estimate of the memory that training one seed needs, from one forward pass in fp32."""
    kept = {}

    def measure(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(measure, lambda tensor: tensor):
        for_training(model)(batch.to(model.device))
    weights = sum(parameter.nbytes for parameter in model.parameters())
    return COPIES_OF_WEIGHTS * weights + COPIES_OF_ACTIVATIONS * sum(kept.values())


@cache
def seeds_stay_apart(device: torch.device) -> bool:
    """Whether two tiny models with dropout learn together what each learns alone. If not, this warns.

    That depends on how PyTorch ties generators to CUDA graphs, which has changed between its versions.
    """
    try:
        torch.testing.assert_close(_trial([0, 1], device), _trial([0], device) + _trial([1], device))
    except (AssertionError, RuntimeError) as error:
        warnings.warn(f"the seeds take turns, because a trial of two at once failed: {error}", stacklevel=2)
        return False
    return True


def _trial(seeds: Sequence[int], device: torch.device) -> list[Tensor]:
    """Each seed's losses in a few steps."""
    batch = _TrialBatch(torch.ones(64, device=device))
    _, steps = start_group(seeds, lambda: _TrialModel().to(device), Recipe())
    losses = [[step.launch(batch) for step in steps] for _ in range(4)]
    for step in steps:
        step.wait()
    return list(map(torch.stack, zip(*losses, strict=True)))


class _TrialBatch(NamedTuple):
    inputs: Tensor


class _TrialModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(64))

    def forward(self, batch: _TrialBatch) -> Tensor:
        return F.dropout(self.weight * batch.inputs).sum()
