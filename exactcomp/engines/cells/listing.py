"""Counting and listing cells. A cell of the whole is a product of one cell from each independent part.

Only the parts' cells are stored, as spans and cuts. The index of a cell of the whole is a mixed-radix number with one
digit for each part, and so is the number of its linear region. Its forms are rebuilt when it is asked for.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from math import inf, prod

import sympy
from gmpy2 import mpq

from exactcomp.core.box import Box, is_finite
from exactcomp.core.budget import Budget
from exactcomp.core.caching import Caching
from exactcomp.core.constants import times
from exactcomp.core.display import renderer
from exactcomp.core.domain import Domain
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.lazy_sequence import LazySequence
from exactcomp.core.numbers import ZERO, scaled, to_sympy
from exactcomp.core.program import Program
from exactcomp.engines.cells import enumeration
from exactcomp.engines.cells.circuit import circuit_of
from exactcomp.engines.cells.enumeration import compact_cells_of, too_many
from exactcomp.engines.cells.parts import IndependentPart, parts_of
from exactcomp.engines.cells.polytope import Form, Polytope
from exactcomp.engines.cells.regions import region_numbers
from exactcomp.engines.cells.subdomain import Rebuilder
from exactcomp.engines.cells.subtrees import Subproblem
from exactcomp.engines.cells.vertices import VertexPolytope, box_forms

Numbers = tuple[sympy.Expr, ...]
# A listing holds at most about this many bytes.
MAX_BYTES = 700_000_000
# About what Python needs for one cell, beside its arrays.
CELL_BYTES = 500


def count_cells(program: Program, box: Box | Domain, budget: Budget) -> int:
    """The number of cells."""
    return prod(
        enumeration.count_cells(part.circuit, budget) for part in parts_of(circuit_of(program, box, every_kink=True))
    )


def pieces(program: Program, box: Box | Domain, budget: Budget) -> "Cells":
    """The cells, as a lazy sequence."""
    circuit = circuit_of(program, box, every_kink=True)
    parts = parts_of(circuit)
    total = 1
    held = 0
    listed: list[list[Subproblem]] = []
    for part in parts:
        listed.append([])
        for cell in compact_cells_of(part.circuit, budget):
            listed[-1].append(cell)
            held += CELL_BYTES + cell.spans.nbytes + cell.cuts.nbytes
            if held > MAX_BYTES:
                raise LimitError("the list of cells would take too much memory; ec.count_cells can still count them")
        if (total := total * len(listed[-1])) > budget.max_pieces:
            raise too_many(budget)
    return Cells(circuit.box, parts, listed, tuple(row.constant for row in circuit.outputs))


def _numbers(values: Sequence[mpq]) -> Numbers:
    return tuple(map(to_sympy, values))


@dataclass(frozen=True, repr=False)
class Cell:
    """A convex polytope on which the function is x ↦ matrix·x + bias, in the inputs that the box leaves free."""

    _box: Box
    _cuts: tuple[Form, ...]
    _outputs: tuple[Form, ...]
    _scale: sympy.Expr
    _region: Callable[[], int] = field(compare=False)

    @property
    def region(self) -> int:
        """The number, from 0, of the linear region to which the cell belongs. `ec.count_pieces` counts these."""
        return self._region()

    @property
    def matrix(self) -> sympy.ImmutableMatrix:
        """The Jacobian, with one row for each output."""
        return sympy.ImmutableMatrix([[scaled(self._scale, x) for x in _numbers(form[:-1])] for form in self._outputs])

    @property
    def bias(self) -> Numbers:
        return tuple(scaled(self._scale, to_sympy(form[-1])) for form in self._outputs)

    @property
    def inequalities(self) -> list[tuple[Numbers, sympy.Expr]]:
        """Pairs (a, b) such that the cell is where a·x + b ≥ 0 for all of them. Some may be redundant."""
        walls = [form for form in box_forms(self._box) if form[-1] != inf]
        return [(_numbers(form[:-1]), to_sympy(form[-1])) for form in (*walls, *self._cuts)]

    @cached_property
    def point(self) -> Numbers:
        """A rational point strictly inside."""
        return _numbers(Polytope(self._box).cut_by(self._cuts).inner_point())

    @cached_property
    def vertices(self) -> list[Numbers]:
        """The corners; with two inputs they run counterclockwise. An unbounded cell is refused."""
        if not is_finite(self._around):
            raise InputError("the cell is unbounded, so its corners do not describe it; use .inequalities")
        first, *others = sorted(point for point, _ in self._polytope.vertices)
        if len(self._box) == 2:
            x, y = first
            others.sort(key=lambda point: (1, ZERO) if point[0] == x else (0, (point[1] - y) / (point[0] - x)))
        return [_numbers(point) for point in (first, *others)]

    @property
    def volume(self) -> sympy.Expr:
        return to_sympy(self._polytope.moments([])[()]) if is_finite(self._around) else sympy.oo

    @cached_property
    def _around(self) -> Box:
        """A box that holds the cell, and that is bounded if the cell is."""
        return self._box if is_finite(self._box) else Polytope(self._box).cut_by(self._cuts).bounding_box()

    @cached_property
    def _polytope(self) -> VertexPolytope:
        return reduce(VertexPolytope.cut, self._cuts, VertexPolytope.of(self._around))

    def __repr__(self) -> str:
        return f"<Cell around {self.point}>"


@dataclass(frozen=True, repr=False, eq=False)
class Cells(Caching, LazySequence[Cell], Sequence[Cell]):
    """The cells of a function of several inputs. Each is worked out when it is asked for, soonest if in order."""

    _box: Box
    _parts: Sequence[IndependentPart]
    _listed: Sequence[Sequence[Subproblem]]
    _biases: Form
    _scale: sympy.Expr = field(default=sympy.S.One)

    def scaled(self, scale: sympy.Expr) -> "Cells":
        """The cells of the function times a number."""
        return replace(self, _scale=times(self._scale, scale))

    @cached_property
    def _rebuilders(self) -> list[Rebuilder]:
        return [Rebuilder(part.circuit) for part in self._parts]

    @property
    def size(self) -> int:
        return prod(map(len, self._listed))

    @cached_property
    def _region_numbers(self) -> list[tuple[list[int], int]]:
        """For each part, the region of each cell and the number of regions."""
        found = (region_numbers(part.circuit, listed) for part, listed in zip(self._parts, self._listed, strict=True))
        return [(numbers, max(numbers) + 1) for numbers in found]

    def _region_of(self, index: int) -> int:
        region = 0
        unit = 1
        for numbers, count in self._region_numbers:
            index, place = divmod(index, len(numbers))
            region += unit * numbers[place]
            unit *= count
        return region

    def _member(self, index: int) -> Cell:
        region = partial(self._region_of, index)
        zeros = [ZERO] * len(self._box)
        cuts = list[Form]()
        outputs = [(*zeros, bias) for bias in self._biases]
        for part, listed, rebuilder in zip(self._parts, self._listed, self._rebuilders, strict=True):
            index, place = divmod(index, len(listed))
            cell = rebuilder.forms_only(*listed[place].path)
            cuts += (_added((*zeros, ZERO), cell.cut_form(cut), part) for cut in cell.cuts)
            for output, form in zip(part.outputs, cell.outputs, strict=True):
                outputs[output] = _added(outputs[output], form, part)
        return Cell(self._box, tuple(cuts), tuple(outputs), self._scale, region)

    def __repr__(self) -> str:
        return f"<{len(self):,} cell(s) in {len(self._box)} inputs>"

    def _repr_html_(self) -> str:
        return renderer().pieces_html(self)


def _added(whole: Form, form: Form, part: IndependentPart) -> Form:
    """A form in all inputs plus a form in those of a part."""
    total = list(whole)
    for place, entry in zip([*part.inputs, -1], form, strict=True):
        total[place] += entry
    return tuple(total)
