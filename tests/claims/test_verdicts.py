"""Checkers as mathematicians write them: a false claim is never proved, and a true one never refuted."""

import math
import random
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import hypothesis
import numpy as np
import pytest
import sympy
from hypothesis import strategies as st
from sympy import Abs, Mod, Rational, Symbol, floor, sqrt

import exactcomp as ec
from exactcomp import at_least, at_most, equals
from exactcomp.claims import INTEGER, NATURAL, POSITIVE, REAL, holds, vacuous
from tests.claims.verdicts import run

TRUE = at_most(0, 1)
FALSE = at_most(1, 0)


def false_if(condition, n):
    return at_most(n + 1, n) if condition else at_most(n, n + 1)


def is_over(n, limit):
    try:
        return bool(n > limit)
    except TypeError:
        return False


def cases(*checkers):
    return pytest.mark.parametrize("checker", checkers, ids=lambda checker: f"line {checker.__code__.co_firstlineno}")


@cases(
    lambda n: false_if(n % 2 == 0, n),
    lambda n: false_if(not n % 2, n),
    lambda n: false_if(not n, n),
    lambda n: false_if(n == 0, n),
    lambda n: false_if(n == 4711, n),
    lambda n: false_if(n == -37, n),
    lambda n: false_if(sympy.Integer(7) == n, n),
    lambda n: false_if(Fraction(7) == n, n),
    lambda n: false_if(n % 7 == 5, n),
    lambda n: false_if(n in (1, 2), n),
    lambda n: false_if(n in {100, 200}, n),
    lambda n: false_if(n in range(4, 6), n),
    lambda n: false_if({3: True}.get(n), n),
    lambda n: false_if(defaultdict(bool, {3: True})[n], n),
    lambda n: false_if([n, 1].count(3), n),
    lambda n: false_if(len({n, sympy.Integer(2)}) == 1, n),
    lambda n: false_if(len(Counter([n, n * n])) == 1, n),
    lambda n: false_if(not all([n, n - 1]), n),
    lambda n: false_if((n, 1) == (2, 1), n),
    lambda n: false_if(sympy.Matrix([n]) == sympy.Matrix([2]), n),
    lambda n: false_if((np.array([n]) == 2).any(), n),
    lambda n: false_if(not ((n > 0) & (n < 9)), n),
    lambda n: false_if(n.is_even, n),
    lambda n: false_if((n - 5).is_positive, n),
    lambda n: equals(sympy.gcd(n, 2), 1),
    lambda n: equals(sympy.Matrix([[n, 1], [1, n]]).rank(), 2),
    lambda n: equals(n or 1, n),
    lambda n: false_if((n - 777).equals(0), n),
    lambda n: false_if(sympy.ask(sympy.Q.positive(n - 7)), n),
    lambda n: false_if(is_over(n, 5), n),
)
def test_a_branch_that_a_symbol_does_not_take_is_tried_with_numbers(checker):
    made = ec.claim("test.branch", "", n=INTEGER)(checker)
    result = ec.check(made)[0]
    assert result.verdict == "refuted"
    assert made.replay(**result.witness).truth is False


@cases(
    lambda n: false_if(3 * n == 10**9 + 2, n),
    lambda n: false_if(not n - 10**12, n),
    lambda n: false_if(n - 10**12 in {1, 2}, n),
    lambda n: false_if({10**12: True}.get(n), n),
    lambda n: false_if((n - 10**12).is_positive, n),
    lambda n: false_if(Symbol("m", integer=True) == 5, n),
    lambda n: false_if(sympy.diff(n**2, n) == 4, n),
    lambda n: false_if((n**2).subs(n, n + 1) == 4, n),
)
def test_a_python_test_of_a_symbol_rules_out_a_proof(checker):
    for options in ({}, {"exhaustive": True}):
        result = run(checker, n=INTEGER, **options)
        assert (result.verdict, bool(result.reason)) == ("checked", True)


