"""From a circuit back to a program."""

from gmpy2 import mpq

from exactcomp.circuit.forms import AffineForm
from exactcomp.circuit.graph import Circuit, Node
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO
from exactcomp.core.program import Builder, Lookup, Product, Program, Smooth, Values


def program_of(circuit: Circuit) -> Program:
    """The same function as a program of scalar steps. Nodes that no output needs are written out too."""
    builder = Builder(circuit.input_size)
    values = list(builder.inputs)

    def value_of(form: AffineForm) -> int:
        if form.is_variable:
            return values[form.nodes[0]]
        weights: dict[int, mpq] = {}
        for node, weight in form.terms():
            # A sum of one term shares its value with that term, so two nodes may have the same value.
            weights[values[node]] = weights.get(values[node], ZERO) + weight
        return builder.combine(weights, form.constant)

    for node in checked(circuit.nodes[circuit.input_size :], 16):
        values += _emit(builder, node, [value_of(form) for form in node.arguments])
    return builder.finish([value_of(form) for form in circuit.outputs])


def _emit(builder: Builder, node: Node, arguments: Values) -> Values:
    if node.kind == "sum":
        return arguments
    if node.kind == "table":
        return builder.add(Lookup(node.function, arguments))
    if node.kind == "smooth":
        return builder.add(Smooth(node.function, arguments))
    if node.kind == "call":
        results: Values = node.function.emit(builder, arguments)
        return results
    return builder.add(Product(arguments[:1], arguments[1:], node.kind == "gate"))
