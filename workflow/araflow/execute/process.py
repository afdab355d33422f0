"""Runs a child process to its end, showing and logging its output as it comes."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SECONDS_FOR_LAST_OUTPUT = 2  # a daemon that the child left behind may never close the pipe


@dataclass(frozen=True)
class Exit:
    status: int
    """Negative for a signal."""
    seconds: float
    peak_memory_mb: float
    stopped_by: int | None
    """A signal that we received and passed on. The child may have exited with 0 after it, half trained."""


def say(text: str) -> None:
    """The terminal may be gone, and the run must be recorded all the same."""
    with suppress(OSError):
        os.write(sys.stdout.fileno(), f"{text}\n".encode(errors="replace"))


def run_process(
    words: Sequence[str], *, folder: Path, env: Mapping[str, str], locks: Sequence[int], log: Path, label: str
) -> Exit:
    """The child inherits `locks`, so they stay held for as long as it lives, even if we are killed."""
    began, received = time.monotonic(), []
    child = subprocess.Popen(
        words, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, pass_fds=locks
    )

    def forward(number: int, _: object) -> None:
        received.append(number)
        os.kill(child.pid, number)

    handlers = {n: signal.signal(n, forward) for n in FORWARDED if signal.getsignal(n) is not signal.SIG_IGN}
    relay = threading.Thread(target=_relay, args=(child.stdout, log, label), daemon=True)
    relay.start()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode, seconds = os.waitstatus_to_exitcode(status), time.monotonic() - began
    for number, handler in handlers.items():
        signal.signal(number, handler)
    relay.join(SECONDS_FOR_LAST_OUTPUT)
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Exit(child.returncode, round(seconds, 3), round(peak, 1), next(iter(received), None))


def _relay(output: IO[bytes], log: Path, label: str) -> None:
    with log.open("ab", buffering=0) as file:
        while chunk := os.read(output.fileno(), 2**16):
            file.write(chunk)
            for line in filter(str.strip, chunk.decode(errors="replace").splitlines()):
                say(f"{label}: {line}")
