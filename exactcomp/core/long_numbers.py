"""SymPy numbers for results that are too long for SymPy's own: a float network's norm has thousands of digits."""

from contextlib import suppress
from typing import Any

import sympy
from gmpy2 import is_square, isqrt, mpq, mpz, remove

# Python prints 4,300 digits at most.
PRINTABLE_BITS = 14_000
# Two numbers that are both longer than this are not multiplied, since nested products double the length each time.
MAX_PRODUCT_BITS = 2**22
# SymPy factors what is under a root, and overflows at 1,024 bits; this leaves room for a product of two roots.
FACTORED_BITS = 500
# What SymPy 1.14 raises for a root of a number past 1,024 bits, or of one with two close composite factors.
FACTORING_FAULTS = (OverflowError, ValueError)


def digits(number: sympy.Rational) -> str:
    """The text "p/q" through GMP, which has no limit of 4,300 digits."""
    return str(mpz(number.p)) + ("" if number.q == 1 else f"/{mpz(number.q)}")


def bits_of(number: sympy.Rational) -> int:
    """The bits of the numerator and the denominator together."""
    return int(number.p.bit_length() + number.q.bit_length())


def from_gmp(value: mpq | int) -> sympy.Rational:
    """The SymPy number. It is not reduced again, which would take quadratic time."""
    return sympy.Rational.from_coprime_ints(int(value.numerator), int(value.denominator))


def rational_root(number: sympy.Rational) -> sympy.Expr:
    """The square root. A radicand that is too long to factor gives a `LongRoot`, which may hold square factors."""
    radicand = mpz(number.p) * number.q
    outside = mpq(1, number.q)
    if radicand.bit_length() <= FACTORED_BITS:
        with suppress(*FACTORING_FAULTS):
            return sympy.sqrt(number)
    for prime in sympy.primerange(1000):
        radicand, power = remove(radicand, prime)
        radicand = radicand * prime ** (power % 2)
        outside = outside * mpz(prime) ** (power // 2)
    if is_square(radicand):
        return in_printable_form(from_gmp(outside * isqrt(radicand)))
    if radicand.bit_length() <= FACTORED_BITS:
        with suppress(*FACTORING_FAULTS):
            return from_gmp(outside) * sympy.sqrt(int(radicand))
    return LongRoot(number, sympy.S.Half)


def _is_too_long(number: sympy.Rational) -> bool:
    return bool(max(number.p.bit_length(), number.q.bit_length()) > PRINTABLE_BITS)


def in_printable_form(number: sympy.Expr) -> sympy.Expr:
    """The number in a form that prints. For results only: inside an expression SymPy tells the two forms apart."""
    if not number.is_Rational or not _is_too_long(number):
        return number
    return LongInteger(number.p) if number.q == 1 else LongRational.from_coprime_ints(number.p, number.q)


class _Printable:
    """The hooks by which SymPy and IPython print a number, written with `digits`."""

    __slots__ = ()

    def _sympystr(self, printer: Any) -> str:
        return digits(self)

    _latex = _sympystr

    def _repr_latex_(self) -> None:
        """Notebooks get plain text, as they cannot typeset so many digits."""


class LongRational(_Printable, sympy.Rational):  # type: ignore[misc]
    """A rational that prints even if it has more digits than Python converts to text."""

    def __hash__(self) -> int:
        return hash(("Rational", self.p, self.q))


class LongInteger(_Printable, sympy.Integer):  # type: ignore[misc]
    """An integer that prints even if it has more digits than Python converts to text."""


class LongRoot(sympy.Expr):  # type: ignore[misc]
    """The square root of a positive rational that is no square, with the arguments of a `Pow`.

    Whenever a `Pow` is multiplied SymPy tries to factor its base, which can fail or take hours if that is long.
    """

    is_commutative = is_positive = is_irrational = is_algebraic = True

    @property
    def base(self) -> sympy.Rational:
        return self.args[0]

    @property
    def exp(self) -> sympy.Rational:
        return self.args[1]

    def doit(self, **hints: Any) -> sympy.Expr:
        """SymPy's own root where it can make that quickly, so that `simplify` sees the two as equal."""
        if max(self.base.p, self.base.q).bit_length() <= 2048:
            with suppress(*FACTORING_FAULTS):
                return sympy.sqrt(self.base)
        return self

    def _eval_power(self, exponent: sympy.Expr) -> sympy.Expr | None:
        """The hook that `Expr` leaves to subclasses. Unlike `__pow__`, it also serves root·root and (2·root)²."""
        if not exponent.is_Integer:
            return None
        whole = self.base ** (exponent // 2)
        return whole * self if exponent % 2 else whole

    def _eval_evalf(self, bits: int) -> sympy.Float:
        return sympy.sqrt(self.base.evalf(bits // 3 + 5))  # a decimal digit holds more than 3 bits

    def _sympystr(self, printer: Any) -> str:
        return f"sqrt({digits(self.base)})"

    def _latex(self, printer: Any) -> str:
        return rf"\sqrt{{{sympy.latex(in_printable_form(self.base))}}}"

    def _repr_latex_(self) -> str | None:
        return None if _is_too_long(self.base) else str(super()._repr_latex_())
