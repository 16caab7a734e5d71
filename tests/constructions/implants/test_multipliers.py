from itertools import product

import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

from exactcomp.circuit.graph import INPUT
from exactcomp.constructions.implants.multipliers import bound_by_multipliers
from exactcomp.constructions.implants.tolerances import LocalError

numbers = st.fractions(-3, 3, max_denominator=3).map(mpq)


@st.composite
def chains(draw):
    local_errors = [LocalError(INPUT, mpq(1), []), LocalError(INPUT, abs(draw(numbers)), [])]
    for value in range(2, 6):
        sources = draw(st.lists(st.integers(0, value - 1), min_size=1, max_size=2))
        ends = (sorted(draw(st.lists(numbers, min_size=1, max_size=2))) for _ in sources)
        local_errors.append(LocalError(INPUT, mpq(0), [(s, (e[0], e[-1])) for s, e in zip(sources, ends, strict=True)]))
    return local_errors


def worst_error(local_errors, outputs):
    """The errors are multilinear in the slopes and the own errors, so the worst is at a corner."""
    cases = [[]]
    for _, own, slopes in local_errors:
        choices = list(product({own, -own}, *(set(ends) for _, ends in slopes)))
        cases = [
            [*errors, start + sum(slope * errors[source] for slope, (source, _) in zip(chosen, slopes, strict=True))]
            for errors in cases
            for start, *chosen in choices
        ]
    return max(abs(errors[output]) for errors in cases for output in outputs)


@given(chains(), st.sampled_from([[5], [4, 5]]))
def test_the_bound_holds_at_every_corner(local_errors, outputs):
    assert worst_error(local_errors, outputs) <= bound_by_multipliers(local_errors, outputs, mpq(1)) < 10**4


@pytest.mark.parametrize("scale", [mpq(1, 10**400), mpq(1, 10**200), mpq(1, 3), mpq(10**200), mpq(10**400)])
def test_underflow_and_overflow_leave_a_bound_or_none(scale):
    local_errors = [LocalError(INPUT, mpq(1), [])]
    local_errors += [LocalError(INPUT, mpq(0), [(i, (mpq(0), s))]) for i, s in enumerate([scale, scale, scale**-2])]
    assert not bound_by_multipliers(local_errors, [3], mpq(1)) < 1
