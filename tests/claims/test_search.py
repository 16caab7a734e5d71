import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import count, product

import numpy as np
import pytest
import sympy
from hypothesis import strategies as st
from hypothesis.errors import UnsatisfiedAssumption

import exactcomp as ec
from exactcomp.claims import undecided, up_to_constant, vacuous
from tests.claims.verdicts import run


def recording(calls):
    return lambda **arguments: calls.append(arguments) or True


def test_lists_are_tried_in_full_after_the_fixed_instances_and_each_once():
    calls = []
    result = run(recording(calls), a=range(3), b=["u", "v"], instances=[{"b": "v", "a": 2}, {"a": 7, "b": "w"}])
    tried = [(call["a"], call["b"]) for call in calls]
    assert tried == [(2, "v"), (7, "w"), *list(product(range(3), "uv"))[:-1]]
    assert (result.verdict, result.instances) == ("checked", 7)


def test_every_listed_value_is_searched():
    result = run(lambda k, x: k != 77 or x == 0, k=range(100), x=st.integers(0, 1000))
    assert result.witness == {"k": 77, "x": 1}


@pytest.mark.parametrize("seed", range(3))
def test_a_counterexample_is_shrunk(seed):
    result = run(lambda k: ec.at_most(k, 36), k=st.integers(1, 200), check={"seed": seed})
    assert (result.verdict, result.witness, result.computed, result.claimed) == ("refuted", {"k": 37}, 37, 36)
    assert not result.ok


def test_the_instances_depend_on_the_seed_and_effort_alone(tmp_path, monkeypatch):
    def drawn(**options):
        calls = []
        run(recording(calls), k=st.integers(0, 10**9), check=options)
        return calls

    before = drawn(seed=1)
    (tmp_path / "full_of_literals.py").write_text(f"NUMBERS = {list(range(10**6, 10**6 + 99))}")
    monkeypatch.syspath_prepend(tmp_path)
    __import__("full_of_literals")
    assert drawn(seed=1) == before != drawn(seed=2)
    assert len(drawn(effort=3)) > 2.5 * len(before)


def test_only_exhaustion_proves():
    def checker(k=1):
        return ec.at_most(k, 5)

    assert run(checker, k=range(5), exhaustive=True).verdict == "proved"
    assert run(checker, instances=[{"k": 2}], exhaustive=True).verdict == "proved"
    assert run(checker, k=range(5)).verdict == "checked"
    assert run(checker).verdict == "checked"
    assert run(checker, k=st.integers(0, 4), exhaustive=True).verdict == "checked"


def test_exhaustion_does_not_prove_past_a_hypothesis_in_doubt():
    def checker(k):
        ec.assume(ec.at_most(ec.Bounds(0, k), 1))
        return k < 2

    assert run(checker, k=range(4), exhaustive=True).verdict == "checked"


def test_instances_that_miss_a_hypothesis_or_say_nothing_are_not_counted():
    def checker(k):
        ec.assume(k % 2 == 0)
        if k < 4:
            vacuous("too small")
        return k >= 4

    result = run(checker, k=range(10))
    assert (result.verdict, result.instances, result.skipped) == ("checked", 3, 7)
    for source in (range(4), st.integers(0, 3), []):
        assert run(checker, k=source, exhaustive=True).verdict == "undecided"
    assert run(list).verdict == run(lambda: ec.equals([], [])).verdict == "undecided"


def test_an_open_instance_leaves_the_claim_undecided_unless_another_refutes_it():
    assert run(lambda k: ec.at_most(ec.Bounds(k - 1, k), 2), k=range(4)).verdict == "undecided"
    assert run(lambda k: ec.at_most(ec.Bounds(k - 1, k), 2), k=range(9)).witness == {"k": 4}
    assert run(lambda k: k < 2 or undecided("no construction"), k=range(4)).reason == "no construction"


