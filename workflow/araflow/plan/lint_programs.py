"""Finds the faults in a plan's `run` and `steps`: their commands, placeholders and order."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Any

from araflow.errors import InputError
from araflow.plan import placeholders
from araflow.plan.fault import Fault, Place, undeclared
from araflow.plan.model import Plan
from araflow.plan.prereg import Stage
from araflow.plan.steps import THE_RUN, Steps, folder_placeholder
from araflow.wording import LIKELY_TYPO, nearest, unknown

BUILT_IN_PLACEHOLDERS = ("arm", "seed", "out", "dir")
SHELL_WORDS = ("|", "||", "&", "&&", ";", ">", ">>", "<", "2>", "2>&1")


def how_to_pass(name: str) -> str:
    """Advice for a value that the command does not receive."""
    variable = re.sub(r"\W", "_", name).upper()
    return f'put {{{name}}} in the command, or set a variable with `run.env: {{{variable}: "{{{name}}}"}}`'


def program_faults(plan: Plan) -> Iterator[Fault]:
    if plan.prereg.run is None:
        if plan.prereg.steps:
            yield Fault(("prereg", "steps"), "steps need a `run` that uses them")
        return
    steps = Steps(plan.prereg.run, plan.prereg.steps)
    used: dict[str, dict[str, Place]] = {name: {} for name in [*steps.steps, THE_RUN]}
    if found := [fault for name in used for fault in _spelling(steps, name, used[name])]:
        yield from found
        return
    yield from _reading(plan, steps)
    misspelt = [
        fault
        for stage in plan.stages
        for task, arm in product(plan.stages[stage].tasks, plan.stages[stage].arms)
        for fault in _placeholders(plan, stage, task, arm, used)
    ]
    yield from misspelt or _order(steps)


def _place_of(name: str) -> Place:
    return ("prereg", "steps", name) if name else ("prereg", "run")


def _spelling(steps: Steps, name: str, used: dict[str, Place]) -> Iterator[Fault]:
    """Also fills `used` with the names that the step or run gets, and where each one stands."""
    program, base = steps.program(name), _place_of(name)
    texts: list[tuple[Place, str]] = [
        (("env", key), placeholders.text(value)) for key, value in program.env.items()
    ]
    texts += [] if name else [(("result",), path) for path in steps.experiment.result_paths]
    texts += [] if name else [(("items",), text) for text in steps.experiment.item_templates]
    place: Place = ("command",)
    try:
        words = placeholders.words(program.command or "")
        for place, text in [*texts, *((("command",), word) for word in words)]:
            used |= dict.fromkeys(placeholders.names_in(text), (*base, *place))
    except InputError as error:
        yield Fault((*base, *place), str(error))
        return
    for each in steps.steps[name].uses if name else []:
        used[folder_placeholder(each) if each in steps.steps else each] = (*base, "uses")
        if each in ("dir", "out") or each.removesuffix(".dir") in steps.steps.keys() - {each}:
            yield Fault((*base, "uses"), f"'{each}' is a folder; list parameters, seed, arm, data or steps")
    place = (*base, "command")
    for word in set(words).intersection(SHELL_WORDS).intersection((program.command or "").split()):
        yield Fault(place, f"the command runs without a shell, so '{word}' has no effect; put it in a script")
    if words and "=" in words[0]:
        yield Fault(place, f"the command runs without a shell; set '{words[0]}' under `{base[1]}.env`")
    if name and program.command and ("dir" not in used or "out" in used):
        yield Fault(place, "a step leaves all its work in its folder: pass it {dir}, and no {out}")
    if name == "data":
        yield Fault(base, "{data.NAME} names the data, so give the step another name")


def _reading(plan: Plan, steps: Steps) -> Iterator[Fault]:
    run, base = steps.experiment, _place_of(THE_RUN)
    if (
        run.command
        and "out" not in steps.given_to(THE_RUN)
        and not (run.result or (run.items and run.items.file))
    ):
        if not run.prints:
            ways = "pass {out} to the command, or set `run.result` or `run.prints`"
            yield Fault((*base, "command"), f"say where its metrics go: {ways}")
        elif run.select:
            yield Fault((*base, "select"), "it picks a row of a log; name the log in `run.result`")
    if run.command and run.items and not run.items.file:
        yield Fault((*base, "items"), "a command writes its items to a file; name it under `file`")
    if run.select:
        goals = [run.select.for_task(params).metric for params in plan.prereg.tasks.values()]
        yield from undeclared(plan, goals or [run.select.metric], (*base, "select"))
    for name in run.prints:
        yield from undeclared(plan, [name], (*base, "prints", name))


def _order(steps: Steps) -> Iterator[Fault]:
    try:
        TopologicalSorter({name: steps.used_by(name) for name in steps.steps}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        yield Fault(_place_of(cycle[0]), f"steps cannot use each other in a circle: {' -> '.join(cycle)}")
        return
    for name in steps.steps.keys() - set(steps.before(THE_RUN)):
        yield Fault(
            _place_of(name), f"nothing uses this step; put {{{folder_placeholder(name)}}} in a later command"
        )


def _placeholders(
    plan: Plan, stage_name: str, task: str, arm: str, used: dict[str, dict[str, Place]]
) -> Iterator[Fault]:
    stage, every = plan.stages[stage_name], [pair for names in used.values() for pair in names.items()]
    so_far = (plan.stages[name] for name in [*plan.tuning_before(stage_name), stage_name])
    tunes = [each.tune for each in so_far if arm in each.arms]
    params = [*stage.params, *plan.prereg.tasks.get(task, {}), *plan.prereg.arms[arm]]
    params += [key for tune in tunes if tune for key in tune.grid_of(arm)]
    built_in = [*BUILT_IN_PLACEHOLDERS, *(["task"] if task else [])]
    valid = [*built_in, *params, *(f"data.{name}" for name in stage.data)]
    valid += map(folder_placeholder, plan.prereg.steps)
    for name, place in every:
        if name in params and name in built_in:
            yield Fault(place, f"{{{name}}} is built in; rename the parameter '{name}'")
        if name == "seed" and not stage.has_seeds:
            yield Fault(place, "`seeds` is missing, so there is nothing to fill {seed} with")
        if name not in valid:
            where = (
                f"arm '{arm}'"
                + (f" on task '{task}'" if task else "")
                + (f" of stage '{stage_name}'" if plan.prereg.stages else "")
            )
            yield Fault(place, f"in {where}, " + unknown("placeholder", name, valid))
    if plan.prereg.run and plan.prereg.run.command:
        yield from _undelivered(plan, stage_name, arm, list(dict(every)))


def _undelivered(plan: Plan, stage_name: str, arm: str, used: list[str]) -> Iterator[Fault]:
    """Parameters that the command must use but does not, or whose name looks like a typo of one it uses."""
    stage = plan.prereg.stages.get(stage_name, Stage())
    holders: list[tuple[Place, dict[str, Any], bool]] = [
        (("arms", arm), plan.prereg.arms[arm], "arm" not in used),
        (("stages", stage_name, "tune", "grid"), stage.tune.grid if stage.tune else {}, True),
        (
            ("stages", stage_name, "tune", "grids", arm),
            stage.tune.grids.get(arm, {}) if stage.tune else {},
            True,
        ),
        (("stages", stage_name, "params"), stage.params, False),
        (("params",), plan.prereg.params, False),
    ]
    for place, keys, must_arrive in holders:
        for key in keys:
            if key not in used and (must_arrive or nearest(key, used, LIKELY_TYPO)):
                near = nearest(key, used)
                advice = f"did you mean '{near}'? If not, {how_to_pass(key)}" if near else how_to_pass(key)
                yield Fault(("prereg", *place, key), f"the command never receives it; {advice}")
