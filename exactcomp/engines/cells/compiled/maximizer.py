"""Branch and bound for a maximum over many inputs. Any unit may be split, also one whose argument is not yet affine."""

from math import inf
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.box import Point
from exactcomp.core.budget import checkpoint
from exactcomp.core.numbers import ZERO
from exactcomp.core.table import Floats
from exactcomp.engines.cells import duality
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled.arrays import Net, float_below, point_of_box, run_watched
from exactcomp.engines.cells.compiled.climbing import Climber
from exactcomp.engines.cells.compiled.relaxation import (
    ADJOINT,
    ARGUMENT,
    MULTIPLIER,
    NOISE,
    SCORE,
    SIZE,
    Relaxation,
    relax,
)
from exactcomp.engines.cells.goals import Goal, at_point
from exactcomp.engines.cells.subtrees import Subproblem, exact_node_seconds

WORK_A_SECOND = 7e9
# The most simplex steps for the range of an argument: at the root, and at every third depth. Between, ranges are kept.
ROOT_STEPS = 50
LATER_STEPS = 8
RANGE_PERIOD = 3
# With this many times more inputs than units, a few cuts hardly narrow any range.
FAR_MORE = 16
# Floats count as equal within this relative distance, or within this many times their error bound.
CLOSE = 1e-9
NOISE_MARGIN = 1e3
# After so many splits that floats could not judge, the exact walk takes over.
MAX_DOUBTS = 8


class _Branch(NamedTuple):
    region: Subproblem
    ranges: Floats
    score: float = 0.0  # of its last cut, if that was made in this slice


