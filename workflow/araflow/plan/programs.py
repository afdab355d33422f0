"""What a prereg starts, how its result is read, and the resources that it gets."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    JsonValue,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from araflow.expr.tree import task_parameter
from araflow.plan import placeholders
from araflow.plan.fields import Model, Names, Pattern, Text, Texts


class Goal(Model):
    min: Text | None = Field(None, description="The metric whose lowest value wins.")
    max: Text | None = Field(None, description="The metric whose highest value wins.")

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if (self.min is None) == (self.max is None):
            raise ValueError("give either `min` or `max`")
        return self

    @property
    def metric(self) -> str:
        return self.min or self.max or ""

    def for_task(self, params: dict[str, Any] | None) -> Self:
        """With `task.NAME` replaced by the metric that this parameter names. None is a plan without tasks."""
        name = task_parameter(self.metric)
        if params is None or name is None or not isinstance(params.get(name), str):
            return self
        return self.model_copy(update={"min" if self.min else "max": params[name]})


class Program(Model):
    """What is started: a command, or a Python function."""

    command: Text | None = Field(
        None, description="May use {arm}, {seed}, {out}, {dir}, {data.NAME}, {STEP.dir}, {PARAM}."
    )
    python: Text | None = Field(None, description="module:function, called with (params, run).")
    env: dict[str, JsonValue] = Field({}, description="Environment variables for the run.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.command is None) == (self.python is None):
            raise ValueError("give either `command` or `python`")
        if self.python and not re.fullmatch(r"\w+(\.\w+)*:\w+", self.python):
            raise ValueError(f"`python` must read module:function, not '{self.python}'")
        return self

    @property
    def templates(self) -> list[str]:
        """The texts that reach the program once their placeholders are filled."""
        return [*placeholders.words(self.command or ""), *map(placeholders.text, self.env.values())]


class Items(Model):
    """The table of a run that has a row for each test item."""

    file: Text | None = Field(
        None, description="A path or glob of CSV or JSON Lines; none with `run.items()`."
    )
    id: Texts = Field(["id"], min_length=1, description="The column or columns that identify an item.")
    cluster: Text | None = Field(None, description="A column that groups items which are not independent.")
    weight: Text | None = Field(None, description="A column with each item's weight, such as its tokens.")
    where: dict[Text, JsonValue] = Field({}, description="Keeps the rows that have these values.")
    out_of_fold: bool = Field(False, description="The scores are from cross-validation.")


class Experiment(Program):
    """A run's program, and how its result is read."""

    result: Text | Annotated[list[Text], Field(min_length=1)] | None = Field(
        None, description="A path or glob, or a list of them, for the metrics or logs; else {out}."
    )
    select: Goal | None = Field(
        None, description="The row of a log whose values count; else the last values."
    )
    items: Items | None = None
    prints: dict[Text, Pattern] = Field(
        {}, description="By metric, a regular expression for the run's output, with the value as its group."
    )

    @field_validator("result", mode="wrap")
    @classmethod
    def _one_error(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """Pydantic would report an error for each member of the union."""
        try:
            return validate(value)
        except ValidationError:
            hint = '. Put a path that starts with { in quotes, as in "{dir}/metrics.csv"'
            message = f"expected a path or glob, or a list of them, not {str(value)[:60]!r}"
            raise ValueError(message + (hint if isinstance(value, dict) else "")) from None

    @model_validator(mode="after")
    def _reads_a_command(self) -> Self:
        if self.python and (self.result or self.select or self.prints):
            raise ValueError(
                "`result`, `select` and `prints` are for a `command`; a function returns its metrics"
            )
        return self

    @property
    def item_templates(self) -> list[str]:
        """The texts under `items` that may hold placeholders."""
        return (
            [self.items.file or "", *map(placeholders.text, self.items.where.values())] if self.items else []
        )

    @property
    def result_paths(self) -> list[str]:
        return [self.result] if isinstance(self.result, str) else self.result or []


class Resources(Model):
    gpu: int | None = Field(None, ge=0, description="GPUs for each run. By default one, if there is any.")
    threads: int | None = Field(None, ge=1)
    mem_mb: int | None = Field(None, ge=1)
    runtime: int | None = Field(None, ge=1, description="Minutes.")
    runs_per_job: int | None = Field(
        None, ge=1, le=256, description="Runs that a job takes at a time. They share a process."
    )


class Step(Program):
    """Work that runs share. All that would give it the same command, inputs and steps use one execution."""

    uses: Names = Field(
        [], description="For `python`: the parameters, seed, arm, data.NAME and steps it gets."
    )
    resources: Resources = Field(default_factory=Resources)

    @model_validator(mode="after")
    def _uses_is_for_a_function(self) -> Self:
        if self.command and self.uses:
            raise ValueError("`uses` is for a `python` step; a command gets what its placeholders name")
        return self
