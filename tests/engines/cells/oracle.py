"""A slow, plain oracle for networks of two inputs: polygons in Fractions."""

from fractions import Fraction
from functools import cache
from itertools import combinations, pairwise
from typing import NamedTuple

from hypothesis import strategies as st

import exactcomp as ec


def value(form, point):
    return form[0] * point[0] + form[1] * point[1] + form[2]


def edges(polygon):
    return zip(polygon, polygon[1:] + polygon[:1], strict=True)


def area(polygon):
    return sum(p[0] * q[1] - p[1] * q[0] for p, q in edges(polygon)) / Fraction(2)


def clip(polygon, form):
    kept = []
    for p, q in edges(polygon):
        a, b = value(form, p), value(form, q)
        if a >= 0:
            kept.append(p)
        if a * b < 0:
            kept.append(tuple(x + a / (a - b) * (y - x) for x, y in zip(p, q, strict=True)))
    return kept


def apply(layer, forms):
    return [
        [sum(w * form[k] for w, form in zip(row, forms, strict=True)) + (bias if k == 2 else 0) for k in range(3)]
        for row, bias in zip(*layer, strict=True)
    ]


class Activation(NamedTuple):
    """A formula in v, and the same by hand: a line for each interval between knots, and the values at the knots."""

    formula: str
    knots: list
    lines: list
    values: list


RELU = Activation("Max(v, 0)", [0], [(0, 0), (1, 0)], [0])
CONTINUOUS = [
    RELU,
    Activation("Abs(v - 1/2)", [Fraction(1, 2)], [(-1, Fraction(1, 2)), (1, Fraction(-1, 2))], [0]),
    Activation("Max(v, v/3)", [0], [(Fraction(1, 3), 0), (1, 0)], [0]),
    Activation("Min(Abs(v), 1)", [-1, 0, 1], [(0, 1), (-1, 0), (1, 0), (0, 1)], [1, 0, 1]),
]
JUMPING = [
    Activation("sign(v) + v", [0], [(1, -1), (1, 1)], [0]),
    Activation(
        "Piecewise((0, v < 0), (v, v < 1), (3, Eq(v, 1)), (-v, True))", [0, 1], [(0, 0), (1, 0), (-1, 0)], [0, 3]
    ),
]


def activated(polygon, form, activation):
    """Pairs of a part of the polygon and the activation's form on it."""
    if not any(form[:2]) and form[2] in activation.knots:
        yield polygon, [0, 0, activation.values[activation.knots.index(form[2])]]
        return
    for low, high, (slope, offset) in zip(
        [None, *activation.knots], [*activation.knots, None], activation.lines, strict=True
    ):
        part = polygon if low is None else clip(polygon, [form[0], form[1], form[2] - low])
        part = part if high is None else clip(part, [-form[0], -form[1], high - form[2]])
        if area(part) > 0:
            yield part, [slope * form[0], slope * form[1], slope * form[2] + offset]


def cells(network, box):
    """Pairs of a polygon and the forms of the outputs on it."""
    (a, b), (c, d) = [map(Fraction, ends) for ends in box]
    found = [([(a, c), (b, c), (b, d), (a, d)], [[1, 0, 0], [0, 1, 0]])]
    for layer in network.layers[:-1]:
        found = [(polygon, apply(layer, forms)) for polygon, forms in found]
        for unit in range(len(layer[1])):
            found = [
                (part, [*forms[:unit], form, *forms[unit + 1 :]])
                for polygon, forms in found
                for part, form in activated(polygon, forms[unit], network.activation)
            ]
    return [(polygon, apply(network.layers[-1], forms)) for polygon, forms in found]


def jumps(found):
    """Whether two cells disagree somewhere on an edge that they share."""
    for (first, forms), (second, others) in combinations(found, 2):
        for p, q in edges(first):
            ends = sorted(point for point in second if area([p, q, point]) == 0)
            shared = [max(min(p, q), ends[0]), min(max(p, q), ends[-1])] if ends else [p, p]
            pairs = zip(forms, others, strict=True)
            if shared[0] < shared[1] and any(value(f, x) != value(g, x) for f, g in pairs for x in shared):
                return True
    return False


class Network(NamedTuple):
    layers: list
    activation: Activation = RELU

    def composition(self):
        if self.activation is RELU:
            return ec.network(self.layers)
        parts = [
            part
            for layer in self.layers
            for part in (ec.affine(*layer), _layer(self.activation.formula, len(layer[1])))
        ]
        return ec.compose(*parts[-2::-1])


@cache
def _layer(formula, width):
    return ec.factor([formula.replace("v", f"v{i}") for i in range(width)])


def norm(forms, name):
    """The operator norm; for 2, the square of that of one output."""
    if name == 2:
        return forms[0][0] ** 2 + forms[0][1] ** 2
    if name == 1:
        return max(sum(abs(form[k]) for form in forms) for k in range(2))
    return max(abs(form[0]) + abs(form[1]) for form in forms)


def integral(polygon, function):
    """Exact up to degree 2, by the midpoints of the edges of a fan of triangles."""
    triangles = [[polygon[0], p, q] for p, q in edges(polygon)]
    return sum(
        area(triangle) / 3 * function(((p[0] + q[0]) / 2, (p[1] + q[1]) / 2))
        for triangle in triangles
        for p, q in edges(triangle)
    )


@st.composite
def networks(draw, inputs=2, outputs=None, activations=CONTINUOUS):
    """Small weights, so that kinks coincide; then nudged, repeated, without biases, or scaled."""
    hidden = draw(st.lists(st.integers(1, 5), min_size=1, max_size=3))
    widths = [inputs, *hidden, outputs or draw(st.integers(1, 2))]
    random = draw(st.randoms(use_true_random=True))
    reach, nudge = draw(st.sampled_from([1, 1, 9])), draw(st.sampled_from([0, 0, Fraction(1, 10**25)]))
    biased, repeated, scaled = draw(st.integers(0, 3)) > 0, draw(st.booleans()), draw(st.integers(0, 3)) == 0

    def entry():
        return Fraction(random.randint(-reach, reach), reach) + nudge * random.randint(-1, 1)

    layers = []
    for before, after in pairwise(widths):
        scale = Fraction(10) ** random.choice([-120, -30, -8, 0, 8, 30]) if scaled else 1
        rows = [[scale * entry() for _ in range(before + 1)] for _ in range(after)]
        if repeated:
            factor = random.choice([1, -1, 3])
            rows[-1] = [factor * x for x in rows[0]]
        layers.append(([row[:-1] for row in rows], [row[-1] * biased for row in rows]))
    return Network(layers, draw(st.sampled_from(activations)))


boxes = st.sampled_from([[(-1, 1), (-1, 1)], [(0, 1), (0, 1)], [(-2, Fraction(1, 3)), (Fraction(-1, 7), 5)]])
