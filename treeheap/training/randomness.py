"""Giving a model a random generator of its own, although dropout can only draw from PyTorch's global one."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def global_generator(device: torch.device) -> torch.Generator:
    if device.type != "cuda":
        return torch.default_generator
    current = torch.cuda.current_device()  # this also starts CUDA, which makes the generators
    return torch.cuda.default_generators[current if device.index is None else device.index]


@contextmanager
def drawing_from(own: torch.Generator | None) -> Iterator[None]:
    """Within this block, `own` takes the place of the global generator. None changes nothing."""
    if own is None:
        yield
        return
    shared = global_generator(own.device)
    if own.device.type == "cuda":  # the two then share one state, which a CUDA graph can keep using
        outer = shared.graphsafe_get_state()
        shared.graphsafe_set_state(own)
        try:
            yield
        finally:
            shared.graphsafe_set_state(outer)
    else:
        with torch.random.fork_rng([]):
            shared.set_state(own.get_state())
            yield
            own.set_state(shared.get_state())
