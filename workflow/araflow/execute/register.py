"""Puts plans on record: registrations, amendments, and the launch that a stage's runs refer to."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from araflow.evidence.ledger import heads
from araflow.evidence.records import Launch, Registration
from araflow.plan.digest import plan_digest
from araflow.project.claim_state import ClaimState
from araflow.project.git import git_state, is_committed
from araflow.project.paths import Project
from araflow.project.record_files import record_files
from araflow.project.restore import restore_records, say_notes
from araflow.project.store import Store
from araflow.util.locks import locked

UNREGISTERED = ""  # the registration that a rehearsal's records name


@contextmanager
def opened_for_writing(project: Project, claim_id: str, *, amending: bool = False) -> Iterator[ClaimState]:
    """Restore the claim's records and open it, under a lock, so that two commands do not both register."""
    with locked(project.scratch("locks", f"claim-{claim_id.replace('/', '_')}")):
        claims = {claim_id}.intersection(project.claim_ids())  # opening it names an unknown one
        ledger = restore_records(project, claims, read=claims).ledger(claim_id)
        yield ClaimState.open(project, claim_id, amending=amending, ledger=ledger)
        say_notes(project, {claim: record_files(project.evidence / claim) for claim in claims})


def register(state: ClaimState) -> Registration:
    """Put today's plan on record. If it is there, only again if a counting seed has been rehearsed since."""
    digest, tried_out = plan_digest(state.plan), state.rehearsed_seeds & state.plan.counting_seeds
    for registration in state.rounds.latest(state.rounds.current):
        if registration.plan_sha256 == digest and tried_out.issubset(registration.rehearsed_seeds):
            return registration
    return Store(state.project, state.id).append(Registration(**registration_fields(state)))


def launch(state: ClaimState, stage: str, **fields: Any) -> Launch:
    """Record that a stage is about to run. This registers the plan, unless the stage is a rehearsal.

    `fields` are further fields of the record.
    """
    store, root, records = state.store_of(stage), state.project.root, state.ledger_of(stage).records
    registered, in_git = UNREGISTERED, False
    if not store.rehearsal:
        registration = register(state)
        registered, in_git = registration.digest, is_committed(root, store.path_of(registration))
        records = records | {registered: registration}
    return store.append(
        Launch(
            claim=state.id,
            parents=heads(records),
            registration=registered,
            registration_in_git=in_git,
            stage=stage,
            git=git_state(root),
            **fields,
        )
    )


def registration_fields(state: ClaimState) -> dict[str, Any]:
    return {
        "claim": state.id,
        "parents": heads(state.rounds.ledger.records),
        "plan_sha256": plan_digest(state.plan),
        "git": git_state(state.project.root),
        "rehearsed_seeds": sorted(state.rehearsed_seeds),
        "plan": state.plan,
    }
