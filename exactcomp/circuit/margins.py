"""The margin of a conjunction of constraints: the least of their left sides. Its sign says whether they all hold."""

from collections.abc import Sequence

from exactcomp.circuit.forms import AffineForm, constant_form, linear_combination, variable
from exactcomp.circuit.graph import Node, node_of
from exactcomp.core.numbers import ONE
from exactcomp.core.table import RELU


def least_of(nodes: list[Node], forms: Sequence[AffineForm]) -> AffineForm:
    """The least of some forms, or 1 if there is none, as min(m, c) = m − relu(m − c). The ReLUs go into `nodes`."""
    least, *others = forms or [constant_form(ONE)]
    for form in others:
        excess = linear_combination([(ONE, least), (-ONE, form)])
        if excess.nodes:
            nodes.append(node_of("table", excess, function=RELU))
            least = linear_combination([(ONE, least), (-ONE, variable(len(nodes) - 1))])
        elif excess.constant > 0:
            least = form
    return least
