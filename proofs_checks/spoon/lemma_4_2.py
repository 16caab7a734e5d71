"""Lemma 4.2: norms and inner products of the compositions F_a, read off their supports."""

from collections.abc import Iterator, Mapping
from itertools import chain, combinations, product
from math import prod
from typing import Any

from hypothesis import strategies as st
from sympy import Expr, Rational, S, sqrt

import exactcomp as ec

Supports = list[list[int]]
UNIT = (0, 1)
HAT = "Piecewise((0, x < 0), (2*x, x < 1/2), (2*(1 - x), x <= 1), (0, True))"

# One m and one k serve all the arguments of an instance, and no layer is empty.
M = st.shared(st.integers(1, 7), key="m")
K = st.shared(st.integers(1, 4), key="k")
LAYER = M.flatmap(lambda m: st.sets(st.integers(1, m), min_size=1).map(sorted))
LAYERS = K.flatmap(lambda k: st.lists(LAYER, min_size=k, max_size=k))
DEEP = {"m": 10**6, "a": [[1, 2, 500_000, 10**6]] * 30}


@ec.claim(
    "spoon.lemma-4.2.norm",
    r"\|F_a\| = \big(\frac{1}{3m^k} \prod_j \|a^j\|_0\big)^{1/2}",
    m=M,
    a=LAYERS,
    instances=[DEEP],
    examples=30,
    scope="m ≤ 7 and k ≤ 4, searched; m = 10⁶ with k = 30",
    depends_on=["spoon.lemma-4.2.kronecker"],
    mutant=[{"divisor": 2}, {"skipped": 1}],
)
def norm(m: int, a: Supports, divisor: int = 3, skipped: int = 0) -> ec.claims.Comparison:
    ec.assume(all(a), label="no layer is empty")
    claimed = sqrt(Rational(prod(map(len, a)), divisor * m ** len(a)))
    return ec.equals(ec.norm(ec.spoon.element(m, a[skipped:]), UNIT), claimed)


@ec.claim(
    "spoon.lemma-4.2.inner-product",
    r"\frac{\langle F_a, F_b\rangle}{\|F_a\| \|F_b\|}"
    r" = \frac{\prod_j \|a^j \wedge b^j\|_0}{\sqrt{\prod_j \|a^j\|_0 \|b^j\|_0}}",
    m=M,
    a=LAYERS,
    b=LAYERS,
    instances=[{**DEEP, "b": [[2, 3, 10**6]] * 30}],
    examples=30,
    scope="m ≤ 7 and k ≤ 4, searched; m = 10⁶ with k = 30",
    depends_on=["spoon.lemma-4.2.kronecker"],
    mutant={"root": 1},
)
def inner_product(m: int, a: Supports, b: Supports, root: int = 2) -> ec.claims.Comparison:
    ec.assume(all(a) and all(b), label="no layer is empty")
    F = ec.spoon.element(m, a)
    G = ec.spoon.element(m, b)
    computed = ec.inner(F, G, UNIT) / (ec.norm(F, UNIT) * ec.norm(G, UNIT))
    shared = prod(len(set(left) & set(right)) for left, right in zip(a, b, strict=True))
    return ec.equals(computed, shared / Rational(prod(map(len, chain(a, b)))) ** Rational(1, root))


@ec.claim(
    "spoon.lemma-4.2.kronecker",
    r"F_a = f_{p(a)}, \quad p(a) = a^1 \otimes (a^2, r(a^2)) \otimes \dots \otimes (a^k, r(a^k))",
    m=M,
    a=LAYERS,
    instances=[{"m": 2, "a": [[1], [1]]}],
    examples=40,
    scope="m ≤ 7 and k ≤ 4, searched",
    mutant={"mirrored": False},
)
def kronecker(m: int, a: Supports, mirrored: bool = True) -> object:
    length = m
    places = a[0]
    for layer in a[1:]:
        doubled = layer + [2 * m + 1 - j if mirrored else m + j for j in layer]
        length = length * 2 * m
        places = [(i - 1) * 2 * m + j for i in places for j in doubled]
    return ec.identical(ec.spoon.element(m, a), ec.spoon.element(length, [places]), UNIT)


def _all_supports(m: int) -> list[tuple[int, ...]]:
    return [support for size in range(1, m + 1) for support in combinations(range(1, m + 1), size)]


