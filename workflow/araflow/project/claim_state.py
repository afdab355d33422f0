"""One claim's plan and records, read once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from araflow.errors import InputError
from araflow.evidence.ledger import Ledger
from araflow.evidence.records import Start
from araflow.evidence.rounds import Rounds
from araflow.judging.verdict import Outcome, judge_round
from araflow.plan.digest import frozen_digest
from araflow.plan.keys import NO_SEED
from araflow.plan.model import Plan
from araflow.project.inventory import Inventories
from araflow.project.load import load_plan
from araflow.project.paths import Project
from araflow.project.record_files import file_name
from araflow.project.second_copy import SecondCopy
from araflow.project.store import DamagedEvidence, Store
from araflow.wording import counted, listed, unknown


@dataclass(frozen=True)
class ClaimState:
    project: Project
    plan: Plan
    rounds: Rounds
    problem: str | None = None
    """Why `plan` is the last recorded one and not today's files."""

    @classmethod
    def open(
        cls, project: Project, claim_id: str, *, amending: bool = False, ledger: Ledger | None = None
    ) -> "ClaimState":
        """Read the claim's files and records. Refuses lost records, and unamended edits to a frozen plan.

        `ledger` holds the claim's records, if the caller has read them already.
        """
        plan = load_plan(project.root, claim_id)
        rounds = Rounds(ledger or whole_ledger(project, claim_id))
        if not amending and (edits := rounds.unrecorded_edits(plan)):
            raise InputError(
                f"The plan of {claim_id} is frozen, since it has counting results, but the files differ:\n"
                + "".join(f"  {edit}\n" for edit in edits)
                + f'Undo the edit, or record it: araflow amend {claim_id} --reason "..."'
            )
        return cls(project, plan, rounds)

    @classmethod
    def open_for_listing(cls, project: Project, claim_id: str) -> "ClaimState":
        """Like `open`, but uses the last recorded plan if the claim's files are edited, invalid or gone."""
        ledger = whole_ledger(project, claim_id)
        try:
            return cls.open(project, claim_id, ledger=ledger)
        except InputError:
            rounds = Rounds(ledger)
            if not rounds.placed:
                raise
        there = claim_id in project.claim_ids()
        problem = "its files differ from the recorded plan" if there else "its claim file is gone"
        return cls(project, rounds.latest(rounds.current)[-1].plan, rounds, problem)

    @property
    def id(self) -> str:
        return self.plan.claim.id

    @cached_property
    def disk_views(self) -> dict[str, Any]:
        """By stage, how `execute.schedule` has found its inputs on disk."""
        return {}

    @cached_property
    def rehearsals(self) -> Ledger:
        return Store(self.project, self.id, rehearsal=True).ledger()

    @cached_property
    def rehearsed_seeds(self) -> set[int]:
        """The seeds that any rehearsal has started in this clone, also if its records are gone."""
        moved_from = Inventories.of(self.project)[self.id].in_git.other_prefixes
        kept = SecondCopy(self.project, self.id, moved_from).rehearsed_seeds()
        return (kept | {start.run.seed for start in self.rehearsals.of(Start)}) - {NO_SEED}

    def notes_on_absent_records(self) -> list[str]:
        """Lines on what git holds beyond this checkout. They differ between clones, so no report has them."""
        inventories = Inventories.of(self.project)
        notes = [*inventories.notes_on_other_branches([self.id]), inventories.note_on_unseen_history()]
        return list(filter(None, notes))

    @cached_property
    def outcome(self) -> Outcome:
        """The current round, judged by the recorded copy of today's plan so that key order has no effect."""
        rounds, digest = self.rounds, frozen_digest(self.plan)
        recorded = (each.plan for each in rounds.latest(rounds.current) if frozen_digest(each.plan) == digest)
        return judge_round(
            rounds, rounds.current, next(recorded, self.plan), _attempts(self.earlier_outcomes)
        )

    @cached_property
    def earlier_outcomes(self) -> list[Outcome]:
        found: list[Outcome] = []
        for number in range(1, self.rounds.current):
            found.append(
                judge_round(self.rounds, number, self.rounds.latest(number)[-1].plan, _attempts(found))
            )
        return found

    def store_of(self, stage: str) -> Store:
        return Store(self.project, self.id, self.plan.stages[stage].rehearsal)

    def ledger_of(self, stage: str) -> Ledger:
        return self.rehearsals if self.plan.stages[stage].rehearsal else self.rounds.ledger

    def stage_named(self, name: str | None) -> str:
        if name is not None and name not in self.plan.stages:
            raise InputError(f"prereg/{self.id}.yaml: " + unknown("stage", name, self.plan.stages))
        return name or self.plan.default_stage


def _attempts(outcomes: list[Outcome]) -> int:
    return outcomes[-1].attempts if outcomes else 0


def whole_ledger(project: Project, claim_id: str) -> Ledger:
    """The claim's records, unless one is damaged, or is absent although this checkout should have it."""
    inventory = Inventories.of(project)[claim_id]
    ledger = Store(project, claim_id).ledger()
    if lost := inventory.withheld(map(file_name, ledger.records.values())):
        raise DamagedEvidence(
            f"evidence/{claim_id}/ has lost {counted(len(lost), 'record')}, so no verdict is drawn: "
            f"{listed((each.path for each in lost.values()), 3)}\n"
            f"`araflow restore {claim_id}` brings back all of which an intact version is left."
        )
    return ledger
