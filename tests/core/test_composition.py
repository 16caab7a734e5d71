import copy
import pickle
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy
from hypothesis import given

import exactcomp as ec
from exactcomp.core.number_text import full_text, short_text
from exactcomp.core.numbers import rational, square_root
from tests.engines.line.oracle import SMALL, random_dags

TENT = ec.factor("Min(2*x, 2 - 2*x)")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("0.1", Fraction(1, 10)),
        (0.1, Fraction(0.1)),
        (np.float32(0.1), Fraction(13421773, 2**27)),
        (np.int8(-3), -3),
        (" −1.5e-2 / 3 ", Fraction(-1, 200)),
        (Decimal("2.50"), Fraction(5, 2)),
        (sympy.Float(0.1), Fraction(0.1)),
        (sympy.Rational(1, 3), Fraction(1, 3)),
        ("007", 7),
    ],
)
def test_numbers_in(value, expected):
    assert rational(value) == expected


def test_huge_numbers_out():
    huge = sympy.Rational(2**20000, 3)
    assert rational(full_text(huge)) == rational(huge)
    assert short_text(huge) == "398…376/3 ≈ 1.326759e+6020"
    assert square_root(huge) == 2**10000 * sympy.sqrt(3) / 3


@given(random_dags(), SMALL)
def test_every_form_gives_the_same_value(case, x):
    F, f = case[1][-1]
    for form in (ec.compose(*reversed(F.layered())), pickle.loads(pickle.dumps(F)), copy.deepcopy(F)):
        assert form(x) == f.at(x)


@given(random_dags(jumps=False))
def test_floats_follow_the_exact_values(case):
    F, f = case[1][-1]
    xs = np.linspace(-5, 5, 11)
    expected = [[float(f.at(Fraction(x)))] for x in xs]
    for form in (F, ec.compose(*reversed(F.layered()))):
        np.testing.assert_allclose(form.evaluate(xs), expected, atol=1e-7)


@given(random_dags(steps=3), SMALL)
def test_to_sympy_is_the_same_function(case, x):
    F, f = case[1][-1]
    assert ec.factor(F.to_sympy(), inputs=F.symbols)(x) == f.at(x)


def test_to_sympy_of_a_table_after_cases_of_cases():
    table = ec.interpolant([0, 1, 2, 3], [0, 2, 0, 1])
    F = table @ ec.factor("Piecewise((x, x < 1), (5, Eq(x, 1)), (2 - x, True))") @ table
    expression = F.to_sympy()
    for x in (sympy.Rational(n, 4) for n in range(-1, 14)):
        assert expression.subs(F.symbols[0], x) == ec.factor(expression)(x) == F(x)


def test_unevaluated_constants_are_worked_out():
    x, holds = sympy.Symbol("x"), sympy.Le(0, 1, evaluate=False)
    for two in (sympy.Piecewise((2, holds), (1, True), evaluate=False), sympy.Max(1, 2, evaluate=False)):
        assert ec.integrate(ec.factor(sympy.Mul(two, x, evaluate=False)), (0, 1)) is sympy.S.One
    assert (ec.interpolant([0, 1], [1, 3]) @ ec.factor("1/2")).to_sympy() is sympy.Integer(2)


def test_to_sympy_keeps_the_users_symbols_and_refuses_a_huge_expression():
    t = sympy.Symbol("t", real=True)
    assert (TENT @ ec.factor(3 * t)).to_sympy().subs(t, sympy.Rational(1, 4)) == Fraction(1, 2)
    with pytest.raises(ec.LimitError, match="layered"):
        ec.compose(*[TENT] * 1000).to_sympy()


def test_floats_keep_their_digits_in_a_wide_cell():
    assert ec.interpolant([-3e38, 3e38], [-3e38, 3e38]).evaluate([1, -1]).tolist() == [[1], [-1]]


