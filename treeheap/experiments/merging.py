"""What the two studies of learned merges share: one trained model, and measurements of its route."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor

from araflow.run import Run
from treeheap import frontier, scoring
from treeheap.experiments.translation import Trained, TranslationSettings, train_and_score
from treeheap.frontier import Route
from treeheap.merging_models import EncoderName, FrontierEncoder, build_merging_model
from treeheap.scoring import Variant
from treeheap.text.batches import Vocabulary
from treeheap.translator import Translator


class MergingSettings(TranslationSettings):
    model: EncoderName
    keep: PositiveInt = 4
    """The vectors that a frontier, or flat_k, hands to the decoder."""
    bounded: bool = False
    """Whether the leaves go through tanh."""
    random_routes: PositiveInt = 1
    """How many are swapped into a learned checkpoint."""


class Learned(NamedTuple):
    encoder: FrontierEncoder
    untrained: Route  # its scorer as it was before training


def train_merging_model(settings: MergingSettings, run: Run) -> tuple[Trained, Learned | None]:
    learned = None

    def build(vocabulary: Vocabulary) -> Translator:
        nonlocal learned
        model = build_merging_model(settings.model, vocabulary, settings.dim, settings.keep, settings.bounded)
        if isinstance(model.encoder, FrontierEncoder) and model.encoder.learned:
            learned = Learned(model.encoder, copy.deepcopy(model.encoder.learned).eval().to(run.device))
        return model

    trained = train_and_score(settings, run, build)
    run.plot(
        "What the source is worth",
        [""],
        [trained.metrics["source_shuffle"]["damage"]],
        kind="bars",
        y_label="rise in NLL with another sentence's source",
    )
    return trained, learned


def rival_routes(learned: Learned, source: Tensor, random_routes: int) -> dict[str, Route]:
    valid = source != learned.encoder.leaves.pad
    return {
        "fixed_route": frontier.fixed_route,
        **{f"random_route/{k}": frontier.random_route(source, valid, k) for k in range(random_routes)},
        "untrained_route": learned.untrained,
    }


def route_swaps(trained: Trained, learned: Learned, source: Tensor, random_routes: int) -> Iterator[Variant]:
    for name, route in rival_routes(learned, source, random_routes).items():
        yield Variant(name, learned.encoder(source, route), trained.model.reader)


@torch.no_grad()
def merged_pairs(encoder: FrontierEncoder, source: Tensor, route: Route | None = None) -> Tensor:
    return encoder.merge(source, route)[1].pairs


def miscovered_tokens(encoder: FrontierEncoder, source: Tensor) -> int:
    """The tokens that the final nodes do not hold exactly once, and the padding that they hold at all."""
    wrong = 0
    for part in source.split(scoring.BATCH_SIZE):
        valid = part != encoder.leaves.pad
        wrong += int((frontier.coverage(merged_pairs(encoder, part), valid).sum(1) != valid).sum())
    return wrong


def plot_damage(run: Run, title: str, interventions: dict[str, Any]) -> None:
    """One bar for each intervention; the mean for one with several variants."""
    damages = [torch.tensor(found["damage"]).mean().item() for found in interventions.values()]
    run.plot(title, interventions, damages, kind="bars", y_label="rise in test NLL")
