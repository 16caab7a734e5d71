"""The search for maxima, forced on small functions and left to itself on large ones."""

from fractions import Fraction

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks import milp
from benchmarks.dense_networks import random_network
from exactcomp.engines.cells import choice, duality, search
from exactcomp.engines.cells.compiled import bisection, crown, maximizer, relaxation
from exactcomp.engines.cells.subtrees import SubtreeSearch
from tests.engines.cells import oracle
from tests.engines.cells.test_search import CUBE, by_both_walks
from tests.examples import examples


def forced(patch, doubts=maximizer.MAX_DOUBTS):
    patch.setattr(choice, "exact_allowance", lambda circuit: 0.0)
    patch.setattr(choice, "SKELETON_KNOTS", ())
    patch.setattr(maximizer, "MAX_DOUBTS", doubts)


def blindly(self, *arguments, explore=maximizer.Maximizer._explore):
    event = explore(self, *arguments)
    self.boxes.results[bisection.MARGIN] = 1e30
    return event


@examples(1 / 2)
@given(oracle.networks(outputs=1), oracle.boxes, st.sampled_from([1, maximizer.MAX_DOUBTS]), st.booleans())
def test_against_polygons(network, box, doubts, is_blind):
    """A blind search takes every bound for a tie, so that the exact walk gets regions with cuts on later units."""
    F = network.composition()
    values = [oracle.value(forms[0], point) for polygon, forms in oracle.cells(network, box) for point in polygon]
    with pytest.MonkeyPatch.context() as patch:
        forced(patch, 2 if is_blind else doubts)
        if is_blind:
            patch.setattr(maximizer, "ROUNDING_MARGIN", 1e30)
            patch.setattr(maximizer.Maximizer, "_explore", blindly)
            patch.setattr(search, "SHORTEST_SLICE", 1e-6)
        top, bottom = ec.maximum(F, box), ec.minimum(F, box)
    assert (top.value, bottom.value) == (F(top.witness), F(bottom.witness)) == (max(values), min(values))


@examples(1 / 4)
@given(st.integers(3, 7).flatmap(lambda size: oracle.networks(size, 1)), st.sampled_from([CUBE, (0, 1)]))
def test_against_the_exact_walk(network, box):
    F = ec.network(network.layers)
    exact, compiled = by_both_walks(lambda: ec.maximum(F, box).value)
    assert exact == compiled


def test_each_float_bound_covers_the_exact_one_for_its_multipliers(monkeypatch):
    halves, gaps = maximizer.Maximizer._halves, []

    def checked(self, region, *arguments, **options):
        multipliers = list(map(mpq, self.quantities[relaxation.MULTIPLIER, : self.count].tolist()))
        circuit, spans = region.circuit_within(self.circuit), region.spans.tolist()
        exact, _ = duality.dual_bound(circuit, circuit.outputs[0], multipliers, spans, region.ranges.tolist())
        gaps.append(mpq(self.boxes.results[bisection.BOUND]) - exact)
        return halves(self, region, *arguments, **options)

    monkeypatch.setattr(maximizer.Maximizer, "_halves", checked)
    ec.maximum(ec.network(random_network([8, 12, 12, 1], seed=1)), (Fraction(-2, 3), 1))
    # A bound is below that of its own multipliers only where its parent's was lower.
    assert sum(gap > 0 for gap in gaps) > 10
    assert not any(-1e-9 < gap <= 0 for gap in gaps)
    assert max(gaps) < 1e-9


def plain_crown(layers, low, high):
    """CROWN's upper bound on the one output, straight from the paper."""
    lines = []

    def upper(rows, constants, level):
        for (weights, biases), (above, shift, below) in zip(layers[:level][::-1], lines[:level][::-1], strict=True):
            constants = constants + rows.clip(min=0) @ shift
            rows = rows * np.where(rows > 0, above, below)
            constants, rows = constants + rows @ biases, rows @ weights
        return constants + np.maximum(rows * low, rows * high).sum(axis=1)

    for level, (weights, biases) in enumerate(layers):
        weights, biases = weights.astype(float), biases.astype(float)
        least, most = -upper(-weights, -biases, level), upper(weights, biases, level)
        above = most.clip(min=0) / (most.clip(min=0) - least.clip(max=0))
        lines.append((above, -above * least.clip(max=0), (most > -least) * 1.0))
    return most[0]


@pytest.mark.parametrize("widths", [[2, 5, 5, 4, 1], [2, 20, 20, 20, 1], [5, 30, 30, 30, 30, 1], [40, 20, 20, 1]])
@pytest.mark.parametrize("radius", [1 / 16, 1])
@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"max_pieces": 1}])
def test_a_bound_that_is_cut_short_is_as_tight_as_crown(widths, radius, limit):
    layers = random_network(widths, seed=4)
    top = ec.maximum(ec.network(layers), (-radius, radius), **limit)
    assert top.upper <= plain_crown(layers, -radius, radius) + 1e-9


