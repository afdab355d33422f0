"""Reads the JSON that a run leaves behind."""

import json
import re
from pathlib import Path
from typing import Any

from araflow.errors import InputError
from araflow.metrics import RESULT_BYTES_LIMIT


def file_mark(path: Path) -> tuple[int, int] | None:
    """Changes when the file is written."""
    return (path.stat().st_ino, path.stat().st_ctime_ns) if path.is_file() else None


def read_answer(path: Path, root: Path) -> Any:
    if path.stat().st_size > RESULT_BYTES_LIMIT:
        raise InputError("its result is over the limit of 16 MB")
    try:
        return _without_paths(
            json.loads(path.read_bytes(), object_pairs_hook=unique_keys), _own_folders(root)
        )
    except (ValueError, RecursionError) as error:
        raise InputError(f"its result is not one JSON object: {error}") from error


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' is written twice")
        found[key] = value
    return found


def finite_or_null(value: Any) -> Any:
    """For curves, where a gap is the right picture of a NaN."""
    return json.loads(json.dumps(value), parse_constant=lambda _: None)


def _own_folders(root: Path) -> list[tuple[re.Pattern[str], str]]:
    folders = {str(root): ".", str(Path.home()): "~"}
    return [
        (re.compile(rf"(?<![\w/]){re.escape(path)}(?![\w.-])"), short)
        for path, short in folders.items()
        if path != "/"
    ]


def _without_paths(value: Any, folders: list[tuple[re.Pattern[str], str]]) -> Any:
    """Scripts often echo their arguments, and the record is meant to be published."""
    if isinstance(value, dict):
        return {_without_paths(key, folders): _without_paths(item, folders) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item, folders) for item in value]
    if isinstance(value, str):
        for pattern, short in folders:
            value = pattern.sub(short, value)
        return value.encode(errors="replace").decode()
    return value
