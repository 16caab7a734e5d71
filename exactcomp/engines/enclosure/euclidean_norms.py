"""A bound on the Lipschitz constant that stays tight where a Euclidean norm r = ‖u‖ vanishes.

There the enclosure of ∇r = uᵀ·Du/r is unbounded on every box. But u/r is a unit vector, so Lip(r) ≤ Lip(u). Taking r
as one more input of f(x, r), the chain rule gives Lip(f) ≤ ‖∂f/∂x‖ + ‖∂f/∂r‖·Lip(u).
"""

from collections.abc import Sequence
from functools import cache

from exactcomp.core.box import Box
from exactcomp.core.numbers import ZERO
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.evaluation import Evaluation, Evaluator
from exactcomp.engines.enclosure.simplifier import SmoothCircuit
from exactcomp.engines.enclosure.tuning import FIRST_BITS, MAX_NORMS_AS_INPUTS
from exactcomp.intervals.rational import ROOT, WHOLE_LINE, End, Interval, magnitude, rounding
from exactcomp.intervals.spectral import spectral_norm


class EuclideanNorms:
    """The roots of sums of squares that the outputs need. `components` gives for each the nodes of its vector u."""

    def __init__(self, circuit: SmoothCircuit, outputs: Sequence[int], norm: str) -> None:
        self.circuit = circuit
        self.outputs = outputs
        self.norm = norm
        self._values = Evaluator(circuit, outputs)
        self._jacobians = cache(self._with_inputs)
        self.components = {
            number: [circuit.product(base, circuit.smooth(ROOT, circuit.sum([], weight))) for base, weight in squares]
            for number, node in self._values.steps
            if node.function == ROOT and (squares := circuit.as_squares(node.sources[0]))
        }

    def bound(self, box: Box) -> End:
        """An upper bound on the norm of the Jacobian, almost everywhere on the box."""
        values = self._values.resume(Evaluation(dict(enumerate(box)), rounding(FIRST_BITS), everywhere=True)).values
        norms = [number for number in self.components if values[number]]
        chosen = tuple([number for number in norms if not values[number][0]] or norms[:MAX_NORMS_AS_INPUTS])
        matrices, evaluator = self._jacobians(chosen)
        sides = dict(enumerate([*box, *(values[number] for number in chosen)]))
        found = evaluator.resume(Evaluation(sides, rounding(FIRST_BITS), everywhere=True)).values
        # The Lipschitz constant of each norm in turn, which may read the earlier ones, and last that of the outputs.
        constants = list[End]()
        for matrix, target in zip(matrices, [*"2" * len(chosen), self.norm], strict=True):
            rows = [[found[node] or WHOLE_LINE for node in row] for row in matrix]
            total = _operator_norm([row[: len(box)] for row in rows], self.norm, target)
            for column, constant in enumerate(constants, len(box)):
                if constant and (partial := _length([magnitude(row[column]) for row in rows], target)):
                    total += partial * constant
            constants.append(total)
        return constants[-1]

    def _with_inputs(self, chosen: tuple[int, ...]) -> tuple[list[list[list[int]]], Evaluator]:
        """With these norms as further inputs: the Jacobian of the vector of each, and then that of the outputs."""
        vectors = [*(self.components[number] for number in chosen), self.outputs]
        circuit = SmoothCircuit(self.circuit.input_size + len(chosen))
        inputs = {number: index for index, number in enumerate(chosen, self.circuit.input_size)}
        copies = circuit.copy_from(self.circuit, [node for vector in vectors for node in vector], inputs)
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
