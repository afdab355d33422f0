"""The one error that users are meant to see."""

BAD_INPUT_STATUS = 2


class InputError(Exception):
    """Something the user can mend. The message names the cause, and commands exit with status 2."""
