"""Random formulas, and their values and slopes by mpmath straight from the SymPy expression."""

import mpmath
import sympy
from hypothesis import strategies as st
from sympy.abc import x, y

DIGITS = 120
SLACK = mpmath.mpf(10) ** -30
fractions = st.fractions(-3, 3, max_denominator=6).map(sympy.Rational)

SMOOTH = [
    *(sympy.sin, sympy.cos, sympy.atan, sympy.tanh, sympy.erf),
    lambda u: u**2,
    lambda u: sympy.exp(sympy.atan(u)),
    lambda u: sympy.log(u**2 + sympy.Rational(1, 3)),
    lambda u: sympy.tan(sympy.sin(u)),
    lambda u: sympy.asin(sympy.cos(u) / 2),
    lambda u: sympy.acos(sympy.tanh(u) / 2),
    lambda u: sympy.sinh(sympy.cos(u)),
    lambda u: sympy.cosh(sympy.sin(u)),
    lambda u: (u**2 + 1) ** sympy.Rational(-2, 3),
    lambda u: sympy.sqrt(u**2 + 2),
    lambda u: (sympy.sin(u) - 2) ** -3,
]
KINKED = [lambda u: sympy.Abs(u, evaluate=False), lambda u: sympy.Max(u, 0, evaluate=False)]
JUMPING = [sympy.floor, sympy.sign, lambda u: sympy.Heaviside(u, 3)]


def formulas(functions):
    def grow(parts):
        return st.one_of(
            st.builds(lambda f, u: f(u), st.sampled_from(functions), parts),
            st.builds(lambda u, v: u * v, parts, parts),
            st.builds(lambda u, v, c: u + c * v, parts, parts, fractions),
        )

    lines = st.builds(lambda v, c: v + c, st.sampled_from([x, y]), fractions)
    return st.builds(lambda f, u: f(u), st.sampled_from(functions), st.recursive(lines, grow, max_leaves=4))


sides = st.builds(lambda low, width: (low, low + width), fractions, st.sampled_from(sympy.S([2, "1/2", "1/30"])))
boxes = st.tuples(sides, sides)

_FUNCTIONS = {
    "Add": lambda *terms: mpmath.fsum(terms),
    "Mul": lambda *terms: mpmath.fprod(terms),
    "Pow": mpmath.power,
    "Abs": abs,
    "Max": max,
    "Heaviside": lambda u, at_zero: at_zero if u == 0 else mpmath.mpf(u > 0),
}


def real(number):
    """A rational, a float or an infinity in mpmath."""
    if hasattr(number, "denominator"):
        return mpmath.mpf(int(number.numerator)) / int(number.denominator)
    return mpmath.mpf(float(number))


def value(formula, point):
    if formula.is_Symbol:
        return point[(x, y).index(formula)]
    if not formula.args:
        return real(formula) if formula.is_Rational else mpmath.mpf(formula.evalf(DIGITS))
    name = type(formula).__name__
    return (_FUNCTIONS.get(name) or getattr(mpmath, name))(*(value(part, point) for part in formula.args))


def slopes(formula, point):
    step = mpmath.mpf(10) ** -50
    moved = [(point[0] + step, point[1]), (point[0], point[1] + step)]
    return [(value(formula, other) - value(formula, point)) / step for other in moved]


def points_in(box, count=12):
    """Points with irrational coordinates, so off every rational kink."""
    return [
        tuple(
            real(low) + real(high - low) * mpmath.frac(k * mpmath.sqrt(p))
            for (low, high), p in zip(box, (2, 3), strict=True)
        )
        for k in range(1, count + 1)
    ]


def holds(low, number, high):
    return real(low) - SLACK <= number <= real(high) + SLACK