def _for_every_word(
    computed: ec.LinearRepresentation, first: Expr, factors: Mapping[Any, Expr]
) -> ec.claims.Comparison:
    """That each word gives `first` times the factors of its letters. If not, the shortest word that fails is shown."""
    claimed = ec.LinearRepresentation([[first]], {letter: [[factor]] for letter, factor in factors.items()}, [[1]])
    word = computed.distinguish(claimed, min_length=1)
    if word is None:
        return ec.claims.holds(True, label="the two linear representations agree on every word")
    return ec.equals(computed(word), claimed(word), label=f"layers {word}")


@ec.claim(
    "spoon.lemma-4.2.norm.every-depth",
    r"For $m \le 4$, every $k$ and every $a$: $\|F_a\|^2 = \frac{1}{3m^k} \prod_j \|a^j\|_0$",
    m=range(1, 5),
    exhaustive=True,
    scope="every word over the alphabet of the 2ᵐ − 1 layers that are not empty",
    hypotheses="no layer is empty",
    mutant=[{"divisor": 2}, {"spare_places": 1}],
)
def norm_at_every_depth(m: int, divisor: int = 3, spare_places: int = 0) -> ec.claims.Comparison:
    letters = {a: ec.spoon.element(m + spare_places, [a]) for a in _all_supports(m)}
    squared_norms = ec.word_integral(letters, UNIT, after=ec.factor("x**2"))
    return _for_every_word(squared_norms, Rational(1, divisor), {a: Rational(len(a), m) for a in letters})


@ec.claim(
    "spoon.lemma-4.2.inner-product.every-depth",
    r"For $m \le 4$, every $k$ and all $a$, $b$: $\langle F_a, F_b\rangle = \frac{1}{3m^k} \prod_j "
    r"\|a^j \wedge b^j\|_0$, which with the norms is the printed quotient",
    m=range(1, 5),
    exhaustive=True,
    scope="every word over the alphabet of the (2ᵐ − 1)² pairs of layers that are not empty",
    hypotheses="no layer is empty",
    depends_on=[norm_at_every_depth],
    mutant=[{"divisor": 2}, {"mirrored": True}],
)
def inner_product_at_every_depth(m: int, divisor: int = 3, mirrored: bool = False) -> ec.claims.Comparison:
    first = ec.affine([[1, 0]])
    second = ec.affine([[0, -1]], [1]) if mirrored else ec.affine([[0, 1]])
    layers = {a: ec.spoon.element(m, [a]) for a in _all_supports(m)}
    letters = {(a, b): ec.stack(layers[a] @ first, layers[b] @ second) for a, b in product(layers, repeat=2)}
    products = ec.word_integral(letters, UNIT, before=ec.affine([[1], [1]]), after=ec.factor("u*v"))
    shared = {(a, b): Rational(len(set(a) & set(b)), m) for a, b in letters}
    return _for_every_word(products, Rational(1, divisor), shared)


@ec.claim(
    "spoon.lemma-4.2.cell",
    r"On the cell $[\frac{j-1}{m}, \frac{j}{m}]$ the hat $h = f(m \cdot - j + 1)$ runs through $[0, 1]$ and back, and "
    r"outside it is 0. So $\int g \circ h = \frac1m \int_0^1 g$ over the cell, for $g = x^2$ and each $g = 1_{x < c}$",
    m=ec.parameter("m", 0),
    j=ec.parameter("j"),
    c=ec.parameter("c", 0, 1),
    scope="every real m > 0 and j, so every cell of every m, and every level c",
    mutant=[{"height": Rational(99, 100)}, {"shift": Rational(1, 100)}],
)
def one_cell(m: Expr, j: Expr, c: Expr, height: Expr = 1, shift: Expr = 0) -> Iterator[ec.claims.Comparison]:
    hat = height * ec.factor(HAT) @ ec.affine([[m]], [1 - j + shift])
    left, middle, right = ((j - back) / m for back in (1, S.Half, 0))
    is_below = ec.factor("Piecewise((1, x < c), (0, True))", parameters={"c": c})
    yield ec.equals(ec.integrate(is_below @ hat, (left, right)), c / m, label="the share below c")
    yield ec.equals(ec.inner(hat, hat, (left, right)), 1 / (3 * m), label="squared norm")
    there_and_back = ec.interpolant([left, middle, right], [0, 1, 0])
    yield ec.claims.holds(ec.identical(hat, there_and_back, (-S.Infinity, S.Infinity)), label="shape")
