"""The arrays that the compiled code reads and writes, and the names of their rows and columns.

There are d inputs, and the code calls d `size`. The *cube* is [−1, 1]ᵈ, which stands for the box. The *variables* are
the inputs and then the units' values. A *row* of the net is a unit's argument or an output, and is affine in the
variables. On a node, a unit's *range* is an interval that holds its argument, and its *span* is the first and the last
piece of its table that it may be on. In both, `end` is 0 for the lower end and 1 for the upper. A *cut* keeps the side
of a breakpoint where an argument is below it (−1) or above it (1). The package's docstring explains `eps` and
magnitudes.
"""

from collections.abc import Callable, Iterable
from functools import partial
from math import inf, isqrt, nextafter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.circuit.float_weights import compressed_rows
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.core.waiting import in_thread
from exactcomp.engines.cells import goals
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled.tuning import LOGGED_NODES, LOGGED_NUMBERS, MAX_TABLEAU_FLOATS, WATCHED_WORK
from exactcomp.engines.cells.records import CLAIM_SIZE, STOP_OF_DETAILS

T = TypeVar("T")
Ints = NDArray[Any]
TINY = 1e-200  # more than all the underflow in one sum
# The circuit's numbers must lie in this range. A form or a gradient that outgrows it gets an infinite error.
SMALLEST = 1e-100
LARGEST = 1e60

# The states of a unit: its argument is not yet known to be affine; it is affine; it is also on a single piece.
NONAFFINE, AFFINE, STABLE = range(3)
# The rows of `Derivatives.columns`, which has a column for each coordinate of the forms of `crown`. Its adjoint, the
# derivative of an output with respect to it, is MIDDLE ± RADIUS. TANGENT is its derivative along a direction. MIN_SLOPE
# and MAX_SLOPE bound its derivative with respect to its unit's argument.
MIDDLE, RADIUS, TANGENT, MIN_SLOPE, MAX_SLOPE = range(5)
# The unit with the highest SCORE is split. SENSITIVITY is about how a bound changes with its slope, and picks the side.
SCORE, SENSITIVITY = range(5, 7)
# The columns of `SearchPath.branches`: a `Cut`, and whether its other side has been searched already.
UNIT, KNOT, SIDE, IS_SECOND = range(4)
# The entries of `SearchPath.control`. The subtree to search begins at ROOT_DEPTH; NODES and CELLS are counters.
# NEXT_ORIGIN is the place of the current node in the record.
PHASE, DEPTH, ROOT_DEPTH, KIND, NODES, CELLS, NEXT_ORIGIN = range(7)
# The entries of `Log.counts`: its nodes, the entries of `numbers` in use, and the number of its first node.
LOGGED, USED, FIRST_NODE = range(3)
# The kinds of search: to count or list cells, or to maximize a value or one of three norms of the Jacobian.
COUNT, LIST, VALUE, ROW_SUM, COLUMN_SUM, EUCLIDEAN = range(6)
KINDS = {goals.VALUE: VALUE, "inf": ROW_SUM, "1": COLUMN_SUM, "2": EUCLIDEAN}
# The phases of `traversal.advance`, and the events with which it and `bisection.explore` return.
START, VISIT, DESCEND, DISCARD, BACKTRACK = range(5)
DONE, PAUSED, MAYBE_EMPTY, CELL, TIE, IMPROVED, STUCK = range(7)
# `work[0]` counts operations. Another thread sets `work[STOP]` to end a call, whose results are then void.
STOP = 1


class Net(NamedTuple):
    """A circuit in floats. Its sparse matrix (CSR) has a row for each unit's argument, then for each output."""

    starts: Ints
    columns: Ints
    weights: Floats
    magnitudes: Floats  # at least the absolute values of the true weights
    biases: Floats
    bias_magnitudes: Floats
    table_starts: Ints  # where each unit's pieces begin in `tables`
    tables: Floats  # a row for each piece: slope, offset, and the breakpoint that ends it
    box: Floats  # a row for each input: centre, radius
    has_readers: Ints  # whether another unit reads this one
    constraint_count: int  # the domain is where the arguments of this many first units are not negative
    eps: float


