"""Splitting a circuit into parts that share no input, so that their cells add up instead of multiplying."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm
from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO
from exactcomp.engines.cells.circuit import CircuitOnBox


class IndependentPart(NamedTuple):
    """A circuit on some `inputs` of a larger one. Its outputs are summands of the larger one's `outputs`."""

    circuit: CircuitOnBox
    inputs: list[int]
    outputs: list[int]


def parts_of(
    circuit: CircuitOnBox, *, whole_outputs: bool = False, without: Collection[int] = (), ties: bool = False
) -> list[IndependentPart]:
    """The parts. The outputs' biases belong to none of them, and nor do the variables `without`.

    With `ties` those variables still tie their sources together. With `whole_outputs`, parts share no output either.
    """
    size = circuit.input_size
    leaders = list(range(size))  # for each variable an input of its part, on the way to the part's first

    def leader(variable: int) -> int:
        while leaders[variable] != variable:
            leaders[variable] = leaders[leaders[variable]]
            variable = leaders[variable]
        return variable

    def join(variables: Iterable[int]) -> int:
        found = set(map(leader, set(map(leaders.__getitem__, variables))))
        first = min(found, default=0)
        for other in found:
            leaders[other] = first
        return first

    for variable, unit in checked(enumerate(circuit.units, size), 16):
        leaders.append(0 if variable in without and not ties else join(unit.sources))
    for row in circuit.outputs if whole_outputs else ():
        join(row.nodes)
    owners = [None if variable in without else leader(variable) for variable in range(len(leaders))]
    return _grouped(circuit, owners)


def _grouped(circuit: CircuitOnBox, owners: Sequence[int | None]) -> list[IndependentPart]:
    members: defaultdict[int, list[int]] = defaultdict(list)
    terms: defaultdict[int, dict[int, dict[int, mpq]]] = defaultdict(dict)
    for variable, owner in enumerate(owners):
        if owner is not None:
            members[owner].append(variable)
    for index, row in checked(enumerate(circuit.outputs), 16):
        for column, weight in row.terms():
            if (owner := owners[column]) is not None:
                terms[owner].setdefault(index, {})[column] = weight
    parts = []
    for owner, variables in checked(members.items(), 16):
        inputs = [variable for variable in variables if variable < circuit.input_size]
        rows = [AffineForm(tuple(row), tuple(row.values()), ZERO) for row in terms[owner].values()]
        parts.append(
            IndependentPart(circuit.restricted(inputs, variables[len(inputs) :], rows), inputs, list(terms[owner]))
        )
    return parts


def joined_point(base: Point, pieces: Iterable[tuple[IndependentPart, Point]]) -> Point:
    """The base point with the coordinates of some parts replaced."""
    point = list(base)
    for part, coordinates in pieces:
        for index, coordinate in zip(part.inputs, coordinates, strict=True):
            point[index] = coordinate
    return tuple(point)
