"""Steep ramps in place of the conditions of a Piecewise whose branches meet, so that ReLUs alone can follow it."""

from gmpy2 import mpq

from exactcomp.constructions.implants.circuit import Circuit, Draft, Operation, Times
from exactcomp.constructions.implants.rounding import power_of_two_below, short_above, short_around
from exactcomp.core.box import Box
from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS, Table
from exactcomp.engines.enclosure import enclose, range_by_search
from exactcomp.intervals.rational import INF, Interval, is_bounded
from exactcomp.intervals.tables import knots_of

MAX_ATTEMPTS = 3


def with_ramps(circuit: Circuit, box: Box, eps: mpq) -> tuple[Circuit, mpq] | None:
    """A circuit in which no table jumps and no product stays, and its distance of at most eps; None if not found."""
    jumping = {
        value: rule for value, (rule, _) in circuit.numbered() if isinstance(rule, Table) and not rule.is_continuous
    }
    if not jumping:
        return None
    arguments = circuit.part(range(len(box)), [circuit.operation(value).sources[0] for value in jumping])
    if not all(map(is_bounded, ranges := enclose(arguments.program(), box, 0).ranges)):
        return None
    share = mpq(1, 16)
    operations = [
        Operation(Times(kept=False) if isinstance(rule, Times) else rule, read) for rule, read in circuit.operations
    ]
    for _ in range(MAX_ATTEMPTS):
        for (value, table), interval in zip(jumping.items(), ranges, strict=True):
            ramp = _ramp(table, short_around(interval), share)
            operations[value - len(box)] = circuit.operation(value)._replace(rule=ramp)
        ramped = Circuit(len(box), tuple(operations), circuit.outputs)
        if (distance := range_by_search(_distance(circuit, ramped).program(), box)[1]) == INF:
            return None
        if (distance := short_above(distance)) <= eps:
            return ramped, distance
        share = power_of_two_below(share * eps / distance)
    return None


def _ramp(table: Table, interval: Interval, share: mpq) -> Table:
    """A continuous table that is the given one on the interval, but for a share of it on either side of each jump."""
    low, high = interval
    jumps = knots_of(table).jumps
    reach = share * (high - low or ONE)
    beside = {x + side * reach for x in jumps for side in (-1, 1)}
    xs = sorted({low - 2 * reach, high + 2 * reach, *beside, *set(table.lists.knots).difference(jumps)})
    return Table.through(xs, list(map(table, xs)))


def _distance(first: Circuit, second: Circuit) -> Circuit:
    draft = Draft(first.input_size)
    pairs = zip(draft.inline(first, draft.inputs), draft.inline(second, draft.inputs), strict=True)
    gaps = [draft.add(ABS, draft.combine([(ONE, a), (-ONE, b)])) for a, b in pairs]
    return draft.finish([draft.combine([(ONE, gap) for gap in gaps])])
