"""The ways to give a domain, in Python, in pictures and on the command line."""

import json
import math
import pickle

import numpy as np
import pytest
import sympy
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sympy import Rational, oo, sqrt
from sympy.abc import x, y

import exactcomp as ec
from exactcomp.cli import main
from tests.examples import examples

PLANE = (-oo, oo)
TRIANGLE = ec.simplex(2)
HAT = ec.factor("Max(0, 1 - Max(Abs(x), Abs(y), Abs(x - y)))")
PRODUCT = ec.factor("x*y")


def test_known_values():
    assert ec.integrate(ec.factor("Max(x, y)"), TRIANGLE) == Rational(1, 4)
    assert ec.lipschitz(ec.factor(["relu(x + 2y)", "relu(-x - 2y)", "relu(2x - y)"]), PLANE, 2) == sqrt(5)
    assert ec.count_pieces(ec.factor("Max(x1, x2, x3, x4, x5)"), PLANE) == 5
    assert (ec.count_pieces(HAT, PLANE), ec.norm(HAT, PLANE, 1), ec.norm(HAT, PLANE, "inf")) == (7, 1, 1)
    assert ec.gram([HAT, 0 * HAT - 1], PLANE).tolist() == [[Rational(1, 2), -1], [-1, oo]]
    assert ec.integrate(ec.factor("1", inputs=list("abcdef")), ec.simplex(6)) == Rational(1, 720)
    assert ec.integrate(ec.factor("sqrt(2)*relu(1 - Abs(x)) + relu(1 - Abs(x - 5))"), PLANE) == 1 + sqrt(2)


@pytest.mark.parametrize(
    "domain",
    [
        ec.polyhedron("0 <= x <= y <= 1"),
        ec.polyhedron("x0 > 0 and x[0] < x[1]", "2y ≤ 2", "x + y <= 7"),
        ec.polyhedron("0 <= x < oo", "-inf < x <= y <= 1"),
        ec.polyhedron([x >= 0, sympy.And(x <= y, y <= 1)]),
        ec.polyhedron(A=np.array([[-1.0, 0], [0.5, -0.5], [0, 1]]), b=[0, 0, "1"]),
        ec.polyhedron("x >= 0", A=sympy.Matrix([[1, -1], [0, 1]]), b=sympy.Matrix([0, 1])),
    ],
    ids=repr,
)
def test_spellings_of_one_triangle(domain):
    assert ec.integrate(PRODUCT, pickle.loads(pickle.dumps(domain))) == Rational(1, 8)


@pytest.mark.parametrize("end", [oo, math.inf, np.float32("inf"), "inf", "oo"])
def test_spellings_of_infinity(end):
    assert ec.integrate(ec.factor("relu(1 - x)"), (0, end)) == Rational(1, 2)
    assert ec.maximum(ec.factor("-x - y"), ec.box([0, 1], end)) == -1


def test_names_and_held_inputs():
    F = ec.factor("a*z")
    assert ec.integrate(F, {"z": (0, 1), "a": "3/2"}) == Rational(3, 4)
    assert ec.integrate(F, ec.polyhedron("0 <= z <= a", "a == 2")) == 4
    assert ec.maximum(PRODUCT, {y: 3, x: (0, 1)}).witness == (1, 3)
    assert ec.integrate(ec.factor("x1 - 2*x2"), {"x2": 1, "x1": 0}) == -2
    assert ec.inner(ec.affine([[1, 0]], [0]), F, {"z": (0, 1), "a": 2}) == 2


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        (lambda: ec.polyhedron("x + y < 1", "x + y >= 1"), "empty"),
        (lambda: ec.polyhedron("x > 1", "x <= 1"), "empty"),
        (lambda: ec.polyhedron("x >= 2", "x <= 1"), "empty"),
        (lambda: ec.polyhedron("x == 1", "y == 1", "x + y <= 1"), "empty"),
        (lambda: ec.polyhedron("x == y"), "flat"),
        (lambda: ec.polyhedron("x == 1", "0 <= y <= 1", "x + y >= 2"), "flat"),
        (lambda: ec.polyhedron("x == 1", "0 <= y <= 1", "x + y > 2"), "empty"),
        (lambda: ec.polyhedron("x >= 0", "y >= 0", "x + y <= 0"), "flat"),
        (lambda: PLANE, "∞ − ∞"),
        (lambda: (x, 0, y), r"polyhedron\('0 <= x <= y'\)"),
        (lambda: [(x, 0, 2), (y, 0, 1)], r"\{'x': \(0, 2\), 'y': \(0, 1\)\}"),
        (lambda: {"x": (0, y), "y": (0, 1)}, "depends on another input"),
        (lambda: {"x": (0, 1)}, "leaves out the input 'y'"),
        (lambda: {"x": 1, "y": 1, "z": 1}, "no variable 'z'"),
        (lambda: {"x": 1, "x0": 1}, "twice"),
        (lambda: {"x": oo, "y": 1}, "no real number"),
        (lambda: ec.polyhedron("x*y <= 1"), "linear"),
        (lambda: ec.polyhedron("x <= 1 or y <= 1"), "comparison"),
        (lambda: ec.polyhedron("x >= 0, y >= 0"), "of its own"),
        (lambda: ec.polyhedron("x >= oo"), "empty"),
        (lambda: ec.polyhedron("x != 1"), "comparison"),
        (lambda: ec.polyhedron("x <= sqrt(2)"), "rational"),
        (lambda: ec.polyhedron("y0 <= 1"), "output"),
        (lambda: ec.polyhedron([[1, 1]], [1]), "A=A"),
        (lambda: ec.polyhedron(A=[[1, 1]], b=[1, 2]), "shape"),
        (lambda: ec.simplex(3), "3 input"),
    ],
)
def test_refusals(domain, message):
    with pytest.raises(ec.InputError, match=message):
        ec.integrate(PRODUCT, domain())


