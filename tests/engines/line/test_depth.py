"""Deep compositions. A walk that stopped merging would overrun the small budget, so no test here is timed."""

import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks import plain_walk
from benchmarks.line import ours_of, plain_of, random_chain
from benchmarks.spellings import SAWTOOTHS, SQUARES
from exactcomp.engines.line import step_map, walk
from tests.engines.line.oracle import HUGE, SMALL, Plain, interpolated

UNIT, SMALL_BUDGET = (0, 1), {"max_pieces": 20_000}
TENT = ec.interpolant([0, "1/2", 1], [0, 1, 0])


def test_the_thousandfold_tent():
    F = ec.compose(*[TENT] * 1000)
    assert ec.inner(F, F, UNIT) == Fraction(1, 3)
    assert ec.lipschitz(F, UNIT).value == ec.count_pieces(F, UNIT) == 2**1000


def test_depth_does_not_recurse():
    F = ec.compose(*[TENT] * 10_000)
    assert (ec.integrate(F, UNIT), F("1/3"), ec.complexity(F)) == (Fraction(1, 2), Fraction(2, 3), 10_000)


@pytest.mark.parametrize("name", SAWTOOTHS)
def test_every_spelling_of_the_sawtooth(name):
    F = SAWTOOTHS[name](40)
    assert ec.inner(F, F, UNIT, **SMALL_BUDGET) == Fraction(1, 3)
    assert ec.lipschitz(F, UNIT, **SMALL_BUDGET).value == ec.count_pieces(F, UNIT, **SMALL_BUDGET) == 2**40


@pytest.mark.parametrize("name", SQUARES)
def test_every_spelling_of_yarotskys_square(name):
    F, N = SQUARES[name](40), 2**40
    assert ec.inner(F, F, UNIT, **SMALL_BUDGET) == Fraction(1, 5) + Fraction(1, 9 * N**2) + Fraction(1, 45 * N**4)
    assert ec.lipschitz(F, UNIT, **SMALL_BUDGET).value == 2 - Fraction(1, N)
    assert ec.count_pieces(F, UNIT, **SMALL_BUDGET) == N
    assert ec.minimum(F - ec.factor("x"), UNIT, **SMALL_BUDGET).value == Fraction(-1, 4)


@pytest.mark.parametrize("spellings", [SAWTOOTHS, SQUARES], ids=["sawtooth", "square"])
def test_two_spellings_advance_together(spellings):
    for F, G in combinations([spell(40) for spell in spellings.values()], 2):
        assert ec.identical(F, G, UNIT, **SMALL_BUDGET)
    assert ec.inner(F, G, UNIT, **SMALL_BUDGET) == ec.inner(F, F, UNIT)


@pytest.mark.parametrize("name", SQUARES)
def test_the_distance_from_yarotskys_square_to_the_parabola(name):
    F, N = SQUARES[name](40), 2**40
    error = F - ec.factor("x**2")
    assert ec.norm(error, UNIT) ** 2 == ec.integrate(error * error, UNIT) == Fraction(1, 30 * N**4)
    assert ec.integrate(F * F, UNIT) == ec.inner(F, F, UNIT)


def test_a_running_sum_inside_the_branches_of_a_piecewise():
    fold = "Piecewise((2*g, g < 1/2), (2 - 2*g, True))"
    sums = [f"Piecewise((s - 2*g/{4**k}, g < 1/2), (s - (2 - 2*g)/{4**k}, True))" for k in range(40, 0, -1)]
    F = ec.compose(ec.affine([[0, 1]]), *(ec.factor([fold, total]) for total in sums), ec.affine([[1], [1]]))
    assert ec.identical(F, SQUARES["chain"](40), UNIT, **SMALL_BUDGET)


def test_a_unit_that_carries_the_sawtooth_and_the_running_sum():
    """The units are g + s, s and g − 1/2, and the next sawtooth is twice the first less twice the second, folded."""
    fold = np.array([2, -2, -4])
    sums = [np.array([0, 1, 0]) - fold * Fraction(1, 4**k) for k in range(1, 41)]
    hidden = [([fold + total, total, fold], [0, 0, -0.5]) for total in sums[:-1]]
    F = ec.network([([[2], [1], [1]], [0, 0, -0.5]), *hidden, ([sums[-1]], [0])])
    assert ec.count_pieces(F, UNIT, **SMALL_BUDGET) == 2**40
    assert ec.identical(F, SQUARES["network"](40), UNIT, **SMALL_BUDGET)
    assert ec.identical(F, SQUARES["chain"](40), UNIT, **SMALL_BUDGET)


