"""Large layers whose weights stay floats, against the same layers in rationals."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import exactcomp as ec
from exactcomp.circuit.constants import with_constants_folded
from exactcomp.core import affine_map, limbs
from exactcomp.core.interpreters import run_exact
from exactcomp.engines.cells.circuit import circuit_of
from exactcomp.engines.cells.points import evaluate

ENTRIES = st.floats(-65535.99, 65535.99) | st.sampled_from([0.0, 5e-324, 65535.0, -65535.0])
INTEGERS = st.integers(-(2**200), 2**200) | st.sampled_from([0, -1, 2**15, -(2**15), 2**16 - 1, -(2**32)])


@given(st.lists(st.tuples(ENTRIES, ENTRIES, ENTRIES), min_size=1), st.tuples(*[INTEGERS] * 3), st.booleans())
def test_a_product_by_limbs_is_exact(rows, vector, is_sparse):
    rows = [*rows, (1.0, 0.0, 0.0)]
    matrix = csr_array(np.array(rows)) if is_sparse else np.array(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limbs, "BLOCK_WORK", 40)
        numerators, denominator = limbs.exact_product(matrix, np.array(vector, object))
    expected = [sum(mpq(weight) * x for weight, x in zip(row, vector, strict=True)) for row in rows]
    assert [mpq(numerator, denominator) for numerator in numerators] == expected


def networks(seed):
    """A sparse network with a skip connection and several activations, with float and with rational weights."""
    rng = np.random.default_rng(seed)
    layers = [
        (rng.normal(size=(m, n)) * (rng.random((m, n)) < 0.3), rng.normal(size=m)) for n, m in pairwise([8, 12, 12, 8])
    ]
    clip = ec.interpolant(["-1/3", "1/7", 2], [-1, "1/5", "3/2"])

    def build(number):
        first, second, third = ([number(part) for part in layer] for layer in layers)
        hidden = ec.network([first, second])
        inner = ec.compose(ec.affine(*third), ec.stack(*(ec.compose(clip, hidden[i]) for i in range(12))))
        return inner + ec.affine(np.eye(8), np.zeros(8))

    return build(np.asarray), build(np.vectorize(mpq, [object]))


@settings(max_examples=max(10, settings.default.max_examples // 5))
@given(st.integers(0, 2**32), st.lists(st.booleans(), min_size=8, max_size=8))
def test_floats_give_the_circuit_that_rationals_give(seed, is_held):
    box = tuple((mpq(i, 7), mpq(i, 7) + (not held)) for i, held in enumerate(is_held))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(affine_map, "MANY_WEIGHTS", 4)
        (program, free), (plain, _) = (F.program.restricted(box) for F in networks(seed))
        point = [low + mpq(1, 3) for low, _ in free]
        folded = with_constants_folded(program)
        assert folded is not program or not any(is_held)
        assert run_exact(folded, point) == run_exact(program, point) == run_exact(plain, point)
        circuit = pickle.loads(pickle.dumps(circuit_of(program, free)))
        expected = circuit_of(plain, free)
        assert [unit.arguments for unit in circuit.units] == [unit.arguments for unit in expected.units]
        assert set(circuit.outputs) == set(expected.outputs)
        assert evaluate(circuit, point) == evaluate(expected, point)


def test_a_large_network_with_held_inputs_is_decided_and_certified():
    rng = np.random.default_rng(0)
    sizes = pairwise([60, 80, 40, 1])
    N = ec.network([(rng.normal(size=(m, n)) * (rng.random((m, n)) < 0.7) / 8, rng.normal(size=m)) for n, m in sizes])
    box = [(0, "1/10")] * 2 + [("1/3", "1/3")] * 58
    top = ec.maximum(N, box)
    assert N(*top.witness) == top.lower
    assert N(*ec.decide(N, f"y0 < {top.lower}", box).witness) == top.lower
    ec.verify(N, ec.decide(N, f"y0 < {top.lower} + 1/1000", box).certificate)
