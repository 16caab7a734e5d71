"""The greatest value of some nodes on a box, by best-first bisection."""

import heapq
from collections.abc import Sequence
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ONE, ZERO, to_float
from exactcomp.engines.enclosure.boxes import halves, inner_point, widest
from exactcomp.engines.enclosure.derivatives import gradient
from exactcomp.engines.enclosure.evaluation import FIRST_BITS, Evaluator, Limits, Run
from exactcomp.engines.enclosure.intervals import INF, WHOLE_LINE, End, Interval, is_bounded, product, rounding
from exactcomp.engines.enclosure.tape import Tape

# Work is counted in terms of sums, about a microsecond each. With a time limit, only time and memory end a search.
MAX_WORK = 12_000_000
MAX_WAITING = 300_000
# What is still spent once the relative tolerance looks out of reach: near a value of 0, or beside a pole.
LAST_WORK = 300_000
MAX_BITS = 2560
MAX_CASES = 8
POLE_WIDTH = mpq(1, 2**64)


class Objective:
    """A node to maximise, with what it takes to enclose it and its gradient."""

    def __init__(self, tape: Tape, node: int) -> None:
        self.node, self.value = node, Evaluator(tape, [node])
        self.has_gradient = tape.nodes[node].kind != "spectral"
        self.gradient = gradient(tape, node) if self.has_gradient else []
        self.slopes = Evaluator(tape, self.gradient, self.value.needed)


class _Part(NamedTuple):
    """A box that waits to be halved along `axis`. With `limits` it has no jump, and may have shrunk to a face."""

    objective: Objective
    box: Box
    limits: Limits | None
    axis: int


