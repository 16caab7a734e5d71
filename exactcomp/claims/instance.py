"""Running a checker once, and judging what it returns."""

import inspect
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, NoReturn

import sympy

from exactcomp.claims import spelling
from exactcomp.claims.arguments import Arguments, fresh
from exactcomp.claims.comparison import Comparison, holds, is_within_rounding
from exactcomp.claims.dropped import Built, built
from exactcomp.claims.hypotheses import Hypotheses, formula
from exactcomp.claims.rounding import FLOAT_HINT
from exactcomp.claims.source import Place, names_used
from exactcomp.claims.symbolic import settle
from exactcomp.claims.values import brief
from exactcomp.core.balls import order
from exactcomp.core.bounds import EQUALITY_HINT, only_certain_equality
from exactcomp.core.errors import Error, InputError, LimitError, NotExactError

FLOAT_CAVEAT = "a side was a float, which may be rounded; exact numbers are written as in Fraction(1, 2)"
# The measures whose plain True or False holds for every value of the symbols.
_PREDICATES = ("identical", "is_convex")


class NotCounted(Error):
    """The instance misses a hypothesis, or the statement says nothing about it."""


class _InDoubt(NotCounted):
    """The instance may or may not meet a hypothesis."""


class Unsettled(Error):
    """The checker cannot settle the instance."""


class Misstated(InputError):
    """The checker does not say what its author means."""


@dataclass
class CheckerCall:
    """What a checker did on one instance. `hypotheses` are those on symbols, and `assumed` all."""

    notes: Hypotheses = field(default_factory=Hypotheses)
    comparisons: list[Comparison] = field(default_factory=list)
    hypotheses: list[Comparison] = field(default_factory=list)
    assumed: list[Comparison] = field(default_factory=list)
    built: Built[Comparison] = field(default_factory=Built)
    tests: list[spelling.SpellingTest] = field(default_factory=list)
    ending: Error | None = None


_run: ContextVar[CheckerCall | None] = ContextVar("run", default=None)


def assume(condition: Any, *, label: str = "") -> None:
    """State a hypothesis. An instance that is not known to meet it ends here and is not counted.

    Parameters
    ----------
    condition : bool, Comparison or SymPy condition
    label : str
        How the result lists it. By default that is its formula if it holds symbols, and else its source.

    Raises
    ------
    InputError
        If the condition is none of those.

    Examples
    --------
    >>> import exactcomp as ec
    >>> @ec.claim("mine.large", "k^2 > 9", k=range(9))
    ... def large(k):
    ...     ec.assume(k > 3, label="k > 3")
    ...     return k**2 > 9
    >>> ec.check(large)[0].hypotheses
    ('k > 3',)
    """
    run = _run.get() or CheckerCall()
    if condition is True:
        run.notes.note(_caller(), label)
        return
    hypothesis = condition if isinstance(condition, Comparison) else holds(condition)
    run.notes.note(_caller(), label or hypothesis.label or (formula(hypothesis) if hypothesis.symbols else ""))
    run.assumed.append(hypothesis)
    if hypothesis.symbols:
        run.hypotheses.append(hypothesis)
    elif hypothesis.truth is None or is_within_rounding(hypothesis):
        _end(_InDoubt("a hypothesis cannot be decided"))
    elif not hypothesis.truth:
        _end(NotCounted("a hypothesis is not met"))


def vacuous(reason: str = "the statement says nothing here") -> NoReturn:
    """End an instance about which the statement says nothing. It is not counted.

    Parameters
    ----------
    reason : str
        Shown with the result.

    Raises
    ------
    Error
        Always. `ec.check` catches it, so the checker should not.

    Examples
    --------
    >>> import exactcomp as ec
    >>> positive = ec.claim("mine.positive", "k > 0", k=range(3))(lambda k: k > 0 if k else vacuous("k is 0"))
    >>> ec.check(positive)[0].skipped
    1
    """
    if (run := _run.get()) is not None:
        run.notes.note_exception(_caller(), reason)
    _end(NotCounted(reason))


