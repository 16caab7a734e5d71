"""Searching networks without biases. They are positively homogeneous, so their cells are cones that meet at the origin.

Near that point all kinks are within rounding error of each other, and floats can decide nothing. So the search covers
only a *shell*: the box without a copy of it that is scaled down about the origin. Nothing is lost. Each cone reaches
into the shell, and has the same Jacobian there. Along a ray from the origin an output is affine, so its greatest value
is at the origin, which is tried by itself, or in the shell.

A large network F on an unbounded domain is searched as H(u, t) = t·F(u/t), which has no biases (`homogenisation`).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import inf

from gmpy2 import mpq

from exactcomp.circuit import linear_combination, variable
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import VALUE, Found, Goal, at_point, at_some_point
from exactcomp.engines.cells.homogenisation import can_homogenise, homogenised
from exactcomp.engines.cells.points import between, first_piece, scattered_points
from exactcomp.engines.cells.polyhedra import polytope_of
from exactcomp.engines.cells.search import search
from exactcomp.intervals.rational import form_range

# The scale of the copy that is left out.
INNER_SCALE = mpq(1, 256)
# On an unbounded domain the boxes that are left are thin, so that few cones pass through more than one.
THIN_SCALE = mpq(255, 256)
# Each face of the box gets a search of its own, and with more inputs setting them up costs more than it saves.
MAX_INPUTS = 16
# Compiled bounds include the slope along the last input. Stretching that input by this factor makes the slope smaller
# than their rounding error.
HEIGHT = mpq(2**64)
# Most networks have no finite supremum. So many directions u are tried first, since H(u, 0) > 0 shows that.
TRIED_DIRECTIONS = 16


def search_off_origin(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found:
    """Like `search`. A compiled search of cones leaves out the neighbourhood of the origin."""
    if circuit.is_large and can_homogenise(circuit):
        return _supremum(circuit, goals[0], budget) if goals[0].kind == VALUE else _steepest(circuit, goals, budget)
    if choice.exact_allowance(circuit) or not _has_cones(circuit):
        return search(circuit, goals, budget)
    return _search_shell(circuit, goals, budget, INNER_SCALE)


def _steepest(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found:
    """The greatest slope on an unbounded domain is that of the cones over it."""
    cone = homogenised(circuit, HEIGHT)
    found = _search_shell(cone, goals, budget, THIN_SCALE)
    point = found.point
    if not point[-1]:
        # The point is at infinity, inside a cone. So are the next ones on the way into the domain.
        target = next(scattered_points(cone.inner_box))
        piece = first_piece(cone, point, target)
        assert piece is not None
        point = between(point, target, piece.share / 2)
    return found._replace(point=cone.point_of(point))


def _supremum(circuit: CircuitOnBox, goal: Goal, budget: Budget) -> Found:
    """The supremum of H/t by Dinkelbach's method: it is m if H − m·t is nowhere positive, and else a point beats m."""
    cone = homogenised(circuit)
    output = cone.outputs[goal.outputs[0]]
    best = at_some_point(circuit, goal)
    assert best is not None
    for *direction, _ in islice(scattered_points(cone.box), TRIED_DIRECTIONS):
        if (rate := at_point(cone, goal, (*direction, ZERO))) and rate.lower > 0:
            return Found(inf, inf, best.point)
    while True:
        excess = linear_combination([(ONE, output), (-best.lower, variable(circuit.input_size))])
        upper, lower, point = _search_shell(replace(cone, outputs=[excess]), [Goal(VALUE, (0,))], budget, THIN_SCALE)
        if lower > 0 and not point[-1]:
            return Found(inf, inf, best.point)
        if lower > 0:
            value = best.lower + lower / point[-1]
            best = Found(value, value, cone.point_of(point))
        if upper > lower or not lower:
            return best._replace(upper=inf) if upper else best


def _search_shell(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget, scale: mpq) -> Found:
    """Search the shell that is left of the box when a copy, scaled about the origin, is taken out."""
    at_origin = circuit.outputs[goals[0].outputs[0]].constant
    best = Found(at_origin, at_origin, (ZERO,) * circuit.input_size) if goals[0].kind == VALUE else None
    uppers = []
    for box in _shell(circuit.box, scale) if circuit.input_size <= MAX_INPUTS else [circuit.box]:
        if not polytope_of(replace(circuit.domain, box=box)):
            continue
        found = search(replace(circuit, box=box), goals, budget, best)
        uppers.append(found.upper)
        best = found._replace(upper=found.lower)
    assert best is not None
    return best._replace(upper=max(uppers))


def _has_cones(circuit: CircuitOnBox) -> bool:
    """Whether every kink passes through the origin, and so does every constraint that comes near it."""
    small_box = _scaled(circuit.box, INNER_SCALE)
    constraints = (unit.arguments[0] for unit in circuit.units[: circuit.constraint_count])
    return (
        circuit.is_cpwl
        and circuit.is_bounded
        and circuit.input_size <= MAX_INPUTS
        and all(low <= 0 <= high for low, high in circuit.box)
        and not any(
            unit.arguments[0].constant or any(unit.function.lists.knots) or any(unit.function.lists.offsets)
            for unit in circuit.units[circuit.constraint_count :]
        )
        and all(not form.constant or form_range(form, small_box)[0] > 0 for form in constraints)
    )


def _scaled(box: Box, scale: mpq) -> Box:
    return tuple((scale * low, scale * high) for low, high in box)


def _shell(box: Box, scale: mpq) -> Iterator[Box]:
    """Boxes that cover the box but for its scaled copy."""
    inner_box = _scaled(box, scale)
    for index, ends in enumerate(box):
        for end in filter(None, ends):
            yield (*inner_box[:index], (min(end, scale * end), max(end, scale * end)), *box[index + 1 :])
