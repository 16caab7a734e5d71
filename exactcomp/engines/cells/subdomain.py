"""The subdomains of the search tree, in rationals: a polytope, and what is known of each unit on it.

`propagate` takes the units in order. Linear programs give the range of each affine argument, and so the pieces that it
meets. A unit on one piece is affine, which may make later arguments affine. The first unit that is left always has an
affine argument, so `split` can cut along a hyperplane at one of its knots. A subdomain with no unit left is a cell.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import count
from operator import mul, sub
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.circuit import AffineForm, Node
from exactcomp.core.budget import checked, checkpoint
from exactcomp.core.errors import NotExactError
from exactcomp.core.numbers import ZERO
from exactcomp.engines.cells.circuit import NOT_PIECEWISE_LINEAR, CircuitOnBox
from exactcomp.engines.cells.polytope import Form, Polytope, beyond, is_constant
from exactcomp.intervals.rational import Interval

Span = tuple[int, int]
"""The first and the last piece of its table on which a unit may be."""

NONLINEAR: Form = ()
"""The form of a product that is not affine on the polytope. Only a factor of 0 makes it harmless."""


class Cut(NamedTuple):
    """The argument of a unit is above (side 1) or below (side −1) one of its knots."""

    unit: int
    knot: int
    side: int


def _plus(start: Sequence[mpq], weights: Sequence[mpq], forms: Sequence[Form]) -> Form:
    """start + Σ weight·form."""
    columns = zip(start, zip(*forms, strict=True), strict=True)
    return tuple([sum(map(mul, weights, column), entry) for entry, column in columns])


class Subdomain:
    """The box after some cuts, with a partial activation pattern.

    Once all sources of a unit are affine in the inputs, so is its argument, which is then in `arguments`. Once the unit
    is also stable (its span is one piece), its value is in `forms`. Until then it is `pending`. `ranges` has the
    extrema of unstable units' arguments, if `propagate` was asked for them.

    The compiled maximizer may cut on any unit. Such `deferred_cuts` are made as soon as their units have arguments.
    So are the constraints of the domain, with which the cuts of every subdomain begin.
    """

    def __init__(self, circuit: CircuitOnBox, deferred_cuts: Sequence[Cut] = ()) -> None:
        self.circuit = circuit
        self.size = circuit.input_size
        self.zero = (ZERO,) * (self.size + 1)
        self.polytope = Polytope(circuit.box)
        constraints = range(circuit.constraint_count)
        self.cuts = self.deferred_cuts = tuple(deferred_cuts or (Cut(unit, 0, 1) for unit in constraints))
        self.spans: list[Span] = [(0, len(unit.function.lists.knots)) for unit in circuit.units]
        self.spans[: len(constraints)] = [(1, 1)] * len(constraints)
        self.arguments: dict[int, Form] = {}
        self.forms: dict[int, Form] = {}
        self.pending = list(range(len(circuit.units)))
        self.ranges: dict[int, Interval] = {}
        self.has_nonlinear_argument = False

    @cached_property
    def outputs(self) -> list[Form]:
        """The outputs on a cell, which is a subdomain with nothing pending."""
        if not self.is_affine:
            raise NotExactError(NOT_PIECEWISE_LINEAR.format("a product of two values that both vary"))
        return [self.form_of(row) for row in self.circuit.outputs]

    @property
    def is_affine(self) -> bool:
        """For a cell: whether no table and no output reads a product that is not affine."""
        if not self.circuit.has_products:
            return True
        read = (node - self.size for row in self.circuit.outputs for node in row.nodes)
        return not self.has_nonlinear_argument and all(self.forms.get(unit) is not NONLINEAR for unit in read)

    def form_of(self, row: AffineForm) -> Form:
        """The form of a row, leaving out its pending units."""
        checkpoint()
        total = [*self.zero[1:], row.constant]
        weights = []
        forms = []
        for column, weight in row.terms():
            if column < self.size:
                total[column] = weight
            elif (form := self.forms.get(column - self.size, self.zero)) is NONLINEAR:
                return NONLINEAR
            elif form is not self.zero:
                weights.append(weight)
                forms.append(form)
        return _plus(total, weights, forms) if forms else tuple(total)

    def propagate(self, *, with_ranges: bool = False) -> bool:
        """Find every argument and form that needs no further cut. False if a deferred cut leaves no interior."""
        waiting: set[int] = set()
        pending = []
        for index in self.pending:
            unit = self.circuit.units[index]
            if index not in self.arguments and waiting.isdisjoint(unit.sources):
                self.arguments[index] = self._argument(unit)
                if not all(self._make_deferred_cut(cut) for cut in self.deferred_cuts if cut.unit == index):
                    return False
            if index in self.arguments:
                if self.spans[index][0] < self.spans[index][1]:
                    if self.arguments[index] is NONLINEAR:
                        # No cut can follow a curved kink, so this is a leaf.
                        self.has_nonlinear_argument = True
                        self.pending = []
                        return True
                    self._tighten_span(index, with_ranges)
                if self.spans[index][0] == self.spans[index][1]:
                    self.forms[index] = self._form(index)
                    continue
            waiting.add(self.size + index)
            pending.append(index)
        self.pending = pending
        return True

    def split(self, index: int) -> Iterator["Subdomain"]:
        """The full-dimensional parts on either side of the middle knot of a unit that has an argument."""
        first, last = self.spans[index]
        knot = (first + last - 1) // 2
        for side, span in ((-1, (first, knot)), (1, (knot + 1, last))):
            cut = Cut(index, knot, side)
            if polytope := self.polytope.cut(self.cut_form(cut)):
                half = self._copy()
                half.polytope = polytope
                half.cuts = (*self.cuts, cut)
                half.spans[index] = span
                yield half

    def cut_form(self, cut: Cut) -> Form:
        """The form that is positive on the cut's side."""
        return beyond(self.arguments[cut.unit], self.circuit.units[cut.unit].function.lists.knots[cut.knot], cut.side)

    def _make_deferred_cut(self, cut: Cut) -> bool:
        """False if it leaves no interior. An argument that is constant on the knot counts as above it."""
        form = self.cut_form(cut)
        polytope = self.polytope.cut(form) if any(form) or cut.side < 0 else self.polytope
        self.polytope = polytope or self.polytope
        return polytope is not None

    def _copy(self) -> "Subdomain":
        duplicate = copy(self)
        duplicate.spans = self.spans.copy()
        duplicate.arguments = self.arguments.copy()
        duplicate.forms = self.forms.copy()
        duplicate.ranges = {}
        return duplicate

    def _argument(self, unit: Node) -> Form:
        """The argument of a table, or the value of a product."""
        left = self.form_of(unit.arguments[0])
        if unit.kind == "table":
            return left
        right = self.form_of(unit.arguments[1])
        for constant, other in ((left, right), (right, left)):
            if constant == self.zero:
                return self.zero
            if constant is not NONLINEAR and other is not NONLINEAR and is_constant(constant):
                return tuple([constant[-1] * entry for entry in other])
        return NONLINEAR

    def _tighten_span(self, index: int, with_ranges: bool) -> None:
        """Shrink a unit's span by two linear programs. Without `with_ranges`, each ends once it can shrink nothing."""
        first, last = self.spans[index]
        knots = self.circuit.units[index].function.lists.knots
        argument = self.arguments[index]
        low = self.polytope.least(argument, None if with_ranges else knots[first])
        first = bisect_right(knots, low, first, last)
        if first < last:
            high = self.polytope.greatest(argument, None if with_ranges else knots[last - 1])
            last = bisect_left(knots, high, first, last)
            if with_ranges:
                self.ranges[index] = low, high
        self.spans[index] = first, last

    def _form(self, index: int) -> Form:
        """The value of a stable unit."""
        unit = self.circuit.units[index]
        argument = self.arguments[index]
        piece = self.spans[index][0]
        if unit.kind != "table":
            return argument
        slope = unit.function.lists.slopes[piece]
        offset = unit.function.lists.offsets[piece]
        if not unit.function.is_continuous and is_constant(argument):
            slope = ZERO
            offset = unit.function(argument[-1])
        if not offset and slope in (0, 1):
            return argument if slope else self.zero
        return (*[slope * entry for entry in argument[:-1]], slope * argument[-1] + offset)


