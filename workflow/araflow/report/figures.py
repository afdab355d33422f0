"""What each figure shows, as plain data.

Each SVG ends with a seal: a digest of that data and of the drawing. It is drawn again only if they differ.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from araflow.evidence.records import Curve
from araflow.judging.stage import Judgement
from araflow.report import phrases
from araflow.report.findings import first_seed, in_plan_order
from araflow.report.model.findings import Findings
from araflow.report.model.gates import Gates, GateSummary
from araflow.util.curves import evenly_spaced
from araflow.util.digests import digest_value

Json = dict[str, Any]
Logged = dict[str, dict[str, list[Json]]]  # curves, by the column of the log and then by task

INK = "#222222"
MOST_FIGURES = 24
MOST_SEEDS_DRAWN = 20
MOST_TASKS_DRAWN = 3
MOST_PANELS = 9
MOST_POINTS_IN_A_PANEL = 150
_BOOKKEEPING = re.compile(r"(_runtime|timestamp|_per_second|/epoch)$")
_SEAL = re.compile(r"<!-- sealed (\w+) -->\n\Z")


@dataclass(frozen=True)
class Figure:
    section: str
    title: str
    link: str
    """Relative to reports/."""
    content: Json

    def seal(self, svg: str) -> str:
        return f"{svg}<!-- sealed {digest_value([self.title, self.content, svg])} -->\n"

    def is_current(self, path: Path) -> bool:
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        return text == self.seal(_SEAL.sub("", text))


def figures(judgement: Judgement, found: Findings, prefix: str) -> list[Figure]:
    """The figure of the gates, then the curves and heatmaps that runs logged. Links start with `prefix`."""
    results = in_plan_order(judgement)
    tasks = list(dict.fromkeys(each.run.task for each in results if each.curves or each.heatmaps))
    results = [each for each in results if each.run.task in tasks[:MOST_TASKS_DRAWN]]
    drawn = set(judgement.plan.stages[judgement.stage].seeds[:MOST_SEEDS_DRAWN])
    plots: dict[tuple[str, str], list[Json]] = {}
    logged: Logged = {}
    arms = list(dict.fromkeys(each.run.arm for each in results if each.curves))
    for result in results:
        for curve in result.curves if result.run.seed in drawn else []:
            whose = {"arm": result.run.arm, "colour": arms.index(result.run.arm)}  # the same in all figures
            if curve.from_log:
                on_task = logged.setdefault(curve.title, {}).setdefault(result.run.task, [])
                on_task.append(_for_a_panel(curve) | whose)
            else:
                plots.setdefault((_titled(curve.title, result.run.task), curve.kind), []).append(
                    curve.model_dump(exclude_defaults=True) | whose
                )
    contents = [("Learning curves", _panels(logged, found))] if logged else []
    contents += [(title, {"kind": kind, "curves": curves}) for (title, kind), curves in plots.items()]
    contents += [
        (
            f"{heatmap.title} ({result.run.key})",
            {"kind": "heatmap", **heatmap.model_dump()},
        )
        for result in first_seed(results)
        for heatmap in result.heatmaps
    ]
    made = [
        Figure("curves", title, f"{prefix}{at}-{_slug(title)}.svg", content)
        for at, (title, content) in enumerate(contents[:MOST_FIGURES], start=1)
    ]
    if strips := _strips(found.gates):
        title = "Each gate against its threshold"
        made.insert(0, Figure("gates", title, f"{prefix}gates.svg", {"kind": "gates", "strips": strips}))
    return made


def _titled(title: str, task: str) -> str:
    return f"{title} ({task})" if task else title


def _for_a_panel(curve: Curve) -> Json:
    selected = [] if curve.selected is None else [curve.selected]
    kept = sorted({*evenly_spaced(len(curve.x), MOST_POINTS_IN_A_PANEL), *selected})
    return {
        "x_label": curve.x_label,
        "x": [curve.x[at] for at in kept],
        "y": [curve.y[at] for at in kept],
        "selected": [[curve.x[at], curve.y[at]] for at in selected],
    }


def _panels(logged: Logged, found: Findings) -> Json:
    """A panel for each task and column of the logs: first those that the plan reads. Timings are left out."""
    named = {*found.named_metrics, *(each.metric for each in found.selections)}
    names = [name for name in logged if name in named or not _BOOKKEEPING.search(name)] or list(logged)
    panels = [
        {"title": _titled(name, task), "curves": curves}
        for name in sorted(names, key=lambda name: name not in named)
        for task, curves in logged[name].items()
    ][:MOST_PANELS]
    return {
        "kind": "panels",
        "panels": panels,
        "left_out": sum(map(len, logged.values())) - len(panels),
    }


def _strips(gates: Gates) -> list[Json]:
    return [
        {"gate": name, "result": phrases.result(gate), "passes": gate.passes} | strip
        for name, gate in gates.items()
        for strip in (_task_strips(gate) if gate.tasks_needed else _seed_strips(gate))
    ]


def _seed_strips(gate: GateSummary) -> Iterator[Json]:
    for clause in gate.clauses:
        if clause.has_numeric_threshold and (compared := clause.compared).mean is not None:
            shows = ["Dots: seeds"] if gate.passed_seeds is not None else []
            shows += (
                [f"Bar: {phrases.average(gate)}, {phrases.coverage(compared)}"] if compared.covers else []
            )
            yield clause.model_dump(include={"quantity", "operator", "threshold"}) | {
                "dots": [(value, clause.holds[seed]) for seed, value in compared.values.items()],
                "mean": compared.mean,
                "interval": compared.interval,
                "shows": ". ".join(shows),
            }


def _task_strips(gate: GateSummary) -> Iterator[Json]:
    """One with a dot for each task, if all tasks compare a number with the same threshold."""
    tasks = [(clause, each.passes) for each in gate.tasks.values() if (clause := each.comparison)]
    if len(tasks) == len(gate.tasks) and len({clause.threshold for clause, _ in tasks}) == 1:
        bars = ". Bars: their intervals" if any(clause.compared.interval for clause, _ in tasks) else ""
        yield tasks[0][0].model_dump(include={"quantity", "operator", "threshold"}) | {
            "dots": [
                (clause.compared.mean, passes, *(clause.compared.interval or [])) for clause, passes in tasks
            ],
            "interval": None,
            "shows": f"Dots: tasks, of which {gate.tasks_needed} must pass{bars}",
        }


def _slug(title: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", title.lower()))[:40].strip("-") or "figure"


def is_sealed(path: Path) -> bool:
    """Whether araflow drew this file. The user may keep other pictures in the same folder."""
    return bool(_SEAL.search(path.read_text(encoding="utf-8", errors="replace")))