def test_the_failing_comparison_of_several_is_reported():
    def checker(k):
        yield ec.at_most(ec.Bounds(0, 9), 5)
        yield ec.at_least(3, k, label="second")

    assert str(run(checker, k=range(9)).comparison) == "second: 3 ≥ 4"


def test_the_tightest_instance_is_kept():
    result = run(lambda k: ec.at_most(k * (6 - k), 10), k=range(7))
    assert (result.tightest, result.computed, result.margin) == ({"k": 3}, 9, pytest.approx(0.1))


def test_against_zero_the_tightest_instance_is_the_nearest():
    assert run(lambda k: ec.at_most(Fraction(k - 9, 7), 0), k=[1, 8, 3]).tightest == {"k": 8}
    reached = run(lambda k: ec.at_most(k - 5, 0), k=range(6))
    assert (reached.tightest, reached.margin) == ({"k": 5}, 0)
    assert run(lambda k: ec.at_most(k, 2 * k), k=range(3)).tightest == {"k": 1}


def test_the_entries_of_an_array_do_not_overflow():
    assert run(lambda k: ec.at_least(2**k, k), k=np.arange(70)).verdict == "checked"


def test_an_endless_source_is_refused():
    with pytest.raises(ec.LimitError, match="k gives over"):
        run(lambda k: True, k=count())


def test_a_search_tries_every_value_of_a_short_range():
    assert run(lambda k: True, k=st.integers(1, 90)).instances == 90


@pytest.mark.parametrize(
    ("strategy", "is_allowed"),
    [
        (st.floats(0, 1, exclude_min=True), lambda x: 0 < x <= 1),
        (st.floats(max_value=-0.0, width=32, allow_infinity=False), lambda x: -1e39 < x <= 0),
        (st.integers(max_value=-1000), lambda k: k <= -1000),
        (st.integers(5, 10**30), lambda k: 5 <= k <= 10**30),
        (st.text("ab", min_size=2, max_size=9), lambda s: 2 <= len(s) <= 9 and set(s) <= {"a", "b"}),
        (st.binary(max_size=3), lambda s: len(s) <= 3),
    ],
)
def test_a_search_draws_many_values_and_only_those_of_its_strategy(strategy, is_allowed):
    result = run(lambda value: is_allowed(value), value=strategy, examples=50)
    assert result.verdict == "checked"
    assert result.instances > 35


def test_an_unnamed_constant_is_measured_and_never_refuted():
    def checker(n, power=2):
        return up_to_constant(3 * n**2 + n, n**power, cap=5)

    result = run(checker, n=range(1, 9), mutant={"power": 1}, check={"self_test": True})
    assert (result.verdict, result.constant, result.ok) == ("checked", 4, True)
    assert run(checker, n=range(1, 9), power=[1]).verdict == "undecided"


