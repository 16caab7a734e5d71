from fractions import Fraction
from itertools import repeat

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec


def by_definition(m, supports, x):
    for support in supports:
        x = sum(max(0, 1 - abs(2 * (m * x - j + 1) - 1)) for j in support)
    return Fraction(x)


@st.composite
def elements(draw):
    m = draw(st.integers(1, 6) | st.sampled_from([10**6, 2**61 - 1, 2**61, 10**30]))
    indices = st.integers(1, min(m, 6)) | st.integers(max(1, m - 2), m)
    return m, draw(st.lists(st.sets(indices), min_size=1, max_size=4))


@given(elements(), st.data())
def test_element_follows_the_definition(element, data):
    m, supports = element
    F = ec.spoon.element(m, supports)
    for j in {*supports[0], 0, m + 1}:
        x = (j - data.draw(st.fractions(0, 1, max_denominator=24))) / m
        assert F(x) == by_definition(m, supports, x)


@given(elements())
def test_tables_have_increasing_knots_and_no_jump(element):
    for node in ec.spoon.element(*element).dag.nodes:
        knots, slopes, offsets, values = node.factor.table.lists
        assert knots == sorted(set(knots))
        for side in (0, 1):
            assert [slopes[i + side] * x + offsets[i + side] for i, x in enumerate(knots)] == values


def test_supports_may_be_arrays_ranges_and_unsorted():
    spellings = [np.array([[2, 1], [3, 4]]), [range(1, 3), {4, 3}], iter([(np.int8(2), 1), [4, 3]])]
    assert {ec.spoon.element(4, supports)("1/11") for supports in spellings} == {
        ec.factor(by_definition(4, [[1, 2], [3, 4]], Fraction(1, 11)))(0)
    }


@pytest.mark.parametrize(
    ("m", "supports", "message"),
    [
        (0, [[1]], "m is 0"),
        (2.5, [[1]], "m is 2.5"),
        (3, [], "one list of indices for each layer"),
        (3, 7, "one list of indices for each layer"),
        (3, [1, 2], r"supports\[0\] is 1"),
        (3, [[1], [1.5]], r"supports\[1\]"),
        (3, [[0, 1]], "from 1 to m = 3"),
        (3, [[4]], "from 1 to m = 3"),
        (3, [[1, 1, 1]], "distinct"),
    ],
)
def test_bad_input_is_named(m, supports, message):
    with pytest.raises(ec.InputError, match=message):
        ec.spoon.element(m, supports)


def test_an_endless_support_is_refused():
    with pytest.raises(ec.LimitError, match="hats a layer"):
        ec.spoon.element(10**30, [repeat(1)])
