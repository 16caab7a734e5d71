"""The greatest value of some nodes on a box, by best-first interval branch and bound (Moore–Skelboe).

A box is bounded by the natural interval extension. Where the objective is continuous on it, the monotonicity test
shrinks it to a face and the mean-value form tightens the bound; elsewhere it is split into cases at the jumps. Values
at points raise the lower bound, and a box whose upper bound is below that is dropped.

The maximum is an essential one, so a value on a jump alone must not count. A box that meets no jump therefore gets
`constraints`: the ranges on it of the arguments that can jump. Its faces and points are evaluated within those ranges,
and so give limits from inside. Any other point counts with the least of its limits from all sides.
"""

import heapq
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import count
from random import Random

from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, Exhausted
from exactcomp.core.numbers import ONE, ZERO, to_float
from exactcomp.engines.enclosure.boxes import halves, inner_point, scattered_point, widest
from exactcomp.engines.enclosure.evaluation import Constraints, Evaluation
from exactcomp.engines.enclosure.float_queue import FloatQueue
from exactcomp.engines.enclosure.objective import NodeObjective, OpenBox
from exactcomp.engines.enclosure.tuning import (
    BOX_WORK,
    EXACT_WORK,
    FEW_JUMPS,
    FIRST_BITS,
    MAX_BITS,
    MAX_FLOATS,
    MAX_WAITING,
    MAX_WORK,
    POLE_WIDTH,
    SHORT_WORK,
)
from exactcomp.intervals.rational import INF, WHOLE_LINE, End, Interval, is_bounded, product, rounding


