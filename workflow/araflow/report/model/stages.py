"""The state of each stage of a claim."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from araflow.judging.gates import GateResult
from araflow.judging.stage import Verdict
from araflow.report.model.gates import NotJudged
from araflow.report.model.quantities import Part, Value


class StageKind(StrEnum):
    COUNTING = "counting"
    TUNING = "tuning"
    REHEARSAL = "rehearsal"


class StageSummary(Part):
    kind: StageKind
    arms: list[str]
    seeds: list[int]
    runs: int
    command: str
    """Makes the runs that have no result."""
    repeat_command: str
    """Makes all runs again."""


class RehearsalStage(StageSummary):
    """Its results stay on one machine, so they are under `local`."""

    kind: Literal[StageKind.REHEARSAL] = StageKind.REHEARSAL


class GateInPass(Part):
    result: GateResult | NotJudged
    mean: float | list[Value] | None
    """Of the left side, if the check is a single comparison."""


class PassSummary(Part):
    code: str
    """The digest of the code that made the pass, or "imported"."""
    repeat: int
    runs: int
    """With `looks`, up to the look that stands."""
    runs_done: int
    verdict: Verdict
    gates: dict[str, GateInPass]


class CountingStage(StageSummary):
    kind: Literal[StageKind.COUNTING] = StageKind.COUNTING
    runs_done: int
    runs_saved: int = 0
    """By stopping before the last look. The stage is complete without them."""
    verdict: Verdict
    passes: list[PassSummary]
    """Empty if the stage has one pass and the verdict rests on it."""


class TrialSummary(Part):
    """One point of a tuning grid."""

    params: dict[str, Value]
    mean: float | None


Trials = dict[str, list[TrialSummary]]  # by arm, with the winner first


class TuningStage(StageSummary):
    kind: Literal[StageKind.TUNING] = StageKind.TUNING
    runs_done: int
    metric: str
    trials: Trials
    """Empty until every run has a result, and in a plan with tasks."""
    tasks: dict[str, Trials] = {}
    """The trials of each task."""
    overridden_by: dict[str, list[str]] = {}
    """The later tuning stages that have searched some of the same parameters again, and those parameters."""


AnyStage = Annotated[CountingStage | TuningStage | RehearsalStage, Field(discriminator="kind")]
