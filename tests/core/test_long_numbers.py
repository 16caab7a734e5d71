import pickle
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import sympy

import exactcomp as ec
from exactcomp.core.numbers import rational, square_root

BOX = (-1, 1)


def network(*widths):
    rng = np.random.default_rng(sum(widths))
    return ec.network([(rng.normal(size=(m, n)), rng.normal(size=m)) for n, m in pairwise(widths)])


@pytest.fixture(params=[(1, 3, 1), (1, 8, 1), (1, 16, 16, 1), (1, 40, 40, 1)], ids=str)
def N(request):
    return network(*request.param)


def test_the_norm_of_a_float_network_takes_part_in_arithmetic(N):
    norm, square = ec.norm(N, BOX), ec.inner(N, N, BOX)
    assert norm**2 == norm * norm == (3 * norm) ** 2 / 9 == 1 / (1 / norm) ** 2 == square
    assert float(norm) == pytest.approx(float(square) ** 0.5, rel=1e-14)
    assert abs(norm.evalf(60) ** 2 - square) < square / 10**58
    assert norm - 1 < norm < sympy.sqrt(2) * norm
    other = ec.factor("Abs(x - 1/3)") + N
    assert 0 < abs(ec.inner(N, other, BOX) / (norm * ec.norm(other, BOX))) < 1
    assert pickle.loads(pickle.dumps(norm)) == norm


def test_a_network_can_be_normalised_and_saved(N, tmp_path):
    norm = ec.norm(N, BOX)
    ec.save(N / norm, tmp_path / "unit.json")
    for unit in (N / norm, ec.load(tmp_path / "unit.json"), pickle.loads(pickle.dumps(N / norm))):
        assert ec.norm(unit, BOX) == 1
        assert ec.lipschitz(unit, BOX).value * norm == ec.lipschitz(N, BOX).value
        assert ec.identical(unit * norm, N, BOX)
    lifted = ec.maximum(N / norm + 1, BOX)
    assert lifted.lower <= ec.maximum(N, BOX).value / norm + 1 <= lifted.upper


@pytest.mark.parametrize("value", [Fraction(2**20000), Fraction(-(3**10000), 2**20000)], ids=["whole", "fraction"])
def test_long_results_print_and_equal_plain_ones(value):
    number, plain = ec.affine([[1]])(value), sympy.Rational(value)
    assert number == plain and plain == number and hash(number) == hash(plain)
    assert rational(str(number)) == rational(repr(number)) == value
    assert pickle.loads(pickle.dumps(number)) == number
    assert number - plain == 0


def test_a_long_root_simplifies_against_sympys_own():
    square = sympy.Rational(3**200 + 2, 5**150)
    assert sympy.simplify(square_root(square) - sympy.sqrt(square)) == 0


def test_every_measure_gives_a_long_result_that_prints():
    F = ec.interpolant([0, 1], [Fraction(1, 3**10000), 1])
    results = [F(0), ec.integrate(F, BOX), ec.inner(F, F, BOX), ec.norm(F, BOX), ec.norm(F, BOX, 1)]
    results += [ec.minimum(F, BOX).value, ec.lipschitz(F, BOX).value, ec.pieces(F, BOX)[0], ec.norm(1 - F, BOX, "inf")]
    assert all(len(repr(result)) > 4300 for result in results)


@pytest.mark.parametrize("square", [25 * 10**98 + 1, 2 * 3**1000 + 2], ids=["close factors", "past floats"])
def test_roots_that_sympy_fails_to_factor(square, tmp_path):
    root = ec.factor("sqrt(x)")(square)
    assert (3 * root) ** 2 == 9 * square
    with suppress(ec.LimitError):
        assert ec.factor("x**(1/3)")(square) ** 3 == square
    ec.save(root * ec.factor("x"), tmp_path / "scaled.json")
    assert ec.maximum(ec.load(tmp_path / "scaled.json"), (0, 2)).value == 2 * root


def test_a_euclidean_constant_whose_square_has_close_factors():
    assert ec.lipschitz(ec.affine([[5 * 10**49, 1]]), BOX, 2).value ** 2 == 25 * 10**98 + 1