SHARED = Symbol("x", real=True)


@cases(
    lambda x: equals(sympy.diff(x**3, x), 3 * x**2),
    lambda x: equals((x**2).subs(x, -x), x**2),
    lambda x: equals((x**2).subs({x: x + 1}), x**2 + 2 * x + 1),
    lambda x: equals((x**2).subs(dict(zip([x], [2 * x], strict=True))), 4 * x**2),
    lambda x: equals(sympy.integrate(x, (x, 0, 1)), Rational(1, 2)),
    lambda x: equals(sympy.limit(sympy.sin(x) / x, x, 0), 1),
    lambda x: equals(sympy.degree(x**2, x), 2),
    lambda x: equals(sympy.expand((x + 1) ** 2).coeff(x), 2),
    lambda x: equals(sympy.expand((x + 1) ** 2 - x**2 - 2 * x), 1),
    lambda x: equals(SHARED**2 - 1, (x - 1) * (x + 1)),
    lambda x: equals(sympy.Matrix([[x, 1], [1, x]]).det(), x**2 - 1),
    lambda x: equals((x**2 - 1) / (x - 1), x + 1),
    lambda x: at_least(sympy.Piecewise((x, x > 0), (-x, True)), 0),
    lambda x: at_most(floor(x), x),
    lambda x: at_most(2 * x * Symbol("y", real=True), x**2 + Symbol("y", real=True) ** 2),
    lambda x: holds(sympy.Implies(x > 1, x**2 > x)),
)
def test_sound_uses_of_a_symbol_are_still_proved(checker):
    assert run(checker, x=REAL).verdict == "proved"


@cases(
    lambda x: equals(sympy.diff(x**3, x), 2 * x**2),
    lambda x: equals((x**3).subs(x, -x), x**3),
    lambda x: at_most(SHARED, x**2),
    lambda x: at_least(Abs(x - 77) + Abs(Symbol("y", real=True) - 99), 0, strict=True),
    lambda x: at_most(0.5 * x, 1),
    lambda x: holds(x**2 >= 0.5),
)
def test_false_claims_on_symbols_are_still_refuted(checker):
    made = ec.claim("test.false", "", x=REAL)(checker)
    result = ec.check(made)[0]
    assert result.verdict == "refuted"
    assert made.replay(**result.witness).truth is False


def test_a_wrong_rewriting_by_sympy_gives_no_verdict():
    assert run(lambda n: equals(Mod(2 * Mod(n, 3), 5), 2 * Mod(n, 3)), n=INTEGER).verdict in ("undecided", "proved")
    assert run(lambda n: equals(Mod(2 * Mod(n, 3), 5), Mod(2 * n, 5)), n=INTEGER).verdict == "refuted"


def test_a_python_test_of_a_symbol_of_the_checker_is_an_error_where_it_would_refute():
    def checker(k=1):
        x = Symbol("x", real=True)
        ec.assume(x != 0)
        return at_least(k * x * x, 0, strict=True)

    def spelled():
        x = Symbol("x")
        return x * (x + 1) == x * x + x

    for result in (run(checker), run(checker, k=st.integers(1, 9)), run(checker, k=NATURAL), run(spelled)):
        assert result.verdict == "error"
        assert "sympy.Ne" in result.reason


@cases(
    lambda: sqrt(2) + sqrt(3) == sqrt(5 + 2 * sqrt(6)),
    lambda: Rational(1, 2) == 0.5,
    lambda: ec.integrate(ec.factor("x**2"), (0, 1)) == 1 / 3,
    lambda: ec.factor("x + x") == ec.factor("Max(x, 0) + Min(x, 0) + x"),
)
def test_pythons_equality_of_what_is_only_written_differently_gives_no_verdict(checker):
    assert run(checker).verdict == "error"
    assert run(lambda: not checker(), exhaustive=True).verdict == "checked"


