"""Values at depths that no list of cells reaches, through the public functions, and what happens without merging."""

from fractions import Fraction

import pytest
import sympy
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks.dense_networks import random_network
from benchmarks.spellings import SAWTOOTHS, SQUARES, folds, product, ridges
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import rational
from exactcomp.engines import polytopes
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.polytopes.choice import circuit_of
from exactcomp.engines.polytopes.stable_units import violated
from exactcomp.measures.dispatch import ask
from tests.examples import examples

U = (0, 1)
M = 30
TENT = ec.factor("Min(2*x, 2 - 2*x)")
SAWTOOTH = SAWTOOTHS["Min"](M)


@pytest.mark.parametrize("spelling", SQUARES)
def test_the_error_of_yarotskys_product(spelling):
    error = product(M, spelling) - ec.factor("x*y")
    unit = Fraction(1, 4**M)
    assert ec.integrate(error, U) == unit / 6
    assert ec.inner(error, error, U) == Fraction(19, 360) * unit**2
    top = ec.maximum(error, U)
    assert top.value == error(*top.witness) == unit / 2
    assert ec.minimum(error, U).value == -unit / 4
    assert ec.lipschitz(error, U).value == Fraction(2, 2**M)


def test_spellings_are_identical_and_depths_are_not():
    assert ec.identical(product(M, "network"), product(M), U)
    assert ec.identical(ridges(10, "network of width 3"), ridges(10), U)
    # These differ only on tiny sets near the peaks, which no sample meets.
    F = product(M)
    G = F + ec.factor("Max(x + y - 2 + 1/10**6, 0)") @ folds(M, 2)
    point = ec.distinguish(F, G, U)
    assert F(*point) != G(*point)


@pytest.mark.parametrize(("inputs", "last"), [(2, "Abs(x - y)"), (3, "Max(x, y, z)"), (4, "Abs(a - b) - Min(b, c, d)")])
def test_folds_keep_the_measure_and_multiply_the_rest(inputs, last):
    G = ec.factor(last)
    F = G @ folds(M, inputs)
    assert ec.count_cells(F, U) == ec.count_cells(G, U) * 2 ** (inputs * M)
    assert ec.inner(F, F, U) == ec.inner(G, G, U)
    assert ec.minimum(F, U) == ec.minimum(G, U)
    for norm in (1, 2, "inf"):
        assert ec.lipschitz(F, U, norm).value == 2**M * ec.lipschitz(G, U, norm).value


def test_a_kink_before_the_folds_leaves_a_density():
    square = SQUARES["network"](M)
    assert ec.integrate(square @ ec.factor("Max(x, y)"), U) == ec.inner(square, ec.factor("2*x"), U)
    assert ec.integrate(square @ ec.factor("x + y"), ec.simplex(2)) == ec.inner(square, ec.factor("x"), U)


def test_a_ridge_of_many_inputs():
    assert ec.integrate(SAWTOOTH @ ec.affine([["1/2", "1/2"]]), U) == Fraction(1, 2)
    F = SAWTOOTH @ ec.affine([["1/40"] * 20 + ["-1/40"] * 20], ["1/2"])
    assert ec.count_cells(F, U) == ec.count_pieces(F, U) == 2**M
    assert ec.lipschitz(F, U, 2).value == 2**M / sympy.sqrt(40)
    assert F(*ec.maximum(F, U).witness) == 1
    assert ec.identical(F, SAWTOOTHS["Abs"](M) @ ec.affine([["-1/40"] * 20 + ["1/40"] * 20], ["1/2"]), U)
    # The mean of 40 uniform variables has the variance 1/480.
    distance = ec.factor("Abs(x - 1/2)") @ ec.affine([["1/40"] * 40])
    assert ec.inner(distance, distance, U) == Fraction(1, 480)


def test_a_density_with_too_many_knots_is_refused():
    with pytest.raises(ec.LimitError, match="knots"):
        ec.integrate(TENT @ ec.affine([[Fraction(1, 3**k) for k in range(1, 30)]]), U)


def test_a_network_minus_a_quadratic_has_exact_extrema():
    F = ec.network(random_network([2, 5, 5, 1], 0)) - ec.factor("x*y + x**2 + y**2")
    top = ec.maximum(F, (-1, 1))
    assert top.value == F(*top.witness)
    assert ec.lipschitz(F, (-1, 1)).is_exact


def test_what_does_not_merge_ends_within_its_limits():
    F = ec.compose(*[ec.factor(["1 - 19/10*Abs(x) + y/50", "x"])] * 40)[0]
    with pytest.raises(ec.LimitError):
        ec.count_cells(F, (-1, 1), max_pieces=200)
    assert ec.maximum(F, (-1, 1), max_pieces=200).upper >= F(0, 0)


@pytest.mark.parametrize("widths", [[2, 6, 6, 6, 1], [3, *[6] * 9, 1]])
def test_a_generic_network_goes_to_the_cells(widths):
    with Budget() as budget:
        box = ((mpq(0), mpq(1, 100)),) * widths[0]
        _, route = ask("maximum", ec.network(random_network(widths, 0)).program, box, budget)
    assert route.module == "cells"


