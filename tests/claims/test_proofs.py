from itertools import product

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Abs, Max, Min, Piecewise, Rational, ceiling, exp, floor, sqrt

import exactcomp as ec
from exactcomp.claims import INTEGER, NATURAL, POSITIVE, REAL, holds
from tests.claims.verdicts import run
from tests.examples import examples


@pytest.mark.parametrize(
    ("checker", "domain", "method"),
    [
        (lambda x, y: ec.equals((x + y) ** 2 - (x - y) ** 2, 4 * x * y), REAL, "symbolic algebra"),
        (lambda x, y: ec.equals(sympy.sin(x) ** 2, 1 - sympy.cos(x) ** 2), REAL, "symbolic algebra"),
        (lambda x, y: ec.at_most(1 / (x + y), 1 / x, strict=True), POSITIVE, "symbolic algebra"),
        (lambda x, y: ec.at_most(Abs(x + y), Abs(x) + Abs(y)), REAL, "z3"),
        (lambda x, y: ec.at_most(sqrt(x * y), (x + y) / 2), POSITIVE, "z3"),
        (lambda x, y: ec.at_least(exp(x), 1 + x), REAL, "z3"),
        (lambda x, y: ec.at_least(x * x, x), INTEGER, "z3"),
        (lambda x, y: ec.at_most(3 * x * sympy.sin(y), sympy.pi * x), POSITIVE, "z3"),
        (lambda x, y: holds(sympy.Implies(x > y, floor(x) >= ceiling(y) - 1)), REAL, "z3"),
    ],
)
def test_proved(checker, domain, method):
    result = run(checker, x=domain, y=domain)
    assert (result.verdict, result.reason) == ("proved", f"by {method}")


@pytest.mark.parametrize(
    "checker",
    [
        lambda x: ec.at_least(x * x, x),
        lambda x: ec.at_least(Abs(x - Rational(1234, 7)), 0, strict=True),
        lambda x: ec.equals(sqrt(x**2), x),
        lambda x: ec.at_most(Piecewise((1 / (x - 77), x > 78), (2, sympy.Eq(x, 77)), (0, True)), 1),
    ],
)
def test_a_counterexample_is_exact_and_replays(checker):
    made = ec.claim("test.symbolic", "", x=REAL)(checker)
    result = ec.check(made)[0]
    assert result.verdict == "refuted"
    assert checker(result.witness["x"]).truth is False
    assert made.replay(**result.witness).truth is False


terms = st.recursive(
    st.sampled_from([*sympy.symbols("x y", integer=True), sympy.Integer(1), Rational(-5, 2)]),
    lambda parts: st.builds(
        lambda operation, a, b: operation(a, b),
        st.sampled_from(
            [
                Max,
                Min,
                sympy.Add,
                sympy.Mul,
                lambda a, b: Abs(a - b),
                lambda a, b: floor(a / 3) - ceiling(b / 2),
                lambda a, b: sympy.Mod(a, -3) + sympy.frac(b / 4),
                lambda a, b: 9 * sympy.Heaviside(a + b),
            ]
        ),
        parts,
        parts,
    ),
    max_leaves=4,
)


@examples(1 / 2)
@given(terms, terms)
def test_the_solver_agrees_with_trying_every_point(left, right):
    def checker(x, y):
        ec.assume(sympy.And(x >= 30, x <= 32, y >= -33, y <= -31))  # away from the trial points
        return ec.at_most(left + x, right - y)

    x, y = sympy.symbols("x y", integer=True)
    points = product(map(sympy.Integer, range(30, 33)), map(sympy.Integer, range(-33, -30)))
    true = all((left + x - right + y).xreplace({x: a, y: b}) <= 0 for a, b in points)
    assert run(checker, x=INTEGER, y=INTEGER).verdict == ("proved" if true else "refuted")


def test_contradictory_hypotheses_prove_nothing():
    def checker(x):
        ec.assume(x > 2)
        ec.assume(x * x < 3)
        return ec.equals(x, x)

    result = run(checker, x=REAL)
    assert result.verdict == "undecided"
    assert "contradict" in result.reason


def test_a_range_beside_symbols_is_only_checked():
    def checker(n):
        q = sympy.Symbol("q")
        return ec.equals((1 - q) * sum(q**k for k in range(n)), 1 - q**n)

    assert run(checker, n=range(1, 5)).verdict == "checked"
    assert run(checker, instances=[{"n": 3}]).verdict == "checked"
    assert run(checker, n=range(1, 5), exhaustive=True).verdict == "proved"
    assert run(lambda: checker(3)).verdict == "proved"
    assert run(lambda: [checker(3), ec.at_most(1, 2)]).verdict == "checked"


def test_what_the_solver_cannot_express_is_neither_proved_nor_refuted():
    assert run(lambda n: ec.at_most(sympy.log(n), n), n=NATURAL).verdict == "undecided"
    assert run(lambda x: ec.at_most(exp(x), 10**30), x=REAL).verdict != "proved"
    assert "denominator" in run(lambda x: ec.at_least(1 / Abs(x) + Abs(x), 2), x=REAL).reason


def test_pythons_equality_on_symbols_gives_no_verdict():
    def checker(x):
        ec.assume(x != 0)
        return ec.at_least(x * x, 0, strict=True)

    assert run(checker, x=REAL).verdict == "undecided"
    assert run(lambda x, y: x != y, x=REAL, y=REAL).verdict == "error"
    assert run(lambda x: holds(x != 0), x=REAL).verdict == "error"
    assert run(lambda x: holds(x * (x + 1) == x * x + x), x=REAL).verdict == "error"
    assert run(lambda x: holds(x * x >= 0), x=REAL).verdict == "proved"


def test_a_point_where_a_side_is_undefined_is_no_witness():
    assert run(lambda x, y: ec.at_least(x**2 / y**2 + Abs(y), 0, strict=True), x=REAL, y=REAL).verdict != "refuted"


def test_a_zeroth_power_is_not_taken_for_its_base():
    @ec.claim("mine.zeroth", "x^0 + 1000 >= x", x=ec.claims.REAL)
    def zeroth(x):
        return ec.at_least(sympy.Pow(x, 0, evaluate=False) + 1000, x)

    assert ec.check(zeroth)[0].verdict == "refuted"
