import json
from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
import sympy
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.cli import main
from exactcomp.constructions.spoon import cosine
from exactcomp.core import sines
from tests.examples import examples

UNIT = (0, 1)
# Eight cells, each with its values at its two ends: kinks, jumps and flat parts.
CELLS = st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=8, max_size=8).filter(
    lambda cells: any(map(any, cells))
)


def function(cells):
    branches = [f"({p} + ({q - p})*(8*x - {i}), x < {i + 1}/8)" for i, (p, q) in enumerate(cells)]
    return ec.factor(f"Piecewise({', '.join(branches)}, (0, True))", inputs=["x"])


def energy(cells):
    return sum(Fraction(p * p + p * q + q * q, 24) for p, q in cells)


def haar_squares(cells, halvings):
    """The fast transform of the means on 8·2^halvings cells."""
    n = 2**halvings
    means = [p + (q - p) * Fraction(2 * i + 1, 2 * n) for p, q in cells for i in range(n)]
    while len(means) > 1:
        pairs = list(zip(means[::2], means[1::2], strict=True))
        yield from ((left - right) ** 2 / (4 * len(pairs)) for left, right in pairs)
        means = [(left + right) / 2 for left, right in pairs]
    yield means[0] ** 2


def cosine_squares(knots, cells, count):
    """By the antiderivative on each cell."""
    spans = [(mpmath.mpf(a), mpmath.mpf(b), p, q) for (a, b), (p, q) in zip(pairwise(knots), cells, strict=True)]
    yield sum((b - a) * (p + q) / 2 for a, b, p, q in spans) ** 2
    for w in (mpmath.pi * n for n in range(1, count)):
        parts = (
            (q * mpmath.sin(w * b) - p * mpmath.sin(w * a)) / w
            + (q - p) / (b - a) * (mpmath.cos(w * b) - mpmath.cos(w * a)) / w**2
            for a, b, p, q in spans
        )
        yield 2 * sum(parts) ** 2


@examples(1 / 2)
@given(CELLS, st.integers(0, 30))
def test_haar_error_agrees_with_the_fast_transform(cells, terms):
    # A coefficient below these levels is smaller than 31 others on its own cell.
    best = sorted(haar_squares(cells, 5), reverse=True)[:terms]
    assert ec.spoon.haar_error(function(cells), terms) ** 2 == 1 - sum(best) / energy(cells)


def test_haar_error_where_the_expansion_ends_and_where_it_does_not():
    assert ec.spoon.haar_error(ec.factor("Heaviside(x - 1/4)"), 50) == 0
    # Each level has one coefficient, and after n levels the variance of the jump's cell is left.
    assert ec.spoon.haar_error(sympy.sqrt(2) * ec.factor("Heaviside(x - 1/3)"), 41) ** 2 == Fraction(1, 3 * 2**40)


@examples(1 / 6)
@given(CELLS, st.integers(0, 8))
def test_cosine_error_encloses_the_value(cells, terms):
    with mpmath.workdps(30):
        squares = sorted(cosine_squares([i / 8 for i in range(9)], cells, 200), reverse=True)
        share = sum(squares[:terms]) * energy(cells).denominator / energy(cells).numerator
        expected = sympy.Float(mpmath.sqrt(abs(1 - share)), 30)
    error = ec.spoon.cosine_error(function(cells), terms)
    assert error.lower - 1e-14 <= expected <= error.upper + 1e-14
    assert error.upper**2 - error.lower**2 < 1e-9


@given(st.lists(st.floats(0, 2) | st.floats(0, 2**24) | st.integers(0, 99).map(lambda n: n / 2), min_size=1))
def test_sines_are_within_their_stated_error(points):
    t = np.array([*points, *np.nextafter(points, 0), *np.nextafter(points, np.inf)])
    with mpmath.workdps(40):
        for exact, values in zip(
            (mpmath.sinpi, mpmath.cospi, mpmath.sincpi), (*sines.sin_cos_pi(t), sines.sinc(t)), strict=True
        ):
            assert max(abs(exact(x) - y) for x, y in zip(t.tolist(), values.tolist(), strict=True)) < sines.ERROR / 8