def test_bounds_compare_with_a_number_only_where_they_decide():
    exact, wide = ec.lipschitz(TENT, (0, 1)), ec.Bounds(1, sympy.oo)
    assert (exact == 2, exact != 3, exact <= "2", exact < 2, sympy.sqrt(2) < exact) == (True, True, True, False, True)
    assert (float(exact), exact == ec.Bounds(2, 2), exact == "text") == (2.0, True, False)
    assert (wide >= 1, wide == 1, wide < 1, wide <= sympy.oo) == (True, False, False, True)
    assert (ec.Bounds(-1, 0) < wide, wide > -sympy.oo) == (True, True)
    for undecided in (lambda: wide <= 5, lambda: wide > 1, lambda: wide < sympy.oo, lambda: exact < wide):
        with pytest.raises(ec.NotExactError, match="only the bounds"):
            undecided()


def test_operators():
    G = ec.factor("x + 1")
    F = (2 - np.float64(3) * TENT * G / 4 + sum([G, G])) @ ec.affine([[1, -1]])
    assert F(1, "3/4") == F((1, "3/4")) == Fraction(129, 32)
    assert (ec.stack(TENT, G) * G)(2) == (-6, 9)
    assert (sympy.sqrt(2) * G + 1)(1) == 2 * sympy.sqrt(2) + 1


def test_outputs_are_picked_by_index():
    F = sympy.sqrt(2) * ec.factor(["x", "Abs(x)", "3*x"])
    assert ((F[1] - F[-1])(-1), F[::-2](1)) == (4 * sympy.sqrt(2), (3 * sympy.sqrt(2), sympy.sqrt(2)))
    for index in (3, "x", slice(2, 1)):
        with pytest.raises(ec.InputError, match="outputs 0 to 2"):
            F[index]


