"""Looking for a point at which a function is not zero."""

from collections.abc import Sequence
from itertools import count
from random import Random

from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Program
from exactcomp.engines.cells.circuit import circuit_of
from exactcomp.engines.cells.enumeration import cells_of
from exactcomp.engines.cells.expansion import expanded
from exactcomp.engines.cells.node import Node, Rebuilder, walk
from exactcomp.engines.cells.parts import joined_point
from exactcomp.engines.cells.polynomials import Polynomial, combination, evaluated, from_form, product
from exactcomp.engines.cells.polytope import value_at


def nonzero_point(program: Program, box: Box, budget: Budget) -> Point | None:
    """A point with a nonzero output, off every kink; None if all outputs are 0 almost everywhere.

    A sum of parts is 0 exactly if it is 0 at one point and each part is constant.
    """
    parts, outputs = expanded(circuit_of(program, box), whole_products=True)
    firsts = [next(walk([Node(part.circuit)])) for part in parts]
    points = [node.polytope.inner_point() for node in firsts]
    base = joined_point(tuple(low for low, _ in box), zip(parts, points, strict=True))
    values = [value_at(form, point) for node, point in zip(firsts, points, strict=True) for form in node.outputs]
    if any(evaluated(output, values) for output in outputs):
        return base
    start = 0
    for part in parts:
        own = range(start, start := start + len(part.outputs))
        summands = [{m: c for m, c in output.items() if m and m[0] in own} for output in outputs]
        changes = [
            {(): -evaluated(summand, values)} | {tuple(v - own.start for v in m): c for m, c in summand.items()}
            for summand in summands
            if summand
        ]
        for node in cells_of(part.circuit, budget) if changes else ():
            forms = list(map(from_form, node.outputs))
            for change in changes:
                if polynomial := combination((c, product(m, forms)) for m, c in change.items()):
                    return joined_point(base, [(part, _off_zeros(polynomial, node))])
    return None


def _off_zeros(polynomial: Polynomial, cell: Node) -> Point:
    """A point inside the cell at which a polynomial that is not 0 does not vanish."""
    node = Rebuilder(cell.circuit).node(cell.spans, cell.cuts)
    assert node is not None
    centre = node.polytope.inner_point()
    point: Sequence[mpq] = centre
    random = Random(0)
    for digits in count(1):
        if node.polytope.holds(point) and evaluated(polynomial, point):
            break
        point = [
            x + (high - low) * random.randint(-(2**digits), 2**digits) * ONE / 4**digits
            for x, (low, high) in zip(centre, node.circuit.box, strict=True)
        ]
    return tuple(point)
