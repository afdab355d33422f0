"""S2-LIFT-WMT-C01: does translation loss teach a decoder to read a lifting tree from the root down?"""

from collections.abc import Iterator
from typing import Any

import torch

from araflow.run import Batched, Run
from treeheap import heap, scoring
from treeheap.experiments.translation import Trained, TranslationSettings, intervene, train_and_score_seeds
from treeheap.interventions import tree_variants
from treeheap.lifting import leaves_for
from treeheap.models import ModelName, TreeEncoder, build_model
from treeheap.read import RecursiveRead


class LiftSettings(TranslationSettings):
    model: ModelName


@Batched
def experiment(params: dict[str, Any], runs: list[Run]) -> Iterator[dict[str, Any]]:
    settings = LiftSettings.model_validate(params)
    leaves = leaves_for(settings.width)
    models = train_and_score_seeds(
        settings, runs, lambda vocabulary: build_model(settings.model, vocabulary, settings.dim, leaves)
    )
    return map(_audit, models, runs)


def _audit(trained: Trained, run: Run) -> dict[str, Any]:
    encoder, read = trained.model.encoder, trained.model.reader
    if not (isinstance(encoder, TreeEncoder) and isinstance(read, RecursiveRead)):
        return trained.metrics

    stop_mass = _stop_mass(trained, read)
    run.plot(
        "Stop mass by depth",
        map(str, range(read.levels)),
        stop_mass,
        kind="bars",
        x_label="depth (0 is the root)",
        y_label="share of the mass",
    )
    _draw_first_sentence(trained, read, run)
    return {
        **trained.metrics,
        "stop_mass": stop_mass,
        "closure_mse": _closure_mse(trained, encoder),
        **intervene(
            trained, lambda batch: tree_variants(trained.model, batch.source, trained.donors[batch.rows])
        ),
    }


def _stop_mass(trained: Trained, read: RecursiveRead) -> list[float]:
    mass = scoring.mean_read_weights(trained.model, trained.test)
    return [mass[heap.level(depth)].sum().item() for depth in range(read.levels)]


@torch.no_grad()
def _closure_mse(trained: Trained, encoder: TreeEncoder) -> float:
    """Between the embedded and the unfolded leaves, over all real tokens of the test set."""
    errors = []
    for source in trained.test.source.to(trained.model.device).split(scoring.BATCH_SIZE):
        lifted, (leaves, *_) = encoder.fold(source)
        errors.append((encoder.lifting.unfold(lifted)[0] - leaves)[lifted.valid].double().square().mean(1))
    return torch.cat(errors).mean().item()


def _draw_first_sentence(trained: Trained, read: RecursiveRead, run: Run) -> None:
    mass = scoring.mean_read_weights(trained.model, trained.test.first(1))
    rows = {f"depth {depth}": mass[heap.level(depth)].tolist() for depth in range(read.levels)}
    ids = [*trained.examples[0].source_ids, trained.corpus.vocabulary.eos]
    pieces = [trained.corpus.tokeniser.id_to_piece(piece).replace("▁", " ").strip() for piece in ids]
    empty_leaves = [""] * (2 ** (read.levels - 1) - len(pieces))
    run.heatmap("Where READ stops in the first test sentence", rows, pieces + empty_leaves)
