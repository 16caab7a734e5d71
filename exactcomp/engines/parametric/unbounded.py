"""One input on an unbounded interval, by the tails of `line.unbounded`, which need only an ordered field.

The *tail* of a value is its form far out in one direction, where no argument of a table meets a knot any more. The
*window* is a bounded interval that reaches one unit into each tail. The tails show whether an answer is infinite, and
otherwise it is the answer on the window.
"""

from dataclasses import dataclass
from typing import Any

import sympy

from exactcomp.circuit import AffineForm, Circuit
from exactcomp.core.budget import checked
from exactcomp.core.errors import NotExactError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines import transfer
from exactcomp.engines.line.unbounded import Tail, TailAlgebra, Tails, infinity_of
from exactcomp.engines.parametric.task import FieldTask


@dataclass(frozen=True)
class UnboundedTask(FieldTask):
    """The `ends` give a bounded part of the domain. The one free input goes on from there in some `directions`, ±1."""

    directions: tuple[int, ...] = ()

    def ask_about(self, circuit: Circuit, question: str, *arguments: Any) -> Any:
        tails = self.tails(circuit)
        (window,) = tails.window
        if question == "integrals":
            infinities = [infinity_of(tails, pair) for pair in arguments[0]]
            totals = transfer.integrals(circuit, window, arguments[0], self.budget)
            return [
                sympy.S(infinity) if infinity else total for infinity, total in zip(infinities, totals, strict=True)
            ]
        lines = [tail for end in tails.ends for tail in end if isinstance(tail, tuple) and len(tail) <= 2]
        if len(lines) < sum(map(len, tails.ends)):
            raise NotExactError("with parameters or roots, a function on an unbounded interval must be linear far out")
        if question == "maximum" and any(len(line) == 2 and line[1] > 0 for line in lines):
            return sympy.oo
        return getattr(transfer, question)(circuit, window, *arguments, self.budget)

    def tails(self, circuit: Circuit) -> Tails:
        if len(self.box) > 1:
            raise NotExactError("with symbols or roots, a function of several inputs needs a bounded domain")
        window = list(self.box[0])
        ends = []
        for direction in self.directions:
            algebra = TailAlgebra(direction * window[direction > 0])
            ends.append(_outputs(circuit, algebra, (ZERO, direction * ONE)))
            window[direction > 0] = direction * (algebra.reach + 1)
        return Tails(((window[0], window[1]),), ends)

    def witness(self, value: Any, norm: str | None) -> None:
        """None, as the cells of an unbounded domain have no vertices."""


def _outputs(circuit: Circuit, algebra: TailAlgebra, tail_of_input: Tail) -> list[Tail]:
    tails = {0: tail_of_input}

    def tail_of(form: AffineForm) -> Tail:
        return algebra.add(form.weights, [tails[node] for node in form.nodes], form.constant)

    for number in checked(circuit.needed):
        node = circuit.nodes[number]
        first, *others = map(tail_of, node.arguments)
        if node.kind == "table":
            tails[number] = algebra.look_up(node.function, first)
        else:
            tails[number] = algebra.multiply(first, others[0], node.kind == "gate") if others else first
    return list(map(tail_of, circuit.outputs))
