"""Splitting a circuit into parts that share no input, so that their cells add up instead of multiplying."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import connected_components, form_of
from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.engines.cells.circuit import CircuitOnBox


class IndependentPart(NamedTuple):
    """A circuit on some `inputs` of a larger one. Its outputs are summands of the larger one's `outputs`."""

    circuit: CircuitOnBox
    inputs: list[int]
    outputs: list[int]


def parts_of(
    circuit: CircuitOnBox,
    *,
    whole_outputs: bool = False,
    products: Collection[int] = (),
    products_connect: bool = False,
) -> list[IndependentPart]:
    """The connected components of a circuit. The outputs' constants belong to none of them, nor do the `products`.

    With `products_connect`, the factors of each of those are in one part. With `whole_outputs`, parts share no output.
    """
    links = [row.nodes for row in circuit.outputs] if whole_outputs else []
    components = connected_components(
        circuit.nodes, range(len(circuit.nodes)), links, () if products_connect else products
    )
    groups = [[node for node in component if node not in products] for component in components]
    owners = {node: number for number, group in enumerate(groups) for node in group}
    # For each part and each output that it adds to, the weights of the part's nodes.
    summands: list[dict[int, dict[int, mpq]]] = [{} for _ in groups]
    for index, row in checked(enumerate(circuit.outputs), 16):
        for node, weight in row.terms():
            if node in owners:
                summands[owners[node]].setdefault(index, {})[node] = weight
    parts = []
    for group, own in checked(zip(groups, summands, strict=True), 16):
        inputs = [node for node in group if node < circuit.input_size]
        restricted = circuit.restricted(inputs, group[len(inputs) :], list(map(form_of, own.values())))
        parts.append(IndependentPart(restricted, inputs, list(own)))
    return parts


def joined_point(base: Point, pieces: Iterable[tuple[IndependentPart, Point]]) -> Point:
    """The base point with the coordinates of some parts replaced."""
    point = list(base)
    for part, coordinates in pieces:
        for index, coordinate in zip(part.inputs, coordinates, strict=True):
            point[index] = coordinate
    return tuple(point)
