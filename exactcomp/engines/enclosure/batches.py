"""Running a tape on many boxes at once, in floats. Like nodes of one depth are computed together."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactcomp.core.numbers import to_float
from exactcomp.core.rational_array import Indices
from exactcomp.core.table import Floats
from exactcomp.engines.enclosure import float_intervals as floats
from exactcomp.engines.enclosure.float_intervals import ROUNDING, SMALLEST, Ends
from exactcomp.engines.enclosure.tape import Node, Tape

CHUNK_FLOATS = 2**19


class Batch(NamedTuple):
    """One row for each result and one column for each closed box."""

    low: Floats
    high: Floats
    jumps: Indices
    """For each box, how many of the tables that the leading results need may jump there."""
    forms: Floats | None = None
    """From a `FormEvaluator`: the forms of the inputs, and of the results after the first."""


class Sums:
    """Sums as one matrix without negative entries, which maps the pairs (low, −high) to such pairs."""

    def __init__(self, nodes: Sequence[Node], rows_of: dict[int, int]) -> None:
        lengths = np.array([len(node.sources) for node in nodes])
        self.sources, columns = np.unique([rows_of[n] for node in nodes for n in node.sources], return_inverse=True)
        self.sources = self.sources.astype(np.intp)
        signs = np.array([weight < 0 for node in nodes for weight in node.data[0]], dtype=bool)
        weights = np.abs([to_float(weight) for node in nodes for weight in node.data[0]])
        rows, width = np.repeat(np.arange(len(nodes)), lengths), len(self.sources)
        self.nodes, self.rows, self.columns = nodes, rows, columns
        self.shape = 2 * len(nodes), 2 * width
        self.places = np.r_[rows, rows + len(nodes)], np.r_[columns + width * signs, columns + width * ~signs]
        # A weight too small for floats counts in full in the error, and not at all in the sum.
        self.weights = np.tile(np.where(weights < SMALLEST, 0, weights), 2)
        relative = (lengths + 3) * ROUNDING
        self.errors = np.tile(np.where(weights < SMALLEST, 2 * SMALLEST, weights * relative[rows]), 2)
        constants = [node.data[1] for node in nodes]
        least, most = floats.without_tiny(floats.below(constants), floats.above(constants))
        self.constants = np.r_[least, -most][:, None]
        self.constant_errors = np.abs(self.constants) * np.tile(relative * (lengths > 0), 2)[:, None]
        self.is_dense = self.shape[0] * self.shape[1] <= 16 * len(self.weights) + 64

    @cached_property
    def _sparse(self) -> list[Any]:
        from scipy.sparse import csr_array

        return [csr_array((entries, self.places), shape=self.shape) for entries in (self.weights, self.errors)]

    @cached_property
    def _dense(self) -> Floats:
        matrices = np.zeros((2, *self.shape))
        matrices[:, *self.places] = self.weights, self.errors
        return matrices

    def __call__(self, low: Floats, high: Floats) -> Ends:
        pairs = np.concatenate([low[self.sources], -high[self.sources]])
        # In a full matrix 0 × NaN would spoil the sums that do not read the NaN.
        weights, errors = self._dense if self.is_dense and np.isfinite(pairs).all() else self._sparse
        error = floats.slack(errors @ np.abs(pairs) + self.constant_errors, 1)
        least, most = np.split(weights @ pairs + self.constants - error, 2)
        return least, -most


class Group(NamedTuple):
    kind: str
    rows: slice
    sources: Indices
    data: Any
    is_leading: bool


class BatchEvaluator:
    """Encloses the `leading` results and then the others."""

    def __init__(self, tape: Tape, leading: Sequence[int], others: Sequence[int] = ()) -> None:
        first = set(tape.needed_by(leading))
        depths, alike = dict.fromkeys(range(tape.input_size), 0), defaultdict(list)
        for number in tape.needed_by([*leading, *others]):
            kind, sources, data = tape.nodes[number]
            if kind != "input":
                depths[number] = 1 + max((depths[source] for source in sources), default=0)
                name = "square" if kind == "product" and sources[0] == sources[1] else kind
                alike[depths[number], name, None if kind == "sum" else data, number in first].append(number)
        rows_of = {index: index for index in range(tape.input_size)}
        self.groups, self.cost = [], 0
        for (_, name, data, is_leading), numbers in sorted(alike.items(), key=lambda item: item[0][0]):
            nodes = [tape.nodes[number] for number in numbers]
            read = [] if name == "sum" else [[rows_of[source] for source in node.sources] for node in nodes]
            rows = slice(len(rows_of), len(rows_of) + len(numbers))
            data = Sums(nodes, rows_of) if name == "sum" else data
            self.groups.append(Group(name, rows, np.array(read, dtype=np.intp).T, data, is_leading))
            rows_of.update(zip(numbers, range(rows.start, rows.stop), strict=True))
            self.cost += sum(1 + len(node.sources) // 64 for node in nodes)
        self.size, self.results = len(rows_of), [rows_of[number] for number in (*leading, *others)]
        self.overhead, self.chunk = len(self.groups), min(max(CHUNK_FLOATS // self.size, 64), 4096)

    def __call__(self, low: Floats, high: Floats) -> Batch:
        """Both arrays have one row for each input and one column for each box."""
        shape, chunk = (len(self.results), low.shape[1]), self.chunk
        batch = Batch(np.empty(shape), np.empty(shape), np.zeros(shape[1], dtype=np.intp))
        with np.errstate(all="ignore"):
            for start in range(0, shape[1], chunk):
                part = slice(start, start + chunk)
                least, most = self._run(low[:, part], high[:, part], batch.jumps[part])
                is_known = np.isfinite(most - least)
                batch.low[:, part], batch.high[:, part] = (np.where(is_known, end, np.nan) for end in (least, most))
        return batch

    def _run(self, first: Floats, last: Floats, jumps: Indices) -> Ends:
        low, high = self._start(first, last)
        for group in self.groups:
            self._apply(group, low, high, jumps)
        return low[self.results], high[self.results]

    def _start(self, first: Floats, last: Floats) -> Ends:
        low, high = np.empty((2, self.size, first.shape[1]))
        low[: len(first)], high[: len(first)] = floats.without_tiny(first, last)
        return low, high

    @staticmethod
    def _apply(group: Group, low: Floats, high: Floats, jumps: Indices) -> None:
        kind, rows, sources, data, is_leading = group
        if kind == "sum":
            low[rows], high[rows] = data(low, high)
            return
        left = low[sources[0]], high[sources[0]]
        if kind == "square":
            low[rows], high[rows] = floats.square(*left)
        elif kind == "smooth":
            low[rows], high[rows] = floats.image(data, *left)
        elif kind in ("table", "slope"):
            low[rows], high[rows], meets_jump = floats.look_up(data, *left)
            if is_leading:
                jumps += meets_jump.sum(axis=0)
        else:
            low[rows], high[rows] = floats.product(left, (low[sources[1]], high[sources[1]]))
            if kind == "gate":
                is_shut = (left[0] == 0) & (left[1] == 0)
                low[rows][is_shut] = high[rows][is_shut] = 0
