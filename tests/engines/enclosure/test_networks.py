"""Taylor models and the slabs of an output activation, which networks need."""

from itertools import pairwise, product

import mpmath
import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import assume, given
from hypothesis import strategies as st
from sympy import Rational, oo, sqrt

import exactcomp as ec
from exactcomp.core.box import as_box
from exactcomp.core.budget import Budget
from exactcomp.engines import cells, enclosure
from exactcomp.engines.enclosure import output_activation
from exactcomp.engines.enclosure.quadratics import Quadratic
from exactcomp.engines.enclosure.simplifier import build_circuit
from exactcomp.engines.enclosure.taylor import TaylorEvaluator
from exactcomp.intervals.floats import above, below
from exactcomp.measures.dispatch import answer
from tests.engines.enclosure import oracle

TOLERANCE = Rational(1, 10**6)


def layers(sizes, seed):
    rng = np.random.default_rng(seed)
    return [(rng.integers(-8, 9, (b, a)) / 8, rng.integers(-4, 5, b) / 8) for a, b in pairwise(sizes)]


def is_tight(bounds):
    return bounds.upper - bounds.lower <= TOLERANCE * max(abs(bounds.lower), abs(bounds.upper))


@given(oracle.formulas(oracle.SMOOTH + oracle.KINKED * 3), oracle.boxes, st.sampled_from([1, -1]))
def test_a_taylor_model_lies_above_the_function_and_below_its_bound(formula, box, sign):
    circuit, (output,) = build_circuit(ec.factor(sign * formula, inputs=["x", "y"]).with_scale_as_factor().program)
    first, last = zip(*as_box(box, 2), strict=True)
    with np.errstate(all="ignore"):
        model = TaylorEvaluator(circuit, output)(below(first)[:, None], above(last)[:, None])
        (upper,), _ = model.maximum(model.constant[0])
    middle, radius, constant, slopes, matrix = (part[..., 0] for part in model)
    # Where an argument's interval reaches a pole there is no model, and there must be no bound.
    assert np.isnan(upper) or not np.isnan(constant)
    assume(not np.isnan(constant))
    for point in [*oracle.points_in(box, 8), *product(*([oracle.real(end) for end in side] for side in box))]:
        moved = (np.array(point) - middle) / radius
        assert oracle.holds(-oo, sign * oracle.value(formula, point) - moved @ (slopes + matrix @ moved), constant)
        assert oracle.holds(-oo, constant + moved @ (slopes + matrix @ moved), upper)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("values", [[0, 3, 4], [0, 1, 4]], ids=["concave", "convex"])
def test_a_taylor_model_holds_a_table_on_either_side_of_its_chord(values, sign):
    circuit, (output,) = build_circuit(ec.interpolant([-1, 0, 1], values).program)
    model = TaylorEvaluator(circuit, circuit.sum([(output, mpq(sign))]))(-np.ones((1, 1)), np.ones((1, 1)))
    assert sign * values[1] <= model.constant[0]


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_bound_on_a_quadratic_holds_where_ascent_finds_a_lesser_summit(size):
    rng, count = np.random.default_rng(0), 2000
    slopes, matrix = rng.normal(size=(size, count)), rng.normal(size=(size, size, count))
    grid = np.array(list(product(np.linspace(-1, 1, 7), repeat=size)))
    greatest = (grid @ slopes + np.einsum("pi,pj,ijb->pb", grid, grid, matrix)).max(axis=0)
    with np.errstate(all="ignore"):
        upper, _ = Quadratic(0 * slopes, 1 + 0 * slopes, -greatest, slopes, matrix).maximum(-0.01)
    assert upper.min() >= 0 and (upper < 1e-9).mean() > 0.1


def test_a_maximum_is_found_though_the_first_interval_reaches_a_pole():
    bounds = ec.maximum(ec.factor("tan(x/sqrt(x**2 + 1))", inputs=["x", "y"]), (0, 2))
    assert is_tight(bounds)
    assert oracle.holds(bounds.lower, mpmath.tan(2 / mpmath.sqrt(5)), bounds.upper)


def test_the_excess_of_a_taylor_model_is_of_third_order():
    circuit, (output,) = build_circuit(ec.factor("sin(x*y + z)*exp(x - z)/(2 + y)").program)
    centre, radii = np.array([[0.3], [0.5], [-0.2]]), np.array([1e-2, 1e-3])
    model = TaylorEvaluator(circuit, output)(centre - radii, centre + radii)
    excess = model.constant - np.sin(-0.05) * np.exp(0.5) / 2.5
    assert 0 < 900 * excess[1] < excess[0]


@pytest.mark.parametrize("scale", [1e-200, 1e-20, 1, 1e30])
@pytest.mark.parametrize("sign", [1, -1])
def test_taylor_models_count_their_rounding(scale, sign):
    x, y, z = (ec.factor(name, inputs="x y z") for name in "xyz")
    F = (x + y / 3) * (x - y / 7) - x * x - x * y * 4 / 21 + y * y / 21 + z / 10
    circuit, (output,) = build_circuit(F.program)
    points = np.random.default_rng(0).normal(size=(3, 50)) * scale
    with np.errstate(all="ignore"):
        models = TaylorEvaluator(circuit, circuit.sum([(output, mpq(sign))]))(points, np.nextafter(points, np.inf))
        uppers, _ = models.maximum(0)
    assert all(sign * mpq(z) / 10 <= upper for z, upper in zip(points[2], uppers, strict=True))


