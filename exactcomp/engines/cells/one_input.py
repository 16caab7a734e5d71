"""Handing a part with one input to the engine for one input, which merges pieces where this one would visit each."""

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from itertools import islice
from math import inf
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.circuit import AffineForm, CircuitBuilder, constant_form, linear_combination, program_of, variable
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, Point, is_finite
from exactcomp.core.budget import Budget
from exactcomp.core.domain import Domain
from exactcomp.core.numbers import ONE, ZERO, rational
from exactcomp.core.program import Affine, Builder, Program
from exactcomp.engines import line
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import NOT_AFFINE, VALUE, Found, Goal
from exactcomp.engines.cells.points import scattered_points
from exactcomp.engines.cells.polynomials import Monomial, Polynomial
from exactcomp.engines.line import unbounded

# The most pieces that the count on a segment may go through. It is only a shortcut to a refusal.
SEGMENT_COST = 20_000
# If that is too little, a unit is counted that comes so many layers before the last.
EARLIER_LAYERS = (1, 2, 4)


def search(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget) -> Found:
    """As `search.search`, for goals that together cover the outputs."""
    program = program_of(circuit)
    kind = goals[0].kind
    if kind == VALUE:
        return _found(_ask("maximum", program, circuit.box, budget), 1)
    return _found(_ask("lipschitz", program, circuit.box, kind, budget), 2 if kind == "2" else 1)


def count_pieces(circuit: CircuitOnBox, budget: Budget) -> int:
    """The number of maximal intervals on which the outputs are affine."""
    return int(_ask("count_pieces", program_of(circuit), circuit.box, budget))


def totals(circuit: CircuitOnBox, monomials: Collection[Monomial], budget: Budget) -> dict[Monomial, mpq]:
    """The integral over the box of each product of outputs."""
    # That engine integrates products of two outputs, so each monomial is split into its first factor and the rest.
    factors = sorted({factor for m in monomials for factor in (m[:1], m[1:]) if factor})
    places = {factor: place for place, factor in enumerate(factors)}
    program = _program(circuit, ({factor: ONE} for factor in factors))
    found = line.integrals(program, circuit.box, [(places[m[:1]], places.get(m[1:])) for m in monomials], budget)
    return dict(zip(monomials, found, strict=True))


def nonzero_point(circuit: CircuitOnBox, polynomials: Iterable[Polynomial], budget: Budget) -> Point | None:
    """A point off the kinks at which one of some polynomials in the outputs is not 0."""
    point: Point | None = _ask("nonzero_point", _program(circuit, polynomials), circuit.box, budget)
    return point


def least_cell_count(circuit: CircuitOnBox, budget: Budget) -> int:
    """A lower bound for a continuous function: the pieces on one segment. Cells are convex, so no two share one."""
    start, end = islice(scattered_points(circuit.inner_box), 2)
    builder = Builder(1)
    rows = [{0: b - a} for a, b in zip(start, end, strict=True)]
    inputs = builder.add(Affine(AffineMap.from_rows(1, rows, start), builder.inputs))
    # The outputs may cost too much to count. An earlier unit is affine on each cell too, so its pieces will also do.
    at_depth = {depth: [variable(node)] for node, depth in enumerate(circuit.depths)}
    earlier = (at_depth[depth] for back in EARLIER_LAYERS if (depth := max(at_depth) - back) > 0)
    for outputs in (circuit.outputs, *earlier):
        on_segment = builder.finish(builder.inline(program_of(circuit.with_outputs(outputs)), inputs))
        if count := line.try_count_pieces(on_segment, ((ZERO, ONE),), budget.at_most(SEGMENT_COST)):
            return count
    return 1


def _ask(question: str, program: Program, box: Box, *arguments: Any) -> Any:
    """Call the engine for one input. On an unbounded interval it asks about bounded ones, through this function."""
    if is_finite(box):
        return getattr(line, question)(program, box, *arguments)
    return getattr(unbounded, question)(program, Domain(box), *arguments, _ask)


def _found(bounds: Bounds | None, power: int) -> Found:
    """The bounds raised to a power, since a search keeps the 2-norm as its square."""
    if bounds is None:
        return NOT_AFFINE
    upper, lower = (inf if end == sympy.oo else rational(end**power) for end in (bounds.upper, bounds.lower))
    return Found(upper, lower, tuple(map(rational, bounds.witness or (ZERO,))))


def _program(circuit: CircuitOnBox, polynomials: Iterable[Polynomial]) -> Program:
    """The program of some polynomials in the circuit's outputs."""
    builder = CircuitBuilder(circuit.input_size)
    builder.nodes = list(circuit.nodes)

    def product(monomial: Monomial) -> AffineForm:
        return reduce(builder.multiply, map(circuit.outputs.__getitem__, monomial), constant_form(ONE))

    outputs = [linear_combination((c, product(m)) for m, c in polynomial.items()) for polynomial in polynomials]
    return program_of(builder.finish(outputs))
