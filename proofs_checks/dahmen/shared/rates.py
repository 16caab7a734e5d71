"""Symbols and exponents for the rates of section 4. A logarithm of the accuracy or of the size is one symbol, ℓ."""

from collections.abc import Sequence

import sympy
from sympy import Expr

# `accuracy` is e^{‖a‖T̂}/ε, and `size` the argument r of a growth function.
accuracy, size, ell, A, T, norm, C_a, d_y = sympy.symbols("accuracy r ell A T norm C_a d_y", positive=True)
BASES = (accuracy, size, ell, A, T, norm, C_a, d_y)
INVERSION_SCOPE = "all parameters; the logarithms of the size and of the accuracy count as equal, by Lemma 6.1"


def _logarithm(monomial: Expr) -> Expr:
    return sympy.expand_log(sympy.log(monomial), force=True)


def exponents(monomial: Expr, bases: Sequence[Expr] = BASES) -> list[Expr]:
    """The exponent of each base in a product of powers."""
    return [sympy.cancel(base * _logarithm(monomial).diff(base)) for base in bases]


def inversion(growth: Expr, cost: Expr) -> tuple[list[Expr], list[Expr]]:
    """The two sides of γ̃(φ(s)) ≃ s, for a growth function of `size` and a cost φ of `accuracy`.

    Each is its exponents, and then the logarithm of its constant factor, which may hold α, s and m.
    """
    composed = growth.subs(size, cost)
    constant = sympy.cancel(_logarithm(composed).subs(dict.fromkeys(BASES, 1)))
    return [*exponents(composed), constant], [*exponents(accuracy), sympy.S.Zero]


def log2(number: Expr) -> Expr:
    return sympy.log(number) / sympy.log(2)
