"""Rigorous bounds for functions with products and smooth factors, by interval arithmetic and bisection."""

from collections.abc import Sequence
from contextlib import suppress

import sympy
from gmpy2 import mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Lookup, Program, Smooth
from exactcomp.core.table import ABS
from exactcomp.engines.enclosure.continuity import Continuity
from exactcomp.engines.enclosure.derivatives import jacobian
from exactcomp.engines.enclosure.domain import is_shown_defined
from exactcomp.engines.enclosure.enclosures import Encloser, Enclosure, enclose
from exactcomp.engines.enclosure.intervals import WHOLE_LINE, Interval, as_sympy, is_partial
from exactcomp.engines.enclosure.objective import Objective
from exactcomp.engines.enclosure.outer import Outer, split
from exactcomp.engines.enclosure.search import LAST_WORK, MAX_WORK, Search
from exactcomp.engines.enclosure.tape import Node, Tape, record

__all__ = ["Encloser", "Enclosure", "enclose", "lipschitz", "maximum", "range_by_search", "refuse_undefined"]


def maximum(program: Program, box: Box, budget: Budget) -> Bounds:
    """Bounds on the essential supremum of the one output; the upper one is infinite unless it is shown defined."""
    with suppress(LimitError):
        if (parts := split(program)) and (bounds := Outer(*parts, box, budget).maximum()):
            return bounds
    tape, outputs = record(program)
    is_shown = is_shown_defined(tape, outputs, box, budget)
    return _result(Search([Objective(tape, outputs[0])], box, budget), "maximum", is_shown)


def lipschitz(program: Program, box: Box, norm: str, budget: Budget) -> Bounds:
    """Bounds on the Lipschitz constant. The upper one is infinite unless every jump and undefined part is ruled out."""
    with suppress(LimitError):
        if (parts := split(program)) and (bounds := Outer(*parts, box, budget).lipschitz(norm)):
            return bounds
    tape, outputs = record(program)
    is_defined = is_shown_defined(tape, outputs, box, budget)
    continuity = Continuity(tape, outputs, box)
    continuity.decide(budget)
    if continuity.jump is not None:
        return Bounds(sympy.oo, sympy.oo, continuity.jump)
    norms = _norms(tape, jacobian(tape, outputs, cones=True), norm)
    search = Search([Objective(tape, node) for node in dict.fromkeys(norms)], box, budget, least=ZERO)
    return _result(search, "Lipschitz constant", is_defined and continuity.is_shown)


def refuse_undefined(program: Program, box: Box, budget: Budget) -> None:
    """Raise if a part of the box is found on which an output has no real value."""
    if any(isinstance(step, Smooth) and is_partial(step.function) for step in program.steps):
        is_shown_defined(*record(program), box, budget)


def range_by_search(program: Program, box: Box) -> Interval:
    """An interval that holds the one output wherever it has a value, and whose ends have their true signs if it can."""
    if any(isinstance(step, Lookup) and not step.table.is_continuous for step in program.steps):
        return WHOLE_LINE  # a search would miss values on sets of measure zero
    program, box = program.restricted(box)
    tape, (output,) = record(program)
    searches = [
        Search([Objective(tape, tape.sum([(output, sign)]))], box, Budget(tolerance=ONE / 8)) for sign in (-ONE, ONE)
    ]
    for search in searches:
        search.run("range", MAX_WORK // 8)
    return -searches[0].upper, searches[1].upper


def _result(search: Search, name: str, is_shown: bool) -> Bounds:
    search.run(name, MAX_WORK if is_shown else LAST_WORK)
    return Bounds(as_sympy(search.lower), as_sympy(search.upper) if is_shown else sympy.oo, search.witness)


def _norms(tape: Tape, matrix: Sequence[Sequence[int]], norm: str) -> list[int]:
    """Nodes of which the greatest is the operator norm of the matrix."""
    columns = [column for column in zip(*matrix, strict=True) if set(column) != {tape.zero}]
    rows = [row for row in zip(*columns, strict=True) if set(row) != {tape.zero}]
    if not rows:
        return [tape.zero]
    columns = list(zip(*rows, strict=True))
    if norm == "2" and len(rows) + len(columns) > 2:
        return [_euclidean(tape, min(rows, columns, key=len))]
    lines = rows if norm == "inf" else columns
    return [tape.sum([(tape.table(ABS, entry), ONE) for entry in line]) for line in lines]


def _euclidean(tape: Tape, lines: Sequence[Sequence[int]]) -> int:
    """The greatest singular value: by a formula for one or two lines, which then has a gradient."""
    if len(lines) > 2:
        return tape.add(Node("spectral", tuple(entry for line in lines for entry in line), len(lines)))

    def dot(left: Sequence[int], right: Sequence[int]) -> int:
        return tape.sum([(tape.product(a, b), ONE) for a, b in zip(left, right, strict=True)])

    half = mpq(1, 2)
    if len(lines) == 1:
        return tape.power(dot(lines[0], lines[0]), half)
    first, second = (dot(line, line) for line in lines)
    legs = [tape.sum([(first, half), (second, -half)]), dot(*lines)]
    return tape.power(tape.sum([(first, half), (second, half), (tape.power(dot(legs, legs), half), ONE)]), half)
