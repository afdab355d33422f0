"""What the three studies of merging encoders share: checking a model's frontier, and measuring its route."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional as F

from araflow.run import Run
from treeheap import frontier
from treeheap.accel.swap import for_inference
from treeheap.experiments.shared.settings import TranslationSettings
from treeheap.experiments.shared.translation import Trained, intervene
from treeheap.frontier import NO_MERGE, Route
from treeheap.translation import scoring
from treeheap.translation.encoders.merging import FrontierEncoder
from treeheap.translation.registry import MergingSpec
from treeheap.translation.scoring import Variant


class FrontierSettings(TranslationSettings):
    random_routes: PositiveInt = 1
    """How many different random routes are tried in place of a learned one."""


class MergingSettings(MergingSpec, FrontierSettings):
    pass


class Learned(NamedTuple):
    """A trained encoder that has a learned route."""

    encoder: FrontierEncoder
    untrained: Route  # the encoder's route, with the weights that it had before training


def learned_route(trained: Trained, settings: FrontierSettings, run: Run) -> Learned | None:
    """None unless the model has a learned route."""
    if not (isinstance(encoder := trained.fast_model.encoder, FrontierEncoder) and encoder.learned):
        return None
    torch.manual_seed(run.seed)
    untrained = settings.build(trained.corpus.vocabulary).get_submodule("encoder.learned")
    return Learned(encoder, for_inference(untrained.to(run.device)))


def plot_worth_of_source(trained: Trained, run: Run) -> None:
    run.plot(
        "What the source is worth",
        [""],
        [trained.metrics["source_shuffle"]["damage"]],
        kind="bars",
        y_label="rise in NLL with another sentence's source",
    )


def rival_routes(learned: Learned, source: Tensor, random_routes: int) -> dict[str, Route]:
    """The routes that a learned one is compared with, by name."""
    valid = source != learned.encoder.leaves.pad
    return {
        "fixed_route": frontier.fixed_route,
        **{f"random_route/{k}": frontier.random_route(source, valid, k) for k in range(random_routes)},
        "untrained_route": learned.untrained,
    }


def route_swaps(learned: Learned, source: Tensor, random_routes: int) -> Iterator[Variant]:
    """A variant for each rival route, in which the trained encoder follows that route instead of its own."""
    for name, route in rival_routes(learned, source, random_routes).items():
        yield Variant(name, learned.encoder(source, route))


@torch.no_grad()
def merged_pairs(encoder: FrontierEncoder, source: Tensor, route: Route | None = None) -> Tensor:
    return encoder.merge(source, route)[1].pairs


def miscovered_tokens(encoder: FrontierEncoder, source: Tensor) -> int:
    """Counts the tokens that are not in exactly one final node, and the padding that is in any."""
    wrong = 0
    for part in source.split(scoring.BATCH_SIZE):
        valid = part != encoder.leaves.pad
        wrong += int((frontier.coverage(merged_pairs(encoder, part), valid).sum(1) != valid).sum())
    return wrong


def plot_damage(run: Run, title: str, interventions: dict[str, Any]) -> None:
    """Plot one bar for each intervention. If it has several variants, the bar is their mean."""
    damages = [torch.tensor(found["damage"]).mean().item() for found in interventions.values()]
    run.plot(title, interventions, damages, kind="bars", y_label="rise in test NLL")


def audit_frontier(trained: Trained, settings: FrontierSettings, run: Run) -> dict[str, Any]:
    """Check that the model's frontier is sound, and measure what its route is worth."""
    plot_worth_of_source(trained, run)
    learned = learned_route(trained, settings, run)
    encoder, source = trained.fast_model.encoder, trained.test.source.to(trained.fast_model.device)
    with torch.no_grad():
        most_vectors = max(int(encoder(part).valid.sum(1).max()) for part in source.split(scoring.BATCH_SIZE))
    found: dict[str, Any] = {"most_vectors": most_vectors}
    if isinstance(encoder, FrontierEncoder):
        found["miscovered_tokens"] = miscovered_tokens(encoder, source)
        if not learned:  # padding changes rounding, which may rightly tip a learned route's near ties
            found["moved_by_padding"] = _moved_by_padding(encoder, source)
    if learned:
        swaps = intervene(trained, lambda batch: route_swaps(learned, batch.source, settings.random_routes))
        plot_damage(run, "Cost of swapping another route into the learned checkpoint", swaps)
        _draw_first_sentence(trained, learned, source[:1], run)
        found |= swaps | {"agreement": _agreement(learned, source)}
    return found


def _moved_by_padding(encoder: FrontierEncoder, source: Tensor) -> int:
    """Counts the sentences whose merges change when one more column of padding is added."""
    pairs = merged_pairs(encoder, source)
    wider = merged_pairs(encoder, F.pad(source, (0, 1), value=encoder.leaves.pad))
    return int((wider[:, : pairs.shape[1]] != pairs).any(1).sum())


def _agreement(learned: Learned, source: Tensor) -> dict[str, float]:
    """For each rival route, the share of steps at which it merges the same pair number as the learned one.

    Each route follows its own earlier merges. `chance` is what a uniformly random choice would get.
    """
    own = merged_pairs(learned.encoder, source)
    real = own != NO_MERGE
    found = {
        name.partition("_")[0]: (merged_pairs(learned.encoder, source, route) == own)[real]
        for name, route in rival_routes(learned, source, 1).items()
    }
    tokens = (source != learned.encoder.leaves.pad).sum(1, keepdim=True)
    found["chance"] = 1 / (tokens - 1 - torch.arange(own.shape[1], device=own.device))[real]
    return {name: shares.double().mean().item() for name, shares in found.items()}


def _draw_first_sentence(trained: Trained, learned: Learned, source: Tensor, run: Run) -> None:
    source = source[source != learned.encoder.leaves.pad][None]
    valid = torch.ones_like(source, dtype=torch.bool)
    rows = {}
    for name, route in {"learned_route": None, **rival_routes(learned, source, 1)}.items():
        held = frontier.coverage(merged_pairs(learned.encoder, source, route), valid)[0]
        rows[name.partition("_")[0]] = (held.argmax(0) + 1).tolist()
    pieces = trained.corpus.labels(source[0].tolist())
    run.heatmap("Which frontier node holds each token of the first test sentence", rows, pieces)
