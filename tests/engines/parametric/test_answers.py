"""Answers known in closed form, special values of a parameter, and refusals."""

import pytest
import sympy
from sympy import Rational, oo, sqrt

import exactcomp as ec
from exactcomp.core.balls import compare
from exactcomp.engines.parametric import tuning

U = (0, 1)
a = ec.parameter("a", 0, 1)
b = ec.parameter("b", 0, oo)
r = ec.parameter("r")
TENT = ec.factor("Min(2*x, 2 - 2*x)")
SKEW = ec.interpolant([0, a, 1], [0, 1, 0])
PLASTIC = sympy.CRootOf(sympy.Symbol("t") ** 3 - sympy.Symbol("t") - 1, 0)


def formula(text):
    return ec.factor(text, parameters=[a, b, r])


def test_known_closed_forms():
    s = ec.parameter("s", 0, 2)
    f = ec.factor("s*Min(z, 1 - z)", parameters={"s": s})
    assert ec.integrate(f @ f, U) == sympy.Piecewise((s**2 / 4, s <= 1), (s - s**2 / 4 - Rational(1, 2), True))
    assert ec.lipschitz(SKEW, U).value.subs(a, Rational(3, 4)) == 4
    assert ec.norm(ec.compose(*[SKEW] * 4), U) == 1 / sqrt(3)
    assert ec.integrate(ec.factor("relu(y - 1)"), (0, b)) == sympy.Piecewise((0, b <= 1), ((b - 1) ** 2 / 2, True))
    assert ec.integrate(formula("Max(x, y)*(x + y < a)"), U) == a**3 / 4
    assert ec.integrate(formula("relu(a - Abs(x))"), (-oo, oo)) == a**2
    assert ec.integrate(ec.factor("x*y"), ec.box([0, 0], [a, b])) == a**2 * b**2 / 4
    assert ec.gram([SKEW, 2 * a * SKEW], U) == sympy.Matrix([[1, 2 * a], [2 * a, 4 * a**2]]) / 3


@pytest.mark.parametrize(("polynomial", "root"), [("r - 1", 1), ("r**2 - 2", -sqrt(2)), ("r**3 - r - 1", PLASTIC)])
def test_a_kink_and_a_jump_that_vanish_at_one_point(polynomial, root):
    kink = formula(f"({polynomial})*Abs(x - 1/2)")
    jump = formula(f"({polynomial})*(x > 1/2) + x")
    for value, pieces, constant in ((root, 1, 1), (root + Rational(1, 10**30), 2, oo)):
        assert ec.count_pieces(kink, U).subs(r, value) == ec.count_pieces(kink.subs(r, value), U) == pieces
        assert ec.lipschitz(jump, U).value.subs(r, value) == constant
        assert ec.lipschitz(jump.subs(r, value), U).value == constant


def test_an_irrational_point_of_two_parameters():
    count = ec.count_pieces(formula("((a**2 + b**2 - 1)**2 + (a - b)**2)*Abs(x - 1/2)"), U)
    assert count.subs({a: sqrt(2) / 2, b: sqrt(2) / 2}) == 1
    assert count.subs({a: Rational(3, 5), b: Rational(4, 5)}) == 2


def test_roots_beside_parameters():
    count = ec.count_pieces(formula("(r - sqrt(2))*Abs(x - sqrt(3)/3)"), U)
    assert [count.subs(r, value) for value in (sqrt(2), -sqrt(2), 1)] == [1, 2, 2]
    integral = ec.integrate(formula("relu(sqrt(2)*x - a - b)"), U)
    assert compare(integral.subs({a: Rational(1, 2), b: Rational(1, 2)}), (3 * sqrt(2) - 4) / 4) == 0
    assert integral.subs({a: Rational(1, 2), b: 1}) == 0


@pytest.mark.parametrize("number", [sqrt(2) / 2, sqrt(2 - sqrt(2)), PLASTIC - 1, sympy.cos(sympy.pi / 7)])
def test_an_algebraic_number_stands_wherever_a_parameter_does(number):
    for F in (
        ec.factor("relu(x - c)", parameters={"c": number}),
        ec.interpolant([number, 1], [0, 1 - number]),
        ec.network([([[1]], [-number]), ([[1]], None)]),
    ):
        assert compare(ec.integrate(F, U), (1 - number) ** 2 / 2) == 0
        assert ec.maximum(F, U).witness == (1,)
    assert compare(ec.integrate(ec.factor("x"), (number, 1)), (1 - number**2) / 2) == 0


