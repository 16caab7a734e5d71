"""Automatic differentiation, which adds nodes to the circuit. Derivatives hold almost everywhere and ignore jumps."""

from collections import defaultdict
from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Table
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.engines.enclosure.tuning import MAX_FORWARD_INPUTS_PER_OUTPUT
from exactcomp.intervals.tables import slopes_of

_HALF = mpq(1, 2)
_DERIVED = {"sin": ("cos", ONE), "cos": ("sin", -ONE), "sinh": ("cosh", ONE), "cosh": ("sinh", ONE)}


def jacobian(circuit: SmoothCircuit, results: Sequence[int], *, forward: bool = False) -> list[list[int]]:
    """For each result the nodes of its derivative by each input.

    Forward mode gives tighter enclosures, but its size grows with the number of inputs. `forward` insists on it.
    """
    needed = circuit.needed_by(results)
    inputs = [number for number in needed if number < circuit.input_size]
    if not forward and len(inputs) > MAX_FORWARD_INPUTS_PER_OUTPUT * len(results):
        return [_reverse_mode(circuit, result) for result in results]
    columns = {index: _forward_mode(circuit, needed, index) for index in inputs}
    return [[columns.get(i, {}).get(result, circuit.zero) for i in range(circuit.input_size)] for result in results]


def _forward_mode(circuit: SmoothCircuit, needed: list[int], index: int) -> dict[int, int]:
    """The derivative by one input of each node for which it is not 0."""
    slopes = {index: circuit.one}
    for number in checked(needed, 16):
        kind, _, function, sources = circuit.nodes[number]
        if slopes.keys().isdisjoint(sources):
            continue
        if kind == "sum":
            terms = [(slopes[source], w) for source, w in circuit.form(number).terms() if source in slopes]
        elif kind == "smooth" and function.name in ("power", "asin", "acos"):
            # A gate, since the argument may rest at the end of the domain, where the partial derivative has a pole.
            ((source, partial),) = _partials(circuit, number)
            terms = [(circuit.product(slopes[source], partial, gate=True), ONE)]
        else:
            # Gates, since the branches of a Piecewise that are not taken may be undefined.
            parts = [(partial, slopes[source]) for source, partial in _partials(circuit, number) if source in slopes]
            terms = [(circuit.product(*part, gate=kind == "gate"), ONE) for part in parts]
        if (slope := circuit.sum(terms)) != circuit.zero:
            slopes[number] = slope
    return slopes


def _reverse_mode(circuit: SmoothCircuit, result: int) -> list[int]:
    """The gradient of one result. `terms` collects the terms of each node's adjoint."""
    terms: defaultdict[int, list[tuple[int, mpq]]] = defaultdict(list, {result: [(circuit.one, ONE)]})
    varying = set(range(circuit.input_size))
    for number in (needed := circuit.needed_by([result])):
        if not varying.isdisjoint(circuit.nodes[number].sources):
            varying.add(number)
    for number in checked(reversed(needed), 16):
        kind = circuit.nodes[number].kind
        if kind == "input" or number not in varying or number not in terms:
            continue
        adjoint = circuit.sum(terms.pop(number))
        if kind == "sum":
            for source, weight in circuit.form(number).terms():
                terms[source].append((adjoint, weight))
            continue
        for source, partial in _partials(circuit, number):
            # A gate, since the branches of a Piecewise that are not taken may be undefined.
            terms[source].append((circuit.product(adjoint, partial, gate=True), ONE))
    return [circuit.sum(terms[index]) for index in range(circuit.input_size)]


def _partials(circuit: SmoothCircuit, number: int) -> list[tuple[int, int]]:
    """Each source of a nonlinear node, with the node of the partial derivative by it."""
    kind, _, function, sources = circuit.nodes[number]
    if kind in ("product", "gate"):
        return [(sources[0], sources[1]), (sources[1], sources[0])]
    if kind == "smooth":
        return [(sources[0], _derivative(circuit, function, sources[0], number))]
    if isinstance(function, Table) and not function.is_step_function:
        return [(sources[0], circuit.table(slopes_of(function), sources[0], "slope"))]
    return []


def _derivative(circuit: SmoothCircuit, function: SmoothFunction, x: int, y: int) -> int:
    """The derivative at x, where the value is y. Each formula reads x or y once, which keeps its enclosure tight."""

    def quadratic(base: int, weight: mpq, constant: mpq) -> int:
        return circuit.sum([(circuit.product(base, base), weight)], constant)

    name, exponent = function
    match name:
        case "exp":
            return y
        case "log":
            return circuit.power(x, -ONE)
        case "power":
            return circuit.sum([(circuit.power(x, exponent - 1), exponent)])
        case "tan":
            return quadratic(y, ONE, ONE)
        case "tanh":
            return quadratic(y, -ONE, ONE)
        case "sigmoid":
            return quadratic(circuit.sum([(y, ONE)], -_HALF), -ONE, _HALF**2)
        case "atan":
            return circuit.power(quadratic(x, ONE, ONE), -ONE)
        case "asin" | "acos":
            return circuit.sum([(circuit.power(quadratic(x, -ONE, ONE), -_HALF), ONE if name == "asin" else -ONE)])
        case "erf":
            quarter_pi = circuit.smooth(SmoothFunction("atan"), circuit.one)
            bell = circuit.smooth(SmoothFunction("exp"), quadratic(x, -ONE, mpq(0)))
            return circuit.product(circuit.power(quarter_pi, -_HALF), bell)
    derived, sign = _DERIVED[name]
    return circuit.sum([(circuit.smooth(SmoothFunction(derived), x), sign)])
