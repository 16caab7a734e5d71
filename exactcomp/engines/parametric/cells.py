"""Several inputs over any ordered field: every cell, by its vertices. It is for small functions.

The nodes of the circuit are computed in order, as polynomials on a convex polytope. If the argument of a table has
vertices on both sides of a knot, the polytope is cut there, and both halves go on from that node. Nothing is pruned or
merged, and the only comparisons on the way are those of a vertex with a knot, so there are few cases.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import sympy

from exactcomp.circuit import AffineForm, Circuit, Node
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.core.errors import NotExactError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Pair
from exactcomp.core.table import MAX_STEPS, Floor
from exactcomp.engines.cells.polynomials import Polynomial, combination, times, to_form
from exactcomp.engines.cells.polytope import Form, beyond, centroid, negated, value_at
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.simplifier import is_continuous_as_written
from exactcomp.engines.parametric.field import FieldNumber, greatest
from exactcomp.engines.parametric.tuning import CELL_WORK


@dataclass(eq=False)
class Block:
    """A node of a binary space partition. A leaf is a cell, with polynomial `outputs`; any other has two `halves`."""

    polytope: VertexPolytope
    halves: "list[Block]" = field(default_factory=list)
    outputs: list[Polynomial] = field(default_factory=list)
    may_jump: bool = True

    @property
    def last_cut(self) -> Form:
        return self.polytope.forms[-1]

    def blocks(self) -> "Iterator[Block]":
        stack = [self]
        while stack:
            checkpoint()
            yield (block := stack.pop())
            stack += block.halves

    def cells(self) -> "list[Block]":
        return [block for block in self.blocks() if not block.halves]

    @property
    def maps(self) -> list[Form]:
        return [_as_form(output, self.polytope.size) for output in self.outputs]


def _as_form(polynomial: Polynomial, size: int) -> Form:
    if any(len(monomial) > 1 for monomial in polynomial):
        raise NotExactError("the function is not piecewise linear: it has a product of two parts that vary")
    return to_form(polynomial, size)


def _sides(polytope: VertexPolytope, form: Form) -> set[int]:
    """The signs other than 0 that a form takes."""
    values = (value_at(form, point) for point, _ in polytope.vertices)
    return {1 if value > 0 else -1 for value in values if value}


def subdivision(circuit: Circuit, region: VertexPolytope, budget: Budget) -> Block | Failure:
    """The region, cut until every output is a polynomial on each cell."""
    root = Block(region, may_jump=not is_continuous_as_written(circuit))
    most = min(budget.max_pieces, budget.max_work / (CELL_WORK * 2**region.size))
    inputs: dict[int, Polynomial] = {index: {(index,): ONE} for index in range(circuit.input_size)}
    stack = [(root, inputs)]
    cells = 1
    while stack:
        block, values = stack.pop()
        for number in checked(circuit.needed[len(values) - circuit.input_size :]):
            node = circuit.nodes[number]
            arguments = [_value(form, values) for form in node.arguments]
            if node.kind != "table":
                values[number] = arguments[0] if node.kind == "sum" else times(*arguments)
            elif isinstance(found := _looked_up(node, arguments[0], block.polytope), dict):
                values[number] = found
            elif isinstance(found, Failure):
                return found
            else:
                block.halves = [Block(block.polytope.cut(form)) for form in (found, negated(found))]
                stack += [(half, dict(values)) for half in block.halves]
                if (cells := cells + 1) > most:
                    return Failure("limit", f"the function has more than max_pieces={budget.max_pieces:,} cells")
                break
        else:
            block.outputs = [_value(form, values) for form in circuit.outputs]
    return root


def _value(form: AffineForm, values: dict[int, Polynomial]) -> Polynomial:
    return combination([*((weight, values[node]) for node, weight in form.terms()), (ONE, {(): form.constant})])


def _looked_up(node: Node, argument: Polynomial, polytope: VertexPolytope) -> Polynomial | Form | Failure:
    """The value of a table on the polytope, or else the form of a kink that runs through it."""
    table = node.function
    form = _as_form(argument, polytope.size)
    if not any(argument.keys() - {()}):
        return {(): table(form[-1])}
    if isinstance(table, Floor):
        levels = [table(value_at(form, point)) for point, _ in polytope.vertices]
        if max(levels) - min(levels) > MAX_STEPS:
            return Failure("limit", f"floor, ceiling, frac or Mod has more than the limit of {MAX_STEPS:,} breakpoints")
        kink = beyond(form, table((min(levels) + max(levels) + 1) / 2), 1)
        return kink if len(_sides(polytope, kink)) == 2 else {(): min(levels)}
    knots, slopes, offsets, _ = table.lists
    low = 0
    high = len(knots)
    while low < high:
        middle = (low + high) // 2
        kink = beyond(form, knots[middle], 1)
        sides = _sides(polytope, kink)
        if len(sides) == 2:
            return kink
        if 1 in sides:
            low = middle + 1
        else:
            high = middle
    return combination([(slopes[low], argument), (ONE, {(): offsets[low]})])


def _neighbours(root: Block) -> Iterator[tuple[Block, Block, Form]]:
    """The pairs of cells that share a facet, with its form.

    The two lie in different halves of one block, and the facet on the *wall* between those. Both halves are descended
    together, and a pair is dropped once its parts have no piece of the wall in common.
    """
    for block in root.blocks():
        wall = block.halves[0].last_cut if block.halves else ()
        stack = [(block.polytope, block.halves)] if block.halves else []
        while stack:
            checkpoint()
            # The polytope is cut by the later forms of both sides. They meet exactly if the wall runs through it.
            polytope, pair = stack.pop()
            if len(_sides(polytope, wall)) < 2:
                continue
            first, second = sorted(pair, key=lambda side: not side.halves)
            if not first.halves:
                yield first, second, wall
            for half in first.halves:
                if 1 in (sides := _sides(polytope, half.last_cut)):
                    stack.append((polytope.cut(half.last_cut) if -1 in sides else polytope, [half, second]))


def integrals(root: Block, pairs: Sequence[Pair]) -> list[FieldNumber]:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    totals = [ZERO] * len(pairs)
    for cell in checked(root.cells()):
        integrands = [cell.outputs[i] if j is None else times(cell.outputs[i], cell.outputs[j]) for i, j in pairs]
        if any(integrands):
            moments = cell.polytope.moments({monomial for integrand in integrands for monomial in integrand})
            for place, integrand in enumerate(integrands):
                totals[place] += sum(weight * moments[monomial] for monomial, weight in integrand.items())
    return totals


def _corners(root: Block) -> Iterator[tuple[FieldNumber, Point]]:
    """The value of the first output at each vertex of each cell."""
    for cell in checked(root.cells()):
        form = cell.maps[0]
        yield from ((value_at(form, point), point) for point, _ in cell.polytope.vertices)


def maximum(root: Block) -> FieldNumber:
    """The essential supremum of the first output."""
    return greatest(value for value, _ in _corners(root))


def _operator_norm(maps: Sequence[Form], norm: str) -> FieldNumber:
    rows = [form[:-1] for form in maps]
    if norm != "2":
        return greatest(sum(map(abs, line)) for line in (rows if norm == "inf" else zip(*rows, strict=True)))
    if len(rows) > 1 and len(rows[0]) > 1:
        raise NotExactError("the Euclidean Lipschitz constant of several inputs and outputs needs rational weights")
    return sum(entry * entry for row in rows for entry in row)


def _jumps(first: Block, second: Block, wall: Form) -> bool:
    """Whether the maps of two neighbours differ by other than multiples of their wall."""
    differences = ([a - b for a, b in zip(*maps, strict=True)] for maps in zip(first.maps, second.maps, strict=True))
    minors = list(combinations(range(len(wall)), 2))
    return any(change[i] * wall[j] - change[j] * wall[i] for change in differences for i, j in minors)


def lipschitz(root: Block, norm: str) -> FieldNumber:
    """The Lipschitz constant, squared for the norm "2"; `sympy.oo` across a jump."""
    if root.may_jump and any(_jumps(*pair) for pair in _neighbours(root)):
        return sympy.oo
    return greatest(_operator_norm(cell.maps, norm) for cell in checked(root.cells()))


def count_pieces(root: Block) -> int:
    """The number of linear regions."""
    from networkx.utils import UnionFind

    maps = {cell: cell.maps for cell in root.cells()}
    regions: Any = UnionFind(maps)
    for first, second, _ in _neighbours(root):
        if maps[first] == maps[second]:
            regions.union(first, second)
    return len({regions[cell] for cell in maps})


def witness(root: Block, norm: str | None) -> Point | None:
    """A point where the maximum is reached or approached; given a norm, one inside a steepest cell. None for curves."""
    if any(len(monomial) > 1 for cell in root.cells() for output in cell.outputs for monomial in output):
        return None
    if norm is None:
        return max(_corners(root), key=lambda corner: corner[0])[1]
    steepest = max(root.cells(), key=lambda cell: _operator_norm(cell.maps, norm))
    return centroid([point for point, _ in steepest.polytope.vertices])


def region_of(box: Box, cuts: Sequence[Form] = ()) -> VertexPolytope:
    """The part of a box where some forms are at least 0, which must have volume."""
    region = VertexPolytope.of(box)
    for form in cuts:
        if -1 in _sides(region, form):
            region = region.cut(form)
    return region
