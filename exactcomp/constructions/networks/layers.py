"""From a circuit of ReLUs to a chain of layers. Each unit goes as early as it can.

What a later layer needs is carried there: y as the pair relu(y), relu(−y), or as one unit if it cannot be negative.
A layer carries either the values themselves or their partial sums for each later reader, whichever are fewer.
"""

from collections import defaultdict
from collections.abc import Iterable

from gmpy2 import mpq

from exactcomp.circuit import Circuit
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.budget import checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO

MAX_WEIGHTS = 10_000_000

Sum = tuple[tuple[int, mpq], ...]
"""Pairs of a value and its weight. Values are numbered as the circuit's nodes, and partial sums after them."""


def layers_of(circuit: Circuit) -> list[AffineMap]:
    """The affine maps of the network, which has a ReLU between each two."""
    return _Layering(circuit).maps()


class _Layering:
    """A reader is a unit or an output. `sums` has, for each reader still to come, the terms that are known so far."""

    def __init__(self, circuit: Circuit) -> None:
        self.depths = circuit.depths
        self.count = len(circuit.nodes)
        self.forms = {number: circuit.nodes[number].arguments[0] for number in circuit.needed}
        self.layers: list[list[int]] = [[] for _ in range(max(map(self.depths.__getitem__, self.forms), default=0))]
        for number in self.forms:
            self.layers[self.depths[number] - 1].append(number)
        outputs = {-1 - place: form for place, form in enumerate(circuit.outputs)}
        self.forms.update(outputs)
        self.layers.append(list(outputs))
        self.readers = defaultdict[int, list[tuple[int, mpq]]](list)
        for reader, form in checked(self.forms.items(), 16):
            for number, weight in form.terms():
                self.readers[number].append((reader, weight))
        self.sums = defaultdict[int, dict[int, mpq]](dict)
        # Each value at hand is the unit in one column, less that in the next if it is `signed`.
        self.columns = {index: index for index in range(circuit.input_size)}
        self.signed = set[int]()
        self.may_be_negative = set(self.columns)
        self.width = circuit.input_size

    def maps(self) -> list[AffineMap]:
        maps = []
        weights = 0
        fresh = list(self.columns)
        for layer in self.layers:
            for number in checked(fresh, 16):
                for reader, weight in self.readers.pop(number, ()):
                    self.sums[reader][number] = weight
            maps.append(self._next_map(layer))
            fresh = layer
            if (weights := weights + len(maps[-1].weights)) > MAX_WEIGHTS:
                raise LimitError(f"the network would have more than the limit of {MAX_WEIGHTS:,} weights")
        return maps

    def _next_map(self, layer: list[int]) -> AffineMap:
        rows = [self._row(self.sums.pop(reader, {}).items()) for reader in checked(layer, 16)]
        bias = [self.forms[reader].constant for reader in layer]
        columns = {number: column for column, number in enumerate(layer)}
        signed = set()
        for number, terms in checked(self._carried().items(), 16):
            columns[number] = len(rows)
            rows.append(self._row(terms))
            if any(weight < 0 or value in self.may_be_negative for value, weight in terms):
                signed.add(number)
                rows.append({column: -weight for column, weight in rows[-1].items()})
        result = AffineMap.from_rows(self.width, rows, [*bias, *[ZERO] * (len(rows) - len(layer))])
        self.columns = columns
        self.signed = self.may_be_negative = signed
        self.width = len(rows)
        return result

    def _row(self, terms: Iterable[tuple[int, mpq]]) -> dict[int, mpq]:
        row = {}
        for number, weight in terms:
            row[self.columns[number]] = weight
            if number in self.signed:
                row[self.columns[number] + 1] = -weight
        return row

    def _carried(self) -> dict[int, Sum]:
        """The values that pass through the next layer, in terms of those at hand. It rewrites `sums` to read them."""
        values = set[int]().union(*self.sums.values())
        factored = {reader: _factored(terms) for reader, terms in checked(self.sums.items(), 16)}
        partial_sums = dict.fromkeys(terms for _, terms in factored.values())
        if len(values) <= len(partial_sums):
            return {number: ((number, ONE),) for number in sorted(values)}
        numbers = {terms: number for number, terms in enumerate(partial_sums, self.count)}
        self.count += len(numbers)
        for reader, (factor, terms) in factored.items():
            self.sums[reader] = {numbers[terms]: factor}
        return {number: terms for terms, number in numbers.items()}


def _factored(weights: dict[int, mpq]) -> tuple[mpq, Sum]:
    """A factor and a sum whose first weight is positive. Nothing is divided, so that floats stay floats."""
    terms = sorted(weights.items())
    number, first = terms[0]
    if len(terms) == 1:
        return first, ((number, ONE),)
    return (ONE, tuple(terms)) if first > 0 else (-ONE, tuple((number, -weight) for number, weight in terms))
