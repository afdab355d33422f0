"""The training loop with early stopping, for one model or for several that take their steps together."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from treeheap.training.step import Step


class Epoch(NamedTuple):
    number: int  # from 1
    train_loss: float  # the mean over its batches
    valid_loss: float


@dataclass
class Trainee:
    """A model in training, with its own batches and validation, and the best epoch that it has had."""

    step: Step
    batches: Callable[[], Iterable[Any]]
    """Called at the start of each epoch."""
    validate: Callable[[], float]
    after_epoch: Callable[[Epoch], object]
    best: Epoch = field(default=Epoch(0, math.nan, math.inf), init=False)
    best_weights: dict[str, Any] = field(default_factory=dict, init=False)

    def end_epoch(self, number: int, train_loss: float) -> None:
        self.step.model.eval()
        epoch = Epoch(number, train_loss, self.validate())
        self.after_epoch(epoch)
        if number == 1 or epoch.valid_loss < self.best.valid_loss:
            self.best, self.best_weights = epoch, copy.deepcopy(self.step.model.state_dict())


def train_together(
    trainees: Sequence[Trainee],
    *,
    epochs: int,
    patience: int,
    after_step: Callable[[int], object] = lambda steps: None,
) -> None:
    """Train each model until `patience` epochs in a row have not lowered its validation loss.

    Each model is left with the weights of its best epoch. If its first validation loss is NaN, that epoch
    stays its best. The models' steps are launched in turn, so a GPU can run them at the same time.
    """
    if min(epochs, patience) < 1:
        raise ValueError(f"epochs and patience must be at least 1, not {epochs} and {patience}")
    steps = 0
    for number in range(1, epochs + 1):
        if not (active := [each for each in trainees if number - each.best.number <= patience]):
            break
        for each in active:
            each.step.model.train()
        losses = []
        for batches in zip(*(each.batches() for each in active), strict=True):
            losses.append([each.step.launch(batch) for each, batch in zip(active, batches, strict=True)])
            after_step(steps := steps + 1)
        for each, own_losses in zip(active, zip(*losses, strict=True), strict=True):
            each.step.wait()
            each.end_epoch(number, torch.stack(own_losses).mean().item())
    for each in trainees:
        each.step.model.load_state_dict(each.best_weights)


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
    """`train_together` for one model. Returns its best epoch."""
    trainee = Trainee(step, batches, validate, after_epoch)
    train_together([trainee], epochs=epochs, patience=patience, after_step=after_step)
    return trainee.best
