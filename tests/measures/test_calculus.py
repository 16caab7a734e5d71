"""Derivatives, level sets, inverses and convexity, against difference quotients and values on grids."""

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import FiniteSet, Interval, Rational, Union, oo, sqrt

import exactcomp as ec
from exactcomp.core.balls import sign

f = ec.factor
TENT = f("Min(2*x, 2 - 2*x)")
U = (0, 1)
R = (-oo, oo)
SMALL = st.integers(-3, 3)


def formulas(variables, operations):
    leaves = st.builds("({}*{} + {})".format, SMALL, st.sampled_from(variables), SMALL)
    return st.recursive(
        leaves, lambda parts: st.builds(str.format, st.sampled_from(operations), parts, parts), max_leaves=4
    )


KINKS = ["Max({}, {})", "Min({}, {})", "(Abs({}) - {})", "({} + {})"]
JUMPS = ["(floor({}/2) + {})", "(sign({}) + {})", "Piecewise((1, Eq({}, 1)), ({}, True))"]


@given(formulas(["x", "y"], [*KINKS, "({}*{})", "(sin({}) + {})", "(sqrt(relu({})) + {})"]))
def test_the_derivative_is_the_limit_of_difference_quotients(text):
    F = f(text, inputs="x y")
    x, y, h = Rational(3571, 10007), Rational(-6197, 10009), Rational(1, 10**20)
    quotients = [(F(x + h, y) - F(x, y)) / h, (F(x, y + h) - F(x, y)) / h]
    for quotient, slope in zip(quotients, ec.derivative(F)(x, y), strict=True):
        assert abs(sympy.N(quotient - slope, 60)) < 1e-9


def test_derivatives_through_depth_and_as_norms():
    assert ec.norm(ec.derivative(ec.compose(*[TENT] * 100)), U, 1) == 2**100
    hat = f("Max(0, 1 - Max(Abs(x), Abs(y), Abs(x - y)))")
    assert ec.norm(ec.derivative(hat), R) == 2
    assert ec.derivative(f(["x*y", "x + 3*y"]))(2, 5) == (5, 2, 1, 3)
    assert ec.derivative(ec.derivative(sqrt(2) * f("x**3")))(2) == 12 * sqrt(2)


@pytest.mark.parametrize("text", ["floor(x)", "sign(x)", "Piecewise((x, x > y), (0, True))", "x*x + (x > 100)"])
def test_a_jump_is_refused_unless_ignored(text):
    with pytest.raises(ec.InputError, match="jumps='ignore'"):
        ec.derivative(f(text))
    assert ec.derivative(f(text), jumps="ignore").output_size == f(text).input_size


def test_a_function_that_is_only_written_with_jumps_has_a_derivative():
    assert ec.derivative(f("Piecewise((x, x > y), (y, True))"))(2, 1) == (1, 0)
    assert ec.derivative(f("Piecewise((x**2/2, Abs(x) < 1), (Abs(x) - 1/2, True))"))(-3) == -1
    assert ec.derivative(f("Abs(Mod(x, 2) - 1)"), (0, 9))("1/2") == -1
    assert ec.derivative(f("sign(x)*x"))(-1) == -1


def test_the_derivative_is_undefined_where_the_function_is():
    assert ec.derivative(f("sqrt(relu(x))"))(-1) == 0
    with pytest.raises(ec.InputError, match="no real value"):
        ec.derivative(f("log(x)"))(-1)


RELATIONS = {"=": [0], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1], "!=": [-1, 1]}


@given(formulas(["x"], KINKS + JUMPS), formulas(["x"], KINKS), st.sampled_from(list(RELATIONS)), st.booleans())
def test_solve_against_values_at_and_beside_every_end(text, other, relation, is_curved):
    F = f(f"{text}*{other} - 1" if is_curved else text, inputs="x")
    solutions = ec.solve(F, (-2, 2), relation)
    ends = [end + step * Rational(1, 10**6) for end in solutions.boundary for step in (-1, 0, 1)]
    for x in [*ends, *(Rational(n, 12) for n in range(-24, 25))]:
        if -2 <= x <= 2:
            assert bool(solutions.contains(x)) == (sign(F(x)) in RELATIONS[relation])


