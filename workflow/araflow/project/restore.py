"""Brings back records that have been removed from `evidence/`, and repairs damaged ones."""

import os
import sys
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from araflow.evidence.ledger import Ledger
from araflow.evidence.records import Record, Start
from araflow.project.git_ignore import exempt_evidence, ignored_records_note
from araflow.project.inventory import Inventories, Inventory
from araflow.project.paths import Project
from araflow.project.record_files import (
    FILE_NAME,
    Files,
    by_name,
    is_intact,
    json_files,
    original_text,
    read_bytes,
    record_files,
)
from araflow.project.store import Store
from araflow.util.files import replace_file
from araflow.wording import counted


@dataclass
class Whole:
    """The claims in which no record was damaged or missing."""

    files: dict[str, Files] = field(default_factory=dict)
    records: dict[str, dict[str, Record]] = field(default_factory=dict)
    """Only of those that were to be read."""

    def ledger(self, claim: str) -> Ledger | None:
        return Ledger(self.records[claim]) if claim in self.records else None


def restore_records(
    project: Project, claims: Iterable[str] | None = None, *, notes: bool = False, read: Container[str] = ()
) -> Whole:
    """Make the evidence of these claims, or of all, whole again, and say on stderr what that changed.

    Call it before scheduling runs, or writing a record or a report. With `notes` it also names the records
    that do not count here or cannot be committed, which a command should do only once. It checks every
    file, so it reads the records of the claims in `read` on the way.
    """
    inventories, whole, files = Inventories.of(project, afresh=True), Whole(), dict[str, Files]()
    for claim in project.recorded_ids() if claims is None else claims:
        inventory = inventories[claim]  # first, or a record that a job writes now would seem lost
        if claim in read:
            reading = Store(project, claim).read()
            found = None if reading.faults else by_name(reading.files.values())
        else:
            found = _files_if_intact(project.evidence / claim)
        if found is None or inventory.to_restore(found):
            files[claim] = record_files(project.evidence / claim)
            _say(_restore_claim(project, inventory, files[claim]))
        else:
            files[claim] = whole.files[claim] = found
            if claim in read:
                whole.records[claim] = reading.records
        _complete_second_copy(project, inventory, files[claim])
    if notes:
        say_notes(project, files)
    return whole


def _files_if_intact(folder: Path) -> Files | None:
    files = by_name(paths := json_files(folder))
    intact = all(map(FILE_NAME.fullmatch, files)) and all(is_intact(path, read_bytes(path)) for path in paths)
    return files if intact else None


def say_notes(project: Project, claims: Mapping[str, Files]) -> None:
    """Name the records that only other branches hold, and those that git ignores although exempted."""
    inventories = Inventories.of(project)
    uncommitted = [path for claim, files in claims.items() for path in inventories[claim].uncommitted(files)]
    if ignored := ignored_records_note(project, uncommitted):
        exempt_evidence(project)
        ignored = ignored_records_note(project, uncommitted)
    _say(
        filter(
            None,
            [*inventories.notes_on_other_branches(claims), inventories.note_on_unseen_history(), ignored],
        )
    )


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr, flush=True)


def _restore_claim(project: Project, inventory: Inventory, files: Files) -> Iterator[str]:
    """Adds the records that come back to `files`."""
    claim, folder = inventory.claim, project.evidence / inventory.claim
    if repaired := _repair(inventory, files):
        yield (
            f"{claim}: repaired {counted(repaired, 'damaged record')} in evidence/{claim}/. "
            "Keep formatters and editors away from that folder."
        )
    returned = {name: lost for name, lost in inventory.to_restore(files).items() if lost.text}
    for name, (path, text) in returned.items():
        replace_file(folder / path, text or "", durably=True)
        files[name] = os.fspath(folder / path)
    if returned:
        exempt_evidence(project)
        yield (
            f"{claim}: brought back {counted(len(returned), 'record')} that evidence/{claim}/ had lost. "
            "What has been run stays on record; commit that folder."
        )


def _repair(inventory: Inventory, files: Files) -> int:
    damaged = [name for name, path in files.items() if not is_intact(name, read_bytes(path))]
    intact = inventory.intact_texts(damaged)
    texts = {name: intact.get(name) or original_text(name, read_bytes(files[name])) for name in damaged}
    for name, text in texts.items():
        if text:
            replace_file(Path(files[name]), text, durably=True)
    return sum(map(bool, texts.values()))


def _complete_second_copy(project: Project, inventory: Inventory, files: Files) -> None:
    """Copy what an older araflow wrote, or someone put here by hand, but not other people's commits."""
    second_copy = inventory.second_copy
    if inventory.are_from_this_clone(files.keys() - inventory.copies.keys()):
        second_copy.add_lacking(files)  # all of them, as a record is of no use without its ancestors
    rehearsals = Store(project, inventory.claim, rehearsal=True).read().records.values()
    if seeds := {record.run.seed for record in rehearsals if isinstance(record, Start)}:
        for seed in seeds - second_copy.rehearsed_seeds():
            second_copy.add_rehearsed_seed(seed)
    second_copy.move_into_git()
