"""The only writer of records, and their reader. A record's file is named after the digest of its text."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from araflow.errors import InputError
from araflow.evidence.ledger import Ledger, heads
from araflow.evidence.records import (
    FORMAT,
    KINDS,
    Amendment,
    Close,
    Launch,
    Record,
    Registration,
    RunRecord,
    RunSpec,
    Shared,
    Start,
)
from araflow.project.git_ignore import exempt_evidence
from araflow.project.paths import SCRATCH, Project
from araflow.project.record_files import (
    DIGITS_IN_NAME,
    FILE_NAME,
    file_name,
    json_files,
    read_bytes,
    record_files,
    record_text,
)
from araflow.project.second_copy import SecondCopy
from araflow.util.digests import digest_text
from araflow.util.files import create_files, replace_file
from araflow.wording import listed

R = TypeVar("R", bound=Record)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


class DamagedEvidence(InputError):
    """A record is altered or gone. No verdict is drawn, since that record may be the one that refutes."""


@dataclass
class Reading:
    """The intact records of a folder and their paths, by digest, and a line for each fault."""

    records: dict[str, Record] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Store:
    """One claim's records: those in `evidence/`, or those of its rehearsals, which stay on this machine."""

    project: Project
    claim: str
    rehearsal: bool = False

    @property
    def folder(self) -> Path:
        return (
            self.project.root / SCRATCH / "rehearsals" / self.claim
            if self.rehearsal
            else self.project.evidence / self.claim
        )

    def path_of(self, record: Record) -> Path:
        folder = self._attempts_folder(record.run) if isinstance(record, RunRecord) else self.folder
        return folder / file_name(record)

    def append(self, record: R) -> R:
        text = _sealed(record)
        if not self.path_of(record).exists():
            replace_file(self.path_of(record), text, durably=True)
            self._keep_second_copy(record, text)
        return record

    def append_all(self, records: Sequence[RunRecord]) -> None:
        """Append many records in this order, much faster than one by one."""
        sealed = [(record, _sealed(record)) for record in records]
        texts = {f"{_within(record.run)}/{file_name(record)}": text for record, text in sealed}
        create_files(self.folder, texts, durably=True)
        second_copy = SecondCopy(self.project, self.claim)
        if self.rehearsal:
            for seed in {record.run.seed for record in records}:
                second_copy.add_rehearsed_seed(seed)
        else:
            second_copy.add_all(texts)

    def close(self, records: dict[str, Record] | None = None) -> None:
        """Write a record that names the last results and crashes as parents, so that their removal shows.

        `records` are those of the store, if the caller has them already. They gain the new one.
        """
        records = self._intact(self.read()) if records is None else records
        last = heads(records)
        if any(isinstance(records[digest], RunRecord) for digest in last):
            close = self.append(Close(claim=self.claim, parents=last))
            records[close.digest] = close

    def ledger(self) -> Ledger:
        return Ledger(self._intact(self.read()))

    def registrations(self) -> list[Registration]:
        """Registrations and amendments by their time, read without the runs. Damaged ones are left out."""
        reading = Reading()
        for kind in (Registration, Amendment):
            for path in self.folder.glob(f"{kind.kind()}-*.json"):
                self._read_file(str(path), reading)
        return sorted(
            (each for each in reading.records.values() if isinstance(each, Registration)),
            key=lambda each: each.time,
        )

    def attempts(self, run: RunSpec) -> dict[str, Record]:
        """The records of one arm and seed, read without the others, so that the cost does not grow."""
        reading = Reading()
        for path in sorted(json_files(self._attempts_folder(run)), key=len):
            self._read_file(path, reading)
        return self._intact(reading)

    def read(self) -> Reading:
        """Read every record. Files that are altered and parents that are absent are listed as faults."""
        reading = Reading()
        seen: set[str] = set()
        orphans: dict[str, str] = {}
        # A job that writes while we list may show us a child before its parent: look again.
        while fresh := sorted(set(json_files(self.folder)) - seen, key=lambda path: (len(path), path)):
            seen.update(fresh)
            for path in fresh:
                self._read_file(path, reading)
            records = reading.records
            orphans = {
                p: digest for digest, record in records.items() for p in record.parents if p not in records
            }
            if not orphans:
                break
        for parent, child in orphans.items():
            name = f"*-{parent[:DIGITS_IN_NAME]}.json"
            if not any(name[1:] in fault for fault in reading.faults):
                reading.faults.append(
                    f"{self._shown(reading.files[child])}: its parent {name} has been removed"
                )
        return reading

    def _keep_second_copy(self, record: Record, text: str) -> None:
        second_copy = SecondCopy(self.project, self.claim)
        if self.rehearsal:
            if isinstance(record, Start):
                second_copy.add_rehearsed_seed(record.run.seed)
        elif isinstance(record, Registration | Launch | Close):
            # These follow all earlier records, which may have come from a branch that is later deleted.
            second_copy.add_lacking(record_files(self.folder))
            exempt_evidence(self.project)
        else:
            second_copy.add(self.path_of(record), text)

    def _read_file(self, path: str, reading: Reading) -> None:
        content = read_bytes(path)
        digest, name = digest_text(content), FILE_NAME.fullmatch(path.rpartition(os.sep)[2])
        if digest in reading.records:
            return  # a copy under a longer name, such as file managers leave
        try:
            if not name:
                raise ValueError("this is not the name of a record")
            if not digest.startswith(name[2]):
                raise ValueError("it has been altered: its text no longer matches the digest in its name")
            if name[1] not in KINDS or f'"kind": "{name[1]}"'.encode() not in content[:60]:
                raise ValueError("it has been renamed, or is from a newer araflow")
            record = KINDS[name[1]].model_validate_json(content)
            if record.claim != self.claim:
                raise ValueError(f"it belongs to claim {record.claim}")
        except ValidationError:
            reading.faults.append(
                f"{self._shown(path)}: not in record format {FORMAT}; is it from a newer araflow?"
            )
        except ValueError as error:
            reading.faults.append(f"{self._shown(path)}: {error}")
        else:
            record.digest = digest
            reading.records[digest], reading.files[digest] = record, path

    def _intact(self, reading: Reading) -> dict[str, Record]:
        if reading.faults:
            repair = (
                f"Delete {self._shown(str(self.folder))}"
                if self.rehearsal
                else f"`araflow restore {self.claim}` repairs every record that has an intact version. "
                "Get any other from someone who has it, and move files that are no records out of the folder"
            )
            faults = listed((f"\n  {fault}" for fault in reading.faults), separator="")
            raise DamagedEvidence(f"The evidence for {self.claim} is damaged:{faults}\n{repair}.")
        return reading.records

    def _attempts_folder(self, run: RunSpec) -> Path:
        return self.folder / _within(run)

    def _shown(self, path: str) -> str:
        return os.path.relpath(path, self.project.root)


def _within(run: RunSpec) -> str:
    """The folder of a run's records, within the claim's."""
    return f"{run.stage}/{run.key.folder}"


def _sealed(record: Record) -> str:
    """Set the record's time and digest, and return the text of its file."""
    if not isinstance(record, Shared):
        record.time = now()
    text = record_text({"format": FORMAT, "kind": record.kind()} | record.model_dump(exclude_defaults=True))
    record.digest = digest_text(text.encode())
    return text
