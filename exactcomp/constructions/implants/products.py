"""A product of two bounded values in ReLUs, by 4uv = (u + v)² − (u − v)²."""

from collections.abc import Sequence
from functools import lru_cache
from math import isqrt

from gmpy2 import mpq

from exactcomp.constructions.implants.builder import NetworkBuilder
from exactcomp.constructions.implants.interpolation import MAX_NODES, too_many_nodes
from exactcomp.constructions.implants.rounding import ceiling
from exactcomp.core.box import Box
from exactcomp.core.numbers import ZERO
from exactcomp.core.table import Table


def add_product(builder: NetworkBuilder, sources: Sequence[int], box: Box, tolerance: mpq) -> tuple[int, mpq]:
    """The node that stands for the product of two sources in the box, and a bound on its error.

    With the box scaled to [−1, 1]², the interpolant of s² on n cells of [−2, 2] is too high by 0 to 4/n².
    The result is the interpolant of the product on a grid of triangles, so it stays in the product's range.
    """
    x, y = sources
    a, b = [sum(ends) / 2 for ends in box]  # the centre
    r, s = [(high - low) / 2 for low, high in box]  # the half-widths
    terms = [(x, b), (y, a)]
    cells = 1
    if r and s:
        cells = isqrt(ceiling(r * s / tolerance) - 1) + 1
        cells += cells % 2
        if cells > MAX_NODES:
            raise too_many_nodes(cells, tolerance)
        for sign in (1, -1):
            argument = builder.append_sum([(x, 1 / r), (y, sign / s)], -a / r - sign * b / s)
            terms.append((builder.append("table", _square(cells), argument), sign * r * s / 4))
    return builder.append_sum(terms, -a * b), r * s / cells**2 if r and s else ZERO


@lru_cache(maxsize=32)
def _square(cells: int) -> Table:
    knots = [mpq(4 * index, cells) - 2 for index in range(cells + 1)]
    return Table.through(knots, [knot * knot for knot in knots])
