"""The merging walk for one input over any ordered field, and its transfer matrices.

It is the walk of `line`, one segment at a time, on numbers of which it asks only the four operations, comparisons and a
hash. So they may be functions of parameters. Read `schedule`, `segments` and `moments` first.
"""

from collections.abc import Sequence

import sympy

from exactcomp.circuit import Circuit
from exactcomp.core.budget import Budget
from exactcomp.engines.line.moments import Pair
from exactcomp.engines.line.simplifier import is_continuous_as_written
from exactcomp.engines.transfer.junctions import Counter
from exactcomp.engines.transfer.moments import Carrier, integrals_of, value_on
from exactcomp.engines.transfer.polynomials import Polynomial, Scalar, product
from exactcomp.engines.transfer.schedule import Stage, System, output, schedule
from exactcomp.engines.transfer.scores import OF_NUMBERS, score
from exactcomp.engines.transfer.search import Search

Interval = tuple[Scalar, Scalar]


def _integrand(pair: Pair) -> Polynomial:
    first, second = pair
    return output(first) if second is None else product(output(first), output(second))


def integrals(circuit: Circuit, interval: Interval, pairs: Sequence[Pair], budget: Budget) -> list[Scalar]:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    system = System([Stage(circuit)], interval)
    (leg,) = legs = schedule(system)
    integrands = list(map(_integrand, pairs))
    carrier = Carrier(system, legs, integrands, 1, budget)
    state = {0: carrier.first}
    for move in leg.moves:
        state = carrier.advance(state, move)
    return integrals_of(state, integrands)


def _count(circuit: Circuit, interval: Interval, budget: Budget, only_jumps: bool) -> int:
    counter = Counter(System([Stage(circuit)], interval), budget, only_jumps=only_jumps)
    state = counter.first
    for move in counter.legs[0].moves:
        state = counter.advance(state, move)
    return int(counter.total(state))


def count_pieces(circuit: Circuit, interval: Interval, budget: Budget) -> int:
    """The number of maximal intervals on which the outputs are affine."""
    return 1 + _count(circuit, interval, budget, False)


def _greatest(circuit: Circuit, interval: Interval, norm: str | None, budget: Budget) -> Scalar:
    search = Search(System([Stage(circuit)], interval), budget, for_slope=norm is not None)
    candidates = search.first
    for move in search.legs[0].moves:
        candidates = search.advance(candidates, move)[0]
    return max(score([value_on(load, goal) for goal in search.goals], norm, OF_NUMBERS) for _, load in candidates)


def maximum(circuit: Circuit, interval: Interval, budget: Budget) -> Scalar:
    """The essential supremum of the first output."""
    return _greatest(circuit.with_outputs(circuit.outputs[:1]), interval, None, budget)


def lipschitz(circuit: Circuit, interval: Interval, norm: str, budget: Budget) -> Scalar:
    """The Lipschitz constant, squared for the norm "2"; `sympy.oo` across a jump."""
    if not is_continuous_as_written(circuit) and _count(circuit, interval, budget, True):
        return sympy.oo
    return _greatest(circuit, interval, norm, budget)
