"""Noticing where a checker decides by how symbols are written.

`x == 0` is False, `x in {1, 2}` is False and `x % 2` is true whatever x stands for, so a checker that asks takes one
branch for all values. A `Bounds` misleads in the same way.

SymPy has no hook for this, so its methods are wrapped while a claim runs. They answer as before.
"""

import inspect
import threading
from collections.abc import Callable, Iterator, Sized
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from types import FrameType
from typing import Any

import sympy
from sympy.logic.boolalg import Boolean

from exactcomp.claims.rounding import are_close, rounding_of
from exactcomp.claims.sides import as_side
from exactcomp.claims.source import Place, is_library
from exactcomp.core.balls import order
from exactcomp.core.bounds import Bounds
from exactcomp.core.composition import Composition
from exactcomp.core.errors import Error, InputError, NotExactError

HINT = "Python's ==, !=, in and if see how symbols are written: use ec.equals, sympy.Eq, sympy.Ne or sympy.Piecewise"
_OWN_EQUALITY = (sympy.Basic, sympy.Expr, sympy.Integer, sympy.Rational, sympy.Float, sympy.Poly, sympy.Tuple)
_OTHER_EQUALITY = (sympy.Matrix, sympy.ImmutableMatrix, Bounds, Composition)
_STORES = ("BUILD_MAP", "MAP_ADD", "STORE_SUBSCR")


@dataclass(frozen=True)
class SpellingTest:
    """A test of spelling in the user's code. A mere lookup, as in a cache or a table of symbols, is often harmless."""

    place: Place
    subject: str
    hint: str = HINT
    is_lookup: bool = False

    def __str__(self) -> str:
        return f"{self.place} tests {self.subject} in Python; {self.hint}"


spelling_tests: ContextVar[list[SpellingTest] | None] = ContextVar("spelling_tests", default=None)


class _Watch:
    """Wraps the methods when the first thread enters, and restores them when the last one leaves."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.wrappers = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            self.users += 1
            if self.users == 1:
                for owner, name, method in list(_wrappers()):
                    self.wrappers.enter_context(_replaced(owner, name, method))

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.wrappers.close()


watch = _Watch()


def _wrappers() -> Iterator[tuple[type, str, Callable[..., Any]]]:
    for name, if_alike in (("__eq__", True), ("__ne__", False)):
        for owner in [*(owner for owner in _OWN_EQUALITY if name in vars(owner)), *_OTHER_EQUALITY]:
            yield owner, name, _equality(getattr(owner, name), if_alike)
    yield sympy.Expr, "equals", _equality(sympy.Expr.equals, True)
    yield sympy.Rel, "__bool__", _refusal(sympy.Rel.__bool__)
    yield sympy.Basic, "__hash__", _hash(sympy.Basic.__hash__)
    yield sympy.Expr, "__bool__", _truth
    yield Boolean, "__bool__", _truth
    yield Bounds, "__hash__", _hash_of_bounds(Bounds.__hash__)
    yield Bounds, "__bool__", _truth_of_bounds


@contextmanager
def _replaced(owner: type, name: str, method: Callable[..., Any]) -> Iterator[None]:
    original = vars(owner).get(name)
    setattr(owner, name, method)
    try:
        yield
    finally:
        if original is None:
            delattr(owner, name)
        else:
            setattr(owner, name, original)


def _equality(original: Callable[..., Any], if_alike: bool) -> Callable[..., Any]:
    def method(self: Any, other: Any, *options: Any, **named: Any) -> Any:
        answer = original(self, other, *options, **named)
        # What is written alike is equal for all values, so only another answer can be wrong.
        if answer is not if_alike and (frame := _users_frame()) and not isinstance(other, str | None):
            _note(frame, self, other)
            _note_if_perhaps_equal(frame, self, other)
        return answer

    return method


def _refusal(original: Callable[[Any], bool]) -> Callable[[Any], bool]:
    """SymPy refuses `if x > 0`, but the checker may catch that."""

    def method(self: Any) -> bool:
        if frame := _users_frame():
            _note(frame, self)
        return original(self)

    return method


def _hash(original: Callable[[Any], int]) -> Callable[[Any], int]:
    def method(self: Any) -> int:
        if frame := _users_frame():
            place = Place.of(frame)
            if not self.is_number and place.operation not in _STORES and place.callee not in ("dict", "dict.fromkeys"):
                _note(frame, self, is_lookup=place.operation != "CONTAINS_OP")
        return original(self)

    return method


def _truth(self: Any) -> bool:
    if frame := _users_frame():
        _note(frame, self)
    return not isinstance(self, Sized) or len(self) > 0


def _hash_of_bounds(original: Callable[[Bounds], int]) -> Callable[[Bounds], int]:
    def method(self: Bounds) -> int:
        if (frame := _users_frame()) and Place.of(frame).operation == "CONTAINS_OP" and not self.is_exact:
            raise NotExactError(f"cannot tell whether a value in {self} is in a set; use .lower and .upper")
        return original(self)

    return method


def _truth_of_bounds(self: Bounds) -> bool:
    if _users_frame():
        raise InputError(f"the checker takes {self!r} for a truth value; expected a comparison, such as != 0")
    return True


def _users_frame() -> FrameType | None:
    """The user's code that called the wrapped method, if a checker is running and it was not SymPy or exactcomp."""
    if spelling_tests.get() is None:
        return None
    frame = inspect.currentframe().f_back.f_back  # type: ignore[union-attr]
    while frame is not None:
        is_users = _is_users(frame.f_globals.get("__name__", ""))
        if is_users is not None:
            return frame if is_users else None
        frame = frame.f_back
    return None


@cache
def _is_users(module: str) -> bool | None:
    """None for a library such as NumPy, which knows nothing of symbols and so tests them on behalf of its caller."""
    if module.partition(".")[0] in ("sympy", "exactcomp", "hypothesis"):
        return False
    return None if is_library(module) else True


def _note_if_perhaps_equal(frame: FrameType, left: Any, right: Any) -> None:
    """Note two numbers, or two compositions, that differ in how they are written and perhaps in nothing else."""
    tests = spelling_tests.get()
    if tests is None or left is right:
        return
    if isinstance(left, Composition) and isinstance(right, Composition) and Place.of(frame).operation == "COMPARE_OP":
        tests.append(SpellingTest(Place.of(frame), "two compositions", "to compare functions use ec.identical"))
    elif _may_be_one_number(left, right):
        hint = "== tells numbers apart that are written differently or rounded: use ec.equals"
        tests.append(SpellingTest(Place.of(frame), "two numbers", hint))


def _may_be_one_number(*operands: Any) -> bool:
    if all(isinstance(operand, int | Fraction | sympy.Rational) for operand in operands):
        return False
    if not all(isinstance(x, int | float | Fraction | Bounds) or getattr(x, "is_number", False) for x in operands):
        return False
    with suppress(Error):  # one is not a real number
        first, second = as_side(operands, "a side")
        if rounding := rounding_of(operands):
            return are_close(first, second, rounding)
        return not any(isinstance(operand, Bounds) for operand in operands) and order(first, second) in (0, None)
    return False


def _note(frame: FrameType, *operands: Any, is_lookup: bool = False) -> None:
    expressions = [operand for operand in operands if isinstance(operand, sympy.Basic | sympy.MatrixBase)]
    symbols = frozenset().union(*(expression.free_symbols for expression in expressions))
    if symbols and (tests := spelling_tests.get()) is not None:
        tests.append(SpellingTest(Place.of(frame), ", ".join(sorted(map(str, symbols))), is_lookup=is_lookup))
