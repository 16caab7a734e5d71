"""The domain of a measure: a box whose ends may be infinite, cut by linear constraints.

What needs a linear program, such as an inner point or a bounding box, is in `engines.cells.polyhedra`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from math import inf
from operator import lt
from typing import Any, Literal, Protocol, TypeAlias

from gmpy2 import mpq

from exactcomp.core.box import Box, BoxLike, as_pair, as_side, is_finite, pairs_of
from exactcomp.core.caching import cached_property
from exactcomp.core.errors import InputError, quote
from exactcomp.core.formulas.variable_names import VariableNames
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.polyhedra import Polyhedron
from exactcomp.core.properties import Constraint

DomainKind: TypeAlias = Literal["box", "polytope", "unbounded"]
NEEDS_BOUNDED_DOMAIN = "on an unbounded domain {}; give each input finite ends"


class Signature(Protocol):
    """What a domain needs to know of a function. A `Composition` has it."""

    @property
    def input_size(self) -> int: ...
    @property
    def output_size(self) -> int: ...
    @property
    def names(self) -> tuple[str, ...] | None: ...
    @property
    def box(self) -> Box | None: ...


@dataclass(frozen=True)
class Domain:
    """The points of a closed `box` that meet some `constraints`. It may be flat or empty.

    An end of the box is an `mpq` or an infinite float, and an input with equal ends is held. `cut_by` moves what it
    can into the box, so a constraint on one input is strict, and one on no input is false.
    """

    box: Box
    constraints: tuple[Constraint, ...] = ()

    @staticmethod
    def of(region: "Box | Domain") -> "Domain":
        return region if isinstance(region, Domain) else Domain(region)

    @cached_property
    def kind(self) -> DomainKind:
        """An "unbounded" domain has an infinite end. Its constraints may still bound it, until it is `tightened`."""
        return "unbounded" if not is_finite(self.box) else "polytope" if self.constraints else "box"

    @property
    def all_constraints(self) -> tuple[Constraint, ...]:
        """The finite ends of the box as constraints, and then the others."""
        ends = (
            Constraint(((index, sign),), -sign * end)
            for index, side in enumerate(self.box)
            for sign, end in zip((ONE, -ONE), side, strict=True)
            if abs(end) != inf
        )
        return (*ends, *self.constraints)

    def __contains__(self, point: Sequence[mpq]) -> bool:
        is_in_box = all(low <= x <= high for x, (low, high) in zip(point, self.box, strict=True))
        return is_in_box and all(constraint.holds_at(point) for constraint in self.constraints)

    def ranges_on(self, box: Box) -> Iterator[tuple[mpq, mpq]]:
        """The least and the greatest value on a box of each constraint's left side."""
        return (range_on(constraint, box) for constraint in self.constraints)

    def cut_by(self, constraints: Iterable[Constraint]) -> "Domain":
        """The part that meets further constraints."""
        box = list(self.box)
        kept = dict.fromkeys(self.constraints)
        for constraint in map(_normalised, constraints):
            if len(constraint.terms) == 1:
                ((index, sign),) = constraint.terms
                low, high = box[index]
                side = (max(low, -constraint.constant), high) if sign > 0 else (low, min(high, constraint.constant))
                if side[0] > side[1]:
                    constraint = Constraint((), -ONE)
                else:
                    box[index] = side
                    if not constraint.is_strict:
                        continue
            if constraint.terms or not constraint.holds_at(()):
                kept[constraint] = None
        return Domain(tuple(box), tuple(kept))

    def closure(self) -> "Domain":
        """The domain with no constraint strict."""
        return Domain(self.box).cut_by(c._replace(is_strict=False) if c.terms else c for c in self.constraints)

    def with_free_sides(self, sides: Box) -> Box:
        """The box, with other intervals for the inputs that are not held."""
        free = iter(sides)
        return tuple(side if side[0] == side[1] else next(free) for side in self.box)

    def on_free_inputs(self) -> "Domain":
        """The domain of the inputs that are not held. As in `Program.restricted`, without any it has an unused one."""
        if all(starmap(lt, self.box)):
            return self
        free = [index for index, (low, high) in enumerate(self.box) if low < high]
        places = {index: place for place, index in enumerate(free)}
        return Domain(tuple(self.box[index] for index in free) or ((ZERO, ONE),)).cut_by(
            Constraint(
                tuple((places[index], weight) for index, weight in terms if index in places),
                sum((weight * self.box[index][0] for index, weight in terms if index not in places), constant),
                is_strict,
            )
            for terms, constant, is_strict in self.constraints
        )


def range_on(constraint: Constraint, box: Sequence[tuple[mpq, mpq]]) -> tuple[mpq, mpq]:
    """The least and the greatest value on a box of a constraint's left side."""
    terms, constant, _ = constraint
    least = sum((weight * box[index][weight < 0] for index, weight in terms), constant)
    return least, sum((weight * box[index][weight > 0] for index, weight in terms), constant)


def _normalised(constraint: Constraint) -> Constraint:
    """The multiple whose greatest weight is ±1, so that equal constraints are found."""
    size = max((abs(weight) for _, weight in constraint.terms), default=ONE)
    if size == 1:
        return constraint
    terms = tuple((index, weight / size) for index, weight in constraint.terms)
    return Constraint(terms, constraint.constant / size, constraint.is_strict)


def as_domain(box: BoxLike, F: Signature) -> Domain:
    """Check what a user gave as the box of a function. Without any, that of the function's file is taken."""
    if isinstance(box, Domain):
        return box
    if isinstance(box, Polyhedron):
        return _of_polyhedron(box, F)
    return Domain(tuple(map(as_side, unread_sides(box, F))))


def unread_sides(box: BoxLike, F: Signature) -> list[Any]:
    """The pair that a box, by position or by name, gives each input. Its numbers are as the user wrote them."""
    if isinstance(box, tuple) or not isinstance(box, Mapping):
        return pairs_of(F.box if box is None else box, F.input_size)
    names = VariableNames(F.names, F.input_size)
    given: dict[int, Any] = {}
    for key, value in box.items():
        name = str(key)
        index = F.names.index(name) if F.names and name in F.names else names.position_of(name)
        if index in given:
            raise InputError(f"box gives the input {quote(name)} twice, under two names")
        given[index] = as_pair(value)
    sides = dict(enumerate(F.box or ())) | given
    if missing := [index for index in range(F.input_size) if index not in sides]:
        name = F.names[missing[0]] if F.names else f"x{missing[0]}"
        raise InputError(f"box leaves out the input {quote(name)}; expected (low, high) for it, or a number to hold it")
    return [sides[index] for index in range(F.input_size)]


def _of_polyhedron(polyhedron: Polyhedron, F: Signature) -> Domain:
    if polyhedron.size not in (None, F.input_size):
        raise InputError(f"the polyhedron has {polyhedron.size} input(s); expected the function's {F.input_size}")
    names = VariableNames(F.names, F.input_size, F.output_size)
    constraints = []
    for terms, constant, is_strict in polyhedron.constraints:
        weights: defaultdict[int, mpq] = defaultdict(mpq)
        for name, weight in terms:
            if (index := names.position_of(name)) >= F.input_size:
                raise InputError(f"the polyhedron names the output {name}; expected only inputs")
            weights[index] += weight
        nonzero = sorted((index, weight) for index, weight in weights.items() if weight)
        constraints.append(Constraint(tuple(nonzero), constant, is_strict))
    return Domain(((-inf, inf),) * F.input_size).cut_by(constraints)
