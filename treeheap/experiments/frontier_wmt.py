"""S3-WMT-FRONTIER-C01: when the decoder may read only K vectors, do learned merges choose them best?"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from araflow.run import Run
from treeheap import frontier
from treeheap.experiments import merging
from treeheap.experiments.merging import FrontierSettings, Learned, MergingSettings, merged_pairs
from treeheap.experiments.translation import Trained, intervene
from treeheap.frontier import NO_MERGE
from treeheap.translation import scoring
from treeheap.translation.merging_models import FrontierEncoder


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    return train_and_audit(MergingSettings.model_validate(params), run)


def train_and_audit(settings: FrontierSettings, run: Run) -> dict[str, Any]:
    trained, learned = merging.train_merging_model(settings, run)
    encoder, source = trained.model.encoder, trained.test.source.to(trained.model.device)
    with torch.no_grad():
        most_vectors = max(int(encoder(part).valid.sum(1).max()) for part in source.split(scoring.BATCH_SIZE))
    found = trained.metrics | {"most_vectors": most_vectors}
    if isinstance(encoder, FrontierEncoder):
        found["miscovered_tokens"] = merging.miscovered_tokens(encoder, source)
        if not learned:  # a scorer's near ties may turn on rounding; a rule's choices may not
            found["moved_by_padding"] = _moved_by_padding(encoder, source)
    if learned:
        swaps = intervene(
            trained, lambda batch: merging.route_swaps(trained, learned, batch.source, settings.random_routes)
        )
        merging.plot_damage(run, "Cost of swapping another route into the learned checkpoint", swaps)
        _draw_first_sentence(trained, learned, source[:1], run)
        found |= swaps | {"agreement": _agreement(learned, source)}
    return found


def _moved_by_padding(encoder: FrontierEncoder, source: Tensor) -> int:
    """The sentences whose merges change when their row is one column wider."""
    pairs = merged_pairs(encoder, source)
    wider = merged_pairs(encoder, F.pad(source, (0, 1), value=encoder.leaves.pad))
    return int((wider[:, : pairs.shape[1]] != pairs).any(1).sum())


def _agreement(learned: Learned, source: Tensor) -> dict[str, float]:
    """The share of merges at which another route, following its own history, picks the same pair number."""
    own = merged_pairs(learned.encoder, source)
    real = own != NO_MERGE
    found = {
        name.partition("_")[0]: (merged_pairs(learned.encoder, source, route) == own)[real]
        for name, route in merging.rival_routes(learned, source, 1).items()
    }
    tokens = (source != learned.encoder.leaves.pad).sum(1, keepdim=True)
    found["chance"] = 1 / (tokens - 1 - torch.arange(own.shape[1], device=own.device))[real]
    return {name: shares.double().mean().item() for name, shares in found.items()}


def _draw_first_sentence(trained: Trained, learned: Learned, source: Tensor, run: Run) -> None:
    source = source[source != learned.encoder.leaves.pad][None]
    valid = torch.ones_like(source, dtype=torch.bool)
    rows = {}
    for name, route in {"learned_route": None, **merging.rival_routes(learned, source, 1)}.items():
        held = frontier.coverage(merged_pairs(learned.encoder, source, route), valid)[0]
        rows[name.partition("_")[0]] = (held.argmax(0) + 1).tolist()
    pieces = trained.corpus.labels(source[0].tolist())
    run.heatmap("Which frontier node holds each token of the first test sentence", rows, pieces)
