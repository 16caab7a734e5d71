"""Bounds on the Jacobian of a continuous function, at almost every point of a region."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from flint import fmpq_mat
from gmpy2 import isqrt, mpq

from exactcomp.certificates.network import FINE_RESOLUTION, Network
from exactcomp.certificates.rows import Row, whole
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import to_flint

Matrix = Sequence[Sequence[mpq]]
# These belong to the format: with other values, a stored certificate might be rejected.
MAX_SIGNS = 12  # how many partial derivatives `sum_bound` may branch on
CHORD_RESOLUTION = 256  # the slopes of its chords are multiples of one over this, so that it works in integers
# These are for a fine network. With at most so many inputs, each partial derivative gets directional bounds.
MAX_TIGHTENED = 32
# In the order of branching, each input's gap counts one part in this many less than that of the one before.
ORDER_PARTS = 2**20
Line = tuple[mpq, mpq]
"""A slope and an offset."""


def compare(matrix: Matrix, norm: str, number: mpq) -> int:
    """The sign of ‖matrix‖ − number in an operator norm; for the 2-norm, of ‖matrix‖² − number."""
    if norm != "2":
        lines = matrix if norm == "inf" else zip(*matrix, strict=True)
        excess = max(sum(map(abs, line)) for line in lines) - number
        return int(excess > 0) - int(excess < 0)
    jacobian = fmpq_mat([list(map(to_flint, line)) for line in matrix])
    gram = jacobian * jacobian.transpose() if len(matrix) < len(matrix[0]) else jacobian.transpose() * jacobian
    for index in checked(range(gram.nrows())):
        gram[index, index] -= to_flint(number)
    # The roots are real. All are negative if all coefficients are positive, and none is positive if none is negative.
    least = min(gram.charpoly().coeffs())
    return int(least < 0) - int(least > 0)


def chord(first: mpq, second: mpq, low: mpq, high: mpq) -> Line:
    """A line that lies above max(first·y, second·y) for low ≤ y ≤ high."""
    below = min(first, second)
    above = max(first, second)
    if low >= 0 or high <= 0:
        return (above if low >= 0 else below), 0
    slope = (above * high - below * low) // (high - low)
    return slope, max((below - slope) * low, (above - slope) * high)


class _NormTerm(NamedTuple):
    """A term of a norm lies below its `chord`, by at most `gap`, and below one of the lines for two `parts`."""

    chord: Line
    parts: Sequence[Line]
    gap: mpq


class _LiveUnit(NamedTuple):
    """A unit whose adjoint may be nonzero: the units that it reads, and the ranges of its slope and adjoint."""

    number: int
    argument: Row
    sources: list[tuple[int, mpq]]
    slopes: tuple[mpq, mpq]
    low: mpq
    high: mpq


class Gradient:
    """An interval enclosure of the derivatives of one output with respect to some `inputs`, in the network's scales.

    Reverse-mode differentiation in interval arithmetic gives `lows` and `highs`, both for the derivative with respect
    to each input and for that with respect to each unit's value, which is called its adjoint.
    """

    def __init__(self, network: Network, output: int, inputs: Sequence[int]) -> None:
        self.network = network
        self.inputs = inputs
        self.row = network.outputs[output]
        self.lows = lows = defaultdict(int, self.row)
        self.highs = highs = defaultdict(int, self.row)
        self.live: list[_LiveUnit] = []
        for number, unit in checked(reversed(network.units.items()), 16):
            if lows[number] or highs[number]:
                slopes = network.relaxation(number).slopes
                low, *_, high = sorted([slope * end for slope in slopes for end in (lows[number], highs[number])])
                for key, weight in unit.argument.items():
                    lows[key] += weight * (low if weight > 0 else high)
                    highs[key] += weight * (high if weight > 0 else low)
                sources = [(key, weight) for key, weight in unit.argument.items() if key >= 0]
                self.live.append(_LiveUnit(number, unit.argument, sources, slopes, lows[number], highs[number]))
        self.live.reverse()
        self.ends = [(lows[key], highs[key]) for key in inputs]

    def rates(self, direction: Row) -> list[mpq]:
        """For each live unit's argument and then the output: its weights on the inputs, applied to a direction."""
        rows = [*(unit.argument for unit in self.live), self.row]
        return [sum([row.get(key, 0) * entry for key, entry in direction.items()]) for row in rows]

    def directional_bound(self, rates: Sequence[mpq]) -> mpq:
        """An upper bound on the derivative along the direction that has these `rates`.

        Give each unit any number t as its tangent, and let v(row) be the row's rate plus its weights applied to the
        tangents. The derivative equals v(output) + Σ adjoint × (slope × v(argument) − t), whatever the tangents. Each t
        is chosen so that the bound on its own summand is small.
        """
        tangents = dict.fromkeys(self.network.units, 0)
        total = rates[-1]
        for rate, (number, _, sources, (least, greatest), low, high) in zip(rates, self.live, strict=False):
            for key, weight in sources:
                rate += weight * tangents[key]
            tangents[number], offset = chord(least * rate, greatest * rate, low, high)
            total += offset + self.row.get(number, 0) * tangents[number]
        return total

    def reach(self, key: int, sign: int) -> mpq:
        """An upper bound on sign × one partial derivative."""
        return self.directional_bound(self.rates({key: sign}))

    def tightened_ends(self) -> list[tuple[mpq, mpq]]:
        if len(self.inputs) > MAX_TIGHTENED:
            return self.ends
        sides = checked(zip(self.inputs, self.ends, strict=True))
        return [(max(low, -self.reach(key, -1)), min(high, self.reach(key, 1))) for key, (low, high) in sides]

    def sum_bound(self, enough: mpq) -> mpq:
        """An upper bound on Σ|gⱼ| for the gradient g, which is at most `enough` if that can be shown."""
        scale = FINE_RESOLUTION if self.network.is_fine else CHORD_RESOLUTION
        chords = (chord(-scale, scale, low, high) for low, high in self.ends)
        terms = [_NormTerm(line, [(-scale, 0), (scale, 0)], line[1]) for line in chords]
        return mpq(self._branched_bound(terms, enough * scale), scale)

    def square_bound(self, ends: Sequence[tuple[mpq, mpq]], enough: mpq) -> mpq:
        """The same for Σgⱼ², given their ranges. On [a, b], 2g² ≤ 2(a + b)·g − 2ab."""
        terms = []
        for low, high in ends:
            halves = [(2 * end + low + high, -end * (low + high)) for end in (low, high)]
            terms.append(_NormTerm((2 * (low + high), -2 * low * high), halves, mpq((high - low) ** 2, 2)))
        return mpq(self._branched_bound(terms, 2 * enough), 2)

    def _branched_bound(self, terms: Sequence[_NormTerm], enough: mpq) -> mpq:
        """An upper bound on a sum with a term for each input.

        The sum of their chords is a directional derivative. If that bound is above `enough`, it branches on the parts
        of the ranges whose chords are worst.
        """
        bias = int(self.network.is_fine)
        order = sorted(range(len(terms)), key=lambda j: -terms[j].gap * (ORDER_PARTS - bias * j))[:MAX_SIGNS]
        rates = self.rates({key: term.chord[0] for key, term in zip(self.inputs, terms, strict=True)})
        offsets = sum(term.chord[1] for term in terms)
        column = cache(lambda j: self.rates({self.inputs[j]: 1}))
        first = self.directional_bound(rates) + offsets
        cases = [(first, rates, offsets, order)]
        while cases:
            checkpoint()
            bound, rates, offsets, order = cases.pop()
            if bound - enough > sum([terms[j].gap for j in order]):
                return first
            if bound > enough:
                (slope, offset), parts, _ = terms[order[0]]
                for own_slope, own_offset in parts if slope > 0 else reversed(parts):
                    turn = own_slope - slope
                    moved = [rate + turn * entry for rate, entry in zip(rates, column(order[0]), strict=True)]
                    shifted = offsets - offset + own_offset
                    cases.append((self.directional_bound(moved) + shifted, moved, shifted, order[1:]))
        return min(first, enough)


