"""The objects that the transport checkers compute, against plain numerical and rational oracles."""

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid, solve_ivp
from sympy import Rational

import exactcomp as ec
from exactcomp.claims.instance import NotCounted
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, AffineField
from proofs_checks.dahmen.shared.fields import AUTONOMOUS, CLAMP, FIELDS, SHEAR, SWINGING, WINDOW, field, vector
from proofs_checks.dahmen.shared.flows import flow
from proofs_checks.dahmen.shared.picard import apply_once, concatenate, iterate_from_path, polyline
from proofs_checks.dahmen.shared.quadrature import cell_function, concatenation, quadrature, ramp
from proofs_checks.dahmen.shared.schedules import cell_count, iterations, macro_steps
from tests.examples import examples

numbers = st.fractions(-1, 1, max_denominator=12).map(Rational)
paths = st.lists(numbers.map(lambda value: 2 * value), min_size=2, max_size=4)
few = examples(1 / 2)


def floats(values):
    return np.array(values, dtype=float)


def numerical_picard(a, x, times, path, y, count):
    for _ in range(count):
        speeds = a.function.evaluate(np.column_stack([times, path, np.tile(floats(y), (len(times), 1))]))
        path = floats(x) + cumulative_trapezoid(speeds, times, axis=0, initial=0)
    return path


@few
@given(st.sampled_from(FIELDS), numbers, numbers, paths, st.integers(1, 4))
def test_picard_iterates_agree_with_the_trapezoidal_rule(text, x, y, values, count):
    a = field(text)
    x, y = a.point(x / 8), a.parameter(y)
    times = np.linspace(0, float(a.step), 6001)
    expected = numerical_picard(a, x, times, polyline(values, a.step, a.dimension).evaluate(times), y, count)
    try:
        curve = iterate_from_path(a, x, values, y, count)
    except NotCounted:  # a kink at an irrational time
        reject()
    assert floats([curve(a.step / 2), curve(a.step)]) == pytest.approx(expected[[3000, 6000]], abs=1e-6)


@few
@given(st.sampled_from(FIELDS), numbers, numbers, paths)
def test_one_iterate_is_the_engines_integral(text, x, y, values):
    a = field(text)
    x, y, times = a.point(x), a.parameter(y), (a.step / 3, a.step)
    by_engine = apply_once(a, x, polyline(values, a.step, a.dimension), y, times)
    assert by_engine == [iterate_from_path(a, x, values, y, 1)(t) for t in times]


def test_a_kink_at_an_irrational_time_makes_the_instance_vacuous():
    @ec.claim("test.irrational", "x", instances=[{"count": 2}])
    def crossing(count):
        a = field(CLAMP)
        return ec.at_most(iterate_from_path(a, a.point("9/10"), ["0", "1"], a.parameter(0), count)(a.step), 9)

    assert ec.check(crossing)[0].verdict == "undecided"


def test_concatenation_follows_a_field_that_depends_on_time():
    a = field(SHEAR)
    t = 5 * a.step / 2
    assert concatenate(a, a.point(0), a.parameter(1), 2, t) == (t**3 / 6, t**2 / 2)


@few
@given(st.sampled_from(AUTONOMOUS), numbers, numbers, st.sampled_from(["1/8", "1", "2"]))
def test_exact_characteristics_agree_with_scipy(text, x, y, t):
    a = field(text)
    y = a.parameter(y)

    def speed(time, z):
        return a.function.evaluate([[time, z[0], *floats(y)]])[0]

    expected = solve_ivp(speed, (0, float(Rational(t))), [float(x)], rtol=1e-9, atol=1e-11).y[0, -1]
    assert float(flow(a, (x,), y, Rational(t))[0]) == pytest.approx(expected, abs=1e-5)


def plain_iterate(a, x, nodes, y, count, t, start=0):
    """(6.34) with midpoint values, as a loop."""
    width = a.step / len(nodes)
    cells = [(start + i * width, start + (i + 1) * width) for i in range(len(nodes))]
    for _ in range(count):
        speeds = [vector(a.function(sum(cell) / 2, *z, *y)) for cell, z in zip(cells, nodes, strict=True)]
        values = [
            tuple(
                x[k] + sum(ramp(*cell)(s) * v[k] for cell, v in zip(cells, speeds, strict=True)) for k in range(len(x))
            )
            for s in [*(sum(cell) / 2 for cell in cells), t]
        ]
        nodes = values[:-1]
    return values[-1]


@few
@given(st.sampled_from(FIELDS), numbers, numbers, paths, st.integers(1, 4), numbers)
def test_pointwise_iterates_agree_with_a_plain_loop(text, x, y, values, count, time):
    a = field(text)
    x, y, nodes, t = a.point(x), a.parameter(y), list(map(a.point, values)), abs(time) * a.step
    iterate = quadrature(a, len(nodes), "midpoint").iterate(count, t)
    assert vector(iterate(*x, *sum(nodes, ()), *y)) == plain_iterate(a, x, nodes, y, count, t)


def test_pointwise_concatenation_restarts_from_the_last_value():
    a = field(SHEAR)
    x, y = a.point("1/3"), a.parameter("-1/2")
    middle = plain_iterate(a, x, [x, x], y, 3, a.step)
    expected = plain_iterate(a, middle, [middle, middle], y, 3, 5 * a.step / 3, a.step)
    assert concatenation(macro_steps(a, 2, 3, a.step), 3, 5 * a.step / 3)(*x, *y) == expected


@few
@given(numbers, numbers)
def test_a_cells_average_is_the_integral_over_it(x, y):
    a, cell = field(SWINGING), (Rational(1, 5), Rational(2, 3))
    expected = ec.integrate(a.function, [cell, (x, x), (y, y)]) / (cell[1] - cell[0])
    assert cell_function(a, *cell, "average")(x, y) == expected


@pytest.mark.parametrize("text", [*FIELDS, *(AffineField(terms).text for terms in EXPANSIONS)])
def test_the_constants_bound_the_field_at_random_points(text):
    a, rng = field(text), np.random.default_rng(0)
    points = rng.uniform(-1, 1, (4000, a.function.input_size))
    points[:, 0] += 1
    points[:, 1 : 1 + a.dimension] *= rng.choice([0.01, 1, WINDOW[1], 100], (len(points), 1))
    moved = points + 1e-4 * rng.choice([-1, 1], points.shape) * (np.arange(points.shape[1]) > 0)
    values = a.function.evaluate(points)
    assert 0.8 * a.supremum <= np.abs(values).max() <= a.supremum + 1e-9
    assert np.abs(a.function.evaluate(moved) - values).max() <= 1.001e-4 * a.lipschitz
    assert 1 <= a.speed <= a.lipschitz <= a.norm


def test_the_schedule_is_that_of_the_network_builder():
    paper = ec.transport.paper_parameters(ec.transport.Problem(field=[f"y1*{CLAMP}"]), "1/10")
    half = Rational(1, 20)
    assert (iterations(half, 4), cell_count(1, Rational(1, 4), half, 4)) == (paper.sweeps, paper.cells)
