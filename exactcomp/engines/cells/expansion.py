"""Outputs as polynomials in piecewise-linear functions.

A product that no table reads, directly or through other units, makes no kink, and so need not be affine on a cell. Such
products are taken out of the circuit and multiplied out. What remains is split into independent parts, whose outputs
are their summands of the products' factors and of the circuit's outputs. These are the polynomials' variables.
"""

from dataclasses import replace
from typing import NamedTuple

from exactcomp.core.numbers import ONE
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.parts import IndependentPart, parts_of
from exactcomp.engines.cells.polynomials import Polynomial, combination, times


class PolynomialExpansion(NamedTuple):
    """Polynomials whose variables are the outputs of the parts, numbered part by part."""

    parts: list[IndependentPart]
    outputs: list[Polynomial]


def expanded(circuit: CircuitOnBox, *, whole_products: bool = False) -> PolynomialExpansion:
    """The expansion of the outputs. With `whole_products`, each monomial lies within one part."""
    products = _last_products(circuit)
    factors = [factor for product in products for factor in circuit.nodes[product].arguments]
    rows = [*factors, *circuit.outputs]
    parts = parts_of(replace(circuit, outputs=rows), products=set(products), products_connect=whole_products)
    # Each row is its constant, plus one variable for each part that adds to it, plus multiples of earlier products.
    summands: list[Polynomial] = [{(): row.constant} for row in rows]
    for variable, index in enumerate(index for part in parts for index in part.outputs):
        summands[index][variable,] = ONE
    known: dict[int, Polynomial] = {}

    def polynomial(index: int) -> Polynomial:
        terms = zip(rows[index].weights, rows[index].nodes, strict=True)
        return combination([(ONE, summands[index]), *((w, known[column]) for w, column in terms if column in known)])

    for place, variable in enumerate(products):
        known[variable] = times(polynomial(2 * place), polynomial(2 * place + 1))
    return PolynomialExpansion(parts, [polynomial(index) for index in range(len(factors), len(rows))])


def _last_products(circuit: CircuitOnBox) -> list[int]:
    """The products to multiply out: all but gates of degree 1 and what such a gate or a table depends on."""
    size = circuit.input_size
    if circuit.is_cpwl:
        return []
    # The degree of each node on a cell, counted up to 2.
    degrees = [1] * size
    for unit in circuit.units:
        degree = max(degrees[column] for column in unit.arguments[0].nodes)
        if unit.kind != "table":
            degrees.append(min(2, degree + max(degrees[column] for column in unit.arguments[1].nodes)))
        else:
            degrees.append(degree if any(unit.function.lists.slopes) else 0)
    products = []
    must_stay = set[int]()  # the sources of the units that stay in the circuit
    for variable in reversed(range(size, len(degrees))):
        unit = circuit.units[variable - size]
        if unit.kind == "table" or variable in must_stay or (unit.kind == "gate" and degrees[variable] < 2):
            must_stay.update(unit.sources)
        else:
            products.append(variable)
    return products[::-1]
