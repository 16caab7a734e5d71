"""The engine's simplifier. It cancels equal terms and picks formulas whose interval enclosures are tight.

Interval arithmetic overestimates wherever a variable occurs twice (the dependency problem), so most rules here rewrite
a formula to read its variable once.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, CircuitBuilder, Node, form_of, needed_nodes, node_of, sparse_sum, variable
from exactcomp.circuit.graph import Kind
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO, bit_length
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import ABS, Floor, Table
from exactcomp.engines.enclosure.tuning import (
    MAX_CONSTANT_BITS,
    MAX_INLINED_BITS,
    MAX_INLINED_TERMS,
    MAX_QUADRATIC_VARIABLES,
)
from exactcomp.intervals.rational import ROOT, domain_of, rounding

_EXP = SmoothFunction("exp")
_RECIPROCAL = SmoothFunction("power", -ONE)

Terms = Sequence[tuple[int, mpq]]
"""Nodes, each with a weight."""


def build_circuit(program: Program) -> tuple["SmoothCircuit", list[int]]:
    """The simplified circuit of what the outputs need, and the nodes of the outputs."""
    circuit = SmoothCircuit(program.input_size)
    outputs = circuit.outputs_of(program, circuit.inputs, program.needed_values())
    return circuit, [form.nodes[0] for form in outputs]


class SmoothCircuit(CircuitBuilder):
    """A circuit that stays open, so that derivatives and norms can be added to it as further nodes.

    The search encloses, differentiates and constrains every intermediate value, so each has a node: an affine form or a
    constant is a "sum", and the arguments of all other kinds are bare nodes. `sum`, `product`, `table`, `smooth` and
    `power` take and return the numbers of nodes. A "slope" node is a table that is the derivative of another, so its
    values at the knots do not count. A "spectral" node is the 2-norm of the matrix of its sources.
    """

    def __init__(self, input_size: int) -> None:
        super().__init__(input_size)
        self.zero = self.sum([])
        self.one = self.sum([], ONE)

    def add(self, weights: Sequence[mpq], terms: Sequence[AffineForm], constant: mpq = ZERO, /) -> AffineForm:
        return variable(self.sum(list(zip([term.nodes[0] for term in terms], weights, strict=True)), constant))

    def affine(self, affine: AffineMap, sources: Sequence[AffineForm], rows: Iterable[int], /) -> Iterable[AffineForm]:
        numbers = [form.nodes[0] for form in sources]
        for columns, weights, bias in map(affine.rows.__getitem__, rows):
            yield variable(self.sum(list(zip(map(numbers.__getitem__, columns), weights, strict=True)), bias))

    def look_up(self, table: Table | Floor, argument: AffineForm, /) -> AffineForm:
        return variable(self.table(table, argument.nodes[0]))

    def multiply(self, left: AffineForm, right: AffineForm, gate: bool = False, /) -> AffineForm:
        return variable(self.product(left.nodes[0], right.nodes[0], gate=gate))

    def apply(self, function: SmoothFunction, argument: AffineForm, /) -> AffineForm:
        (x,) = argument.nodes
        # The enclosure of a sum of squares is never negative, so it stays in the domain of a root or a logarithm.
        if function.is_partial and (squares := self.as_squares(x)):
            if function == ROOT and len(squares) == 1:
                base, weight = squares[0]
                return variable(self.product(self.smooth(ROOT, self.sum([], weight)), self.table(ABS, base)))
            x = self.sum([(self.product(base, base), weight) for base, weight in squares])
        return variable(self.smooth(function, x))

    def unsimplified(self, kind: Kind, sources: Sequence[int], function: object = None) -> int:
        """The node that applies an operation other than a sum to some nodes."""
        return self.intern(Node(kind, tuple(map(variable, sources)), function, tuple(sources)))

    def sum(self, terms: Terms, constant: mpq = ZERO) -> int:
        """Σ weight·node + constant. Terms that are short sums themselves are inlined, so that equal terms cancel."""
        if len(terms) == 1 and terms[0][1] == 1 and not constant and self.nodes[terms[0][0]].kind != "sum":
            return terms[0][0]
        kept = []
        inlined: list[tuple[mpq, Iterable[tuple[int, mpq]]]] = []
        room = MAX_INLINED_TERMS - len(terms)
        for term in terms:
            node = self.nodes[term[0]]
            if node.kind == "sum" and len(node.sources) <= 1 + max(room, 0) and not _is_long(form := node.arguments[0]):
                room -= len(node.sources) - 1
                constant += term[1] * form.constant
                inlined.append((term[1], form.terms()))
            else:
                kept.append(term)
        weights = dict(kept)
        if inlined or len(weights) < len(kept):
            weights = sparse_sum([(ONE, kept), *inlined])
        form = form_of(weights, constant)
        return form.nodes[0] if form.is_variable else self.intern(node_of("sum", form))

    def product(self, left: int, right: int, *, gate: bool = False) -> int:
        """The product, with constant factors moved out of it."""
        left, left_weight = self._as_multiple(left)
        right, right_weight = self._as_multiple(right)
        if self.one in (left, right):
            base = left if right == self.one else right
        elif gate and left != right:
            base = self.unsimplified("gate", (left, right))
        else:
            base = self._completed_square(left, right) or self.unsimplified("product", sorted((left, right)))
        return self.sum([(base, left_weight * right_weight)])

    def table(self, table: Table | Floor, source: int, kind: Kind = "table") -> int:
        if (x := self.constant_of(source)) is not None:
            return self.sum([], table(x))
        return self.unsimplified(kind, (source,), table)

    def smooth(self, function: SmoothFunction, source: int) -> int:
        x = self.constant_of(source)
        first, last = domain_of(function)
        if x is not None and first <= x <= last:
            low, high = rounding(64).image(function, (x, x))
            if low == high:
                return self.sum([], low)
        base, weight, constant = self._as_line(source)
        if function == _RECIPROCAL and weight == constant and self.nodes[base].function == _EXP:
            # 1/(c + c·eˣ) is sigmoid(−x)/c, whose derivative reads its argument once.
            negated = self.sum([(self.nodes[base].sources[0], -ONE)])
            return self.sum([(self.smooth(SmoothFunction("sigmoid"), negated), 1 / weight)])
        return self.unsimplified("smooth", (source,), function)

    def power(self, source: int, exponent: mpq) -> int:
        return self.smooth(SmoothFunction("power", exponent), source)

    def copy(self, node: Node, sources: Sequence[int]) -> int:
        """A node of this circuit or another, not an input, applied to new sources and simplified anew."""
        kind, arguments, function, _ = node
        if kind == "sum":
            return self.sum(list(zip(sources, arguments[0].weights, strict=True)), arguments[0].constant)
        if kind in ("product", "gate"):
            return self.product(*sources, gate=kind == "gate")
        if kind == "spectral":
            return self.unsimplified(kind, sources, function)
        return self.smooth(function, sources[0]) if kind == "smooth" else self.table(function, sources[0], kind)

    def copy_from(self, other: "SmoothCircuit", results: Iterable[int], given: Mapping[int, int]) -> dict[int, int]:
        """Copy what some results of another circuit need, and give each node's number here.

        The inputs keep their numbers, and `given` names those of further nodes, which are not copied.
        """
        copies = {index: index for index in range(other.input_size)} | dict(given)
        for number in checked(other.needed_by(results), 16):
            if number not in copies:
                node = other.nodes[number]
                copies[number] = self.copy(node, [copies[source] for source in node.sources])
        return copies

    def needed_by(self, results: Iterable[int]) -> list[int]:
        return needed_nodes(self.nodes, results)

    def form(self, number: int) -> AffineForm:
        """The affine form of a sum, or any other node as it stands."""
        node = self.nodes[number]
        return node.arguments[0] if node.kind == "sum" else variable(number)

    def constant_of(self, number: int) -> mpq | None:
        node = self.nodes[number]
        return node.arguments[0].constant if node.kind == "sum" and not node.sources else None

    def terms_of(self, number: int) -> dict[int, mpq]:
        """The weights of a node's `form`, with its constant as the weight of `one`."""
        form = self.form(number)
        return dict(form.terms()) | ({self.one: form.constant} if form.constant else {})

    def _as_multiple(self, number: int) -> tuple[int, mpq]:
        """(x, a) such that the node is a·x."""
        if self.nodes[number].kind != "sum":
            return number, ONE
        nodes, weights, constant = self.form(number)
        if len(nodes) + bool(constant) <= 1:
            base, weight = (nodes[0], weights[0]) if nodes else (self.one, constant)
            if bit_length(weight) <= MAX_CONSTANT_BITS:
                return base, weight
        return number, ONE

    def _as_line(self, number: int) -> tuple[int, mpq, mpq]:
        """(x, a, b) such that the node is a·x + b."""
        node = self.nodes[number]
        if node.kind == "sum" and len(node.sources) == 1 and not _is_long(form := node.arguments[0]):
            return form.nodes[0], form.weights[0], form.constant
        return number, ONE, ZERO

    def _completed_square(self, left: int, right: int) -> int | None:
        """(ax + b)(cx + d) in a form that reads x once; None for a product of any other shape."""
        x, a, b = self._as_line(left)
        y, c, d = self._as_line(right)
        if x != y or left == right:
            return None
        shift = (b / a + d / c) / 2
        shifted = self.sum([(x, ONE)], shift)
        return self.sum([(self.unsimplified("product", (shifted, shifted)), a * c)], b * d - a * c * shift**2)

    def as_squares(self, number: int) -> Terms | None:
        """The node as Σ w·u² with each w > 0, in pairs (u, w), if it is a quadratic that is nowhere negative."""
        products = [(self._factors(term), weight) for term, weight in self.terms_of(number).items()]
        if all(left == right and weight > 0 for (left, right), weight in products):
            return [(left, weight) for (left, _), weight in products]
        variables = {term for pair, _ in products for factor in pair for term in self.terms_of(factor)}
        if len(variables) > MAX_QUADRATIC_VARIABLES:
            return None
        gram = {row: dict.fromkeys(variables, ZERO) for row in sorted(variables, key=lambda n: (n == self.one, n))}
        for pair, weight in checked(products, 16):
            for (row, a), (column, b) in itertools.product(*(self.terms_of(factor).items() for factor in pair)):
                gram[row][column] += weight * a * b / 2
                gram[column][row] += weight * a * b / 2
        # The LDLᵀ decomposition of the Gram matrix completes one square for each variable.
        squares = []
        for row, entries in gram.items():
            if (pivot := entries[row]) <= 0 and any(entries.values()):
                return None
            if pivot:
                terms = [(other, entry / pivot) for other, entry in entries.items() if entry]
                squares.append((self.sum(terms), pivot))
                for (i, a), (j, b) in itertools.product(terms, terms):
                    gram[i][j] -= pivot * a * b
        return squares

    def _factors(self, term: int, depth: int = 4) -> tuple[int, ...]:
        """Two nodes whose product is the term. They are equal for a square, and for a product of squares."""
        kind, _, _, sources = self.nodes[term]
        if kind != "product":
            return term, self.one
        if depth and sources[0] != sources[1]:
            (a, b), (c, d) = (self._factors(source, depth - 1) for source in sources)
            if a == b and c == d:
                return (self.product(a, c),) * 2
        return sources


def _is_long(form: AffineForm) -> bool:
    """Whether the form is a·x + b with too many digits to be inlined."""
    return len(form.nodes) == 1 and bit_length(form.weights[0]) + bit_length(form.constant) > MAX_INLINED_BITS
