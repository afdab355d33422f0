"""Puts plans on record: registrations, amendments, and the launch that a stage's runs refer to."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from araflow.canonical import differences, plan_digest
from araflow.code import find_code
from araflow.dossier import Dossier
from araflow.errors import InputError
from araflow.git import git_state, is_committed
from araflow.ledger import heads
from araflow.locks import locked
from araflow.project import Project
from araflow.records import Amendment, Launch, Registration, Start
from araflow.store import Store


@contextmanager
def opened_for_writing(project: Project, claim_id: str, *, amending: bool = False) -> Iterator[Dossier]:
    """Two commands at once must not both register."""
    with locked(project.scratch("locks", f"claim-{claim_id.replace('/', '_')}")):
        yield Dossier.open(project, claim_id, amending=amending)


def register(dossier: Dossier) -> Registration:
    """Today's plan on record; nothing is written if it is there already."""
    digest = plan_digest(dossier.plan)
    for registration in dossier.rounds.latest(dossier.rounds.current):
        if registration.plan_sha256 == digest:
            return registration
    return Store(dossier.project, dossier.id).append(Registration(**_registration_fields(dossier)))


def amend(dossier: Dossier, reason: str, *, keep_results: bool) -> tuple[Amendment, list[str]]:
    """The amendment, and the fields that it changes."""
    if not reason.strip():
        raise InputError("--reason must say why the plan changes")
    rounds = dossier.rounds
    latest = rounds.latest(rounds.current)
    if not latest:
        raise InputError(f"{dossier.id} is not registered, so edits are free; see `araflow register`")
    edits = rounds.unrecorded_edits(dossier.plan) or differences(latest[-1].plan, dossier.plan)
    same_code = _code_changes(dossier) if keep_results else []
    if keep_results and not same_code:
        raise InputError(f"--keep-results: the code has not changed since the last results of {dossier.id}")
    amendment = Amendment(**_registration_fields(dossier), reason=reason.strip(), same_code=same_code)
    return Store(dossier.project, dossier.id).append(amendment), edits


def launch(dossier: Dossier, stage: str, code_files: dict[str, str]) -> Launch:
    registration, store, root = register(dossier), dossier.store_of(stage), dossier.project.root
    records = dossier.ledger_of(stage).records
    if not store.rehearsal:
        records = records | {registration.digest: registration}
    return store.append(
        Launch(
            claim=dossier.id,
            parents=heads(records),
            registration=registration.digest,
            registration_in_git=is_committed(root, Store(dossier.project, dossier.id).path_of(registration)),
            stage=stage,
            git=git_state(root),
            code_files=code_files,
        )
    )


def _registration_fields(dossier: Dossier) -> dict[str, Any]:
    return {
        "claim": dossier.id,
        "parents": heads(dossier.rounds.ledger.records),
        "plan_sha256": plan_digest(dossier.plan),
        "git": git_state(dossier.project.root),
        "rehearsed_seeds": sorted({start.run.seed for start in dossier.rehearsals.of(Start)}),
        "plan": dossier.plan,
    }


def _code_changes(dossier: Dossier) -> list[tuple[str, str]]:
    """From the code of each stage's last result to today's."""
    ledger = dossier.rounds.ledger
    today = find_code(dossier.project, dossier.plan, dossier.plan.counting_stages[0]).digest
    last = {result.run.stage: result.run.code for result in ledger.results if not result.imported}
    return sorted(
        {(code, today) for code in last.values() if ledger.code_class(code) != ledger.code_class(today)}
    )