def test_identical_gives_the_condition():
    assert ec.identical(SKEW, TENT, U) == sympy.Eq(a, Rational(1, 2))
    assert ec.identical(SKEW, formula("Min(x/a, (1 - x)/(1 - a))"), U) is True
    assert ec.identical(SKEW, TENT + 1, U) is False


def test_the_order_of_knots_may_depend_on_parameters():
    c = ec.parameter("c", 0, 1)
    F = ec.interpolant([0, a, c, 1], [0, 1, 2, 0])
    for values in ({a: "1/4", c: "1/2"}, {a: "1/2", c: "1/4"}, {a: "1/2", c: "1/2"}):
        assert ec.integrate(F, U).subs(values) == ec.integrate(F.subs(values), U)


@pytest.mark.parametrize(
    ("text", "box", "cause"),
    [
        ("x/(r**2 - 2)", U, r"divides by zero.*sqrt\(2\)"),
        ("x", (0, r), "reversed"),
        ("r*x", (-oo, oo), "∞ − ∞"),
        ("relu(x + y - a)", (0, oo), "bounded domain"),
        ("sin(a*x)*Abs(x - a)", U, "smooth"),
        ("Piecewise((x, x < a), (1, x >= b))", U, "no branch"),
        ("floor(r)*x", U, "cases"),
    ],
)
def test_refusals(text, box, cause):
    with pytest.raises(ec.Error, match=cause):
        ec.integrate(formula(text), box, max_pieces=20_000)


@pytest.mark.parametrize(
    "text", ["floor(x/a)", "Mod(x, 1 - a)", "floor(x/(a**2 - 1/2))", "floor(x*b/a)", "floor((x + y)/a)"]
)
def test_endless_floors_are_refused_in_the_first_case(text):
    with pytest.raises(ec.LimitError, match=r"limit of 2,000 cases.*met at"):
        ec.integrate(formula(text), U)


def test_a_floor_that_a_kink_keeps_bounded():
    assert ec.integrate(formula("floor(x/Max(a, 1/3))"), U).subs(a, sympy.Rational(2, 5)) == sympy.Rational(4, 5)


def test_an_interpolant_with_a_root_meets_the_other_operations():
    skew = ec.interpolant([0, sympy.sqrt(2) / 2, 1], [0, 1, 0])
    found = ec.integrate(ec.factor("exp(x)") @ skew, U)
    assert found.lower <= sympy.E - 1 <= found.upper < 1.72
    assert ec.decide(skew, "y <= 2", U).holds
    assert abs(ec.derivative(skew)("1/2") - sympy.sqrt(2)) < 1e-12


@pytest.mark.parametrize("scale", [sqrt(2), -sympy.pi, sqrt(a), -sqrt(a)])
def test_a_scale_meets_a_function_of_either_sign(scale):
    def measures(F):
        norms = [ec.norm(F, U, p) for p in (1, 2, "inf")]
        bounds = [ec.maximum(F, U), ec.minimum(F, U), ec.lipschitz(F, U)]
        return [ec.integrate(F, U), *(getattr(each, "value", each) for each in (*norms, *bounds))]

    F = formula("Abs(x - a) - 1/2") * scale
    for value in (Rational(1, 4), Rational(4, 9)):
        for general, special in zip(measures(F), measures(F.subs({a: value})), strict=True):
            assert sympy.simplify(general.subs(a, value) - special) == 0
    assert ec.norm(ec.factor("Abs(x - sqrt(3)/3) - 1") * sqrt(2), U, "inf") == sqrt(2)