def is_within(gradients: Sequence[Gradient], norm: str, limit: mpq) -> bool:
    """Whether the matrix with these rows is shown to have at most this norm, or for the 2-norm this square."""
    first = gradients[0]
    limit = whole(limit * first.network.scale ** (2 if norm == "2" else 1))
    if _are_within([gradient.ends for gradient in gradients], norm, limit):
        return True
    if len(gradients) == 1:
        sides = list(zip(first.inputs, first.ends, strict=True))
        if norm == "inf":
            return bool(first.sum_bound(limit) <= limit)
        if norm == "1":
            # Each end of an interval that exceeds the limit gets a directional bound of its own.
            ends = ((key, sign, end) for key, (low, high) in sides for sign, end in ((-1, low), (1, high)))
            return all(sign * end <= limit or first.reach(key, sign) <= limit for key, sign, end in ends)
        # On [low, high], g² ≤ (low + high)·g − low·high, and the sum of these is a directional derivative.
        rates = first.rates({key: low + high for key, (low, high) in sides})
        if first.directional_bound(rates) - sum(low * high for low, high in first.ends) <= limit:
            return True
    if not first.network.is_fine:
        return False
    tightened = [gradient.tightened_ends() for gradient in gradients]
    return _are_within(tightened, norm, limit) or (
        len(gradients) == 1 and first.square_bound(tightened[0], limit) <= limit
    )


def _are_within(ends: Sequence[Sequence[tuple[mpq, mpq]]], norm: str, limit: mpq) -> bool:
    """As `is_within`, for a matrix of intervals."""
    widths = sum((high - low) ** 2 for line in ends for low, high in line)
    if compare([[max(-low, high) if widths else low for low, high in line] for line in ends], norm, limit) <= 0:
        return True
    if norm != "2" or len(ends) == 1:
        return False
    # ‖J‖₂ ≤ ‖midpoints‖₂ + ‖radii‖_F. Both sides are doubled, to stay in integers.
    room = isqrt(4 * limit // 1) - isqrt(widths // 1) - 1
    return bool(room > 0 and compare([list(map(sum, line)) for line in ends], norm, room**2) <= 0)
