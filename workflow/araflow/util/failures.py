"""Ends a command or a job with one line, in place of a traceback, when the user can mend the cause."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from araflow.errors import BAD_INPUT_STATUS, InputError

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def describe_os_error(error: OSError) -> str:
    advice = ". Free some space, then run the same command again." if error.errno in NO_SPACE else ""
    return (f"{error.filename}: " if error.filename else "") + f"{error.strerror}{advice}"


def one_line(error: Exception) -> str | None:
    """For bad input, a file that cannot be read or written, and a full disk. None for any other error."""
    if isinstance(error, InputError):
        return f"Error: {error}"
    if isinstance(error, OSError) and (error.filename is not None or error.errno in NO_SPACE):
        return f"Error: {describe_os_error(error)}"
    return None


@contextmanager
def exiting_with_one_line() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (message := one_line(error)) is None:
            raise
        print(message, file=sys.stderr, flush=True)
        sys.exit(BAD_INPUT_STATUS)
