"""Lipschitz constants: a witness for the lower bound, and regions that cover the box for the upper one."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, cast

from gmpy2 import mpq

from exactcomp.certificates.case import as_inequalities, input_rows
from exactcomp.certificates.certificate import Data, require, require_entries
from exactcomp.certificates.continuity import check_continuity
from exactcomp.certificates.function import Function, Unit
from exactcomp.certificates.jacobian import Gradient, Matrix, compare, is_within
from exactcomp.certificates.network import Network
from exactcomp.certificates.properties import read_constraints
from exactcomp.certificates.region import Region, leaves
from exactcomp.certificates.rows import CONSTANT, Ranges, Row, least, varies
from exactcomp.core.box import Box, as_side, pairs_of
from exactcomp.core.composition import Composition
from exactcomp.core.number_text import full_text
from exactcomp.core.numbers import ONE, ZERO, rational, rationals
from exactcomp.core.properties import Case
from exactcomp.core.table import Table, TableLists
from exactcomp.core.tracing import traced


def check_lipschitz(F: Composition, data: Data) -> None:
    require_entries(data, "norm", "box", "scale", "lower", "upper", "witness")
    norm = data["norm"]
    box = tuple(map(as_side, pairs_of(data["box"], F.input_size)))
    domain = read_constraints(data["domain"], F.input_size) if data["version"] > 1 else ()
    witness = rationals(data["witness"], "the witness")
    walls = walls_of(domain, box)
    is_inside = all(part.holds_at(witness) for part in domain) and all(
        least(row, _as_ranges(witness, box)) > 0 for row in walls
    )
    require(is_inside, "the witness is not inside the domain")
    require(norm in ("1", "2", "inf"), "the norm is unknown")
    require(data["scale"] == full_text(F.scale), "the function has another scale")
    program, free_box = F.program.restricted(box)
    require(traced(program) is None, "the function has a smooth part, which may be undefined even if it cancels")
    if program.holes:
        cells = _cells(Function(program.selecting(program.holes), free_box, walls), data["coverage"])
        require(not any(any(cell.outputs) for cell in cells), "a Piecewise may have no branch")
    function = Function(program, free_box, walls)
    witness_cell = WitnessCell(function, box, data["witness"], 1)
    if data["lower"] == data["upper"] == "oo":
        require(
            witness_cell.limits() != WitnessCell(function, box, data["witness"], -1).limits(),
            "the witness is not on a jump",
        )
        return
    lower = rational(data["lower"])
    upper = rational(data["upper"])
    require(
        lower >= 0 and compare(jacobian(witness_cell), norm, lower) >= 0, "the witness does not reach the lower bound"
    )
    if function.is_continuous:
        network = Network(function, is_fine=data["version"] > 2)
        for outputs, parts in zip(output_groups(function, norm), data["proofs"], strict=True):
            require(_proved_bound(network, outputs, norm, parts) <= upper, "the proofs do not reach the upper bound")
    else:
        cells = _cells(function, data["cells"])
        require(all(compare(jacobian(cell), norm, upper) <= 0 for cell in cells), "a cell is too steep")
        check_continuity(cells, data["separations"])


def walls_of(domain: Case, box: Box) -> list[Row]:
    """The rows of those constraints that vary on the box. They are the first cuts of every region."""
    return [row for row, _ in as_inequalities(domain, input_rows(box)) if varies(row)]


def _as_ranges(point: Sequence[mpq], box: Box) -> Ranges:
    """The free coordinates of a point. If there is none, the function has one unused input."""
    free = [x for x, (low, high) in zip(point, box, strict=True) if low < high] or [ONE / 2]
    return {CONSTANT: (1, 1)} | {-2 - index: (x, x) for index, x in enumerate(free)}


class WitnessCell(Region):
    """The cell that holds witness + side·(ε, ε², …) for all small ε > 0.

    This symbolic perturbation picks a full-dimensional cell even if the witness lies on a breakpoint.
    """

    def __init__(self, function: Function, box: Box, witness: Any, side: int) -> None:
        point = rationals(witness, "the witness")
        sides = zip(point, box, strict=True)
        is_inside = all(low < x < high or low == x == high for x, (low, high) in sides)
        require(is_inside, "the witness is not inside the box")
        self.point = _as_ranges(point, box)
        self.side = side
        super().__init__(function, function.units, function.outputs)

    def pieces(self, unit: Unit) -> tuple[TableLists, int, int]:
        x = least(unit.argument, self.point)
        # The first input that the argument reads has the lowest power of ε, and so decides the side.
        derivative = unit.argument[max(key for key in unit.argument if key < -1)]
        table = cast(Table, unit.rule).on(x - 1, x + 1).lists
        piece = (bisect_right if self.side * derivative > 0 else bisect_left)(table.knots, x)
        return table, piece, piece

    def limits(self) -> list[mpq]:
        """The limits of the outputs at the witness, from within this cell."""
        return [least(row, self.point) for row in self.outputs]


def jacobian(cell: Region) -> Matrix:
    """The Jacobian on a region where every unit is stable."""
    return [[row.get(key, ZERO) for key in cell.function.inputs] for row in cell.outputs]


def output_groups(function: Function, norm: str) -> list[Sequence[int]]:
    """The max-norm of a Jacobian is the greatest of those of its rows, so each gets a proof of its own."""
    outputs = range(len(function.outputs))
    return [[output] for output in outputs] if norm == "inf" else [outputs]


def _proved_bound(network: Network, outputs: Sequence[int], norm: str, parts: Sequence[Data]) -> mpq:
    """A bound for some rows of the Jacobian, from a proof for each part of its columns."""
    keys = network.function.inputs
    bounds = [rational(part["bound"]) for part in parts]
    require(sorted(j for part in parts for j in part["inputs"]) == [*range(len(keys))], "the parts are no partition")
    require(min(bounds) >= 0, "a part has a negative bound")
    for part, bound in zip(parts, bounds, strict=True):
        inputs = [keys[index] for index in part["inputs"]]
        for region in leaves(network, part["steps"]):
            gradients = [Gradient(region, output, inputs) for output in outputs]
            require(is_within(gradients, norm, bound), "a region may be too steep")
    return max(bounds) if norm == "1" else sum(bounds)


def _cells(function: Function, steps: Sequence[Any]) -> list[Region]:
    """The leaves of a proof, on each of which the function must be affine."""
    cells = list(leaves(Region(function, function.units, function.outputs), steps))
    require(not any(cell.units for cell in cells), "a region is not a single cell")
    return cells
