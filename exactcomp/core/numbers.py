"""Numbers on their way in (to GMP rationals) and out (to SymPy, FLINT and floats)."""

import math
import numbers
import re
from collections.abc import Iterable, Set
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
import sympy
from flint import fmpq
from gmpy2 import mpq, mpz

from exactcomp.core.balls import is_shown_real, sign
from exactcomp.core.constants import raised, times
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.long_numbers import MAX_PRODUCT_BITS, from_gmp, in_printable_form, rational_root

Number: TypeAlias = Any
"""What users may pass: int, float, Fraction, Decimal, text, or a SymPy, NumPy or gmpy2 number."""

ZERO = mpq(0)
ONE = mpq(1)
MAX_EXPONENT = 100_000
# The ways in which users write an infinite end.
INFINITIES = {
    **dict.fromkeys([math.inf, sympy.oo, "inf", "+inf", "oo", "+oo", "∞"], math.inf),
    **dict.fromkeys([-math.inf, -sympy.oo, "-inf", "−inf", "-oo", "-∞", "−∞"], -math.inf),
}
_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]{1,18}))?")


def rational(value: Number, name: str = "value") -> mpq:
    """The exact value of a number: a float is its binary value, and the text "0.1" is 1/10."""
    if type(value) is mpq:
        return value
    if isinstance(value, int | Fraction | mpz) or (type(value) is float and math.isfinite(value)):
        return mpq(value)
    if isinstance(value, np.integer | np.bool_):
        return mpq(int(value))
    if isinstance(value, float | np.floating) and np.isfinite(value):
        return mpq(*value.as_integer_ratio())
    if isinstance(value, sympy.Rational | sympy.Float):
        exact = sympy.Rational(value)
        return mpq(exact.p, exact.q)
    if isinstance(value, str | Decimal):
        parts = [_decimal(part.strip(), name) for part in str(value).replace("−", "-").split("/", 1)]
        if None not in parts and parts[1:] != [0]:
            return parts[0] / parts[1] if parts[1:] else parts[0]  # type: ignore[operator]
    raise InputError(f"{name} is {quote(value)}; expected a finite rational number such as 3, 0.25 or '1/3'")


def _decimal(text: str, name: str) -> mpq | None:
    match = _DECIMAL.fullmatch(text)
    if match is None:
        return None
    sign, whole, fraction, exponent = match.groups("")
    power = int(exponent or 0)
    if abs(power) > MAX_EXPONENT:
        raise LimitError(f"{name} is {quote(text)}; the limit on a decimal exponent is {MAX_EXPONENT:,}")
    return mpz(sign.strip("+") + whole + fraction, 10) * mpq(10) ** (power - len(fraction))


def rationals(values: Iterable[Number], name: str) -> list[mpq]:
    """The exact values of a list of numbers."""
    if isinstance(values, str | Set) or not np.iterable(values):
        raise InputError(f"{name} is {quote(values)}; expected a list of numbers")
    if isinstance(values, np.ndarray) and values.dtype == np.float64 and values.ndim == 1 and np.isfinite(values).all():
        return list(map(mpq, values.tolist()))
    entry = f"an entry of {name}"
    return [rational(value, entry) for value in values]


def real(value: Number, name: str = "value") -> mpq | sympy.Expr:
    """A rational, or an irrational SymPy number such as sqrt(2) left as it is."""
    if (
        isinstance(value, sympy.Expr)
        and not (value.is_Rational or value.is_Float)
        and value.is_number
        and is_shown_real(value)
    ):
        return value
    return rational(value, name)


def count(value: Number, name: str, least: int = 0) -> int:
    """A whole number that is at least `least`."""
    if type(value) is int and value >= least:
        return value
    is_whole = isinstance(value, numbers.Integral) or (isinstance(value, float) and value.is_integer())
    if is_whole and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise InputError(f"{name} is {quote(value)}; expected a whole number of at least {least}")


def to_sympy(value: mpq | int | sympy.Expr) -> sympy.Expr:
    """The SymPy number for an engine's result."""
    return value if isinstance(value, sympy.Basic) else from_gmp(value)


def scaled(scale: sympy.Expr, value: mpq | sympy.Expr) -> sympy.Expr:
    """scale·value, as a SymPy number that prints. The value may be infinite."""
    if scale.is_Rational and (type(value) is mpq or value.is_Rational):
        return in_printable_form(to_sympy(value if scale is sympy.S.One else rational(scale) * rational(value)))
    number = to_sympy(value)
    return sign(scale) * number if number in (sympy.oo, -sympy.oo) else times(scale, number)


def square_root(value: mpq | sympy.Expr) -> sympy.Expr:
    """The exact square root of a nonnegative number, or of ∞."""
    number = to_sympy(value)
    if number is sympy.oo:
        return number
    return rational_root(number) if number.is_Rational else raised(number, sympy.S.Half)


def bit_length(value: mpq) -> int:
    return int(value.numerator.bit_length() + value.denominator.bit_length())


def bounded_product(first: mpq, second: mpq) -> mpq:
    """The product, unless both sides are very long: nested products double the digits each time."""
    if bit_length(first) > MAX_PRODUCT_BITS and bit_length(second) > MAX_PRODUCT_BITS:
        limit = f"the limit of {MAX_PRODUCT_BITS:,} bits"
        raise LimitError(f"nested products make exact numbers longer than {limit}; F.evaluate gives floats")
    return first * second


def to_flint(value: mpq) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def from_flint(value: fmpq) -> mpq:
    return mpq(int(value.p), int(value.q))


def to_float(value: mpq) -> float:
    """The nearest float; infinite beyond their range."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
