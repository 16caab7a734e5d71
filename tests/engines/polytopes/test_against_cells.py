"""The walk over polytopes and the ridge route, forced on shallow circuits, against the walk over every cell."""

from itertools import combinations

import pytest
from gmpy2 import mpq
from hypothesis import assume, given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.circuit.ridges import ridge_direction
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.interpreters import run_exact
from exactcomp.core.numbers import rational
from exactcomp.core.properties import Constraint
from exactcomp.engines import cells, polytopes, ridge
from exactcomp.engines.cells.polytope import value_at
from exactcomp.engines.polytopes import choice, quadratics, summands
from exactcomp.engines.polytopes.geometry import convex_hull, extreme_points
from exactcomp.measures.dispatch import answer

KINKS = ["Min(2*x, 2 - 2*x)", "Abs(x)", "Max(x, 0)", "Min(3*x, 3/2 - 3*x/2)", "Min(Max(x, 0), 1/2)", "x"]
JUMPS = ["x - floor(x)", "sign(x - 1/2)"]
FACTORS = {text: ec.factor(text) for text in KINKS + JUMPS}
WEIGHTS = st.sampled_from([0, 0, 1, 1, -1, mpq(1, 2), mpq(-1, 2), mpq(1, 3)])
SIDES = st.sampled_from([(mpq(0), mpq(1)), (mpq(-1, 2), mpq(2, 3))])


@pytest.fixture(autouse=True, scope="module")
def always_walk():
    with pytest.MonkeyPatch.context() as patch:
        for module in (polytopes, summands):
            patch.setattr(module, "folds", lambda *_: True)
        patch.setattr(polytopes, "_folding_circuit", lambda program, *_: choice.circuit_of(program))
        # The search for stable units then runs on small circuits too.
        patch.setattr(choice, "FEW_IMAGES", 3)
        yield


@st.composite
def functions(draw, inputs=(2, 2, 3, 4), kinks=KINKS + JUMPS, outputs=(1,)):
    """A box, and sums of the inputs and of a few units, each of which reads two earlier values."""
    size = draw(st.sampled_from(inputs))
    values = [ec.affine([[int(i == j) for i in range(size)]]) for j in range(size)]
    for _ in range(draw(st.integers(1, 8 - size))):
        first = values[-draw(st.integers(1, 2))]
        argument = first + draw(WEIGHTS) * draw(st.sampled_from(values)) + draw(WEIGHTS) / 2
        values.append(FACTORS[draw(st.sampled_from(kinks))] @ argument)
    count = draw(st.sampled_from(outputs))
    rows = [[*(draw(WEIGHTS) for _ in values[:-1]), 1] for _ in range(count)]
    return ec.affine(rows) @ ec.stack(*values), tuple(draw(SIDES) for _ in range(size))


def product_of(F, first, second):
    """The product of two inputs, as a function of those of F."""
    rows = [[int(i == j) for i in range(F.input_size)] for j in (first, second)]
    return ec.factor("x*y") @ ec.affine(rows)


def by_cells(question, program, box, *arguments):
    return getattr(cells, question)(program, box, *arguments)


def cut_if(is_cut, box):
    """The box, or its part below a slanted plane."""
    return Domain(box).cut_by([Constraint(((0, mpq(-1)), (1, mpq(-2))), mpq(1))]) if is_cut else box


@given(functions(outputs=(2,)), st.booleans())
def test_integrals(case, is_cut):
    F, box = case
    box = cut_if(is_cut, box)
    program = ec.stack(F, F[0] * product_of(F, 0, 1)).program
    pairs = [(0, None), (0, 1), (1, 1), (2, None)]
    expected = cells.integrals(program, box, pairs, Budget())
    assert polytopes.integrals(program, box, pairs, Budget()) == expected
    assert summands.integrals(program, box, pairs, Budget(), by_cells) in (None, expected)


@given(functions(), st.booleans())
def test_maximum_and_cells(case, is_cut):
    F, box = case
    box = cut_if(is_cut, box)
    found = polytopes.maximum(F.program, box, Budget())
    assert found.value == cells.maximum(F.program, box, Budget()).value
    assert polytopes.count_cells(F.program, box, Budget()) == cells.count_cells(F.program, box, Budget())


@given(functions(kinks=KINKS, outputs=(1, 2)), st.sampled_from(["1", "2", "inf"]))
def test_lipschitz_constant_and_witnesses(case, norm):
    F, box = case
    found = polytopes.lipschitz(F.program, box, norm, Budget())
    expected = cells.lipschitz(F.program, box, norm, Budget())
    assert abs(float(found.upper - expected.lower)) < 1e-12
    assert found.is_exact == expected.is_exact
    around = tuple((rational(x) - mpq(1, 10**9), rational(x) + mpq(1, 10**9)) for x in found.witness)
    assert abs(float(cells.lipschitz(F.program, around, norm, Budget()).upper - found.upper)) < 1e-12
    top = polytopes.maximum(F[0].program, box, Budget())
    assert run_exact(F[0].program, tuple(map(rational, top.witness))) == [rational(top.value)]


