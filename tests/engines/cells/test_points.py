"""What is found from points and segments, and what that allows on inputs too large for their cells."""

import pytest
import sympy
from hypothesis import given

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.core.budget import Budget
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.polytope import Polytope
from tests.engines.cells import oracle
from tests.examples import examples

CUBE = (-1, 1)
LARGE = ec.network(random_network([20, 24, 24, 1], seed=1))


@examples(1 / 2)
@given(oracle.networks(outputs=1, activations=oracle.JUMPING), oracle.boxes)
def test_probes_change_no_answer(network, box):
    F, cells = network.composition(), oracle.cells(network, box)
    steepest = sympy.oo if oracle.jumps(cells) else max(oracle.norm(forms, "inf") for _, forms in cells)
    highest = max(oracle.value(forms[0], point) for polygon, forms in cells for point in polygon)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CircuitOnBox, "is_large", True)
        bounds = ec.lipschitz(F, box)
        assert (bounds.value, ec.maximum(F, box).value) == (steepest, highest)
        point = ec.distinguish(F, 0 * F, box)
    assert F(point) != 0 if any(any(forms[0]) for _, forms in cells) else point is None
    assert ec.verify(F, bounds.certificate) == bounds


@pytest.mark.parametrize(
    ("formula", "constant"),
    [
        ("3*x*(x > y) + (2*y + x)*(x <= y)", 3),
        ("Piecewise((x*y, x > 5), (x + y, True))", 2),
        ("sign(x - y)*(x - y) + y*sign(Abs(x) + Abs(y))", 3),
        ("Piecewise((9*x, Eq(x, y)), (x - y, True))", 2),
    ],
)
def test_probes_through_products(formula, constant, monkeypatch):
    monkeypatch.setattr(CircuitOnBox, "is_large", True)
    assert ec.lipschitz(ec.factor(formula), CUBE).value == constant
    assert 0 < ec.lipschitz(ec.factor(formula), CUBE, time_limit=0).lower <= constant


@pytest.mark.usefixtures("either_walk")
def test_the_witness_is_off_the_kinks_of_unused_units_and_other_outputs():
    unused = ec.network([([[1, 0], [0, 1], [1, -1], [1, 1]], [0, 0, 0, 5]), ([[0, 0, 0, 1]], [0])])
    for F in (unused, ec.factor(["9*x + 9*y + 9*z", "Abs(x - y) + Abs(x) + Abs(y)"])):
        x, y, *_ = ec.lipschitz(F, CUBE).witness
        assert x * y * (x - y) != 0


def test_a_jump_after_a_large_network_is_found_and_proved():
    F = ec.factor("floor(20*x)") @ LARGE
    bounds = ec.lipschitz(F, CUBE)
    assert bounds.value == ec.verify(F, bounds.certificate).value == sympy.oo


def test_a_product_of_large_networks_gets_finite_bounds():
    assert ec.lipschitz(LARGE * LARGE, CUBE, time_limit=0).upper < sympy.oo


@pytest.mark.parametrize("measure", [ec.lipschitz, ec.maximum])
@pytest.mark.parametrize("outer", ["10**100*Abs(x)", "Piecewise((x, x < 9), (0, True))"])
def test_the_clock_is_read_within_a_linear_program(measure, outer, monkeypatch):
    """Time is counted in pivots, and runs out at the fifth."""
    pivots, pivot = [], Polytope._pivot
    monkeypatch.setattr(Polytope, "_pivot", lambda *arguments: pivots.append(pivot(*arguments)))
    monkeypatch.setattr(Budget, "expired", property(lambda _: len(pivots) >= 5))
    bounds = measure(ec.factor(outer) @ LARGE, CUBE, time_limit=1)
    assert bounds.lower < bounds.upper
    assert len(pivots) == 5
