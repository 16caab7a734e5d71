"""The merging walk for one input over any ordered field, and its transfer matrices.

It is the walk of `line`, one segment at a time, on numbers of which it asks only the four operations, comparisons and a
hash. So they may be functions of parameters. Read `schedule`, `segments` and `moments` first.

A `System` may hold loops, each run n times. Once the segments close under a loop, an answer is a sequence in n with a
linear recurrence (`sums`, `extrema`, `recurrences`), and has a closed form (`closed_forms`). `stages` makes the system
of a function with iterates. The functions of this module are for a circuit without any.
"""

from collections.abc import Sequence

import sympy

from exactcomp.circuit import Circuit
from exactcomp.core.budget import Budget
from exactcomp.core.program import Pair
from exactcomp.engines.line.simplifier import is_continuous_as_written
from exactcomp.engines.transfer import sums
from exactcomp.engines.transfer.extrema import greatest
from exactcomp.engines.transfer.polynomials import Scalar
from exactcomp.engines.transfer.schedule import CircuitStage, System, integrand

Interval = tuple[Scalar, Scalar]


def integrals(circuit: Circuit, interval: Interval, pairs: Sequence[Pair], budget: Budget) -> list[Scalar]:
    """For each pair, the integral of the product of two outputs; None stands for 1."""
    return list(sums.integrals(System([CircuitStage(circuit)], interval), list(map(integrand, pairs)), budget))


def count_pieces(circuit: Circuit, interval: Interval, budget: Budget) -> int:
    """The number of maximal intervals on which the outputs are affine."""
    return 1 + int(sums.breakpoints(System([CircuitStage(circuit)], interval), budget))


def maximum(circuit: Circuit, interval: Interval, budget: Budget) -> Scalar:
    """The essential supremum of the first output."""
    return greatest(System([CircuitStage(circuit.with_outputs(circuit.outputs[:1]))], interval), None, budget)


def lipschitz(circuit: Circuit, interval: Interval, norm: str, budget: Budget) -> Scalar:
    """The Lipschitz constant, squared for the norm "2"; `sympy.oo` across a jump."""
    system = System([CircuitStage(circuit)], interval)
    if not is_continuous_as_written(circuit) and sums.breakpoints(system, budget, only_jumps=True):
        return sympy.oo
    return greatest(system, norm, budget)
