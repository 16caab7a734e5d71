"""The steps that say what is known on a region: that it is flat, or that some arguments stay in narrower ranges."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from gmpy2 import mpfr, mpq

from exactcomp.certificates.function import Function
from exactcomp.certificates.region import Enclosure, Fact, Multipliers, R, Region, number_in
from exactcomp.certificates.rows import is_affine
from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.engines.cells.proving.exact import ExactSolver, Extent

if TYPE_CHECKING:
    from exactcomp.engines.cells.proving.floats import FloatSolver

Step = list[Any]
EXACT_WORK = 50_000
"""After about this many operations of linear programs in rationals, loading the compiled ones pays."""
WORTHWHILE = mpq(1, 8)
"""The share of a range that a claim must cut off if it decides no kink."""


class Narrower:
    """Finds those steps with linear programs: in floats once there are many, except on regions too thin for them."""

    def __init__(self, function: Function, budget: Budget) -> None:
        self.function = function
        self.budget = budget
        self.exact = ExactSolver(function)
        self.work = 0
        self.floats: FloatSolver | None = None
        self.solver: ExactSolver | FloatSolver = self.exact
        self.depths: dict[int, int] = {}
        for number, unit in function.units.items():
            self.depths[number] = 1 + max((self.depths.get(key, 0) for key in unit.argument), default=0)

    def flatness(self, region: Region, *, exactly: bool = False) -> list[Step]:
        """Move to a region, and return a step that closes it if it has no interior."""
        self.work += len(region.units) * (len(self.function.inputs) + 2) ** 2 * len(region.cuts)
        if self.work > EXACT_WORK and self.floats is None and self.function.is_continuous:
            from exactcomp.engines.cells.proving.floats import FloatSolver

            self.floats = FloatSolver(self.function)
        if self.floats and not exactly and self.floats.load(region.cuts):
            self.solver = self.floats
            return []
        self.solver = self.exact
        return [["flat", multipliers]] if (multipliers := self.exact.load(region.cuts)) else []

    def narrowed(self, region: R) -> Iterator[tuple[R, list[Step]]]:
        """Ever better knowledge of the region moved to, with its steps. Ranges are told once they decide a kink."""
        steps: list[Step] = []
        tested: set[int] = set()
        ahead = self.function.is_continuous
        while untested := [n for n in (region.units if ahead else splittable(region)) if n not in tested]:
            checkpoint()
            depth = min(map(self.depths.__getitem__, untested))
            tested.update(layer := [number for number in untested if self.depths[number] == depth])
            if claims := list(self._claims(region, layer, wants_ranges=ahead and len(layer) < len(untested))):
                steps.append(["narrow", *(claim for _, claim, _ in claims)])
                region = region.assuming([fact for fact, _, _ in claims])
                if any(is_knot for _, _, is_knot in claims):
                    yield region, steps
                    steps = []

    def _claims(self, region: Region, layer: Sequence[int], wants_ranges: bool) -> Iterator[tuple[Fact, Step, bool]]:
        """Each fact that is worth telling, the same as JSON data, and whether its level is a knot."""
        arguments = list(map(region.argument, checked(layer)))
        extents = self.solver.extents([argument.row for argument in arguments])
        for number, argument, extent in checked(zip(layer, arguments, extents, strict=True)):
            for side, text, is_knot in _levels(region, number, argument, extent, wants_ranges):
                level = number_in(text)
                multipliers = _shortest(region, argument.beyond(side, level), extent.multipliers(side))
                if multipliers is not None:
                    yield (number, side, level), [number, ">=" if side > 0 else "<=", text, multipliers], is_knot


def splittable(region: Region) -> list[int]:
    """The tables whose argument is affine on the region."""
    return [n for n, unit in region.units.items() if is_affine(unit.argument) and not isinstance(unit.rule, dict)]


def _levels(
    region: Region, number: int, argument: Enclosure, extent: Extent, wants_ranges: bool
) -> Iterator[tuple[int, str, bool]]:
    """For each side of an argument's range, the last knot that it has passed, or else a level if it has moved far."""
    unit = region.units[number]
    _, error, scale = argument
    (knots, *_), first, last = region.pieces(unit)
    low = (extent.low - error) / scale
    high = (extent.high + error) / scale
    doubt = mpq(extent.doubt, scale)
    under = bisect_right(knots, low + doubt, first, last)
    over = bisect_left(knots, high - doubt, under, last)
    width = min(high, unit.high) - max(low, unit.low) if wants_ranges and under < over else 0
    if under > first:
        yield 1, str(knots[under - 1]), True
    elif width > 0 and low - unit.low > WORTHWHILE * width:
        yield 1, _short(low - width / 128, width / 256), False
    if over < last:
        yield -1, str(knots[over]), True
    elif width > 0 and unit.high - high > WORTHWHILE * width:
        yield -1, _short(high + width / 128, width / 256), False


def _short(number: mpq, tolerance: mpq) -> str:
    """A decimal within the tolerance of the number."""
    bits = int(abs(number) // tolerance).bit_length()
    return f"{mpfr(number, 64 + bits):.{2 + bits * 31 // 100}g}"


def _shortest(region: Region, claim: Enclosure, multipliers: dict[int, mpq]) -> Multipliers | None:
    """The multipliers with few digits, if that proves the claim; rounding also finds the exact ones of a tie."""
    weights = {str(cut): w * region.cuts[cut].scale / claim.scale for cut, w in multipliers.items()}
    for digits in (3, 5, 10, None):
        texts = {cut: f"{mpfr(weight):.{digits}g}" if digits else str(weight) for cut, weight in weights.items()}
        if region.implies(region.cuts, texts, claim):
            return texts
    return None
