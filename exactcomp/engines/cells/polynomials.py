"""Sparse polynomials. A monomial is the sorted tuple of its variables, each as often as its power.

FLINT's polynomials are not used, as they give each term an exponent for every variable, and here there is a variable
for each independent part. Reading the terms of a square of 200 variables takes 20 times as long with them.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from math import prod
from typing import Any, TypeVar

from gmpy2 import mpq

from exactcomp.circuit import sparse_sum
from exactcomp.core.budget import checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells.polytope import Form

Monomial = tuple[int, ...]
Polynomial = dict[Monomial, mpq]
# For sums and products, the variables may be anything that can be sorted.
V = TypeVar("V", bound=Any)
# A larger product would not fit in memory.
MAX_TERM_PRODUCTS = 5_000_000
MAX_DEGREE = 10_000


def from_form(form: Form) -> Polynomial:
    return {(index,) if index < len(form) - 1 else (): entry for index, entry in enumerate(form) if entry}


def to_form(polynomial: Polynomial, size: int) -> Form:
    """The terms of degree at most 1, as a form in so many variables."""
    return (*(polynomial.get((index,), ZERO) for index in range(size)), polynomial.get((), ZERO))


def combination(terms: Iterable[tuple[mpq, dict[V, mpq]]]) -> dict[V, mpq]:
    """Σ factor·polynomial."""
    return sparse_sum((factor, polynomial.items()) for factor, polynomial in terms)


def times(left: dict[tuple[V, ...], mpq], right: dict[tuple[V, ...], mpq]) -> dict[tuple[V, ...], mpq]:
    degree = max(map(len, left), default=0) + max(map(len, right), default=0)
    if len(left) * len(right) * (1 + degree // 16) > MAX_TERM_PRODUCTS or degree > MAX_DEGREE:
        raise LimitError(
            f"a product expands to a polynomial of degree {degree:,} with up to {len(left) * len(right):,} terms, "
            "which is past the limit; ec.implant gives a piecewise-linear function close to it"
        )
    return combination((a, {tuple(sorted(m + n)): b for n, b in right.items()}) for m, a in checked(left.items(), 8))


def product(monomial: Monomial, factors: Sequence[Polynomial]) -> Polynomial:
    """The monomial with a polynomial in place of each variable."""
    return reduce(times, map(factors.__getitem__, monomial)) if monomial else {(): ONE}


def substituted(polynomial: Polynomial, factors: Sequence[Polynomial]) -> Polynomial:
    """The polynomial with another in place of each variable."""
    return combination((weight, product(monomial, factors)) for monomial, weight in polynomial.items())


def evaluated(polynomial: Polynomial, point: Sequence[mpq]) -> mpq:
    return sum((prod(map(point.__getitem__, monomial), start=c) for monomial, c in polynomial.items()), ZERO)