class Search:
    """`lower` is reached or approached at `witness`, and `upper` holds almost everywhere, at any time."""

    def __init__(self, objectives: Sequence[Objective], box: Box, budget: Budget, least: End = -INF) -> None:
        self.box, self.budget, self.rounding = box, budget, rounding(FIRST_BITS)
        self.lower: End = least
        self.witness: Point = inner_point(box)
        self._best = objectives[0]
        self._settled: End = least
        self._waiting: list[tuple[End, int, _Part]] = []
        self._order = count(0, -1)
        self._work = 0
        self._size = ZERO
        for objective in objectives:
            self._examine(objective, box, None, INF)

    @property
    def upper(self) -> End:
        return max(self.lower, self._settled, -self._waiting[0][0] if self._waiting else -INF)

    def run(self, name: str, most_work: int = MAX_WORK) -> None:
        allowed = most_work if self.budget.time_limit is None or most_work < MAX_WORK else INF
        for step in count(1):
            if self._is_done() or self._work > allowed or len(self._waiting) > MAX_WAITING or self.budget.expired:
                break
            if self._settled == INF or self._is_near_zero():
                allowed = min(allowed, self._work + LAST_WORK)
            key, _, (objective, box, limits, axis) = heapq.heappop(self._waiting)
            for half in halves(box, axis):
                self._examine(objective, half, limits, -key)
            if step % 64 == 0:
                self.budget.report(f"{name}: between {to_float(self.lower):.7g} and {to_float(self.upper):.7g}")
        self._simplify_witness()

    def _is_done(self) -> bool:
        if not self._waiting:
            return True
        lower, upper = self.lower, -self._waiting[0][0]
        return lower > -INF and bool(upper - lower <= self.budget.tolerance * min(abs(lower), abs(upper)))

    def _is_near_zero(self) -> bool:
        return bool(self.lower <= 0 <= self.upper <= self.lower + self.budget.tolerance * self._size)

    def _examine(self, objective: Objective, box: Box, limits: Limits | None, upper: End) -> None:
        """Bound the objective on a box, try a point of it, and keep the box if it may hold more."""
        run = objective.value.on(box, self.rounding, limits)
        self._work += 60 + objective.value.cost
        if run.is_impossible or (enclosure := run.values[objective.node]) is None:
            return
        if not self._size and is_bounded(enclosure):
            self._size = min(enclosure[1] - enclosure[0], ONE)
        if (upper := min(upper, enclosure[1])) <= self.lower:
            return
        axis = widest(box, self.box, objective.value.inputs)
        if limits is None and run.is_continuous:
            limits = {source: run.values[source] for source in objective.value.switches if run.values[source]}
        if limits is not None and run.is_continuous and objective.has_gradient:
            upper, box, axis = self._by_mean_value(objective, box, limits, run, upper)
        else:
            cases = objective.value.cases(box, run, MAX_CASES if len(run.jumps) <= MAX_CASES else 1)
            self._work += 2 * (len(cases) - 1) * objective.value.cost
            upper = min(upper, max(((case.values[objective.node] or (0, -INF))[1] for case in cases), default=-INF))
            self._try(objective, inner_point(box), limits, upper)
        if upper <= self.lower:
            return
        if axis is None or (upper == INF and self._is_tiny(box, axis)):
            self._settled = max(self._settled, upper)
        else:
            heapq.heappush(self._waiting, (-upper, next(self._order), _Part(objective, box, limits, axis)))

    def _is_tiny(self, box: Box, axis: int) -> bool:
        return bool(box[axis][1] - box[axis][0] < POLE_WIDTH * min(self.box[axis][1] - self.box[axis][0], ONE))

    def _by_mean_value(
        self, objective: Objective, box: Box, limits: Limits, run: Run, upper: End
    ) -> tuple[End, Box, int | None]:
        """A better upper bound, the face of the box on which the maximum lies, and the axis to halve."""
        objective.slopes.resume(run)
        self._work += objective.slopes.cost
        slopes = [run.values[node] or WHOLE_LINE for node in objective.gradient]
        face = tuple(
            (high, high) if least >= 0 else (low, low) if most <= 0 else (low, high)
            for (low, high), (least, most) in zip(box, slopes, strict=True)
        )
        centre = tuple(_centre(side, slope) for side, slope in zip(face, slopes, strict=True))
        gains = [
            product(slope, (low - x, high - x))[1] for slope, (low, high), x in zip(slopes, face, centre, strict=True)
        ]
        if (value := self._try(objective, centre, limits, upper)) is not None:
            upper = min(upper, self.rounding.shortened((ZERO, value[1] + sum(gains)))[1])
        most = max(gains)
        return upper, face, widest(face, self.box, [axis for axis, gain in enumerate(gains) if gain == most])

    def _try(self, objective: Objective, point: Point, limits: Limits | None, upper: End) -> Interval | None:
        """The value at a point, which may raise the lower bound. Precision grows if rounding hides the answer."""
        while True:
            run = objective.value.at(point, self.rounding, limits)
            self._work += objective.value.cost * self.rounding.bits // FIRST_BITS
            if run.is_impossible or (value := run.values[objective.node]) is None:
                return None
            is_known = not run.has_pole and (limits is not None or not any(run.values[n] for n in run.outside))
            if is_known and value[0] > self.lower:
                self.lower, self.witness, self._best = value[0], point, objective
            blur = value[1] - value[0]
            is_sharp = blur <= self.budget.tolerance * abs(self.lower) / 16 or value[1] < self.lower
            if is_sharp or not run.is_continuous or not objective.has_gradient or self.rounding.bits >= MAX_BITS:
                return value if is_known else None
            if 16 * blur < upper - self.lower and upper > value[1]:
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
                self._try(self._best, point, None, INF)


def _centre(side: Interval, slope: Interval) -> mpq:
    """Near the point from which the mean-value form gives its least upper bound (Baumann, 1988)."""
    (low, high), (least, most) = side, slope
    if low == high or not is_bounded(slope):
        return (low + high) / 2
    return low + (high - low) * mpq(round(16 * most / (most - least)), 16)
