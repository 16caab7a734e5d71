"""A slow, plain oracle for ReLU networks of two inputs: polygons in Fractions."""

from fractions import Fraction

from hypothesis import strategies as st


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


def cells(layers, box):
    """Pairs of a polygon and the forms of the outputs on it."""
    (a, b), (c, d) = [map(Fraction, ends) for ends in box]
    found = [([(a, c), (b, c), (b, d), (a, d)], [[1, 0, 0], [0, 1, 0]])]
    for layer in layers[:-1]:
        found = [(polygon, apply(layer, forms)) for polygon, forms in found]
        for unit in range(len(layer[1])):
            split = []
            for polygon, forms in found:
                off = [*forms[:unit], [0, 0, 0], *forms[unit + 1 :]]
                split.append((clip(polygon, forms[unit]), forms))
                if any(forms[unit]):
                    split.append((clip(polygon, [-x for x in forms[unit]]), off))
            found = [(polygon, forms) for polygon, forms in split if area(polygon) > 0]
    return [(polygon, apply(layers[-1], forms)) for polygon, forms in found]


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
def networks(draw, inputs=2, outputs=None):
    """Small weights, so that kinks coincide; then nudged, repeated, without biases, or scaled."""
    hidden = draw(st.lists(st.integers(1, 5), min_size=1, max_size=3))
    widths = [inputs, *hidden, outputs or draw(st.integers(1, 2))]
    random = draw(st.randoms(use_true_random=True))
    reach, nudge = draw(st.sampled_from([1, 1, 9])), draw(st.sampled_from([0, 0, Fraction(1, 10**25)]))
    biased, repeated, scaled = draw(st.integers(0, 3)) > 0, draw(st.booleans()), draw(st.integers(0, 3)) == 0

    def entry():
        return Fraction(random.randint(-reach, reach), reach) + nudge * random.randint(-1, 1)

    layers = []
    for before, after in zip(widths, widths[1:], strict=False):
        scale = Fraction(10) ** random.choice([-30, -8, 0, 8, 30]) if scaled else 1
        rows = [[scale * entry() for _ in range(before + 1)] for _ in range(after)]
        if repeated:
            factor = random.choice([1, -1, 3])
            rows[-1] = [factor * x for x in rows[0]]
        layers.append(([row[:-1] for row in rows], [row[-1] * biased for row in rows]))
    return layers


boxes = st.sampled_from([[(-1, 1), (-1, 1)], [(0, 1), (0, 1)], [(-2, Fraction(1, 3)), (Fraction(-1, 7), 5)]])
