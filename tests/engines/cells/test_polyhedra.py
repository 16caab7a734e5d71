"""Polyhedra, bounded or not, against the polygon oracle. For it, a box beyond all vertices stands for the plane."""

from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sympy import oo

import exactcomp as ec
from exactcomp.engines.cells import circuit
from tests.engines.cells import oracle
from tests.engines.cells.test_against_polygons import ALL, fractions, holds
from tests.engines.cells.test_regions import region_count, with_last_activation
from tests.examples import examples

FAR = Fraction(10) ** 900
small = st.integers(-2, 2)
walls = st.tuples(small, small, st.sampled_from([0, 1, 1, 2, Fraction(-1, 3)])).filter(any)
TRIANGLE = [(1, 0, 1), (0, 1, 1), (-1, -1, 1)]
# Each is a list of forms that are at least 0. The form 1 stands for no constraint.
domains = st.lists(walls, max_size=3).flatmap(lambda own: st.sampled_from([[(0, 0, 1), *own], TRIANGLE + own]))


@pytest.fixture(autouse=True)
def either_method(either_walk, request, monkeypatch):
    """Compiled code gets even the smallest networks on unbounded domains."""
    if request.node.callspec.params["either_walk"] == "compiled":
        monkeypatch.setattr(circuit, "LARGE_SIZE", 0)


def polyhedron(forms):
    return ec.polyhedron(A=[[-a, -b] for a, b, _ in forms], b=[c for _, _, c in forms])


def cells_in(network, forms):
    cells = oracle.cells(network, [(-FAR, FAR)] * 2)
    for form in forms:
        cells = [(oracle.clip(polygon, form), outputs) for polygon, outputs in cells]
    cells = [(polygon, outputs) for polygon, outputs in cells if oracle.area(polygon) > 0]
    assume(cells)
    return cells


def is_far(point):
    return max(map(abs, point)) == FAR


def is_unbounded(polygon):
    return oracle.area(polygon) > 0 and any(map(is_far, polygon))


def beyond_reach(number):
    """A value that only the far box keeps finite, as an infinity."""
    return number if abs(number) < FAR / 10**400 else oo if number > 0 else -oo


@examples(1 / 3)
@given(oracle.networks(activations=ALL), domains, st.sampled_from(["inf", 1]))
def test_lipschitz(network, forms, norm):
    cells = cells_in(network, forms)
    bounds = ec.lipschitz(network.composition(), polyhedron(forms), norm)
    if network.activation in oracle.JUMPING and oracle.jumps(cells):
        assert bounds.value == oo
        return
    assert bounds.value == max(oracle.norm(outputs, norm) for _, outputs in cells)
    witness = fractions(bounds.witness)
    assert [oracle.norm(outputs, norm) for cell, outputs in cells if holds(cell, witness)] == [bounds.value]


@examples(1 / 3)
@given(oracle.networks(outputs=1, activations=ALL), domains, st.booleans())
def test_extrema(network, forms, is_bounded_below):
    network = with_last_activation(network) if is_bounded_below else network
    F = network.composition()
    values = [oracle.value(outputs[0], point) for polygon, outputs in cells_in(network, forms) for point in polygon]
    for measure, expected in ((ec.maximum, max(values)), (ec.minimum, min(values))):
        bounds = measure(F, polyhedron(forms))
        assert bounds.value == beyond_reach(expected)
        if bounds.value.is_finite:
            assert all(oracle.value(form, fractions(bounds.witness)) >= 0 for form in forms)
            assert network.activation in oracle.JUMPING or F(bounds.witness) == bounds.value


@examples(1 / 3)
@given(oracle.networks(activations=ALL).map(with_last_activation), domains)
def test_cells_and_regions(network, forms):
    cells = cells_in(network, forms)
    F = network.composition()
    listed = ec.pieces(F, polyhedron(forms))
    assert ec.count_cells(F, polyhedron(forms)) == len(listed) == len(cells)
    assert ec.count_pieces(F, polyhedron(forms)) == region_count(cells)
    assert {cell.region for cell in listed} == set(range(region_count(cells)))
    assert len({(cell.region, cell.matrix, cell.bias) for cell in listed}) == region_count(cells)
    for cell in listed[:3]:
        ((polygon, outputs),) = [each for each in cells if holds(each[0], fractions(cell.point))]
        assert cell.matrix.tolist() == [form[:2] for form in outputs]
        assert cell.volume == (oo if is_unbounded(polygon) else oracle.area(polygon))


@examples(1 / 3)
@given(oracle.networks(outputs=1, activations=ALL), domains, st.booleans())
def test_integrals_and_equality(network, forms, is_clipped):
    network = with_last_activation(network) if is_clipped else network
    cells = [(polygon, form) for polygon, (form,) in cells_in(network, forms) if any(form)]
    F = network.composition()
    domain = polyhedron(forms)
    halves = [(sign, oracle.clip(polygon, [sign * x for x in form])) for polygon, form in cells for sign in (1, -1)]
    signs = {sign for sign, half in halves if is_unbounded(half)}
    if len(signs) == 2:
        with pytest.raises(ec.InputError, match="∞ − ∞"):
            ec.integrate(F, domain)
    else:
        totals = [
            sum(oracle.integral(polygon, lambda x, f=form, p=power: oracle.value(f, x) ** p) for polygon, form in cells)
            for power in (1, 2)
        ]
        assert [ec.integrate(F, domain), ec.inner(F, F, domain)] == ([min(signs) * oo, oo] if signs else totals)
    point = ec.distinguish(F, 0 * F, domain)
    assert (point is None) == (not cells)
    assert point is None or (F(point) != 0 and all(oracle.value(form, fractions(point)) > 0 for form in forms))


@examples(1 / 15)
@given(oracle.networks(inputs=3, outputs=1), st.tuples(small, small, small, small).filter(lambda wall: any(wall[:2])))
def test_a_wall_divides_a_box_of_three_inputs(network, wall):
    F = network.composition()
    cube = [f"-3 <= x{index} <= 3" for index in range(3)]
    sides = [ec.polyhedron(*cube, A=[[s * x for x in wall[:3]]], b=[s * wall[3]]) for s in (1, -1)]
    assert sum(ec.integrate(F, side) for side in sides) == ec.integrate(F, (-3, 3))
    for measure in (ec.maximum, ec.lipschitz):
        assert max(measure(F, side).value for side in sides) == measure(F, (-3, 3)).value


def test_a_witness_is_off_the_kink_of_an_unused_unit():
    x, y = ec.lipschitz(ec.network([([[-1, 1]], [0]), ([[0]], [0])]), ec.simplex(2)).witness
    assert x != y


def test_the_witness_of_a_ridge_is_off_the_kink_of_an_unused_unit():
    units = ec.factor(["Max(u, u/3)", "Max(v, v/3)", "Max(w, w/3)"])
    F = ec.affine([[0, -1, 0]]) @ units @ ec.affine([[-1, 1], [-1, -1], [-1, -1]])
    for domain in (polyhedron(TRIANGLE), (-1, 1)):
        x, y = ec.lipschitz(F, domain).witness
        assert x + y < 0
        assert x != y


def test_the_witness_of_a_ridge_is_off_the_kinks_of_units_that_cancel():
    units = ec.factor(["sign(u) + u", "sign(v) + v"])
    F = ec.factor("sign(v) + v") @ ec.affine([[1, 1]]) @ units @ ec.affine([[-1, -1], [1, 1]])
    bounds = ec.lipschitz(F, (-oo, oo))
    assert bounds.value == 0
    assert sum(bounds.witness) != 0
