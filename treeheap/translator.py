"""A translation model is an encoder, a reader of its memory, and the decoder that all models share."""

import torch
from torch import Tensor, nn

from treeheap.hardware import Linear
from treeheap.loss import linear_cross_entropy
from treeheap.output import FrozenOutput
from treeheap.read import Memory, Reader
from treeheap.recurrent import Recurrence
from treeheap.text.batches import Batch, Vocabulary


class Decoder(nn.Module):
    """A step reads with the last state, feeds token and context to a GRU, then predicts the next token."""

    def __init__(self, vocabulary: Vocabulary, dim: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embedding = nn.Embedding(vocabulary.size, dim)
        self.token_gates = Linear(dim, 3 * dim)
        self.context_gates = Linear(dim, 3 * dim, bias=False)
        self.recurrence = Recurrence(dim)
        self.output = Linear(2 * dim, vocabulary.size)

    def forward(self, reader: Reader, memory: Memory, batch: Batch) -> tuple[Tensor, Tensor]:
        """Teacher forcing. For each scored token: the output layer's input, and the reader's weights."""
        prepared, state = reader.prepare(memory), self._first_state(memory)
        steps = []
        for token_gates in self.token_gates(self.embedding(batch.previous)).split(batch.rows_per_step):
            if (rows := len(token_gates)) < len(state):
                state, prepared = state[:rows], tuple(tensor[:rows] for tensor in prepared)
            context, weights = reader(state, prepared)
            state = self._advance(state, token_gates, context)
            steps.append((state, context, weights))
        states, contexts, weights = (torch.cat(column) for column in zip(*steps, strict=True))
        features = torch.cat([states, contexts], dim=1)
        return features.index_select(0, batch.scored), weights.index_select(0, batch.scored)

    @torch.no_grad()
    def greedy(self, reader: Reader, memory: Memory, limit: int, layer: FrozenOutput) -> list[list[int]]:
        """The likeliest piece at each of at most `limit` steps, cut before the first EOS or padding."""
        bos, eos, pad = self.vocabulary.bos, self.vocabulary.eos, self.vocabulary.pad
        prepared, state = reader.prepare(memory), self._first_state(memory)
        rows = torch.arange(len(state), device=state.device)
        token = torch.full_like(rows, bos)
        output = rows.new_full((len(rows), limit), pad)
        for step in range(limit):
            context, _ = reader(state, prepared)
            state = self._advance(state, self.token_gates(self.embedding(token)), context)
            token = layer.argmax(torch.cat([state, context], dim=1))
            going = (token != eos) & (token != pad)
            if not going.any():
                break
            if not going.all():
                rows, token, state = rows[going], token[going], state[going]
                prepared = tuple(tensor[going] for tensor in prepared)
            output[rows, step] = token
        return [[piece for piece in row if piece != pad] for row in output.tolist()]

    def _first_state(self, memory: Memory) -> Tensor:
        return self.embedding.weight.new_zeros(len(memory.valid), self.embedding.embedding_dim)

    def _advance(self, state: Tensor, token_gates: Tensor, context: Tensor) -> Tensor:
        return self.recurrence(token_gates + self.context_gates(context), state)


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
