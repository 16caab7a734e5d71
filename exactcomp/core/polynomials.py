"""Conversions between the polynomials of SymPy and FLINT's in one and in several variables."""

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_poly


def from_sympy(polynomial: sympy.Poly) -> fmpq_poly:
    """A polynomial of one variable with rational coefficients."""
    return fmpq_poly([fmpq(entry.p, entry.q) for entry in reversed(polynomial.all_coeffs())])


def in_variable(polynomial: fmpq_poly, variable: fmpq_mpoly) -> fmpq_mpoly:
    """A polynomial of one variable, at a polynomial of several."""
    total = variable * 0
    for coefficient in reversed(polynomial.coeffs()):
        total = total * variable + coefficient
    return total


def univariate(polynomial: fmpq_mpoly, position: int) -> fmpq_poly:
    """A polynomial in which only the variable at this position occurs."""
    coefficients = {monomial[position]: coefficient for monomial, coefficient in polynomial.terms()}
    return fmpq_poly([coefficients.get(power, 0) for power in range(max(coefficients, default=0) + 1)])
