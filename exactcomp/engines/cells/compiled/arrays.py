"""The arrays that the compiled code reads and writes, and the names of their rows and columns.

There are d inputs, and the code calls d `size`. The variables are the inputs and then the units' values. A *form* is an
affine function on the cube [−1, 1]ᵈ, stored as d coefficients, a constant, and a bound on its error. A unit's *span* is
the first and the last piece of its table that it may be on. The package's docstring explains `eps`.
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
from exactcomp.engines.cells.compiled.tuning import MAX_TABLEAU_FLOATS, WATCHED_WORK

T = TypeVar("T")
Ints = NDArray[Any]
TINY = 1e-200  # more than all the underflow in one sum
# The circuit's numbers must lie in this range. A form or a gradient that outgrows it gets an infinite error.
SMALLEST = 1e-100
LARGEST = 1e60

# The states of a unit: its argument is not yet known to be affine; it is affine; it is also on a single piece.
NONAFFINE, AFFINE, STABLE = range(3)
# The columns of `Units.lines`, a linear relaxation: a unit's value is within DEVIATION of SLOPE × form + INTERCEPT.
# MAGNITUDE bounds the sum of the absolute values of these terms.
SLOPE, INTERCEPT, DEVIATION, MAGNITUDE = range(4)
# The rows of `Units.derivatives`, with a column for each variable. Its adjoint, the derivative of an output with
# respect to it, is MIDDLE ± RADIUS. TANGENT is its derivative along a direction, and the next two bound a unit's slope.
MIDDLE, RADIUS, TANGENT, MIN_SLOPE, MAX_SLOPE = range(5)
# The unit with the highest SCORE is split. SENSITIVITY is about how a bound changes with its slope, and picks the side.
SCORE, SENSITIVITY = range(5, 7)
# The columns of `SearchPath.branches`: a `Cut`, and whether its other side has been searched already.
UNIT, KNOT, SIDE, IS_SECOND = range(4)
# The entries of `SearchPath.control`. The subtree to search begins at ROOT_DEPTH; NODES and CELLS are counters.
PHASE, DEPTH, ROOT_DEPTH, KIND, NODES, CELLS = range(6)
# The kinds of search: to count or list cells, or to maximize a value or one of three norms of the Jacobian.
COUNT, LIST, VALUE, ROW_SUM, COLUMN_SUM, EUCLIDEAN = range(6)
KINDS = {goals.VALUE: VALUE, "inf": ROW_SUM, "1": COLUMN_SUM, "2": EUCLIDEAN}
# The phases of `traversal.advance`, and the events with which it returns.
START, VISIT, DESCEND, DISCARD, BACKTRACK = range(5)
DONE, PAUSED, MAYBE_EMPTY, CELL, TIE = range(5)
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

    cuts: Floats  # forms that are at least 0 on the polytope
    rows: Floats  # the tableaux, a row for each basic variable; that of depth k begins at k(k − 1)/2
    values: Floats  # of the variables, at the current vertex of each depth
    variables: Ints  # the nonbasic ones, then the basic one of each row
    scratch: Floats  # the reduced costs, and a spare row
    slacks: Floats  # of the cuts at an interior point
    work: Floats  # a count of operations, and the flag STOP
    eps: float


class Units(NamedTuple):
    """What is known of the units. The first three arrays are kept for each depth, the rest for the current node."""

    spans: Ints
    states: Ints
    ranges: Floats  # of the arguments
    forms: Floats  # of the arguments, and then of the outputs
    lines: Floats
    derivatives: Floats
    gradients: Floats  # for each output of the goal: middles and radii
    signs: Ints  # the sign assumed of each partial derivative, and the order of these assumptions


class SearchPath(NamedTuple):
    """The state of the depth-first search: the path from the root to the current node."""

    control: Ints
    branches: Ints
    bounds: Floats  # an upper bound on the goal for each depth
    points: Floats  # for each depth a point, and the radius of a cube around it that is proved to lie inside
    gram: Floats  # room for two Gram matrices, for the spectral norm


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


def workspace(circuit: CircuitOnBox, eps: float) -> tuple[Simplex, Units, SearchPath]:
    """Room for the search over cells. The kernels allocate nothing themselves."""
    size = len(circuit.box)
    count = len(circuit.units)
    outputs = len(circuit.outputs)
    depths = _depth_limit(circuit) + 1
    simplex = Simplex(
        np.empty((depths, size + 2)),
        np.empty((depths * (depths - 1) // 2, size)),
        np.empty((depths, size + depths)),
        np.empty((depths, size + depths), np.uint32),
        np.empty((2, size)),
        np.empty(depths),
        np.zeros(2),
        eps,
    )
    units = Units(
        np.empty((depths, count, 2), np.int32),
        np.empty((depths, count), np.int8),
        np.empty((depths, count, 2)),
        np.empty((count + outputs, size + 2)),
        np.empty((count, 4)),
        np.zeros((7, size + count)),
        np.empty((outputs, 2, size)),
        np.empty((2, size), np.int64),
    )
    side = min(size, outputs)
    path = SearchPath(
        np.zeros(6, np.int64),
        np.empty((depths, 4), np.int32),
        np.empty(depths),
        np.empty((depths, size + 1)),
        np.empty((2, side, side)),
    )
    return simplex, units, path
