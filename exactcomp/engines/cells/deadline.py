"""Ending exact work in mid-step. With many inputs, one linear program in rationals can outlast any time limit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

is_late: ContextVar[Callable[[], bool]] = ContextVar("is_late", default=lambda: False)


class _LateError(Exception):
    pass


def poll() -> None:
    """Leave the enclosing `until` block if its time is up."""
    if is_late.get()():
        raise _LateError


@contextmanager
def until(condition: Callable[[], bool]) -> Iterator[None]:
    """Run a block, and abandon it at the first `poll` that finds the condition true."""
    token = is_late.set(condition)
    try:
        with suppress(_LateError):
            yield
    finally:
        is_late.reset(token)
