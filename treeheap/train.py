"""The training loop, with early stopping."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch

from treeheap.step import Step


class Epoch(NamedTuple):
    number: int  # from 1
    train_loss: float  # the mean over its batches
    valid_loss: float


def train(
    step: Step,
    batches: Callable[[], Iterable[Any]],
    validate: Callable[[], float],
    *,
    epochs: int,
    patience: int,
    after_step: Callable[[int], object] = lambda steps: None,
    after_epoch: Callable[[Epoch], object] = lambda epoch: None,
) -> Epoch:
    """Stop after `patience` epochs without a lower validation loss, and leave the model at its best epoch.

    `batches` is called once an epoch. A model that diverges at once stays as it is, with a loss of NaN.
    """
    if min(epochs, patience) < 1:
        raise ValueError(f"epochs and patience must be at least 1, not {epochs} and {patience}")
    model, steps = step.model, 0
    best, best_weights = Epoch(0, math.nan, math.inf), {}
    for number in range(1, epochs + 1):
        model.train()
        losses = []
        for batch in batches():
            losses.append(step(batch))
            after_step(steps := steps + 1)
        model.eval()
        epoch = Epoch(number, torch.stack(losses).mean().item(), validate())
        after_epoch(epoch)
        if number == 1 or epoch.valid_loss < best.valid_loss:
            best, best_weights = epoch, copy.deepcopy(model.state_dict())
        elif number - best.number >= patience:
            break
    model.load_state_dict(best_weights)
    return best
