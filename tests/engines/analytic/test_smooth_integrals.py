"""Smooth integrands, projections and Riesz bounds, against mpmath and NumPy."""

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, oo, pi, sqrt

import exactcomp as ec
from tests.examples import examples

f = ec.factor
TENT = f("Min(2*x, 2 - 2*x)")
U = (0, 1)
LINES = st.builds("({}*x + {}/2)".format, st.sampled_from([-2, 0, 1, 3, "pi", "sqrt(2)"]), st.integers(-2, 2))
WAVES = st.builds("{}({})".format, st.sampled_from(["sin", "cos", "exp", "sinh", "cosh"]), LINES)
# Every kink and jump lies at a multiple of 1/4.
PIECES = st.sampled_from(["1", "x", "Abs(x - 1/2)", "floor(4*x)", "x*Max(x, 1/4)", "(x > 3/4)", "sin(Abs(4*x - 1))"])
OTHERS = st.sampled_from(["exp(x**2)", "sqrt(x)", "1/(1 + x)", "tanh(5*x)", "atan(x)", "erf(x)", "Abs(x**2 - 1/4)"])


def reference(F):
    function = sympy.lambdify(F.symbols, F.to_sympy(), "mpmath")
    with mpmath.workdps(45):
        return sympy.Float(mpmath.quad(function, mpmath.linspace(0, 1, 5)), 45)


@examples(1 / 2)
@given(PIECES, st.lists(WAVES, min_size=1, max_size=3))
def test_closed_forms(piece, waves):
    F = f("*".join([piece, *waves]), inputs="x")
    assert abs(sympy.N(ec.integrate(F, U), 45) - reference(F)) < 1e-32


@examples(1 / 3)
@given(PIECES, WAVES, OTHERS)
def test_bounds_hold_the_integral_and_meet_the_tolerance(piece, wave, other):
    F = f(f"{piece}*({wave} + 2)*{other}", inputs="x")
    found = ec.integrate(F, U, tolerance="1e-30")
    bounds = found if isinstance(found, ec.Bounds) else ec.Bounds(found, found)
    expected = reference(F)
    assert bounds.lower - Rational(1, 10**38) <= expected <= bounds.upper + Rational(1, 10**38)
    assert bounds.upper - bounds.lower <= abs(expected) / 10**30


def test_values():
    assert ec.inner(TENT, f("sin(pi*x)"), U) == 4 / pi**2
    assert ec.norm(sqrt(2) * f("cos(3*pi*x)"), U) == 1
    assert ec.integrate(f("sin(x)") @ ec.compose(*[TENT] * 200), U) == 1 - sympy.cos(1)
    assert ec.integrate(f("relu(1 - Abs(x))*cos(pi*x)"), (-oo, oo)) == 4 / pi**2
    assert ec.integrate(f("a*exp(x)"), {"a": 2, "x": U}) == 2 * sympy.E - 2
    assert ec.gram([f("sin(pi*x)"), f("sin(2*pi*x)")], U) == sympy.eye(2) / 2
    assert ec.integrate(f("Abs(relu(x)*relu(-x) + x)"), (-1, 1)) == 1


@pytest.mark.parametrize(
    ("found", "value"),
    [
        (lambda: ec.integrate(f("x*log(x)"), U), Rational(-1, 4)),
        (lambda: ec.integrate(-sqrt(2) * f("sqrt(1 - x**2)"), (-1, 1)), -sqrt(2) * pi / 2),
        (lambda: ec.integrate(f("exp(x**2 - 300)*x"), U), (sympy.E - 1) * sympy.exp(-300) / 2),
        (lambda: ec.norm(f("sin(x)"), (0, 4), 1), 3 + sympy.cos(4)),
        (lambda: ec.norm(f("1/x"), (1, 2)), sqrt(2) / 2),
        (lambda: ec.integrate(f("relu(x**2 - 2)"), (0, 2)), (4 * sqrt(2) - 4) / 3),
    ],
)
def test_bounds(found, value):
    bounds = found()
    assert bounds.lower < value < bounds.upper
    assert bounds.upper - bounds.lower < abs(value) / 10**6


