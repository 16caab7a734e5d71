import operator
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, exp, log, oo, pi, sqrt

import exactcomp as ec
from exactcomp.claims import ball, holds, up_to_constant

RELATIONS = [
    (ec.equals, operator.eq),
    (ec.at_most, operator.le),
    (ec.at_least, operator.ge),
    (lambda a, b: ec.at_most(a, b, strict=True), operator.lt),
    (lambda a, b: ec.at_least(a, b, strict=True), operator.gt),
]
intervals = st.lists(st.integers(-2, 2), min_size=2, max_size=2).map(sorted)


@given(intervals, intervals, st.sampled_from(RELATIONS))
def test_bounds_decide_exactly_when_all_their_points_agree(first, second, relation):
    compare, plain = relation
    inside = [[Fraction(k, 2) for k in range(2 * low, 2 * high + 1)] for low, high in (first, second)]
    truths = {plain(a, b) for a in inside[0] for b in inside[1]}
    assert compare(ec.Bounds(*first), ec.Bounds(*second)).truth == (truths.pop() if len(truths) == 1 else None)


@given(
    st.sampled_from([exp, log, sqrt, sympy.sin, sympy.atan]), st.fractions(2, 9, max_denominator=9), st.integers(1, 120)
)
def test_an_irrational_lies_between_its_decimals(function, argument, digits):
    with mpmath.workdps(200):
        value = getattr(mpmath, function.__name__)(mpmath.mpf(argument.numerator) / argument.denominator)
        below = Fraction(int(mpmath.floor(value * 10**digits)) - 1, 10**digits)
    number = function(Rational(argument))
    assert ec.at_least(number, below).truth is True
    assert ec.at_least(number, below + Fraction(3, 10**digits)).truth is False


@pytest.mark.parametrize(
    ("comparison", "truth"),
    [
        (ec.equals(sqrt(2) + sqrt(3), sqrt(5 + 2 * sqrt(6))), True),
        (ec.at_most(log(6), log(2) + log(3)), True),
        (ec.at_most(log(6), log(2) + log(3), strict=True), False),
        (ec.equals(exp(pi * sqrt(163)), 262537412640768744), False),
        (ec.at_most(2**5000 + 1, 2**5000), False),
        (ec.equals(0.1, "0.1"), False),
        (ec.at_most(oo, 10**400), False),
        (ec.at_most(pi, float("inf")), True),
        (ec.at_most(flint.arb(1).exp(), "2.7183"), True),
        (ec.at_most(flint.arb(1).exp(), sympy.E), None),
        (ec.at_most(flint.arb("nan"), 1), None),
        (ec.equals(flint.arb(3) / 4, flint.fmpq(3, 4)), True),
        (ec.equals(sympy.eye(2), np.array([[1, 0], [0, 1]])), True),
        (ec.equals(flint.fmpq_mat([[1, 2]]), [[1, 3]]), False),
        (ec.equals((1, 2), (1, 2, 3)), False),
        (ec.at_most([1, 2, ec.Bounds(1, 3)], 2), None),
        (ec.at_most([5, ec.Bounds(1, 3)], 2), False),
        (ec.equals({1, 2}, frozenset([2, 1])), True),
        (ec.equals({Fraction(1, 2), (0.25, "a")}, {Rational(1, 2), (Fraction(1, 4), "a")}), True),
        (ec.equals({Fraction(1, 2): [1]}, {Rational(1, 2): [2]}), False),
        (ec.equals({sqrt(2), 1}, {sqrt(3), 1}), False),
        (ec.equals({log(6)}, {log(2) + log(3)}), None),
        (ec.equals({"a": ec.Bounds(0, 1)}, {"a": ec.Bounds(0, 1)}), None),
        (ec.at_most(sympy.zeta(3), "1.202"), False),
        (ec.equals(sympy.Sum(1 / sympy.Symbol("j"), ("j", 1, 3)), "11/6"), True),
        (ec.equals(np.True_, False), False),
        (holds(sqrt(2) > 1), True),
        (up_to_constant(10**9, 1), True),
        (up_to_constant(1, 0), False),
        (up_to_constant(1, ec.Bounds(0, 1)), None),
    ],
)
def test_truth(comparison, truth):
    assert comparison.truth is truth


def test_an_undecided_comparison_is_neither_true_nor_false():
    with pytest.raises(ec.NotExactError, match=r"\[0, 2\] ≤ 1"):
        bool(ec.at_most(ec.Bounds(0, 2), 1))


def test_the_margin_is_zero_only_for_equal_sides():
    assert ec.at_most(3, 4).margin == ec.at_least(4, 3).margin == 0.25
    assert ec.at_most(log(6), log(2) + log(3)).margin == 0
    assert ec.at_most(2**5000 - 1, 2**5000).margin > 0


def test_the_failing_entry_of_a_matrix_is_named():
    assert ec.at_least([[3, 3], [1, 0]], 2).failing_entry == "entry 3, where 1 ≥ 2 is false"


def test_a_ball_holds_all_of_some_bounds():
    enclosure = ball(ec.Bounds(Rational(1, 3), sqrt(2)))
    assert enclosure.contains(flint.arb(1) / 3)
    assert enclosure.contains(flint.arb("1.414213562373"))


def test_long_bounds_are_shown_rounded_outwards():
    assert str(ec.at_most(flint.arb(2) / 3, 1)) == "[0.6666666, 0.6666667] ≤ 1"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ec.at_most(float("nan"), 1), "computed is nan"),
        (lambda: ec.at_most(1, sqrt(-2)), "expected a real number"),
        (lambda: ec.at_most(None, 1), "computed is None"),
        (lambda: ec.at_most((1, 2), (1, 2, 3)), "same shape"),
        (lambda: ec.equals(ec.factor("x"), 1), "ec.identical"),
        (lambda: holds(3), "condition is 3"),
        (lambda: up_to_constant(1, -1), "not negative"),
    ],
)
def test_bad_sides(make, message):
    with pytest.raises(ec.InputError, match=message):
        make()
