"""How a gate came out."""

from enum import StrEnum
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from araflow.judging.estimate import Noise
from araflow.judging.gates import GateResult
from araflow.judging.intervals import FIRST_LEVEL
from araflow.plan.rules import Once, SeedRule, parse_rule
from araflow.report.model.quantities import Estimated, Measurement, Part, Value


def _rule(rule: SeedRule | str) -> SeedRule:
    if not isinstance(rule, str):
        return rule
    return Once() if rule == str(Once()) else parse_rule(rule)


Rule = Annotated[SeedRule, PlainValidator(_rule, json_schema_input_type=str), PlainSerializer(str, str)]


class ClauseSummary(Part):
    """One of the parts of a check that `and` joins."""

    check: str
    operator: str | None
    """Null unless the clause is a comparison."""
    threshold: Value
    holds: dict[str, bool]
    """By seed."""
    quantity: str
    """What is compared with `threshold`: the left side, or left minus right if both sides read metrics."""
    compared: Estimated
    """Of `quantity`."""
    left: Measurement | None = None
    """The left side of a comparison. If that is over_seeds(...), the expression inside it."""

    @property
    def has_numeric_threshold(self) -> bool:
        return type(self.threshold) in (int, float)


class Control(Part):
    """The check, evaluated with other arms in place of its own."""

    arms: dict[str, str]
    """For each arm of the check, the arm that takes its place."""
    false_in: int
    n: int


class NotJudged(StrEnum):
    DOES_NOT_APPLY = "DOES NOT APPLY"


class GateSummary(Part):
    says: str | None
    check: str
    rule: Rule
    """The seed rule that was applied."""
    task_rule: str | None = None
    """Null in a plan without tasks."""
    validity: bool
    result: GateResult | NotJudged = NotJudged.DOES_NOT_APPLY
    by_rule: GateResult | None = None
    """What the rules alone give. If this is PASS and `result` is not, the control lowered it."""
    within_noise: bool = False
    """A rule other than `interval` gave PASS or FAIL, although the 95% interval spans the threshold."""
    covers: list[Noise] = []
    """The noise that its intervals cover."""
    level: float = FIRST_LEVEL
    """The one-sided level of its intervals. For a gate that counts tasks, each task has a level too."""
    passed_seeds: int | None = None
    n: int = 0
    control: Control | None = None
    clauses: list[ClauseSummary] = []
    """Empty for a gate that counts several tasks."""
    notes: list[str] = []
    passed_tasks: int | None = None
    tasks_needed: int | None = None
    """Set if it counts several tasks. If it pools them, `passed_tasks` and `tasks` decide nothing."""
    tasks: dict[str, "ComparisonGate | GateSummary"] = {}
    """The gate, judged on each task alone."""

    @property
    def applies(self) -> bool:
        """Whether the gate applies to the stage that was judged."""
        return self.result is not NotJudged.DOES_NOT_APPLY

    @property
    def combines_seeds(self) -> bool:
        return self.rule == Once()

    @property
    def comparison(self) -> ClauseSummary | None:
        """Its only clause, if that sets a number against a threshold."""
        single = len(self.clauses) == 1 and self.clauses[0].has_numeric_threshold
        return self.clauses[0] if single and self.clauses[0].compared.mean is not None else None

    @property
    def decided(self) -> bool:
        return self.applies and self.result is not GateResult.PENDING

    @property
    def passes(self) -> bool:
        return self.result is GateResult.PASS


class ComparisonGate(Measurement, GateSummary):
    """A gate whose check is a single comparison. It also has the statistics of the left side."""


Gates = dict[str, ComparisonGate | GateSummary]
