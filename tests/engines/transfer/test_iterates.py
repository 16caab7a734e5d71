"""Known closed forms, whole depths, parameters, refusals, and iterates as objects."""

import pickle
from itertools import product

import pytest
import sympy
from sympy import Rational

import exactcomp as ec
from exactcomp.engines.parametric.solver import RangeSolver
from exactcomp.engines.transfer.closed_forms import linear_recurrence
from exactcomp.engines.transfer.orbits import orbit
from exactcomp.engines.transfer.tuning import DENSE_BATCH

k = sympy.Symbol("k", integer=True, positive=True)
a = ec.parameter("a", 0, 1)
U = (0, 1)
X = ec.factor("x")
TENT = ec.factor("Min(2*x, 2 - 2*x)")
THREE = ec.interpolant([0, "1/2", 1], ["1/2", 1, 0])
SKEW = ec.interpolant([0, a, 1], [0, 1, 0])
STEP = ec.factor(["Min(2*g, 2 - 2*g)", "4*s - Min(2*g, 2 - 2*g)"], inputs=["g", "s"])
SAWTOOTH = ec.iterate(TENT, k)


def square(step=STEP, start="x"):
    return ec.iterate(step, k)[1] @ ec.factor(["x", start]) / 4**k


def measures(F):
    return [
        ec.integrate(F, U),
        ec.inner(F, X, U),
        ec.count_pieces(F, U),
        ec.maximum(F, U).value,
        ec.lipschitz(F, U).value,
    ]


def assert_equal_at(formulas, F, values):
    for formula, expected in zip(formulas, measures(F.subs(values)), strict=True):
        assert sympy.simplify(sympy.sympify(formula).subs(values) - expected) == 0, (values, formula)


def test_the_sawtooth():
    assert ec.inner(SAWTOOTH, SAWTOOTH, U) == Rational(1, 3)
    assert ec.lipschitz(SAWTOOTH, U).value == ec.count_pieces(SAWTOOTH, U) == 2**k


def test_a_point_of_period_three():
    assert ec.count_pieces(ec.iterate(THREE, k), U) == sympy.fibonacci(k + 2)
    assert ec.integrate(ec.iterate(THREE, k), U) == Rational(7, 12) - Rational(-1, 2) ** k / 12


def test_the_square_of_yarotsky():
    assert ec.inner(square(), square(), U) == Rational(1, 5) + 4**-k / 9 + 16**-k / 45
    assert ec.maximum(square(start="x - x**2"), U).value == 4**-k / 4
    assert ec.identical(square() - X * X, square(start="x - x**2"), U) is True
    assert ec.count_pieces(square() - X, U) == 2**k


def test_a_relu_on_a_positive_running_sum_is_removed():
    step = ec.network([([[1, 0], [1, 0], [0, 1]], [0, "-1/2", 0]), ([[2, -4, 0], [-2, 4, 4]], [0, 0])])
    assert ec.norm(square(step) - X * X, U, 1) == 4**-k / 6


def test_a_relu_that_is_crossed_only_late_is_kept():
    F = ec.iterate(ec.factor(["Min(2*g, 2 - 2*g)", "Max(s - g, 0)"], inputs=["g", "s"]), k)[1] @ ec.factor(["x", "20"])
    with pytest.raises(ec.LimitError, match="do not close"):
        ec.integrate(F, U)


@pytest.mark.parametrize(("delay", "first_zero"), [("1/50", 50), ("2/301", 151)])
def test_a_transient_of_the_segments(delay, first_zero):
    top = ec.maximum(ec.iterate(ec.factor(f"Max(x - {delay}, 0)"), k), U).value
    assert [top.subs(k, n) > 0 for n in (1, first_zero - 1, first_zero, 10**9)] == [True, True, False, False]


def test_a_transient_of_the_slopes():
    slow = ec.interpolant([0, "100/101", 1, 2], [0, 1, 1, 2])
    F = ec.iterate(slow, k) @ ec.interpolant([0, "1/2", "51/100", 1], [0, 1, 2, 2])
    steepest = ec.lipschitz(F, U).value
    for n in (1, 393, 394, 5000):
        assert steepest.subs(k, n) == max(100, 2 * Rational(101, 100) ** n)


