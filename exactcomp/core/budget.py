"""The limits of one call. `with budget:` makes it current, which loops enforce by calling `checkpoint`.

Time runs out in two stages. At the limit the budget is `expired`, and searches return the bounds that they have.
`GRACE_SECONDS` later, or once memory is used up, each checkpoint raises `Exhausted`, and the `with` block `LimitError`.
"""

import math
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import chain, compress, repeat
from operator import length_hint
from time import monotonic
from typing import Any, Self, TypeVar

from gmpy2 import mpq

from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.progress import ProgressLine

T = TypeVar("T")
# The defaults of `max_pieces` and `tolerance`.
MAX_PIECES = 5_000_000
TOLERANCE = mpq(1, 10**6)
# By how much a call may enlarge the process. It is checked now and then, so it stays some way below the 2 GB promised.
MAX_BYTES = 1_600_000_000
# How long a search has after its time limit to return its bounds.
GRACE_SECONDS = 0.4
# Memory is read, and progress shown, at most this often. Progress waits until the call has lasted `QUIET_SECONDS`.
TICK_SECONDS = 0.05
QUIET_SECONDS = 1.0


class Exhausted(Exception):
    """The time or the memory is used up. It is not an `Error`, so that no handler of those catches it."""


class _Abandoned(Exception):
    """Leaves an `abandon_when` block."""


class Clock:
    """A clock in seconds that stands still while Numba compiles, so that compiling counts toward no time limit."""

    def __init__(self) -> None:
        self._lost = 0.0
        self._stopped_at: list[float] = []

    def now(self) -> float:
        return (self._stopped_at[0] if self._stopped_at else monotonic()) - self._lost

    def stop(self) -> None:
        self._stopped_at.append(monotonic())

    def resume(self) -> None:
        since = self._stopped_at.pop()
        if not self._stopped_at:
            self._lost += monotonic() - since


CLOCK = Clock()
# Inside `bounds_on_interrupt`, the times at which Ctrl-C was pressed.
_interrupts: ContextVar[list[float] | None] = ContextVar("interrupts", default=None)


