"""The layout of a dependency graph: a row for each claim, and a lane that runs from it to those that use it."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx

from exactcomp.claims.definition import Statement


@dataclass(frozen=True)
class Lane:
    """A claim's line down the rows. Lane 0 is next to the names."""

    result: Statement
    number: int
    first_row: int
    last_row: int


@dataclass(frozen=True)
class DiagramRow:
    """A claim, its own lane if it is used, and the lanes of the claims that it uses."""

    result: Statement
    own: Lane | None
    uses: list[Lane]


def lay_out(results: Sequence[Statement]) -> list[DiagramRow]:
    """The claims that use or are used by another of these, each soon after those that it uses."""
    by_id = {result.id: result for result in results}
    edges = [(r.id, used) for r in results for used in r.depends_on if used in by_id and used != r.id]
    graph: nx.DiGraph[str] = nx.DiGraph()
    # The search must start at the claims that no other uses.
    graph.add_nodes_from(sorted(dict(edges), key={used for _, used in edges}.__contains__))
    graph.add_edges_from(edges)
    rows = {id: row for row, id in enumerate(nx.dfs_postorder_nodes(graph))}
    spans = {
        id: sorted([rows[id], *map(rows.__getitem__, graph.predecessors(id))]) for id in rows if graph.in_degree(id)
    }
    lanes: dict[str, Lane] = {}
    for id, (first, *_, last) in sorted(spans.items(), key=lambda entry: entry[1][-1] - entry[1][0]):
        taken = {lane.number for lane in lanes.values() if lane.first_row <= last and first <= lane.last_row}
        lanes[id] = Lane(by_id[id], min(set(range(len(taken) + 1)) - taken), first, last)
    return [DiagramRow(by_id[id], lanes.get(id), [lanes[used] for used in graph.successors(id)]) for id in rows]
