"""The `araflow` command. Each subcommand imports its own work, which keeps start-up short."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from araflow.errors import BAD_INPUT_STATUS, InputError
from araflow.project import Project
from araflow.wording import counted, duration, listed

if TYPE_CHECKING:
    from araflow.dossier import Dossier


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message = str(error)
        except OSError as error:
            if error.filename is None:
                raise
            message = f"{error.filename}: {error.strerror}"
        click.echo(f"Error: {message}", err=True)
        sys.exit(BAD_INPUT_STATUS)


def _project() -> Project:
    return Project.around(Path.cwd())


def _claim_id(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    """A shell completes claims/ID.yaml, so that is taken too."""
    return Path(value).stem if value and value.endswith((".yaml", ".md")) else value


claim_argument = click.argument("claim", metavar="ID", callback=_claim_id)


def _open(claim: str) -> "Dossier":
    from araflow.dossier import Dossier

    return Dossier.open(_project(), claim)


def _table(rows: list[list[Any]], headers: list[str]) -> None:
    from tabulate import tabulate

    click.echo(tabulate(rows, headers, disable_numparse=True))


@click.group(cls=Commands)
@click.version_option(package_name="araflow")
def main() -> None:
    """Pre-registered claims and their evidence. To run one: snakemake --cores 1 reports/ID.md"""
    gc.set_threshold(100_000)  # records hold no cycles, and looking for them would take a third of the time


@main.command()
@click.argument("folder", default=".", metavar="[DIR]", type=click.Path(file_okay=False, path_type=Path))
@click.option("--example", help="quick (the default in a new project), treeheap or none.")
def init(folder: Path, example: str | None) -> None:
    """Start a project, or add araflow to one."""
    from araflow.scaffold import scaffold

    for line in scaffold(folder, example):
        click.echo(line)
    write = "" if Project(folder).claim_ids() else "write claims/ID.yaml and prereg/ID.yaml, then "
    click.echo(
        f"Next, in {folder.resolve().name}/: {write}run `snakemake --cores 1` and read reports/README.md"
    )


@main.command()
@click.argument("claim", metavar="[ID]", required=False, callback=_claim_id)
def check(claim: str | None) -> None:
    """Validate the files of one claim, or of all."""
    from araflow.load import load_plan

    project, errors = _project(), []
    for name in [claim] if claim else project.claim_ids():
        try:
            plan = load_plan(project.root, name)
            click.echo(f"{name}: ok, {counted(len(plan.claim.gates), 'gate')}, stages: {listed(plan.stages)}")
        except InputError as error:
            errors.append(str(error))
    if not claim:
        alone = sorted({path.stem for path in project.root.glob("prereg/*.yaml")} - set(project.claim_ids()))
        errors += [f"prereg/{name}.yaml: there is no claims/{name}.yaml" for name in alone]
        errors += [] if project.claim_ids() else ["claims/ holds no .yaml file"]
    if errors:
        raise InputError("\n".join(errors))


@main.command()
@claim_argument
def register(claim: str) -> None:
    """Record the plan now, to commit and publish it before running."""
    from araflow import register as registry

    with registry.opened_for_writing(_project(), claim) as dossier:
        record = registry.register(dossier)
    state = "was already registered" if record.digest in dossier.rounds.placed else "is registered"
    click.echo(f"{claim} {state} as plan {record.plan_sha256}. Commit evidence/{claim}/ with the two files.")


@main.command()
@claim_argument
@click.option("--reason", required=True, help="Why; the report prints it.")
@click.option(
    "--keep-results", is_flag=True, help="Declare today's code change harmless, so that nothing reruns."
)
def amend(claim: str, reason: str, keep_results: bool) -> None:
    """Record an edit to a frozen plan."""
    from araflow import register as registry

    with registry.opened_for_writing(_project(), claim, amending=True) as dossier:
        record, edits = registry.amend(dossier, reason, keep_results=keep_results)
    click.echo("\n  ".join([f"{claim} is amended.", *edits]))
    placed = _open(claim).rounds.placed[record.digest]
    if placed.used_seeds:
        click.echo(
            f"This stays in round {placed.round}, whose verdict it cannot raise: seeds "
            f"{listed(sorted(placed.used_seeds))} have been started. Only new seeds open a new round."
        )
    elif placed.round > 1:
        click.echo(f"Its counting seeds are all new, so it opens round {placed.round}.")


@main.command()
def status() -> None:
    """List claims, stages, runs done and verdicts."""
    from araflow.report.status import HEADERS, status_rows

    rows, notes = status_rows(_project())
    _table(rows, HEADERS)
    click.echo("".join(f"\n{note}" for note in notes), nl=bool(notes))


@main.command()
@claim_argument
@click.option("--format", "style", type=click.Choice(["text", "json", "latex"]), default="text")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
def verdict(claim: str, style: str, as_json: bool) -> None:
    """Recompute the verdict from the evidence. Exits with 0 only for SUPPORTED."""
    from araflow.conclusions import Verdict
    from araflow.report import latex, phrases, summary

    found = summary.summarise(_open(claim))
    formats = {"text": phrases.headline, "json": summary.as_json, "latex": latex.latex}
    click.echo(formats["json" if as_json else style](found).rstrip("\n"))
    sys.exit(0 if found["verdict"] == Verdict.SUPPORTED else 1)


@main.command()
def verify() -> None:
    """Check records, their order, git's history of them, and the reports. Exits with 1 on a finding."""
    from araflow.verify import findings

    project = _project()
    found = list(findings(project))
    total = counted(len(found), "finding") if found else "no findings"
    click.echo("\n".join([*found, f"Verified {counted(len(project.recorded_ids()), 'claim')}: {total}."]))
    sys.exit(1 if found else 0)


