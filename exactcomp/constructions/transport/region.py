"""A box that holds the characteristics, and a bound on how fast two of them can diverge."""

from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.constructions.implants.rounding import short_above
from exactcomp.constructions.transport.bound import Stability, exp_above, root_above
from exactcomp.constructions.transport.suprema import suprema_of, useful_axes
from exactcomp.core.box import Box
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError
from exactcomp.core.numbers import ONE, ZERO, to_float
from exactcomp.engines.enclosure import Encloser, enclose
from exactcomp.intervals.rational import INF, End, is_bounded, magnitude

# Speeds are bounded for each face in each step, and so get fewer bisections than the logarithmic norm.
SPEED_HALVINGS = 3
LOG_NORM_HALVINGS = 12
# A step widens the box by up to an eighth, so a box that still grows after these is taken to blow up.
MAX_GROWTH_STEPS = 300


class ReachableSet(NamedTuple):
    """The domain widened in x to a `region` that holds every characteristic that starts in it.

    If they diverge far more slowly than the field's Lipschitz constant allows, `stability` says how slowly.
    """

    region: Box
    stability: Stability | None = None


def reachable_set(field: Composition, domain: Box, direction: int) -> ReachableSet:
    """Where the characteristics go, forward (1) or backward (−1) in time."""
    m = field.output_size
    horizon = domain[0][1]
    region = _bounding_box(field, domain, direction)

    def is_better(slope: End, log_norm: End) -> bool:
        """Whether the logarithmic norm gains more than the factor √m that is lost by using the 2-norm."""
        return bool(log_norm != INF and (slope - log_norm) * horizon > m.bit_length())

    slope, log_norm = _slope_and_log_norm(field, region, direction)
    if field.program.holes or not is_better(slope, log_norm):
        return ReachableSet(region)
    region = _within_ball(field, domain, region, log_norm)
    margin = min((high - low for low, high in region[1 : 1 + m] if low < high), default=ONE) / 16
    slope, _ = _slope_and_log_norm(field, region, direction)
    _, log_norm = _slope_and_log_norm(field, widened(region, m, margin), direction)
    return ReachableSet(region, Stability(log_norm, m, margin) if is_better(slope, log_norm) else None)


def widened(box: Box, m: int, margin: mpq) -> Box:
    """The box of (t, x, y) with a margin around x."""
    return (box[0], *((low - margin, high + margin) for low, high in box[1 : 1 + m]), *box[1 + m :])


def _slope_and_log_norm(field: Composition, box: Box, direction: int) -> list[End]:
    """Bounds on the Lipschitz constant in x, and on the logarithmic 2-norm of the Jacobian in x.

    The latter is the greatest eigenvalue of the symmetric part, which Gershgorin's discs bound.
    """
    m = field.output_size
    encloser = Encloser(field.program)
    if not all(is_bounded(entry) for row in encloser(box).jacobian for entry in row[1 : 1 + m]):
        return [INF, INF]

    def bounds_on(part: Box) -> list[End]:
        rows = [row[1 : 1 + m] for row in encloser(part).jacobian]

        def gershgorin_bound(i: int) -> End:
            sums = ((rows[i][j][0] + rows[j][i][0], rows[i][j][1] + rows[j][i][1]) for j in range(m) if j != i)
            return max(direction * end for end in rows[i][i]) + sum(map(magnitude, sums), ZERO) / 2

        return [max(sum(map(magnitude, row), ZERO) for row in rows), max(map(gershgorin_bound, range(m)))]

    return suprema_of(bounds_on, box, useful_axes(field, m), LOG_NORM_HALVINGS)


def _within_ball(field: Composition, domain: Box, region: Box, log_norm: mpq) -> Box:
    """The region cut down to a ball around the box's centre c, by |z − c|′ ≤ log_norm·|z − c| + |a(t, c, y)|."""
    m = field.output_size
    horizon = domain[0][1]
    centre = [(low + high) / 2 for low, high in domain[1 : 1 + m]]
    speeds = enclose(field.program, (domain[0], *((x, x) for x in centre), *domain[1 + m :]), 0).ranges
    if not all(map(is_bounded, speeds)):
        return region
    start = root_above(sum(((high - low) / 2) ** 2 for low, high in domain[1 : 1 + m]))
    drift = root_above(sum(magnitude(speed) ** 2 for speed in speeds))
    if log_norm < 0:
        radius = max(start, min(start + drift * horizon, drift / -log_norm))
    elif (growth := exp_above(log_norm * horizon)) != INF:
        radius = growth * (start + drift * horizon)
    else:
        return region
    sides = zip(region[1:], centre, strict=False)
    return (region[0], *((max(low, x - radius), min(high, x + radius)) for (low, high), x in sides), *region[1 + m :])


def _bounding_box(field: Composition, domain: Box, direction: int) -> Box:
    """The domain widened in x to hold the characteristics, from the speeds alone.

    Each face moves out at the greatest outward speed in a slab beyond it, for as long as none can cross its slab.
    It stays if the field is Lipschitz in the slab and nowhere points outward on the face itself.
    """
    m = field.output_size
    horizon = domain[0][1]
    encloser = Encloser(field.program)
    axes = useful_axes(field, m)
    box = list(domain)
    elapsed = ZERO
    thickness = mpq(1, 8)

    def speed(outer: Box, axis: int, side: int) -> End:
        face = box[axis][side > 0]
        beyond = outer[axis][side > 0]
        on_face, slab = ((*outer[:axis], (min(face, x), max(face, x)), *outer[axis + 1 :]) for x in (face, beyond))

        def outward(part: Box) -> list[End]:
            low, high = encloser(part, 0).ranges[axis - 1]
            return [max(ZERO, high if side * direction > 0 else -low)]

        if outward(on_face) == [0] and is_bounded(encloser(slab).jacobian[axis - 1][axis]):
            return ZERO
        return suprema_of(outward, slab, axes, SPEED_HALVINGS)[0]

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
            box[axis] = -_advanced(-box[axis][0], down * duration), _advanced(box[axis][1], up * duration)
        if (elapsed := elapsed + duration) == horizon:
            return tuple(box)
    region = " × ".join(f"[{to_float(low):.3g}, {to_float(high):.3g}]" for low, high in box[1 : 1 + m])
    raise InputError(
        f"cannot bound the characteristics beyond time {to_float(elapsed):.3g}, when they may fill {region}; expected "
        "a field that is defined around this region and grows at most linearly in x, or a shorter horizon"
    )


def _advanced(face: mpq, distance: mpq) -> mpq:
    return face + short_above(distance, 8) if distance else face
