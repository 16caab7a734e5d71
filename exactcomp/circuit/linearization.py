"""Replacing stable units, whose arguments stay between two neighbouring knots, by the lines that they follow."""

from collections.abc import Mapping

from exactcomp.circuit.builder import CircuitBuilder
from exactcomp.circuit.forms import AffineForm
from exactcomp.circuit.graph import Circuit
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE


def linearized(
    circuit: Circuit, cells: Mapping[int, int], builder: CircuitBuilder
) -> tuple[Circuit, list[tuple[int, AffineForm]]]:
    """The circuit with some tables affine, each as on its *cell*, the number of an interval between its knots.

    It is the same function if none of the returned forms is ever positive. Each comes with the node of its table.
    """
    conditions = []
    values = dict(enumerate(builder.inputs))

    def translated(form: AffineForm) -> AffineForm:
        return builder.add(form.weights, [values[node] for node in form.nodes], form.constant)

    for index in checked(circuit.needed, 4):
        kind, arguments, table, _ = circuit.nodes[index]
        first, *others = map(translated, arguments)
        if (cell := cells.get(index)) is not None:
            knots, slopes, offsets, _ = table.lists
            conditions += [(index, first.scaled(-ONE, knot)) for knot in knots[max(cell - 1, 0) : cell]]
            conditions += [(index, first.scaled(ONE, -knot)) for knot in knots[cell : cell + 1]]
            values[index] = first.scaled(slopes[cell], offsets[cell])
        elif kind == "table":
            values[index] = builder.look_up(table, first)
        else:
            values[index] = builder.multiply(first, others[0]) if others else first
    return builder.finish(list(map(translated, circuit.outputs))), conditions
