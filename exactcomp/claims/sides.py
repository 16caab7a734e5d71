"""The sides of a comparison, brought to one form and paired entry by entry."""

import numbers
from collections.abc import Iterator, Mapping, Set
from typing import Any, TypeAlias

import flint
import numpy as np
import sympy
from sympy.logic.boolalg import Boolean, BooleanFalse, BooleanTrue

from exactcomp.claims.cases import resolved
from exactcomp.core.balls import order
from exactcomp.core.bounds import Bounds, ball_bounds
from exactcomp.core.bounds import ball as ball
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import from_flint, rational, to_sympy

Side: TypeAlias = Any
"""A SymPy expression, an inexact `Bounds`, a truth value, a set, a dict, or a tuple of sides."""

_MATRICES = (np.ndarray, sympy.MatrixBase, flint.fmpq_mat, flint.fmpz_mat, flint.arb_mat)


def as_side(value: Any, name: str) -> Side:
    """A user's value as a side."""
    if isinstance(value, bool | np.bool_ | BooleanTrue | BooleanFalse):
        return bool(value)
    if isinstance(value, flint.arb):
        value = ball_bounds(value)
    if isinstance(value, Bounds):
        is_exact = value.lower == value.upper if symbols_of(value) else value.is_exact
        return value.lower if is_exact else Bounds(value.lower, value.upper)
    if isinstance(value, _MATRICES):
        return as_side(value.tolist(), name)
    if isinstance(value, list | tuple | range | sympy.Tuple):
        return tuple(as_side(entry, name) for entry in value)
    if isinstance(value, Set | Mapping):
        return _member(value, name)
    if isinstance(value, flint.fmpq | flint.fmpz):
        return to_sympy(from_flint(flint.fmpq(value)))
    if isinstance(value, float | np.floating) and np.isinf(value):
        return sympy.oo if value > 0 else -sympy.oo
    if isinstance(value, sympy.Expr):
        return _expression(value, name)
    if isinstance(value, Composition):
        raise InputError(f"{name} is a composition; expected a number, such as the result of ec.identical or ec.norm")
    return to_sympy(rational(value, name))


def _member(value: Any, name: str) -> Any:
    """Part of a set or a dict, with its numbers in one type: Fraction(1, 2) and SymPy's 1/2 hash differently."""
    if isinstance(value, Mapping):
        return {_member(key, name): _member(entry, name) for key, entry in value.items()}
    if isinstance(value, Set | list | tuple):
        return (frozenset if isinstance(value, Set) else tuple)(_member(entry, name) for entry in value)
    if isinstance(value, bool) or not isinstance(value, (numbers.Number, sympy.Expr, Bounds, flint.arb, *_MATRICES)):
        return value
    return as_side(value, name)


def collections_equal(left: Side, right: Side) -> bool | None:
    """Whether two sets or dicts are equal; None if they hold bounds, or numbers that may be one in two forms."""
    parts = list(leaves((left, right)))
    if any(isinstance(leaf, Bounds) for leaf in parts):
        return None
    if left == right:
        return True
    terms = {leaf for leaf in parts if isinstance(leaf, sympy.Expr)}
    pairs = ((one, other) for one in terms if not one.is_Rational for other in terms - {one})
    return False if all(one.is_number and other.is_number and order(one, other) for one, other in pairs) else None


def leaves(side: Side) -> Iterator[Any]:
    """The single values in a side, with the keys of its dicts."""
    if isinstance(side, tuple | Set | Mapping):
        for entry in side.items() if isinstance(side, Mapping) else side:
            yield from leaves(entry)
    else:
        yield side


def _expression(value: sympy.Expr, name: str) -> sympy.Expr:
    if value.is_Rational:
        return value
    if value.has(sympy.Sum, sympy.Product) and not value.free_symbols:
        value = value.doit()
    if value.has(sympy.nan, sympy.zoo, sympy.I) or (value.is_number and value.is_extended_real is False):
        raise InputError(f"{name} is {quote(value)}; expected a real number")
    return value.xreplace({number: sympy.Rational(number) for number in value.atoms(sympy.Float)})


