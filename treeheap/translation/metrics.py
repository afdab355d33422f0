"""Scores of finished translations."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from sacrebleu.metrics import BLEU, CHRF


def perplexity(nll: float) -> float:
    """The exponential of the NLL, capped at e^20 as in the published study."""
    return math.exp(min(nll, 20))


def token_bleu4(outputs: Sequence[Sequence[int]], references: Sequence[Sequence[int]]) -> float:
    """The published study's corpus BLEU, on piece ids and with one added to every n-gram count.

    It cannot be compared with other BLEU scores.
    """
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
    """The share of all bigrams that repeat an earlier bigram of the same sentence."""
    counts = [_ngrams(ids, 2) for ids in sentences]
    repeats = sum(found.total() - len(found) for found in counts)
    return repeats / max(1, sum(found.total() for found in counts))


def sacrebleu_scores(
    outputs: Sequence[str], references: Sequence[str], tokeniser: str
) -> dict[str, float | str]:
    """sacreBLEU's BLEU and chrF, with their signatures.

    Both sides are first normalised to NFKC, as SentencePiece normalises all text. A model therefore cannot
    write a full-width comma, for example, and would otherwise lose a match at each one in the reference.
    """
    scores: dict[str, float | str] = {}
    for name, metric in _metrics_for(tuple(references), tokeniser).items():
        scores[name] = metric.corpus_score(_normalised(outputs), None).score
        scores[f"{name}_signature"] = str(metric.get_signature())
    return scores


@lru_cache(maxsize=1)
def _metrics_for(references: tuple[str, ...], tokeniser: str) -> dict[str, BLEU | CHRF]:
    """The runs of a job have the same references, so their n-grams are counted once."""
    sides = [_normalised(references)]
    return {"bleu": BLEU(tokenize=tokeniser, references=sides), "chrf": CHRF(references=sides)}


def _normalised(texts: Sequence[str]) -> list[str]:
    return [unicodedata.normalize("NFKC", text) for text in texts]


def _ngrams(ids: Sequence[int], n: int) -> Counter[tuple[int, ...]]:
    return Counter(tuple(ids[start : start + n]) for start in range(len(ids) - n + 1))
