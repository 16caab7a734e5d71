"""What a checker returns: a computed value set against a claimed one."""

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from sympy.logic.boolalg import Boolean, BooleanFalse, BooleanTrue

from exactcomp.claims.dropped import tracked
from exactcomp.claims.rounding import are_close, rounding_of
from exactcomp.claims.sides import (
    Side,
    as_side,
    broadcast,
    collections_equal,
    ends,
    entry_pairs,
    same_shape,
    substituted,
    symbols_of,
)
from exactcomp.claims.values import brief
from exactcomp.core.balls import enclose, order
from exactcomp.core.bounds import ball_bounds
from exactcomp.core.errors import InputError, NotExactError, quote
from exactcomp.core.properties import Decision

UP_TO_CONSTANT = "≤ C ×"
_NO_BOUND = (math.inf, math.inf)


@dataclass(frozen=True)
class Comparison:
    """`computed` and `claimed`, joined by one of =, ≤, <, ≥, > and "≤ C ×". It is true or false in an `if`.

    Examples
    --------
    >>> comparison = at_most("3/4", 1)
    >>> comparison.truth, comparison.margin
    (True, 0.25)
    """

    relation: str
    computed: Side
    claimed: Side
    label: str = ""
    cap: sympy.Expr | None = None
    rounding: float = 0.0  # the relative error that a side may have because it was given in floats
    is_python_truth: bool = False

    @cached_property
    def symbols(self) -> set[sympy.Symbol]:
        """The symbols for all of whose values the comparison is claimed."""
        return symbols_of((self.computed, self.claimed))

    @cached_property
    def entries(self) -> list[tuple[Side, Side]]:
        """The pairs of entries, with the one that should be smaller first."""
        sides = (self.claimed, self.computed) if self.relation in "≥>" else (self.computed, self.claimed)
        return list(entry_pairs(*sides)) if same_shape(*sides) else [(False, True)]

    @cached_property
    def truth(self) -> bool | None:
        """True or False where that is certain, else None."""
        if self.symbols:
            return None
        truths = {_decide(self.relation, *pair) for pair in self.entries}
        return False if False in truths else None if None in truths else True

    @cached_property
    def room(self) -> tuple[float, float]:
        """What an inequality leaves, as a share of its larger side and as a difference. This only ranks instances."""
        if self.symbols or self.relation in ("=", UP_TO_CONSTANT):
            return _NO_BOUND
        return min((_room(ends(small)[1], ends(large)[0]) for small, large in self.entries), default=_NO_BOUND)

    @property
    def margin(self) -> float:
        """The room as a share of the larger side; 0 only where the sides are equal."""
        share, difference = self.room
        return share if difference else 0.0

    @cached_property
    def constant(self) -> sympy.Expr | None:
        """For a bound with an unnamed constant, a rational C that is enough here: the least, up to rounding."""
        if self.relation != UP_TO_CONSTANT or not self.truth:
            return None
        return max((_needed_constant(ends(value)[1], ends(rate)[0]) for value, rate in self.entries), default=None)

    @cached_property
    def false_entries(self) -> dict[int, tuple[Side, Side]]:
        """The pairs of entries that fail, by their number, counted from 1 along the rows."""
        return {number: pair for number, pair in enumerate(self.entries, 1) if _decide(self.relation, *pair) is False}

    @property
    def failing_entry(self) -> str:
        """For sides with several entries, the first that fails."""
        if len(self.entries) == 1 or not self.false_entries:
            return ""
        number, pair = next(iter(self.false_entries.items()))
        computed, claimed = pair[::-1] if self.relation in "≥>" else pair
        return f"entry {number}, where {brief(computed)} {self.relation} {brief(claimed)} is false"

    @property
    def was_consulted(self) -> bool:
        """Whether its truth has been asked for, as by an `if`."""
        return "truth" in vars(self)

    def has_sides_of(self, other: "Comparison") -> bool:
        """Whether the other is this one again, perhaps under another label."""
        return self.relation == other.relation and self.computed is other.computed and self.claimed is other.claimed

    def at(self, point: Mapping[sympy.Symbol, sympy.Expr]) -> "Comparison":
        """The comparison with numbers for its symbols."""
        return replace(self, computed=substituted(self.computed, point), claimed=substituted(self.claimed, point))

    def __bool__(self) -> bool:
        if self.truth is None:
            raise NotExactError(f"cannot decide whether {self}")
        return self.truth

    def __str__(self) -> str:
        return f"{self.label}{': ' * bool(self.label)}{brief(self.computed)} {self.relation} {brief(self.claimed)}"

    def __repr__(self) -> str:
        state = {True: "true", False: "false", None: "undecided"}[self.truth]
        return f"Comparison({self} is {state})"


