from fractions import Fraction
from itertools import pairwise

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.engines import line
from exactcomp.engines.line import search, walk
from tests.engines.line.oracle import HUGE, SMALL, Plain, random_dags
from tests.examples import examples

dags = st.one_of(random_dags(SMALL), random_dags(SMALL, jumps=False, steps=12), random_dags(HUGE, steps=6))


def fraction(number):
    return Fraction(number.p, number.q)


@given(dags)
def test_integrals(case):
    box, made = case
    (F, f), (G, g) = made[-1], made[len(made) // 2]
    assert ec.integrate(F, box) == f.integral()
    assert ec.inner(F, G, box) == f.inner(g)
    assert ec.norm(F, box) ** 2 == f.inner(f)
    assert ec.norm(F, box, p=1) == f.then(abs, lambda *_: [0]).integral()
    assert ec.integrate(F * G, box) == f.inner(g)
    assert ec.integrate(ec.stack(F, G), box) == (f.integral(), g.integral())
    assert ec.gram([F, G], box) == sympy.Matrix([[f.inner(f), f.inner(g)], [f.inner(g), g.inner(g)]])


@given(dags)
@examples(1 / 2)
def test_sup_norm_of_several_outputs(case):
    box, made = case
    functions, plain = zip(*made[-3:], strict=True)
    assert ec.norm(ec.stack(*functions), box, "inf") == max(abs(y) for f in plain for y in f.limits())


@given(dags, SMALL)
def test_higher_moments(case, c):
    box, made = case
    (F, f), (G, g), x = made[-1], made[len(made) // 2], made[0][0]
    product = ((2 * F + c) * G - x * x) * x

    def at(x):
        return ((2 * f.at(x) + c) * g.at(x) - x * x) * x

    # Milne's rule is exact for cubics, and does not read the ends.
    expected = sum(
        (b - a) * (2 * at((3 * a + b) / 4) - at((a + b) / 2) + 2 * at((a + 3 * b) / 4)) / 3
        for a, b in pairwise(sorted({*f.breaks, *g.breaks}))
    )
    assert ec.integrate(product, box) == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line, "BEFORE_MOMENTS", 0)
        assert ec.integrate(product, box) == expected


@given(dags)
def test_extrema_and_their_witnesses(case):
    box, made = case
    F, f = made[-1]
    for bounds, expected in ((ec.maximum(F, box), max(f.limits())), (ec.minimum(F, box), min(f.limits()))):
        assert bounds.value == expected
        (x,) = map(fraction, bounds.witness)
        assert any(a <= x <= b and slope * x + offset == expected for a, b, slope, offset in f.pieces())
    assert ec.norm(F, box, p="inf") == max(map(abs, f.limits()))


@given(dags)
def test_lipschitz_constant_and_its_witness(case):
    box, made = case
    F, f = made[-1]
    bounds, expected = ec.lipschitz(F, box), f.lipschitz()
    (x,) = map(fraction, bounds.witness)
    if expected is None:
        assert bounds.value == sympy.oo
        assert len({slope * x + offset for a, b, slope, offset in f.pieces() if a <= x <= b}) == 2
    else:
        assert bounds.value == expected
        assert any(a < x < b and abs(slope) == expected for a, b, slope, _ in f.maximal_pieces())


@given(random_dags(jumps=False))
def test_lipschitz_constant_of_two_outputs(case):
    box, made = case
    (F, f), (G, g) = made[-1], made[-2]
    breaks = sorted({*f.breaks, *g.breaks})
    slopes = [
        (abs(p[2]), abs(q[2])) for p, q in zip(Plain(f.at, breaks).pieces(), Plain(g.at, breaks).pieces(), strict=True)
    ]
    both = ec.stack(F, G)
    assert ec.lipschitz(both, box).value == max(map(max, slopes))
    assert ec.lipschitz(both, box, norm=1).value == max(map(sum, slopes))
    assert ec.lipschitz(both, box, norm=2).value ** 2 == max(a * a + b * b for a, b in slopes)


@given(dags)
def test_pieces(case):
    box, made = case
    (F, f), (G, g) = made[-1], made[-2]
    expected = f.maximal_pieces()
    assert ec.count_pieces(F, box) == len(expected)
    assert list(ec.pieces(F, box)) == [(a, b, s * a + o, s * b + o) for a, b, s, o in expected]
    together = len({piece[0] for piece in expected + g.maximal_pieces()})
    assert ec.count_pieces(ec.stack(F, G), box) == len(ec.pieces(ec.stack(F, G), box)) == together


@given(dags)
def test_identical(case):
    box, made = case
    (F, f), (G, g) = made[-1], made[-2]
    point = ec.distinguish(F, G, box)
    assert (point is None) == (f.maximal_pieces() == g.maximal_pieces()) == ec.identical(F, G, box)
    assert point is None or F(point) != G(point)


@given(dags, SMALL)
def test_exact_values(case, x):
    F, f = case[1][-1]
    for point in (x, *f.breaks[:8]):
        assert F(point) == f.at(point)


@given(dags, st.sampled_from([1, 30, 300, 10**6]))
def test_pruning_and_scheduling_keep_the_answer_within_the_bounds(case, max_pieces):
    box, made = case
    F, f = made[-1]
    with pytest.MonkeyPatch.context() as patch:
        for module, name in (
            (search, "PRUNE_ABOVE"),
            (search, "BEAM_WIDTH"),
            (walk, "FEW_SEGMENTS"),
            (walk, "MANY_SEGMENTS"),
        ):
            patch.setattr(module, name, 1)
        top, slope = ec.maximum(F, box, max_pieces=max_pieces), ec.lipschitz(F, box, max_pieces=max_pieces)
        assert ec.inner(F, F, box) == f.inner(f)
    assert top.lower <= max(f.limits()) <= top.upper
    assert slope.lower <= (sympy.oo if f.lipschitz() is None else f.lipschitz()) <= slope.upper
    assert (top.is_exact and slope.is_exact) or max_pieces < 10**6


@given(random_dags(), SMALL)
def test_algebra(case, c):
    box, made = case
    F, G, H = (composition for composition, _ in made[-3:])
    assert ec.inner(c * F + G, H, box) == c * ec.inner(F, H, box) + ec.inner(G, H, box)
    assert ec.inner(F, G, box) ** 2 <= ec.inner(F, F, box) * ec.inner(G, G, box)


@given(random_dags(jumps=False, steps=5))
def test_composition_is_associative_and_lipschitz_constants_multiply(case):
    box, made = case
    F, G, H = (composition for composition, _ in made[-3:])
    assert ec.identical((H @ G) @ F, H @ (G @ F), box)
    image = (ec.minimum(F, box).value, ec.maximum(F, box).value)
    assert ec.lipschitz(G @ F, box).value <= ec.lipschitz(G, image).value * ec.lipschitz(F, box).value
