"""Taylor models of second order on many boxes at once, in which the terms of a dense layer cancel.

The forward pass is affine arithmetic. On a box, each node is centre + Σ slopeᵢ·εᵢ ± remainder, where εᵢ ∈ [−1, 1] is
input i shifted and scaled. This form is the array (centre, slopes…, remainder) on axis 1, with nodes on axis 0 and
boxes on axis 2.

A node's remainder is linear in those of its sources, plus a local part: a product of two linear terms, and an error of
third order that also holds all rounding. A backward pass, as in reverse-mode differentiation, finds the factor with
which each local part enters the result. The products are summed with their signs into a quadratic, and only the errors
add up in size.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.rational_array import Indices
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floats, Table
from exactcomp.engines.enclosure.batches import BatchEvaluator, Group, Matrix, derivatives_of
from exactcomp.engines.enclosure.quadratics import Quadratic
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.intervals import floats
from exactcomp.intervals.floats import ROUNDING, SMALLEST, Ends
from exactcomp.intervals.tables import slopes_of


class _Expansion(NamedTuple):
    """Nodes as value + slopes·(a, b) + curvature·a·b ± error, where a and b are the sources less their centres.

    With one source there is one slope, and b is a.
    """

    value: Floats
    slopes: list[Floats]
    curvature: Floats | float
    error: Floats | float


class TaylorEvaluator:
    """Bounds one node, whose tables must not jump, from above by a `Quadratic` in the inputs."""

    def __init__(self, circuit: SmoothCircuit, node: int) -> None:
        self.intervals = BatchEvaluator(circuit, [node])
        self.inputs = circuit.input_size
        self.scatters = [list(map(_Scatter, group.sources)) for group in self.intervals.groups]
        # A step rounds fewer than inputs + 16 times, each time relative to the `size` that it computes.
        self.relative = (self.inputs + 16) * ROUNDING
        roundings = sum(len(circuit.nodes[number].sources) + 8 for number in circuit.needed_by([node]))
        self.backward_relative = 4 * roundings * ROUNDING
        self.cost = self.intervals.cost * (self.inputs + 6) * 2 // 3
        self.overhead = 4 * self.intervals.overhead

    def __call__(self, low: Floats, high: Floats) -> Quadratic:
        """Both arrays have one row for each input and one column for each box. Where there is no bound it is NaN."""
        chunk = max(self.intervals.chunk // 2, 64)
        spans = (slice(start, start + chunk) for start in range(0, low.shape[1], chunk))
        parts = [_Pass(self, low[:, span], high[:, span]).quadratic() for span in spans]
        return Quadratic(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


class _Pass:
    """The nodes on some boxes. `local_parts` bounds each one's local part, and `errors` that without its product."""

    def __init__(self, evaluator: TaylorEvaluator, first: Floats, last: Floats) -> None:
        self.evaluator = evaluator
        inputs = np.arange(evaluator.inputs)
        self.low, self.high = low, high = evaluator.intervals.start(first, last)
        self.forms = np.zeros((len(low), len(inputs) + 2, low.shape[1]))
        self.errors, self.local_parts = np.zeros((2, *low.shape))
        self.middle, self.radius = _middle_and_radius(low[inputs], high[inputs])
        self.forms[inputs, 0] = self.middle
        self.forms[inputs, inputs + 1] = self.radius
        self.slopes: list[list[Floats]] = []
        self.curvatures: list[tuple[Group, Floats | float, Floats | float]] = []
        for group in checked(evaluator.intervals.groups):
            if group.kind == "table" and len(places := group.sources[0]) <= len(inputs):
                # The error of a table's chord grows with its argument's range, so a backward pass tightens that first.
                self._tighten(places, self._total_error(self._backward(places), self.local_parts, places))
            group.apply(low, high)
            self.slopes.append(self._sum(group) if group.kind == "sum" else self._nonlinear(group))

    def quadratic(self) -> Quadratic:
        """The result's affine form plus the products of all local parts, with their errors in the constant."""
        result = np.array(self.evaluator.intervals.results)
        factors = self._backward(result)
        (form,) = self.forms[result]
        inputs = self.evaluator.inputs
        (excess,) = self._total_error(factors, self.errors, result)
        matrix = np.zeros((inputs, *self.middle.shape))
        for group, curvature, shift in checked(self.curvatures):
            factor = factors[group.rows, 0]
            left, right = (self.forms[group.sources[side], 1:-1] for side in (0, -1))
            matrix += np.einsum("kib,kjb->ijb", (factor * curvature)[:, None] * left, right)
            # The whole product is now in the matrix, so the shift that centred it is taken back.
            excess -= (factor * shift).sum(axis=0)
        return Quadratic(self.middle, self.radius, np.nextafter(form[0] + excess, np.inf), form[1:-1], matrix)

    def _sum(self, group: Group) -> list[Floats]:
        sums = group.function
        rows = group.rows
        form = self.forms[group.rows]
        sources = self.forms[sums.sources]
        weights, sizes, constants = sums.signed
        form[:] = _times(weights, sources)
        form[:, 0] += constants
        size = sizes @ np.abs(sources).sum(axis=1) + np.abs(constants)
        error = size * (2 * ROUNDING * sums.lengths + self.evaluator.relative) + SMALLEST
        self.errors[rows] = self.local_parts[rows] = error
        form[:, -1] = sizes @ sources[:, -1] + self.errors[rows]
        self._tighten(rows, form[:, -1])
        return []

    def _tighten(self, rows: slice | Indices, remainder: Floats) -> None:
        """Narrow the intervals of some nodes by their forms."""
        centre = self.forms[rows, 0]
        radius = np.abs(self.forms[rows, 1:-1]).sum(axis=1) + remainder
        radius += (np.abs(centre) + radius) * self.evaluator.relative
        least, most = floats.without_tiny(centre - radius, centre + radius)
        low = self.low[rows]
        high = self.high[rows]
        self.low[rows] = np.where(least > low, least, low)
        self.high[rows] = np.where(most < high, most, high)

    def _nonlinear(self, group: Group) -> list[Floats]:
        """Fill in a group of products, tables or smooth functions, and give its slopes."""
        sources = [self.forms[places] for places in group.sources]
        rows = group.rows
        form = self.forms[group.rows]
        centres, remainders = ([source[:, part] for source in sources] for part in (0, -1))
        radii = [np.abs(source[:, 1:-1]).sum(axis=1) for source in sources]
        first = group.sources[0]
        value, slopes, curvature, error = _expand(group, centres, self.low[first], self.high[first])
        spread = np.abs(curvature) * radii[0] * radii[-1]
        error = error + np.abs(curvature) * (radii[0] * remainders[-1] + (radii[-1] + remainders[-1]) * remainders[0])
        size = np.abs(value) + spread + error
        inherited = np.zeros_like(value)
        for slope, source, radius, remainder in zip(slopes, sources, radii, remainders, strict=True):
            form += slope[:, None] * source
            size = size + np.abs(slope) * (radius + remainder)
            inherited = inherited + np.abs(slope) * remainder
        error += size * (4 * self.evaluator.relative) + SMALLEST
        # With one source, curvature·a² has one sign. So the centre is shifted by half its range, which halves `spread`.
        shift, spread = (np.copysign(spread / 2, curvature), spread / 2) if len(sources) == 1 else (0.0, spread)
        middle, radius = _middle_and_radius(self.low[rows], self.high[rows])
        centre = value + shift
        local = spread + error
        # On a wide box the error may exceed the node's interval, which then replaces its form.
        if (is_interval := ~(error <= radius)).any():
            np.copyto(form, 0, where=is_interval[:, None])
            parts = (*slopes, curvature, shift, inherited)
            *slopes, curvature, shift, inherited = (np.where(is_interval, 0, part) for part in parts)
            centre, error, local = np.where(is_interval, [middle, radius, radius], [centre, error, local])
        form[:, 0] = centre
        form[:, -1] = inherited + local
        self.errors[rows] = error
        self.local_parts[rows] = local
        if group.kind != "table":
            self.curvatures.append((group, curvature, shift))
        return slopes

    def _backward(self, results: Indices) -> Floats:
        """For each node, on axis 1 for each result, the factor with which its local part enters the result."""
        factors = np.zeros((len(self.low), len(results), self.low.shape[1]))
        factors[results, np.arange(len(results))] = 1
        done = zip(self.evaluator.intervals.groups, self.evaluator.scatters, self.slopes, strict=False)
        for group, scatters, slopes in checked(reversed(list(done))):
            if group.kind == "sum":
                factors[group.function.sources] += _times(group.function.signed.weights.T, factors[group.rows])
            for scatter, slope in zip(scatters, slopes, strict=True):
                scatter.add(factors, factors[group.rows] * slope[:, None])
        return factors

    def _total_error(self, factors: Floats, parts: Floats, results: Indices) -> Floats:
        """A bound on what the local parts add to the results.

        The remainders add the same terms without their signs, so the rounding error is bounded relative to them.
        """
        remainders = self.forms[:, -1]
        lost = remainders[results] * self.evaluator.backward_relative + (1 + remainders.sum(axis=0)) * SMALLEST
        return np.asarray(np.einsum("krb,kb->rb", np.abs(factors), parts) + lost)


