"""What every study of a lifting tree measures: where READ stops, and whether FOLD can be undone."""

from typing import Any, cast

import torch

from araflow.run import Run
from treeheap import heap
from treeheap.experiments.shared.translation import Trained, intervene
from treeheap.scored_read import ScoredRead
from treeheap.translation import scoring
from treeheap.translation.encoders.lifting import TreeEncoder
from treeheap.translation.interventions import forced_to_leaves


def audit_tree(trained: Trained, run: Run) -> dict[str, Any]:
    levels = heap.by_depth(trained.scorer.mean_read_weights(), 0)
    stop_mass = [mass.sum().item() for mass in levels]
    run.plot(
        "Stop mass by depth",
        map(str, range(len(levels))),
        stop_mass,
        kind="bars",
        x_label="depth (0 is the root)",
        y_label="share of the mass",
    )
    _draw_first_sentence(trained, run)
    return {"stop_mass": stop_mass, "closure_mse": _closure_mse(trained)}


def audit_scored_read(trained: Trained, run: Run) -> dict[str, Any]:
    """`audit_tree`, and what it costs to force READ to the leaves. Empty for a model with no tree."""
    if not isinstance(read := trained.fast_model.reader, ScoredRead):
        return {}
    forced = scoring.Variant("force_leaf", reader=forced_to_leaves(read))
    return audit_tree(trained, run) | intervene(trained, lambda batch: [forced])


@torch.no_grad()
def _closure_mse(trained: Trained) -> float:
    """The mean squared error of the embeddings that UNFOLD recovers, over all test tokens but padding."""
    encoder, errors = cast(TreeEncoder, trained.fast_model.encoder), []
    for source in trained.test.source.to(trained.model.device).split(scoring.BATCH_SIZE):
        lifted, _ = encoder.fold(source)
        error = encoder.embeddings_from(lifted) - encoder.embedding(encoder.fill(source))
        errors.append(error[lifted.valid].double().square().mean(1))
    return torch.cat(errors).mean().item()


def _draw_first_sentence(trained: Trained, run: Run) -> None:
    levels = heap.by_depth(scoring.Scorer(trained.fast_model, trained.test.first(1)).mean_read_weights(), 0)
    rows = {f"depth {depth}": mass.tolist() for depth, mass in enumerate(levels)}
    pieces = trained.corpus.labels([*trained.examples[0].source_ids, trained.corpus.vocabulary.eos])
    empty_leaves = [""] * (len(levels[-1]) - len(pieces))
    run.heatmap("Where READ stops in the first test sentence", rows, pieces + empty_leaves)
