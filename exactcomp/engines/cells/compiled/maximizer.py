"""Branch and bound for a maximum. It halves inputs while that pays, and then splits any unit, however deep.

A subproblem is a box with a span and a range for each unit. Its `stage` says how it is divided: `bisection` halves its
box; if many units stay unstable and no record is kept, linear programs tighten their ranges once; then units are split
at breakpoints. Such a split only narrows a span, which `relaxation` turns into a constraint, so the argument need not
be affine.

The unit to split has the highest score from `relaxation`, weighted by its *pseudocosts*: the fall of the bound per unit
of score that its earlier splits have brought. A split at a tie, or with a side as thin as rounding errors, counts as a
*doubt*. After `MAX_DOUBTS` on one path, the subproblem goes to the search in rationals.
"""

from collections.abc import Iterator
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
from exactcomp.engines.cells.compiled.arrays import IMPROVED, LOGGED, STUCK, Net, float_below, point_of_box
from exactcomp.engines.cells.compiled.bisection import BOUND, MARGIN, VALUE, Boxes, explore
from exactcomp.engines.cells.compiled.crown import ERROR
from exactcomp.engines.cells.compiled.driver import CompiledSearch
from exactcomp.engines.cells.compiled.relaxation import (
    ADJOINT,
    ADJOINT_MAGNITUDE,
    ARGUMENT,
    MULTIPLIER,
    ROUNDING,
    SCORE,
    Relaxation,
)
from exactcomp.engines.cells.compiled.tuning import (
    INPUTS_A_UNIT,
    LATER_STEPS,
    MAX_DOUBTS,
    PLATEAU_SHARE,
    QUICK_SHARE,
    RANGE_PERIOD,
    ROOT_STEPS,
    ROUNDING_MARGIN,
    SLICE_SECONDS,
    TIGHT_TOLERANCE,
    TIGHTENED_UNITS,
    USUAL_TIES,
    WORK_A_SECOND,
)
from exactcomp.engines.cells.goals import Goal, WeakThreshold, at_point
from exactcomp.engines.cells.records import ORIGIN
from exactcomp.engines.cells.subdomain import Subdomain
from exactcomp.engines.cells.subtrees import (
    HALVING,
    SPLITTING,
    TIGHTENING,
    Subproblem,
    SubtreeSearch,
    exact_node_seconds,
)


class _OpenNode(NamedTuple):
    """A subproblem, with the score of its last cut if that was made in this call of `search`."""

    subproblem: Subproblem
    score: float = 0.0


