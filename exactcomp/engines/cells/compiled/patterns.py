"""The kernels of `merging`, which work on the activation patterns of cells.

A pattern has a code for each unit: 4 times its piece, plus `CUT_BELOW` or `CUT_ABOVE` if the search cut at that end of
the piece. Those cuts define the cell. Residues are exact values modulo `PRIME`, so different ones prove different
numbers, while equal ones prove nothing.
"""

from math import inf
from typing import NamedTuple

from numba import int64, uint64

from exactcomp.engines.cells.compiled.arrays import (
    AFFINE,
    CELL,
    DEPTH,
    KNOT,
    NONAFFINE,
    PAUSED,
    SIDE,
    UNIT,
    Derivatives,
    Ints,
    Log,
    Net,
    SearchPath,
    Simplex,
)
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of
from exactcomp.engines.cells.compiled.crown import LinearBounds
from exactcomp.engines.cells.compiled.forward import FORMS, propagate
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.simplex import add_cut, find_inner_point
from exactcomp.engines.cells.compiled.traversal import advance

PRIME = 2**31 - 1
CUT_BELOW = 1
CUT_ABOVE = 2
# The columns of a pair: a cell, the unit and the side of one of its cuts, and a cell that may lie beyond that cut.
FIRST, CUT_UNIT, FLAG, SECOND = range(4)


class Residues(NamedTuple):
    """A `Net` modulo `PRIME`, and its affine forms under one pattern at two arbitrary points."""

    weights: Ints
    biases: Ints
    tables: Ints
    last_sources: Ints  # the last unit that each row reads, or −1
    keys: Ints  # a random number for each row
    arguments: Ints  # of each row, at the two points
    values: Ints  # of each variable, likewise; those of the inputs are the points
    # A column for each unit. Rows 0 and 1 have its argument at the two points less the breakpoint below its piece, rows
    # 2 and 3 the same for the breakpoint above, and row 4 its term of the hash.
    offsets: Ints


borrow_arrays_of(Residues)


@entry
def record(
    net: Net,
    bounds: LinearBounds,
    simplex: Simplex,
    path: SearchPath,
    derivatives: Derivatives,
    log: Log,
    until: float,
    patterns: Ints,
) -> tuple[int, int]:
    """Resume the search and store the patterns of cells. Returns the first other event, and the number of cells."""
    for cell in range(len(patterns)):
        event = advance(net, bounds, simplex, path, derivatives, log, net.table_starts[:1], -inf, until)
        if event != CELL:
            return event, cell
        depth = path.control[DEPTH]
        for unit in range(patterns.shape[1]):
            patterns[cell, unit] = 4 * bounds.spans[unit, 0]
        for level in range(depth):
            unit = path.branches[level, UNIT]
            is_above = path.branches[level, SIDE] > 0
            if path.branches[level, KNOT] + is_above == bounds.spans[unit, 0]:
                patterns[cell, unit] |= CUT_BELOW if is_above else CUT_ABOVE
    return PAUSED, len(patterns)


@inner
def _piece(patterns: Ints, cell: int, unit: int) -> int:
    return int(int64(patterns[cell, unit]) >> 2)


@inner
def _first_change(patterns: Ints, cell: int, other: int) -> int:
    """The first unit on different pieces in two cells, or −1 if there is no other cell."""
    if other < 0:
        return -1
    for unit in range(patterns.shape[1]):
        if _piece(patterns, cell, unit) != _piece(patterns, other, unit):
            return unit
    return int(patterns.shape[1])


@inner
def _evaluate(net: Net, residues: Residues, patterns: Ints, cell: int) -> int:
    """Update the residues from those of the cell before, and return a fingerprint of the outputs."""
    arguments = residues.arguments
    values = residues.values
    changed = _first_change(patterns, cell, cell - 1)
    fingerprint = 0
    for row in range(max(changed, 0), len(arguments)):
        if residues.last_sources[row] >= changed:
            first = second = int64(residues.biases[row])
            for place in range(net.starts[row], net.starts[row + 1]):
                # The prime is 2³¹ − 1, so adding the two halves of a product keeps its residue.
                product = residues.weights[place] * values[net.columns[place], 0]
                first += (product & PRIME) + (product >> 31)
                product = residues.weights[place] * values[net.columns[place], 1]
                second += (product & PRIME) + (product >> 31)
            arguments[row, 0] = first % PRIME
            arguments[row, 1] = second % PRIME
        if row < patterns.shape[1]:
            piece = net.table_starts[row] + _piece(patterns, cell, row)
            for point in range(2):
                value = residues.tables[piece, 0] * arguments[row, point] + residues.tables[piece, 1]
                values[len(net.box) + row, point] = value % PRIME
        else:
            fingerprint += residues.keys[row] * ((arguments[row, 0] << 31) + arguments[row, 1])
    return fingerprint


