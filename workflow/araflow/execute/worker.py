"""The job's side of the process that serves `python` runs. `child.py` is the other side."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Pipe
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any

from araflow.execute.child import Answered, BuiltCache, Ready, Request, WantsCache
from araflow.execute.process import PEAK_UNITS_PER_MB, Child, Pause
from araflow.inputs.watch import Watch


class Worker:
    def __init__(
        self,
        function: str,
        spawn: Callable[[list[str], Sequence[int]], Child],
        watch: Watch,
        log: Path,
        label: str,
    ) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            words = [
                sys.executable,
                "-P",
                "-c",
                "from araflow.execute.child import main; main()",
                function,
                str(theirs.fileno()),
            ]
            self._child = spawn(words, [theirs.fileno()])
        self.watch, self._log, self._label = watch, log, label
        self._seconds, self._served = 0.0, 0
        ready = self._receive()
        self.batched = isinstance(ready, Ready) and ready.batched

    @property
    def alive(self) -> bool:
        return self._last.status is None

    def next_answer(self, request: Request | None, locks: Sequence[int], log: Path, label: str) -> Pause:
        """Wait until one run has ended: the first of `request` or, with None, the next of the last request.

        The very first run bears the time of the start-up, and its failure if the import failed.
        """
        self._log, self._label = log, label
        message = self._exchange(request, locks if request else ()) if self.alive else None
        while isinstance(message, WantsCache | BuiltCache):
            (self.watch.reuses if isinstance(message, WantsCache) else self.watch.filled)(message.folder)
            message = self._exchange(None)
        ended = replace(self._last, seconds=self._seconds, follows_another=self._served > 0)
        self._seconds, self._served = 0, self._served + 1
        if not isinstance(message, Answered):
            return ended
        peak, owed = message.peak_memory / PEAK_UNITS_PER_MB, message.seconds_owed
        return replace(ended, seconds=ended.seconds + owed, seconds_owed=owed, peak_memory_mb=peak)

    def close(self) -> None:
        self._connection.close()
        if self.alive:  # what it prints from here on comes after the log's digest was recorded
            self._child.follow(self._log.with_suffix(".exit.log"), self._label)

    def _exchange(self, message: Any, locks: Sequence[int] = ()) -> Any:
        with suppress(OSError):  # the child has died, which the next line finds
            self._connection.send(message)
            for lock in locks:
                send_handle(self._connection, lock, self._child.pid)
        return self._receive()

    def _receive(self) -> Any:
        """The child's next message, or None if it ends first."""
        self._follow(self._connection.fileno())
        if self.alive:
            with suppress(EOFError, OSError):
                return self._connection.recv()
            self._follow(None)
        return None

    def _follow(self, messages: int | None) -> None:
        self._last: Pause = self._child.follow(self._log, self._label, messages)
        self._seconds += self._last.seconds