@dataclass
class Budget:
    """Limits and options of one call to a measure. The limits of an enclosing call hold as well."""

    time_limit: float | None = None
    max_pieces: int = MAX_PIECES
    tolerance: mpq = TOLERANCE
    jobs: int = 1
    executor: Executor | None = None
    started: float = field(default_factory=CLOCK.now)
    max_work: float = math.inf
    searches: list[Any] | None = None  # if it is a list, an engine may leave there the record of a search, for a proof

    @property
    def deadline(self) -> float:
        """When the time is up, or the user asked for the best bounds so far."""
        end = math.inf if self.time_limit is None else self.started + self.time_limit
        interrupts = _interrupts.get()
        return min(end, max(self.started, interrupts[0])) if interrupts else end

    @property
    def expired(self) -> bool:
        deadline = self.deadline
        return deadline < math.inf and CLOCK.now() >= deadline

    def at_most(self, max_pieces: int) -> "Budget":
        """The budget for an attempt that is to give up early."""
        return replace(self, max_pieces=min(self.max_pieces, max_pieces))

    def before_another(self, work_per_second: float) -> "Budget":
        """The budget for a method that another follows, which should get about half of a time limit.

        The half is set as `max_work`, which the method counts. So the clock never chooses between the two.
        """
        return self if self.time_limit is None else replace(self, max_work=work_per_second * self.time_limit / 2)

    def report(self, text: str) -> None:
        """A checkpoint that also says what progress is to show."""
        if (call := _scope.get().call) is not None:
            call.text = text
        checkpoint()

    def out_of_time(self) -> str:
        if self.time_limit is None or _interrupts.get():
            return "the work was interrupted"
        return f"the time limit of {self.time_limit:g} s ran out"

    @contextmanager
    def workers(self) -> Iterator[Executor | None]:
        """The caller's executor, else a pool of `jobs` processes, else None: the work is to be done here.

        The pool is kept for the next call, unless this one is cut short: its workers are then killed.
        """
        if self.executor is not None or self.jobs == 1:
            yield self.executor
            return
        # Unlike the standard pool, loky's is kept between calls and needs no `__main__` guard in the user's script.
        from loky import get_reusable_executor

        pool = get_reusable_executor(self.jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
        is_finished = False
        try:
            yield pool
            is_finished = not self.expired
        finally:
            if not is_finished:
                pool.shutdown(kill_workers=True)

    def __enter__(self) -> Self:
        checkpoint()  # else a loop of short calls would never check the enclosing budget
        outer = _scope.get()
        _scope.set(_Scope(_Call(self, outer), outer.is_abandoned, outer.grace))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        scope = _scope.get()
        assert scope.call is not None
        _scope.set(scope.call.outer)
        if scope.call.line is not None:
            scope.call.line.close()
        if isinstance(error, Exhausted):
            checkpoint()  # an enclosing call may be at its end too
            raise LimitError(str(error)) from None


class _Call:
    """The state of a budget while it is entered."""

    def __init__(self, budget: Budget, outer: "_Scope") -> None:
        self.budget = budget
        self.outer = outer
        self.text = ""
        self.line: ProgressLine | None = None
        self.first_bytes: int | None = None
        self.next_tick = monotonic() + TICK_SECONDS
        self.calls: list[_Call] = [*(outer.call.calls if outer.call else ()), self]

    def tick(self, grace: int) -> None:
        """Raise if this call or an enclosing one is out of time, or memory is used up; else show progress."""
        now = CLOCK.now()
        for call in self.calls:
            if now >= call.budget.deadline + grace * GRACE_SECONDS:
                raise Exhausted(call.budget.out_of_time())
        if grace == 1:
            self._require_memory()
        self._show(now)
        self.next_tick = monotonic() + TICK_SECONDS

    def _require_memory(self) -> None:
        import psutil

        held = psutil.Process().memory_info().rss
        self.first_bytes = self.first_bytes or held
        share = max(1, self.budget.max_pieces // MAX_PIECES)
        if held - self.first_bytes > MAX_BYTES * share:
            raise Exhausted(
                f"the work needs more than {2 * share} GB of memory; "
                f"each {MAX_PIECES:,} of max_pieces allow 2 GB, so raise it if memory allows"
            )

    def _show(self, now: float) -> None:
        first = self.calls[0]
        if (seconds := now - first.budget.started) > QUIET_SECONDS:
            first.line = first.line or ProgressLine()
            state = "; ".join(call.text for call in self.calls if call.text) or "preparing"
            first.line.show(f"{state} ({seconds:.0f} s)")


@dataclass(slots=True)
class _Scope:
    """What a checkpoint tests: the innermost call, and the condition of `abandon_when`. `grace` is 2 in `overtime`."""

    call: _Call | None = None
    is_abandoned: Callable[[], bool] | None = None
    grace: int = 1


_NO_SCOPE = _Scope()
_scope: ContextVar[_Scope] = ContextVar("scope", default=_NO_SCOPE)


def checkpoint() -> None:
    """Enforce the current budget, if there is one, and show progress. Every loop that can run long calls this."""
    scope = _scope.get()
    if scope.is_abandoned is not None and scope.is_abandoned():
        raise _Abandoned
    if scope.call is not None and monotonic() >= scope.call.next_tick:
        scope.call.tick(scope.grace)


def checked(items: Iterable[T], every: int = 1) -> Iterable[T]:
    """The items, with a checkpoint before the first and then after `every` so many."""
    if 0 < length_hint(items) <= every:
        checkpoint()
        return items
    # The selectors are all true. This form runs Python code once for each `every` items, not for each item.
    return compress(items, chain.from_iterable(map(_run_of, repeat(every))))


def _run_of(length: int) -> Iterator[bool]:
    checkpoint()
    return repeat(True, length)


@contextmanager
def _within(scope: _Scope) -> Iterator[None]:
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


@contextmanager
def abandon_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Run a block, and go on after it as soon as a checkpoint finds the condition true."""
    outer = _scope.get()
    with suppress(_Abandoned), _within(_Scope(outer.call, condition, outer.grace)):
        yield


@contextmanager
def overtime() -> Iterator[None]:
    """Allow `GRACE_SECONDS` more, for rough bounds after the work was `Exhausted`. Then the block is left silently."""
    outer = _scope.get()
    with suppress(Exhausted), _within(_Scope(outer.call, None, 2)):
        yield
    if outer.call is not None:
        outer.call.next_tick = -math.inf  # the next checkpoint must see that the time is up


def stop_thread_when(condition: Callable[[], bool]) -> None:
    """Make the checkpoints of a worker thread raise once the condition is true."""
    _scope.set(_Scope(None, condition))


def executor_or_none(executor: object) -> Executor | None:
    """A user's `executor=`, checked."""
    if executor is None or isinstance(executor, Executor):
        return executor
    raise InputError(f"executor is {quote(executor)}; expected a concurrent.futures.Executor")


@contextmanager
def bounds_on_interrupt() -> Iterator[None]:
    """Let the first Ctrl-C act as a time limit that has just run out; a second one interrupts as usual."""
    interrupts: list[float] = []

    def handle(*_: object) -> None:
        interrupts.append(CLOCK.now())
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, handle)
    token = _interrupts.set(interrupts)
    try:
        yield
    finally:
        _interrupts.reset(token)
        signal.signal(signal.SIGINT, previous)
