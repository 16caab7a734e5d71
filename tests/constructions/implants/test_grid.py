import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.core.grid import Grid
from exactcomp.core.interpreters import run_exact


def hat_sum(grid, point):
    """The interpolant as a sum over all the nodes of Kuhn's hat functions."""
    shape = grid.values.shape
    u = [min(max((x - a) / (b - a), 0), 1) * (n - 1) for x, (a, b), n in zip(point, grid.box, shape, strict=True)]
    total = 0
    for node in itertools.product(*map(range, shape)):
        offsets = [0, *(x - i for x, i in zip(u, node, strict=True))]
        total += mpq(grid.values[node].item()) * max(0, 1 - max(offsets) + min(offsets))
    return total


@st.composite
def grids_with_points(draw):
    shape = draw(st.lists(st.integers(2, 4), min_size=1, max_size=3))
    values = np.random.default_rng(draw(st.integers(0, 999))).integers(-8, 9, shape) / 4
    box = tuple((mpq(-1, 1 + axis), mpq(2, 3)) for axis in range(len(shape)))
    return Grid(box, values), [mpq(draw(st.fractions(-2, 1, max_denominator=12))) for _ in shape]


@given(grids_with_points())
def test_lookup_network_and_floats_agree_with_the_hat_sum(case):
    grid, point = case
    expected = hat_sum(grid, point)
    assert grid.exact(point) == run_exact(grid.program, point) == [expected]
    assert grid.evaluate(np.array(point, dtype=float)[:, None]).item() == pytest.approx(float(expected), abs=1e-12)


def test_a_grid_is_an_ordinary_factor():
    F = ec.Composition.from_factors([Grid(((mpq(0), mpq(1)),) * 2, np.array([[0.0, 0.0], [0.0, 1.0]]))])
    assert ec.identical(F, ec.factor("Min(x, y)"), (0, 1))
    assert F(sympy.sqrt(2) / 2, 1) == sympy.sqrt(2) / 2
    assert pickle.loads(pickle.dumps(F))("1/3", "1/2") == Fraction(1, 3)
    assert ec.sparsity(F) == 2


def test_an_axis_along_which_nothing_changes_is_no_variable():
    grid = Grid(((mpq(0), mpq(1)),) * 2, np.array([[0.0, 1.0, 0.0]] * 2))
    assert ec.complexity(ec.Composition.from_factors([grid])) == 1


@pytest.mark.parametrize(
    ("high", "values"), [(1, [1.0]), (1, [[1.0, 2.0]] * 2), (1, [0.0, np.inf]), (0, [0.0, 1.0])], ids=str
)
def test_bad_grids_are_refused(high, values):
    with pytest.raises(ec.InputError, match="a grid has"):
        Grid(((mpq(0), mpq(high)),), np.array(values))
