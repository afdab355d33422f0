"""The child process of a job. Its output is shown and logged as it comes, and it gets the job's signals."""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from araflow.execute.machine import holds_gpu
from araflow.execute.output import Relay

FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SECONDS_BETWEEN_LOOKS = 0.2  # a daemon that the child leaves behind may keep its output open
PEAK_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Pause:
    """The child has ended, or it has sent a message and waits for the reply."""

    seconds: float
    peak_memory_mb: float = 0
    status: int | None = None
    """Negative for a signal; None while the child lives."""
    used_gpu: bool = False
    companions: int = 0
    """The other seeds of its batch."""
    seconds_owed: float = 0
    """The part of `seconds` that another run spent, on a cache that this one used."""
    follows_another: bool = False
    """The same process has served an earlier run."""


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
        *,
        has_gpu: bool,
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
        self.pid = signals.child = self._process.pid
        self._has_gpu, self._used_gpu, self._looked = has_gpu, False, 0.0

    def follow(self, log: Path, label: str, messages: int | None = None) -> Pause:
        """Relay the output until the child ends, or until the descriptor `messages` can be read."""
        try:
            return self._follow(log, label, messages)
        except OSError:  # such as a full disk. Nothing could be recorded of the run any more
            self._process.kill()
            raise

    def _follow(self, log: Path, label: str, messages: int | None) -> Pause:
        assert self._process.stdout
        output = self._process.stdout.fileno()
        watched = [output] if messages is None else [output, messages]
        with log.open("ab", buffering=0) as file, closing(Relay(label)) as relay:
            while True:
                ready, _, _ = select.select(watched, [], [], SECONDS_BETWEEN_LOOKS)
                self._look_for_gpu(now=ready == [messages])
                if ready == [messages]:
                    return Pause(self._lap(), used_gpu=self._used_gpu)
                if chunk := os.read(output, 2**16) if ready else b"":
                    file.write(chunk)
                    relay.add(chunk)
                    continue
                watched = [each for each in watched if each not in ready[:1]]
                pid, status, usage = os.wait4(self.pid, os.WNOHANG if watched else 0)
                if pid:
                    self._signals.child, self._process.returncode = None, os.waitstatus_to_exitcode(status)
                    self._process.stdout.close()
                    peak = usage.ru_maxrss / PEAK_UNITS_PER_MB
                    return Pause(self._lap(), peak, self._process.returncode, self._used_gpu)

    def _look_for_gpu(self, *, now: bool) -> None:
        due = now or time.monotonic() - self._looked >= SECONDS_BETWEEN_LOOKS
        if self._has_gpu and not self._used_gpu and due:
            self._used_gpu, self._looked = holds_gpu(self.pid), time.monotonic()

    def _lap(self) -> float:
        began, self._began = self._began, time.monotonic()
        return self._began - began