@examples(0.1)
@given(st.lists(st.tuples(st.sampled_from([-3, -1, 1, 2]), st.sampled_from([-2, 1])), min_size=20, max_size=20))
def test_conditions_on_a_running_sum_are_refuted_exactly_at_its_maximum(steps):
    state = ec.affine([[1], [1]])
    sums = []
    for level, (weight, scale) in enumerate(steps):
        state = ec.factor(["Min(2*g, 2 - 2*g)", f"{scale}*s + {weight}*g/{3**level} + 1/7"]) @ state
        sums.append(state[1])
    circuit = circuit_of(ec.stack(*sums).program)
    conditions = []
    for level in (1, 8, 9, 18, 19):
        top = rational(ec.maximum(sums[level], U).value)
        conditions.append((-level, circuit.outputs[level].scaled(1, -top)))
        conditions.append((level, circuit.outputs[level].scaled(1, mpq(1, 10**30) - top)))
    assert violated(VertexPolytope.of(((mpq(0), mpq(1)),)), circuit, conditions, Budget()) == {1, 8, 9, 18, 19}


def test_parts_that_share_no_input_are_walked_apart():
    def on(*inputs):
        return ec.affine([[int(index == each) for index in range(8)] for each in inputs])

    F = product(12) @ on(0, 5) - 3 * (product(12) @ on(6, 2)) + ec.affine([[0, 1, 0, 0, 0, 0, 0, 0]], [7])
    bottom = ec.minimum(F, U)
    assert bottom.value == F(*bottom.witness) == 4
    own = [ec.lipschitz(product(12), U, norm).value for norm in (1, 2, "inf")]
    expected = [3 * own[0], sympy.sqrt(10 * own[1] ** 2 + 1), 4 * own[2] + 1]
    assert [ec.lipschitz(F, U, norm).value for norm in (1, 2, "inf")] == expected


def _product_network(depth):
    tent = ec.factor("Min(2*x, 2 - 2*x)")
    square = ec.factor("x") - sum((ec.iterate(tent, j) / 4**j for j in range(2, depth + 1)), tent / 4)
    mean, x, y = (square @ ec.factor(form, inputs=["x", "y"]) for form in ("(x + y)/2", "x", "y"))
    return 2 * mean - x / 2 - y / 2


@pytest.mark.parametrize("depth", [2, 12])
def test_the_gradient_of_a_product_network_merges(depth):
    error = ec.derivative(_product_network(depth) - ec.factor("x*y"))
    assert ec.inner(error, error, (0, 1), time_limit=60) * 6 * 4**depth == 5


@pytest.mark.parametrize(
    "conditions",
    [
        ["x >= 0", "y >= 0", "x + y <= 1"],
        ["x >= 0", "0 <= x - 2*y <= 1"],
        ["x + y >= 1/3"],
        ["x - 2*y <= 1/2", "y <= 0"],
    ],
)
def test_a_ridge_on_a_polyhedron_agrees_with_its_pieces(conditions):
    domain = ec.polyhedron(*conditions)
    F = ec.iterate(ec.factor("Min(2*x, 2 - 2*x)"), 4) @ ec.factor("(2*y - x + 1)/3")
    assert ec.count_pieces(F, domain) == len({cell.region for cell in ec.pieces(F, domain)})
    assert ec.lipschitz(F, domain).value == 16
    for found in (ec.maximum(F, domain), ec.minimum(F, domain)):
        if found.value.is_finite:
            assert F(*found.witness) == found.value
    assert ec.decide(F, f"y[0] <= {ec.maximum(F, domain).value}", domain).holds


def test_a_deep_ridge_on_the_plane_and_on_a_simplex():
    F = ec.iterate(ec.factor("Min(2*x, 2 - 2*x)"), 30) @ ec.factor("(x + y)/2")
    assert ec.count_pieces(F, ec.simplex(2), time_limit=60) == 2**29
    assert ec.count_pieces(F, ("-inf", "inf"), time_limit=60) == 2**30
    assert ec.lipschitz(F, ("-inf", "inf"), time_limit=60).value == 2**30
    assert ec.minimum(F, ("-inf", "inf"), time_limit=60).value.is_infinite


def test_too_many_linear_regions_are_refused_before_a_cell_is_visited(monkeypatch):
    cells = ec.count_cells(product(4), (0, 1))
    assert ec.count_pieces(product(4), (0, 1), max_pieces=cells) == 384
    monkeypatch.delattr("exactcomp.engines.cells.count_pieces")
    for depth, max_pieces in [(4, cells - 1), (20, 5_000_000)]:
        with pytest.raises(ec.LimitError, match="cells"):
            ec.count_pieces(product(depth), (0, 1), max_pieces=max_pieces)


@pytest.mark.parametrize(("time_limit", "is_walked"), [(None, True), (10**6, True), (100, False)])
def test_counted_work_ends_a_growing_walk(monkeypatch, time_limit, is_walked):
    monkeypatch.setattr("exactcomp.engines.polytopes.walk.CORNERS_PER_SECOND", 0.1)
    with Budget(time_limit) as budget:
        found = polytopes.maximum(ridges(8).program, ((mpq(0), mpq(1)),) * 2, budget)
    assert (found is not None) == is_walked