@pytest.mark.parametrize(("chunk", "entries"), [(2, 1), (128, 2**16)])
def test_cosine_error_on_pieces_of_many_lengths(monkeypatch, chunk, entries):
    monkeypatch.setattr(cosine, "_CHUNK", chunk)
    monkeypatch.setattr(cosine, "_ENTRIES", entries)
    xs, ys = [x / 32 for x in (0, 1, 2, 3, 5, 7, 9, 12, 16, 21, 32)], [0, 3, -1, 2, 0, 5, 4, -2, 1, 3, 0]
    F = ec.interpolant(xs, ys)
    with mpmath.workdps(30):
        kept = sum(sorted(cosine_squares(xs, list(pairwise(ys)), 200))[-6:])
        expected = sympy.sqrt(1 - sympy.Float(kept, 30) / ec.inner(F, F, UNIT))
    error = ec.spoon.cosine_error(F, 6)
    assert error.lower <= expected <= error.upper < error.lower + 1e-10


def test_a_few_cosines_miss_very_narrow_hats():
    assert ec.spoon.cosine_error(ec.spoon.element(10**50, [[5, 9]]), 240).lower > 0.999999


def test_cosine_bounds_stay_valid_when_the_work_runs_out(monkeypatch):
    F = ec.spoon.element(16, [[2, 7, 13]] * 3)
    tight = ec.spoon.cosine_error(F, 117)
    monkeypatch.setattr(cosine, "MAX_WORK", 10**6)
    loose = ec.spoon.cosine_error(F, 117)
    assert loose.lower < tight.lower <= tight.upper < loose.upper
    assert tight.upper - tight.lower < 1e-6


@pytest.mark.parametrize("error", [ec.spoon.haar_error, ec.spoon.cosine_error])
def test_errors_do_not_depend_on_the_size_of_the_function(error):
    F = ec.factor("Abs(3*x - 1)")
    assert error(F, 4) == error(F * 10**400, 4) == error(F / 10**400, 4)
    for arguments, message in [((0 * F, 1), "is 0"), ((ec.stack(F, F), 1), "one of each"), ((F, 10**9), "limit")]:
        with pytest.raises(ec.Error, match=message):
            error(*arguments)


def test_the_gap_widens_with_the_depth():
    rows = ec.spoon.gap(16, [1, 2, 3, 4], "2/5", "1/5", samples=1)
    assert [row.level.weights for row in rows] == [27, 72, 117, 162]
    assert all(row.identical == (True,) and row.connectivity[0] <= row.level.weights for row in rows)
    assert [round(float(row.haar[0]), 2) for row in rows] == [0.12, 0.34, 0.76, 0.94]
    for row, (low, high) in zip(rows, [(0.12, 0.16), (0.5, 0.67), (0.81, 0.91), (0.94, 0.98)], strict=True):
        assert low < row.cosine[0].lower <= row.cosine[0].upper < min(high, row.cosine[0].lower + 1e-5)


def test_no_orthonormal_dictionary_competes_at_depth_five():
    V = ec.spoon.level(65792, 5, "0.4999", "1/4", 1)
    assert (V.family.set_size, V.family.prime, V.family.overlap, V.weights) == (256, 257, 16, 17664)
    assert 0.991 < V.riesz_error(V.weights, 10**33) < 0.992
    assert V.riesz_error(V.weights, V.size) == 0


def test_a_long_riesz_bound_is_rounded_down():
    square = 1 - Fraction(1, 7) - Fraction(6, 7 * 3**500)
    bound = ec.spoon.riesz_error(3**500, "1/7", 1, 1)
    assert bound.is_Rational and bound**2 <= square < (bound + Fraction(1, 10**30)) ** 2


def run(*arguments):
    return CliRunner().invoke(main, ["spoon", *map(str, arguments)])


def test_the_command_prints_a_table_and_draws(tmp_path):
    result = run("-k", 2, "-k", 9, "--atoms", 1, "--plot", tmp_path / "gap.svg")
    assert result.exit_code == 0, result.output
    assert "0.342–0.393" in result.output and "too many hats" in result.output
    assert max(map(len, result.output.splitlines())) <= 80
    assert "Haar basis" in (tmp_path / "gap.svg").read_text()


def test_the_command_prints_json():
    [level] = json.loads(run("-k", 1, "--samples", 99, "--json").output)["levels"]
    assert (level["budget"], level["coherence"], level["members"]) == (27, "1/3", list(range(25)))
    assert level["cosine"][0].keys() == {"lower", "upper", "is_exact"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "2.5"], "m is '2.5'"),
        (["-k", 0], "k is 0"),
        (["--alpha", "half"], "alpha is 'half'"),
        (["--samples", 0], "samples is 0"),
        (["-m", "1e12"], "limit"),
        (["-m", "1e6", "--samples", 10**30], "samples is"),
        (["-k", 1, "--plot", "gap"], ".png, .svg or .pdf"),
    ],
)
def test_the_command_names_bad_input(arguments, message):
    result = run(*arguments)
    assert result.exit_code == 2 and message in result.output
