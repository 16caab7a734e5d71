"""The operator norm of a matrix of nodes, as further nodes."""

from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS
from exactcomp.engines.enclosure.simplifier import SmoothCircuit

Lines = Sequence[Sequence[int]]
_HALF = mpq(1, 2)


def lines_of(circuit: SmoothCircuit, matrix: Lines, norm: str) -> Lines:
    """The rows or the columns, without those of zeros: the ones that the norm adds up, or for the 2-norm the fewer."""
    columns = [column for column in zip(*matrix, strict=True) if set(column) != {circuit.zero}]
    rows = [row for row in zip(*columns, strict=True) if set(row) != {circuit.zero}] or [(circuit.zero,)]
    columns = list(zip(*rows, strict=True))
    return {"inf": rows, "1": columns, "2": min(rows, columns, key=len)}[norm]


def norms_of(circuit: SmoothCircuit, lines: Lines, norm: str) -> list[int]:
    """Nodes of which the greatest is the norm. For one or two lines the 2-norm is a formula, so it has a gradient."""
    if norm != "2" or len(lines[0]) == 1:
        return list(dict.fromkeys(circuit.sum([(circuit.table(ABS, entry), ONE) for entry in line]) for line in lines))
    if len(lines) > 2:
        return [circuit.unsimplified("spectral", [entry for line in lines for entry in line], len(lines))]
    squares = [_dot(circuit, line, line) for line in lines]
    if len(lines) == 1:
        return [circuit.power(squares[0], _HALF)]
    components = [circuit.sum([(squares[0], _HALF), (squares[1], -_HALF)]), _dot(circuit, *lines)]
    radius = circuit.power(_dot(circuit, components, components), _HALF)
    return [circuit.power(circuit.sum([(squares[0], _HALF), (squares[1], _HALF), (radius, ONE)]), _HALF)]


def stretches_of(circuit: SmoothCircuit, lines: Lines) -> tuple[SmoothCircuit, list[int]]:
    """A new circuit with nodes for ‖vᵀ·lines‖/‖v‖, each with one entry of v set to 1 and the others as further inputs.

    With those in [−1, 1], the greatest value is the 2-norm.
    """
    wider = SmoothCircuit(circuit.input_size + len(lines) - 1)
    copies = wider.copy_from(circuit, [entry for line in lines for entry in line], {})
    free = range(circuit.input_size, wider.input_size)
    nodes = []
    for place in range(len(lines)):
        v = [*free[:place], wider.one, *free[place:]]
        image = [_dot(wider, v, [copies[entry] for entry in across]) for across in zip(*lines, strict=True)]
        nodes.append(wider.power(wider.product(_dot(wider, image, image), wider.power(_dot(wider, v, v), -ONE)), _HALF))
    return wider, nodes


def _dot(circuit: SmoothCircuit, left: Sequence[int], right: Sequence[int]) -> int:
    return circuit.sum([(circuit.product(a, b), ONE) for a, b in zip(left, right, strict=True)])