class Maximizer(CompiledSearch):
    """Maximizes an output. `bisection` bounds and halves boxes, and units are split here, by pseudocost branching.

    Near the optimum the bound ties with the best value, and floats cannot prune. The primal and dual solutions of the
    linear program are then rebuilt in rationals, by `duality`. If that fails repeatedly, the exact search takes over.

    On a plateau every node ties, and boxes and splits on deep units cut each cell many times. So once ties abound, the
    search over polytopes runs beside this one, and whichever ends first ends both.
    """

    def __init__(self, circuit: CircuitOnBox, net: Net) -> None:
        super().__init__(circuit, net)
        self.size = len(circuit.box)
        self.count = len(circuit.units)
        self.relaxation, self.tableau = Relaxation.of(net, self.bounds)
        self.boxes = Boxes.of(net, len(self.bounds.owners))
        self.net_on_box = net._replace(box=net.box.copy())
        self.quantities = self.relaxation.quantities[:, self.size :]  # of the units, and then of the outputs
        # For each side of each unit: by how much its cuts have lowered bounds, and the scores that they had.
        self.gains = np.zeros((2, self.count))
        self.scores = np.zeros((2, self.count))
        self.samples = 0
        # The spans and ranges on the whole domain, which all goals share, by the stage that found them.
        self.root: dict[int, tuple[Floats, Floats]] = {}
        # For each goal with many ties, what the search over polytopes has left. It runs while `allowance` is positive,
        # which grows by the seconds spent in rationals and shrinks as that search runs.
        self.polytopes: dict[Goal, list[Subproblem]] = {}
        self.allowance = -USUAL_TIES * exact_node_seconds(circuit)

    def search(self, subproblem: Subproblem, until: float) -> list[Subproblem]:
        stack = [_OpenNode(subproblem)]
        left = list[Subproblem]()
        while stack:
            if self._ends_over_polytopes(subproblem.goal):
                return []
            node = stack.pop()
            if self.can_prune(node.subproblem.bound):
                continue
            if node.subproblem.doubts >= MAX_DOUBTS:
                self.allowance -= self.seconds
                left += SubtreeSearch.search(self, node.subproblem, until)
                self.allowance += self.seconds
            else:
                stack += self._visit(node, left, until)
            if self.seconds >= until and self.best is not None:
                break
        return left + [node.subproblem for node in stack]

    def _ends_over_polytopes(self, goal: Goal) -> bool:
        """Give the search over polytopes its share of the time, and say whether it has ended. No proof can use it."""
        if self.allowance > 0 and not (self.record and self.record.is_required):
            if self.record is not None:
                self.record.give_up()
            stack = self.polytopes.setdefault(goal, [Subproblem.of(Subdomain(self.circuit), goal)])
            share = PLATEAU_SHARE / self.size
            while stack and self.allowance > 0:
                before = self.seconds
                # It stays on the stack meanwhile, since a search can be abandoned.
                stack[-1:] = super().search(stack[-1], before + min(share * self.allowance, SLICE_SECONDS))
                self.allowance -= (self.seconds - before) / share
        return self.polytopes.get(goal) == []

    def _visit(self, node: _OpenNode, deferred: list[Subproblem], until: float) -> list[_OpenNode]:
        """Search below a node until an event, and return the nodes that replace it. One may be `deferred` instead."""
        subproblem = node.subproblem
        best = -inf if self.best is None else float_below(self.best.upper)
        event = self._explore(subproblem, best, until)
        bound, value, margin = self.boxes.results[[BOUND, VALUE, MARGIN]].tolist()
        self._update_pseudocosts(node, bound if event == STUCK else best)
        nodes = list(map(_OpenNode, self._waiting(subproblem)))
        if event not in (IMPROVED, STUCK):
            return nodes
        subproblem = subproblem._replace(
            bound=min(bound, subproblem.bound),
            spans=self.bounds.spans.copy(),
            ranges=self.bounds.ranges.copy(),
            ends=None if abs(self.boxes.current).min() == 1 else self.boxes.current.copy(),
            origin=int(self.log.nodes[self.log.counts[LOGGED] - 1, ORIGIN]),
        )
        if bound == inf:  # an overflow, which only the exact search can handle
            return [*nodes, _OpenNode(subproblem._replace(doubts=MAX_DOUBTS))]
        if is_improvement := value > max(best, self.guessed) + margin:
            self.guessed = value
            point = self._point(subproblem.circuit_within(self.circuit), 2**20)
            self.offer(at_point(self.circuit, subproblem.goal, point))
        if event == IMPROVED or self.can_prune(subproblem.bound):
            return nodes
        if bound > max(self._tied(best), value) + margin:
            unstable = np.count_nonzero(subproblem.spans[:, 0] < subproblem.spans[:, 1])
            if subproblem.stage == HALVING and self.record is None and unstable >= TIGHTENED_UNITS:
                return [*nodes, _OpenNode(subproblem._replace(stage=TIGHTENING))]
            return nodes + self._halves(subproblem, self._branching_unit(), is_tie=False)
        # The bound ties with a value that is attained, so floats can neither prune nor make progress.
        if is_improvement and node.score:
            deferred.append(subproblem)  # a better value is likely to turn up, and to save the work in rationals
            return nodes
        if (gaps := self._exact_gaps(subproblem)) is None:
            return nodes
        unit = max(gaps, key=gaps.__getitem__, default=self._branching_unit())
        return nodes + self._halves(subproblem, unit, is_tie=True)

    def _explore(self, subproblem: Subproblem, best: float, until: float) -> int:
        """Load a subproblem, and run the kernel. At the root it visits one node, and shares the ranges among goals."""
        boxes = self.boxes
        is_root = subproblem.ends is None and len(subproblem.cuts) == self.circuit.constraint_count
        steps = self._steps(subproblem)
        if is_root and subproblem.stage in self.root:
            boxes.spans[0], boxes.ranges[0] = self.root[subproblem.stage]
            steps = -1
        else:
            boxes.spans[0] = subproblem.spans
            boxes.ranges[0] = (-inf, inf) if subproblem.ranges is None else subproblem.ranges
        boxes.ends[0] = (-1, 1) if subproblem.ends is None else subproblem.ends
        boxes.bounds[0] = -float_below(-subproblem.bound)
        boxes.origins[0] = subproblem.origin
        boxes.waiting[0] = 1
        self.relaxation.is_cut[:] = False
        self.relaxation.is_cut[subproblem.cuts[:, 0]] = True
        outputs = subproblem.goal.outputs
        rows = np.array([(self.count + row, self.can_prune(self.circuit.outputs[row].constant)) for row in outputs])
        state = self.net_on_box, self.bounds, self.relaxation, self.tableau, boxes, self.log
        limit = 0.0 if is_root else (until - self.seconds) * WORK_A_SECOND
        options = best, max(best, self.guessed), self._tied(best), steps, subproblem.stage == HALVING, limit
        event = self._run(explore, *state, rows, *options)
        if is_root:
            self.root[subproblem.stage] = self.bounds.spans.copy(), self.bounds.ranges.copy()
        return event

    def _tied(self, best: float) -> float:
        """The level at which an exact bound would prune. A bound equal to a weak threshold does not."""
        return -inf if isinstance(self.best, WeakThreshold) else best

    def _steps(self, subproblem: Subproblem) -> int:
        """The effort to spend on ranges, as `propagate` takes it. A proof cannot repeat what simplex steps find."""
        if subproblem.stage != SPLITTING:
            return ROOT_STEPS if subproblem.stage == TIGHTENING else 0
        if len(subproblem.cuts) % RANGE_PERIOD or self.size >= INPUTS_A_UNIT * self.count:
            return -1
        return LATER_STEPS if self.record is None else 0

    def _waiting(self, parent: Subproblem) -> Iterator[Subproblem]:
        """The boxes that the kernel has left on its stack."""
        boxes = self.boxes
        for place in range(boxes.waiting[0]):
            yield parent._replace(
                bound=float(boxes.bounds[place]),
                spans=boxes.spans[place].copy(),
                ranges=boxes.ranges[place].copy(),
                ends=boxes.ends[place].copy(),
                origin=int(boxes.origins[place]),
            )

    def _update_pseudocosts(self, node: _OpenNode, bound: float) -> None:
        """Record by how much a node's last cut lowered the bound, beside the score that predicted it."""
        if 0 < node.score < inf and -inf < bound < node.subproblem.bound < inf:
            unit, _, side = node.subproblem.cuts[-1].tolist()
            self.gains[int(side > 0), unit] += float(node.subproblem.bound) - bound
            self.scores[int(side > 0), unit] += node.score
            self.samples += 1

    def _branching_unit(self) -> int:
        """The unit with the highest score, times the geometric mean of the pseudocosts of its two sides."""
        scores = self.quantities[SCORE, : self.count]
        if not self.samples:
            return int(scores.argmax())
        with np.errstate(all="ignore"):
            # The mean over all samples acts as a prior for the units that have few of their own.
            gains = self.gains + self.gains.sum() / self.samples
            pseudocosts = gains / (self.scores + self.scores.sum() / self.samples)
            return int((scores * np.sqrt(pseudocosts).prod(axis=0)).argmax())

    def _halves(self, subproblem: Subproblem, unit: int, *, is_tie: bool) -> list[_OpenNode]:
        """Split on a unit. The side that holds the linear program's solution comes last, and so is searched first.

        If the unit is stable there is nothing to split, and the subproblem is marked for the exact search.
        """
        first, last = subproblem.spans[unit].tolist()
        if first == last:
            return [_OpenNode(subproblem._replace(doubts=MAX_DOUBTS))]
        knot = (first + last - 1) // 2
        level = self.net.tables[self.net.table_starts[unit] + knot, 2]
        thinner_side = min(level - self.bounds.ranges[unit, 0], self.bounds.ranges[unit, 1] - level)
        is_thin = thinner_side < ROUNDING_MARGIN * self.bounds.rows[unit, ERROR]
        subproblem = subproblem._replace(doubts=subproblem.doubts + bool(is_tie or is_thin), stage=SPLITTING)
        origin = 0 if self.record is None else self.record.split_last(unit, knot)
        sides = (-1, 1) if self.quantities[ARGUMENT, unit] > level else (1, -1)
        halves = (subproblem.half(unit, knot, side)._replace(origin=origin + (side > 0)) for side in sides)
        return [_OpenNode(half, self.quantities[SCORE, unit]) for half in halves]

    def _point(self, circuit: CircuitOnBox, grid: int) -> Point:
        """The solution of the linear program, on a grid."""
        return point_of_box(circuit.box, np.nan_to_num(self.tableau.values[: self.size]).clip(-1, 1), grid)

    def _exact_gaps(self, subproblem: Subproblem) -> dict[int, mpq] | None:
        """Offer the linear program's solution, and bound the subproblem, both in rationals.

        None if that prunes it. Else, for each unstable unit, how far its term of the bound is from that at a
        breakpoint.
        """
        checkpoint()
        circuit = subproblem.circuit_within(self.circuit)
        output = self.circuit.outputs[subproblem.goal.outputs[0]]
        spans = subproblem.spans.tolist()
        is_flat = self.can_prune(duality.affine_bound(circuit, output, spans))
        seconds = exact_node_seconds(self.circuit) * (QUICK_SHARE if is_flat else 1)
        self.seconds += seconds
        self.allowance += seconds
        if is_flat:
            return None
        ranges = self.bounds.ranges
        self.offer(at_point(self.circuit, subproblem.goal, self._vertex(circuit, ranges)))
        multipliers = self._multipliers(subproblem.goal, spans, ranges)
        bound, gaps = duality.dual_bound(circuit, output, multipliers, spans, ranges.tolist())
        if not self.can_prune(bound):
            return gaps
        if self.record is not None:
            self.record.ties[self.record.count - 1] = multipliers
        return None

    def _vertex(self, circuit: CircuitOnBox, ranges: Floats) -> Point:
        """The exact vertex that the solution approximates: arguments that are close to a breakpoint are put on it."""
        knots = {}
        for index, unit in enumerate(self.circuit.units):
            start = self.net.table_starts[index]
            exact = unit.function.lists.knots
            distances = abs(self.net.tables[start : start + len(exact), 2] - self.quantities[ARGUMENT, index])
            tolerance = TIGHT_TOLERANCE * abs(ranges[index]).max() + ROUNDING_MARGIN * self.bounds.rows[index, ERROR]
            if distances.min() <= tolerance:
                knots[index] = exact[distances.argmin()]
        return duality.exact_vertex(circuit, self._point(circuit, 2**36), knots)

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
