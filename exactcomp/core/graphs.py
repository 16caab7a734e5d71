"""Compositions from networkx graphs."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy

from exactcomp.core.arithmetic import selection
from exactcomp.core.budget import checked
from exactcomp.core.composition import Composition
from exactcomp.core.constructors import factor, natural_order
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import Error, InputError, quote
from exactcomp.core.factors import Factor, Parallel
from exactcomp.core.layering import identity
from exactcomp.core.numbers import count


class _Slice(NamedTuple):
    """Some outputs of the DAG's node at a position. Position 0 is the input."""

    position: int
    entries: range


class _Use(NamedTuple):
    """A factor and its arguments. `level` counts the factors on the longest path to it, itself included."""

    factor: Factor
    arguments: tuple[_Slice, ...]
    level: int


def from_networkx(G: Any) -> Composition:
    """The composition that a directed acyclic graph describes. It is the inverse of `F.graph`.

    The sources without a factor are the inputs, and the sinks are the outputs, both in natural order (x2 before x10).

    Parameters
    ----------
    G : networkx.DiGraph
        Each node but the inputs has a `factor`: a formula in the names of its predecessors, or a `Composition`. The
        latter reads the predecessors that it names, or else all of them, in the order of the edges' `slots` or in
        natural order. An input has the `size` 1 unless it gives another.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If there is a cycle, or a node's factor is missing or does not fit its predecessors. The node is named.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.DiGraph([("x", "u"), ("y", "u"), ("u", "w"), ("y", "w")])
    >>> nx.set_node_attributes(G, {"u": "Abs(x - y)", "w": "u + 2*y"}, "factor")
    >>> from_networkx(G)(1, 3)
    8
    """
    order = _topological_order(G)
    inputs = _in_natural_order([node for node in G if not G.in_degree(node) and G.nodes[node].get("factor") is None])
    if not inputs:
        raise InputError("G has no input; expected a node with neither predecessors nor a factor")
    sizes = [count(G.nodes[node].get("size", 1), f"the size of node {quote(node)}", 1) for node in inputs]
    assembly = _Assembly(sum(sizes))
    values: dict[Hashable, _Slice] = {}
    end = 0
    for node, size in zip(inputs, sizes, strict=True):
        values[node] = _Slice(0, range(end, end + size))
        end += size
    sinks = _in_natural_order([node for node in G if not G.out_degree(node)])
    scale = sympy.S.One
    for node in checked([node for node in order if node not in values], 16):
        try:
            F, read = _factor_and_arguments(G, node, values)
        except Error as error:
            raise type(error)(f"node {quote(node)}: {error}") from None
        if sinks == [node]:
            scale = F.scale
        else:
            F = F.with_scale_as_factor()
        # A constant is written as a function of one input, which it ignores.
        values[node] = assembly.inline(F.dag, [values[source] for source in read] or [_Slice(0, range(1))])
    are_named = set(sizes) == {1} and all(isinstance(node, str | sympy.Symbol) for node in inputs)
    details: dict[str, Any] = {"names": tuple(map(str, inputs)) if are_named else None}
    for key in ("names", "box"):
        if isinstance(G.graph.get(key), tuple) and len(G.graph[key]) == sum(sizes):
            details[key] = G.graph[key]
    F = Composition(assembly.finish([values[sink] for sink in sinks]), scale, **details)
    return F if G.graph.get("scale", 1) == 1 else F * G.graph["scale"]


def _topological_order(G: Any) -> list[Hashable]:
    import networkx as nx

    if not isinstance(G, nx.DiGraph) or G.is_multigraph():
        raise InputError(f"G is {quote(G)}; expected a networkx.DiGraph")
    if not nx.is_directed_acyclic_graph(G):
        cycle = [edge[0] for edge in nx.find_cycle(G)]
        raise InputError(f"node {quote(cycle[0])} lies on the cycle {quote(cycle)}; expected an acyclic graph")
    ranks = {node: rank for rank, node in enumerate(_in_natural_order(list(G)))}
    return list(nx.lexicographical_topological_sort(G, ranks.__getitem__))


def _in_natural_order(nodes: Sequence[Hashable]) -> list[Hashable]:
    return sorted(nodes, key=lambda node: natural_order(str(node)))