def test_poles_and_undefined_parts():
    assert ec.integrate(f("1/(x - 1/3)"), U) == ec.Bounds(-oo, oo)
    with pytest.raises(ec.InputError, match="no real value"):
        ec.integrate(f("sqrt(x)"), (-1, 1))
    with pytest.raises(ec.NotExactError):
        ec.integrate(f("sin(x*y)"), U)
    with pytest.raises(ec.NotExactError, match="no closed form"):
        ec.gram([f("exp(x**2)")], U)


TABLES = st.lists(st.integers(-3, 3), min_size=4, max_size=4).map(lambda ys: ec.interpolant([0, "1/4", "1/2", 1], ys))


@examples(0.4)
@given(TABLES, st.sampled_from([["1", "x"], ["sin(pi*x)", "x"], ["sqrt(3)*x", "relu(x - 1/3)", "cos(pi*x)"]]))
def test_the_residual_of_a_projection_is_orthogonal_to_the_basis(F, texts):
    basis = [f(text, inputs="x") for text in texts]
    projection = ec.project(F, basis, U)
    gram = np.array(ec.gram([F, *basis], U).evalf(30), dtype=float)
    residual = np.array([1, *(-float(c) for c in projection.coefficients)])
    assert np.allclose(gram[1:] @ residual, 0, atol=1e-9)
    assert float(projection.error) ** 2 == pytest.approx(residual @ gram @ residual, abs=1e-9)


def test_projections():
    one, x = f("1"), f("x")
    assert ec.project(f("x**2"), [one, x], U) == ec.Projection((Rational(-1, 6), 1), sqrt(5) / 30)
    assert ec.project(TENT, [f("sin(pi*x)")], U).coefficients == (8 / pi**2,)
    rough = ec.project(f("sqrt(x)"), [one, x], U)
    for bounds, value in zip(
        [*rough.coefficients, rough.error], [Rational(4, 15), Rational(4, 5), sqrt(2) / 30], strict=True
    ):
        assert bounds.lower < value < bounds.upper < value + Rational(1, 10**9)
    for dependent in ([x, 2 * x], [f("sin(x)**2"), f("cos(x)**2"), one]):
        with pytest.raises(ec.Error, match="linearly dependent"):
            ec.project(TENT, dependent, U)
    with pytest.raises(ec.InputError, match="not square integrable"):
        ec.project(x, [f("relu(1 - Abs(x))")], (-oo, oo))


@examples(0.4)
@given(st.lists(TABLES, min_size=1, max_size=5), st.sampled_from([1, sqrt(3)]))
def test_riesz_bounds_against_floats(functions, scale):
    functions = [functions[0] * scale, *functions[1:]]
    eigenvalues = np.linalg.eigvalsh(np.array(ec.gram(functions, U), dtype=float))
    for bounds, expected in zip(ec.riesz_bounds(functions, U), eigenvalues[[0, -1]], strict=True):
        assert float(bounds.lower) == pytest.approx(expected, abs=1e-11) == float(bounds.upper)


def test_riesz_bounds_of_many_hats_and_of_an_orthonormal_set():
    n = 50
    hats = [ec.interpolant([j - 1, j, j + 1], [0, 1, 0]) for j in range(1, n + 1)]
    for bounds, side in zip(ec.riesz_bounds(hats, (0, n + 1)), (-1, 1), strict=True):
        value = (2 + side * sympy.cos(pi / (n + 1))) / 3
        assert bounds.lower < value < bounds.upper < bounds.lower + Rational(1, 10**12)
    assert ec.riesz_bounds([sqrt(2) * f(f"sin({k}*pi*x)") for k in (1, 2, 3)], U) == (1, 1)
