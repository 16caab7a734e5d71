"""The derivative, as a composition."""

from dataclasses import replace

from exactcomp.circuit import Circuit, CircuitBuilder, program_of, variable
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import Budget, checked
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import InputError, require_among
from exactcomp.core.factors import Lowered
from exactcomp.core.iteration import depth_symbols
from exactcomp.core.lifting import lifted
from exactcomp.core.numbers import ONE, ZERO, Number
from exactcomp.core.program import Builder, Program, is_partial_step
from exactcomp.core.table import Table
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.simplifier import build_circuit
from exactcomp.measures.continuity import has_no_jump
from exactcomp.measures.options import known_options_only, make_budget

_IS_NONZERO = Table.step(ONE, ZERO, ONE)


@known_options_only
def derivative(F: Composition, box: BoxLike = None, *, jumps: str = "refuse", time_limit: Number = None) -> Composition:
    """The Jacobian of F, row by row, as a composition. It is right almost everywhere.

    The chain rule is applied factor by factor, so the derivative is about as deep as F and as cheap to measure.
    Sobolev seminorms and the total variation are plain norms of it.

    Parameters
    ----------
    F : Composition
        It may hold parameters, but no depth as a symbol.
    box : domain, optional
        Where F must not jump; by default everywhere.
    jumps : "refuse" or "ignore"
        With "ignore" the result is the derivative between the jumps.
    time_limit : number, optional
        In seconds.

    Returns
    -------
    Composition
        Its output i·n + j is the derivative of output i by input j, for n inputs.

    Raises
    ------
    InputError
        If F jumps, or may jump, and `jumps` is not "ignore".

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.derivative(ec.factor("Max(x, 2*y)"))(1, 1)
    (0, 2)
    >>> tent = ec.factor("Min(2*x, 2 - 2*x)")
    >>> ec.norm(ec.derivative(ec.compose(*[tent] * 10)), (0, 1), 1)
    1024
    """
    require_composition(F, "F")
    require_among(jumps, "jumps", "refuse", "ignore")
    with make_budget(time_limit=time_limit) as budget:
        if F.dag.free_symbols and not depth_symbols(F.dag):
            return replace(F, dag=_with_parameters(F.dag, may_jump=jumps == "ignore"))
        if jumps == "refuse":
            _require_continuous(F, box, budget)
        factor = Lowered(_derivative_of(F.program, F.input_size))
    return replace(F, dag=Dag(F.input_size, (DagNode(factor),)))


def _with_parameters(dag: Dag, *, may_jump: bool) -> Dag:
    """The derivative of a function in which the parameters are further inputs, by the others."""
    appending, program = lifted(dag)
    if not may_jump and program.has_jumps:
        raise InputError(
            "F is written with a jump, which cannot be ruled out for all values of the parameters; choose values with "
            "F.subs, or give jumps='ignore' for the derivative between the jumps"
        )
    slopes = _derivative_of(program, dag.input_size)
    return Dag(dag.input_size, (DagNode(appending), DagNode(Lowered(slopes))))


def _require_continuous(F: Composition, box: BoxLike, budget: Budget) -> None:
    is_continuous = has_no_jump(F, box, budget)
    if not is_continuous:
        cause = (
            "F jumps, so its derivative is no function" if is_continuous is False else "cannot rule out that F jumps"
        )
        raise InputError(f"{cause}; give a box without a jump, or jumps='ignore' for the derivative between the jumps")


def _derivative_of(program: Program, size: int) -> Program:
    """The derivatives by the first `size` inputs."""
    is_partial = any(map(is_partial_step, program.steps))
    smooth, outputs = build_circuit(program)
    # Only forward mode knows where an argument is constant, as sqrt(relu(x)) needs for x < 0.
    # With parameters it also keeps fewer values live.
    is_forward = is_partial or size < program.input_size
    entries = [variable(node) for row in jacobian(smooth, outputs, forward=is_forward) for node in row[:size]]
    slopes = program_of(_in_primitives(smooth.finish(entries), keep_gates=is_partial))
    if not is_partial and not program.holes:
        return slopes
    # The derivative is undefined wherever the function is.
    builder = Builder(program.input_size)
    zero = builder.zero_after(builder.inline(program, builder.inputs))
    values = builder.inline(slopes, builder.inputs)
    return builder.finish([builder.combine({value: ONE, zero: ONE}) for value in values])


def _in_primitives(circuit: Circuit, *, keep_gates: bool) -> Circuit:
    """The circuit with slopes as plain tables, and with only 0 or 1 on the left of a gate."""
    builder = CircuitBuilder(circuit.input_size)
    values = dict(enumerate(builder.inputs))
    for index in checked(circuit.needed, 16):
        node = circuit.nodes[index]
        first, *others = (
            builder.add(form.weights, [values[source] for source in form.nodes], form.constant)
            for form in node.arguments
        )
        if node.kind in ("table", "slope"):
            values[index] = builder.look_up(node.function, first)
        elif node.kind == "smooth":
            values[index] = builder.apply(node.function, first)
        elif node.kind == "gate" and keep_gates:
            values[index] = builder.multiply(
                builder.look_up(_IS_NONZERO, first), builder.multiply(first, others[0]), True
            )
        else:
            values[index] = builder.multiply(first, others[0]) if others else first
    result = builder.finish([values[form.nodes[0]] for form in circuit.outputs])
    return result.subcircuit(range(circuit.input_size), result.outputs)
