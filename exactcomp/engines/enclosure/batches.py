"""The natural interval extension of a circuit on many boxes at once, in floats with outward error bounds.

Nodes of one depth and operation are computed together: sums here, as one matrix product, and the others by
`intervals.floats`. An end that is NaN means that floats give no finite bound.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from exactcomp.circuit import AffineForm
from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.rational_array import Indices
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floats
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.engines.enclosure.tuning import CHUNK_FLOATS
from exactcomp.intervals import floats
from exactcomp.intervals.floats import ROUNDING, SMALLEST, Ends

Matrix: TypeAlias = Any
"""A NumPy array or one of SciPy's sparse ones."""


class Batch(NamedTuple):
    """One row for each result and one column for each closed box."""

    low: Floats
    high: Floats
    jumps: Indices
    """For each box, how many of the tables that the leading results need may jump there."""


class SignedSums(NamedTuple):
    """For Taylor models: the weights, their absolute values raised to `SMALLEST`, and the constants as a column."""

    weights: Matrix
    sizes: Matrix
    constants: Floats


class Sums:
    """Affine forms W·x + b on intervals. The matrix [W₊ W₋; W₋ W₊] maps the ends (low, −high) of x to those of W·x.

    Both rows are then lower bounds, so each is lowered by its rounding error. For n terms that is at most
    (n + 3)·`ROUNDING` times the sum of their absolute values, which covers the rounding of the weights too.
    """

    def __init__(self, forms: Sequence[AffineForm], rows_of: dict[int, int]) -> None:
        self.lengths = np.array([[len(form.nodes)] for form in forms])
        read = np.array([rows_of[source] for form in forms for source in form.nodes], dtype=np.intp)
        self.sources, self._columns = np.unique(read, return_inverse=True)
        self._rows = np.repeat(np.arange(len(forms)), self.lengths[:, 0])
        self._weights = np.array([to_float(weight) for form in checked(forms, 16) for weight in form.weights])
        constants = [form.constant for form in forms]
        least, most = floats.without_tiny(floats.below(constants), floats.above(constants))
        self._constants = np.r_[least, -most][:, None]
        self._relative = np.tile((self.lengths + 3) * (self.lengths > 0) * ROUNDING, (2, 1))
        self._is_dense = len(forms) * len(self.sources) <= 8 * len(self._weights) + 16
        self._paired = cache(self._pair)

    def _matrix(self, entries: Floats, rows: Indices, columns: Indices, copies: int, *, dense: bool) -> Matrix:
        shape = copies * len(self.lengths), copies * len(self.sources)
        if dense:
            matrix = np.zeros(shape)
            matrix[rows, columns] = entries
            return matrix
        from scipy.sparse import csr_array

        return csr_array((entries, (rows, columns)), shape=shape)

    def _pair(self, dense: bool) -> list[Matrix]:
        """The matrix, and one that bounds its rounding errors. A weight too small for floats is all error."""
        sizes = np.tile(np.abs(self._weights), 2)
        signs = np.signbit(self._weights)
        width = len(self.sources)
        rows = np.r_[self._rows, self._rows + len(self.lengths)]
        columns = np.r_[self._columns + width * signs, self._columns + width * ~signs]
        is_tiny = sizes < SMALLEST
        entries = np.where(is_tiny, 0, sizes), np.where(is_tiny, 2 * SMALLEST, sizes * self._relative[rows, 0])
        return [self._matrix(part, rows, columns, 2, dense=dense) for part in entries]

    @cached_property
    def signed(self) -> SignedSums:
        weights, sizes = (
            self._matrix(entries, self._rows, self._columns, 1, dense=self._is_dense)
            for entries in (self._weights, np.maximum(np.abs(self._weights), SMALLEST))
        )
        return SignedSums(weights, sizes, self._constants[: len(self.lengths)])

    def __call__(self, low: Floats, high: Floats) -> Ends:
        pairs = np.concatenate([low[self.sources], -high[self.sources]])
        # In a full matrix 0 × NaN would spoil the sums that do not read the NaN.
        weights, errors = self._paired(self._is_dense and bool(np.isfinite(pairs).all()))
        error = floats.slack(errors @ np.abs(pairs) + np.abs(self._constants) * self._relative, 1)
        ends = weights @ pairs + self._constants - error
        # A partial sum that overflows is no lower bound.
        ends[ends == np.inf] = np.nan
        return ends[: len(self.lengths)], -ends[len(self.lengths) :]


