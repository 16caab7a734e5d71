"""Steep ramps in place of the conditions of a Piecewise whose branches meet, so that ReLUs alone can follow it."""

from gmpy2 import mpq

from exactcomp.circuit import Circuit, program_of
from exactcomp.constructions.implants.builder import NetworkBuilder, between, can_jump, inner_nodes, is_product
from exactcomp.constructions.implants.decomposition import BY_RELUS
from exactcomp.constructions.implants.rounding import power_of_two_below, short_above, short_around
from exactcomp.core.box import Box
from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS, Table
from exactcomp.engines.enclosure import enclose, range_by_search
from exactcomp.intervals.rational import INF, Interval, is_bounded
from exactcomp.intervals.tables import knots_of

# The half-width of a ramp at first, as a fraction of the range of its argument.
FIRST_FRACTION = mpq(1, 16)
# Where the branches meet, the distance is proportional to that width, so one or two corrections are enough.
MAX_ATTEMPTS = 3


def with_ramps(circuit: Circuit, box: Box, eps: mpq) -> tuple[Circuit, mpq] | None:
    """A circuit in which no table jumps and no product stays, and its distance of at most eps; None if not found."""
    jumping = {n: node for n, node in inner_nodes(circuit) if can_jump(node) and isinstance(node.function, Table)}
    if not jumping:
        return None
    arguments = between(circuit, range(len(box)), [node.sources[0] for node in jumping.values()])
    if not all(map(is_bounded, ranges := enclose(program_of(arguments), box, 0).ranges)):
        return None
    fraction = FIRST_FRACTION
    nodes = [node._replace(kind="product", function=BY_RELUS) if is_product(node) else node for node in circuit.nodes]
    for _ in range(MAX_ATTEMPTS):
        for (number, node), interval in zip(jumping.items(), ranges, strict=True):
            nodes[number] = node._replace(function=_ramp(node.function, short_around(interval), fraction))
        ramped = Circuit(len(box), tuple(nodes), circuit.outputs)
        if (distance := range_by_search(program_of(_distance(circuit, ramped)), box)[1]) == INF:
            return None
        if (distance := short_above(distance)) <= eps:
            return ramped, distance
        fraction = power_of_two_below(fraction * eps / distance)
    return None


def _ramp(table: Table, interval: Interval, fraction: mpq) -> Table:
    """A continuous table that is the given one on the interval, but for a fraction of it on either side of a jump."""
    low, high = interval
    jumps = knots_of(table).jumps
    width = fraction * (high - low or ONE)
    beside = {x + side * width for x in jumps for side in (-1, 1)}
    xs = sorted({low - 2 * width, high + 2 * width, *beside, *set(table.lists.knots).difference(jumps)})
    return Table.through(xs, list(map(table, xs)))


def _distance(first: Circuit, second: Circuit) -> Circuit:
    """The circuit of the 1-norm of their difference."""
    builder = NetworkBuilder(first.input_size)
    inputs = range(first.input_size)
    pairs = zip(builder.inline(first, inputs), builder.inline(second, inputs), strict=True)
    gaps = [builder.append("table", ABS, builder.append_sum([(a, ONE), (b, -ONE)])) for a, b in pairs]
    return builder.pruned([builder.append_sum([(gap, ONE) for gap in gaps])])
