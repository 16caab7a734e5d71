"""Polyhedra inside a box, with a bounded-variable simplex method in rationals that starts from its last vertex."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from functools import cache
from itertools import count
from math import inf
from operator import mul

from gmpy2 import mpq

from exactcomp.core.box import Box, Point, is_finite
from exactcomp.core.budget import checkpoint
from exactcomp.core.numbers import ONE, ZERO

Form = tuple[mpq, ...]
"""A dense affine function of the inputs: its gradient, and then its constant."""

# Dantzig's rule is quick but can cycle; after this many steps without progress Bland's takes over.
BLAND_AFTER = 8


def value_at(form: Form, point: Sequence[mpq]) -> mpq:
    return sum(map(mul, form, point), form[-1])


def is_constant(form: Form) -> bool:
    return not any(form[:-1])


def negated(form: Form) -> Form:
    return tuple([-entry for entry in form])


def normalised(form: Form) -> Form:
    """The positive multiple whose first nonzero entry is ±1."""
    size = abs(next(entry for entry in form if entry))
    return tuple([entry / size for entry in form])


def beyond(form: Form, level: mpq, side: int) -> Form:
    """The form that is positive where the given one is above the level (side 1) or below it (side −1)."""
    shifted = (*form[:-1], form[-1] - level)
    return shifted if side > 0 else negated(shifted)


@cache
def coordinates(size: int) -> tuple[Form, ...]:
    """The forms that read one coordinate each."""
    return tuple(tuple(ONE if place == index else ZERO for place in range(size + 1)) for index in range(size))


def combined(terms: Iterable[tuple[mpq, Form]], size: int, constant: mpq = ZERO) -> Form:
    """Σ weight·form + constant, for forms in `size` coordinates."""
    total = [ZERO] * size + [constant]
    for weight, form in terms:
        if weight:
            total = [entry + weight * term for entry, term in zip(total, form, strict=True)]
    return tuple(total)


def centroid(points: Collection[Point]) -> Point:
    return tuple(sum(entries) / len(points) for entries in zip(*points, strict=True))


class Polytope:
    """The points of a box at which all `cuts` are at least 0, and one of its vertices.

    The variables are the inputs and then the slacks of the cuts. The `nonbasic` ones rest on a bound. Each basic one
    has a row of the tableau, with its derivatives with respect to the nonbasic ones, and `costs` are the reduced costs
    of the last objective. Rows are replaced and never changed, so copies share them. A `place` is an index into
    `nonbasic`, and so a column of the tableau. A cut first moves the vertex to its side, so no phase one is needed.

    Ends of the box may be infinite. An input with no finite end is `free`: it rests at 0 until it becomes basic, and
    then stays so. If the last objective fell without bound, it did so along the edge of the nonbasic variable `ray`.
    """

    def __init__(self, box: Box) -> None:
        self.box = box
        self.cuts: tuple[Form, ...] = ()
        self.is_box_finite = is_finite(box)
        self.free = {index for index, side in enumerate(box) if not self.is_box_finite and side == (-inf, inf)}
        self.ray = 0
        self.values = [low if type(low) is not float else high if high != inf else ZERO for low, high in box]
        self.nonbasic = list(range(len(box)))
        self.rows: dict[int, list[mpq]] = {}
        self.costs: list[mpq] = []

    @property
    def vertex(self) -> Point:
        return tuple(self.values[: len(self.box)])

    def has_inside(self, point: Sequence[mpq]) -> bool:
        """Whether the point is strictly inside."""
        in_box = all(low < x < high for x, (low, high) in zip(point, self.box, strict=True))
        return in_box and all(value_at(cut, point) > 0 for cut in self.cuts)

    def cut(self, form: Form, *, may_be_flat: bool = False) -> "Polytope | None":
        """The part where the form is at least 0, or None if it is nowhere positive.

        With `may_be_flat` it is None only if that part is empty. A flat part has extrema, but no inner point.
        """
        lowest = self.least(negated(form), stop_below=ZERO)
        if lowest > 0 or (lowest == 0 and not may_be_flat):
            return None
        part = self._copy()
        part.rows[len(part.values)] = [-cost for cost in self.costs]
        part.values.append(value_at(form, self.values[: len(self.box)]))
        part.cuts += (form,)
        if lowest == -inf:
            # The vertex may be cut off. Then the edge on which the form grows without bound leads to a new one.
            slack = len(self.values)
            if part.values[slack] < 0:
                part._move(part.values, self.ray, -part.values[slack] / part.rows[slack][self.ray])
                part._pivot(self.ray, slack)
        return part

    def cut_by(self, forms: Iterable[Form]) -> "Polytope":
        """The part where all the forms are at least 0, which must not be empty."""
        polytope: Polytope | None = self
        for form in forms:
            polytope = polytope and polytope.cut(form, may_be_flat=True)
        assert polytope is not None
        return polytope

    def least(self, form: Form, stop_below: mpq | None = None, frozen: Collection[int] = ()) -> mpq:
        """The minimum of the form, or the first value met that is below `stop_below`. The vertex moves there.

        It is −∞ if there is no minimum. The `frozen` nonbasic variables keep their values, which confines the search to
        a face.
        """
        size = len(self.box)
        self.costs = [form[variable] if variable < size else ZERO for variable in self.nonbasic]
        for variable, row in self.rows.items():
            if variable < size and (weight := form[variable]):
                self.costs = [cost + weight * entry for cost, entry in zip(self.costs, row, strict=True)]
        if not self.rows and not frozen and self.is_box_finite:
            # On the box alone, each input goes straight to its better end.
            for variable, cost in zip(self.nonbasic, self.costs, strict=True):
                if cost:
                    self.values[variable] = self.box[variable][cost < 0]
        value = value_at(form, self.values[:size])
        stalled = 0
        while stop_below is None or value >= stop_below:
            checkpoint()
            improving = [
                place
                for place, cost in enumerate(self.costs)
                if cost and (cost < 0) == self._is_low(self.nonbasic[place]) and self.nonbasic[place] not in frozen
            ]
            if self.free:
                improving = [p for p, v in enumerate(self.nonbasic) if v in self.free and self.costs[p]] or improving
            if not improving:
                break
            if stalled < BLAND_AFTER:
                place = max(improving, key=lambda place: abs(self.costs[place]))
            else:
                place = min(improving, key=self.nonbasic.__getitem__)
            step, leaving = self._ratio_test(place, rising=self.costs[place] < 0)
            if leaving is None:
                self.ray = place
                return -inf
            value += step * self.costs[place]
            stalled = 0 if step else stalled + 1
            self._move(self.values, place, step)
            if leaving != self.nonbasic[place]:
                self._pivot(place, leaving)
        return value

    def greatest(self, form: Form, stop_above: mpq | None = None) -> mpq:
        return -self.least(negated(form), None if stop_above is None else -stop_above)

    def range_of_input(self, index: int) -> tuple[mpq, mpq]:
        """The least and the greatest value of one input, which may be infinite."""
        form = tuple(ONE if other == index else ZERO for other in range(len(self.box) + 1))
        return self.least(form), self.greatest(form)

    def bounding_box(self) -> Box:
        return tuple(map(self.range_of_input, range(len(self.box))))

    def near_vertex(self) -> "Polytope":
        """The polytope itself if its box is finite, else its part in a finite box around the vertex."""
        if self.is_box_finite:
            return self
        sides = zip(self.vertex, self.box, strict=True)
        box = tuple((max(low, mpq(x.__floor__() - 1)), min(high, mpq(x.__ceil__() + 1))) for x, (low, high) in sides)
        return Polytope(box).cut_by(self.cuts)

    def multipliers(self) -> dict[int, mpq]:
        """After `least`: the Farkas multipliers of the cuts. With them, the box alone bounds the form."""
        size = len(self.box)
        return {v - size: cost for v, cost in zip(self.nonbasic, self.costs, strict=True) if v >= size and cost}

    def inner_point(self) -> Point:
        """A point strictly inside, with small denominators."""
        if not self.is_box_finite:
            return self.near_vertex().inner_point()
        centre = self.face_centre(())
        for digits in count():
            grid = 2 ** (1 + digits + digits**2 // 8)
            point = tuple(
                low + (high - low) * mpq(min(max(round((x - low) / (high - low) * grid), 1), grid - 1), grid)
                for x, (low, high) in zip(centre, self.box, strict=True)
            )
            if self.has_inside(point):
                break
        return point

    def lowest_face_centre(self, form: Form) -> Point:
        """A point where the form is least, on as few of the cuts as can be."""
        self.least(form)
        if not self.is_box_finite:
            return self.near_vertex().lowest_face_centre(form)
        return self.face_centre({variable for variable, cost in zip(self.nonbasic, self.costs, strict=True) if cost})

    def face_centre(self, frozen: Collection[int]) -> Point:
        """A point in the relative interior of the face on which the frozen variables keep their values."""
        size = len(self.box)
        centre = self.values.copy()
        # Go 1/(size + 1) of the way along each edge from the vertex. That is a convex combination of their ends.
        for place, variable in enumerate(self.nonbasic):
            if variable not in frozen:
                self._move(centre, place, self._ratio_test(place, rising=self._is_low(variable))[0] / (size + 1))
        point = centre[:size]
        # At a degenerate vertex the edges of one basis need not reach the interior.
        for index, cut in enumerate(self.cuts):
            if not centre[size + index] and not value_at(cut, point):
                self.least(negated(cut), frozen=frozen)
                point = [(a + b) / 2 for a, b in zip(point, self.vertex, strict=True)]
        return tuple(point)

    def _copy(self) -> "Polytope":
        duplicate = copy(self)
        duplicate.values = self.values.copy()
        duplicate.nonbasic = self.nonbasic.copy()
        duplicate.rows = self.rows.copy()
        return duplicate

    def _is_low(self, variable: int) -> bool:
        return variable >= len(self.box) or bool(self.values[variable] == self.box[variable][0])

    def _ratio_test(self, place: int, *, rising: bool) -> tuple[mpq, int | None]:
        """The signed step that a nonbasic variable can take, and the first to reach a bound; None if none does."""
        size = len(self.box)
        entering = self.nonbasic[place]
        ratios = [(self.box[entering][1] - self.box[entering][0], entering)] if entering < size else []
        for variable, row in self.rows.items():
            if rate := row[place]:
                grows = (rate > 0) == rising
                if variable < size:
                    ratios.append((abs((self.box[variable][grows] - self.values[variable]) / rate), variable))
                elif not grows:
                    ratios.append((self.values[variable] / abs(rate), variable))
        length, leaving = min(ratios, default=(inf, None))
        if not self.is_box_finite and length == inf:
            return ZERO, None
        return (length if rising else -length), leaving

    def _move(self, values: list[mpq], place: int, step: mpq) -> None:
        if step:
            values[self.nonbasic[place]] += step
            for variable, row in self.rows.items():
                values[variable] += step * row[place]

    def _pivot(self, place: int, leaving: int) -> None:
        old = self.rows.pop(leaving)
        inverse = ONE / old[place]
        solved = [-entry * inverse for entry in old]
        solved[place] = inverse

        def substituted(row: list[mpq]) -> list[mpq]:
            if not (weight := row[place]):
                return row
            result = [entry + weight * term for entry, term in zip(row, solved, strict=True)]
            result[place] = weight * inverse
            return result

        self.rows = {variable: substituted(row) for variable, row in self.rows.items()}
        self.costs = substituted(self.costs)
        self.rows[self.nonbasic[place]] = solved
        self.nonbasic[place] = leaving
