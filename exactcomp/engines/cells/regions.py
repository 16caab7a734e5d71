"""Counting linear regions: the sets of cells that are connected through facets and have one affine map.

Cells are grouped by their map. In each group a union-find structure joins those that share a facet. Two cells can meet
only on the wall at which their paths in the search tree part. So at each fork of the tree the two subtrees are
descended together, and a pair of branches is dropped once they have no facet on that wall in common, or are joined
already. Small circuits are counted from the skeleton instead (`screening`), and large ones in compiled code.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from networkx.utils import UnionFind

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checkpoint
from exactcomp.core.domain import Domain
from exactcomp.core.program import Program
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox, circuit_of
from exactcomp.engines.cells.compiled.arrays import net_of
from exactcomp.engines.cells.enumeration import NO_GOAL, CellCounter, exact_nodes
from exactcomp.engines.cells.facets import cut_if_crossed
from exactcomp.engines.cells.homogenisation import TruncatedCones, can_homogenise
from exactcomp.engines.cells.parts import parts_of
from exactcomp.engines.cells.polytope import Form, Polytope, normalised
from exactcomp.engines.cells.screening import number_of_regions
from exactcomp.engines.cells.subdomain import Rebuilder, Subdomain, enumerate_cells
from exactcomp.engines.cells.subtrees import Subproblem

Path = tuple[Form, ...]
"""The cuts that lead to a cell, from the root of the search tree down."""


def count_pieces(program: Program, box: Box | Domain, budget: Budget) -> int:
    """The number of linear regions. Across a facet only one part changes its cell, so the parts' numbers multiply."""
    return prod(_count(part.circuit, budget) for part in parts_of(circuit_of(program, box)))


def _count(circuit: CircuitOnBox, budget: Budget) -> int:
    if choice.is_long_line(circuit):
        from exactcomp.engines.cells import one_input

        return one_input.count_pieces(circuit, budget)
    if (count := number_of_regions(circuit, budget)) is not None:
        return count
    stack = [Subdomain(circuit)]
    leaves = _Leaves(CellCounter(circuit, budget))
    leaves.extend(enumerate_cells(stack, exact_nodes(circuit)))
    if stack and (count := _compiled_count(circuit, budget)) is not None:
        return count
    leaves.extend(enumerate_cells(stack))
    groups: defaultdict[tuple[Form, ...], list[Path]] = defaultdict(list)
    for path, outputs in leaves.kept:
        groups[outputs].append(path)
    return sum(len(set(_SameMapCells(paths).labels(circuit.box))) if len(paths) > 1 else 1 for paths in groups.values())


def region_numbers(circuit: CircuitOnBox, cells: Sequence[Subproblem]) -> list[int]:
    """For cells in depth-first order, the number of each one's linear region. The regions are in the same order."""
    rebuilder = Rebuilder(circuit)
    groups: defaultdict[tuple[Form, ...], dict[int, Path]] = defaultdict(dict)
    for place, listed in enumerate(cells):
        cell = rebuilder.forms_only(*listed.path)
        # The compiled search may cut along one wall twice, and the second cut would hide a facet on it.
        groups[tuple(cell.outputs)][place] = tuple(dict.fromkeys(normalised(cell.cut_form(cut)) for cut in cell.cuts))
    leaders = list(range(len(cells)))
    for group in (group for group in groups.values() if len(group) > 1):
        places = list(group)
        for place, label in zip(places, _SameMapCells(list(group.values())).labels(circuit.box), strict=True):
            leaders[place] = places[label]
    numbers = {leader: number for number, leader in enumerate(dict.fromkeys(leaders))}
    return [numbers[leader] for leader in leaders]


def _compiled_count(circuit: CircuitOnBox, budget: Budget) -> int | None:
    """None if floats cannot represent the circuit. The cones over an unbounded domain have the same facets and maps."""
    roots: Iterable[Subproblem] = [root := Subproblem.of(Subdomain(circuit), NO_GOAL)]
    if can_homogenise(circuit):
        cones = TruncatedCones(circuit)
        circuit = cones.circuit
        roots = cones.roots(root)
    if not (net := net_of(circuit)):
        return None
    from exactcomp.engines.cells.compiled.merging import count_regions

    return count_regions(circuit, net, roots, budget)


class _Leaves:
    """The cells in depth-first order. Two halves of a subdomain that have one map are kept as that subdomain."""

    def __init__(self, counter: CellCounter) -> None:
        self.counter = counter
        self.kept: list[tuple[Path, tuple[Form, ...]]] = []

    def extend(self, cells: Iterable[Subdomain]) -> None:
        for cell in cells:
            self.counter.add(1)
            path = cell.polytope.cuts
            outputs = tuple(cell.outputs)
            while self.kept and self.kept[-1][1] == outputs and self.kept[-1][0][:-1] == path[:-1]:
                self.kept.pop()
                path = path[:-1]
            self.kept.append((path, outputs))


class _Subtree(NamedTuple):
    """Some consecutive cells, which share their first `depth` cuts."""

    cells: range
    depth: int


class _SameMapCells:
    """Cells with one affine map, by their paths in depth-first order, so that those of a subtree are consecutive."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.components: UnionFind[int] = UnionFind()

    def labels(self, box: Box) -> list[int]:
        """For each cell, one cell that stands for its connected component."""
        forks = []
        waiting = [(Polytope(box), _Subtree(range(len(self.paths)), 0))]
        while waiting:
            polytope, tree = waiting.pop()
            children = self._children(tree)
            if len(children) == 2:
                forks.append((polytope, children))
            for child in children:
                if len(child.cells) > 1:
                    waiting.append((polytope.cut(self._last_cut(child)) or polytope, child))
        # From the leaves upward, so that few sets are left to join at a wall with many cells on it.
        for polytope, (below, above) in reversed(forks):
            self._join_across(polytope, below, above)
        return [self.components[cell] for cell in range(len(self.paths))]

    def _join_across(self, around: Polytope, below: _Subtree, above: _Subtree) -> None:
        """Join the cells that meet on a wall. Both subtrees are descended at once, while they share some of it."""
        wall = self._last_cut(below)
        waiting: list[tuple[Polytope, Path, _Subtree, _Subtree]] = [(around, (), below, above)]
        while waiting:
            checkpoint()
            polytope, cuts, first, second = waiting.pop()
            if len(self._sets(first.cells) | self._sets(second.cells)) == 1:
                continue
            if len(first.cells) < len(second.cells):
                first, second = second, first
            if len(second.cells) == 1:
                cuts += self.paths[second.cells[0]][second.depth :]
                second = second._replace(depth=len(self.paths[second.cells[0]]))
            if len(first.cells) == 1:
                cuts += self.paths[first.cells[0]][first.depth :]
            if (shared := cut_if_crossed(polytope, cuts, wall)) is None:
                continue
            if len(first.cells) == 1:
                self.components.union(first.cells[0], second.cells[0])
            else:
                waiting += ((shared, (self._last_cut(child),), child, second) for child in self._children(first))

    def _children(self, tree: _Subtree) -> list[_Subtree]:
        cut = self.paths[tree.cells[0]][tree.depth]
        size = sum(self.paths[cell][tree.depth] == cut for cell in tree.cells)
        return [_Subtree(cells, tree.depth + 1) for cells in (tree.cells[:size], tree.cells[size:]) if cells]

    def _last_cut(self, tree: _Subtree) -> Form:
        return self.paths[tree.cells[0]][tree.depth - 1]

    def _sets(self, cells: range) -> set[int]:
        return {self.components[cell] for cell in cells}
