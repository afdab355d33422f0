"""What one READ costs on long sources: on demand, dense, and as flat attention over the leaves."""

import copy
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from treeheap import cost
from treeheap.lifting import Lifting, as_heap, valid_levels
from treeheap.read import Attention, Memory, Reader
from treeheap.scored_read import OnDemandRead, ScoredRead, folded_memory

WARM_UP = 3


class ReadCost(NamedTuple):
    """Of one step for a batch. Work done once a sentence is left out, which favours dense READ."""

    milliseconds: float
    megaflops: float
    peak_megabytes: float  # the memory that it reads, and the most that the step adds


def with_budget(read: ScoredRead, budget: int | None) -> ScoredRead:
    changed = copy.deepcopy(read)
    changed.budget = budget
    return changed


@torch.no_grad()
def read_costs(
    read: ScoredRead, lifting: Lifting, sentences: int, length: int, repeats: int
) -> dict[str, ReadCost]:
    """On random leaves, all valid: no reader's work depends on their values."""
    device, dim = read.gain.device, len(read.gain)
    leaves, state = (torch.randn(sentences, count, dim, device=device) for count in (length, 1))
    valid = torch.ones(sentences, length, dtype=torch.bool, device=device)
    lifted, levels = lifting.fold(leaves, valid)
    readers: dict[str, tuple[Reader, Memory]] = {
        "on_demand": (OnDemandRead(read, lifting), folded_memory(lifted)),
        "dense": (with_budget(read, None), Memory(as_heap(levels), as_heap(valid_levels(valid)))),
        "flat": (Attention(dim).to(device), Memory(leaves, valid)),
    }
    prepared = [reader.prepare(memory) for reader, memory in readers.values()]
    steps: list[Callable[[], object]] = [
        partial(reader, state, held) for (reader, _), held in zip(readers.values(), prepared, strict=True)
    ]
    times = cost.race(steps, device, WARM_UP, repeats)
    return {
        name: ReadCost(1e3 * seconds, cost.flops(step) / 1e6, (_bytes(held) + cost.peak_bytes(step)) / 1e6)
        for name, step, held, seconds in zip(readers, steps, prepared, times, strict=True)
    }


def _bytes(tensors: tuple[Tensor, ...]) -> int:
    """Views of one array count once."""
    return sum({x.untyped_storage().data_ptr(): x.untyped_storage().nbytes() for x in tensors}.values())