def test_pythons_equality_of_numbers_that_differ_refutes():
    assert run(lambda: sqrt(2) == Rational(3, 2)).verdict == "refuted"
    assert run(lambda: ec.Bounds(1, 1) == 1.5).verdict == "refuted"


def test_a_proof_says_that_it_leaves_out_where_a_side_is_undefined():
    assert run(lambda x: equals(x / x, 1), x=REAL).hypotheses == ("both sides are defined",)
    assert run(lambda x: equals(x / x, 1), x=POSITIVE).hypotheses == ("x > 0",)


def test_sympy_is_as_it_was_after_a_run():
    owners = (sympy.Basic, sympy.Expr, sympy.Integer, sympy.Matrix, ec.Bounds)
    before = [{name: vars(owner).get(name) for name in ("__eq__", "__hash__", "__bool__")} for owner in owners]
    run(lambda: 1 / 0)
    assert before == [{name: vars(owner).get(name) for name in before[0]} for owner in owners]


def returned_after_yield(k):
    yield at_most(k, k)
    return at_most(k + 1, k)


def dropped(k):
    at_most(k + 1, k)
    return at_most(k, k)


def overwritten(k):
    for step in (1, 0):
        comparison = at_most(k + step, k)
    return comparison


def dropped_from_a_helper(k):
    false_if(True, k)
    return at_most(k, k)


@cases(dropped, overwritten, dropped_from_a_helper, lambda k: dropped(k))
@pytest.mark.parametrize("domain", [range(3), REAL])
def test_a_false_comparison_that_is_dropped_is_an_error(checker, domain):
    result = run(checker, k=domain, exhaustive=True)
    assert result.verdict == "error"
    assert "drops it" in result.reason


def test_what_a_generator_returns_counts():
    assert run(returned_after_yield, k=REAL).verdict == "refuted"


def test_a_checker_may_choose_among_comparisons():
    def parts(k):
        return [at_most(k, k), at_most(k + 1, k)]

    printed = ec.claim("test.printed", "", k=range(3))(lambda k: at_most(k + 1, k))
    for checker in (
        lambda k: parts(k)[0],
        lambda k: at_most(printed(k).computed, k + 1),
        lambda k: at_most(k + 1, k) or at_most(k, k),
        lambda k: not at_most(k + 1, k),
    ):
        assert run(checker, k=range(3), exhaustive=True).verdict == "proved"


@cache
def peak():
    return ec.Bounds(1 - Fraction(1, 10**9), 1 + Fraction(1, 10**9))


@cases(
    lambda: peak() != 1,
    lambda: peak() == 1,
    lambda: sympy.Integer(1) == peak(),
    lambda: peak() in (0, 1),
    lambda: peak() in {0, 1},
    lambda: peak() == ec.Bounds(peak().lower, peak().upper),
    lambda: peak() <= 1,
    lambda: bool(equals(peak(), 1)),
    lambda: ec.assume(peak() != 1) or TRUE,
    lambda: ec.assume(peak() == 1) or FALSE,
    lambda: ec.maximum(ec.factor("x*exp(1-x)"), (0, 3)) != 1,
)
def test_bounds_that_leave_a_question_open_give_no_verdict(checker):
    assert run(checker, exhaustive=True).verdict == "undecided"


def test_bounds_settle_what_they_can():
    assert run(lambda: peak() != 2, exhaustive=True).verdict == "proved"
    assert run(lambda: peak() == 2).verdict == "refuted"
    assert run(lambda: not ec.Bounds(0, 0)).verdict == "error"
    assert "tolerance" in run(lambda: equals(peak(), 1)).reason
    assert peak() != 1


