"""The layout of a dependency graph: columns from the claims that use nothing to those that use the most."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

import networkx as nx

from exactcomp.claims.result import Result

ROW, BOX_HEIGHT, GAP, CHARACTER = 26, 20, 44, 7


@dataclass(frozen=True)
class Box:
    """One claim's place."""

    result: Result
    label: str
    x: int
    y: int
    width: int


@dataclass(frozen=True)
class Diagram:
    """Boxes, and for each use the box of the claim that is used and the box of its user."""

    boxes: list[Box]
    edges: list[tuple[Box, Box]]
    width: int
    height: int


def lay_out(results: Sequence[Result]) -> Diagram:
    """The claims that use or are used by another of these, each connected group in a band of its own."""
    by_id = {result.id: result for result in results}
    graph = nx.DiGraph([(used, r.id) for r in results for used in r.depends_on if used in by_id and used != r.id])
    shared = len({id.partition(".")[0] for id in by_id}) == 1
    labels = {id: id.partition(".")[2] or id if shared else id for id in graph}
    boxes: dict[str, Box] = {}
    top = 0
    for group in sorted(nx.weakly_connected_components(graph), key=lambda group: (-len(group), min(group))):
        x, rows = 0, dict[str, int]()
        for column in _columns(nx.DiGraph(graph.subgraph(group))):
            width = CHARACTER * (3 + max(len(labels[id]) for id in column)) + 12
            rows |= _rows(column, graph, rows)
            boxes |= {id: Box(by_id[id], labels[id], x, top + ROW * rows[id], width) for id in column}
            x += width + GAP
        top += ROW * (max(rows.values()) + 1) + ROW // 2
    width = max((box.x + box.width for box in boxes.values()), default=0)
    return Diagram(list(boxes.values()), [(boxes[used], boxes[user]) for used, user in graph.edges], width, top)


def _columns(graph: "nx.DiGraph[str]") -> list[list[str]]:
    """Claims that use each other in a circle share a column. The first column is sorted by its users."""
    condensed = nx.condensation(graph)
    columns = [
        sorted(id for node in generation for id in condensed.nodes[node]["members"])
        for generation in nx.topological_generations(condensed)
    ]
    rank = {id: position for position, id in enumerate(id for column in columns for id in column)}
    columns[0].sort(key=lambda id: min((rank[user] for user in graph.successors(id)), default=0))
    return columns


def _rows(column: list[str], graph: "nx.DiGraph[str]", placed: dict[str, int]) -> dict[str, int]:
    """Each claim as near as it can be to the middle of those that it uses."""
    wanted = {id: mean([placed[used] for used in graph.predecessors(id) if used in placed] or [0]) for id in column}
    rows, free = {}, 0
    for id in sorted(column, key=wanted.__getitem__):
        rows[id] = max(free, int(wanted[id]))
        free = rows[id] + 1
    return rows
