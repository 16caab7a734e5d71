"""Running a tape on many boxes in affine arithmetic, which sees the terms of a dense layer cancel.

On a box, a node is centre + Σ slopeᵢ·εᵢ ± rest, where εᵢ ∈ [−1, 1] is input i moved and scaled. A form is the array
(centre, slopes…, rest) on axis 1, with nodes on axis 0 and boxes on axis 2. Every rounding error goes into the rest.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from exactcomp.core.numbers import to_float
from exactcomp.core.rational_array import Indices
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floats, Table
from exactcomp.engines.enclosure import float_intervals as floats
from exactcomp.engines.enclosure.batches import Batch, BatchEvaluator, Group, Sums
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.elementary import value_and_error
from exactcomp.engines.enclosure.float_intervals import ROUNDING, SMALLEST, Ends
from exactcomp.engines.enclosure.tables import slopes_of
from exactcomp.engines.enclosure.tape import Tape


class FormEvaluator(BatchEvaluator):
    """Keeps a form beside each interval, and narrows the intervals of sums by it."""

    def __init__(self, tape: Tape, leading: Sequence[int], others: Sequence[int] = ()) -> None:
        super().__init__(tape, leading, others)
        self._inputs = tape.input_size
        # A step takes fewer than inputs + 16 roundings, each relative to a size that it names.
        self._relative = (self._inputs + 16) * ROUNDING
        self._sums = {group.data: _SignedSums(group.data) for group in self.groups if group.kind == "sum"}
        self.chunk, self.cost, self.overhead = max(self.chunk // 2, 64), 3 * self.cost, 3 * self.overhead
        self._found: list[Floats] = []

    def __call__(self, low: Floats, high: Floats) -> Batch:
        batch = super().__call__(low, high)
        found, self._found = self._found, []
        return batch._replace(forms=np.concatenate(found, axis=2))

    def _run(self, first: Floats, last: Floats, jumps: Indices) -> Ends:
        inputs, (low, high) = np.arange(self._inputs), self._start(first, last)
        forms = np.empty((self.size, self._inputs + 2, first.shape[1]))
        forms[inputs] = self._flat(low[inputs], high[inputs])
        forms[inputs, inputs + 1], forms[inputs, -1] = forms[inputs, -1], 0
        for group in self.groups:
            self._apply(group, low, high, jumps)
            form = forms[group.rows] = self._of_group(group, forms, low, high)
            if group.kind == "sum":
                radius = _radius(form)
                radius += (np.abs(form[:, 0]) + radius) * self._relative
                least, most = floats.without_tiny(form[:, 0] - radius, form[:, 0] + radius)
                is_known = np.isfinite(radius)
                np.maximum(low[group.rows], least, out=low[group.rows], where=is_known)
                np.minimum(high[group.rows], most, out=high[group.rows], where=is_known)
        self._found.append(forms[[*inputs, *self.results[1:]]])
        return low[self.results], high[self.results]

    def _of_group(self, group: Group, forms: Floats, low: Floats, high: Floats) -> Floats:
        kind, rows, sources, data, _ = group
        if kind == "sum":
            return self._sums[data](forms[data.sources], self._relative)
        if kind in ("square", "product", "gate"):
            form = self._product(forms[sources[0]], forms[sources[1]])
        elif kind == "smooth" or (isinstance(data, Table) and data.is_continuous):
            form = self._by_chord(data, forms[sources[0]], low[sources[0]], high[sources[0]])
        else:
            return self._flat(low[rows], high[rows])
        is_worse = ~(2 * form[:, -1] <= high[rows] - low[rows])
        if is_worse.any():
            np.copyto(form, self._flat(low[rows], high[rows]), where=is_worse[:, None])
        return form

    def _flat(self, low: Floats, high: Floats) -> Floats:
        form = np.zeros((len(low), self._inputs + 2, low.shape[1]))
        form[:, 0] = (low + high) / 2
        form[:, -1] = (high - low) / 2 + (np.abs(low) + np.abs(high)) * self._relative
        return form

    def _product(self, left: Floats, right: Floats) -> Floats:
        """Since εᵢ² lies in [0, 1], half of each term in εᵢ² moves to the centre."""
        (a, a_radius), (b, b_radius) = ((form[:, 0], _radius(form)) for form in (left, right))
        squares = left[:, 1:-1] * right[:, 1:-1]
        form = left * b[:, None] + right * a[:, None]
        form[:, 0] = a * b + squares.sum(axis=1) / 2
        a, b = np.abs(a), np.abs(b)
        rest = a * right[:, -1] + b * left[:, -1] + a_radius * b_radius - np.abs(squares).sum(axis=1) / 2
        form[:, -1] = rest + (a + a_radius) * (b + b_radius) * (4 * self._relative) + SMALLEST
        return form

    def _by_chord(self, function: SmoothFunction | Table, argument: Floats, low: Floats, high: Floats) -> Floats:
        """f(x) = slope·x + g(x), where g strays from its values at the two ends as far as f does from its chord."""
        ends = np.stack([low, high])
        found = _of_table(function, ends) if isinstance(function, Table) else _of_smooth(function, ends)
        values, errors, (below, above) = found
        slope = np.where(low < high, (values[1] - values[0]) / (high - low), 0)
        offsets = values - slope * ends
        least, most = (offsets - errors).min(axis=0) - below, (offsets + errors).max(axis=0) + above
        reach = np.abs(argument[:, 0]) + _radius(argument) + np.abs(ends).max(axis=0)
        size = np.abs(slope) * reach + (np.abs(values) + errors).max(axis=0) + below + above
        form = argument * slope[:, None]
        form[:, 0] += (least + most) / 2
        form[:, -1] = np.abs(form[:, -1]) + (most - least) / 2 + size * (2 * self._relative) + SMALLEST
        return form


def _radius(form: Floats) -> Floats:
    return np.asarray(np.abs(form[:, 1:]).sum(axis=1))


def _of_smooth(function: SmoothFunction, ends: Floats) -> tuple[Floats, Floats, Ends]:
    """Values at the ends, their errors, and how far the graph may lie below and above its chord."""
    values, errors = value_and_error(function, ends)
    least, most = _curvature(function)(*ends.reshape(2, 1, -1))[:2]
    below, above = np.square(ends[1] - ends[0]) / 8 * np.maximum([most, -least], 0).reshape(ends.shape)
    return values, errors + SMALLEST, (below, above)


@cache
def _curvature(function: SmoothFunction) -> BatchEvaluator:
    tape = Tape(1)
    return BatchEvaluator(tape, jacobian(tape, jacobian(tape, [tape.smooth(function, 0)])[0])[0])


def _of_table(table: Table, ends: Floats) -> tuple[Floats, Floats, Ends]:
    """The same for a continuous table, which leaves its chord by at most a quarter of width × spread of slopes."""
    least, most, _ = floats.look_up(table, ends, ends)
    flattest, steepest, _ = floats.look_up(slopes_of(table), ends[0], ends[1])
    bulge = (ends[1] - ends[0]) * (steepest - flattest) / 4
    return least, most - least, (bulge, bulge * (not _is_convex(table)))


@lru_cache(maxsize=1024)
def _is_convex(table: Table) -> bool:
    return list(table.lists.slopes) == sorted(table.lists.slopes)


class _SignedSums:
    def __init__(self, sums: Sums) -> None:
        from scipy.sparse import csr_array

        weights = np.array([to_float(weight) for node in sums.nodes for weight in node.data[0]])
        shape = len(sums.nodes), len(sums.sources)
        self._sparse: list[Any] = [
            csr_array((entries, (sums.rows, sums.columns)), shape=shape)
            for entries in (weights, np.maximum(np.abs(weights), SMALLEST))
        ]
        self._dense = [matrix.toarray() for matrix in self._sparse] if sums.is_dense else None
        self._constants = np.array([[to_float(node.data[1])] for node in sums.nodes])
        self._lengths = np.array([[len(node.sources)] for node in sums.nodes])

    def __call__(self, sources: Floats, relative: float) -> Floats:
        size, (count, *shape) = np.abs(sources).sum(axis=1), sources.shape
        # In a full matrix 0 × NaN would spoil the sums that do not read the NaN.
        weights, sizes = self._dense if self._dense and np.isfinite(size).all() else self._sparse
        form = np.asarray(weights @ sources.reshape(count, shape[0] * shape[1])).reshape(-1, *shape)
        form[:, 0] += self._constants
        error = (sizes @ size + np.abs(self._constants)) * (2 * ROUNDING * self._lengths + relative)
        form[:, -1] = sizes @ sources[:, -1] + error + SMALLEST
        return form
