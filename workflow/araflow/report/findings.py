"""Summarises one judgement: its gates, the metrics of its arms, its samples and its cost."""

from collections import defaultdict
from collections.abc import Sequence

from araflow.evidence.records import Result
from araflow.expr.parse import parse
from araflow.expr.tree import Metric, Node, metrics_read
from araflow.judging.stage import Judgement
from araflow.plan.model import Plan
from araflow.report.gate_summaries import gates
from araflow.report.inputs import code_digests
from araflow.report.metrics import arms_and_tasks, name_in_tables, shown_expression
from araflow.report.model.claim import ArmCost, Cost, EnvironmentUsed
from araflow.report.model.findings import Findings, Look, Selection
from araflow.report.scope import Scope
from araflow.report.statistics import seed_key, shown_seeds
from araflow.report.strength import runs_saved

SAMPLES_SHOWN = 5


def findings(judgement: Judgement, today: Plan) -> Findings:
    plan, results, scope = judgement.plan, in_plan_order(judgement), Scope.of(judgement)

    def reads(tree: Node) -> list[Metric]:
        return [metric for metric in metrics_read(tree) if metric.arm in plan.prereg.arms]

    shown = {name: parse(text) for name, text in plan.claim.report.items()}
    trees = [*(gate.tree for gate in plan.claim.gates.values()), *shown.values()]
    named = [metric for tree in trees for metric in reads(tree)]
    arms, tasks = arms_and_tasks(results, named, scope)
    sampled = [result for result in first_seed(results) if result.samples]
    sampled = [result for result in sampled if result.run.task == sampled[0].run.task]
    return Findings(
        seeds=shown_seeds(judgement.seeds),
        runs=judgement.runs,
        runs_done=len(results),
        gates=gates(judgement, today, scope),
        arms=arms,
        tasks=tasks,
        earlier_looks=[
            Look(seeds=len(each.seeds), verdict=each.verdict, gates=gates(each, today))
            for each in judgement.earlier_looks
        ],
        runs_saved=runs_saved(judgement),
        named_metrics=list(dict.fromkeys(map(name_in_tables, named))),
        shown={
            name: shown_expression(tree, scope)
            for name, tree in shown.items()
            if all(metric.arm in plan.stages[judgement.stage].arms for metric in reads(tree))
        },
        samples={result.run.arm: result.samples[:SAMPLES_SHOWN] for result in sampled},
        samples_task=next((result.run.task for result in sampled if result.run.task), None),
        selections=_selections(results),
    )


def _selections(results: Sequence[Result]) -> list[Selection]:
    moments: dict[tuple[str, str], dict[str, dict[str, float]]] = defaultdict(dict)
    later: dict[tuple[str, str], set[str]] = defaultdict(set)
    for result in results:
        if selected := result.selected:
            way = selected.metric, selected.axis
            key = "/".join(filter(None, [result.run.task, seed_key(result.run.seed)]))
            moments[way].setdefault(result.run.arm, {})[key] = selected.at
            later[way].update(selected.later)
    return [
        Selection(metric=metric, axis=axis, at=at, later=sorted(later[metric, axis]))
        for (metric, axis), at in moments.items()
    ]


def in_plan_order(judgement: Judgement) -> list[Result]:
    stage = judgement.plan.stages[judgement.stage]
    found = {result.run.key: result for result in judgement.results}
    return [found[key] for key in stage.keys if key in found]


def first_seed(ordered: Sequence[Result]) -> list[Result]:
    """The first result of each task and arm. Examples come from it, so that nobody can pick good ones."""
    first: dict[tuple[str, str], Result] = {}
    for result in ordered:
        first.setdefault((result.run.task, result.run.arm), result)
    return list(first.values())


def cost(judgement: Judgement) -> Cost:
    made_here = [result for result in in_plan_order(judgement) if not result.imported]
    arms: dict[str, list[Result]] = defaultdict(list)
    for result in made_here:
        arms[result.run.arm].append(result)
    return Cost(
        arms={
            arm: ArmCost(
                runs=len(results),
                seconds=round(sum(result.seconds or 0 for result in results), 3),
                peak_memory_mb=max(result.peak_memory_mb or 0 for result in results),
            )
            for arm, results in arms.items()
        },
        environments=_environments(made_here),
        code=code_digests(made_here),
    )


def _environments(results: Sequence[Result]) -> list[EnvironmentUsed]:
    found: dict[str, EnvironmentUsed] = {}
    for result in results:
        if result.environment:
            key = result.environment.model_dump_json()
            if key not in found:
                found[key] = EnvironmentUsed(**dict(result.environment), runs={})
            found[key].runs.setdefault(result.run.arm, []).append(result.run.seed)
    for each in found.values():
        each.runs.update({arm: shown_seeds(dict.fromkeys(seeds)) for arm, seeds in each.runs.items()})
    return list(found.values())
