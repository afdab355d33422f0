"""Builds the summary of a claim, and the shorter brief that the index and dependent claims show."""

from collections.abc import Iterable, Mapping

from araflow.errors import InputError
from araflow.evidence.records import Launch
from araflow.evidence.rounds import Rounds
from araflow.execute.rehearsals import rehearsed
from araflow.execute.schedule import Schedule
from araflow.judging.stage import Judgement
from araflow.plan.digest import frozen_digest, plan_digest
from araflow.project.claim_state import ClaimState
from araflow.project.paths import Project
from araflow.report.advice import next_step
from araflow.report.caveats import caveats, reason_for_ending, self_reported
from araflow.report.findings import cost, findings
from araflow.report.gate_summaries import gates
from araflow.report.history import events
from araflow.report.late_edits import late_edits
from araflow.report.model.claim import (
    Brief,
    Conclusion,
    Dependency,
    EarlierRound,
    Headline,
    Local,
    OtherJudgement,
    RegistrationSummary,
    Summary,
    Unreadable,
)
from araflow.report.model.findings import Findings
from araflow.report.progress import stall
from araflow.report.results import results_tables
from araflow.report.stages import stages
from araflow.report.statistics import shown_seeds


def brief(state: ClaimState) -> Brief:
    outcome, earlier = state.outcome, state.earlier_outcomes
    claims = [outcome.current.plan.claim, outcome.registered.plan.claim]
    listed = {name: gates for claim in claims for name, gates in claim.gates_by_conclusion.items()}
    statement, today = outcome.registered.plan.claim.statement, state.plan.claim.statement
    return Brief(
        claim=state.id,
        statement=statement,
        amended_statement=today if today != statement else None,
        verdict=outcome.verdict,
        stage=outcome.deciding.stage if outcome.deciding.decided else None,
        round=outcome.round,
        registered_verdict=outcome.registered.verdict,
        current_verdict=outcome.current.verdict,
        self_reported=self_reported(outcome),
        caveats=caveats(state, earlier),
        stall=stall(state.rounds, outcome),
        earlier_rounds=[
            EarlierRound(
                round=each.round, verdict=each.verdict, reason=reason_for_ending(state.rounds, each.round)
            )
            for each in earlier
        ],
        seeds=shown_seeds(outcome.deciding.seeds),
        judged_tasks=list(filter(None, outcome.deciding.plan.stages[outcome.deciding.stage].tasks)),
        conclusions={
            name: Conclusion(verdict=verdict, gates=listed.get(name, []))
            for name, verdict in outcome.conclusions.items()
        },
        depends_on=dict.fromkeys(state.plan.claim.depends_on),
    )


def briefs(
    project: Project, claim_ids: Iterable[str], known: Mapping[str, Brief]
) -> dict[str, Brief | Unreadable]:
    """The brief of each claim. The evidence of those in `known` is not read again."""
    return {claim_id: known.get(claim_id) or _read_brief(project, claim_id) for claim_id in claim_ids}


def _read_brief(project: Project, claim_id: str) -> Brief | Unreadable:
    try:
        return brief(ClaimState.open_for_listing(project, claim_id))
    except InputError:
        return Unreadable(claim=claim_id, caveats=[f"run araflow verdict {claim_id}"])


def headline_of(state: ClaimState) -> Headline:
    return Headline(
        **dict(brief(state)),
        gates=gates(state.outcome.deciding, state.plan),
        next_step=next_step(state),
        rehearsals=_rehearsals(state),
    )


def _rehearsals(state: ClaimState) -> dict[str, Findings]:
    return {name: findings(judgement, state.plan) for name, judgement in rehearsed(state).items()}


def summarise(state: ClaimState, known: Mapping[str, Brief] | None = None) -> Summary:
    """All that the report of a claim says. `known` may hold the briefs of the claims that it depends on."""
    outcome, plan = state.outcome, state.plan
    deciding = outcome.deciding
    others = {"registered": outcome.registered, "current": outcome.current}
    claims = (outcome.registered.plan.claim, plan.claim)
    dependencies = {
        name: Dependency(verdict=each.verdict, caveats=each.caveats)
        for name, each in briefs(state.project, plan.claim.depends_on, known or {}).items()
    }
    schedules = [Schedule(state, stage) for stage in state.plan.stages]
    return Summary(
        **dict(brief(state)) | dict(findings(deciding, plan)) | {"depends_on": dependencies},
        tables=results_tables(outcome, plan),
        registration=_registration(state),
        judged_stage=deciding.stage,
        other_judgements={
            name: OtherJudgement(stage=other.stage, verdict=other.verdict, gates=gates(other, plan))
            for name, other in others.items()
            if _results_of(other) != _results_of(deciding)
        },
        stages=stages(state),
        next_step=next_step(state),
        boundary=list(dict.fromkeys(line for claim in claims for line in claim.boundary)),
        known=list(dict.fromkeys(line for claim in claims for line in claim.known)),
        history=events(state),
        cost=cost(deciding),
        runnable=plan.prereg.run is not None,
        local=Local(
            rehearsals=_rehearsals(state),
            code_changed_since=[
                each.stage for each in schedules if any(map(each.changed_inputs, each.candidates))
            ],
            absent_inputs=sorted({name for each in schedules for name in each.absent_inputs()}),
        ),
    )


def _results_of(judgement: Judgement) -> object:
    return judgement.verdict, {name: gate.result for name, gate in judgement.gates.items()}


def _registration(state: ClaimState) -> RegistrationSummary | None:
    """The plan that the round has frozen; until there is one, the record of today's plan."""
    rounds = state.rounds
    frozen = rounds.frozen(rounds.current)
    latest = [
        record for record in rounds.latest(rounds.current) if record.plan_sha256 == plan_digest(state.plan)
    ]
    record = next(iter(frozen or latest), None)
    if record is None:
        return None
    used = {result.run.launch for result in state.outcome.registered.results}
    launches = [launch for launch in rounds.ledger.of(Launch) if launch.digest in used]
    in_git = bool(launches) and all(_was_in_git(rounds, launch) for launch in launches)
    edits = late_edits(state)
    return RegistrationSummary(
        plan_sha256=record.plan_sha256,
        time=record.time,
        commit=record.git.commit if record.git else None,
        frozen=bool(frozen),
        in_git_before_runs=in_git and not edits,
        edits_after_start=edits,
    )


def _was_in_git(rounds: Rounds, launch: Launch) -> bool:
    """Whether the plan was committed before this launch.

    Rewording a gate makes a new registration, so an earlier launch with the same frozen part counts too.
    """

    def binding(each: Launch) -> str:
        return frozen_digest(rounds.placed[each.registration].record.plan)

    return launch.registration_in_git or any(
        isinstance(each, Launch) and each.registration_in_git and binding(each) == binding(launch)
        for each in rounds.ledger.ancestors(launch)
    )
