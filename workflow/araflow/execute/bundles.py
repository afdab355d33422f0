"""Cuts the missing runs of a stage into bundles: the runs that a job takes at one time."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

Bundle = list[int]  # positions in the runs of a stage


def bundled(positions: Iterable[int], setup_of: Callable[[int], str], most: int) -> list[Bundle]:
    """The seeds of one setup stay together, so that they can be one batch whichever of them are done."""
    bundles: list[Bundle] = []
    for _, seeds in groupby(positions, setup_of):
        for part in _even_parts(list(seeds), most):
            if bundles and len(bundles[-1]) + len(part) <= most:
                bundles[-1] += part
            else:
                bundles.append(part)
    return bundles


def _even_parts(seeds: list[int], most: int) -> Iterator[Bundle]:
    """As few as can be, so ten seeds with room for eight are 5 + 5."""
    parts = math.ceil(len(seeds) / most)
    for part in range(parts):
        yield seeds[math.ceil(part * len(seeds) / parts) : math.ceil((part + 1) * len(seeds) / parts)]
