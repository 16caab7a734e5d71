"""Circuits that are taken apart or simplified, against the exact values of the function."""

from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.circuit import CircuitBuilder
from exactcomp.circuit.linearization import linearized
from exactcomp.circuit.separation import separated
from exactcomp.core.numbers import rational
from exactcomp.engines.line.sampling import trace_at

POINTS = st.fractions(-2, 2, max_denominator=12).map(mpq)


def circuit_of(F):
    return CircuitBuilder(F.input_size).circuit_of(F.program)


@given(POINTS, POINTS)
def test_the_outer_circuit_of_the_variables_is_the_function(x, y):
    F = ec.factor(["(a + c)*(2*a + 2*c - 1) - 3*b", "b*c*c", "5"]) @ ec.factor(["Abs(x)", "Abs(y)", "y"])
    circuit = circuit_of(F)
    variables, outer = separated(circuit, [node for node in circuit.needed if circuit.nodes[node].kind == "product"])
    inner_values = trace_at(circuit.with_outputs(variables), (x, y)).outputs
    assert trace_at(outer, inner_values).outputs == list(map(rational, F(x, y)))
    assert len(variables) == 3  # |x| + y, |y| and y


@given(POINTS)
def test_a_linearized_circuit_is_the_function_exactly_where_its_conditions_hold(x):
    F = ec.factor("Abs(x - 1)") @ ec.factor("Max(x, 0)")
    circuit = circuit_of(F)
    simpler, conditions = linearized(circuit, {circuit.needed[-1]: 0}, CircuitBuilder(1))
    excesses = trace_at(simpler.with_outputs([form for _, form in conditions]), (x,)).outputs
    assert (max(excesses) <= 0) == (x <= 1) == (trace_at(simpler, (x,)).outputs == [rational(F(x))])
