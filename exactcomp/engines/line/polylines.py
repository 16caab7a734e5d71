"""Continuous functions with few pieces, in plain Python, which for them is quicker than the walk's arrays.

Every value of the program is a polyline in x. An affine map combines polylines on the union of their vertices, and a
table adds a vertex wherever its argument crosses a knot. Nothing merges, so each question gives None once the pieces
promise to be many, and the walk takes over.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import chain, compress, groupby
from operator import ne, sub, truediv
from typing import TypeAlias

import numpy as np
from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE, ZERO, bit_length, square_root
from exactcomp.core.program import Affine, Lookup, Pair, Program, result_count
from exactcomp.core.rational_array import FEW, RationalArray
from exactcomp.core.table import Floor, Table
from exactcomp.engines.line.pieces import Pieces
from exactcomp.engines.line.tuning import FEW_PIECES, FEW_PRODUCTS, FEW_VALUES, PIECES_PER_STEP, SCALAR_COST, SHORT_BITS

Polyline: TypeAlias = tuple[list[mpq], list[mpq]]
"""Increasing xs, and the values there of a function that is affine between them."""


def mapped(table: Table, xs: list[mpq], ys: list[mpq]) -> Polyline:
    """A continuous table applied to a polyline."""
    knots, slopes, offsets, values = table.lists
    cell = bisect_right(knots, ys[0])
    is_identity = xs == ys
    new_xs = xs[:1]
    new_ys = [slopes[cell] * ys[0] + offsets[cell]]
    for end in range(1, len(xs)) if len(xs) < FEW else checked(range(1, len(xs)), 256):
        y = ys[end]
        before = cell
        cell = bisect_right(knots, y)
        if cell != before:
            first, last, top = (before, cell, y) if before < cell else (cell, before, ys[end - 1])
            # A knot that is met at the higher end is no crossing, as that end is a vertex already.
            passed = slice(first, last - (knots[last - 1] == top))
            direction = 1 if before < cell else -1
            crossings = knots[passed][::direction]
            if not is_identity:
                rate = (xs[end] - xs[end - 1]) / (y - ys[end - 1])
                origin = xs[end] - rate * y
                crossings = [rate * knot + origin for knot in crossings]
            new_xs += crossings
            new_ys += values[passed][::direction]
        new_xs.append(xs[end])
        new_ys.append(slopes[cell] * y + offsets[cell])
    return new_xs, new_ys


def aligned(polylines: Sequence[Polyline]) -> tuple[list[mpq], list[list[mpq]]]:
    """The xs of all the polylines, and the values of each one there."""
    xs = polylines[0][0]
    if others := [own for own, _ in polylines if own != xs]:
        xs = [x for x, _ in groupby(sorted(chain(xs, *others)))]
    return xs, [ys if len(ys) == len(xs) else _refined(own, ys, xs) for own, ys in polylines]


def _refined(xs: list[mpq], ys: list[mpq], finer: list[mpq]) -> list[mpq]:
    """The values of a polyline at its own xs and some more."""
    values = ys[:1]
    start = 0
    for own in range(1, len(xs)) if len(xs) < FEW else checked(range(1, len(xs)), 256):
        x = xs[own]
        y = ys[own]
        start += 1
        if x != finer[start]:
            end = bisect_left(finer, x, start)
            if y == values[-1]:
                values += [y] * (end - start)
            else:
                slope = (y - values[-1]) / (x - finer[start - 1])
                offset = y - slope * x
                values += [slope * point + offset for point in finer[start:end]]
            start = end
        values.append(y)
    return values


def integral_of_product(xs: list[mpq], first: list[mpq], second: list[mpq]) -> mpq:
    """The integral of the product of two polylines with the same xs, by Simpson's rule, which is exact for it."""
    pieces = zip(checked(xs, 256), xs[1:], first, first[1:], second, second[1:], strict=False)
    terms = [(y - x) * ((a + b) * (c + d) + a * c + b * d) for x, y, a, b, c, d in pieces if (a or b) and (c or d)]
    return total(terms) / 6


def total(terms: list[mpq]) -> mpq:
    """The sum. Many terms are added in pairs, as their common denominator may be very long."""
    return sum(terms, ZERO) if len(terms) <= FEW else RationalArray(np.array(terms, dtype=object)).total()