def test_a_contraction_falls_into_one_cell():
    F = ec.iterate(ec.factor("Abs(x)/2 - 1") @ X, k) @ (60 * X - 30) + X / 2**k
    formulas = measures(F)
    for depth in (1, 3, 12, 13, 14, 20):
        assert_equal_at(formulas, F, {k: depth})


def test_extrema_with_irrational_roots():
    F = ec.iterate(ec.factor(["y", "x + y + 1"], inputs=["x", "y"]), k)[0] @ ec.factor(["13*x", "-8*x"])
    formulas = measures(F)
    for depth in (1, 2, 5, 6, 7, 8, 12):
        assert_equal_at(formulas, F, {k: depth})


def test_identical_gives_the_depths():
    assert ec.identical(SAWTOOTH, TENT, U) == sympy.Eq(k, 1)
    assert ec.identical(ec.iterate(1 - X, k), X, U) == sympy.Eq(sympy.Mod(k, 2), 0)
    assert ec.identical(SAWTOOTH, ec.iterate(TENT, k + 1), U) is False


def test_counts_of_k_and_twice_k():
    F = ec.iterate(THREE, k)
    G = ec.iterate(THREE, 2 * k)
    assert ec.inner(F, G, U).subs(k, 3) == ec.inner(F.subs({k: 3}), G.subs({k: 3}), U)


@pytest.mark.parametrize(
    "f",
    [
        SKEW,
        ec.interpolant([0, a, 1], [a, 1, 0]),
        ec.interpolant([0, a, 1], [1, 0, a]),
        ec.factor("a*Min(x, 1 - x)", parameters={"a": a}),
    ],
)
def test_parameters_by_substitution(f):
    F = ec.iterate(f, k)
    formulas = measures(F)
    for value, depth in product([Rational(1, 5), Rational(1, 2), (3 - sympy.sqrt(5)) / 2, Rational(2, 3)], [1, 4]):
        assert_equal_at(formulas, F, {a: value, k: depth})


def test_an_algebraic_slope():
    F = ec.iterate(ec.interpolant([0, "1/2", 1], [0, (1 + sympy.sqrt(5)) / 4, 0]), k)
    assert_equal_at(measures(F), F, {k: 4})


def test_a_great_whole_depth():
    depth = 10**6
    assert ec.count_pieces(ec.iterate(TENT, depth), U) == 2**depth
    assert ec.inner(ec.iterate(TENT, 10**18), ec.iterate(TENT, 10**18 + 1), U) == Rational(1, 4)
    assert ec.iterate(TENT, 10**30)("1/7") == Rational(2, 7)
    assert ec.count_pieces(ec.iterate(THREE, 1001), U) == sympy.fibonacci(1003)
    assert ec.integrate(ec.iterate(THREE, 1001), U) == ec.integrate(ec.compose(*[THREE] * 1001), U)
    with pytest.raises(ec.LimitError, match="bits"):
        ec.count_pieces(ec.iterate(TENT, 10**18), U)


def test_a_whole_depth_is_the_composition_written_out():
    assert ec.complexity(SAWTOOTH.subs({k: 3})) == ec.complexity(ec.iterate(TENT, 3)) == 3
    assert ec.complexity(ec.iterate(TENT, 1500)) == 1500
    assert ec.iterate(TENT, 0)(5) == 5


@pytest.mark.parametrize(
    ("F", "reason"),
    [
        (ec.iterate(TENT * "3/4", k), "do not close"),
        (ec.iterate(ec.factor("4*x*(1 - x)"), k), "degree"),
        (ec.iterate(ec.factor("sin(x)"), k), "smooth"),
        (ec.iterate(SAWTOOTH, k), "holds a depth itself"),
        (SAWTOOTH @ ec.iterate(TENT, sympy.Symbol("m", integer=True, positive=True)), "k and m"),
        (TENT @ (SAWTOOTH / 2**k - "1/8" + X), "before a kink"),
        (SAWTOOTH / k - 1, "whole function"),
        (ec.iterate(STEP, k)[0], "one free input"),
    ],
)
def test_a_refusal_says_why(F, reason):
    with pytest.raises((ec.LimitError, ec.NotExactError), match=reason):
        ec.integrate(F, U)


