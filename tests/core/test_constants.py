"""Irrational constants in formulas, at points and as scales."""

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, acos, erf, log, sqrt

import exactcomp as ec
from exactcomp.core import balls, constants
from tests.examples import examples

f = ec.factor
U = (0, 1)
SMALL = ["log(1.0000000001)", "acos(1 - 1/10**7)", "(1 - erf(20))", "softplus(-100)", "(1 - tanh(300))"]


def test_scales_keep_their_sign():
    assert ec.maximum(f("10**10*x*log(1.0000000001)"), U).value == 10**10 * log(Rational("1.0000000001"))
    assert ec.maximum(f("x*acos(1 - 1/10**7)"), U).value == acos(1 - Rational(1, 10**7))
    assert ec.maximum(f("x") * (1 - erf(20)), U).value == 1 - erf(20)
    assert ec.integrate(f("x + floor(erf(16))"), U) == Rational(1, 2)
    assert f("sign(softplus(x))")(-100) == 1


@pytest.mark.parametrize("c", SMALL)
def test_measures_of_a_small_scale(c):
    F = f(f"{c}*x")
    value = F(1)
    assert balls.sign(value) == 1
    assert ec.maximum(F, U) == value
    assert ec.minimum(-F, U).witness == (1,)
    assert ec.maximum(-F, U) == 0
    assert ec.lipschitz(-F, U) == value
    assert ec.lipschitz(F * f("sign(x - 1/2)"), U).value == sympy.oo
    assert abs(-F)(1) == value
    assert ec.norm(-F, U, "inf") == value
    assert balls.compare(ec.norm(-value * f("1"), U), value) == 0
    assert (F / value)(1) == 1
    assert ec.distinguish(F, 0 * F, U) is not None
    assert F.evaluate([1])[0, 0] > 0


@pytest.mark.parametrize("c", SMALL)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sign(#)", 1),
        ("sign(Max(0, #))", 1),
        ("sign(Min(0, -#))", -1),
        ("sign(Abs(-#))", 1),
        ("sign(sqrt((-#)**2))", 1),
        ("Heaviside(-#)", 0),
        ("floor(-#) + 2*ceiling(#)", 1),
        ("sign(frac(-#) - 1/2)", 1),
        ("sign(Mod(-#, 2) - 1)", 1),
        ("Piecewise((1, # > 0), (0, True))", 1),
        ("Piecewise((1, Eq(#, 0)), (0, True))", 0),
        ("sign(sin(#))", 1),
        ("sign(1 - cos(#))", 1),
        ("sign(2*exp(#*pi) - 2)", 1),
        ("sign(1/#)", 1),
    ],
)
def test_kinks_at_small_numbers(c, text, expected):
    assert f(text.replace("#", c))(0) == expected
    assert f(text.replace("#", "x"))(f(c)(0)) == expected


def test_hidden_zeros_and_ratios():
    zero = log(6) - log(2) - log(3)
    assert f("sign(log(6) - log(2) - log(3))")(0) == 0
    assert ec.maximum(f("x") * zero, U) == 0
    assert ec.identical(f("x") * log(4), f("2*x") * log(2), U)
    assert not ec.identical(f("x") * log(4), f("2*Abs(x)") * log(2), (-1, 3))
    assert not ec.identical(f("x") * sympy.pi, f("x") * sympy.E, U)
    with pytest.raises(ec.InputError, match="divisor is 0"):
        f("x") / zero
    with pytest.raises(ec.InputError, match="divides by zero"):
        f("x/(log(6) - log(2) - log(3))")
    with pytest.raises(ec.NotExactError, match="too close"):
        f("floor(erf(x))")(1000)


@pytest.mark.parametrize(
    ("F", "point"),
    [
        (f("x**y"), (9, 9**9)),
        (f("2**x"), (10**12,)),
        (f("exp(x*log(3))"), (-(10**10),)),
        (f("x**y"), (sqrt(2), 10**10)),
        (f("x**y"), (9, Rational(9**10, 2))),
        (ec.compose(*[f("x**-1000")] * 4), (9,)),
        (ec.compose(*[f("x**1000")] * 4), (9 * sqrt(2),)),
        (f("floor(exp(x))"), (10**9,)),
    ],
)
def test_huge_values_are_refused(F, point):
    with pytest.raises(ec.LimitError):
        F(*point)


def test_ordinary_values():
    assert f("x**y")(2, 10) == 1024
    assert f("x**y")(8, "1/3") == 2
    assert f("x**y")(2, "1/2") == sqrt(2)
    assert f("sin(pi*x)")("1/6") == Rational(1, 2)
    assert f("log(exp(x))")(1 + sqrt(2)) == 1 + sqrt(2)
    assert f("x*x")(sqrt(2)) == 2


def _pairs(parts):
    """Each operation on an exact number and on its value in mpmath."""
    smooth = st.sampled_from(["sin", "cos", "atan", "tanh", "erf"])
    exponents = st.sampled_from([Rational(1, 2), Rational(-1, 3), Rational(3, 2), sqrt(2)])
    return st.one_of(
        st.builds(lambda a, b: (constants.plus(a[0], b[0]), a[1] + b[1]), parts, parts),
        st.builds(lambda a, b: (constants.times(a[0], b[0]), a[1] * b[1]), parts, parts),
        st.builds(lambda a, n: (constants.applied(getattr(sympy, n), a[0]), getattr(mpmath, n)(a[1])), parts, smooth),
        st.builds(lambda a: (constants.applied(sympy.exp, a[0]), mpmath.exp(a[1])), parts.filter(lambda a: a[1] < 4)),
        st.builds(lambda a: (constants.applied(log, a[0]), mpmath.log(a[1])), parts.filter(lambda a: a[1] > 1e-3)),
        st.builds(
            lambda a, e: (constants.raised(constants.times(a[0], a[0]), e), (a[1] ** 2) ** float(e)),
            parts.filter(lambda a: abs(a[1]) > 1e-2),
            exponents,
        ),
    )


LEAVES = [Rational(-3, 2), Rational(2), Rational(1, 3), -sqrt(2), sympy.pi, sympy.E, -log(3), 1 - sqrt(3)]


@examples(3)
@given(st.recursive(st.sampled_from([(leaf, mpmath.mpf(float(leaf))) for leaf in LEAVES]), _pairs, max_leaves=5))
def test_arithmetic_agrees_with_floats(pair):
    assert float(balls.approximation(pair[0])) == pytest.approx(float(pair[1]), rel=1e-6, abs=1e-6)


def test_a_root_of_the_size_of_a_negative_constant():
    root = ec.factor("sqrt(x)")(-sympy.cos(2))
    assert float(root) == pytest.approx(0.4161468365471424**0.5)
