"""Extrema and slopes: each segment keeps those pieces of the domain, its *candidates*, that no other dominates.

A value is *passive* if no later table reads it. The final output depends on a candidate's passive values only through a
few polynomials in them, the *observables*, and at each t it is an affine function of those. Its coefficients are the
same for all candidates on a segment, but their signs are unknown. So a candidate can be dropped if, for every choice of
signs (a *cone*), another is at least as great in each signed observable on the whole segment. That is tested on their
*features*: the Bernstein coefficients of the observables in t.

For slopes a load is multiplied by the speed dt/dx. A slope is linear in the speed and in the observables' derivatives,
so those are the features. If a column will multiply an observable, the product rule needs its value too, and then only
equal candidates merge.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.numbers import ZERO
from exactcomp.engines.cells.polynomials import combination
from exactcomp.engines.transfer.moments import Load, MomentCarrier, value_on
from exactcomp.engines.transfer.polynomials import (
    Indeterminate,
    LinearSpan,
    Polynomial,
    Scalar,
    Univariate,
    bernstein,
    derivative,
)
from exactcomp.engines.transfer.recurrences import Unsolved
from exactcomp.engines.transfer.schedule import Leg, Move
from exactcomp.engines.transfer.tuning import MAX_ORTHANT_DIMENSION

Cone: TypeAlias = tuple[tuple[int, int], ...]
"""Features by number, each with the sign in which more of it is better."""


class Candidate(NamedTuple):
    segment: int
    load: Load


class Observables(NamedTuple):
    """A basis. If `is_signed`, more of its one member is better. If `is_linear`, no column will multiply one."""

    basis: Sequence[Polynomial]
    is_signed: bool
    is_linear: bool


class Choice(NamedTuple):
    """Which of a move's children were kept, and why the others were not: a loser, its winner, and the cone."""

    kept: tuple[int, ...]
    defeats: tuple[tuple[int, int, Cone], ...]


class Search:
    """The search for the greatest value of the one goal or, if the carrier divides by lengths, for the steepest piece.

    Once the candidates are past the budget there is a `failure`, and none is left.
    """

    def __init__(self, carrier: MomentCarrier, goals: Sequence[Polynomial]) -> None:
        self.carrier = carrier
        self.legs = carrier.legs
        self.for_slope = carrier.power < 0
        self.goals = goals
        self.first = [Candidate(0, carrier.first)]
        self.failure: Unsolved | None = None
        self._uniform = _uniform_values(self.legs, len(carrier.system.weights))
        self.after: dict[Move, Observables] = {}
        later = Observables(self.goals, not self.for_slope, True)
        for moves, is_loop in reversed(self.legs):
            before = self._observe(moves, later)
            while is_loop and (joined := _joined(later, before)) is not None:
                later = joined
                before = self._observe(moves, later)
            later = later if is_loop else before

    def _observe(self, moves: Sequence[Move], later: Observables) -> Observables:
        """Record the observables after each move, and give those before the first.

        A move's updates are substituted into each later observable, and the terms are collected by their monomials in
        the columns. Those coefficients span the earlier observables. Terms that are equal for all candidates drop out.
        """
        for move in checked(reversed(moves), 16):
            self.after[move] = later
            if not move.updates:
                continue
            parts: dict[object, Polynomial] = {}
            is_linear = True
            for index, observable in enumerate(later.basis):
                for monomial, factor in observable.items():
                    for old, coefficient in self.carrier.expansions[move][monomial].items():
                        if not self._uniform[move].issuperset(old):
                            for columns, entry in coefficient.items():
                                is_linear &= not columns
                                part = parts.get((index, columns), {})
                                parts[index, columns] = combination([(1, part), (factor, {old: entry})])
            span = LinearSpan()
            basis = [part for part in parts.values() if span.add(part) is None]
            later = Observables(basis, later.is_signed and is_linear, later.is_linear and is_linear)
        return later

    def outputs(self, load: Load) -> list[Univariate]:
        """The outputs as polynomials in t, after the last move. For slopes they are divided by the piece's length."""
        return [value_on(load, goal) for goal in self.goals]

    def features(self, loads: Sequence[Load], move: Move) -> list[list[Univariate]]:
        """What candidates on one segment are compared by: Bernstein coefficients, equally many for each."""
        basis, _, is_linear = self.after[move]
        rows = [[value_on(load, observable) for observable in basis] for load in checked(loads, 16)]
        if self.for_slope:
            rows = [
                [load[()], *(map(derivative, row) if is_linear else row)] for load, row in zip(loads, rows, strict=True)
            ]
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [list(map(bernstein, row, sizes)) for row in checked(rows, 16)]

    def cones(self, move: Move) -> list[Cone]:
        """The orthants in which to compare, or one cone with both signs of each feature, which merges only equals."""
        basis, is_signed, is_linear = self.after[move]
        count = len(basis) + self.for_slope
        if is_signed or not basis:
            return [tuple((feature, 1) for feature in range(count))]
        if count > MAX_ORTHANT_DIMENSION or (self.for_slope and not is_linear):
            return [tuple(product(range(count), (1, -1)))]
        return [tuple(enumerate(signs)) for signs in product((1, -1), repeat=count)]

    def children(self, candidates: Sequence[Candidate], move: Move) -> list[Candidate]:
        carrier = self.carrier
        found: list[Candidate] = []
        for segment, load in checked(candidates):
            pieces = carrier.segments.pieces[move][segment]
            if failure := carrier.segments.over_budget(len(found) + len(pieces)):
                self.failure = failure
                return []
            for piece in checked(pieces, 16):
                image = carrier.updated(carrier.restricted(load, piece), move, piece.child)
                found += [Candidate(piece.child, part) for part in self._parts(image, piece.child)]
        return found

    def _parts(self, load: Load, segment: int) -> list[Load]:
        """Where no column varies, lines are greatest at their ends. Those are numbers, and so always compare."""
        start, end = self.carrier.segments.known[segment]
        if self.for_slope or max(map(len, load.values())) != 2 or start != end:
            return [load]
        return [{monomial: [sum(line[:size], ZERO)] for monomial, line in load.items()} for size in (1, 2)]

    def choose(self, children: Sequence[Candidate], move: Move) -> Choice:
        """The children that no other dominates, in the order of their segments."""
        groups: dict[int, list[int]] = {}
        for index, child in enumerate(children):
            groups.setdefault(child.segment, []).append(index)
        kept: list[int] = []
        defeats: list[tuple[int, int, Cone]] = []
        for _, group in sorted(groups.items()):
            if len(group) == 1:
                kept += group
                continue
            features = dict(zip(group, self.features([children[index].load for index in group], move), strict=True))
            lost: list[tuple[int, int, Cone]] = []
            best = {index for cone in self.cones(move) for index in _undominated(features, cone, lost)}
            kept += sorted(best)
            defeats += lost
        return Choice(tuple(kept), tuple(defeats))

    def advance(self, candidates: Sequence[Candidate], move: Move) -> tuple[list[Candidate], Choice]:
        children = self.children(candidates, move)
        choice = self.choose(children, move)
        return [children[index] for index in choice.kept], choice