def is_within_rounding(comparison: Comparison) -> bool:
    """Whether a comparison is false, but by so little that the rounding of its floats may be the cause."""
    if not comparison.rounding or comparison.truth is not False:
        return False
    return all(are_close(*pair, comparison.rounding) for pair in comparison.false_entries.values())


def at_most(computed: Any, claimed: Any, *, strict: bool = False, label: str = "") -> Comparison:
    """The comparison computed ≤ claimed, entry by entry.

    Parameters
    ----------
    computed, claimed : number, Bounds, arb, SymPy expression, or a sequence or array of those
        The side found from the definition, and the side that the statement prints.
    strict : bool
        Compare by <.
    label : str
        Names one of several comparisons.

    Returns
    -------
    Comparison

    Raises
    ------
    InputError
        If a side is not real, or the shapes do not match.

    Examples
    --------
    >>> at_most(sympy.sqrt(2), "3/2")
    Comparison(sqrt(2) ≤ 3/2 is true)
    """
    return tracked(_compare("<" if strict else "≤", computed, claimed, label))


def at_least(computed: Any, claimed: Any, *, strict: bool = False, label: str = "") -> Comparison:
    """The comparison computed ≥ claimed, entry by entry.

    Parameters
    ----------
    computed, claimed : number, Bounds, arb, SymPy expression, or a sequence or array of those
        The side found from the definition, and the side that the statement prints.
    strict : bool
        Compare by >.
    label : str
        Names one of several comparisons.

    Returns
    -------
    Comparison

    Raises
    ------
    InputError
        If a side is not real, or the shapes do not match.

    Examples
    --------
    >>> at_least([2, 1], 1, strict=True).truth
    False
    """
    return tracked(_compare(">" if strict else "≥", computed, claimed, label))


def equals(computed: Any, claimed: Any, *, label: str = "") -> Comparison:
    """The comparison computed = claimed. Inexact bounds can show it false, but never true.

    Parameters
    ----------
    computed, claimed : as for `at_most`, or two sets or dicts
    label : str
        Names one of several comparisons.

    Returns
    -------
    Comparison

    Raises
    ------
    InputError
        If a side is not real.

    Examples
    --------
    >>> equals(sympy.sqrt(8), 2 * sympy.sqrt(2)).truth
    True
    """
    return tracked(_compare("=", computed, claimed, label))


def holds(condition: Any, *, label: str = "") -> Comparison:
    """The comparison that a condition is true.

    Parameters
    ----------
    condition : bool or SymPy condition
    label : str
        Names one of several comparisons.

    Returns
    -------
    Comparison

    Raises
    ------
    InputError
        If the condition is neither.

    Examples
    --------
    >>> holds(sympy.isprime(7)).truth
    True
    """
    if isinstance(condition, Decision):
        return tracked(Comparison("=", bool(condition), True, label or ("" if condition else repr(condition))))
    if isinstance(condition, bool | np.bool_ | BooleanTrue | BooleanFalse):
        is_python_truth = not isinstance(condition, BooleanTrue | BooleanFalse)
        return tracked(Comparison("=", bool(condition), True, label, is_python_truth=is_python_truth))
    if isinstance(condition, Boolean) and not isinstance(condition, sympy.Symbol):
        return tracked(Comparison("=", condition, True, label, rounding=rounding_of(condition)))
    raise InputError(f"the condition is {quote(condition)}; expected True, False, a comparison or a SymPy condition")


