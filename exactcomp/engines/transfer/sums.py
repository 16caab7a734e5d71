"""Integrals and counts for every depth, by the Krylov method.

The *state* v holds the loads of all segments: moments for an integral, and numbers of segments and junctions for a
count. One round of a loop is a linear map T, and the *total* that is read at the end is a linear form c, so the answer
is c·Tⁿ·v. T is never written down: the first linear dependence among v, Tv, T²v, … is a recurrence for every c·Tⁿ·v.

The legs alternate: one that is run once, then a loop, and so on. If more loops follow, write Tⁿ·v = Σ aᵢ(n)·Tⁱ·v, where
each aᵢ obeys that recurrence. The rest is solved from each Tⁱ·v, which gives sequences bᵢ, and by linearity the answer
is Σ aᵢ(n)·bᵢ(n). Sums and products of such sequences obey a recurrence too.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from exactcomp.core.budget import Budget
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.transfer.junctions import Junction, JunctionCounter
from exactcomp.engines.transfer.moments import State, carrier_for, entries, integrals_of
from exactcomp.engines.transfer.orbits import Orbit, orbit
from exactcomp.engines.transfer.polynomials import Polynomial, Scalar
from exactcomp.engines.transfer.recurrences import Lasso, Recurrence, Unsolved, unsolved_in
from exactcomp.engines.transfer.schedule import BEFORE_A_KINK, Leg, System, output
from exactcomp.engines.transfer.tuning import MAX_JUNCTION_STEPS
from exactcomp.engines.transfer.weights import without_weights

_SHARED = Unsolved("limit", "two terms with different multipliers in the depth have a breakpoint in common")


class _Process(NamedTuple):
    """How a state goes through a leg, what is read from it at the end, and the vector in which both are linear."""

    through: Callable[[State, Leg], State | Unsolved]
    totals: Callable[[State], Sequence[Scalar]]
    vector: Callable[[State], Mapping[Hashable, Scalar]] = lambda state: entries(state.items())


def _solved(process: _Process, legs: Sequence[Leg], state: State) -> Sequence[Any]:
    """The totals: sequences if there is a loop, and else numbers. If none is found, there is one `Unsolved`."""
    if isinstance(entry := process.through(state, legs[0]), Unsolved):
        return [entry]
    if len(legs) == 1:
        return process.totals(entry)
    if isinstance(found := orbit(entry, lambda before: process.through(before, legs[1]), process.vector), Unsolved):
        return [found]
    rows = []
    for each in found.states:
        rows.append(_solved(process, legs[2:], each))
        if failure := unsolved_in(rows[-1]):
            return [failure]
    columns = zip(*rows, strict=True)
    if len(legs) == 3:
        return [Recurrence.continuing(column, found.relation) for column in columns]
    return [_diagonal(found, column) for column in columns]


def _diagonal(found: Orbit[State], later: Sequence[Recurrence]) -> Recurrence:
    """Σ aᵢ(n)·bᵢ(n), where the bᵢ are `later`. Before `start`, aᵢ(n) is 1 for i = n and else 0."""
    size = len(later)
    start = next((index for index, weight in enumerate(found.relation) if weight), size)
    tail = Recurrence.constant(ZERO)
    for index in range(start, size):
        unit = [ONE if n == index else ZERO for n in range(size)]
        tail += Recurrence.continuing(unit, found.relation) * later[index]
    return Recurrence.of(lambda n: later[n](n) if n < start else tail(n), max(start, tail.start), tail.order)


def integrals(system: System, integrands: Sequence[Polynomial], budget: Budget) -> Sequence[Any]:
    """The integral of each polynomial in the outputs."""
    if isinstance(carrier := carrier_for(system, integrands, 1, budget), Unsolved):
        return [carrier]
    process = _Process(carrier.through, partial(integrals_of, integrands=integrands))
    return _solved(process, carrier.legs, {0: carrier.first})


def breakpoints(system: System, budget: Budget, *, only_jumps: bool = False) -> Any:
    """The number of points at which an output is not affine; or, with `only_jumps`, 1 if one jumps and else 0.

    The state says how many there are of each key: a segment's number, a `Junction`, or a `Lasso`. Junctions need not
    repeat under the last loop, as their jumps of slope may grow. So there each is replaced by its *fate*, a `Lasso`
    whose term m is 1 if it would count after m more rounds. A round only shifts a fate, and so gives it finitely many
    values.
    """
    if system.weights:
        if (unweighted := without_weights(system)) is None:
            return BEFORE_A_KINK
        system, groups = unweighted
        # Terms with different weights could cancel at some depths, but only where two of them break together.
        for group in groups:
            apart = sum(breakpoints(system.with_outputs([form]), budget) for form in group)
            if excess := breakpoints(system.with_outputs(group), budget) - apart:
                return unsolved_in([excess]) or _SHARED
    goals = list(map(output, range(len(system.outputs))))
    if isinstance(carrier := carrier_for(system, goals, 0, budget, is_linear=True), Unsolved):
        return carrier
    counter = JunctionCounter(carrier, only_jumps)
    legs = counter.legs
    fate = cache(partial(_fate, counter))
    runs: dict[int, int] = {}

    def through(state: State, leg: Leg) -> State | Unsolved:
        is_last_loop = leg.is_loop and leg is legs[-2]
        if leg.is_loop and not is_last_loop:
            runs[id(leg)] = runs.get(id(leg), 0) + 1
            if runs[id(leg)] > MAX_JUNCTION_STEPS:
                return Unsolved("limit", "the breakpoints of an iterate that another follows do not repeat")
        walked = {key: load for key, load in state.items() if not isinstance(key, Lasso)}
        counts = [(key.shifted() if is_last_loop else key, load) for key, load in state.items() if key not in walked]
        if isinstance(advanced := counter.advance(walked, leg.moves), Unsolved):
            return advanced
        for key, load in advanced.items():
            counts.append((fate(key) if is_last_loop and isinstance(key, Junction) else key, load))
        after: State = {}
        for key, load in counts:
            if isinstance(key, Unsolved):
                return key
            # A breakpoint that will never count is dropped.
            if not isinstance(key, Lasso) or any(key.head) or any(key.cycle):
                after[key] = {(): [load[()][0] + (after[key][()][0] if key in after else 0)]}
        return after

    def totals(state: State) -> list[Scalar]:
        total = sum((load[()][0] for key, load in state.items() if isinstance(key, Lasso) and key(0)), ZERO)
        total += counter.total(state)
        return [min(total, ONE) if only_jumps else total]

    process = _Process(through, totals)
    if only_jumps:
        # Only the set of keys matters. With a unit vector for each set, `orbit` stops at the first that repeats.
        process = process._replace(vector=lambda state: {frozenset(state): ONE})
    # A count n is held as the load {(): [n]}, and at first there is one segment, the domain.
    return _solved(process, legs, {0: {(): [ONE]}})[0]


def _fate(counter: JunctionCounter, junction: Junction) -> Lasso | Unsolved:
    """For each m, whether a junction counts after m more rounds of the last loop and then the last leg.

    With a block of coordinates for each pair of sides, a round is linear. So each defect obeys a recurrence, whose
    signs show when it is 0.
    """
    loop, last = counter.legs[-2:]
    found = orbit(
        junction,
        lambda before: counter.through(before, loop.moves),
        lambda each: {(each.sides, place): entry for place, entry in each.entries().items()},
    )
    if isinstance(found, Unsolved):
        return found
    patterns = []
    for column in zip(*(counter.defects(counter.through(each, last.moves)) for each in found.states), strict=True):
        if isinstance(signs := Recurrence.continuing(column, found.relation).signs, Unsolved):
            return signs
        patterns.append(signs)
    start = max((len(pattern.head) for pattern in patterns), default=0)
    period = math.lcm(*(len(pattern.cycle) for pattern in patterns))
    counts = [int(any(pattern(n) for pattern in patterns)) for n in range(start + period)]
    return Lasso(tuple(counts[:start]), tuple(counts[start:])).shortest()
