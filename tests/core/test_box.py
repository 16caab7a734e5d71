import numpy as np
import pytest
from sympy import Rational

import exactcomp as ec

F = ec.factor("relu(x - y)")
LOWER = np.array([0.75, 1.75])
UPPER = np.array([1.25, 2.25])


@pytest.mark.parametrize("box", [(LOWER, UPPER), (list(LOWER), list(UPPER)), (LOWER, tuple(UPPER))])
@pytest.mark.parametrize("measure", [ec.maximum, ec.integrate, ec.count_pieces, ec.regularizer, ec.Composition.plot])
def test_two_vectors_are_ambiguous_with_two_inputs(measure, box):
    with pytest.raises(ec.InputError, match=r"ambiguous.*ec\.box"):
        measure(F, box)


@pytest.mark.parametrize("box", [[LOWER, UPPER], (tuple(LOWER), tuple(UPPER)), np.array([LOWER, UPPER])])
def test_pairs_stay_a_box(box):
    assert ec.maximum(F, box).value == Rational(1, 2)


def test_a_box_from_its_ends():
    assert ec.maximum(F, ec.box(LOWER, UPPER)).value == 0
    assert ec.box(np.float32([[0, 1], [2, 3]]), "9") == ((0, 9), (1, 9), (2, 9), (3, 9))
    assert ec.integrate(F, ec.box(0, 1)) == Rational(1, 6)
    assert ec.integrate(ec.factor("x"), ec.box(["1/3"], [1])) == Rational(4, 9)
    with pytest.raises(ec.InputError, match=r"ec\.box"):
        ec.maximum(ec.factor("x + y + z"), (np.zeros(3), np.ones(3)))


@pytest.mark.parametrize(
    ("lower", "upper", "cause"),
    [
        ([0, 0], [1], "2 entries"),
        ([], [], "0 entries"),
        ([0, 2], [1, 1], "reversed"),
        ([0, np.nan], 1, "nan"),
        (np.zeros((2, 3)), np.ones((3, 2)), "shape"),
    ],
)
def test_mistakes_are_named(lower, upper, cause):
    with pytest.raises(ec.InputError, match=cause):
        ec.box(lower, upper)
