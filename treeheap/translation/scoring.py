"""Runs a translator over a data set, in the precision of its weights. Batch size changes only rounding."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from treeheap.read import Memory, Reader
from treeheap.text.batches import Batch, Pairs
from treeheap.translation.generation import Search, beam_search, greedy
from treeheap.translation.output import FrozenOutput
from treeheap.translation.translator import Translator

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


class Scorer:
    """NLLs of a finished model, in nats per target token, EOS included, under teacher forcing."""

    @torch.no_grad()
    def __init__(self, model: Translator, pairs: Pairs, batch_size: int | None = None) -> None:
        self.model, self.pairs = model, pairs
        self.batches = list(_batches(model, pairs, batch_size))
        self.output = FrozenOutput(model.decoder.output)
        self.tokens = sum(len(batch.expected) for batch in self.batches)
        self.own = [
            self._by_sentence(model.reader, model.encoder(batch.source), batch) for batch in self.batches
        ]
        self.nll = torch.cat(self.own).sum().item() / self.tokens

    @torch.no_grad()
    def variant_nlls(self, variants: Callable[[Batch], Iterable[Variant]]) -> dict[str, float]:
        """A sentence that a variant leaves as it was is not scored again."""
        found: dict[str, list[Tensor]] = defaultdict(list)
        for batch, own in zip(self.batches, self.own, strict=True):
            intact = self.model.encoder(batch.source)
            for name, memory, reader in variants(batch):
                changed = _differing(memory, intact) | (reader is not self.model.reader)
                found[name].append(own[~changed])
                if changed.all():
                    found[name].append(self._by_sentence(reader, memory, batch))
                elif changed.any():
                    rest = self.pairs.batch(batch.rows[changed].cpu()).to(
                        self.model.device
                    )  # in the same order
                    found[name].append(self._by_sentence(reader, Memory(*(x[changed] for x in memory)), rest))
        return {name: torch.cat(parts).sum().item() / self.tokens for name, parts in found.items()}

    def _by_sentence(self, reader: Reader, memory: Memory, batch: Batch) -> Tensor:
        nlls = self.output.nlls(self.model.decoder(reader, memory, batch)[0], batch.expected).double()
        grid = nlls.new_zeros(len(batch.rows) * len(batch.rows_per_step)).index_copy(0, batch.places, nlls)
        return grid.view(len(batch.rows), -1).sum(1)


def _differing(memory: Memory, other: Memory) -> Tensor:
    """Which sentences differ. A glance at one feature mostly shows that all do."""
    if memory.states.shape != other.states.shape:
        return torch.ones_like(memory.valid[:, 0])
    differing = ((memory.valid != other.valid) | (memory.states[..., 0] != other.states[..., 0])).any(1)
    differing[~differing] = (memory.states[~differing] != other.states[~differing]).flatten(1).any(1)
    return differing


def nll(model: Translator, pairs: Pairs, batch_size: int | None = None) -> float:
    return Scorer(model, pairs, batch_size).nll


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
    model: Translator, source: Tensor, limit: int, batch_size: int | None = None, search: Search | None = None
) -> list[list[int]]:
    """Translations of padded source ids, in at most `limit` steps each. Greedy unless given a `search`."""
    layer = FrozenOutput(model.decoder.output)
    write = partial(beam_search, search=search) if search else greedy
    size = batch_size or math.ceil(2 * _usual_batch_size(model) / (search.beams if search else 1))
    return [
        output for part in source.to(model.device).split(size) for output in write(model, part, limit, layer)
    ]


def _usual_batch_size(model: Translator) -> int:
    return GPU_BATCH_SIZE if model.device.type == "cuda" else BATCH_SIZE


def _batches(model: Translator, pairs: Pairs, batch_size: int | None) -> Iterable[Batch]:
    return (batch.to(model.device) for batch in pairs.in_order(batch_size or _usual_batch_size(model)))