def up_to_constant(computed: Any, rate: Any, *, cap: Any = None, label: str = "") -> Comparison:
    """The comparison computed ≤ C·rate for an unnamed constant C.

    Parameters
    ----------
    computed, rate : as for `at_most`, without symbols
    cap : number, optional
        An instance that needs a greater constant is undecided.
    label : str
        Names one of several comparisons.

    Returns
    -------
    Comparison
        Its `constant` is the least C that is enough.

    Raises
    ------
    InputError
        If the rate is negative, or a side holds a symbol.

    Examples
    --------
    >>> up_to_constant(6, 4).constant
    3/2
    """
    comparison = _compare(UP_TO_CONSTANT, computed, rate, label)
    if comparison.symbols or any(order(ends(entry)[1], sympy.S.Zero) == -1 for _, entry in comparison.entries):
        raise InputError(f"the comparison is {comparison}; expected numbers, and a rate that is not negative")
    return tracked(comparison if cap is None else replace(comparison, cap=as_side(cap, "cap")))


def _compare(relation: str, computed: Any, claimed: Any, label: str) -> Comparison:
    are_arrays = isinstance(computed, np.ndarray) and isinstance(claimed, np.ndarray)
    if are_arrays and relation != "=" and {computed.shape, claimed.shape} == {(claimed.size,), (claimed.size, 1)}:
        # It may mean entry by entry or, as in NumPy, each entry against each.
        raise InputError(f"the shapes are {computed.shape} and {claimed.shape}; expected the same, as by .ravel()")
    sides = broadcast(as_side(computed, "computed"), as_side(claimed, "claimed"), stretch=are_arrays)
    comparison = Comparison(relation, *sides, label, rounding=rounding_of((computed, claimed)))
    if relation != "=" and not same_shape(comparison.computed, comparison.claimed):
        raise InputError(f"computed is {quote(computed)} and claimed is {quote(claimed)}; expected the same shape")
    return comparison


def _decide(relation: str, small: Side, large: Side) -> bool | None:
    if relation == "=" and isinstance(small, Set | Mapping) and isinstance(large, Set | Mapping):
        return collections_equal(small, large)
    if isinstance(small, Boolean):  # a condition on numbers that SymPy could not settle
        return None
    low, high = ends(small)
    claimed_low, claimed_high = ends(large)
    if relation == UP_TO_CONSTANT:
        zero = sympy.S.Zero
        if order(high, zero) in (-1, 0) or (order(claimed_low, zero) == 1 and high is not sympy.oo):
            return True
        return False if low is sympy.oo or (claimed_high == 0 and order(low, zero) == 1) else None
    worst = order(high, claimed_low)
    best = worst if low is high and claimed_low is claimed_high else order(low, claimed_high)
    if relation == "=":
        return False if worst == -1 or best == 1 else True if worst == best == 0 else None
    true_orders = (-1,) if relation in "<>" else (-1, 0)
    return True if worst in true_orders else None if best is None or best in true_orders else False


def _room(small: sympy.Expr, large: sympy.Expr) -> tuple[float, float]:
    if any(side is sympy.oo or side is sympy.S.NegativeInfinity for side in (small, large)):
        return _NO_BOUND
    if small == large == 0:  # often a trivial instance, so it leads only the others that have a side of 0
        return 1.0, 0.0
    difference = enclose(large - small)
    share = float(difference / abs(enclose(small)).max(abs(enclose(large))))
    if not share > 1e-12 and order(small, large) == 0:
        return 0.0, 0.0
    if math.isnan(share):
        return _NO_BOUND
    return 1.0 if 0 in (small, large) else max(share, math.ulp(0)), max(float(difference), math.ulp(0))


def _needed_constant(value: sympy.Expr, rate: sympy.Expr) -> sympy.Expr:
    if order(value, sympy.S.Zero) in (-1, 0) or rate is sympy.oo:
        return sympy.S.Zero
    ratio = value / rate
    return ratio if ratio.is_Rational else ball_bounds(enclose(ratio)).upper
