"""The walk over an ordered field, here the rationals, against the engine for one input."""

import pytest
import sympy
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.circuit import CircuitBuilder
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import to_sympy
from exactcomp.engines import transfer
from exactcomp.engines.line.outcome import required
from tests.engines.line.oracle import random_dags
from tests.examples import examples


def lowered(F, box):
    return CircuitBuilder(1).circuit_of(F.program), tuple(map(mpq, box))


@examples(0.6)
@given(random_dags(), st.sampled_from(["1", "2", "inf"]))
def test_every_measure_agrees_with_the_engine_on_arrays(dag, norm):
    box, made = dag
    F = made[-1][0]
    G = made[-2][0]
    both = ec.stack(F, G)
    found = transfer.integrals(*lowered(both, box), [(0, None), (0, 1)], Budget())
    assert list(map(to_sympy, found)) == [ec.integrate(F, box), ec.inner(F, G, box)]
    assert to_sympy(transfer.maximum(*lowered(F, box), Budget())) == ec.maximum(F, box).value
    for H in (F, both):
        assert transfer.count_pieces(*lowered(H, box), Budget()) == ec.count_pieces(H, box)
        constant = to_sympy(transfer.lipschitz(*lowered(H, box), norm, Budget()))
        assert (sympy.sqrt(constant) if norm == "2" else constant) == ec.lipschitz(H, box, norm).value


@examples(0.25)
@given(random_dags(jumps=False, steps=5))
def test_products_agree_with_the_engine_on_arrays(dag):
    box, made = dag
    F = made[-1][0] * made[-2][0] - made[-3][0]
    assert to_sympy(transfer.integrals(*lowered(F, box), [(0, 0)], Budget())[0]) == ec.inner(F, F, box)
    assert to_sympy(transfer.maximum(*lowered(F, box), Budget())) == ec.maximum(F, box).value
    assert to_sympy(transfer.lipschitz(*lowered(F, box), "1", Budget())) == ec.lipschitz(F, box).value


def test_equal_segments_merge():
    sawtooth = ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * 60)
    assert transfer.count_pieces(*lowered(sawtooth, (0, 1)), Budget()) == 2**60


def test_a_kink_after_a_curve_is_refused():
    with pytest.raises(ec.NotExactError, match="product"):
        required(transfer.maximum(*lowered(ec.factor("Abs(x*x - 1/2)"), (0, 1)), Budget()))
