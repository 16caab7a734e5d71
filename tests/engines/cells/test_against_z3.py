"""Graphs with skip connections in three to six inputs, against cells that z3 finds."""

from fractions import Fraction
from operator import mul

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from tests.engines.cells import oracle
from tests.examples import examples

z3 = pytest.importorskip("z3")
pytestmark = pytest.mark.usefixtures("either_walk")


@st.composite
def graphs(draw):
    """A box, units that may each read all inputs and earlier units, and outputs. A row ends in its bias."""
    random = draw(st.randoms(use_true_random=True))
    size, reach, nudge = random.randint(3, 6), random.choice([1, 1, 7]), random.choice([0, 0, Fraction(1, 10**25)])
    powers, biased = random.choice([[0], [0], [-30, 0, 30], [-99, -60, 0, 59], [-400, 0, 400]]), random.random() < 0.7

    def row(length):
        scale = Fraction(10) ** random.choice(powers)
        entries = [
            Fraction(random.randint(-reach, reach), reach) + nudge * random.randint(-1, 1) for _ in range(length)
        ]
        return [scale * x for x in (*entries, biased * random.randint(-1, 1))]

    units = []
    for index in range(random.randint(2, 5)):
        weights = row(size + index)
        if units and random.random() < 0.3:
            *earlier, bias = random.choice(units)[0]
            weights = [*earlier, *[0] * (size + index - len(earlier)), bias + random.choice([0, Fraction(1, 10**40)])]
        units.append((weights, random.choice([oracle.RELU, *oracle.CONTINUOUS])))
    sides = [(-1, 1), (0, 1), (Fraction(-1, 3), 2), (1, 1 + Fraction(1, 10**20)), (-(10**20), 10**20)]
    box = random.choices(sides[: random.choice([1, 2, 5])], k=size)
    return box, units, [row(size + len(units)) for _ in range(random.choice([1, 1, 3]))]


def composition(box, units, outputs):
    F = ec.affine(sympy.eye(len(box)).tolist())
    for (*weights, bias), activation in units:
        F = ec.stack(F, ec.factor(activation.formula) @ ec.affine([weights], [bias]) @ F)
    return ec.affine([row[:-1] for row in outputs], [row[-1] for row in outputs]) @ F


def form_of(row, forms):
    *gradient, constant = (sum(map(mul, row, column)) for column in zip(*forms, strict=True))
    return [*gradient, constant + row[-1]]


def at(form, point):
    return sum(map(mul, form, point), form[-1])


def has_point(box, positive_forms):
    xs, solver = z3.RealVector("x", len(box)), z3.SimpleSolver()
    for x, (low, high) in zip(xs, box, strict=True):
        solver.add(x > z3.RealVal(low), x < z3.RealVal(high))
    solver.add([at(list(map(z3.RealVal, form)), xs) > 0 for form in positive_forms])
    return solver.check() == z3.sat


def cells(box, units, outputs):
    """Pairs of the forms that are positive in a cell and the forms of the outputs there."""
    found = [([], [[int(i == j) for j in range(len(box) + 1)] for i in range(len(box))])]
    for row, (_, knots, lines, _) in units:
        parents, found = found, []
        for walls, forms in parents:
            *gradient, constant = form_of(row, forms)
            for piece, (slope, offset) in enumerate(lines):
                more = [[*gradient, constant - knot] for knot in knots[:piece][-1:]]
                more += [[*(-x for x in gradient), knot - constant] for knot in knots[piece:][:1]]
                if has_point(box, walls + more) if any(gradient) else piece == sum(knot < constant for knot in knots):
                    form = [*(slope * x for x in gradient), slope * constant + offset]
                    found.append((walls + more * any(gradient), [*forms, form]))
    return [(walls, [form_of(row, forms) for row in outputs]) for walls, forms in found]


def norm_of(forms, norm):
    """For 2, a lower bound on the square, which is exact for one output."""
    rows = [form[:-1] for form in forms]
    if norm == 2:
        return max(sum(x * x for x in row) for row in rows)
    return max(sum(map(abs, line)) for line in (rows if norm == "inf" else zip(*rows, strict=True)))


@examples(1 / 10)
@given(graphs())
def test_constants_witnesses_maxima_and_counts(graph):
    box, F, found = graph[0], composition(*graph), cells(*graph)
    assert ec.count_cells(F, box) == len(found)
    for norm in ("inf", 1, 2):
        bounds = ec.lipschitz(F, box, norm)
        assert ec.verify(F, bounds.certificate) == bounds
        witness = [Fraction(x.p, x.q) for x in bounds.witness]
        (steepest,) = [forms for walls, forms in found if all(at(wall, witness) > 0 for wall in walls)]
        expected = max(norm_of(forms, norm) for _, forms in found)
        if norm == 2 and F.output_size > 1:
            assert expected <= bounds.upper**2 and bounds.lower**2 <= F.output_size * norm_of(steepest, norm)
        else:
            assert bounds.value ** (2 if norm == 2 else 1) == expected == norm_of(steepest, norm)
    first = ec.affine([[1] + [0] * (F.output_size - 1)]) @ F
    top = ec.maximum(first, box)
    assert first(top.witness) == top.value
    level = Fraction(top.value.p, top.value.q)
    assert not any(has_point(box, [*walls, [*form[:-1], form[-1] - level]]) for walls, (form, *_) in found)
