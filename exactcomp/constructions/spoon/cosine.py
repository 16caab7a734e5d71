"""Rigorous bounds on best M-term errors in the cosine basis 1, √2 cos(πnx) of L²([0, 1]).

By parts, coefficient n is −√2/(πn) Σ rise · sinc(n·length/2) · sin(πn·middle), summed over the pieces and the jumps.
The first coefficients are summed in floats with a bound on the rounding error, and all the others are bounded.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from gmpy2 import mpq

from exactcomp.constructions.spoon.graphs import MAX_PIECES, Graph, checked_terms, graph_of, root_below
from exactcomp.core import sines
from exactcomp.core.bounds import Bounds
from exactcomp.core.composition import Composition
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Floats

MAX_WORK = 4 * 10**9
# A sine costs about as much as this many multiply-adds of a matrix product.
_SINE_WORK = 200
# So many pieces and entries at a time keep the arrays in the cache.
_CHUNK = 128
_ENTRIES = 2**16
_ROUNDOFF = 2.0**-53
# Covers the rounding of the bounds themselves: they are products and sums of fewer than 2²⁴ positive terms.
_SAFETY = 1 + 2.0**-28
_UNDERFLOW = 2.0**-400
_DIGITS = 12


def cosine_error(F: Composition, terms: int, *, max_pieces: int = MAX_PIECES) -> Bounds:
    """The error of the best `terms` functions of the whole cosine basis on [0, 1], relative to the norm of F.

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
    Bounds
        Bounds on the error in L². They widen if F has too many pieces for all frequencies that matter to be summed.

    Raises
    ------
    InputError
        If F is 0, or has several inputs or outputs.
    LimitError
        If there are too many terms or pieces.

    Examples
    --------
    >>> import exactcomp as ec
    >>> error = cosine_error(ec.factor("x"), 2)
    >>> round(float(error.lower), 6), round(float(error.upper), 6)
    (0.060137, 0.060137)
    """
    terms = checked_terms(terms)
    spectrum = _Spectrum(graph_of(F, max_pieces))
    lows, highs = _largest(spectrum, terms) if terms else (np.zeros(0), np.zeros(0))
    least, most = (sum((mpq(size) ** 2 for size in sizes.tolist()), ZERO) / spectrum.energy for sizes in (lows, highs))
    lower, upper = (root_below(max(ZERO, 1 - share), _DIGITS) for share in (most, least))
    return Bounds(lower, min(ONE, upper + mpq(1, 10**_DIGITS)))


class _Spectrum:
    """The sizes of a function's coefficients. Pieces of one length form a group, and share their sinc."""

    def __init__(self, graph: Graph) -> None:
        groups: defaultdict[mpq, list[tuple[float, float]]] = defaultdict(list)
        self.mean = self.energy = area = ZERO
        previous = graph[0][2]
        for left, right, first, last in graph:
            length = right - left
            self.mean += length * (first + last) / 2
            self.energy += length * (first * first + first * last + last * last) / 3
            area += length * (abs(first) + abs(last)) / 2
            if first != last:
                groups[length].append((float((left + right) / 2), float(last - first)))
            if first != previous:
                groups[ZERO].append((float(left), float(first - previous)))
            previous = last
        lengths: defaultdict[int, list[mpq]] = defaultdict(list)
        for length, pieces in groups.items():
            lengths[len(pieces)].append(length)
        # Groups of one size are stacked: their lengths, then their middles and their rises with a row for each group.
        self.stacks = [
            (np.array(same, dtype=np.float64), *np.moveaxis(np.array([groups[length] for length in same]), 2, 0))
            for same in lengths.values()
        ]
        self.group_count = len(groups)
        self.area = float(area)
        self.count = sum(map(len, groups.values()))
        self.variation = sum(float(np.abs(rises).sum()) for _, _, rises in self.stacks)

    def beyond(self, n: int) -> float:
        """A bound on every coefficient from n ≥ 1 on, by the L¹ norm and by |sinc(t)| ≤ min(1, 1/(πt))."""
        decay = sum(
            (np.abs(rises).sum(axis=1) / np.maximum(1, math.pi * n * lengths / 2)).sum()
            for lengths, _, rises in self.stacks
        )
        return float(math.sqrt(2) * min(self.area, decay / (math.pi * n)) * _SAFETY + _UNDERFLOW)

    def block(self, start: int, side: int) -> tuple[Floats, Floats]:
        """The sizes of the side² coefficients from `start` ≥ 1 on, and bounds on their errors."""
        coarse = start + side * np.arange(side, dtype=np.float64)
        fine = np.arange(side, dtype=np.float64)
        n = coarse[:, None] + fine
        sums = np.zeros((side, side))
        for stack in self.stacks:
            step = max(1, _ENTRIES // (side * max(side, stack[1].shape[1])))
            for first in range(0, len(stack[0]), step):
                lengths, middles, rises = (array[first : first + step] for array in stack)
                sincs = sines.sinc(n * (lengths[:, None, None] / 2))
                sums += (_sine_sums(coarse, fine, middles, rises) * sincs).sum(axis=0)
        # In units of roundoff: 8πn for the angles, 4 a piece for the sums in any order, and 64 for single operations.
        # The errors of the four sines and cosines count 2√2 times in all, and that of the sinc once.
        errors = self.variation * (_ROUNDOFF * (8 * math.pi * n + 4 * self.count + 64) + 4 * sines.ERROR)
        factor = math.sqrt(2) / (math.pi * n)
        return (factor * np.abs(sums)).ravel(), (factor * errors * _SAFETY + _UNDERFLOW).ravel()

    def blocks(self) -> Iterator[tuple[int, int]]:
        """The starts and sides of growing blocks, for as long as the work allows."""
        start = 1
        side = 8
        work = 0
        while work <= MAX_WORK:
            yield start, side
            start = start + side**2
            side = min(512, side + side // 2)
            work += side * (side * (self.count + _SINE_WORK * (self.group_count + 1)) + 2 * _SINE_WORK * self.count)


def _sine_sums(coarse: Floats, fine: Floats, middles: Floats, rises: Floats) -> Floats:
    """Σ rise · sin(π(a + b)·middle), for each group and all a and b. The addition theorem makes it a matrix product."""
    sums = np.zeros((len(middles), len(coarse), len(fine)))
    for part in (slice(first, first + _CHUNK) for first in range(0, middles.shape[1], _CHUNK)):
        sin_a, cos_a = sines.sin_cos_pi(coarse[:, None] * middles[:, None, part])
        sin_b, cos_b = sines.sin_cos_pi(middles[:, part, None] * fine)
        sums += (sin_a * rises[:, None, part]) @ cos_b + (cos_a * rises[:, None, part]) @ sin_b
    return sums


def _largest(spectrum: _Spectrum, terms: int) -> tuple[Floats, Floats]:
    """Lower and upper bounds on the sizes of the largest coefficients."""

    def top(*parts: Floats) -> Floats:
        sizes = np.concatenate(parts)
        return np.partition(sizes, -terms)[-terms:]

    mean = float(abs(spectrum.mean))
    zeros = np.zeros(terms)
    lows, highs = (top(zeros, np.nextafter([mean], direction)) for direction in (0, np.inf))
    for start, side in spectrum.blocks():
        sizes, errors = spectrum.block(start, side)
        lows = top(lows, sizes - errors)
        highs = top(highs, np.minimum(sizes + errors, spectrum.beyond(start)))
        if (rest := spectrum.beyond(start + side**2)) <= highs.min():
            break
    return lows, top(highs, np.full(terms, rest))
