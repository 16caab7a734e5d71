"""A function as an outer circuit of piecewise-linear variables, and that circuit in closed form on a segment."""

from collections.abc import Sequence
from typing import TypeAlias

import sympy
from flint import fmpq_poly
from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Circuit, CircuitBuilder, Node, program_of
from exactcomp.circuit.separation import separated
from exactcomp.core.budget import checked
from exactcomp.core.interpreters import table_at
from exactcomp.core.numbers import to_flint, to_sympy
from exactcomp.core.program import Program
from exactcomp.engines.analytic import exponentials
from exactcomp.engines.analytic.exponentials import ExponentialPolynomial, Oscillation

Segment: TypeAlias = Sequence[tuple[mpq, mpq]]
"""For each variable its value at t = 0 and its change up to t = 1."""

_EXPONENTIALS = ("exp", "sinh", "cosh", "sin", "cos")
# Deeply nested products double the degree at each step; such an integrand is left to quadrature.
MAX_DEGREE = 256


def inner_and_outer(program: Program) -> tuple[Program, Circuit]:
    """A piecewise-linear program, and the circuit that gives the function from its outputs."""
    circuit = CircuitBuilder(1).circuit_of(program, program.needed_values())
    linear = piecewise_linear_nodes(circuit)
    variables, outer = separated(circuit, [index for index in circuit.needed if index not in linear])
    return program_of(circuit.subcircuit([0], variables)), outer


def piecewise_linear_nodes(circuit: Circuit) -> set[int]:
    """The nodes that are piecewise linear as written: a product is so if one side is a step function."""
    linear = {0}
    steps = set[int]()
    for index in checked(circuit.needed, 64):
        node = circuit.nodes[index]
        are_steps = [steps.issuperset(form.nodes) for form in node.arguments]
        if node.kind != "smooth" and linear.issuperset(node.sources) and (len(are_steps) == 1 or any(are_steps)):
            linear.add(index)
            if all(are_steps) or (node.kind == "table" and node.function.is_step_function):
                steps.add(index)
    return linear


def closed_forms(outer: Circuit, segment: Segment) -> list[ExponentialPolynomial | None]:
    """Each output as a function of t, or None where it is no exponential polynomial."""
    values: list[ExponentialPolynomial | None] = [
        exponentials.total([(Oscillation(), fmpq_poly([to_flint(start), to_flint(change)]))])
        for start, change in segment
    ]

    def value_of(form: AffineForm) -> ExponentialPolynomial | None:
        terms = [(Oscillation(), fmpq_poly([to_flint(form.constant)]))]
        for node, weight in form.terms():
            if (value := values[node]) is None:
                return None
            terms += ((oscillation, polynomial * to_flint(weight)) for oscillation, polynomial in value.items())
        return exponentials.total(terms)

    for node in checked(outer.nodes[outer.input_size :], 4):
        values.append(_applied(node, list(map(value_of, node.arguments))))
    return list(map(value_of, outer.outputs))


def _applied(node: Node, arguments: list[ExponentialPolynomial | None]) -> ExponentialPolynomial | None:
    first = arguments[0]
    last = arguments[-1]
    if len(arguments) == 2 and {} in arguments:
        return {}
    if first is None or last is None:
        return None
    if len(arguments) == 2:
        degree = sum(max(polynomial.degree() for polynomial in side.values()) for side in (first, last))
        is_small = degree <= MAX_DEGREE and len(first) * len(last) <= exponentials.MAX_TERMS
        return exponentials.product(first, last) if is_small else None
    if (line := exponentials.as_line(first)) is None:
        return None
    slope, offset = line
    if slope == 0:
        number = node.function.exact(offset) if node.kind == "smooth" else to_sympy(table_at(node.function, offset))
        return None if number is sympy.nan else exponentials.constant(number)
    if node.kind == "smooth" and node.function.name in _EXPONENTIALS:
        return exponentials.of_line(node.function.name, slope, offset)
    return None
