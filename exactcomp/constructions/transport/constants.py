"""Rigorous bounds on the size and the slopes of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.circuit import Circuit, program_of
from exactcomp.constructions.implants.builder import network_circuit
from exactcomp.constructions.implants.rounding import short_above
from exactcomp.constructions.networks.fusion import fused
from exactcomp.constructions.transport.periods import periods
from exactcomp.constructions.transport.region import reachable_set
from exactcomp.constructions.transport.suprema import curved_parameters, suprema_of, useful_axes
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.composition import Composition
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import LimitError
from exactcomp.core.factors import Layer, Lowered
from exactcomp.core.numbers import ONE, ZERO, rational, to_sympy
from exactcomp.core.table import MAX_STEPS
from exactcomp.engines.enclosure import Encloser, enclose
from exactcomp.engines.enclosure.continuity import is_shown_continuous
from exactcomp.intervals.rational import INF, End, Interval, magnitude
from exactcomp.measures.lipschitz import lipschitz

# How often a box is halved to tighten the bounds.
SLOPE_HALVINGS = 48
# Stretching an input by this factor makes its slopes negligible.
STRETCH = mpq(2**16)
# A Hessian is enclosed in all the inputs, at a cost of their square.
MAX_HESSIAN_INPUTS = 260


@dataclass(frozen=True)
class Constants:
    """Upper bounds for the field, in the max-norm, as `Problem.constants` returns them.

    One that is not shown to be finite is `oo`.

    Attributes
    ----------
    speed : sympy.Expr
        The paper's A, a bound on the field.
    lipschitz : sympy.Expr
        The paper's L, which for a field affine in y is A + `space_lipschitz`.
    space_lipschitz, time_lipschitz : sympy.Expr
        The Lipschitz constants in x and in t.
    region : tuple of intervals
        The box of x on which they hold. The characteristics stay in it.

    Examples
    --------
    >>> import exactcomp as ec
    >>> constants = ec.transport.Problem(field=["y1"]).constants()
    >>> constants.speed, constants.region
    (1, ((-2, 2),))
    """

    speed: sympy.Expr
    lipschitz: sympy.Expr
    space_lipschitz: sympy.Expr
    time_lipschitz: sympy.Expr
    region: tuple[tuple[sympy.Expr, sympy.Expr], ...]


class LipschitzBounds(NamedTuple):
    """Bounds on a function of (t, x, y), and on its Lipschitz constants in t, in x, and in x and y together.

    The constants hold between its `jumps` in t.
    """

    size: End
    time: End
    space: End
    joint: End
    jumps: int = 0


def constants_of(field: Composition, domain: Box) -> Constants:
    m = field.output_size
    box = reachable_set(field, domain, 1).region
    size, time, space, joint, jumps = lipschitz_bounds(without_floors(field, box), box, m)
    time = INF if jumps else time
    joint = max(size, joint) if curved_parameters(field.program, m) else size + space
    speed, *slopes = (sympy.oo if bound == INF else to_sympy(bound) for bound in (size, joint, space, time))
    region = tuple((to_sympy(low), to_sympy(high)) for low, high in box[1 : 1 + m])
    return Constants(speed, slopes[0], slopes[1], slopes[2], region)


def without_floors(datum: Composition, box: Box) -> Composition:
    """The datum with tables, right on the box, in place of floor and Mod. Jumps that cancel in them are gone."""
    if not datum.program.floor_arguments:
        return datum
    program = fused(datum.program, box)
    if program.floor_arguments:
        raise LimitError(f"floor, ceiling, frac or Mod has more than the limit of {MAX_STEPS:,} steps")
    return replace(datum, dag=Dag(datum.input_size, (DagNode(Lowered(program)),)))


def lipschitz_bounds(function: Composition, box: Box, m: int, original: Composition | None = None) -> LipschitzBounds:
    """The function's bounds or, if it has tables that jump, the slopes of the `original` that it stands for."""
    original = original or function
    whole = _lipschitz_bounds(function, box, m, original, SLOPE_HALVINGS)
    if INF not in whole:
        return whole
    circuit = network_circuit(function.program)
    parts = [
        (period, original_part.circuit)
        for original_part in periods(network_circuit(original.program), box[0])
        for period in periods(circuit, original_part.span)
    ]
    slopes = [ZERO] * 3
    halvings = SLOPE_HALVINGS // len(parts)
    for (span, part), original_part in parts:
        found = _lipschitz_bounds(_as_function(part), (span, *box[1:]), m, _as_function(original_part), halvings)
        slopes = list(map(max, slopes, (found.time, found.space, found.joint)))
        if INF in slopes:
            return whole
    return LipschitzBounds(whole.size, slopes[0], slopes[1], slopes[2], len(parts) - 1)


