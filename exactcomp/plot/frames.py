"""The part of a domain that a picture shows."""

from math import inf

from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.composition import Composition
from exactcomp.core.domain import Domain
from exactcomp.core.errors import InputError, LimitError, NotExactError
from exactcomp.core.numbers import ONE, rational
from exactcomp.engines.cells.polyhedra import bounding_box
from exactcomp.engines.line.unbounded import known_tails
from exactcomp.measures.pieces import pieces
from exactcomp.measures.task import with_volume

GOES_ON = "the domain goes on beyond the frame"
MAX_FRAMED_CELLS = 5000
# The room that is left around the bounded pieces, as a share of their extent.
MARGIN = mpq(1, 4)


def framed(F: Composition, domain: Domain, seconds: float | None) -> tuple[Domain, str]:
    """A bounded part of the domain that meets every piece of F, in its least box; and a note if it is not the whole."""
    free = with_volume(domain)
    note = ""
    if free.kind == "unbounded" and len(free.box) <= 2:
        try:
            free = Domain(_frame(F, domain, free.box, seconds), free.constraints)
        except (NotExactError, LimitError) as error:
            raise InputError(
                f"give the picture finite ends, as none were found that show every piece: {error}"
            ) from None
        note = GOES_ON
    sides = bounding_box(free) if free.constraints else free.box
    return Domain(domain.with_free_sides(sides), domain.closure().constraints if free.constraints else ()), note


def _frame(F: Composition, domain: Domain, free: Box, seconds: float | None) -> Box:
    with Budget(seconds):
        if len(free) == 1:
            return known_tails(F.program.restricted(domain.box)[0], free).window
        points = [tuple(map(rational, cell.point)) for cell in pieces(F, domain, max_pieces=MAX_FRAMED_CELLS)]
    sides = []
    for (low, high), coordinates in zip(free, zip(*points, strict=True), strict=True):
        margin = max(MARGIN * (max(coordinates) - min(coordinates)), ONE)
        first = min(coordinates) - margin if low == -inf else low
        last = max(coordinates) + margin if high == inf else high
        sides.append((first, last))
    return tuple(sides)
