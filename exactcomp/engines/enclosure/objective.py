"""What a search maximises, and the parts of the box that it has yet to look at."""

from functools import cached_property
from typing import NamedTuple

from exactcomp.core.box import Box
from exactcomp.engines.enclosure.derivatives import gradient
from exactcomp.engines.enclosure.evaluation import Evaluator, Limits
from exactcomp.engines.enclosure.tape import Tape


class Objective:
    """A node, with what it takes to enclose it and its gradient."""

    def __init__(self, tape: Tape, node: int) -> None:
        self.tape, self.node, self.value = tape, node, Evaluator(tape, [node])
        self.has_gradient = tape.nodes[node].kind != "spectral"

    @cached_property
    def gradient(self) -> list[int]:
        return gradient(self.tape, self.node)

    @cached_property
    def slopes(self) -> Evaluator:
        return Evaluator(self.tape, self.gradient, self.value.needed)


class Part(NamedTuple):
    """A box that waits to be halved along `axis`. With `limits` it has no jump, and may have shrunk to a face."""

    objective: Objective
    box: Box
    limits: Limits | None
    axis: int
