"""A bounded polyhedron as images of boxes, so that the searches need know only boxes.

The polyhedron is triangulated, and each simplex is the image of a cube under Duffy's polynomial map. Faces go to faces,
so the monotonicity test still finds a maximum on the boundary, and no point outside is ever evaluated. One such map is
called a *chart*.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, Exhausted, checked
from exactcomp.core.domain import Domain
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells.polyhedra import dense_form
from exactcomp.engines.cells.vertices import VertexCache
from exactcomp.engines.enclosure.objective import NodeObjective
from exactcomp.engines.enclosure.search import BranchAndBound
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.engines.enclosure.tuning import MAX_SIMPLICES, MAX_WORK, SHORT_WORK
from exactcomp.intervals.rational import INF, End, Interval, product, weighted_sum


class DuffyMap(NamedTuple):
    """The map from `box` that takes the `tied` inputs s to v₀ + s₁(v₁ − v₀ + s₂(v₂ − v₁ + …)), for the `vertices` v.

    The tied inputs are those that the constraints read. The others stay as they are.
    """

    box: Box
    tied: Sequence[int]
    vertices: Sequence[Point]

    def image(self, box: Box) -> Box:
        """A box that holds the image of a box. That of a single point is a single point."""
        sides = list(box)
        for place, index in enumerate(self.tied):
            side: Interval = ZERO, ZERO
            for source, (before, after) in reversed(list(zip(self.tied, pairwise(self.vertices), strict=True))):
                side = product(box[source], weighted_sum([side], [ONE], after[place] - before[place]))
            sides[index] = weighted_sum([side], [ONE], self.vertices[0][place])
        return tuple(sides)

    def point(self, point: Point) -> Point:
        return tuple(low for low, _ in self.image(tuple((x, x) for x in point)))

    def pull_back(self, circuit: SmoothCircuit, nodes: Sequence[int]) -> tuple[SmoothCircuit, list[int]]:
        """A new circuit, and its nodes for the given ones after this map."""
        pulled = SmoothCircuit(circuit.input_size)
        products = [pulled.one]
        for index in self.tied:
            products.append(pulled.product(products[-1], index))
        inputs = {}
        for place, index in enumerate(self.tied):
            steps = (after[place] - before[place] for before, after in pairwise(self.vertices))
            terms = [term for term in zip(products[1:], steps, strict=True) if term[1]]
            inputs[index] = pulled.sum(terms, self.vertices[0][place])
        copies = pulled.copy_from(circuit, nodes, inputs)
        return pulled, [copies[node] for node in nodes]


def charts_of(domain: Domain) -> list[DuffyMap]:
    """One chart for each simplex of a triangulation of a bounded domain with constraints."""
    tied = sorted({index for constraint in domain.constraints for index, _ in constraint.terms})
    forms = (dense_form(constraint, len(domain.box)) for constraint in domain.constraints)
    cuts = [tuple(form[index] for index in (*tied, -1)) for form in forms]
    polytope = VertexCache(tuple(domain.box[index] for index in tied)).polytope(cuts)
    simplices = list(islice(polytope.simplices(), MAX_SIMPLICES + 1))
    if len(simplices) > MAX_SIMPLICES:
        raise LimitError(
            f"with products or smooth factors the polyhedron is cut into simplices, and this one has more than the "
            f"limit of {MAX_SIMPLICES:,}; ec.implant gives a piecewise-linear function close to yours"
        )
    box = tuple((ZERO, ONE) if index in tied else side for index, side in enumerate(domain.box))
    return [DuffyMap(box, tied, vertices) for vertices in simplices]


class ChartSearch:
    """As `BranchAndBound`, on a bounded polyhedron. Each chart has a search, and that with the highest bound runs."""

    def __init__(
        self,
        objectives: Sequence[NodeObjective],
        domain: Domain,
        budget: Budget,
        least: End = -INF,
        extra_bound: Callable[[Box], End] | None = None,
    ) -> None:
        self.budget = budget
        self.lower: End = least
        self._charts: dict[BranchAndBound, DuffyMap] = {}
        for chart in checked(charts := charts_of(domain)):
            circuit, nodes = chart.pull_back(objectives[0].circuit, [objective.node for objective in objectives])
            pulled = [NodeObjective(circuit, node) for node in nodes]
            search = BranchAndBound(pulled, chart.box, budget, self.lower, _pulled_back(chart, extra_bound))
            self._charts[search] = chart
            if chart is charts[0] or search.lower > self.lower:
                self._take_best_of(search)

    def _take_best_of(self, search: BranchAndBound) -> None:
        self.lower = search.lower
        self.witness = self._charts[search].point(search.witness)
        self.enough = search.enough

    @property
    def upper(self) -> End:
        return max(search.upper for search in self._charts)

    def run(self, name: str, most_work: int) -> None:
        allowed = most_work if self.budget.time_limit is None or most_work < MAX_WORK else INF
        for search in self._turns(allowed):
            search.lower = self.lower
            try:
                search.run(name, search.work + _work_of_turn(search))
            except Exhausted:
                return
            if search.lower > self.lower:
                self._take_best_of(search)

    def _turns(self, allowed: End) -> Iterator[BranchAndBound]:
        """The searches to run, in turn. One that stops before its turn is over can get no further."""
        waiting = list(self._charts)
        while waiting and sum(search.work for search in self._charts) < allowed and not self.budget.expired:
            search = max(waiting, key=lambda search: search.upper)
            until = search.work + _work_of_turn(search)
            yield search
            if search.work < until:
                waiting = [other for other in waiting if other is not search and other.upper > self.enough]


def _work_of_turn(search: BranchAndBound) -> int:
    """The work of a search's next turn. A search that gives up does so within `SHORT_WORK`, so before the turn ends."""
    return max(2 * SHORT_WORK, search.work // 4)


def _pulled_back(chart: DuffyMap, bound: Callable[[Box], End] | None) -> Callable[[Box], End] | None:
    """A bound for boxes of the domain, as one for boxes of the chart."""
    return None if bound is None else lambda box: bound(chart.image(box))


def search_on(
    objectives: Sequence[NodeObjective],
    domain: Domain,
    budget: Budget,
    least: End = -INF,
    extra_bound: Callable[[Box], End] | None = None,
) -> BranchAndBound | ChartSearch:
    """The search for the greatest of some nodes of one circuit on a bounded domain."""
    if domain.constraints:
        return ChartSearch(objectives, domain, budget, least, extra_bound)
    return BranchAndBound(objectives, domain.box, budget, least, extra_bound)
