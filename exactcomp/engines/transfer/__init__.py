"""The walk of `line` over any ordered field, and through loops that are run n times for every n at once.

Both walks take their steps from `line.frontier`. That of `line` keeps all segments in arrays of rationals, and prunes
with floats. This one takes a segment at a time, and asks of its numbers only the four operations, comparisons and a
hash, so they may be functions of parameters. It compares as little as it can, since each comparison may make a case.

A *segment* is a line segment, with a parameter t in [0, 1], in the space of the values that later tables read, its
*columns*. It stands for all the pieces of the domain that are mapped affinely onto it. A *move* is one step of the
walk: it cuts each segment at knots and maps the parts. The segments *close* if only finitely many occur at all depths,
as for a Markov map. Then one round of a loop is a linear map, a transfer operator. A question has three phases:

1. `schedule` turns a `System` into moves, and `segments` finds every segment that they can meet at any depth.
2. Each segment carries a load on which a move acts linearly: `moments` for integrals, `junctions` for counts, and the
   candidates of `search` for extrema and slopes.
3. The loads of successive depths obey a linear recurrence (`orbits`). So does the answer (`sums`, `extrema`,
   `recurrences`), which `closed_forms` writes down. Without a loop the answer is a number, and this phase is empty.

A phase that does not apply returns `Unsolved`, which is a `Failure` with the reason. The caller can then take another
system for the same function, from `stages` or `stable_kinks`. The functions of this module are for a plain circuit.
`words` integrates over every word in an alphabet of factors, and `adjoints` searches backward for slopes.
"""

from collections.abc import Sequence

import sympy

from exactcomp.circuit import Circuit
from exactcomp.core.budget import Budget
from exactcomp.core.program import Pair
from exactcomp.engines.line.outcome import Failure, required
from exactcomp.engines.line.simplifier import is_continuous_as_written
from exactcomp.engines.transfer import sums
from exactcomp.engines.transfer.extrema import greatest
from exactcomp.engines.transfer.polynomials import Scalar
from exactcomp.engines.transfer.schedule import CircuitStage, System, integrand

Interval = tuple[Scalar, Scalar]


def integrals(circuit: Circuit, interval: Interval, pairs: Sequence[Pair], budget: Budget) -> list[Scalar]:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    totals = sums.integrals(System([CircuitStage(circuit)], interval), list(map(integrand, pairs)), budget)
    return list(map(required, totals))


def count_pieces(circuit: Circuit, interval: Interval, budget: Budget) -> int:
    """The number of maximal intervals on which the outputs are affine."""
    return 1 + int(required(sums.breakpoints(System([CircuitStage(circuit)], interval), budget)))


def maximum(circuit: Circuit, interval: Interval, budget: Budget) -> Scalar | Failure:
    """The essential supremum of the first output."""
    return greatest(System([CircuitStage(circuit.with_outputs(circuit.outputs[:1]))], interval), None, budget)


def lipschitz(circuit: Circuit, interval: Interval, norm: str, budget: Budget) -> Scalar | Failure:
    """The Lipschitz constant, squared for the norm "2"; `sympy.oo` across a jump."""
    system = System([CircuitStage(circuit)], interval)
    if not is_continuous_as_written(circuit) and (jumps := sums.breakpoints(system, budget, only_jumps=True)):
        return jumps if isinstance(jumps, Failure) else sympy.oo
    return greatest(system, norm, budget)
