"""From tables and maxima to ReLUs alone, with each maximum of maxima as a tree of the least depth.

Operands of equal depth are joined at once, as the digits of a binary counter are, and the others wait for the maximum
that reads them. That gives Huffman's tree: operands of depths dᵢ have a maximum of depth ⌈log₂ Σ 2^dᵢ⌉.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce

from exactcomp.circuit import AffineForm, Circuit, Node, constant_form, form_of, linear_combination
from exactcomp.constructions.networks.maxima import DepthBuilder, is_maximum, needs_own_layer, operands_of
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.table import IDENTITY, RELU, Table
from exactcomp.core.units import HiddenLayer, hidden_layer

# Of more waiting operands than this, the shallowest are too shallow to matter, and are joined.
MAX_WAITING = 24


def in_relus(circuit: Circuit) -> Circuit:
    """The same function as a circuit in which every node but the inputs is a ReLU."""
    builder = _ReluBuilder(circuit)
    for number in checked(circuit.needed):
        builder.read(number)
    return builder.finish([builder.rewritten(form) for form in checked(circuit.outputs)])


class _ReluBuilder(DepthBuilder):
    """`values` holds the form of each node of the given circuit; for a maximum, `waiting` may hold its operands."""

    def __init__(self, circuit: Circuit) -> None:
        super().__init__(circuit.input_size)
        self.given = circuit.nodes
        self.values = dict(enumerate(self.inputs))
        self.waiting: dict[int, list[AffineForm]] = {}
        self.layers: dict[Table, HiddenLayer] = {}
        self.readers = Counter(number for form in circuit.outputs for number in form.nodes)
        for node in checked(map(self.given.__getitem__, circuit.needed), 16):
            is_read_twice = node.kind == "table" and is_maximum(node) and all(node.function.lists.slopes)
            self.readers.update(node.sources * (2 if is_read_twice else 1))

    def read(self, number: int) -> None:
        node = self.given[number]
        if is_maximum(node) and (node.kind == "max" or self.readers[number] == 1 or self._reads_waiting(node)):
            operands = [form for operand in operands_of(node) for form in self._operands_in(operand)]
            if node.kind == "max" or len(operands) > 2:
                self.waiting[number] = self._joined(operands)
                return
            if self._depth(operands[0]) != self._depth(operands[1]):
                self.waiting[number] = sorted(operands, key=self._depth)
        self.values[number] = self._shared(number, self._table(node.function, self.rewritten(node.arguments[0])))

    def rewritten(self, form: AffineForm) -> AffineForm:
        """A form of the given circuit as one in ReLUs."""
        return self.add(form.weights, [self._value(number) for number in form.nodes], form.constant)

    def _value(self, number: int) -> AffineForm:
        if number not in self.values:
            self.values[number] = self._shared(number, reduce(self._larger, self.waiting[number]))
        return self.values[number]

    def _shared(self, number: int, value: AffineForm) -> AffineForm:
        # Counted by halves, the layers of one maximum stay below the limit.
        layers = len(set(map(self.depths.__getitem__, value.nodes))) // 2
        is_costly = needs_own_layer(len(value.nodes), self.readers[number], layers)
        return self._table(IDENTITY, value) if is_costly else value

    def _reads_waiting(self, node: Node) -> bool:
        return any(map(self._is_open, node.sources))

    def _is_open(self, number: int) -> bool:
        """Whether it is a maximum that its one reader may take apart."""
        return self.readers[number] == 1 and len(self.waiting.get(number, ())) > 1

    def _operands_in(self, form: AffineForm) -> list[AffineForm]:
        """Forms whose maximum is the given one: those of its deepest maximum, if that saves depth, or else itself."""
        maxima = [n for n, weight in form.terms() if self._is_open(n) and weight > 0]
        if maxima:
            deepest = max(maxima, key=lambda number: self._kraft_sum(self.waiting[number]))
            weights = dict(form.terms())
            factor = weights.pop(deepest)
            rest = self.rewritten(form_of(weights, form.constant))
            operands = [linear_combination([(factor, operand), (ONE, rest)]) for operand in self.waiting[deepest]]
            if self._kraft_sum(operands) < 2 ** (self._depth(self.waiting[deepest][-1]) + 1):
                return operands
        return [self.rewritten(form)]

    def _joined(self, operands: Iterable[AffineForm]) -> list[AffineForm]:
        """Forms of increasing depth with the same maximum."""
        forms = sorted(operands, key=self._depth)
        place = 0
        while place + 1 < len(forms):
            first, second = forms[place : place + 2]
            if self._depth(first) == self._depth(second) or len(forms) > MAX_WAITING:
                forms[place : place + 2] = [self._larger(first, second)]
                forms.sort(key=self._depth)
                place = 0
            else:
                place += 1
        return forms

    def _larger(self, left: AffineForm, right: AffineForm) -> AffineForm:
        """max(a, b) = a + relu(b − a), where a is the one that is cheaper to carry through the layer."""
        base, other = sorted((left, right), key=lambda form: (self._depth(form), len(form.nodes)))
        excess = self.look_up(RELU, linear_combination([(ONE, other), (-ONE, base)]))
        return linear_combination([(ONE, base), (ONE, excess)])

    def _table(self, table: Table, argument: AffineForm) -> AffineForm:
        if not argument.nodes:
            return constant_form(table(argument.constant))
        if table not in self.layers:
            self.layers[table] = hidden_layer(table)
        constant, units, _ = self.layers[table]
        if needs_own_layer(len(argument.nodes), len(units)):
            argument = self._table(IDENTITY, argument)
        terms = ((weight, self.look_up(RELU, argument.scaled(side, bias))) for side, bias, weight in checked(units, 64))
        return linear_combination(terms, constant)

    def _depth(self, form: AffineForm) -> int:
        return max(map(self.depths.__getitem__, form.nodes), default=0)

    def _kraft_sum(self, forms: Sequence[AffineForm]) -> int:
        return sum(1 << self._depth(form) for form in forms)
