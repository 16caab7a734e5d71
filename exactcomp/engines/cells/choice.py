"""Which method takes a circuit. Each but the exact walk is imported only when it is chosen, as that takes time."""

import sys
from typing import TYPE_CHECKING

from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled.arrays import net_of
from exactcomp.engines.cells.goals import VALUE, Goal
from exactcomp.engines.cells.subtrees import SubtreeSearch

if TYPE_CHECKING:
    from exactcomp.engines.cells.compiled.driver import CompiledSearch

# About what loading compiled code costs, and the share of that which is still worth spending once it is loaded.
EXACT_SECONDS = 0.5
SHARE_ONCE_LOADED = 0.01
# In fewer dimensions, cuts in the first layer soon decide the later ones, and the walk over cells finds maxima sooner.
MAXIMIZER_DIMENSION = 6
LINE_KNOTS = 16


def is_long_line(circuit: CircuitOnBox) -> bool:
    """Whether it should go to the engine for one input."""
    return circuit.input_size == 1 and sum(len(unit.function.lists.knots) for unit in circuit.units) >= LINE_KNOTS


def exact_allowance(circuit: CircuitOnBox) -> float:
    """The estimated seconds of exact work after which to change over. A dense or wide network does so at once."""
    is_dense = circuit.weight_count >= max(200, 5 * len(circuit.units)) and len(circuit.units) >= 16
    is_wide = sum(max(unit.sources) < circuit.input_size for unit in circuit.units) >= 100
    return 0.0 if is_dense or is_wide else EXACT_SECONDS


def search_allowance(circuit: CircuitOnBox, goal: Goal) -> float:
    """Less once the loading is paid for. Listings do not use this, so that the order of their cells is fixed."""
    module = "maximizer" if _suits_maximizer(circuit, goal) else "driver"
    return exact_allowance(circuit) * (SHARE_ONCE_LOADED if f"{__package__}.compiled.{module}" in sys.modules else 1)


def compiled_explorer(circuit: CircuitOnBox, goal: Goal) -> SubtreeSearch | None:
    """None for a circuit that only the exact walk can take."""
    if not _suits_maximizer(circuit, goal):
        return compiled_walk(circuit)
    if (net := net_of(circuit)) is None:
        return None
    from exactcomp.engines.cells.compiled.maximizer import Maximizer

    return Maximizer(circuit, net)


def compiled_walk(circuit: CircuitOnBox) -> "CompiledSearch | None":
    """The explorer that can also count and list cells, or None."""
    if (net := net_of(circuit)) is None:
        return None
    from exactcomp.engines.cells.compiled.driver import CompiledSearch

    return CompiledSearch(circuit, net)


def _suits_maximizer(circuit: CircuitOnBox, goal: Goal) -> bool:
    size = circuit.input_size
    readers = sum(min(unit.sources) < size for unit in circuit.units)
    return goal.kind == VALUE and min(size, readers) >= MAXIMIZER_DIMENSION
