"""A translation model is an encoder, a reader of its memory, and a decoder."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from treeheap.read import Memory, Reader
from treeheap.text.batches import Batch, Vocabulary
from treeheap.translation.loss import linear_cross_entropy


class Stepped(NamedTuple):
    state: Tensor  # (batch, beams, dim)
    features: Tensor  # (batch, beams, features): the output layer's input


class Decoder(nn.Module, ABC):
    output: nn.Linear

    def __init__(self, vocabulary: Vocabulary, embedding: nn.Embedding) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding = embedding

    @abstractmethod
    def forward(self, reader: Reader, memory: Memory, batch: Batch) -> tuple[Tensor, Tensor]:
        """Teacher forcing. For each scored token: the output layer's input, and the reader's weights."""

    @abstractmethod
    def step(self, reader: Reader, prepared: tuple[Tensor, ...], state: Tensor, token: Tensor) -> Stepped:
        """One step of generation, given each beam's last token: (batch, beams)."""

    def prime(self, targets: Tensor) -> None:
        """Before training, a look at all its padded targets."""

    def first_state(self, sentences: int) -> Tensor:
        return self.embedding.weight.new_zeros(sentences, 1, self.embedding.embedding_dim)


class Translator(nn.Module):
    """`encoder` is any module that turns padded source ids, (batch, width), into a `Memory`."""

    def __init__(self, decoder: Decoder, encoder: nn.Module, reader: Reader) -> None:
        super().__init__()
        self.decoder = decoder
        self.encoder = encoder
        self.reader = reader

    @property
    def device(self) -> torch.device:
        return self.decoder.output.weight.device

    def forward(self, batch: Batch) -> Tensor:
        """The training loss: mean cross-entropy over the real target tokens."""
        return self.loss(self.features(batch), batch.expected)

    def features(self, batch: Batch) -> Tensor:
        """The output layer's input for each scored token."""
        return self.decoder(self.reader, self.encoder(batch.source), batch)[0]

    def loss(self, features: Tensor, expected: Tensor) -> Tensor:
        return linear_cross_entropy(features, self.decoder.output, expected, self.decoder.vocabulary.pad)