def broadcast(left: Side, right: Side, *, stretch: bool) -> tuple[Side, Side]:
    """Two sides with their axes matched from the last, as in NumPy. If `stretch`, an axis of length 1 is repeated.

    A column and a list of its length are paired entry by entry, as a vector is written either way.
    """
    first = _shape(left)
    second = _shape(right)
    if not first or not second or first == second:
        return left, right
    if first == (*second, 1) or second == (*first, 1):
        return left, right
    lengths = list(zip(reversed(first), reversed(second), strict=False))
    if not all(one == other or (stretch and 1 in (one, other)) for one, other in lengths):
        if len(first) != len(second):
            raise InputError(f"the sides have the shapes {first} and {second}; expected their last axes to match")
        return left, right
    left, right = np.broadcast_arrays(np.array(left, dtype=object), np.array(right, dtype=object))
    return _nested(left.tolist()), _nested(right.tolist())


def _nested(rows: Any) -> Side:
    return tuple(map(_nested, rows)) if isinstance(rows, list) else rows


def _shape(side: Side) -> tuple[int, ...] | None:
    """The length of each axis; None if the rows differ in shape."""
    if not isinstance(side, tuple):
        return ()
    rows = set(map(_shape, side)) or {()}
    row = rows.pop()
    return None if rows or row is None else (len(side), *row)


def same_shape(left: Side, right: Side) -> bool:
    """Whether two sides can be paired; a single value pairs with every entry."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        return len(left) == len(right) and all(map(same_shape, left, right))
    return True


def entry_pairs(left: Side, right: Side) -> Iterator[tuple[Side, Side]]:
    """The entries of two sides of the same shape."""
    if not isinstance(left, tuple) and not isinstance(right, tuple):
        yield left, right
        return
    size = len(left if isinstance(left, tuple) else right)
    for pair in zip(*(side if isinstance(side, tuple) else (side,) * size for side in (left, right)), strict=True):
        yield from entry_pairs(*pair)


def ends(entry: Side) -> tuple[sympy.Expr, sympy.Expr]:
    """The least and the greatest value that an entry may have."""
    if isinstance(entry, Bounds):
        return entry.lower, entry.upper
    if isinstance(entry, Set | Mapping):
        raise InputError(f"a side is {quote(entry)}; expected a number, as only ec.equals takes two sets or dicts")
    number = sympy.Integer(entry) if isinstance(entry, bool) else entry
    return number, number


def symbols_of(side: Side) -> set[sympy.Symbol]:
    """The free symbols of a side."""
    if isinstance(side, tuple):
        return set().union(*map(symbols_of, side))
    if isinstance(side, Bounds):
        return symbols_of(ends(side))
    return set(side.free_symbols) if isinstance(side, sympy.Basic) and not side.is_Rational else set()


def substituted(side: Side, point: Mapping[sympy.Symbol, sympy.Expr]) -> Side:
    """A side with numbers for its symbols; raises `InputError` where it has no real value."""
    if isinstance(side, tuple):
        return tuple(substituted(entry, point) for entry in side)
    if isinstance(side, Bounds) and symbols_of(side):
        return as_side(Bounds(*substituted(ends(side), point)), "a side")
    if not isinstance(side, sympy.Basic):
        return side
    try:
        value = resolved(side, point)
        value = value.doit() if value.has(sympy.Sum, sympy.Product) else value
    except (TypeError, ValueError, ZeroDivisionError) as error:  # how SymPy refuses Max(zoo, 1) or I < 1
        raise InputError(f"{quote(side)} has no real value at {quote(point)}") from error
    return value if isinstance(value, Boolean) and not value.is_Atom else as_side(value, "a side")
