"""The hidden command that finishes what an interrupted Snakemake has launched."""

import sys
from pathlib import Path

import click

from araflow.cli.shared import current_project


@click.group(hidden=True)
def job() -> None:
    """The work of a Snakemake job, without Snakemake."""


@job.command("finish")
@click.argument("marker", type=Path)
@click.argument("claims", nargs=-1)
@click.option("--index/--no-index", default=True)
def finish_job(marker: Path, claims: tuple[str, ...], index: bool) -> None:
    from araflow.pipeline.finish_job import Finish
    from araflow.pipeline.settled import Question

    if failure := Finish(current_project(), Question(index=index)).run(marker, list(claims)):
        click.echo(failure, err=True)
        sys.exit(1)
