"""The rate checks of section 4 notice spoiled constructions, and what they compute with is right."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen import (
    corollary_4_3,
    corollary_4_5,
    remark_4_8,
    theorem_4_1,
    theorem_4_2,
    theorem_4_6,
    theorem_4_7,
)
from proofs_checks.dahmen.shared.fields import AUTONOMOUS, field, wave
from proofs_checks.dahmen.shared.rates import bounded_growth
from proofs_checks.dahmen.shared.schedules import approximation, approximation_values, ceiling, schedule
from proofs_checks.dahmen.shared.series import Setting, algebraic, exponential, reference


def exceeds_a_cap(comparisons):
    return any(found.cap is not None and found.constant > found.cap for found in comparisons)


@pytest.mark.parametrize(
    ("sizes", "grows"),
    [
        ([10**9] * 4, False),
        ([1000, 100, 10, 1], False),
        ([2, 3, 2, 3], False),
        ([Rational(k, 10**9) for k in (2, 3, 4, 5)], True),
        ([1000, 1, 2, 3], True),
        ([1, 3, 1, 1], True),
    ],
)
def test_growth_is_judged_whatever_the_constant(sizes, grows):
    comparisons = bounded_growth("n", {n: (size * sympy.E**n, sympy.E**n) for n, size in enumerate(sizes)})
    assert exceeds_a_cap(comparisons) == grows
    assert comparisons[0].constant == max(sizes)


BUILDERS = {name: getattr(ec.transport, name) for name in ("characteristics", "solution")}


def larger(factor):
    def spoiled(build, problem, eps):
        network = build(problem, eps)
        weights = int(network.weights * factor(problem, eps))
        return SimpleNamespace(composition=network.composition, error_bound=network.error_bound, weights=weights)

    return spoiled


def built_for(tolerance):
    return lambda build, problem, eps: replace(build(problem, tolerance(eps)), error_bound=eps)


# The quantity whose sweep must show each flaw, and the flaw.
FLAWS = {
    "exponential in m": ("m", larger(lambda problem, eps: 4**problem.dimension)),
    "exponential in d_y": ("d_y", larger(lambda problem, eps: 1.1 ** (problem.field.input_size - 2))),
    "a worse order": ("ε", larger(lambda problem, eps: float(eps) ** -0.5)),
    "coarser": ("m", built_for(lambda eps: 10 * eps)),
    "coarser for small ε only": ("m", built_for(lambda eps: 10 * eps if eps < Rational(1, 20) else eps)),
    "one scheme for every ε": ("ε", built_for(lambda eps: Rational(1, 5))),
}


@pytest.mark.parametrize(
    "claim",
    [
        theorem_4_1.inheritance,
        theorem_4_2.networks,
        corollary_4_3.convergence,
        corollary_4_5.rates,
        theorem_4_6.networks,
        theorem_4_7.solution,
        remark_4_8.exponential_data,
    ],
    ids=lambda claim: claim.id,
)
def test_a_result_notices_a_spoiled_builder_after_a_sound_run(claim, monkeypatch):
    assert not exceeds_a_cap(claim("m"))
    for flaw, (quantity, spoiled) in FLAWS.items():
        for name, build in BUILDERS.items():
            monkeypatch.setattr(ec.transport, name, partial(spoiled, build))
        sweep = next(sweep for sweep in claim.lists["sweep"] if sweep.startswith(quantity))
        assert exceeds_a_cap(claim(sweep)), flaw


@pytest.mark.parametrize(
    ("id", "name", "formula"),
    [
        ("theorem-4.6.whole-space", "a", f"y1*Min({wave('x1')}, Max(0, 6 - Abs(x1)))"),
        ("theorem-4.6.whole-space", "a", f"y1*Min({wave('x1')}, Max(0, x1 + 1000000))"),
        ("theorem-4.7.unbounded-source", "source", f"Min({wave('x')}, Max(0, 6 - Abs(x)))"),
    ],
)
def test_a_datum_that_is_periodic_only_nearby_bounds_no_error(id, name, formula):
    claim = replace(ec.claims.find(f"dahmen.{id}"), instances=[{name: formula, "eps": "1/4"}])
    assert ec.check(claim)[0].verdict == "undecided"


@pytest.mark.parametrize("growth", [algebraic(2), algebraic(Rational(3, 2), 64), exponential(Rational(1, 4))])
def test_a_series_is_cut_where_its_tail_is_small_and_not_much_later(growth):
    coefficients = growth.coefficients(Rational(1, 1000))
    assert min(coefficients) > 0
    assert Rational(1, 2000) < 1 - sum(coefficients) <= Rational(1, 1000)


@pytest.mark.parametrize("profile", ["sine", "clamp", "rough"])
@pytest.mark.parametrize("growths", [{}, {"field_growth": algebraic(2)}, {"data_growth": exponential(1)}])
def test_the_two_forms_of_a_series_agree_and_keep_its_constants(profile, growths):
    setting = Setting(Rational(1, 20), 3, 2, speed=Rational(2), slope=Rational(3), profile=profile, **growths)
    problem = setting.problem()
    points = ec.transport.sample(problem, 20, rng=0)
    t, x, y = np.split(points, [1, 3], axis=1)
    series = setting.field(setting.tail)
    assert problem.field.evaluate(points) == pytest.approx(series(t, x, y))
    assert np.abs(series(t, x, y)).max() <= setting.speed
    assert np.abs(series(t, x + 1e-4, y) - series(t, x, y)).max() <= 1.001e-4 * setting.slope
    integrate = ec.transport.reference_solution if setting.data_growth else ec.transport.reference_characteristics
    allowed = float(setting.eps) / (2 if setting.is_truncated else 50)
    assert reference(setting, points) == pytest.approx(integrate(problem, points, 1e-6), abs=allowed)


@pytest.mark.parametrize("text", AUTONOMOUS[2::2])
def test_the_scheme_in_floats_is_the_exact_one(text):
    a = field(text)
    eps = Rational(1, 4)
    plan = schedule(a.speed, a.norm, 2 * a.step, eps)
    x = np.array([[0.25]])
    y = np.ones((1, a.parameter_count))
    found = approximation_values(lambda *columns: a.function.evaluate(np.hstack(columns)), plan, 2 * a.step, x, y)
    assert found[0, 0] == pytest.approx(float(approximation(a, eps, 2, 2 * a.step)("1/4", *a.parameter(1))), abs=1e-13)


def test_ceilings():
    assert [ceiling(number) for number in (Rational(3), Rational(10, 3), sympy.E, -sympy.E)] == [3, 4, 3, -2]
