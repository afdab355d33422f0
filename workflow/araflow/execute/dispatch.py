"""Launches a stage: fetches its data, registers the plan, and issues a ticket for each missing run."""

import os
import platform
import shutil
import sys
import time
from importlib.metadata import packages_distributions, version
from pathlib import Path

from araflow import template
from araflow.conclusions import Verdict
from araflow.data import obtain
from araflow.execute.tickets import Orders, Tickets
from araflow.imports import ENGINE
from araflow.plan import Experiment
from araflow.project import Project
from araflow.register import launch, opened_for_writing
from araflow.schedule import Schedule
from araflow.setups import required_metrics


def dispatch(project: Project, claim_id: str, stage_name: str, repeat: int, tickets: Tickets) -> None:
    with opened_for_writing(project, claim_id) as dossier:
        schedule, plan = Schedule(dossier, stage_name), dossier.plan
        missing, stage, experiment = schedule.missing(repeat), plan.stages[stage_name], plan.prereg.run
        if schedule.tuned is None:
            tickets.stop("the tuning that it needs is not complete")
        if schedule.tuned is None or not missing or experiment is None:
            return
        data = {name: obtain(project, name, source) for name, source in stage.data.items()}
        launched = launch(dossier, stage_name, schedule.code.digests)
    inputs = {path: schedule.code.digests[name] for name, path in schedule.code.paths.items()}
    inputs |= {path: schedule.data[name] for name, path in data.items() if not stage.data[name].url}
    orders = Orders(
        claim=claim_id,
        rehearsal=stage.rehearsal,
        experiment=experiment,
        searched=list(stage.tune.grid) if stage.tune else [],
        needs={arm: required_metrics(plan, stage_name, arm) for arm in stage.arms},
        data=data,
        inputs=inputs,
        gpus=stage.resources.gpu,
        search_path=_search_path(),
        versions=_versions(experiment, schedule.code.libraries),
        runs=len(missing),
        began=time.time(),
    )
    tickets.issue(orders, {at: schedule.spec(at, repeat, launched) for at in missing})
    if stage.counts:
        _warn_of_standing_refutation(schedule)


def _warn_of_standing_refutation(schedule: Schedule) -> None:
    outcome = schedule.dossier.outcome
    tested = {result.run.code for result in outcome.deciding.results}
    if outcome.verdict is Verdict.NOT_SUPPORTED and schedule.code.digest not in tested:
        print(
            f"{schedule.dossier.id}: stage {outcome.deciding.stage} refuted the claim with other code, "
            "and these runs cannot undo that. For a new verdict, first amend the plan to new seeds."
        )


def _search_path() -> str:
    """`python` is the activated environment's or, with none activated, the one that runs araflow."""
    folders = [os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)]
    activated = "VIRTUAL_ENV" in os.environ or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    return os.pathsep.join(folders if activated else reversed(folders))


def _versions(experiment: Experiment, libraries: set[str]) -> dict[str, str]:
    """Of another environment we know nothing, and record nothing."""
    versions = {ENGINE: version(ENGINE)}
    program = (
        shutil.which(template.words(experiment.command)[0], path=_search_path())
        if experiment.command
        else sys.executable
    )
    if program and Path(program).absolute().parent == Path(sys.executable).parent:
        owners = packages_distributions() if libraries else {}
        names = sorted({name for library in libraries for name in owners.get(library, [])})
        versions |= {"python": platform.python_version()} | {name: version(name) for name in names}
    return versions
