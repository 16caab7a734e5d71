"""A circuit as an outer circuit of a few variables, which an inner circuit computes."""

from collections.abc import Collection

from exactcomp.circuit.forms import AffineForm, form_of
from exactcomp.circuit.graph import INPUT, Circuit, node_of
from exactcomp.core.budget import checked


def separated(circuit: Circuit, outer_nodes: Collection[int]) -> tuple[list[AffineForm], Circuit]:
    """The variables, as forms in the other nodes, and the circuit of the outer nodes, whose inputs they are.

    The outer nodes come in order, and no other needed node reads one. Forms that are multiples share a variable. If no
    variable is needed, there is one that is 0.
    """
    places = {index: place for place, index in enumerate(outer_nodes)}
    forms = [*(form for index in outer_nodes for form in circuit.nodes[index].arguments), *circuit.outputs]
    inner_parts = {
        form: form_of({node: weight for node, weight in form.terms() if node not in places}).normalised()
        for form in checked(forms, 64)
    }
    variables = list(dict.fromkeys(part for part, _ in inner_parts.values() if part.nodes)) or [form_of({})]
    numbers = {part: number for number, part in enumerate(variables)}

    def translated(form: AffineForm) -> AffineForm:
        weights = {len(variables) + places[node]: weight for node, weight in form.terms() if node in places}
        part, multiple = inner_parts[form]
        if part.nodes:
            weights[numbers[part]] = multiple
        return form_of(weights, form.constant)

    nodes = [INPUT] * len(variables)
    for node in checked(map(circuit.nodes.__getitem__, outer_nodes), 64):
        nodes.append(node_of(node.kind, *map(translated, node.arguments), function=node.function))
    return variables, Circuit(len(variables), nodes, list(map(translated, circuit.outputs)))
