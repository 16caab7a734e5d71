"""What one computation may spend, and how it shows progress."""

import signal
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from threading import Event
from typing import TYPE_CHECKING, Self

from gmpy2 import mpq

from exactcomp.core.errors import InputError, quote

if TYPE_CHECKING:
    from rich.status import Status

MAX_PIECES = 5_000_000
TOLERANCE = mpq(1, 10**6)
QUIET_SECONDS = 1.0

_interrupt: ContextVar[Event | None] = ContextVar("interrupt", default=None)


@dataclass
class Budget:
    """Limits and options of one call to a measure. Engines poll `expired` and call `report`."""

    time_limit: float | None = None
    max_pieces: int = MAX_PIECES
    tolerance: mpq = TOLERANCE
    jobs: int = 1
    executor: Executor | None = None
    started: float = field(default_factory=time.monotonic)
    _shown: "list[Status]" = field(default_factory=list)  # a list, so that copies of a budget share one line

    @property
    def expired(self) -> bool:
        """Whether the time is up, or the user asked for the best bounds so far."""
        interrupt = _interrupt.get()
        if interrupt is not None and interrupt.is_set():
            return True
        return self.time_limit is not None and time.monotonic() - self.started >= self.time_limit

    def at_most(self, max_pieces: int) -> "Budget":
        """The budget for an attempt that is to give up early."""
        return replace(self, max_pieces=min(self.max_pieces, max_pieces))

    def report(self, text: str, *, at_once: bool = False) -> None:
        """Show the state of long work, on a terminal only."""
        if not self._shown:
            if not (at_once or time.monotonic() - self.started > QUIET_SECONDS) or not sys.stderr.isatty():
                return
            from rich.console import Console

            self._shown.append(Console(stderr=True).status(""))
            self._shown[0].start()
        from rich.text import Text

        self._shown[0].update(Text(text))

    def workers(self) -> Executor | None:
        """The caller's executor, else a pool of `jobs` processes, else None: the work is to be done here."""
        if self.executor is not None or self.jobs == 1:
            return self.executor
        # Unlike the standard pool, loky's is kept between calls and needs no `__main__` guard in the user's script.
        from loky import get_reusable_executor

        pool: Executor = get_reusable_executor(self.jobs)
        return pool

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._shown:
            self._shown.pop().stop()


def executor_or_none(executor: object) -> Executor | None:
    """A user's `executor=`, checked."""
    if executor is None or isinstance(executor, Executor):
        return executor
    raise InputError(f"executor is {quote(executor)}; expected a concurrent.futures.Executor")


@contextmanager
def bounds_on_interrupt() -> Iterator[None]:
    """Let the first Ctrl-C end a search with its bounds so far; a second one interrupts as usual."""
    pressed = Event()

    def handle(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, handle)
    token = _interrupt.set(pressed)
    try:
        yield
    finally:
        _interrupt.reset(token)
        signal.signal(signal.SIGINT, previous)
