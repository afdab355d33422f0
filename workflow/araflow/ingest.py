"""Records results that were made elsewhere. Either the whole table is taken, or none of it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from araflow.dossier import Dossier
from araflow.errors import InputError
from araflow.fingerprint import digest_file
from araflow.ledger import heads
from araflow.metrics import PEAK_MEMORY, SECONDS
from araflow.records import Imported, Result
from araflow.register import launch
from araflow.schedule import Schedule
from araflow.setups import required_metrics
from araflow.tables import Row, read_table
from araflow.wording import listed, unknown


def ingest(dossier: Dossier, path: Path, stage: str | None) -> tuple[int, int]:
    """The number of rows that were recorded, and of those that were on record already."""
    rows = read_table(path)
    schedule = Schedule(dossier, _stage(dossier, rows, stage))
    if schedule.tuned is None:
        raise InputError(f"stage {schedule.stage} needs the results of its tuning stage first")
    placed = _place(schedule, rows)
    fresh = {
        at: (row, repeat) for at, row in placed.items() if (repeat := _repeat(schedule, at, row)) is not None
    }
    if fresh:
        # A table with a changed number is a further pass, which its unchanged rows make whole.
        if repeat := max(repeat for _, repeat in fresh.values()):
            fresh = {at: (row, repeat) for at, row in placed.items()}
        launched, store = launch(dossier, schedule.stage, schedule.code), dossier.store_of(schedule.stage)
        source = Imported(file=path.name, sha256=digest_file(path))
        for at, (row, repeat) in fresh.items():
            run = schedule.spec(at, repeat, launched)
            parents = [launched.digest, *heads(store.attempts(run))]
            store.append(
                Result(claim=dossier.id, parents=parents, run=run, imported=source, metrics=row.metrics)
            )
        store.close()
    return len(fresh), len(rows) - len(fresh)


def _stage(dossier: Dossier, rows: list[Row], chosen: str | None) -> str:
    plan = dossier.plan
    named = {str(row.keys["stage"]) for row in rows if "stage" in row.keys} | ({chosen} if chosen else set())
    names = sorted(named or plan.counting_stages)
    if len(names) > 1:
        raise InputError(f"import one stage at a time, and name it with --stage: {listed(names)}")
    stage = dossier.stage_named(names[0])
    if plan.stages[stage].tune:
        raise InputError(f"stage {stage} tunes, which only the pipeline can do")
    return stage


def _place(schedule: Schedule, rows: list[Row]) -> dict[int, Row]:
    """By position in the schedule."""
    plan, stage = schedule.dossier.plan, schedule.dossier.plan.stages[schedule.stage]
    positions = {(setup.arm, seed): at for at, (setup, seed) in enumerate(schedule.runs)}
    needs = {arm: required_metrics(plan, schedule.stage, arm) for arm in stage.arms}
    placed: dict[int, Row] = {}
    problems: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        arm, seed = str(row.keys.get("arm", "")), _seed(row.keys.get("seed"))
        at = positions.get((arm, seed)) if seed is not None else None
        if arm not in stage.arms:
            problems[row.where].append(unknown("arm", arm, stage.arms) if arm else "it has no `arm`")
        elif at is None:
            problems[row.where].append(
                f"seed {row.keys.get('seed')} is not one of the registered {listed(stage.seeds)}"
            )
        elif placed.setdefault(at, row) is not row:
            problems[row.where].append(f"{arm}, seed {seed} is also at {placed[at].where}")
        else:
            present = {name: value for name, value in row.metrics.items() if value is not None}
            for problem in filter(None, (need.problem(present) for need in needs[arm])):
                problems[row.where].append(f"{arm}, seed {seed}: {problem}")
    if problems:
        lines = listed((f"{where}: {found[0]}\n" for where, found in problems.items()), separator="")
        raise InputError(
            f"{lines}Nothing was imported. Write numbers as 1234.5, and NaN for a run that diverged."
        )
    return {
        at: Row(row.where, row.keys, _publishable(plan.prereg.metrics, row, needs[schedule.runs[at][0].arm]))
        for at, row in placed.items()
    }


def _publishable(declared: list[str], row: Row, needs: list[Any]) -> dict[str, Any]:
    """Text that the plan does not ask for is left out: exports carry user names, hosts and paths."""
    wanted = {*declared, *(need.metric for need in needs), SECONDS, PEAK_MEMORY}
    return {
        name: value
        for name, value in row.metrics.items()
        if name in wanted or not (value is None or _has_text(value))
    }


def _has_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and any(map(_has_text, value)))


def _seed(value: object) -> int | None:
    whole = re.fullmatch(r"\s*([-+]?\d{1,40})([.,]0+)?\s*", str(value))
    return int(whole[1]) if whole else None


def _repeat(schedule: Schedule, at: int, row: Row) -> int | None:
    """The first pass that lacks this run; None if one has it with the same numbers."""
    setup, seed = schedule.runs[at]
    repeat = 0
    while known := schedule.done(repeat).get((setup.digest, seed)):
        if known.metrics == row.metrics:
            return None
        repeat += 1
    return repeat