def test_derivatives_with_parameters(tmp_path):
    skew = ec.interpolant([0, a, 1], [0, 1, 0])
    assert ec.norm(ec.derivative(ec.iterate(skew, 10)), U, 1) == 2**10
    for F in (skew @ skew, formula("Max(r*x, x) + Abs(x - a)/(1 + a)"), formula("Max(x, r*y)")):
        ec.save(ec.derivative(F), tmp_path / "slope.json")
        slope = ec.load(tmp_path / "slope.json")
        for values in ({a: Rational(1, 3), r: 1}, {a: Rational(1, 2), r: 2}):
            expected = ec.derivative(F.subs(values))
            assert ec.identical(slope.subs(values), expected, U)
            assert ec.inner(slope, slope, U).subs(values) == ec.inner(expected, expected, U)
    with pytest.raises(ec.InputError, match="jump"):
        ec.derivative(formula("x*(x > a)"))
    assert ec.integrate(ec.derivative(formula("x*(x > a)"), jumps="ignore"), U) == 1 - a


def test_roots_outside_all_kinks_on_an_unbounded_interval():
    assert ec.norm(ec.factor("Abs(2*x + 2) - sqrt(2)*x/2"), (-oo, oo)) == oo
    assert ec.integrate(ec.factor("x - sqrt(2)*x"), (0, oo)) == -oo
    assert ec.integrate(ec.factor("Max(0, 1 - Abs(x)) + sqrt(2)*Max(0, 2 - Abs(x))"), (-oo, oo)) == 1 + 4 * sqrt(2)


@pytest.mark.parametrize(
    ("text", "options", "top"),
    [
        ("floor(10**7*sqrt(2)*x)", {}, 14142135),
        ("floor(10**7*sqrt(2)*x + y)", {}, 14142136),
        ("frac(40*sqrt(2)*x) + x", {"max_pieces": 30}, 1 + 7 * sqrt(2) / 10),
        ("frac(5*sqrt(2)*x) + Abs(x - y)", {"max_pieces": 10}, 1 + 7 * sqrt(2) / 10),
        ("frac(40*sqrt(2)*x) + x", {"time_limit": 0}, 1 + 7 * sqrt(2) / 10),
    ],
)
def test_roots_get_bounds_where_their_field_is_past_the_budget(text, options, top):
    found = ec.maximum(ec.factor(text), U, **options)
    assert found.lower <= top <= found.upper < oo


def test_counted_work_decides_whether_roots_get_bounds(monkeypatch):
    F = ec.factor("Min(sqrt(2)*x, 1 - x)")
    assert ec.maximum(F, U, time_limit=100).value == 2 - sqrt(2)
    monkeypatch.setattr(tuning, "WORK_PER_SECOND", 0.1)
    found = ec.maximum(F, U, time_limit=100)
    assert found.lower < 2 - sqrt(2) < found.upper < found.lower + 1e-5


def test_roots_in_a_question_that_their_field_does_not_answer():
    F = ec.factor(["Abs(sqrt(2)*x - 1)", "y"])
    found = ec.lipschitz(F, U, 2)
    assert found.lower <= sqrt(2) <= found.upper < 1.42
    assert ec.lipschitz(F[1], (-oo, oo)).value == 1


@pytest.mark.parametrize(
    "roots",
    [
        [sympy.cbrt(n) for n in (2, 3, 4, 9)],
        [sqrt(n) for n in (2, 3, 5, 6, 10, 15, 30)],
        [30 ** Rational(n, 5) for n in (1, 2, 3)],
        [sympy.cos(n * sympy.pi / 7) for n in (1, 2, 3)],
    ],
)
def test_roots_that_share_a_small_field_are_exact(roots):
    F = ec.compose(*(ec.factor("Abs(c*x)", parameters={"c": root}) for root in roots))
    assert abs(ec.maximum(F, U).value.evalf(60) - sympy.Mul(*roots).evalf(60)) < 1e-50


def test_a_weak_inequality_on_which_z3_stalls():
    s = ec.parameter("s", -1, 2)
    F = ec.interpolant([-2, s * a, 5], [s * a, 1 - s, a])
    size = ec.norm(F, U, "inf")
    for values in ({s: Rational(n, 4), a: Rational(m, 5)} for n in range(-3, 8) for m in (1, 4)):
        assert size.subs(values) == ec.norm(F.subs(values), U, "inf")
