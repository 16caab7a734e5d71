"""The simplifications that keep few values live, so that segments merge. None of them changes the function.

A *form* is an affine combination of nodes, and node 0 is the input. Affine maps are multiplied out into forms, so that
terms can cancel. A form that grows long is replaced by a *sum node*, which stands for its value. A *kink* is a
continuous table with one knot, and kinks at the same place share one node, as they differ by a factor and a form.
"""

from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.circuit import (
    AffineForm,
    Circuit,
    CircuitBuilder,
    connected_components,
    form_of,
    linear_combination,
    node_of,
    variable,
)
from exactcomp.core.budget import checkpoint
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Program
from exactcomp.core.table import Floor, Table
from exactcomp.engines.line.outcome import Failure, nonlinear
from exactcomp.engines.line.tuning import REBASED_SUMS, SHORT_FORM


def simplified(program: Program) -> Circuit | Failure:
    """The circuit of a program of one input, unless an output needs a smooth function."""
    circuit = LineSimplifier().circuit_of(program)
    if program.has_smooth_steps and any(circuit.nodes[index].kind == "smooth" for index in circuit.needed):
        return nonlinear("a smooth or irrational factor")
    return circuit


class LineSimplifier(CircuitBuilder):
    """Names long forms by sum nodes, changes the basis of running sums, and shares kinks that lie at one place."""

    def __init__(self, input_size: int = 1) -> None:
        super().__init__(input_size)
        self._sums: set[int] = set()
        self._rebased: dict[AffineForm, AffineForm] = {}
        self._kinks: dict[AffineForm, tuple[AffineForm, mpq, mpq, mpq]] = {}

    def add(self, weights: Sequence[mpq], terms: Sequence[AffineForm], constant: mpq = ZERO, /) -> AffineForm:
        if len(terms) == 1:
            return terms[0].scaled(weights[0], constant)
        lengths = [len(form.nodes) for form in terms]
        if sum(lengths) <= max(len(terms), 8 * SHORT_FORM):
            total = super().add(weights, terms, constant)
            if len(total.nodes) <= max(SHORT_FORM, *lengths, len(terms)):
                return total
        return super().add(weights, [form if len(form.nodes) <= 2 else self._named(form) for form in terms], constant)

    def multiply(self, left: AffineForm, right: AffineForm, gate: bool = False, /) -> AffineForm:
        # Tables are defined everywhere, so a gate is an ordinary product.
        return super().multiply(left, right)

    def look_up(self, table: Table | Floor, argument: AffineForm, /) -> AffineForm:
        if 2 <= len(self._sums.intersection(argument.nodes)) <= REBASED_SUMS:
            argument = self._with_sums_rebased(argument)
        if argument.nodes and isinstance(table, Table) and table.knot_count == 1 and table.is_continuous:
            return self._kink(table, argument)
        return super().look_up(table, argument)

    def _named(self, form: AffineForm) -> AffineForm:
        number = self.intern(node_of("sum", form))
        self._sums.add(number)
        return variable(number)

    def _with_sums_rebased(self, form: AffineForm) -> AffineForm:
        """The form with its combination of sum nodes replaced by one node, in which their common terms cancel.

        The sums u = g + s and v = g − s both hold s, which would keep segments apart; a node for u + v does not.
        Sums are expanded, newest first, until one older sum is left, or a combination that was replaced before.
        """
        combination, lead = self._part_on_sums(form)
        expanded = combination
        for _ in range(REBASED_SUMS):
            inner, scale = self._part_on_sums(expanded)
            if inner in self._rebased:
                expanded = _substituted(expanded, scale, inner, self._rebased[inner])
            elif len(inner.nodes) > 1 or (inner.nodes and inner.nodes[0] >= combination.nodes[0]):
                newest = inner.nodes[-1]
                definition = self.nodes[newest].arguments[0]
                expanded = _substituted(expanded, scale * inner.weights[-1], variable(newest), definition)
                continue
            self._rebased[combination] = expanded if len(expanded.nodes) <= 1 else self._named(expanded)
            return _substituted(form, lead, combination, self._rebased[combination])
        return form

    def _part_on_sums(self, form: AffineForm) -> tuple[AffineForm, mpq]:
        """The form's terms on sum nodes, divided by the first of their weights, and that weight."""
        return form.part_on(self._sums).normalised()

    def _kink(self, table: Table, argument: AffineForm) -> AffineForm:
        """A table with one knot, as value + slope·z + bend·relu(z), where the form z has the leading weight 1.

        Tables with the same z share a node, so that relu(s) − relu(−s) is seen to be s.
        """
        (knot,), (left, right), _, (value,) = table.lists
        lead = argument.weights[0]
        z = argument if lead == 1 and not knot else argument.scaled(ONE / lead, -knot / lead)
        slope = lead * (left if lead > 0 else right)
        bend = abs(lead) * (right - left)
        if not bend:
            return z.scaled(slope, value)
        if (known := self._kinks.get(z)) is None:
            # The node is new, so `intern` need not look for it.
            node = variable(len(self.nodes))
            self.nodes.append(node_of("table", argument, function=table))
            self._kinks[z] = node, slope, bend, value
            return node
        first, first_slope, first_bend, first_value = known
        ratio = bend / first_bend
        return linear_combination([(ratio, first), (slope - ratio * first_slope, z)], value - ratio * first_value)


def _substituted(form: AffineForm, weight: mpq, old: AffineForm, new: AffineForm) -> AffineForm:
    return linear_combination([(ONE, form), (-weight, old), (weight, new)])


def is_continuous_as_written(circuit: Circuit) -> bool:
    """Whether no table jumps. A function with tables that do may still be continuous."""
    return all(table.is_continuous for index in circuit.needed if (table := circuit.nodes[index].function) is not None)


def without_sums(circuit: Circuit, form: AffineForm) -> AffineForm:
    """The form with every sum node expanded. The newest goes first, so each is expanded once."""
    sums = {node for node in form.nodes if circuit.nodes[node].kind == "sum"}
    if not sums:
        return form
    weights = dict(form.terms())
    constant = form.constant
    while sums:
        checkpoint()
        sums.remove(index := max(sums))
        weight = weights.pop(index)
        inner = circuit.nodes[index].arguments[0]
        constant += weight * inner.constant
        for node, coefficient in inner.terms():
            weights[node] = weights.get(node, ZERO) + weight * coefficient
            if circuit.nodes[node].kind == "sum":
                sums.add(node)
    return form_of(weights, constant)


def independent_summands(circuit: Circuit, form: AffineForm) -> list[AffineForm]:
    """The form as a sum of forms that share no node but the input."""
    form = without_sums(circuit, form)
    weights = dict(form.terms())
    groups = connected_components(circuit.nodes, circuit.with_outputs([form]).needed, without=(0,))
    parts = [form_of({node: weights[node] for node in group if node in weights}) for group in groups]
    return [form_of({0: weights.get(0, ZERO)}, form.constant), *parts]
