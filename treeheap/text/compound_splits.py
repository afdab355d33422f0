"""A fixed split of compounds into training, validation and test, with seen and with unseen parts."""

import hashlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

from treeheap.text.wordnet import Compound, stem

Pool = Literal["train", "valid", "test"]
Parts = Literal["seen", "unseen"]

# The shares that are held out for test and for validation.
HELD_OUT_STEMS = (0.04, 0.02)
HELD_OUT_COMPOUNDS = (0.16, 0.10)


class Place(NamedTuple):
    pool: Pool
    parts: Parts
    """`seen` if the stems of both parts occur in training compounds, in either position."""
    cluster: str
    """The stem of its first unseen part, or else of its second part. Compounds that share it are alike."""


def _draw(name: str, shares: tuple[float, float]) -> Pool:
    """Depends on the name alone, so every seed and every machine gets the same split."""
    point = int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32
    return "test" if point < shares[0] else "valid" if point < sum(shares) else "train"


def _pool(compound: Compound, stems: Sequence[str]) -> Pool:
    of_stems = [_draw(each, HELD_OUT_STEMS) for each in stems]
    if "test" in of_stems:
        return "test"
    return "valid" if "valid" in of_stems else _draw(compound.id, HELD_OUT_COMPOUNDS)


def split(compounds: Sequence[Compound]) -> list[Place]:
    """Hold out some stems with all their compounds, and some further compounds one by one."""
    stems = [(stem(each.first), stem(each.second)) for each in compounds]
    pools = list(map(_pool, compounds, stems))
    trained = {each for pair, pool in zip(stems, pools, strict=True) if pool == "train" for each in pair}
    places = []
    for pair, pool in zip(stems, pools, strict=True):
        unseen = [each for each in pair if each not in trained]
        places.append(Place(pool, "unseen", unseen[0]) if unseen else Place(pool, "seen", pair[1]))
    return places
