"""Which steps a run uses, and when two runs can share one execution of a step."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from araflow.plan import placeholders
from araflow.plan.programs import Experiment, Program, Step
from araflow.util.digests import digest_value

THE_RUN = ""  # in place of a step's name


def folder_placeholder(step: str) -> str:
    return f"{step}.dir"


@dataclass(frozen=True)
class Steps:
    experiment: Experiment
    steps: Mapping[str, Step]

    def program(self, name: str) -> Program:
        return self.steps[name] if name else self.experiment

    def given_to(self, name: str) -> list[str]:
        """The names whose values reach a step or the run: its placeholders, and a function's `uses`."""
        return self._given[name]

    @cached_property
    def _given(self) -> dict[str, list[str]]:
        found = {}
        for name in [THE_RUN, *self.steps]:
            templates = self.program(name).templates + (
                [] if name else self.experiment.result_paths + self.experiment.item_templates
            )
            names = [each for template in templates for each in placeholders.names_in(template)]
            found[name] = list(dict.fromkeys([*names, *(self.steps[name].uses if name else [])]))
        return found

    def used_by(self, name: str) -> list[str]:
        """The steps whose folders it gets. A function that names none gets all that are listed before it."""
        given, names = self.given_to(name), list(self.steps)
        named = [
            step
            for step in names
            if folder_placeholder(step) in given or (name and step in self.steps[name].uses)
        ]
        if self.program(name).python and not (name and named):
            return names[: names.index(name)] if name else names
        return named

    def before(self, name: str) -> list[str]:
        """All steps that it rests on, each after those that it uses."""
        return list(dict.fromkeys(self._before(name)))

    def _before(self, name: str) -> Iterator[str]:
        for step in self.used_by(name):
            yield from self._before(step)
            yield step

    def unusable(self, user: str, is_usable: Callable[[str], bool]) -> Iterator[str]:
        """The steps to build for a run or a step, in order. One that only a usable step needs is left out."""
        for name in self.used_by(user):
            if not is_usable(name):
                yield from self.unusable(name, is_usable)
                yield name

    def gets_the_seed(self, name: str) -> bool:
        return any("seed" in self.given_to(step) for step in [*self.before(name), name])

    def key(self, name: str, values: Mapping[str, Any], repeat: int) -> str:
        """The same for all runs, also of other claims, that can share the step.

        `values` holds a run's parameters, arm and seed, and for each `data.NAME` what identifies that data.
        """
        step, earlier = (
            self.steps[name],
            {each: self.key(each, values, repeat) for each in self.used_by(name)},
        )
        filling = {
            **values,
            "dir": "{dir}",
            **{folder_placeholder(each): key for each, key in earlier.items()},
        }
        env = {
            variable: placeholders.fill(placeholders.text(text), filling)
            for variable, text in step.env.items()
        }
        if step.command:
            return digest_value([placeholders.command_line(step.command, filling), env, repeat])[:16]
        given = {each: values[each] for each in step.uses if each not in earlier}
        return digest_value([step.python, given, earlier, env, repeat])[:16]
