"""Does the work of local jobs in Snakemake's own process, where the engine is loaded already.

A new process would spend most of a second on imports, and Snakemake starts one even for a `run:` block.
"""

import json
import os
import shutil
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from araflow.pipeline import call
from araflow.util.failures import one_line

LONGEST_FOLDER = 70  # bytes; the whole path of a socket may have about 100

Work = Callable[[Mapping[str, str]], str | None]
"""Takes the job's environment, which `shell.prefix` may have changed. Returns why it failed, if it did."""


class Calls:
    """One thread answers them in turn. After the first it runs `prepare`, while Snakemake waits for runs."""

    def __init__(self, prepare: Callable[[], None]) -> None:
        self._prepare, self._offered = prepare, dict[str, Work]()
        self.turn = threading.Lock()
        """Held while the engine is at work in any thread, as pydantic builds its models on first use."""

    def command_for(self, name: str, work: Work) -> list[str]:
        """The command that has this work done, and fails if that does."""
        self._offered[name] = work
        return [sys.executable, "-I", "-S", call.__file__, str(self._address), name]

    def close(self) -> None:
        if self._offered:
            shutil.rmtree(self._address.parent, ignore_errors=True)

    @cached_property
    def _address(self) -> Path:
        """In a folder that only this user can enter."""
        folder = gettempdir() if len(os.fsencode(gettempdir())) <= LONGEST_FOLDER else "/tmp"
        address, listener = (
            Path(mkdtemp(prefix="araflow-", dir=folder), "calls"),
            socket.socket(socket.AF_UNIX),
        )
        listener.settimeout(None)  # the user's Snakefile may have set a default
        listener.bind(str(address))
        listener.listen(socket.SOMAXCONN)
        threading.Thread(target=self._serve, args=[listener], daemon=True).start()
        return address

    def _serve(self, listener: socket.socket) -> None:
        with listener:
            self._answer(listener)
            with self.turn:
                _failure_of(self._prepare)  # a fault shows again where it matters
            while True:
                self._answer(listener)

    def _answer(self, listener: socket.socket) -> None:
        connection, _ = listener.accept()
        connection.settimeout(None)
        gone = suppress(OSError, json.JSONDecodeError)  # the job may have been stopped
        with gone, connection, connection.makefile(encoding="utf-8") as lines:
            name, environment = json.loads(lines.readline())
            if work := self._offered.get(name):
                with self.turn:
                    failure = _failure_of(partial(work, environment))
                connection.sendall((failure or call.DONE).encode(errors="replace"))


def _failure_of(work: Callable[[], str | None]) -> str | None:
    try:
        return work()
    except Exception as error:
        return one_line(error) or traceback.format_exc()
