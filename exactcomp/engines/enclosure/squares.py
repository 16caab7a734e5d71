"""Quadratics as sums of squares, whose enclosures are never negative: x² − 2xy + y² is (x − y)²."""

import itertools

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO
from exactcomp.engines.enclosure.tape import Tape

Squares = list[tuple[int, mpq]]
MAX_VARIABLES = 24


def as_squares(tape: Tape, number: int) -> Squares | None:
    """The node as Σ w·u² with each w > 0, in pairs (u, w), if it is a quadratic that is nowhere negative."""
    products = [(_factors(tape, term), weight) for term, weight in tape.terms_of(number).items()]
    if all(left == right and weight > 0 for (left, right), weight in products):
        return [(left, weight) for (left, _), weight in products]
    variables = {term for pair, _ in products for factor in pair for term in tape.terms_of(factor)}
    if len(variables) > MAX_VARIABLES:
        return None
    matrix = {row: dict.fromkeys(variables, ZERO) for row in sorted(variables, key=lambda n: (n == tape.one, n))}
    for pair, weight in checked(products, 16):
        for (row, a), (column, b) in itertools.product(*(tape.terms_of(factor).items() for factor in pair)):
            matrix[row][column] += weight * a * b / 2
            matrix[column][row] += weight * a * b / 2
    return _completed(tape, matrix)


def _completed(tape: Tape, matrix: dict[int, dict[int, mpq]]) -> Squares | None:
    """Gaussian elimination, which completes one square for each variable."""
    squares = []
    for variable, entries in matrix.items():
        if (pivot := entries[variable]) <= 0 and any(entries.values()):
            return None
        if pivot:
            line = [(other, entry / pivot) for other, entry in entries.items() if entry]
            squares.append((tape.sum(line), pivot))
            for (row, a), (column, b) in itertools.product(line, line):
                matrix[row][column] -= pivot * a * b
    return squares


def _factors(tape: Tape, term: int, depth: int = 4) -> tuple[int, ...]:
    """Two nodes whose product is the term. They are equal for a square, and for a product of squares."""
    kind, sources, _ = tape.nodes[term]
    if kind != "product":
        return term, tape.one
    if depth and sources[0] != sources[1]:
        (a, b), (c, d) = (_factors(tape, source, depth - 1) for source in sources)
        if a == b and c == d:
            return (tape.product(a, c),) * 2
    return sources