@pytest.mark.parametrize(
    ("F", "box", "relation", "expected"),
    [
        (TENT @ TENT @ TENT - 1, U, "=", FiniteSet(*(Rational(n, 8) for n in (1, 3, 5, 7)))),
        (f("Abs(x + 1) + Abs(x - 2) - 3"), (-4, 4), "=", Interval(-1, 2)),
        (ec.compose(*[TENT] * 200) - 2, U, ">=", sympy.EmptySet),
        (f("x**2 - 2"), R, ">", Union(Interval.open(-oo, -sqrt(2)), Interval.open(sqrt(2), oo))),
        (f("relu(x - 100)"), R, "=", Interval(-oo, 100)),
        (f("0*x"), R, "=", Interval(-oo, oo)),
        (-sqrt(2) * f("x"), ec.polyhedron("-1 < x < 1"), "<=", Interval.Ropen(0, 1)),
        (f("x - pi"), (0, 4), "=", FiniteSet(sympy.pi)),
        (f("x - a"), {"a": "1/3", "x": U}, "=", FiniteSet(Rational(1, 3))),
        (f("Piecewise((0, x < 0), (0, x > 0))"), (-1, 1), "=", Interval(-1, 1) - FiniteSet(0)),
        (f("x"), (0, 0), "=", FiniteSet(0)),
        (f("x"), ec.polyhedron("x > 1", "x < 0"), "!=", sympy.EmptySet),
    ],
)
def test_solve(F, box, relation, expected):
    assert ec.solve(F, box, relation) == expected


def test_what_solve_refuses():
    for text in ("sin(x)", "x/x - 1"):
        with pytest.raises(ec.NotExactError, match="no piecewise polynomial"):
            ec.solve(f(text), (-1, 1))
    with pytest.raises(ec.InputError, match="2 free input"):
        ec.solve(f("x - y"), U)
    with pytest.raises(ec.LimitError):
        ec.solve(ec.compose(*[TENT] * 50), U)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 4)), max_size=5), st.sampled_from([1, -1, sqrt(2)]))
def test_the_inverse_undoes_a_monotone_table(steps, scale):
    xs, ys = [0, 1], [0, 1]
    for run, rise in steps:
        xs += [xs[-1], xs[-1] + 1] if not run else [xs[-1] + run]
        ys += [ys[-1] + rise, ys[-1] + 2 * rise] if not run else [ys[-1] + rise]
    F = ec.interpolant(xs, ys) * scale
    G = ec.inverse(F, (0, xs[-1]))
    assert all(G(F(Rational(n, 3))) == Rational(n, 3) for n in range(3 * xs[-1] + 1))


def test_inverses_on_the_line_and_refusals():
    assert ec.identical(ec.inverse(f("Max(x, 2*x)"), R), f("Min(x, x/2)"), R)
    assert ec.identical(ec.inverse(f("-3*x"), R), f("-x/3"), R)
    assert ec.inverse(f("-2*x"), (1, oo))(-100) == 50
    assert ec.maximum(ec.inverse(f("2*x"), U)).value == 1
    for F, place in [(TENT, "0"), (f("relu(x - 1/3)"), "0"), (f("Min(x, 1/2)"), "1/2")]:
        with pytest.raises(ec.InputError, match=f"not strictly monotone.* x = ({place}|1/2)"):
            ec.inverse(F, U)


@given(formulas(["x", "y"], KINKS), st.booleans())
def test_convexity_against_the_greatest_excess_over_a_chord(text, has_one_input):
    F = f(text.replace("y", "x"), inputs="x") if has_one_input else f(text, inputs="x y")
    n = F.input_size
    first, second = (ec.affine([[int(j == i + shift) for j in range(2 * n)] for i in range(n)]) for shift in (0, n))
    excess = 2 * (F @ ((first + second) / 2)) - F @ first - F @ second
    assert ec.is_convex(F, (-2, 2)) == (ec.maximum(excess, (-2, 2)).value == 0)


@pytest.mark.parametrize(
    ("text", "box", "expected"),
    [
        ("Max(a, b, c, d, e)", R, True),
        ("Piecewise((x, x > y), (y, True))", R, True),
        ("Piecewise((x + 1/1000, x > y), (y, True))", U, False),
        ("Abs(x) + Abs(y) - relu(x + y - 1000)*3", R, False),
        ("Abs(x) + Abs(y) - relu(x + y - 1)*3", ec.simplex(2), True),
        ("Piecewise((5, Eq(x, 0)), (Abs(x), True))", R, True),
        ("exp(Abs(x)) + (x - y)**2", U, True),
        ("sin(x)", U, False),
        ("-sqrt(2)*Min(x, y)", U, True),
    ],
)
def test_convexity(text, box, expected):
    assert ec.is_convex(f(text), box) is expected


def test_a_deep_sawtooth_is_not_convex():
    assert not ec.is_convex(ec.compose(*[TENT] * 300), U)