class BranchAndBound:
    """One search. At any time, `lower` and `upper` enclose the essential supremum.

    `least` is a lower bound known beforehand. Once `lower` exceeds it, it is reached or approached at `witness`.
    `extra_bound` is another upper bound on a box, asked for the whole box and wherever enclosures meet a pole.
    """

    def __init__(
        self,
        objectives: Sequence[NodeObjective],
        box: Box,
        budget: Budget,
        least: End = -INF,
        extra_bound: Callable[[Box], End] | None = None,
    ) -> None:
        self._extra_bound = extra_bound
        self.box = box
        self.budget = budget
        self.rounding = rounding(FIRST_BITS)
        self.lower: End = least
        self.witness: Point = inner_point(box)
        self._objectives = objectives
        self._best = objectives[0]
        self._rng = Random(0)
        self._settled: End = least
        """The highest bound of a box that is not halved any further."""
        self._waiting: list[tuple[End, int, OpenBox]] = []
        self._order = count(0, -1)
        self.work = 0
        self._scale = ZERO
        """The width of the first bounded enclosure, at most 1: the scale by which a value is near 0."""
        self._float_queues: dict[NodeObjective, FloatQueue] = {}
        self._suits_floats = FloatQueue.suits(box)
        for objective in objectives:
            self._examine(objective, box, None, INF)

    @property
    def upper(self) -> End:
        return max(self.lower, self._settled, self._open_upper())

    def _open_upper(self) -> End:
        in_floats = max((queue.upper for queue in self._float_queues.values()), default=-INF)
        return max(
            mpq(in_floats) if abs(in_floats) < INF else in_floats, -self._waiting[0][0] if self._waiting else -INF
        )

    @property
    def enough(self) -> End:
        """An upper bound that would meet the tolerance."""
        tolerance = self.budget.tolerance
        return self.lower * (1 + tolerance) if self.lower >= 0 else self.lower / (1 + tolerance)

    def run(self, name: str, most_work: int) -> None:
        """Search until the tolerance is met or the work is spent. A time limit replaces `MAX_WORK` as the cap."""
        allowed = most_work if self.budget.time_limit is None or most_work < MAX_WORK else INF
        reported = 0
        while (upper := self._open_upper()) > self.enough and self.work < allowed and not self._must_stop():
            # Here the tolerance looks out of reach, so only a little more work is allowed.
            if self._settled >= upper or self._is_near_zero():
                allowed = min(allowed, self.work + SHORT_WORK)
            try:
                self._branch(upper)
                if self.work > reported + SHORT_WORK:
                    reported = self.work
                    self._sample()
                    self.budget.report(f"{name}: between {to_float(self.lower):.7g} and {to_float(self.upper):.7g}")
            except Exhausted:
                self._settled = max(self._settled, upper)  # covers the boxes that were being halved
                return
        self._simplify_witness()

    def _branch(self, upper: End) -> None:
        """Halve the boxes that have the highest bound."""
        if self._waiting and -self._waiting[0][0] == upper:
            part = heapq.heappop(self._waiting)[2]
            for half in halves(part.box, part.axis):
                self._examine(part.objective, half, part.constraints, upper)
        else:
            self._step_in_floats(max(self._float_queues.values(), key=lambda queue: queue.upper))

    def _sample(self) -> None:
        """Try random points. Along a jump the upper bounds can stay high and hold the search where values are low."""
        until = self.work + SHORT_WORK // 50
        has_jumps = any(objective.value.jump_arguments for objective in self._float_queues)
        while self.work < until and (self._waiting or has_jumps):
            self.work += BOX_WORK
            objective = self._rng.choice(self._objectives)
            self._evaluate_at(objective, scattered_point(self.box, self._rng), None, self.lower)

    def _must_stop(self) -> bool:
        held = sum(queue.floats_held for queue in self._float_queues.values())
        return len(self._waiting) > MAX_WAITING or held > MAX_FLOATS or self.budget.expired

    def _step_in_floats(self, queue: FloatQueue) -> None:
        """Take one step in floats, and take back the boxes on which floats make no progress."""
        lower, point, returned, work = queue.step(self.lower, self.enough)
        self.work += work
        if lower > self.lower:
            self.lower = lower
            self.witness = point
            self._best = queue.objective
        for part, upper in returned:
            if (axis := widest(part.box, self.box, part.objective.value.inputs)) is None:
                self._examine(part.objective, part.box, part.constraints, upper)
            else:
                self.work += BOX_WORK
                heapq.heappush(self._waiting, (-upper, next(self._order), part._replace(axis=axis)))

    def _enqueue(self, part: OpenBox, upper: End, is_for_floats: bool) -> None:
        """Let a box wait, in floats if it is meant for them and they can hold it."""
        objective = part.objective
        if is_for_floats and self._suits_floats and objective.has_gradient and abs(upper) < 2**900:
            if objective not in self._float_queues:
                self._float_queues[objective] = FloatQueue(objective, self.box)
            if not self._float_queues[objective].is_limited_by_rounding:
                self._float_queues[objective].add(part, upper)
                return
        heapq.heappush(self._waiting, (-upper, next(self._order), part))

    def _is_near_zero(self) -> bool:
        """Whether the bounds lie close around 0, where a relative tolerance may never be met."""
        return bool(self.lower <= 0 <= self.upper <= self.lower + self.budget.tolerance * self._scale)

    def _examine(self, objective: NodeObjective, box: Box, constraints: Constraints | None, upper: End) -> None:
        """Bound the objective on a box, try a point of it, and keep the box if it may hold more."""
        run = objective.value.on(box, self.rounding, constraints)
        self.work += BOX_WORK + objective.value.cost
        if run.is_infeasible or (enclosure := run.values[objective.node]) is None:
            return
        if not self._scale and is_bounded(enclosure):
            self._scale = min(enclosure[1] - enclosure[0], ONE)
        if self._extra_bound and (run.has_pole or box is self.box):
            upper = min(upper, self._extra_bound(box))
            self.work = self.work + 2 * objective.value.cost
        if (upper := min(upper, enclosure[1])) <= self.lower:
            return
        axis = widest(box, self.box, objective.value.inputs)
        needs_cases = False
        if constraints is None and run.is_continuous:
            constraints = {
                source: run.values[source] for source in objective.value.jump_arguments if run.values[source]
            }
        if constraints is not None and run.is_continuous and objective.has_gradient:
            upper, box, axis = self._by_mean_value(objective, box, constraints, run, upper)
        else:
            cases = self._cases(objective, box, run)
            by_cases = max((self._in_case(objective, box, case) for case in cases), default=-INF)
            upper = min(upper, by_cases)
            # Floats cannot split into cases, so a box stays in rationals if that closed a third of its gap.
            needs_cases = 3 * by_cases < 2 * enclosure[1] + self.lower
            self._evaluate_at(objective, inner_point(box), constraints, upper)
        if upper <= self.lower:
            return
        if axis is None or ((upper == INF or run.has_pole) and self._is_tiny(box, axis)):
            self._settled = max(self._settled, upper)
        else:
            self._enqueue(OpenBox(objective, box, constraints, axis), upper, self.work > EXACT_WORK and not needs_cases)

    def _in_case(self, objective: NodeObjective, box: Box, case: Evaluation) -> End:
        """An upper bound where a case holds: also that of the case's own formula on the whole box."""
        upper = (case.values[objective.node] or (-INF, -INF))[1]
        if upper <= self.enough or (branch := objective.branch(case)) is None:
            return upper
        return min(upper, self._upper_of(branch, box))

    def _cases(self, objective: NodeObjective, box: Box, run: Evaluation) -> list[Evaluation]:
        """The cases at a few jumps, without those on a side of the knot that the argument does not reach."""
        if len(sources := dict(run.jumps)) > FEW_JUMPS:
            return [run]
        cases = objective.value.cases(box, run, 2**FEW_JUMPS)
        self.work += 2 * (len(cases) - 1) * objective.value.cost
        for source in sources.keys() - run.constraints.keys():
            negated, high = (self._upper_of(objective.signed(source, sign), box) for sign in (-ONE, ONE))
            if -negated < high:  # the argument's range, by the mean-value form
                sides = (case.constraints.get(source, WHOLE_LINE) for case in cases)
                cases = [
                    case for case, (a, b) in zip(cases, sides, strict=True) if a == b or (a < high and -negated < b)
                ]
        return cases

    def _upper_of(self, objective: NodeObjective, box: Box) -> End:
        """A bound on another objective, by the mean-value form; infinite unless it is continuous on the box."""
        run = objective.value.on(box, self.rounding)
        self.work += 2 * objective.value.cost
        if not run.is_continuous or run.values[objective.node] is None:
            return INF
        _, centre, gains = self._linearised(objective, box, run)
        at_centre = objective.value.at(centre, self.rounding).values[objective.node] or WHOLE_LINE
        return min(run.values[objective.node][1], self.rounding.shortened((ZERO, at_centre[1] + sum(gains)))[1])

    def _is_tiny(self, box: Box, axis: int) -> bool:
        return bool(box[axis][1] - box[axis][0] < POLE_WIDTH * min(self.box[axis][1] - self.box[axis][0], ONE))

    def _by_mean_value(
        self, objective: NodeObjective, box: Box, constraints: Constraints, run: Evaluation, upper: End
    ) -> tuple[End, Box, int | None]:
        """A better upper bound, the face of the box on which the maximum lies, and the axis to halve."""
        face, centre, gains = self._linearised(objective, box, run)
        if (value := self._evaluate_at(objective, centre, constraints, upper)) is not None:
            upper = min(upper, self.rounding.shortened((ZERO, value[1] + sum(gains)))[1])
        most = max(gains)
        return upper, face, widest(face, self.box, [axis for axis, gain in enumerate(gains) if gain == most])

    def _linearised(self, objective: NodeObjective, box: Box, run: Evaluation) -> tuple[Box, Point, list[End]]:
        """The face that holds the maximum, a centre on it, and the most that each input can add from there.

        An input whose derivative has one sign is fixed at an end: this is the monotonicity test. By the mean-value
        theorem, the value at the centre plus the sum of these *gains* bounds the objective on the box.
        """
        objective.slopes.resume(run)
        self.work += objective.slopes.cost
        slopes = [run.values[node] or WHOLE_LINE for node in objective.gradient]
        face = tuple(
            (high, high) if least >= 0 else (low, low) if most <= 0 else (low, high)
            for (low, high), (least, most) in zip(box, slopes, strict=True)
        )
        centre = tuple(_centre(side, slope) for side, slope in zip(face, slopes, strict=True))
        gains = [
            product(slope, (low - x, high - x))[1] for slope, (low, high), x in zip(slopes, face, centre, strict=True)
        ]
        return face, centre, gains

    def _evaluate_at(
        self, objective: NodeObjective, point: Point, constraints: Constraints | None, upper: End
    ) -> Interval | None:
        """The value at a point, which may raise the lower bound. Precision grows if rounding hides the answer."""
        while True:
            run = objective.value.at(point, self.rounding, constraints)
            self.work += objective.value.cost * self.rounding.bits // FIRST_BITS
            if run.is_infeasible or (value := run.values[objective.node]) is None:
                return None
            # A value counts only away from poles and, without constraints, from the edge of a function's domain.
            is_known = not run.has_pole and (constraints is not None or not any(run.values[n] for n in run.outside))
            if is_known and value[0] > self.lower:
                self.lower = value[0]
                self.witness = point
                self._best = objective
            width = value[1] - value[0]
            is_sharp = width <= self.budget.tolerance * abs(self.lower) / 16 or value[1] < self.lower
            if is_sharp or not run.is_continuous or not objective.has_gradient or self.rounding.bits >= MAX_BITS:
                return value if is_known else None
            # More bits would not help while the rounding is a small part of the gap that the box leaves.
            if 16 * width < upper - self.lower and upper > value[1]:
                return value if is_known else None
            self.rounding = rounding(2 * self.rounding.bits)

    def _simplify_witness(self) -> None:
        """Try short fractions near the witness: a maximum at 1/3 is then met exactly."""
        for denominator in (12, 1000):
            near = (
                mpq(Fraction(int(x.numerator), int(x.denominator)).limit_denominator(denominator)) for x in self.witness
            )
            point = tuple(min(max(x, low), high) for x, (low, high) in zip(near, self.box, strict=True))
            if point != self.witness and not self.budget.expired:
                self._evaluate_at(self._best, point, None, INF)


def _centre(side: Interval, slope: Interval) -> mpq:
    """Near Baumann's centre, from which the mean-value form gives its least upper bound."""
    low, high = side
    least, most = slope
    if low == high or not is_bounded(slope):
        return (low + high) / 2
    # Seventeenths, as a sawtooth sends every binary fraction to 0.
    return low + (high - low) * mpq(round(17 * most / (most - least)), 17)
