"""Extrema of a piecewise-linear function of more inputs than a walk takes, as a sum of parts that share no input.

On a box the parts vary independently. So their maxima add up, and the gradient is their gradients side by side.
"""

from collections.abc import Iterator
from typing import Any

import sympy

from exactcomp.circuit import connected_components, program_of
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.constants import plus, times
from exactcomp.core.numbers import square_root, to_sympy
from exactcomp.core.program import Program
from exactcomp.engines import Answer
from exactcomp.engines.cells.optima import off_unused_kinks
from exactcomp.engines.line.simplifier import without_sums
from exactcomp.engines.polytopes.choice import circuit_of, folds
from exactcomp.engines.polytopes.tuning import MAX_INPUTS

# Some inputs, and the summand that reads them.
_Parts = list[tuple[list[int], Program]]


def maximum(program: Program, box: Box, budget: Budget, answer: Answer) -> Bounds | None:
    """The sum of the parts' maxima, or None if the function does not come apart or does not fold."""
    if (parts := _parts_of(program, box, budget)) is None:
        return None
    found = list(_answers("maximum", parts, box, answer, budget))
    return Bounds(sum(each.lower for each in found), sum(each.upper for each in found), _witness(parts, found))


def lipschitz(program: Program, box: Box, norm: str, budget: Budget, answer: Answer) -> Bounds | None:
    """The dual norm of the parts' constants, or None as for `maximum`."""
    if (parts := _parts_of(program, box, budget)) is None:
        return None
    found = list(_answers("lipschitz", parts, box, answer, norm, budget))

    def joined(ends: list[sympy.Expr]) -> sympy.Expr:
        if sympy.oo in ends:
            return sympy.oo
        if norm == "2":
            return square_root(plus(*(times(end, end) for end in ends)))
        return max(ends) if norm == "1" else plus(*ends)

    lower = joined([each.lower for each in found])
    upper = joined([each.upper for each in found])
    return off_unused_kinks(program, box, Bounds(lower, upper, _witness(parts, found)))


def _parts_of(program: Program, box: Box, budget: Budget) -> _Parts | None:
    if len(box) <= MAX_INPUTS or len(program.outputs) > 1 or (circuit := circuit_of(program)) is None:
        return None
    output = without_sums(circuit, circuit.outputs[0])
    components = connected_components(circuit.nodes, [*range(len(box)), *circuit.with_outputs([output]).needed])
    # The cell engine sends parts with one input to the engine for those.
    if len(components) in (1, len(box)) or not folds(circuit, box, budget):
        return None
    parts = []
    for number, nodes in enumerate(components):
        inputs = [node for node in nodes if node < len(box)]
        summand = output.part_on(set(nodes))._replace(constant=output.constant * (number == 0))
        parts.append((inputs, program_of(circuit.subcircuit(inputs, [summand]))))
    return parts


def _answers(question: str, parts: _Parts, box: Box, answer: Answer, *arguments: Any) -> Iterator[Bounds]:
    for inputs, program in parts:
        yield answer(question, program, tuple(box[index] for index in inputs), *arguments)


def _witness(parts: _Parts, found: list[Bounds]) -> tuple[sympy.Expr, ...] | None:
    point: dict[int, sympy.Expr] = {}
    for (inputs, _), each in zip(parts, found, strict=True):
        if each.witness is None:
            return None
        point.update(zip(inputs, map(to_sympy, each.witness), strict=True))
    return tuple(point[index] for index in sorted(point))
