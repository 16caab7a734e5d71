"""A continuous function, given by its cells, in maxima and ReLUs.

Let f be fᵢ on the convex cell Pᵢ. If f is convex it is max fᵢ, and if concave min fᵢ. In general it is

    maxᵢ (fᵢ − Σ w·relu(−h)),

where the sum runs over the walls h ≥ 0 of Pᵢ, once the penalties w are so large that no term exceeds f (an exact
penalty function). To find them, make all forms homogeneous with a further coordinate t, and keep to the unit cube; so
the domain may be unbounded. Let c be inside the cell, x outside it, and z the point at which the segment from c to x
leaves it through h. Then |x − z| = |z − c|·(−h(x))/h(c) ≤ 2·relu(−h(x))/h(c) in the max-norm. As fᵢ − f is 0 at z,
w = 2L/h(c) will do for any Lipschitz constant L of fᵢ − f.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, linear_combination
from exactcomp.constructions.networks.fusion import Fusion
from exactcomp.core.box import Point
from exactcomp.core.budget import checked
from exactcomp.core.numbers import ONE
from exactcomp.core.table import RELU, Table
from exactcomp.engines.cells.polytope import Form, value_at
from exactcomp.engines.cells.subdomain import Subdomain
from exactcomp.intervals.rational import Interval


class AffineCell(NamedTuple):
    """A cell: its walls, a point inside it, the function's form on it, and the range of that."""

    walls: tuple[Form, ...]
    point: Point
    form: Form
    values: Interval

    @staticmethod
    def of(cell: Subdomain) -> "AffineCell":
        (form,) = cell.outputs
        polytope = cell.polytope
        return AffineCell(polytope.cuts, polytope.inner_point(), form, (polytope.least(form), polytope.greatest(form)))


def joined(builder: Fusion, regions: Sequence[AffineCell], variables: Sequence[AffineForm]) -> AffineForm:
    """The function of some variables that has these regions, which cover a convex domain."""

    def written(form: Form) -> AffineForm:
        return linear_combination(zip(form[:-1], variables, strict=True), form[-1])

    if len(variables) == 1:
        return builder.tabulated(_table_of(regions), variables[0])
    forms = list(dict.fromkeys(region.form for region in regions))
    for sign in (ONE, -ONE):
        # Two neighbours differ by a multiple of their wall, so one point of each shows how the function bends there.
        if all(_is_greatest(region, forms, sign) for region in checked(regions)):
            return _maximum(builder, [written(form).scaled(sign) for form in forms]).scaled(sign)
    spans = [(min(entries), max(entries)) for entries in zip(*forms, strict=True)]
    terms = []
    for walls, point, form, _ in checked(regions):
        slope = sum(max(entry - low, high - entry) for entry, (low, high) in zip(form, spans, strict=True))
        size = max(ONE, *map(abs, point))
        penalties = [
            (-_power_of_two_above(2 * slope * size / value_at(wall, point)), written(wall).scaled(-ONE))
            for wall in walls
        ]
        outside = [(weight, builder.look_up(RELU, excess)) for weight, excess in penalties]
        terms.append(linear_combination([(ONE, written(form)), *outside]))
    return _maximum(builder, terms)


def _table_of(regions: Sequence[AffineCell]) -> Table:
    lines = [region.form for region in sorted(regions, key=lambda region: region.point)]
    bends = [(first, second) for first, second in pairwise(lines) if first != second]
    knots = [(d - b) / (a - c) for (a, b), (c, d) in bends]
    values = [value_at(line, [knot]) for knot, (line, _) in zip(knots, bends, strict=True)]
    slopes, offsets = zip(lines[0], *(second for _, second in bends), strict=True)
    return Table.from_lists(knots, slopes, offsets, values)


def _is_greatest(region: AffineCell, forms: Sequence[Form], sign: mpq) -> bool:
    own = sign * value_at(region.form, region.point)
    return all(sign * value_at(form, region.point) <= own for form in checked(forms, 256))


def _maximum(builder: Fusion, forms: Sequence[AffineForm]) -> AffineForm:
    if len(forms) == 1:
        return forms[0]
    first = _maximum(builder, forms[: len(forms) // 2])
    second = _maximum(builder, forms[len(forms) // 2 :])
    excess = builder.look_up(RELU, linear_combination([(ONE, second), (-ONE, first)]))
    return linear_combination([(ONE, first), (ONE, excess)])


def _power_of_two_above(number: mpq) -> mpq:
    """A float holds such a weight exactly."""
    power = mpq(2) ** (number.numerator.bit_length() - number.denominator.bit_length())
    return power if power >= number else 2 * power
