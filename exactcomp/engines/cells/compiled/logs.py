"""How the kernels write to a `Log`, which the driver empties into the `Record` after each call."""

from exactcomp.engines.cells.compiled.arrays import FIRST_NODE, LOGGED, USED, Log
from exactcomp.engines.cells.compiled.jit import inner
from exactcomp.engines.cells.records import BOUND, INDEX, LEVEL, ORIGIN, OUTCOME, STOP_OF_DETAILS


@inner
def is_full(log: Log) -> bool:
    """Whether it may lack room for one more node, and for a child of it that turns out to be empty."""
    return bool(log.counts[LOGGED] + 2 > len(log.nodes) or log.counts[USED] + log.room > len(log.numbers))


@inner
def log_node(log: Log, origin: int) -> int:
    """Add a node, and return its number in the record."""
    log.nodes[log.counts[LOGGED], ORIGIN] = origin
    log.counts[LOGGED] += 1
    return int(log.counts[FIRST_NODE] + log.counts[LOGGED] - 1)


@inner
def log_outcome(log: Log, outcome: int, bound: float, index: int, level: float) -> None:
    """Say what became of the last node. Its details are the numbers since the node before."""
    node = log.nodes[log.counts[LOGGED] - 1]
    node[OUTCOME] = outcome
    node[BOUND] = bound
    node[INDEX] = index
    node[LEVEL] = level
    node[STOP_OF_DETAILS] = log.counts[USED]
