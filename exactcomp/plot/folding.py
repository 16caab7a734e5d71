"""A DAG of any size as a few groups: repeated runs are folded, and the middle of a long list is left out."""

from collections.abc import Iterator
from typing import NamedTuple

from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor

# A pattern of at most MAX_PERIOD nodes is folded if it occurs at least LEAST_REPEATS times in a row.
MAX_PERIOD = 8
LEAST_REPEATS = 3
# How many groups of a long list are shown at either end.
FIRST_GROUPS = 8
LAST_GROUPS = 3


class NodeGroup(NamedTuple):
    """The nodes from `start` up to `stop`, counted from 0: the `factors` in turn, `repeats` times.

    A group without factors stands for nodes that are left out.
    """

    start: int
    stop: int
    factors: tuple[Factor, ...] = ()
    repeats: int = 1


def fold(dag: Dag) -> list[NodeGroup]:
    """Groups that cover the nodes in order."""
    groups = list(_groups(dag))
    if len(groups) <= FIRST_GROUPS + LAST_GROUPS + 1:
        return groups
    left_out = NodeGroup(groups[FIRST_GROUPS].start, groups[-LAST_GROUPS].start)
    return [*groups[:FIRST_GROUPS], left_out, *groups[-LAST_GROUPS:]]


def _groups(dag: Dag) -> Iterator[NodeGroup]:
    start = 0
    while start < len(dag.nodes):
        runs = ((period, _repeats(dag, start, period)) for period in range(1, MAX_PERIOD + 1))
        period, repeats = next((run for run in runs if run[1] >= LEAST_REPEATS), (1, 1))
        pattern = dag.nodes[start : start + period]
        if repeats == 1 or any(node.sources != (1,) for node in pattern):
            # A pattern that branches is drawn once in full, so that its wiring shows.
            yield from (NodeGroup(place, place + 1, (node.factor,)) for place, node in enumerate(pattern, start))
            start = start + period
            repeats = repeats - 1
        if repeats:
            yield NodeGroup(start, start := start + period * repeats, tuple(node.factor for node in pattern), repeats)


def _repeats(dag: Dag, start: int, period: int) -> int:
    """How often the nodes repeat, with each copy read by none but itself and the next."""
    pattern = dag.nodes[start : start + period]
    end = start + period
    while (
        dag.nodes[end : end + period] == pattern and max(dag.last_readers[end - period + 1 : end + 1]) <= end + period
    ):
        end += period
    # A box has one output, so a last copy whose inner nodes are read later is drawn apart.
    is_read_inside = max(dag.last_readers[end - period + 1 : end], default=0) > end
    return (end - start) // period - is_read_inside


def sources_of(groups: list[NodeGroup], dag: Dag) -> list[list[int]]:
    """For each group those that it reads, in the order of its arguments. The input is 0, and groups count from 1."""
    owners = [0] + [number for number, group in enumerate(groups, 1) for _ in range(group.start, group.stop)]
    return [
        list(
            dict.fromkeys(
                owner
                for place in range(group.start, group.stop)
                for distance in dag.nodes[place].sources
                if (owner := owners[place + 1 - distance]) != number
            )
        )
        for number, group in enumerate(groups, 1)
    ]
