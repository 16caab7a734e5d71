from fractions import Fraction
from itertools import product

import numpy as np
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.engines.line.grouping import ranks

# Many of these round to one float, to 0, or past the largest float.
CLOSE_TOGETHER = st.builds(
    lambda whole, hair, power: (whole + mpq(hair, 10**30)) * mpq(10) ** power,
    st.integers(-2, 2),
    st.integers(-2, 2),
    st.sampled_from([-400, -320, 0, 400]),
)


@given(st.lists(CLOSE_TOGETHER, min_size=1, max_size=30))
def test_ranks_compare_as_the_rationals_do(numbers):
    ranked = zip(numbers, ranks(np.fromiter(numbers, object)), strict=True)
    assert all((x < y) == (i < j) for (x, i), (y, j) in product(ranked, repeat=2))


def test_long_tables_whose_knots_floats_cannot_tell_apart():
    width = Fraction(1, 10**30)
    xs = [1 + width * j + width / (j + 3) for j in range(2501)]
    F, G = ec.interpolant(xs, [j % 2 for j in range(2501)]), ec.interpolant(xs[::2], [0] * 1250 + [1])
    box = (xs[0], xs[-1])
    assert ec.count_pieces(F - G, box) == 2500
    assert ec.integrate(F - G, box) == (xs[-3] - xs[0]) / 2