def test_thirty_inputs_beside_a_mixed_integer_program():
    layers = random_network([30, 10, 10, 1], seed=1)
    F = ec.network(layers)
    top = ec.maximum(F, CUBE, max_pieces=2000)
    assert F(top.witness) == top.value
    assert float(top) == pytest.approx(milp.maximum(layers, *CUBE), abs=1e-6)
    assert ec.maximum(F, CUBE, jobs=2) == top
    assert top.value < ec.maximum(F, CUBE, time_limit=0).upper < 100


@pytest.mark.parametrize("outer", ["Min(x, 1)", "-Max(x, 0)", "-Abs(x)", "x"])
def test_plateaus_and_whole_weights_need_few_regions(outer):
    layers = [(np.round(3 * w), np.round(3 * b)) for w, b in random_network([16, 12, 12, 1], seed=2)]
    F = ec.factor(outer) @ ec.network(layers)
    top = ec.maximum(F, CUBE, max_pieces=3000)
    assert F(top.witness) == top.value


def test_floats_alone_get_through_the_plateaus_of_a_deep_narrow_network(monkeypatch):
    monkeypatch.delattr(SubtreeSearch, "search")
    top = ec.maximum(ec.network(random_network([30, 8, 8, 8, 8, 1], seed=139112)), CUBE, max_pieces=3000)
    assert float(top) == pytest.approx(-0.100404881)


def test_a_linear_program_without_room(monkeypatch):
    F = ec.network(random_network([6, 8, 8, 1], seed=3))
    expected = ec.maximum(F, CUBE)
    forced(monkeypatch)
    monkeypatch.setattr(crown, "MAX_TABLEAU_FLOATS", 80)
    monkeypatch.setattr(relaxation, "MAX_TABLEAU_FLOATS", 300)
    assert ec.maximum(F, CUBE) == expected


@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"max_pieces": 1}])
@pytest.mark.parametrize("inputs", [2, 6])
def test_values_past_the_range_of_the_floats_get_finite_bounds_at_once(inputs, limit, monkeypatch):
    stretch, box = ec.affine(np.eye(inputs, dtype=object) * 10**40), (-(10**40), 10**40)
    F = ec.network(random_network([inputs, 6, 3, 1], seed=1)) @ stretch
    monkeypatch.setattr(choice, "exact_allowance", lambda circuit: 1e9)
    expected = ec.maximum(F, box).value
    monkeypatch.setattr(choice, "exact_allowance", lambda circuit: 0.0)
    top = ec.maximum(F, box, **limit)
    assert top.lower <= expected < top.upper < 10**83


def respelled(layers, activation):
    F = ec.affine(*layers[0])
    for layer in layers[1:]:
        F = ec.affine(*layer) @ ec.stack(*(activation(F[i]) for i in range(F.output_size)))
    return F


@pytest.mark.parametrize("table", ["Max(x, 0)", "Min(Max(x, -1/3), 1/2)"])
def test_two_spellings_of_a_network_cancel(table):
    layers = random_network([3, 14, 14, 1], seed=1)
    mirrored = ec.factor(f"x/5 + ({table.replace('(x', '(-x/3')}) * 2")
    other = respelled(layers, lambda z: (mirrored @ (-3 * z) + 3 * z / 5) / 2)
    assert ec.maximum(respelled(layers, ec.factor(table).__matmul__) - other, CUBE, max_pieces=100).value == 0


@examples(1 / 4)
@given(oracle.networks(outputs=1), oracle.boxes)
def test_the_search_over_polytopes_finds_maxima_too(network, box):
    values = [oracle.value(forms[0], point) for polygon, forms in oracle.cells(network, box) for point in polygon]
    with pytest.MonkeyPatch.context() as patch:
        forced(patch)
        patch.setattr(maximizer, "USUAL_TIES", -1e9)
        F = network.composition()
        top = max(values)
        assert ec.maximum(F, box).value == top
        assert ec.decide(F, f"y0 <= {top}", box).holds
        assert not ec.decide(F, f"y0 < {top}", box).holds


def test_few_ties_of_a_plateau_are_closed_on_boxes(monkeypatch):
    calls = []
    exact_gaps = maximizer.Maximizer._exact_gaps
    monkeypatch.setattr(maximizer.Maximizer, "_exact_gaps", lambda *given: calls.append(1) or exact_gaps(*given))
    F = ec.network(random_network([3, 14, 14, 3], seed=1))
    orders = ec.factor("x + Max(y + Max(z - y, 0) - x, 0) - z - Max(x + Max(y - x, 0) - z, 0)")
    assert ec.maximum(orders @ F, CUBE).value == 0
    assert 0 < len(calls) < 600


def test_halving_ends_where_kinks_coincide(either_walk):
    zero = ec.network([([[-1, -1], [1, 1]], [0, 0]), ([[1, 0], [1, -1]], [0, 0]), ([[1, -1]], [0])])
    assert ec.maximum(zero, (-1, 1), max_pieces=1000).value == 0
