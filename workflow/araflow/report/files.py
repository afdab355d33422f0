"""Finds the files under reports/ that differ from what the evidence gives, and renews them."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from araflow.errors import InputError
from araflow.execute.rehearsals import rehearsed
from araflow.project.claim_state import ClaimState
from araflow.project.paths import Project
from araflow.report.drawing import draw
from araflow.report.figures import Figure, figures, is_sealed
from araflow.report.formats.json_report import as_json
from araflow.report.formats.markdown import index_page, report_page, without_local
from araflow.report.model.claim import Brief, Summary
from araflow.report.ownership import (
    INDEX,
    INDEX_PAGE,
    foreign_figures,
    foreign_report_files,
    has_page,
    index_is_foreign,
    page_is_foreign,
    page_path,
    refuse_to_overwrite,
)
from araflow.report.summary import briefs, summarise
from araflow.util.files import replace_file


@dataclass(frozen=True)
class Report:
    summary: Summary
    markdown: str
    figures: dict[str | None, list[Figure]]
    """Under None those of the verdict; under its name those of a rehearsal, while nothing has counted."""

    @property
    def all_figures(self) -> list[Figure]:
        return [figure for each in self.figures.values() for figure in each]

    def page(self, folder: Path) -> str:
        """The HTML, with the figures as they lie in `folder`."""
        return _html(self.markdown, {each.link: _text_of(folder / each.link) for each in self.all_figures})


def build_report(state: ClaimState, known: Mapping[str, Brief] | None = None) -> Report:
    summary = summarise(state, known)
    drawn: dict[str | None, list[Figure]] = {None: figures(state.outcome.deciding, summary, f"{state.id}/")}
    if not summary.runs_done:
        for name, judgement in rehearsed(state).items():
            drawn[name] = figures(judgement, summary.local.rehearsals[name], f"{state.id}/rehearsal-{name}-")
    return Report(summary, report_page(summary, drawn), drawn)


@dataclass
class Renewal:
    """Collects the changes that bring reports/ up to date. Only `write` makes them."""

    project: Project
    known: dict[str, Brief] = field(default_factory=dict)
    """The claims whose evidence has been read already."""
    new_pages: Collection[str] = ()
    """The HTML files that are asked for, by claim or INDEX_PAGE. Others are renewed only if they exist."""
    summaries: dict[str, Summary] = field(default_factory=dict)
    """Of each claim whose report was added."""
    changes: dict[Path, str | Figure | Report | None] = field(default_factory=dict)
    """The new content of each file that is out of date; None removes the file, and a Report is its HTML."""
    texts: dict[Path, str] = field(default_factory=dict)
    """What each Markdown and JSON file should hold, also those that do already."""

    def add_report(self, state: ClaimState) -> None:
        """Raises InputError, and adds nothing, if a user's own file is in the way."""
        self._add(build_report(state, self.known))

    def add_dependents(self) -> None:
        """Add the stale reports that show the verdict of a claim that has been added."""
        added = set(self.summaries)
        for claim_id, each in self._read_all().items():
            if claim_id not in added and added & set(each.depends_on) and _has_report(self.project, claim_id):
                with suppress(InputError):  # a fault in that claim is told when it is asked for itself
                    report = build_report(ClaimState.open(self.project, claim_id), self.known)
                    if any(_stale_files(self.project, report)):
                        self._add(report)

    def add_index(self) -> None:
        if not index_is_foreign(self.project):
            text = _index(self.project, self._read_all(), self.summaries)
            self._add_text(self.project.reports / INDEX, text)

    def add_index_page(self) -> None:
        if self._wants_page(INDEX_PAGE):
            text = _index_page(self.project, self._read_all(), self.new_pages)
            self._add_text(page_path(self.project, INDEX_PAGE), text)

    def write(self) -> None:
        for path, content in self.changes.items():
            if content is None:
                path.unlink(missing_ok=True)
            elif isinstance(content, Figure):
                replace_file(path, content.seal(draw(content)))
            else:
                replace_file(path, content if isinstance(content, str) else content.page(path.parent))

    def _add(self, report: Report) -> None:
        folder, claim_id = self.project.reports, report.summary.claim
        wanted = {folder / figure.link: figure for figure in report.all_figures}
        stale = {path: figure for path, figure in wanted.items() if not figure.is_current(path)}
        foreign = foreign_report_files(self.project, claim_id) + foreign_figures(list(stale))
        refuse_to_overwrite(self.project, foreign)
        unused = [path for path in (folder / claim_id).glob("*.svg") if path not in wanted]
        self.changes |= stale
        self.changes |= dict.fromkeys(filter(is_sealed, unused))
        self._add_text(folder / f"{claim_id}.json", as_json(report.summary))
        self._add_text(folder / f"{claim_id}.md", report.markdown)
        if claim_id != INDEX_PAGE and self._wants_page(claim_id):
            path = page_path(self.project, claim_id)
            if stale or not path.exists() or _text_of(path) != report.page(folder):
                self.changes[path] = report  # after its figures, which it embeds
        self.summaries[claim_id] = self.known[claim_id] = report.summary

    def _wants_page(self, name: str) -> bool:
        return has_page(self.project, name) or (
            name in self.new_pages and not page_is_foreign(self.project, name)
        )

    def _add_text(self, path: Path, text: str) -> None:
        self.texts[path] = text
        if _text_of(path) != text:
            self.changes[path] = text

    def _read_all(self) -> dict[str, Brief]:
        found = briefs(self.project, self.project.recorded_ids(), self.known)
        self.known |= {claim_id: each for claim_id, each in found.items() if isinstance(each, Brief)}
        return self.known


