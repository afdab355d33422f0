"""Lets a command that has nothing to do say so without judging every run again.

A command that leaves no run missing and no report out of date notes its *grounds*: all that it went by. A
later command takes over what it printed, but only if it finds the same grounds on disk. They are:

- the engine's own files, and what the command asks for;
- each claim's plan, and the names of its records, each of which is checked against the digest in its name;
- how the inputs of the results compare with today's files;
- the text of the reports.

Only Snakemake uses the note. `verify`, `verdict` and every other command always judge the records.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from araflow.errors import InputError
from araflow.evidence.agreement import Equivalences, Link
from araflow.evidence.ledger import Ledger
from araflow.evidence.migrations import Format1Inputs
from araflow.evidence.records import Inputs, Part
from araflow.inputs.freshness import Comparison, DiskView
from araflow.pipeline.stage_request import StageRequest
from araflow.plan.model import Plan
from araflow.project.claim_state import ClaimState
from araflow.project.load import load_plan
from araflow.project.paths import Project
from araflow.project.record_files import Files, file_name
from araflow.project.store import Store
from araflow.report.files import Renewal
from araflow.util.digests import digest_text, digest_value

ENGINE = Path(__file__).parents[1]
REPORT_FILES = ("*.md", "*.json", "*.html", "*/*.svg")


@dataclass(frozen=True)
class Question:
    """What a command asks, apart from its claims, and of which engine."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those of --config."""
    index: bool = True
    """Whether it writes the index."""
    engine: dict[str, str] = field(default_factory=lambda: _digests(ENGINE, ["**/*.py", "**/*.jinja"]))
    """As it was when the command began. It may be upgraded during the runs."""


class NotedView(Part):
    claim: str
    newest: list[Inputs]
    same: list[Link]
    compared: list[tuple[Format1Inputs | Inputs, Comparison]]

    def still_holds(self, project: Project) -> bool:
        view = DiskView(project, self.claim, self.newest, Equivalences(self.same))
        return all(view.comparison(inputs) == found for inputs, found in self.compared)


class Note(Part):
    grounds: str
    """The digest of all but `views`."""
    views: list[NotedView]
    lines: list[str]


class Settled:
    """The notes of one project. Each is for the claims that a target asks for: one, or all."""

    def __init__(self, project: Project, question: Question) -> None:
        self._project, self._question = project, question
        self._read: dict[str, str] = {}
        self._on_disk: dict[str, str] = {}

    def has_note(self, asked: list[str]) -> bool:
        return self._file(asked).exists()

    def lines(self, asked: list[str], whole: Mapping[str, Files]) -> list[str] | None:
        """What the last command printed, if all its grounds still hold.

        `whole` has the records of each claim that has none damaged or missing.
        """
        with suppress(OSError, ValidationError, InputError):  # then the command does its work, and meets that
            note = Note.model_validate_json(self._file(asked).read_bytes())
            claims = self._project.recorded_ids()
            if whole.keys() >= set(claims):
                on_disk = {claim: self._claim_on_disk(claim, whole[claim]) for claim in claims}
                if note.grounds == self._grounds(on_disk, self._reports_on_disk) and all(
                    view.still_holds(self._project) for view in note.views
                ):
                    return note.lines
        return None

    def goes_by(self, state: ClaimState) -> None:
        """Call it for each claim that the command has read, with the very state that it then judges."""
        with suppress(InputError):  # then this claim is lacking, and there is no note
            if not state.problem:
                names = map(file_name, state.rounds.ledger.records.values())
                self._read[state.id] = _digest_of_claim(state.plan, names, state.rehearsals)

    def note(self, requests: list[StageRequest], renewal: Renewal, lines: Iterable[str]) -> None:
        """`renewal` has left the reports of these claims up to date. With a run to make, nothing is noted."""
        with suppress(InputError, OSError):
            reports = _digests(self._project.reports, REPORT_FILES)
            edited_since = (
                reports.get(path.name) != digest_text(text.encode()) for path, text in renewal.texts.items()
            )
            if any(request.bundles for request in requests) or any(edited_since):
                return
            states = [request.schedule.state for request in requests]
            spared = [request.futility_line for request in requests if request.futility_line]
            note = Note(
                grounds=self._grounds(self._read, reports),
                views=[_noted(view) for state in states for view in state.disk_views.values()],
                lines=[*spared, *lines],
            )
            self._project.write_if_possible(
                self._file([state.id for state in states]), note.model_dump_json()
            )

    def _grounds(self, claims: Mapping[str, str], reports: Mapping[str, str]) -> str:
        asked = self._question
        return digest_value([asked.engine, asked.index, repr(dict(asked.settings)), claims, reports])

    def _claim_on_disk(self, claim: str, names: Iterable[str]) -> str:
        if claim not in self._on_disk:
            rehearsals = Store(self._project, claim, rehearsal=True).ledger()
            self._on_disk[claim] = _digest_of_claim(load_plan(self._project.root, claim), names, rehearsals)
        return self._on_disk[claim]

    @cached_property
    def _reports_on_disk(self) -> dict[str, str]:
        return _digests(self._project.reports, REPORT_FILES)

    def _file(self, asked: list[str]) -> Path:
        return self._project.scratch("settled", digest_value(asked)[:16])


def _digest_of_claim(plan: Plan, names: Iterable[str], rehearsals: Ledger) -> str:
    return digest_value([plan.model_dump_json(), sorted(names), sorted(rehearsals.records)])


def _noted(view: DiskView) -> NotedView:
    compared = list(view.compared.values())
    return NotedView(claim=view.disk.claim, newest=view.newest, same=view.same.links, compared=compared)


def _digests(folder: Path, patterns: Iterable[str]) -> dict[str, str]:
    """By its path within the folder, the digest of each file that matches."""
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return {
        str(path.relative_to(folder)): digest_text(path.read_bytes()) if path.is_file() else "no file"
        for path in paths
    }
