"""Claims about every natural number and every value of a parameter."""

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Abs, CRootOf, Eq, Lambda, Max, Min, Mod, Piecewise, Rational, RootSum, S, fibonacci, oo, sqrt

import exactcomp as ec
from exactcomp.claims import INTEGER, NATURAL, REAL, holds
from tests.claims.verdicts import run
from tests.examples import examples

X = sympy.Symbol("x")
J = sympy.Symbol("j", integer=True)
HALF = S.Half
GOLDEN = (1 + sqrt(5)) / 2
PLASTIC = CRootOf(X**3 - X - 1, 0)
UNIT = ec.parameter("a", 0, 1)


def perrin(k):
    return RootSum(X**3 - X - 1, Lambda(X, X**k))


def given_that(hypothesis, conclusion):
    ec.assume(hypothesis)
    return conclusion


@pytest.mark.parametrize(
    "checker",
    [
        lambda k: ec.at_most(k, 2**k, strict=True),
        lambda k: ec.at_most(k * 2**k, 3**k),
        lambda k: ec.at_most(Abs((-HALF) ** k), HALF),
        lambda k: ec.at_most(k**10 / 2**k, 3 * 10**7),
        lambda k: ec.equals(fibonacci(k + 1) * fibonacci(k - 1) - fibonacci(k) ** 2, (-1) ** k),
        lambda k: ec.equals(fibonacci(2 * k), fibonacci(k) * sympy.lucas(k)),
        lambda k: ec.at_least(fibonacci(k + 2), GOLDEN**k),
        lambda k: ec.at_most(fibonacci(k + 1) / fibonacci(k), 2),
        lambda k: ec.equals(Max(2**k, k**2), Piecewise((9, Eq(k, 3)), (2**k, True))),
        lambda k: ec.equals((-1) ** k, 1 - 2 * Mod(k, 2)),
        lambda k: ec.at_most(2 ** sympy.floor(k / 3), 2 ** (k / 3)),
        lambda k: ec.at_most(sqrt(Rational(1, 5) + 4**-k / 9), 1 / sqrt(5) + 2**-k),
        lambda k: ec.at_most(ec.Bounds(2**k, 3**k), 4**k),
        lambda k: ec.at_most(Piecewise((2**k, k < 9), (3**k, True)), oo),
        lambda k: given_that(k >= 1000, ec.at_most(k**100, 2**k)),
        lambda k: holds(sympy.Implies(k > 4, k**2 < 2**k)),
        lambda k: ec.at_least(3**k + 2**k * sympy.cos(k), 1),
        lambda k: ec.at_least(sympy.exp(k), 2**k),
        lambda k: ec.at_least(sympy.log(fibonacci(k + 2)) / k, sympy.log(GOLDEN)),
        lambda k: ec.at_most(sympy.log(2**k + 1, 2), k + 1),
        lambda k: ec.at_most(sympy.Sum(J / 2**J, (J, 1, k)), 2, strict=True),
    ],
)
def test_proved_for_every_k(checker):
    assert run(checker, k=NATURAL).verdict == "proved"


def test_sums_over_roots():
    k = NATURAL.symbol("k")
    assert run(lambda: ec.equals(perrin(k + 3), perrin(k + 1) + perrin(k))).verdict == "proved"
    assert run(lambda: ec.at_most(perrin(k), PLASTIC**k + 2)).verdict == "proved"
    assert run(lambda: ec.at_most(perrin(k), 10**6)).witness == {"k": 50}


@pytest.mark.parametrize(
    ("checker", "first"),
    [
        (lambda k: ec.at_least(Max(0, 1 - k / 50), 0, strict=True), 50),
        (lambda k: ec.equals(Min(k, 9999) * 2**k, k * 2**k), 10**4),
        (lambda k: ec.at_most(Rational(10001, 10000) ** k, 3), 10987),
        (lambda k: ec.at_least(4**-k, Rational(1, 10**60)), 100),
        (lambda k: ec.at_least((k - 777) ** 2 * 2**k, 1), 777),
        (lambda k: ec.at_least(10**9 * 2**k + (-3) ** k, 0), 53),
        (lambda k: ec.at_most(fibonacci(k), 10**20), 98),
        (lambda k: ec.at_least(5, sympy.log(k * 2**k) - k * sympy.log(2)), 149),
        (lambda k: ec.equals(2**k + Piecewise((1, Eq(Mod(k, 37), 36)), (0, True)), 2**k), 36),
        (lambda k: ec.at_most(ec.Bounds(2**k, 3**k), 10**9), 30),
        (lambda k: given_that(k > 500, ec.at_most(k**100, 2**k)), 501),
    ],
)
def test_the_first_counterexample_is_found_however_late(checker, first):
    made = ec.claim("test.late", "", k=NATURAL)(checker)
    result = ec.check(made)[0]
    assert (result.verdict, result.witness) == ("refuted", {"k": first})
    assert made.replay(**result.witness).truth is False


