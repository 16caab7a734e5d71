"""The regularizers count sets of measure zero."""

from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import oo

import exactcomp as ec
from tests.examples import examples

UNIT = (0, 1)


@pytest.mark.parametrize("kind", ["weak", "printed", "full"])
def test_an_inner_factor_lands_in_a_null_set(kind):
    F = ec.factor("Piecewise((40, Eq(x, y)), (x, True))") @ ec.factor(["x", "x"])
    assert ec.regularizer(F, UNIT, kind).value == oo


@pytest.mark.parametrize(
    ("formula", "values", "constant"),
    [
        ("Piecewise((40, Eq(x, 1/3)), (x, True))", (0, 40), oo),
        ("Piecewise((-7, Eq(x, y) & Eq(x + y, 2)), (x, True))", (-7, 1), oo),
        ("Piecewise((9, (x >= y) & (x <= y)), (x, True))", (0, 9), oo),
        ("Piecewise((9, (x > y) & (x <= y)), (x, True))", (0, 1), 1),
        ("Piecewise((y, Eq(x, y)), (x, True))", (0, 1), 1),
        ("Piecewise((x, x >= y), (y, True))", (0, 1), 1),
        ("Piecewise((2*x, x >= 0), (5, True))", (0, 2), 2),
        ("floor(x)", (0, 1), oo),
        ("x*sign(x)", (0, 1), 1),
        ("sign(x - y) + sign(y - x)", (0, 0), 0),
        (" + ".join(f"floor(x{i}) - floor(2*x{i})" for i in range(20)), (-20, 0), oo),
    ],
)
def test_one_factor(formula, values, constant):
    (row,) = ec.factor_table(ec.factor(formula), UNIT)
    assert (row.range, row.lipschitz.value) == ((values,), constant)


def test_a_stray_value_widens_the_next_box_and_may_cancel_in_the_whole():
    table = ec.factor_table(ec.factor("Min(x, 1) + Max(3*x - 6, 0)") @ ec.factor("x + 2*(x == 1)"), UNIT)
    assert (table[1].box, table[1].lipschitz.value, table.lipschitz.value) == (((0, 3),), 3, oo)
    assert ec.factor_table(ec.factor("Min(x, 1)") @ ec.factor("x + 2*(x == 1)"), UNIT).lipschitz.value == 1


def test_smooth_branches():
    stray = ec.factor_table(ec.factor("Piecewise((40, Eq(x, 1/2)), (sin(x), True))"), UNIT)
    assert stray[0].sup_norm.upper >= 40 and stray.lipschitz.upper == oo
    for formula in ("Piecewise((x**2, x < 1/2), (x/2, True))", "Piecewise((x**2/2, x >= 0), (5, True))"):
        assert ec.regularizer(ec.factor(formula), UNIT).upper < 1.001


def test_a_point_without_a_branch_is_refused():
    with pytest.raises(ec.InputError, match="every point counts"):
        ec.regularizer(ec.factor("Piecewise((1, x < 1/2), (1, x > 1/2))"), UNIT)


CONDITIONS = st.builds(
    "({} {} {})".format,
    st.sampled_from(["x", "y", "x + y", "x - y"]),
    st.sampled_from(["<", "<=", "==", "!=", ">=", ">"]),
    st.sampled_from([0, 1, 2]),
)


@examples(1 / 2)
@given(st.lists(st.tuples(st.integers(-3, 3), CONDITIONS, CONDITIONS), min_size=1, max_size=3))
def test_step_functions_against_a_grid(terms):
    """Each face of these lines' arrangement holds a point whose coordinates are quarters."""
    F = ec.factor(" + ".join(f"where({a} & {b}, {weight}, 0)" for weight, a, b in terms), inputs=["x", "y"])
    values = {F(point) for point in product([Fraction(k, 4) for k in range(9)], repeat=2)}
    (row,) = ec.factor_table(F, (0, 2))
    assert (row.range, row.lipschitz.value) == (((min(values), max(values)),), oo if len(values) > 1 else 0)
