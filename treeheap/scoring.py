"""Runs a translator over a data set, in the precision of its weights. Batch size changes only rounding."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from treeheap.read import Memory, Reader
from treeheap.text.batches import Batch, Pairs
from treeheap.translator import Translator

BATCH_SIZE = 128
TOKENS_AT_ONCE = 256  # keeps the logits in the CPU's cache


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
    batch_size: int = BATCH_SIZE,
) -> dict[str, float]:
    """For each variant, the NLL in nats per target token, EOS included, under teacher forcing."""
    totals: dict[str, float] = defaultdict(float)
    tokens = 0
    for batch in _batches(model, pairs, batch_size):
        tokens += len(batch.expected)
        for name, memory, reader in variants(batch):
            features, _ = model.decoder(reader, memory, batch)
            for part, expected in zip(
                *(t.split(TOKENS_AT_ONCE) for t in (features, batch.expected)), strict=True
            ):
                totals[name] += F.cross_entropy(model.decoder.output(part), expected, reduction="sum").item()
    return {name: total / tokens for name, total in totals.items()}


def nll(model: Translator, pairs: Pairs, batch_size: int = BATCH_SIZE) -> float:
    def native(batch: Batch) -> list[Variant]:
        return [Variant("native", model.encoder(batch.source), model.reader)]

    return variant_nlls(model, pairs, native, batch_size)["native"]


@torch.no_grad()
def mean_read_weights(model: Translator, pairs: Pairs, batch_size: int = BATCH_SIZE) -> Tensor:
    """The weight of each memory slot, averaged over real target tokens. For memories of a fixed size."""
    weights = [
        model.decoder(model.reader, model.encoder(batch.source), batch)[1]
        for batch in _batches(model, pairs, batch_size)
    ]
    return torch.cat(weights).double().mean(0).cpu()


@torch.no_grad()
def translate(
    model: Translator, source: Tensor, limit: int, batch_size: int = 2 * BATCH_SIZE
) -> list[list[int]]:
    """Greedy translations of padded source ids, of at most `limit` pieces each."""
    return [
        output
        for part in source.to(model.device).split(batch_size)
        for output in model.decoder.greedy(model.reader, model.encoder(part), limit)
    ]


def _batches(model: Translator, pairs: Pairs, batch_size: int) -> Iterable[Batch]:
    return (batch.to(model.device) for batch in pairs.in_order(batch_size))