@pytest.mark.parametrize(
    "checker",
    [
        lambda a, k: ec.at_most(a**k, a),
        lambda a, k: ec.at_most(
            Piecewise((k**5, a < HALF), (3**k, True)), Piecewise((200 * 2**k, 3 * a < 1), (9 * 3**k * k, True))
        ),
        lambda a, k: ec.at_least(Max(1 / a, 1 / (1 - a)) ** k, 2**k),
        lambda a, k: ec.equals(Max(1 / a, 1 / (1 - a)) ** k, Piecewise((a**-k, a < HALF), ((1 - a) ** -k, True))),
        lambda a, k: ec.equals(Max(a**k, (1 - a) ** k), Max(a, 1 - a) ** k),
        lambda a, k: ec.at_most((1 - a**k) / (1 - a), k),
        lambda a, k: ec.at_most((1 - a) ** k, 1 / (1 + k * a)),
        lambda a, k: ec.at_most(Abs((2 * a - 1) ** k), 1, strict=True),
        lambda a, k: ec.equals((a / 2) ** k * 4**k, (2 * a) ** k),
        lambda a, k: given_that(k >= 5, ec.at_most(a * k**2, 2**k)),
        lambda a, k: ec.at_least(Piecewise((oo, a < HALF), (2**k, True)), 2),
    ],
)
def test_proved_for_every_parameter_and_k(checker):
    result = run(checker, a=UNIT, k=NATURAL)
    assert result.verdict == "proved"
    assert "0 < a < 1" in result.hypotheses


@pytest.mark.parametrize(
    ("checker", "value"),
    [
        (lambda a, k: ec.at_least(Abs(2 * a**2 - 1), 0, strict=True), sqrt(2) / 2),
        (lambda a, k: ec.at_least(2**k * (a**3 + a - 1) ** 2, 0, strict=True), CRootOf(X**3 + X - 1, 0)),
        (lambda a, k: ec.at_most(Piecewise((2**k, Eq(2 * a**2, 1)), (1, True)), 10**20), sqrt(2) / 2),
        (lambda a, k: ec.at_most(k * a**k, 50), None),
        (lambda a, k: ec.equals(a**k * Min(k, 70), k * a**k), None),
    ],
)
def test_a_witness_for_a_parameter_replays(checker, value, capsys):
    made = ec.claim("test.parameter", "", a=ec.parameter("alpha", 0, 1), k=NATURAL)(checker)
    result = ec.check(made)[0]
    assert result.verdict == "refuted"
    assert value in (None, result.witness["a"])
    exec(result.replay.replace("<lambda>", "made"), {"made": made})
    assert "is false" in capsys.readouterr().out


def test_the_range_of_a_parameter_is_open_and_binds():
    assert run(lambda a: ec.at_most(a**2, a, strict=True), a=UNIT).verdict == "proved"
    assert run(lambda a: ec.at_most(a**2, a), a=ec.parameter("a", 0, "1.000001")).verdict == "refuted"
    assert run(lambda a: ec.at_least(a, 100), a=ec.parameter("a", 100)).hypotheses == ("a > 100",)
    with pytest.raises(ec.Error, match="outside the range"):
        ec.claim("test.range", "", a=UNIT)(lambda a: ec.at_most(a, 1)).replay(a=2)


def test_several_integers_and_negative_ones():
    assert run(lambda j, k: ec.at_most(2**j + 2**k, 2 ** (j + k)), j=NATURAL, k=NATURAL).verdict == "proved"

    assert run(lambda j, k: given_that(j <= k, ec.at_most(4**-k, 4**-j)), j=NATURAL, k=NATURAL).verdict == "proved"

    def addition(j, k):
        return ec.equals(fibonacci(j + k), fibonacci(j) * fibonacci(k + 1) + fibonacci(j - 1) * fibonacci(k))

    assert run(addition, j=NATURAL, k=NATURAL).verdict == "proved"
    assert run(lambda k: ec.at_least(2**k, k + 1), k=INTEGER).verdict == "proved"
    assert run(lambda k: ec.at_least(2**k, Rational(1, 1000)), k=INTEGER).witness == {"k": -10}


