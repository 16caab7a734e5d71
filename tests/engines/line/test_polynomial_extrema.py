from fractions import Fraction

import pytest
from hypothesis import given

import exactcomp as ec
from benchmarks.spellings import SQUARES
from exactcomp.core.program import Product
from tests.engines.line.oracle import SMALL, Plain, random_dags

UNIT = (0, 1)


def parabolas(f, g, h):
    """(start, end, a, b, c) for each piece on which f·g + h is ax² + bx + c."""
    breaks = sorted({*f.breaks, *g.breaks, *h.breaks})
    for (start, end, s, o), (*_, t, p), (*_, u, q) in zip(
        *(Plain(k.at, breaks).pieces() for k in (f, g, h)), strict=True
    ):
        yield start, end, s * t, s * p + t * o + u, o * p + q


def last_three(case):
    box, made = case
    return box, *zip(made[-1], made[len(made) // 2], made[-2], strict=True)


@given(random_dags(SMALL))
def test_maximum_of_a_piecewise_parabola(case):
    box, (F, G, H), plain = last_three(case)
    peaks = {
        (a * x * x + b * x + c, x)
        for start, end, a, b, c in parabolas(*plain)
        for x in (start, end, min(max(-b / (2 * a), start), end) if a else start)
    }
    top = ec.maximum(F * G + H, box)
    assert top.lower <= max(peaks)[0] <= top.upper
    # Many gates make a polynomial of too high a degree as written.
    assert top.is_exact or sum(isinstance(step, Product) for step in (F * G + H).program.steps) > 3
    assert not top.is_exact or any(
        start <= (x := top.witness[0]) <= end and a * x * x + b * x + c == top.value
        for start, end, a, b, c in parabolas(*plain)
    )


@given(random_dags(SMALL, jumps=False))
def test_lipschitz_constant_of_a_piecewise_parabola(case):
    box, (F, G, H), plain = last_three(case)
    slopes = [abs(2 * a * x + b) for start, end, a, b, _ in parabolas(*plain) for x in (start, end)]
    assert ec.lipschitz(F * G + H, box).value == max(slopes)


@pytest.mark.parametrize("spelling", SQUARES)
def test_the_error_of_yarotskys_square(spelling):
    error = SQUARES[spelling](40) - ec.factor("x**2")
    assert ec.maximum(error, UNIT).value == Fraction(1, 4**41)
    assert ec.lipschitz(error, UNIT).value == Fraction(1, 2**40)


def test_an_irrational_peak_gets_bounds_and_a_jump_no_constant():
    top = ec.maximum(ec.factor("x - x**3"), UNIT)
    assert top.lower**2 < Fraction(4, 27) < top.upper**2
    assert ec.lipschitz(ec.factor("x*x + sign(x)"), (-1, 1)).lower > 10**9


@pytest.mark.parametrize("peak", [Fraction(1, 4), Fraction(3, 4)])
def test_equal_pieces_of_unequal_length_keep_their_own_slopes(peak):
    F = ec.compose(*[ec.interpolant([0, peak, 1], [0, 1, 0])] * 4)
    assert ec.lipschitz(F * F, UNIT).value == 2 * 4**4
