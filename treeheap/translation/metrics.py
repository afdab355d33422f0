"""Scores of finished translations."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence

from sacrebleu.metrics import BLEU, CHRF


def perplexity(nll: float) -> float:
    """Capped at e^20, as in the study."""
    return math.exp(min(nll, 20))


def token_bleu4(outputs: Sequence[Sequence[int]], references: Sequence[Sequence[int]]) -> float:
    """The study's corpus BLEU on piece ids, with one added to every count. Not comparable with WMT's BLEU."""
    precision = 1.0
    for n in range(1, 5):
        hits = total = 0
        for output, reference in zip(outputs, references, strict=True):
            found = _ngrams(output, n)
            hits += (found & _ngrams(reference, n)).total()
            total += found.total()
        precision *= (hits + 1) / (total + 1)
    shortfall = sum(map(len, references)) / max(1, sum(map(len, outputs)))
    return 100 * math.exp(min(0, 1 - shortfall)) * precision**0.25


def repeat_rate(sentences: Sequence[Sequence[int]]) -> float:
    """The share of all bigrams that have already occurred in their sentence."""
    counts = [_ngrams(ids, 2) for ids in sentences]
    return sum(found.total() - len(found) for found in counts) / max(
        1, sum(found.total() for found in counts)
    )


def sacrebleu_scores(
    outputs: Sequence[str], references: Sequence[str], tokeniser: str
) -> dict[str, float | str]:
    """BLEU and chrF with their signatures.

    Both sides are put in NFKC first: SentencePiece does so to all it sees, so a model cannot write a
    full-width comma, and would lose a match at each one.
    """
    outputs, references = (
        [unicodedata.normalize("NFKC", text) for text in side] for side in (outputs, references)
    )
    scores: dict[str, float | str] = {}
    for name, metric in ("bleu", BLEU(tokenize=tokeniser)), ("chrf", CHRF()):
        scores[name] = metric.corpus_score(outputs, [references]).score
        scores[f"{name}_signature"] = str(metric.get_signature())
    return scores


def _ngrams(ids: Sequence[int], n: int) -> Counter[tuple[int, ...]]:
    return Counter(tuple(ids[start : start + n]) for start in range(len(ids) - n + 1))
