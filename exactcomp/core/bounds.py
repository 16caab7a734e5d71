"""The result of a measure that may be known only within rigorous bounds."""

import math
import numbers
import operator
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any

import sympy
from flint import arb
from gmpy2 import isqrt, mpq

from exactcomp.core.balls import approximation, ball_ends, compare, enclose, enclosure, order
from exactcomp.core.display import renderer
from exactcomp.core.errors import NotExactError
from exactcomp.core.long_numbers import in_printable_form
from exactcomp.core.number_text import decimal_text, full_text, short_text
from exactcomp.core.numbers import Number, rational, real, to_sympy
from exactcomp.core.parameters import has_symbols

EQUALITY_HINT = (
    "bounds can never show an equality: state it with a tolerance t, as ec.at_most(computed, claimed + t) "
    "and ec.at_least(computed, claimed - t), or compute an exact value"
)
# Set while a checker runs, where "not known to be equal" must not pass for "different".
only_certain_equality: ContextVar[bool] = ContextVar("only_certain_equality", default=False)


@dataclass(frozen=True, eq=False)
class Bounds:
    """A number that is known to lie between two others.

    `<`, `<=`, `>` and `>=` with a number or other bounds give what holds for every value within the bounds, and
    else raise `ec.NotExactError`. Only exact bounds equal a number; in the checker of a claim, `==` and `!=`
    raise too where the bounds leave the answer open.

    Parameters
    ----------
    lower, upper : numbers
        The bounds, which may be infinite. They are kept as SymPy numbers.
    witness : tuple of rationals, optional
        A point where an extremum is reached or approached, or one inside a steepest piece.
    certificate : Certificate, optional
        A proof that `ec.verify` can check, where the engine made one.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.maximum(ec.factor("Min(x, 1 - x)"), (0, 1))
    Bounds(exactly 1/2)
    >>> ec.Bounds(1, 2) < 3
    True
    """

    lower: sympy.Expr
    upper: sympy.Expr
    witness: tuple[sympy.Expr, ...] | None = None
    certificate: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "lower", _end(self.lower))
        object.__setattr__(self, "upper", _end(self.upper))
        if self.witness is not None:
            object.__setattr__(self, "witness", tuple(in_printable_form(to_sympy(x)) for x in self.witness))

    @property
    def is_exact(self) -> bool:
        """Whether the two bounds meet."""
        if self.lower.free_symbols or self.upper.free_symbols:
            return bool(self.lower == self.upper)
        return order(self.lower, self.upper) == 0

    @property
    def value(self) -> sympy.Expr:
        """The exact number; raises `ec.NotExactError` unless the bounds meet."""
        if not self.is_exact:
            raise NotExactError(f"the value is only known to lie in {self}; use .lower and .upper")
        return self.lower

    def to_json(self) -> dict[str, str | bool]:
        """The bounds as JSON data.

        Returns
        -------
        dict
            `lower` and `upper` as text, in which a rational is "p/q", and `is_exact`.

        Examples
        --------
        >>> Bounds("1/3", 1).to_json()
        {'lower': '1/3', 'upper': '1', 'is_exact': False}
        """
        return {"lower": full_text(self.lower), "upper": full_text(self.upper), "is_exact": self.is_exact}

    def _decide(self, relation: Callable[[int, int], bool], other: Any) -> bool:
        other = other if isinstance(other, Bounds) else Bounds(other, other)
        if any(end.free_symbols for end in (self.lower, self.upper, other.lower, other.upper)):
            if self.is_exact and other.is_exact and self.lower == other.lower:
                return relation(0, 0)
            raise NotExactError(f"cannot compare {self} with {other} for all values of the symbols; use .value")
        answers = {relation(compare(a, b), 0) for a in (self.lower, self.upper) for b in (other.lower, other.upper)}
        if len(answers) > 1:
            raise NotExactError(f"cannot compare {self} with {other}: only the bounds are known")
        return answers.pop()

    def __lt__(self, other: Number) -> bool:
        return self._decide(operator.lt, other)

    def __le__(self, other: Number) -> bool:
        return self._decide(operator.le, other)

    def __gt__(self, other: Number) -> bool:
        return self._decide(operator.gt, other)

    def __ge__(self, other: Number) -> bool:
        return self._decide(operator.ge, other)

    def __eq__(self, other: object) -> bool:
        is_number = isinstance(other, numbers.Real | sympy.Expr)
        if not is_number and not isinstance(other, Bounds):
            return NotImplemented
        if self.lower.free_symbols or has_symbols(other.lower if isinstance(other, Bounds) else other):
            return self._decide(operator.eq, other)
        if only_certain_equality.get():
            self._require_certain_equality(other if isinstance(other, Bounds) else Bounds(other, other))
        if isinstance(other, Bounds):
            return compare(self.lower, other.lower) == compare(self.upper, other.upper) == 0
        return bool(self.is_exact and self._decide(operator.eq, other))

    def _require_certain_equality(self, other: "Bounds") -> None:
        if self is other or (self.is_exact and other.is_exact):
            return
        if compare(self.lower, other.upper) <= 0 <= compare(self.upper, other.lower):
            raise NotExactError(f"cannot tell whether {self} equals {other}; {EQUALITY_HINT}")

    def __hash__(self) -> int:
        return hash(self.lower)

    def __float__(self) -> float:
        return float(approximation(self.value))

    def __str__(self) -> str:
        return short_text(self.lower) if self.is_exact else f"[{_end_text(self.lower, -1)}, {_end_text(self.upper, 1)}]"

    def __repr__(self) -> str:
        return f"Bounds(exactly {self})" if self.is_exact else f"Bounds({self})"

    def _repr_html_(self) -> str:
        return renderer().bounds_html(self)


