"""When the compiled walk is worth loading."""

from typing import TYPE_CHECKING

from exactcomp.engines.cells.circuit import Circuit
from exactcomp.engines.cells.compiled.arrays import net_of

if TYPE_CHECKING:
    from exactcomp.engines.cells.compiled.driver import CompiledExplorer

EXACT_SECONDS = 0.25


def exact_allowance(circuit: Circuit) -> float:
    """The estimated seconds of exact work after which to change over. A dense network does so at once."""
    is_dense = circuit.weight_count >= max(200, 5 * len(circuit.units)) and len(circuit.units) >= 16
    return 0.0 if is_dense else EXACT_SECONDS


def compiled_explorer(circuit: Circuit) -> "CompiledExplorer | None":
    """None for a circuit that only the exact walk can take."""
    net = net_of(circuit) if circuit.is_plain and circuit.units else None
    if net is None:
        return None
    from exactcomp.engines.cells.compiled.driver import CompiledExplorer

    explorer = CompiledExplorer(circuit, net)
    explorer.compile()
    return explorer
