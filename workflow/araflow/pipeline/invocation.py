"""One Snakemake command: the functions that its rules call while Snakemake builds the graph of jobs."""

import atexit
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from araflow.pipeline import markers
from araflow.pipeline.agenda import Agenda
from araflow.pipeline.calls import Calls, Work
from araflow.pipeline.finish_job import Finish, prepare_to_finish
from araflow.pipeline.host_workflow import HostWorkflow
from araflow.pipeline.launch_job import launch
from araflow.pipeline.markers import ALL_CLAIMS
from araflow.pipeline.settled import Question
from araflow.pipeline.stage_request import StageRequest
from araflow.plan.programs import Resources
from araflow.project.load import load_plan
from araflow.project.paths import Project
from araflow.report.ownership import (
    INDEX_PAGE,
    index_is_foreign,
    page_is_foreign,
    page_path,
    refuse_to_overwrite,
)
from araflow.util.failures import exiting_with_one_line

INDEX_TARGET = "reports/README.md"
SECONDS_TO_KEEP_LOGS = 30 * 86400
YEAR_2200 = 7_258_118_400


class Invocation:
    def __init__(self, workflow: Any) -> None:
        self.host = HostWorkflow(workflow)
        self.python = [sys.executable, "-P", "-m"]
        self.nonce = secrets.token_hex(6)
        self._plan_on_disk = cache(lambda claim: load_plan(self.project.root, claim))
        self._inputs: dict[str, list[str]] = {}
        self._stamps: dict[str, Path] = {}
        self._calls = Calls(prepare_to_finish)
        self._finishing: set[str] = set()
        atexit.register(self._at_exit)

    @cached_property
    def project(self) -> Project:
        """Found late, since a `workdir:` may follow the `include:`."""
        return Project(Path.cwd(), dry_run=not self.host.runs_jobs)

    @property
    def report_rule(self) -> str:
        """The plain name is left to the user's own rule, unless a profile needs it."""
        return "report" if self.host.profile_forces_report() else "araflow_report"

    def index_inputs(self, _: Any) -> list[str]:
        # --delete-all-output would remove a user's own README if our rule were taken for its producer.
        at_risk = not self.host.schedules_jobs and index_is_foreign(self.project)
        if at_risk or self.host.has_own_rule_for(INDEX_TARGET):
            return [f"claims/{ALL_CLAIMS}.yaml"]  # never exists, so Snakemake passes over our rule
        return self._inputs_of(ALL_CLAIMS)

    def report_inputs(self, wildcards: Any) -> list[str]:
        claim = wildcards.claim
        if claim in self.project.claim_ids() or any(
            self.host.asks_only_us_for(f"reports/{claim}{suffix}") for suffix in (".md", ".json")
        ):
            return self._inputs_of(claim)
        return [f"claims/{claim}.yaml"]  # it is missing, so Snakemake passes over our rule

    def page_inputs(self, wildcards: Any) -> list[str]:
        """For the HTML of a claim, or of the index. A rule or a file of the user's comes first."""
        name, path = wildcards.page, f"reports/{wildcards.page}.html"
        scope, asked = ALL_CLAIMS if name == INDEX_PAGE else name, self.host.asks_only_us_for(path)
        foreign = page_is_foreign(self.project, name)
        if asked and foreign:
            with exiting_with_one_line():
                refuse_to_overwrite(self.project, [page_path(self.project, name)])
        is_ours = name in (INDEX_PAGE, *self.project.claim_ids()) and self.host.producers(path) == 1
        if foreign or not (asked or is_ours):
            return [f"claims/{ALL_CLAIMS}.yaml"]  # never exists, so Snakemake passes over our rule
        return self._inputs_of(scope, pages=[name, *self._claims(scope)])

    def stamp(self, wildcards: Any) -> str:
        """A temporary file that is newer than any report, whatever the clocks say.

        Snakemake does not remake a target for a missing marker alone, but it does for a newer input. The
        job backdates the file, since Snakemake rejects an output that is older than an input.
        """
        if wildcards.scope not in self._stamps:
            stamp = self._stamps[wildcards.scope] = Path(mkdtemp(prefix="araflow-"), "stamp")
            stamp.touch()
            os.utime(stamp, (YEAR_2200, YEAR_2200))
        return str(self._stamps[wildcards.scope])

    def missing_runs(self, wildcards: Any) -> list[str]:
        return [marker for claim in self._claims(wildcards.scope) for marker in self._last_markers(claim)]

    def _last_markers(self, claim: str) -> list[str]:
        request = self._agenda.requests[claim]
        if claim in self._agenda.looks:
            return [markers.LOOKS_ENDED.format(**request.wildcards(self.nonce))]
        return self._jobs_of(request)

    def _jobs_of(self, request: StageRequest) -> list[str]:
        return request.markers(self.nonce, self.host.tries, self.host.local_cores)

    def looks(self, wildcards: Any, checkpoint: Any) -> list[str]:
        """`checkpoint.get` raises at the first look whose runs are not over. Snakemake then makes them."""
        requests = self._agenda.looks[wildcards.claim].requests(self._calls.turn)
        return [checkpoint.get(**request.wildcards(self.nonce)).output[0] for request in requests]

    def runs_of_look(self, wildcards: Any) -> list[str]:
        return self._jobs_of(self._stage(wildcards))

    def missing_tuning(self, wildcards: Any) -> list[str]:
        if self.host.is_spawned:
            return []
        tuning = self._stage(wildcards).tuning
        return [marker for each in tuning for marker in self._jobs_of(each)]

    def missing_steps(self, wildcards: Any) -> list[str]:
        if self.host.is_spawned:
            return []
        job = markers.step_of(wildcards.work), int(wildcards.first), int(wildcards.last)
        return self._stage(wildcards).markers_of_steps(self.nonce, self.host.tries, *job)

    def launch_command(self, wildcards: Any) -> list[str]:
        marker = markers.LAUNCHED.format(**wildcards)
        return self._command(
            marker, lambda env: launch(self._stage(wildcards), self.project.root / marker, env)
        )

    def finish_command(self, wildcards: Any) -> list[str]:
        return self._command(self._finished(wildcards.scope), lambda env: self._finish(wildcards.scope))

    def _command(self, name: str, work: Work) -> list[str]:
        return self._calls.command_for(name, work) if self.host.runs_jobs and not self.host.is_spawned else []

    def _finish(self, scope: str) -> str | None:
        self._finishing.add(scope)
        # With nothing remembered, as the runs have been made since.
        finish = Finish(Project(self.project.root), self._agenda.question)
        return finish.run(self.project.root / self._finished(scope), self._claims(scope))

    def _stage(self, wildcards: Any) -> StageRequest:
        if earlier := int(wildcards.launch):
            return self._agenda.looks[wildcards.claim].launches[earlier]
        request = self._agenda.requests[wildcards.claim]
        return next(each for each in [request, *request.tuning] if each.schedule.stage == wildcards.stage)

    def threads(self, wildcards: Any) -> int:
        return self._resources(wildcards).threads or 1

    def resource(self, name: str) -> Callable[..., Any]:
        """A rule's resource hides the profile's default even where it is None, so that is looked up too."""

        def value(wildcards: Any, input: Any, attempt: int, threads: int, rulename: str) -> Any:
            declared = getattr(self._resources(wildcards), name)
            if declared is not None:
                return declared
            return self.host.default_resource(
                name, wildcards, input=input, attempt=attempt, threads=threads, rulename=rulename
            )

        return value

    def _resources(self, wildcards: Any) -> Resources:
        """A cluster job has read no evidence, so it takes the plan from its files."""
        claim, step = wildcards.claim, markers.step_of(wildcards.work)
        plan = (
            self._plan_on_disk(claim) if self.host.is_spawned else self._stage(wildcards).schedule.state.plan
        )
        return (plan.prereg.steps[step] if step else plan.stages[wildcards.stage]).resources

    def _claims(self, scope: str) -> list[str]:
        return self.project.claim_ids() if scope == ALL_CLAIMS else [scope]

    @property
    def _writes_index(self) -> bool:
        return not self.host.has_own_rule_for(INDEX_TARGET)

    def _finished(self, scope: str) -> str:
        return markers.FINISHED.format(nonce=self.nonce, scope=scope)

    def _finish_arguments(self, scope: str) -> list[str]:
        return [self._finished(scope), *self._claims(scope), *([] if self._writes_index else ["--no-index"])]

    def _inputs_of(self, scope: str, pages: Collection[str] = ()) -> list[str]:
        """The marker of the job that renews the reports, or nothing if there is nothing to do."""
        if self.host.is_spawned:
            return []
        new_pages = [name for name in pages if not page_path(self.project, name).exists()]
        if scope not in self._inputs or (new_pages and self.host.runs_jobs):
            with exiting_with_one_line(), self._calls.turn:  # after a checkpoint, jobs may be going
                lines = self._agenda.lines_if_done(self._claims(scope), new_pages)
            if scope not in self._inputs:
                self._inputs[scope] = [self._finished(scope)] if lines is None else []
                if lines and self.host.runs_jobs:
                    print(*lines, sep="\n", flush=True)
        return self._inputs[scope]

    @cached_property
    def _agenda(self) -> Agenda:
        return Agenda(self.project, self.host, Question(self.host.settings, self._writes_index))

    def _at_exit(self) -> None:
        """Finish what was launched, if Snakemake did not get that far, and remove the markers.

        That happens after Ctrl-C, or when a cluster cancels a job. Snakemake's `onerror` cannot do this: a
        workflow has only one, which is the user's.
        """
        if not self._stamps:
            return
        self._calls.close()
        if self._finishing:
            self._calls.turn.acquire()  # the reports may be half written
        folder = self.project.root / markers.COMMAND_FOLDER.format(nonce=self.nonce)
        for scope, stamp in self._stamps.items():
            shutil.rmtree(stamp.parent, ignore_errors=True)
            launched = any((folder / claim).exists() for claim in self._claims(scope))
            if self.host.runs_jobs and launched and scope not in self._finishing:
                command = [*self.python, "araflow", "job", "finish", *self._finish_arguments(scope)]
                subprocess.run(command, cwd=self.project.root, check=False)
        finished = all((self.project.root / self._finished(scope)).exists() for scope in self._stamps)
        if finished or not self.host.runs_jobs:  # otherwise the logs of the jobs may be needed
            shutil.rmtree(folder, ignore_errors=True)
        if self.host.runs_jobs:
            _remove_old_logs(folder.parent)


def _remove_old_logs(jobs: Path) -> None:
    for folder in jobs.glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > SECONDS_TO_KEEP_LOGS:
                shutil.rmtree(folder, ignore_errors=True)
