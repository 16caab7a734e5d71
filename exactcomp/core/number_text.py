"""Numbers as text: in full, rounded in a stated direction, or cut short for a table."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

import sympy
from gmpy2 import mpq

from exactcomp.core.balls import approximation
from exactcomp.core.long_numbers import digits
from exactcomp.core.numbers import to_sympy


class _GmpPrinter(sympy.printing.StrPrinter):  # type: ignore[misc]
    """Prints through GMP, which has no limit of 4,300 digits."""

    def _print_Rational(self, number: sympy.Rational) -> str:
        return digits(number)

    _print_Integer = _print_Rational


def full_text(value: mpq | int | sympy.Expr) -> str:
    """A number or a formula in full; a rational is "p/q"."""
    return str(_GmpPrinter().doprint(to_sympy(value)))


def decimal_text(number: sympy.Rational, rounding: str) -> str:
    """A rational to seven digits, rounded in the given direction so that a bound stays one."""
    return f"{Context(7, rounding, MIN_EMIN, MAX_EMAX).divide(Decimal(number.p), Decimal(number.q)):g}"


def short_text(value: mpq | int | sympy.Expr, width: int = 30) -> str:
    """A number for a table: in full if it fits the width, else its ends and its decimal."""
    number = to_sympy(value)
    text = full_text(number)
    if len(text) <= width or number.free_symbols:
        return text
    decimal = f"≈ {approximation(number, 7)!s}"
    if not number.is_Rational:
        return decimal
    ends = "/".join(part if len(part) <= 7 else f"{part[:3]}…{part[-3:]}" for part in text.split("/"))
    return f"{ends} {decimal}" if len(ends) + len(decimal) < width else decimal
