"""The witnesses of the transport errata: the values that the docs print, and how small they are."""

import pytest
import sympy
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen import lemma_6_6, lemma_6_8, remark_3_3, theorem_4_1
from proofs_checks.dahmen.shared import rates
from proofs_checks.dahmen.shared.deviations import deviation
from proofs_checks.dahmen.shared.fields import CLAMP, clamp, field, wave
from proofs_checks.dahmen.shared.picard import PATHS, polyline
from proofs_checks.dahmen.shared.quadrature import midpoint_growth, quadrature


@pytest.mark.parametrize(
    ("id", "computed", "claimed"),
    [
        ("eq-3.8", "1", "2"),
        ("remark-3.2.eq-3.15", "2", "1"),
        ("remark-3.2.eq-3.15.second-factor", "3", "2"),
        ("eq-3.23", "5/4", "1/4"),
        ("eq-3.23.times", "5/4", "3/2"),
        ("theorem-4.1", "9/2", "4"),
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


def test_milder_fields_meet_3_17_and_4_1():
    assert remark_3_3.constants_below_norm([clamp("x")] * 2)
    assert theorem_4_1.growth_rate(2)


def test_the_witness_against_corollary_4_5_needs_no_choice_of_growth_function():
    result = ec.check("dahmen.corollary-4.5")[0]
    assert (result.verdict, result.computed.lower, result.claimed) == ("refuted", Rational(5, 2), sympy.sqrt(sympy.E))


@pytest.mark.parametrize("c3", [1, 2, 3])
def test_the_slopes_against_6_104_are_the_geometric_series_of_the_proof(c3):
    kappa = Rational(15, 16) * c3
    assert lemma_6_8.any_constant(c3).computed == 1 + kappa * sum((kappa / 2) ** power for power in range(4 * c3))


def test_an_inversion_sees_a_wrong_constant_factor():
    alpha = sympy.Symbol("alpha", positive=True)
    assert ec.equals(*rates.inversion(alpha * rates.size, rates.accuracy / alpha))
    computed, claimed = rates.inversion(rates.size, rates.accuracy / alpha)
    assert computed != claimed


def test_the_midpoint_rule_of_lemma_6_4_needs_a_field_that_is_slow_in_time():
    a = field(wave("8*t"))
    error = deviation(a, quadrature(a, 1, "midpoint"), polyline(["0"], a.step, 1), a.parameter(0))
    assert a.time_lipschitz > a.lipschitz
    assert error > (1 + a.speed) * a.lipschitz * a.step**2 / 2
