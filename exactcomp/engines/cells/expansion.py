"""Outputs as polynomials in piecewise-linear functions, for products that no kink follows."""

from typing import NamedTuple

from exactcomp.core.numbers import ONE
from exactcomp.engines.cells.circuit import Circuit
from exactcomp.engines.cells.parts import Part, parts_of
from exactcomp.engines.cells.polynomials import Polynomial, combination, times


class Expansion(NamedTuple):
    """Polynomials whose variables are the outputs of the parts, numbered part by part."""

    parts: list[Part]
    outputs: list[Polynomial]


def expanded(circuit: Circuit, *, whole_products: bool = False) -> Expansion:
    """With `whole_products`, each monomial lies within one part."""
    size = len(circuit.box)
    products = _last_products(circuit)
    sides = [
        side for unit in (circuit.units[v - size] for v in products) for side in (unit.argument, unit.other) if side
    ]
    rows = [*sides, *circuit.outputs]
    parts = parts_of(Circuit(circuit.box, circuit.units, rows), without=set(products), ties=whole_products)
    summands: list[Polynomial] = [{(): row.bias} for row in rows]
    for variable, index in enumerate(index for part in parts for index in part.outputs):
        summands[index][variable,] = ONE
    known: dict[int, Polynomial] = {}

    def polynomial(index: int) -> Polynomial:
        terms = zip(rows[index].weights, rows[index].columns, strict=True)
        return combination([(ONE, summands[index]), *((w, known[column]) for w, column in terms if column in known)])

    for place, variable in enumerate(products):
        known[variable] = times(polynomial(2 * place), polynomial(2 * place + 1))
    return Expansion(parts, [polynomial(index) for index in range(len(sides), len(rows))])


def _last_products(circuit: Circuit) -> list[int]:
    """The variables of the products that no table follows, but for gates that are plainly piecewise linear."""
    size = len(circuit.box)
    if circuit.is_plain:
        return []
    degrees = [1] * size
    for unit in circuit.units:
        degree = max(degrees[column] for column in unit.argument.columns)
        if unit.other is not None:
            degrees.append(min(2, degree + max(degrees[column] for column in unit.other.columns)))
        else:
            degrees.append(degree if any(unit.table.slopes) else 0)
    products = []
    linear = set[int]()
    for variable in reversed(range(size, len(degrees))):
        unit = circuit.units[variable - size]
        if unit.other is None or variable in linear or (unit.gate and degrees[variable] < 2):
            linear.update(unit.sources)
        else:
            products.append(variable)
    return products[::-1]