def test_limits_as_further_arguments_and_names_with_two_readings():
    with pytest.raises(ec.InputError, match="'0 <= x <= y', '0 <= y <= 1'"):
        ec.integrate(PRODUCT, (x, 0, y), (y, 0, 1))
    with pytest.raises(ec.InputError, match=r"x\[0\].*x\[1\]"):
        ec.maximum(ec.factor("x1 + x2"), ec.polyhedron("x1 <= 1"))


@pytest.mark.parametrize(
    ("formula", "domain", "expected"),
    [
        ("x*y", ["x >= 0", "y <= 0"], -oo),
        ("x**2 + y**2 + 1", ["x >= y"], oo),
        ("(x - y)*(x - 2*y)", ["x >= 2*y", "y >= 0"], oo),
        ("x - 1", ["x >= 0", "0 <= y <= 1"], oo),
        ("x*relu(1 - Abs(x - 1))*relu(1 - Abs(y))", ["x >= -9"], 1),
    ],
)
def test_improper_integrals_of_polynomials(formula, domain, expected):
    assert ec.integrate(ec.factor(formula, inputs=["x", "y"]), ec.polyhedron(domain)) == expected


def test_a_tensor_product_is_integrated_factor_by_factor():
    names = [f"x{index}" for index in range(20)]
    hats = ec.factor("*".join(f"relu(1 - Abs({name} - 3))" for name in names), inputs=names)
    assert (ec.integrate(hats, PLANE), ec.inner(hats, hats, PLANE)) == (1, Rational(2, 3) ** 20)


@examples(1 / 4)
@given(st.lists(st.integers(-3, 3), min_size=5, max_size=5), st.integers(-2, 2), st.integers(1, 3))
def test_a_smooth_maximum_is_within_its_bounds_on_a_grid(weights, slope, level):
    F = ec.factor("{}*sin(2*x) + {}*x*y + {}*y**2 + {}*exp(y) + {}*x".format(*weights), inputs=["x", "y"])
    bounds = ec.maximum(F, ec.polyhedron("-1 <= x <= 1", "-1 <= y <= 1", f"{slope}*x + y <= {level}/4"), tolerance=1e-3)
    points = np.stack(np.meshgrid(*[np.linspace(-1, 1, 401)] * 2), axis=-1).reshape(-1, 2)
    best = F.evaluate(points[points @ [slope, 1] <= level / 4 + 1e-12]).max()
    assert best - 1e-9 <= bounds.upper <= best + 0.1
    assert slope * bounds.witness[0] + bounds.witness[1] <= Rational(level, 4)
    assert float(F(bounds.witness)) == pytest.approx(float(bounds.lower), abs=1e-9)


def test_smooth_factors_see_nothing_outside_the_polyhedron():
    assert ec.maximum(ec.factor("sqrt(1 - x - y) + x"), TRIANGLE) == Rational(5, 4)
    assert ec.lipschitz(ec.factor("log(3/2 - x - y)"), TRIANGLE) == 4
    assert ec.lipschitz(ec.factor("x*y + (x + y > 1.2)"), TRIANGLE) == 1
    assert ec.lipschitz(ec.factor("x*y + (x + y > 0.5)"), TRIANGLE).value == oo
    with pytest.raises(ec.InputError, match="no real value"):
        ec.maximum(ec.factor("sqrt(0.9 - x - y)"), TRIANGLE)
    with pytest.raises(ec.NotExactError, match="finite ends"):
        ec.maximum(PRODUCT, PLANE)


def test_the_first_factor_is_measured_on_the_domain():
    double = ec.factor("2*x")
    assert ec.factor_table(double @ ec.factor("x + y"), TRIANGLE)[1].box == ((0, 1),)
    assert [ec.regularizer(double @ ec.factor(f"x + (x + y {sign} 1)"), TRIANGLE).value for sign in (">", ">=")] == [
        2,
        oo,
    ]
    assert (ec.regularizer(HAT, PLANE).value, ec.regularizer(double, PLANE).value) == (2, oo)


def test_pictures():
    axes = ec.factor("Max(x, 2*y)").plot(TRIANGLE, ax=Figure().subplots())
    corners = np.vstack([path.vertices for path in axes.collections[0].get_paths()])
    assert corners.sum(axis=1).max() == pytest.approx(1)
    shades = PRODUCT.plot(TRIANGLE, ax=Figure().subplots(), shade="value", pixels=50).images[0].get_array()
    assert shades.mask.mean() == pytest.approx(0.5, abs=0.05)
    axes = HAT.plot(PLANE, ax=Figure().subplots())
    assert len(axes.collections[0].get_paths()) == ec.count_cells(HAT, PLANE)
    axes = ec.factor("Abs(x - a)").plot({"x": (0, oo), "a": 30}, ax=Figure().subplots())
    assert axes.lines[0].get_xdata().max() > 30
    assert "beyond the frame" in axes.texts[0].get_text()


def test_commands():
    def answers(*arguments):
        return json.loads(CliRunner().invoke(main, [*arguments, "--json"], catch_exceptions=False).stdout)

    assert answers("analyze", "Max(x, y)", "--box", "0", "inf", "--where", "x + y <= 1")["integral"] == "1/4"
    assert answers("lipschitz", "a*Abs(x - 2*y)", "--where", "a == 3/2")["upper"] == "9/2"
    found = answers("analyze", "x", "--box", "-inf", "inf")
    assert (found["norm"], found["pieces"]) == ("oo", 1)
    assert "∞ − ∞" in found["unanswered"]["integral"]
