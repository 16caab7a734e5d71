"""Parts with one input, which go to the engine for one input."""

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.engines.cells import choice
from tests.engines.cells import oracle
from tests.examples import examples

X, Y = ec.affine([[1, 0]]), ec.affine([[0, 1]])
DEEP = ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * 40)
LINES = oracle.networks(1, 2, oracle.CONTINUOUS + oracle.JUMPING)


def test_a_sum_of_deep_parts():
    F = DEEP @ X + 2 * DEEP @ Y
    assert (ec.integrate(F, (0, 1)), ec.inner(F, F, (0, 1))) == (sympy.Rational(3, 2), sympy.Rational(8, 3))
    assert ec.integrate(F * F * F, (0, 1)) == sympy.Rational(21, 4)
    assert (ec.maximum(F, (0, 1)).value, ec.minimum(F, (0, 1)).value) == (3, 0)
    assert [ec.lipschitz(F, (0, 1), norm).value / 2**40 for norm in ("inf", 1, 2)] == [3, 2, sympy.sqrt(5)]
    respelled = ec.compose(*[ec.factor("1 - Abs(1 - 2*x)")] * 40) @ ec.factor("1 - x")
    assert ec.identical(F, respelled @ X + 2 * DEEP @ Y, (0, 1))


@examples(1 / 4)
@given(LINES, LINES, oracle.boxes, st.sampled_from(["inf", 1, 2]), st.booleans())
def test_both_engines_agree(first, second, box, norm, is_stacked):
    f, g = first.composition() @ X, second.composition() @ Y
    F = ec.stack(f, g) if is_stacked else f + g
    last = ec.affine([[0] * (F.output_size - 1) + [1]]) @ F
    answers = []
    for knots in (1, 10**9):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(choice, "LINE_KNOTS", knots)
            point = ec.distinguish(last, 0 * last, box)
            assert point is None or last(point) != 0
            measures = ec.lipschitz(F, box, norm), ec.maximum(last, box), ec.norm(F, box), ec.integrate(F, box)
            answers.append((point is None, *measures))
    assert answers[0] == answers[1]


def test_bounds_from_a_search_that_was_cut_short_stay_bounds():
    zigzag = ec.compose(*[ec.interpolant([0, "1/3", "4/7", 1], ["1/5", "9/10", "1/11", "6/7"])] * 9)
    F = (zigzag - ec.factor("x")) @ X + Y
    for measure in (ec.maximum, ec.lipschitz):
        early = measure(F, (0, 1), max_pieces=2)
        assert early.lower <= measure(F, (0, 1)).value < early.upper
