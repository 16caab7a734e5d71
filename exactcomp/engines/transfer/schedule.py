"""From circuits to moves: a backward data-flow analysis finds the values that segments must hold.

A value is *active* if a table reads it, at once or after any number of stages. The active values are the columns of the
segments. All others are *passive*: running sums, and x itself once no table needs it. Pieces that differ only in
passive values share a segment, as a move only replaces those by polynomials in themselves and in the columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from exactcomp.circuit import AffineForm, Circuit, constant_form, form_of, needed_nodes
from exactcomp.circuit.graph import INPUT
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Pair
from exactcomp.engines.cells import polynomials as sparse
from exactcomp.engines.line.frontier import Frontier, Operand, WalkStep
from exactcomp.engines.line.outcome import nonlinear, required
from exactcomp.engines.line.simplifier import without_sums
from exactcomp.engines.transfer.polynomials import Indeterminate, Polynomial, Scalar
from exactcomp.engines.transfer.recurrences import Unsolved
from exactcomp.engines.transfer.tuning import MAX_MONOMIALS

BEFORE_A_KINK = Unsolved(
    "limit",
    "a multiplier that holds the depth comes before a kink or a jump, which then lies elsewhere at each depth; "
    "it may multiply the whole function, or terms of its last sum",
)
TOO_MANY_TERMS = Unsolved("limit", f"the products make a polynomial of more than the limit of {MAX_MONOMIALS:,} terms")


class CircuitStage(NamedTuple):
    """A circuit that is applied once or, as a *loop*, n times. Its inputs are the outputs of the stage before."""

    circuit: Circuit
    is_loop: bool = False


class Weight(NamedTuple):
    """A sequence in n that is `first` at 0, and then goes from w to ratio·w + drift."""

    first: Scalar
    ratio: Scalar
    drift: Scalar


class System(NamedTuple):
    """A function of one input for each n ≥ 0. The first and the last stage are no loops.

    The last stage has the `weights` as further inputs. Adjacent loops are the letters of an alphabet, which `words`
    applies in any order; no other question takes them.
    """

    stages: Sequence[CircuitStage]
    interval: tuple[Scalar, Scalar]
    weights: Sequence[Weight] = ()

    def with_outputs(self, outputs: Sequence[AffineForm]) -> "System":
        """The system with other outputs of its last circuit."""
        return self._replace(stages=[*self.stages[:-1], CircuitStage(self.stages[-1].circuit.with_outputs(outputs))])

    @property
    def outputs(self) -> Sequence[AffineForm]:
        return self.stages[-1].circuit.outputs


@dataclass(eq=False)
class Move:
    """One step of the walk.

    The new `columns` are forms in the old ones, the `lookups` and the `products`, numbered in that order. The `updates`
    give new passive values, from the old ones and the new columns.
    """

    columns: Sequence[AffineForm]
    updates: dict[Indeterminate, Polynomial] = field(default_factory=dict)
    lookups: Sequence[tuple[Any, Operand]] = ()
    products: Sequence[tuple[Operand, Operand]] = ()


class Leg(NamedTuple):
    """The moves of one stage."""

    moves: Sequence[Move]
    is_loop: bool


def output(index: int) -> Polynomial:
    """An output, as it stands after the last move."""
    return {(Indeterminate("state", index),): ONE}


def integrand(pair: Pair) -> Polynomial:
    """The product of two outputs; None stands for 1."""
    first, second = pair
    return output(first) if second is None else sparse.times(output(first), output(second))


def schedule(system: System, *, is_linear: bool = False) -> list[Leg] | Unsolved:
    """The moves of each stage. With `is_linear` every product is active, so that all updates are affine."""
    stages = system.stages
    interfaces = _interfaces(system, is_linear)
    legs = []
    for place, (circuit, is_loop) in enumerate(stages):
        needed, active = interfaces[place + 1]
        walked = _demand(circuit, needed, active, is_linear)[1] | interfaces[place][1]
        size = circuit.input_size - (len(system.weights) if place + 1 == len(stages) else 0)
        if not walked.isdisjoint(range(size, circuit.input_size)):
            return BEFORE_A_KINK
        passive = {node: Indeterminate("state", node) for node in range(size) if node not in walked}
        passive |= {node: Indeterminate("weight", node - size) for node in range(size, circuit.input_size)}
        if (moves := _moves(circuit, walked, passive, sorted(active), sorted(needed - active))) is None:
            return TOO_MANY_TERMS
        legs.append(Leg(moves, is_loop))
    for index, (_, ratio, drift) in enumerate(system.weights):
        weight = Indeterminate("weight", index)
        legs[1].moves[-1].updates[weight] = sparse.combination([(ratio, {(weight,): ONE}), (drift, {(): ONE})])
    return legs


def _interfaces(system: System, is_linear: bool) -> list[tuple[set[int], set[int]]]:
    """Before each stage and after the last, the values that are needed and those that are active."""
    needed = set(range(len(system.outputs)))
    active: set[int] = set()
    interfaces = [(needed, active)]
    for is_loop, adjacent in groupby(reversed(system.stages), lambda stage: stage.is_loop):
        circuits = [stage.circuit for stage in adjacent]
        inputs = set(range(circuits[0].input_size - (len(system.weights) if len(interfaces) == 1 else 0)))
        if not is_loop:
            needed, active = (nodes & inputs for nodes in _demand(circuits[0], needed, active, is_linear))
        size = None
        # The two ends of a loop share their sets, which grow in place.
        while is_loop and size != len(needed) + len(active):
            size = len(needed) + len(active)
            for read, walked in [_demand(circuit, needed, active, is_linear) for circuit in circuits]:
                needed |= read & inputs
                active |= walked & inputs
        interfaces += [(needed, active)] * len(circuits)
    return [({0}, {0}), *reversed(interfaces[:-1])]


def _demand(circuit: Circuit, needed: set[int], active: set[int], is_linear: bool) -> tuple[set[int], set[int]]:
    """The nodes that the needed outputs read, and those of them that must be active."""
    nodes = circuit.nodes
    read = needed_nodes(nodes, (node for index in needed for node in circuit.outputs[index].nodes))
    if any(nodes[node].kind == "smooth" for node in read):
        required(nonlinear("a smooth or irrational factor"))
    kinds = ("table", "product", "gate") if is_linear else ("table",)
    roots = [node for node in read if nodes[node].kind in kinds]
    roots += [node for index in active for node in circuit.outputs[index].nodes]
    return set(read), set(needed_nodes(nodes, roots))


def _moves(
    circuit: Circuit,
    walked: set[int],
    passive: Mapping[int, Indeterminate],
    carried: Sequence[int],
    kept: Sequence[int],
) -> list[Move] | None:
    """The moves after which the `carried` outputs are the columns, and the `kept` ones the passive state.

    The active nodes are `walked`. Each affine form in them that a passive value reads is gathered, move by move, in a
    "sum" variable, and the last move computes the new state from those. None if its products have too many terms.
    """
    sums: dict[AffineForm, int] = {}
    values: dict[int, Polynomial] = {node: {(variable,): ONE} for node, variable in passive.items()}

    def polynomial(form: AffineForm) -> Polynomial:
        form = without_sums(circuit, form)
        linear = form.part_on(walked)
        terms = [(weight, values[node]) for node, weight in form.terms() if node not in walked]
        if linear.nodes:
            terms.append((ONE, {(Indeterminate("sum", sums.setdefault(linear, len(sums))),): ONE}))
        return sparse.combination([*terms, (form.constant, {(): ONE})])

    results = (node for index in kept for node in circuit.outputs[index].nodes)
    for node in checked(needed_nodes(circuit.nodes, results, walked), 16):
        if circuit.nodes[node].kind in ("product", "gate"):
            values[node] = sparse.times(*map(polynomial, circuit.nodes[node].arguments))
            if max([len(values[node]), *map(len, values[node])]) > MAX_MONOMIALS:
                return None
    updates = {Indeterminate("state", index): polynomial(circuit.outputs[index]) for index in kept}

    inputs = [node for node in range(circuit.input_size) if node in walked]
    outputs = [*sums, *(circuit.outputs[index] for index in carried)]
    # A segment always has a column, which is 0 if nothing is active.
    inner = circuit.subcircuit(inputs, outputs) if inputs else Circuit(1, [INPUT], outputs)
    frontier = Frontier(inner, carry_outputs=True, summed=len(sums), fuses=False)
    steps = [frontier.start()]
    while frontier.ready:
        steps.append(frontier.compute(frontier.ready))
    begun: set[Indeterminate] = set()
    moves = [_move(step, len(sums), begun) for step in checked(steps, 64)]
    operands = [operand for index, operand, _ in steps[-1].contributions if index >= len(sums)]
    columns = [form_of({column: scale}, shift) for column, scale, shift in operands]
    return [*moves, Move(columns or [constant_form(ZERO)], updates)]


def _move(step: WalkStep, sums: int, begun: set[Indeterminate]) -> Move:
    updates = {}
    for index, (column, scale, shift), _ in step.contributions:
        if index < sums:
            total = Indeterminate("sum", index)
            terms: list[tuple[Scalar, Polynomial]] = [
                (scale, {(Indeterminate("column", column),): ONE}),
                (shift, {(): ONE}),
            ]
            updates[total] = sparse.combination([*terms, (ONE, {(total,): ONE})] if total in begun else terms)
            begun.add(total)
    return Move([form_of(dict(column)) for column in step.columns], updates, step.lookups, step.products)