def ball(number: Number | Bounds) -> arb:
    """A ball that holds a number, or every value within bounds.

    Parameters
    ----------
    number : number, Bounds or flint.arb

    Returns
    -------
    flint.arb
        A ball at python-flint's current precision, with which arithmetic stays rigorous.

    Raises
    ------
    InputError
        If it is not a finite real number.
    NotExactError
        If it is not made of elementary functions.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.claims.ball(ec.Bounds(1, 2)).exp() < 8
    True
    """
    if isinstance(number, arb):
        return number
    if isinstance(number, Bounds):
        return enclose(number.lower).union(enclose(number.upper))
    return enclose(to_sympy(real(number, "number")))


def ball_bounds(value: arb) -> Bounds:
    """The exact ends of a ball, or −∞ and ∞ if it is not finite."""
    return Bounds(*ball_ends(value)) if value.is_finite() else Bounds(-sympy.oo, sympy.oo)


def square_root_of_bounds(square: Bounds) -> Bounds:
    """Rational bounds on the square root of a number that is not negative, with as many digits as the given ones."""
    ends = []
    for side, end in enumerate((square.lower, square.upper)):
        if end.is_infinite or compare(end, 0) <= 0:
            ends.append(sympy.oo if end is sympy.oo else sympy.S.Zero)
            continue
        value = enclosure(end, 1000)[side]
        unit = mpq(1, value.denominator << 64)
        ends.append((isqrt(value // unit**2) + side) * unit)
    return Bounds(*ends)


def _end(number: Number) -> sympy.Expr:
    if isinstance(number, sympy.Rational):
        return in_printable_form(number)
    if isinstance(number, float) and math.isinf(number):
        return sympy.oo if number > 0 else -sympy.oo
    if has_symbols(number):
        return number
    is_symbolic = isinstance(number, sympy.Expr) and not number.is_Float and number.is_number
    return in_printable_form(number if is_symbolic else to_sympy(rational(number, "a bound")))


def _end_text(end: sympy.Expr, outward: int) -> str:
    """A bound in full if that is short, else as a decimal that is still a bound."""
    if len(text := full_text(end)) <= 12:
        return text
    if not end.is_Rational:
        end = to_sympy(enclosure(end)[outward > 0])
    return decimal_text(end, ROUND_CEILING if outward > 0 else ROUND_FLOOR)
