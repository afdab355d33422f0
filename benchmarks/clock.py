"""How the benchmarks measure time: on one thread, with the same allocator for both sides."""

import statistics
import time
from collections.abc import Callable, Sequence

import click
import torch

from treeheap import hardware


def _set_up(context: click.Context, option: click.Parameter, name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise click.BadParameter("this PyTorch sees no GPU")
    torch.set_num_threads(1)
    hardware.keep_freed_memory()
    return torch.device(name)


device_option = click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True, callback=_set_up
)


def seconds(work: Callable[[], object], device: torch.device) -> float:
    """On a CPU, the time of this process alone, so that other load on the machine matters less."""
    if device.type == "cpu":
        start = time.process_time()
        work()
        return time.process_time() - start
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def race(
    sides: Sequence[Callable[[], object]], device: torch.device, warm_up: int, repeats: int
) -> list[float]:
    """The median seconds of each side. They take turns, so that a slow spell falls on both."""
    rounds = [[seconds(side, device) for side in sides] for _ in range(warm_up + repeats)]
    return [statistics.median(times) for times in zip(*rounds[warm_up:], strict=True)]
