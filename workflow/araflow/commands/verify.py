"""Checks the evidence against itself and against git, and the reports against the evidence."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain

from araflow.commands.record_order import disorder
from araflow.errors import InputError
from araflow.evidence.ledger import Ledger
from araflow.project.claim_state import ClaimState
from araflow.project.git_ignore import ignored_records_note
from araflow.project.inventory import Inventories, Inventory
from araflow.project.paths import Project
from araflow.project.record_files import record_files
from araflow.project.store import Store
from araflow.report.files import stale_files, stale_indexes
from araflow.report.model.claim import Brief
from araflow.report.summary import brief


def findings(project: Project) -> Iterator[str]:
    """A line for each fault."""
    inventories = Inventories.of(project, afresh=True)
    examined = {claim: _examine(project, claim) for claim in inventories.claims_with_history()}
    known: dict[str, Brief] = {}  # for the index, and for the reports of claims that depend on others
    for claim, found in examined.items():
        if isinstance(found, ClaimState):
            with suppress(InputError):  # then its report gives the finding
                known[claim] = brief(found)
    for found in examined.values():
        yield from _stale(found, known) if isinstance(found, ClaimState) else found
    uncommitted = (
        inventories[claim].uncommitted(record_files(project.evidence / claim)) for claim in examined
    )
    yield from filter(None, [ignored_records_note(project, chain(*uncommitted))])
    for name in stale_indexes(project, known):
        yield f"reports/{name} is stale; any snakemake command renews it"


def _examine(project: Project, claim: str) -> ClaimState | list[str]:
    """The claim's state, or else the faults that keep its report from being checked."""
    store, inventory = Store(project, claim), Inventories.of(project)[claim]
    reading = store.read()
    if faults := [*reading.faults, *_removed(inventory, record_files(store.folder))]:
        return faults
    ledger = Ledger(reading.records)
    if faults := list(disorder(store, ledger)):
        return faults
    if claim not in project.claim_ids():
        return []
    try:
        return ClaimState.open(project, claim, ledger=ledger)
    except InputError as error:
        return [str(error)]


def _removed(inventory: Inventory, present: Iterable[str]) -> Iterator[str]:
    for name, (path, text) in inventory.withheld(present).items():
        holder = (
            "git" if name in inventory.committed or name in inventory.in_git.staged else "the second copy"
        )
        remedy = (
            f"run `araflow restore {inventory.claim}`" if text else "no intact version of it is left here"
        )
        shown = f"evidence/{inventory.claim}/{path}"
        yield f"{shown}: {holder} has this record, but it has been removed; {remedy}"


def _stale(state: ClaimState, known: Mapping[str, Brief]) -> Iterator[str]:
    try:
        for name in stale_files(state, known):
            yield f"reports/{name} is stale; renew it with: snakemake --cores 1 reports/{state.id}.md"
    except InputError as error:
        yield str(error)
