"""The last job of a command: it closes the records, writes the reports and says what is still missing."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from araflow.errors import InputError
from araflow.evidence.records import Record
from araflow.execute.schedule import Schedule
from araflow.execute.tickets import Tickets
from araflow.judging.intervals import t_quantile
from araflow.pipeline.settled import Question, Settled
from araflow.pipeline.stage_request import StageRequest
from araflow.project.claim_state import ClaimState
from araflow.project.paths import Project
from araflow.project.restore import restore_records
from araflow.project.store import Store
from araflow.report.files import Renewal
from araflow.report.formats.markdown import load_templates
from araflow.report.formats.terminal import headline
from araflow.report.model.claim import Brief
from araflow.report.ownership import has_page, index_is_foreign
from araflow.report.summary import brief
from araflow.util.locks import locked
from araflow.wording import counted


class Finish:
    """What one command does to bring reports up to date. It reads each claim once."""

    def __init__(self, project: Project, question: Question) -> None:
        self.project, self.question, self.settled = project, question, Settled(project, question)
        self.known: dict[str, Brief] = {}

    def run(self, marker: Path, claims: list[str]) -> str | None:
        """Print the verdicts. Then make the marker, or return the reasons why the command must fail."""
        project, states, problems = self.project, list[ClaimState](), list[str]()
        # The evidence is read under the lock, so that the last of two commands has seen the most records.
        with locked(project.scratch("locks", "reports")):
            whole = restore_records(project, read=claims)
            for claim in claims:
                launched = _launch_folders(marker.parent / claim)
                try:
                    _close_records(project, claim, launched, whole.records.get(claim))
                    states.append(state := ClaimState.open(project, claim, ledger=whole.ledger(claim)))
                    last_of_each_stage = {folder.parent: folder for folder in launched}.values()
                    problems += filter(None, (_lacking_results(state, each) for each in last_of_each_stage))
                except InputError as error:
                    problems.append(str(error))
            renewal, refused = self.renewal(states)
            renewal.write()
            lines = list(verdict_lines(renewal))
            if not (problems or refused):
                with suppress(InputError, OSError):  # then there is no note
                    requests = [StageRequest.from_settings(each, self.question.settings) for each in states]
                    self.settled.note(requests, renewal, lines)
        print(*lines, sep="\n", flush=True)
        if problems or refused:
            return "\n".join(f"Error: {problem}" for problem in problems + refused)
        marker.touch()
        return None

    def write_first_reports(self, states: list[ClaimState], new_pages: Collection[str]) -> Renewal | None:
        """Snakemake warns of a target that appears during a command, so a report is there before any job.

        `new_pages` names the HTML files that are asked for. Once one exists, every command renews it.
        Returns what it has written, if that has left all reports of these claims up to date.
        """
        new = [s for s in states if s.id in new_pages or not (self.project.reports / f"{s.id}.md").exists()]
        if not (new or new_pages):
            return None
        with locked(self.project.scratch("locks", "reports")):
            renewal, problems = self.renewal(new, new_pages)
            renewal.write()
        return renewal if len(new) == len(states) and not problems else None

    def renewal(self, states: list[ClaimState], new_pages: Collection[str] = ()) -> tuple[Renewal, list[str]]:
        """The changes to these claims' reports, to those that depend on them and to the index.

        Also returns why any report was left out.
        """
        self._read_claims(states)
        renewal, problems = Renewal(self.project, self.known, new_pages), []
        for state in states:
            try:
                renewal.add_report(state)
            except InputError as error:
                problems.append(str(error))
        renewal.add_dependents()
        if self.question.index:
            renewal.add_index()
        renewal.add_index_page()
        return renewal, problems

    def _read_claims(self, states: list[ClaimState]) -> None:
        """All of them, since the index shows them all."""
        needed = {claim for state in states for claim in state.plan.claim.depends_on}
        for state in states:
            self.settled.goes_by(state)
            if state.id in needed:
                self.known[state.id] = brief(state)
        for claim in sorted(
            {*self.project.recorded_ids()} - self.known.keys() - {each.id for each in states}
        ):
            with suppress(InputError):  # the index says so
                state = ClaimState.open_for_listing(self.project, claim)
                self.known[claim] = brief(state)
                self.settled.goes_by(state)


def prepare_to_finish() -> None:
    """Load what nearly every report needs."""
    t_quantile(1)
    load_templates()


def verdict_lines(renewal: Renewal) -> Iterator[str]:
    for claim, summary in renewal.summaries.items():
        page = f" and reports/{claim}.html" if has_page(renewal.project, claim) else ""
        yield f"{headline(summary)}\n  Report: reports/{claim}.md{page}"
    if index_is_foreign(renewal.project):
        yield "reports/README.md is not araflow's, so it is kept and there is no index. See `araflow status`."


def _launch_folders(claim_folder: Path) -> list[Path]:
    """Each is STAGE/REPEAT/LAUNCH."""
    return sorted(claim_folder.glob("*/*/[0-9]*"), key=lambda folder: (folder.parent, int(folder.name)))


def _close_records(
    project: Project, claim: str, folders: Iterable[Path], records: dict[str, Record] | None
) -> None:
    """Does not read the plan, which may have been edited into an error while the runs were made."""
    issued = filter(Tickets.are_issued, map(Tickets, folders))
    for rehearsal in {tickets.orders().rehearsal for tickets in issued}:
        Store(project, claim, rehearsal).close(None if rehearsal else records)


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