def test_a_running_sum_in_a_mixed_basis():
    """The values are u = g + s and v = g − s, for the sawtooth g and the running sum s."""
    tent = "Min(u + v, 2 - u - v)"
    sums = [f"((u - v)/2 - {tent}/{4**k})" for k in range(40, 0, -1)]
    layers = [ec.factor([f"{tent} + {total}", f"{tent} - {total}"]) for total in sums]
    F = ec.compose(ec.affine([[0.5, -0.5]]), *layers, ec.affine([[2], [0]]))
    assert ec.identical(F, SQUARES["chain"](40), UNIT, **SMALL_BUDGET)


def test_a_difference_on_one_tooth_is_found():
    F = SQUARES["network"](40)
    G = F + ec.interpolant([0, Fraction(1, 2**41), Fraction(1, 2**40)], [0, 1, 0])
    (x,) = ec.distinguish(F, G, UNIT)
    assert F(x) != G(x)


def takagi_network(depth, floor):
    """A running sum of sawtooths that each layer clips from below at `floor`."""
    rows = [[[2, -4, 0], [2, -4, 0], [Fraction(2, 2**k), Fraction(-4, 2**k), 1]] for k in range(1, depth)]
    return ec.network(
        [([[1], [1], [0]], [0, "-1/2", 0]), *((row, [0, "-1/2", -floor]) for row in rows), ([[0, 0, 1]], [0])]
    )


@pytest.mark.parametrize("floor", [0, Fraction(1, 10**6), Fraction(1, 50)])
def test_a_relu_that_switches_only_between_the_samples_is_kept(floor, monkeypatch):
    F, box = takagi_network(9, floor), ("1/1000", "9/10")
    simplified = ec.inner(F, F, box), ec.count_pieces(F, box), ec.minimum(F, box).value
    monkeypatch.setattr(walk, "MANY_SEGMENTS", 10**9)
    assert simplified == (ec.inner(F, F, box), ec.count_pieces(F, box), ec.minimum(F, box).value)


def test_a_sliver_that_no_sample_meets_is_kept():
    dip = ec.interpolant(["1/3", Fraction(1, 3) + Fraction(1, 10**9), Fraction(1, 3) + Fraction(2, 10**9)], [1, -1, 1])
    layer = ec.factor(["Min(2*g, 2 - 2*g)", "Max(s + Min(2*g, 2 - 2*g)/1000, 0)"])
    F = ec.compose(ec.affine([[0, 1]]), *[layer] * 8, ec.stack(ec.factor("x"), dip))
    assert 0 <= ec.minimum(F, UNIT).value < Fraction(1, 100)


def test_a_skip_connection_is_stored_once():
    F = ec.factor("x")
    for _ in range(60):
        F = F + ec.interpolant([2, 3], [0, 1]) @ F
    assert len(F.graph) == 122
    assert ec.integrate(F, UNIT) == Fraction(1, 2)


def test_a_long_loop_of_sums_keeps_what_the_terms_share():
    left = right = ec.affine([[1]])
    for _ in range(1000):
        left, right = left + TENT, TENT + right
    twice = left + left
    assert len(left.graph) == len(right.graph) == len(twice.graph) - 1 == 1003
    assert (
        left("1/4")
        == right("1/4")
        == twice("1/4") / 2
        == (left - 3 * TENT)("1/4") + Fraction(3, 2)
        == Fraction(2001, 4)
    )


@pytest.mark.parametrize("seed", range(3))
def test_long_numbers_agree_with_the_plain_walk(seed):
    random.seed(seed)
    long, first, second = random_chain(25), random_chain(5), random_chain(5)
    assert ec.norm(ours_of(long), UNIT) ** 2 == Fraction(str(plain_walk.inner(*[plain_of(long)] * 2)))
    assert ec.inner(ours_of(first), ours_of(second), UNIT) == Fraction(
        str(plain_walk.inner(plain_of(first), plain_of(second)))
    )


@pytest.mark.parametrize("seed", range(3))
def test_listing_long_numbers_agrees_with_the_plain_expansion(seed):
    random.seed(seed)
    chain = random_chain(9)
    listed, expanded = ec.pieces(ours_of(chain), UNIT), plain_walk.expand(plain_of(chain))
    assert [listed.xs, listed.ys] == [[Fraction(str(value)) for value in values] for values in expanded]


def tables(numbers):
    knots = st.lists(numbers, min_size=1, max_size=4, unique=True).map(sorted)
    return knots.flatmap(lambda xs: st.tuples(st.just(xs), st.lists(numbers, min_size=len(xs), max_size=len(xs))))


@given(
    st.sampled_from([SMALL, HUGE]).flatmap(
        lambda n: st.lists(st.lists(tables(n), min_size=1, max_size=3), min_size=1, max_size=4)
    )
)
def test_gram_matrix_of_chains(chains):
    plains = []
    for chain in chains:
        plains.append(Plain(lambda x: x, [Fraction(-1), Fraction(2)]))
        for xs, ys in chain:
            plains[-1] = plains[-1].then(interpolated(xs, ys), lambda *_, xs=xs: xs)
    assert ec.gram(map(ours_of, chains), (-1, 2)).tolist() == [[f.inner(g) for g in plains] for f in plains]


