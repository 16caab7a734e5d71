"""A bound on the Lipschitz constant that stays tight at the tip of a Euclidean norm r = ‖u‖.

There the enclosure of ∇r = uᵀ·Du/r is unbounded on every box. But u/r is a unit vector, so r is no steeper than u.
With r taken as one more input, the constant is at most that in the other inputs plus that in r times r's own.
"""

from collections.abc import Sequence
from functools import cache

from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.numbers import ZERO
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.evaluation import Evaluation, Evaluator
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.engines.enclosure.tuning import FIRST_BITS, MAX_NORMS_AS_INPUTS
from exactcomp.intervals.rational import ROOT, WHOLE_LINE, End, Interval, magnitude, rounding
from exactcomp.intervals.spectral import spectral_norm


class EuclideanNorms:
    """The roots of sums of squares that the outputs need, each with the nodes of its vector u as its `components`."""

    def __init__(self, circuit: SmoothCircuit, outputs: Sequence[int], norm: str) -> None:
        self.circuit = circuit
        self.outputs = outputs
        self.norm = norm
        self._values = Evaluator(circuit, outputs)
        self._cut = cache(self._with_inputs)
        self.components = {
            number: [
                circuit.product(base, circuit.power(circuit.sum([], weight), mpq(1, 2))) for base, weight in squares
            ]
            for number, node in self._values.steps
            if node.function == ROOT and (squares := circuit.as_squares(node.sources[0]))
        }

    def bound(self, box: Box) -> End:
        """An upper bound on the norm of the Jacobian, almost everywhere on the box."""
        values = self._values.resume(Evaluation(dict(enumerate(box)), rounding(FIRST_BITS), everywhere=True)).values
        norms = [number for number in self.components if values[number]]
        tips = tuple([number for number in norms if not values[number][0]] or norms[:MAX_NORMS_AS_INPUTS])
        matrices, evaluator = self._cut(tips)
        sides = dict(enumerate([*box, *(values[number] for number in tips)]))
        found = evaluator.resume(Evaluation(sides, rounding(FIRST_BITS), everywhere=True)).values
        constants = list[End]()
        for matrix, target in zip(matrices, [*"2" * len(tips), self.norm], strict=True):
            rows = [[found[node] or WHOLE_LINE for node in row] for row in matrix]
            total = _operator_norm([row[: len(box)] for row in rows], self.norm, target)
            for column, constant in enumerate(constants, len(box)):
                if constant and (outer := _length([magnitude(row[column]) for row in rows], target)):
                    total += outer * constant
            constants.append(total)
        return constants[-1]

    def _with_inputs(self, tips: tuple[int, ...]) -> tuple[list[list[list[int]]], Evaluator]:
        """With these norms as further inputs: the Jacobian of the components of each, and then that of the outputs."""
        vectors = [*(self.components[number] for number in tips), self.outputs]
        circuit = SmoothCircuit(self.circuit.input_size + len(tips))
        inputs = enumerate(tips, self.circuit.input_size)
        copies = circuit.copy_from(
            self.circuit, [node for vector in vectors for node in vector], {n: new for new, n in inputs}
        )
        matrices = [jacobian(circuit, [copies[node] for node in vector]) for vector in vectors]
        return matrices, Evaluator(circuit, [node for matrix in matrices for row in matrix for node in row])


def _operator_norm(rows: list[list[Interval]], source: str, target: str) -> End:
    """An upper bound. If the source norm is the Euclidean one, so is the target's."""
    if source == "2":
        return spectral_norm([entry for row in rows for entry in row], len(rows), rounding(FIRST_BITS))[1]
    if source == "1":
        return max(_length(list(map(magnitude, column)), target) for column in zip(*rows, strict=True))
    return _length([_length(list(map(magnitude, row)), "1") for row in rows], target)


def _length(sizes: list[End], norm: str) -> End:
    if norm == "2":
        return rounding(FIRST_BITS).image(ROOT, (ZERO, sum((size * size for size in sizes), ZERO)))[1]
    return max(sizes) if norm == "inf" else sum(sizes, ZERO)
