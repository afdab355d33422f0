"""Sentences as tensors of ids, and the batches that a decoder steps through.

A piece is one entry of the tokeniser's vocabulary, and a token is one occurrence of a piece in a sentence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

# Finished sentences leave a batch this many at a time, because oneDNN builds a kernel for each new shape.
ROW_GROUP = 4
BATCHES_SORTED_TOGETHER = 16
BATCHES_SENT_TOGETHER = 256
NO_ROW = -1
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Vocabulary:
    """A tokeniser's pieces, with SentencePiece's default special ids, and one more id for padding."""

    pieces: int
    bos: int = 1
    eos: int = 2

    @property
    def pad(self) -> int:
        return self.pieces

    @property
    def size(self) -> int:
        return self.pieces + 1

    def padded(self, sentences: Sequence[Sequence[int]], width: int) -> Tensor:
        """One row for each sentence: its ids, then EOS, then padding up to `width`."""
        if (longest := max(map(len, sentences))) >= width:
            raise ValueError(f"a sentence of {longest} pieces and its EOS do not fit a width of {width}")
        return torch.tensor([[*ids, self.eos] + [self.pad] * (width - len(ids) - 1) for ids in sentences])


class Batch(NamedTuple):
    """Sentence pairs, laid out for teacher forcing.

    The target positions are packed into one axis, step after step. Step t has a position for each of the
    first `rows_per_step[t]` sentences, so sentences that have ended take no room.
    """

    rows: Tensor  # (sentences,) each sentence's index in its `Pairs`
    source: Tensor  # (sentences, width)
    previous: Tensor  # (packed,) the decoder's input at each position: BOS, or the previous target token
    scored: Tensor  # (tokens,) the packed positions that reach the output layer
    places: Tensor  # (tokens,) the same positions in a flattened (sentences, steps)
    expected: Tensor  # (tokens,) the target token at those positions; the loss ignores padding
    rows_per_step: tuple[int, ...]

    def to(self, device: torch.device) -> "Batch":
        return Batch._make([*(tensor.to(device) for tensor in self[:-1]), self.rows_per_step])


@dataclass(frozen=True)
class Pairs:
    """Padded source and target ids of a set of sentence pairs."""

    source: Tensor  # (sentences, width)
    target: Tensor  # (sentences, width)
    vocabulary: Vocabulary

    @classmethod
    def of(
        cls,
        sources: Sequence[Sequence[int]],
        targets: Sequence[Sequence[int]],
        vocabulary: Vocabulary,
        width: int,
    ) -> Self:
        return cls(vocabulary.padded(sources, width), vocabulary.padded(targets, width), vocabulary)

    def __len__(self) -> int:
        return len(self.source)

    def first(self, count: int) -> "Pairs":
        return Pairs(self.source[:count], self.target[:count], self.vocabulary)

    def batch(self, rows: Tensor) -> Batch:
        """The batch of the given rows, sorted longest target first so that finished ones can be dropped."""
        pad = self.vocabulary.pad
        rows = rows[(self.target[rows] != pad).sum(1).argsort(descending=True, stable=True)]
        source, target = (
            side[:, : int((side != pad).sum(1).max())] for side in (self.source[rows], self.target[rows])
        )
        unfinished = (target != pad).sum(0)
        rows_per_step = ((unfinished + ROW_GROUP - 1) // ROW_GROUP * ROW_GROUP).clamp(max=len(rows))
        packed = torch.arange(len(rows)) < rows_per_step[:, None]
        expected = target.T[packed]
        scored = (expected != pad).nonzero().squeeze(1)
        return Batch(
            rows,
            source,
            self._previous(target).T[packed],
            scored,
            _places(target)[packed][scored],
            expected[scored],
            tuple(rows_per_step.tolist()),
        )

    def fixed_batch(self, rows: Tensor, size: int) -> Batch:
        """A fixed batch: its shapes depend only on `size`, as a CUDA graph needs.

        It is filled up with padding, and gives the same loss as `batch(rows)`.
        """
        return next(self.fixed_batches([rows], size, self.source.device))

    def example_batch(self, size: int) -> Batch:
        """Any one fixed batch, for when only its shapes matter."""
        return self.fixed_batch(torch.arange(1), size)

    def fixed_batches(self, groups: Sequence[Tensor], size: int, device: torch.device) -> Iterator[Batch]:
        """A fixed batch for each group of rows.

        Many are made and sent to the device at once, so that a training step need not wait for its batch.
        """
        grid = self.target.new_empty(size, self.target.shape[1])
        scored, places = torch.arange(grid.numel(), device=device), _places(grid).flatten().to(device)
        for start in range(0, len(groups), BATCHES_SENT_TOGETHER):
            rows = pad_sequence(list(groups[start : start + BATCHES_SENT_TOGETHER]), True, NO_ROW)
            rows = F.pad(rows, (0, size - rows.shape[1]), value=NO_ROW)  # (batches, size)
            filled = rows.where(rows != NO_ROW, rows[:, :1])
            target = self.target[filled].masked_fill((rows == NO_ROW)[..., None], self.vocabulary.pad)
            parts = filled, self.source[filled], self._previous(target).mT.flatten(1), target.mT.flatten(1)
            for own, source, previous, expected in zip(*(part.to(device) for part in parts), strict=True):
                yield Batch(own, source, previous, scored, places, expected, (size,) * grid.shape[1])

    def in_order(self, size: int) -> Iterator[Batch]:
        return map(self.batch, torch.arange(len(self)).split(size))

    def shuffled(
        self, size: int, generator: torch.Generator, *, device: torch.device = CPU, by_length: bool = False
    ) -> Iterator[Batch]:
        """The batches of one epoch, to train on `device`. A GPU gets fixed batches.

        `by_length` groups sentences of similar length, to reduce padding.
        """
        order = torch.randperm(len(self), generator=generator)
        groups = order.split(size)
        if by_length:
            lengths = (torch.stack([self.source, self.target]) != self.vocabulary.pad).sum(2).amax(0)
            pools = order.split(BATCHES_SORTED_TOGETHER * size)
            alike = torch.cat([pool[lengths[pool].argsort(stable=True)] for pool in pools]).split(size)
            groups = tuple(alike[place] for place in torch.randperm(len(alike), generator=generator).tolist())
        return map(self.batch, groups) if device == CPU else self.fixed_batches(groups, size, device)

    def donors(self, seed: int) -> Tensor:
        """For each sentence, the source of another one.

        The sentences are put in a random cycle, and each gets the source of the one before it.
        """
        if len(self) < 2:
            raise ValueError(f"a shuffle needs at least 2 sentences, not {len(self)}")
        cycle = torch.randperm(len(self), generator=torch.Generator().manual_seed(seed))
        return self.source[cycle.roll(1)[cycle.argsort()]]

    def _previous(self, target: Tensor) -> Tensor:
        return torch.cat([torch.full_like(target[..., :1], self.vocabulary.bos), target[..., :-1]], dim=-1)


def _places(target: Tensor) -> Tensor:
    return torch.arange(target.numel()).view_as(target).T