def _uniform_values(legs: Sequence[Leg], weights: int) -> dict[Move, set[Indeterminate]]:
    """Before each move, the passive values that do not depend on x. They are the same for all candidates."""
    found = {}
    uniform = {Indeterminate("weight", number) for number in range(weights)}
    for moves, is_loop in legs:
        while True:
            entry = uniform
            for move in moves:
                found[move] = uniform
                fixed = {key for key, update in move.updates.items() if all(map(uniform.issuperset, update))}
                uniform = (uniform - move.updates.keys()) | fixed
            if not is_loop or entry <= uniform:
                break
            uniform &= entry
        uniform = entry if is_loop else uniform
    return found


def _joined(later: Observables, before: Observables) -> Observables | None:
    """The observables that serve both, or None if the first already do."""
    span = LinearSpan()
    basis = [member for member in (*later.basis, *before.basis) if span.add(member) is None]
    is_signed = later.is_signed and before.is_signed and len(basis) <= 1
    if is_signed and later.basis and before.basis:
        monomial, factor = next(iter(later.basis[0].items()))
        is_signed = factor * before.basis[0][monomial] > 0
    is_linear = later.is_linear and before.is_linear
    if (len(basis), is_signed, is_linear) == (len(later.basis), later.is_signed, later.is_linear):
        return None
    return Observables(basis, is_signed, is_linear)


def margins(loser: Sequence[Univariate], winner: Sequence[Univariate], cone: Cone) -> list[Scalar]:
    """Numbers that are linear in the features. If none is negative, the winner dominates."""
    return [
        more - less if sign > 0 else less - more
        for feature, sign in cone
        for less, more in zip(loser[feature], winner[feature], strict=True)
    ]


def _undominated(features: dict[int, list[Univariate]], cone: Cone, defeats: list[tuple[int, int, Cone]]) -> list[int]:
    """The Pareto front in one cone. Each candidate that is left out is added to the `defeats`."""
    front: list[int] = []
    for index, own in features.items():
        beaten = []
        for other in front:
            checkpoint()
            gaps = margins(own, features[other], cone)
            if all(gap >= 0 for gap in gaps):
                defeats.append((index, other, cone))
                break
            if all(gap <= 0 for gap in gaps):
                beaten.append(other)
        else:
            defeats += [(other, index, cone) for other in beaten]
            front = [*(other for other in front if other not in beaten), index]
    return front
