"""What one pass over a stage shows, and the results tables."""

from typing import Literal

from araflow.judging.stage import Verdict
from araflow.report.model.gates import Gates
from araflow.report.model.quantities import Part, ShownExpression, Statistics

OF_THE_VERDICT = "verdict."  # begins the key of a table of older runs on which the verdict rests

Arms = dict[str, dict[str, Statistics]]  # by arm, then by metric
Samples = dict[str, list[dict[str, str]]]  # by arm


class Selection(Part):
    """What `select` picked in the runs' logs."""

    metric: str
    axis: str
    """What the logs count, such as "step" or "epoch"."""
    at: dict[str, dict[str, float]]
    """By arm and then by seed, the moment at which `metric` was best. With tasks, by "TASK/SEED"."""
    later: list[str]
    """The metrics that runs reported only after that moment or outside their logs. They keep their value."""


class Look(Part):
    """The gates after the first so many seeds."""

    seeds: int
    verdict: Verdict
    gates: Gates


class Findings(Part):
    """What one pass over a stage shows."""

    seeds: list[int]
    """Empty if the stage has none. With `looks`, those up to the look that stands."""
    runs: int
    runs_done: int
    gates: Gates
    arms: Arms
    """With tasks, the mean over them, of the metrics that all have."""
    tasks: dict[str, Arms] = {}
    earlier_looks: list[Look] = []
    runs_saved: int = 0
    """By stopping before the last look."""
    named_metrics: list[str]
    """The metrics that a gate or the claim's `report` reads."""
    shown: dict[str, ShownExpression]
    samples: Samples
    samples_task: str | None = None
    """The task that the samples are from: the first that has any."""
    selections: list[Selection] = []
    """Empty without `select`. There are several only if runs were selected in different ways."""


class Cell(Part):
    """As it is printed."""

    mean: str
    spread: str = ""
    best: bool = False


Section = Literal["Results", "Results by task", "Results by seed"]


class ResultsTable(Part):
    name: str
    """Its entry under `tables` in the claim."""
    key: str
    """Its name in LaTeX. With tasks, a table of several metrics is several tables with one key."""
    section: Section
    metric: str | None
    """Null if each column is another metric."""
    caption: str
    columns: list[str]
    rows: dict[str, list[Cell]]
    """By arm."""
