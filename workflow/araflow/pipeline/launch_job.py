"""The first job of a stage."""

import sys
from collections.abc import Mapping
from pathlib import Path

from araflow.errors import InputError
from araflow.execute.launch import dispatch
from araflow.execute.tickets import Tickets
from araflow.pipeline.stage_request import StageRequest
from araflow.project.paths import Project


def launch(request: StageRequest, marker: Path, environment: Mapping[str, str]) -> None:
    """A stage that cannot start is stopped, not failed, so that `finish` runs and gives the reason."""
    schedule, tickets = request.schedule, Tickets(marker.parent)
    if schedule.spares_reruns:
        tickets.spare_reruns()
    if sys.stdout.isatty():
        tickets.note_terminal()
    project = Project(schedule.state.project.root)  # with nothing remembered, as time has passed
    try:
        dispatch(project, schedule.state.id, schedule.stage, request.repeat, tickets, environment)
    except InputError as error:
        tickets.stop(str(error))
    marker.touch()
