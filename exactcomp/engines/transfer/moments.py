"""What a segment carries of the passive values: for each monomial that will be needed, a polynomial in t.

For an integral this is the sum, over the pieces of the domain that the segment stands for, of each one's length times
the monomial. For an extremum it is the monomial on one such piece, and for a slope that divided by the piece's length.
So the three differ only in the power of the length, and a move acts linearly on each.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, reduce
from itertools import groupby
from typing import Any, TypeAlias

from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells import polynomials as sparse
from exactcomp.engines.transfer.polynomials import (
    Monomial,
    Polynomial,
    Scalar,
    Univariate,
    composed,
    mean,
    multiple,
    plus,
    times,
)
from exactcomp.engines.transfer.recurrences import Unsolved
from exactcomp.engines.transfer.schedule import TOO_MANY_TERMS, Leg, Move, System, schedule
from exactcomp.engines.transfer.segments import Segments, Subsegment
from exactcomp.engines.transfer.tuning import MAX_LOOP_DEGREE, MAX_MONOMIALS

Load: TypeAlias = dict[Monomial, Univariate]
"""What one segment carries."""
State: TypeAlias = dict[Any, Load]
"""The load of each segment."""
Expansion: TypeAlias = dict[Monomial, Polynomial]
"""A monomial after a move: for each monomial before it, the coefficient as a polynomial in the new columns."""
UNBOUNDED_DEGREE = Unsolved("limit", "the iterated function multiplies its state by itself, so its degree has no bound")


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


def carrier_for(
    system: System, goals: Sequence[Polynomial], power: int, budget: Budget, *, is_linear: bool = False
) -> "MomentCarrier | Unsolved":
    """The carrier, if finitely many monomials and segments serve at every depth. See `schedule` for `is_linear`."""
    if isinstance(legs := schedule(system, is_linear=is_linear), Unsolved):
        return legs
    expansions: dict[Move, dict[Monomial, Expansion]] = {}
    monomials = {(), *(monomial for goal in goals for monomial in goal)}
    for is_loop, adjacent in groupby(reversed(legs), lambda leg: leg.is_loop):
        group = list(adjacent)
        limit = max(MAX_LOOP_DEGREE, *map(len, monomials))
        while True:
            before = set().union(*(_expand(leg.moves, monomials, expansions) for leg in group))
            if len(before) > MAX_MONOMIALS:
                return TOO_MANY_TERMS
            if not is_loop or before <= monomials:
                break
            monomials |= before
            if max(map(len, monomials)) > limit:
                return UNBOUNDED_DEGREE
        monomials = monomials if is_loop else before
    segments = Segments(system.interval, legs, budget)
    return segments.failure or MomentCarrier(system, legs, segments, expansions, sorted(monomials), power)


def _expand(
    moves: Sequence[Move], monomials: set[Monomial], expansions: dict[Move, dict[Monomial, Expansion]]
) -> set[Monomial]:
    """Record how the moves give these monomials. Returns those that they need, or any that are too many."""
    for move in checked(reversed(moves), 16):
        expansions[move] = {monomial: _expansion(monomial, move) for monomial in sorted(monomials)}
        monomials = {old for expansion in expansions[move].values() for old in expansion}
        if len(monomials) > MAX_MONOMIALS:
            break
    return monomials


def _expansion(monomial: Monomial, move: Move) -> Expansion:
    unchanged: Polynomial = {tuple(variable for variable in monomial if variable not in move.updates): ONE}
    updates = (move.updates[variable] for variable in monomial if variable in move.updates)
    expansion: Expansion = {}
    for term, factor in reduce(sparse.times, updates, unchanged).items():
        # The columns come first in a monomial.
        columns = sum(variable.kind == "column" for variable in term)
        expansion.setdefault(term[columns:], {})[term[:columns]] = factor
    return expansion


class MomentCarrier:
    """Carries some monomials, from the `first` load on, times a `power` of the length: 1, 0 or −1."""

    def __init__(
        self,
        system: System,
        legs: Sequence[Leg],
        segments: Segments,
        expansions: dict[Move, dict[Monomial, Expansion]],
        monomials: Sequence[Monomial],
        power: int,
    ) -> None:
        self.system = system
        self.legs = legs
        self.segments = segments
        self.expansions = expansions
        self.power = power
        self._coefficients: dict[tuple[Move, int], dict[Monomial, list[tuple[Monomial, Univariate]]]] = {}
        length = self._weighed(system.interval[1] - system.interval[0])
        self.first: Load = {
            monomial: [reduce(lambda total, weight: total * system.weights[weight.number].first, monomial, length)]
            for monomial in monomials
        }

    @cached_property
    def monomials_before(self) -> dict[Move, list[Monomial]]:
        """Those of a load that meets each move, in order."""
        moves = [move for leg in self.legs for move in leg.moves]
        after = [list(self.expansions[move]) for move in moves[:-1]]
        return dict(zip(moves, [list(self.first), *after], strict=True))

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

    def through(self, state: State, leg: Leg) -> State:
        return reduce(self._advance, leg.moves, state)

    def _advance(self, state: State, move: Move) -> State:
        """The loads after a move, added up where segments merge."""
        gathered: State = {}
        for number, load in checked(state.items()):
            for piece in checked(self.segments.pieces[move][number], 16):
                part = self.restricted(load, piece)
                if (others := gathered.get(piece.child)) is not None:
                    part = {monomial: plus(others[monomial], polynomial) for monomial, polynomial in part.items()}
                gathered[piece.child] = part
        return {child: self.updated(load, move, child) for child, load in checked(gathered.items(), 16)}


def integrals_of(state: State, integrands: Sequence[Polynomial]) -> list[Scalar]:
    return [sum((mean(value_on(load, integrand)) for load in state.values()), ZERO) for integrand in integrands]
