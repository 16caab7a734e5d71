"""What the checkers of Appendix A and of Theorem 2.15 take for granted, against plain evaluation and the engines."""

from fractions import Fraction
from itertools import product

import pytest

import exactcomp as ec
from proofs_checks.dahmen.shared.sine_series import SineSeries
from proofs_checks.dahmen.shared.tensor_hats import corners, hat, hat_errors, hat_network, interpolant, network

POINTS = list(product([Fraction(k, 16) for k in range(17)], repeat=2))


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_error_of_a_hat_network_is_attained_on_a_grid(depth):
    built = hat_network(1, (1, 0), depth)
    seen = max(abs(built(*x) - hat(1, (1, 0), x)) for x in POINTS)
    values, slopes = hat_errors(built, 1, (1, 0), (0, 1))
    assert seen == Fraction(1, 4**depth) == values
    assert Fraction(1, 2**depth) <= slopes <= Fraction(2, 2**depth)


def test_on_a_cell_the_whole_network_is_that_of_its_corners():
    g = ec.factor("3 + Abs(x - 2*y)")
    whole = network(g, 4, 2)
    local = network(g, 4, 2, corners((1, 2)))
    inside = [((1 + x) / 4, (2 + y) / 4) for x, y in POINTS[::7]]
    assert [whole(*x) for x in inside] == [local(*x) for x in inside]


def test_the_interpolant_reproduces_a_bilinear_function():
    g = ec.factor("3*x*y - x + 2")
    assert [interpolant(g, 3, x) for x in POINTS] == [g(*x) for x in POINTS]


@pytest.mark.parametrize(
    "v", [SineSeries("algebraic", 2, d=3), SineSeries("exponential", 1, d=2, height=5, frequency=3)]
)
def test_a_partial_sum_has_the_regularizer_that_the_class_norm_assumes(v):
    assert ec.regularizer(v.partial_sum(3), (0, 1), tolerance="1/20").upper <= v.height * v.frequency


def test_the_error_against_a_series_notices_missing_terms():
    v = SineSeries("exponential", 1)
    eps = Fraction(1, 10**4)
    assert v.error(ec.implant(v.partial_sum(12), (0, 1), eps / 2).composition, eps) < 1e-4
    assert v.error(ec.implant(v.partial_sum(3), (0, 1), eps / 2).composition, eps) > 1e-2
