"""Reads and writes whole text files. Paths are strings within, as pathlib would double the time."""

import os
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from araflow.errors import InputError

# One sync of the whole machine is quicker for more files, but also waits for what other programs write.
MOST_SYNCED_ONE_BY_ONE = 1000


def replace_file(path: Path, text: str, *, durably: bool = False) -> None:
    """Readers see the old text or the new, never a part. A write that fails leaves no file behind."""
    folder, name = os.path.split(path)
    unfinished = os.path.join(folder, f".{name}.{secrets.token_hex(4)}")
    try:
        _write(unfinished, text, durably=durably)
        os.replace(unfinished, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(unfinished)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def open_for_writing(path: str | Path, flags: int) -> int:
    """The descriptor of a file. It and the folders above it are made if they are missing."""
    flags |= os.O_WRONLY | os.O_CREAT
    try:
        return os.open(path, flags, 0o666)
    except FileNotFoundError:
        _make_folder(os.path.dirname(path))
        return os.open(path, flags, 0o666)


def _make_folder(path: str) -> None:
    try:
        os.mkdir(path)
    except (FileNotFoundError, FileExistsError):
        os.makedirs(path, exist_ok=True)


def _write(path: str, text: str, *, durably: bool) -> None:
    """With half the system calls of `open`."""
    left, descriptor = memoryview(text.encode()), open_for_writing(path, os.O_EXCL)
    try:
        while left:
            left = left[os.write(descriptor, left) :]
        if durably:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def create_files(folder: Path, texts: Mapping[str, str], *, durably: bool = False) -> None:
    """Write many new files below `folder`. With `durably`, it waits for the disk.

    They wait in a hidden folder until all are written, and then appear whole, in this order.
    """
    waiting_room = folder / f".unfinished-{secrets.token_hex(4)}"
    moves = [(f"{waiting_room}/{number}", f"{folder}/{name}") for number, name in enumerate(texts)]
    try:
        waiting_room.mkdir(parents=True)
        for (waiting, _), text in zip(moves, texts.values(), strict=True):
            _write(waiting, text, durably=durably and len(texts) <= MOST_SYNCED_ONE_BY_ONE)
        for parent in dict.fromkeys(path.rpartition("/")[0] for _, path in moves):
            _make_folder(parent)
        if durably and len(texts) > MOST_SYNCED_ONE_BY_ONE:
            os.sync()
        for waiting, path in moves:
            os.replace(waiting, path)
    finally:
        shutil.rmtree(waiting_room, ignore_errors=True)


def read_text(path: Path, shown_as: str) -> str:
    """Read a file that a person wrote. Errors name it as `shown_as`."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{shown_as}:{line}: this is not UTF-8 text; save the file as UTF-8") from error
    except OSError as error:
        raise InputError(f"{shown_as}: {error.strerror}") from error
