"""Bounds on the Jacobian of a continuous function, at almost every point of a region."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from flint import fmpq_mat
from gmpy2 import isqrt, mpq

from exactcomp.certificates.network import Network
from exactcomp.certificates.rows import Row, whole
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import to_flint

Matrix = Sequence[Sequence[mpq]]
MAX_SIGNS = 12
SLOPE_STEPS = 256


def compare(matrix: Matrix, norm: str, number: mpq) -> int:
    """The sign of the operator norm less the number; for the 2-norm, of its square less the number."""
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


def chord(first: mpq, second: mpq, low: mpq, high: mpq) -> tuple[mpq, mpq]:
    """A slope and an offset of a line that lies above max(first·y, second·y) for low ≤ y ≤ high."""
    below, above = (first, second) if first < second else (second, first)
    if low >= 0 or high <= 0:
        return (above if low >= 0 else below), 0
    slope = (above * high - below * low) // (high - low)
    return slope, max((below - slope) * low, (above - slope) * high)


class _Link(NamedTuple):
    """A unit that may matter to an output: the units in its argument, its slopes, and the ends of its adjoint."""

    number: int
    argument: Row
    sources: list[tuple[int, mpq]]
    slopes: tuple[mpq, mpq]
    low: mpq
    high: mpq


class Gradient:
    """The derivatives of one output by some `inputs`, in the network's scales.

    The chain rule gives `lows` and `highs` for the derivative by each input, and by each unit's value: its adjoint.
    """

    def __init__(self, network: Network, output: int, inputs: Sequence[int]) -> None:
        self.network = network
        self.inputs = inputs
        self.row = network.outputs[output]
        self.lows, self.highs = lows, highs = defaultdict(int, self.row), defaultdict(int, self.row)
        self.links: list[_Link] = []
        for number, unit in checked(reversed(network.units.items()), 16):
            if lows[number] or highs[number]:
                slopes = network.fit(number).slopes
                low, *_, high = sorted([slope * end for slope in slopes for end in (lows[number], highs[number])])
                for key, weight in unit.argument.items():
                    lows[key] += weight * (low if weight > 0 else high)
                    highs[key] += weight * (high if weight > 0 else low)
                sources = [(key, weight) for key, weight in unit.argument.items() if key >= 0]
                self.links.append(_Link(number, unit.argument, sources, slopes, lows[number], highs[number]))
        self.links.reverse()
        self.ends = [(lows[key], highs[key]) for key in inputs]

    def rates(self, direction: Row) -> list[mpq]:
        """What the inputs add to the derivative along a direction: for the argument of each unit, then the output."""
        rows = [*(link.argument for link in self.links), self.row]
        return [sum([row.get(key, 0) * entry for key, entry in direction.items()]) for row in rows]

    def along(self, rates: Sequence[mpq]) -> mpq:
        """An upper bound on the derivative along the direction that has these rates.

        Give each unit any number t, and let v be the rate of a row plus the row applied to those. The derivative is
        v(output) + Σ adjoint × (slope × v(argument) − t), and t is chosen so that the bound on its summand is small.
        """
        tangents = dict.fromkeys(self.network.units, 0)
        total = rates[-1]
        for rate, (number, _, sources, (least, greatest), low, high) in zip(rates, self.links, strict=False):
            for key, weight in sources:
                rate += weight * tangents[key]
            tangents[number], offset = chord(least * rate, greatest * rate, low, high)
            total += offset + self.row.get(number, 0) * tangents[number]
        return total

    def sum_bound(self, enough: mpq) -> mpq:
        """A bound on Σ|g_j|, by a chord above each |g_j|. To get down to `enough` it tries both signs of a few."""
        chords = {key: chord(-SLOPE_STEPS, SLOPE_STEPS, self.lows[key], self.highs[key]) for key in self.inputs}
        rates = self.rates({key: slope for key, (slope, _) in chords.items()})
        gaps = sum(gap for _, gap in chords.values())
        column = cache(lambda key: self.rates({key: 1}))
        first = self.along(rates) + gaps
        cases = [(first, rates, gaps, sorted(chords, key=lambda key: -chords[key][1])[:MAX_SIGNS])]
        while cases:
            checkpoint()
            bound, rates, gaps, keys = cases.pop()
            if (excess := bound - enough * SLOPE_STEPS) > sum([chords[key][1] for key in keys]):
                return mpq(first, SLOPE_STEPS)
            if excess > 0:
                slope, gap = chords[keys[0]]
                for end in (-SLOPE_STEPS, SLOPE_STEPS) if slope > 0 else (SLOPE_STEPS, -SLOPE_STEPS):
                    turned = [rate + (end - slope) * entry for rate, entry in zip(rates, column(keys[0]), strict=True)]
                    cases.append((self.along(turned) + gaps - gap, turned, gaps - gap, keys[1:]))
        return min(mpq(first, SLOPE_STEPS), enough)


def is_within(gradients: Sequence[Gradient], norm: str, limit: mpq) -> bool:
    """Whether the matrix with these rows is shown to have at most this norm, or for the 2-norm this square."""
    first = gradients[0]
    ends = [gradient.ends for gradient in gradients]
    limit = whole(limit * first.network.scale ** (2 if norm == "2" else 1))
    looseness = sum((high - low) ** 2 for line in ends for low, high in line)
    if compare([[max(-low, high) if looseness else low for low, high in line] for line in ends], norm, limit) <= 0:
        return True
    if len(gradients) > 1:  # the norm of the middles plus the Frobenius norm of the radii, both doubled
        room = isqrt(4 * limit // 1) - isqrt(looseness // 1) - 1
        return norm == "2" and room > 0 and compare([list(map(sum, line)) for line in ends], norm, room**2) <= 0
    if norm == "inf":
        return bool(first.sum_bound(limit) <= limit)
    sides = list(zip(first.inputs, first.ends, strict=True))
    if norm == "2":  # by the chord above each square
        rates = first.rates({key: low + high for key, (low, high) in sides})
        return bool(first.along(rates) - sum(low * high for low, high in first.ends) <= limit)
    axes = [{key: sign} for key, (low, high) in sides for sign, end in ((-1, low), (1, high)) if sign * end > limit]
    return all(first.along(first.rates(axis)) <= limit for axis in axes)
