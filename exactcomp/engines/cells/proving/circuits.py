"""Translates between the checker's function and the search's circuit, which number their units differently.

The checker's *keys* are 0, 1, … for its units, −1 for the constant 1, and −2, −3, … for the inputs, and a *row* maps
keys to weights. The `keys` of a circuit give the key of each of its nodes, or None where the checker has no such unit.
The checker's `walls` are the constraints of the domain, which a circuit has as its first units.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from exactcomp.certificates.function import Function
from exactcomp.certificates.rows import CONSTANT, Row
from exactcomp.circuit import AffineForm, form_of, node_of
from exactcomp.circuit.graph import INPUT
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO, rational
from exactcomp.core.table import RELU, Table
from exactcomp.engines.cells.circuit import CircuitOnBox

Keys = Sequence[int | None]


def keys_of(circuit: CircuitOnBox, function: Function) -> Keys | None:
    """The keys of a search's own circuit, by matching arguments and tables. None if it has another box."""
    if list(circuit.box) != [function.box[key] for key in function.inputs]:
        return None
    candidates = defaultdict(list)
    for number, unit in checked(function.units.items(), 16):
        candidates[frozenset(unit.argument)].append(number)
    keys: list[int | None] = [*function.inputs, *[None] * circuit.constraint_count]
    for node in checked(circuit.units[circuit.constraint_count :], 16):
        argument = row_of(node.arguments[0], keys)
        units = ((number, function.units[number]) for number in candidates[frozenset(argument)])
        equal = (
            n for n, unit in units if unit.argument == argument and cast(Table, unit.rule).lists == node.function.lists
        )
        keys.append(next(equal, None))
    return keys


def row_of(form: AffineForm, keys: Keys) -> Row:
    row = cast(Row, dict(zip(map(keys.__getitem__, form.nodes), form.weights, strict=True)))
    return row | {CONSTANT: form.constant} if form.constant else row


def circuit_for(
    function: Function, inputs: Sequence[int], units: Sequence[int], outputs: Sequence[Row]
) -> tuple[CircuitOnBox, Keys]:
    """The circuit with some inputs and units, and its keys. The outputs lose their other terms."""
    walls = [wall for wall in function.walls if not wall.keys().isdisjoint(inputs)]
    keys = [*inputs, *[None] * len(walls), *units]
    places = {key: place for place, key in enumerate(keys)}

    def form(row: Row) -> AffineForm:
        return form_of({places[key]: weight for key, weight in row.items() if key in places}, row.get(CONSTANT, ZERO))

    nodes = [*[INPUT] * len(inputs), *(node_of("table", form(wall), function=RELU) for wall in walls)]
    for unit in checked(map(function.units.__getitem__, units), 16):
        nodes.append(node_of("table", form(unit.argument), function=unit.rule))
    box = tuple((rational(low), rational(high)) for low, high in map(function.box.__getitem__, inputs))
    return CircuitOnBox(len(inputs), nodes, list(map(form, outputs)), box, len(walls)), keys
