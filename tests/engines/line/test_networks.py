"""Deep and wide networks of one input, with the ties and stable units that random DAGs of a few nodes do not reach."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.engines.line import search, simplifier, stable_units, step_map, walk
from tests.engines.line.oracle import SMALL, Plain

SIGNS = st.sampled_from([-1, 0, 1])
EAGER = {
    walk: {"FEW_SEGMENTS": 0, "MANY_SEGMENTS": 0},
    search: {"PRUNE_ABOVE": 2, "BEAM_WIDTH": 1},
    stable_units: {"SAMPLES": 1, "LEAST_RUN": 1},
    step_map: {"DENSE_WORK": 0},
}


def vectors(size, numbers=SIGNS):
    return st.lists(numbers, min_size=size, max_size=size)


@st.composite
def networks_of_signs(draw):
    widths = [1, *draw(st.lists(st.sampled_from([1, 2, 3, 4, 12]), min_size=1, max_size=6)), 1]
    return [(draw(vectors(rows, vectors(columns))), draw(vectors(rows, SMALL))) for columns, rows in pairwise(widths)]


@st.composite
def networks_with_running_sums(draw):
    """Two units fold the input, and two more carry sums through ReLUs that may or may not switch."""
    layers = [([[1], [1], [draw(SIGNS)], [draw(SIGNS)]], [0, Fraction(-1, 2), draw(SMALL), 2])]
    for level in range(1, draw(st.integers(2, 6))):
        fold = [2, draw(st.sampled_from([-4, -4, -3])), 0, 0]
        shares = [draw(SMALL) / draw(st.sampled_from([1, 4**level])) for _ in range(2)]
        sums = [[c * fold[0], c * fold[1], *kept] for c, kept in zip(shares, ([1, draw(SIGNS)], [0, 1]), strict=True)]
        layers.append(([fold, fold, *sums], [0, Fraction(-1, 2), *draw(vectors(2))]))
    return [*layers, ([draw(vectors(4, SMALL))], [0])]


def expanded(layers, box):
    """The network by its values at all the points where a unit switches."""
    points = {Fraction(x): [Fraction(x)] for x in box}
    for number, (matrix, bias) in enumerate(layers):
        if number:
            for (a, us), (b, vs) in pairwise(sorted(points.items())):
                for t in {u / (u - v) for u, v in zip(us, vs, strict=True) if u * v < 0}:
                    points[a + t * (b - a)] = [u + t * (v - u) for u, v in zip(us, vs, strict=True)]
            points = {x: [max(u, 0) for u in us] for x, us in points.items()}
        rows = list(zip(matrix, bias, strict=True))
        points = {
            x: [Fraction(c) + sum(w * u for w, u in zip(row, us, strict=True)) for row, c in rows]
            for x, us in points.items()
        }
    breaks, values = sorted(points), {x: y for x, (y,) in points.items()}
    for a, b in pairwise(breaks):
        values |= {(2 * p + q) / 3: (2 * values[p] + values[q]) / 3 for p, q in ((a, b), (b, a))}
    return Plain(values.__getitem__, breaks)


@given(networks_of_signs() | networks_with_running_sums(), st.sampled_from([(0, 1), (-2, 3)]), st.booleans())
def test_networks_agree_with_their_expansion(layers, box, is_eager):
    F, f = ec.network(layers), expanded(layers, box)
    with pytest.MonkeyPatch.context() as patch:
        for module, thresholds in EAGER.items() if is_eager else ():
            for name, value in thresholds.items():
                patch.setattr(module, name, value)
        assert (ec.integrate(F, box), ec.inner(F, F, box)) == (f.integral(), f.inner(f))
        assert (ec.minimum(F, box).value, ec.maximum(F, box).value) == (min(f.limits()), max(f.limits()))
        assert ec.lipschitz(F, box).value == f.lipschitz()
        assert ec.count_pieces(F, box) == len(f.maximal_pieces())
        assert list(ec.pieces(F, box)) == [(a, b, s * a + o, s * b + o) for a, b, s, o in f.maximal_pieces()]


@given(st.lists(st.tuples(vectors(2), SMALL, vectors(2, vectors(3))), min_size=3, max_size=8))
def test_skip_connections_whose_sums_are_named_and_rebased(blocks):
    """Each block maps the two values, and a ReLU of them, to two new values."""
    factors, layers, last = [ec.affine([[1], [-2]])], [], [[1], [-2]]
    for reading, bias, mixing in blocks:
        relu = ec.network([([reading], [bias]), ([[1]], [0])])
        factors.append(ec.affine(mixing) @ ec.stack(ec.affine([[1, 0], [0, 1]]), relu))
        units = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], reading]) @ last
        layers.append((units.tolist(), [0, 0, 0, 0, bias]))
        last = np.array([[a, -a, b, -b, c] for a, b, c in mixing])
    F = ec.compose(ec.affine([[1, 2]]), *reversed(factors))
    f = expanded([*layers, ((np.array([[1, 2]]) @ last).tolist(), [0])], (-2, 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simplifier, "SHORT_FORM", 0)
        assert list(ec.pieces(F, (-2, 3))) == [(a, b, s * a + o, s * b + o) for a, b, s, o in f.maximal_pieces()]


@given(networks_of_signs())
def test_the_engine_for_several_inputs_agrees(layers):
    F, box, square = ec.network(layers), (-2, 3), [(-2, 3), (0, 1)]
    padded = F @ ec.affine([[1, 0]])
    assert ec.inner(F, F, box) == ec.inner(padded, padded, square)
    assert ec.maximum(F, box) == ec.maximum(padded, square)
    assert ec.lipschitz(F, box) == ec.lipschitz(padded, square)
