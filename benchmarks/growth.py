"""Whether time and memory grow faster than the work: python -m benchmarks.growth

Each kind of study is made at two sizes, one ten times the other, and goes through Snakemake, the `araflow`
command and the Python API. It exits with 1 if any cost grows more than tenfold.
"""

import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.engine import SNAKEMAKE, Cost, cost, show
from benchmarks.items import COLUMNS, write_table
from benchmarks.projects import ARMS, CLAIM, GATES, add_claim, new_project, write_plan

FACTOR = 10
SEEDS = 3
GAIN = {"gain": GATES["gain"]}
READ = f"import araflow; found = araflow.read('{CLAIM}'); found.runs, found.gates"

Commands = dict[str, tuple[str, ...]]
RUN: Commands = {"`snakemake`, with the runs": SNAKEMAKE}
AFTERWARDS: Commands = {
    "`araflow verdict`": ("araflow", "verdict", CLAIM),
    "`araflow.read`": ("python", "-c", READ),
}


def runs(root: Path, size: int) -> Commands:
    add_claim(root, size // len(ARMS))
    return RUN | {"`araflow verify`": ("araflow", "verify")}


def tasks(root: Path, size: int) -> Commands:
    """The runs of a pilot are imported."""
    names, random = [f"task{at}" for at in range(size)], np.random.default_rng(0)
    rules = {"mean": "mean", "iqm": "iqm", "most": f"{size * 2 // 3}/{size}"}
    gates = {name: {"check": "old.nll > new.nll + 0.05", "tasks": rule} for name, rule in rules.items()}
    stages = {"pilot": {"seeds": list(range(SEEDS))}, "main": {"seeds": list(range(10, 18))}}
    arms = {arm: {"depth": depth} for arm, depth in ARMS.items()}
    write_plan(root, CLAIM, gates, {"arms": arms, "tasks": names, "stages": stages})
    rows = (
        f"{task},{arm},{seed},{random.normal(ARMS[arm], 0.5)}\n"
        for task, arm, seed in product(names, ARMS, range(SEEDS))
    )
    (root / "runs.csv").write_text("task,arm,seed,nll\n" + "".join(rows))
    return {
        "`araflow import`": ("araflow", "import", CLAIM, "runs.csv", "--stage=pilot"),
        "`snakemake`, for all reports": (*SNAKEMAKE, f"reports/{CLAIM}.html"),
    }


def planned_tasks(root: Path, size: int) -> Commands:
    return tasks(root, size) | {"`araflow plan`": ("araflow", "plan", CLAIM)}


def items(root: Path, size: int) -> Commands:
    for (at, arm), seed in product(enumerate(ARMS), range(SEEDS)):
        write_table(root / f"{arm}-{seed}.csv", size, at, seed)
    table = {"file": "{dir}/*.csv"} | COLUMNS
    gates = {"gain": {"check": "old.loss - new.loss > 0.01"}}
    return _copying(root, gates, items=table)


def log_rows(root: Path, size: int) -> Commands:
    random = np.random.default_rng(0)
    for arm, seed in product(ARMS, range(SEEDS)):
        rows = (f"{step},{nll:.5f}\n" for step, nll in enumerate(random.normal(ARMS[arm], 0.1, size)))
        with (root / f"{arm}-{seed}.csv").open("w") as log:
            log.write("step,nll\n")
            log.writelines(rows)
    return _copying(root, GAIN, result="{dir}/*.csv", select={"min": "nll"})


def _copying(root: Path, gates: dict[str, Any], **reading: Any) -> Commands:
    """Each run copies the file that was made for it."""
    run = {"command": "cp {arm}-{seed}.csv {dir}"} | reading
    write_plan(root, CLAIM, gates, {"run": run, "arms": {arm: {} for arm in ARMS}, "seeds": [*range(SEEDS)]})
    return RUN


def input_files(root: Path, size: int) -> Commands:
    for at in range(size):
        (root / f"data/{at // 100}").mkdir(parents=True, exist_ok=True)
        (root / f"data/{at // 100}/{at}.txt").write_text(str(at))
    add_claim(root, SEEDS, data={"texts": {"path": "data"}})
    return RUN | {"`araflow status`": ("araflow", "status", CLAIM)}


def steps(root: Path, size: int) -> Commands:
    """One for each seed, which both arms use."""
    run = {"command": "sh train.sh {nll} {seed} {out} {first.dir}"}
    add_claim(root, size, run=run, steps={"first": {"command": "sh train.sh 1 {seed} {dir}/made"}})
    return RUN


def looks(root: Path, size: int) -> Commands:
    """The mean stays just above the threshold, with a spread that no look overcomes."""
    (root / "train.sh").write_text(
        'echo "{\\"nll\\": $(($1 * (1 + 100 * ($2 % 4 == 1) - 100 * ($2 % 4 == 2))))}" > "$3"'
    )
    add_claim(root, 4 * size, gates=GAIN, looks=[4 * look for look in range(1, size + 1)])
    return RUN


STUDIES: dict[str, tuple[Callable[[Path, int], Commands], int]] = {
    "runs": (runs, 100),
    "tasks": (tasks, 57),
    "planned tasks": (planned_tasks, 6),
    "items": (items, 10_000),
    "log rows": (log_rows, 100_000),
    "input files": (input_files, 2_000),
    "steps": (steps, 3),
    "looks": (looks, 2),
}


def costs(name: str, folder: Path) -> Iterator[tuple[str, Cost, Cost]]:
    make, size = STUDIES[name]
    small, large = (new_project(folder / f"{name}-{each}") for each in (size, FACTOR * size))
    make(small, size)
    for label, words in (make(large, FACTOR * size) | AFTERWARDS).items():
        yield label, cost(small, *words), cost(large, *words)


@click.command()
@click.option("--only", type=click.Choice(list(STUDIES)), multiple=True)
def main(only: tuple[str, ...]) -> None:
    """Print each row as it is measured, in CPU time."""
    show("Size", "Command", "CPU seconds", "Ratio", "Peak, MB", "Ratio")
    show("---", "---", *["--:"] * 4)
    too_steep = []
    for name in only or STUDIES:
        sizes = f"{STUDIES[name][1]:,} → {FACTOR * STUDIES[name][1]:,} {name}"
        with tempfile.TemporaryDirectory() as folder:
            for label, small, large in costs(name, Path(folder)):
                time, memory = large.cpu_seconds / small.cpu_seconds, large.mb / small.mb
                seconds = f"{small.cpu_seconds:.1f} → {large.cpu_seconds:.1f}"
                show(
                    sizes, label, seconds, f"{time:.1f}", f"{small.mb:.0f} → {large.mb:.0f}", f"{memory:.1f}"
                )
                too_steep += [f"{label} with more {name}"] if max(time, memory) > FACTOR else []
    if too_steep:
        raise click.ClickException(f"these grow faster than the work: {'; '.join(too_steep)}")


if __name__ == "__main__":
    main()