class Group(NamedTuple):
    """Nodes of one depth and operation, which fill some `rows` of the arrays of values.

    Each row of `sources` holds one operand of all the nodes. For sums, `function` is their `Sums`.
    """

    kind: str
    rows: slice
    sources: Indices
    function: Any
    is_leading: bool

    def apply(self, low: Floats, high: Floats) -> Indices | int:
        """Fill in the rows, and count for each box the nodes that may meet a jump."""
        kind, rows, sources, function, _ = self
        operands = [(low[places], high[places]) for places in sources]
        if kind == "sum":
            low[rows], high[rows] = function(low, high)
        elif kind == "square":
            low[rows], high[rows] = floats.square(*operands[0])
        elif kind == "smooth":
            low[rows], high[rows] = floats.image(function, *operands[0])
        elif kind in ("table", "slope"):
            low[rows], high[rows], meets_jump = floats.look_up(function, *operands[0])
            return np.asarray(meets_jump.sum(axis=0))
        else:
            low[rows], high[rows] = floats.product(*operands)
            if kind == "gate":
                is_zero = (operands[0][0] == 0) & (operands[0][1] == 0)
                low[rows][is_zero] = high[rows][is_zero] = 0
        return 0


class BatchEvaluator:
    """Encloses the `leading` results, whose jumps are counted, and the `others`, such as their derivatives."""

    def __init__(self, circuit: SmoothCircuit, leading: Sequence[int], others: Sequence[int] = ()) -> None:
        first = set(circuit.needed_by(leading))
        depths = dict.fromkeys(range(circuit.input_size), 0)
        alike = defaultdict(list)
        for number in checked(circuit.needed_by([*leading, *others]), 64):
            kind, _, function, sources = circuit.nodes[number]
            if kind != "input":
                depths[number] = 1 + max((depths[source] for source in sources), default=0)
                name = "square" if kind == "product" and sources[0] == sources[1] else kind
                alike[depths[number], name, function, number in first].append(number)
        rows_of = {index: index for index in range(circuit.input_size)}
        self.groups = []
        self.cost = 0
        for (_, name, function, is_leading), numbers in checked(sorted(alike.items(), key=lambda item: item[0][0])):
            nodes = [circuit.nodes[number] for number in numbers]
            read = [] if name == "sum" else [[rows_of[source] for source in node.sources] for node in nodes]
            read = [pair[:1] for pair in read] if name == "square" else read
            rows = slice(len(rows_of), len(rows_of) + len(numbers))
            function = Sums([node.arguments[0] for node in nodes], rows_of) if name == "sum" else function
            self.groups.append(Group(name, rows, np.array(read, dtype=np.intp).T, function, is_leading))
            rows_of.update(zip(numbers, range(rows.start, rows.stop), strict=True))
            self.cost += sum(1 + len(node.sources) // 64 for node in nodes)
        self.size = len(rows_of)
        self.results = [rows_of[number] for number in (*leading, *others)]
        self.overhead = len(self.groups)
        self.chunk = min(max(CHUNK_FLOATS // self.size, 64), 4096)

    def __call__(self, low: Floats, high: Floats) -> Batch:
        """Both arrays have one row for each input and one column for each box."""
        shape = (len(self.results), low.shape[1])
        chunk = self.chunk
        batch = Batch(np.empty(shape), np.empty(shape), np.zeros(shape[1], dtype=np.intp))
        with np.errstate(all="ignore"):
            for start in range(0, shape[1], chunk):
                part = slice(start, start + chunk)
                least, most = self._run(low[:, part], high[:, part], batch.jumps[part])
                is_known = np.isfinite(most - least)
                batch.low[:, part], batch.high[:, part] = (np.where(is_known, end, np.nan) for end in (least, most))
        return batch

    def _run(self, first: Floats, last: Floats, jumps: Indices) -> Ends:
        low, high = self.start(first, last)
        for group in checked(self.groups, 4):
            jumps += group.apply(low, high) * group.is_leading
        return low[self.results], high[self.results]

    def start(self, first: Floats, last: Floats) -> Ends:
        """Arrays with a row for each node, of which those of the inputs are filled in."""
        low, high = np.empty((2, self.size, first.shape[1]))
        low[: len(first)], high[: len(first)] = floats.without_tiny(first, last)
        return low, high


@lru_cache(maxsize=256)
def derivatives_of(function: SmoothFunction, *orders: int) -> BatchEvaluator:
    """Encloses the derivatives of these orders of a function of one variable."""
    circuit = SmoothCircuit(1)
    nodes = [circuit.smooth(function, 0)]
    for _ in range(max(orders)):
        nodes += jacobian(circuit, nodes[-1:])[0]
    return BatchEvaluator(circuit, [nodes[order] for order in orders])
