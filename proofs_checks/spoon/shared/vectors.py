"""Vectors of a Hilbert space, as sums of disjoint hats in L²(BOX), so that the engine takes their inner products."""

import random
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

from sympy import Expr, ImmutableMatrix, Rational, diag, sqrt

import exactcomp as ec

BOX = (0, 10**6)


def vector(coordinates: Iterable[Any]) -> ec.Composition:
    """The vector with these coordinates in an orthonormal system."""
    return _hats((place, height, 1) for place, height in enumerate(coordinates))


def _hats(hats: Iterable[tuple[int, Any, Any]]) -> ec.Composition:
    """Hats given by place, height and share ≤ 1. The squared norm of one is height² · share."""
    corners = {
        3 * place + Rational(3 * step, 2) * share: height * (step % 2)
        for place, height, share in hats
        for step in (0, 1, 2)
    }
    xs = sorted(corners)
    return ec.interpolant(xs, [corners[x] for x in xs])


def almost_orthogonal(count: int, eta: Expr, signs: str = "+") -> list[ec.Composition]:
    """Unit vectors whose inner products are all ±η: each pair shares one hat. `signs` is "+", "-" or a seed."""
    choose = random.Random(signs).choice
    hats = [[(own, 1, 1 - (count - 1) * eta)] for own in range(count)]
    for place, (i, j) in enumerate(combinations(range(count), 2) if eta else [], count):
        hats[i].append((place, 1, eta))
        hats[j].append((place, {"+": 1, "-": -1}.get(signs) or choose([1, -1]), eta))
    return list(map(_hats, hats))


def combine(coefficients: Iterable[Any], vectors: Iterable[ec.Composition]) -> ec.Composition:
    terms: list[ec.Composition] = [a * v for a, v in zip(coefficients, vectors, strict=True)]
    return sum(terms[1:], terms[0])


def cosine(f: ec.Composition, g: ec.Composition, box: tuple[int, int] = BOX) -> Expr:
    """The absolute value of the normalised inner product."""
    return abs(ec.inner(f, g, box)) / (ec.norm(f, box) * ec.norm(g, box))


def correlations(x: ec.Composition, vectors: Sequence[ec.Composition]) -> list[Expr]:
    """|⟨x, v⟩|/‖x‖ for each of the vectors."""
    squared_norm, *products = ec.gram([x, *vectors], BOX).row(0)
    return [abs(product) / sqrt(squared_norm) for product in products]


def assume_almost_orthogonal(vectors: Sequence[ec.Composition], eta: Expr) -> ImmutableMatrix:
    """State that the vectors have norm 1 and inner products of at most η, and give their Gram matrix."""
    gram = ec.gram(vectors, BOX)
    ec.assume(ec.equals(gram.diagonal(), 1), label="the vectors have norm 1")
    ec.assume(
        ec.at_most([abs(gram[pair]) for pair in combinations(range(len(vectors)), 2)], eta),
        label="their inner products are within the stated bound",
    )
    return gram


def assume_riesz(atoms: Sequence[ec.Composition], c: Expr) -> None:
    """State that the atoms, once normalised, are a c-Riesz dictionary."""
    gram = ec.gram(atoms, BOX)
    ec.assume(
        (gram - c * diag(*gram.diagonal())).is_positive_semidefinite, label="the atoms are a $c$-Riesz dictionary"
    )