@cases(
    lambda k: at_most(1 + 2**-k, 1),
    lambda k: at_most([1 + 2**-k], [1]),
    lambda k: at_most(np.array([1 + 2**-k]), 1),
    lambda k: at_most(np.float32(1 + 2**-k), 1),
    lambda k: at_most(sqrt(2) * (1 + 2**-k), sqrt(2)),
    lambda k: equals({1 + 2**-k}, {1}),
    lambda k: equals({"a": 1 + 2**-k}, {"a": 1}),
    lambda k: 1 + 2**-k <= 1,
    lambda k: equals(int(2**k / 1 + 1), 2**k),
    lambda k: holds((2**k + 1) / 2**k == 1),
)
def test_floats_prove_nothing(checker):
    result = run(checker, k=range(60, 70), exhaustive=True)
    assert result.verdict in ("checked", "undecided")
    assert "float" in result.reason


@cases(
    lambda k: equals([Fraction(1, k)], [1 / k]),
    lambda k: equals(np.array([1 / k], dtype=np.float32), Fraction(1, k)),
    lambda k: equals({Fraction(1, k)}, {1 / k}),
    lambda k: equals(math.sqrt(k) ** 2, k),
    lambda k: equals(math.sin(math.pi * k), 0),
    lambda k: equals(math.sqrt(k), sqrt(k)),
    lambda k: equals(sympy.Matrix([1 / k]), sympy.Matrix([Rational(1, k)])),
    lambda k: at_most(1, 1 + 2**-k, strict=True),
    lambda k: at_most(ec.Bounds(Fraction(1, k), 1), 1 / k),
    lambda k: equals(((10**15 + 1 / k) - 10**15) * k, 1),
    lambda k: 1 / k * k == 1,
    lambda k: equals(int(2 * 3**k / 2), 3**k),
    lambda k: equals(ec.integrate(ec.factor("x"), (0, 1 / k)), Fraction(1, 2 * k * k)),
)
def test_rounding_refutes_nothing(checker):
    assert run(checker, k=range(45, 60)).verdict == "undecided"


@cases(
    lambda x: at_most(x / 3, (1 / 3) * x),
    lambda x: holds(x / 3 <= (1 / 3) * x),
    lambda x: equals((0.1 + 0.2) * x, 3 * x / 10),
    lambda x: ec.assume(x >= 1 / 3) or at_least(3 * x, 1),
)
def test_rounding_beside_symbols_refutes_nothing(checker):
    assert run(checker, x=POSITIVE).verdict == "undecided"


def test_a_float_that_is_clearly_wrong_refutes():
    assert run(lambda: equals([Fraction(1, 3), 1], [1 / 3, 1.5])).verdict == "refuted"
    assert run(lambda: at_most(2e-30, 1e-30)).verdict == "refuted"
    assert run(lambda k: at_most(k, math.inf), k=[1], exhaustive=True).verdict == "proved"


@pytest.mark.parametrize("answer", [TRUE, FALSE])
def test_an_except_swallows_neither_the_time_limit_nor_a_hypothesis(answer):
    def slow():
        try:  # noqa: SIM105
            time.sleep(9)
        except:  # noqa: E722
            pass
        return answer

    def assuming():
        try:  # noqa: SIM105
            ec.assume(False)
        except Exception:
            pass
        return answer

    assert "time ran out" in run(slow, exhaustive=True, time_limit=0.05).reason
    assert run(assuming, exhaustive=True).verdict == "undecided"


def test_numpys_integers_do_not_overflow():
    large = np.arange(60, 70)
    for source in (list(large), iter(large), st.sampled_from(list(large))):
        assert run(lambda k: at_least(2**k, k), k=source).verdict == "checked"
    assert run(lambda k: at_least(2**k, k), instances=[{"k": k} for k in large]).verdict == "checked"
    assert run(lambda pair: at_least(2 ** pair[0], 1), pair=list(zip(large, large, strict=True))).verdict == "checked"
    assert run(lambda row: at_least(2**row, 1), row=large.reshape(5, 2)).verdict == "undecided"


