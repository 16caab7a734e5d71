"""Symbols and exponents for the rates of section 4. A logarithm of the accuracy or of the size is one symbol, ℓ."""

from collections.abc import Sequence

import sympy
from sympy import Expr

# `accuracy` is e^{‖a‖T̂}/ε, and `size` the argument r of a growth function.
accuracy, size, ell, A, T, norm, C_a, d_y = sympy.symbols("accuracy r ell A T norm C_a d_y", positive=True)
BASES = (accuracy, size, ell, A, T, norm, C_a, d_y)


def exponents(monomial: Expr, bases: Sequence[Expr] = BASES) -> list[Expr]:
    """The exponent of each base in a product of powers."""
    logarithm = sympy.expand_log(sympy.log(monomial), force=True)
    return [sympy.cancel(base * logarithm.diff(base)) for base in bases]


def inversion(growth: Expr, cost: Expr) -> tuple[list[Expr], list[Expr]]:
    """The exponents on the two sides of γ̃(φ(s)) ≃ s, for a growth function of `size` and a cost φ of `accuracy`."""
    return exponents(growth.subs(size, cost)), exponents(accuracy)


def log2(number: Expr) -> Expr:
    return sympy.log(number) / sympy.log(2)
