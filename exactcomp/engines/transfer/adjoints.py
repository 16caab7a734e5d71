"""The steepest piece of one output, found backward from the end, as in reverse-mode differentiation.

Where the passive values are updated affinely, the output depends on them through weights (*adjoints*) that are the same
for all pieces. So a segment need keep only the greatest and the least slope that the rest of the walk can give it.
Going forward, the slopes of a running sum and of the columns would both matter, and their best pairs may never repeat.
"""

from collections.abc import Sequence

from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.transfer.closure import NotClosedError, require_closed
from exactcomp.engines.transfer.moments import Load
from exactcomp.engines.transfer.polynomials import Indeterminate, Univariate
from exactcomp.engines.transfer.schedule import Leg, Move, System
from exactcomp.engines.transfer.search import Candidate, Cone, Search


class BackwardSearch(Search):
    """Its legs and moves are in reverse. A load has the slope in t under (), and the adjoint of each passive value."""

    def __init__(self, system: System, budget: Budget) -> None:
        super().__init__(system, budget, for_slope=True)
        expansions = (expansion for each in self.carrier.expansions.values() for expansion in each.values())
        degrees = (
            len(old) + len(term) for expansion in expansions for old, terms in expansion.items() for term in terms
        )
        if len(self.goals) > 1 or len(self.legs) > 3 or system.weights or max(degrees) > 1:
            raise NotClosedError("only one affine output of one loop is differentiated backward")
        segments = self.carrier.segments
        self._length = system.interval[1] - system.interval[0]
        self._parents: dict[Move, list[int]] = {}
        reached = {0}
        for leg in self.legs:
            reached = entry = require_closed(segments, [leg], reached) if leg.is_loop else reached
            for move in leg.moves:
                self._parents[move] = sorted(reached)
                reached = {piece.child for number in reached for piece in segments.pieces(move, number)}
            reached = entry if leg.is_loop else reached
        self._monomials = {}
        before = list(self.carrier.first)
        for move in self._parents:
            self._monomials[move] = before
            before = list(self.carrier.expansions[move])
        self.legs = [Leg(moves[::-1], is_loop) for moves, is_loop in reversed(self.legs)]
        self.first = [
            Candidate(number, {(): [ZERO], (Indeterminate("state", 0),): [ONE]}) for number in sorted(reached)
        ]

    def require_closed(self, loop: Leg, candidates: Sequence[Candidate]) -> None:
        """That was shown on the way forward."""

    def outputs(self, load: Load) -> list[Univariate]:
        return [[ZERO, load[()][0] / self._length]]

    def features(self, loads: Sequence[Load], move: Move) -> list[list[Univariate]]:
        return [[load[()]] for load in loads]

    def cones(self, move: Move) -> list[Cone]:
        return [((0, 1),), ((0, -1),)]

    def children(self, candidates: Sequence[Candidate], move: Move) -> list[Candidate]:
        segments = self.carrier.segments
        pulled: dict[int, list[Load]] = {}
        for number, load in checked(candidates, 16):
            direction = segments.known[number].direction
            before = dict.fromkeys(self._monomials[move], ZERO) | {(): load[()][0]}
            for monomial, expansion in self.carrier.expansions[move].items():
                for old, terms in expansion.items() if monomial else ():
                    for columns, factor in terms.items():
                        if old or columns:
                            before[old] += load[monomial][0] * factor * (direction[columns[0].number] if columns else 1)
            pulled.setdefault(number, []).append({monomial: [value] for monomial, value in before.items()})
        return [
            Candidate(number, load | {(): [load[()][0] / (-piece.share if piece.is_reversed else piece.share)]})
            for number in self._parents[move]
            for piece in segments.pieces(move, number)
            for load in pulled[piece.child]
        ]
