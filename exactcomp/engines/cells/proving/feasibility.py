"""Systems of strict and weak linear inequalities, in rationals: a solution, or multipliers that rule one out.

An inequality is a row that must be positive if it is strict, and else at least 0. A new variable t in [0, 1] is
subtracted from each strict row and maximized, by the simplex method with constraint generation. The system has a
solution just if the maximum is positive. Otherwise the dual solution gives a sum of the inequalities that fails on the
whole box (Farkas' lemma).
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.certificates.case import Inequality
from exactcomp.certificates.rows import CONSTANT, Ranges, Row
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.cells.polytope import Polytope, value_at


class Alternative(NamedTuple):
    """Either a `point`, or None and the positive `multipliers` of some inequalities, whose sum fails on the box."""

    point: Row | None
    multipliers: dict[int, mpq]


def solve(inequalities: Sequence[Inequality], box: Ranges) -> Alternative:
    """Solve inequalities within a range for each key. That of `CONSTANT`, if the rows use it, is (1, 1)."""
    if any(abs(end) == inf for ends in box.values() for end in ends):
        return _solve_on_cone(inequalities, box)
    held = {key: low for key, (low, high) in box.items() if low == high}
    keys = [key for key in box if key not in held]
    forms = {
        index: (
            *(mpq(row.get(key, 0)) for key in keys),
            -mpq(is_strict),
            sum((row.get(key, 0) * value for key, value in held.items()), ZERO),
        )
        for index, (row, is_strict) in enumerate(inequalities)
    }
    polytope = Polytope((*((mpq(box[key][0]), mpq(box[key][1])) for key in keys), (ZERO, ONE)))
    negated_slack = (*[ZERO] * len(keys), -ONE, ZERO)
    added: list[int] = []
    # Most inequalities are never needed, so each is added only once it fails at the best vertex.
    while polytope.least(negated_slack) < 0:
        vertex = polytope.vertex
        value, index = min(((value_at(form, vertex), index) for index, form in forms.items()), default=(0, 0))
        if value >= 0:
            return Alternative(dict(zip(keys, vertex, strict=False)) | held, {})
        if (smaller := polytope.cut(forms.pop(index), may_be_flat=True)) is None:
            return Alternative(None, {index: ONE} | {added[cut]: w for cut, w in polytope.multipliers().items()})
        polytope = smaller
        added.append(index)
    return Alternative(None, {added[cut]: weight for cut, weight in polytope.multipliers().items()})


def _solve_on_cone(inequalities: Sequence[Inequality], box: Ranges) -> Alternative:
    """Multiply the constants by a positive variable. The solutions then form a cone, which meets the unit cube."""
    scale = min(box) - 1  # an unused key, for that variable
    keys = [key for key in box if key != CONSTANT]
    ends = [(key, side, end) for key in keys for side, end in zip((ONE, -ONE), box[key], strict=True) if abs(end) < inf]
    cone = [({scale if key == CONSTANT else key: w for key, w in row.items()}, strict) for row, strict in inequalities]
    cone += [({key: side, scale: -side * end}, False) for key, side, end in ends]
    point, multipliers = solve([*cone, ({scale: ONE}, True)], dict.fromkeys([*keys, scale], (-ONE, ONE)))
    if point is not None:
        return Alternative({key: point[key] / point[scale] for key in keys} | {CONSTANT: ONE}, {})
    return Alternative(None, {index: weight for index, weight in multipliers.items() if index < len(inequalities)})


def as_text(multipliers: dict[int, mpq]) -> dict[str, str]:
    return {str(index): str(weight) for index, weight in multipliers.items()}