@entry
def fingerprint(net: Net, residues: Residues, patterns: Ints, fingerprints: Ints) -> None:
    """Give each cell a number that depends only on its affine map."""
    for cell in range(len(patterns)):
        fingerprints[cell] = _evaluate(net, residues, patterns, cell)


@entry
def hash_cuts(net: Net, residues: Residues, patterns: Ints, start: int, stop: int, found: Ints) -> None:
    """Write a row (cell, unit, flag, hash) for each cut on the units from `start` to `stop`.

    Cells with one map that share a facet get the same hash for it. Each unit is continuous, so their patterns differ
    only in units whose argument is on a breakpoint all over the facet. The hash is a random linear combination of the
    map and the pattern that leaves those units out.
    """
    count = 0
    for cell in range(len(patterns)):
        whole = _evaluate(net, residues, patterns, cell)
        for unit in range(patterns.shape[1]):
            piece = _piece(patterns, cell, unit)
            # A piece with one end has it twice.
            below = net.table_starts[unit] + max(piece - 1, 0)
            above = net.table_starts[unit] + piece - (net.tables[net.table_starts[unit] + piece, 2] == inf)
            for point in range(2):
                residues.offsets[point, unit] = residues.arguments[unit, point] - residues.tables[below, 2]
                residues.offsets[2 + point, unit] = residues.arguments[unit, point] - residues.tables[above, 2]
            residues.offsets[4, unit] = residues.keys[unit] * (1 + piece)
            whole += residues.offsets[4, unit]
        for unit in range(start, stop):
            for flag in range(CUT_BELOW, CUT_ABOVE + 1):
                if patterns[cell, unit] & flag:
                    found[count, FIRST] = cell
                    found[count, CUT_UNIT] = unit
                    found[count, FLAG] = flag
                    found[count, SECOND] = whole - _hash_on_hyperplane(net, residues, patterns, cell, unit, flag)
                    count += 1


@inner
def _hash_on_hyperplane(net: Net, residues: Residues, patterns: Ints, cell: int, cut_unit: int, flag: int) -> int:
    """What to subtract from a cell's hash for one of its cuts: the terms of the units that may switch there.

    Those are the units whose argument less a breakpoint is proportional to the cut, so that the 2 × 2 determinant of
    their values at the two points is 0 modulo `PRIME`. A term for the cut's own breakpoint tells the cuts of a cell
    apart.
    """
    knot = net.table_starts[cut_unit] + _piece(patterns, cell, cut_unit) - (flag == CUT_BELOW)
    first = residues.offsets[0 if flag == CUT_BELOW else 2, cut_unit]
    second = residues.offsets[1 if flag == CUT_BELOW else 3, cut_unit]
    total = residues.keys[cut_unit] * (knot + 1)
    offsets = residues.offsets
    for unit in range(cut_unit, patterns.shape[1]):
        below = _is_multiple(offsets[0, unit] * second - offsets[1, unit] * first)
        above = _is_multiple(offsets[2, unit] * second - offsets[3, unit] * first)
        total += offsets[4, unit] if below | above else 0
    return int(total)


@inner
def _is_multiple(number: int) -> bool:
    # Without a sign, the compiler needs one multiplication for this.
    return bool(uint64(abs(number)) % uint64(PRIME) == 0)


@inner
def find_root(parents: Ints, cell: int) -> int:
    """The root of a cell in a union-find forest, with path halving. It is an array so that `join` can work on it."""
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = parents[cell]
    return cell


@entry
def join(
    net: Net,
    bounds: LinearBounds,
    simplex: Simplex,
    path: SearchPath,
    derivatives: Derivatives,
    log: Log,
    patterns: Ints,
    pairs: Ints,
    parents: Ints,
    doubts: Ints,
) -> None:
    """Join each pair of cells that is proved to have one map and a common facet, and mark the undecided in `doubts`.

    The proof is that the cut gives a facet, that the patterns differ only in its unit, and that this unit reaches the
    outputs only through units of slope 0, if at all.
    """
    is_live = derivatives.columns[0]  # free to use, as no gradients are computed here
    cell = -1
    kept = 0
    for pair in range(len(pairs)):
        cut_unit = pairs[pair, CUT_UNIT]
        if find_root(parents, pairs[pair, FIRST]) == find_root(parents, pairs[pair, SECOND]):
            continue
        if pairs[pair, FIRST] != cell:
            changed = _first_change(patterns, pairs[pair, FIRST], cell)
            cell = pairs[pair, FIRST]
            _set_forms(net, bounds, simplex, path, log, patterns, cell, changed)
            _mark_live(net, patterns, cell, is_live)
            shared = 0
            for unit in range(changed):
                shared += (patterns[cell, unit] & CUT_BELOW > 0) + (patterns[cell, unit] & CUT_ABOVE > 0)
            kept = min(kept, shared)
        kept, radius = _facet_test(net, bounds, simplex, path, patterns, cell, cut_unit, pairs[pair, FLAG], kept)
        if radius > 0 and not is_live[len(net.box) + cut_unit] and _is_opposite(patterns, pairs, pair):
            parents[find_root(parents, cell)] = find_root(parents, pairs[pair, SECOND])
        elif radius >= 0:
            doubts[pair] = True


