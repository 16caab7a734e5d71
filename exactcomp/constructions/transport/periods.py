"""Cutting the time axis where a datum jumps, into periods in which it can be Lipschitz in t."""

from itertools import pairwise
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.constructions.implants.circuit import Circuit, Operation, Rule, Sum
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Floor, Line, Table
from exactcomp.intervals.rational import Interval
from exactcomp.intervals.tables import jumps_inside, limit, line_inside

MAX_JUMPS = 1000


class Period(NamedTuple):
    """A circuit that equals the datum strictly inside a `span` of time, and has its limits at the two ends."""

    span: Interval
    circuit: Circuit


def periods(circuit: Circuit, whole: Interval) -> list[Period]:
    """In order, the periods between the jumps of those tables whose argument is affine in t, the first input.

    With more than `MAX_JUMPS` the one period is the whole, and its circuit keeps them.
    """
    found = list[Period]()
    waiting = [whole]
    while waiting:
        low, high = span = waiting.pop()
        within = _within(circuit, span)
        if isinstance(within, Circuit):
            found.append(Period(span, within))
        else:
            waiting += reversed(list(pairwise([low, *sorted(within), high])))
        if len(found) + len(waiting) > MAX_JUMPS + 1:
            return [Period(whole, circuit)]
    return found


def _within(circuit: Circuit, span: Interval) -> Circuit | list[mpq]:
    """The circuit of one period or, if the span is more than one, times at which to cut it."""
    lines: dict[int, Line] = {0: (ONE, ZERO)}
    operations = []
    for value, (rule, sources) in circuit.numbered():
        if isinstance(rule, Table | Floor) and not rule.is_continuous and sources[0] in lines:
            slope, offset = lines[sources[0]]
            first, last = sorted(slope * time + offset for time in span)
            if slope and (jumps := jumps_inside(rule, (first, last), MAX_JUMPS + 1)):
                return [(jump - offset) / slope for jump in jumps]
            rule = _between(rule, first, last)
        if isinstance(rule, Sum) and all(source in lines for source in sources):
            terms = [(weight, *lines[source]) for weight, source in zip(rule.weights, sources, strict=True)]
            lines[value] = sum((w * a for w, a, _ in terms), ZERO), sum((w * b for w, _, b in terms), rule.bias)
        operations.append(Operation(rule, sources))
    return Circuit(circuit.input_size, tuple(operations), circuit.outputs)


def _between(table: Table | Floor, first: mpq, last: mpq) -> Rule:
    """A continuous rule that equals the table between two points, where the table does not jump."""
    if line := (ZERO, table(first)) if first == last else line_inside(table, (first, last)):
        return Sum(line[:1], line[1])
    knots = [knot for knot in table.on(first, last).lists.knots if first < knot < last]
    return Table.through([first, *knots, last], [limit(table, first, 1), *map(table, knots), limit(table, last, -1)])
