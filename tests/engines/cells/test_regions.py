"""Linear regions, against polygons that are merged edge by edge."""

from fractions import Fraction
from itertools import combinations

import networkx as nx
import pytest
from hypothesis import given

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.engines.cells.compiled import arrays, merging
from tests.engines.cells import oracle
from tests.engines.cells.test_search import by_both_walks
from tests.examples import examples

CUBE = (-1, 1)
RELU = ec.factor("Max(x, 0)")


def share_an_edge(first, second):
    for p, q in oracle.edges(first):
        ends = sorted(point for point in second if oracle.area([p, q, point]) == 0)
        if ends and max(min(p, q), ends[0]) < min(max(p, q), ends[-1]):
            return True
    return False


def region_count(cells):
    graph = nx.empty_graph(len(cells))
    for (i, (first, forms)), (j, (second, others)) in combinations(enumerate(cells), 2):
        if forms == others and share_an_edge(first, second):
            graph.add_edge(i, j)
    return nx.number_connected_components(graph)


def with_last_activation(network):
    """The activation is applied to the outputs too, so that they are flat on many cells."""
    size = len(network.layers[-1][1])
    identity = [[int(i == j) for j in range(size)] for i in range(size)]
    return network._replace(layers=[*network.layers, (identity, [0] * size)])


@given(oracle.networks(activations=oracle.CONTINUOUS + oracle.JUMPING), oracle.boxes)
def test_against_polygons(network, box):
    for each in (network, with_last_activation(network)):
        expected = region_count(oracle.cells(each, box))
        assert by_both_walks(lambda each=each: ec.count_pieces(each.composition(), box)) == [expected] * 2


@examples(1 / 3)
@given(oracle.networks(inputs=3, outputs=1))
def test_the_spelling_does_not_matter_with_three_inputs(network):
    F = with_last_activation(network).composition()
    respelled = RELU @ (F - 1) - RELU @ (1 - F) + 1
    assert len({count for G in (F, respelled) for count in by_both_walks(lambda G=G: ec.count_pieces(G, CUBE))}) == 1


@pytest.mark.usefixtures("either_walk")
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("Max(x, y, z)", 3),
        ("Max(v, w, x, y, z)", 5),
        ("Max(Max(x, y), Max(y, z), Min(x, z))", 3),
        ("Max(0, 1/2 - Abs(x) - Abs(y))", 5),
        ("Max(0, Min(x, y), Min(-x, -y))", 6),  # the two quadrants of zeros meet only in a point
        ("Max(0, 1/2 - Abs(x + y))", 4),
        ("Max(x, y) + Min(x, y)", 1),
        ("Max(x, y, 0) / 2147483647", 3),
        ("Max(x, y, 0) * 2147483647", 3),
        ("sign(x) * sign(y)", 4),
        ("sign(Abs(x) + Abs(y))", 1),
        ("floor(2*x) - floor(2*y)", 16),
        ("Piecewise((1, (x > 0) | (y > 0)), (0, True))", 2),
        ("Max(a, b, c) + Max(x, y, z)", 9),
    ],
)
def test_formulas(formula, expected):
    assert ec.count_pieces(ec.factor(formula), CUBE) == expected


def test_deep_parts_with_one_input():
    deep = ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * 40)
    assert ec.count_pieces(deep @ ec.affine([[1, 0]]) + deep @ ec.affine([[0, 1]]), (0, 1)) == 4**40


def test_small_batches_and_a_shallow_stack(monkeypatch):
    N = ec.network(random_network([2, 8, 8, 1], seed=3))
    F = RELU @ (N - N(0, 0) - Fraction(1, 100))
    expected = region_count([(cell.vertices, (cell.matrix, cell.bias)) for cell in ec.pieces(F, CUBE)])
    monkeypatch.setattr(merging, "BATCH_WORK", 2000)
    monkeypatch.setattr(merging, "MAX_MATCHED_CUTS", 20)
    assert by_both_walks(lambda: ec.count_pieces(F, CUBE)) == [expected] * 2
    monkeypatch.setattr(arrays, "_depth_limit", lambda circuit: 4)
    assert by_both_walks(lambda: ec.count_pieces(F, CUBE)) == [expected] * 2
    assert expected < ec.count_cells(F, CUBE)
