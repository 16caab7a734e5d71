from itertools import pairwise

import numpy as np
import pytest
from gmpy2 import mpq

import exactcomp as ec
from exactcomp.core.budget import Budget
from exactcomp.engines.polytopes.choice import circuit_of, folds


@pytest.mark.parametrize(("widths", "head"), [((2, 8, 8, 8, 1), "x"), ((6, 12, 12, 1), "floor(99*x) - 98*x")])
def test_a_generic_network_is_not_taken_for_one_that_folds(widths, head):
    box = ((mpq(-1), mpq(1)),) * widths[0]
    for seed in range(20):
        random = np.random.default_rng(seed)
        layers = [(random.normal(0, (2 / b) ** 0.5, (a, b)), random.normal(0, 0.1, a)) for b, a in pairwise(widths)]
        assert not folds(circuit_of((ec.factor(head) @ ec.network(layers)).program), box, Budget())
