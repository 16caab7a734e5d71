"""Machine integers and big rationals must agree on both sides of the overflow boundary."""

import operator

import numpy as np
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

from exactcomp.core.rational_array import LIMIT, RationalArray, concatenate, where
from tests.examples import examples

near_powers = st.builds(
    lambda sign, bits, offset: sign * (2**bits + offset),
    st.sampled_from([1, -1]),
    st.sampled_from([0, 1, 20, 30, 31, 32, 59, 60, 61, 62, 63]),
    st.integers(-1, 1),
)
units = st.sampled_from([mpq(1), mpq(1, 3), mpq(2), mpq(1, 2**31), mpq(10**30)])
lists = st.builds(
    lambda unit, entries: [unit * e for e in entries], units, st.lists(near_powers, min_size=4, max_size=4)
)


def checked(array):
    assert array.bound is None or int(np.abs(array.entries).max()) <= array.bound < LIMIT
    return array.tolist()


@examples(5)
@given(lists, st.lists(st.tuples(st.sampled_from(["add", "sub", "mul", "truediv"]), lists), max_size=3))
def test_arithmetic(values, operations):
    array = RationalArray.of(values)
    for name, others in operations:
        if name != "truediv" or all(others):
            operation = getattr(operator, name)
            array, values = operation(array, RationalArray.of(others)), list(map(operation, values, others))
        assert checked(array) == values
    assert checked(array.reduced()) == values
    assert checked(array.group_sums(np.array([0, 0, 0, 1]), 2)) == [sum(values[:3]), values[3]]
    assert checked(array.reshape(2, 2).difference()) == [values[2] - values[0], values[3] - values[1]]
    assert (array.total(), array.extremes()) == (sum(values), (min(values), max(values)))
    assert array.floats().tolist() == list(map(float, values))


@given(lists, lists)
def test_joining(first, second):
    a, b = RationalArray.of(first), RationalArray.of(second)
    assert checked(concatenate([a, b])) == first + second
    assert checked(where(np.array([True, False, False, True]), a, b)) == [first[0], *second[1:3], first[3]]
    assert a.differs(b).tolist() == list(map(operator.ne, first, second))


def test_floats_are_rounded_once():
    values = [mpq(2**55 + k, 3) for k in range(1, 40)]
    assert RationalArray.of(values).floats().tolist() == list(map(float, values))


def test_a_quotient_knows_how_large_it_is():
    quotients = RationalArray.of([mpq(1), mpq(2**30)]) / RationalArray.of([mpq(2**20 + 1), mpq(1)])
    assert checked(quotients * quotients) == [mpq(1, 2**20 + 1) ** 2, 2**60]
    assert checked(quotients) == [mpq(1, 2**20 + 1), 2**30]
