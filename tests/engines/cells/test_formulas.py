"""Jumps, products, tables with many knots and parts that share no input."""

import pickle

import pytest
import sympy
from sympy import Rational, oo, sqrt

import exactcomp as ec
from benchmarks.dense_networks import random_network

SQUARE = (-1, 1)
TENT = ec.factor("Min(2*x, 2 - 2*x)")


def of_xy(formula):
    return ec.factor(formula, inputs=["x", "y"])


@pytest.mark.parametrize(
    ("formula", "constant"),
    [
        ("x + sign(y)", oo),
        ("floor(x + y)", oo),
        ("x*sign(y)", oo),
        ("sign(Max(x + y, 0) + Max(x - y, 0))", oo),
        ("Piecewise((x, x + y > 0), (y, True))", oo),
        ("Piecewise((1, (x > 0) & (y > 0)), (0, True))", oo),
        ("x*(x > y) + y*(x <= y)", 1),
        ("Piecewise((Min(3*x, y), (x > 0) & (y > 0)), (0, True))", 3),
        ("Piecewise((7, Eq(x, y)), (x, True))", 1),
        ("Piecewise((x*y, x + y > 5), (2*x, True))", 2),
        ("sign(Abs(x) + Abs(y)) + y", 1),
        ("floor(x + y) + floor(-x - y) + x", 1),
        ("floor((x + y + 2)/4) + 2*y", 2),
        ("Max(x, 0) - Max(-x, 0) + 0*y", 1),
        ("Max(x + y, 0)*Max(-x - y - 1, 0) + x", 1),
        ("Abs(frac(2*x + y) - 1/2)", 3),
        ("5", 0),
    ],
)
def test_only_real_jumps_count(formula, constant):
    assert ec.lipschitz(of_xy(formula), SQUARE).value == constant


def test_the_witness_of_a_jump_lies_on_it():
    x, y = ec.lipschitz(of_xy("sign(x + 2*y - 1)"), SQUARE).witness
    assert x + 2 * y == 1
    assert max(abs(x), abs(y)) < 1


def test_a_constant_argument_on_a_knot_takes_the_value_there():
    F = ec.factor("Heaviside(x, 1/3)") @ of_xy("Max(x, 0) + Max(y, 0)")
    assert ec.integrate(F, SQUARE) == 3 + Rational(1, 3)
    assert ec.minimum(F, SQUARE).value == Rational(1, 3)


def test_a_plateau_gives_a_witness_that_reaches_it():
    F = of_xy("sign(x + y) + sign(x - y)")
    top = ec.maximum(F, SQUARE)
    assert top.value == F(top.witness) == 2


def test_a_thin_cell_counts():
    gap = Rational(1, 10**40)
    F = ec.network([([[1, 1], [1, 1]], [0, -gap]), ([[1 / gap, -1 / gap]], [0])])
    bounds = ec.lipschitz(F, SQUARE)
    assert (ec.count_cells(F, SQUARE), bounds.value) == (3, 2 / gap)
    assert 0 < sum(bounds.witness) < gap


@pytest.mark.parametrize(
    ("formula", "integral"),
    [
        ("x*y*z", Rational(1, 8)),
        ("Max(x, y, z)", Rational(3, 4)),
        ("Min(x, y, z)**3", Rational(1, 20)),
        ("Abs(x + y + z - 3/2)", Rational(13, 32)),
        ("floor(x + y + z)", 1),
        ("Piecewise((x*y*z, x + y + z < 1), (0, True))", Rational(1, 720)),
        ("(x + y + z)**4", Rational(43, 5)),
        ("Max(x + y - 1, 0)*z**2", Rational(1, 18)),
    ],
)
def test_integrals_on_the_cube(formula, integral):
    assert ec.integrate(ec.factor(formula), (0, 1)) == integral


def test_the_largest_of_six():
    assert ec.integrate(ec.factor("Max(a, b, c, d, e, f)"), (0, 1)) == Rational(6, 7)


