"""Running a checker on one instance."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NoReturn

import sympy

from exactcomp.claims.comparison import Comparison, holds
from exactcomp.claims.hypotheses import Hypotheses, formula
from exactcomp.claims.source import Place
from exactcomp.claims.symbolic import settle
from exactcomp.claims.values import assignments, brief
from exactcomp.core.balls import order
from exactcomp.core.errors import Error, InputError, LimitError

SPELLING_HINT = "== and != compare how symbols are written: use ec.equals, sympy.Eq or sympy.Ne"
FLOAT_HINT = "the sides agree up to rounding, and a float is its binary value: for 1 / 3 write Fraction(1, 3)"
_hypotheses: ContextVar[list[Comparison] | None] = ContextVar("hypotheses", default=None)
noted: ContextVar[Hypotheses | None] = ContextVar("noted", default=None)


class NotCounted(Error):
    """The instance misses a hypothesis, or the statement says nothing about it."""


class _InDoubt(NotCounted):
    """The instance may or may not meet a hypothesis."""


class Unsettled(Error):
    """The checker cannot settle the instance."""


def assume(condition: Any, *, label: str = "") -> None:
    """State a hypothesis. An instance that is not known to meet it ends here and is not counted.

    The result lists it: by its `label`, or else by its formula if it holds symbols, or else by its source.
    """
    hypothesis = condition if isinstance(condition, Comparison) else holds(condition)
    if (notes := noted.get()) is not None:
        notes.note(_caller(), label or hypothesis.label or (formula(hypothesis) if hypothesis.symbols else ""))
    if condition is True:
        return
    if not hypothesis.symbols:
        if hypothesis.truth is None:
            raise _InDoubt("a hypothesis cannot be decided")
        if not hypothesis.truth:
            raise NotCounted("a hypothesis is not met")
    elif (hypotheses := _hypotheses.get()) is not None:
        hypotheses.append(hypothesis)


def vacuous(reason: str = "the statement says nothing here") -> NoReturn:
    """End an instance about which the statement says nothing. It is not counted."""
    if (notes := noted.get()) is not None:
        notes.note_exception(_caller(), reason)
    raise NotCounted(reason)


def _caller() -> Place:
    frame: Any = inspect.currentframe()
    return Place.of(frame.f_back.f_back)


def undecided(reason: str) -> NoReturn:
    """End an instance that cannot be settled. Unless another one refutes it, the claim is `undecided`."""
    raise Unsettled(reason)


class Status(Enum):
    HOLDS = auto()
    FAILS = auto()
    ABOVE_CAP = auto()
    UNDECIDED = auto()
    NOT_COUNTED = auto()


@dataclass(frozen=True)
class Outcome:
    """What one instance showed. `comparisons` are all of them if it holds, else the one that does not."""

    status: Status
    comparisons: tuple[Comparison, ...] = ()
    reason: str = ""
    point: Mapping[str, sympy.Expr] = field(default_factory=dict)
    methods: frozenset[str] = frozenset()
    missing: str | None = None
    in_doubt: bool = False


def gather(checker: Callable[..., Any], arguments: Mapping[str, Any]) -> tuple[list[Comparison], list[Comparison]]:
    """The hypotheses on symbols, and the comparisons, that a checker gives."""
    hypotheses: list[Comparison] = []
    token = _hypotheses.set(hypotheses)
    try:
        symbolic = any(isinstance(value, sympy.Symbol) for value in arguments.values())
        return hypotheses, list(_comparisons(checker(**arguments), symbolic))
    finally:
        _hypotheses.reset(token)


def _comparisons(returned: Any, symbolic: bool) -> Iterator[Comparison]:
    if returned is None:
        raise InputError("the checker returned None; expected a comparison such as ec.at_most(computed, claimed)")
    if isinstance(returned, list | tuple | Iterator):
        for entry in returned:
            yield from _comparisons(entry, symbolic)
        return
    comparison = returned if isinstance(returned, Comparison) else holds(returned)
    if symbolic and comparison.is_python_truth:
        raise InputError(f"the checker gave Python's {comparison.computed}; expected a comparison, as {SPELLING_HINT}")
    yield comparison


def examine(checker: Callable[..., Any], arguments: Mapping[str, Any]) -> Outcome:
    """Run a checker on one instance and judge what it returns."""
    outcome = _examine(checker, arguments)
    if numbers := {name: value for name, value in outcome.point.items() if name in arguments}:
        # ec.assume(x != 0) is always true of a symbol, so the witness must meet the hypotheses as a number too.
        with suppress(Exception):  # a checker may need its symbols, to differentiate
            try:
                gather(checker, {**arguments, **numbers})
            except NotCounted:
                return Outcome(Status.UNDECIDED, reason=f"{assignments(numbers)} misses a hypothesis; {SPELLING_HINT}")
    return outcome


def _examine(checker: Callable[..., Any], arguments: Mapping[str, Any]) -> Outcome:
    try:
        hypotheses, comparisons = gather(checker, arguments)
    except NotCounted as skipped:
        return Outcome(Status.NOT_COUNTED, reason=str(skipped), in_doubt=isinstance(skipped, _InDoubt))
    except (Unsettled, LimitError) as stopped:
        return Outcome(Status.UNDECIDED, reason=str(stopped))
    except getattr(sys.modules.get("hypothesis.errors"), "UnsatisfiedAssumption", ()):  # from hypothesis.assume
        return Outcome(Status.NOT_COUNTED, reason="a hypothesis is not met")
    comparisons = [comparison for comparison in comparisons if comparison.entries]
    if (notes := noted.get()) is not None:
        notes.symbols.update(*(comparison.symbols for comparison in hypotheses + comparisons))
    if not comparisons:
        return Outcome(Status.NOT_COUNTED, reason="the checker compared nothing")
    outcomes = []
    for comparison in comparisons:
        needs_point = comparison.symbols or (hypotheses and comparison.truth is not None)
        outcomes.append(_symbolic(hypotheses, comparison) if needs_point else _numeric(comparison))
        if outcomes[-1].status is Status.FAILS:
            return outcomes[-1]
    if open_ones := [outcome for outcome in outcomes if outcome.status is not Status.HOLDS]:
        return min(open_ones, key=lambda outcome: (outcome.status.value, outcome.missing is not None))
    return Outcome(Status.HOLDS, tuple(comparisons), methods=frozenset().union(*(o.methods for o in outcomes)))


def _numeric(comparison: Comparison) -> Outcome:
    if comparison.truth is None:
        return Outcome(Status.UNDECIDED, (comparison,), "the two sides overlap")
    if not comparison.truth:
        return Outcome(Status.FAILS, (comparison,), FLOAT_HINT * comparison.is_within_rounding)
    if comparison.cap is not None and order(comparison.constant, comparison.cap) == 1:
        reason = f"the constant must be {brief(comparison.constant)}, above the cap of {brief(comparison.cap)}"
        return Outcome(Status.ABOVE_CAP, (comparison,), reason)
    return Outcome(Status.HOLDS, (comparison,), methods=frozenset(["exhaustion"]))


def _symbolic(hypotheses: list[Comparison], comparison: Comparison) -> Outcome:
    answer = settle(hypotheses, comparison)
    if answer.counterexample is not None:
        point = {symbol.name: value for symbol, value in answer.counterexample.items()}
        return Outcome(Status.FAILS, (comparison.at(answer.counterexample),), point=point)
    if answer.method and not comparison.symbols:
        return _numeric(comparison)
    if answer.method:
        return Outcome(Status.HOLDS, (comparison,), methods=frozenset([answer.method]))
    status = Status.NOT_COUNTED if answer.contradictory else Status.UNDECIDED
    return Outcome(status, (comparison,), answer.reason, missing=answer.missing)
