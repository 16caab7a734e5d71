from itertools import pairwise

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import E, Rational, cos, exp, log, oo, pi, sin, sqrt

import exactcomp as ec
from exactcomp.core.box import as_box
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import rational
from exactcomp.engines import enclosure
from exactcomp.engines.enclosure import continuity, float_queue, search
from tests.engines.enclosure import oracle
from tests.examples import examples

TOLERANCE = Rational(1, 10**6)
NORMS = {"inf": lambda g: abs(g[0]) + abs(g[1]), "1": lambda g: max(map(abs, g)), "2": lambda g: mpmath.hypot(*g)}


@pytest.fixture(scope="class", params=["rationals", "floats", "models"])
def short_search(request):
    """Each arithmetic from the start, and little work: bounds must hold whenever a search ends."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "EXACT_WORK", 10**9 * (request.param == "rationals"))
        patch.setattr(float_queue, "INPUTS_FOR_MODELS", [2] * (request.param == "models"))
        patch.setattr(enclosure, "MAX_WORK", 150_000)
        patch.setattr(enclosure, "SHORT_WORK", 50_000)
        patch.setattr(continuity, "MAX_CHECK_WORK", 50_000)
        yield


def ask(question, formula, box, *options):
    program = ec.factor(formula, inputs=["x", "y"]).with_scale_as_factor().program
    return question(program, as_box(box, 2), *options, Budget(tolerance=rational("1/1000")))


def around(witness, box):
    """Points of the box very near the witness, on all sides of it."""
    step = mpmath.mpf(10) ** -40
    for k in range(16):
        moved = [
            oracle.real(x) + step * f(k * 0.4 + 0.1) for x, f in zip(witness, (mpmath.cos, mpmath.sin), strict=True)
        ]
        if all(oracle.real(low) < x < oracle.real(high) for x, (low, high) in zip(moved, box, strict=True)):
            yield moved


@pytest.mark.usefixtures("short_search")
class TestAgainstMpmath:
    @examples(1 / 2)
    @given(oracle.formulas(oracle.SMOOTH + oracle.KINKED * 3 + oracle.JUMPING), oracle.boxes)
    def test_maximum(self, formula, box):
        bounds = ask(enclosure.maximum, formula, box)
        assert all(oracle.holds(-oo, oracle.value(formula, point), bounds.upper) for point in oracle.points_in(box, 40))
        assert oracle.holds(
            bounds.lower, max(oracle.value(formula, x) for x in around(bounds.witness, box)), bounds.upper
        )

    @examples(1 / 2)
    @given(oracle.formulas(oracle.SMOOTH + oracle.KINKED * 4), oracle.boxes, st.sampled_from(list(NORMS)))
    def test_lipschitz(self, formula, box, norm):
        bounds = ask(enclosure.lipschitz, formula, box, norm)
        far, near = (
            max(NORMS[norm](oracle.slopes(formula, point)) for point in points)
            for points in (oracle.points_in(box, 20), around(bounds.witness, box))
        )
        assert oracle.holds(-oo, far, bounds.upper) and oracle.holds(bounds.lower, near, bounds.upper)
        assert bounds.upper < oo

    @examples(1 / 4)
    @given(st.lists(oracle.formulas(oracle.SMOOTH[:6]), min_size=2, max_size=2), st.sampled_from(list(NORMS)))
    def test_a_euclidean_norm_that_vanishes(self, weights, norm):
        u, v = (
            weight * coordinate for weight, coordinate in zip(weights, (oracle.x, oracle.y - oracle.x), strict=True)
        )
        F, box = ec.factor("sqrt(u**2 - u*v + v**2) - u/2") @ ec.factor([u, v], inputs="x y"), (-sympy.S.Half, 1)
        bounds = enclosure.lipschitz(F.program, as_box(box, 2), norm, Budget(tolerance=rational("1/1000")))
        for point in [*oracle.points_in([box] * 2), *around((0, 0), [box] * 2)]:
            slopes = oracle.slopes(sqrt(u**2 - u * v + v**2) - u / 2, point)
            assert NORMS[norm](slopes) - 1e-9 <= oracle.real(bounds.upper) < mpmath.inf

    @examples(1 / 2)
    @given(oracle.formulas(oracle.SMOOTH[:6] + oracle.KINKED + oracle.JUMPING * 2), oracle.boxes)
    def test_no_difference_quotient_exceeds_the_constant(self, formula, box):
        bounds, points = ask(enclosure.lipschitz, formula, box, "inf"), oracle.points_in(box, 6)
        for p, q in pairwise(points):
            at_p, at_q = oracle.value(formula, p), oracle.value(formula, q)
            for _ in range(25):  # following the greater change leads to a jump, if there is one
                middle = [(a + b) / 2 for a, b in zip(p, q, strict=True)]
                between = oracle.value(formula, middle)
                if abs(between - at_p) > abs(between - at_q):
                    q, at_q = middle, between
                else:
                    p, at_p = middle, between
            assert oracle.holds(
                -oo, abs(at_p - at_q) / max(abs(a - b) for a, b in zip(p, q, strict=True)), bounds.upper
            )


def assert_tight(bounds, truth, tolerance=TOLERANCE):
    assert bounds.lower <= truth <= bounds.upper
    assert bounds.upper - bounds.lower <= tolerance * abs(truth)


@pytest.mark.parametrize(
    ("formula", "box", "truth"),
    [
        ("sin(x)", (0, 3), 1),
        ("sqrt(2)*x + 1", (0, 1), 1 + sqrt(2)),
        ("-(x - 1/3)**2*exp(x)", (0, 1), 0),
        ("(x**2 + y**2)*exp(-x**2 - y**2)", (-2, 2), 1 / E),
        ("x*y*z*exp(-x**2 - y**2 - z**2)", (-2, 2), (2 * E) ** Rational(-3, 2)),
        ("Min(x*y, 1 - x - y)", (0, 1), 3 - 2 * sqrt(2)),
        ("sqrt(x - x**2)", (0, 1), Rational(1, 2)),
        ("-x*log(x)", (0, 1), 1 / E),
        ("x*floor(x*y)", (0, 2), 6),
        ("sin(x) - Heaviside(x, -5)", (0, 1), sin(1) - 1),
        ("sin(x) + Heaviside(Max(sin(x), 0), 5)", (-1, 1), 5),
        ("Piecewise((log(x), x > 1), (-x**2, True))", (-2, 3), log(3)),
        ("sin(x)", (10**40, 10**40 + 1), sin(10**40)),
        ("exp(x)", (0, 2000), exp(2000)),
        ("1e-400*x*cos(y)", (-1, 1), Rational(1, 10**400)),
    ],
)
def test_known_maxima(formula, box, truth):
    assert_tight(ec.maximum(ec.factor(formula), box), truth)


@pytest.mark.parametrize(
    ("formula", "box", "norm", "truth"),
    [
        ("Abs(x**2 - 2)", (0, 2), "inf", 4),
        ("exp(-x**2)", (-3, 3), "inf", sqrt(2 / E)),
        ("exp(-x**2 - y**2)", (-2, 2), 2, sqrt(2 / E)),
        ("sin(x + y)", (-2, 2), "inf", 2),
        ("Min(1, 1/x**2)", (-2, 2), "inf", 2),
        ("sqrt(x**2 - 2*x*y + y**2)", (0, 1), "inf", 2),
        ("sqrt(x**2 + y**2)", (-1, 1), "inf", sqrt(2)),
        ("sqrt(x**2*y**2 + z**2)", (-1, 1), 1, 1),
        ("sqrt(x**2 + 4*y**2 - 2*x + 1)", (-1, 2), 1, 2),
        ("Max(0, 1 - sqrt(x**2 + y**2 + z**2))", (-2, 2), 2, 1),
        ("Max(0, x**2 - x) + x/3", (0, 1), "inf", Rational(1, 3)),
        ("x*sign(x - x**2)", (0, 1), "inf", 1),
        ("y*sign(x**3 - x)", (0, 1), "inf", 1),
        ("x*floor(4*x - 4*x**2) + x", (0, 1), "inf", 1),
        ("Max(x, y)**2", (-1, 1), "inf", 2),
        ("Min(x*y, 1 - x - y)", (0, 1), "inf", 2),
        ("sin(x) + sign(x)", (0, 1), "inf", 1),
        ("sin(x) + sign(x)", (1, 2), 1, cos(1)),
        ("Piecewise((x**2, x < 1), (2*x - 1, True))", (0, 3), "inf", 2),
        ("Piecewise((exp(x) - 1, x < 0), (x/2, True))", (-1, 1), "inf", 1),
        ("Piecewise((x*y, x > y), (x**2, True))", (0, 1), "inf", 2),
        ("x*Abs(frac(x) - 1/2)", (0, 3), "inf", Rational(7, 2)),
        (["x*y", "x + 3*y"], (0, 1), 1, 4),
        (["exp(x)*cos(y)", "exp(x)*sin(y)"], (0, "1/100"), 2, exp(Rational(1, 100))),
        (["x**2", "y**3", "sin(z)"], (0, 1), 2, 3),
        (["x + y + z**2/2", "x + y + z", "x + y + z"], (0, 1), 2, 3),
    ],
)
def test_known_lipschitz_constants(formula, box, norm, truth):
    assert_tight(ec.lipschitz(ec.factor(formula), box, norm), truth)


@pytest.mark.parametrize(
    "formula",
    ["sin(x) + sign(x)", "x**2 + Heaviside(x - 1/3)/10**12", "floor(4*x*y)*x", "sin(x) + sign(y)", "sign(Max(x*y, 0))"],
)
def test_a_jump_gives_exactly_infinity(formula):
    assert ec.lipschitz(ec.factor(formula), (-1, 1)).value == oo


@pytest.mark.parametrize("argument", ["x - x**2 + 1e-30*(x - 1/2)", "(x - 1/3)**2 - 1e-40", "Max(0, x - x**2 - 1/5)"])
def test_an_argument_that_barely_crosses_a_jump_or_rests_on_it_leaves_no_upper_bound(argument):
    assert ec.lipschitz(ec.factor(f"x + sign({argument})"), (0, 1)).upper == oo


@pytest.mark.parametrize(
    "formula",
    ["sqrt(Abs(x))", "1/x", "tan(2*x)", "atan(1/x)", "Max(-1, Min(1, 1/x))", "Max(-1, Min(1, 1/x + y/9)) + y**2"],
)
def test_an_unbounded_slope_has_no_upper_bound(formula):
    assert ec.lipschitz(ec.factor(formula), (-1, 1)).upper == oo


@pytest.mark.parametrize("norm", [1, 2, "inf"])
def test_cones_within_cones_have_a_finite_bound(norm):
    F = ec.factor(["sqrt(x**2 + 4*y**2)", "x"]) @ ec.factor(["sqrt(x**2 + y**2)", "y"])
    bounds = ec.lipschitz(F, (-1, 1), norm, time_limit=0.1)
    points, steps = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 2000, 2))
    rises = F.evaluate(points + steps) - F.evaluate(points)
    assert max(np.linalg.norm(rises, float(norm), 1) / np.linalg.norm(steps, float(norm), 1)) <= bounds.upper < 5


@pytest.mark.parametrize("sign", [1, -1])
def test_the_2_norm_of_three_rows_meets_the_tolerance_inside_the_box(sign):
    F = ec.factor(["2*sin(x) + y + z", f"{sign}*(x + sin(y) + z)", "x + y + 2*atan(z)"])
    assert_tight(ec.lipschitz(F, ("-1/3", "1/2"), 2), 2 + sqrt(3))


def test_an_argument_that_stays_on_a_kink_keeps_its_box():
    F = ec.factor("Abs(u) + x**2", inputs="u x") @ ec.stack(
        ec.affine([[1, -1, -1]]) @ ec.factor(["Max(x, 0)", "Max(-x, 0)", "x"]), ec.factor("x")
    )
    assert_tight(ec.lipschitz(F, (1, 2)), 4)


@pytest.mark.parametrize("formula", ["log(x)", "sin(sqrt(x + 999/1000))", "asin(2*x)", "sqrt((x - 1/3)**2 - 1e-12)"])
@pytest.mark.parametrize("measure", [ec.maximum, ec.lipschitz])
def test_a_part_without_values_is_an_error(formula, measure):
    with pytest.raises(ec.InputError, match="no real value on part of the box"):
        measure(ec.factor(formula), (-1, 1))


@pytest.mark.parametrize(
    "formula",
    [
        "sqrt((x - 1/3)**2 + (y - 1/7)**2 - 1e-40)",
        "sqrt(Abs(x*y - 1/3) - 1e-30)",
        "Piecewise((sqrt(3*x - 1 - 1e-40), x > 1/3), (0, True))",
        "sin(Piecewise((log(x), x < 1/2), (0, True)))",
        "atan(1/Max(0, Abs(x - 1/3) - 1e-30))",
    ],
)
def test_a_sliver_without_values_is_found(formula):
    with pytest.raises(ec.InputError, match="no real value on part of the box"):
        ec.maximum(ec.factor(formula), (-1, 1))


def test_a_sliver_that_is_not_found_leaves_the_maximum_of_the_rest_and_no_lipschitz_constant():
    F = ec.factor("x + 1e-9*((x - pi*y/4)**2 - 1e-900)**(3/2)")
    assert_tight(ec.maximum(F, (0, 1), time_limit=0.2), 1 + Rational(1, 10**9), 1)
    assert ec.lipschitz(F, (0, 1), time_limit=0.2).upper == oo


@pytest.mark.parametrize(
    ("formula", "box", "true"),
    [
        ("sqrt(x - x**3)", (0, 1), sqrt(2 / sqrt(27))),
        ("sqrt(sin(pi*x))", (0, 1), 1),
        ("sqrt(x**2 - 2*x*y + y**2)", (0, 1), 1),
        ("Piecewise((sqrt(1 - x**2 - y**2), x**2 + y**2 < 1), (0, True))", (-1, 1), 1),
        ("Piecewise((exp(-1/(1 - x**2)), Abs(x) < 1), (0, True))", (-2, 2), 1 / E),
    ],
)
def test_an_argument_may_touch_the_end_of_its_domain(formula, box, true):
    assert_tight(ec.maximum(ec.factor(formula), box), true)


def test_an_identically_zero_function_ends():
    bounds = ec.maximum(ec.factor("sin(x)**2 + cos(x)**2 - 1"), (0, 1))
    assert bounds.lower <= 0 <= bounds.upper < bounds.lower + TOLERANCE


def test_a_tolerance_beyond_floats():
    tolerance = Rational(1, 10**40)
    assert_tight(ec.maximum(ec.factor("x*exp(-3*x/pi)"), (0, 3), tolerance=tolerance), pi / 3 / E, tolerance)


def test_no_time_still_gives_bounds():
    bounds = ec.lipschitz(ec.factor("x*sin(9*x*y)"), (-2, 3), time_limit=0)
    assert bounds.lower < ec.lipschitz(ec.factor("x*sin(9*x*y)"), (-2, 3)).lower < bounds.upper < oo


def test_unneeded_steps_are_ignored():
    program = ec.factor(["x**2", "log(x)"]).program
    assert enclosure.maximum(program.selecting(program.outputs[:1]), as_box((-2, 1), 1), Budget()).value == 4


def test_depth_does_not_recurse():
    assert ec.lipschitz(ec.compose(*[ec.factor("sin(x)")] * 1500), (0, 1)).value == 1


def test_a_smooth_network_against_its_sampled_gradients():
    rng = np.random.default_rng(0)
    W, b, a = rng.normal(size=(12, 2)), rng.normal(size=12), rng.normal(size=12)
    units = ec.factor([sympy.tanh(symbol) for symbol in sympy.symbols("x1:13")])
    bounds = ec.lipschitz(ec.affine([a]) @ units @ ec.affine(W, b), (-1, 1))
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 201)] * 2), -1)
    sampled = np.abs(a / np.cosh(grid @ W.T + b) ** 2 @ W).sum(-1).max()
    assert sampled * (1 - 1e-12) <= bounds.upper <= bounds.lower * (1 + TOLERANCE) <= sampled * 1.001


def test_high_bounds_along_a_jump_do_not_starve_the_lower_bound():
    F = ec.factor("u*Max(-1, Min(1, x))/131072 + v*Abs(Mod(x + 1, 2) - 1)/131072")
    bounds = ec.lipschitz(F, [(-65536, 65536), (-65536, 65536), ("-3785/2048", "61427/33280")], tolerance="1/4")
    assert 0.8 < bounds.lower <= bounds.upper < 1.3
