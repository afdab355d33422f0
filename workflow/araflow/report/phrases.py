"""Numbers and findings in plain words, for every format."""

import math
import re
from collections import Counter
from typing import Any

from araflow.judging.gates import GateResult
from araflow.plan.rules import Averaging, Interval, Iqm
from araflow.report.model.claim import Brief, Summary
from araflow.report.model.findings import Selection
from araflow.report.model.gates import ClauseSummary, Gates, GateSummary
from araflow.report.model.quantities import ALL_SEEDS_KEY, Estimated, Statistics
from araflow.report.model.stages import CountingStage, TuningStage
from araflow.wording import counted, listed

NOTHING = "–"
DIGITS = 4
MOST_ITEMS = 16
MOST_CHARACTERS = 300


def printable(text: str) -> str:
    """Replaces control characters, which would steer a terminal and are not allowed in SVG."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", text.replace("\r\n", "\n"))


def number(value: Any, digits: int = DIGITS) -> str:
    if value is None:
        return NOTHING
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        items = [number(item, digits) for item in value[: MOST_ITEMS + 1]]
        items = [re.sub(r"(?<=\d),(?=\d{3})", "", item) for item in items]  # commas separate the items
        return "[" + ", ".join(items[:MOST_ITEMS] + ["…"] * len(items[MOST_ITEMS:])) + "]"
    if isinstance(value, str):
        return value if len(value) <= MOST_CHARACTERS else value[:MOST_CHARACTERS] + "…"
    if abs(value) < 1e15 and (value == int(value) or abs(value) >= 10**digits):
        return f"{round(value):,}"
    return f"{value:.{digits}g}"


def digits_for(clause: ClauseSummary) -> int:
    """Enough digits to show the threshold as written, and to keep other values from looking equal to it."""
    threshold, compared = clause.threshold, clause.compared
    if not clause.has_numeric_threshold:
        return DIGITS
    near = [*compared.values.values(), compared.mean, *(compared.interval or [])]
    others = [value for value in near if type(value) in (int, float) and value != threshold]
    closest = min(others, key=lambda value: abs(value - threshold), default=math.nan)
    for digits in range(DIGITS, 15):
        shown = f"{threshold:.{digits}g}"
        if shown != f"{closest:.{digits}g}" and float(shown) == float(f"{threshold:.10g}"):
            return digits
    return 17


def interval(found: Statistics, digits: int = DIGITS) -> str:
    ends = found.interval
    if not ends or not isinstance(ends[0], float):
        return NOTHING
    return f"{number(ends[0], digits)} to {number(ends[1], digits)}"


def percent(share: float) -> str:
    """With enough digits to tell a share near 1 from 1."""
    return f"{100 * share:.{max(3, 2 - math.floor(math.log10(1 - share)))}g}%"


def coverage(found: Estimated | GateSummary) -> str:
    """Such as "95% interval over seeds and items"."""
    return f"{percent(1 - 2 * found.level)} interval over {' and '.join(found.covers)}"


def interval_with_coverage(found: Estimated, digits: int = DIGITS) -> str:
    ends = interval(found, digits)
    return ends if ends == NOTHING else f"{ends} ({coverage(found).replace(' interval', '')})"


def named(kind: str, names: list[str]) -> str:
    """Such as "gates a, b"."""
    return f"{kind}{'s' if names[1:] else ''} {listed(names)}"


def seeds(found: list[int]) -> str:
    return counted(len(found), "seed") if found else "no seeds"


def result(gate: GateSummary) -> str:
    return f"{gate.result}, within noise" if gate.within_noise else gate.result


def by_seed(found: Statistics, digits: int = DIGITS) -> str:
    return listed((number(value, digits) for value in found.values.values()), MOST_ITEMS) or NOTHING


def mean_and_sd(found: Statistics | None) -> str:
    values = list(found.values.values()) if found else []
    if not found or not values:
        return NOTHING
    if all(value == values[0] for value in values):
        return number(values[0])
    if all(isinstance(value, bool) for value in values):
        return f"true in {sum(values)} of {len(values)}"
    if all(isinstance(value, str) for value in values):
        return listed(f"{number(value)} ({times})" for value, times in Counter(values).items())
    if isinstance(found.mean, list) and None not in found.mean:
        return "[" + listed((_plus_minus(each.mean, each.sd) for each in found.elements), MOST_ITEMS) + "]"
    return _plus_minus(found.mean, found.sd) if isinstance(found.mean, float) else by_seed(found)


def _plus_minus(mean: Any, sd: Any) -> str:
    return f"{number(mean)} ± {number(sd, 2)}" if sd and isinstance(sd, float) else number(mean)


def passing(gate: GateSummary) -> str:
    return NOTHING if gate.passed_seeds is None else f"{gate.passed_seeds}/{gate.n}"


def passing_tasks(gate: GateSummary) -> str:
    return NOTHING if gate.passed_tasks is None else f"{gate.passed_tasks}/{len(gate.tasks)}"


def on_one_line(gate: GateSummary) -> str:
    """The result, and for a single comparison its mean and interval. `legend` says what those are of."""
    if gate.tasks_needed:
        return f"{result(gate)}: {passing_tasks(gate)} tasks"
    if not (clause := gate.comparison):
        return result(gate)
    digits = digits_for(clause)
    ends = f" ({interval(clause.compared, digits)})" if clause.compared.interval else ""
    return f"{result(gate)}: {number(clause.compared.mean, digits)}{ends}"


def task_legend(gate: GateSummary) -> str:
    """Says what `on_one_line` shows for each task of this gate, and what the tasks decide."""
    tasks = list(gate.tasks.values())
    parts = []
    if clause := next(filter(None, (each.comparison for each in tasks)), None):
        with_interval = next((each for each in tasks if each.covers), None)
        parts.append(
            f"{clause.quantity}, with its {coverage(with_interval)}" if with_interval else clause.quantity
        )
    if not gate.tasks_needed:
        return "; ".join([*parts, "single tasks decide nothing" if tasks[1:] else "its only task"])
    parts.append(f"{gate.tasks_needed} of {len(tasks)} tasks must pass")
    if gate.rule == Interval() and (to_fail := gate.level / gate.tasks_needed) != tasks[0].level:
        parts.append(f"a task fails by its {percent(1 - 2 * to_fail)} interval")
    return "; ".join(parts)


def notes(gate: GateSummary, most: int = 10) -> list[str]:
    """As one text, if there are any. Of the tasks that share a note, only the first few are named."""
    found = []
    for note in gate.notes:
        head, _, rest = note.partition(": ")
        tasks = head.split(", ")
        found.append(f"{listed(tasks, 5)}: {rest}" if gate.tasks.keys() >= set(tasks) else note)
    return [listed(found, most, "; ")] if found else []


def shortfalls(gates: Gates) -> dict[str, str]:
    """For each gate that was decided and did not pass: why, and by how much."""
    return {
        name: "; ".join(_misses(gate) + notes(gate, 3)) or f"it holds in {passing(gate)} seeds"
        for name, gate in gates.items()
        if gate.decided and not gate.passes
    }


def _misses(gate: GateSummary) -> list[str]:
    if gate.by_rule is GateResult.PASS:  # the control lowered the result, and the notes say how
        return []
    if gate.tasks_needed:
        failed = [task for task, each in gate.tasks.items() if each.result is GateResult.FAIL]
        passes = f"it passes on {gate.passed_tasks} of {len(gate.tasks)} tasks and needs {gate.tasks_needed}"
        return [passes, *([f"it fails on {listed(failed, 5)}"] if failed else [])]
    by_mean = isinstance(gate.rule, Averaging)
    clauses = [c for c in gate.clauses if not all(c.holds.values()) or (by_mean and c.holds)]
    return [_miss(clause, by_mean, average(gate)) for clause in clauses]


def average(gate: GateSummary) -> str:
    kind = "IQM" if gate.task_rule == str(Iqm()) else "mean"
    return f"{kind} over {len(gate.tasks)} tasks" if len(gate.tasks) > 1 else kind


def _miss(clause: ClauseSummary, by_mean: bool, kind: str) -> str:
    holds, compared, threshold = clause.holds, clause.compared, clause.threshold
    failing = [compared.values[seed] for seed, held in holds.items() if not held]
    where = "" if ALL_SEEDS_KEY in holds else f" in {len(failing)} of {counted(len(holds), 'seed')}"
    if not clause.has_numeric_threshold or compared.mean is None:
        return f"{clause.check} is false{where}"
    digits = digits_for(clause)
    needs = f"{clause.quantity} must be {clause.operator} {number(threshold, digits)}"
    mean = number(compared.mean, digits)
    if by_mean:
        ends = f" ({coverage(compared)}: {interval(compared, digits)})" if compared.covers else ""
        return f"{needs}; its {kind} is {mean}{ends}"
    by = number(max(abs(value - threshold) for value in failing))
    if len(holds) == 1:
        return f"{needs}, and is {mean}: it misses by {by}"
    return f"{needs}; its {kind} is {mean}, and it misses{where}, by {'up to ' if failing[1:] else ''}{by}"


def basis(summary: Brief, preposition: str = "on ") -> str:
    """What the verdict rests on."""
    if summary.stall:
        return f"stage {summary.stall.stage} cannot be completed as it was frozen"
    if summary.stage is None:
        return "no counting stage is complete"
    tasks = f"{counted(len(summary.judged_tasks), 'task')}, " if summary.judged_tasks else ""
    return f"{preposition}stage {summary.stage}, {tasks}{seeds(summary.seeds)}, round {summary.round}"


def stage_verdict(summary: Summary, name: str) -> str:
    verdict = summary.counting_stages[name].verdict
    if summary.stall and summary.stall.stage == name:
        return f"PENDING by the frozen plan, which counts; {verdict} by the amended plan"
    return verdict


def runs_done(stage: CountingStage | TuningStage) -> str:
    saved = stage.runs_saved if isinstance(stage, CountingStage) else 0
    return f"{stage.runs_done}/{stage.runs - saved}" + (f", {saved} saved" if saved else "")


def seeds_by_arm(runs: dict[str, list[int]]) -> str:
    """Arms that have the same seeds are named together."""
    arms: dict[str, list[str]] = {}
    for arm, used in runs.items():
        arms.setdefault(f" with {named('seed', list(map(str, used)))}" if used else "", []).append(arm)
    return listed((listed(names) + used for used, names in arms.items()), separator="; ")


def left_out(metrics: list[str]) -> str:
    return f"The JSON report also has {counted(len(metrics), 'further metric')}, such as {number(metrics[0])}"


def disagreement(summary: Brief) -> str | None:
    verdict, registered, current = summary.verdict, summary.registered_verdict, summary.current_verdict
    if verdict == registered == current:
        return None
    both = (
        f"Registered verdict (first results, frozen plan): {registered}. "
        f"Current verdict (today's plan, newest code): {current}."
    )
    if verdict in (registered, current):
        return f"{both} The weaker counts."
    return f"{both} Another pass, stage or plan of this round gave {verdict}, and that stands."


def when(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC"


def how_registered(summary: Summary) -> str:
    """What the records show about the order of the registration and the runs."""
    assert summary.registration
    if summary.registration.edits_after_start:
        return "Registered after counting runs had been started under a different plan"
    if summary.self_reported:
        return "Registered before the results were imported; whether before they were obtained is not known"
    if not summary.registration.frozen:
        return "Registered, with no counting result yet"
    if summary.registration.in_git_before_runs:
        return "Registered and committed to git before it was run"
    return "Registered before it was run"


def control_outcome(gate: GateSummary) -> str:
    """Ends the sentence "With the control's arms, the check is ..."."""
    assert gate.control
    if gate.passed_seeds is None:
        return "false" if gate.control.false_in else "not false"
    return f"false in {gate.control.false_in} of {counted(gate.control.n, 'seed')}"


def tally(gates: Gates) -> str:
    results = Counter(gate.result for gate in gates.values() if gate.applies)
    noisy = Counter(gate.result for gate in gates.values() if gate.within_noise)
    counts = (
        f"{results[each]} {each}" + (f" ({noisy[each]} within noise)" if noisy[each] else "")
        for each in reversed(GateResult)
        if each in results
    )
    return ", ".join(counts) or "no gates"


def selection(selected: Selection, first: list[str]) -> str:
    """Says which moment of training the runs' values are from. The `first` metrics are mentioned first."""
    spans = (
        " to ".join(number(end, 10) for end in sorted({min(at.values()), max(at.values())})) + f" for {arm}"
        for arm, at in selected.at.items()
    )
    text = f"Each run counts at the {selected.axis} of its best {selected.metric}: {listed(spans)}."
    if later := sorted(selected.later, key=lambda name: name not in first):
        text += (
            " What a run reported only after that, or outside its log, keeps its value, and is of whichever "
            f"checkpoint the script scored: {listed(later, 5)}."
        )
    return text
