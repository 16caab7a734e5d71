"""Small ReLU networks as plain data, for the checkers of Appendix B."""

from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

from hypothesis import strategies as st

Layers = list[tuple[list[list[Any]], list[Any]]]

IDENTITY: Layers = [([[1]], [0])]
RELU: Layers = IDENTITY * 2
# Zero, tiny and huge entries are where bounds on sizes are tight.
NUMBERS = st.sampled_from([0, 1, -1, 2, Fraction(1, 3), Fraction(-1, 1000), 10**6])
# It stands for the whole line: the kinks of such small networks lie far inside it.
WIDE_BOX = (-(10**200), 10**200)


@cache  # Hypothesis takes longer to validate a new strategy than to draw from it
def networks(inputs: int, outputs: int, max_depth: int = 3) -> st.SearchStrategy[Layers]:
    """Networks with at most two units in a hidden layer."""

    def row(size: int) -> st.SearchStrategy[list[Any]]:
        return st.lists(NUMBERS, min_size=size, max_size=size)

    @cache
    def with_hidden(widths: tuple[int, ...]) -> st.SearchStrategy[Layers]:
        shapes = pairwise([inputs, *widths, outputs])
        return st.tuples(*(st.tuples(st.lists(row(n), min_size=k, max_size=k), row(k)) for n, k in shapes)).map(list)

    return st.lists(st.integers(1, 2), max_size=max_depth - 1).map(tuple).flatmap(with_hidden)
