"""`python -m benchmarks`: how many times faster the library is than the plain loop."""

import json
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import partial

import click
import torch

from benchmarks import frontier, workloads
from benchmarks.device import device_option
from benchmarks.workloads import TIED_ROWS, TRAINING_ROWS, Size
from treeheap.accel import hardware

Row = tuple[str, partial[workloads.Contest], tuple[int, int]]  # its name, its work, (warm-up, repeats)


def rows(size: Size, device: torch.device, bf16: bool, quick: bool, seeds: int | None) -> Iterator[Row]:
    if device.type == "cuda":
        steps, passes, sentences = (3, 10 if quick else 30), (1, 1 if quick else 3), 256 if quick else 1024
    else:
        steps, passes, sentences = ((2, 2), (0, 1), 64) if quick else ((3, 9), (0, 3), 128)
    for row, name in TRAINING_ROWS.items():
        group = seeds or workloads.usual_group(name, size, device)
        yield row, partial(workloads.training, name, size, device, bf16, group), steps
        if group > 1:
            yield f"{row}_alone", partial(workloads.training, name, size, device, bf16), steps
    yield (
        "score_interventions",
        partial(workloads.scoring_with_interventions, size, device, sentences),
        passes,
    )
    yield "greedy_decoding", partial(workloads.greedy_decoding, size, device, 4 * sentences), passes
    if not quick:
        for row, tied in TIED_ROWS.items():
            group = seeds or workloads.usual_group(tied, size, device)
            yield row, partial(workloads.tied_training, tied, size, device, bf16, group), steps
        training = partial(workloads.training, make_twins=frontier.twins)
        yield "train_frontier", partial(training, "learned_frontier", size, device, bf16), (2, 3)
        yield "score_frontier", partial(frontier.scoring_nll, "learned_frontier", size, device, 256), passes


@click.command()
@device_option
@click.option("--json", "as_json", is_flag=True, help="Print an object from row name to ratio.")
@click.option("--quick", is_flag=True, help="Fewer repeats, sentences and rows: under a minute.")
@click.option("--only", default="*", metavar="PATTERN", help="The rows to time, such as 'train_*'.")
@click.option("--fp32", is_flag=True, help="Train without bf16, as on hardware that lacks it.")
@click.option("--seeds", type=click.IntRange(1), help="To train at once.  [default: as the experiment]")
@click.option("--dim", type=click.IntRange(1), default=Size.dim, show_default=True)
@click.option("--batch", type=click.IntRange(1), default=Size.batch, show_default=True)
@click.option(
    "--longest", type=click.IntRange(Size.shortest), default=Size.longest, show_default=True, help="Pieces."
)
def main(
    device: torch.device, as_json: bool, quick: bool, only: str, fp32: bool, seeds: int | None, **shape: int
) -> None:
    """Time the library against the plain loop, on one core or one GPU. Training is per seed and step."""
    size, bf16 = Size(**shape), not fp32 and hardware.has_bf16(device)
    known = list(rows(size, device, bf16, quick, seeds))
    if not (chosen := [row for row in known if fnmatch(row[0], only)]):
        raise click.BadParameter(f"the rows are {', '.join(row[0] for row in known)}", param_hint="--only")
    times = ((name, *work().times(device, *rounds)) for name, work, rounds in chosen)
    if as_json:
        click.echo(json.dumps({name: round(plain / tuned, 2) for name, plain, tuned in times}))
        return
    click.echo(f"{device}, torch {torch.__version__}, training in {'bf16' if bf16 else 'fp32'}, {size}\n")
    click.echo(f"{'row':24}{'plain, ms':>12}{'library, ms':>14}{'ratio':>8}")
    for name, plain, tuned in times:  # each is printed as soon as it has been measured
        click.echo(f"{name:24}{1000 * plain:12,.1f}{1000 * tuned:14,.2f}{plain / tuned:8.1f}")
    if device.type == "cuda":
        click.echo(f"\nPeak memory: {torch.cuda.max_memory_reserved() / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
