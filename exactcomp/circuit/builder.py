"""From a program to a circuit, with constants folded and equal nodes stored once."""

from collections.abc import Container, Iterable, Iterator, Sequence

import numpy as np
from gmpy2 import mpq

from exactcomp.circuit.float_weights import FloatWeights
from exactcomp.circuit.forms import AffineForm, constant_form, linear_combination, variable
from exactcomp.circuit.graph import INPUT, Circuit, Node, node_of
from exactcomp.core.affine_map import AffineMap, as_rationals
from exactcomp.core.algebra import Algebra
from exactcomp.core.numbers import ZERO
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table


class CircuitBuilder(Algebra[AffineForm]):
    """Collects nodes. Each operation takes forms and gives one; a subclass overrides those that it can simplify."""

    # Whether the forms of large layers get `FloatWeights`, in place of tuples.
    keeps_floats = False

    def __init__(self, input_size: int) -> None:
        self.input_size = input_size
        self.inputs = [variable(index) for index in range(input_size)]
        self.nodes = [INPUT] * input_size
        self._numbers: dict[Node, int] = {}

    def circuit_of(self, program: Program, needed: Container[int] | None = None) -> Circuit:
        """The circuit of a program. Values that are not `needed` are skipped."""
        return self.finish(self.outputs_of(program, self.inputs, needed))

    def finish(self, outputs: Sequence[AffineForm]) -> Circuit:
        """The circuit of the nodes so far."""
        return Circuit(self.input_size, self.nodes, outputs)

    def intern(self, node: Node) -> int:
        """The number of a node, which is appended unless an equal one is there."""
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def add(self, weights: Sequence[mpq], terms: Sequence[AffineForm], constant: mpq = ZERO, /) -> AffineForm:
        return linear_combination(zip(weights, terms, strict=True), constant)

    def affine(self, affine: AffineMap, sources: Sequence[AffineForm], rows: Iterable[int], /) -> Iterable[AffineForm]:
        # Most layers read bare nodes in increasing order, and then their weights need no arithmetic.
        bare = [form.nodes[0] for form in sources if form.is_variable]
        if len(bare) < len(sources) or bare != sorted(set(bare)):
            return super().affine(affine, sources, rows)
        if self.keeps_floats and affine.has_many_floats:
            return _float_forms(affine, bare, rows)
        return [
            AffineForm(tuple(map(bare.__getitem__, columns)), tuple(weights), bias)
            for columns, weights, bias in map(affine.rows.__getitem__, rows)
        ]

    def look_up(self, table: Table | Floor, argument: AffineForm, /) -> AffineForm:
        if not argument.nodes:
            return constant_form(table(argument.constant))
        return variable(self.intern(node_of("table", argument, function=table)))

    def multiply(self, left: AffineForm, right: AffineForm, gate: bool = False, /) -> AffineForm:
        if not left.nodes:
            return right.scaled(left.constant)
        if not right.nodes:
            return left.scaled(right.constant)
        return variable(self.intern(node_of("gate" if gate else "product", left, right)))

    def apply(self, function: SmoothFunction, argument: AffineForm, /) -> AffineForm:
        return variable(self.intern(node_of("smooth", argument, function=function)))


def _float_forms(affine: AffineMap, nodes: Sequence[int], rows: Iterable[int]) -> Iterator[AffineForm]:
    """The rows of a map whose columns are these nodes."""
    starts = affine.starts.tolist()
    biases = as_rationals(affine.bias)
    node_array = np.array(nodes, object)
    # In dense and convolutional layers, many rows read the same columns.
    shared: dict[bytes, tuple[int, ...]] = {}
    for row in rows:
        span = slice(starts[row], starts[row + 1])
        columns = affine.columns[span]
        if (key := columns.tobytes()) not in shared:
            shared[key] = tuple(node_array[columns].tolist())
        yield AffineForm(shared[key], FloatWeights(affine.weights[span]), biases[row])
