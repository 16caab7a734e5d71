"""The operator norm of a matrix of nodes, as further nodes."""

from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS
from exactcomp.engines.enclosure.simplifier import SmoothCircuit

Vectors = Sequence[Sequence[int]]
_HALF = mpq(1, 2)


def vectors_of(circuit: SmoothCircuit, matrix: Vectors, norm: str) -> Vectors:
    """The nonzero rows for the max-norm, the nonzero columns for the 1-norm, and the fewer of them for the 2-norm."""
    columns = [column for column in zip(*matrix, strict=True) if set(column) != {circuit.zero}]
    rows = [row for row in zip(*columns, strict=True) if set(row) != {circuit.zero}] or [(circuit.zero,)]
    columns = list(zip(*rows, strict=True))
    return {"inf": rows, "1": columns, "2": min(rows, columns, key=len)}[norm]


def norms_of(circuit: SmoothCircuit, vectors: Vectors, norm: str) -> list[int]:
    """Nodes whose maximum is the norm. For one or two vectors the 2-norm has a closed form, and so a gradient."""
    if norm != "2" or len(vectors[0]) == 1:
        return list(
            dict.fromkeys(circuit.sum([(circuit.table(ABS, entry), ONE) for entry in vector]) for vector in vectors)
        )
    if len(vectors) > 2:
        return [circuit.unsimplified("spectral", [entry for vector in vectors for entry in vector], len(vectors))]
    squares = [_dot(circuit, vector, vector) for vector in vectors]
    if len(vectors) == 1:
        return [circuit.power(squares[0], _HALF)]
    # The greater eigenvalue of the Gram matrix [[a, b], [b, c]] is (a + c)/2 + ‖((a − c)/2, b)‖.
    components = [circuit.sum([(squares[0], _HALF), (squares[1], -_HALF)]), _dot(circuit, *vectors)]
    radius = circuit.power(_dot(circuit, components, components), _HALF)
    return [circuit.power(circuit.sum([(squares[0], _HALF), (squares[1], _HALF), (radius, ONE)]), _HALF)]


def directional_norms_of(circuit: SmoothCircuit, vectors: Vectors) -> tuple[SmoothCircuit, list[int]]:
    """A new circuit with nodes for ‖vᵀ·vectors‖/‖v‖, each with one entry of v set to 1 and the rest as further inputs.

    With those in [−1, 1], the greatest value is the 2-norm.
    """
    extended = SmoothCircuit(circuit.input_size + len(vectors) - 1)
    copies = extended.copy_from(circuit, [entry for vector in vectors for entry in vector], {})
    free = range(circuit.input_size, extended.input_size)
    nodes = []
    for place in range(len(vectors)):
        v = [*free[:place], extended.one, *free[place:]]
        image = [_dot(extended, v, [copies[entry] for entry in across]) for across in zip(*vectors, strict=True)]
        quotient = extended.product(_dot(extended, image, image), extended.power(_dot(extended, v, v), -ONE))
        nodes.append(extended.power(quotient, _HALF))
    return extended, nodes


def _dot(circuit: SmoothCircuit, left: Sequence[int], right: Sequence[int]) -> int:
    return circuit.sum([(circuit.product(a, b), ONE) for a, b in zip(left, right, strict=True)])
