"""The range and the derivatives of a program on boxes, in one pass and without any search."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from exactcomp.core.box import Box
from exactcomp.core.numbers import ZERO
from exactcomp.core.program import Program
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.evaluation import Evaluation, Evaluator
from exactcomp.engines.enclosure.simplifier import build_circuit
from exactcomp.engines.enclosure.tuning import FIRST_BITS
from exactcomp.intervals.rational import WHOLE_LINE, End, Interval, magnitude, rounding


class Enclosure(NamedTuple):
    """Intervals (low, high), whose ends are `mpq` or infinite floats.

    `ranges[i]` holds output i at every point of the closed box. `jacobian[i][j]` holds its derivative by input j and
    `hessians[i][j][k]` the second one, in the sense of mean-value theorems: where a jump cannot be ruled out all of
    the first are the whole line, and where a kink cannot, all of the second. So is a range that may be undefined.
    """

    ranges: list[Interval]
    jacobian: list[list[Interval]]
    hessians: list[list[list[Interval]]]

    @property
    def lipschitz(self) -> End:
        """An upper bound on the Lipschitz constant in the max-norm."""
        return max(sum(map(magnitude, row), ZERO) for row in self.jacobian)


class Encloser:
    """Encloses one program on any number of boxes, which may be flat or single points."""

    def __init__(self, program: Program) -> None:
        self._circuit, self._outputs = build_circuit(program)
        self._values = Evaluator(self._circuit, self._outputs)

    @cached_property
    def _first(self) -> tuple[list[list[int]], Evaluator]:
        return self._derived(self._outputs, self._values.needed)

    @cached_property
    def _second(self) -> tuple[list[list[int]], Evaluator]:
        rows, evaluator = self._first
        return self._derived([node for row in rows for node in row], self._values.needed + evaluator.needed)

    def _derived(self, nodes: Sequence[int], known: list[int]) -> tuple[list[list[int]], Evaluator]:
        rows = jacobian(self._circuit, nodes)
        return rows, Evaluator(self._circuit, (node for row in rows for node in row), known)

    def __call__(self, box: Box, order: int = 1) -> Enclosure:
        """The enclosure with derivatives up to the `order` 0, 1 or 2; the lists of the others are empty."""
        run = self._values.resume(Evaluation(dict(enumerate(box)), rounding(FIRST_BITS), everywhere=True))
        is_defined = not any(run.values[number] for number in run.outside)
        ranges = [(is_defined and run.values[output]) or WHOLE_LINE for output in self._outputs]
        first = _derivatives(run, *self._first) if order >= 1 else []
        second = _derivatives(run, *self._second) if order >= 2 else []
        return Enclosure(ranges, first, [second[start : start + len(box)] for start in range(0, len(second), len(box))])


def _derivatives(run: Evaluation, rows: list[list[int]], evaluator: Evaluator) -> list[list[Interval]]:
    is_continuous = run.is_continuous
    evaluator.resume(run)
    return [[(is_continuous and run.values[node]) or WHOLE_LINE for node in row] for row in rows]


def enclose(program: Program, box: Box, order: int = 1) -> Enclosure:
    """Intervals that hold a program's outputs and derivatives on a box, from one evaluation without a search.

    Parameters
    ----------
    program : Program
        The function, such as `F.program`. The scale of `F` is no part of it.
    box : Box
        A pair of `mpq` for each input.
    order : {0, 1, 2}
        The highest order of derivatives to enclose.

    Returns
    -------
    Enclosure
        The `ranges`, the `jacobian` and the `hessians`. Those above the order are empty.

    Examples
    --------
    >>> import exactcomp as ec
    >>> from gmpy2 import mpq
    >>> enclose(ec.factor("x**2").program, ((mpq(-1), mpq(2)),)).ranges
    [(mpq(0,1), mpq(4,1))]
    """
    return Encloser(program)(box, order)