class Maximizer(Climber):
    """An explorer for a value. Where a bound meets the best value, both are worked out again in rationals."""

    def __init__(self, circuit: CircuitOnBox, net: Net) -> None:
        super().__init__(circuit, net)
        self.size = len(circuit.box)
        count = len(circuit.units)
        self.relaxation, self.tableau = Relaxation.of(net)
        self.facts = self.relaxation.facts[:, self.size :]  # of the units, and then of the outputs
        # For each side of each unit: by how much its cuts have lowered bounds, and the scores that they had.
        self.falls = np.zeros((2, count))
        self.scores = np.zeros((2, count))
        self.samples = 0
        self.relaxation.spans[:] = [(0, len(unit.function.lists.knots)) for unit in circuit.units]
        self.relaxation.ranges[:] = -inf, inf
        run_watched(net, self.tableau.work, relax, net, self.relaxation, self.tableau, count, inf, ROOT_STEPS)
        self.ranges = self.relaxation.ranges.copy()

    def search(self, region: Subproblem, until: float) -> list[Subproblem]:
        stack = [_Branch(region, self.ranges)]
        left = list[Subproblem]()
        while stack:
            branch = stack.pop()
            if self.can_prune(branch.region.bound):
                continue
            if branch.region.doubts >= MAX_DOUBTS:
                left += super().search(branch.region, until)
            else:
                stack += self._visit(branch, left)
            if self.seconds >= until and self.best is not None:
                break
        return left + [branch.region for branch in stack]

    def _visit(self, branch: _Branch, later: list[Subproblem]) -> list[_Branch]:
        """What is left of a branch after bounding it. It may instead be put off until `later`."""
        is_first = branch.ranges is self.ranges
        best = -inf if self.best is None else float_below(self.best.upper)
        row = len(self.ranges) + branch.region.goal.outputs[0]
        is_due = is_first or len(branch.region.cuts) % RANGE_PERIOD == 0
        steps = LATER_STEPS if is_due and self.size < FAR_MORE * len(self.ranges) else -1
        bound, value = self._relax(branch, row, best, steps)
        self._learn(branch, max(bound, best))
        if bound <= best:
            return []
        region = branch.region._replace(spans=self.relaxation.spans.copy())
        ranges = self.relaxation.ranges.copy()
        if bound == inf:
            return [_Branch(region._replace(doubts=MAX_DOUBTS), ranges)]
        region = region._replace(bound=min(bound, region.bound))
        margin = NOISE_MARGIN * self.facts[NOISE, row]
        if is_record := value > max(best, self.guessed) + margin:
            self.guessed = value
            self.offer(at_point(self.circuit, region.goal, self._point(2**20)))
        if bound > max(best, value) + margin:
            return self._halves(region, ranges, self._most_promising(), is_tie=False)
        if is_record and not is_first:
            later.append(region)  # a better value is likely to turn up, and to save the work in rationals
            return []
        if (dips := self._dips(region, ranges)) is None:
            return []
        unit = max(dips, key=dips.__getitem__, default=self._most_promising())
        return self._halves(region, ranges, unit, is_tie=True)

    def _relax(self, branch: _Branch, row: int, best: float, steps: int) -> tuple[float, float]:
        lp = self.relaxation
        self.tableau.work[0] = 0
        lp.spans[:] = branch.region.spans
        lp.ranges[:] = branch.ranges
        lp.is_cut[:] = False
        lp.is_cut[branch.region.cuts[:, 0]] = True
        bound, value = run_watched(self.net, self.tableau.work, relax, self.net, lp, self.tableau, row, best, steps)
        self.nodes += 1
        self.seconds += 6e-5 + float(self.tableau.work[0]) / WORK_A_SECOND
        return bound, value

    def _learn(self, branch: _Branch, bound: float) -> None:
        if 0 < branch.score < inf and -inf < bound < branch.region.bound < inf:
            unit, _, side = branch.region.cuts[-1].tolist()
            self.falls[int(side > 0), unit] += float(branch.region.bound) - bound
            self.scores[int(side > 0), unit] += branch.score
            self.samples += 1

    def _most_promising(self) -> int:
        """The unit with the highest score, weighed by how well both sides of its earlier cuts lived up to theirs."""
        scores = self.facts[SCORE, : len(self.ranges)]
        if not self.samples:
            return int(scores.argmax())
        with np.errstate(all="ignore"):
            yields = (self.falls + self.falls.sum() / self.samples) / (self.scores + self.scores.sum() / self.samples)
            return int((scores * np.sqrt(yields).prod(axis=0)).argmax())

    def _halves(self, region: Subproblem, ranges: Floats, unit: int, *, is_tie: bool) -> list[_Branch]:
        """The side with the solution of the linear program comes last. With nothing to split, the exact walk's turn."""
        first, last = region.spans[unit].tolist()
        if first == last:
            return [_Branch(region._replace(doubts=MAX_DOUBTS), ranges)]
        knot = (first + last - 1) // 2
        level = self.net.tables[self.net.table_starts[unit] + knot, 2]
        is_sliver = min(level - ranges[unit, 0], ranges[unit, 1] - level) < NOISE_MARGIN * self.facts[NOISE, unit]
        region = region._replace(doubts=region.doubts + bool(is_tie or is_sliver))
        sides = (-1, 1) if self.facts[ARGUMENT, unit] > level else (1, -1)
        return [_Branch(region.half(unit, knot, side), ranges, self.facts[SCORE, unit]) for side in sides]

    def _point(self, grid: int) -> Point:
        """The solution of the linear program, on a grid."""
        return point_of_box(self.circuit.box, np.nan_to_num(self.tableau.values[: self.size]).clip(-1, 1), grid)

    def _dips(self, region: Subproblem, ranges: Floats) -> dict[int, mpq] | None:
        """Offer the exact solution of the linear program. None if the region is then beaten; else see `dual_bound`."""
        checkpoint()
        self.seconds += exact_node_seconds(self.circuit)
        self.offer(at_point(self.circuit, region.goal, self._vertex(ranges)))
        output = self.circuit.outputs[region.goal.outputs[0]]
        spans = region.spans.tolist()
        multipliers = self._multipliers(region.goal, spans, ranges)
        bound, dips = duality.dual_bound(self.circuit, output, multipliers, spans, ranges.tolist())
        return None if self.can_prune(bound) else dips

    def _vertex(self, ranges: Floats) -> Point:
        knots = {}
        for index, unit in enumerate(self.circuit.units):
            start = self.net.table_starts[index]
            misses = abs(
                self.net.tables[start : start + len(unit.function.lists.knots), 2] - self.facts[ARGUMENT, index]
            )
            if misses.min() <= CLOSE * abs(ranges[index]).max() + NOISE_MARGIN * self.facts[NOISE, index]:
                knots[index] = unit.function.lists.knots[misses.argmin()]
        return duality.exact_vertex(self.circuit, self._point(2**36), knots)

    def _multipliers(self, goal: Goal, spans: list[list[int]], ranges: Floats) -> list[mpq]:
        """The exact multipliers that share with the floats which terms are flat, and which adjoints are 0."""
        adjoints, sizes = self.relaxation.facts[[ADJOINT, SIZE], : self.size + len(spans)]
        noise = self.facts[NOISE, len(spans) + goal.outputs[0]]
        slopes = [ZERO] * len(spans)
        loose = {}
        for index, (first, last) in enumerate(spans):
            start = self.net.table_starts[index]
            multiplier = self.facts[MULTIPLIER, index]
            if abs(multiplier) * abs(ranges[index]).max() <= noise:
                continue
            rates = self.net.tables[start + first : start + last + 1, 0]
            misses = abs(adjoints[self.size + index] * rates - multiplier)
            if misses.min() <= CLOSE * sizes[self.size + index] * abs(rates).max():
                slopes[index] = self.circuit.units[index].function.lists.slopes[first + misses.argmin()]
            else:
                loose[index] = mpq(float(multiplier))
        balanced = np.flatnonzero((abs(adjoints) <= CLOSE * sizes) & (sizes > 0)).tolist()
        return duality.exact_multipliers(self.circuit, self.circuit.outputs[goal.outputs[0]], slopes, loose, balanced)
