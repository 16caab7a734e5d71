from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.spoon.shared.small_networks import NUMBERS, networks

calculus = ec.calculus
POINTS = st.lists(st.fractions(-9, 9, max_denominator=7), min_size=2, max_size=2)


def realize(layers, x):
    for position, (matrix, bias) in enumerate(layers):
        x = [max(0, entry) for entry in x] if position else x
        x = [sum(map(lambda w, entry: w * entry, row, x)) + b for row, b in zip(matrix, bias, strict=True)]
    return tuple(map(Fraction, x))


@given(networks(2, 2))
def test_sizes_follow_the_definition(layers):
    network = ec.network(layers)
    entries = [entry for matrix, bias in layers for row in [*matrix, bias] for entry in row]
    assert calculus.depth(network) == len(layers)
    assert calculus.width(network) == 2
    assert calculus.connectivity(network) == sum(entry != 0 for entry in entries)
    assert calculus.weight_size(network) == max(map(abs, entries))
    assert [(W.tolist(), list(b)) for W, b in calculus.layers(network)] == layers


@given(networks(2, 2), networks(2, 2), networks(2, 2), POINTS)
def test_compose(first, second, third, x):
    built = calculus.compose(*map(ec.network, (third, second, first)))
    assert built(x) == realize(third, realize(second, realize(first, x)))
    assert calculus.depth(built) == len(first) + len(second) + len(third)


@given(st.lists(st.tuples(NUMBERS, networks(2, 2)), min_size=1, max_size=3), st.integers(3, 5), POINTS)
def test_extend_parallel_and_linear_combination(terms, depth, x):
    members, values = [ec.network(layers) for _, layers in terms], [realize(layers, x) for _, layers in terms]
    total = tuple(sum(a * value[i] for (a, _), value in zip(terms, values, strict=True)) for i in (0, 1))
    for built, expected in (
        (calculus.extend(members[0], depth), values[0]),
        (calculus.parallel(members, depth), sum(values, ())),
        (calculus.linear_combination([a for a, _ in terms], members, depth), total),
    ):
        assert (built(x), calculus.depth(built)) == (expected, depth)


def test_multiples_and_plain_compositions_are_networks():
    network = ec.network([(np.array([[1.0], [-0.5]]), [0, 0]), ([[1, 3]], [1])])
    assert (calculus.depth(5 * network), calculus.weight_size(5 * network)) == (2, 15)
    assert calculus.depth(network @ network) == 3
    assert calculus.depth(network.layered()[0]) == 2
    scaled = sympy.sqrt(2) * network
    assert calculus.weight_size(scaled) == calculus.layers(scaled)[1][0][1] == 3 * sympy.sqrt(2)
    assert calculus.compose(scaled, network)(1) == calculus.extend(scaled, 4)(2) == 3 * sympy.sqrt(2)


def test_wide_float_layers_are_combined_exactly():
    rng = np.random.default_rng(0)
    network = ec.network([(rng.normal(size=(20, 20)), rng.normal(size=20)) for _ in range(2)])
    thirds, x = network / 3, [Fraction(j - 9, 7) for j in range(20)]
    assert calculus.extend(network @ thirds, 3)(x) == calculus.compose(network, thirds)(x) == network(thirds(x))
    assert calculus.parallel([network, thirds], 3)(x) == network(x) + thirds(x)


LINE, PLANE, PAIR = ec.affine([[1]]), ec.affine([[1, 1]]), ec.affine([[1], [1]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: calculus.depth(ec.factor("sign(x)")), "jumps"),
        (lambda: calculus.depth(LINE * LINE), "not piecewise linear"),
        (lambda: calculus.depth([[1]]), "expected a Composition"),
        (calculus.compose, "no network"),
        (lambda: calculus.compose(PLANE, LINE), "1 output"),
        (lambda: calculus.compose(LINE, sympy.sqrt(2) * LINE), "irrational scale"),
        (lambda: calculus.extend(calculus.extend(LINE, 3), 2), "at least 3"),
        (lambda: calculus.extend(LINE, 10**9), "limit"),
        (lambda: calculus.parallel([]), "at least one network"),
        (lambda: calculus.parallel(LINE), "a list"),
        (lambda: calculus.parallel([LINE, PLANE]), "1 and 2 inputs"),
        (lambda: calculus.linear_combination([1], [LINE, LINE]), "one each"),
        (lambda: calculus.linear_combination([1, 1], [LINE, PAIR]), "1 and 2 outputs"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ec.Error, match=message):
        call()
