"""What a command has to do, as it finds by reading the project before any job runs."""

from araflow.pipeline.finish_job import Finish, verdict_lines
from araflow.pipeline.host_workflow import HostWorkflow
from araflow.pipeline.looks import Looks
from araflow.pipeline.settled import Question
from araflow.pipeline.stage_request import StageRequest
from araflow.project.claim_state import ClaimState
from araflow.project.paths import Project
from araflow.project.restore import Whole, restore_records
from araflow.report.ownership import foreign_report_files, refuse_to_overwrite


class Agenda:
    def __init__(self, project: Project, host: HostWorkflow, question: Question) -> None:
        self.question, self._project, self._host = question, project, host
        self.requests: dict[str, StageRequest] = {}
        self.looks: dict[str, Looks] = {}
        """For the claims whose stage has looks, and runs to make."""
        self._finish = Finish(project, question)
        self._whole: Whole | None = None

    def lines_if_done(self, claims: list[str], new_pages: list[str]) -> list[str] | None:
        """The verdicts to print, if no run is missing and all files are current. Otherwise see `requests`."""
        finish, writes = self._finish, self._host.runs_jobs
        has_note = writes and not new_pages and finish.settled.has_note(claims)
        if writes and self._whole is None:  # of every claim, since the index shows them all
            self._whole = restore_records(self._project, notes=True, read=[] if has_note else claims)
        whole = self._whole or Whole()
        if has_note and (lines := finish.settled.lines(claims, whole.files)):
            return lines
        for claim in claims:
            if claim not in self.requests:
                self._add(ClaimState.open(self._project, claim, ledger=whole.ledger(claim)))
        requests = [self.requests[claim] for claim in claims]
        states = [request.schedule.state for request in requests]
        renewal = finish.write_first_reports(states, new_pages) if writes else None
        if any(request.bundles for request in requests):
            return None
        if renewal is None:
            renewal, problems = finish.renewal(states)
            if renewal.changes or problems:
                return None
        lines = list(verdict_lines(renewal))
        if writes:
            finish.settled.note(requests, renewal, lines)
        return lines

    def _add(self, state: ClaimState) -> None:
        """Refuses now, before any job runs, whatever is known to be wrong."""
        claim, host = state.id, self._host
        refuse_to_overwrite(self._project, foreign_report_files(self._project, claim))
        request = StageRequest.from_settings(state, host.settings)
        if host.schedules_jobs and request.futility_line:
            print(request.futility_line, flush=True)
        for stage in request.with_work_to_do():
            stage.refuse_missing_data()
            if host.runs_jobs_here:
                stage.refuse_missing_gpus()
            if host.schedules_jobs:  # otherwise the output is a graph or a table
                print(stage.announcement(), flush=True)
        if request.bundles and state.plan.stages[request.schedule.stage].looks:
            self.looks[claim] = Looks([request])
        self.requests[claim] = request