def test_polynomials_are_compared_exactly():
    assert ec.identical(of_xy("Abs(x)*Abs(x)*y"), of_xy("x*x*y"), SQUARE)
    assert ec.identical(of_xy("(x + y)**2"), of_xy("x*x + 2*x*y + y*y"), SQUARE)
    F, G = of_xy("Abs(x*1)*y"), of_xy("-x*y")
    point = ec.distinguish(F, G, SQUARE)
    assert F(point) != G(point)


@pytest.mark.parametrize("formula", ["sin(x) + y", "Abs(x*y - 1/2)", "Abs(pi*x + y)"])
def test_what_is_not_exact_is_refused(formula):
    for measure in (ec.integrate, ec.count_cells, ec.pieces):
        with pytest.raises(ec.NotExactError, match=r"ec\.implant"):
            measure(of_xy(formula), SQUARE)


def test_a_product_has_no_pieces():
    with pytest.raises(ec.NotExactError, match="product"):
        ec.count_cells(of_xy("x*y"), SQUARE)


def test_an_unused_smooth_output_is_ignored():
    assert ec.integrate(ec.affine([[1, 0]]) @ of_xy(["Max(x, y)", "sin(x)"]), (0, 1)) == Rational(2, 3)


def test_parts_add_up():
    F = ec.factor(" + ".join(f"Abs(x{i} - y{i})" for i in range(30)))
    assert ec.count_cells(F, (0, 1)) == 2**30
    assert ec.integrate(F, (0, 1)) == 10
    assert ec.norm(F, (0, 1)) ** 2 == 100 + Rational(30, 18)
    assert ec.maximum(F, (0, 1)).value == 30
    assert [ec.lipschitz(F, (0, 1), norm).value for norm in ("inf", 1, 2)] == [60, 1, sqrt(60)]
    G = ec.factor(" + ".join(f"Max(x{i}, y{i}) - Min(x{i}, y{i})" for i in range(30)))
    assert ec.identical(F, G, (0, 1))


def test_a_deep_sawtooth_needs_one_cell():
    F = ec.compose(*[TENT] * 200) @ of_xy("(x + y)/2")
    assert ec.lipschitz(F, (0, 1)).value == 2**200
    assert ec.maximum(F, (0, 1)).value == 1


def test_knots_at_which_nothing_happens_make_no_cells():
    F = ec.interpolant(range(5), [0, 1, 2, 3, 0]) @ of_xy("x + y")
    assert ec.count_cells(F, (0, 2)) == 2


def test_scaled_cells():
    cells = ec.pieces(sqrt(2) * of_xy("Abs(x) + y + 1"), SQUARE)
    assert [cell.matrix for cell in cells] == [sqrt(2) * sympy.Matrix([[sign, 1]]) for sign in (-1, 1)]
    assert cells[-1].bias == (sqrt(2),)
    assert cells[-1].vertices == [(0, -1), (1, -1), (1, 1), (0, 1)]
    assert all(sympy.Matrix(a).dot(cells[0].point) + b > 0 for a, b in cells[0].inequalities)


def test_cells_can_be_read_in_any_order_and_pickled():
    cells = ec.pieces(ec.network(random_network([2, 16, 16, 1], seed=1)), SQUARE)
    listed, copy = list(cells), pickle.loads(pickle.dumps(cells))
    assert sum(cell.volume for cell in listed) == 4
    assert all(cells[place] == copy[place] == listed[place] for place in (-1, 0, 40, 7, 41))


def test_a_rational_square_makes_the_two_norm_exact():
    assert ec.lipschitz(of_xy(["Abs(x + y)", "Abs(x - y)"]), SQUARE, 2).value == sqrt(2)


def test_max_pieces():
    F = of_xy("floor(20*x + y)")
    for measure in (ec.count_cells, ec.pieces, ec.integrate):
        with pytest.raises(ec.LimitError, match="max_pieces=10"):
            measure(F, SQUARE, max_pieces=10)
