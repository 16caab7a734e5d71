"""Whether a function has a real value almost everywhere on a box: proved, disproved, or left undecided.

A value can be lacking on a set with volume in two ways: an argument leaves its function's domain, as in √(x − 1), or it
is constant at a pole, as in 1/max(x, 0). Each suspect node is first cleared, if possible, by bounding its argument on
the whole box. For the rest the box is bisected, as they may lie in a branch of a Piecewise that is not taken.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.errors import UndefinedError
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.smooth import SmoothFunction
from exactcomp.engines.enclosure.boxes import halves, inner_point, widest
from exactcomp.engines.enclosure.evaluation import Evaluation, Evaluator, nowhere_constant
from exactcomp.engines.enclosure.objective import NodeObjective
from exactcomp.engines.enclosure.search import BranchAndBound
from exactcomp.engines.enclosure.simplices import charts_of
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.engines.enclosure.tuning import BOX_WORK, FIRST_BITS, MAX_CASES, MAX_CHECK_WORK, MAX_DOMAIN_SEARCH_WORK
from exactcomp.intervals.rational import (
    INF,
    WHOLE_LINE,
    ZERO_INTERVAL,
    End,
    Interval,
    domain_of,
    is_bounded,
    least_magnitude,
    rounding,
    weighted_sum,
)


def is_shown_defined(circuit: SmoothCircuit, outputs: Sequence[int], box: Box | Domain, budget: Budget) -> bool:
    """Whether the outputs are proved to be defined almost everywhere. Raises on finding a volume with no value."""
    if not any(node.kind == "smooth" and node.function.is_partial for node in circuit.nodes):
        return True
    if not (domain := Domain.of(box)).constraints:
        return _Domain(circuit, outputs, domain.box, budget).decide()
    # Each chart is examined, since one that leaves the question open must not hide another without a value.
    checks = (
        _Domain(*chart.pull_back(circuit, outputs), chart.box, budget, chart.point) for chart in charts_of(domain)
    )
    results = [check.decide() for check in checks]
    return all(results)


class _Domain:
    """The suspects are the nodes whose argument `may_leave` their domain, or `may_stay_at_pole` on a volume.

    Messages name the point that `as_input` makes of one in the box.
    """

    def __init__(
        self,
        circuit: SmoothCircuit,
        outputs: Sequence[int],
        box: Box,
        budget: Budget,
        as_input: Callable[[Point], Point] = tuple,
    ) -> None:
        self.as_input = as_input
        self.circuit = circuit
        self.outputs = outputs
        self.box = box
        # Only the sign of a maximum matters.
        self.budget = replace(budget, tolerance=ONE)
        self.evaluator = Evaluator(circuit, outputs)
        self.objective = cache(lambda node: NodeObjective(circuit, node))
        self.whole = self.evaluator.on(box, rounding(FIRST_BITS))
        poles = set(filter(self._meets_pole, self.evaluator.poles))
        varying = nowhere_constant(circuit, set(map(self._argument, poles)))
        self.may_stay_at_pole = {number for number in poles if self._argument(number) not in varying}
        self.may_leave = set(self.whole.outside)
        self._work = self._search_work = 0

    def decide(self) -> bool:
        self._require_value_at(inner_point(self.box))
        if not self._is_undecided(self.box, self.whole):
            return True
        self.may_leave = {number for number in sorted(self.may_leave) if not self._stays_inside(number)}
        self.may_stay_at_pole = {number for number in sorted(self.may_stay_at_pole) if not self._avoids_zero(number)}
        waiting = deque([self.box])
        while waiting:
            part = waiting.popleft()
            if self._is_undecided(part, self.evaluator.on(part, self.whole.rounding)):
                self._require_value_at(inner_point(part))
                axis = widest(part, self.box, self.evaluator.inputs)
                if axis is None or self._work > MAX_CHECK_WORK or self.budget.expired:
                    return False
                waiting += halves(part, axis)
        return True

    def _argument(self, number: int) -> int:
        return self.circuit.nodes[number].sources[0]

    def _search(self, node: int, least: End) -> BranchAndBound:
        search = BranchAndBound([self.objective(node)], self.box, self.budget, least)
        search.run("domain", MAX_DOMAIN_SEARCH_WORK - self._search_work)
        self._search_work += search.work
        return search

    def _stays_inside(self, number: int) -> bool:
        """Whether searches for the argument's extrema show that it stays in the node's domain on the whole box."""
        for end, sign in zip(domain_of(self.circuit.nodes[number].function), (-ONE, ONE), strict=True):
            if abs(end) < INF:
                excess = self.circuit.sum([(self._argument(number), sign)], -sign * end)
                search = self._search(excess, ZERO)
                if search.upper > 0:
                    self._require_value_at(search.witness)
                    return False
        return True

    def _avoids_zero(self, number: int) -> bool:
        """Whether a search shows the square of the argument to be positive on the whole box."""
        if self.circuit.nodes[number].function.name == "tan":
            return False
        square = self.circuit.product(*[self._argument(number)] * 2)
        return bool(self._search(self.circuit.sum([(square, -ONE)]), -INF).upper < 0)

    def _is_undecided(self, part: Box, run: Evaluation) -> bool:
        """Whether a suspect that the outputs use on this part of the box may have no value there."""
        if not (self.may_leave or self.may_stay_at_pole):
            return False
        cases = self.evaluator.cases(part, run, MAX_CASES)
        self._work += (BOX_WORK + self.evaluator.cost) * 2 * len(cases)
        for case in cases:
            used = self._used(case)
            if any(self._may_leave_in(number, case) for number in used & self.may_leave):
                return True
            for number in used & self.may_stay_at_pole:
                if self._may_stay_at_pole_in(number, case):
                    if not run.jumps and run.values[self._argument(number)] == ZERO_INTERVAL:
                        function = self.circuit.nodes[number].function
                        raise UndefinedError(_message(function, self.as_input(inner_point(part)), "that is not 0"))
                    return True
        return False

    def _used(self, run: Evaluation) -> set[int]:
        """The nodes that the outputs need, without those behind a gate whose condition is 0."""
        used = set(self.outputs)
        for number, (kind, _, _, sources) in reversed(self.evaluator.steps):
            if number in used:
                used.update(sources[:1] if kind == "gate" and run.values[sources[0]] == ZERO_INTERVAL else sources)
        return used

    def _may_leave_in(self, number: int, case: Evaluation) -> bool:
        if number not in case.outside:
            return False
        argument = self._argument(number)
        first, last = domain_of(self.circuit.nodes[number].function)
        ranges = [self._range_by_constraint(argument, source, case) for source in case.constraints]
        ranges.append(case.values[argument])
        return bool(max(low for low, _ in ranges) < first or min(high for _, high in ranges) > last)

    def _range_by_constraint(self, argument: int, source: int, case: Evaluation) -> Interval:
        """The argument's range, with it written as a multiple of a constrained source plus a remainder."""
        terms = self.circuit.terms_of(argument)
        others = self.circuit.terms_of(source)
        if not (shared := terms.keys() & others.keys() - {self.circuit.one}):
            return WHOLE_LINE
        ratio = terms[min(shared)] / others[min(shared)]
        rest = {node: terms.get(node, ZERO) - ratio * others.get(node, ZERO) for node in terms | others}
        constant = rest.pop(self.circuit.one, ZERO)
        weighted = [(source, ratio), *((node, weight) for node, weight in rest.items() if weight)]
        ranges = [case.values[node] or WHOLE_LINE for node, _ in weighted]
        return weighted_sum(ranges, [weight for _, weight in weighted], constant)

    def _meets_pole(self, number: int, run: Evaluation | None = None) -> bool:
        values = (run or self.whole).values
        if values[number] is None or is_bounded(values[number]):
            return False
        return self.circuit.nodes[number].function.name == "tan" or not least_magnitude(values[self._argument(number)])

    def _may_stay_at_pole_in(self, number: int, case: Evaluation) -> bool:
        """Whether the argument may equal the pole on a set with volume, where a case holds."""
        if not self._meets_pole(number, case):
            return False
        argument = self._argument(number)
        low, high = case.constraints.get(argument, WHOLE_LINE)
        if low < high and 0 in (low, high) and self.circuit.nodes[number].function.name != "tan":
            return False
        # On a level set the gradient vanishes almost everywhere, so a slope that avoids 0 rules one with volume out.
        objective = self.objective(argument)
        slopes = objective.slopes.resume(Evaluation(dict(case.values), case.rounding, case.constraints))
        self._work += objective.slopes.cost
        return not any(least_magnitude(slopes.values.get(node) or WHOLE_LINE) for node in objective.gradient)

    def _require_value_at(self, point: Point) -> None:
        run = self.evaluator.at(point, self.whole.rounding)
        if any(run.values[output] is None for output in self.outputs):
            used = self._used(run)
            function = next(self.circuit.nodes[n].function for n in run.outside if n in used and run.values[n] is None)
            expected = "that is not negative" if domain_of(function)[0] == 0 else "between -1 and 1"
            raise UndefinedError(_message(function, self.as_input(point), expected))


def _message(function: SmoothFunction, point: Point, expected: str) -> str:
    name = f"the power {short_text(function.exponent)}" if function.name == "power" else function.name
    return (
        f"the function has no real value on part of the box, where its free inputs are near "
        f"({', '.join(map(short_text, point))}): {name} expects an argument {expected}"
    )