@pytest.mark.parametrize("depth", [-1, 2.5, "k", True, k * k, k - 2, k / 2, sympy.Symbol("n"), a])
def test_a_depth_of_another_form_is_refused(depth):
    with pytest.raises(ec.InputError, match="k is"):
        ec.iterate(TENT, depth)


def test_saving_pickling_and_display(tmp_path):
    F = ec.iterate(SKEW, 2 * k + 1) / 2**k + X
    ec.save(F, tmp_path / "F.json")
    for copy in (ec.load(tmp_path / "F.json"), pickle.loads(pickle.dumps(F))):
        assert copy.free_symbols == {a, k}
        assert ec.inner(copy, X, U) == ec.inner(F, X, U)
    assert "2*k + 1 steps of" in F._repr_html_()


def test_every_word_agrees_with_its_composition():
    letters = {"t": TENT, "p": THREE, "j": ec.factor("Mod(2*x, 1)")}
    pairs = {name: ec.stack(F @ ec.affine([[1, 0]]), ec.affine([[0, 1]])) for name, F in letters.items()}
    moments = ec.word_integral(pairs, U, ec.stack(X, X), ec.factor("u*v"))
    for word in (word for size in range(4) for word in product(letters, repeat=size)):
        assert moments(word) == ec.inner(ec.compose(*(letters[name] for name in reversed(word)), X), X, U)
    assert pickle.loads(pickle.dumps(moments)).distinguish(moments) is None


def test_distinguish_finds_a_shortest_word():
    shift = sympy.eye(5)[:, [4, 0, 1, 2, 3]]
    late = ec.LinearRepresentation([1, 0, 0, 0, 0], {"a": sympy.eye(5), "b": shift}, [0, 0, 0, 0, 1])
    zero = ec.LinearRepresentation([1], {"b": [[1]], "a": [[1]]}, [0])
    assert late.distinguish(zero) == tuple("bbbb")
    assert sorted(late.distinguish(zero, min_length=6)) == sorted("aabbbb")


HAT = ec.factor("Max(0, Min(2*x, 2 - 2*x))")
LINE = (-sympy.oo, sympy.oo)


@pytest.mark.parametrize("box", [LINE, ("1/3", sympy.oo), (-sympy.oo, -3)])
@pytest.mark.parametrize("level", [0, 1, -1])
def test_a_depth_on_an_unbounded_interval(box, level):
    def measures(depth):
        F = ec.iterate(HAT, depth) + ec.factor(f"{level}*(x > 5)", inputs=["x"])
        bounds = (ec.maximum(F, box), ec.minimum(F, box), ec.lipschitz(F, box))
        return sympy.Tuple(ec.integrate(F, box), ec.norm(F, box), ec.count_pieces(F, box), *(b.value for b in bounds))

    general = measures(k)
    for depth in (1, 2, 3):
        assert general.subs(k, depth) == measures(depth)


def test_what_an_unbounded_interval_refuses():
    tent = ec.factor("Min(2*x, 2 - 2*x)")
    with pytest.raises(ec.NotExactError, match="constant far out"):
        ec.maximum(ec.iterate(tent, k), LINE)
    with pytest.raises(ec.InputError, match="∞ − ∞"):
        ec.integrate(ec.iterate(HAT, k) + ec.factor("sign(x)"), LINE)
    assert ec.lipschitz(ec.iterate(ec.factor("Abs(x) + 1"), 1001), LINE).value == 1


def test_multipliers_whose_sign_changes_with_the_depth():
    x = ec.factor("x")
    assert ec.identical(ec.iterate(-x / 2, k), x / (-2) ** k, (0, 1)) is True
    peak = ec.maximum(ec.iterate(HAT, k) * (k - 2), (0, 1)).value
    assert [peak.subs(k, depth) for depth in (1, 2, 5)] == [0, 0, 3]
    with pytest.raises(ec.InputError, match="one sign"):
        x / (k - 2)


def test_the_steps_of_nested_iterates_are_counted_together():
    nested = ec.iterate(ec.iterate(HAT, 1500), 1200)
    with pytest.raises(ec.LimitError):
        ec.count_pieces(nested, (0, 1))
    with pytest.raises(ec.LimitError, match="steps"):
        ec.derivative(nested)


