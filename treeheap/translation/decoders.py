"""The decoder of the published studies, and the decoder of the follow-up studies."""

import torch
from torch import Tensor, nn

from treeheap.nn.recurrent import Recurrence
from treeheap.read import Memory, Reader
from treeheap.text.batches import Batch, Vocabulary
from treeheap.translation.translator import Decoder, Stepped

UNSEEN_COUNT = 0.1  # added to every piece's count, so that none starts with a probability of zero


class FeedingDecoder(Decoder):
    """The published decoder, which feeds what it reads into its GRU.

    At step t it reads the context c_t with the state s_{t-1}. Then s_t = GRUCell([embedding(y_{t-1}); c_t],
    s_{t-1}), and the logits are Linear([s_t; c_t]).
    """

    def __init__(self, vocabulary: Vocabulary, dim: int) -> None:
        super().__init__(vocabulary, nn.Embedding(vocabulary.size, dim))
        self.token_gates = nn.Linear(dim, 3 * dim)
        self.context_gates = nn.Linear(dim, 3 * dim, bias=False)
        self.recurrence = Recurrence(dim)
        self.output = nn.Linear(2 * dim, vocabulary.size)

    def forward(self, reader: Reader, memory: Memory, batch: Batch) -> tuple[Tensor, Tensor]:
        prepared, state = reader.prepare(memory), self.first_state(len(memory.valid))
        steps = []
        for token_gates in self._gates(batch.previous[:, None]).split(batch.rows_per_step):
            if (rows := len(token_gates)) < len(state):
                state, prepared = state[:rows], tuple(tensor[:rows] for tensor in prepared)
            steps.append(self.advance(reader, prepared, state, token_gates))
            state = steps[-1][0]
        states, contexts, weights = (torch.cat(column).squeeze(1) for column in zip(*steps, strict=True))
        features = torch.cat([states, contexts], dim=1)
        return features.index_select(0, batch.scored), weights.index_select(0, batch.scored)

    def step(self, reader: Reader, prepared: tuple[Tensor, ...], state: Tensor, token: Tensor) -> Stepped:
        state, context, _ = self.advance(reader, prepared, state, self._gates(token))
        return Stepped(state, torch.cat([state, context], dim=-1))

    def _gates(self, tokens: Tensor) -> Tensor:
        return self.token_gates(self.embedding(tokens))

    def advance(
        self, reader: Reader, prepared: tuple[Tensor, ...], state: Tensor, token_gates: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One target step: the new state, the context and the reader's weights."""
        context, weights = reader(state, prepared)
        return self.recurrence(token_gates + self.context_gates(context), state), context, weights


class TiedDecoder(Decoder):
    """The follow-up decoder, whose output layer shares its weights with the embedding.

    A GRU runs over the target alone: s_t = GRUCell(embedding(y_{t-1}), s_{t-1}). The query q_t =
    LayerNorm(s_t) reads the context c_t, and the features are LayerNorm(q_t + c_t + combine([q_t; c_t])). The
    context does not feed back into the GRU, so training can read for all steps at once.
    """

    def __init__(self, vocabulary: Vocabulary, embedding: nn.Embedding, dropout: float) -> None:
        super().__init__(vocabulary, embedding)
        dim = embedding.embedding_dim
        self.dropout = nn.Dropout(dropout)
        self.token_gates = nn.Linear(dim, 3 * dim)
        self.recurrence = Recurrence(dim)
        self.query_norm = nn.LayerNorm(dim)
        self.combine = nn.Sequential(nn.Linear(2 * dim, 2 * dim), nn.GELU(), nn.Linear(2 * dim, dim))
        self.output_norm = nn.LayerNorm(dim)
        self.output = nn.Linear(dim, vocabulary.size)
        self.output.weight = embedding.weight

    @torch.no_grad()
    def prime(self, targets: Tensor) -> None:
        """Start the output bias at each piece's log frequency, which a short training is slow to learn."""
        counts = targets[targets != self.vocabulary.pad].bincount(minlength=self.vocabulary.size)
        self.output.bias.copy_(((counts + UNSEEN_COUNT) / counts.sum()).log())

    def forward(self, reader: Reader, memory: Memory, batch: Batch) -> tuple[Tensor, Tensor]:
        state, states = self.first_state(len(memory.valid)).squeeze(1), []
        for token_gates in self._gates(batch.previous).split(batch.rows_per_step):
            state = self.recurrence(token_gates, state[: len(token_gates)])
            states.append(state)
        queries = self.query_norm(nn.utils.rnn.pad_sequence(states))  # (batch, steps, dim)
        context, weights = reader(queries, reader.prepare(memory))
        queries, context, weights = (
            x.flatten(0, 1).index_select(0, batch.places) for x in (queries, context, weights)
        )
        return self.features_of(queries, context), weights

    def step(self, reader: Reader, prepared: tuple[Tensor, ...], state: Tensor, token: Tensor) -> Stepped:
        state = self.recurrence(self._gates(token), state)
        queries = self.query_norm(state)
        return Stepped(state, self.features_of(queries, reader(queries, prepared).context))

    def _gates(self, tokens: Tensor) -> Tensor:
        return self.token_gates(self.dropout(self.embedding(tokens)))

    def features_of(self, queries: Tensor, context: Tensor) -> Tensor:
        combined = self.combine(torch.cat([queries, context], dim=-1))
        return self.dropout(self.output_norm(queries + context + combined))
