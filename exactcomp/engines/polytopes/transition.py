"""One step on one image: cut it at the knots of the step's tables, and map each part.

The tables cut in turn, each into slabs between parallel hyperplanes. On each part the step's *symbols* (old columns,
then lookups, then products) are affine forms, except a product of two factors that both vary, which is *curved*. That
may be a term of an output, but no new column, as the image would not be a polytope.
"""

from bisect import bisect_right
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.table import Floor, Table
from exactcomp.engines.cells.polytope import Form, beyond, combined, is_constant, value_at
from exactcomp.engines.cells.vertices import VertexPolytope
from exactcomp.engines.line.frontier import Operand
from exactcomp.engines.line.outcome import Failure, nonlinear
from exactcomp.engines.line.walk import knots_between
from exactcomp.engines.polytopes.geometry import Forms
from exactcomp.engines.polytopes.images import Atlas, Image, ImagePiece

TOO_MANY = Failure("limit", "the images of the cells do not merge enough")


class LiveStep(NamedTuple):
    """A `WalkStep` with only the columns that stay live. Terms of outputs are left out, so deep layers are equal.

    `width` is the number of symbols before the lookups.
    """

    width: int
    lookups: tuple[tuple[Table | Floor, Operand], ...]
    products: tuple[tuple[Operand, Operand], ...]
    columns: tuple[tuple[tuple[int, mpq], ...], ...]


def pieces_of(image: Image, step: LiveStep, atlas: Atlas, most: int) -> list[ImagePiece] | Failure:
    """The pieces of an image, unless they are more than `most` or a live value is curved on one."""
    size = image.polytope.size

    def read(operand: Operand) -> Form:
        column, scale, shift = operand
        return combined([(scale, image.columns[column])] if scale else [], size, shift)

    unused = [combined([], size)] * (step.width - len(image.columns))
    parts = [(image.polytope, tuple[Forms, ...]((form,) for form in (*image.columns, *unused)))]
    for table, operand in step.lookups:
        argument = read(operand)
        if is_constant(argument):
            value = ((*argument[:-1], table(argument[-1])),)
            parts = [(part, (*symbols, value)) for part, symbols in parts]
            continue
        finer: list[tuple[VertexPolytope, tuple[Forms, ...]]] = []
        for part, symbols in checked(parts, 16):
            values = [value_at(argument, point) for point, _ in part.vertices]
            low = min(values)
            high = max(values)
            if len(finer) + knots_between(table, low, high) >= most:
                return TOO_MANY
            finer += [(slab, (*symbols, (form,))) for slab, form in _slabs(part, argument, table, low, high)]
        parts = finer
    products = tuple([_product(read(left), read(right)) for left, right in step.products])
    pieces = []
    for part, symbols in checked(parts, 16):
        symbols += products
        if products and any(len(symbols[symbol]) > 1 for column in step.columns for symbol, _ in column):
            return nonlinear("a kink or a product that follows a curved product")
        columns = [combined([(weight, symbols[symbol][0]) for symbol, weight in each], size) for each in step.columns]
        pieces.append(atlas.piece(part, tuple(columns), symbols))
    return pieces


def _slabs(
    part: VertexPolytope, argument: Form, table: Table | Floor, low: mpq, high: mpq
) -> list[tuple[VertexPolytope, Form]]:
    """The parts between the table's knots, each with the table's value. The argument runs from low to high."""
    size = part.size
    knots, slopes, offsets, _ = table.on(low, high).lists
    first = bisect_right(knots, low)
    slabs = []
    for knot in checked(knots[first : first + knots_between(table, low, high)], 16):
        slabs.append(part.cut(beyond(argument, knot, -1)))
        part = part.cut(beyond(argument, knot, 1))
    return [
        (slab, combined([(slopes[cell], argument)], size, offsets[cell]))
        for cell, slab in enumerate([*slabs, part], first)
    ]


def _product(left: Form, right: Form) -> Forms:
    """One form if a factor is constant, and else the two factors."""
    for constant, other in ((left, right), (right, left)):
        if is_constant(constant):
            return (combined([(constant[-1], other)], len(other) - 1),)
    return left, right