class _Scatter:
    """Adds rows to some places of an array, of which one may occur twice. `np.add.at` is far slower."""

    def __init__(self, places: Indices) -> None:
        order = np.argsort(places)
        ranks = np.empty_like(places)
        ranks[order] = np.arange(len(places)) - np.searchsorted(places[order], places[order])
        self._rounds = [(places[ranks == rank], ranks == rank) for rank in range(ranks.max() + 1)]

    def add(self, array: Floats, rows: Floats) -> None:
        for places, chosen in self._rounds:
            array[places] += rows[chosen]


def _times(matrix: Matrix, array: Floats) -> Floats:
    """The product along axis 0 of an array with three axes."""
    count, *shape = array.shape
    return np.asarray(matrix @ array.reshape(count, shape[0] * shape[1])).reshape(-1, *shape)


def _middle_and_radius(low: Floats, high: Floats) -> Ends:
    return (low + high) / 2, (high - low) / 2 + (np.abs(low) + np.abs(high)) * (2 * ROUNDING)


def _expand(group: Group, centres: list[Floats], low: Floats, high: Floats) -> _Expansion:
    """The expansion of a group whose first source lies between `low` and `high`."""
    if group.kind == "smooth":
        return _of_smooth(group.function, centres[0], low, high)
    if group.kind == "square":
        return _Expansion(centres[0] ** 2, [2 * centres[0]], 1.0, 0.0)
    if group.kind in ("product", "gate"):
        return _Expansion(centres[0] * centres[1], centres[::-1], 1.0, 0.0)
    return _of_table(group.function, centres[0], low, high)


