"""Phrases that messages and reports share."""

import difflib
from collections.abc import Iterable


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith(("s", "sh")) else "s"
    return f"{number:,} {noun}{ending}"


def listed(items: Iterable[object], most: int = 10, separator: str = ", ") -> str:
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return separator.join(names[:most]) + rest


def unknown(kind: str, name: object, valid: Iterable[str], cutoff: float = 0.5) -> str:
    """Say that a name is not known, and which valid one is nearest."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=cutoff)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"known: {listed(names) or 'none'}"
    return f"unknown {kind} '{name}'; {hint}"