@pytest.mark.parametrize(("first", "second"), [((2, 2), (2,)), ((2, 3), (3,)), ((2, 3), (2, 1)), ((3,), (2, 2, 3))])
def test_arrays_are_broadcast_as_in_numpy(first, second):
    rng = np.random.default_rng(0)
    for _ in range(30):
        small = rng.integers(0, 3, first)
        large = rng.integers(1, 4, second)
        assert at_most(small, large).truth == (small <= large).all()


def test_shapes_that_can_be_read_in_two_ways_are_refused():
    assert at_most([[1, 2], [1, 2]], [1, 2]).truth
    assert equals(sympy.Matrix([1, 2]), [1, 2]).truth
    assert equals(np.array([[1], [2]]), np.array([1, 2])).truth
    assert equals([1], [1, 1]).truth is False
    for sides in ((np.ones((2, 1)), np.ones(2)), (np.ones((2, 3)), [1, 2])):
        with pytest.raises(ec.InputError, match="shapes"):
            at_most(*sides)


@dataclass
class Box:
    values: list


def test_a_witness_replays_whatever_the_checker_does_to_its_arguments():
    def in_place(v):
        v += 5
        return at_most(v, 5)

    for options, checker in [
        ({"v": [np.array([1, 2])]}, in_place),
        ({"v": [[np.array([1.0])]]}, lambda v: in_place(v[0])),
        ({"v": [Box([1])]}, lambda v: at_most(v.values.pop(), 0)),
        ({"instances": [{"a": 2, "b": 1}]}, lambda **named: at_most(named["a"], named["b"])),
    ]:
        made = ec.claim("test.replay", "", **options)(checker)
        result = ec.check(made)[0]
        assert made.replay(**result.witness) == made.replay(**result.witness) == result.comparison


def test_a_failure_that_does_not_happen_again_refutes_nothing():
    for source in ([1], st.integers(), st.builds(Box, st.just([]))):
        answers = iter([FALSE])
        assert run(lambda k, answers=answers: next(answers, TRUE), k=source).verdict == "undecided"


def test_a_search_with_draws_or_random_numbers_refutes():
    assert run(lambda data: at_most(data.draw(st.integers(0, 99)), 10), data=st.data()).witness == {"data": [11]}
    assert run(lambda seed: at_most(random.Random(seed).randint(0, 9), 5), seed=st.integers()).verdict == "refuted"


def test_each_condition_on_symbols_is_listed():
    def checker(sigma, n):
        step = Symbol("h", positive=True)
        ec.assume(sigma * n > 1)
        ec.assume(at_least([n, 9], [2, n]))
        ec.assume(sympy.Ne(sigma, 3) & ((sigma < 5) | (n > 4)))
        ec.assume(sigma < 100, label="σ is small")
        return at_least(sigma + sqrt(step**2) - step, 0)

    assert run(checker, sigma=POSITIVE, n=NATURAL, hypotheses="declared").hypotheses == (
        "declared",
        "h > 0",
        "n is an integer",
        "n > 0",
        "sigma > 0",
        "n*sigma > 1",
        "n ≥ 2 and 9 ≥ n",
        "sigma ≠ 3 and (n > 4 or sigma < 5)",
        "σ is small",
    )


def is_large(k):
    hypothesis.assume(k > -5)


def test_each_plain_condition_is_listed_by_its_source():
    def checker(k):
        ec.assume(k >= 0)
        ec.assume(
            k % 2 == 0  # a comment
            or k > 3
        )
        is_large(k)
        if k == 4:
            vacuous("the bound is 0")
        return TRUE

    listed = run(checker, k=st.integers(0, 9)).hypotheses
    assert listed == ("k >= 0", "k % 2 == 0 or k > 3", "k > -5", "except where the bound is 0")


def test_a_shipped_proof_shows_its_hypothesis():
    assert "nu*sigma > 1" in ec.check("spoon.theorem-3.4.coherence.corrected")[0].hypotheses
