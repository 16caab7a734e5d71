"""What a segment carries of the passive values: for each monomial that will be needed, a polynomial in t.

For an integral this is the sum, over the pieces of the domain that the segment stands for, of each one's length times
the monomial. For an extremum it is the monomial on one such piece, and for a slope that divided by the piece's length.
So the three differ only in the power of the length, and a move acts linearly on each.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from itertools import groupby
from typing import Any, TypeAlias

from exactcomp.core.budget import Budget, checked
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.transfer.polynomials import (
    Monomial,
    Polynomial,
    Scalar,
    Univariate,
    composed,
    mean,
    multiple,
    plus,
    substituted,
    times,
)
from exactcomp.engines.transfer.schedule import Leg, Move, System, require_few
from exactcomp.engines.transfer.segments import Segments, Subsegment
from exactcomp.engines.transfer.tuning import MAX_LOOP_DEGREE

Load: TypeAlias = dict[Monomial, Univariate]
"""What one segment carries."""
State: TypeAlias = dict[Any, Load]
"""The load of each segment."""
Expansion: TypeAlias = dict[Monomial, Polynomial]
"""A monomial after a move: for each monomial before it, the coefficient as a polynomial in the new columns."""


def entries(loads: Iterable[tuple[Hashable, Load]]) -> dict[Hashable, Scalar]:
    """All the coefficients, as one sparse vector."""
    return {
        (key, monomial, power): coefficient
        for key, load in loads
        for monomial, polynomial in load.items()
        for power, coefficient in enumerate(polynomial)
    }


def value_on(load: Load, polynomial: Polynomial) -> Univariate:
    """What a load holds for a polynomial in the passive values."""
    return reduce(plus, (multiple(factor, load[monomial]) for monomial, factor in polynomial.items()), [])


class MomentCarrier:
    """Carries the monomials that the `goals` need after the last move, times a `power` of the length: 1, 0 or −1."""

    def __init__(
        self, system: System, legs: Sequence[Leg], goals: Iterable[Polynomial], power: int, budget: Budget
    ) -> None:
        self.segments = Segments(system.interval, budget)
        self.power = power
        self.expansions: dict[Move, dict[Monomial, Expansion]] = {}
        self._coefficients: dict[tuple[Move, int], dict[Monomial, list[tuple[Monomial, Univariate]]]] = {}
        monomials = {(), *(monomial for goal in goals for monomial in goal)}
        for is_loop, adjacent in groupby(reversed(legs), lambda leg: leg.is_loop):
            group = list(adjacent)
            limit = max(MAX_LOOP_DEGREE, *map(len, monomials))
            while True:
                before = set().union(*(self._expand(leg.moves, monomials) for leg in group))
                if not is_loop or before <= monomials:
                    break
                monomials |= before
                if max(map(len, monomials)) > limit:
                    raise LimitError("the iterated function multiplies its state by itself, so its degree has no bound")
            monomials = monomials if is_loop else before
        length = self._weighed(system.interval[1] - system.interval[0])
        self.first: Load = {
            monomial: [reduce(lambda total, weight: total * system.weights[weight.number].first, monomial, length)]
            for monomial in sorted(monomials)
        }

    def _expand(self, moves: Sequence[Move], monomials: set[Monomial]) -> set[Monomial]:
        """Make the moves give these monomials. Returns those that they need."""
        for move in checked(reversed(moves), 16):
            expansions = self.expansions[move] = {}
            for monomial in sorted(monomials):
                expansion: Expansion = {}
                for term, factor in substituted(monomial, move.updates).items():
                    # The columns come first in a monomial.
                    columns = sum(variable.kind == "column" for variable in term)
                    expansion.setdefault(term[columns:], {})[term[:columns]] = factor
                expansions[monomial] = expansion
            monomials = {old for expansion in expansions.values() for old in expansion}
            require_few(len(monomials))
        return monomials

    def _weighed(self, length: Scalar) -> Scalar:
        return length if self.power > 0 else ONE / length if self.power else ONE

    def restricted(self, load: Load, piece: Subsegment) -> Load:
        """The load of one piece, as polynomials in the t of its image."""
        if piece.is_reversed:
            time = [piece.start + piece.share, -piece.share]
        elif piece.start is ZERO and piece.share == 1:
            return load
        else:
            time = [piece.start, piece.share]
        weight = self._weighed(piece.share)
        return {monomial: multiple(weight, composed(polynomial, time)) for monomial, polynomial in load.items()}

    def updated(self, load: Load, move: Move, child: int) -> Load:
        """The load of a new segment once the move has updated the passive values."""
        if not move.updates:
            return load
        if (coefficients := self._coefficients.get((move, child))) is None:
            coefficients = self._coefficients[move, child] = self._coefficients_on(move, child)
        return {
            monomial: reduce(plus, (times(factor, load[old]) for old, factor in terms), [])
            for monomial, terms in coefficients.items()
        }

    def _coefficients_on(self, move: Move, child: int) -> dict[Monomial, list[tuple[Monomial, Univariate]]]:
        start, end = self.segments.known[child]

        def line(column: int) -> Univariate:
            change = end[column] - start[column]
            return [start[column], change] if change else [start[column]]

        def on_segment(polynomial: Polynomial) -> Univariate:
            terms = (reduce(times, (line(column.number) for column in term), [c]) for term, c in polynomial.items())
            return reduce(plus, terms, [])

        return {
            monomial: [(old, on_segment(factor)) for old, factor in expansion.items()]
            for monomial, expansion in self.expansions[move].items()
        }

    def advance(self, state: State, move: Move) -> State:
        """The loads after a move, added up where segments merge."""
        gathered: State = {}
        count = 0
        for number, load in state.items():
            pieces = self.segments.pieces(move, number)
            self.segments.require_room(count := count + len(pieces))
            for piece in checked(pieces, 16):
                part = self.restricted(load, piece)
                if (others := gathered.get(piece.child)) is not None:
                    part = {monomial: plus(others[monomial], polynomial) for monomial, polynomial in part.items()}
                gathered[piece.child] = part
        return {child: self.updated(load, move, child) for child, load in checked(gathered.items(), 16)}


def integrals_of(state: State, integrands: Sequence[Polynomial]) -> list[Scalar]:
    return [sum((mean(value_on(load, integrand)) for load in state.values()), ZERO) for integrand in integrands]
