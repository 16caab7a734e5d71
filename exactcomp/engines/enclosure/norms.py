"""The operator norm of a matrix of nodes, as further nodes."""

from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.core.numbers import ONE
from exactcomp.core.table import ABS
from exactcomp.engines.enclosure.tape import Node, Tape

Lines = Sequence[Sequence[int]]
_HALF = mpq(1, 2)


def lines_of(tape: Tape, matrix: Lines, norm: str) -> Lines:
    """The rows or the columns, without those of zeros: the ones that the norm adds up, or for the 2-norm the fewer."""
    columns = [column for column in zip(*matrix, strict=True) if set(column) != {tape.zero}]
    rows = [row for row in zip(*columns, strict=True) if set(row) != {tape.zero}] or [(tape.zero,)]
    columns = list(zip(*rows, strict=True))
    return {"inf": rows, "1": columns, "2": min(rows, columns, key=len)}[norm]


def norms_of(tape: Tape, lines: Lines, norm: str) -> list[int]:
    """Nodes of which the greatest is the norm. For one or two lines the 2-norm is a formula, so it has a gradient."""
    if norm != "2" or len(lines[0]) == 1:
        return list(dict.fromkeys(tape.sum([(tape.table(ABS, entry), ONE) for entry in line]) for line in lines))
    if len(lines) > 2:
        return [tape.add(Node("spectral", tuple(entry for line in lines for entry in line), len(lines)))]
    squares = [_dot(tape, line, line) for line in lines]
    if len(lines) == 1:
        return [tape.power(squares[0], _HALF)]
    legs = [tape.sum([(squares[0], _HALF), (squares[1], -_HALF)]), _dot(tape, *lines)]
    radius = tape.power(_dot(tape, legs, legs), _HALF)
    return [tape.power(tape.sum([(squares[0], _HALF), (squares[1], _HALF), (radius, ONE)]), _HALF)]


def stretches_of(tape: Tape, lines: Lines) -> tuple[Tape, list[int]]:
    """A new tape with nodes for ‖vᵀ·lines‖/‖v‖, each with one entry of v set to 1 and the others as further inputs.

    With those in [−1, 1], the greatest value is the 2-norm.
    """
    wider = Tape(tape.input_size + len(lines) - 1)
    moved = wider.take(tape, [entry for line in lines for entry in line], {})
    free = range(tape.input_size, wider.input_size)
    nodes = []
    for place in range(len(lines)):
        v = [*free[:place], wider.one, *free[place:]]
        image = [_dot(wider, v, [moved[entry] for entry in across]) for across in zip(*lines, strict=True)]
        nodes.append(wider.power(wider.product(_dot(wider, image, image), wider.power(_dot(wider, v, v), -ONE)), _HALF))
    return wider, nodes


def _dot(tape: Tape, left: Sequence[int], right: Sequence[int]) -> int:
    return tape.sum([(tape.product(a, b), ONE) for a, b in zip(left, right, strict=True)])
