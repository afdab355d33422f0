"""The runner's side of a process that serves `python` runs, so that start-up is paid once for several."""

import json
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from araflow.execute.process import PEAK_UNITS_PER_MB, Child, Pause


class Worker:
    def __init__(
        self, function: str, spawn: Callable[[list[str], Sequence[int]], Child], log: Path, label: str
    ) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            words = [sys.executable, "-P", "-m", "araflow.execute.child", function, str(theirs.fileno())]
            self._child = spawn(words, [theirs.fileno()])
        self._log, self._label = log, label
        self._last = self._child.follow(log, label, self._channel.fileno())
        self._start_up = self._last.seconds
        self.batched: bool = self.alive and json.loads(self._last.reply)["batched"]

    @property
    def alive(self) -> bool:
        return self._last.status is None

    def ask(self, request: dict[str, Any] | None, log: Path, label: str) -> Pause:
        """Wait for one answer: the first to `request` or, with None, the next to the last request.

        The very first bears the time of the start-up, and its failure if the import failed.
        """
        self._log, self._label = log, label
        if not self.alive:
            return self._last
        with suppress(OSError):
            self._channel.sendall(json.dumps(request).encode() + b"\n")
        self._last = self._child.follow(log, label, self._channel.fileno())
        seconds, self._start_up = self._last.seconds + self._start_up, 0
        peak = (
            json.loads(self._last.reply)["peak"] / PEAK_UNITS_PER_MB
            if self.alive
            else self._last.peak_memory_mb
        )
        return replace(self._last, seconds=seconds, peak_memory_mb=peak)

    def close(self) -> None:
        self._channel.close()
        if self.alive:  # what it prints from here on comes after the log's digest was recorded
            self._last = self._child.follow(self._log.with_suffix(".exit.log"), self._label)
