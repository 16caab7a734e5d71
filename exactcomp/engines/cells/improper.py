"""Integrals over an unbounded domain: where the integrand is not 0, and the sign with which it diverges.

On each cell the integrand is a polynomial. An unbounded cell holds a half-infinite cylinder, and on that no polynomial
but 0 is absolutely integrable. So an integral is finite exactly if the integrand vanishes on each unbounded cell, and
then a bounded box holds its support. Otherwise it is ∞ or −∞ if the integrand has just that sign on the unbounded sets
into which its zeros divide those cells, and undefined if it has both. The signs come from factoring and intervals.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, reduce
from itertools import product
from math import inf, prod

import sympy

from exactcomp.core.box import Box, is_finite
from exactcomp.core.budget import Budget, checked
from exactcomp.core.errors import DivergenceError, NotExactError
from exactcomp.core.numbers import ONE, ZERO, rational, to_sympy
from exactcomp.engines.cells.enumeration import cells_of, too_many
from exactcomp.engines.cells.parts import IndependentPart, joined_point
from exactcomp.engines.cells.polynomials import Polynomial, from_form, substituted, to_form
from exactcomp.engines.cells.polytope import Form, Polytope, negated
from exactcomp.engines.cells.subdomain import Subdomain
from exactcomp.intervals import rational as intervals


class _PartCell:
    """A cell of one part, with its outputs as polynomials in all the inputs."""

    def __init__(self, part: IndependentPart, cell: Subdomain) -> None:
        self.part = part
        self.cuts = list(map(cell.cut_form, cell.cuts))
        self.outputs = [
            {tuple(part.inputs[index] for index in monomial): weight for monomial, weight in output.items()}
            for output in map(from_form, cell.outputs)
        ]

    @cached_property
    def box(self) -> Box:
        return Polytope(self.part.circuit.box).cut_by(self.cuts).bounding_box()


def support_and_infinities(
    parts: Sequence[IndependentPart], integrands: Sequence[Polynomial], budget: Budget
) -> tuple[Box, list[float]]:
    """A box that holds the supports of the integrable integrands, and for each integrand ∞, −∞ or else 0.

    The integrands are polynomials in the outputs of the parts. The box is empty if there is no support.
    """
    size = sum(len(part.inputs) for part in parts)

    @cache
    def cells_in(number: int) -> list[_PartCell]:
        return [_PartCell(parts[number], cell) for cell in cells_of(parts[number].circuit, budget)]

    # Take each part alone, with symbols for the outputs of the others, and enclose its cells on which some integrand is
    # not 0. That often bounds the support already, as for a tensor product, and saves combining the parts' cells.
    symbols: list[Polynomial] = [{(size + index,): ONE} for index in range(sum(len(part.outputs) for part in parts))]
    boxes = []
    start = 0
    for number, part in enumerate(parts):
        before = symbols[:start]
        start += len(part.outputs)
        cells = () if part.circuit.is_bounded else checked(cells_in(number))
        outputs = ((cell, [*before, *cell.outputs, *symbols[start:]]) for cell in cells)
        live = [cell.box for cell, own in outputs if any(substituted(integrand, own) for integrand in integrands)]
        boxes.append(part.circuit.box if part.circuit.is_bounded else reduce(_hull, live or [()]))
    if all(map(is_finite, boxes)):
        support = joined_point((None,) * size, zip(parts, boxes, strict=True)) if all(boxes) else ()
        return support, [0] * len(integrands)
    listed = list(map(cells_in, range(len(parts))))
    if prod(map(len, listed)) > budget.max_pieces:
        raise too_many(budget)
    return _by_cells(listed, integrands, size)


def _hull(first: Box, second: Box) -> Box:
    """The least box that holds two others, of which the first may be empty."""
    return tuple((min(a, c), max(b, d)) for (a, b), (c, d) in zip(first or second, second, strict=True))


def _by_cells(
    listed: Sequence[Sequence[_PartCell]], integrands: Sequence[Polynomial], size: int
) -> tuple[Box, list[float]]:
    """As `support_and_infinities`, from each product of one cell of every part."""
    support: Box = ()
    signs: list[set[int]] = [set() for _ in integrands]
    for cells in checked(product(*listed)):
        outputs = [output for cell in cells for output in cell.outputs]
        for integrand, found in zip(integrands, signs, strict=True):
            if not (on_cell := substituted(integrand, outputs)):
                continue
            box = joined_point((None,) * size, ((cell.part, cell.box) for cell in cells))
            if is_finite(box):
                support = _hull(support, box)
                continue
            zeros = (ZERO,) * size
            cuts = [(*joined_point(zeros, [(cell.part, cut[:-1])]), cut[-1]) for cell in cells for cut in cell.cuts]
            found.update(_signs_at_infinity(on_cell, box, cuts))
            if len(found) > 1:
                raise DivergenceError
    return support, [inf * found.pop() if found else 0 for found in signs]


def _signs_at_infinity(polynomial: Polynomial, box: Box, cuts: Sequence[Form]) -> Iterator[int]:
    """The signs that a polynomial has on unbounded parts of an unbounded cell. Its linear factors divide the cell."""
    if sign := _sign_on(polynomial, box):
        yield sign
        return
    sign, factors = _odd_factors(polynomial, len(box))
    pieces = [(Polytope(box).cut_by(cuts), sign)]
    for form in (to_form(factor, len(box)) for factor in factors if max(map(len, factor)) == 1):
        sides = [(1, form), (-1, negated(form))]
        halves = ((polytope.cut(half), side * own) for polytope, own in pieces for side, half in sides)
        pieces = [(polytope, own) for polytope, own in halves if polytope]
    for polytope, sign in checked(pieces):
        if not is_finite(around := polytope.bounding_box()):
            curved = prod(_sign_on(factor, around) for factor in factors if max(map(len, factor)) > 1)
            if not curved:
                raise NotExactError(
                    "the integral over this unbounded domain does not converge, but exactcomp cannot tell whether "
                    "it is ∞, −∞ or ∞ − ∞"
                )
            yield sign * curved


def _sign_on(polynomial: Polynomial, box: Box) -> int:
    """The sign that interval arithmetic shows it to have almost everywhere on the box, or else 0."""
    ranges = []
    for monomial in polynomial:
        squares = [intervals.square(box[index]) for index in set(monomial) for _ in range(monomial.count(index) // 2)]
        odd = [box[index] for index in set(monomial) if monomial.count(index) % 2]
        ranges.append(reduce(intervals.product, squares + odd, (ONE, ONE)))
    low, high = intervals.weighted_sum(ranges, polynomial.values(), ZERO)
    return 1 if low >= 0 else -1 if high <= 0 else 0


def _odd_factors(polynomial: Polynomial, size: int) -> tuple[int, list[Polynomial]]:
    """A sign, and irreducible factors whose product times that sign has the sign of the polynomial."""
    if max(map(len, polynomial)) == 1:
        return 1, [polynomial]
    terms = {tuple(map(monomial.count, range(size))): to_sympy(weight) for monomial, weight in polynomial.items()}
    constant, factors = sympy.Poly.from_dict(terms, sympy.symbols(f"x:{size}"), domain="QQ").factor_list()
    return 1 if constant > 0 else -1, [
        {
            tuple(index for index, power in enumerate(powers) for _ in range(power)): rational(weight)
            for powers, weight in factor.terms()
        }
        for factor, multiplicity in factors
        if multiplicity % 2
    ]
