"""Compiling the parts of a training step that consist of many small kernels, where that pays."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from treeheap.accel import layers
from treeheap.accel.cuda_graph import warm_up
from treeheap.accel.loss import aligned
from treeheap.accel.swap import Replacements, for_training
from treeheap.nn.recurrent import Recurrence
from treeheap.training.step import Step
from treeheap.translation.decoders import FeedingDecoder, TiedDecoder
from treeheap.translation.encoders.flat import MixedLeaves
from treeheap.translation.encoders.lifting import MixedTreeEncoder, RootEncoder, TreeEncoder
from treeheap.translation.translator import Translator

# On an H100, compiling a model takes 12 to 38 s, and saves about 1 ms in each step of each seed.
FEWEST_STEPS_THAT_PAY = 25_000

# The method to compile in each class. None of them loops over a sentence, since the compiler unrolls loops.
METHODS: Mapping[type[nn.Module], str] = {
    FeedingDecoder: "advance",
    TiedDecoder: "features_of",
    Recurrence: "forward",
    layers.TrainingScoredRead: "forward",
    TreeEncoder: "forward",
    RootEncoder: "forward",
    MixedTreeEncoder: "forward",
    MixedLeaves: "forward",
}


def pays(device: torch.device, steps: int) -> bool:
    """Whether to compile for so many steps of all seeds together. A CPU's batches vary in shape, so never."""
    return device.type == "cuda" and steps >= FEWEST_STEPS_THAT_PAY


def compile_steps(steps: Sequence[Step], batch: Any) -> None:
    """Give each step a compiled copy of its model, for batches with the shapes of `batch`.

    If compiling fails, as on a machine with no compiler, this warns, and the steps stay as they were.
    """
    for step in steps:
        uncompiled, step.model = step.model, for_training(step.model, _compiled_classes())
        try:
            from torch._functorch import config  # private, so it is imported where a failure is caught

            # A step computes its gradients outside autocast, and the compiler must be told so.
            with step.at_work(), config.patch(backward_pass_autocast="off"):
                warm_up(step, step.on_device(batch), times=1)
        except Exception as error:  # the compiler and its tools raise many kinds
            step.model = uncompiled
            reason = str(error).partition("\n")[0]
            warnings.warn(f"training without torch.compile, which failed: {reason}", stacklevel=2)
            return
        finally:
            step.wait()


def _loss(model: Translator, features: Tensor, expected: Tensor) -> Tensor:
    logits = F.linear(features, *aligned(model.decoder.output.weight, model.decoder.output.bias))
    return F.cross_entropy(logits, expected, ignore_index=model.decoder.vocabulary.pad)


@cache
def _compiled_classes() -> Replacements:
    """A subclass of each class, with its method compiled. All seeds share these, so each is compiled once."""

    def subclass(base: type[nn.Module], name: str, method: Any) -> type[nn.Module]:
        # With `fallback_random`, dropout draws the same numbers as without compiling.
        compiled = torch.compile(method, dynamic=False, options={"fallback_random": True})
        return type(f"Compiled{base.__name__}", (base,), {name: compiled})

    found = {base: subclass(base, name, getattr(base, name)) for base, name in METHODS.items()}
    return found | {layers.TrainingTranslator: subclass(layers.TrainingTranslator, "loss", _loss)}
