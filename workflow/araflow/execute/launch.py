"""Launches a stage: fetches its data, registers the plan, and issues a ticket for each missing run."""

import os
import sys
import time
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from araflow.evidence.records import Inputs, name_of_source
from araflow.execute.pairing import Pairing
from araflow.execute.register import launch, opened_for_writing
from araflow.execute.schedule import Schedule
from araflow.execute.step_schedule import StepSchedule
from araflow.execute.tickets import Orders, TaskOrders, Ticket, Tickets
from araflow.inputs.named import named_by
from araflow.inputs.survey import take_survey
from araflow.plan.runs import setups, wanted_metrics
from araflow.project.claim_state import ClaimState
from araflow.project.data import obtain
from araflow.project.paths import Project


def dispatch(
    project: Project,
    claim_id: str,
    stage_name: str,
    repeat: int,
    tickets: Tickets,
    environment: Mapping[str, str],
) -> None:
    with opened_for_writing(project, claim_id) as state:
        schedule, plan = Schedule(state, stage_name, tickets.spares_reruns()), state.plan
        work = StepSchedule(schedule, repeat)
        missing, stage, experiment = work.missing, plan.stages[stage_name], plan.prereg.run
        if schedule.tuned is None:
            tickets.stop("the tuning that it needs is not complete")
        if schedule.tuned is None or not missing or experiment is None:
            return
        bundles = schedule.bundles(work.positions)
        tasks = {task: _orders_of_task(state, stage_name, task) for task in stage.tasks}
        launched = launch(state, stage_name)
    ledger, local_data = (
        schedule.ledger,
        [name_of_source(each) for _, each in plan.sources(stage_name) if not each.url],
    )
    orders = Orders(
        claim=claim_id,
        rehearsal=stage.rehearsal,
        experiment=experiment,
        searched=stage.tune.searched if stage.tune else [],
        arm_params=[name for params in plan.prereg.arms.values() for name in params],
        tasks=tasks,
        steps=plan.prereg.steps,
        code=plan.prereg.code,
        same_inputs=ledger.equivalences.links,
        known_inputs=sorted({name for inputs in ledger.of(Inputs) for name in inputs.files}),
        shares_processes=schedule.shares_processes,
        gpus=stage.resources.gpu,
        search_path=_search_path(environment),
        version=version("araflow"),
        runs=len(missing),
        began=time.time(),
        folder=tickets.folder,
    )
    disk = schedule.disk
    disk.written.save()
    every_run = (setup.values | schedule.inherited(setup) for setup in setups(plan, stage_name))
    programs = [experiment, *plan.prereg.steps.values()]
    named = {
        name for values in every_run for each in programs for name in named_by(each, values, disk.places)
    }
    issued, earlier = [], ledger.candidates(plan, stage_name)
    for at in work.positions:
        run = schedule.spec(at, repeat, launched)
        stale = [each.digest for each in earlier.get((run.setup, run.seed), [])]
        issued.append(Ticket(position=at, run=run, stale=stale, only_if_changed=work.in_doubt.get(at)))
    rerun = {(ticket.run.setup, ticket.run.seed) for ticket in issued}
    seeds = {seed for _, seed in rerun}
    kept = (each for slot, each in schedule.done(repeat).items() if slot not in rerun and slot[1] in seeds)
    Pairing(tickets.folder).add(kept)
    tickets.issue(orders, take_survey(disk, sorted({*local_data, *named})), issued, bundles)


def _orders_of_task(state: ClaimState, stage: str, task: str) -> TaskOrders:
    plan, sources = state.plan, state.plan.data_of(stage, task)
    return TaskOrders(
        params=plan.task_params(task),
        wanted={arm: wanted_metrics(plan, stage, arm, task) for arm in plan.stages[stage].arms},
        sources=sources,
        data={name: obtain(state.project, name, source) for name, source in sources.items()},
    )


def _search_path(environment: Mapping[str, str]) -> str:
    """`python` is the activated environment's or, with none activated, the one that runs araflow."""
    folders = [environment.get("PATH", os.defpath), str(Path(sys.executable).parent)]
    activated = "VIRTUAL_ENV" in environment or environment.get("CONDA_DEFAULT_ENV", "base") != "base"
    return os.pathsep.join(folders if activated else reversed(folders))
