"""Exact best M-term errors in the Haar basis of L²([0, 1])."""

from bisect import bisect_right
from heapq import heappop, heappush, heappushpop

import sympy
from gmpy2 import mpq

from exactcomp.constructions.spoon.graphs import MAX_PIECES, Graph, checked_terms, graph_of
from exactcomp.core.composition import Composition
from exactcomp.core.numbers import ONE, ZERO, square_root

Moments = tuple[mpq, mpq]


def haar_error(F: Composition, terms: int, *, max_pieces: int = MAX_PIECES) -> sympy.Expr:
    """The error of the best `terms` functions of the whole Haar basis on [0, 1], relative to the norm of F.

    Parameters
    ----------
    F : Composition
        A piecewise-linear function of one variable.
    terms : int
        At most 100,000.
    max_pieces : int
        The most linear pieces that F may have.

    Returns
    -------
    sympy.Expr
        The exact error in L².

    Raises
    ------
    InputError
        If F is 0, or has several inputs or outputs.
    LimitError
        If there are too many terms or pieces.

    Examples
    --------
    >>> import exactcomp as ec
    >>> haar_error(ec.factor("x"), 2)
    1/4
    """
    terms = checked_terms(terms)
    primitives = _Primitives(graph_of(F, max_pieces))
    energy = primitives(ONE)[1]
    return square_root(1 - sum(_largest_squares(primitives, terms), ZERO) / energy)


class _Primitives:
    """x ↦ the integrals of F and of F² from 0 to x."""

    def __init__(self, graph: Graph) -> None:
        self.starts: list[mpq] = []
        self.cells: list[tuple[mpq, mpq, Moments]] = []
        for left, right, first, last in graph:
            self.cells.append((first, (last - first) / (right - left), self(left) if self.cells else (ZERO, ZERO)))
            self.starts.append(left)

    def __call__(self, x: mpq) -> Moments:
        cell = bisect_right(self.starts, x) - 1
        first, slope, (mass, energy) = self.cells[cell]
        length = x - self.starts[cell]
        rise = slope * length
        mean = first + rise / 2
        return mass + length * mean, energy + length * (mean * mean + rise * rise / 12)


def _largest_squares(primitives: _Primitives, terms: int) -> list[mpq]:
    """The largest squared coefficients, by a best-first search of the dyadic intervals.

    The squares of all the coefficients inside an interval add up to the variance of F on it, so once no variance is
    above the least square that is kept, none can be replaced.
    """
    whole = primitives(ONE)
    kept = [whole[0] ** 2][:terms]
    pending = [(whole[0] ** 2 - whole[1], ZERO, ONE, (ZERO, ZERO), whole)]
    while pending and kept and -pending[0][0] > (kept[0] if len(kept) == terms else 0):
        _, left, length, start, end = heappop(pending)
        half = length / 2
        middle = primitives(left + half)
        (heappushpop if len(kept) == terms else heappush)(kept, (2 * middle[0] - start[0] - end[0]) ** 2 / length)
        for corner, low, high in ((left, start, middle), (left + half, middle, end)):
            if (variance := high[1] - low[1] - (high[0] - low[0]) ** 2 / half) > (kept[0] if len(kept) == terms else 0):
                heappush(pending, (-variance, corner, half, low, high))
    return kept
