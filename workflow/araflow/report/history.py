"""The history of a claim: its registrations, amendments, launches, crashes and interruptions."""

from collections import defaultdict
from itertools import groupby
from typing import TypeVar

from araflow.evidence.records import Amendment, Crash, Launch, Registration, Result, RunRecord
from araflow.plan.digest import differences
from araflow.project.claim_state import ClaimState
from araflow.report.environments import runs_by_hardware
from araflow.report.inputs import files_changed_at_launch
from araflow.report.model.claim import Event
from araflow.wording import counted, listed

R = TypeVar("R", bound=RunRecord)


def events(state: ClaimState) -> list[Event]:
    """In the order of the records' parent links, with each launch followed by the attempts that it lost.

    Equal events that follow one another become one.
    """
    ledger, found = state.rounds.ledger, []
    changed = files_changed_at_launch(ledger)
    results, losses = _by_launch(ledger.results), _by_launch([*ledger.of(Crash), *ledger.interruptions()])
    for record in ledger.records.values():
        if isinstance(record, Registration):
            what, details = _plan_event(state, record)
            found.append(Event(time=record.time, event=what, details=details))
        elif isinstance(record, Launch):
            found.append(_launch_event(record, results[record.digest], changed.get(record.digest, [])))
            found += sorted(map(_loss_event, losses[record.digest]), key=lambda each: each.event)
    told = [list(alike) for _, alike in groupby(found, key=lambda each: each.event)]
    return [
        Event(time=alike[0].time, event=alike[0].event, details=[line for e in alike for line in e.details])
        for alike in told
    ]


def _by_launch(records: list[R]) -> dict[str, list[R]]:
    found = defaultdict(list)
    for record in records:
        found[record.run.launch].append(record)
    return found


def _launch_event(launch: Launch, results: list[Result], changed: list[str]) -> Event:
    if launch.skipped or any(result.imported for result in results):
        details = [f"{counted(len(launch.skipped), 'row')} skipped"] if launch.skipped else []
        details += [f"{name} from the column {column}" for name, column in launch.columns.items()]
        return Event(
            time=launch.time, event=f"Results for stage {launch.stage} were imported", details=details
        )
    details = [f"changed code: {listed(changed)}"] if changed else []
    if read_again := sum(result.read_again for result in results):
        details.append(f"{counted(read_again, 'finished run')} read again, without training")
    details += [f"{counted(runs, 'result')} on {name}" for name, runs in runs_by_hardware(results).items()]
    return Event(time=launch.time, event=f"Stage {launch.stage} was launched", details=details)


def _loss_event(record: RunRecord) -> Event:
    """Of a crash, or of a start that has no end."""
    what = f"Crash: {record.reason}" if isinstance(record, Crash) else "Interrupted, or still running"
    run = record.run
    step = f"step {run.step} for " if run.step else ""
    which = str(run.key).replace(", ", " ")
    return Event(time=record.time, event=what, details=[f"{run.stage} {step}{which}"])


def _plan_event(state: ClaimState, record: Registration) -> tuple[str, list[str]]:
    placed = state.rounds.placed[record.digest]
    before = [each for each in state.rounds.placed.values() if each.record.digest in placed.earlier]
    details = differences(before[-1].record.plan, record.plan) if before else []
    if placed.mends and not isinstance(record, Amendment):
        return f"Mended to plan {record.plan_sha256[:12]}, as a path or a name had matched nothing", details
    if not isinstance(record, Amendment):
        return f"Plan {record.plan_sha256[:12]} was registered", details or (
            ["nothing that bears on the verdict changed"] if before else []
        )
    opened = f", opening round {placed.round}" if before and placed.round > before[-1].round else ""
    if record.keeps_results:
        details.append("results were kept across a code change")
    return f"Amended to plan {record.plan_sha256[:12]}{opened}: {record.reason}", details
