"""CROWN's bound in floats, against exact maxima and against the plain method."""

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.core.domain import as_domain
from exactcomp.core.numbers import rational
from exactcomp.intervals.back_substitution import crown_bound
from tests.engines.cells import oracle
from tests.engines.cells.test_maximizer import plain_crown
from tests.examples import examples


@examples(1 / 2)
@given(oracle.networks(outputs=1), oracle.boxes)
def test_it_is_a_bound(network, box):
    F = network.composition()
    values = [oracle.value(forms[0], point) for polygon, forms in oracle.cells(network, box) for point in polygon]
    assert max(values) <= crown_bound(F.program, as_domain(box, F).box) < float("inf")


@pytest.mark.parametrize("size", ["1", "1e-330", "1e20", "1e200", "1e400"])
@pytest.mark.parametrize("formula", ["Max(x + {0}, 0) - {0}", "Max(x/{0}, 0) * {0}", "Abs(x*{0} + 1/3) / {0}"])
def test_rounding_is_covered_where_the_bound_is_attained(formula, size):
    F = ec.factor(formula.format(size)).with_scale_as_factor()
    for end in (mpq(k, 7) for k in range(1, 7)):
        assert rational(F(end)) <= crown_bound(F.program, ((mpq(1, 10), end),))


@pytest.mark.parametrize("widths", [[1, 40, 40, 40, 1], [200, 150, 20, 1]])
def test_it_is_as_tight_as_the_plain_method(widths):
    layers = random_network(widths, seed=7)
    F = ec.network(layers)
    expected = plain_crown(layers, -1 / 16, 1 / 16)
    assert float(crown_bound(F.program, as_domain((-1 / 16, 1 / 16), F).box)) == pytest.approx(expected, rel=1e-7)
    assert ec.maximum(F, (-1 / 16, 1 / 16), max_pieces=1).upper <= expected * (1 + 1e-7)


@pytest.mark.parametrize("number", [np.asarray, np.vectorize(mpq, [object])])
def test_it_leaves_a_sparse_layer_with_unsorted_columns_as_it_was(number, tmp_path):
    rng = np.random.default_rng(0)
    banded = np.diag(rng.normal(size=64)) + np.diag(rng.normal(size=63), 1)
    first, last = ([number(part) for part in layer] for layer in random_network([1, 64, 1], seed=0))
    middle = number(banded), number(rng.normal(size=64))
    F = ec.calculus.compose(ec.network([middle, last]), ec.network([first, middle]))
    ec.save(F, tmp_path / "before.json")
    assert crown_bound(F.program, ((mpq(0), mpq(1)),)) < float("inf")
    ec.save(F, tmp_path / "after.json")
    assert (tmp_path / "before.json").read_text() == (tmp_path / "after.json").read_text()
