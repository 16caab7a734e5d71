"""Removing tables that never switch, such as the ReLUs through which a plain network passes a running sum.

Samples suggest which tables stay in one cell. One walk then proves it for all of them: if each argument stays in
its cell when the earlier ones are taken as affine, then by induction they all are.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from gmpy2 import mpq

from exactcomp.core.budget import Budget, checked
from exactcomp.core.errors import Error, LimitError
from exactcomp.core.numbers import ONE
from exactcomp.core.table import Table
from exactcomp.engines.line.circuit import Circuit, Form, combine, sample_points
from exactcomp.engines.line.frontier import Reading
from exactcomp.engines.line.members import Members, highest
from exactcomp.engines.line.walk import Walk

T = TypeVar("T")
SAMPLES = 16
ATTEMPTS = 8
# A running sum is worth the proof only if it passes at least this many tables in a row.
LEAST_RUN = 4
# More idle tables than this mean that the samples missed where the function lives, as with narrow hats.
MOST_PER_LAYER = 32
# Up to this many nodes a layer, idle tables that lead to other tables are tried too, on this budget.
NARROW = 16
BRIEF = 1000


class _Straightened(Exception):
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit


def ask(
    question: Callable[[Walk], T], circuit: Circuit, interval: tuple[mpq, mpq], budget: Budget, *, late: bool = False
) -> T:
    """The answer from a walk through the circuit or, if segments crowd, through its straightened form."""

    def straighten() -> None:
        with suppress(Error):  # the walk itself meets whatever stops the attempt, if that matters
            if (simpler := _straightened(circuit, interval, budget)) is not None:
                raise _Straightened(simpler)

    try:
        return question(Walk(circuit, interval, budget, late=late, on_crowding=None if late else straighten))
    except _Straightened as found:
        simpler = found.circuit
    return question(Walk(simpler, interval, budget))


def _straightened(circuit: Circuit, interval: tuple[mpq, mpq], budget: Budget) -> Circuit | None:
    live = circuit.live()
    depth = max(circuit.nodes[index].depth for index in live)
    if depth < LEAST_RUN or all(len(form.terms) == 1 for index in live for form in circuit.nodes[index].arguments):
        return None
    cells = _sampled_cells(circuit, interval)
    if depth >= 2 * LEAST_RUN and len(live) <= NARROW * depth:
        # A unit may carry a running sum plus a value that later kinks need. If so, the proof merges on a small budget.
        with suppress(LimitError):
            if (simpler := _proved(circuit, live, cells, dict, interval, budget.at_most(BRIEF))) is not None:
                return simpler
    return _proved(circuit, live, cells, lambda cells: _passengers(circuit, live, cells), interval, budget)


def _proved(
    circuit: Circuit,
    live: list[int],
    cells: dict[int, int],
    choose: Callable[[dict[int, int]], dict[int, int]],
    interval: tuple[mpq, mpq],
    budget: Budget,
) -> Circuit | None:
    """The circuit without those of the chosen tables that do stay in their cells, if there are any."""
    depth = max(circuit.nodes[index].depth for index in live)
    for _ in range(ATTEMPTS):
        cells = choose(cells)
        if not 0 < len(cells) <= MOST_PER_LAYER * depth:
            break
        simpler, conditions = _with_affine_cells(circuit, live, cells)
        failed = _violated(simpler, conditions, interval, budget)
        if not failed:
            return simpler
        cells = {index: cell for index, cell in cells.items() if index not in failed}
    return None


def _sampled_cells(circuit: Circuit, interval: tuple[mpq, mpq]) -> dict[int, int]:
    """The continuous tables whose sampled arguments all lie in one closed cell, with that cell."""
    seen: dict[int, list[mpq]] = {}
    for x in [*interval, *sample_points(*interval, SAMPLES)]:
        circuit.run(x, lambda index, argument: seen.setdefault(index, []).append(argument))
    cells = {}
    for index, arguments in checked(seen.items(), 64):
        table = circuit.nodes[index].table
        if isinstance(table, Table) and table.is_continuous:
            low = min(arguments)
            high = max(arguments)
            cell = sum(knot <= low for knot in table.lists.knots)
            if low == high and cell and table.lists.knots[cell - 1] == low and not table.lists.slopes[cell - 1]:
                cell -= 1  # resting on a knot: the flat side is the better guess
            if cell == len(table.knots) or high <= table.lists.knots[cell]:
                cells[index] = cell
    return cells


def _passengers(circuit: Circuit, live: list[int], cells: dict[int, int]) -> dict[int, int]:
    """Those of the cells that lead to no other table, or none if they form no long run."""
    steering: set[int] = set()
    runs: dict[int, int] = {}
    for index in checked(reversed(live), 64):
        node = circuit.nodes[index]
        sources = [source for form in node.arguments for source in form.terms]
        if index in steering or (node.kind != "sum" and index not in cells):
            steering.update(sources)
        else:
            length = runs.get(index, 0) + (index in cells)
            runs.update({source: max(runs.get(source, 0), length) for source in sources})
    if max(runs.values(), default=0) < LEAST_RUN:
        return {}
    return {index: cell for index, cell in cells.items() if index not in steering}


def _with_affine_cells(
    circuit: Circuit, live: list[int], cells: dict[int, int]
) -> tuple[Circuit, list[tuple[int, Form]]]:
    """The circuit with those tables replaced by their cells' lines, and the forms that must then be at most 0."""
    simpler = Circuit()
    conditions = []
    values = {0: Form({0: ONE})}

    def translated(form: Form) -> Form:
        return simpler.add(list(form.terms.values()), [values[node] for node in form.terms], form.constant)

    for index in checked(live[1:], 4):
        kind, arguments, table, _ = circuit.nodes[index]
        first = translated(arguments[0])
        if isinstance(table, Table) and (cell := cells.get(index)) is not None:
            knots, slopes, offsets, _ = table.lists
            conditions += [(index, combine([(-ONE, first)], knot)) for knot in knots[max(cell - 1, 0) : cell]]
            conditions += [(index, combine([(ONE, first)], -knot)) for knot in knots[cell : cell + 1]]
            values[index] = combine([(slopes[cell], first)], offsets[cell])
        elif table is not None:
            values[index] = simpler.look_up(table, first)
        else:
            values[index] = simpler.multiply(first, translated(arguments[1])) if kind == "product" else first
    simpler.outputs = [translated(output) for output in circuit.outputs]
    return simpler, conditions


