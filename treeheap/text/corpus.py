"""Splitting sentence pairs into three pools (training, validation and test), and tokenising them.

No source sentence occurs in more than one pool.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from treeheap.text.batches import Vocabulary
from treeheap.text.readers import TextPair

POOLS = ("train", "valid", "test")
TOKENISER_FILE = "tokeniser.model"


class Example(NamedTuple):
    source: str
    target: str
    source_ids: list[int]
    target_ids: list[int]

    def reversed(self) -> "Example":
        return Example(self.target, self.source, self.target_ids, self.source_ids)


def split_into_pools(pairs: Iterable[TextPair]) -> dict[str, list[TextPair]]:
    """Assign each pair to a pool by the hash of its source, and sort each pool by that hash.

    Of pairs whose sources differ only in case or spacing, only the first is kept.
    """
    by_key: dict[str, TextPair] = {}
    for source, target in pairs:
        key = hashlib.sha256(" ".join(source.casefold().split()).encode()).hexdigest()
        by_key.setdefault(key, (source, target))
    pools: dict[str, list[TextPair]] = {name: [] for name in POOLS}
    for key in sorted(by_key):
        pools[{0: "test", 1: "valid"}.get(int(key, 16) % 10, "train")].append(by_key[key])
    return pools


def prepare(pairs: Iterable[TextPair], pieces: int, folder: Path) -> None:
    """Write the pools and their tokeniser into `folder`, for `Corpus` to read.

    The tokeniser is one BPE model for both languages, trained on the training pool alone.
    """
    pools = split_into_pools(pairs)
    if not pools["train"]:
        raise ValueError("the corpus has no training pair with text on both sides")
    with (folder / TOKENISER_FILE).open("wb") as model:
        try:
            SentencePieceTrainer.train(
                sentence_iterator=(side for pair in pools["train"] for side in pair),
                model_writer=model,
                model_type="bpe",
                vocab_size=pieces,
                num_threads=1,
                minloglevel=2,
            )
        except RuntimeError as error:
            reason = str(error).rpartition("] ")[2]
            raise ValueError(
                f"cannot make a vocabulary of {pieces:,} pieces from {len(pools['train']):,} pairs: {reason}"
            ) from error
    encode = Corpus(folder).tokeniser.encode
    for name, pool in pools.items():
        examples = [Example(source, target, encode(source), encode(target)) for source, target in pool]
        (folder / f"{name}.json").write_text(json.dumps(examples, ensure_ascii=False), encoding="utf-8")


class Corpus:
    """Reads a folder that `prepare` has written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tokeniser = SentencePieceProcessor(model_proto=(folder / TOKENISER_FILE).read_bytes())
        self.vocabulary = Vocabulary(len(self.tokeniser), self.tokeniser.bos_id(), self.tokeniser.eos_id())

    def labels(self, ids: Iterable[int]) -> list[str]:
        """The text of each piece, without SentencePiece's mark for the start of a word, for figures."""
        return [self.tokeniser.id_to_piece(piece).strip("▁") for piece in ids]

    def pool(self, name: str) -> list[Example]:
        return [Example(*row) for row in json.loads((self.folder / f"{name}.json").read_bytes())]

    def select(self, name: str, shortest: int, longest: int, count: int | None = None) -> list[Example]:
        """The first `count` pairs of a pool, or all, with `shortest` to `longest` pieces on both sides."""
        eligible = [
            example
            for example in self.pool(name)
            if all(shortest <= len(ids) <= longest for ids in (example.source_ids, example.target_ids))
        ]
        if len(eligible) < (count or 1):
            raise ValueError(
                f"the {name} pool has {len(eligible):,} pairs with {shortest} to {longest} pieces "
                f"on both sides, and needs {count or 1:,}"
            )
        return eligible[:count]
