"""One input on unbounded intervals, against a far box and the function's values beyond it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, oo

import exactcomp as ec
from tests.engines.cells import oracle

FAR = 10**900
LINE = (-oo, oo)
TENT = ec.factor("Min(2*x, 2 - 2*x)")


@given(
    oracle.networks(inputs=1, outputs=1, activations=oracle.CONTINUOUS + oracle.JUMPING),
    st.sampled_from([LINE, (0, oo), (-oo, Rational(-7, 2)), (-5, oo)]),
)
def test_against_a_far_box(network, interval):
    F = network.composition()
    box = tuple(end if abs(end) != oo else FAR if end > 0 else -FAR for end in interval)
    far_values = [(F(end), F(2 * end)) for end in box if abs(end) == FAR]
    assert ec.count_pieces(F, interval) == ec.count_pieces(F, box)
    assert ec.lipschitz(F, interval) == ec.lipschitz(F, box)
    assert ec.identical(F, 0 * F, interval) == ec.identical(F, 0 * F, box)
    assert ec.maximum(F, interval).value == (oo if any(a < b for a, b in far_values) else ec.maximum(F, box).value)
    pieces = ec.pieces(F, interval)
    assert (pieces.xs[0], pieces.xs[-1]) == interval
    assert [(p.slope, p.bias) for p in pieces] == [(p.slope, p.bias) for p in ec.pieces(F, box)]
    signs = {1 if value > 0 else -1 for value, _ in far_values if value}
    if len(signs) == 2:
        with pytest.raises(ec.InputError, match="∞ − ∞"):
            ec.integrate(F, interval)
    else:
        assert ec.integrate(F, interval) == (min(signs) * oo if signs else ec.integrate(F, box))


def test_depth_stays_cheap():
    deep = ec.compose(*[TENT] * 300)
    bump = ec.factor("Max(x, 0)") @ deep
    assert ec.count_pieces(deep, LINE, max_pieces=10_000) == ec.lipschitz(deep, LINE).value == 2**300
    assert (ec.integrate(deep, LINE), ec.integrate(bump, LINE)) == (-oo, Rational(1, 2))
    assert ec.maximum(deep @ ec.factor("x", inputs=["x", "y"]) - ec.factor("Abs(y)", inputs=["x", "y"]), LINE) == 1


def test_the_outer_pieces():
    first, last = ec.pieces(-ec.factor("Max(2*x - 2, 3)"), LINE)
    assert (first, last) == ((-oo, Rational(5, 2), -3, -3), (Rational(5, 2), oo, -3, -oo))
    assert (last.slope, last.bias, last.region) == (-2, 2, 1)


def test_tails_that_are_not_affine():
    assert ec.maximum(ec.factor("1000*x - x**2"), LINE) == 250_000
    assert ec.lipschitz(ec.factor("x**2"), (0, oo)).value == ec.maximum(ec.factor("x**3 - 99*x"), LINE).value == oo
    assert ec.integrate(ec.factor("Piecewise((floor(x), Abs(x - 2) < 2), (0, True))"), LINE) == 6
    assert 2 < ec.maximum(ec.factor("exp(Min(Max(x, 0), 1))"), LINE) < 3
    for formula in ("sin(x)", "frac(x)", "0*log(x)"):
        with pytest.raises(ec.NotExactError, match="finite ends"):
            ec.maximum(ec.factor(formula), LINE)