@pytest.mark.parametrize(
    ("checker", "reason"),
    [
        (lambda k: 1 // (k < 9) == 1, "ZeroDivisionError"),
        (lambda k: None, "returned None"),
        (lambda k: sys.exit(0), "Exit"),
    ],
)
def test_a_checker_that_raises_is_an_error(checker, reason):
    result = run(checker, k=st.integers(0, 99), erratum="false")
    assert (result.verdict, result.ok) == ("error", False)
    assert reason in result.reason


def test_a_checker_that_overruns_is_stopped_in_any_thread():
    def spin(k):
        while True:
            try:  # noqa: SIM105
                time.sleep(0.001)
            except Exception:
                pass

    assert "time ran out" in run(spin, k=st.integers(), time_limit=0.2).reason
    assert "time ran out" in run(lambda: time.sleep(99), check={"time_limit": 0.1}).reason
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(run, spin, k=[1], time_limit=0.1).result(30).verdict == "undecided"


def test_a_witness_is_as_it_was_before_the_checker_changed_it():
    assert run(lambda values: values.pop() < 0, values=[[1, 2]]).witness == {"values": [1, 2]}


def test_an_erratum_is_expected_to_be_refuted():
    assert run(lambda: False, erratum="proof step").ok
    assert not run(lambda: True, erratum="typo").ok


def test_self_test():
    def checker(k, slack=0):
        return ec.at_most(k, 3 + slack)

    def passes(mutant):
        return run(checker, k=range(4), mutant=mutant, check={"self_test": True}).ok

    assert "the mutant is refuted at k = 3" in repr(
        run(checker, k=range(4), mutant={"slack": -1}, check={"self_test": True})
    )
    assert passes({"slack": -1})
    assert passes(lambda k: ec.at_most(k, 2))
    assert passes(None)
    assert not passes([{"slack": -1}, {"slack": 1}])
    assert not passes(lambda k: 1 / 0)


@pytest.mark.parametrize(
    "value",
    [Fraction(-1, 3), 7**6000, sympy.sqrt(2) / 3, [(1,), {"a": {2.5}}], "it's\n"],
    ids=lambda v: type(v).__name__,
)
def test_the_replay_runs_the_witness(value, capsys):
    seen = []

    def checker(x):
        seen.append(x)
        return ec.at_most(2, 1)

    made = ec.claim("test.replay", "", x=[value])(checker)
    result = ec.check(made)[0]
    exec(result.replay, {"checker": made})
    assert capsys.readouterr().out == "Comparison(2 ≤ 1 is false)\n"
    assert seen == [value] * 3
    assert type(seen[2]) is type(value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 3}, "k is 3"),
        ({"j": [1]}, "missing a required argument"),
        ({"k": [1], "erratum": "wrong"}, "erratum is 'wrong'"),
        ({"k": [1], "mutant": {"c": 1}}, "the mutant"),
        ({"k": [1], "mutant": {"k": 1}}, "the mutant"),
        ({"k": [1], "check": {"effort": 0}}, "effort is 0"),
        ({"k": [1], "check": {"time_limit": 0}}, "time_limit is 0"),
        ({"k": [1], "check": {"executor": 2}}, "executor is 2"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ec.InputError, match=message):
        run(lambda k: True, **options)


def test_an_instance_that_hypothesis_rejects_is_not_counted():
    def checker(k):
        if k < 2:
            raise UnsatisfiedAssumption
        return ec.at_least(k, 2)

    result = run(checker, k=range(5))
    assert (result.verdict, result.instances, result.skipped) == ("checked", 3, 2)


def test_a_refutation_by_rounding_says_so():
    assert "Fraction(1, 3)" in run(lambda: ec.equals(Fraction(1, 3), 1 / 3)).reason
    assert run(lambda: ec.equals(Fraction(1, 3), 0.3)).reason == ""
    assert run(lambda: ec.equals(Fraction(1, 3), Fraction(1 / 3))).reason == ""


def test_a_function_in_a_witness_shows_its_formula():
    functions = st.integers(1, 9).map(lambda k: ec.factor(f"{k}*x"))
    result = run(lambda f: ec.at_most(f(1), 2), f=functions)
    assert ("witness", "f = (x ↦ 3*x)") in result.evidence()
    assert result.to_json()["witness"] == {"f": "(x ↦ 3*x)"}
    deep = ec.compose(*[ec.factor("Abs(x) - 1")] * 1000)
    assert "1000 factor" in repr(run(lambda f: False, f=[deep]))


def test_the_scope_gives_a_nested_strategy_in_full():
    strategy = st.lists(st.fractions(0, 1, max_denominator=8), min_size=2, max_size=6)
    assert run(lambda v: True, v=strategy, examples=1).scope == f"v sampled from {strategy!r}"


def test_one_checker_cannot_have_one_id_twice():
    def checker(k):
        return k == 1

    with pytest.raises(ec.InputError, match="two claims"):
        ec.check([ec.claim("test.twice", "k = 1", k=[k])(checker) for k in (1, 2)])
