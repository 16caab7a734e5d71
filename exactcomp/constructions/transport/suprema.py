"""Upper bounds on a box from a few halvings, none of them along a parameter that enters affinely."""

from collections.abc import Callable, Sequence

from exactcomp.constructions.implants.builder import inner_nodes, is_product, network_circuit
from exactcomp.constructions.implants.rounding import short_above
from exactcomp.core.box import Box
from exactcomp.core.components import components_of
from exactcomp.core.composition import Composition
from exactcomp.core.program import Program
from exactcomp.engines.enclosure.boxes import halves, widest
from exactcomp.intervals.rational import INF, End

# A bound that is still infinite after so many bisections is given up.
MAX_HALVINGS = 256


def curved_parameters(program: Program, m: int) -> set[int]:
    """The inputs y that may not enter affinely, which is through sums and products with a factor that is free of y."""
    curved = set[int]()
    parameters = [{index} if index > m else set() for index in range(program.input_size)]
    for _, node in inner_nodes(network_circuit(program)):
        read = [parameters[source] for source in node.sources]
        parameters.append(set().union(*read))
        if node.kind != "sum" and (all(read) or not is_product(node)):
            curved |= parameters[-1]
    return curved


def useful_axes(function: Composition, m: int) -> list[int]:
    """The inputs along which halving a box can tighten an enclosure."""
    used = frozenset[int]().union(*(component.variables for component in components_of(function.dag)))
    return sorted(used & {*range(1 + m), *curved_parameters(function.program, m)})


def suprema_of(bounds_on: Callable[[Box], Sequence[End]], box: Box, axes: Sequence[int], halvings: int) -> list[End]:
    """Upper bounds on several quantities, which take turns to have their worst part of the box halved.

    It stops after so many `halvings` or, while a bound is infinite, after `MAX_HALVINGS`.
    """
    parts = {box: bounds_on(box)}
    for turn in range(MAX_HALVINGS):
        suprema = [max(column) for column in zip(*parts.values(), strict=True)]
        if turn >= halvings and INF not in suprema:
            break
        quantity = suprema.index(INF) if INF in suprema else turn % len(suprema)
        worst = max(parts, key=lambda part: parts[part][quantity])
        if (axis := widest(worst, box, axes)) is None:
            break
        del parts[worst]
        parts.update({half: bounds_on(half) for half in halves(worst, axis)})
    return [bound if bound == INF else short_above(bound, 12) for bound in suprema]
