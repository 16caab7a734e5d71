"""The methods in plain Python. The tests against the oracle run here once more, with those methods on."""

import random
from fractions import Fraction
from functools import reduce

import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks import plain_walk
from benchmarks.line import our_spoon_inner, ours_of, plain_of, plain_spoon_inner, random_chain, spoon_pair
from exactcomp.core.budget import Budget
from exactcomp.engines.line import chains, polylines
from tests.engines.line.oracle import HUGE, SMALL, Plain, interpolated
from tests.engines.line.test_against_oracle import (  # noqa: F401
    test_extrema_and_their_witnesses,
    test_identical,
    test_integrals,
    test_lipschitz_constant_and_its_witness,
    test_lipschitz_constant_of_two_outputs,
    test_pieces,
)
from tests.examples import examples

UNIT = ((mpq(0), mpq(1)),)
TENT = ec.interpolant([0, "1/2", 1], [0, 1, 0])
SIGN = ec.factor("sign(x)")
# Zeros are common, since a side that rests at 0 is a case of its own.
NUMBERS = st.one_of(st.just(Fraction(0)), SMALL, SMALL, HUGE)


@pytest.fixture(scope="module")
def only_the_walk():
    """Overrides the fixture that turns these methods off."""


@st.composite
def chains_on(draw, box):
    """A chain of interpolants, affine maps and a jump, and its oracle."""
    F = ec.affine([[1]])
    f = Plain(lambda x: x, list(box))
    for kind in draw(st.lists(st.sampled_from(["table"] * 6 + ["affine", "jump"]), max_size=4)):
        if kind == "table":
            xs = sorted(draw(st.lists(NUMBERS, min_size=1, max_size=4, unique=True)))
            ys = [draw(NUMBERS) for _ in xs]
            F, f = ec.interpolant(xs, ys) @ F, f.then(interpolated(xs, ys), lambda *_, xs=xs: xs)
        elif kind == "affine":
            a, b = draw(NUMBERS), draw(NUMBERS)
            F, f = ec.affine([[a]], [b]) @ F, f.then(lambda x, a=a, b=b: a * x + b, lambda *_: [])
        else:
            F, f = SIGN @ F, f.then(lambda x: Fraction((x > 0) - (x < 0)), lambda *_: [0])
    return F, f


@given(st.lists(SMALL, min_size=2, max_size=2, unique=True).map(sorted), st.data())
@examples(3)
def test_chains(box, data):
    (F, f), (G, g) = data.draw(chains_on(box)), data.draw(chains_on(box))
    assert ec.integrate(F, box) == f.integral()
    assert ec.inner(F, F, box) == f.inner(f)
    assert ec.inner(F, G, box) == f.inner(g)
    assert ec.count_pieces(F, box) == len(f.maximal_pieces())
    top, slope = ec.maximum(F, box), ec.lipschitz(F, box)
    assert top.value == max(f.limits())
    if (expected := f.lipschitz()) is not None:
        assert slope.value == expected
        assert any(a < slope.witness[0] < b and abs(s) == expected for a, b, s, _ in f.maximal_pieces())
        assert any(a <= top.witness[0] <= b and s * top.witness[0] + o == top.value for a, b, s, o in f.pieces())


@pytest.mark.parametrize("shape", [(2, 1, 3), (4, 2, 1), (10, 3, 3), (8, 5, 5), (2**70, 2, 2)])
def test_spoon_elements_agree_with_the_plain_walk(shape):
    random.seed(0)
    m, *sizes = shape
    for _ in range(20):
        _, first, second = spoon_pair(min(m, 10), *sizes)
        assert our_spoon_inner(m, first, second) == Fraction(plain_spoon_inner(m, first, second))


def test_the_norm_of_a_long_general_chain():
    random.seed(0)
    chain = random_chain(25)
    assert chains.integrals(ours_of(chain).program, UNIT, [(0, 0)], Budget()) == [
        plain_walk.inner(plain_of(chain), plain_of(chain))
    ]


@pytest.mark.parametrize("depths", [(1, 1), (2, 3), (6, 6)])
def test_unrelated_chains_agree_with_the_plain_walk(depths):
    random.seed(0)
    first, second = map(random_chain, depths)
    padded = first + [([0, 1], [0, 1])] * (len(second) - len(first))
    expected = plain_walk.inner(plain_of(padded), plain_of(second))
    assert ec.inner(ours_of(first), ours_of(second), (0, 1)) == Fraction(expected)


def test_only_small_continuous_functions_are_listed():
    def count(F, **limits):
        return polylines.count_pieces(F.program, UNIT, Budget(**limits))

    assert count(reduce(ec.compose, [TENT] * 6)) == 64
    assert count(reduce(ec.compose, [TENT] * 6), max_pieces=1000) is None
    assert count(reduce(ec.compose, [TENT] * 30)) is None
    assert count(SIGN @ TENT) is None
    assert count(2**5000 * TENT) is None
