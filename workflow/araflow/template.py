"""Fills {placeholders} into a command that was split into words first, so that values stay text."""

import json
import re
import shlex
from collections.abc import Mapping

from araflow.errors import InputError

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


def words(command: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"\\(\n| (?=\s*-))", " ", command))  # line continuations, also when folded
    except ValueError as error:
        raise InputError(f"cannot split the command into words: {error}") from error


def placeholders(template: str) -> list[str]:
    if any(match[0] in "{}" for match in _FIELD.finditer(template)):
        raise InputError(f"'{template}' has an unmatched brace; write {{{{ or }}}} for a literal one")
    return [match[1] for match in _FIELD.finditer(template) if match[1] is not None]


def fill(template: str, values: Mapping[str, object]) -> str:
    return _FIELD.sub(lambda match: match[0][0] if match[1] is None else text(values[match[1]]), template)


def text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