def undecided(reason: str) -> NoReturn:
    """End an instance that cannot be settled. Unless another one refutes it, the claim is `undecided`.

    Parameters
    ----------
    reason : str
        Shown with the result.

    Raises
    ------
    Error
        Always. `ec.check` catches it, so the checker should not.

    Examples
    --------
    >>> import exactcomp as ec
    >>> positive = ec.claim("mine.positive", "k > 0", k=range(3))(lambda k: k > 0 if k else undecided("too hard"))
    >>> ec.check(positive)[0].reason
    'too hard'
    """
    _end(Unsettled(reason))


def _caller() -> Place:
    frame: Any = inspect.currentframe()
    return Place.of(frame.f_back.f_back)


def _end(ending: Error) -> NoReturn:
    """End the instance, even if an `except` in the checker swallows this."""
    if (run := _run.get()) is not None:
        run.ending = run.ending or ending
    raise ending


class Status(Enum):
    HOLDS = auto()
    FAILS = auto()
    ABOVE_CAP = auto()
    UNDECIDED = auto()
    NOT_COUNTED = auto()


@dataclass(frozen=True)
class Outcome:
    """What one instance showed. `comparisons` are all of them if it holds, else the one that does not.

    `point` gives values to the symbols: a counterexample or, if it holds, a point that meets the hypotheses.
    `caveat` says why the instance cannot be part of a proof, and `tested` which symbols Python's own tests saw.
    """

    status: Status
    comparisons: tuple[Comparison, ...] = ()
    reason: str = ""
    point: Mapping[str, sympy.Expr] = field(default_factory=dict)
    methods: frozenset[str] = frozenset()
    caveat: str = ""
    tested: tuple[spelling.SpellingTest, ...] = ()
    has_float: bool = False
    symbol_names: frozenset[str] = frozenset()


def gather(checker: Callable[..., Any], arguments: Arguments, run: CheckerCall) -> CheckerCall:
    """Run a checker on a copy of the arguments, and fill in what it did."""
    given = fresh(dict(arguments))
    symbolic = any(isinstance(value, sympy.Symbol) for value in given.values())
    variables: list[tuple[ContextVar[Any], Any]] = [
        (_run, run),
        (built, run.built),
        (spelling.spelling_tests, run.tests),
        (only_certain_equality, True),
    ]
    with ExitStack() as stack:
        for variable, value in variables:
            stack.callback(variable.reset, variable.set(value))
        for comparison in _comparisons(checker(**given)):
            if symbolic and comparison.is_python_truth and (run.tests or names_used(checker).isdisjoint(_PREDICATES)):
                expected = f"expected a comparison, as {spelling.HINT}"
                raise InputError(f"the checker gave Python's {comparison.computed}; {expected}")
            run.comparisons.append(comparison)
    if run.ending is not None:
        raise run.ending
    return run


def _comparisons(returned: Any) -> Iterator[Comparison]:
    if returned is None:
        raise InputError("the checker returned None; expected a comparison such as ec.at_most(computed, claimed)")
    if isinstance(returned, list | tuple | Iterator):
        for entry in _with_returned_value(returned) if isinstance(returned, Generator) else returned:
            yield from _comparisons(entry)
        return
    yield returned if isinstance(returned, Comparison) else holds(returned)


def _with_returned_value(generator: Generator[Any, None, Any]) -> Iterator[Any]:
    last = yield from generator
    if last is not None:
        yield last


def examine(checker: Callable[..., Any], arguments: Arguments, notes: Hypotheses, *, solve: bool = True) -> Outcome:
    """Run a checker on one instance and judge what it returns. Unless `solve`, symbols are only tried at points."""
    run = CheckerCall(notes)
    outcome = _outcome(checker, arguments, run, solve)
    has_float = any(comparison.rounding for comparison in run.comparisons + run.hypotheses)
    caveats = [*map(str, run.tests[:1]), outcome.caveat, FLOAT_CAVEAT * any(c.rounding for c in run.comparisons)]
    names = frozenset(str(symbol) for each in run.comparisons + run.hypotheses for symbol in each.symbols)
    caveat = next(filter(None, caveats), "")
    return replace(outcome, caveat=caveat, tested=tuple(run.tests), has_float=has_float, symbol_names=names)


