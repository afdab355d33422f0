"""What the engine costs, as a user calls it: python -m benchmarks.engine

Runs take no time here, so all the time is the engine's. It exits with 1 if a target is missed.

The parts `claims` and `runs` make and remove 100,000 files, which takes minutes on some disks. With
TMPDIR=/dev/shm they do not wait for the disk, which changes only their rows "all to do".
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from araflow.execute.process import PEAK_UNITS_PER_MB
from benchmarks.projects import BIN, CLAIM, add_claim, bare_workflow, commit, new_project

REPEATS = 3
FEW_RUNS, MOST_RATIO = 40, 1.25
MANY_CLAIMS, SECONDS_FOR_CLAIMS = 100, 5
MANY_RUNS, SECONDS_FOR_RUNS = 10_000, 3
SNAKEMAKE = ("snakemake", "--cores", "2")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mb: float


class Row(NamedTuple):
    work: str
    measured: str
    target: str = ""
    is_met: bool = True


def cost(root: Path, *words: str) -> Cost:
    """Of one command and all that it starts. The memory is the peak of the largest process."""
    began = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([BIN / words[0], *words[1:]], cwd=root, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        if os.waitstatus_to_exitcode(status) not in ((0, 1) if words[1] == "verdict" else (0,)):
            output.seek(0)
            raise RuntimeError(output.read().decode())
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / PEAK_UNITS_PER_MB)


def timed(root: Path, *words: str, repeats: int = REPEATS) -> tuple[float, float]:
    """The least seconds of some repeats, and the peak memory in MB."""
    least = min(cost(root, *words) for _ in range(repeats))
    return least.seconds, least.mb


def show(*cells: object) -> None:
    click.echo("| " + " | ".join(map(str, cells)) + " |")


def against_bare_snakemake(folder: Path) -> Iterator[Row]:
    """Each side starts from a new folder, with its defaults. They take turns, and medians are compared."""
    for cores in ("1", "2"):
        ours, bare = [], []
        for at in range(REPEATS):
            project = add_claim(new_project(folder / f"ours-{cores}-{at}"), FEW_RUNS // 2)
            workflow = bare_workflow(folder / f"bare-{cores}-{at}", FEW_RUNS // 2)
            ours.append(cost(project, "snakemake", "--cores", cores).seconds)
            bare.append(cost(workflow, "snakemake", "--cores", cores).seconds)
        ratio = median(ours) / median(bare)
        measured = f"{median(ours):.2f} s against {median(bare):.2f} s: {ratio:.2f}"
        work = f"{FEW_RUNS} runs against bare Snakemake, `--cores {cores}`"
        yield Row(work, measured, str(MOST_RATIO), ratio <= MOST_RATIO)


def many_claims(folder: Path) -> Iterator[Row]:
    root = new_project(folder / "claims")
    for at in range(MANY_CLAIMS):
        add_claim(root, 4, f"C{at}")
    yield from _runs_and_then_nothing(root, f"{MANY_CLAIMS} claims of 8 runs", SECONDS_FOR_CLAIMS)


def many_runs(folder: Path) -> Iterator[Row]:
    root = add_claim(new_project(folder / "runs"), MANY_RUNS // 2)
    yield from _runs_and_then_nothing(root, f"{MANY_RUNS:,} runs", SECONDS_FOR_RUNS)
    for words in (["check"], ["verdict", CLAIM], ["status"], ["verify"], ["register", CLAIM]):
        yield _row(f"{MANY_RUNS:,} runs: `araflow {words[0]}`", *timed(root, "araflow", *words, repeats=1))


def _runs_and_then_nothing(root: Path, size: str, limit: float) -> Iterator[Row]:
    yield _row(f"{size}: all to do", *timed(root, *SNAKEMAKE, repeats=1))
    commit(root)
    # Snakemake sees that the target no longer has an input, starts its empty job, and so idles 1 s at exit.
    yield _row(f"{size}: nothing to do, the first time", *timed(root, *SNAKEMAKE, repeats=1))
    yield _row(f"{size}: nothing to do", *timed(root, *SNAKEMAKE), limit)
    shutil.rmtree(root / ".araflow/settled")
    yield _row(f"{size}: nothing to do, judging every run again", *timed(root, *SNAKEMAKE, repeats=1))


def _row(work: str, seconds: float, mb: float, limit: float | None = None) -> Row:
    return Row(
        work, f"{seconds:.2f} s, {mb:.0f} MB", f"{limit} s" if limit else "", seconds <= (limit or seconds)
    )


PARTS = {"overhead": against_bare_snakemake, "claims": many_claims, "runs": many_runs}


@click.command()
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True)
def main(only: tuple[str, ...]) -> None:
    """Print each row as it is measured, in wall time."""
    show("Work", "Measured", "Target")
    show("---", "--:", "--:")
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        for row in (row for name in only or PARTS for row in PARTS[name](Path(folder))):
            show(row.work, row.measured, row.target)
            missed += [] if row.is_met else [row.work]
    if missed:
        raise click.ClickException(f"over the target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
