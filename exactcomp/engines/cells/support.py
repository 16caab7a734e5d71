"""Looking for a point at which a function is not zero.

Each output is a sum of functions of independent parts (`expansion`). It is 0 almost everywhere exactly if it is 0 at
one base point off the kinks, and stays so when the inputs of any one part move. On each cell of that part the change is
a polynomial in the inputs. Its coefficients show whether it is 0, and if not, almost any point of the cell will do.
"""

from collections.abc import Sequence
from itertools import chain

from gmpy2 import mpq

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ZERO
from exactcomp.core.program import Program
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox, circuit_of
from exactcomp.engines.cells.enumeration import cells_of
from exactcomp.engines.cells.expansion import expanded
from exactcomp.engines.cells.parts import joined_point
from exactcomp.engines.cells.points import between, evaluate, off_kinks, scattered_points
from exactcomp.engines.cells.polynomials import Polynomial, evaluated, from_form, substituted
from exactcomp.engines.cells.polytope import value_at
from exactcomp.engines.cells.subdomain import Rebuilder, Subdomain, enumerate_cells


def nonzero_point(program: Program, box: Box | Domain, budget: Budget) -> Point | None:
    """A point with a nonzero output, off every kink; None if all outputs are 0 almost everywhere."""
    parts, outputs = expanded(circuit_of(program, box), whole_products=True)
    samples = [_sample(part.circuit) for part in parts]
    base = joined_point((ZERO,) * program.input_size, zip(parts, (point for point, _ in samples), strict=True))
    values = [value for _, own in samples for value in own]
    if any(evaluated(output, values) for output in outputs):
        return base
    start = 0
    for part in parts:
        own = range(start, start + len(part.outputs))
        start = own.stop
        # How each output changes from its value at the base point when only this part's inputs move.
        summands = [{m: c for m, c in output.items() if m and m[0] in own} for output in outputs]
        changes = [
            {(): -evaluated(summand, values)} | {tuple(v - own.start for v in m): c for m, c in summand.items()}
            for summand in summands
            if summand
        ]
        if changes and (point := _nonzero_in(part.circuit, changes, budget)):
            return joined_point(base, [(part, point)])
    return None


def _sample(circuit: CircuitOnBox) -> tuple[Point, list[mpq]]:
    """A point inside a cell, and the outputs there. A first cell gives a simpler point, but may take long to reach."""
    if circuit.is_large and not circuit.has_products:
        point = off_kinks(circuit, next(scattered_points(circuit.inner_box)))
        values, _ = evaluate(circuit, point)
        return point, [row.at(values) for row in circuit.outputs]
    cell = next(enumerate_cells([Subdomain(circuit)]))
    point = cell.polytope.inner_point()
    return point, [value_at(form, point) for form in cell.outputs]


def _nonzero_in(circuit: CircuitOnBox, polynomials: Sequence[Polynomial], budget: Budget) -> Point | None:
    """A point off the kinks at which one of some polynomials in the outputs is not 0."""
    if choice.is_long_line(circuit):
        from exactcomp.engines.cells import one_input

        return one_input.nonzero_point(circuit, polynomials, budget)
    for cell in cells_of(circuit, budget):
        forms = list(map(from_form, cell.outputs))
        for polynomial in polynomials:
            if on_cell := substituted(polynomial, forms):
                return _off_zeros(on_cell, cell)
    return None


def _off_zeros(polynomial: Polynomial, cell: Subdomain) -> Point:
    """A point inside the cell at which a polynomial that is not 0 does not vanish."""
    rebuilt = Rebuilder(cell.circuit).subdomain(cell.spans, cell.cuts)
    assert rebuilt is not None
    centre = rebuilt.polytope.inner_point()
    targets = enumerate(scattered_points(rebuilt.circuit.inner_box), 1)
    points = chain([centre], (between(centre, target, mpq(1, 2**digits)) for digits, target in targets))
    return next(point for point in points if rebuilt.polytope.has_inside(point) and evaluated(polynomial, point))
