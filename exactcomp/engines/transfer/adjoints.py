"""The steepest piece of one output, found backward from the end, as in reverse-mode differentiation.

Where the passive values are updated affinely, the output depends on them through weights (*adjoints*) that are the same
for all pieces. So a segment need keep only the greatest and the least slope that the rest of the walk can give it.
Going forward, the slopes of a running sum and of the columns would both matter, and their best pairs may never repeat.
"""

from collections.abc import Sequence

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.transfer.moments import Load, MomentCarrier
from exactcomp.engines.transfer.polynomials import Indeterminate, Polynomial, Univariate
from exactcomp.engines.transfer.schedule import Leg, Move
from exactcomp.engines.transfer.search import Candidate, Cone, Search


def has_adjoints(carrier: MomentCarrier) -> bool:
    """Whether there is one output, at most one loop and no weight, and all updates are affine."""
    expansions = (expansion for each in carrier.expansions.values() for expansion in each.values())
    degrees = (len(old) + len(term) for expansion in expansions for old, terms in expansion.items() for term in terms)
    system = carrier.system
    return len(system.outputs) == 1 and len(system.stages) <= 3 and not system.weights and max(degrees) <= 1


class BackwardSearch(Search):
    """Its legs and moves are in reverse. A load has the slope in t under (), and the adjoint of each passive value."""

    def __init__(self, carrier: MomentCarrier, goals: Sequence[Polynomial]) -> None:
        super().__init__(carrier, goals)
        self.legs = [Leg(moves[::-1], is_loop) for moves, is_loop in reversed(self.legs)]
        load: Load = {(): [ZERO], (Indeterminate("state", 0),): [ONE]}
        self.first = [Candidate(number, load) for number in sorted(carrier.segments.last)]

    def outputs(self, load: Load) -> list[Univariate]:
        low, high = self.carrier.system.interval
        return [[ZERO, load[()][0] / (high - low)]]

    def features(self, loads: Sequence[Load], move: Move) -> list[list[Univariate]]:
        return [[load[()]] for load in loads]

    def cones(self, move: Move) -> list[Cone]:
        return [((0, 1),), ((0, -1),)]

    def children(self, candidates: Sequence[Candidate], move: Move) -> list[Candidate]:
        """Pull the candidates back through a move by the chain rule, to each segment with a piece that maps onto
        theirs.
        """
        segments = self.carrier.segments
        pulled: dict[int, list[Load]] = {}
        for number, load in checked(candidates, 16):
            direction = segments.known[number].direction
            before = dict.fromkeys(self.carrier.monomials_before[move], ZERO) | {(): load[()][0]}
            for monomial, expansion in self.carrier.expansions[move].items():
                for old, terms in expansion.items() if monomial else ():
                    for columns, factor in terms.items():
                        if old or columns:
                            before[old] += load[monomial][0] * factor * (direction[columns[0].number] if columns else 1)
            pulled.setdefault(number, []).append({monomial: [value] for monomial, value in before.items()})
        return [
            Candidate(number, load | {(): [load[()][0] / (-piece.share if piece.is_reversed else piece.share)]})
            for number, pieces in checked(segments.pieces[move].items(), 16)
            for piece in pieces
            for load in pulled[piece.child]
        ]
