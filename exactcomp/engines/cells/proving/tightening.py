"""Bound tightening on a region. It gives the steps "flat" and "narrow" of a certificate."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from gmpy2 import mpfr, mpq

from exactcomp.certificates.function import Function
from exactcomp.certificates.region import AffineEnclosure, Fact, Multipliers, R, Region, number_in
from exactcomp.certificates.rows import is_affine
from exactcomp.core.budget import checked, checkpoint
from exactcomp.engines.cells.proving.exact import ExactSolver, SolvedRange
from exactcomp.engines.cells.proving.tuning import EXACT_WORK, MIN_SHRINKAGE

if TYPE_CHECKING:
    from exactcomp.engines.cells.proving.floats import FloatSolver

Step = list[Any]


class BoundTightener:
    """Solves the linear programs in rationals at first, and later in floats unless a region is too thin for them."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.exact = ExactSolver(function)
        self.work = 0
        self.floats: FloatSolver | None = None
        self.solver: ExactSolver | FloatSolver = self.exact
        self.depths: dict[int, int] = {}
        for number, unit in function.units.items():
            self.depths[number] = 1 + max((self.depths.get(key, 0) for key in unit.argument), default=0)

    def move_to(self, region: Region, *, exactly: bool = False) -> list[Step]:
        """Move to a region, and return the step that closes it if it has no interior. `exactly` rules out floats."""
        self.work += len(region.units) * (len(self.function.inputs) + 2) ** 2 * len(region.cuts)
        if self.work > EXACT_WORK and self.floats is None and self.function.is_continuous and self.function.is_bounded:
            from exactcomp.engines.cells.proving.floats import FloatSolver

            self.floats = FloatSolver(self.function)
        if self.floats and not exactly and self.floats.load(region.cuts):
            self.solver = self.floats
            return []
        self.solver = self.exact
        return [["flat", multipliers]] if (multipliers := self.exact.load(region.cuts)) else []

    def tightened(self, region: R) -> Iterator[tuple[R, list[Step]]]:
        """Tighten the bounds on the current region layer by layer, and yield each improved region with its steps.

        Steps are held back until one of them passes a breakpoint, so that the certificate has none that it does not
        use.
        """
        steps: list[Step] = []
        tested: set[int] = set()
        tightens_all = self.function.is_continuous and self.function.is_bounded
        while untested := [n for n in (region.units if tightens_all else splittable(region)) if n not in tested]:
            checkpoint()
            depth = min(map(self.depths.__getitem__, untested))
            tested.update(layer := [number for number in untested if self.depths[number] == depth])
            if claims := list(self._claims(region, layer, wants_ranges=tightens_all and len(layer) < len(untested))):
                steps.append(["narrow", *(claim for _, claim, _ in claims)])
                region = region.assuming([fact for fact, _, _ in claims])
                if any(is_knot for _, _, is_knot in claims):
                    yield region, steps
                    steps = []

    def _claims(self, region: Region, layer: Sequence[int], wants_ranges: bool) -> Iterator[tuple[Fact, Step, bool]]:
        """Each fact that is worth recording, its claim as JSON data, and whether its level is a breakpoint."""
        arguments = list(map(region.argument, checked(layer)))
        extents = self.solver.extents([argument.row for argument in arguments])
        for number, argument, extent in checked(zip(layer, arguments, extents, strict=True)):
            for side, text, is_knot in _levels(region, number, argument, extent, wants_ranges):
                level = number_in(text)
                multipliers = _rounded_multipliers(region, argument.beyond(side, level), extent.multipliers(side))
                if multipliers is not None:
                    yield (number, side, level), [number, ">=" if side > 0 else "<=", text, multipliers], is_knot


def splittable(region: Region) -> list[int]:
    """The tables whose argument is affine on the region."""
    return [n for n, unit in region.units.items() if is_affine(unit.argument) and not isinstance(unit.rule, dict)]


def _levels(
    region: Region, number: int, argument: AffineEnclosure, extent: SolvedRange, wants_ranges: bool
) -> Iterator[tuple[int, str, bool]]:
    """The new bounds on an argument, each as its side, its level as text, and whether that is a breakpoint.

    The level is the innermost breakpoint that the range has passed. Failing that, if `wants_ranges` because later
    layers can use it, it is a short decimal just outside a range that has shrunk by `MIN_SHRINKAGE`.
    """
    unit = region.units[number]
    _, error, scale = argument
    (knots, *_), first, last = region.pieces(unit)
    low = (extent.low - error) / scale
    high = (extent.high + error) / scale
    tolerance = mpq(extent.tolerance, scale)
    under = bisect_right(knots, low + tolerance, first, last)
    over = bisect_left(knots, high - tolerance, under, last)
    width = min(high, unit.high) - max(low, unit.low) if wants_ranges and under < over else 0
    if under > first:
        yield 1, str(knots[under - 1]), True
    elif width > 0 and low - unit.low > MIN_SHRINKAGE * width:
        yield 1, _short_decimal(low - width / 128, width / 256), False
    if over < last:
        yield -1, str(knots[over]), True
    elif width > 0 and unit.high - high > MIN_SHRINKAGE * width:
        yield -1, _short_decimal(high + width / 128, width / 256), False


def _short_decimal(number: mpq, tolerance: mpq) -> str:
    """A decimal within the tolerance of the number."""
    bits = int(abs(number) // tolerance).bit_length()
    return f"{mpfr(number, 64 + bits):.{2 + bits * 31 // 100}g}"


def _rounded_multipliers(region: Region, claim: AffineEnclosure, multipliers: dict[int, mpq]) -> Multipliers | None:
    """The multipliers with as few digits as still prove the claim, or None if they do not prove it.

    Where a bound is attained, the float multipliers fail and rounding them often gives the exact ones.
    """
    weights = {str(cut): w * region.cuts[cut].scale / claim.scale for cut, w in multipliers.items()}
    for digits in (3, 5, 10, None):
        texts = {cut: f"{mpfr(weight):.{digits}g}" if digits else str(weight) for cut, weight in weights.items()}
        if region.implies(region.cuts, texts, claim):
            return texts
    return None
