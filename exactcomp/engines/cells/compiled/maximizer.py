"""Branch and bound for a maximum over many inputs. Any unit may be split, even if its argument is not affine."""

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
from exactcomp.engines.cells.compiled.local_search import FloatSearch
from exactcomp.engines.cells.compiled.relaxation import (
    ADJOINT,
    ADJOINT_MAGNITUDE,
    ARGUMENT,
    MULTIPLIER,
    ROUNDING,
    SCORE,
    Relaxation,
    relax,
)
from exactcomp.engines.cells.compiled.tuning import (
    INPUTS_A_UNIT,
    LATER_STEPS,
    LP_CALL_SECONDS,
    LP_WORK_A_SECOND,
    MAX_DOUBTS,
    RANGE_PERIOD,
    ROOT_STEPS,
    ROUNDING_MARGIN,
    TIGHT_TOLERANCE,
)
from exactcomp.engines.cells.goals import Goal, at_point
from exactcomp.engines.cells.subtrees import Subproblem, exact_node_seconds


class _OpenNode(NamedTuple):
    """A subproblem, with the ranges of the arguments at its parent."""

    subproblem: Subproblem
    ranges: Floats
    score: float = 0.0  # of its last cut, if that was made in this call of `search`


class Maximizer(FloatSearch):
    """Maximizes an output with bounds from `relaxation`, and with pseudocost branching.

    Near the optimum the bound ties with the best value, and floats cannot prune. The primal and dual solutions of the
    linear program are then rebuilt in rationals, by `duality`. If that fails repeatedly, the exact search takes over.
    """

    def __init__(self, circuit: CircuitOnBox, net: Net) -> None:
        super().__init__(circuit, net)
        self.size = len(circuit.box)
        count = len(circuit.units)
        self.relaxation, self.tableau = Relaxation.of(net)
        self.quantities = self.relaxation.quantities[:, self.size :]  # of the units, and then of the outputs
        # For each side of each unit: by how much its cuts have lowered bounds, and the scores that they had.
        self.gains = np.zeros((2, count))
        self.scores = np.zeros((2, count))
        self.samples = 0
        self.relaxation.spans[:] = [(0, len(unit.function.lists.knots)) for unit in circuit.units]
        self.relaxation.ranges[:] = -inf, inf
        run_watched(net, self.tableau.work, relax, net, self.relaxation, self.tableau, count, inf, ROOT_STEPS)
        self.ranges = self.relaxation.ranges.copy()

    def search(self, subproblem: Subproblem, until: float) -> list[Subproblem]:
        stack = [_OpenNode(subproblem, self.ranges)]
        left = list[Subproblem]()
        while stack:
            node = stack.pop()
            if self.can_prune(node.subproblem.bound):
                continue
            if node.subproblem.doubts >= MAX_DOUBTS:
                left += super().search(node.subproblem, until)
            else:
                stack += self._visit(node, left)
            if self.seconds >= until and self.best is not None:
                break
        return left + [node.subproblem for node in stack]

    def _visit(self, node: _OpenNode, deferred: list[Subproblem]) -> list[_OpenNode]:
        """Bound a node, and return the nodes that replace it. It may instead be put on the `deferred` list."""
        is_root = node.ranges is self.ranges
        best = -inf if self.best is None else float_below(self.best.upper)
        row = len(self.ranges) + node.subproblem.goal.outputs[0]
        tightens = is_root or len(node.subproblem.cuts) % RANGE_PERIOD == 0
        steps = LATER_STEPS if tightens and self.size < INPUTS_A_UNIT * len(self.ranges) else -1
        bound, value = self._relax(node, row, best, steps)
        self._update_pseudocosts(node, max(bound, best))
        if bound <= best:
            return []
        subproblem = node.subproblem._replace(spans=self.relaxation.spans.copy())
        ranges = self.relaxation.ranges.copy()
        if bound == inf:  # an overflow, which only the exact search can handle
            return [_OpenNode(subproblem._replace(doubts=MAX_DOUBTS), ranges)]
        subproblem = subproblem._replace(bound=min(bound, subproblem.bound))
        margin = ROUNDING_MARGIN * self.quantities[ROUNDING, row]
        if is_improvement := value > max(best, self.guessed) + margin:
            self.guessed = value
            self.offer(at_point(self.circuit, subproblem.goal, self._point(2**20)))
        if bound > max(best, value) + margin:
            return self._halves(subproblem, ranges, self._branching_unit(), is_tie=False)
        # The bound ties with a value that is attained, so floats can neither prune nor make progress.
        if is_improvement and not is_root:
            deferred.append(subproblem)  # a better value is likely to turn up, and to save the work in rationals
            return []
        if (gaps := self._exact_gaps(subproblem, ranges)) is None:
            return []
        unit = max(gaps, key=gaps.__getitem__, default=self._branching_unit())
        return self._halves(subproblem, ranges, unit, is_tie=True)

    def _relax(self, node: _OpenNode, row: int, best: float, steps: int) -> tuple[float, float]:
        """Load a node into the relaxation, and return what `relax` gives."""
        lp = self.relaxation
        self.tableau.work[0] = 0
        lp.spans[:] = node.subproblem.spans
        lp.ranges[:] = node.ranges
        lp.is_cut[:] = False
        lp.is_cut[node.subproblem.cuts[:, 0]] = True
        bound, value = run_watched(self.net, self.tableau.work, relax, self.net, lp, self.tableau, row, best, steps)
        self.nodes += 1
        self.seconds += LP_CALL_SECONDS + float(self.tableau.work[0]) / LP_WORK_A_SECOND
        return bound, value

    def _update_pseudocosts(self, node: _OpenNode, bound: float) -> None:
        """Record by how much a node's last cut lowered the bound, beside the score that predicted it."""
        if 0 < node.score < inf and -inf < bound < node.subproblem.bound < inf:
            unit, _, side = node.subproblem.cuts[-1].tolist()
            self.gains[int(side > 0), unit] += float(node.subproblem.bound) - bound
            self.scores[int(side > 0), unit] += node.score
            self.samples += 1

    def _branching_unit(self) -> int:
        """The unit with the highest score, times the geometric mean of the pseudocosts of its two sides."""
        scores = self.quantities[SCORE, : len(self.ranges)]
        if not self.samples:
            return int(scores.argmax())
        with np.errstate(all="ignore"):
            # The mean over all samples acts as a prior for the units that have few of their own.
            gains = self.gains + self.gains.sum() / self.samples
            pseudocosts = gains / (self.scores + self.scores.sum() / self.samples)
            return int((scores * np.sqrt(pseudocosts).prod(axis=0)).argmax())

    def _halves(self, subproblem: Subproblem, ranges: Floats, unit: int, *, is_tie: bool) -> list[_OpenNode]:
        """Split on a unit. The side that holds the linear program's solution comes last, and so is searched first.

        If the unit is stable there is nothing to split, and the subproblem is marked for the exact search.
        """
        first, last = subproblem.spans[unit].tolist()
        if first == last:
            return [_OpenNode(subproblem._replace(doubts=MAX_DOUBTS), ranges)]
        knot = (first + last - 1) // 2
        level = self.net.tables[self.net.table_starts[unit] + knot, 2]
        thinner_side = min(level - ranges[unit, 0], ranges[unit, 1] - level)
        is_thin = thinner_side < ROUNDING_MARGIN * self.quantities[ROUNDING, unit]
        subproblem = subproblem._replace(doubts=subproblem.doubts + bool(is_tie or is_thin))
        sides = (-1, 1) if self.quantities[ARGUMENT, unit] > level else (1, -1)
        return [_OpenNode(subproblem.half(unit, knot, side), ranges, self.quantities[SCORE, unit]) for side in sides]

    def _point(self, grid: int) -> Point:
        """The solution of the linear program, on a grid."""
        return point_of_box(self.circuit.box, np.nan_to_num(self.tableau.values[: self.size]).clip(-1, 1), grid)

    def _exact_gaps(self, subproblem: Subproblem, ranges: Floats) -> dict[int, mpq] | None:
        """Offer the linear program's solution, and bound the subproblem, both in rationals.

        None if that prunes it. Else, for each unstable unit, how far its term of the bound is from that at a
        breakpoint.
        """
        checkpoint()
        self.seconds += exact_node_seconds(self.circuit)
        self.offer(at_point(self.circuit, subproblem.goal, self._vertex(ranges)))
        output = self.circuit.outputs[subproblem.goal.outputs[0]]
        spans = subproblem.spans.tolist()
        multipliers = self._multipliers(subproblem.goal, spans, ranges)
        bound, gaps = duality.dual_bound(self.circuit, output, multipliers, spans, ranges.tolist())
        return None if self.can_prune(bound) else gaps

    def _vertex(self, ranges: Floats) -> Point:
        """The exact vertex that the solution approximates: arguments that are close to a breakpoint are put on it."""
        knots = {}
        for index, unit in enumerate(self.circuit.units):
            start = self.net.table_starts[index]
            exact = unit.function.lists.knots
            distances = abs(self.net.tables[start : start + len(exact), 2] - self.quantities[ARGUMENT, index])
            tolerance = TIGHT_TOLERANCE * abs(ranges[index]).max() + ROUNDING_MARGIN * self.quantities[ROUNDING, index]
            if distances.min() <= tolerance:
                knots[index] = exact[distances.argmin()]
        return duality.exact_vertex(self.circuit, self._point(2**36), knots)

    def _multipliers(self, goal: Goal, spans: list[list[int]], ranges: Floats) -> list[mpq]:
        """The exact multipliers that those in floats approximate, found by complementary slackness.

        A multiplier that is nearly adjoint × the slope of a piece is made exactly that. The other, `loose` ones are
        solved for, so that the adjoints that are nearly 0 become 0.
        """
        adjoints, magnitudes = self.relaxation.quantities[[ADJOINT, ADJOINT_MAGNITUDE], : self.size + len(spans)]
        rounding = self.quantities[ROUNDING, len(spans) + goal.outputs[0]]
        slopes = [ZERO] * len(spans)
        loose = {}
        for index, (first, last) in enumerate(spans):
            start = self.net.table_starts[index]
            multiplier = self.quantities[MULTIPLIER, index]
            if abs(multiplier) * abs(ranges[index]).max() <= rounding:
                continue
            rates = self.net.tables[start + first : start + last + 1, 0]
            distances = abs(adjoints[self.size + index] * rates - multiplier)
            if distances.min() <= TIGHT_TOLERANCE * magnitudes[self.size + index] * abs(rates).max():
                slopes[index] = self.circuit.units[index].function.lists.slopes[first + distances.argmin()]
            else:
                loose[index] = mpq(float(multiplier))
        balanced = np.flatnonzero((abs(adjoints) <= TIGHT_TOLERANCE * magnitudes) & (magnitudes > 0)).tolist()
        return duality.exact_multipliers(self.circuit, self.circuit.outputs[goal.outputs[0]], slopes, loose, balanced)
