"""The `araflow` command. Each subcommand imports its work when it is called, which keeps start-up short."""

from typing import Any

import click

from araflow.cli import check, export, import_results, jobs, logs, read, register, start, verify
from araflow.util.collector import collect_rarely
from araflow.util.failures import exiting_with_one_line


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with exiting_with_one_line():
            return super().invoke(ctx)


COMMANDS = [
    start.init,
    check.check,
    register.register,
    register.amend,
    register.adopt,
    read.status,
    read.verdict,
    read.plan,
    logs.logs,
    export.export,
    verify.verify,
    verify.restore,
    import_results.import_results,
    jobs.job,
]


@click.group(cls=Commands, commands=COMMANDS)
@click.version_option(package_name="araflow")
def main() -> None:
    """Pre-registered claims and their evidence. To run one: snakemake --cores 1 reports/ID.md"""
    collect_rarely()
