"""The summary as the commands print it."""

from araflow.report import phrases
from araflow.report.model.claim import Headline, Summary
from araflow.report.model.stages import CountingStage, RehearsalStage

STATUS_HEADERS = ["Claim", "Verdict", "Stage", "Runs done", "State of the stage"]


def headline(summary: Headline | Summary) -> str:
    """The verdict, the gates that fell short, and the caveats."""
    lines = [f"{summary.claim}: {summary.verdict} ({phrases.basis(summary)})"]
    lines += filter(None, [phrases.disagreement(summary)])
    if len(summary.conclusions) > 1:
        lines.append("; ".join(f"{name}: {each.verdict}" for name, each in summary.conclusions.items()))
    lines += [
        f"{name} {phrases.result(summary.gates[name])}: {why}"
        for name, why in phrases.shortfalls(summary.gates).items()
    ]
    lines += [f"Note: {caveat}" for caveat in summary.caveats]
    lines += filter(None, [summary.next_step])
    for name, rehearsal in summary.rehearsals.items():
        lines.append(f"Rehearsal {name}, which does not count: {phrases.tally(rehearsal.gates)}")
    return phrases.printable("\n  ".join(lines))


def stage_rows(summary: Summary) -> list[list[str]]:
    """A row for each stage, under STATUS_HEADERS. Only the first names the claim and its verdict."""
    rows: list[list[str]] = []
    for name, stage in summary.stages.items():
        remarks = [phrases.stage_verdict(summary, name) if isinstance(stage, CountingStage) else stage.kind]
        done = f"0/{stage.runs}" if isinstance(stage, RehearsalStage) else phrases.runs_done(stage)
        if rehearsal := summary.local.rehearsals.get(name):
            done = f"{rehearsal.runs_done}/{stage.runs}"
            remarks.append(phrases.tally(rehearsal.gates))
        if name in summary.local.code_changed_since:
            remarks.append("code has changed since")
        claim = ["", ""] if rows else [summary.claim, summary.verdict]
        rows.append([*claim, name, done, "; ".join(remarks)])
    return rows


def status_notes(summary: Summary) -> list[str]:
    return [phrases.printable(f"{summary.claim}: {caveat}") for caveat in summary.caveats]
