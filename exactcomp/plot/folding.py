"""A DAG of any size as a few blocks: repeated runs are folded, and the middle of a long list is left out."""

from collections.abc import Iterator
from typing import NamedTuple

from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor

MAX_PERIOD = 8
LEAST_REPEATS = 3
FIRST_BLOCKS = 8
LAST_BLOCKS = 3


class NodeGroup(NamedTuple):
    """The nodes from `start` up to `stop`, counted from 0: the `factors` in turn, so many `repeats` over.

    A block without factors stands for nodes that are left out.
    """

    start: int
    stop: int
    factors: tuple[Factor, ...] = ()
    repeats: int = 1


def fold(dag: Dag) -> list[NodeGroup]:
    """Blocks that cover the nodes in order."""
    blocks = list(_blocks(dag))
    if len(blocks) <= FIRST_BLOCKS + LAST_BLOCKS + 1:
        return blocks
    left_out = NodeGroup(blocks[FIRST_BLOCKS].start, blocks[-LAST_BLOCKS].start)
    return [*blocks[:FIRST_BLOCKS], left_out, *blocks[-LAST_BLOCKS:]]


def _blocks(dag: Dag) -> Iterator[NodeGroup]:
    start = 0
    while start < len(dag.nodes):
        runs = ((period, _repeats(dag, start, period)) for period in range(1, MAX_PERIOD + 1))
        period, repeats = next((run for run in runs if run[1] >= LEAST_REPEATS), (1, 1))
        motif = dag.nodes[start : start + period]
        if repeats == 1 or any(node.sources != (1,) for node in motif):
            # A motif that branches is drawn once in full, so that its wiring shows.
            yield from (NodeGroup(place, place + 1, (node.factor,)) for place, node in enumerate(motif, start))
            start = start + period
            repeats = repeats - 1
        if repeats:
            yield NodeGroup(start, start := start + period * repeats, tuple(node.factor for node in motif), repeats)


def _repeats(dag: Dag, start: int, period: int) -> int:
    """How often the nodes repeat, with each copy read by none but itself and the next."""
    motif = dag.nodes[start : start + period]
    end = start + period
    while dag.nodes[end : end + period] == motif and max(dag.last_readers[end - period + 1 : end + 1]) <= end + period:
        end += period
    # One box shows only what leaves the run at its end.
    is_tapped = max(dag.last_readers[end - period + 1 : end], default=0) > end
    return (end - start) // period - is_tapped


def sources_of(blocks: list[NodeGroup], dag: Dag) -> list[list[int]]:
    """For each block those that it reads, in the order of its arguments. The input is 0, and blocks count from 1."""
    owners = [0] + [number for number, block in enumerate(blocks, 1) for _ in range(block.start, block.stop)]
    return [
        list(
            dict.fromkeys(
                owner
                for place in range(block.start, block.stop)
                for distance in dag.nodes[place].sources
                if (owner := owners[place + 1 - distance]) != number
            )
        )
        for number, block in enumerate(blocks, 1)
    ]
