"""Going through all cells of a circuit, within a budget."""

from collections.abc import Iterator

from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import Circuit
from exactcomp.engines.cells.explorer import Region, exact_node_seconds
from exactcomp.engines.cells.goals import VALUE, Goal
from exactcomp.engines.cells.node import Node, Rebuilder, walk

# What a node costs when it needs no bound, beside one that does.
WALKING_SHARE = 0.25
# After so many cells, the pieces on one segment are counted: depth can make far more than could ever be visited.
PROBE_LISTED = 2000
PROBE_COUNTED = 50_000
NO_GOAL = Goal(VALUE, (0,))
_Find = Node | Region | int


def too_many(budget: Budget) -> LimitError:
    return LimitError(f"the function has more than max_pieces={budget.max_pieces:,} cells on this box")


def cells_of(circuit: Circuit, budget: Budget) -> Iterator[Node]:
    """Each cell once, with its forms and its cuts but perhaps without its polytope."""
    rebuilder = Rebuilder(circuit)
    for found in _within(budget, circuit, listed=True):
        assert not isinstance(found, int)
        yield found if isinstance(found, Node) else rebuilder.forms_only(*found.path)


def regions_of(circuit: Circuit, budget: Budget) -> Iterator[Region]:
    """Each cell once, in a small form that holds no rationals."""
    for found in _within(budget, circuit, listed=True):
        assert not isinstance(found, int)
        yield Region.of(found, NO_GOAL) if isinstance(found, Node) else found


def count_cells(circuit: Circuit, budget: Budget) -> int:
    return sum(map(_number, _within(budget, circuit, listed=False)))


def _number(found: _Find) -> int:
    return found if isinstance(found, int) else 1


class Tally:
    """The number of cells so far, held to the budget. Past `probe_after` cells, a segment is probed for too many."""

    def __init__(self, circuit: Circuit, budget: Budget, probe_after: int = PROBE_COUNTED) -> None:
        self.circuit = circuit
        self.budget = budget
        self.probe_after = probe_after
        self.total = 0

    def add(self, number: int) -> None:
        self.total += number
        if self.total > self.budget.max_pieces:
            raise too_many(self.budget)
        if self.total - number <= self.probe_after < self.total and self.circuit.is_plain:
            from exactcomp.engines.cells.lines import least_cell_count

            if least_cell_count(self.circuit, self.budget) > self.budget.max_pieces:
                raise too_many(self.budget)
        self.budget.report(f"{self.total:,} cells")


def exact_nodes(circuit: Circuit) -> int:
    """How many nodes to walk in rationals before changing over to compiled code."""
    return int(choice.exact_allowance(circuit) / (WALKING_SHARE * exact_node_seconds(circuit)))


def _within(budget: Budget, circuit: Circuit, *, listed: bool) -> Iterator[_Find]:
    tally = Tally(circuit, budget, PROBE_LISTED if listed else PROBE_COUNTED)
    for found in _cells(circuit, listed=listed):
        tally.add(_number(found))
        if isinstance(found, Node):
            _ = found.outputs  # refuses a product that is not piecewise linear
        yield found


def _cells(circuit: Circuit, *, listed: bool) -> Iterator[_Find]:
    """Cells or, unless they must be `listed`, numbers of cells."""
    stack = [Node(circuit)]
    yield from walk(stack, exact_nodes(circuit))
    if stack and (explorer := choice.compiled_walk(circuit)):
        for node in reversed(stack):
            yield from explorer.cells(Region.of(node, NO_GOAL), listed=listed)
    else:
        yield from walk(stack)
