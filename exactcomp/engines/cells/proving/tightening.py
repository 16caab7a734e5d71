"""Bound tightening on a region, in rationals. It gives the steps "flat" and "narrow" of a certificate.

The step "flat" closes a region that has no interior. The step "narrow" lists *claims*: that a unit's argument is at
least (side 1) or at most (side −1) some level, with the Farkas multipliers that prove it. The checker encloses each
argument by an affine row and an error, and that row is minimized and maximized here. A claim that passes a breakpoint
rules out pieces of the table. One that passes none still tightens the unit's relaxation, and with it the enclosures in
later layers.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from gmpy2 import mpfr, mpq

from exactcomp.certificates.function import Function
from exactcomp.certificates.region import AffineEnclosure, Fact, R, Region, number_in
from exactcomp.certificates.rows import is_affine
from exactcomp.core.budget import checked, checkpoint
from exactcomp.engines.cells.compiled.tuning import MIN_SHRINKAGE
from exactcomp.engines.cells.proving.exact import ExactSolver

Step = list[Any]


class BoundTightener:
    """Finds the claims about one region at a time."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.solver = ExactSolver(function)
        self.depths: dict[int, int] = {}
        for number, unit in function.units.items():
            self.depths[number] = 1 + max((self.depths.get(key, 0) for key in unit.argument), default=0)

    def move_to(self, region: Region) -> list[Step]:
        """Move to a region, and return the step that closes it if it has no interior."""
        return [["flat", multipliers]] if (multipliers := self.solver.load(region.cuts)) else []

    def one_sided(self, region: Region, number: int, side: int, level: str) -> Step:
        """The step for an affine argument that is known to stay on one side of a level."""
        self.solver.load(region.cuts)
        argument = region.argument(number)
        _, multipliers = self.solver.least(argument.row, side)
        return ["narrow", _claim(region, number, argument, side, level, multipliers)]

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
        for number in checked(layer):
            argument = region.argument(number)
            ends = {side: self.solver.least(argument.row, side) for side in (1, -1)}
            low, high = (side * (end - argument.error) / argument.scale for side, (end, _) in ends.items())
            for side, text, is_knot in _levels(region, number, low, high, wants_ranges):
                yield (
                    (number, side, number_in(text)),
                    _claim(region, number, argument, side, text, ends[side][1]),
                    is_knot,
                )


def splittable(region: Region) -> list[int]:
    """The tables whose argument is affine on the region."""
    return [n for n, unit in region.units.items() if is_affine(unit.argument) and not isinstance(unit.rule, dict)]


def _levels(region: Region, number: int, low: mpq, high: mpq, wants_ranges: bool) -> Iterator[tuple[int, str, bool]]:
    """The new bounds on an argument, each as its side, its level as text, and whether that is a breakpoint.

    The level is the innermost breakpoint that the range has passed. Failing that, if `wants_ranges` because later
    layers can use it, it is a short decimal just outside a range that has shrunk by `MIN_SHRINKAGE`.
    """
    unit = region.units[number]
    (knots, *_), first, last = region.pieces(unit)
    under = bisect_right(knots, low, first, last)
    over = bisect_left(knots, high, under, last)
    width = min(high, unit.high) - max(low, unit.low) if wants_ranges and under < over else 0
    if under > first:
        yield 1, str(knots[under - 1]), True
    elif width > 0 and low - unit.low > mpq(MIN_SHRINKAGE) * width:
        yield 1, _short_decimal(low - width / 128, width / 256), False
    if over < last:
        yield -1, str(knots[over]), True
    elif width > 0 and unit.high - high > mpq(MIN_SHRINKAGE) * width:
        yield -1, _short_decimal(high + width / 128, width / 256), False


def _short_decimal(number: mpq, tolerance: mpq) -> str:
    """A decimal within the tolerance of the number."""
    bits = int(abs(number) // tolerance).bit_length()
    return f"{mpfr(number, 64 + bits):.{2 + bits * 31 // 100}g}"


def _claim(
    region: Region, number: int, argument: AffineEnclosure, side: int, level: str, multipliers: dict[int, mpq]
) -> Step:
    """A claim as JSON data, with as few digits in its multipliers as still prove it."""
    claim = argument.beyond(side, number_in(level))
    weights = {str(cut): w * region.cuts[cut].scale / claim.scale for cut, w in multipliers.items()}
    rounded = ({cut: f"{mpfr(weight):.{digits}g}" for cut, weight in weights.items()} for digits in (3, 5, 10))
    proofs = (texts for texts in rounded if region.implies(region.cuts, texts, claim))
    return [number, ">=" if side > 0 else "<=", level, next(proofs, {cut: str(w) for cut, w in weights.items()})]