def _outputs(program: Program, box: Box, budget: Budget, limit: int = 0) -> tuple[list[mpq], list[list[mpq]]] | None:
    """The outputs as aligned polylines, or None if a table jumps or the pieces promise to exceed the limit.

    A `limit` of 0 stands for the number of pieces from which the walk is quicker, if its segments merge.
    """
    if len(program.steps) > FEW_VALUES or program.size > FEW_VALUES:
        return None
    limit = limit or min(FEW_PIECES, PIECES_PER_STEP * (len(program.steps) + 1), budget.max_pieces // SCALAR_COST)
    ahead = _tables_ahead(program)
    values = [(list(box[0]), list(box[0]))]
    for step in checked(program.steps):
        sources = [values[source] for source in step.sources]
        if isinstance(step, Affine):
            results = _affine(step.map, sources or values[:1])
        else:
            results = _looked_up(step.table, sources, ahead[len(values)], limit) if isinstance(step, Lookup) else None
        if not results or any(map(_is_long, results)):
            return None
        values += results
    return aligned([values[output] for output in program.outputs])


def _affine(affine: AffineMap, sources: Sequence[Polyline]) -> list[Polyline] | None:
    xs, columns = aligned(sources)
    if len(xs) * len(affine.weights) > FEW_PRODUCTS:
        return None
    results = []
    for used, weights, bias in checked(affine.rows, 4):
        ys = [bias] * len(xs)
        for column, weight in zip(used, weights, strict=True):
            ys = [before + weight * y for before, y in zip(ys, columns[column], strict=True)]
        results.append((xs, ys))
    return results


def _looked_up(table: Table | Floor, sources: Sequence[Polyline], ahead: int, limit: int) -> list[Polyline] | None:
    """None if a result is likely to have more than `limit` pieces after the tables `ahead`."""
    if isinstance(table, Floor) or table.knot_count > limit or not table.is_continuous:
        return None
    results = []
    for before, ys in sources:
        if len(before) * table.knot_count * len(sources) > FEW_PRODUCTS + 8 * limit:
            return None
        results.append(mapped(table, before, ys))
        # Later tables are expected to multiply the pieces as this one has. The first one meets unusually many knots.
        count = len(results[-1][0])
        if count * max(1, count / max(len(before), 3)) ** min(ahead, 20) > limit:
            return None
    return results


def _is_long(polyline: Polyline) -> bool:
    xs, ys = polyline
    return bit_length(xs[len(xs) // 2]) + bit_length(ys[len(xs) // 2]) > SHORT_BITS


def _tables_ahead(program: Program) -> list[int]:
    """For each value, the most steps of tables on a path from it."""
    ahead = [0] * (end := program.size)
    for step in reversed(program.steps):
        start = end - result_count(step)
        count = max(ahead[start:end], default=0) + isinstance(step, Lookup)
        for source in step.sources:
            ahead[source] = max(ahead[source], count)
        end = start
    return ahead


def _slopes(xs: list[mpq], rows: list[list[mpq]]) -> list[tuple[mpq, ...]]:
    """For each piece, the slope of each row."""
    widths = list(map(sub, xs[1:], xs))
    return list(zip(*[map(truediv, map(sub, ys[1:], ys), widths) for ys in rows], strict=True))


def _ends_of_pieces(xs: list[mpq], rows: list[list[mpq]]) -> list[int]:
    """The positions in `xs` of the ends of the maximal affine pieces."""
    slopes = _slopes(xs, rows)
    return [0, *compress(range(1, len(slopes)), map(ne, slopes, slopes[1:])), len(slopes)]


def integrals(program: Program, box: Box, pairs: Sequence[Pair], budget: Budget, limit: int = 0) -> list[mpq] | None:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    if (found := _outputs(program, box, budget, limit)) is None:
        return None
    xs, rows = found
    return [integral_of_product(xs, rows[i], [ONE] * len(xs) if j is None else rows[j]) for i, j in checked(pairs)]


def maximum(program: Program, box: Box, budget: Budget) -> Bounds | None:
    """The greatest value of the one output."""
    if (found := _outputs(program, box, budget)) is None:
        return None
    xs, (ys,) = found
    top = max(ys)
    return Bounds(top, top, (xs[ys.index(top)],))


def lipschitz(program: Program, box: Box, norm: str, budget: Budget) -> Bounds | None:
    """The Lipschitz constant in the given norm on the outputs."""
    if (found := _outputs(program, box, budget)) is None:
        return None
    xs, rows = found
    norm = norm if len(rows) > 1 else "inf"
    slopes = _slopes(xs, rows)
    if norm == "inf":
        sizes = [max(map(abs, each)) for each in slopes]
    else:
        sizes = [sum(abs(slope) ** int(norm) for slope in each) for each in slopes]
    steepest = sizes.index(max(sizes))
    constant = square_root(sizes[steepest]) if norm == "2" else sizes[steepest]
    return Bounds(constant, constant, ((xs[steepest] + xs[steepest + 1]) / 2,))


def count_pieces(program: Program, box: Box, budget: Budget) -> int | None:
    """The number of maximal intervals on which the outputs are affine."""
    found = _outputs(program, box, budget)
    return None if found is None else len(_ends_of_pieces(*found)) - 1


def pieces(program: Program, box: Box, budget: Budget) -> Pieces | None:
    """The maximal intervals on which the outputs are affine."""
    if (found := _outputs(program, box, budget)) is None:
        return None
    ends = _ends_of_pieces(*found)
    xs, *rows = ([row[end] for end in ends] for row in [found[0], *found[1]])
    limits = [y for ys in rows for y in ys[:-1] + ys[1:]]
    return Pieces(RationalArray.of(xs), RationalArray.of(limits).reshape(len(rows), 2, -1))
