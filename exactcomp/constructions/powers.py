"""Exact powers with any exponent."""

import sympy

from exactcomp.core.constants import raised


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """`base**exponent`, prime by prime if both are rational.

    For a composite base SymPy builds integers as long as the exponent's denominator, which is 2⁵⁴ for the float 0.3.
    """
    if not (base.is_Rational and exponent.is_Rational and base > 0):
        return raised(base, exponent) if base.is_number and exponent.is_number else base**exponent
    primes = sympy.factorrat(base, limit=2**15)
    return sympy.Mul(*(sympy.Integer(prime) ** (count * exponent) for prime, count in primes.items()))
