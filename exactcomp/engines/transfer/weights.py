"""Taking the weights out of a system whose breakpoints are to be counted, as in x − s/4ᵏ.

A *weight* is a multiplier that depends on the depth, here 1/4ᵏ. Each output is split into the terms that the weights
multiply, here x and s. Their breakpoints are the output's, provided that no two share one, which `sums` checks.
"""

from exactcomp.circuit import AffineForm, CircuitBuilder, constant_form, linear_combination
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.transfer.schedule import CircuitStage, System

# A value as a sum: for each product of weights, by their numbers, the form that it multiplies.
_Terms = dict[tuple[int, ...], AffineForm]


def without_weights(system: System) -> tuple[System, list[list[AffineForm]]] | None:
    """The system whose outputs are the terms that the different weights multiply, and those of each old output.

    None if a table reads a weight.
    """
    circuit = system.stages[-1].circuit
    size = circuit.input_size - len(system.weights)
    builder = CircuitBuilder(size)
    values: dict[int, _Terms] = {node: {(): form} for node, form in enumerate(builder.inputs)}
    values |= {size + number: {(number,): constant_form(ONE)} for number in range(len(system.weights))}

    def gathered(parts: list[tuple[tuple[int, ...], AffineForm]]) -> _Terms:
        keys = dict.fromkeys(key for key, _ in parts)
        return {key: linear_combination((ONE, form) for own, form in parts if own == key) for key in keys}

    def terms(form: AffineForm) -> _Terms:
        parts = [(key, part.scaled(weight)) for node, weight in form.terms() for key, part in values[node].items()]
        return gathered([*parts, ((), constant_form(form.constant))])

    for number in checked(circuit.needed, 16):
        kind, arguments, function, _ = circuit.nodes[number]
        first, *others = map(terms, arguments)
        if others:
            pairs = [(left, right) for left in first.items() for right in others[0].items()]
            values[number] = gathered([(tuple(sorted(a + b)), builder.multiply(u, v)) for (a, u), (b, v) in pairs])
        elif kind == "sum":
            values[number] = first
        elif any(key and form != constant_form(ZERO) for key, form in first.items()):
            return None
        else:
            values[number] = {(): (builder.look_up if kind == "table" else builder.apply)(function, first[()])}
    groups = [
        [form for key, form in terms(output).items() if all(system.weights[number].first for number in key)]
        for output in circuit.outputs
    ]
    last = CircuitStage(builder.finish([form for group in groups for form in group]))
    return System([*system.stages[:-1], last], system.interval), groups
