"""The arrays that the compiled code reads and writes, and the names of their columns.

The box is mapped onto [−1, 1]ᵈ. A form is d coefficients, a constant, and then a bound on its distance from the true
function over the cube. Each operation adds `eps` times the sum of the sizes of its terms to that bound, where `eps` is
8 times the unit roundoff times the most terms in any sum. That covers any order of summation, fused multiplications,
the rounding of the circuit's own numbers, and the rounding of the bound itself. `TINY` covers underflow.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from math import inf, isqrt, nextafter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gmpy2 import mpq
from numpy.typing import NDArray

from exactcomp.core.box import Box, Point
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.core.waiting import in_thread
from exactcomp.engines.cells import goals
from exactcomp.engines.cells.circuit import CircuitOnBox

T = TypeVar("T")
Ints = NDArray[Any]
TINY = 1e-200
# The circuit's numbers must lie in this range. A form or a gradient that outgrows it gets an infinite error.
SMALLEST = 1e-100
LARGEST = 1e60
MAX_TABLEAU_FLOATS = 20_000_000

# What is known of a unit: only bounds on its argument; its argument; its argument and its piece.
BOUNDED, KNOWN, SETTLED = range(3)
# A unit's value is GAIN * form + SHIFT, give or take SPREAD; SIZE bounds the sum of the sizes of these terms.
GAIN, SHIFT, SPREAD, SIZE = range(4)
# Of the backward pass: the adjoint of a variable as an interval, a tangent, and a unit's least and greatest slope.
MIDDLE, RADIUS, TANGENT, LEAST, GREATEST, SCORE, LEANING = range(7)
# The columns of `Walk.branches`; the first three are a `Cut`.
UNIT, KNOT, SIDE, LAST = range(4)
# The entries of `Walk.control`.
PHASE, DEPTH, FLOOR, KIND, NODES, CELLS = range(6)
COUNT, LIST, VALUE, ROW_SUM, COLUMN_SUM, EUCLIDEAN = range(6)
KINDS = {goals.VALUE: VALUE, "inf": ROW_SUM, "1": COLUMN_SUM, "2": EUCLIDEAN}
# The phases of the walk, and the events with which it returns.
START, VISIT, DESCEND, DISCARD, RETREAT = range(5)
DONE, PAUSED, DOUBT, CELL, TIE = range(5)
# The entry of a count of work that another thread sets to end a call. What the call leaves behind is then void.
STOP = 1
# From about so many operations on a node, compiled code runs beside a thread that watches the budget.
WATCHED_WORK = 10**8


class Net(NamedTuple):
    """A circuit. Its rows are those of the units and then the outputs; the tables of all units share three arrays."""

    starts: Ints
    columns: Ints
    weights: Floats
    sizes: Floats
    biases: Floats
    bias_sizes: Floats
    table_starts: Ints
    tables: Floats  # a row for each piece: slope, offset, and the knot that ends it
    box: Floats  # a row for each input: centre, radius
    feeds: Ints  # whether another unit reads this one
    eps: float


class Simplex(NamedTuple):
    """A stack of polytopes, each with one cut more than the one before; see `Polytope`."""

    cuts: Floats
    rows: Floats  # the rows of depth k begin at k(k − 1)/2
    values: Floats
    variables: Ints  # the free ones, then the one of each row
    scratch: Floats
    slacks: Floats
    work: Floats  # a count of operations, and the flag STOP
    eps: float


class Units(NamedTuple):
    """What is known of the units: the first three for each depth, the others for the current node."""

    spans: Ints
    states: Ints
    ranges: Floats
    forms: Floats
    lines: Floats
    passes: Floats
    gradients: Floats  # for each output of the goal: middles and radii
    signs: Ints  # the sign assumed of each partial derivative, and the order of these assumptions


class Walk(NamedTuple):
    control: Ints
    branches: Ints
    bounds: Floats
    points: Floats  # for each depth a point, and the radius of a cube around it that is proved to lie inside
    gram: Floats


def net_of(circuit: CircuitOnBox) -> Net | None:
    """The circuit in floats, or None if it is not plain, or one of its numbers is too large or too small for them."""
    if not (circuit.is_cpwl and circuit.units):
        return None
    rows = [*(unit.arguments[0] for unit in circuit.units), *circuit.outputs]
    tables = {id(unit.function): unit.function for unit in circuit.units}
    lengths = [len(table.lists.slopes) for table in tables.values()]
    places = dict(zip(tables, np.cumsum([0, *lengths]).tolist(), strict=False))
    exact = [
        list(chain.from_iterable(row.weights for row in checked(rows, 16))),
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
        weights, biases, pieces, box = floats = [
            np.fromiter(map(float, checked(part, 10_000)), float, len(part)) for part in exact
        ]
    except OverflowError:
        return None
    tiny_weights, tiny_biases, tiny_pieces, tiny_box = map(_tiny_places, floats, exact)
    if tiny_pieces or tiny_box or any(abs(numbers).max(initial=0) > LARGEST for numbers in floats):
        return None
    # Training leaves weights like 1e-300 on dead units. They count as 0, with a size whose error covers them.
    weights[tiny_weights] = biases[tiny_biases] = 0
    sizes = np.abs(weights)
    bias_sizes = np.abs(biases)
    sizes[tiny_weights] = bias_sizes[tiny_biases] = SMALLEST * 2.0**53
    starts = np.cumsum([0, *(len(row.nodes) for row in rows)]).astype(np.uint32)
    columns = np.fromiter(chain.from_iterable(row.nodes for row in checked(rows, 16)), np.uint32, len(weights))
    size = len(circuit.box)
    count = len(circuit.units)
    feeds = np.zeros(size + count, np.bool_)
    feeds[columns[: starts[count]]] = True
    table_starts = np.array([places[id(unit.function)] for unit in circuit.units], np.int64)
    pieces[3 * np.cumsum(lengths) - 1] = inf
    eps = (2 * size + count + len(circuit.outputs) + _depth_limit(circuit) + 16) * 2.0**-50
    tables_and_box = table_starts, pieces.reshape(-1, 3), box.reshape(-1, 2)
    return Net(starts, columns, weights, sizes, biases, bias_sizes, *tables_and_box, feeds[size:], eps)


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
    return [place for place in np.flatnonzero(abs(numbers) < SMALLEST).tolist() if exact[place]]


def _depth_limit(circuit: CircuitOnBox) -> int:
    """The most cuts on a path, or as many as there is memory for."""
    needed = sum(len(unit.function.lists.knots).bit_length() + 1 for unit in circuit.units)
    return min(needed, isqrt(2 * MAX_TABLEAU_FLOATS // len(circuit.box)), MAX_TABLEAU_FLOATS // (4 * needed) + 1)


def workspace(circuit: CircuitOnBox, eps: float) -> tuple[Simplex, Units, Walk]:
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
    walk = Walk(
        np.zeros(6, np.int64),
        np.empty((depths, 4), np.int32),
        np.empty(depths),
        np.empty((depths, size + 1)),
        np.empty((2, side, side)),
    )
    return simplex, units, walk
