"""Random local search for a high or a steep point. It only suggests the point, which is then evaluated exactly."""

from collections.abc import Sequence
from math import inf

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled.arrays import COLUMN_SUM, EUCLIDEAN, KINDS, VALUE, Ints, Net, point_of_box
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.tuning import GUESS_GRID, MAX_GUESS_WORK, POPULATION
from exactcomp.engines.cells.goals import Goal, at_point
from exactcomp.engines.cells.subtrees import SubtreeSearch


class FloatSearch(SubtreeSearch):
    """The base of the compiled searches: it has the circuit in floats, and finds lower bounds by local search."""

    def __init__(self, circuit: CircuitOnBox, net: Net) -> None:
        super().__init__(circuit)
        self.net = net
        self.guessed = -inf
        self.population: dict[Goal, Floats] = {}

    def guess(self, goals: Sequence[Goal], seconds: float) -> None:
        """Restart the worse half of each goal's population, improve all for about that long, and offer the best."""
        size = len(self.circuit.box)
        scratch = np.empty((4, size + len(self.circuit.units)))
        rows = sum(len(goal.outputs) for goal in goals)
        # One try takes about 1.2 ns for each weight and output, and some overhead.
        tries = POPULATION + int(seconds / (1.2e-9 * rows * (len(self.net.weights) + 16 * size + 400)))
        for goal in checked(goals):
            population = self.population.setdefault(goal, np.zeros((POPULATION, size + 1)))
            weakest = population[:, size] <= np.sort(population[:, size])[POPULATION // 2 - 1]
            population[weakest] = [*[0.0] * size, -inf]
            if tries * len(goal.outputs) * len(self.net.weights) > MAX_GUESS_WORK:
                continue
            improve(self.net, KINDS[goal.kind], self._rows(goal), population, scratch, self.nodes + 12345, tries)
        goal = max(goals, key=lambda goal: self.population[goal][:, size].max())
        *point, score = max(self.population[goal].tolist(), key=lambda individual: individual[size])
        if self.best is None or score > max(self.guessed, to_float(self.best.upper)) + 1e-9 * abs(score):
            self.guessed = score
            self.offer(at_point(self.circuit, goal, point_of_box(self.circuit.box, point, round(1 / GUESS_GRID))))
        super().guess(goals, seconds)

    def _rows(self, goal: Goal) -> Ints:
        """The rows of the net that are a goal's outputs."""
        return np.array(goal.outputs, np.int64) + len(self.circuit.units)


@entry
def improve(net: Net, kind: int, rows: Ints, population: Floats, scratch: Floats, seed: int, tries: int) -> None:
    """Move points of the cube by random steps, and keep each step that does not lower the score.

    Each row of `population` is a point and then its score, which is −inf for a point that is to start afresh. The
    random numbers come from a linear congruential generator, so that the search can be repeated.
    """
    size = len(net.box)
    for attempt in range(tries):
        individual = attempt % POPULATION
        seed = (seed * 48271 + 11) % 2147483647
        # A step changes about this `share` of the coordinates, each by up to `reach`.
        reach = 4.0 if population[individual, size] == -inf else 2.0 / (1 << seed // 7 % 5)
        share = 1.0 if population[individual, size] == -inf else 1.0 / (1 << seed // 64 % 3)
        for j in range(size):
            seed = (seed * 48271 + 11) % 2147483647
            draw = seed / 2147483647 / share
            step = reach * (2 * draw - 1) if draw < 1 else 0.0
            inside = 1 - GUESS_GRID * (1 + (j + 11) ** 3 % 1009)  # uneven, as breakpoints often pass through corners
            scratch[3, j] = max(-inside, min(inside, population[individual, j] + step))
            scratch[0, j] = net.box[j, 0] + net.box[j, 1] * scratch[3, j]
        score = _score(net, kind, rows, scratch)
        if score >= population[individual, size]:
            population[individual, size] = score
            for j in range(size):
                population[individual, j] = scratch[3, j]


@inner
def _score(net: Net, kind: int, rows: Ints, scratch: Floats) -> float:
    """The value or the norm of the Jacobian at the inputs in `scratch[0]`; for `EUCLIDEAN`, the squared Frobenius norm.

    The first three rows of `scratch` get the values, the slopes and the adjoints of the variables.
    """
    size = len(net.box)
    count = len(net.table_starts)
    for unit in range(count + 1):
        row = unit if unit < count else rows[0]
        x = net.biases[row]
        for term in range(net.starts[row], net.starts[row + 1]):
            x += net.weights[term] * scratch[0, net.columns[term]]
        if unit < count:
            piece = net.table_starts[unit]
            while x > net.tables[piece, 2]:
                piece += 1
            scratch[0, size + unit] = net.tables[piece, 0] * x + net.tables[piece, 1]
            scratch[1, size + unit] = net.tables[piece, 0]
        elif kind == VALUE:
            return float(x)
    for j in range(size):
        scratch[1, j] = 0.0
    for place in range(len(rows)):
        for variable in range(size + count):
            scratch[2, variable] = 0.0
        for unit in range(count, -1, -1):
            row = unit if unit < count else rows[place]
            adjoint = scratch[2, size + unit] * scratch[1, size + unit] if unit < count else 1.0
            if adjoint != 0:
                for term in range(net.starts[row], net.starts[row + 1]):
                    scratch[2, net.columns[term]] += net.weights[term] * adjoint
        for j in range(size):
            scratch[1, j] += abs(scratch[2, j]) * (abs(scratch[2, j]) if kind == EUCLIDEAN else 1.0)
    score = 0.0
    for j in range(size):
        score = max(score, scratch[1, j]) if kind == COLUMN_SUM else score + scratch[1, j]
    return score
