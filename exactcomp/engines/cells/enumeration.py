"""Going through all cells of a circuit, within a budget."""

from collections.abc import Iterator

from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import VALUE, Goal
from exactcomp.engines.cells.subdomain import Rebuilder, Subdomain, enumerate_cells
from exactcomp.engines.cells.subtrees import Subproblem, exact_node_seconds

# What a node costs when it needs no bound, beside one that does.
WALKING_SHARE = 0.25
# After so many cells, the pieces on one segment are counted: depth can make far more than could ever be visited.
PROBE_LISTED = 2000
PROBE_COUNTED = 50_000
NO_GOAL = Goal(VALUE, (0,))
_Find = Subdomain | Subproblem | int


def too_many(budget: Budget) -> LimitError:
    return LimitError(f"the function has more than max_pieces={budget.max_pieces:,} cells on this box")


def cells_of(circuit: CircuitOnBox, budget: Budget) -> Iterator[Subdomain]:
    """Each cell once, with its forms and its cuts but perhaps without its polytope."""
    rebuilder = Rebuilder(circuit)
    for found in _within(budget, circuit, listed=True):
        assert not isinstance(found, int)
        yield found if isinstance(found, Subdomain) else rebuilder.forms_only(*found.path)


def regions_of(circuit: CircuitOnBox, budget: Budget) -> Iterator[Subproblem]:
    """Each cell once, in a small form that holds no rationals."""
    for found in _within(budget, circuit, listed=True):
        assert not isinstance(found, int)
        yield Subproblem.of(found, NO_GOAL) if isinstance(found, Subdomain) else found


def count_cells(circuit: CircuitOnBox, budget: Budget) -> int:
    return sum(map(_number, _within(budget, circuit, listed=False)))


def _number(found: _Find) -> int:
    return found if isinstance(found, int) else 1


class CellCounter:
    """The number of cells so far, held to the budget. Past `probe_after` cells, a segment is probed for too many."""

    def __init__(self, circuit: CircuitOnBox, budget: Budget, probe_after: int = PROBE_COUNTED) -> None:
        self.circuit = circuit
        self.budget = budget
        self.probe_after = probe_after
        self.total = 0

    def add(self, number: int) -> None:
        self.total += number
        if self.total > self.budget.max_pieces:
            raise too_many(self.budget)
        if self.total - number <= self.probe_after < self.total and self.circuit.is_cpwl:
            from exactcomp.engines.cells.one_input import least_cell_count

            if least_cell_count(self.circuit, self.budget) > self.budget.max_pieces:
                raise too_many(self.budget)
        self.budget.report(f"{self.total:,} cells")


def exact_nodes(circuit: CircuitOnBox) -> int:
    """How many nodes to walk in rationals before changing over to compiled code."""
    return int(choice.exact_allowance(circuit) / (WALKING_SHARE * exact_node_seconds(circuit)))


def _within(budget: Budget, circuit: CircuitOnBox, *, listed: bool) -> Iterator[_Find]:
    tally = CellCounter(circuit, budget, PROBE_LISTED if listed else PROBE_COUNTED)
    for found in _cells(circuit, listed=listed):
        tally.add(_number(found))
        if isinstance(found, Subdomain):
            _ = found.outputs  # refuses a product that is not piecewise linear
        yield found


def _cells(circuit: CircuitOnBox, *, listed: bool) -> Iterator[_Find]:
    """Cells or, unless they must be `listed`, numbers of cells."""
    stack = [Subdomain(circuit)]
    yield from enumerate_cells(stack, exact_nodes(circuit))
    if stack and (explorer := choice.compiled_walk(circuit)):
        for node in reversed(stack):
            yield from explorer.cells(Subproblem.of(node, NO_GOAL), listed=listed)
    else:
        yield from enumerate_cells(stack)
