"""Lemma 4.2: norms and inner products of the compositions F_a, read off their supports."""

from itertools import chain
from math import prod

from hypothesis import strategies as st
from sympy import Rational, sqrt

import exactcomp as ec

Supports = list[list[int]]
UNIT = (0, 1)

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
def kronecker(m: int, a: Supports, mirrored: bool = True) -> bool:
    length = m
    product = a[0]
    for layer in a[1:]:
        doubled = layer + [2 * m + 1 - j if mirrored else m + j for j in layer]
        length = length * 2 * m
        product = [(i - 1) * 2 * m + j for i in product for j in doubled]
    return ec.identical(ec.spoon.element(m, a), ec.spoon.element(length, [product]), UNIT)
