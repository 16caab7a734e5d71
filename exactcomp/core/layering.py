"""A DAG as a chain of factors, the form in which Dahmen's paper measures it."""

from functools import cache

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor, Lowered, Parallel
from exactcomp.core.program import Program


@cache
def identity(size: int) -> Factor:
    return Lowered(Program(size, (), range(size)))


def chain_of(dag: Dag) -> list[Factor]:
    """The layers, innermost first. Each node goes as early as it can, and identities carry values past a layer."""
    dag = dag.written_out()
    sizes = [dag.input_size, *(node.factor.output_size for node in dag.nodes)]
    levels = [0]
    needed_until = [0] * len(sizes)
    by_level: list[list[int]] = []
    for position, node in checked(enumerate(dag.nodes, 1), 64):
        level = 1 + max(levels[position - distance] for distance in node.sources)
        levels.append(level)
        if level > len(by_level):
            by_level.append([])
        by_level[level - 1].append(position)
        for distance in node.sources:
            needed_until[position - distance] = max(needed_until[position - distance], level)

    layers: list[Factor] = []
    alive = [0]
    for level, positions in enumerate(by_level, 1):
        slots = {}
        width = 0
        for position in alive:
            slots[position] = range(width, width := width + sizes[position])
        carried = [position for position in alive if needed_until[position] > level]
        parts = [(identity(sizes[position]), list(slots[position])) for position in carried]
        for position in positions:
            factor, sources = dag.nodes[position - 1]
            parts.append((factor, [slot for distance in sources for slot in slots[position - distance]]))
        if len(parts) == 1 and parts[0][1] == list(range(width)):
            layers.append(parts[0][0])
        else:
            layers.append(Parallel(width, tuple((factor, np.array([read])) for factor, read in parts)))
        alive = carried + positions
    return layers