def test_a_copy_of_a_network_is_a_network():
    N = ec.network([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
    assert ec.calculus.depth(pickle.loads(pickle.dumps(N))) == ec.calculus.depth(copy.deepcopy(N)) == 2


def test_options_and_bounds_take_floats():
    assert ec.lipschitz(TENT, (0, 1), time_limit=float("inf"), max_pieces=1e6) == 2
    assert ec.Bounds(0.5, "3/4") == ec.Bounds(Fraction(1, 2), sympy.Float(0.75))


def test_inputs_are_in_natural_order_unless_named():
    assert ec.factor("x10 - x2")(1, 5) == 4
    assert ec.factor("x10 - x2", inputs=["x10", "y", "x2"])(1, 0, 5) == -4
    assert ec.factor("3").input_size == 1


def test_the_graph_is_a_copy_and_shares_factors():
    F = TENT + TENT @ TENT
    graph = F.graph
    assert nx.is_directed_acyclic_graph(graph)
    assert sorted(graph.edges) == [(0, 1), (1, 2), (1, 3), (2, 3)]
    assert graph.nodes[1]["factor"] is graph.nodes[2]["factor"]
    graph.clear()
    assert len(F.graph) == 4
    with pytest.raises(AttributeError):
        F.scale = 2


def test_later_changes_to_an_array_do_not_reach_the_composition():
    matrix, bias = np.ones((1, 1)), np.ones(1)
    F = ec.affine(matrix, bias)
    matrix[:] = bias[:] = 5
    assert F(1) == 2


def test_a_deep_composition_pickles_small():
    F = ec.compose(*[TENT] * 5000)
    ec.integrate(F, (0, 1))
    data = pickle.dumps(F)
    assert len(data) < 60_000
    assert pickle.loads(data)("1/3") == Fraction(2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ec.factor("Min(2*x"), "Min"),
        (lambda: ec.factor("x + y", inputs=["x"]), "'y', which is not among inputs"),
        (lambda: ec.factor(sympy.Function("f")(sympy.Symbol("x"))), "uses f"),
        (lambda: ec.factor(sympy.nan), "finite real"),
        (lambda: ec.factor(sympy.Dummy("x") - sympy.Dummy("x")), "two different symbols"),
        (lambda: ec.factor(None), "the formula is None"),
        (lambda: ec.factor("x") + ec.factor("y"), "inputs="),
        (lambda: TENT + ec.affine([[1, 1]]), "1 and 2 inputs"),
        (lambda: TENT @ ec.stack(TENT, TENT), "2 output"),
        (lambda: ec.compose(TENT, "x"), "expected a Composition"),
        (lambda: ec.interpolant([0, 1, 0], [1, 0, 2]), "order of x"),
        (lambda: ec.interpolant([0, 1], [1]), "same number"),
        (lambda: ec.interpolant([0, 1], [1, float("nan")]), "ys is nan"),
        (lambda: ec.affine([[1, 2], [3]]), "one length"),
        (lambda: ec.affine([[1, 2]], [1, 2]), "bias"),
        (lambda: ec.affine(np.array([[np.inf]])), "infinity"),
        (lambda: ec.network([([[1], [2]], [0, 0]), ([[1]], [0])]), "layer 2"),
        (lambda: TENT(1, 2), "2 coordinate"),
        (lambda: TENT("1/0"), "'1/0'"),
        (lambda: TENT / 0, "divisor"),
        (lambda: TENT.evaluate([[1, 2]]), "shape"),
        (lambda: TENT.evaluate([np.nan]), "NaN"),
        (lambda: ec.factor("1/x")(0), "no real value"),
        (lambda: ec.factor("Piecewise((x, x < 0))")(1), "no branch"),
        (lambda: ec.integrate(TENT, (1, 0)), "reversed"),
        (lambda: ec.integrate(TENT, (0, float("nan"))), "high end of the box is nan"),
        (lambda: ec.integrate(TENT, (sympy.nan, 1)), "low end of the box"),
        (lambda: ec.integrate(TENT, [(0, 1), (0, 1)]), "2 interval"),
        (lambda: ec.integrate(TENT), "box is None"),
        (lambda: ec.inner(TENT, ec.stack(TENT, TENT), (0, 1)), "same sizes"),
        (lambda: ec.norm(TENT, (0, 1), p=3), "p is 3"),
        (lambda: ec.lipschitz(TENT, (0, 1), time_limit=-1), "time_limit"),
        (lambda: ec.maximum(ec.stack(TENT, TENT), (0, 1)), "2 outputs"),
        (lambda: ec.gram([], (0, 1)), "at least one"),
        (lambda: ec.complexity(TENT, count="all"), "count is 'all'"),
        (lambda: ec.interpolant([0, 1], {5, 2}), "expected a list of numbers"),
        (lambda: ec.integrate(TENT, np.array(1)), "box is array"),
        (lambda: ec.Bounds(0, 1).value, "only known to lie in"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(ec.Error, match=message):
        call()


def test_long_bounds_are_printed_rounded_outward():
    third, root = sympy.Rational(10**20, 3 * 10**20 + 1), sympy.sqrt(2) * sympy.Rational(10**9 + 1, 10**9)
    assert str(ec.Bounds(-third, third)) == "[-0.3333334, 0.3333334]"
    assert str(ec.Bounds(root, root + third)) == "[1.414213, 1.747547]"
    assert str(ec.Bounds(sympy.Rational(1, 3), sympy.oo)) == "[1/3, oo]"


def test_a_large_layer_of_floats_is_exact_at_a_point():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(60, 70)) * 2.0 ** rng.integers(-1070, 900, (60, 70)) * (rng.random((60, 70)) < 0.8)
    weights[3], weights[4] = 0, 2.0**60
    point, bias = [Fraction(j - 30, j + 1) for j in range(70)], rng.normal(size=60)
    expected = [
        Fraction(b) + sum(Fraction(w) * x for w, x in zip(row, point, strict=True))
        for row, b in zip(weights, bias, strict=True)
    ]
    assert list(map(rational, ec.affine(weights, bias)(point))) == expected
