"""Going through all cells of a circuit, within a budget."""

from collections.abc import Iterator

from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.engines.cells.circuit import Circuit
from exactcomp.engines.cells.node import Node, walk


def too_many(budget: Budget) -> LimitError:
    return LimitError(f"the function has more than max_pieces={budget.max_pieces:,} cells on this box")


def cells_of(circuit: Circuit, budget: Budget) -> Iterator[Node]:
    """Each cell once."""
    for number, node in enumerate(walk(circuit), 1):
        if number > budget.max_pieces:
            raise too_many(budget)
        if number % 64 == 0:
            budget.report(f"{number:,} cells")
        yield node


def count_cells(circuit: Circuit, budget: Budget) -> int:
    return sum(node.outputs is not None for node in cells_of(circuit, budget))
