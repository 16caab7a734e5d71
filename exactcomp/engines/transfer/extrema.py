"""Extrema and slopes for every depth, by guessing that a search becomes periodic and proving it by induction.

At each depth `search` keeps a few candidates, the pieces that may hold the extremum. They go through the *exit*, the
moves after the loop, to give the value at this depth, and through the *body* of the loop to give the next candidates.
Each move makes a `Choice`: it drops the candidates that others dominate, as shown by *margins* that are not negative.

This is run until the choices seem to have a period. With the choices held fixed, a period is a linear map of the loads,
so the loads and all margins obey one recurrence, which `orbit` finds. If no margin is ever negative, the choices are
right for ever, and the answer is the termwise maximum of the candidates' scores. Otherwise they are right until the
first negative margin, and the search goes on from there. So a wrong guess of the period costs only time.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

from exactcomp.core.budget import Budget, checked
from exactcomp.core.numbers import ONE
from exactcomp.engines.transfer.adjoints import BackwardSearch, has_adjoints
from exactcomp.engines.transfer.moments import carrier_for, entries
from exactcomp.engines.transfer.orbits import orbit
from exactcomp.engines.transfer.polynomials import Scalar, Univariate, field_of, multiple, plus, power_of_x
from exactcomp.engines.transfer.recurrences import OF_SEQUENCES, Recurrence, Unsolved, largest, unsolved_in
from exactcomp.engines.transfer.schedule import Leg, System, output
from exactcomp.engines.transfer.scores import OF_NUMBERS, score
from exactcomp.engines.transfer.search import Candidate, Choice, Search, margins
from exactcomp.engines.transfer.tuning import MAX_CROWDING, MAX_PERIOD, MAX_SEARCH_STEPS, MAX_STEPS, MAX_STEPS_IN_FIELD


class _Step(NamedTuple):
    """The shape of the candidates at one depth, and the choices on the way out of the loop and once more through it."""

    shape: Hashable
    leaving: Sequence[Choice]
    repeating: Sequence[Choice]

    def is_like(self, other: "_Step") -> bool:
        """Whether both keep the same candidates, even if they drop the others for different reasons."""
        pairs = zip((*self.leaving, *self.repeating), (*other.leaving, *other.repeating), strict=True)
        return self.shape == other.shape and all(own.kept == that.kept for own, that in pairs)


class _Replay(NamedTuple):
    """One period with fixed choices: its start and its end, all margins, and the candidates that exit at each depth."""

    before: Sequence[Candidate]
    after: Sequence[Candidate]
    margins: Sequence[Scalar]
    leavers: Sequence[Sequence[Candidate]]


def greatest(system: System, norm: str | None, budget: Budget) -> Any:
    """The greatest value of the one output; or the greatest norm of the slopes, squared for "2".

    It is a sequence if there is a loop, and else a number.
    """
    goals = list(map(output, range(len(system.outputs))))
    if isinstance(carrier := carrier_for(system, goals, 0 if norm is None else -1, budget), Unsolved):
        return carrier
    found = _searched(Search(carrier, goals), norm)
    if isinstance(found, Unsolved) and norm is not None and has_adjoints(carrier):
        return _searched(BackwardSearch(carrier, goals), norm)
    return found


def _searched(search: Search, norm: str | None) -> Any:
    legs = search.legs
    if any(len(search.carrier.expansions[leg.moves[-1]]) > 1 for leg in legs[2:-1:2]):
        return Unsolved("limit", "extrema and slopes of one iterate after another are found only without running sums")
    first = _through(search, search.first, legs[0])[0]
    if search.failure or len(legs) == 1:
        return search.failure or max(score(search.outputs(candidate.load), norm, OF_NUMBERS) for candidate in first)
    return _Loop(search, 1, norm).greatest(first)


def _through(search: Search, candidates: Sequence[Candidate], leg: Leg) -> tuple[Sequence[Candidate], list[Choice]]:
    choices = []
    for move in leg.moves:
        candidates, choice = search.advance(candidates, move)
        choices.append(choice)
    return candidates, choices


def _shape(candidates: Sequence[Candidate]) -> Hashable:
    """The segments and the sizes of the polynomials. Loads of one shape lie in one vector space."""
    return tuple([(segment, *map(len, load.values())) for segment, load in candidates])


class _Loop:
    """The loop at one place among the legs, with all that follows it.

    A further loop is allowed only if a load then is a single factor: 1 for values, and for slopes the speed dt/dx. So
    `later` solves the rest once for each segment with the load 1, and a candidate's score is its factor times that.
    """

    def __init__(self, search: Search, place: int, norm: str | None) -> None:
        self.search = search
        self.norm = norm
        self.body, self.exit = search.legs[place : place + 2]
        self.later: Callable[[int], Recurrence] | None = None
        if place + 2 < len(search.legs):
            following = _Loop(search, place + 2, norm)
            self.later = cache(lambda segment: following.greatest([Candidate(segment, {(): [ONE]})]))

    def greatest(self, candidates: Sequence[Candidate]) -> Recurrence:
        """The greatest score after n rounds, as a sequence in n, from the candidates that enter the loop."""
        values: list[Scalar] = []
        steps: list[_Step] = []
        next_trial = 2
        repeats = crowding = 0
        seen: set[int] = set()
        for _ in range(MAX_STEPS + MAX_SEARCH_STEPS):
            present = {segment for segment, _ in candidates}
            seen_before = present <= seen
            seen |= present
            # With parameters the numbers gain a degree at each step, so a step counts for more.
            is_rational = not field_of(x for _, load in candidates for line in load.values() for x in line)
            cost = 1 if is_rational else MAX_SEARCH_STEPS // MAX_STEPS_IN_FIELD
            # Depths with no new segment count toward the limits, as do the pairs of rivals on a segment there.
            repeats += seen_before * cost
            crowding += seen_before * cost * (len(candidates) - len(present)) ** 2 // len(present)
            if repeats > MAX_SEARCH_STEPS or crowding > MAX_CROWDING or len(candidates) > MAX_CROWDING + len(present):
                break
            leavers, leaving = _through(self.search, candidates, self.exit)
            following, repeating = _through(self.search, candidates, self.body)
            values.append(self.search.failure or self._value(leavers, len(values)))
            if isinstance(values[-1], Unsolved):
                return values[-1]
            steps.append(_Step(_shape(candidates), leaving, repeating))
            candidates = following
            if len(steps) < next_trial or not (period := _period(steps, _shape(candidates))):
                continue
            tail, length, candidates = self._prove(steps[-period:], candidates, len(values))
            if length is None or isinstance(tail, Unsolved):
                return tail.after(values)
            values += map(tail, range(length))
            steps = [] if length else steps
            # After a proof that gained nothing, the search runs a quarter longer before the next trial.
            next_trial = 2 + len(steps) * 5 // 4
        return Unsolved(
            "limit",
            "the segments close, but the pieces that may hold the extremum do not repeat: a running sum keeps ever "
            "more of them in play, or in no periodic order; choose a depth with F.subs",
        )

    def _value(self, leavers: Sequence[Candidate], n: int) -> Scalar:
        if self.later is not None:
            values = [load[()][0] * self.later(segment)(n) for segment, load in leavers]
            return unsolved_in(values) or max(values)
        return max(score(self.search.outputs(candidate.load), self.norm, OF_NUMBERS) for candidate in leavers)

    def _prove(
        self, steps: Sequence[_Step], candidates: Sequence[Candidate], done: int
    ) -> tuple[Recurrence, int | None, Sequence[Candidate]]:
        """The values from n = `done` on if the `steps` repeat, how many are right, and the candidates after those.

        The number is None if all are right, or if the values are `Unsolved`.
        """
        found = orbit(
            self._replay(steps, candidates),
            lambda replay: self._replay(steps, replay.after),
            lambda replay: entries(enumerate(load for _, load in replay.before)),
        )
        if isinstance(found, Unsolved):
            return found, None, candidates
        replays, relation = found
        # For each margin that turns negative, the number of whole periods before it does.
        violations = []
        for margin in dict.fromkeys(zip(*(replay.margins for replay in replays), strict=True)):
            # Most margins are geometric sequences, whose signs need no further proof.
            if len(relation) == 1 and relation[0] >= 0 and margin[0] >= 0:
                continue
            if isinstance(signs := Recurrence.continuing(margin, relation).signs, Unsolved):
                return signs, None, candidates
            if -1 in signs.head + signs.cycle:
                violations.append((signs.head + signs.cycle).index(-1))
        if violations and not min(violations):
            return Recurrence.constant(0), 0, candidates
        phases = [
            self._best([replay.leavers[phase] for replay in replays], relation, done + phase, len(steps))
            for phase in range(len(steps))
        ]
        if not violations:
            return Recurrence.interleaved(phases), None, candidates
        # The loads after m periods combine the first ones as xᵐ does modulo the characteristic polynomial.
        weights = power_of_x(min(violations), [*multiple(-ONE, list(relation)), ONE])
        moved = [
            Candidate(segment, {key: _combined(weights, [r.before[i].load[key] for r in replays]) for key in load})
            for i, (segment, load) in enumerate(candidates)
        ]
        return Recurrence.interleaved(phases), min(violations) * len(steps), moved

    def _best(
        self, leavers: Sequence[Sequence[Candidate]], relation: Sequence[Scalar], first: int, stride: int
    ) -> Recurrence:
        """The greatest score at the depths first, first + stride, …, from the candidates that exit at the first few."""
        scores = []
        for history in zip(*leavers, strict=True):
            if self.later is not None:
                speeds = Recurrence.continuing([load[()][0] for _, load in history], relation)
                scores.append(speeds * self.later(history[0].segment).sampled(first, stride))
                continue
            outputs = [
                [Recurrence.continuing(terms, relation) for terms in zip(*polynomials, strict=True)]
                for polynomials in zip(*(self.search.outputs(candidate.load) for candidate in history), strict=True)
            ]
            scores.append(score(outputs, self.norm, OF_SEQUENCES))
        return largest(scores)

    def _replay(self, steps: Sequence[_Step], first: Sequence[Candidate]) -> _Replay:
        """Run one period with the recorded choices. It compares nothing, so it is linear in the loads."""
        gaps: list[Scalar] = []

        def through(candidates: Sequence[Candidate], leg: Leg, choices: Sequence[Choice]) -> Sequence[Candidate]:
            for move, (kept, defeats) in zip(leg.moves, choices, strict=True):
                children = self.search.children(candidates, move)
                features = self.search.features([child.load for child in children], move) if defeats else []
                for loser, winner, cone in checked(defeats, 64):
                    gaps.extend(margins(features[loser], features[winner], cone))
                candidates = [children[index] for index in kept]
            return candidates

        candidates = first
        leavers = []
        for step in steps:
            leavers.append(through(candidates, self.exit, step.leaving))
            candidates = through(candidates, self.body, step.repeating)
        return _Replay(first, candidates, gaps, leavers)


def _period(steps: Sequence[_Step], shape: Hashable) -> int | None:
    """A period of the latest steps. The longer the search has run, the further back it must hold.

    The same candidates may be kept for reasons that alternate, so a period of the reasons too is preferred.
    """
    for are_alike in (_Step.__eq__, _Step.is_like):
        for period in range(1, min(MAX_PERIOD, len(steps) // 2) + 1):
            backs = range(1, max(period, min(len(steps) // 8, MAX_PERIOD)) + 1)
            if steps[-period].shape == shape and all(are_alike(steps[-back], steps[-back - period]) for back in backs):
                return period
    return None


def _combined(weights: Sequence[Scalar], polynomials: Sequence[Univariate]) -> Univariate:
    return reduce(plus, map(multiple, weights, polynomials), [])