@given(functions(), st.sampled_from([0, mpq(1, 100), 5]))
def test_support(case, lowered):
    """The part of the function above a level is 0 if that is its maximum, and else is not 0 on a small set."""
    F, box = case
    level = rational(cells.maximum(F.program, box, Budget()).value) - lowered
    program = (FACTORS["Max(x, 0)"] @ (ec.affine([[1]], [-level]) @ ec.Composition(F.dag))).program
    point = polytopes.nonzero_point(program, box, Budget())
    assert bool(point) == bool(lowered)
    if point:
        assert all(low < x < high for x, (low, high) in zip(point, box, strict=True))
        assert run_exact(program, point)[0] > 0


def greatest_on_polygon(q, gradient, vertices):
    """The maximum of a quadratic: at a corner, at the top of an edge's parabola, or where the gradient is 0."""
    points = list(vertices)
    for a, b in combinations(vertices, 2):
        middle = tuple((s + t) / 2 for s, t in zip(a, b, strict=True))
        if (bend := 2 * (q(a) + q(b) - 2 * q(middle))) < 0 and 0 < (t := (q(a) - q(b) + bend) / (2 * bend)) < 1:
            points.append(tuple(s + t * (e - s) for s, e in zip(a, b, strict=True)))
    (a, b, e), (c, d, f) = gradient
    if determinant := a * d - b * c:
        x, y = (b * f - d * e) / determinant, (c * e - a * f) / determinant
        edges = zip(vertices, vertices[1:] + vertices[:1], strict=True)
        if all((t[0] - s[0]) * (y - s[1]) >= (t[1] - s[1]) * (x - s[0]) for s, t in edges):
            points.append((x, y))
    return max(map(q, points))


@given(functions(inputs=(2,), kinks=KINKS), st.tuples(*[st.integers(-3, 2)] * 3))
def test_extrema_of_quadratics(case, coefficients):
    F, box = case
    a, b, c = coefficients
    assume(any(coefficients))
    program = (F + a * product_of(F, 0, 0) + b * product_of(F, 0, 1) + c * product_of(F, 1, 1)).program
    values = []
    slopes = []
    for cell in ec.pieces(F, list(box)):
        form = tuple(map(rational, (*cell.matrix, *cell.bias)))
        vertices = [tuple(map(rational, vertex)) for vertex in cell.vertices]
        gradient = [(2 * a, b, form[0]), (b, 2 * c, form[1])]

        def q(point, form=form):
            x, y = point
            return value_at(form, point) + a * x * x + b * x * y + c * y * y

        values.append(greatest_on_polygon(q, gradient, vertices))
        slopes += [sum(value_at(row, vertex) ** 2 for row in gradient) for vertex in vertices]
    top = quadratics.maximum(program, box, Budget())
    assert rational(top.value) == max(values) == run_exact(program, tuple(map(rational, top.witness)))[0]
    assert rational(quadratics.lipschitz(program, box, "2", Budget()).value ** 2) == max(slopes)


@given(
    st.lists(st.sampled_from(KINKS), min_size=1, max_size=2),
    st.lists(st.tuples(WEIGHTS, SIDES), min_size=2, max_size=4),
)
def test_ridges(kinks, inputs):
    weights, box = zip(*inputs, strict=True)
    form = ec.affine([list(weights)], ["1/5"])
    program = ec.stack(ec.compose(*map(FACTORS.get, kinks), form), form).program
    assume(ridge_direction(program))
    first = program.selecting(program.outputs[:1])
    pairs = [(0, None), (0, 0), (0, 1)]
    assert ridge.integrals(program, box, pairs, Budget(), answer) == cells.integrals(program, box, pairs, Budget())
    assert ridge.count_pieces(program, box, Budget(), answer) == cells.count_pieces(program, box, Budget())
    assert ridge.count_cells(program, box, Budget(), answer) == cells.count_cells(program, box, Budget())
    for norm in ("1", "2", "inf"):
        found = ridge.lipschitz(program, box, norm, Budget(), answer)
        around = tuple((rational(x) - mpq(1, 10**9), rational(x) + mpq(1, 10**9)) for x in found.witness)
        assert (
            found == cells.lipschitz(program, box, norm, Budget()) == cells.lipschitz(program, around, norm, Budget())
        )
    top = ridge.maximum(first, box, Budget(), answer)
    assert top == cells.maximum(first, box, Budget())
    assert run_exact(first, tuple(map(rational, top.witness))) == [rational(top.value)]


@given(st.integers(2, 4).flatmap(lambda size: st.lists(st.tuples(*[st.integers(-2, 2).map(mpq)] * size), max_size=12)))
def test_hulls_keep_the_support_function(points):
    assume(points)
    size = len(points[0])
    kept = extreme_points(points)
    for seed in range(20):
        form = (*(mpq((seed + 3) ** (index + 2) % 11 - 5) for index in range(size)), 0)
        assert max(value_at(form, point) for point in kept) == max(value_at(form, point) for point in points)
    corners = [tuple(mpq(index == place) for place in range(size)) for index in range(size + 1)]
    hull = convex_hull(points + corners)
    assert all(value_at(form, point) >= 0 for form in hull.forms for point in points)
    for point, mask in hull.vertices:
        assert mask == sum(1 << place for place, form in enumerate(hull.forms) if not value_at(form, point))
        assert mask.bit_count() >= size
