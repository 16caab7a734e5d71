"""The witnesses of the transport errata: the values that the docs print, and how small they are."""

import pytest
import sympy
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen import corollary_4_5, lemma_6_6, remark_3_2, remark_3_3
from proofs_checks.dahmen.shared.deviations import deviation
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, AffineField
from proofs_checks.dahmen.shared.fields import CLAMP, FIELDS, clamp, field, wave
from proofs_checks.dahmen.shared.picard import PATHS, polyline
from proofs_checks.dahmen.shared.quadrature import midpoint_growth, quadrature


@pytest.mark.parametrize(
    ("id", "computed", "claimed"),
    [
        ("eq-3.8", "1", "2"),
        ("remark-3.2.eq-3.15", "2", "1"),
        ("remark-3.2.eq-3.15.second-factor", "3", "2"),
        ("eq-3.23", "5/4", "1/4"),
        ("lemma-6.2.eq-6.21", "1/4", "1/8"),
        ("lemma-6.5.eq-6.47", "1/3", "5/16"),
        ("remark-6.4", "4", "1"),
        ("lemma-6.6.eq-6.55.factorial", "1/8388608", "1/10321920"),
        ("lemma-6.7.eq-6.85", "1/4", "1/32"),
        ("eq-6.98", "1/3", "1/4"),
        ("eq-6.122", "13/64", "7/256"),
        ("eq-6.122.quadrature", "17/32", "7/16"),
    ],
)
def test_witness_values(id, computed, claimed):
    result = ec.check(f"dahmen.{id}")[0]
    assert (result.verdict, result.computed, result.claimed) == ("refuted", Rational(computed), Rational(claimed))


def test_the_witness_against_6_56_is_the_least_of_its_family():
    assert midpoint_growth(48 * field(clamp("48*x1")).step, 1) < sympy.sqrt(sympy.E)
    a, q, k = lemma_6_6.IN_X.values()
    assert all(lemma_6_6.growth(a, q, k - 1))
    assert not all(lemma_6_6.growth(a, q, k))


def test_the_factorial_first_fails_at_the_eighth_iterate():
    assert [bool(lemma_6_6.decay(CLAMP, 1, k, PATHS[2], ("1", "1"))) for k in range(1, 9)] == [True] * 7 + [False]


def test_milder_fields_meet_3_17():
    assert remark_3_3.constants_below_norm([clamp("x")] * 2)


def test_the_witness_against_4_12_needs_no_choice_of_growth_function():
    result = ec.check("dahmen.corollary-4.5.eq-4.12")[0]
    assert (result.verdict, result.computed.lower, result.claimed) == ("refuted", Rational(5, 2), sympy.sqrt(sympy.E))


@pytest.mark.parametrize("text", [*FIELDS, *(AffineField(terms).text for terms in EXPANSIONS)])
def test_the_constants_of_each_field_hold_on_the_whole_space(text):
    assert field(text).repeats_beyond_window


@pytest.mark.parametrize(
    "profile",
    [f"{clamp('x1/4')} + Max(0, x1 - 20)", f"{clamp('x1/4')} + Min(0, x1 + 20)", clamp("x1/9"), "Max(0, t - 9)"],
)
def test_a_witness_that_changes_beyond_the_window_refutes_nothing(profile):
    assert not field(profile).repeats_beyond_window
    for checker in (remark_3_2.compositional_norm, corollary_4_5.field_norm):
        claim = ec.claim("test.changed-witness", "x", instances=[{"terms": [("1", profile)]}])(checker.checker)
        assert ec.check(claim)[0].verdict == "undecided"


def test_the_midpoint_rule_of_lemma_6_4_needs_a_field_that_is_slow_in_time():
    a = field(wave("8*t"))
    error = deviation(a, quadrature(a, 1, "midpoint"), polyline(["0"], a.step, 1), a.parameter(0))
    assert a.time_lipschitz > a.lipschitz
    assert error > (1 + a.speed) * a.lipschitz * a.step**2 / 2
