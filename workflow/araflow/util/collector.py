"""Keeps Python's garbage collector from taking a third of the time of a command."""

import atexit
import gc


def collect_rarely() -> None:
    """Modules and records are many objects that live to the end, so a search for cycles gains nothing."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