class Simplex(NamedTuple):
    """A stack of polytopes within the cube, each with one cut more than the one before, and a simplex tableau for each.

    The variables are the d coordinates and then the slack of each cut. At any time d of them are nonbasic.
    """

    cuts: Floats  # each is at least 0 on the polytope: d slopes, a constant, an error, and what it was divided by
    rows: Floats  # the tableaux, a row for each basic variable; that of depth k begins at k(k − 1)/2
    values: Floats  # of the variables, at the current vertex of each depth
    variables: Ints  # the nonbasic ones, then the basic one of each row
    scratch: Floats  # the reduced costs, and a spare row
    used: Ints  # how many cuts the last bound rests on, and then their depths
    multipliers: Floats  # of those cuts
    slacks: Floats  # of the cuts at an interior point
    work: Floats  # a count of operations, and the flag STOP
    eps: float


class SearchPath(NamedTuple):
    """The state of the depth-first search over polytopes: the path from the root to the current node."""

    control: Ints
    branches: Ints
    bounds: Floats  # an upper bound on the goal for each depth
    points: Floats  # for each depth a point, and the radius of a cube around it that is proved to lie inside
    nodes: Ints  # for each depth, the number of its node in the record
    saved_spans: Ints  # these three are for each depth that has been split
    saved_ranges: Floats
    saved_states: Ints
    states: Ints  # of the units at the current node
    thin_sides: Ints  # for each of them −1 or 1 if that side of its breakpoint is probably empty, else 0


class Derivatives(NamedTuple):
    """Room for bounds on the Jacobian at the current node."""

    columns: Floats
    gradients: Floats  # for each output of the goal: middles and radii
    lines: Floats  # above the term of each partial derivative in a norm: see `backward._set_lines`
    cases: Ints  # the partial derivatives to branch on, and the part of its range that each is assumed to be in
    gram: Floats  # two Gram matrices, for the spectral norm


class Log(NamedTuple):
    """The nodes that one call of a kernel has visited, and their details, in the layout of `records`."""

    nodes: Floats
    numbers: Floats  # empty unless the search is recorded
    counts: Ints
    room: int  # the most numbers for one node

    @staticmethod
    def of(net: Net, *, is_recorded: bool) -> "Log":
        count = len(net.table_starts)
        room = 2 * count * (CLAIM_SIZE + 1 + 2 * len(net.box)) if is_recorded else 0
        numbers = np.empty(room + LOGGED_NUMBERS if is_recorded else 0)
        return Log(np.zeros((LOGGED_NODES, STOP_OF_DETAILS + 1)), numbers, np.zeros(3, np.int64), room)


def net_of(circuit: CircuitOnBox) -> Net | None:
    """The circuit in floats. None if it may jump, has products or no units, or has a number out of their range."""
    if not (circuit.is_cpwl and circuit.units and circuit.is_bounded):
        return None
    rows = [*(unit.arguments[0] for unit in circuit.units), *circuit.outputs]
    tables = {id(unit.function): unit.function for unit in circuit.units}
    lengths = [len(table.lists.slopes) for table in tables.values()]
    places = dict(zip(tables, np.cumsum([0, *lengths]).tolist(), strict=False))
    exact = [
        [row.constant for row in rows],
        [
            x
            for t in tables.values()
            for piece in zip(t.lists.slopes, t.lists.offsets, (*t.lists.knots, 0), strict=True)
            for x in piece
        ],
        [x for low, high in circuit.box for x in ((low + high) / 2, (high - low) / 2)],
    ]
    try:
        starts, columns, weights = compressed_rows(rows)
        biases, pieces, box = floats = [np.fromiter(map(float, checked(part, 10_000)), float) for part in exact]
    except OverflowError:
        return None
    tiny_weights = abs(weights) < SMALLEST  # no weight of a form is 0
    tiny_biases, tiny_pieces, tiny_box = map(_tiny_places, floats, exact)
    if tiny_pieces or tiny_box or any(abs(numbers).max(initial=0) > LARGEST for numbers in (weights, *floats)):
        return None
    # Training leaves weights like 1e-300 on dead units. They count as 0, with a magnitude whose error covers them.
    weights[tiny_weights] = biases[tiny_biases] = 0
    magnitudes = np.abs(weights)
    bias_magnitudes = np.abs(biases)
    magnitudes[tiny_weights] = bias_magnitudes[tiny_biases] = SMALLEST * 2.0**53
    size = len(circuit.box)
    count = len(circuit.units)
    has_readers = np.zeros(size + count, np.bool_)
    has_readers[columns[: starts[count]]] = True
    table_starts = np.array([places[id(unit.function)] for unit in circuit.units], np.int64)
    pieces[3 * np.cumsum(lengths) - 1] = inf
    eps = (2 * size + count + len(circuit.outputs) + _depth_limit(circuit) + 16) * 2.0**-50
    tables_and_box = table_starts, pieces.reshape(-1, 3), box.reshape(-1, 2)
    matrix = starts, columns, weights, magnitudes, biases, bias_magnitudes
    return Net(*matrix, *tables_and_box, has_readers[size:], circuit.constraint_count, eps)


