"""Looking for a cell on which the outputs are not all 0, by a backward pass through the walk.

A *remainder* of an image is the sum of the terms still to come, on one of the cells into which later steps cut it. Each
image keeps two different remainders, if it has as many. They stay different when the same terms are added to both, so
then one of them is not 0 at the start. If only one reaches the start, the outputs are that polynomial on every cell.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any, TypeAlias

from flint import fmpq_mpoly
from gmpy2 import mpq

from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO, to_flint
from exactcomp.engines.cells.points import between, scattered_points
from exactcomp.engines.cells.polytope import value_at
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.polytopes.geometry import inner_point
from exactcomp.engines.polytopes.images import NOTHING, ImagePiece
from exactcomp.engines.polytopes.tuning import MAX_INPUTS
from exactcomp.engines.polytopes.walk import PolytopeWalk, Stage

# A linked list of pieces, one for each stage in turn: the first piece and the rest, or None.
_Trail: TypeAlias = tuple[ImagePiece, Any] | None
# Each has a polynomial for each output, and the pieces that lead to its cell.
_Remainders = list[tuple[list[fmpq_mpoly], _Trail]]


def point_in_support(walk: PolytopeWalk) -> Point | Failure:
    """A point inside a cell at which an output is not 0, or () if there is none."""

    def gather(children: Iterator[tuple[ImagePiece, _Remainders]], stage: Stage) -> _Remainders:
        found: _Remainders = []
        for piece, later in children:
            for polynomials, trail in later:
                remainder = list(map(piece.pull_back, polynomials))
                for term in stage.terms:
                    remainder[term.output] += term.polynomial(piece)
                if not found or remainder != found[0][0]:
                    found.append((remainder, (piece, trail)))
                if len(found) == 2:
                    return found
        return found

    last: _Remainders = [([NOTHING] * len(walk.circuit.outputs), None)]
    if isinstance(remainders := walk.backward(last, gather), Failure):
        return remainders
    for polynomials, trail in remainders:
        for polynomial in polynomials:
            if not polynomial.is_zero():
                return _off_zeros(polynomial, walk.cell(_pieces_of(trail)))
    return ()


def _pieces_of(trail: _Trail) -> Iterator[ImagePiece]:
    while trail is not None:
        piece, trail = trail
        yield piece


def _off_zeros(polynomial: fmpq_mpoly, cell: VertexPolytope) -> Point:
    """A point inside the cell at which the polynomial is not 0, from scattered points ever nearer to an inner one."""
    centre = inner_point(cell)
    padding = [ZERO] * (MAX_INPUTS - cell.size)
    around = tuple((min(values), max(values)) for values in zip(*(point for point, _ in cell.vertices), strict=True))
    points = (between(centre, target, mpq(1, 2**digits)) for digits, target in zip(count(), scattered_points(around)))
    return next(
        point
        for point in checked(points)
        if all(value_at(form, point) > 0 for form in cell.forms) and polynomial(*map(to_flint, (*point, *padding)))
    )
