"""Cutting the time axis where a datum jumps, into periods in which it can be Lipschitz in t."""

from itertools import pairwise
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import Circuit, Node, node_of
from exactcomp.constructions.implants.builder import can_jump, inner_nodes
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Line, Table
from exactcomp.intervals.rational import Interval
from exactcomp.intervals.tables import jumps_inside, limit, line_inside

# Each period is enclosed on its own.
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
    lines: dict[int, Line] = {0: (ONE, ZERO)}  # the slope and offset of each node that is affine in t
    nodes = list(circuit.nodes)
    for number, node in inner_nodes(circuit):
        if can_jump(node) and node.sources[0] in lines:
            slope, offset = lines[node.sources[0]]
            first, last = sorted(slope * time + offset for time in span)
            if slope and (jumps := jumps_inside(node.function, (first, last), MAX_JUMPS + 1)):
                return [(jump - offset) / slope for jump in jumps]
            node = _continuous_between(node, first, last)
            nodes[number] = node
        if node.kind == "sum" and all(source in lines for source in node.sources):
            (form,) = node.arguments
            slope = sum((weight * lines[source][0] for source, weight in form.terms()), ZERO)
            offset = sum((weight * lines[source][1] for source, weight in form.terms()), form.constant)
            lines[number] = slope, offset
    return Circuit(circuit.input_size, nodes, circuit.outputs)


def _continuous_between(node: Node, first: mpq, last: mpq) -> Node:
    """A continuous node that equals a table node for arguments between two points, where the table does not jump."""
    table = node.function
    if line := (ZERO, table(first)) if first == last else line_inside(table, (first, last)):
        return node_of("sum", node.arguments[0].scaled(*line))
    knots = [knot for knot in table.on(first, last).lists.knots if first < knot < last]
    values = [limit(table, first, 1), *map(table, knots), limit(table, last, -1)]
    return node._replace(function=Table.through([first, *knots, last], values))
