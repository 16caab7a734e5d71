"""Regions in floats, which get the steps of a Lipschitz certificate without the checker's rational arithmetic.

The kernels follow the checker's own bounds, with a margin for rounding, so it accepts what they write. Where they
cannot tell, as at a tie, the steps so far are replayed in rationals. A mistake here can only get a proof rejected.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.certificates.network import Network
from exactcomp.certificates.region import SIDES, number_in
from exactcomp.certificates.rows import CONSTANT, Row
from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.engines.cells.compiled.arrays import KINDS, LARGEST, SMALLEST, TINY, Ints, Simplex, float_below
from exactcomp.engines.cells.proving import float_claims
from exactcomp.engines.cells.proving.float_claims import Layout, tighten
from exactcomp.engines.cells.proving.float_jacobian import HIGH, SCORE, bound_gradient
from exactcomp.engines.cells.proving.floats import empty_simplex
from exactcomp.engines.cells.proving.tightening import Step
from exactcomp.engines.cells.proving.tuning import MAX_CUTS

CUT_NAMES = np.array(list(map(str, range(MAX_CUTS))), object)
DIGIT_FORMATS = np.array([f".{digits}g" for digits in range(18)], object)


class RegionOutcome(NamedTuple):
    """A bound that the checker accepts, and the place of the unit to split, or None if the region is closed."""

    estimate: float
    place: int | None


class FloatNetwork:
    """The units of an exact region in floats, which its parts share. It `is_usable` if floats hold its numbers.

    It shares the simplex of an `other` one for the same function.
    """

    def __init__(self, region: Network, depths: dict[int, int], other: "FloatNetwork | None") -> None:
        self.region = region
        self.depths = depths
        self.numbers = sorted(region.units, key=depths.__getitem__)
        function = region.function
        self.size = size = len(function.inputs)
        self.columns = {key: column for column, key in enumerate([*function.inputs, CONSTANT, *self.numbers])}
        count = len(self.numbers)
        units = [region.units[number] for number in self.numbers]
        scales = [region.scales[number] for number in self.numbers]
        rows = [(unit.argument, inner) for unit, (inner, _) in zip(units, scales, strict=True)]
        weights = self._matrix([*rows, *((row, region.scale) for row in region.outputs)])
        self.knots: list[mpq] = []
        pieces: list[tuple[mpq, mpq, mpq]] = []
        spans = []
        for unit in checked(units, 16):
            (knots, slopes, offsets, _), first, last = region.pieces(unit)
            spans.append((len(pieces), len(pieces) + last - first))
            self.knots += [*knots[first:last], 0]
            pieces += zip(slopes[first : last + 1], offsets[first : last + 1], self.knots[len(pieces) :], strict=True)
        ends = (function.box[key] for key in function.inputs)
        box = _floats([(mpq(low + high, 2), mpq(high - low, 2)) for low, high in ends])
        deepest = depths[self.numbers[-1]]
        traits = [
            (to_float(mpq(outer, inner)), to_float(mpq(1, outer)), depths[number] < deepest)
            for number, (inner, outer) in zip(self.numbers, scales, strict=True)
        ]
        tables = _floats(pieces)
        ranges = _floats([(unit.low, unit.high) for unit in units])
        self.is_usable = all(abs(part).max() < LARGEST for part in (weights, tables, box, ranges)) and not any(
            (abs(part) == SMALLEST).any() for part in (tables, box)
        )
        room = 2 * count * min(size, MAX_CUTS)
        self.layout = Layout(
            weights=weights,
            tables=tables,
            traits=np.array(traits),
            box=box,
            rows=np.zeros_like(weights),
            forms=np.zeros((count, size + 2)),
            lines=np.zeros((len(weights), float_claims.SPLIT + 1)),
            unstable=np.zeros(count, np.int64),
            spare=np.zeros(len(self.columns)),
            claims=np.zeros((2 * count, 4), np.int64),
            levels=np.zeros((2 * count, 2)),
            multipliers=np.empty(room),
            labels=np.empty((room, 2), np.int64),
        )
        self.eps = (2 * size + len(function.units) + MAX_CUTS) * 2.0**-50
        self.simplex: Simplex = other.simplex if other else empty_simplex(size, self.eps)
        self.loaded: Floats = other.loaded if other else np.zeros((MAX_CUTS + 1, size + 3))
        self.spans = np.array(spans, np.int64)
        self.ranges = ranges

    def _matrix(self, rows: Sequence[tuple[Row, mpq]]) -> Floats:
        """Rows with their scales, as floats without them. Units of other blocks are left out."""
        matrix = np.zeros((len(rows), len(self.columns)))
        scales = self.region.scales
        for line, (row, scale) in checked(zip(matrix, rows, strict=True), 8):
            keys = [key for key in row if key in self.columns]
            floats = [to_float(mpq(row[key] * scales[key][1] if key >= 0 else row[key], scale)) for key in keys]
            line[[self.columns[key] for key in keys]] = [weight or 1e-300 for weight in floats]  # 0 means "not read"
        return matrix

    def whole(self) -> "FloatRegion":
        """The exact region itself."""
        centre, radius = self.layout.box.T
        rows = self._matrix([(cut.row, cut.scale) for cut in self.region.cuts])
        slopes = rows[:, : self.size]
        constants = rows[:, self.size]
        with np.errstate(all="ignore"):  # the kernel refuses a cut that overflowed
            errors = self.eps * (abs(slopes) @ (abs(centre) + radius) + abs(constants)) + TINY
            cuts = np.column_stack([slopes * radius, slopes @ centre + constants, errors])
        return FloatRegion(self, np.ascontiguousarray(cuts), self.spans.copy(), self.ranges.copy(), exact=self.region)


def _floats(rows: Sequence[Sequence[mpq]]) -> Floats:
    """The numbers as floats. Those that are tiny but not 0 become ±`SMALLEST`."""
    floats = [[to_float(number) for number in row] for row in rows]
    is_tiny = (abs(np.array(floats)) < SMALLEST) & np.array([list(map(bool, row)) for row in rows])
    return np.where(is_tiny, np.copysign(SMALLEST, floats), floats)


@dataclass(eq=False)
class FloatRegion:
    """A region in floats. Without its `steps` it is `exact`, or else the half with the index `side` of its `parent`."""

    network: FloatNetwork
    cuts: Floats
    spans: Ints
    ranges: Floats
    parent: "FloatRegion | None" = None
    side: int = 0
    exact: Network | None = None
    steps: Sequence[Step] = ()
    split: Step = field(default_factory=list)
    exact_halves: Sequence[Network] = ()

    def visit(self, outputs: Sequence[int], inputs: Sequence[int], norm: str, bound: mpq) -> RegionOutcome | None:
        """Tighten the region, which sets its `steps`, and bound a block of the Jacobian. None if floats cannot."""
        network = self.network
        if len(self.cuts) >= MAX_CUTS:
            return None
        state = self.cuts, self.spans, self.ranges
        claims, unstable = tighten(network.layout, network.simplex, network.loaded, *state)
        if unstable < 0:
            return None
        self.steps = _steps(network, claims) if claims else []
        return _verdict(network, unstable, outputs, inputs, norm, float_below(bound))

    def halves(self, place: int) -> list["FloatRegion"]:
        """The parts below and above the middle breakpoint of a unit, straight after `visit`. This sets `split`."""
        network = self.network
        knot = int(self.spans[place].sum()) // 2
        level = network.layout.tables[knot, 2]
        self.split = ["split", network.numbers[place], str(network.knots[knot])]
        halves = []
        for side, sign in enumerate((-1, 1)):
            cuts = np.concatenate([self.cuts, network.layout.forms[place : place + 1]])
            cuts[-1, -2] -= level
            cuts[-1, :-1] *= sign
            half = FloatRegion(network, cuts, self.spans.copy(), self.ranges.copy(), self, side)
            half.spans[place, 1 - side] = knot + side
            half.ranges[place, 1 - side] = level
            halves.append(half)
        return halves

    def in_rationals(self) -> Network:
        """The checker's region after the steps. Its ancestors keep theirs, since ties come in clusters."""
        if (region := self.exact) is None:
            assert self.parent is not None
            if not self.parent.exact_halves:
                _, unit, level = self.parent.split
                self.parent.exact_halves = self.parent.in_rationals().halves(unit, number_in(level))
            region = self.parent.exact_halves[self.side]
        facts = [(unit, SIDES[side], number_in(level)) for _, *claims in self.steps for unit, side, level, _ in claims]
        return region.assuming(facts) if facts else region


