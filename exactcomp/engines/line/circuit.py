"""A program of one input as a graph of scalar nodes, with constants folded and repeated nodes shared."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.algebra import Algebra
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.errors import NotExactError
from exactcomp.core.numbers import ONE, ZERO, bounded_product
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table

# A longer form is named by a sum node before it is used again; else a skip connection would cost depth².
SHORT_FORM = 8
SAMPLE_BITS = 20_000
# How many sums in one argument are still tried for a blend, and how many are opened in the attempt.
BLENDED_SUMS = 6
IMPLANT_HINT = "ec.implant gives a piecewise-linear approximation with an error bound"


class Form(NamedTuple):
    """An affine function of nodes."""

    terms: dict[int, mpq]
    constant: mpq = ZERO


class Node(NamedTuple):
    """`kind` is "input", "sum", "table", "product" or "smooth"; `depth` counts the layers up to here."""

    kind: str
    arguments: tuple[Form, ...] = ()
    table: Table | Floor | None = None
    depth: int = 0


def combine(terms: Iterable[tuple[mpq, Form]], constant: mpq = ZERO) -> Form:
    total: dict[int, mpq] = {}
    for weight, form in terms:
        if form.constant:
            constant += weight * form.constant
        for node, coefficient in form.terms.items():
            total[node] = total[node] + weight * coefficient if node in total else weight * coefficient
    return Form({node: coefficient for node, coefficient in total.items() if coefficient}, constant)


class Circuit(Algebra[Form]):
    """Nodes in topological order, node 0 being the input, and the outputs as forms."""

    def __init__(self) -> None:
        self.nodes = [Node("input")]
        self.outputs: list[Form] = []
        self._known: dict[object, Form] = {}
        self._kinks: dict[object, tuple[Form, mpq, mpq, mpq]] = {}
        self._blends: dict[object, Form] = {}
        self._sums: set[int] = set()

    @staticmethod
    def of(program: Program) -> "Circuit":
        circuit = Circuit()
        circuit.outputs = circuit.outputs_of(program, [Form({0: ONE})])
        return circuit

    def asking(self, outputs: Sequence[Form]) -> "Circuit":
        """The same nodes with other outputs."""
        circuit = Circuit()
        circuit.nodes = self.nodes
        circuit.outputs = list(outputs)
        return circuit

    def _append(self, kind: str, arguments: tuple[Form, ...], table: Table | Floor | None = None) -> Form:
        nodes = self.nodes
        depth = max([nodes[node].depth for form in arguments for node in form.terms], default=0)
        if kind == "sum":
            self._sums.add(len(nodes))
        nodes.append(Node(kind, arguments, table, depth + (kind != "sum")))
        return Form({len(nodes) - 1: ONE})

    def _shared(self, kind: str, argument: Form, table: Table | Floor | None = None) -> Form:
        key = (table, argument.constant, *argument.terms.items())
        form = self._known.get(key)
        if form is None:
            form = self._known[key] = self._append(kind, (argument,), table)
        return form

    def add(self, weights: Sequence[mpq], forms: Sequence[Form], constant: mpq = ZERO) -> Form:
        lengths = [len(form.terms) for form in forms]
        if len(forms) == 1 or sum(lengths) <= max(len(forms), 8 * SHORT_FORM):
            total = combine(zip(weights, forms, strict=True), constant)
            if len(total.terms) <= max(SHORT_FORM, *lengths, len(forms)):
                return total
        named = [form if len(form.terms) <= 2 else self._shared("sum", form) for form in forms]
        return combine(zip(weights, named, strict=True), constant)

    def multiply(self, left: Form, right: Form, gate: bool = False) -> Form:
        for constant, other in ((left, right), (right, left)):
            if not constant.terms:
                return combine([(constant.constant, other)])
        return self._append("product", (left, right))

    def apply(self, function: SmoothFunction, argument: Form) -> Form:
        return self._append("smooth", (argument,))

    def _blended(self, form: Form) -> Form:
        """The form with one sum in place of several, if that one follows from an earlier such blend.

        The sums u = g + s and v = g − s each carry s, which would keep segments apart; their blend u + v does not.
        """
        key, lead = self._sum_direction(form)
        if not 2 <= len(key) <= BLENDED_SUMS:
            return form
        opened = Form(dict(key))
        for _ in range(BLENDED_SUMS):
            inner, scale = self._sum_direction(opened)
            if inner in self._blends:
                opened = combine([(ONE, opened), (-scale, Form(dict(inner))), (scale, self._blends[inner])])
            elif len(inner) > 1 or (inner and inner[0][0] >= key[0][0]):
                newest = inner[-1][0]
                weight = opened.terms[inner[-1][0]]
                opened = combine(
                    [(ONE, opened), (-weight, Form({newest: ONE})), (weight, self.nodes[newest].arguments[0])]
                )
                continue
            self._blends[key] = opened if len(opened.terms) <= 1 else self._shared("sum", opened)
            return combine([(ONE, form), (-lead, Form(dict(key))), (lead, self._blends[key])])
        return form

    def _sum_direction(self, form: Form) -> tuple[tuple[tuple[int, mpq], ...], mpq]:
        """The form's terms on sums, in order and divided by the first weight, and that weight."""
        sums = sorted(self._sums.intersection(form.terms))
        lead = form.terms[sums[0]] if sums else ONE
        return tuple([(node, form.terms[node] / lead) for node in sums]), lead

    def look_up(self, table: Table | Floor, argument: Form) -> Form:
        if len(argument.terms) > 1 and self._sums:
            argument = self._blended(argument)
        if not argument.terms:
            return Form({}, table(argument.constant))
        if isinstance(table, Table) and len(table.knots) == 1 and table.is_continuous:
            return self._kink(table, argument)
        return self._shared("table", argument, table)

    def _kink(self, table: Table, argument: Form) -> Form:
        """Kinks at one place share a node, so that relu(s) − relu(−s) is seen to be s."""
        (knot,), (left, right), _, (value,) = table.lists
        lead = argument.terms[min(argument.terms)]
        place = Form(
            {node: weight / lead for node, weight in argument.terms.items()}, (argument.constant - knot) / lead
        )
        slope = lead * (left if lead > 0 else right)
        bend = abs(lead) * (right - left)
        if not bend:
            return combine([(slope, place)], value)
        key = (place.constant, frozenset(place.terms.items()))
        if key not in self._kinks:
            self._kinks[key] = self._append("table", (argument,), table), slope, bend, value
            return self._kinks[key][0]
        first, first_slope, first_bend, first_value = self._kinks[key]
        ratio = bend / first_bend
        return combine([(ratio, first), (slope - ratio * first_slope, place)], value - ratio * first_value)

    def live(self) -> list[int]:
        """The nodes that the outputs need, in order."""
        needed = {0}.union(*(output.terms for output in self.outputs))
        for index in checked(range(len(self.nodes) - 1, 0, -1), 64):
            if index in needed:
                if self.nodes[index].kind == "smooth":
                    raise NotExactError(f"the function has a smooth or irrational factor; {IMPLANT_HINT}")
                for form in self.nodes[index].arguments:
                    needed.update(form.terms)
        return sorted(needed)

    @property
    def is_continuous_as_written(self) -> bool:
        return all(table.is_continuous for index in self.live() if (table := self.nodes[index].table))

    def independent_parts(self, form: Form) -> list[Form]:
        """The form as a sum of forms that share no kink."""
        from networkx.utils import UnionFind

        terms, constant = self.without_sums(form)
        needed = self.asking([Form(terms)]).live()
        groups = UnionFind(needed)
        for index in checked(needed, 16):
            groups.union(index, *(node for argument in self.nodes[index].arguments for node in argument.terms if node))
        parts = {groups[0]: Form({}, constant)}
        for node, weight in terms.items():
            parts.setdefault(groups[node], Form({})).terms[node] = weight
        return list(parts.values())

    def without_sums(self, form: Form) -> Form:
        """The form over nodes that are not sums."""
        terms = dict(form.terms)
        constant = form.constant
        sums = {node for node in terms if self.nodes[node].kind == "sum"}
        while sums:
            checkpoint()
            sums.remove(index := max(sums))
            weight = terms.pop(index)
            inner = self.nodes[index].arguments[0]
            constant += weight * inner.constant
            for node, coefficient in inner.terms.items():
                terms[node] = terms.get(node, ZERO) + weight * coefficient
                if self.nodes[node].kind == "sum":
                    sums.add(node)
        return Form({node: weight for node, weight in terms.items() if weight}, constant)

    def run(self, x: mpq, on_table: Callable[[int, mpq], None], max_bits: int = SAMPLE_BITS) -> list[mpq]:
        """The outputs at x. `on_table` is told each table node and its argument. See `bounded_product`."""
        values = {0: x}

        def value(form: Form) -> mpq:
            return sum([weight * values[node] for node, weight in form.terms.items()], form.constant)

        for index in checked(self.live()[1:], 4):
            kind, arguments, table, _ = self.nodes[index]
            first = value(arguments[0])
            if table is not None:
                on_table(index, first)
                values[index] = table(first)
            else:
                values[index] = bounded_product(first, value(arguments[1]), max_bits) if kind == "product" else first
        return [value(output) for output in self.outputs]


def sample_points(low: mpq, high: mpq, count: int) -> list[mpq]:
    """Points spread over the interval, with a prime denominator so that they rarely land on a knot."""
    return [low + (high - low) * mpq(1 + 6197 * (index + 1) % 10006, 10007) for index in range(count)]
