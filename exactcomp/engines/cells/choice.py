"""When the compiled walk is worth loading."""

import sys
from typing import TYPE_CHECKING

from exactcomp.engines.cells.circuit import Circuit
from exactcomp.engines.cells.compiled.arrays import net_of

if TYPE_CHECKING:
    from exactcomp.engines.cells.compiled.driver import CompiledExplorer

EXACT_SECONDS = 0.25
SHARE_ONCE_LOADED = 0.02


def exact_allowance(circuit: Circuit) -> float:
    """The estimated seconds of exact work after which to change over. A dense or wide network does so at once."""
    is_dense = circuit.weight_count >= max(200, 5 * len(circuit.units)) and len(circuit.units) >= 16
    is_wide = sum(max(unit.sources) < len(circuit.box) for unit in circuit.units) >= 100
    return 0.0 if is_dense or is_wide else EXACT_SECONDS


def search_allowance(circuit: Circuit) -> float:
    """Less once the loading is paid for. Listings do not use this, so that the order of their cells is fixed."""
    is_loaded = "exactcomp.engines.cells.compiled.driver" in sys.modules
    return exact_allowance(circuit) * (SHARE_ONCE_LOADED if is_loaded else 1)


def compiled_explorer(circuit: Circuit) -> "CompiledExplorer | None":
    """None for a circuit that only the exact walk can take."""
    net = net_of(circuit) if circuit.is_plain and circuit.units else None
    if net is None:
        return None
    from exactcomp.engines.cells.compiled.driver import CompiledExplorer

    explorer = CompiledExplorer(circuit, net)
    explorer.compile()
    return explorer
