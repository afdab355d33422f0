"""`python -m benchmarks`: how many times faster the library is than the plain loop."""

import json
import statistics
import time
from collections.abc import Callable

import click
import torch
from tabulate import tabulate

from benchmarks import workloads
from benchmarks.workloads import Contest, Size
from treeheap import hardware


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


def race(contest: Contest, device: torch.device, warm_up: int, repeats: int) -> list[float]:
    """The median seconds of each side. They take turns, so that a slow spell falls on both."""
    rounds = [[seconds(side, device) for side in contest] for _ in range(warm_up + repeats)]
    return [statistics.median(times) for times in zip(*rounds[warm_up:], strict=True)]


@click.command()
@click.option("--device", "device_name", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print an object from row name to ratio.")
@click.option("--quick", is_flag=True, help="Fewer repeats and test sentences: under a minute.")
@click.option("--fp32", is_flag=True, help="Train without bf16, as on hardware that lacks it.")
@click.option("--dim", type=click.IntRange(1), default=Size.dim, show_default=True)
@click.option("--batch", type=click.IntRange(1), default=Size.batch, show_default=True)
@click.option(
    "--longest", type=click.IntRange(Size.shortest), default=Size.longest, show_default=True, help="Pieces."
)
def main(
    device_name: str, as_json: bool, quick: bool, fp32: bool, dim: int, batch: int, longest: int
) -> None:
    """Time the library against the plain loop, on one core or one GPU."""
    if device_name == "cuda" and not torch.cuda.is_available():
        raise click.BadParameter("this PyTorch sees no GPU", param_hint="--device")
    device, size = torch.device(device_name), Size(dim=dim, batch=batch, longest=longest)
    bf16 = not fp32 and hardware.has_bf16(device)
    torch.set_num_threads(1)
    hardware.keep_freed_memory()

    on_gpu = device.type == "cuda"
    steps = (3, 30) if on_gpu else (2, 3) if quick else (3, 11)
    passes = (1, 3) if on_gpu else (0, 1) if quick else (0, 3)
    sentences = 256 if on_gpu else 64 if quick else 128
    times = {
        "train_recursive": race(workloads.training("lifting_recursive", size, device, bf16), device, *steps),
        "train_flat": race(workloads.training("flat_seq", size, device, bf16), device, *steps),
        "score_interventions": race(
            workloads.scoring_with_interventions(size, device, sentences), device, *passes
        ),
        "greedy_decoding": race(workloads.greedy_decoding(size, device, 256), device, *passes),
    }
    if as_json:
        click.echo(json.dumps({name: round(plain / tuned, 2) for name, (plain, tuned) in times.items()}))
        return
    click.echo(
        f"{device_name}, torch {torch.__version__}, training in {'bf16' if bf16 else 'fp32'}, {size}\n"
    )
    rows = [(name, 1000 * plain, 1000 * tuned, plain / tuned) for name, (plain, tuned) in times.items()]
    click.echo(tabulate(rows, ["row", "plain, ms", "library, ms", "ratio"], "github", floatfmt=",.1f"))


if __name__ == "__main__":
    main()