def test_a_side_that_rests_at_zero_counts_if_any_later_factor_lifts_it():
    ramp, lift = ec.interpolant(["1/2", 1], [0, 1]), ec.interpolant([0, 1], ["1/4", 1])
    F = ec.compose(lift, ramp, ramp, ramp)
    assert ec.gram([F], UNIT)[0] == ec.inner(F, F, UNIT)


def test_a_cached_step_is_not_reused_at_another_scale():
    F = ec.compose(*[ec.interpolant([0, 1, 2], [0, "1/2", 0])] * 20)
    assert ec.maximum(F, (0, 2)).value == ec.integrate(F, (0, 2)) == Fraction(1, 2**20)


def test_gram_matrix_of_mixed_spellings_here_and_on_workers():
    functions = [
        SAWTOOTHS["Min"](30),
        SAWTOOTHS["two folds a factor"](30),
        SQUARES["chain"](30),
        2 - TENT,
        ec.factor("x*x"),
    ]
    expected = [[ec.inner(F, G, UNIT) for G in functions[:2] + functions[3:4]] for F in functions[:2] + functions[3:4]]
    assert ec.gram(functions[:2] + functions[3:4], UNIT).tolist() == expected
    small = [SQUARES["chain"](4), *functions[3:], TENT]
    with ThreadPoolExecutor(2) as executor:
        assert ec.gram(small, UNIT, executor=executor) == ec.gram(small, UNIT, jobs=2) == ec.gram(small, UNIT)


def test_wide_layers_agree_with_exact_values(monkeypatch):
    monkeypatch.setattr(step_map, "DENSE_WORK", 0)
    rng = np.random.default_rng(0)
    F = ec.network(
        [(rng.normal(size=shape), rng.normal(size=shape[0])) for shape in ((24, 1), (24, 24), (24, 24), (2, 24))]
    )
    listed = ec.pieces(F, (-2, 2))
    assert len(listed) == ec.count_pieces(F, (-2, 2)) > 20
    for start, end, left, right in listed:
        assert F((start + end) / 2) == tuple((a + b) / 2 for a, b in zip(left, right, strict=True))


def incommensurate(depth):
    return ec.compose(*[TENT] * depth), ec.compose(*[ec.interpolant([0, "1/3", "2/3", 1], [0, 1, 0, 1])] * depth)


def test_exponential_work_stops_and_names_the_layer():
    F, G = incommensurate(60)
    with pytest.raises(ec.LimitError, match=r"layer \d+ .* max_pieces=20,000"):
        ec.inner(F, G, UNIT, **SMALL_BUDGET)
    with pytest.raises(ec.LimitError, match="layer 23 "):
        ec.pieces(F, UNIT)
    assert not ec.identical(F, G, UNIT, **SMALL_BUDGET)


def test_long_numbers_count_toward_the_budget():
    F = ec.compose(*(ec.interpolant([0, 0.4 + k / 71, 1], [0, 1, 0]) for k in range(14)))
    assert len(ec.pieces(ec.compose(*[TENT] * 14), UNIT, **SMALL_BUDGET)) == 2**14
    with pytest.raises(ec.LimitError, match=r"16,384 pieces with numbers of about [\d,]+ bits"):
        ec.pieces(F, UNIT, **SMALL_BUDGET)
    assert ec.norm(ec.factor("frac(x) + frac(x/2)"), (0, 4000), **SMALL_BUDGET) > 0
    with pytest.raises(ec.LimitError, match="each counting 9"):
        ec.norm(ec.factor("frac(x) + frac(0.1234567*x)"), (0, 4000), **SMALL_BUDGET)


def test_unrelated_parts_are_taken_one_by_one():
    F, G = incommensurate(60)
    assert ec.integrate(F + 3 * G + ec.factor("x + 1"), UNIT, **SMALL_BUDGET) == Fraction(7, 2)
    assert ec.norm(ec.stack(F, 2 * G), UNIT, **SMALL_BUDGET) ** 2 == Fraction(5, 3)
    assert ec.lipschitz(ec.stack(F, G), UNIT, **SMALL_BUDGET).value == 3**60


@pytest.mark.parametrize("limits", [{"max_pieces": 3000}, {"time_limit": 0}])
def test_exponential_searches_give_bounds(limits):
    F, G = incommensurate(30)
    slope, top = ec.lipschitz(F - G, UNIT, **limits), ec.maximum(F + G, UNIT, **limits)
    assert 3**30 - 2**30 <= slope.lower <= 3**30 + 2**30 <= slope.upper < 3**30 * 1.001
    assert (F + G)(top.witness) == top.lower <= top.upper < 2.001
