"""Chains, that is, compositions of tables of one variable, in plain Python.

One value is live at each cut, so a segment is an interval, and a dictionary merges equal ones. Extrema and slopes keep
the shortest preimage of each interval, which is the steepest. The integral of one chain pushes Lebesgue measure
forward, and an inner product walks both chains side by side. Each question gives None where arrays are quicker.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeAlias

from gmpy2 import lcm, mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Affine, Lookup, Pair, Program
from exactcomp.core.table import IDENTITY, Table
from exactcomp.engines.line import polylines
from exactcomp.engines.line.polylines import aligned, integral_of_product, mapped, total
from exactcomp.engines.line.tuning import (
    DENSITY_KNOTS,
    FEW_PIECES,
    FEW_VALUES,
    SCALAR_COST,
    SCALAR_KNOTS,
    SCALAR_SEGMENTS,
)

Ends: TypeAlias = tuple[mpq, mpq]


def integrals(program: Program, box: Box, pairs: Sequence[Pair], budget: Budget) -> list[mpq] | None:
    """The integral of one chain, or of the product of two."""
    if len(pairs) != 1 or (chains := _chains(program)) is None:
        return None
    ((i, j),) = pairs
    limit = budget.max_pieces // SCALAR_COST
    if j is None or i == j:
        found = _moment(chains[i], box[0], 1 if j is None else 2, limit)
    elif not all(map(_is_short, chains[i] + chains[j])):
        return None
    elif _are_unrelated(chains[i], chains[j]):
        return polylines.integrals(program, box, pairs, budget, limit)
    else:
        found = _inner(chains[i], chains[j], box[0], min(limit, SCALAR_SEGMENTS))
    return None if found is None else [found]


def maximum(program: Program, box: Box, budget: Budget) -> Bounds | None:
    """The greatest value of one chain."""
    if (pieces := _shortest_preimages(program, box, budget)) is None:
        return None
    top, x = max((b, y) for (_, b), (_, y) in pieces.items())
    return Bounds(top, top, (x,))


def lipschitz(program: Program, box: Box, norm: str, budget: Budget) -> Bounds | None:
    """The Lipschitz constant of one chain."""
    if (pieces := _shortest_preimages(program, box, budget)) is None:
        return None
    slope, x, y = max(((b - a) / abs(y - x), x, y) for (a, b), (x, y) in pieces.items())
    return Bounds(slope, slope, ((x + y) / 2,))


def _chains(program: Program) -> list[list[Table]] | None:
    """The tables of each output, innermost first, if every step takes one number to one number."""
    tables = []
    for step in checked(program.steps, 1000):
        if isinstance(step, Lookup) and len(step.sources) == 1 and isinstance(step.table, Table):
            tables.append(step.table)
        elif isinstance(step, Affine) and len(step.sources) == step.map.output_size == 1:
            ((_, weights, bias),) = step.map.rows
            tables.append(Table([], list(weights) or [ZERO], [bias], []))
        else:
            return None
    chains = []
    for value in program.outputs:
        chain = []
        while value:
            chain.append(tables[value - 1])
            value = program.steps[value - 1].sources[0]
        chains.append(chain[::-1])
    return chains


def _are_unrelated(first: Sequence[Table], second: Sequence[Table]) -> bool:
    """Whether no segments are likely to merge: the depths are alike, and the first tables repeat few values."""
    if not first or not second or abs(len(first) - len(second)) > 1:
        return False
    values = first[0].lists.values + second[0].lists.values
    return len(set(values)) > max(SCALAR_SEGMENTS, 3 * len(values) // 4)


def _shortest_preimages(program: Program, box: Box, budget: Budget) -> dict[Ends, Ends] | None:
    """For each image [a, b] of a piece, the x at a and at b on the shortest such piece."""
    if len(program.steps) > FEW_VALUES or len(program.outputs) > 1 or (chains := _chains(program)) is None:
        return None
    if not all(map(_is_short, chains[0])):
        return None
    limit = min(FEW_PIECES, budget.max_pieces // SCALAR_COST)
    pieces = {box[0]: box[0]}
    for table in chains[0]:
        if len(pieces) * (table.knot_count + 1) > limit:
            return None
        images: dict[Ends, Ends] = {}
        for values, ends in pieces.items():
            checkpoint()
            xs, ys = mapped(table, list(ends), list(values))
            for x, y, a, b in zip(xs, xs[1:], ys, ys[1:], strict=False):
                image, piece = ((a, b), (x, y)) if a < b else ((b, a), (y, x))
                if (known := images.get(image)) is None or abs(y - x) < abs(known[1] - known[0]):
                    images[image] = piece
        pieces = images
    return pieces


def _is_short(table: Table) -> bool:
    return table.knot_count <= SCALAR_KNOTS and table.is_continuous


def _moment(chain: Sequence[Table], interval: Ends, power: int, limit: int) -> mpq | None:
    """The integral of a power of the chain, from the pushforward of Lebesgue measure.

    That measure is some `atoms` and a step function as a density, of which `rises` holds the jumps. Each cell of a
    table moves the jumps that lie in it and divides them by its slope, or if it is flat gathers their mass in an atom.
    """
    if any(table.knot_count > DENSITY_KNOTS and table.slopes.bound is not None for table in chain):
        return None
    rises = {interval[0]: ONE, interval[1]: -ONE}
    atoms: dict[mpq, mpq] = {}
    unit = ONE
    for table in chain:
        knots, slopes, offsets, _ = table.lists
        if len(rises) + len(atoms) + len(knots) > limit:
            return None
        jumps = []
        by_cell = [ZERO] * len(slopes)
        for x, rise in checked(rises.items(), 32):
            if rise:
                cell = bisect_right(knots, x)
                by_cell[cell] += rise
                jumps.append((x, rise, cell))
        # The density is ended before each knot and begun again after it, so that each cell's part moves by itself.
        density = ZERO
        for cell, knot in checked(enumerate(knots), 256):
            if density := density + by_cell[cell]:
                jumps += (knot, -density, cell), (knot, density, cell + 1)
        # The measure is held in a unit that makes the jumps integers, since adding long fractions is slow.
        common = lcm(*[slope.numerator for slope in slopes if slope]) if len(knots) <= DENSITY_KNOTS else 1
        weights = [slope and common / slope for slope in slopes]
        unit /= common
        masses = atoms
        atoms = defaultdict(mpq)
        rises = defaultdict(mpq)
        for x, mass in checked(masses.items(), 32):
            atoms[table(x)] += mass * common
        for x, rise, cell in checked(jumps, 32):
            if slope := slopes[cell]:
                rises[slope * x + offsets[cell]] += rise * weights[cell]
            else:
                atoms[offsets[cell]] -= rise * common * x
    # Integration by parts turns the integral against the density into a sum over its jumps.
    terms = [mass * x**power for x, mass in checked(atoms.items(), 32)]
    terms += [-rise * x ** (power + 1) / (power + 1) for x, rise in checked(rises.items(), 32)]
    return unit * total(terms)


def _inner(first: Sequence[Table], second: Sequence[Table], interval: Ends, limit: int) -> mpq | None:
    """The inner product, by the walk of segments from (a, c) to (b, d) with their masses, while there are few."""
    layers = list(zip_longest(first, second, fillvalue=IDENTITY)) or [(IDENTITY, IDENTITY)]
    # A segment on which one side is 0 adds nothing if all later tables map 0 to 0, as sums of hats do.
    keeps_zero_from = 0
    for depth, (f, g) in enumerate(layers[1:], 2):
        if f(ZERO) or g(ZERO):
            keeps_zero_from = depth
    segments = {(*interval, *interval): interval[1] - interval[0]}
    terms = []
    for depth, (f, g) in enumerate(layers, 1):
        if len(segments) > limit:
            return None
        images: dict[tuple[mpq, ...], mpq] = defaultdict(mpq)
        for (a, b, c, d), mass in segments.items():
            checkpoint()
            # The first side, unless it is constant, serves as the parameter, so that its knots need no arithmetic.
            ends = [a, b] if a < b else [ZERO, ONE]
            density = mass / (ends[1] - ends[0])
            ts, (us, vs) = aligned([mapped(f, ends, [a, b]), mapped(g, ends, [c, d])])
            if depth == len(layers):
                terms.append(density * integral_of_product(ts, us, vs))
                continue
            for s, t, a, b, c, d in zip(ts, ts[1:], us, us[1:], vs, vs[1:], strict=False):
                if ((a or b) and (c or d)) or depth < keeps_zero_from:
                    images[(a, b, c, d) if a < b else (b, a, d, c)] += density * (t - s)
        segments = images
    return total(terms)
