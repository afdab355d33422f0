"""What many test items cost: python -m benchmarks.items

It makes a study's runs through Snakemake and times `araflow verdict`. Then it reads one table of each format
in a new process, as a job does after a run, with the imports that this needs.
"""

import json
import os
import tempfile
from pathlib import Path

import click
import numpy as np
from tabulate import tabulate

from araflow.expr.needs import Need
from araflow.plan.programs import Experiment, Items
from araflow.plan.runs import Wanted
from araflow.project.paths import Project
from araflow.project.store import Store
from araflow.results.files import ResultFiles
from araflow.results.outcome import read_outcome
from benchmarks.engine import cost
from benchmarks.projects import new_project, write_plan

MOST_SECONDS, MOST_MB = 3, 1024
CLAIM, ARMS, SEEDS = "ITEMS-C01", 4, 8
ITEMS_IN_A_DOCUMENT = 10
COLUMNS = {"id": "id", "cluster": "document", "weight": "tokens"}


def write_table(path: Path, count: int, arm: int, seed: int) -> None:
    """A score of 0 or 1 and a real one. Each arm is a little better than the one before."""
    shared, own = np.random.default_rng(0), np.random.default_rng([arm, seed])
    tokens, difficulty = shared.integers(1, 50, count), shared.normal(size=count)
    loss = 3 + difficulty + own.normal(size=count) + own.normal(0, 0.01) - 0.1 * arm
    rows = (
        {"id": at, "document": at // ITEMS_IN_A_DOCUMENT, "tokens": n, "loss": each, "acc": each < 3}
        for at, (n, each) in enumerate(zip(tokens.tolist(), loss.tolist(), strict=True))
    )
    with path.open("w") as file:  # row by row, as a child's peak memory starts from this process's
        if path.suffix == ".csv":
            file.write("id,document,tokens,loss,acc\n")
            file.writelines(",".join(map(str, row.values())) + "\n" for row in rows)
        else:
            file.writelines(json.dumps(row | {"prompt": "word " * 200}) + "\n" for row in rows)


def study(root: Path, count: int) -> None:
    """Each later arm is compared with the first on both scores, in six gates."""
    new_project(root)
    gates = {}
    for arm in range(1, ARMS):
        gates[f"loss{arm}"] = {"check": f"a0.loss - a{arm}.loss > 0.01"}
        gates[f"acc{arm}"] = {"check": f"a{arm}.acc > a0.acc"}
    for arm, seed in np.ndindex(ARMS, SEEDS):
        write_table(root / f"a{arm}-{seed}.csv", count, arm, seed)
    prereg = {
        "run": {"command": "cp {arm}-{seed}.csv {dir}", "items": {"file": "{dir}/*.csv"} | COLUMNS},
        "arms": {f"a{arm}": {} for arm in range(ARMS)},
        "seeds": list(range(SEEDS)),
    }
    write_plan(root, CLAIM, gates, prereg)
    cost(root, "snakemake", "--cores", "2", f"reports/{CLAIM}.md")


def read(path: Path) -> None:
    project, names = Project(path.parent), ["acc", "loss"]
    experiment = Experiment(command="score", items=Items.model_validate({"file": path.name} | COLUMNS))
    files = ResultFiles(project, [], {"out": "none"}, project.scratch("runs", "one"), items=path.name)
    wanted = Wanted([Need("a", name, "a number", "single") for name in names], names)
    items = read_outcome(files, experiment, wanted, Path(os.devnull)).items
    assert items
    items.stored(Store(project, "READ"))


@click.command()
@click.option("--items", "count", type=click.IntRange(1000), default=100_000, show_default=True)
@click.option("--read", "path", type=click.Path(path_type=Path), hidden=True)
def main(count: int, path: Path | None) -> None:
    """Time a verdict on 4 arms and 8 seeds, with clusters and weights, and the reading of one table."""
    if path:
        read(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        study(root, count)
        seconds, cpu, peak = min(cost(root, "araflow", "verdict", CLAIM) for _ in range(3))
        evidence = sum(file.stat().st_size for file in root.glob("evidence/**/*.json"))
        rows = [["araflow verdict", evidence / 2**20, seconds, cpu, peak]]
        for table in (root / "table.csv", root / "table.jsonl"):
            write_table(table, count, 0, 0)
            reading = cost(Path.cwd(), "python", "-m", "benchmarks.items", "--read", str(table))
            rows.append([f"Reading {table.name}", table.stat().st_size / 2**20, *reading])
    click.echo(tabulate(rows, ["", "On disk, MB", "Seconds", "CPU seconds", "Peak, MB"], "github", ".1f"))
    if min(seconds, cpu) > MOST_SECONDS or peak > MOST_MB:
        raise click.ClickException(f"a verdict may take {MOST_SECONDS} s and {MOST_MB} MB")


if __name__ == "__main__":
    main()