def _outcome(checker: Callable[..., Any], arguments: Arguments, run: CheckerCall, solve: bool) -> Outcome:
    try:
        gather(checker, arguments, run)
    except _InDoubt as skipped:
        caveat = "on some instances a hypothesis could not be decided"
        return Outcome(Status.NOT_COUNTED, reason=str(skipped), caveat=caveat)
    except NotCounted as skipped:
        return Outcome(Status.NOT_COUNTED, reason=str(skipped))
    except (Unsettled, LimitError, NotExactError) as stopped:
        return Outcome(Status.UNDECIDED, reason=str(stopped))
    except Exception as error:
        from hypothesis.errors import UnsatisfiedAssumption

        if not isinstance(error, UnsatisfiedAssumption):  # from hypothesis.assume
            raise
        return Outcome(Status.NOT_COUNTED, reason="a hypothesis is not met")
    run.notes.symbols.update(run.built.symbols, *(each.symbols for each in run.hypotheses + run.comparisons))
    comparisons = [comparison for comparison in run.comparisons if comparison.entries]
    dropped = list(run.built.dropped(run.comparisons + run.assumed))
    outcomes = []
    for comparison in comparisons:
        outcomes.append(_judged(run.hypotheses, comparison, solve))
        if outcomes[-1].status is Status.FAILS:
            return outcomes[-1]
    caveat = _dropped_caveat(run.hypotheses, dropped, solve)
    if not comparisons:
        return Outcome(Status.NOT_COUNTED, reason="the checker compared nothing", caveat=caveat)
    if open_ones := [outcome for outcome in outcomes if outcome.status is not Status.HOLDS]:
        return min(open_ones, key=lambda outcome: outcome.status.value)
    methods = frozenset().union(*(outcome.methods for outcome in outcomes))
    point = {name: value for outcome in outcomes for name, value in outcome.point.items()}
    return Outcome(Status.HOLDS, tuple(comparisons), point=point, methods=methods, caveat=caveat)


def _dropped_caveat(hypotheses: list[Comparison], dropped: list[tuple[Comparison, Place]], solve: bool) -> str:
    """Nothing if all the dropped comparisons hold. Raises if one is false."""
    caveat = ""
    for comparison, place in dropped:
        status = _judged(hypotheses, comparison, solve).status
        if status is not Status.HOLDS:
            caveat = f"{place} builds {comparison} and drops it; expected it to be returned, yielded or assumed"
        if status is Status.FAILS:
            raise Misstated(f"{caveat}, as it is false")
    return caveat


def _judged(hypotheses: list[Comparison], comparison: Comparison, solve: bool) -> Outcome:
    needs_point = comparison.symbols or (hypotheses and comparison.truth is not None)
    return _symbolic(hypotheses, comparison, solve) if needs_point else _numeric(comparison)


def _numeric(comparison: Comparison) -> Outcome:
    if comparison.truth is None:
        hint = f"; {EQUALITY_HINT}" if comparison.relation == "=" else ""
        return Outcome(Status.UNDECIDED, (comparison,), f"the two sides overlap{hint}")
    if is_within_rounding(comparison):
        return Outcome(Status.UNDECIDED, (comparison,), FLOAT_HINT)
    if not comparison.truth:
        return Outcome(Status.FAILS, (comparison,))
    if comparison.cap is not None and order(comparison.constant, comparison.cap) == 1:
        reason = f"the constant must be {brief(comparison.constant)}, above the cap of {brief(comparison.cap)}"
        return Outcome(Status.ABOVE_CAP, (comparison,), f"{comparison.label}: {reason}".removeprefix(": "))
    return Outcome(Status.HOLDS, (comparison,), methods=frozenset(["exhaustion"]))


def _symbolic(hypotheses: list[Comparison], comparison: Comparison, solve: bool) -> Outcome:
    answer = settle(hypotheses, comparison, solve=solve)
    point = {symbol.name: value for symbol, value in (answer.counterexample or answer.example).items()}
    if answer.counterexample is not None:
        return Outcome(Status.FAILS, (comparison.at(answer.counterexample),), point=point)
    if answer.methods and not comparison.symbols:
        return replace(_numeric(comparison), point=point)
    if answer.methods:
        return Outcome(Status.HOLDS, (comparison,), point=point, methods=answer.methods)
    status = Status.NOT_COUNTED if answer.contradictory else Status.UNDECIDED
    return Outcome(status, (comparison,), answer.reason)
