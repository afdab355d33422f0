"""Writing a translation piece by piece: greedily, or by beam search."""

import math
from dataclasses import asdict, dataclass

import torch
from torch import Tensor

from treeheap.translation.output import FrozenOutput
from treeheap.translation.translator import Translator


@torch.no_grad()
def greedy(model: Translator, source: Tensor, limit: int, layer: FrozenOutput) -> list[list[int]]:
    """The likeliest piece at each of at most `limit` steps, cut before the first EOS or padding."""
    decoder, vocabulary = model.decoder, model.decoder.vocabulary
    prepared, state = model.reader.prepare(model.encoder(source)), decoder.first_state(len(source))
    rows = torch.arange(len(state), device=state.device)
    token = torch.full_like(rows, vocabulary.bos)
    output = rows.new_full((len(rows), limit), vocabulary.pad)
    for step in range(limit):
        state, features = decoder.step(model.reader, prepared, state, token[:, None])
        token = layer.argmax(features.squeeze(1))
        going = (token != vocabulary.eos) & (token != vocabulary.pad)
        if not going.any():
            break
        if not going.all():
            rows, token, state = rows[going], token[going], state[going]
            prepared = tuple(tensor[going] for tensor in prepared)
        output[rows, step] = token
    return _without_padding(output, vocabulary.pad)


@dataclass(frozen=True)
class Search:
    """A translation's score is its log probability, plus the reward for length, less the penalties."""

    beams: int = 4
    length_reward: float = 0.0
    """Nats for each piece, up to `length_ratio` times the source's pieces. Without it, short output wins."""
    length_ratio: float = 1.0
    repetition_penalty: float = 0.0
    """Nats that a piece costs for each time that it has already been written."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not (least := int(name == "beams")) <= value < math.inf:
                raise ValueError(f"{name} must be a finite number of at least {least}, not {value}")


@torch.no_grad()
def beam_search(
    model: Translator, source: Tensor, limit: int, layer: FrozenOutput, search: Search
) -> list[list[int]]:
    """The best translation found, of fewer than `limit` pieces. Every beam may end at every step.

    A sentence leaves the batch once no beam can overtake its best finished translation.
    """
    decoder, vocabulary = model.decoder, model.decoder.vocabulary
    prepared, state = model.reader.prepare(model.encoder(source)), decoder.first_state(len(source))
    rewarded = search.length_ratio * ((source != vocabulary.pad).sum(1) - 1)
    rows = torch.arange(len(source), device=source.device)
    written = torch.full_like(rows, vocabulary.bos)[:, None, None]  # (sentences, beams, BOS and pieces)
    scores = state.new_zeros(len(rows), 1)
    best, best_scores = rows.new_full((len(rows), limit), vocabulary.pad), scores[:, 0] - math.inf
    for length in range(limit):
        state, features = decoder.step(model.reader, prepared, state, written[..., -1])
        longer = layer.logits(features).log_softmax(-1).add_(scores[..., None])
        longer.scatter_add_(
            2, written, torch.full_like(written, -search.repetition_penalty, dtype=longer.dtype)
        )

        ended, beam = longer[..., vocabulary.eos].max(1)
        ended = ended + search.length_reward * rewarded[rows].clamp(max=length)
        improved = ended > best_scores[rows]
        best_scores[rows[improved]] = ended[improved]
        best[rows[improved], :length] = written[improved, beam[improved], 1:]

        longer[..., [vocabulary.bos, vocabulary.eos, vocabulary.pad]] = -math.inf
        scores, chosen = longer.flatten(1).topk(min(search.beams, longer[0].numel()))
        beam, piece = (chosen // vocabulary.size)[..., None], (chosen % vocabulary.size)[..., None]
        state, written = state.take_along_dim(beam, 1), torch.cat([written.take_along_dim(beam, 1), piece], 2)

        hopeful = scores[:, 0] + search.length_reward * rewarded[rows] > best_scores[rows]
        if not hopeful.any():
            break
        if not hopeful.all():
            rows, state, written, scores, *kept = (
                x[hopeful] for x in (rows, state, written, scores, *prepared)
            )
            prepared = tuple(kept)
    return _without_padding(best, vocabulary.pad)


def _without_padding(output: Tensor, pad: int) -> list[list[int]]:
    return [[piece for piece in row if piece != pad] for row in output.tolist()]