def stale_indexes(project: Project, known: Mapping[str, Brief]) -> Iterator[str]:
    path, page = project.reports / INDEX, page_path(project, INDEX_PAGE)
    if path.exists() and not index_is_foreign(project) and _text_of(path) != _index(project, known):
        yield path.name
    if has_page(project, INDEX_PAGE) and _text_of(page) != _index_page(project, known):
        yield page.name


def stale_files(state: ClaimState, known: Mapping[str, Brief]) -> Iterator[str]:
    """Of a report that exists, the files whose counting part is not what the evidence gives."""
    paths = (state.project.reports / f"{state.id}{suffix}" for suffix in (".md", ".json"))
    if any(path.exists() for path in paths) or has_page(state.project, state.id):
        yield from _stale_files(state.project, build_report(state, known))


def _stale_files(project: Project, report: Report) -> Iterator[str]:
    folder, claim_id = project.reports, report.summary.claim
    markdown, data = folder / f"{claim_id}.md", folder / f"{claim_id}.json"
    if without_local(_text_of(markdown)) != without_local(report.markdown):
        yield markdown.name
    if _counting_part(_text_of(data)) != _counting_part(as_json(report.summary)):
        yield data.name
    yield from (figure.link for figure in report.figures[None] if not figure.is_current(folder / figure.link))
    if claim_id != INDEX_PAGE and has_page(project, claim_id):
        path = page_path(project, claim_id)
        if without_local(_text_of(path)) != without_local(report.page(folder)):
            yield path.name


def _index(project: Project, known: Mapping[str, Brief], about_to_be_reported: Collection[str] = ()) -> str:
    ids = project.recorded_ids()
    reported = [each for each in ids if each in about_to_be_reported or _has_report(project, each)]
    return index_page(list(briefs(project, ids, known).values()), reported)


def _index_page(project: Project, known: Mapping[str, Brief], new_pages: Collection[str] = ()) -> str:
    ids = project.recorded_ids()
    linked = [each for each in ids if each != INDEX_PAGE and (each in new_pages or has_page(project, each))]
    markdown = index_page(list(briefs(project, ids, known).values()), linked, ".html")
    return _html(markdown, {}, [f"{each}.html" for each in linked])


def _html(markdown: str, pictures: Mapping[str, str], links: Collection[str] = ()) -> str:
    from araflow.report.formats.html import page  # most commands write no HTML

    return page(markdown, pictures, links)


def _has_report(project: Project, claim_id: str) -> bool:
    return (project.reports / f"{claim_id}.md").exists()


def _text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _counting_part(text: str) -> object:
    try:
        return {**json.loads(text), "local": None}
    except (ValueError, TypeError):
        return None
