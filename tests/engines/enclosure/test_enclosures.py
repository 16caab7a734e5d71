import math

import mpmath
import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given

import exactcomp as ec
from exactcomp.core.box import as_box
from exactcomp.core.numbers import rational
from exactcomp.core.smooth import IN_FLOATS, SmoothFunction
from exactcomp.engines.enclosure import enclose
from exactcomp.engines.enclosure.batches import BatchEvaluator
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.simplifier import build_circuit
from exactcomp.intervals import floats
from exactcomp.intervals.rational import WHOLE_LINE, domain_of, rounding
from tests.engines.enclosure import oracle

FUNCTIONS = [
    *map(SmoothFunction, IN_FLOATS),
    *(SmoothFunction("power", mpq(e)) for e in ("1/2", "-2/3", "7/3", -1, -2)),
]


def in_floats(program, low, high):
    """The batch for the one output and then its derivatives; these hold only where no jump is near."""
    circuit, outputs = build_circuit(program)
    batch = BatchEvaluator(circuit, outputs, jacobian(circuit, outputs)[0])(low, high)
    batch.low[1:, batch.jumps > 0] = np.nan
    return batch


@given(oracle.formulas(oracle.SMOOTH + oracle.KINKED + oracle.JUMPING), oracle.boxes)
def test_both_arithmetics_hold_values_and_slopes(formula, box):
    program, exact_box = ec.factor(formula, inputs=["x", "y"]).with_scale_as_factor().program, as_box(box, 2)
    (interval,), (row,), _ = enclose(program, exact_box)
    low, high = zip(*exact_box, strict=True)
    many = in_floats(program, floats.below(low)[:, None], floats.above(high)[:, None])
    for point in oracle.points_in(box, 5):
        value = oracle.value(formula, point)
        assert oracle.holds(interval[0], value, interval[1])
        assert oracle.holds(many.low[0, 0], value, many.high[0, 0])
        for axis, slope in enumerate(oracle.slopes(formula, point)):
            assert oracle.holds(row[axis][0], slope, row[axis][1])
            least, most = many.low[1 + axis, 0], many.high[1 + axis, 0]
            assert math.isnan(least) or oracle.holds(least, slope, most)


@pytest.mark.parametrize("function", FUNCTIONS, ids=str)
def test_both_arithmetics_hold_each_function_at_points_of_every_size(function):
    rng = np.random.default_rng(0)
    points = np.r_[
        rng.normal(size=150) * 10.0 ** rng.uniform(-9, 2, 150), np.arange(1, 9) * np.pi / 2, 1e22, -800, 1e-100
    ]
    first, last = domain_of(function)
    points = points[(points >= float(first)) & (points <= float(last))]
    with np.errstate(all="ignore"):
        lows, highs = floats.image(function, points, points)
    by_name = {"sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)), "power": lambda x: x ** oracle.real(function.exponent)}
    for x, low, high in zip(points.tolist(), lows, highs, strict=True):
        value = (by_name.get(function.name) or getattr(mpmath, function.name))(mpmath.mpf(x))
        least, most = rounding(80).image(function, (mpq(x), mpq(x)))
        margin = abs(value) * mpmath.mpf(10) ** -100
        assert oracle.real(least) - margin <= value <= oracle.real(most) + margin
        assert math.isnan(low) or low <= value <= high
    assert np.isfinite(lows).mean() > 0.9


def test_a_long_table_has_its_exact_range():
    rng = np.random.default_rng(1)
    F = ec.interpolant(range(100), rng.integers(-50, 50, 100))
    low, high = np.sort(rng.integers(-8, 408, (2, 1, 200)) / 4, axis=0)
    many = in_floats(F.program, low, high)
    for index, (a, b) in enumerate(zip(low[0], high[0], strict=True)):
        values = [rational(F(x)) for x in (a, b, *range(math.ceil(a), math.floor(b) + 1))]
        assert enclose(F.program, ((mpq(a), mpq(b)),)).ranges == [(min(values), max(values))]
        assert 0 <= min(values) - many.low[0, index] < 1e-9 and 0 <= many.high[0, index] - max(values) < 1e-9


def test_derivatives_are_unbounded_across_jumps_and_kinks():
    box = ((mpq(-1), mpq(2)),)
    assert enclose(ec.factor("x**2").program, box, 2) == ([(0, 4)], [[(-2, 4)]], [[[(2, 2)]]])
    assert enclose(ec.factor("Abs(x)").program, box, 2) == ([(0, 2)], [[(-1, 1)]], [[[WHOLE_LINE]]])
    assert enclose(ec.factor("sign(x)").program, box).lipschitz == math.inf
    assert enclose(ec.factor("sign(x + 1)").program, box)[:2] == ([(0, 1)], [[WHOLE_LINE]])


def test_many_boxes_mark_what_is_unknown():
    low, high = np.array([[-2.0, -1.0, 0.0, 1.0]]), np.array([[-1.0, 1.0, 1.0, 4.0]])
    root = in_floats(ec.factor("sin(sqrt(x))").program, low, high)
    assert np.isnan(root.low[0]).tolist() == [True, True, False, False]
    assert np.isnan(root.low[1]).tolist() == [True, True, True, False]
    gated = in_floats(ec.factor("Piecewise((log(x), x > 1/2), (x**2, True))").program, low, high)
    assert np.isnan(gated.low[1]).tolist() == [False, True, True, False]


@pytest.mark.parametrize("scale", ["1e-400", "1e-320", "1e-130", "1e300"])
def test_floats_survive_underflow(scale):
    many = in_floats((ec.factor("x*y") * scale).program, *np.full((2, 2, 1), 1e-200))
    assert many.low[0, 0] <= mpq(scale) * mpq(1e-200) ** 2 <= many.high[0, 0]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sum_that_overflows_has_no_infinite_inner_end(sign):
    circuit, outputs = build_circuit(ec.affine([[2 * sign, -2 * sign, sign]]).program)
    evaluator, point = BatchEvaluator(circuit, outputs), np.array([[1e308], [8e307], [1.0]])
    (low, high), (group,) = evaluator.start(point, point), evaluator.groups
    with np.errstate(all="ignore"):
        group.apply(low, high)
    assert not low[-1, 0] > sign * 4e307 + 1e300 and not high[-1, 0] < sign * 4e307 - 1e300
