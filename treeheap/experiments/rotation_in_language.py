"""S1-ROT-LANG-C01: does predicting a missing word choose a rotation of the heap that holds its context?"""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from araflow.run import Run
from treeheap.accel import hardware
from treeheap.experiments.shared.corpora import CorpusSettings
from treeheap.gap_filling import GapBatch, GapFiller
from treeheap.leaf_orders import Kind, Rotation, draw_rotations, kept_edges, path_to, paths_kept
from treeheap.text import words
from treeheap.text.corpus import split_into_pools
from treeheap.text.words import Gaps
from treeheap.training.step import Recipe, Step

GAPS_AT_ONCE = 1024
STEPS_BETWEEN_POINTS = 20


class RotationSettings(CorpusSettings):
    """`vocabulary` counts whole words here. `Recipe` explains the optimiser's settings."""

    shuffled: bool = False
    """Whether the words of every sentence are put in a random order, in all pools."""
    scored_on: Literal["test", "valid"] = "test"
    sentences: PositiveInt
    """How many validation sentences are used, and how many are scored."""
    kinds: list[Kind] = Field(min_length=1)
    depths: list[NonNegativeInt] = Field(min_length=1)
    leaves: PositiveInt
    more_levels: list[PositiveInt]
    """The trained model is also scored on heaps that are deeper by each of these."""
    dim: PositiveInt
    hidden: PositiveInt
    temperature: PositiveFloat
    choosing_steps: PositiveInt
    """First all candidates train, together with the selector, at a constant learning rate."""
    choosing_batch: PositiveInt
    choosing_lr: PositiveFloat
    steps: PositiveInt
    """Then the winner trains alone, with a new optimiser and a cosine schedule."""
    batch: PositiveInt
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    clip: PositiveFloat


def experiment(params: dict[str, Any], run: Run) -> dict[str, Any]:
    settings = RotationSettings.model_validate(params)
    run.device, run.precision = "cpu", "fp32"
    hardware.keep_freed_memory()
    training, validation, scored = _load_gaps(settings, run)
    candidates = [
        rotation
        for kind in settings.kinds  # each kind has its own draws, so all arms that offer it offer the same
        for rotation in draw_rotations(kind, settings.leaves, settings.depths, random.Random(run.seed))
    ]
    torch.manual_seed(run.seed)
    orders, ids = torch.stack([each.order for each in candidates]), words.FIRST_WORD + settings.vocabulary
    chooser = GapFiller(orders, ids, settings.dim, settings.hidden, settings.temperature)
    model, finite = _train(chooser, training, settings, run)
    winner = candidates[int(chooser.mass.argmax())]

    losses = {"nll": _losses(model, winner.order, scored)}
    for levels in settings.more_levels:
        # A shuffle does not say how to order new levels, so validation text picks one of two ways.
        ways = (winner.deepened(levels, mirrored) for mirrored in (False, True))
        order = min(ways, key=lambda way: _losses(model, way, validation).mean().item())
        losses[f"nll_deeper_{levels}"] = _losses(model, order, scored)
    run.items(_by_sentence(losses, scored))
    counts = training.words.bincount(minlength=ids) + 1
    return {
        "finite": finite,
        "valid_nll": _losses(model, winner.order, validation).mean().item(),
        "unigram_nll": -(counts / counts.sum()).log()[scored.words].mean().item(),
        "mass": _mass_by_kind(candidates, chooser.mass.tolist()),
        "winner": _audit(winner, run),
    }