def test_a_ridge_meets_the_tolerance():
    F = ec.factor("1 + cos(x + y - z - 1/3) + cos(x - 2*y + w) + exp(-(x + z + w)**2)/100 + sin(x)/1000")
    bounds = ec.maximum(F, (-2, 2))
    assert is_tight(bounds) and F.evaluate([list(map(float, bounds.witness))])[0, 0] == pytest.approx(bounds.lower)


@pytest.mark.parametrize("inputs", [3, 5])
def test_a_dense_smooth_network_meets_the_tolerance(inputs):
    (A, a), (B, b), (C, c) = layers([inputs, 6, 6, 1], 0)
    tanh = ec.factor([f"tanh(x{i})" for i in range(6)])
    F = ec.compose(ec.affine(C, c), tanh, ec.affine(B, b), tanh, ec.affine(A, a))
    bounds = ec.lipschitz(F, ("-1/2", "1/2"))
    x = np.r_[np.random.default_rng(0).uniform(-0.5, 0.5, (20_000, inputs)), [list(map(float, bounds.witness))]]
    hidden = np.tanh(x @ A.T + a)
    slopes = np.abs((C * (1 - np.tanh(hidden @ B.T + b) ** 2)) @ B * (1 - hidden**2) @ A).sum(axis=1)
    assert is_tight(bounds) and slopes.max() <= bounds.upper and slopes[-1] == pytest.approx(float(bounds.lower))


@pytest.mark.parametrize(
    ("last", "slope", "norm"),
    [
        ("tanh(x)", lambda t: 1 - np.tanh(t) ** 2, "inf"),
        ("-3*sigmoid(2*x - 1)", lambda t: 1.5 * (1 - np.tanh(t - 0.5) ** 2), 2),
        ("x*x", lambda t: 2 * np.abs(t), 1),
    ],
)
def test_a_relu_network_under_a_smooth_function_agrees_with_its_cells(last, slope, norm):
    N = ec.network(layers([2, 4, 3, 1], 1))
    bounds, greatest = ec.lipschitz(ec.factor(last) @ N, (-2, 2), norm), 0
    for cell in ec.pieces(N, (-2, 2)):
        values = [float(N(*vertex)) for vertex in cell.vertices]
        steepness = np.linalg.norm(np.array(cell.matrix, dtype=float)[0], {"inf": 1, 2: 2, 1: np.inf}[norm])
        greatest = max(greatest, steepness * slope(np.linspace(min(values), max(values), 200_001)).max())
    assert is_tight(bounds) and bounds.lower - 1e-9 <= greatest <= bounds.upper + 1e-12


@pytest.mark.parametrize("sign", [1, -1])
def test_extrema_pass_through_a_monotone_function(sign):
    N = ec.network(layers([6, 5, 1], 2))
    bounds = ec.maximum(ec.factor(f"sigmoid({sign}*x)") @ N, (-1, 1))
    true = 1 / (1 + mpmath.exp(-oracle.real(ec.maximum(sign * N, (-1, 1)).value)))
    assert is_tight(bounds) and oracle.holds(bounds.lower, true, bounds.upper)


def test_a_deep_sawtooth_under_tanh_and_a_jump_under_it():
    F = ec.factor("tanh(x - 1/2)") @ ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * 40)
    bounds = ec.lipschitz(F, (0, 1))
    assert is_tight(bounds) and bounds.lower <= 2**40 <= bounds.upper
    assert ec.lipschitz(ec.factor("tanh(x + sign(y) + Abs(x) + Abs(x - y) + Abs(x + y))"), (-1, 1)).value == oo


def test_a_single_kink_under_a_square_stays_exact():
    assert ec.lipschitz(ec.factor("x*x") @ ec.factor("Max(x, 0)"), (-1, 1)).value == 2


def test_an_inner_function_past_the_exact_limits_is_bisected():
    program = ec.factor("tanh(floor(1e12*x)/1e12 + Abs(y) + Abs(x - y) + Abs(x + y - 1/3))").program
    assert output_activation.maximum(program, as_box((0, 1), 2), Budget(), answer) is None
    bounds = enclosure.maximum(program, as_box((0, 1), 2), Budget())
    assert is_tight(bounds) and float(bounds.upper) == pytest.approx(np.tanh(11 / 3), rel=2e-6)


def test_no_time_gives_bounds_for_an_output_activation():
    program, box = (ec.factor("tanh(x)") @ ec.network(layers([2, 4, 3, 1], 1))).program, as_box((-2, 2), 2)
    hasty, patient = (output_activation.lipschitz(program, box, "inf", Budget(limit), answer) for limit in (0, None))
    assert hasty.lower <= patient.upper and patient.lower <= hasty.upper < oo


def test_an_inner_search_cut_short_at_an_irrational_slope_passes_on_its_upper_bound(monkeypatch):
    F, exact = ec.factor("tanh(x)") @ ec.network(layers([2, 4, 3, 1], 1)), cells.lipschitz
    true = ec.lipschitz(F, (-2, 2), 2)

    def cut_short(*arguments):
        bounds = exact(*arguments)
        return ec.Bounds(bounds.lower / sqrt(1009), bounds.upper, bounds.witness)

    monkeypatch.setattr(cells, "lipschitz", cut_short)
    bounds = output_activation.lipschitz(F.program, as_box((-2, 2), 2), "2", Budget(0.05), answer)
    assert 0 < bounds.lower < true.lower / 10 and true.lower <= bounds.upper