def test_a_base_that_may_be_zero_is_not_divided_by():
    assert (
        run(lambda x, k: ec.equals(x ** (k - 1) * Piecewise((1, Eq(x, 0)), (0, True)), 0), x=REAL, k=NATURAL).verdict
        == "refuted"
    )


@pytest.mark.parametrize(
    ("checker", "reason"),
    [
        (lambda k: ec.at_least(2**k * (1 + sympy.cos(k)), Rational(1, 10**9)), "dominate"),
        (lambda k: ec.at_most(sympy.factorial(k), k**k), "no sum of powers"),
        (lambda k: ec.at_most((1 + Rational(1, 10**12)) ** k, 2), "seems to fail at k = 693147180561"),
        (lambda k: ec.at_most(k * 2**k, 10**9 * 2**k + 1), "seems to fail at k = 1000000001"),
        (lambda k: ec.at_most(ec.Bounds(0, 2**k), 10**9), "overlap at k = 30"),
        (lambda k: given_that(2**k < k, ec.equals(2**k, 2**k)), "contradict"),
    ],
)
def test_undecided_says_why(checker, reason):
    result = run(checker, k=NATURAL)
    assert result.verdict == "undecided"
    assert reason in result.reason


term = st.tuples(st.integers(-9, 9), st.integers(0, 2), st.sampled_from([1, -1, 2, -2, 3, HALF, -HALF, Rational(5, 4)]))
sums = st.lists(term, min_size=1, max_size=3)


@examples(1 / 4)
@given(sums, sums, sums, st.sampled_from([1, 1000, 10**9]))
def test_the_verdict_agrees_with_trying_many_k(first, second, third, weight):
    def checker(k):
        f, g, h = (sum(c * k**j * S(r) ** k for c, j, r in terms) for terms in (first, second, third))
        return ec.at_most(Min(f, h), weight * Abs(g) + 1)

    # The ratio of two bases is 1 or at least 5/4, so the signs settle early, but for a polynomial against the weight.
    failing = next((k for k in range(1, 200) if not checker(S(k)).truth), None)
    result = run(checker, k=NATURAL)
    if failing is not None:
        assert result.verdict == "refuted"
    elif result.verdict != "proved":
        assert "seems to fail" in result.reason or checker(result.witness["k"]).truth is False


TENT = ec.factor("Min(2*x, 2 - 2*x)")


def test_a_plain_truth_value_from_identical_holds_for_all_values():
    assert run(lambda a: ec.identical(a * TENT, TENT * a, (0, 1)), a=UNIT).verdict == "proved"
    assert run(lambda a: ec.identical(a * TENT, TENT, (0, 1)), a=UNIT).verdict == "refuted"
    assert run(lambda a: ec.identical(TENT, TENT, (0, 1)) and a != HALF, a=UNIT).verdict == "error"


def test_a_recurrence_of_high_order_from_the_engine():
    def pieces(k):
        return ec.count_pieces(ec.iterate(ec.interpolant(range(7), [3, 6, 5, 4, 2, 1, 0]), k), (0, 6))

    assert run(lambda k: ec.at_most(pieces(k), pieces(k + 1)), k=NATURAL).verdict == "proved"
    late = run(lambda k: ec.at_most(pieces(k), 10**6 * Rational(7, 5) ** k), k=NATURAL).witness["k"]
    assert pieces(late - 1) <= 10**6 * Rational(7, 5) ** (late - 1)


def test_a_maximum_that_vanishes_late():
    def checker(k):
        return ec.at_least(ec.maximum(ec.iterate(ec.factor("Max(0, x - 1/50)"), k), (0, 1)), 0, strict=True)

    assert run(checker, k=NATURAL).witness == {"k": 50}


def test_without_a_closed_form_numbers_can_only_refute():
    def checker(k, least):
        return ec.at_least(ec.integrate(ec.iterate(ec.factor("1.7*Min(x, 1 - x)"), k), (0, 1)), least)

    assert run(lambda k: checker(k, HALF), k=NATURAL).witness == {"k": 1}
    result = run(lambda k: checker(k, 0), k=NATURAL)
    assert result.verdict == "undecided"
    assert "do not close" in result.reason


def test_the_range_of_a_parameter_is_printed_though_the_answer_does_not_hold_it():
    skew = ec.interpolant([0, UNIT, 1], [0, 1, 0])
    result = run(lambda k: ec.equals(ec.integrate(ec.iterate(skew, k), (0, 1)), HALF), k=NATURAL)
    assert result.verdict == "proved"
    assert "0 < a < 1" in result.hypotheses
