"""Bounds on the norms of a chain of factors, each on its own box, and on the Lipschitz constants of its tails."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.core.composition import Composition
from exactcomp.core.domain import Domain
from exactcomp.core.errors import InputError
from exactcomp.core.factors import Factor
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.intervals.rational import INF, WHOLE_LINE, Interval, is_bounded, product, rounding
from exactcomp.measures.every_point import slope_everywhere
from exactcomp.measures.factor_bounds import ComponentBounds, FactorMeasurer, chain_lipschitz, share_of

UNKNOWN = ComponentBounds(WHOLE_LINE, WHOLE_LINE, (ZERO, INF))
# The factors' errors add up along the chain, so each is measured this much more finely than the result.
FINER = 64


class BoxBounds(NamedTuple):
    """A box whose ends may be irrational: it holds `inner` and lies in `outer`. None where no such box is known.

    The first factor's domain is known exactly, and need not be a box.
    """

    inner: Box | Domain | None
    outer: Box | Domain | None


class Chain:
    """Factor j lives on `domains[j]`, and the next domain is the least box that holds its values there.

    `tails[j]` bounds the Lipschitz constant of the factors from j on: at first by their product, then by `refine`.
    """

    def __init__(self, factors: list[Factor], box: Box | Domain, budget: Budget) -> None:
        self.factors = factors
        self.budget = budget
        self.domains = [BoxBounds(box, box)]
        self.components: list[list[ComponentBounds]] = []
        measurer = FactorMeasurer(replace(share_of(budget, 2), tolerance=budget.tolerance / FINER))
        for number, factor in enumerate(factors, 1):
            budget.report(f"factor {number} of {len(factors)}")
            found = self._measure(measurer, factor, number)
            inner = tuple((part.least[1], part.most[0]) for part in found)
            outer = tuple((part.least[0], part.most[1]) for part in found)
            self.components.append(found)
            self.domains.append(BoxBounds(*(_if_box(sides) for sides in (inner, outer))))
        self.slopes = [greatest(part.slope for part in found) for found in checked(self.components, 16)]
        self.tails: list[Interval] = [*[(ZERO, INF)] * (len(factors) - 1), self.slopes[-1], (ONE, ONE)]
        self._refined = {len(factors) - 1, len(factors)}
        self._is_exact = all(low == high for found in self.components for part in found for low, high in part)
        self._propagate(len(factors) - 1)

    def _measure(self, measurer: FactorMeasurer, factor: Factor, number: int) -> list[ComponentBounds]:
        """The inner box gives the lower bounds on ranges and slopes, and the outer box the upper ones."""
        inner, outer = self.domains[-1]
        within = without = [UNKNOWN] * factor.output_size
        try:
            within = within if inner is None else measurer.measure(factor, inner)
        except InputError as error:
            raise InputError(f"factor {number}, on the box that holds the values of the one before: {error}") from None
        with suppress(InputError):  # only rounding can have taken this box out of the factor's domain
            without = without if outer is None else measurer.measure(factor, outer)
        return [
            ComponentBounds(
                (big.least[0], small.least[1]), (small.most[0], big.most[1]), (small.slope[0], big.slope[1])
            )
            for small, big in zip(within, without, strict=True)
        ]

    def _propagate(self, start: int) -> None:
        """Tighten the other tails' bounds from those of one, by tails[j] ≤ slopes[j] · tails[j + 1]."""
        tails = self.tails
        shortened = (lambda interval: interval) if self._is_exact else rounding(80).shortened
        for j in range(start - 1, -1, -1):
            upper = shortened(product((ZERO, self.slopes[j][1]), (ZERO, tails[j + 1][1])))[1]
            if upper >= tails[j][1] and j in self._refined:
                break
            tails[j] = tails[j][0], min(upper, tails[j][1])
        for j in range(start, len(self.factors) - 1):
            if not 0 < self.slopes[j][1] < INF:
                break
            lower = tails[j][0] / self.slopes[j][1] if tails[j][0] < INF else INF
            if lower <= tails[j + 1][0]:
                break
            tails[j + 1] = shortened((lower, INF))[0], tails[j + 1][1]

    def is_open(self, j: int) -> bool:
        """Whether a tail has not been searched yet, and its bounds are further apart than the tolerance."""
        low, high = self.tails[j]
        return j not in self._refined and low < high and (self._is_exact or high > low * (1 + self.budget.tolerance))

    def refine(self, j: int, parts: int) -> None:
        """Search for the Lipschitz constant of one tail, for at most 1/`parts` of the time that is left."""
        self._refined.add(j)
        inner, outer = self.domains[j]
        found = dict[Box | Domain | None, Interval]()
        for box in {box for box in (inner, outer) if box is not None}:
            budget = share_of(self.budget, parts * (1 + (inner != outer)))
            try:
                found[box] = chain_lipschitz(self.factors[j:], box, replace(budget, tolerance=budget.tolerance / 2))
                if any(upper == INF for _, upper in self.slopes[j:]):  # else the tail is continuous
                    program = Composition.from_factors(self.factors[j:]).program
                    found[box] = slope_everywhere(program, box, found[box], budget)
            except InputError:
                if box == inner:
                    raise
        low = found.get(inner, UNKNOWN.slope)[0]
        high = found.get(outer, UNKNOWN.slope)[1]
        self.tails[j] = max(low, self.tails[j][0]), min(high, self.tails[j][1])
        self._propagate(j)

    def size(self, j: int) -> Interval:
        """The sup norm of factor j."""
        checkpoint()
        return greatest(side for part in self.components[j] for side in (part.most, (-part.least[1], -part.least[0])))


def greatest(intervals: Iterable[Interval]) -> Interval:
    """Bounds on the greatest of some numbers, of which one is not negative."""
    lows, highs = zip(*intervals, strict=True)
    return max(ZERO, *lows), max(highs)


def _if_box(sides: tuple[Interval, ...]) -> Box | None:
    return sides if all(is_bounded(side) and side[0] <= side[1] for side in sides) else None
