"""Maxima and Lipschitz constants, put together from those of the independent parts.

Parts share no input, so each can be at its own optimum, and their maxima add up. The domain is convex, so without jumps
the Lipschitz constant is the greatest operator norm of the Jacobian on a cell. Each part has its own columns of that
matrix. The 1-norm is the greatest absolute column sum, and so the greatest over the parts. The max-norm is the greatest
absolute row sum, to which the parts add. For the 2-norm of one output, their squares add. For that of several, parts
that share an output are searched as one, so the matrix is block diagonal and the greatest block counts.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from math import inf

import sympy
from gmpy2 import isqrt, mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point
from exactcomp.core.budget import Budget, checked
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ZERO, rational, square_root
from exactcomp.core.program import Lookup, Program
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox, circuit_of, try_circuit_of, unit_range
from exactcomp.engines.cells.cones import search_off_origin
from exactcomp.engines.cells.goals import EIGENVALUE_BITS, NOT_AFFINE, VALUE, Found, Goal
from exactcomp.engines.cells.jumps import steepest_or_jump
from exactcomp.engines.cells.parts import IndependentPart, joined_point, parts_of
from exactcomp.engines.cells.points import evaluate, is_on_kink, off_kinks, scattered_points
from exactcomp.engines.cells.screening import best_of_all_cells
from exactcomp.engines.cells.shared_kinks import with_kinks_shared
from exactcomp.intervals.rational import as_sympy, form_range

Summands = Sequence[tuple[IndependentPart, Found]]


def maximum(program: Program, box: Box | Domain, budget: Budget) -> Bounds | None:
    """The greatest value of the one output, or None if a product turns out not to be affine on some cell."""
    circuit = with_kinks_shared(circuit_of(program, box))
    parts = [part for part in parts_of(circuit) if part.outputs]
    summands = []
    for part in parts:
        if (found := _search(part.circuit, [Goal(VALUE, (0,))], budget)) == NOT_AFFINE:
            return None
        if found.lower == inf:
            return Bounds(sympy.oo, sympy.oo)
        summands.append((part, found))
    upper, lower, point = _total(summands, circuit.inner_box)
    bias = circuit.outputs[0].constant
    return Bounds(lower + bias, _interval_bound(circuit) if upper == inf else upper + bias, point)


def lipschitz(program: Program, box: Box | Domain, norm: str, budget: Budget) -> Bounds | None:
    """The Lipschitz constant for the norm "1", "2" or "inf", or None as for `maximum`."""
    circuit = circuit_of(program, box)
    several = len(circuit.outputs) > 1
    parts = [part for part in parts_of(circuit, whole_outputs=several and norm == "2") if part.outputs]
    # The constant is the greatest of these sums. The key is the output where parts add up, and else the part's number.
    sums: defaultdict[int, list[tuple[IndependentPart, Found]]] = defaultdict(list)
    for number, part in enumerate(parts):
        indices = tuple(range(len(part.outputs)))
        if norm == "inf" and len(parts) > 1:
            alone = (part.circuit.for_outputs([row]) for row in part.circuit.outputs)
            searches = [(output, own, [Goal(norm, (0,))]) for output, own in zip(part.outputs, alone, strict=True)]
        else:
            goals = [Goal(norm, (index,)) for index in indices] if norm == "inf" else [Goal(norm, indices)]
            searches = [(number if several or norm == "1" else 0, part.circuit, goals)]
        for key, own, goals in searches:
            found = _search(own, goals, budget)
            if found == NOT_AFFINE:
                return None
            if found.lower == inf:
                return Bounds(sympy.oo, sympy.oo, joined_point(_off_jumps(circuit), [(part, found.point)]))
            sums[key].append((part, found))
    best = max(sums.values(), key=lambda summands: sum(found.lower for _, found in summands), default=[])
    upper = max((sum(found.upper for _, found in summands) for summands in sums.values()), default=ZERO)
    # The parts that do not add to the constant still need coordinates that are off their kinks.
    others = _total([summand for summands in sums.values() for summand in summands], circuit.inner_box).point
    point = joined_point(others, [(part, found.point) for part, found in best])
    lower = sum((found.lower for _, found in best), ZERO)
    is_joined = any(len(part.inputs) < circuit.input_size for part in parts)
    point = _inside_a_cell(program, circuit, point, is_joined=is_joined)
    return norm_bounds(lower, upper, point, norm)


def norm_bounds(lower: mpq, upper: mpq, point: Point, norm: str) -> Bounds:
    """Bounds on a norm from those of a search, which for "2" are on its square."""
    if norm == "2" and lower == upper:
        return Bounds(*(square_root(lower),) * 2, point)
    if norm == "2":
        lower = _root(lower, 0)
        upper = _root(upper, 1)
    return Bounds(lower, sympy.oo if upper == inf else upper, point)


def off_unused_kinks(program: Program, box: Box | Domain, bounds: Bounds) -> Bounds:
    """Another engine's Lipschitz constant, with its witness moved off the kinks of units that cancel or weigh 0."""
    if not bounds.witness or bounds.lower is sympy.oo:
        return bounds
    if (whole := try_circuit_of(program, box, every_kink=True)) is None or whole.has_products:
        return bounds
    return replace(bounds, witness=off_kinks(whole, tuple(map(rational, bounds.witness))))


