"""Finding the parts of a composition that must be interpolated. The rest goes into the network as it is."""

from dataclasses import replace
from typing import NamedTuple

from exactcomp.constructions.implants.circuit import Circuit, Draft, Rule, Times
from exactcomp.core.budget import checked
from exactcomp.core.components import Kind, components_of
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor
from exactcomp.core.numbers import ONE
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import RELU, Floor, Table
from exactcomp.intervals.rational import has_poles, is_partial

MAX_GRID_VARIABLES = 3
_UNIT_CLAMP = Table.through([-ONE, ONE], [-ONE, ONE])


class Policy(NamedTuple):
    """Whether whole components go on grids, and the most general kind of component in which products stay.

    With `clamps` the function is known to have values, so an argument may be clamped to the domain of its root or arc.
    With `ramps` the jumps of a function that is continuous as a whole are replaced too.
    """

    grids: bool
    products_stay_in: Kind
    clamps: bool = False
    ramps: bool = False


class _Shape(NamedTuple):
    """A value as a function of its `root`, the earliest value that alone determines it; None for a constant."""

    root: int | None
    curved: bool = False
    flat: bool = False


def carve(dag: Dag, policy: Policy) -> Circuit:
    """The DAG as one circuit in which each smooth operation is inside a part. No part spans two factors."""
    draft = Draft(dag.input_size)
    carved = dict[Factor, Circuit]()
    results = [list(draft.inputs)]
    for factor, sources in checked(dag.nodes, 16):
        if factor not in carved:
            carved[factor] = _carve_factor(factor, policy)
        results.append(draft.inline(carved[factor], [value for distance in sources for value in results[-distance]]))
    return draft.finish(results[-1])


def _carve_factor(factor: Factor, policy: Policy) -> Circuit:
    circuit = _clamped(Circuit.of(factor.program)) if policy.clamps else Circuit.of(factor.program)
    shapes = _shapes(circuit)
    components = dict(zip(circuit.outputs, components_of(factor), strict=True))
    general = [output for output, component in components.items() if component.kind > policy.products_stay_in]
    replaced = set(circuit.needed(range(circuit.input_size), general))
    exits = {
        *circuit.outputs,
        *(s for value, (_, read) in circuit.numbered() if not shapes[value].curved for s in read),
    }
    draft = Draft(circuit.input_size)
    renamed = list(draft.inputs)
    for value, (rule, sources) in checked(circuit.numbered(), 16):
        root, curved, _ = shapes[value]
        if curved and value in exits:
            sources = (root or 0,)
            rule = circuit.part(sources, [value])
        elif isinstance(rule, Times) and value in replaced and not any(shapes[source].flat for source in sources):
            rule = replace(rule, kept=False)
        renamed.append(draft.apply(rule, [renamed[source] for source in sources]))
    split = draft.finish([renamed[output] for output in circuit.outputs])
    if not policy.grids:
        return split
    for output, (kind, variables) in components.items():
        is_exact = not any(map(is_approximated, _rules_before(split, split.outputs[circuit.outputs.index(output)])))
        if kind == Kind.GENERIC and 1 < len(variables) <= MAX_GRID_VARIABLES and not is_exact:
            renamed[output] = draft.add(circuit.part(sorted(variables), [output]), *sorted(variables))
    return draft.finish([renamed[output] for output in circuit.outputs])


def _clamped(circuit: Circuit) -> Circuit:
    """The same function, in which no enclosure that is too wide can leave the domain of a function."""
    draft = Draft(circuit.input_size)
    renamed = list(draft.inputs)
    for rule, sources in checked(circuit.operations, 16):
        read = [renamed[source] for source in sources]
        if isinstance(rule, SmoothFunction) and is_partial(rule) and not has_poles(rule):
            read = [draft.add(RELU if rule.name == "power" else _UNIT_CLAMP, *read)]
        renamed.append(draft.add(rule, *read))
    return draft.finish([renamed[output] for output in circuit.outputs])


def is_approximated(rule: Rule) -> bool:
    return isinstance(rule, Circuit) or (isinstance(rule, Times) and not rule.kept)


def _rules_before(circuit: Circuit, value: int) -> list[Rule]:
    return [circuit.operation(needed).rule for needed in circuit.needed(range(circuit.input_size), [value])]


def _shapes(circuit: Circuit) -> list[_Shape]:
    shapes = [_Shape(value) for value in range(circuit.input_size)]
    for value, (rule, sources) in checked(circuit.numbered(), 16):
        read = [shapes[source] for source in sources]
        roots = {shape.root for shape in read} - {None}
        flat = all(shape.flat for shape in read) or _is_step_function(rule)
        # A part is interpolated between its jumps, so these must lie at known values of its root.
        hides_a_jump = isinstance(rule, Table | Floor) and not rule.is_continuous and not roots <= {sources[0]}
        if len(roots) > 1 or hides_a_jump:
            shapes.append(_Shape(value, flat=flat))
            continue
        is_product = isinstance(rule, Times) and not any(shape.flat for shape in read)
        curved = is_product or isinstance(rule, SmoothFunction) or any(shape.curved for shape in read)
        shapes.append(_Shape(roots.pop() if roots else None, curved, flat))
    return shapes


def _is_step_function(rule: Rule) -> bool:
    return isinstance(rule, Floor) or (isinstance(rule, Table) and not rule.slopes.entries.any())
