"""The symbolic answer at many values, the boundaries between its cases included, is the ordinary answer."""

from itertools import product

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, oo

import exactcomp as ec
from exactcomp.core.balls import compare
from tests.examples import examples

a = ec.parameter("a", -1, 2)
b = ec.parameter("b", 0, 1)
c = ec.parameter("c", 0, oo)
MEASURES = {
    "integral": ec.integrate,
    "L1": lambda F, box: ec.norm(F, box, 1),
    "L2": ec.norm,
    "sup": lambda F, box: ec.norm(F, box, "inf"),
    "maximum": lambda F, box: ec.maximum(F, box).value,
    "minimum": lambda F, box: ec.minimum(F, box).value,
    "lipschitz": lambda F, box: ec.lipschitz(F, box).value,
    "euclidean": lambda F, box: ec.lipschitz(F, box, 2).value,
    "pieces": ec.count_pieces,
}
HALVES = st.integers(-2, 3).map(lambda n: Rational(n, 2))
ONE_INPUT = ["Abs(P*x - Q)", "Max(P*x, Q - x)", "Min(x, P) + Q*x", "P*x + Q*(x > R)", "P if x <= Q else R*x"]
TWO_INPUTS = ["relu(x + P*y - Q) - relu(y - R)", "Max(x, P*y, Q)", "(x - y)*(x + y < P) + Q", "Abs(x - P) + Q*(y > x)"]


def numbers(*symbols):
    return st.one_of(HALVES, st.sampled_from([*symbols, 1 - symbols[0], symbols[0] * symbols[-1]]))


def formulas(texts, entries, inputs):
    values = st.fixed_dictionaries(dict.fromkeys("PQR", entries))
    return st.builds(ec.factor, st.sampled_from(texts), st.just(inputs), values)


def factors(*symbols):
    entries = numbers(*symbols)
    triples = st.lists(entries, min_size=3, max_size=3)
    tables = st.builds(lambda x, ys: ec.interpolant([-2, x, 5], ys), entries.filter(lambda x: not x.has(c)), triples)
    networks = triples.map(lambda w: ec.network([([[w[0]], [1]], [w[1], 0]), ([[1, w[2]]], None)]))
    return st.one_of(formulas(ONE_INPUT, entries, "x"), tables, networks)


def chains(length, *symbols):
    return st.lists(factors(*symbols), min_size=1, max_size=length).map(lambda parts: ec.compose(*parts))


def at(thing, values):
    if isinstance(thing, tuple):
        return tuple(at(part, values) for part in thing)
    # At an irrational value, a 0 under a root must be multiplied out, as no ball shows that its root is real.
    substituted = sympy.S(thing).subs(values)
    return substituted.replace(lambda x: x.is_Pow and not x.exp.is_Integer, lambda x: x.base.expand() ** x.exp)


def assert_right_at(found, measure, F, box, values):
    assert compare(at(found, values), sympy.S(MEASURES[measure](F.subs(values), at(box, values)))) == 0, values


def grid(symbol, steps):
    points = (Rational(n, steps) for n in range(-steps, 2 * steps + 1))
    return [point for point in points if symbol.low < point < symbol.high]


@examples(1 / 2)
@given(chains(3, a), st.sampled_from([(0, 1), (-1, a), (a, oo), (0, a**2)]), st.sampled_from(list(MEASURES)))
def test_one_parameter(F, box, measure):
    found = sympy.S(MEASURES[measure](F, box))
    boundaries = {relation.rhs for relation in found.atoms(sympy.Rel)}
    for value in [*grid(a, 4), *boundaries]:
        assert_right_at(found, measure, F, box, {a: value})


def test_a_norm_that_vanishes_at_an_irrational_boundary():
    F = ec.factor("relu(1 + a - a**2 - x*(a + 2))", parameters=[a])
    assert_right_at(ec.norm(F, (0, 1)), "L2", F, (0, 1), {a: (1 + sympy.sqrt(5)) / 2})


@examples(1 / 6)
@given(chains(2, a, b), st.sampled_from(list(MEASURES)))
def test_two_parameters(F, measure):
    found = MEASURES[measure](F, (0, 1))
    for values in product(grid(a, 2), grid(b, 4)):
        assert_right_at(found, measure, F, (0, 1), dict(zip((a, b), values, strict=True)))


@examples(1 / 6)
@given(chains(2, a, b, c), st.sampled_from(list(MEASURES)))
def test_three_parameters(F, measure):
    found = MEASURES[measure](F, (-1, b))
    for values in product(grid(a, 2), grid(b, 2), grid(c, 2)):
        assert_right_at(found, measure, F, (-1, b), dict(zip((a, b, c), values, strict=True)))


@examples(1 / 4)
@given(formulas(TWO_INPUTS, numbers(a), "x y"), st.sampled_from([(0, 1), (-1, a)]), st.sampled_from(list(MEASURES)))
def test_two_inputs(F, box, measure):
    found = MEASURES[measure](F, box)
    for value in grid(a, 2):
        assert_right_at(found, measure, F, box, {a: value})


@examples(1 / 4)
@given(chains(2, a), st.sampled_from([sympy.sqrt(2), sympy.rootof(sympy.Poly([1, 0, 1, -1], b), 0)]))
def test_an_integral_at_a_root_is_near_that_at_a_close_rational(F, root):
    close = Rational(root.evalf(40))
    gap = ec.integrate(F.subs({a: root}), (0, 1)) - ec.integrate(F.subs({a: close}), (0, 1))
    assert abs(gap.evalf(40, maxn=60)) < 1e-30


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("domain", [ec.simplex(2), {"x": (0, 1), "y": "1/3"}], ids=["simplex", "held"])
def test_other_domains(measure, domain):
    F = ec.factor("Abs(x - 2*y + b) - b*x", parameters=[b])
    found = MEASURES[measure](F, domain)
    for value in grid(b, 3):
        assert compare(at(found, {b: value}), sympy.S(MEASURES[measure](F.subs({b: value}), domain))) == 0