def _of_smooth(function: SmoothFunction, centre: Floats, low: Floats, high: Floats) -> _Expansion:
    """Taylor's polynomial, and as much of the cubic term as a line can take: a³ is 3r²a/4 ± r³/4 for |a| ≤ r."""
    radius = np.maximum(high - centre, centre - low)
    (value, slope, second), radii = _enclosed(derivatives_of(function, 0, 1, 2), centre, centre)
    (cubic,), (cubic_radius,) = _enclosed(
        derivatives_of(function, 3), np.minimum(low, centre), np.maximum(high, centre)
    )
    # The quarter is raised a little for the rounding of the radius.
    error = radii[2] / 2 + radius * (cubic_radius + 0.251 * np.abs(cubic)) / 6
    error = radii[0] + radius * (radii[1] + np.abs(slope) * ROUNDING + radius * error)
    return _Expansion(value, [slope + cubic * radius**2 / 8], second / 2, error)


def _enclosed(evaluator: BatchEvaluator, low: Floats, high: Floats) -> Ends:
    """Middles and radii for each result of a function of one variable, on intervals in an array of any shape."""
    batch = evaluator(low.reshape(1, -1), high.reshape(1, -1))
    return _middle_and_radius(batch.low.reshape(-1, *low.shape), batch.high.reshape(-1, *low.shape))


def _of_table(table: Table, centre: Floats, low: Floats, high: Floats) -> _Expansion:
    """The chord, which a continuous table leaves by at most a quarter of width × spread of slopes."""
    ends = np.stack([low, high])
    least, most, _ = floats.look_up(table, ends, ends)
    flattest, steepest, _ = floats.look_up(slopes_of(table), low, high)
    deviation = (high - low) * (steepest - flattest) / 4
    slope = np.where(low < high, (least[1] - least[0]) / (high - low), 0)
    line = slope * (ends - centre)
    value, error = _middle_and_radius(
        (least - line).min(axis=0) - deviation, (most - line).max(axis=0) + deviation * (not _is_convex(table))
    )
    size = (np.abs(line) + np.abs(most) + deviation).max(axis=0)
    return _Expansion(value, [slope], 0.0, error + size * (8 * ROUNDING))


@lru_cache(maxsize=1024)
def _is_convex(table: Table) -> bool:
    return list(table.lists.slopes) == sorted(table.lists.slopes)
