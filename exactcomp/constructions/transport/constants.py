"""Rigorous bounds on the size and the slopes of the data, and on where the characteristics go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy
from gmpy2 import mpq

from exactcomp.constructions.implants.cells import short_above
from exactcomp.constructions.implants.circuit import Circuit, Sum, Times
from exactcomp.constructions.transport.periods import periods
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.components import components_of
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError
from exactcomp.core.factors import Layer, Lowered
from exactcomp.core.numbers import ONE, ZERO, rational, to_float, to_sympy
from exactcomp.core.program import Program
from exactcomp.engines.enclosure import Encloser, enclose
from exactcomp.engines.enclosure.boxes import halves, widest
from exactcomp.engines.enclosure.continuity import Continuity
from exactcomp.engines.enclosure.intervals import INF, End, Interval, is_bounded, magnitude
from exactcomp.engines.enclosure.tape import record
from exactcomp.measures.lipschitz import lipschitz

# How often a box is halved to tighten a bound, and how often while the bound is still infinite.
SLOPE_HALVINGS, SPEED_HALVINGS, MAX_HALVINGS = 48, 3, 256
MAX_GROWTH_STEPS = 300
STRETCH = mpq(2**16)
# A Hessian is enclosed in all the inputs, at a cost of their square.
MAX_HESSIAN_INPUTS = 260


@dataclass(frozen=True)
class Constants:
    """Upper bounds for the field, in the max-norm, for x in the `region`. One that is not shown finite is `oo`.

    `speed` is the paper's A and `lipschitz` its L, which for a field affine in y is A + `space_lipschitz`.
    """

    speed: sympy.Expr
    lipschitz: sympy.Expr
    space_lipschitz: sympy.Expr
    time_lipschitz: sympy.Expr
    region: tuple[tuple[sympy.Expr, sympy.Expr], ...]


class Rates(NamedTuple):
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
    reach = reachable(field, domain, 1)
    size, time, space, joint, jumps = rates(field, reach, m)
    time = INF if jumps else time
    joint = max(size, joint) if curved_parameters(field.program, m) else size + space
    speed, *slopes = (sympy.oo if bound == INF else to_sympy(bound) for bound in (size, joint, space, time))
    region = tuple((to_sympy(low), to_sympy(high)) for low, high in reach[1 : 1 + m])
    return Constants(speed, slopes[0], slopes[1], slopes[2], region)


def curved_parameters(program: Program, m: int) -> set[int]:
    """The inputs y that meet anything but a sum, or a product with a side that is free of y."""
    circuit, curved = Circuit.of(program), set[int]()
    parameters = [{index} if index > m else set() for index in range(program.input_size)]
    for rule, sources in circuit.operations:
        read = [parameters[source] for source in sources]
        parameters.append(set().union(*read))
        if not isinstance(rule, Sum) and (all(read) or not isinstance(rule, Times)):
            curved |= parameters[-1]
    return curved


def _axes(function: Composition, m: int) -> list[int]:
    """The inputs along which halving a box can tighten an enclosure."""
    used = frozenset[int]().union(*(component.variables for component in components_of(function.dag)))
    return sorted(used & {*range(1 + m), *curved_parameters(function.program, m)})


def _suprema(bounds_on: Callable[[Box], Sequence[End]], box: Box, axes: Sequence[int], halvings: int) -> list[End]:
    """Upper bounds on several quantities, which take turns to have their worst part of the box halved."""
    parts = {box: bounds_on(box)}
    for turn in range(MAX_HALVINGS):
        suprema = [max(column) for column in zip(*parts.values(), strict=True)]
        if turn >= halvings and INF not in suprema:
            break
        quantity = suprema.index(INF) if INF in suprema else turn % len(suprema)
        worst = max(parts, key=lambda part: parts[part][quantity])
        if (axis := widest(worst, box, axes)) is None:
            break
        del parts[worst]
        parts.update({half: bounds_on(half) for half in halves(worst, axis)})
    return [bound if bound == INF else short_above(bound, 12) for bound in suprema]


def rates(function: Composition, box: Box, m: int, original: Composition | None = None) -> Rates:
    """The function's rates or, if it has tables that jump, the slopes of the `original` that it stands for."""
    original = original or function
    whole = _rates(function, box, m, original, SLOPE_HALVINGS)
    if INF not in whole:
        return whole
    circuit = Circuit.of(function.program)
    parts = [
        (period, meant.circuit)
        for meant in periods(Circuit.of(original.program), box[0])
        for period in periods(circuit, meant.span)
    ]
    slopes, halvings = [ZERO] * 3, SLOPE_HALVINGS // len(parts)
    for (span, part), meant in parts:
        found = _rates(_as_function(part), (span, *box[1:]), m, _as_function(meant), halvings)
        slopes = list(map(max, slopes, (found.time, found.space, found.joint)))
        if INF in slopes:
            return whole
    return Rates(whole.size, slopes[0], slopes[1], slopes[2], len(parts) - 1)


def _as_function(circuit: Circuit) -> Composition:
    return Composition.from_factors([Lowered(circuit.program())])


