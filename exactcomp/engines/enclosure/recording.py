"""From a program to a tape."""

from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.core.algebra import Algebra
from exactcomp.core.program import Program
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import ABS, Floor, Table
from exactcomp.engines.enclosure.squares import as_squares
from exactcomp.engines.enclosure.tape import Tape
from exactcomp.intervals.rational import ROOT, is_partial


class _Recorder(Algebra[int]):
    def __init__(self, tape: Tape) -> None:
        self.tape = tape

    def add(self, weights: Sequence[mpq], terms: Sequence[int], constant: mpq) -> int:
        return self.tape.sum(list(zip(terms, weights, strict=True)), constant)

    def look_up(self, table: Table | Floor, x: int) -> int:
        return self.tape.table(table, x)

    def multiply(self, left: int, right: int, gate: bool) -> int:
        return self.tape.product(left, right, gate=gate)

    def apply(self, function: SmoothFunction, x: int) -> int:
        tape = self.tape
        # An enclosure that strays below 0 would leave the domain, or meet a pole.
        if is_partial(function) and (squares := as_squares(tape, x)):
            if function == ROOT and len(squares) == 1:
                return tape.product(tape.smooth(ROOT, tape.sum([], squares[0][1])), tape.table(ABS, squares[0][0]))
            x = tape.sum([(tape.product(base, base), weight) for base, weight in squares])
        return tape.smooth(function, x)


def record(program: Program) -> tuple[Tape, list[int]]:
    """The tape of what the outputs need, and the nodes of the outputs."""
    tape = Tape(program.input_size)
    return tape, _Recorder(tape).outputs_of(program, range(program.input_size), program.needed_values())
