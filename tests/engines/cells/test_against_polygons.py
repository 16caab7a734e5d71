"""Every measure against the polygon oracle."""

from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.engines.cells import integration
from tests.engines.cells import oracle
from tests.examples import examples

ALL = oracle.CONTINUOUS + oracle.JUMPING
pytestmark = pytest.mark.usefixtures("either_walk")


def fractions(point):
    return tuple(Fraction(x.p, x.q) for x in point)


def holds(polygon, point):
    return all(oracle.area([p, q, point]) > 0 for p, q in oracle.edges(polygon) if p != q)


@given(oracle.networks(), oracle.boxes, st.sampled_from(["inf", 1]))
def test_lipschitz(network, box, norm):
    cells = oracle.cells(network, box)
    expected = max(oracle.norm(forms, norm) for _, forms in cells)
    bounds = ec.lipschitz(network.composition(), box, norm)
    assert bounds.value == expected
    witness = fractions(bounds.witness)
    assert [oracle.norm(forms, norm) for cell, forms in cells if holds(cell, witness)] == [expected]


@given(oracle.networks(), oracle.boxes)
def test_euclidean_lipschitz(network, box):
    bounds = ec.lipschitz(network.composition(), box, 2)
    grams = [
        [sum(form[i] * form[j] for form in forms) for i, j in ((0, 0), (0, 1), (1, 1))]
        for _, forms in oracle.cells(network, box)
    ]
    lower, upper = fractions([bounds.lower**2, bounds.upper**2])
    assert all(upper >= max(a, c) and (upper - a) * (upper - c) >= b * b for a, b, c in grams)
    assert any(lower <= max(a, c) or (lower - a) * (lower - c) <= b * b for a, b, c in grams)
    assert upper - lower <= upper / 10**20
    assert bounds.is_exact or len(network.layers[-1][1]) > 1


@pytest.mark.parametrize("scale", [Fraction(1, 10**300), 1, 10**300], ids=["tiny", "one", "huge"])
@pytest.mark.parametrize("digits", [25, 2000])
def test_singular_values_that_nearly_coincide(scale, digits):
    hair = Fraction(1, 10**digits)
    bounds = ec.lipschitz(ec.affine([[scale, scale * hair], [0, scale]]), (0, 1), 2)
    lower, upper = (end / scale for end in fractions([bounds.lower, bounds.upper]))
    # The greater singular value s of the unscaled matrix has s − 1/s = hair.
    assert lower - 1 / lower <= hair <= upper - 1 / upper and upper - lower < Fraction(1, 10**23)


@given(oracle.networks(outputs=1, activations=ALL), oracle.boxes)
def test_extrema(network, box):
    F = network.composition()
    values = [oracle.value(forms[0], point) for polygon, forms in oracle.cells(network, box) for point in polygon]
    top, bottom = ec.maximum(F, box), ec.minimum(F, box)
    assert (top.value, bottom.value) == (max(values), min(values))
    if network.activation in oracle.CONTINUOUS:
        assert (F(top.witness), F(bottom.witness)) == (top.value, bottom.value)


@given(oracle.networks(activations=oracle.JUMPING), oracle.boxes)
def test_jumps(network, box):
    cells = oracle.cells(network, box)
    expected = sympy.oo if oracle.jumps(cells) else max(oracle.norm(forms, "inf") for _, forms in cells)
    assert ec.lipschitz(network.composition(), box).value == expected


@given(oracle.networks(activations=ALL), oracle.boxes)
def test_pieces(network, box):
    F, expected = network.composition(), oracle.cells(network, box)
    cells = ec.pieces(F, box)
    assert ec.count_cells(F, box) == len(cells) == len(expected)
    by_corners = {frozenset(polygon): forms for polygon, forms in expected}
    for cell in cells:
        polygon = [fractions(vertex) for vertex in cell.vertices]
        assert cell.matrix.row_join(sympy.Matrix(cell.bias)).tolist() == by_corners.pop(frozenset(polygon))
        assert holds(polygon, fractions(cell.point))
        assert cell.volume == oracle.area(polygon)


@given(oracle.networks(outputs=2, activations=ALL), oracle.boxes)
def test_integrals(network, box):
    check_integrals(network, box)


@examples(1 / 3)
@given(oracle.networks(outputs=2, activations=ALL).filter(lambda network: len(network.layers) == 2), oracle.boxes)
def test_integrals_unit_by_unit(network, box):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(integration, "_is_cheaper_by_units", lambda *_: True)
        check_integrals(network, box)


def check_integrals(network, box):
    F, cells = network.composition(), oracle.cells(network, box)
    first, second = ec.affine([[1, 0]]) @ F, ec.affine([[0, 1]]) @ F
    plain = sum(oracle.integral(polygon, lambda p, f=f: oracle.value(f, p)) for polygon, (f, _) in cells)
    mixed = sum(
        oracle.integral(polygon, lambda p, f=f, g=g: oracle.value(f, p) * oracle.value(g, p))
        for polygon, (f, g) in cells
    )
    assert ec.integrate(F, box)[0] == plain
    assert ec.inner(first, second, box) == ec.integrate(first * second, box) == mixed


@given(oracle.networks(outputs=1, activations=ALL), oracle.boxes)
def test_distinguish(network, box):
    F = network.composition()
    point = ec.distinguish(F, ec.affine([[0, 0]]), box)
    assert (point is None) == all(not any(forms[0]) for _, forms in oracle.cells(network, box))
    assert point is None or F(point) != 0
    assert ec.identical(ec.factor("Abs(x)") @ F, ec.factor("Max(x, 0)") @ F * 2 - F, box)
