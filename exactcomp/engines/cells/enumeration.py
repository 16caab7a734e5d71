"""Going through all cells of a circuit, or counting them, within a budget.

A small circuit can have its cells read from a skeleton (`screening`). Otherwise a depth-first search splits unstable
units in rationals. When its allowance of work is spent, the subdomains left on its stack go to compiled code, if that
can take the circuit. Their interiors are disjoint, and they cover what has not been visited, so each cell is met once.
Compiled code needs a bounded box, and so gets the cones over an unbounded domain (`homogenisation`).
"""

from collections.abc import Iterator

from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import VALUE, Goal
from exactcomp.engines.cells.homogenisation import TruncatedCones, can_homogenise
from exactcomp.engines.cells.screening import listed_cells, number_of_cells
from exactcomp.engines.cells.subdomain import Rebuilder, Subdomain, enumerate_cells
from exactcomp.engines.cells.subtrees import Subproblem, exact_node_seconds

# The cost of a subdomain that needs no bound, relative to one that does.
ENUMERATION_COST = 0.25
# A deep circuit can have far more cells than could ever be visited. So after this many are listed, or counted, the
# pieces on one segment are counted too, and may show at once that the budget is too small.
PROBE_LISTED = 2000
PROBE_COUNTED = 50_000
# A subproblem must have a goal, which enumeration does not read.
NO_GOAL = Goal(VALUE, (0,))
# A cell from the exact enumeration, a cell from the compiled one, or a number of cells.
_Cells = Subdomain | Subproblem | int


def too_many(budget: Budget) -> LimitError:
    return LimitError(f"the function has more than max_pieces={budget.max_pieces:,} cells on this box")


def cells_of(circuit: CircuitOnBox, budget: Budget) -> Iterator[Subdomain]:
    """Each cell once, with its forms and its cuts but perhaps without its polytope."""
    if (listed := listed_cells(circuit, budget)) is not None:
        counter = CellCounter(circuit, budget)
        for cell in listed:
            counter.add(1)
            yield cell
        return
    rebuilder = Rebuilder(circuit)
    for found in _cells_within(budget, circuit, listed=True):
        assert not isinstance(found, int)
        yield found if isinstance(found, Subdomain) else rebuilder.forms_only(*found.path)


def compact_cells_of(circuit: CircuitOnBox, budget: Budget) -> Iterator[Subproblem]:
    """Each cell once, in a small form that holds no rationals."""
    for found in _cells_within(budget, circuit, listed=True):
        assert not isinstance(found, int)
        yield Subproblem.of(found, NO_GOAL) if isinstance(found, Subdomain) else found


def count_cells(circuit: CircuitOnBox, budget: Budget) -> int:
    if (count := number_of_cells(circuit, budget)) is not None:
        CellCounter(circuit, budget).add(count)
        return count
    return sum(map(_number, _cells_within(budget, circuit, listed=False)))


def _number(found: _Cells) -> int:
    return found if isinstance(found, int) else 1


class CellCounter:
    """The number of cells so far, held to the budget. Past `probe_after` cells, a segment is probed for too many."""

    def __init__(self, circuit: CircuitOnBox, budget: Budget, probe_after: int = PROBE_COUNTED) -> None:
        self.circuit = circuit
        self.budget = budget
        self.probe_after = probe_after
        self.total = 0

    def add(self, number: int) -> None:
        if not self.try_add(number):
            raise too_many(self.budget)

    def try_add(self, number: int) -> bool:
        """Count more cells. False if the circuit is now known to have more than the budget allows."""
        self.total += number
        if self.total > self.budget.max_pieces:
            return False
        if self.total - number <= self.probe_after < self.total and self.circuit.is_cpwl:
            from exactcomp.engines.cells.one_input import least_cell_count

            if least_cell_count(self.circuit, self.budget) > self.budget.max_pieces:
                return False
        self.budget.report(f"{self.total:,} cells")
        return True


def exact_nodes(circuit: CircuitOnBox) -> int:
    """How many subdomains to visit in rationals before changing over to compiled code."""
    return int(choice.exact_allowance(circuit) / (ENUMERATION_COST * exact_node_seconds(circuit)))


def _cells_within(budget: Budget, circuit: CircuitOnBox, *, listed: bool) -> Iterator[_Cells]:
    counter = CellCounter(circuit, budget, PROBE_LISTED if listed else PROBE_COUNTED)
    for found in _cells(circuit, listed=listed):
        counter.add(_number(found))
        if isinstance(found, Subdomain):
            _ = found.outputs  # refuses a product that is not piecewise linear
        yield found


def _cells(circuit: CircuitOnBox, *, listed: bool) -> Iterator[_Cells]:
    """Cells or, unless they must be `listed`, numbers of cells."""
    stack = [Subdomain(circuit)]
    yield from enumerate_cells(stack, exact_nodes(circuit))
    if (
        stack
        and can_homogenise(circuit)
        and (enumerator := choice.compiled_enumerator((cones := TruncatedCones(circuit)).circuit))
    ):
        for subdomain in reversed(stack):
            for root in cones.roots(Subproblem.of(subdomain, NO_GOAL)):
                for found in enumerator.cells(root, listed=listed):
                    yield found if isinstance(found, int) else cones.cell_of(found)
    elif stack and (enumerator := choice.compiled_enumerator(circuit)):
        for subdomain in reversed(stack):
            yield from enumerator.cells(Subproblem.of(subdomain, NO_GOAL), listed=listed)
    else:
        yield from enumerate_cells(stack)
