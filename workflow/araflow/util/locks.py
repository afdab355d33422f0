"""Locks between processes. The kernel drops them when their holder dies, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from araflow.util.files import open_for_writing


@contextmanager
def locked(path: Path, *, wait: bool = True, shared: bool = False) -> Iterator[int]:
    """Hold the lock and yield its descriptor, which keeps it held in a child that outlives us.

    Without `wait`, a lock that is taken raises BlockingIOError. Any number may hold it `shared`.
    """
    with os.fdopen(open_for_writing(path, os.O_APPEND), "ab", buffering=0) as file:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        try:
            yield file.fileno()
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)
