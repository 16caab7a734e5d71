"""From SymPy's expressions to FLINT's polynomials, and between those in one and in several variables."""

from math import inf, prod

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_poly

from exactcomp.core.subexpressions import postorder


def from_sympy(polynomial: sympy.Poly) -> fmpq_poly:
    """A polynomial of one variable with rational coefficients."""
    return fmpq_poly([fmpq(entry.p, entry.q) for entry in reversed(polynomial.all_coeffs())])


def residue(expression: sympy.Expr, root: sympy.Expr, modulus: fmpq_poly, max_power: float = inf) -> fmpq_poly | None:
    """A rational function of a root of the modulus as a polynomial of low degree; None if it is no such function."""
    values = {root: fmpq_poly([0, 1]) % modulus}
    for part in postorder([expression]):
        if part.is_Rational:
            values[part] = fmpq_poly([part.p], part.q)
        elif part.is_Add or part.is_Mul:
            inner = [values[argument] for argument in part.args]
            values[part] = (sum(inner[1:], inner[0]) if part.is_Add else prod(inner[1:], start=inner[0])) % modulus
        elif part.is_Pow and part.exp.is_Integer and abs(part.exp.p) <= max_power:
            base = values[part.base]
            if part.exp.p < 0:
                divisor, base, _ = base.xgcd(modulus)
                if not divisor.is_one():
                    return None
            values[part] = fmpq_poly([1])
            for digit in f"{abs(part.exp.p):b}":
                values[part] = values[part] ** 2 * (base if digit == "1" else 1) % modulus
        elif part not in values:
            return None
    return values[expression]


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