def _rates(function: Composition, box: Box, m: int, original: Composition, halvings: int) -> Rates:
    encloser = Encloser(function.program)
    groups = (slice(0, 1), slice(1, 1 + m), slice(1, None))

    def bounds_on(part: Box) -> list[End]:
        ranges, jacobian, _ = encloser(part)
        slopes = (max(sum(map(magnitude, row[group]), ZERO) for row in jacobian) for group in groups)
        return [max(map(magnitude, ranges)), *slopes]

    size, *slopes = _suprema(bounds_on, box, _axes(function, m), halvings)
    if INF in slopes and _is_continuous(original.program, box):
        slopes = [_measured_slope(original, box, range(len(box))[group]) for group in groups]
    return Rates(size, slopes[0], slopes[1], slopes[2])


def _measured_slope(function: Composition, box: Box, group: range) -> End:
    """A Lipschitz constant in a group of inputs, from the measure, which copes with branches that meet.

    The measure takes all the inputs, so the others are stretched until their slopes hardly count.
    """
    scales = [ONE if index in group else 1 / STRETCH for index in range(len(box))]
    shrink = AffineMap.from_rows(len(box), [{index: scale} for index, scale in enumerate(scales)], [ZERO] * len(box))
    stretched = [(low / scale, high / scale) for (low, high), scale in zip(box, scales, strict=True)]
    bound = lipschitz(function @ Composition.from_factors([Layer(shrink)]), stretched, tolerance="1/4").upper
    return short_above(rational(bound), 12) if bound.is_Rational else INF


def _is_continuous(program: Program, box: Box) -> bool:
    """Whether it is shown to have no jump, not even on a set of measure zero: a node of the network may lie there."""
    continuity = Continuity(*record(program), box, everywhere=True)
    continuity.decide(Budget())
    return continuity.is_shown


def bend(datum: Composition, field: Composition, box: Box, speed: mpq) -> mpq | None:
    """A bound on the second derivative of s ↦ datum(s, z(s), y), where z′ is the field; None if it may have a kink."""
    if datum.input_size > MAX_HESSIAN_INPUTS:
        return None
    velocity = [ONE, *[speed] * field.output_size]
    _, jacobian, hessians = enclose(datum.program, box, 2)
    turning = jacobian if datum is field else enclose(field.program, box).jacobian

    def along(row: Sequence[Interval], weights: Sequence[End]) -> End:
        return _weighted([magnitude(entry) for entry in row[: len(weights)]], weights)

    acceleration = [ZERO, *(along(row, velocity) for row in turning)]
    bound = max(
        along(gradient, acceleration) + _weighted([along(row, velocity) for row in hessian[: len(velocity)]], velocity)
        for gradient, hessian in zip(jacobian, hessians, strict=True)
    )
    return None if bound == INF else short_above(bound, 12)


def _weighted(sizes: Sequence[End], weights: Sequence[End]) -> End:
    return sum((size * weight for size, weight in zip(sizes, weights, strict=True) if size and weight), ZERO)


def reachable(field: Composition, domain: Box, direction: int) -> Box:
    """The domain widened in x to hold every characteristic that starts in it, forward (1) or backward (−1) in time.

    Each face moves out at the greatest outward speed in a slab beyond it, for as long as none can cross its slab.
    It stays if the field is Lipschitz in the slab and nowhere points outward on the face itself.
    """
    m, horizon = field.output_size, domain[0][1]
    encloser, axes = Encloser(field.program), _axes(field, m)
    box, elapsed, thickness = list(domain), ZERO, mpq(1, 8)

    def speed(outer: Box, axis: int, side: int) -> End:
        face, beyond = box[axis][side > 0], outer[axis][side > 0]
        on_face, slab = ((*outer[:axis], (min(face, x), max(face, x)), *outer[axis + 1 :]) for x in (face, beyond))

        def outward(part: Box) -> list[End]:
            low, high = encloser(part, 0).ranges[axis - 1]
            return [max(ZERO, high if side * direction > 0 else -low)]

        if outward(on_face) == [0] and is_bounded(encloser(slab).jacobian[axis - 1][axis]):
            return ZERO
        return _suprema(outward, slab, axes, SPEED_HALVINGS)[0]

    for _ in range(MAX_GROWTH_STEPS):
        widths = [high - low for low, high in box[1 : 1 + m]]
        margins = {axis: thickness * max(width, max(widths) / 64 or ONE) for axis, width in enumerate(widths, 1)}
        outer = tuple((low - margins.get(i, 0), high + margins.get(i, 0)) for i, (low, high) in enumerate(box))
        speeds = {axis: (speed(outer, axis, -1), speed(outer, axis, 1)) for axis in margins}
        if any(INF in pair for pair in speeds.values()):
            thickness /= 4
            if thickness < mpq(1, 2**16):
                break
            continue
        duration = min([horizon - elapsed, *(margins[axis] / max(pair) for axis, pair in speeds.items() if any(pair))])
        for axis, (down, up) in speeds.items():
            box[axis] = -_moved(-box[axis][0], down * duration), _moved(box[axis][1], up * duration)
        if (elapsed := elapsed + duration) == horizon:
            return tuple(box)
    region = " × ".join(f"[{to_float(low):.3g}, {to_float(high):.3g}]" for low, high in box[1 : 1 + m])
    raise InputError(
        f"cannot bound the characteristics beyond time {to_float(elapsed):.3g}, when they may fill {region}; expected "
        "a field that is defined around this region and grows at most linearly in x, or a shorter horizon"
    )


def _moved(face: mpq, distance: mpq) -> mpq:
    return face + short_above(distance, 8) if distance else face
