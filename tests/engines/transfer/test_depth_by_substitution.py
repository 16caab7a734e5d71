"""A closed form in k, at each small k, is the ordinary answer for the composition written out."""

from fractions import Fraction

import sympy
from hypothesis import given, reject
from hypothesis import strategies as st

import exactcomp as ec
from tests.examples import examples

k = sympy.Symbol("k", integer=True, positive=True)
BOX = (0, 1)
DEPTHS = range(1, 7)
X = ec.factor("x")
SMALL = st.sampled_from([-2, -1, Fraction(-1, 2), 0, Fraction(1, 2), 1, 2, 4])
COUNTS = st.sampled_from([k, k, k, k + 1, k - 1])

MEASURES = {
    "integral": lambda F: ec.integrate(F, BOX),
    "square": lambda F: ec.inner(F, F, BOX),
    "moment": lambda F: ec.inner(F, X * X, BOX),
    "pieces": lambda F: ec.count_pieces(F, BOX),
    "maximum": lambda F: ec.maximum(F, BOX).value,
    "minimum": lambda F: ec.minimum(F, BOX).value,
    "lipschitz": lambda F: ec.lipschitz(F, BOX).value,
    "size": lambda F: ec.norm(F, BOX, 1),
    "is_x": lambda F: ec.identical(F, X, BOX),
}
SUMS = ["integral", "square", "moment", "pieces"]


@st.composite
def markov_maps(draw, cells=None):
    """A map of [0, 1] that takes a grid, which holds its knots, into itself. It may jump."""
    size = cells or draw(st.integers(1, 4))
    inner = draw(st.lists(st.integers(1, 11), min_size=size - 1, max_size=size - 1, unique=True))
    grid = [Fraction(i, size) for i in range(size + 1)]
    if cells is None and draw(st.booleans()):
        grid = [0, *(Fraction(i, 12) for i in sorted(inner)), 1]
    xs = sorted(grid + draw(st.lists(st.sampled_from(grid), max_size=draw(st.sampled_from([0, 0, 1])))))
    return ec.interpolant(xs, [draw(st.sampled_from(grid)) for _ in xs])


@st.composite
def with_running_sums(draw):
    """The second output of (g, s) ↦ (f(g), r·s + c(g)), iterated."""
    g, s = (ec.affine([row]) for row in ([1, 0], [0, 1]))
    step = ec.stack(draw(markov_maps(3)) @ g, draw(SMALL) * s + draw(markov_maps(3)) @ g)
    return ec.iterate(step, draw(COUNTS))[1] @ ec.stack(X, draw(SMALL) * X)


def check(F, names, limits=()):
    """`limits` are words of the documented refusals that F may meet."""
    for name in names:
        try:
            formula = sympy.sympify(MEASURES[name](F))
        except ec.LimitError as error:
            if any(limit in str(error) for limit in limits):
                continue
            raise
        for depth in DEPTHS:
            found = formula.subs(k, depth)
            assert sympy.expand(found) == MEASURES[name](F.subs({k: depth})), (name, depth, formula)


@examples(0.2)
@given(markov_maps(), COUNTS, st.none() | markov_maps(), st.none() | markov_maps())
def test_one_iterate(f, count, before, after):
    # The values of `before` may lie off the grid of f, and then have long or endless orbits.
    limits = ["do not close", "order above"] if before is not None else []
    check((after or X) @ ec.iterate(f, count) @ (before or X), MEASURES, limits)


@examples(0.1)
@given(markov_maps(2), markov_maps(3))
def test_one_iterate_after_another(f, g):
    check(ec.iterate(f, k) @ ec.iterate(g, k), [*SUMS, "maximum", "lipschitz"], ["that another follows"])


@examples(0.15)
@given(markov_maps(), SMALL, SMALL)
def test_sums_of_iterates(f, a, b):
    check(ec.iterate(f, k) + a * ec.iterate(f, k + 1) + b * X, SUMS)


@examples(0.15)
@given(with_running_sums())
def test_integrals_and_pieces_of_running_sums(F):
    check(F, SUMS)


@examples(0.15)
@given(with_running_sums(), st.sampled_from([0, 0, 1]), st.sampled_from(["maximum", "minimum", "lipschitz"]))
def test_extrema_of_running_sums(F, weight, name):
    try:
        check(F / 2**k + weight * X, [name])
    except ec.LimitError:
        reject()
