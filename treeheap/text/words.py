"""Sentences as whole words, and the words on both sides of a gap in a sentence."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

OUTSIDE, RARE = 0, 1
"""The ids of a place beyond either end of a sentence, and of a word that is not in the vocabulary."""
FIRST_WORD = 2


def words_of(sentence: str) -> list[str]:
    """In lower case. Each punctuation mark counts as a word."""
    return re.findall(r"\w+|[^\w\s]", sentence.casefold())


def commonest_words(sentences: Iterable[str], count: int) -> dict[str, int]:
    """A vocabulary, which gives each word an id from `FIRST_WORD` on."""
    counts = Counter(word for sentence in sentences for word in words_of(sentence))
    if len(counts) < count:
        raise ValueError(f"cannot make a vocabulary of {count:,} words from a text that has {len(counts):,}")
    return {word: FIRST_WORD + rank for rank, (word, _) in enumerate(counts.most_common(count))}


def word_ids(sentence: str, vocabulary: dict[str, int]) -> list[int]:
    return [vocabulary.get(word, RARE) for word in words_of(sentence)]


def shuffled_words(sentences: Iterable[Sequence[int]], rng: random.Random) -> list[list[int]]:
    """Each sentence with its own words in a random order."""
    return [rng.sample(sentence, len(sentence)) for sentence in sentences]


class Gaps:
    """Every word of some sentences that is in the vocabulary, as a gap to be filled from its context."""

    def __init__(self, sentences: Sequence[Sequence[int]]) -> None:
        self._ids = torch.tensor([word for sentence in sentences for word in sentence], dtype=torch.long)
        lengths = torch.tensor([len(sentence) for sentence in sentences], dtype=torch.long)
        self._places = (self._ids >= FIRST_WORD).nonzero()[:, 0]
        if not len(self._places):
            raise ValueError(f"none of the {len(sentences):,} sentences has a word of the vocabulary")
        self.words = self._ids[self._places]
        """The word that fills each gap: (gaps,)."""
        self.sentences = torch.repeat_interleave(lengths)[self._places]
        """The number of the sentence that each gap is in: (gaps,)."""
        self._ends = lengths.cumsum(0)[self.sentences]
        self._starts = self._ends - lengths[self.sentences]

    def __len__(self) -> int:
        return len(self.words)

    def contexts(self, gaps: Tensor, width: int) -> Tensor:
        """The width / 2 words before each of these gaps, then as many after it: (len(gaps), width)."""
        if width < 2 or width % 2:
            raise ValueError(
                f"a context has as many words before its gap as after it, so it cannot have {width}"
            )
        distances = torch.arange(1, width // 2 + 1)
        places = self._places[gaps, None] + torch.cat([-distances.flip(0), distances])
        inside = (self._starts[gaps, None] <= places) & (places < self._ends[gaps, None])
        return self._ids[places.where(inside, 0)].where(inside, OUTSIDE)
