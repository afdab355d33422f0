"""Runs a translator over a data set, in the precision of its weights. Batch size changes only rounding."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from treeheap.output import FrozenOutput
from treeheap.read import Memory, Reader
from treeheap.text.batches import Batch, Pairs
from treeheap.translator import Translator

BATCH_SIZE = 128
GPU_BATCH_SIZE = 1024  # there, launching the kernels takes longer than running them


class Variant(NamedTuple):
    """What the decoder gets for one batch, in place of the model's own memory and reader."""

    name: str
    memory: Memory
    reader: Reader


def shuffle_source(model: Translator, donors: Tensor) -> Variant:
    """The one intervention that suits every model: it reads other sentences' sources."""
    return Variant("source_shuffle", model.encoder(donors), model.reader)


@torch.no_grad()
def variant_nlls(
    model: Translator,
    pairs: Pairs,
    variants: Callable[[Batch], Iterable[Variant]],
    batch_size: int | None = None,
) -> dict[str, float]:
    """For each variant, the NLL in nats per target token, EOS included, under teacher forcing."""
    totals: dict[str, list[Tensor]] = defaultdict(list)
    output, tokens = FrozenOutput(model.decoder.output), 0
    for batch in _batches(model, pairs, batch_size):
        tokens += len(batch.expected)
        for name, memory, reader in variants(batch):
            features, _ = model.decoder(reader, memory, batch)
            totals[name].append(output.total_nll(features, batch.expected))
    return {name: torch.stack(parts).sum().item() / tokens for name, parts in totals.items()}


def nll(model: Translator, pairs: Pairs, batch_size: int | None = None) -> float:
    def native(batch: Batch) -> list[Variant]:
        return [Variant("native", model.encoder(batch.source), model.reader)]

    return variant_nlls(model, pairs, native, batch_size)["native"]


@torch.no_grad()
def mean_read_weights(model: Translator, pairs: Pairs, batch_size: int | None = None) -> Tensor:
    """The weight of each memory slot, averaged over real target tokens. For memories of a fixed size."""
    weights = [
        model.decoder(model.reader, model.encoder(batch.source), batch)[1]
        for batch in _batches(model, pairs, batch_size)
    ]
    return torch.cat(weights).double().mean(0).cpu()


@torch.no_grad()
def translate(
    model: Translator, source: Tensor, limit: int, batch_size: int | None = None
) -> list[list[int]]:
    """Greedy translations of padded source ids, of at most `limit` pieces each."""
    layer = FrozenOutput(model.decoder.output)
    return [
        output
        for part in source.to(model.device).split(batch_size or 2 * _usual_batch_size(model))
        for output in model.decoder.greedy(model.reader, model.encoder(part), limit, layer)
    ]


def _usual_batch_size(model: Translator) -> int:
    return GPU_BATCH_SIZE if model.device.type == "cuda" else BATCH_SIZE


def _batches(model: Translator, pairs: Pairs, batch_size: int | None) -> Iterable[Batch]:
    return (batch.to(model.device) for batch in pairs.in_order(batch_size or _usual_batch_size(model)))
