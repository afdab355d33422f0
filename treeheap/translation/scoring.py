"""Running a translator over a data set, to score it or to translate.

The functions take any `Translator` in eval mode; the copy from `accel.swap.for_inference` is the fastest.
They compute in the precision of the model's weights. The batch size changes the results only by rounding.
"""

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
from treeheap.translation.translator import Translator

BATCH_SIZE = 128
GPU_BATCH_SIZE = 1024  # with smaller batches, launching a GPU's kernels takes longer than running them


class Variant(NamedTuple):
    """A changed model for one batch: the decoder gets this memory and reader. None means the model's own."""

    name: str
    memory: Memory | None = None
    reader: Reader | None = None


def shuffle_source(model: Translator, donors: Tensor) -> Variant:
    """The variant in which each sentence is translated from another one's source. It suits every model."""
    return Variant("source_shuffle", model.encoder(donors))


class Scorer:
    """Scores a trained model and its variants on some pairs, under teacher forcing.

    An NLL (negative log likelihood) is in nats per target token, and EOS counts as a token.
    """

    @torch.no_grad()
    def __init__(self, model: Translator, pairs: Pairs, batch_size: int | None = None) -> None:
        self.model, self.pairs = model, pairs
        size = batch_size or _usual_batch_size(model)
        self.batches = [batch.to(model.device) for batch in pairs.in_order(size)]
        self.tokens = sum(len(batch.expected) for batch in self.batches)
        scored = [self._score(model.reader, model.encoder(batch.source), batch) for batch in self.batches]
        self.sentence_nlls = [nlls for nlls, _ in scored]
        self.read_weights = [weights for _, weights in scored]
        """For each batch, the weight that the reader gave each slot: (target tokens, slots)."""
        self.nll = self._per_token(self.sentence_nlls)

    def nll_by_sentence(self) -> Tensor:
        """The summed NLL of each sentence, in the order of the pairs."""
        rows = torch.cat([batch.rows for batch in self.batches])
        return torch.cat(self.sentence_nlls)[rows.argsort()].cpu()

    def mean_read_weights(self) -> Tensor:
        """The weight of each slot, averaged over all target tokens. The memory must have a fixed size."""
        return torch.cat(self.read_weights).double().mean(0).cpu()

    @torch.no_grad()
    def variant_nlls(self, variants: Callable[[Batch], Iterable[Variant]]) -> dict[str, float]:
        """The NLL of each variant. A sentence whose memory and reader are unchanged is not scored again."""
        found: dict[str, list[Tensor]] = defaultdict(list)
        for batch, own_nlls in zip(self.batches, self.sentence_nlls, strict=True):
            intact = self.model.encoder(batch.source)
            for variant in variants(batch):
                memory, reader = variant.memory or intact, variant.reader or self.model.reader
                changed = _differing(memory, intact) | (reader is not self.model.reader)
                found[variant.name].append(own_nlls[~changed])
                if changed.all():
                    found[variant.name].append(self._score(reader, memory, batch)[0])
                elif changed.any():
                    # These rows are already sorted by length, so the new batch keeps their order.
                    rest = self.pairs.batch(batch.rows[changed].cpu()).to(self.model.device)
                    memory = Memory(memory.states[changed], memory.valid[changed])
                    found[variant.name].append(self._score(reader, memory, rest)[0])
        return {name: self._per_token(parts) for name, parts in found.items()}

    def _score(self, reader: Reader, memory: Memory, batch: Batch) -> tuple[Tensor, Tensor]:
        """The summed NLL of each sentence, and the reader's weights."""
        features, weights = self.model.decoder(reader, memory, batch)
        nlls = self.model.token_nlls(features, batch.expected).double()
        grid = nlls.new_zeros(len(batch.rows) * len(batch.rows_per_step)).index_copy(0, batch.places, nlls)
        return grid.view(len(batch.rows), -1).sum(1), weights

    def _per_token(self, sentence_nlls: list[Tensor]) -> float:
        return torch.cat(sentence_nlls).sum().item() / self.tokens


def _differing(memory: Memory, other: Memory) -> Tensor:
    """For each sentence, whether the two memories differ."""
    if memory.states.shape != other.states.shape:
        return torch.ones_like(memory.valid[:, 0])
    # The first feature settles it for most sentences, so only the others are compared in full.
    differing = ((memory.valid != other.valid) | (memory.states[..., 0] != other.states[..., 0])).any(1)
    differing[~differing] = (memory.states[~differing] != other.states[~differing]).flatten(1).any(1)
    return differing


def nll(model: Translator, pairs: Pairs, batch_size: int | None = None) -> float:
    return Scorer(model, pairs, batch_size).nll


@torch.no_grad()
def translate(
    model: Translator, source: Tensor, limit: int, batch_size: int | None = None, search: Search | None = None
) -> list[list[int]]:
    """Translate padded source ids, in at most `limit` steps each. Without a `search`, decoding is greedy."""
    write = partial(beam_search, search=search) if search else greedy
    size = batch_size or math.ceil(2 * _usual_batch_size(model) / (search.beams if search else 1))
    return [output for part in source.to(model.device).split(size) for output in write(model, part, limit)]


def _usual_batch_size(model: Translator) -> int:
    return GPU_BATCH_SIZE if model.device.type == "cuda" else BATCH_SIZE
