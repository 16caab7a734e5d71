"""Whether a function is continuous on a box, although some of its tables jump.

A jump of a table is removable if the outputs simplify to the same formula on both sides of it, or if its argument never
crosses it. The box is bisected until each part meets only removable jumps. A true jump is proved by a gap in the range
of an output on a part, with values on both sides: by the intermediate value theorem a continuous function has none.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from gmpy2 import mpq

from exactcomp.circuit import Node
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, checked
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Program
from exactcomp.engines.enclosure.boxes import halves, inner_point, widest
from exactcomp.engines.enclosure.evaluation import Evaluation, Evaluator
from exactcomp.engines.enclosure.objective import NodeObjective
from exactcomp.engines.enclosure.search import BranchAndBound
from exactcomp.engines.enclosure.simplifier import SmoothCircuit, build_circuit
from exactcomp.engines.enclosure.tuning import BOX_WORK, EXACT_WORK, FIRST_BITS, MAX_CASES, MAX_CHECK_WORK, MAX_KNOTS
from exactcomp.intervals.rational import INF, Interval, is_bounded, rounding
from exactcomp.intervals.tables import jumps_inside, limit


def is_shown_continuous(program: Program, box: Box | Domain, budget: Budget) -> bool:
    """Whether the function is shown to have no jump, not even on a set of measure zero."""
    return Continuity(*build_circuit(program), box, budget, everywhere=True).is_shown


class Continuity:
    """The verdict: `is_shown` if there is no jump, and a point near one as `jump` if one is proved. In doubt, neither.

    With `everywhere` a value on a set of measure zero counts too.
    """

    def __init__(
        self,
        circuit: SmoothCircuit,
        outputs: Sequence[int],
        box: Box | Domain,
        budget: Budget,
        *,
        everywhere: bool = False,
    ) -> None:
        self.circuit = circuit
        self.outputs = outputs
        self.domain = Domain.of(box)
        self.box = self.domain.box
        self.evaluator = Evaluator(circuit, outputs)
        if everywhere:
            self.evaluator.may_be_constant = self.evaluator.jump_arguments
        tables = [node for _, node in self.evaluator.steps if node.kind == "table"]
        self.tables = [node for node in tables if not node.function.is_continuous]
        # Beside a pole the slopes are unbounded, unless a flat piece of a table hides them: 1/x, clamped, jumps at 0.
        self.poles = self.evaluator.poles if tables else []
        self.is_shown = not (self.tables or self.poles)
        self.jump: Point | None = None
        self._is_removable: dict[tuple[int, mpq], bool] = {}
        self._is_bounded = all(map(is_bounded, self.box))
        self._work = 0
        if not self.is_shown:
            self._bisect(budget)

    def _bisect(self, budget: Budget) -> None:
        waiting = deque([self.box])
        whole = self.evaluator.on(self.box, rounding(FIRST_BITS))
        if not self._is_bounded:
            self.is_shown = not self._may_jump(whole, budget)
            return
        while waiting:
            box = waiting.popleft()
            if any(high < 0 for _, high in self.domain.ranges_on(box)):
                continue
            # A jump may lie on the face between two boxes, so each reaches a little into its neighbours.
            wider = tuple(
                (max(low - (high - low) / 16, first), min(high + (high - low) / 16, last))
                for (low, high), (first, last) in zip(box, self.box, strict=True)
            )
            run = self.evaluator.on(wider, whole.rounding)
            self._work += BOX_WORK + self.evaluator.cost
            if not self._may_jump(run, budget):
                continue
            is_inside = all(low >= 0 for low, _ in self.domain.ranges_on(wider))
            self.jump = self._jump_in(wider, run) if is_inside else None
            axis = widest(box, self.box, self.evaluator.inputs)
            if self.jump is not None or axis is None or self._work > MAX_CHECK_WORK or budget.expired:
                return
            # Depth first finds a jump soonest. Tiny boxes wait, lest one undecidable spot take all the work.
            is_small = (box[axis][1] - box[axis][0]) * 2**40 < self.box[axis][1] - self.box[axis][0]
            lower, upper = halves(box, axis)
            waiting.append(upper)
            (waiting.append if is_small else waiting.appendleft)(lower)
        self.is_shown = True

    def _may_jump(self, run: Evaluation, budget: Budget) -> bool:
        """Whether the box of an evaluation meets a pole, or a jump that is not shown to be removable."""
        relevant = self._relevant_nodes(run)
        if any(
            number in relevant and run.values[number] and not is_bounded(run.values[number]) for number in self.poles
        ):
            return True
        knots = {(source, knot) for source, knot in run.jumps if source in relevant}
        for _, _, table, (source,) in checked(self.tables, 8):
            if source in relevant and run.values[source]:
                knots.update((source, knot) for knot in jumps_inside(table, run.values[source], MAX_KNOTS + 1))
        for place in sorted(knots) if len(knots) <= MAX_KNOTS else ():
            if place not in self._is_removable and self._work < MAX_CHECK_WORK and not budget.expired:
                self._is_removable[place] = self._sides_agree(*place) or (
                    self._is_bounded and self._only_touches(*place, budget)
                )
            if not self._is_removable.get(place):
                return True
        return len(knots) > MAX_KNOTS

    def _relevant_nodes(self, run: Evaluation) -> set[int]:
        """The nodes whose changes on this box may reach an output."""
        relevant = set(self.outputs)
        for number, node in checked(reversed(self.evaluator.steps), 64):
            if number in relevant and (value := run.values[number]) and value[0] < value[1]:
                relevant.update(node.sources)
        return relevant

    def _sides_agree(self, source: int, knot: mpq) -> bool:
        """Whether, where the source equals the knot, the outputs are the same formula on each side of it."""
        scratch = SmoothCircuit(self.circuit.input_size)
        sides = (-1, 0, 1) if source in self.evaluator.may_be_constant else (-1, 1)
        self._work += 4 * len(sides) * self.evaluator.cost
        return len({self._on_side(scratch, source, knot, side) for side in sides}) == 1

    def _only_touches(self, source: int, knot: mpq, budget: Budget) -> bool:
        """Whether the source stays on one side of the knot but for a null set, as x − x² does on [0, 1]."""
        if source in self.evaluator.may_be_constant:
            return False
        for sign in (ONE, -ONE):
            # Only the sign of the maximum matters.
            excess = NodeObjective(self.circuit, self.circuit.sum([(source, sign)], -sign * knot))
            search = BranchAndBound([excess], self.box, replace(budget, tolerance=ONE), ZERO)
            search.run("side of a jump", 0 if search.lower > 0 else EXACT_WORK)
            self._work += search.work
            if search.upper <= 0:
                return True
        return False

    def _on_side(self, scratch: SmoothCircuit, source: int, knot: mpq, side: int) -> tuple[int, ...]:
        """The outputs, rebuilt with the source set to the knot and its tables set to their limits from one side."""
        # Solved for its last term, the equation source = knot also reaches the other uses of that term.
        form = self.circuit.form(source)
        *others, (solved, weight) = form.terms()
        copies: dict[int, int] = {}
        for number, node in checked(self.evaluator.steps, 16):
            if number == solved:
                terms = [(copies[other], -factor / weight) for other, factor in others]
                copies[number] = scratch.sum(terms, (knot - form.constant) / weight)
            elif node.kind == "input":
                copies[number] = number
            elif node.kind == "table" and node.sources[0] == source:
                copies[number] = scratch.sum([], limit(node.function, knot, side))
            else:
                copies[number] = _rebuilt(scratch, number, node, [copies[other] for other in node.sources])
        return tuple(copies[output] for output in self.outputs)

    def _jump_in(self, box: Box, run: Evaluation) -> Point | None:
        """A point of the box if an output takes values on both sides of a gap in its range there."""
        cases = self.evaluator.cases(box, run, MAX_CASES)
        self._work += 2 * len(cases) * self.evaluator.cost
        for output in self.outputs:
            for gap in _gaps([case.values[output] for case in cases if case.values[output]]):
                tried = [self.evaluator.at(point, run.rounding) for point in _sample_points(box)]
                self._work += len(tried) * self.evaluator.cost
                values = [at.values[output] for at in tried if at.is_continuous and at.values[output]]
                if any(value[1] < gap for value in values) and any(value[0] > gap for value in values):
                    return inner_point(box)
        return None


def _rebuilt(scratch: SmoothCircuit, number: int, node: Node, sources: list[int]) -> int:
    if node.kind == "table" and not node.function.is_continuous:
        x = scratch.constant_of(sources[0])
        if x is None or len({limit(node.function, x, side) for side in (-1, 0, 1)}) > 1:
            # This table may jump at the same place. Its number stands in for it, so that it equals only itself.
            return scratch.unsimplified("table", sources, number)
    return scratch.copy(node._replace(kind="product") if node.kind == "gate" else node, sources)


def _gaps(intervals: list[Interval]) -> list[mpq]:
    """A number in each gap between the intervals."""
    gaps = []
    reached = -INF
    for low, high in sorted(intervals):
        if reached < low and is_bounded((reached, low)):
            gaps.append((reached + low) / 2)
        reached = max(reached, high)
    return gaps


def _sample_points(box: Box) -> list[Point]:
    """Points near the corners, and with many inputs near the middles of the faces as well."""
    near = [
        (low + (high - low) / (64 + axis), high - (high - low) / (67 + axis)) for axis, (low, high) in enumerate(box)
    ]
    if len(box) <= 4:
        return list(product(*near))
    inner = inner_point(box)
    faces = [(*inner[:axis], x, *inner[axis + 1 :]) for axis, ends in enumerate(near) for x in ends]
    return [*zip(*near, strict=True), *faces]
