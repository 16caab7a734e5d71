"""Scalar operations as nodes, simplified a little and each stored once, so that derivatives can be added to it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO, bit_length
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table
from exactcomp.intervals.rational import domain_of, rounding

# Sums of sums are written out while they stay this short, so that equal terms cancel.
MAX_FLAT_TERMS = 24
MAX_CONSTANT_BITS = 2**14
MAX_LINE_BITS = 512
_EXP = SmoothFunction("exp")
_RECIPROCAL = SmoothFunction("power", -ONE)

Kind = Literal["input", "sum", "product", "gate", "table", "slope", "smooth", "spectral"]


class Node(NamedTuple):
    """One number, computed from earlier nodes.

    `data` is the weights and the constant of a "sum", the table of a "table" or "slope", the function of a "smooth",
    and the number of rows of a "spectral", which is the 2-norm of a matrix. A "slope" is the derivative of a table,
    whose value at a knot does not matter. A "gate" is a product that is 0 wherever its first source is.
    """

    kind: Kind
    sources: tuple[int, ...]
    data: Any = None


def _is_long(sources: tuple[int, ...], data: tuple[Sequence[mpq], mpq]) -> bool:
    """Whether a sum is to stay a node of its own. Written out, each nested square would double its digits."""
    return len(sources) == 1 and bit_length(data[0][0]) + bit_length(data[1]) > MAX_LINE_BITS


class Tape:
    """The nodes, numbered from 0 with the inputs first. Each method returns the number of its result."""

    def __init__(self, input_size: int) -> None:
        self.input_size = input_size
        self.nodes = [Node("input", (), index) for index in range(input_size)]
        self._numbers: dict[Node, int] = {}
        self.zero = self.sum([])
        self.one = self.sum([], ONE)

    def add(self, node: Node) -> int:
        number = self._numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def constant_of(self, number: int) -> mpq | None:
        kind, sources, data = self.nodes[number]
        return data[1] if kind == "sum" and not sources else None

    def terms_of(self, number: int) -> dict[int, mpq]:
        """The node as a weighted sum of others, with its constant as the weight of `one`."""
        kind, sources, data = self.nodes[number]
        if kind != "sum":
            return {number: ONE}
        return dict(zip(sources, data[0], strict=True)) | ({self.one: data[1]} if data[1] else {})

    def sum(self, terms: Sequence[tuple[int, mpq]], constant: mpq = ZERO) -> int:
        weights: dict[int, mpq] = {}
        room = MAX_FLAT_TERMS - len(terms)
        for number, weight in terms:
            kind, sources, data = self.nodes[number]
            if kind == "sum" and len(sources) <= 1 + max(room, 0) and not _is_long(sources, data):
                room -= len(sources) - 1
                constant += weight * data[1]
                for source, inner in zip(sources, data[0], strict=True):
                    weights[source] = weights.get(source, ZERO) + weight * inner
            else:
                weights[number] = weights[number] + weight if number in weights else weight
        kept = tuple(sorted(number for number, weight in weights.items() if weight))
        if len(kept) == 1 and not constant and weights[kept[0]] == 1:
            return kept[0]
        return self.add(Node("sum", kept, (tuple(map(weights.__getitem__, kept)), constant)))

    def _as_multiple(self, number: int) -> tuple[int, mpq]:
        kind, sources, data = self.nodes[number]
        if kind == "sum" and len(sources) + bool(data[1]) <= 1:
            base, weight = (sources[0], data[0][0]) if sources else (self.one, data[1])
            if bit_length(weight) <= MAX_CONSTANT_BITS:
                return base, weight
        return number, ONE

    def product(self, left: int, right: int, *, gate: bool = False) -> int:
        left, left_weight = self._as_multiple(left)
        right, right_weight = self._as_multiple(right)
        if self.one in (left, right):
            base = left if right == self.one else right
        elif gate and left != right:
            base = self.add(Node("gate", (left, right)))
        else:
            base = self._parabola(left, right) or self.add(Node("product", (min(left, right), max(left, right))))
        return self.sum([(base, left_weight * right_weight)])

    def _parabola(self, left: int, right: int) -> int | None:
        """(ax + b)(cx + d) as a completed square, which reads x once and so has a tight enclosure."""
        (x, a, b), (y, c, d) = (self._as_line(number) for number in (left, right))
        if x != y or left == right:
            return None
        shift = (b / a + d / c) / 2
        moved = self.sum([(x, ONE)], shift)
        return self.sum([(self.add(Node("product", (moved, moved))), a * c)], b * d - a * c * shift**2)

    def _as_line(self, number: int) -> tuple[int, mpq, mpq]:
        kind, sources, data = self.nodes[number]
        if kind == "sum" and len(sources) == 1 and not _is_long(sources, data):
            return sources[0], data[0][0], data[1]
        return number, ONE, ZERO

    def table(self, table: Table | Floor, source: int, kind: Kind = "table") -> int:
        if (x := self.constant_of(source)) is not None:
            return self.sum([], table(x))
        return self.add(Node(kind, (source,), table))

    def smooth(self, function: SmoothFunction, source: int) -> int:
        x = self.constant_of(source)
        first, last = domain_of(function)
        if x is not None and first <= x <= last:
            low, high = rounding(64).image(function, (x, x))
            if low == high:
                return self.sum([], low)
        base, weight, constant = self._as_line(source)
        if function == _RECIPROCAL and weight == constant and self.nodes[base].data == _EXP:
            # The sigmoid's derivative reads its argument once, which keeps enclosures tight.
            negated = self.sum([(self.nodes[base].sources[0], -ONE)])
            return self.sum([(self.smooth(SmoothFunction("sigmoid"), negated), 1 / weight)])
        return self.add(Node("smooth", (source,), function))

    def power(self, source: int, exponent: mpq) -> int:
        return self.smooth(SmoothFunction("power", exponent), source)

    def copy(self, node: Node, sources: Sequence[int]) -> int:
        """A node of this tape or another on new sources, simplified anew."""
        kind, _, data = node
        if kind == "input":
            return int(data)
        if kind == "sum":
            return self.sum(list(zip(sources, data[0], strict=True)), data[1])
        if kind in ("product", "gate"):
            return self.product(*sources, gate=kind == "gate")
        if kind == "spectral":
            return self.add(Node(kind, tuple(sources), data))
        return self.smooth(data, sources[0]) if kind == "smooth" else self.table(data, sources[0], kind)

    def take(self, other: "Tape", results: Iterable[int], given: Mapping[int, int]) -> dict[int, int]:
        """Copy what the results of another tape need, but for the nodes `given`; for each node its number here."""
        moved = dict(given)
        for number in checked(other.needed_by(results), 16):
            if number not in given:
                moved[number] = self.copy(other.nodes[number], [moved[n] for n in other.nodes[number].sources])
        return moved

    def needed_by(self, results: Iterable[int]) -> list[int]:
        """In order, the nodes from which the results are computed, themselves included."""
        needed = set(results)
        for number in checked(range(max(needed, default=-1), -1, -1), 256):
            if number in needed:
                needed.update(self.nodes[number].sources)
        return sorted(needed)
