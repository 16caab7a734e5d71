"""Turning bounds that ignore sets of measure zero into bounds that count every point of a closed domain."""

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.errors import InputError
from exactcomp.core.interpreters import UNCOVERED, UNCOVERED_HINT
from exactcomp.core.numbers import ZERO
from exactcomp.core.program import Program
from exactcomp.engines.cells import strata
from exactcomp.engines.cells.circuit import try_circuit_of
from exactcomp.engines.enclosure import enclose
from exactcomp.engines.enclosure.continuity import is_shown_continuous
from exactcomp.intervals.rational import INF, Interval
from exactcomp.measures.task import Task, with_volume


def _on_free_inputs(program: Program, box: Box | Domain) -> tuple[Program, Domain]:
    domain = Domain.of(box)
    return program.restricted(domain.box)[0], with_volume(domain)


def slope_everywhere(program: Program, box: Box | Domain, essential: Interval, budget: Budget) -> Interval:
    """Bounds on the Lipschitz constant. It is the essential one if the function is continuous, and else infinite."""
    if essential[0] == INF or not program.has_jumps:
        return essential
    program, box = _on_free_inputs(program, box)
    circuit = try_circuit_of(program, box)
    if circuit and (is_continuous := strata.is_continuous(circuit, budget)) is not None:
        return essential if is_continuous else (INF, INF)
    if essential[1] == INF or budget.expired:
        return essential[0], INF
    return essential if is_shown_continuous(program, box, budget) else (essential[0], INF)


def extrema_everywhere(
    program: Program, box: Box | Domain, least: Interval, most: Interval, budget: Budget
) -> tuple[Interval, Interval]:
    """Bounds on the infimum and the supremum of the one output, from those on the essential ones."""
    program, box = _on_free_inputs(program, box)
    ((low, high),) = enclose(program, box.box, order=0).ranges
    circuit = try_circuit_of(program, box) if (low, high) != (least[1], most[0]) else None
    if circuit and (exact := strata.value_range(circuit, budget)):
        low, high = exact
        return (low, low), (high, high)
    return (low, least[1]), (most[0], high)


def require_covered_everywhere(program: Program, box: Box | Domain, budget: Budget) -> None:
    """Refuse a Piecewise that is found to leave out a point."""
    uncovered = Task(program, box, box).uncovered().program
    _, most = extrema_everywhere(uncovered, box, (ZERO, ZERO), (ZERO, ZERO), budget)
    if most[0] > 0:
        raise InputError(f"{UNCOVERED} some points of the box, and here every point counts; {UNCOVERED_HINT}")
