"""Writes all claims in the layout of an Agent-Native Research Artifact (ARA), version 1.0.

The layout also asks for things that no plan or record holds, such as authors and related work. Those are
marked as not recorded.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from araflow.commands.frames import ClaimResults, as_csv
from araflow.errors import InputError
from araflow.judging.stage import Verdict
from araflow.plan.model import Plan
from araflow.project.claim_state import ClaimState
from araflow.project.paths import Project
from araflow.report import phrases
from araflow.report.drawing import draw
from araflow.report.files import build_report
from araflow.report.formats.json_report import as_json
from araflow.report.formats.markdown import render
from araflow.report.model.claim import Summary
from araflow.util.files import replace_file
from araflow.wording import counted, sentences

PAGES = {
    "logic/problem.md": "What was known, and what was open",
    "logic/claims.md": "The claims, with their gates and verdicts",
    "logic/concepts.md": "The arms that are compared",
    "logic/experiments.md": "How each claim is tested",
    "logic/solution/constraints.md": "What the claims do not show",
    "logic/related_work.md": "Not recorded",
    "src/environment.md": "Hardware, libraries, data and seeds",
    "evidence/README.md": "Each claim's report, runs and summary",
}
STATUS = {Verdict.SUPPORTED: "supported", Verdict.NOT_SUPPORTED: "refuted"}


@dataclass(frozen=True)
class Entry:
    """A claim, with the numbers that the layout gives it and its experiment."""

    number: str
    summary: Summary
    plan: Plan

    @property
    def status(self) -> str:
        return STATUS.get(self.summary.verdict, "hypothesis")

    @property
    def report(self) -> str:
        return f"evidence/results/{self.summary.claim}.md"


def export_artifact(project: Project, folder: Path) -> str:
    """Returns a line on what was written. Nothing is written unless every claim can be read."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one, so that nothing is overwritten.")
    if not project.recorded_ids():
        raise InputError("There is no claim to export.")
    files = dict(_files(project))
    for name, text in files.items():
        replace_file(folder / name, text)
    return f"Wrote {counted(len(files), 'file')} to {folder}. Add the title and the authors in PAPER.md."


def _files(project: Project) -> Iterator[tuple[str, str]]:
    entries: dict[str, Entry] = {}
    for at, claim in enumerate(project.recorded_ids(), start=1):
        state = ClaimState.open_for_listing(project, claim)
        report = build_report(state)
        entries[claim] = Entry(f"{at:02}", report.summary, state.outcome.registered.plan)
        yield entries[claim].report, report.markdown
        yield f"evidence/results/{claim}.json", as_json(report.summary)
        yield f"evidence/results/{claim}.csv", as_csv(ClaimResults(state).runs)
        yield f"src/configs/{claim}.yaml", _yaml(entries[claim].plan.written())
        for figure in report.all_figures:
            yield f"evidence/results/{figure.link}", draw(figure)
    for name in PAGES:
        yield name, render(f"ara/{name}", entries=entries)
    yield "trace/exploration_tree.yaml", _yaml({"tree": _tree(entries)})
    times = [event.time for each in entries.values() for event in each.summary.history]
    front = {
        "title": project.root.resolve().name,
        "authors": [],
        "year": int(max(times)[:4]) if times else None,
        "ara_version": "1.0",
        "claims_summary": [f"{each.summary.verdict}: {each.summary.statement}" for each in entries.values()],
    }
    body = render("ara/PAPER.md", entries=entries, pages=PAGES, title=front["title"])
    yield "PAPER.md", f"---\n{_yaml(front)}---\n\n{body}"


def _tree(entries: dict[str, Entry]) -> list[dict[str, Any]]:
    """A question for each claim, and below it an experiment for each round. A refutation is a dead end."""
    ids = (f"N{number:02}" for number in count(1))
    questions = {claim: next(ids) for claim in entries}
    tree = []
    for claim, entry in entries.items():
        summary = entry.summary
        common = {"support_level": "explicit", "source_refs": [entry.report]}
        outcomes = [
            sentences(f"{each.verdict}.", each.reason and f"Reason for the next round: {each.reason}")
            for each in summary.earlier_rounds
        ]
        notes = (f"Note: {caveat}." for caveat in summary.caveats)
        outcomes.append(sentences(f"{summary.verdict} ({phrases.basis(summary)}).", *notes))
        rounds: list[dict[str, Any]] = [
            {"id": next(ids), "type": "experiment", "title": f"{claim}, round {number}", **common}
            | {"result": outcome, "evidence": [f"C{entry.number}"]}
            for number, outcome in enumerate(outcomes, start=1)
        ]
        if summary.verdict is Verdict.NOT_SUPPORTED:
            missed = (f"{name}: {why}." for name, why in phrases.shortfalls(summary.gates).items())
            rounds[-1]["children"] = [
                {"id": next(ids), "type": "dead_end", "title": f"{claim} is not supported", **common}
                | {"hypothesis": summary.statement, "failure_mode": sentences(*missed)}
                | {"lesson": "Not recorded."}
            ]
        needed = [questions[other] for other in summary.depends_on if other in questions]
        tree.append(
            {"id": questions[claim], "type": "question", "title": claim, **common}
            | {"description": summary.statement, "children": rounds}
            | ({"also_depends_on": needed} if needed else {})
        )
    return tree


def _yaml(value: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.representer.ignore_aliases = lambda _: True
    yaml.width = 10**6  # a long key that is folded cannot be read again
    yaml.dump(value, text)
    return text.getvalue()
