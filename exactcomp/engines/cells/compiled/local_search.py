"""Hill climbing from several starts to a high or a steep point, whose exact evaluation is a lower bound."""

from collections.abc import Sequence
from math import inf

import numpy as np

from exactcomp.core.budget import checked
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.compiled.arrays import (
    COLUMN_SUM,
    EUCLIDEAN,
    KINDS,
    LARGEST,
    VALUE,
    Ints,
    Net,
    point_of_box,
)
from exactcomp.engines.cells.compiled.jit import entry, inner
from exactcomp.engines.cells.compiled.tuning import GRADIENT_STEPS, GUESS_GRID, MAX_GUESS_WORK, POPULATION
from exactcomp.engines.cells.goals import Goal, at_point
from exactcomp.engines.cells.subtrees import SubtreeSearch


class FloatSearch(SubtreeSearch):
    """The base of the compiled searches: it has the circuit in floats, and finds lower bounds by local search."""

    def __init__(self, circuit: CircuitOnBox, net: Net) -> None:
        super().__init__(circuit)
        self.net = net
        self.guessed = -inf  # the highest score in floats whose point has been evaluated exactly
        self.population: dict[Goal, Floats] = {}

    def guess(self, goals: Sequence[Goal], seconds: float) -> None:
        """Restart the worse half of each goal's population, improve all for about that long, and offer the best."""
        size = len(self.circuit.box)
        # Three rows for `_score`, then the trial point, and the gradient at the last accepted one.
        scratch = np.zeros((5, size + len(self.circuit.units)))
        is_value = KINDS[goals[0].kind] == VALUE
        rows = [1 if is_value else len(goal.outputs) for goal in goals]
        # One try takes about 1.2 ns for each weight and output, and some overhead.
        tries = POPULATION * (GRADIENT_STEPS if is_value and not self.population else 1)
        tries += int(seconds / (1.2e-9 * sum(rows) * (len(self.net.weights) + 16 * size + 400)))
        for goal in checked(goals):
            population = self.population.setdefault(goal, np.zeros((POPULATION, size + 1)))
            weakest = population[:, size] <= np.sort(population[:, size])[POPULATION // 2 - 1]
            population[weakest] = [*[0.0] * size, -inf]
            if tries * max(rows) * len(self.net.weights) > MAX_GUESS_WORK:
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
    """Move points of the cube by steps of random length, and keep each step that does not lower the score.

    A value mostly steps along the signs of its gradient, as in projected gradient ascent. Other steps are random, by a
    linear congruential generator, so that the search can be repeated. Each row of `population` is a point and then its
    score, which is −inf for a point that is to start afresh.
    """
    size = len(net.box)
    for attempt in range(tries):
        individual = attempt * POPULATION // tries
        is_first = attempt == 0 or (attempt - 1) * POPULATION // tries < individual
        seed = (seed * 48271 + 11) % 2147483647
        # A step changes about this `share` of the coordinates, each by up to `reach`.
        reach = 2.0 / (1 << seed // 7 % 6)
        share = 1.0 / (1 << seed // 64 % 3)
        follows_gradient = kind == VALUE and not is_first and seed // 1024 % (size + 1) > 1
        if population[individual, size] == -inf:
            reach = 2.0
            share = 1.0
        elif is_first:  # this finds the gradient at the point
            reach = 0.0
        for j in range(size):
            seed = (seed * 48271 + 11) % 2147483647
            draw = seed / 2147483647 / share
            step = reach * (2 * draw - 1) if draw < 1 else 0.0
            if follows_gradient:
                step = reach * (0.5 + 0.5 * draw * share) * np.sign(scratch[4, j])
            inside = 1 - GUESS_GRID * (1 + (j + 11) ** 3 % 1009)  # uneven, as breakpoints often pass through corners
            scratch[3, j] = max(-inside, min(inside, population[individual, j] + step))
            scratch[0, j] = net.box[j, 0] + net.box[j, 1] * scratch[3, j]
        score = _score(net, kind, rows, scratch, population[individual, size])
        if score >= population[individual, size]:
            population[individual, size] = score
            for j in range(size):
                population[individual, j] = scratch[3, j]
                scratch[4, j] = scratch[2, j]


@inner
def _score(net: Net, kind: int, rows: Ints, scratch: Floats, least: float) -> float:
    """The value or the norm of the Jacobian at the inputs in `scratch[0]`; for `EUCLIDEAN`, the squared Frobenius norm.

    The first three rows of `scratch` get the values, the slopes and the adjoints of the variables. A value below
    `least` gets no adjoints. A point outside the domain scores less than all inside, by how far out it is.
    """
    size = len(net.box)
    count = len(net.table_starts)
    x = 0.0
    for unit in range(count + 1):
        row = unit if unit < count else rows[0]
        x = net.biases[row]
        for term in range(net.starts[row], net.starts[row + 1]):
            x += net.weights[term] * scratch[0, net.columns[term]]
        if unit < net.constraint_count and x < 0:
            return float(LARGEST * (x - 1))
        if unit < count:
            piece = net.table_starts[unit]
            while x > net.tables[piece, 2]:
                piece += 1
            scratch[0, size + unit] = net.tables[piece, 0] * x + net.tables[piece, 1]
            scratch[1, size + unit] = net.tables[piece, 0]
        elif kind == VALUE and x < least:
            return float(x)
    for j in range(size):
        scratch[1, j] = 0.0
    for place in range(1 if kind == VALUE else len(rows)):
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
    return float(x) if kind == VALUE else score
