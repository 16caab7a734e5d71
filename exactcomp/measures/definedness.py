"""Refusing a function that has no value on part of the box, even where that part cancels, as in log(x) − log(x)."""

from exactcomp.circuit import CircuitBuilder
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.domain import NEEDS_BOUNDED_DOMAIN, Domain
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.program import Program
from exactcomp.core.tracing import traced


def require_defined(program: Program, box: Box | Domain, budget: Budget) -> None:
    """Raise if an output has no value on a part with volume, or may have none and the engines would not notice."""
    if doubt := doubt_about_values(program, box, budget):
        raise LimitError(doubt)


def doubt_about_values(program: Program, box: Box | Domain, budget: Budget) -> str | None:
    """As `require_defined`, but it returns what there was no time to show."""
    traces = traced(program)
    if traces is None:
        return None
    from exactcomp.engines.enclosure.domain import is_shown_defined
    from exactcomp.engines.enclosure.simplifier import build_circuit

    if (domain := Domain.of(box)).kind == "unbounded":
        box = _deciding_box(traces, domain)
    if is_shown_defined(*build_circuit(traces), box, budget):
        return None
    # The traces' program begins with the given one, so one circuit can hold the outputs of both.
    circuit, nodes = build_circuit(traces.selecting([*traces.outputs, *program.outputs]))
    count = len(traces.outputs)
    cancelled = set(circuit.needed_by(nodes[:count])).difference(circuit.needed_by(nodes[count:]))
    if any(circuit.nodes[node].kind == "smooth" and circuit.nodes[node].function.is_partial for node in cancelled):
        if budget.expired:
            return f"{budget.out_of_time()} before a part that cancels was shown to have a real value"
        raise NotExactError(
            "cannot show that a part of the function that cancels has a real value on the box; leave that part out"
        )
    return None


def _deciding_box(traces: Program, domain: Domain) -> Box:
    """A bounded box such that the traces have a value on all of an unbounded domain if they have on the box."""
    if len(domain.box) == 1:
        from exactcomp.engines.line.unbounded import known_tails

        return known_tails(traces, domain.box).window
    from exactcomp.engines.cells.polyhedra import inner_box

    circuit = CircuitBuilder(traces.input_size).circuit_of(traces, traces.needed_values())
    if circuit.needed_inputs:
        raise NotExactError(NEEDS_BOUNDED_DOMAIN.format("a function of several inputs can have no smooth factor"))
    return inner_box(domain)