def _factor_and_arguments(G: Any, node: Hashable, values: dict[Hashable, _Slice]) -> tuple[Composition, list[Hashable]]:
    """A node's function, and the predecessors that it reads, in order."""
    given = G.nodes[node].get("factor")
    predecessors = _in_natural_order(list(G.predecessors(node)))
    by_name = {str(predecessor): predecessor for predecessor in predecessors}
    if given is None:
        raise InputError("it has predecessors and no factor; expected a formula or a Composition as its 'factor'")
    F = given if isinstance(given, Composition) else factor(given, list(by_name) or None)
    names = F.names or ()
    slots = sorted((slot, rank) for rank, p in enumerate(predecessors) for slot in G.edges[p, node].get("slots", ()))
    if isinstance(given, Composition) and slots:
        if [slot for slot, _ in slots] != list(range(len(slots))) or len({p for _, p in slots}) < len(predecessors):
            raise InputError("expected 'slots' on each of its edges, which hold 0, 1, 2, … once each")
        read = [predecessors[rank] for _, rank in slots]
    elif not isinstance(given, Composition) or not by_name.keys().isdisjoint(names):
        if unknown := [name for name in names if name not in by_name]:
            raise InputError(f"its factor uses {quote(unknown[0])}, which is not one of its predecessors")
        read = [by_name[name] for name in names]
        if vectors := [source for source in read if len(values[source].entries) > 1]:
            raise InputError(f"its formula takes {quote(vectors[0])} for one number, but that node has several")
    else:
        read = predecessors
    supplied = sum(len(values[source].entries) for source in read)
    if supplied != F.input_size and (read or names or isinstance(given, Composition)):
        raise InputError(f"its factor has {F.input_size} input(s), and its predecessors give {supplied} value(s)")
    if G.nodes[node].get("size", F.output_size) != F.output_size:
        raise InputError(f"its size is {quote(G.nodes[node]['size'])}, and its factor has {F.output_size} output(s)")
    return F, read


class _Assembly:
    """Collects uses of factors into a DAG whose layers carry no more than the graph does, as complexity counts that."""

    def __init__(self, input_size: int) -> None:
        self.sizes = [input_size]
        self.uses = [_Use(identity(input_size), (), 0)]
        self._copies: dict[_Slice, _Slice] = {}

    def inline(self, dag: Dag, arguments: Sequence[_Slice]) -> _Slice:
        """The output of a DAG on the given arguments."""
        results = [list(arguments)]
        for position, node in enumerate(dag.nodes, 1):
            read = [part for distance in node.sources for part in results[position - distance]]
            results.append([self._add(node.factor, read)])
        return results[-1][0]

    def _add(self, factor: Factor, arguments: Sequence[_Slice]) -> _Slice:
        level = 1 + max(self.uses[part.position].level for part in arguments)
        if level > 1:
            arguments = [self._alone(part) for part in arguments]
        self.uses.append(_Use(factor, tuple(arguments), level))
        self.sizes.append(factor.output_size)
        return _Slice(len(self.uses) - 1, range(factor.output_size))

    def _alone(self, part: _Slice) -> _Slice:
        """Some inputs as a node of their own, so that later layers need not carry the others along."""
        if len(part.entries) == self.sizes[part.position]:
            return part
        if part not in self._copies:
            self._copies[part] = self._add(selection(self.sizes[0], part.entries), [_Slice(0, range(self.sizes[0]))])
        return self._copies[part]

    def finish(self, outputs: Sequence[_Slice]) -> Dag:
        """The DAG, whose last node computes the deepest outputs side by side and copies the others."""
        depth = max(self.uses[part.position].level for part in outputs)
        deepest = {part.position for part in outputs if 0 < self.uses[part.position].level == depth}
        last = [
            self.uses[part.position]
            if part.position in deepest
            else _Use(identity(len(part.entries)), (self._alone(part) if depth > 1 else part,), depth)
            for part in outputs
        ]
        kept = [position for position in range(len(self.uses)) if position not in deepest]
        places = {position: place for place, position in enumerate(kept)}
        groups = [[self.uses[position]] for position in kept[1:]] + [last]
        nodes = []
        for place, group in enumerate(groups, 1):
            joint, sources = self._side_by_side(group)
            nodes.append(DagNode(joint, tuple(place - places[source] for source in sources)))
        return Dag(self.sizes[0], tuple(nodes))

    def _side_by_side(self, uses: Sequence[_Use]) -> tuple[Factor, list[int]]:
        """One factor for some uses, and the positions of the nodes whose whole outputs it reads."""
        slices = [part for use in uses for part in use.arguments]
        if len(uses) == 1 and all(len(part.entries) == self.sizes[part.position] for part in slices):
            return uses[0].factor, [part.position for part in slices]
        starts = {}
        width = 0
        for position in dict.fromkeys(part.position for part in slices):
            starts[position] = width
            width += self.sizes[position]
        parts = []
        for use in uses:
            read = [starts[part.position] + entry for part in use.arguments for entry in part.entries]
            parts.append((use.factor, np.array([read])))
        return Parallel(width, tuple(parts)), list(starts)
