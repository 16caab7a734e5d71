"""Marking what a network must approximate: the smooth parts, and the products that are to become ReLUs."""

from typing import NamedTuple

from exactcomp.circuit import AffineForm, Circuit, Node, needed_nodes, program_of
from exactcomp.constructions.implants.builder import (
    NetworkBuilder,
    between,
    can_jump,
    inner_nodes,
    is_product,
    network_circuit,
    output_nodes,
)
from exactcomp.core.budget import checked
from exactcomp.core.components import Kind, components_of
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor
from exactcomp.core.numbers import ONE
from exactcomp.core.program import Builder, Values
from exactcomp.core.table import RELU, Table
from exactcomp.intervals.rational import has_poles

# A grid's size is exponential in its variables.
MAX_GRID_VARIABLES = 3
# The `function` of a product node that is to be approximated.
BY_RELUS = "by ReLUs"
_UNIT_CLAMP = Table.through([-ONE, ONE], [-ONE, ONE])


class ImplantPolicy(NamedTuple):
    """What is approximated, and how.

    With `grids`, a component of two or three variables is interpolated as a whole. Products stay exact in components
    up to the kind `products_stay_in`. With `clamps`, the argument of a root or an inverse sine or cosine is clamped to
    its domain, which is right once the function is known to be defined. With `ramps`, see `ramps.py`.
    """

    grids: bool
    products_stay_in: Kind
    clamps: bool = False
    ramps: bool = False


class SmoothPart(NamedTuple):
    """A subcircuit to be interpolated: the `function` of a "call" node. Equal parts compare equal."""

    input_size: int
    nodes: tuple[Node, ...]
    outputs: tuple[AffineForm, ...]

    @staticmethod
    def of(circuit: Circuit) -> "SmoothPart":
        return SmoothPart(circuit.input_size, tuple(circuit.nodes), tuple(circuit.outputs))

    @property
    def circuit(self) -> Circuit:
        return Circuit(*self)

    def emit(self, builder: Builder, inputs: Values) -> Values:
        return builder.inline(program_of(self.circuit), inputs)


class _Dependence(NamedTuple):
    """A node as a function of one variable, its `root`: the earliest node that determines it. A constant has none."""

    root: int | None
    is_curved: bool = False  # not piecewise linear in the root
    is_step_function: bool = False


def decompose(dag: Dag, policy: ImplantPolicy) -> Circuit:
    """The DAG as one circuit in which each smooth operation is inside a `SmoothPart`. No part spans two factors."""
    builder = NetworkBuilder(dag.input_size)
    circuits = dict[Factor, Circuit]()
    results = [list(range(dag.input_size))]
    for factor, distances in checked(dag.nodes, 16):
        if factor not in circuits:
            circuits[factor] = _decompose_factor(factor, policy)
        arguments = [number for distance in distances for number in results[-distance]]
        results.append(builder.inline(circuits[factor], arguments))
    return builder.pruned(results[-1])


def is_approximated(node: Node) -> bool:
    return node.function is BY_RELUS or isinstance(node.function, SmoothPart)


def _decompose_factor(factor: Factor, policy: ImplantPolicy) -> Circuit:
    circuit = network_circuit(factor.program)
    if policy.clamps:
        circuit = _with_clamps(circuit)
    outputs = output_nodes(circuit)
    dependences = _dependences(circuit)
    components = dict(zip(outputs, components_of(factor), strict=True))
    general = [output for output, component in components.items() if component.kind > policy.products_stay_in]
    in_general_component = set(needed_nodes(circuit.nodes, general))
    # A part is as large as it can be: it ends at an output, or where a node outside any part reads it.
    part_ends = set(outputs)
    for number, node in inner_nodes(circuit):
        if not dependences[number].is_curved:
            part_ends.update(node.sources)

    builder = NetworkBuilder(circuit.input_size)
    numbers = list(range(circuit.input_size))
    for number, node in checked(inner_nodes(circuit), 16):
        if dependences[number].is_curved and number in part_ends:
            root = dependences[number].root or 0
            numbers.append(builder.append("call", SmoothPart.of(between(circuit, [root], [number])), numbers[root]))
        elif number in in_general_component and _is_curved_product(node, dependences):
            numbers.append(builder.copy(node._replace(function=BY_RELUS), numbers))
        else:
            numbers.append(builder.copy(node, numbers))

    for output, (kind, variables) in components.items():
        if policy.grids and kind == Kind.GENERIC and 1 < len(variables) <= MAX_GRID_VARIABLES:
            needed = needed_nodes(builder.nodes, [numbers[output]])
            if any(is_approximated(builder.nodes[number]) for number in needed):
                inputs = sorted(variables)
                numbers[output] = builder.append("call", SmoothPart.of(between(circuit, inputs, [output])), *inputs)
    return builder.pruned([numbers[output] for output in outputs])


def _with_clamps(circuit: Circuit) -> Circuit:
    """The same function, in which no enclosure that is too wide can leave the domain of a smooth function."""
    builder = NetworkBuilder(circuit.input_size)
    numbers = list(range(circuit.input_size))
    for _, node in checked(inner_nodes(circuit), 16):
        if node.kind == "smooth" and node.function.is_partial and not has_poles(node.function):
            clamp = RELU if node.function.name == "power" else _UNIT_CLAMP
            argument = builder.append("table", clamp, numbers[node.sources[0]])
            numbers.append(builder.append("smooth", node.function, argument))
        else:
            numbers.append(builder.copy(node, numbers))
    return builder.pruned([numbers[output] for output in output_nodes(circuit)])


def _dependences(circuit: Circuit) -> list[_Dependence]:
    dependences = [_Dependence(number) for number in range(circuit.input_size)]
    for number, node in checked(inner_nodes(circuit), 16):
        sources = [dependences[source] for source in node.sources]
        roots = {source.root for source in sources} - {None}
        has_no_slope = node.kind == "table" and node.function.is_step_function
        is_step_function = has_no_slope or all(source.is_step_function for source in sources)
        # A part is interpolated between its jumps, so these must lie at known values of its root.
        hides_a_jump = can_jump(node) and not roots <= {node.sources[0]}
        if len(roots) > 1 or hides_a_jump:
            dependences.append(_Dependence(number, is_step_function=is_step_function))
            continue
        bends = node.kind == "smooth" or _is_curved_product(node, dependences)
        is_curved = bends or any(source.is_curved for source in sources)
        dependences.append(_Dependence(roots.pop() if roots else None, is_curved, is_step_function))
    return dependences


def _is_curved_product(node: Node, dependences: list[_Dependence]) -> bool:
    """A product with a step function, such as the condition of a Piecewise, is linear on each step."""
    return is_product(node) and not any(dependences[source].is_step_function for source in node.sources)
