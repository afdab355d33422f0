"""A child process whose output is shown and logged as it comes, and that gets the signals we get."""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SECONDS_BETWEEN_LOOKS = 0.2  # a daemon that the child leaves behind may keep its output open
PEAK_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Pause:
    """The child has ended, or has sent a reply and waits."""

    seconds: float
    peak_memory_mb: float = 0
    status: int | None = None
    """Negative for a signal; None while the child lives."""
    reply: bytes = b""


def say(text: str) -> None:
    """The terminal may be gone, and the run must be recorded all the same."""
    with suppress(OSError):
        os.write(sys.stdout.fileno(), f"{text}\n".encode(errors="replace"))


class Signals:
    """Passes signals on to the child, so that we outlive it and can record its end."""

    def __init__(self) -> None:
        self.received: int | None = None
        self.child: int | None = None
        for number in FORWARDED:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._forward)

    def _forward(self, number: int, _: object) -> None:
        self.received = number
        if self.child:
            with suppress(ProcessLookupError):
                os.kill(self.child, number)


class Child:
    def __init__(
        self,
        words: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        keep: Sequence[int],
        signals: Signals,
    ) -> None:
        """It inherits the descriptors in `keep`, so locks stay held while it lives, even if we are killed."""
        self._began, self._signals = time.monotonic(), signals
        self._process = subprocess.Popen(
            words,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=keep,
        )
        signals.child = self._process.pid

    def follow(self, log: Path, label: str, replies: int | None = None) -> Pause:
        """Relay the output until the child ends, or writes to the descriptor `replies`."""
        assert self._process.stdout
        output = self._process.stdout.fileno()
        watched = [output] if replies is None else [output, replies]
        with log.open("ab", buffering=0) as file:
            while True:
                ready, _, _ = select.select(watched, [], [], SECONDS_BETWEEN_LOOKS)
                chunk = os.read(ready[0], 2**16) if ready else b""
                if chunk and ready[0] == replies:
                    return Pause(self._lap(), reply=chunk)
                if chunk:
                    file.write(chunk)
                    for line in filter(str.strip, chunk.decode(errors="replace").splitlines()):
                        say(f"{label}: {line}")
                    continue
                watched = [each for each in watched if each not in ready[:1]]
                pid, status, usage = os.wait4(self._process.pid, os.WNOHANG if watched else 0)
                if pid:
                    self._signals.child, self._process.returncode = None, os.waitstatus_to_exitcode(status)
                    self._process.stdout.close()
                    return Pause(self._lap(), usage.ru_maxrss / PEAK_UNITS_PER_MB, self._process.returncode)

    def _lap(self) -> float:
        began, self._began = self._began, time.monotonic()
        return self._began - began
