"""Summarises each stage of today's plan: how far it is, its passes, and the winners of its tuning."""

from typing import Any

from araflow.judging.tuning import ranked_trials
from araflow.judging.verdict import JudgedPass
from araflow.plan.keys import NO_TASK
from araflow.plan.model import Plan
from araflow.plan.prereg import Tune
from araflow.project.claim_state import ClaimState
from araflow.report.gate_summaries import gates
from araflow.report.inputs import code_digests, tuning_results
from araflow.report.model.gates import ComparisonGate
from araflow.report.model.stages import (
    AnyStage,
    CountingStage,
    GateInPass,
    PassSummary,
    RehearsalStage,
    Trials,
    TrialSummary,
    TuningStage,
)
from araflow.report.statistics import shown_seeds
from araflow.report.strength import runs_saved


def stages(state: ClaimState) -> dict[str, AnyStage]:
    found: dict[str, AnyStage] = {}
    tuned_later: dict[str, Tune] = {}  # the tuning stages after this one that have winners
    for name, stage in reversed(state.plan.stages.items()):
        if stage.rehearsal:
            found[name] = RehearsalStage(**_as_planned(state.plan, name))
        elif stage.tune:
            found[name] = tuning = _tuning(state, name, stage.tune, tuned_later)
            if tuning.trials or tuning.tasks:
                tuned_later = {name: stage.tune} | tuned_later
        else:
            found[name] = _counting(state, name)
    return dict(reversed(found.items()))


def _as_planned(plan: Plan, name: str) -> dict[str, Any]:
    """The fields that all kinds of stage have."""
    stage = plan.stages[name]
    settings = [] if name == plan.default_stage else [f"stage={name}"]
    return {
        "arms": sorted(stage.arms),
        "seeds": shown_seeds(stage.seeds),
        "runs": stage.runs,
        "command": _command(plan, settings),
        "repeat_command": _command(plan, [*settings, "repeat=true"]),
    }


def _command(plan: Plan, settings: list[str]) -> str:
    config = ["--config", *settings] if settings else []
    return " ".join([f"snakemake --cores 1 reports/{plan.claim.id}.md", *config])


def _counting(state: ClaimState, name: str) -> CountingStage:
    view = state.outcome.stages[name]
    return CountingStage(
        **_as_planned(state.plan, name),
        runs_done=len(view.candidates),
        runs_saved=min(state.plan.stages[name].runs - len(view.candidates), *map(runs_saved, view.newest)),
        verdict=state.outcome.stage_verdicts[name],
        passes=[
            _pass(each, state.plan)
            for each in view.passes
            if len(view.passes) > 1 or each.weakest is not state.outcome.deciding
        ],
    )


def _pass(judged: JudgedPass, today: Plan) -> PassSummary:
    return PassSummary(
        code=next(iter(code_digests(judged.weakest.results)), "imported"),
        repeat=judged.of.repeat,
        runs=judged.weakest.runs,
        runs_done=len(judged.weakest.results),
        verdict=judged.weakest.verdict,
        gates={
            name: GateInPass(result=gate.result, mean=gate.mean if isinstance(gate, ComparisonGate) else None)
            for name, gate in gates(judged.weakest, today).items()
        },
    )


def _tuning(state: ClaimState, name: str, tune: Tune, tuned_later: dict[str, Tune]) -> TuningStage:
    results = tuning_results(state, name)
    by_task: dict[str, Trials] = {}
    for (task, arm), tried in (ranked_trials(state.plan, name, results) or {}).items():
        trials = [TrialSummary(params=trial.setup.point, mean=trial.mean) for trial in tried]
        by_task[task] = dict(sorted((by_task.get(task, {}) | {arm: trials}).items()))
    again = {
        other: [key for key in later.searched if key in tune.searched] for other, later in tuned_later.items()
    }
    return TuningStage(
        **_as_planned(state.plan, name),
        runs_done=len(results),
        metric=tune.metric,
        trials=by_task.pop(NO_TASK, {}),
        tasks=by_task,
        overridden_by={other: params for other, params in again.items() if params},
    )
