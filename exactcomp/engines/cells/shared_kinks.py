"""Merges units that have the same kinks, such as max(2z, 0) and max(−z, 0).

A relaxation treats them as independent, and a split on one leaves floats in doubt about the other. So a search could
not see them cancel, as they do in the difference of two spellings of one network.

A continuous table of an affine form is an affine function plus a sum of ReLUs, one at each kink. Two units are merged
if those sums are proportional: the forms are parallel, the kinks coincide, and the changes of slope have one ratio.
"""

from itertools import pairwise

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, CircuitBuilder, Node, linear_combination
from exactcomp.circuit.float_weights import FloatWeights
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells.circuit import CircuitOnBox


def with_kinks_shared(circuit: CircuitOnBox) -> CircuitOnBox:
    """The same function, in which no unit is a multiple of another plus an affine function of its argument."""
    free = circuit.units[circuit.constraint_count :]
    if not circuit.is_cpwl or len(set(map(_fingerprint, checked(free, 256)))) == len(free):
        return circuit
    builder = CircuitBuilder(circuit.input_size)
    constraints = circuit.units[: circuit.constraint_count]
    values = [*builder.inputs, *(builder.look_up(unit.function, *unit.arguments) for unit in constraints)]
    # For each set of kinks, the function that has them and is 0 before the first.
    hinges: dict[object, AffineForm] = {}

    def substituted(form: AffineForm) -> AffineForm:
        return linear_combination(((weight, values[node]) for node, weight in form.terms()), form.constant)

    for _, (argument,), table, _ in checked(free):
        argument = substituted(argument)
        direction, lead = argument._replace(constant=ZERO).normalised()
        knots, slopes, offsets, _ = table.lists
        slope_changes = (abs(lead) * (after - before) for before, after in pairwise(slopes))
        kinks = sorted(zip(((knot - argument.constant) / lead for knot in knots), slope_changes, strict=True))
        scale = kinks[0][1]
        key = direction, tuple((place, change / scale) for place, change in kinks)
        first_piece = 0 if lead > 0 else -1
        line = argument.scaled(slopes[first_piece], offsets[first_piece])
        if key not in hinges:
            hinges[key] = linear_combination([(1 / scale, builder.look_up(table, argument)), (-1 / scale, line)])
        values.append(linear_combination([(scale, hinges[key]), (ONE, line)]))
    outputs = list(map(substituted, circuit.outputs))
    return CircuitOnBox(circuit.input_size, builder.nodes, outputs, circuit.box, len(constraints)).for_outputs(outputs)


def _fingerprint(unit: Node) -> tuple[object, ...]:
    """A few numbers on which units with the same kinks agree."""
    ((nodes, weights, constant),) = unit.arguments
    numbers = weights.floats if isinstance(weights, FloatWeights) else weights
    knots = unit.function.lists.knots
    first = mpq(numbers[0])
    return nodes[0], nodes[-1], mpq(numbers[-1]) / first, (knots[0] + knots[-1] - 2 * constant) / first