def _as_function(circuit: Circuit) -> Composition:
    return Composition.from_factors([Lowered(program_of(circuit))])


def _lipschitz_bounds(function: Composition, box: Box, m: int, original: Composition, halvings: int) -> LipschitzBounds:
    encloser = Encloser(function.program)
    groups = (slice(0, 1), slice(1, 1 + m), slice(1, None))

    def bounds_on(part: Box) -> list[End]:
        ranges, jacobian, _ = encloser(part)
        slopes = (max(sum(map(magnitude, row[group]), ZERO) for row in jacobian) for group in groups)
        return [max(map(magnitude, ranges)), *slopes]

    size, *slopes = suprema_of(bounds_on, box, useful_axes(function, m), halvings)
    # A jump on a set of measure zero counts too, as a node of the network may lie there.
    if INF in slopes and is_shown_continuous(original.program, box, Budget()):
        slopes = [_measured_slope(original, box, range(len(box))[group]) for group in groups]
    return LipschitzBounds(size, slopes[0], slopes[1], slopes[2])


def _measured_slope(function: Composition, box: Box, group: range) -> End:
    """A Lipschitz constant in a group of inputs, from `ec.lipschitz`, which copes with branches that meet.

    That takes all the inputs, so the others are stretched until their slopes hardly count.
    """
    scales = [ONE if index in group else 1 / STRETCH for index in range(len(box))]
    shrink = AffineMap.from_rows(len(box), [{index: scale} for index, scale in enumerate(scales)], [ZERO] * len(box))
    stretched = [(low / scale, high / scale) for (low, high), scale in zip(box, scales, strict=True)]
    bound = lipschitz(function @ Composition.from_factors([Layer(shrink)]), stretched, tolerance="1/4").upper
    return short_above(rational(bound), 12) if bound.is_Rational else INF


def second_derivative_bound(datum: Composition, field: Composition, box: Box, speed: mpq) -> mpq | None:
    """A bound on the second derivative of s ↦ datum(s, z(s), y), where z′ is the field; None if it may have a kink."""
    if datum.input_size > MAX_HESSIAN_INPUTS:
        return None
    velocity = [ONE, *[speed] * field.output_size]
    _, jacobian, hessians = enclose(datum.program, box, 2)
    field_jacobian = jacobian if datum is field else enclose(field.program, box).jacobian

    def along(row: Sequence[Interval], weights: Sequence[End]) -> End:
        return _weighted([magnitude(entry) for entry in row[: len(weights)]], weights)

    acceleration = [ZERO, *(along(row, velocity) for row in field_jacobian)]
    bound = max(
        along(gradient, acceleration) + _weighted([along(row, velocity) for row in hessian[: len(velocity)]], velocity)
        for gradient, hessian in zip(jacobian, hessians, strict=True)
    )
    return None if bound == INF else short_above(bound, 12)


def _weighted(sizes: Sequence[End], weights: Sequence[End]) -> End:
    return sum((size * weight for size, weight in zip(sizes, weights, strict=True) if size and weight), ZERO)