@main.command("import")
@claim_argument
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--stage", help="Needed if several stages count and FILE has no `stage` column.")
def import_results(claim: str, file: Path, stage: str | None) -> None:
    """Record results from elsewhere: CSV, JSON or JSON Lines, a row for each arm and seed."""
    from araflow.ingest import ingest
    from araflow.register import opened_for_writing

    with opened_for_writing(_project(), claim) as dossier:
        recorded, known, left_out = ingest(dossier, file, stage)
    already = f"; {known} were on record" if known else ""
    click.echo(f"Imported {counted(recorded, 'result')} as self-reported{already}.")
    if left_out:
        click.echo(f"Left out, as text that neither a gate nor `metrics` names: {listed(left_out)}")


@main.command()
@claim_argument
@click.option("--stage", help="The stage to plan; else the next counting one.")
def plan(claim: str, stage: str | None) -> None:
    """From a lower stage's results: each gate's chance to pass, the seeds needed, and the time."""
    from araflow.power import SEED_COUNTS, WANTED_CHANCE, forecast

    dossier = _open(claim)
    found, stages = forecast(dossier, stage), dossier.plan.stages
    pilot, needed = found.pilot.stage, found.seeds_needed
    click.echo(
        f"Stage {found.stage} ({len(stages[found.stage].seeds)} seeds), "
        f"if it behaves like {pilot} ({len(stages[pilot].seeds)} seeds):\n"
    )
    rows = [(name, dossier.plan.claim.gates[name].seeds, chance) for name, chance in found.chances.items()]
    rows += [(name, "", chance) for name, chance in found.together.items()]
    seeds = {name: count or f"over {SEED_COUNTS[-1]}" for name, count in needed.items()}
    _table(
        [
            [name, rule, "unknown" if chance is None else f"{chance:.0%}", seeds.get(name, "")]
            for name, rule, chance in rows
        ],
        ["Gate", "Seed rule", "Chance to pass", f"Seeds for {WANTED_CHANCE:.0%}"],
    )
    click.echo(
        "\nSeeds are given for `mean` and `interval` gates; more seeds do not help a rule that counts them."
    )
    if found.seconds is not None:
        click.echo(
            f"Expected time: {duration(found.seconds)} on one worker, if a run takes as long as in {pilot}."
        )


@main.group(hidden=True)
def job() -> None:
    """What the Snakemake rules call."""


@job.command("launch")
@click.argument("claim")
@click.argument("stage")
@click.argument("repeat", type=int)
@click.argument("marker", type=Path)
def launch_job(claim: str, stage: str, repeat: int, marker: Path) -> None:
    from araflow.execute.dispatch import dispatch
    from araflow.execute.tickets import Tickets

    dispatch(_project(), claim, stage, repeat, Tickets(marker.parent))
    marker.touch()


@job.command("report")
@click.argument("claim")
def report_job(claim: str) -> None:
    from araflow.report.files import write_report

    write_report(_project(), claim)


@job.command("index")
def index_job() -> None:
    from araflow.report.files import write_index

    write_index(_project(), {})