def _search(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found:
    if choice.is_long_line(circuit):
        from exactcomp.engines.cells import one_input

        return one_input.search(circuit, goals, budget)
    if found := best_of_all_cells(circuit, goals, budget):
        return found
    if circuit.is_cpwl or goals[0].kind == VALUE:
        return search_off_origin(circuit, goals, budget)
    return steepest_or_jump(circuit, goals, budget)


def _interval_bound(circuit: CircuitOnBox) -> sympy.Expr:
    """A bound on the one output, for a search that was cut short where its floats overflowed."""
    ranges = list(circuit.box)
    for unit in checked(circuit.units, 16):
        ranges.append(unit_range(unit, ranges))
    return as_sympy(form_range(circuit.outputs[0], ranges)[1])


def _total(summands: Summands, box: Box) -> Found:
    """The sum of what was found in some parts. The other inputs are put at the centre of the box."""
    centre: Point = tuple((low + high) / 2 for low, high in box)
    return Found(
        sum((found.upper for _, found in summands), ZERO),
        sum((found.lower for _, found in summands), ZERO),
        joined_point(centre, [(part, found.point) for part, found in summands]),
    )


def _root(square: mpq, up: int) -> mpq:
    """A short rational just below the square root, or with `up` just above it."""
    if square in (0, inf):
        return square
    unit = mpq(2) ** ((square.numerator.bit_length() - square.denominator.bit_length()) // 2 - EIGENVALUE_BITS + 20)
    return (isqrt((square / unit**2).__floor__()) + up) * unit


def _off_jumps(circuit: CircuitOnBox) -> Point:
    """Coordinates for the other parts beside a jump. If one of them jumped there too, the two could cancel."""
    points = list(islice(scattered_points(circuit.inner_box), 4))
    return next((point for point in points if not is_on_kink(circuit, *evaluate(circuit, point))), points[-1])


def _inside_a_cell(program: Program, circuit: CircuitOnBox, point: Point, *, is_joined: bool) -> Point:
    """A witness, moved off the kinks that its search did not see: those of other outputs, and of unused units.

    It `is_joined` if it was put together from parts, so that no one search saw all its coordinates.
    """
    written = sum(len(step.sources) for step in program.steps if isinstance(step, Lookup))
    has_unused = written > len(circuit.units) - circuit.constraint_count
    if has_unused and (whole := try_circuit_of(program, circuit.domain, every_kink=True)):
        circuit = whole
        is_joined = True
    return off_kinks(circuit, point) if is_joined and not circuit.has_products else point
