"""How a record is laid out as a file, and how that file is named."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from araflow.evidence.records import Record
from araflow.util.digests import digest_text

DIGITS_IN_NAME = 16
FILE_NAME = re.compile(rf"([a-z]+)-([0-9a-f]{{{DIGITS_IN_NAME}}})\.json")
# Within a claim's folder. Hidden folders are left out, and with them `..`.
RECORD_PATH = re.compile(rf"(?:[^./][^/]*/)*(?P<name>{FILE_NAME.pattern})")

Files = dict[str, str]  # the path of each record of a claim, by the name of its file

_as_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def file_name(record: Record) -> str:
    return f"{record.kind()}-{record.digest[:DIGITS_IN_NAME]}.json"


def record_text(fields: Mapping[str, Any]) -> str:
    """JSON with one line for each field."""
    lines = [f' "{name}": {_as_json(value)}' for name, value in fields.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def is_intact(name: str, content: bytes) -> bool:
    """Whether the content has the digest that the file's name states."""
    return name.endswith(f"-{digest_text(content)[:DIGITS_IN_NAME]}.json")


def original_text(name: str, content: bytes) -> str | None:
    """The text that was written under this name, if the content is that text or only a new layout of it."""
    try:
        text = content.decode() if is_intact(name, content) else record_text(json.loads(content))
        return text.replace("\r\n", "\n") if is_intact(name, text.encode()) else None
    except (ValueError, AttributeError):  # not JSON, or not an object
        return None


def json_files(folder: Path) -> list[str]:
    """In or below `folder`. Paths are strings, and there is no `os.walk`: each would double the time."""
    found, waiting = [], [os.fspath(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir():
                    waiting += [] if entry.is_symlink() else [entry.path]
                elif entry.name.endswith(".json") and entry.name[0] != ".":
                    found.append(entry.path)
    return found


def by_name(paths: Iterable[str]) -> Files:
    return {path.rpartition(os.sep)[2]: path for path in paths}


def record_files(folder: Path) -> Files:
    """Those in or below `folder` that are named like a record."""
    return {name: path for name, path in by_name(json_files(folder)).items() if FILE_NAME.fullmatch(name)}


def read_bytes(path: str) -> bytes:
    """With half the system calls of `open`."""
    descriptor, chunks = os.open(path, os.O_RDONLY), []
    try:
        while chunk := os.read(descriptor, 2**16):
            chunks.append(chunk)
    finally:
        os.close(descriptor)
    return b"".join(chunks)
