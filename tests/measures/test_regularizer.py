import json
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sympy import E, Rational, oo, sqrt

import exactcomp as ec
from exactcomp.cli import main
from tests.examples import examples

KINDS = ("weak", "printed", "full")
TENT = ec.factor("Min(2*x, 2 - 2*x)")
heights = st.lists(st.fractions(-2, 2, max_denominator=3), min_size=2, max_size=4)


def value(ys, x):
    """The interpolant at 0, 1, 2, …, constant beyond its ends."""
    x = min(max(x, 0), len(ys) - 1)
    cell = min(int(x), len(ys) - 2)
    return ys[cell] + (x - cell) * (ys[cell + 1] - ys[cell])


def graph(chain, low, high):
    """The corners of a chain of interpolants on an interval, in Fractions."""
    points = [(low, low), (high, high)]
    for ys in chain:
        cuts = [
            (a + (k - u) * (b - a) / (v - u), Fraction(k))
            for (a, u), (b, v) in pairwise(points)
            for k in range(len(ys))
            if min(u, v) < k < max(u, v)
        ]
        points = [(x, value(ys, y)) for x, y in sorted(points + cuts)]
    return points


def steepest(points):
    return max((abs(v - u) / (b - a) for (a, u), (b, v) in pairwise(points) if a < b), default=0)


@given(st.lists(heights, min_size=1, max_size=5))
def test_against_plain_fractions(chain):
    box, norms, tails, ranges = (Fraction(-1), Fraction(3)), [], [], []
    for j, ys in enumerate(chain):
        own = graph([ys], *box)
        tails.append(steepest(graph(chain[j:], *box)))
        box = min(y for _, y in own), max(y for _, y in own)
        ranges.append((box,))
        norms += [steepest(own), -box[0], box[1]]
    F = ec.compose(*(ec.interpolant(range(len(ys)), ys) for ys in reversed(chain)))
    table = ec.factor_table(F, (-1, 3))
    assert [row.range for row in table] == ranges
    assert [table.lipschitz.value, *(row.tail.value for row in table)] == [*tails, 1]
    for kind, more in zip(KINDS, ([], [*tails[1:], 1], [*tails, 1]), strict=True):
        assert ec.regularizer(F, (-1, 3), kind).value == table.regularizer(kind).value == max(norms + more)


@examples(1 / 4)
@given(st.integers(0, 10**6))
def test_a_network_agrees_with_the_general_measures(seed):
    rng = np.random.default_rng(seed)
    sizes = [2, 3, 2, 2]
    N = ec.network([(rng.integers(-2, 3, (b, a)), rng.integers(-2, 3, b)) for a, b in pairwise(sizes)])
    F = N + ec.factor(["Max(x, y)", "x"])
    layers, table = F.layered(), ec.factor_table(F, (-1, 1))
    for j, (layer, row) in enumerate(zip(layers, table, strict=True)):
        assert row.lipschitz == ec.lipschitz(layer, row.box)
        assert row.sup_norm.value == ec.norm(layer, row.box, "inf")
        assert row.tail.value == (ec.lipschitz(ec.compose(*layers[:j:-1]), row.range).value if layers[j + 1 :] else 1)
    assert sum(row.cost for row in table) == ec.complexity(F)
    assert table.lipschitz.value == ec.lipschitz(F, (-1, 1)).value <= table.product.value


def test_depth_1000():
    F = ec.compose(*[TENT] * 1000)
    assert [ec.regularizer(F, (0, 1), kind).value for kind in KINDS] == [2, 2**999, 2**1000]
    table = ec.factor_table(F, (0, 1))
    assert [row.tail.value for row in table] == [2**k for k in range(999, -1, -1)]
    assert len(repr(table).splitlines()) == 14


@pytest.mark.parametrize(("kind", "truth"), [("weak", E**2), ("printed", E**2), ("full", 2 * E**2)])
def test_bounds_hold_for_the_true_irrational_boxes(kind, truth):
    bounds = ec.regularizer(ec.factor("x**2") @ ec.factor("exp(x)"), (0, 1), kind)
    assert bounds.lower <= truth <= bounds.upper <= bounds.lower * (1 + Rational(1, 10**6))


def test_an_irrational_scale_is_exact():
    F = ec.compose(TENT, TENT) * -sqrt(2)
    assert [ec.regularizer(F, (0, 1), kind).value for kind in KINDS] == [2 * sqrt(2), 2 * sqrt(2), 4 * sqrt(2)]
    assert ec.factor_table(F, (0, 1))[1].range == ((-sqrt(2), 0),)


def test_long_numbers_stay_exact():
    slope = 1 + Rational(1, 10**200)
    row = ec.factor_table(ec.factor(["(1 + 1e-200)*x + y + 3", "y"]), [(0, 1), (slope, slope)])[0]
    assert (row.lipschitz.value, row.range) == (slope, ((3 + slope, 3 + 2 * slope), (slope, slope)))
    F = ec.compose(*[ec.factor("3*x + 1/7")] * 300)
    assert ec.regularizer(F, (0, 1), "weak").value == F(1)


def test_a_square_reads_one_input():
    x = ec.factor("x")
    assert ec.factor_table(x * x, (-1, 2))[-1].range == ((0, 4),)


def test_a_jump_at_the_end_of_a_box_still_shows_in_the_whole():
    F = ec.factor("sign(x)") @ ec.factor("Max(x, 0)")
    assert ec.factor_table(F, (-1, 1)).lipschitz.value == ec.regularizer(F, (-1, 1)).value == oo


@pytest.mark.parametrize("kind", KINDS)
def test_no_time_still_gives_bounds(kind):
    F = ec.compose(ec.factor("Abs(x - y)"), ec.factor(["Max(x, 2*y)", "x - Abs(y)"]), ec.factor(["3*x", "Abs(x)"]))
    rough, exact = ec.regularizer(F, (-1, 1), kind, time_limit=0), ec.regularizer(F, (-1, 1), kind).value
    assert rough.lower <= exact <= rough.upper < oo


def test_errors_name_their_cause():
    with pytest.raises(ec.InputError, match="kind is 'strong'"):
        ec.regularizer(TENT, (0, 1), "strong")
    with pytest.raises(ec.InputError, match=r"factor 2.*no real value"):
        ec.regularizer(ec.factor("sqrt(x - y)") @ ec.factor(["x + 1/2", "x"]), (0, 1))


def test_analyze_shows_the_constant_beside_the_product(tmp_path):
    path = str(tmp_path / "f.json")
    ec.save(ec.factor("Max(x, 1)") @ ec.factor("Min(3*x, x + 1)") @ ec.factor("x/2 + 1/2"), path)
    data = json.loads(CliRunner().invoke(main, ["analyze", path, "--box", "-1", "1", "--json"]).output)
    assert [row["lipschitz"]["upper"] for row in data["factors"]] == ["1/2", "3", "1"]
    assert data["lipschitz"]["upper"] == data["lipschitz_product"]["upper"] == "3/2"
    assert data["regularizer"] == {"lower": "3", "upper": "3", "is_exact": True}
    text = CliRunner().invoke(main, ["analyze", path, "--box", "-1", "1"]).output
    assert "product of the factors' constants" in text and "tail after it" in text


def test_a_factor_with_a_root_gets_bounds():
    found = ec.regularizer(ec.factor("Abs(sqrt(2)*x - 1)") @ ec.factor("Min(2*x, 2 - 2*x)"), (0, 1))
    assert found.lower**2 <= 8 <= found.upper**2 < 8.001
