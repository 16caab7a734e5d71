"""The exact walk: a node is a polytope, with what is known of each unit on it."""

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


def nonlinear_error() -> NotExactError:
    return NotExactError(NOT_PIECEWISE_LINEAR.format("a product of two values that both vary"))


def require_affine(form: Form) -> Form:
    if form is NONLINEAR:
        raise nonlinear_error()
    return form


def _plus(start: Sequence[mpq], weights: Sequence[mpq], forms: Sequence[Form]) -> Form:
    columns = zip(start, zip(*forms, strict=True), strict=True)
    return tuple([sum(map(mul, weights, column), entry) for entry, column in columns])


class Subdomain:
    """A unit has an argument once all its sources have forms, and a form once it is also on one piece.

    The pending units are those without a form. The `owed` cuts are made as soon as their units have arguments.
    """

    def __init__(self, circuit: CircuitOnBox, deferred_cuts: Sequence[Cut] = ()) -> None:
        self.circuit = circuit
        self.size = circuit.input_size
        self.zero = (ZERO,) * (self.size + 1)
        self.polytope = Polytope(circuit.box)
        self.cuts = self.deferred_cuts = tuple(deferred_cuts)
        self.spans: list[Span] = [(0, len(unit.function.lists.knots)) for unit in circuit.units]
        self.arguments: dict[int, Form] = {}
        self.forms: dict[int, Form] = {}
        self.pending = list(range(len(circuit.units)))
        self.ranges: dict[int, Interval] = {}

    @cached_property
    def outputs(self) -> list[Form]:
        """The outputs on a cell, that is a node with nothing pending."""
        return [require_affine(self.form_of(row)) for row in self.circuit.outputs]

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
        """Find every argument and form that needs no further cut. False if an owed cut leaves nothing."""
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
                    self._narrow(index, with_ranges)
                if self.spans[index][0] == self.spans[index][1]:
                    self.forms[index] = self._form(index)
                    continue
            waiting.add(self.size + index)
            pending.append(index)
        self.pending = pending
        return True

    def halves(self, index: int) -> Iterator["Subdomain"]:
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
        return beyond(self.arguments[cut.unit], self.circuit.units[cut.unit].function.lists.knots[cut.knot], cut.side)

    def _make_deferred_cut(self, cut: Cut) -> bool:
        """Make an owed cut. An argument that is constant on the knot counts as above it."""
        form = self.cut_form(cut)
        polytope = self.polytope.cut(form) if any(form) or cut.side < 0 else self.polytope
        self.polytope = polytope or self.polytope
        return polytope is not None

    def _copy(self) -> "Subdomain":
        twin = copy(self)
        twin.spans = self.spans.copy()
        twin.arguments = self.arguments.copy()
        twin.forms = self.forms.copy()
        twin.ranges = {}
        return twin

    def _argument(self, unit: Node) -> Form:
        left = self.form_of(unit.arguments[0])
        if unit.kind == "table":
            return require_affine(left)
        right = self.form_of(unit.arguments[1])
        for constant, other in ((left, right), (right, left)):
            if constant == self.zero:
                return self.zero
            if constant is not NONLINEAR and other is not NONLINEAR and is_constant(constant):
                return tuple([constant[-1] * entry for entry in other])
        return NONLINEAR

    def _narrow(self, index: int, with_ranges: bool) -> None:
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
    """The cells of the nodes, depth first. After `limit` nodes it stops, with the rest on the stack."""
    for _ in count() if limit is None else range(limit):
        if not stack:
            return
        node = stack.pop()
        node.propagate()
        if node.pending:
            stack += reversed(list(node.halves(node.pending[0])))
        else:
            yield node


class Rebuilder:
    """Makes the node for given spans and cuts, sharing as much as it can with the one it made last."""

    def __init__(self, circuit: CircuitOnBox) -> None:
        self.last = Subdomain(circuit)
        self.polytopes = [self.last.polytope]
        self.weights: dict[int, dict[int, mpq]] = {}

    def forms_only(self, spans: Sequence[Span], cuts: Sequence[Cut]) -> Subdomain:
        """The node without its polytope."""
        last = self.last
        node = Subdomain(self.last.circuit)
        node.spans = list(spans)
        node.cuts = tuple(cuts)
        node.pending = []
        waiting: set[int] = set()
        changes: dict[int, Form] = {}
        for index, unit in checked(enumerate(node.circuit.units), 32):
            if not waiting or waiting.isdisjoint(unit.sources):
                argument = node.arguments[index] = self._argument(node, index, changes)
                if spans[index][0] == spans[index][1]:
                    old = last.forms.get(index)
                    is_same = argument is last.arguments.get(index) and spans[index] == last.spans[index]
                    form = node.forms[index] = old if is_same and old is not None else node._form(index)
                    if old is not None and form != old:
                        changes[node.size + index] = tuple(map(sub, form, old))
                    continue
            waiting.add(node.size + index)
            node.pending.append(index)
        self.last = node._copy()
        return node

    def _argument(self, node: Subdomain, index: int, changes: dict[int, Form]) -> Form:
        """Between neighbouring cells few sources change, and only their changes need to be added."""
        unit = node.circuit.units[index]
        old = self.last.arguments.get(index)
        if old is None:
            return node._argument(unit)
        if not (changed := changes.keys() & unit.sources if changes else ()):
            return old
        if not node.circuit.is_cpwl:
            return node._argument(unit)
        if index not in self.weights:
            self.weights[index] = dict(zip(unit.arguments[0].nodes, unit.arguments[0].weights, strict=True))
        return _plus(old, [self.weights[index][source] for source in changed], [changes[source] for source in changed])

    def subdomain(self, spans: Sequence[Span], cuts: Sequence[Cut]) -> Subdomain | None:
        """The node, or None if the cuts leave no interior."""
        node = self.forms_only(spans, cuts)
        for depth, form in enumerate(map(node.cut_form, cuts), 1):
            if depth >= len(self.polytopes) or self.polytopes[depth].cuts[-1] != form:
                del self.polytopes[depth:]
                if not (polytope := self.polytopes[-1].cut(form)):
                    return None
                self.polytopes.append(polytope)
        node.polytope = self.polytopes[len(cuts)]
        return node
