"""The `treeheap` command."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import torch
from safetensors import SafetensorError

from treeheap.experiments import checkpoints
from treeheap.experiments.checkpoints import Checkpoint
from treeheap.experiments.lift_gap import GapSettings
from treeheap.experiments.lift_wmt import LiftSettings
from treeheap.experiments.merging import MergingSettings
from treeheap.experiments.sparse_read import SparseSettings
from treeheap.experiments.value_compose import ValueSettings
from treeheap.read import Attention
from treeheap.text.batches import Pairs
from treeheap.translation import scoring
from treeheap.translation.generation import Search
from treeheap.translation.merging_models import FrontierEncoder, SegmentEncoder

KINDS = LiftSettings, MergingSettings, GapSettings, SparseSettings, ValueSettings


@click.group()
def main() -> None:
    """Use the models that TreeHeap's claims train."""


@main.command()
@click.argument("checkpoint", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sentence")
@click.option("--draw", type=click.Path(dir_okay=False, path_type=Path), help="An SVG of where READ looked.")
@click.option("--beams", type=int)
@click.option("--length-reward", type=float, help="Nats for each piece, up to the expected length.")
@click.option("--length-ratio", type=float, help="The expected length, over the source's.")
@click.option("--repetition-penalty", type=float, help="Nats for each earlier use of a piece.")
def translate(checkpoint: Path, sentence: str, draw: Path | None, **options: Any) -> None:
    """Translate SENTENCE with CHECKPOINT, a run's folder: .araflow/runs/ID/STAGE/ARM-SEED-*.

    The search is the one that the run was scored with, apart from the options given.
    """
    if draw and draw.suffix.lower() != ".svg":
        raise click.BadParameter(f"the drawing is an SVG, so {draw} should end in .svg", param_hint="--draw")
    try:
        loaded = _load(checkpoint)
        ids = _encode(loaded, sentence)
        given = {name: value for name, value in options.items() if value is not None}
        search = replace(loaded.settings.search or Search(), **given) if given else loaded.settings.search
        source = loaded.corpus.vocabulary.padded([ids], len(ids) + 1)
        (written,) = scoring.translate(loaded.model, source, loaded.settings.width, search=search)
        click.echo(loaded.corpus.tokeniser.decode(written))
        if draw:
            _draw(loaded, source, written, draw)
    except (ValueError, OSError) as error:
        raise click.UsageError(str(error)) from error


def _load(folder: Path) -> Checkpoint:
    if (folder / "dir").is_dir():  # the run's logs are kept one level above its own folder
        folder /= "dir"
    try:
        return checkpoints.load(folder, KINDS)
    except (ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise ValueError(f"cannot load {folder}: {error}") from error


def _encode(loaded: Checkpoint, sentence: str) -> list[int]:
    tokeniser, longest = loaded.corpus.tokeniser, loaded.settings.pieces[1]
    ids = tokeniser.encode(sentence.encode())  # bytes that were not UTF-8 end here, with a clear error
    if not 0 < len(ids) <= longest:
        raise ValueError(f"this model takes sentences of 1 to {longest} pieces, and yours has {len(ids)}")
    pieces = tokeniser.encode(sentence, out_type=str)
    if unknown := [piece for piece, found in zip(pieces, ids, strict=True) if found == tokeniser.unk_id()]:
        click.echo(f"The model cannot read: {' '.join(unknown)}", err=True)
    return ids


@torch.no_grad()
def _draw(loaded: Checkpoint, source: torch.Tensor, written: list[int], path: Path) -> None:
    from treeheap.translation.drawing import draw_reading, tree_views  # matplotlib is slow to import

    model, corpus = loaded.model, loaded.corpus
    target = corpus.vocabulary.padded([written], len(written) + 1)
    batch = Pairs(source, target, corpus.vocabulary).batch(torch.arange(1))
    _, weights = model.decoder(model.reader, model.encoder(source), batch)
    tokens, title = corpus.labels(source[0].tolist()), "Share of the reading"
    if not isinstance(model.reader, Attention):
        by_token, by_depth = tree_views(weights, len(tokens))
        depths = ["root", *map(str, range(1, by_depth.shape[1] - 1)), "leaves"]
        panels = {f"{title}, by source piece": (tokens, by_token), "By depth": (depths, by_depth)}
    elif weights.shape[1] == len(tokens) and not isinstance(model.encoder, FrontierEncoder | SegmentEncoder):
        panels = {f"{title}, by source piece": (tokens, weights)}
    else:
        panels = {f"{title}, by vector": ([str(slot + 1) for slot in range(weights.shape[1])], weights)}
    draw_reading(path, corpus.labels(target[0].tolist()), panels)
