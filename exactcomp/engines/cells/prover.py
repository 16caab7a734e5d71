"""Writing certificates. The constant is known by then, so this search only has to satisfy the checker."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.certificates.certificate import FORMAT, VERSION, CertificateError, Data
from exactcomp.certificates.checker import bounding_matrix, compare, first_region, output_groups
from exactcomp.certificates.gluing import is_multiple, misfits
from exactcomp.certificates.region import Form, Function, Region
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ZERO, full_text, rational
from exactcomp.core.program import Program
from exactcomp.engines.cells.goals import norm_of
from exactcomp.engines.cells.polytope import Polytope, negated

Step = list[Any]
MAX_STEPS = 1_000_000
MAX_SIGNS = 10


def certificate_data(program: Program, box: Box, scale: sympy.Expr, norm: str, bounds: Bounds, budget: Budget) -> Data:
    """The certificate of bounds for a program without its scale; the witness has all inputs, held ones included.

    If the time runs out, it proves a higher upper bound.
    """
    program, free_box = program.restricted(box)
    function = Function(program, free_box)
    data: Data = {
        "format": FORMAT,
        "version": VERSION,
        "norm": norm,
        "box": [list(map(full_text, ends)) for ends in box],
        "scale": full_text(scale),
        "witness": list(map(full_text, bounds.witness or ())),
    }
    if program.holes:
        holes = Function(program.selecting(program.holes), free_box)
        data["coverage"] = _Prover(holes, "1", ZERO, budget).proof(holes.outputs)
    if bounds.lower is sympy.oo:
        return data | {"lower": "oo", "upper": "oo", "proofs": []}
    if bounds.upper is sympy.oo or bounds.witness is None:
        raise LimitError("the search ended before it had a finite upper bound to certify")
    lower, upper = (rational(end ** (2 if norm == "2" else 1)) for end in (bounds.lower, bounds.upper))
    prover = _Prover(function, norm, upper, budget)
    proofs = [prover.proof(outputs) for outputs in output_groups(function, norm)]
    if not function.is_continuous:
        data["separations"] = prover.separations()
    return data | {"lower": full_text(lower), "upper": full_text(prover.upper), "proofs": proofs}


class _Prover:
    def __init__(self, function: Function, norm: str, upper: mpq, budget: Budget) -> None:
        self.function, self.norm, self.upper, self.budget = function, norm, upper, budget
        self.written = 0
        self.cells: list[Region] = []

    def proof(self, outputs: Sequence[int]) -> list[Step]:
        steps: list[Step] = []
        stack = [(first_region(self.function), Polytope(self.function.box))]
        while stack:
            region, polytope = stack.pop()
            if not self.function.is_continuous or region.cuts or not self._is_within(region, outputs):
                steps += self._deductions(region, polytope)
            if self.function.is_continuous and self.budget.expired:
                self.upper = max(self.upper, norm_of(bounding_matrix(region, outputs, self.norm), self.norm)[1])
            if closing := self._closing(region, outputs):
                steps += closing
                continue
            unit, knot = self._branch(region, outputs)
            steps.append(["split", unit, knot])
            for half in reversed(region.halves(unit, knot)):
                stack.append((half, polytope.cut(tuple(half.cuts[-1])) or polytope))
            self._spend(len(steps) + len(self.cells) ** 2 // 2)
        self.written += len(steps)
        return steps

    def separations(self) -> list[dict[str, str]]:
        """For each pair of cells that do not fit on their wall, multipliers that show that they share no facet."""
        found = []
        for i, j, wall in misfits(self.cells):
            found.append(_separation(self.cells[i].cuts + self.cells[j].cuts, wall, self.function.box))
            self._spend(len(found))
        return found

    def _spend(self, steps: int) -> None:
        if self.written + steps > (limit := min(MAX_STEPS, self.budget.max_pieces)):
            hint = "; a time limit gives a weaker one" if self.function.is_continuous else ""
            raise LimitError(f"the certificate would have more than {limit:,} steps{hint}")
        if self.budget.expired and not self.function.is_continuous:
            raise LimitError("the time ran out before the certificate showed the function to be continuous")
        self.budget.report(f"writing the certificate: {self.written + steps:,} steps")

    def _is_within(self, region: Region, outputs: Sequence[int]) -> bool:
        return compare(bounding_matrix(region, outputs, self.norm), self.norm, self.upper) <= 0

    def _open_units(self, region: Region) -> list[tuple[int, int, int]]:
        """Each table that has a known argument and several pieces left: its number, its value and its argument."""
        region.find_forms()
        units = ((unit, value, self.function.sources[value][0]) for unit, value in enumerate(self.function.units))
        return [
            (unit, value, source)
            for unit, value, source in units
            if value not in region.forms and source in region.forms
        ]

    def _deductions(self, region: Region, polytope: Polytope) -> list[Step]:
        steps: list[Step] = []
        tested: set[tuple[int, int, int]] = set()
        while untested := sorted(set(self._open_units(region)) - tested):
            tested.update(untested)
            for unit, value, source in untested:
                if self.budget.expired and self.function.is_continuous:
                    return steps
                knots, argument = region.tables[value].knots, tuple(region.forms[source])
                for side in (1, -1):
                    first, last = region.spans[value]
                    if first == last:
                        break
                    if side > 0:
                        knot = bisect_right(knots, polytope.least(argument, knots[first]), first, last) - 1
                    else:
                        knot = bisect_left(knots, -polytope.least(negated(argument), -knots[last - 1]), first, last)
                    if first <= knot < last:
                        multipliers = polytope.multipliers()
                        region.deduce(unit, knot, side, [(w, region.cuts[cut]) for cut, w in multipliers.items()])
                        texts = {str(cut): str(weight) for cut, weight in multipliers.items()}
                        steps.append(["above" if side > 0 else "below", unit, knot, texts])
        return steps

    def _closing(self, region: Region, outputs: Sequence[int]) -> list[Step] | None:
        """Steps that close the region without a cut, if there are any."""
        if not self.function.is_continuous:
            if self._open_units(region):
                return None
            self.cells.append(region)
            return [["bound"]]
        if self.norm != "inf":
            return [["bound"]] if self._is_within(region, outputs) else None
        adjoints = region.adjoints(outputs[0])
        ranges = [(index, *adjoints[index]) for index in self.function.inputs]
        gaps = sorted(((2 * low * high / (low - high), j) for j, low, high in ranges if low < 0 < high), reverse=True)
        steps: list[Step] = []
        stack = [region]
        while stack:
            case = stack.pop()
            excess = case.row_sum_bound(outputs[0]) - self.upper
            left = gaps[len(case.signs) : MAX_SIGNS]
            if excess <= 0:
                steps.append(["bound"])
            elif excess > sum(gap for gap, _ in left) or (
                not case.signs and self._fails_at_best(region, outputs, left)
            ):
                return None
            else:
                steps.append(["sign", left[0][1]])
                stack += reversed(case.signed(left[0][1]))
        return steps

    def _fails_at_best(self, region: Region, outputs: Sequence[int], gaps: Sequence[tuple[mpq, int]]) -> bool:
        """Whether the likeliest signs are already too steep, which saves trying all the others."""
        adjoints = region.adjoints(outputs[0])
        for _, index in gaps:
            region = region.signed(index)[sum(adjoints[index]) > 0]
        return not self._is_within(region, outputs)

    def _branch(self, region: Region, outputs: Sequence[int]) -> tuple[int, int]:
        def looseness(candidate: tuple[int, int, int]) -> mpq:
            _, value, source = candidate
            low, high = region.slopes(value)
            adjoint = sum((max(map(abs, region.adjoints(output)[value])) for output in outputs), ZERO)
            return (high - low) * adjoint * sum(map(abs, region.forms[source][:-1]))

        if not (candidates := self._open_units(region)):
            raise CertificateError("a cell is steeper than the constant that was found; please report this as a bug")
        unit, value, _ = max(candidates, key=looseness) if self.function.is_continuous else candidates[0]
        return unit, (sum(region.spans[value]) - 1) // 2


def _separation(cuts: list[Form], wall: Form, box: Box) -> dict[str, str]:
    """Add the cuts one by one, the wall last, until one leaves no interior."""
    polytope, added = Polytope(box), list[int]()
    for index in sorted(range(len(cuts)), key=lambda index: is_multiple(cuts[index], wall)):
        if not (smaller := polytope.cut(tuple(cuts[index]))):
            return {str(index): "1"} | {str(added[cut]): str(weight) for cut, weight in polytope.multipliers().items()}
        if not is_multiple(cuts[index], wall):
            polytope = smaller
            added.append(index)
    raise CertificateError("the function jumps although a constant was found; please report this as a bug")
