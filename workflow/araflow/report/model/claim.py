"""What is said of a whole claim: in brief, on the terminal, and in its report."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal

from araflow.evidence.records import Environment
from araflow.judging.stage import Verdict
from araflow.report.model.findings import (
    OF_THE_VERDICT,
    Findings,
    ResultsTable,
)
from araflow.report.model.gates import (
    Gates,
)
from araflow.report.model.quantities import (
    Part,
)
from araflow.report.model.stages import (
    AnyStage,
    CountingStage,
    TuningStage,
)


class OtherJudgement(Part):
    """The registered or the current verdict, where its gates differ from those that the verdict rests on."""

    stage: str
    verdict: Verdict
    gates: Gates


class RegistrationSummary(Part):
    """The record of the plan that the registered verdict is judged by."""

    plan_sha256: str
    time: str
    commit: str | None
    frozen: bool
    in_git_before_runs: bool
    edits_after_start: list[str]
    """What was changed in the plan after counting runs had started, and before one of them had a result."""


class Event(Part):
    time: str
    event: str
    details: list[str]


class ArmCost(Part):
    runs: int
    seconds: float
    peak_memory_mb: float


class EnvironmentUsed(Environment):
    runs: dict[str, list[int]]
    """By arm, the seeds that were run in this environment."""


class Cost(Part):
    """Of the runs that the verdict rests on, without imported ones."""

    arms: dict[str, ArmCost]
    environments: list[EnvironmentUsed]
    code: list[str]


class Local(Part):
    """What depends on this machine. `araflow verify` ignores it."""

    rehearsals: dict[str, Findings]
    code_changed_since: list[str]
    """The stages with runs that would be made again, since their inputs have changed."""
    absent_inputs: list[str]
    """Inputs that git does not track and this machine lacks. They are taken as unchanged."""


class Conclusion(Part):
    verdict: Verdict
    gates: list[str]


class EarlierRound(Part):
    round: int
    verdict: Verdict
    reason: str | None = None
    """Of the amendment that ended it."""


class Stall(Part):
    """A stage of the frozen plan that today's plan cannot complete, so that it stays PENDING."""

    stage: str
    runs_dropped: int
    """Its runs that have no result and that today's plan lacks. If 0, a frozen gate cannot be evaluated."""
    completable_stages: list[str]
    """Other stages of the frozen plan that could still give a verdict."""


class NoVerdict(StrEnum):
    UNREADABLE = "UNREADABLE"


class Unreadable(Part):
    """Stands for the brief of a claim whose files or records cannot be read."""

    claim: str
    verdict: NoVerdict = NoVerdict.UNREADABLE
    caveats: list[str]


class Dependency(Part):
    verdict: Verdict | NoVerdict
    caveats: list[str]


class Brief(Part):
    """A claim's verdict, with everything that must be shown wherever the verdict is."""

    format: Literal[1] = 1
    claim: str
    statement: str
    """As the frozen plan has it."""
    amended_statement: str | None
    """Today's statement, if it differs."""
    verdict: Verdict
    stage: str | None
    """The stage that the verdict rests on. Null while the verdict is PENDING."""
    round: int
    registered_verdict: Verdict
    current_verdict: Verdict
    self_reported: bool
    caveats: list[str]
    stall: Stall | None
    earlier_rounds: list[EarlierRound]
    seeds: list[int]
    judged_tasks: list[str] = []
    conclusions: dict[str, Conclusion]
    depends_on: Mapping[str, Dependency | None]
    """Only a full summary reads the other claims; a brief has null for each."""


class Headline(Brief):
    """What the terminal shows. It is quicker to build than a summary."""

    gates: Gates
    next_step: str | None
    rehearsals: dict[str, Findings]


class Summary(Findings, Brief):
    """Everything that a report says about one claim. The findings are those that the verdict rests on."""

    depends_on: dict[str, Dependency]
    tables: list[ResultsTable] = []
    """Of today's plan and the newest code, and then of the verdict's runs if those are others."""
    registration: RegistrationSummary | None
    judged_stage: str
    """The stage of the findings. Unlike `stage`, it is also given while the verdict is PENDING."""
    other_judgements: dict[str, OtherJudgement]
    stages: dict[str, AnyStage]
    next_step: str | None = None
    """After INCONCLUSIVE, how to get more evidence."""
    boundary: list[str]
    known: list[str]
    history: list[Event]
    cost: Cost
    runnable: bool
    """False if the prereg has no `run`, so that results can only be imported."""
    local: Local

    @property
    def rehearsals(self) -> dict[str, Findings]:
        return self.local.rehearsals

    @property
    def rests_on_older_runs(self) -> bool:
        return any(table.key.startswith(OF_THE_VERDICT) for table in self.tables)

    @property
    def counting_stages(self) -> dict[str, CountingStage]:
        return {name: stage for name, stage in self.stages.items() if isinstance(stage, CountingStage)}

    @property
    def tuning_stages(self) -> dict[str, TuningStage]:
        return {name: stage for name, stage in self.stages.items() if isinstance(stage, TuningStage)}
