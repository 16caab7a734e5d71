"""Which method takes a circuit. The choice depends only on the circuit's size and on counted work.

A part with one input and many knots goes to the engine for one input, and a small circuit to the `skeleton`. Any other
starts in rationals, and changes over to compiled code once it has used up an *allowance* of work. All these methods are
exact. Compiled code is imported only once it is chosen, since that loads Numba and may start the compiler.
"""

from math import comb
from typing import TYPE_CHECKING

from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled.arrays import net_of
from exactcomp.engines.cells.goals import VALUE, Goal
from exactcomp.engines.cells.subtrees import SubtreeSearch

if TYPE_CHECKING:
    from exactcomp.engines.cells.compiled.driver import CompiledSearch

# Rationals get as much work as loading compiled code costs, so that no call takes much over twice the better method's
# time. Like all seconds in this engine, these are estimated from counts of operations, and not read from a clock.
EXACT_SECONDS = 0.5
# A network with this many units and weights, in all and for each unit, seldom ends within that work, and so skips it.
DENSE_UNITS = 16
DENSE_WEIGHTS = 200
DENSE_FAN_IN = 5
# So does one with this many units in its first layer.
WIDE_UNITS = 100
# A search that needs only the sign of a maximum often ends within that work for up to this many units, however dense.
DECIDED_UNITS = 32
# The skeleton takes a circuit whose size is within these limits. With fewer knots, rationals are as quick.
SKELETON_KNOTS = range(6, 41)
SKELETON_INPUTS = 8
SKELETON_OUTPUTS = 16
# It gives up at this many vertices, after about 40 ms, and is not tried where far more are to be expected.
SKELETON_VERTICES = 80_000
SKELETON_EXPECTED = 150_000
# With fewer knots, a part with one input has too few cells to repay setting up the engine for one input.
LINE_KNOTS = 16


def is_long_line(circuit: CircuitOnBox) -> bool:
    """Whether the circuit should go to the engine for one input."""
    return circuit.input_size == 1 and sum(len(unit.function.lists.knots) for unit in circuit.units) >= LINE_KNOTS


def suits_skeleton(circuit: CircuitOnBox) -> bool:
    """Whether to go through all vertices in NumPy, which is about as quick as compiled code and needs no compiler."""
    knots = sum(len(unit.function.lists.knots) for unit in circuit.units)
    size = circuit.input_size
    is_small = knots in SKELETON_KNOTS and size <= SKELETON_INPUTS and len(circuit.outputs) <= SKELETON_OUTPUTS
    # Hyperplanes in general position would have about this many vertices. Networks have several times fewer.
    return is_small and comb(knots + size, size) <= SKELETON_EXPECTED


def exact_allowance(circuit: CircuitOnBox) -> float:
    """The estimated seconds of work in rationals after which to change over to compiled code."""
    units = len(circuit.units)
    is_dense = units >= DENSE_UNITS and circuit.weight_count >= max(DENSE_WEIGHTS, DENSE_FAN_IN * units)
    is_wide = sum(max(unit.sources) < circuit.input_size for unit in circuit.units) >= WIDE_UNITS
    return 0.0 if is_dense or is_wide else EXACT_SECONDS / circuit.search_count


def decision_allowance(circuit: CircuitOnBox) -> float:
    """As `exact_allowance`, for a search that needs only a sign."""
    return EXACT_SECONDS if len(circuit.units) <= DECIDED_UNITS else exact_allowance(circuit)


def compiled_search(circuit: CircuitOnBox, goal: Goal) -> SubtreeSearch | None:
    """The compiled search for a goal, or None if floats cannot represent the circuit."""
    if goal.kind != VALUE:
        return compiled_enumerator(circuit)
    if (net := net_of(circuit)) is None:
        return None
    from exactcomp.engines.cells.compiled.maximizer import Maximizer

    return Maximizer(circuit, net)


def compiled_enumerator(circuit: CircuitOnBox) -> "CompiledSearch | None":
    """The compiled search that can also count and list cells, or None if floats cannot represent the circuit."""
    if (net := net_of(circuit)) is None:
        return None
    from exactcomp.engines.cells.compiled.driver import CompiledSearch

    return CompiledSearch(circuit, net)