def _steps(network: FloatNetwork, count: int) -> list[Step]:
    """The kernel's claims as JSON data, with a step for each layer."""
    layout = network.layout
    total = layout.claims[count - 1, float_claims.STOP]
    names = CUT_NAMES[layout.labels[:total, 0]].tolist()
    texts = list(map(format, layout.multipliers[:total].tolist(), DIGIT_FORMATS[layout.labels[:total, 1]].tolist()))
    claims: list[Step] = []
    start = 0
    levels = layout.levels[:count, 0].tolist()
    for (place, end, knot, stop), level in zip(layout.claims[:count].tolist(), levels, strict=True):
        text = f"{level:.14g}" if knot < 0 else str(network.knots[knot])
        multipliers = dict(zip(names[start:stop], texts[start:stop], strict=True))
        claims.append([network.numbers[place], "<=" if end else ">=", text, multipliers])
        start = stop
    return [["narrow", *layer] for _, layer in groupby(claims, lambda claim: network.depths[claim[0]])]


def _verdict(
    network: FloatNetwork, count: int, outputs: Sequence[int], inputs: Sequence[int], norm: str, limit: float
) -> RegionOutcome | None:
    """As `is_within` and the choice of a unit, from what the kernel left for that many unstable units."""
    layout = network.layout
    size = network.size
    units = layout.unstable[:count]
    lines = layout.lines[units]
    slopes = np.empty((count, 3))
    slopes[:, :2] = lines[:, float_claims.MIN_SLOPE : float_claims.MAX_SLOPE + 1]
    slopes[:, 2] = layout.traits[units, float_claims.GRAIN]
    work = np.zeros((SCORE + 1, size + 1 + count))
    ends = np.empty((len(outputs), 2, size))
    errors = 0.0
    for output, found in zip(outputs, ends, strict=True):
        place = len(network.numbers) + output
        row = layout.rows[place, : size + 1 + count]
        if len(inputs) < size:
            row[np.setdiff1d(range(size), [network.columns[key] for key in inputs])] = 0
        errors += (error := network.eps * float(layout.lines[place, float_claims.STEEPNESS]) + TINY)
        bound = partial(bound_gradient, layout.rows, units, slopes, row, work, KINDS[norm])
        estimate, best = bound(limit if len(outputs) == 1 else -1.0, error)
        found[:] = work[: HIGH + 1, :size]
    if len(outputs) > 1:
        hopeful, estimate, best = _matrix_bounds(ends, norm, 4 * errors, to_float(mpq(1, network.region.scale)))
    if min(estimate, best) <= limit:
        return RegionOutcome(estimate, None)
    if len(outputs) == 1:
        hopeful = min(bound(limit, -error))
    # At a tie the checker may close the region, and splitting on could take exponentially many steps.
    if hopeful <= limit or not count or not estimate < inf:
        return None
    scores = work[SCORE, size + 1 :] * (lines[:, float_claims.SPLIT] != float_claims.NONAFFINE)
    chosen = scores.argmax()
    is_clear = scores[chosen] > 0 and lines[chosen, float_claims.SPLIT] == float_claims.CROSSES
    return RegionOutcome(estimate, int(units[chosen])) if is_clear else None


def _matrix_bounds(ends: Floats, norm: str, error: float, grain: float) -> tuple[float, float, float]:
    """For the intervals of several outputs: the least bound that the checker may get, and those of `bound_gradient`.

    The checker rounds square roots to multiples of the grain.
    """
    sizes = abs(ends).max(axis=1)
    if norm == "1":
        plain = float(sizes.sum(axis=0).max())
        return plain - error, plain + error, plain + error
    plain, middle = np.linalg.svd([sizes, (ends[:, 0] + ends[:, 1]) / 2], compute_uv=False)[:, 0].tolist()
    centred = middle + float(np.linalg.norm(ends[:, 1] - ends[:, 0])) / 2
    estimate = sqrt((sizes**2).sum()) + error
    return max(min(plain, centred) - error, 0) ** 2, estimate**2, (min(plain, centred + grain) + error) ** 2
