"""Attempts that do not apply give None, wherever in the walk that comes to light."""

import pytest
from gmpy2 import mpq

import exactcomp as ec
from exactcomp.core.budget import Budget
from exactcomp.engines import line
from exactcomp.engines.line import polynomial_extrema, search

UNIT = ((mpq(0), mpq(1)),)
TENT = ec.factor("Min(2*x, 2 - 2*x)")
ZIGZAG = ec.interpolant([0, "1/3", "2/3", 1], [0, 1, 0, 1])


@pytest.mark.parametrize("max_pieces", [1, 100, 10**6])
@pytest.mark.parametrize("outer", ["x*x", "x*x + floor(3*x)", "sin(x)"])
def test_a_search_declines_what_is_not_piecewise_linear(outer, max_pieces, monkeypatch):
    monkeypatch.setattr(search, "PRUNE_ABOVE", 2)
    program = (ec.factor(outer) @ (ec.compose(*[TENT] * 5) + ec.compose(*[ZIGZAG] * 5))).program
    assert line.maximum(program, UNIT, Budget(max_pieces=max_pieces)) is None
    assert line.lipschitz(program, UNIT, "1", Budget(max_pieces=max_pieces)) is None


def test_a_product_that_is_piecewise_linear_is_searched():
    program = ec.factor("Max(x - 1/2, 0) * Max(1/2 - x, 0) + x").program
    assert line.maximum(program, UNIT, Budget()).value == 1


def test_attempts_give_none_only_past_their_budget():
    program = ec.stack(ec.compose(*[TENT] * 4), -3 * ec.compose(*[ZIGZAG] * 4), ec.factor("x")).program
    count = 2**4 + 3**4 - 1
    assert line.try_count_pieces(program, UNIT, Budget()) == len(line.try_pieces(program, UNIT, Budget())) == count
    assert line.sup_norm(program, UNIT, Budget()) == 3
    for attempt in (line.try_count_pieces, line.try_pieces, line.sup_norm):
        assert attempt(program, UNIT, Budget(max_pieces=20)) is None


@pytest.mark.parametrize("formula", ["x - x**3", "Max(x*x, 1/2)", "x*exp(x)"])
def test_extrema_of_polynomials_decline_irrational_peaks_and_kinks_after_products(formula):
    assert polynomial_extrema.maximum(ec.factor(formula).program, UNIT, Budget()) is None