def run_watched(net: Net, work: Floats, function: Callable[..., T], *arguments: Any) -> T:
    """Call compiled code. It pauses only between nodes, and one node of a large network can take seconds."""
    checkpoint()
    if len(net.weights) * (len(net.box) + len(net.table_starts)) < WATCHED_WORK:
        return function(*arguments)
    return in_thread(partial(work.__setitem__, STOP, 1), function, *arguments)


def point_of_box(box: Box, point: Iterable[float], grid: int) -> Point:
    """The point of the box for a point of the cube, which is first rounded to multiples of 1/grid."""
    shares = (mpq(round(mpq(float(x)) * grid), grid) for x in point)
    return tuple((low + high + (high - low) * share) / 2 for share, (low, high) in zip(shares, box, strict=True))


def float_below(number: mpq | float) -> float:
    """The greatest float that is at most the number."""
    nearest = to_float(number)
    return nearest if nearest <= number else nextafter(nearest, -inf)


def _tiny_places(numbers: Floats, exact: list[Any]) -> list[int]:
    """The indices of the numbers that are below `SMALLEST` without being exactly 0."""
    return [place for place in np.flatnonzero(abs(numbers) < SMALLEST).tolist() if exact[place]]


def _depth_limit(circuit: CircuitOnBox) -> int:
    """The most cuts on a path, or as many as there is memory for."""
    needed = sum(len(unit.function.lists.knots).bit_length() + 1 for unit in circuit.units)
    return min(needed, isqrt(2 * MAX_TABLEAU_FLOATS // len(circuit.box)), MAX_TABLEAU_FLOATS // (4 * needed) + 1)


def workspace(circuit: CircuitOnBox, eps: float, work: Floats) -> tuple[Simplex, SearchPath, Derivatives]:
    """Room for the search over polytopes. The kernels allocate nothing themselves."""
    size = len(circuit.box)
    count = len(circuit.units)
    outputs = len(circuit.outputs)
    depths = _depth_limit(circuit) + 1
    simplex = Simplex(
        np.empty((depths, size + 3)),
        np.empty((depths * (depths - 1) // 2, size)),
        np.empty((depths, size + depths)),
        np.empty((depths, size + depths), np.uint32),
        np.empty((2, size)),
        np.empty(size + 1, np.uint32),
        np.empty(size),
        np.empty(depths),
        work,
        eps,
    )
    path = SearchPath(
        np.zeros(NEXT_ORIGIN + 1, np.int64),
        np.empty((depths, 4), np.int32),
        np.empty(depths),
        np.empty((depths, size + 1)),
        np.empty(depths, np.int64),
        np.empty((depths, count, 2), np.int32),
        np.empty((depths, count, 2)),
        np.empty((depths, count), np.int8),
        np.empty(count, np.int8),
        np.zeros(count, np.int8),
    )
    side = min(size, outputs)
    derivatives = Derivatives(
        np.zeros((SENSITIVITY + 1, size + count)),
        np.empty((outputs, 2, size)),
        np.empty((size, 4, 2)),
        np.empty((2, size), np.int64),
        np.empty((2, side, side)),
    )
    return simplex, path, derivatives
