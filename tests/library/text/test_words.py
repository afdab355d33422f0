"""Gaps in sentences, and their contexts."""

import torch

from treeheap.text.words import OUTSIDE, RARE, Gaps, commonest_words, word_ids


def test_a_context_holds_neither_its_own_word_nor_another_sentence():
    vocabulary = commonest_words(["The cat, the dog.", "the cat"], 2)
    the, cat = vocabulary["the"], vocabulary["cat"]
    gaps = Gaps([word_ids(text, vocabulary) for text in ("The old cat", "no!", "cat")])
    assert gaps.words.tolist() == [the, cat, cat] and gaps.sentences.tolist() == [0, 0, 2]
    assert gaps.contexts(torch.arange(3), 4).tolist() == [
        [OUTSIDE, OUTSIDE, RARE, cat],
        [the, RARE, OUTSIDE, OUTSIDE],
        [OUTSIDE] * 4,
    ]
