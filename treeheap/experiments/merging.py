"""What the studies of learned merges share: one trained model, and measurements of its route."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor

from araflow.run import Run
from treeheap import frontier
from treeheap.experiments.settings import TranslationSettings
from treeheap.experiments.translation import Trained, train_and_score
from treeheap.frontier import Route
from treeheap.text.batches import Vocabulary
from treeheap.translation import scoring
from treeheap.translation.merging_models import EncoderName, FrontierEncoder, build_merging_model
from treeheap.translation.scoring import Variant
from treeheap.translation.translator import Translator


class FrontierSettings(TranslationSettings):
    keep: PositiveInt = 4
    """The vectors that a frontier, or segment means, hand to the decoder."""
    random_routes: PositiveInt = 1
    """How many are swapped into a learned checkpoint."""


class MergingSettings(FrontierSettings):
    model: EncoderName
    bounded: bool = False
    """Whether the leaves go through tanh."""

    def build(self, vocabulary: Vocabulary) -> Translator:
        return build_merging_model(self.model, vocabulary, self.dim, self.keep, self.bounded)


class Learned(NamedTuple):
    encoder: FrontierEncoder
    untrained: Route  # its scorer as it was before training


def train_merging_model(settings: FrontierSettings, run: Run) -> tuple[Trained, Learned | None]:
    trained, learned = train_and_score(settings, run), None
    if isinstance(encoder := trained.model.encoder, FrontierEncoder) and encoder.learned:
        torch.manual_seed(run.seed)
        untrained = settings.build(trained.corpus.vocabulary).get_submodule("encoder.learned")
        learned = Learned(encoder, untrained.eval().to(run.device))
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