@inner
def _set_forms(
    net: Net,
    bounds: LinearBounds,
    simplex: Simplex,
    path: SearchPath,
    log: Log,
    patterns: Ints,
    cell: int,
    changed: int,
) -> None:
    """Compute the forms of a cell, reusing those of the last one, whose pieces agree before the unit `changed`."""
    for unit in range(max(changed, 0), patterns.shape[1]):
        bounds.spans[unit, 0] = bounds.spans[unit, 1] = _piece(patterns, cell, unit)
        path.states[unit] = NONAFFINE if changed < 0 else AFFINE
        for place in range(net.starts[unit], net.starts[unit + 1]):
            if net.columns[place] >= len(net.box) + changed:
                path.states[unit] = NONAFFINE
                break
    propagate(net, bounds, simplex, path, log, FORMS)


@inner
def _mark_live(net: Net, patterns: Ints, cell: int, is_live: Ints) -> None:
    """Mark the variables that reach an output through units whose slope on this cell is not 0."""
    count = patterns.shape[1]
    for variable in range(len(is_live)):
        is_live[variable] = 0
    for row in range(len(net.biases) - 1, -1, -1):
        if row >= count or (
            is_live[len(net.box) + row] and net.tables[net.table_starts[row] + _piece(patterns, cell, row), 0] != 0
        ):
            for place in range(net.starts[row], net.starts[row + 1]):
                is_live[net.columns[place]] = 1


@inner
def _facet_test(
    net: Net,
    bounds: LinearBounds,
    simplex: Simplex,
    path: SearchPath,
    patterns: Ints,
    cell: int,
    cut_unit: int,
    flag: int,
    kept: int,
) -> tuple[int, float]:
    """Test whether a cut of a cell gives a facet: it does if there is an open set beyond it and within the others.

    The simplex already holds `kept` of the cell's first cuts. Returns how many it holds afterwards, and the radius of a
    cube in that set: −1 if there is proved to be none, and 0 if floats cannot tell.
    """
    depth = 0
    before = 0
    for unit in range(patterns.shape[1]):
        for end in range(CUT_BELOW, CUT_ABOVE + 1):
            if unit == cut_unit and end == flag:
                before = depth
                kept = min(kept, depth)
            elif patterns[cell, unit] & end:
                if depth >= kept and not _cut(net, bounds, simplex, path, depth, unit, end, 1.0):
                    return 0, 0.0
                depth += 1
    if depth + 1 >= len(path.points):
        return 0, 0.0
    if not _cut(net, bounds, simplex, path, depth, cut_unit, flag, -1.0):
        return before, -1.0
    return before, path.points[depth + 1, len(net.box)]


@inner
def _cut(
    net: Net, bounds: LinearBounds, simplex: Simplex, path: SearchPath, depth: int, unit: int, flag: int, sign: float
) -> bool:
    """Keep what is inside (sign 1) or outside one end of a unit's piece. False if that is empty or there is no room."""
    knot = net.tables[net.table_starts[unit] + bounds.spans[unit, 0] - (flag == CUT_BELOW), 2]
    side = sign if flag == CUT_BELOW else -sign
    if depth + 1 >= len(path.points) or not add_cut(simplex, depth, bounds, unit, knot, side):
        return False
    find_inner_point(simplex, depth + 1, path.points)
    return True


@inner
def _is_opposite(patterns: Ints, pairs: Ints, pair: int) -> bool:
    """Whether the second cell has the next piece beyond the first one's cut, and its pieces of all other units."""
    for unit in range(patterns.shape[1]):
        step = 0 if unit != pairs[pair, CUT_UNIT] else -1 if pairs[pair, FLAG] == CUT_BELOW else 1
        if _piece(patterns, pairs[pair, SECOND], unit) != _piece(patterns, pairs[pair, FIRST], unit) + step:
            return False
    return True
