"""Every measure against the polygon oracle."""

from fractions import Fraction

import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from tests.cells import oracle


def fractions(point):
    return tuple(Fraction(x.p, x.q) for x in point)


def holds(polygon, point):
    return all(oracle.area([p, q, point]) > 0 for p, q in oracle.edges(polygon) if p != q)


@given(oracle.networks(), oracle.boxes, st.sampled_from(["inf", 1]))
def test_lipschitz(layers, box, norm):
    cells = oracle.cells(layers, box)
    expected = max(oracle.norm(forms, norm) for _, forms in cells)
    bounds = ec.lipschitz(ec.network(layers), box, norm)
    assert bounds.value == expected
    witness = fractions(bounds.witness)
    touching = [forms for cell, forms in cells if all(oracle.area([p, q, witness]) >= 0 for p, q in oracle.edges(cell))]
    assert {oracle.norm(forms, norm) for forms in touching} == {expected}


@given(oracle.networks(), oracle.boxes)
def test_euclidean_lipschitz(layers, box):
    bounds = ec.lipschitz(ec.network(layers), box, 2)
    grams = [
        [sum(form[i] * form[j] for form in forms) for i, j in ((0, 0), (0, 1), (1, 1))]
        for _, forms in oracle.cells(layers, box)
    ]
    lower, upper = fractions([bounds.lower**2, bounds.upper**2])
    assert all(upper >= max(a, c) and (upper - a) * (upper - c) >= b * b for a, b, c in grams)
    assert any(lower <= max(a, c) or (lower - a) * (lower - c) <= b * b for a, b, c in grams)
    assert upper - lower <= upper / 10**20
    assert bounds.is_exact or len(layers[-1][1]) > 1


@given(oracle.networks(outputs=1), oracle.boxes)
def test_extrema(layers, box):
    F = ec.network(layers)
    values = [oracle.value(forms[0], point) for polygon, forms in oracle.cells(layers, box) for point in polygon]
    top, bottom = ec.maximum(F, box), ec.minimum(F, box)
    assert (top.value, bottom.value) == (max(values), min(values)) == (F(top.witness), F(bottom.witness))


@given(oracle.networks(), oracle.boxes)
def test_pieces(layers, box):
    F, expected = ec.network(layers), oracle.cells(layers, box)
    cells = ec.pieces(F, box)
    assert ec.count_pieces(F, box) == len(cells) == len(expected)
    by_corners = {frozenset(polygon): forms for polygon, forms in expected}
    for cell in cells:
        polygon = [fractions(vertex) for vertex in cell.vertices]
        assert cell.matrix.row_join(sympy.Matrix(cell.bias)).tolist() == by_corners.pop(frozenset(polygon))
        assert holds(polygon, fractions(cell.point))
        assert cell.volume == oracle.area(polygon)


@given(oracle.networks(outputs=2), oracle.boxes)
def test_integrals(layers, box):
    F, cells = ec.network(layers), oracle.cells(layers, box)
    first, second = ec.affine([[1, 0]]) @ F, ec.affine([[0, 1]]) @ F
    plain = sum(oracle.integral(polygon, lambda p, f=f: oracle.value(f, p)) for polygon, (f, _) in cells)
    mixed = sum(
        oracle.integral(polygon, lambda p, f=f, g=g: oracle.value(f, p) * oracle.value(g, p))
        for polygon, (f, g) in cells
    )
    assert ec.integrate(F, box)[0] == plain
    assert ec.inner(first, second, box) == ec.integrate(first * second, box) == mixed


@given(oracle.networks(outputs=1), oracle.boxes)
def test_distinguish(layers, box):
    F = ec.network(layers)
    point = ec.distinguish(F, ec.affine([[0, 0]]), box)
    assert (point is None) == all(not any(forms[0]) for _, forms in oracle.cells(layers, box))
    assert point is None or F(point) != 0
    assert ec.identical(ec.factor("Abs(x)") @ F, ec.factor("Max(x, 0)") @ F * 2 - F, box)
