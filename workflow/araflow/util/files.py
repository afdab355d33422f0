"""Reads and writes whole text files. Paths are strings within, as pathlib would double the time."""

import os
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal

from araflow.errors import InputError

# One sync of the whole machine is quicker for more files, but also waits for what other programs write.
MOST_SYNCED_ONE_BY_ONE = 1000


def replace_file(path: Path, text: str, *, durably: bool = False) -> None:
    """Readers see the old text or the new, never a part. A write that fails leaves no file behind."""
    folder, name = os.path.split(path)
    unfinished = os.path.join(folder, f".{name}.{secrets.token_hex(4)}")
    try:
        with open_with_folders(unfinished, "wb") as file:
            file.write(text.encode())
            if durably:
                file.flush()
                os.fsync(file)
        os.replace(unfinished, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(unfinished)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def open_with_folders(path: str | Path, mode: Literal["wb", "ab"]) -> BinaryIO:
    """Open a file for writing, after making the folders above it if they are missing."""
    try:
        return open(path, mode)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, mode)


def create_files(folder: Path, texts: Mapping[str, str], *, durably: bool = False) -> None:
    """Write many new files below `folder`. With `durably`, it waits for the disk.

    They wait in a hidden folder until all are written, and then appear whole, in this order.
    """
    waiting_room = folder / f".unfinished-{secrets.token_hex(4)}"
    moves = [(f"{waiting_room}/{number}", f"{folder}/{name}") for number, name in enumerate(texts)]
    try:
        waiting_room.mkdir(parents=True)
        for (waiting, _), text in zip(moves, texts.values(), strict=True):
            with open(waiting, "wb") as file:
                file.write(text.encode())
                if durably and len(texts) <= MOST_SYNCED_ONE_BY_ONE:
                    file.flush()
                    os.fsync(file)
        for parent in dict.fromkeys(path.rpartition("/")[0] for _, path in moves):
            os.makedirs(parent, exist_ok=True)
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
