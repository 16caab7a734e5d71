"""Straight-line programs of scalar operations, which are easier to cut and rewrite than vector-valued steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.algebra import Algebra
from exactcomp.core.budget import checked
from exactcomp.core.grid import Grid
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Affine, Builder, Lookup, Product, Program, Smooth, Values
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table


@dataclass(frozen=True)
class Sum:
    """A weighted sum of distinct sources, plus a bias."""

    weights: tuple[mpq, ...]
    bias: mpq = ZERO


@dataclass(frozen=True)
class Times:
    """The product of two sources. A `gate` is that of `Product`; one that is not `kept` is to become ReLUs."""

    gate: bool = False
    kept: bool = True


Rule: TypeAlias = "Sum | Times | Table | Floor | SmoothFunction | Grid | Circuit"


class Operation(NamedTuple):
    """A rule applied to earlier values. A `Circuit` as the rule is a part that is to be interpolated."""

    rule: Rule
    sources: tuple[int, ...]


@dataclass(frozen=True)
class Circuit:
    """Values are numbered from 0: first the inputs, then one for each operation."""

    input_size: int
    operations: tuple[Operation, ...]
    outputs: tuple[int, ...]

    @staticmethod
    def of(program: Program) -> "Circuit":
        """The program's operations. Constant multipliers move past products, into the next sum."""
        draft = Draft(program.input_size)
        outputs = _Multiples(draft).outputs_of(program, [(ONE, value) for value in draft.inputs])
        return draft.finish([draft.combine([output]) for output in outputs])

    @property
    def is_zero(self) -> bool:
        """Whether it is written as the one number 0."""
        return self.operations == (Operation(Sum(()), ()),)

    def numbered(self) -> Iterator[tuple[int, Operation]]:
        return enumerate(self.operations, self.input_size)

    def operation(self, value: int) -> Operation:
        return self.operations[value - self.input_size]

    def needed(self, inputs: Values, outputs: Values) -> list[int]:
        """In order, the values that must be computed on the way from the given inputs to the given outputs."""
        given = set(inputs)
        found = set[int]()
        waiting = list(outputs)
        while waiting:
            if (value := waiting.pop()) not in given and value not in found:
                found.add(value)
                waiting += self.operation(value).sources
        return sorted(found)

    def part(self, inputs: Values, outputs: Values) -> "Circuit":
        """The circuit from some of the values to others, which must depend on nothing else."""
        needed = self.needed(inputs, outputs)
        renamed = {value: place for place, value in enumerate([*inputs, *needed])}
        operations = (Operation(rule, tuple(renamed[s] for s in read)) for rule, read in map(self.operation, needed))
        return Circuit(len(inputs), tuple(operations), tuple(renamed[value] for value in outputs))

    def program(self) -> Program:
        """The same function in primitives."""
        builder = Builder(self.input_size)
        values = list(builder.inputs)
        for rule, sources in checked(self.operations, 16):
            values += _emit(builder, rule, [values[source] for source in sources])
        return builder.finish([values[output] for output in self.outputs])


def _emit(builder: Builder, rule: Rule, sources: Values) -> Values:
    if isinstance(rule, Sum):
        return builder.add(
            Affine(AffineMap.from_rows(len(sources), [dict(enumerate(rule.weights))], [rule.bias]), sources)
        )
    if isinstance(rule, Times):
        return builder.add(Product(sources[:1], sources[1:], rule.gate))
    if isinstance(rule, Circuit):
        return builder.inline(rule.program(), sources)
    if isinstance(rule, Grid):
        return rule.emit(builder, sources)
    return builder.add(Smooth(rule, sources) if isinstance(rule, SmoothFunction) else Lookup(rule, sources))


class Draft:
    """Collects operations into a `Circuit`. Each method returns the numbers of the new values."""

    def __init__(self, input_size: int) -> None:
        self.inputs = range(input_size)
        self.operations: list[Operation] = []

    def add(self, rule: Rule, *sources: int) -> int:
        self.operations.append(Operation(rule, sources))
        return len(self.inputs) + len(self.operations) - 1

    def combine(self, terms: Sequence[tuple[mpq, int]], bias: mpq = ZERO) -> int:
        """A sum of (weight, value) terms in which a value may occur twice."""
        weights: dict[int, mpq] = {}
        for weight, value in terms:
            weights[value] = weights.get(value, ZERO) + weight
        weights = {value: weight for value, weight in weights.items() if weight}
        if not bias and list(weights.values()) == [1]:
            return int(next(iter(weights)))
        return self.add(Sum(tuple(weights.values()), bias), *weights)

    def apply(self, rule: Rule, sources: Values) -> int:
        """As `add`, for sources that have been renamed, so that two of them may now be one."""
        if isinstance(rule, Sum):
            return self.combine(list(zip(rule.weights, sources, strict=True)), rule.bias)
        return self.add(rule, *sources)

    def inline(self, circuit: Circuit, inputs: Values) -> list[int]:
        renamed = list(inputs)
        for rule, sources in checked(circuit.operations, 16):
            renamed.append(self.apply(rule, [renamed[source] for source in sources]))
        return [renamed[value] for value in circuit.outputs]

    def finish(self, outputs: Values) -> Circuit:
        """The circuit, without the operations that no output needs."""
        return Circuit(len(self.inputs), tuple(self.operations), ()).part(self.inputs, outputs)


Multiple = tuple[mpq, int]


class _Multiples(Algebra[Multiple]):
    """Drafts a program's values as multiples of operations."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    def add(self, weights: Sequence[mpq], terms: Sequence[Multiple], constant: mpq) -> Multiple:
        row = [(outer * inner, value) for outer, (inner, value) in zip(weights, terms, strict=True)]
        return row[0] if len(row) == 1 and not constant else (ONE, self.draft.combine(row, constant))

    def multiply(self, left: Multiple, right: Multiple, gate: bool) -> Multiple:
        a, first = (ONE, self.draft.combine([left])) if gate else left
        b, second = right
        return a * b, self.draft.add(Times(gate), first, second)

    def apply(self, rule: Table | Floor | SmoothFunction, x: Multiple) -> Multiple:
        return ONE, self.draft.add(rule, self.draft.combine([x]))

    look_up = apply
