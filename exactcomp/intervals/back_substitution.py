"""CROWN's bound on a network (Zhang et al., 2018), for a search that was cut short. It needs no circuit or compiler.

A linear bound is carried back to the inputs in floats. Every value has a *magnitude*, which is at least the sum of the
absolute values of the terms that make it up. Each step is charged `eps` times the magnitudes of what it touches, which
is several times the worst rounding of its sums and of its own numbers (Higham, chapter 3).
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.core.affine_map import as_floats
from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.program import Affine, Lookup, Program
from exactcomp.core.table import Floats, Line, Table

# It runs after the search, and so only if it takes at most about a second: these limit its steps and its products.
MAX_PASSES = 30_000
MAX_WORK = 5e9
MAX_UNITS = 20_000
# So many rows are carried back together, between two checkpoints.
BATCH = 128
# Beside a factor `eps`, this is more than all the underflow in one sum.
TINY = 1e-250


class _Relaxed(NamedTuple):
    """A step in floats. An affine one has a `matrix` and its bias as `lines`.

    For a table, `lines` has the slope and the offset of a line below it, and then of one above it, for each source.
    """

    sources: Sequence[int]
    results: slice
    matrix: Any
    lines: Floats


@np.errstate(all="ignore")
def crown_bound(program: Program, box: Box) -> mpq | float:
    """An upper bound on the one output over a bounded box, or ∞ if this method does not apply."""
    units = [len(step.sources) for step in program.steps if isinstance(step, Lookup)]
    weights = sum(len(step.map.weights) for step in program.steps if isinstance(step, Affine))
    is_long = len(units) * len(program.steps) > MAX_PASSES or sum(units) > MAX_UNITS or sum(units) * weights > MAX_WORK
    if is_long or not program.is_plain:
        return inf
    eps = (program.size + max((len(step.sources) for step in program.steps), default=0) + 16) * 2.0**-50
    sides = as_floats(np.array(box, object))
    magnitudes = abs(sides).max(axis=1) + TINY
    steps: list[_Relaxed] = []

    def greatest(values: Sequence[int], sign: int) -> Floats:
        batches = (values[start : start + BATCH] for start in range(0, len(values), BATCH))
        return np.concatenate([[], *(_greatest(steps, sides, magnitudes, eps, batch, sign) for batch in batches)])

    for step in checked(program.steps):
        read = magnitudes[list(step.sources)]
        if isinstance(step, Affine):
            matrix = step.map.floats[0]
            lines = as_floats(step.map.bias)
            own = abs(matrix) @ read + abs(lines)
        else:
            assert isinstance(step, Lookup) and isinstance(step.table, Table)
            ranges = np.stack([-greatest(step.sources, -1), greatest(step.sources, 1)], axis=1)
            if not np.isfinite(ranges).all():
                return inf
            matrix = None
            read = np.minimum(read, abs(ranges).max(axis=1))
            exact = [_lines(step.table, mpq(low), mpq(high)) for low, high in checked(ranges.tolist(), 16)]
            lines = as_floats(np.array(exact, object).reshape(-1, 4)).T
            own = abs(lines[::2]).max(axis=0) * read + abs(lines[1::2]).max(axis=0)
        steps.append(_Relaxed(step.sources, slice(len(magnitudes), len(magnitudes) + len(own)), matrix, lines))
        magnitudes = np.concatenate([magnitudes, own + TINY * (1 + read.sum())])
    (bound,) = greatest(program.outputs, 1).tolist()
    return mpq(bound) if np.isfinite(bound) else inf


def _greatest(
    steps: Sequence[_Relaxed], sides: Floats, magnitudes: Floats, eps: float, values: Sequence[int], sign: int
) -> Floats:
    """Upper bounds on some values times a sign. Each is at most its column of `adjoints` · all values + `total`."""
    adjoints = np.zeros((len(magnitudes), len(values)))
    adjoints[list(values), range(len(values))] = sign
    total = np.zeros(len(values))
    charged = np.full(len(values), TINY * (1 + magnitudes.sum()))
    for sources, results, matrix, lines in checked(reversed(steps)):
        if not (own := adjoints[results]).any():
            continue
        if matrix is None:
            passed = own * np.where(own > 0, lines[2, :, None], lines[0, :, None])
            total += lines[3] @ own.clip(min=0) + lines[1] @ own.clip(max=0)
        else:
            passed = matrix.T @ own
            total += lines @ own
        places = list(sources)
        charged += magnitudes[results] @ abs(own) + magnitudes[places] @ abs(adjoints[places]) + abs(total)
        if len(set(places)) == len(places):
            adjoints[places] += passed
        else:
            np.add.at(adjoints, places, passed)
    inputs = adjoints[: len(sides)]
    charged += magnitudes[: len(sides)] @ abs(inputs) + abs(total)
    return np.asarray(total + sides[:, 1] @ inputs.clip(min=0) + sides[:, 0] @ inputs.clip(max=0) + eps * charged)


def _lines(table: Table, low: mpq, high: mpq) -> tuple[Line, Line]:
    """A line below and one above the table on a range: along its chord or its middle piece, whichever is closer."""
    knots = table.lists.knots
    middle = (low + high) / 2
    points = [(x, table(x)) for x in (low, high, *knots[bisect_right(knots, low) : bisect_left(knots, high)])]
    slopes = [table.lists.slopes[bisect_left(knots, middle)]]
    if len(points) > 2:
        slopes.append((table(high) - table(low)) / (high - low))
    below = [(slope, min(y - slope * x for x, y in points)) for slope in slopes]
    above = [(slope, max(y - slope * x for x, y in points)) for slope in slopes]

    def height(line: Line) -> mpq:
        return line[0] * middle + line[1]

    return max(below, key=height), min(above, key=height)