def _violated(
    circuit: Circuit, conditions: list[tuple[int, Form]], interval: tuple[mpq, mpq], budget: Budget
) -> set[int]:
    """The nodes of the conditions that are positive somewhere."""
    walk = Walk(circuit.asking([form for _, form in conditions]), interval, budget)
    blank = Members.of_domain(walk.domain)
    # Conditions that have had the same terms so far, up to a positive unit, share their members.
    watched: dict[int, Members] = {}
    units: dict[int, mpq] = {}
    failed = set()
    for step, crossing in walk:
        if budget.expired:
            raise Error("out of time")
        crossed = {members: members.crossed(crossing, highest) for members in {blank, *watched.values()}}
        blank = crossed[blank]
        watched = {output: crossed[members] for output, members in watched.items()}
        added: dict[object, Members] = {}
        for output, (column, scale, shift), is_last in checked(step.contributions, 8):
            unit = units.setdefault(output, abs(scale) or ONE)
            before = watched.pop(output, blank)
            reading = Reading(column, scale / unit, shift / unit)
            if (before, reading) not in added:
                added[before, reading] = before.plus(crossing.segments, [reading])
            after = added[before, reading]
            if not is_last:
                watched[output] = after
            elif after.values is not None and after.values.extremes()[1] > 0:
                failed.add(conditions[output][0])
    return failed
