"""Keeps something open that is slow to set up, such as a process, until something else is needed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Generic, TypeVar

T = TypeVar("T")


class Held(ExitStack, Generic[T]):
    """At most one open context. `close`, or the end of a `with` block, ends it."""

    def __init__(self) -> None:
        super().__init__()
        self._open: list[tuple[object, T]] = []

    def has(self, key: object) -> bool:
        return any(held == key for held, _ in self._open)

    def of(self, key: object, context: Callable[[], AbstractContextManager[T]]) -> T:
        """The value of the context, which is opened anew unless it is open under this key."""
        if not self.has(key):
            self.close()
            self._open.append((key, self.enter_context(context())))
            self.callback(self._open.clear)
        return self._open[0][1]
