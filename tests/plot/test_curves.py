"""Graphs of one input, against exact values at the breakpoints of plain listings."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import exactcomp as ec
from exactcomp.core.box import as_box
from exactcomp.core.budget import Budget
from exactcomp.engines.line.envelope import envelope
from exactcomp.measures.task import prepare
from exactcomp.plot.curves import LOOSE, TIGHT, Band, exact_curves, sampled_curves
from exactcomp.plot.sampling import CUT_OFF, SAMPLED, SWAMPED

TENT = ec.factor("Min(2*x, 2 - 2*x)")
UNIT = as_box((0, 1), 1)
FORMULAS = [
    "Min(2*x, 2 - 2*x)",
    "Abs(3*x - 1)",
    "Max(0, 2*x - 1)",
    "Mod(3*x/2, 1)",
    "floor(3*x)/2 - x",
    "5 if x == 0 else x",
    "sign(x - 1/3)",
    "1/2",
]
chains = st.lists(st.sampled_from([ec.factor(text) for text in FORMULAS]), min_size=1, max_size=4).map(
    lambda factors: ec.compose(*factors)
)
functions = st.one_of(
    chains,
    st.builds(lambda F, G: F - G, chains, chains),
    st.builds(ec.stack, chains, chains),
    st.builds(lambda F, G, H: H @ (F + G), chains, chains, chains),
)


def power(F, k):
    return ec.compose(*[F] * k)


def drawn(F, box=(0, 1), **options):
    return F.plot(box, ax=Figure().subplots(), **options)


def listed_ranges(F, low, high, columns):
    """Lows and highs (outputs, columns), from the pieces of each column on its own."""
    edges = [low + (high - low) * Fraction(i, columns) for i in range(columns + 1)]
    limits = [ec.pieces(F, side).floats()[1] for side in pairwise(edges)]
    return [np.transpose([extreme(part, axis=(1, 2)) for part in limits]) for extreme in (np.min, np.max)]


@given(functions, st.integers(2, 5))
def test_the_envelope_is_the_range_of_each_column(F, columns):
    task = prepare({"F": F}, ("-1/3", 1), Budget())
    found = envelope(task.program, task.box, columns, Budget())
    assert found.is_tight
    np.testing.assert_allclose(found[:2], listed_ranges(F, Fraction(-1, 3), 1, columns), atol=1e-12)


@given(functions)
def test_binned_pieces_give_the_range_of_each_column(F):
    F = F @ power(TENT, 3)
    shapes = exact_curves(F, UNIT, 4).shapes
    for shape, lows, highs in zip(shapes, *listed_ranges(F, 0, 1, 4), strict=True):
        if isinstance(shape, Band):
            np.testing.assert_allclose([shape.lows, shape.highs], [lows, highs], atol=1e-12)
        else:
            assert ec.count_pieces(F, (0, 1)) <= 4


@pytest.mark.parametrize(
    ("F", "low", "high"),
    [
        (power(TENT, 1000), 0, 1),
        (power(TENT, 200) * -ec.factor("sqrt(2)")(0), -(2**0.5), 0),
        (power(TENT, 200) - power(TENT, 199), -1, 1 / 2),
        (power(ec.network([([[1], [1]], [0, "-1/2"]), ([[2, -4]], [0])]), 100), 0, 1),
    ],
)
def test_deep_sawtooths_fill_their_range(F, low, high):
    [band], note = exact_curves(F, UNIT, 100)
    assert note == TIGHT
    np.testing.assert_allclose([band.lows, band.highs], [[low] * 100, [high] * 100], atol=1e-12)


def test_the_picture_of_the_deep_tent_is_not_the_zero_of_floats():
    F = power(TENT, 1000)
    assert not F.evaluate(np.linspace(0, 1, 50)).any()
    axes = drawn(F)
    assert axes.dataLim.bounds == (0, 0, 1, 1)
    assert [text.get_text() for text in axes.texts] == [TIGHT]


def test_a_long_running_sum_gets_close_bounds():
    square = ec.factor("x") - sum((power(TENT, k) / 4**k for k in range(2, 31)), TENT / 4)
    [band], note = exact_curves(square, UNIT, 256)
    assert note == LOOSE
    assert (band.lows <= band.edges[:-1] ** 2 + 1e-12).all()
    assert (band.highs >= band.edges[1:] ** 2 - 1e-12).all()
    assert (band.highs - band.lows).max() < 3 / 256


def test_a_jump_breaks_the_line_and_marks_the_value():
    line, limits, values = drawn(ec.factor("sign(x) + x"), (-1, 1)).lines
    np.testing.assert_array_equal(line.get_xydata(), [[-1, -2], [0, -1], [np.nan] * 2, [0, 1], [1, 2]])
    assert limits.get_xydata().tolist() == [[0, -1], [0, 1]]
    assert values.get_xydata().tolist() == [[0, 0]]


def test_outputs_and_held_inputs():
    axes = drawn(ec.factor(["Abs(b) + a", "a*b"]), [(3, 3), (-1, 1)], label="g", lw=3)
    assert [line.get_ydata().tolist() for line in axes.lines] == [[4, 3, 3, 4], [-3, 0, 0, 3]]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["g 1", "g 2"]
    assert (axes.get_xlabel(), axes.lines[0].get_linewidth(), len(axes.texts)) == ("b", 3, 0)


def test_smooth_functions_are_sampled_and_say_so():
    axes = drawn(ec.factor("sqrt(x)"), (-1, 1))
    xs, ys = axes.lines[0].get_data()
    assert np.isnan(ys[xs < 0]).all()
    np.testing.assert_allclose(ys[xs >= 0] ** 2, xs[xs >= 0])
    assert axes.texts[0].get_text() == SAMPLED


@pytest.mark.parametrize(("formula", "gaps"), [("floor(3*x*x)/3", 4), ("1/(x - 1/7)", 1), ("tanh(50*x)", 0)])
def test_samples_are_not_joined_across_jumps_and_poles(formula, gaps):
    [line], _ = sampled_curves(ec.factor(formula), as_box(("-0.99", "0.99"), 1), 500)
    assert np.count_nonzero(np.isnan(line.ys[1:]) & ~np.isnan(line.ys[:-1])) == gaps


@pytest.mark.parametrize(("formula", "top"), [("tan(x)", 100), ("1/x**2", 200), ("x + 500*exp(-9000*x**2)", None)])
def test_a_pole_is_cut_off_and_a_narrow_peak_is_not(formula, top):
    axes = drawn(ec.factor(formula), (-3, 3))
    assert axes.texts[0].get_text() == SAMPLED + CUT_OFF * bool(top)
    assert 10 < axes.dataLim.y1 < top if top else axes.dataLim.y1 > 499


def test_samples_do_not_collapse_behind_a_smooth_factor():
    [band], note = sampled_curves(ec.factor("exp(x)") @ power(TENT, 100), UNIT, 50)
    assert note == SWAMPED
    assert 1 <= band.lows.mean() < 1.2 < 2.4 < band.highs.mean() <= np.e
    assert sampled_curves(ec.factor("exp(x)") @ power(TENT, 5), UNIT, 50).note == SAMPLED


def test_no_time_means_samples_unless_the_method_is_exact():
    assert drawn(TENT, time_limit=0).texts[0].get_text() == SAMPLED
    assert not drawn(TENT, time_limit=0, method="exact").texts
    with pytest.raises(ec.NotExactError):
        drawn(ec.factor("sin(x)"), method="exact")


@pytest.mark.parametrize(
    ("F", "box", "options", "message"),
    [
        (TENT, None, {}, "box is None"),
        (TENT, (1, 1), {}, "leaves 0 inputs free"),
        (ec.factor("x + y + z"), (0, 1), {}, "leaves 3 inputs free"),
        (TENT, (1, 1 + Fraction(1, 2**80)), {}, "floats cannot resolve"),
        (TENT * 10**400, (0, 1), {}, "beyond 1e300"),
        (ec.factor("log(x)"), (-2, -1), {}, "undefined or overflows at every sample"),
        (TENT, (0, 1), {"method": "fast"}, "method is 'fast'"),
        (TENT, (0, 1), {"pixels": 10**9}, "limit"),
        (TENT, (0, 1), {"colour": "red"}, "colour"),
        (ec.factor("x + y"), (0, 1), {"color": "red"}, "not an option for two inputs"),
        (ec.factor(["x", "y"]), (0, 1), {"shade": "value"}, "2 outputs"),
        (ec.factor("Piecewise((1, x < 1/2))"), (0, 1), {}, "no branch"),
    ],
)
def test_refusals(F, box, options, message):
    with pytest.raises(ec.Error, match=message):
        drawn(F, box, **options)
