"""The table of `araflow status`."""

from araflow.errors import InputError
from araflow.project.claim_state import ClaimState
from araflow.project.paths import Project
from araflow.report.formats.terminal import stage_rows, status_notes
from araflow.report.model.claim import NoVerdict
from araflow.report.summary import summarise


def status_rows(project: Project, claims: list[str]) -> tuple[list[list[str]], list[str]]:
    """A row for each stage of each claim, and the notes that go with the verdicts."""
    rows, notes = [], []
    for claim in claims:
        try:
            summary = summarise(state := ClaimState.open_for_listing(project, claim))
        except InputError as error:
            rows.append([claim, NoVerdict.UNREADABLE])
            notes.append(str(error))
        else:
            rows += stage_rows(summary)
            notes += status_notes(summary) + state.notes_on_absent_records()
    return rows, list(dict.fromkeys(notes))
