"""S3-WMT-LEARNED-FOLD-C01: does a decoder that can see the leaves use a learned tree's inner nodes?"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from araflow.run import Run
from treeheap.experiments.shared import merging
from treeheap.experiments.shared.merging import Learned, MergingSettings, merged_pairs
from treeheap.experiments.shared.translation import Trained, intervene, seeds_experiment
from treeheap.frontier import Route
from treeheap.read import Memory
from treeheap.text.batches import Batch
from treeheap.translation.encoders.merging import LearnedTreeEncoder
from treeheap.translation.scoring import Variant


def _audit(trained: Trained, settings: MergingSettings, run: Run) -> dict[str, Any]:
    merging.plot_worth_of_source(trained, run)
    learned = merging.learned_route(trained, settings, run)
    if not (learned and isinstance(learned.encoder, LearnedTreeEncoder)):
        return {}

    def variants(batch: Batch) -> Iterator[Variant]:
        leaves, merged = learned.encoder.merge(batch.source)
        yield Variant("leaves_only", leaves)
        yield Variant("root_only", Memory(merged.frontier.states, merged.frontier.valid))
        yield from merging.route_swaps(learned, batch.source, settings.random_routes)

    interventions = intervene(trained, variants)
    merging.plot_damage(run, "Cost of hiding part of the tree, or of building another", interventions)
    inner = _inner_attention(trained)
    run.plot("Where the decoder looks", ["leaves", "inner nodes"], [1 - inner, inner], kind="bars")
    source = trained.test.source.to(trained.model.device)
    permuted = _permuted(source, trained.corpus.vocabulary.pad, run.seed)
    return {
        **interventions,
        "inner_attention": inner,
        "miscovered_tokens": merging.miscovered_tokens(learned.encoder, source),
        "routes": _variety(learned, source, permuted, None),
        "untrained_routes": _variety(learned, source, permuted, learned.untrained),
    }


experiment = seeds_experiment(MergingSettings, _audit)


def _inner_attention(trained: Trained) -> float:
    """The share of attention that inner nodes get, averaged over real target tokens."""
    scored = zip(trained.scorer.batches, trained.scorer.read_weights, strict=True)
    shares = [weights[:, batch.source.shape[1] :].sum(1) for batch, weights in scored]  # leaves come first
    return torch.cat(shares).double().mean().item()


def _permuted(source: Tensor, pad: int, seed: int) -> Tensor:
    """Each sentence's tokens in a random order, with the padding still last."""
    keys = torch.rand(source.shape, generator=torch.Generator().manual_seed(seed)).to(source.device)
    return source.gather(1, (keys + (source == pad)).argsort(1))


def _variety(learned: Learned, source: Tensor, permuted: Tensor, route: Route | None) -> dict[str, float]:
    """How much a route depends on the sentence.

    `distinct` is the number of different merge orders, divided by the number of sentences. `changed` is the
    share of sentences whose merge order changes when their tokens are permuted.
    """
    pairs, after = (merged_pairs(learned.encoder, ids, route) for ids in (source, permuted))
    return {
        "distinct": len(pairs.unique(dim=0)) / len(pairs),
        "changed": (pairs != after).any(1).double().mean().item(),
    }