def enumerate_cells(stack: list[Subdomain], limit: int | None = None) -> Iterator[Subdomain]:
    """The cells of the subdomains, depth first. After `limit` subdomains it pauses, with the rest on the stack."""
    for _ in count() if limit is None else range(limit):
        if not stack:
            return
        subdomain = stack.pop()
        subdomain.propagate()
        if subdomain.pending:
            stack += reversed(list(subdomain.split(subdomain.pending[0])))
        else:
            yield subdomain


class Rebuilder:
    """Makes the subdomain for given spans and cuts, sharing as much as it can with the one it made last."""

    def __init__(self, circuit: CircuitOnBox) -> None:
        self.last = Subdomain(circuit)
        self.polytopes = [self.last.polytope]
        self.weights: dict[int, dict[int, mpq]] = {}

    def forms_only(self, spans: Sequence[Span], cuts: Sequence[Cut]) -> Subdomain:
        """The subdomain without its polytope."""
        last = self.last
        subdomain = Subdomain(self.last.circuit)
        subdomain.spans = list(spans)
        subdomain.cuts = tuple(cuts)
        subdomain.pending = []
        waiting: set[int] = set()
        changes: dict[int, Form] = {}
        for index, unit in checked(enumerate(subdomain.circuit.units), 32):
            if not waiting or waiting.isdisjoint(unit.sources):
                argument = subdomain.arguments[index] = self._argument(subdomain, index, changes)
                if spans[index][0] == spans[index][1]:
                    old = last.forms.get(index)
                    is_same = argument is last.arguments.get(index) and spans[index] == last.spans[index]
                    form = subdomain.forms[index] = old if is_same and old is not None else subdomain._form(index)
                    if old is not None and form != old:
                        changes[subdomain.size + index] = tuple(map(sub, form, old))
                    continue
            waiting.add(subdomain.size + index)
            subdomain.pending.append(index)
        self.last = subdomain._copy()
        return subdomain

    def _argument(self, subdomain: Subdomain, index: int, changes: dict[int, Form]) -> Form:
        """Between neighbouring cells few sources change, and only their changes need to be added."""
        unit = subdomain.circuit.units[index]
        old = self.last.arguments.get(index)
        if old is None:
            return subdomain._argument(unit)
        if not (changed := changes.keys() & unit.sources if changes else ()):
            return old
        if not subdomain.circuit.is_cpwl:
            return subdomain._argument(unit)
        if index not in self.weights:
            self.weights[index] = dict(zip(unit.arguments[0].nodes, unit.arguments[0].weights, strict=True))
        return _plus(old, [self.weights[index][source] for source in changed], [changes[source] for source in changed])

    def subdomain(self, spans: Sequence[Span], cuts: Sequence[Cut]) -> Subdomain | None:
        """The subdomain, or None if the cuts leave no interior."""
        subdomain = self.forms_only(spans, cuts)
        for depth, form in enumerate(map(subdomain.cut_form, cuts), 1):
            if depth >= len(self.polytopes) or self.polytopes[depth].cuts[-1] != form:
                del self.polytopes[depth:]
                if not (polytope := self.polytopes[-1].cut(form)):
                    return None
                self.polytopes.append(polytope)
        subdomain.polytope = self.polytopes[len(cuts)]
        return subdomain