def test_powers_of_the_state_are_refused_before_their_samples_grow():
    square = ec.factor("Abs(x)**2")
    with pytest.raises(ec.Error, match=r"multiplies its state|product"):
        ec.integrate(ec.iterate(square, 2 * k) - ec.iterate(square, k + 1), U, time_limit=20)


def test_an_alternating_multiplier_is_saved(tmp_path):
    ec.save(ec.iterate(HAT, k) * (-1) ** k + Rational(-1, 2) ** (k + 1), tmp_path / "alternating.json")
    mean = ec.integrate(ec.load(tmp_path / "alternating.json"), U)
    assert [mean.subs(k, depth) for depth in (1, 2)] == [Rational(-1, 4), Rational(3, 8)]


ROTATION = ec.factor(["3*x/5 - 4*y/5", "4*x/5 + 3*y/5"], inputs=["x", "y"])


@pytest.mark.parametrize(
    ("step", "start", "measure", "reason"),
    [
        (ROTATION, ["Abs(2*x - 1)", "x"], ec.count_pieces, "irrational roots"),
        (ROTATION, ["Abs(2*x - 1)", "x"], lambda *task: ec.maximum(*task).value, "irrational roots"),
        (ec.factor(["u*v", "v"], inputs=["u", "v"]), ["x", "sign(x - 1/3)"], ec.integrate, "degree"),
        (ec.factor("Piecewise((1 - x, x >= 0))"), ["x/3"], ec.integrate, "Piecewise"),
    ],
)
def test_a_whole_depth_without_a_closed_form_is_written_out(step, start, measure, reason):
    first = ec.factor(start)
    with pytest.raises(ec.Error, match=reason):
        measure(ec.iterate(step, k)[0] @ first, U)
    written_out = ec.iterate(step, 1000) @ step
    assert measure(ec.iterate(step, 1001)[0] @ first, U) == measure(written_out[0] @ first, U)


def test_whole_depths_that_are_far_apart():
    assert ec.integrate(ec.iterate(1 - X, 1101) @ ec.iterate(1 - X, 2150), (0, "1/2")) == Rational(3, 8)


def test_unrelated_whole_depths_are_integrated_one_by_one():
    zigzag = ec.interpolant([0, "1/3", "2/3", 1], [0, 1, 0, 1])
    assert ec.integrate(ec.iterate(TENT, 1001) + ec.iterate(zigzag, 1001), U) == 1


def test_a_recurrence_of_a_high_order():
    points = [Rational(j, 19) for j in range(20)]
    F = ec.iterate(ec.interpolant(points, [points[j**3 * 7 % 23 % 20] for j in range(20)]), k)
    total = ec.integrate(F, U)
    assert max(len(part.args[0]) for part in total.atoms(linear_recurrence)) > DENSE_BATCH
    assert [total.subs(k, n) for n in (1, 25)] == [ec.integrate(F.subs({k: n}), U) for n in (1, 25)]


def test_two_parameters_in_the_knots_are_refused_at_a_random_sample(monkeypatch):
    monkeypatch.delattr(RangeSolver, "sample")
    with pytest.raises(ec.LimitError, match="do not close"):
        ec.integrate(ec.iterate(ec.interpolant([0, a, 1], [0, ec.parameter("b", 0, 1), 0]), k), U)


@pytest.mark.parametrize(
    ("xs", "ys"),
    [
        ("0 1/12 5/12 1", "1/12 1 1 5/12"),
        ("0 1/4 1/2 3/4 1", "1/2 1/2 1/4 1/2 0"),
        ("0 1/6 1/2 2/3 1", "1/6 2/3 2/3 1/2 2/3"),
    ],
)
def test_slopes_when_the_losers_take_turns(xs, ys):
    F = ec.iterate(ec.interpolant(xs.split(), ys.split()), k)
    formulas = measures(F)
    for depth in (1, 2, 9, 10):
        assert_equal_at(formulas, F, {k: depth})


def test_the_orbit_of_zero_has_a_state():
    assert orbit({}, dict, dict) == ([{}], [0])