def _load_gaps(settings: RotationSettings, run: Run) -> list[Gaps]:
    """The gaps in the source side of the corpus: for training, for validation and for scoring."""

    def build(folder: Path) -> None:
        pools = split_into_pools(pair for part in settings.corpus for pair in part.read(run))
        vocabulary = words.commonest_words((source for source, _ in pools["train"]), settings.vocabulary)
        for name, pool in pools.items():
            (folder / f"{name}.json").write_text(
                json.dumps([words.word_ids(text, vocabulary) for text, _ in pool])
            )

    folder = run.cached({"words_of": settings.model_dump(include={"corpus", "vocabulary"})}, build)
    gaps = []
    for name, count in (
        ("train", None),
        ("valid", settings.sentences),
        (settings.scored_on, settings.sentences),
    ):
        sentences = json.loads((folder / f"{name}.json").read_bytes())[:count]
        if count and len(sentences) < count:
            raise ValueError(f"the {name} pool has {len(sentences):,} sentences, and needs {count:,}")
        if settings.shuffled:
            sentences = words.shuffled_words(sentences, random.Random(f"{name} {run.seed}"))
        gaps.append(Gaps(sentences))
    return gaps


def _train(chooser: GapFiller, gaps: Gaps, settings: RotationSettings, run: Run) -> tuple[GapFiller, bool]:
    """Train `chooser`, and then a copy of its winner. Returns that, and whether all gradients were finite."""
    draws = torch.Generator().manual_seed(run.seed)

    def batches(steps: int, size: int) -> Iterator[GapBatch]:
        for chosen in torch.randint(len(gaps), (steps, size), generator=draws):
            yield GapBatch(gaps.contexts(chosen, settings.leaves), gaps.words[chosen])

    choosing = Step(chooser, Recipe(settings.choosing_lr, settings.weight_decay, settings.clip))
    for taken, batch in enumerate(batches(settings.choosing_steps, settings.choosing_batch), 1):
        choosing(batch)
        if len(chooser.orders) > 1 and taken % STEPS_BETWEEN_POINTS == 0:
            run.curve("Mass of the leading candidate", taken, chooser.mass.max().item())
    model = chooser.winner()
    alone = Step(
        model, Recipe(settings.lr, settings.weight_decay, settings.clip, cosine_steps=settings.steps)
    )
    for batch in batches(settings.steps, settings.batch):
        alone(batch)
    return model, bool(choosing.finite & alone.finite)


@torch.no_grad()
def _losses(model: GapFiller, order: Tensor, gaps: Gaps) -> Tensor:
    """The NLL of each gap's word, with its context in this order."""
    reordered, parts = model.winner(order), torch.arange(len(gaps)).split(GAPS_AT_ONCE)
    batches = (GapBatch(gaps.contexts(part, len(order)), gaps.words[part]) for part in parts)
    return torch.cat([reordered.losses(batch)[0] for batch in batches])


def _by_sentence(losses: dict[str, Tensor], gaps: Gaps) -> dict[str, Tensor]:
    """The table of items: each sentence that has gaps, their number, and the mean of each loss over them."""
    ids, counts = gaps.sentences.unique(return_counts=True)
    means = {name: gaps.sentences.bincount(each)[ids] / counts for name, each in losses.items()}
    return {"id": ids, "gaps": counts, **means}


def _mass_by_kind(candidates: list[Rotation], mass: list[float]) -> dict[str, float]:
    totals = dict.fromkeys(get_args(Kind), 0.0)
    for candidate, share in zip(candidates, mass, strict=True):
        totals[candidate.kind] += share
    return totals


def _audit(winner: Rotation, run: Run) -> dict[str, Any]:
    """What the winner keeps of the tree, and where it puts the two words next to the gap."""
    edges, middle = kept_edges(winner.order), len(winner.order) // 2
    shares = [kept.float().mean().item() for kept in edges]
    run.plot(
        "Edges that the winner keeps",
        [f"from fold level {level}" for level in range(len(shares))],
        shares,
        kind="bars",
        y_label="share of the edges to parents",
    )
    return {
        "name": winner.name,
        "edges_kept": torch.cat(edges).float().mean().item(),
        "edges_kept_by_level": shares,
        "paths_kept": paths_kept(winner.order),
        "paths_to_neighbours": f"{path_to(middle - 1, winner.order)} {path_to(middle, winner.order)}",
    }
