"""Going through all cells of a circuit, within a budget."""

from collections.abc import Iterator

from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import Circuit
from exactcomp.engines.cells.explorer import Region, exact_node_seconds
from exactcomp.engines.cells.goals import VALUE, Goal
from exactcomp.engines.cells.node import Node, walk


def too_many(budget: Budget) -> LimitError:
    return LimitError(f"the function has more than max_pieces={budget.max_pieces:,} cells on this box")


def cells_of(circuit: Circuit, budget: Budget) -> Iterator[Node]:
    """Each cell once, with its forms and its cuts but perhaps without its polytope."""
    return (found for found in _within(budget, _cells(circuit, listed=True)) if isinstance(found, Node))


def count_cells(circuit: Circuit, budget: Budget) -> int:
    return sum(map(_number, _within(budget, _cells(circuit, listed=False))))


def _number(found: Node | int) -> int:
    return found if isinstance(found, int) else 1


def _within(budget: Budget, cells: Iterator[Node | int]) -> Iterator[Node | int]:
    total = 0
    for found in cells:
        if (total := total + _number(found)) > budget.max_pieces:
            raise too_many(budget)
        budget.report(f"{total:,} cells")
        if isinstance(found, Node):
            _ = found.outputs  # refuses a product that is not piecewise linear
        yield found


def _cells(circuit: Circuit, *, listed: bool) -> Iterator[Node | int]:
    """Cells or, unless they must be `listed`, numbers of cells."""
    stack = [Node(circuit)]
    yield from walk(stack, int(choice.exact_allowance(circuit) / exact_node_seconds(circuit)))
    if stack and (explorer := choice.compiled_explorer(circuit)):
        for node in reversed(stack):
            yield from explorer.cells(Region.of(node, Goal(VALUE, (0,))), listed=listed)
    else:
        yield from walk(stack)
