"""The last job of a command: it closes the records, writes the reports and says what is still missing."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from araflow.errors import InputError
from araflow.execute.schedule import Schedule
from araflow.execute.tickets import Tickets
from araflow.judging.intervals import t_quantile
from araflow.project.claim_state import ClaimState
from araflow.project.paths import Project
from araflow.project.restore import restore_records
from araflow.project.store import Store
from araflow.report.files import Renewal
from araflow.report.formats.markdown import load_templates
from araflow.report.formats.terminal import headline
from araflow.report.model import Brief
from araflow.report.ownership import has_page, index_is_foreign, page_path
from araflow.report.summary import brief
from araflow.util.locks import locked
from araflow.wording import counted


def finish(project: Project, marker: Path, claims: list[str], *, index: bool) -> str | None:
    """Print the verdicts. Then make the marker, or return the reasons why the command must fail."""
    launched = {claim: _launch_folders(marker.parent / claim) for claim in claims}
    states: list[ClaimState] = []
    problems: list[str] = []
    # The evidence is read under the lock, so that the last of two commands has seen the most records.
    with locked(project.scratch("locks", "reports")):
        restore_records(project)
        for claim in claims:
            try:
                _close_records(project, claim, launched[claim])
                states.append(state := ClaimState.open(project, claim))
                last_of_each_stage = {folder.parent: folder for folder in launched[claim]}.values()
                problems += filter(None, (_lacking_results(state, folder) for folder in last_of_each_stage))
            except InputError as error:
                problems.append(str(error))
        renewal, refused = renewal_of(project, states, {}, index=index)
        renewal.write()
    print(*verdict_lines(renewal), sep="\n", flush=True)
    if problems or refused:
        return "\n".join(f"Error: {problem}" for problem in problems + refused)
    marker.touch()
    return None


def prepare_to_finish() -> None:
    """Load what nearly every report needs."""
    t_quantile(1)
    load_templates()


def write_first_reports(
    project: Project, states: list[ClaimState], *, index: bool, pages: Collection[str] = ()
) -> None:
    """Snakemake warns of a target that appears during a command, so a report is there before any job runs.

    `pages` names the HTML files that are asked for. Once one exists, every command renews it.
    """
    new_pages = [name for name in pages if not page_path(project, name).exists()]
    new = [s for s in states if s.id in new_pages or not (project.reports / f"{s.id}.md").exists()]
    if new or new_pages:
        with locked(project.scratch("locks", "reports")):
            renewal, _ = renewal_of(project, new, {}, index=index, new_pages=new_pages)
            renewal.write()


def renewal_of(
    project: Project,
    states: list[ClaimState],
    known: dict[str, Brief],
    *,
    index: bool,
    new_pages: Collection[str] = (),
) -> tuple[Renewal, list[str]]:
    """The changes to these claims' reports, to those that depend on them and to the index.

    Also returns why any report was left out. `known` gains the brief of each claim that is read.
    """
    needed = {claim for state in states for claim in state.plan.claim.depends_on}
    known |= {state.id: brief(state) for state in states if state.id in needed}
    renewal, problems = Renewal(project, known, new_pages), []
    for state in states:
        try:
            renewal.add_report(state)
        except InputError as error:
            problems.append(str(error))
    renewal.add_dependents()
    if index:
        renewal.add_index()
    renewal.add_index_page()
    return renewal, problems


def verdict_lines(renewal: Renewal) -> Iterator[str]:
    for claim, summary in renewal.summaries.items():
        page = f" and reports/{claim}.html" if has_page(renewal.project, claim) else ""
        yield f"{headline(summary)}\n  Report: reports/{claim}.md{page}"
    if index_is_foreign(renewal.project):
        yield "reports/README.md is not araflow's, so it is kept and there is no index. See `araflow status`."


def _launch_folders(claim_folder: Path) -> list[Path]:
    """Each is STAGE/REPEAT/LAUNCH."""
    return sorted(claim_folder.glob("*/*/[0-9]*"), key=lambda folder: (folder.parent, int(folder.name)))


def _close_records(project: Project, claim: str, folders: Iterable[Path]) -> None:
    """Does not read the plan, which may have been edited into an error while the runs were made."""
    issued = (Tickets(folder) for folder in folders if (folder / "orders.json").exists())
    for rehearsal in {tickets.orders().rehearsal for tickets in issued}:
        Store(project, claim, rehearsal).close()


def _lacking_results(state: ClaimState, folder: Path) -> str | None:
    stage, repeat = state.stage_named(folder.parents[1].name), int(folder.parent.name)
    tickets = Tickets(folder)
    if not (missing := Schedule(state, stage, tickets.spares_reruns()).missing(repeat)):
        return None
    reason = tickets.stopped()
    return (
        f"{state.id}: no result for {counted(len(missing), 'run')} of stage {stage}. "
        + (f"Stopped early: {reason.rstrip('.')}. " if reason else "")
        + "The same command tries again."
    )
