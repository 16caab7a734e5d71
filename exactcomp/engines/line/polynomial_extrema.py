"""Exact extrema and Lipschitz constants of piecewise polynomials with few distinct pieces and rational peaks.

A piece carries the output as a polynomial in t and in the terms still to come of each variable of the `PolynomialPart`.
Of the pieces of one segment whose polynomials differ by a constant only the highest is kept, so the error of Yarotsky's
square is one piece at any depth. At the end only t is left, and the maximum is at 0, at 1 or at a critical point.
"""

from collections.abc import Iterable
from itertools import groupby
from math import comb
from operator import itemgetter
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from exactcomp.circuit import Circuit
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.numbers import from_flint, to_flint
from exactcomp.core.polynomials import univariate
from exactcomp.core.program import Program
from exactcomp.engines.line.higher_moments import lines_through, subsegments
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.polynomials import PolynomialPart
from exactcomp.engines.line.simplifier import is_continuous_as_written, simplified
from exactcomp.engines.line.stable_units import answer
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.tuning import MAX_MONOMIALS, MAX_POLYNOMIAL_COST, MAX_POLYNOMIAL_TERMS
from exactcomp.engines.line.walk import SegmentWalk


class _PolynomialPiece(NamedTuple):
    """A piece of the domain: x as a polynomial in its segment's t, and the output as one in t and the terms to come."""

    segment: int
    x: fmpq_poly
    output: fmpq_mpoly


def maximum(program: Program, box: Box, budget: Budget) -> Bounds | None:
    """The exact maximum, or None if this method does not find it."""
    if isinstance(circuit := simplified(program), Failure) or (curves := _curves(circuit, box, budget)) is None:
        return None
    return _highest(curves)


def lipschitz(program: Program, box: Box, norm: str, budget: Budget) -> Bounds | None:
    """The exact Lipschitz constant, or None if this method does not find it."""
    if isinstance(circuit := simplified(program), Failure) or not is_continuous_as_written(circuit):
        return None
    if (curves := _curves(circuit, box, budget)) is None:
        return None
    return _highest((x, sign * y.derivative() / x[1]) for x, y in curves for sign in (1, -1))


def _highest(curves: Iterable[tuple[fmpq_poly, fmpq_poly]]) -> Bounds | None:
    """The greatest y(t) for t in [0, 1], at its x(t); None if a critical point is not rational."""
    peaks = []
    for x, y in curves:
        factors = [factor for factor, _ in y.derivative().factor()[1]]
        if any(factor.degree() > 1 for factor in factors):
            return None
        roots = (-factor[0] / factor[1] for factor in factors)
        peaks += [(y(t), x(t)) for t in (fmpq(0), fmpq(1), *roots) if 0 <= t <= 1]
    value, place = map(from_flint, max(peaks))
    return Bounds(value, value, (place,))


def _curves(circuit: Circuit, box: Box, budget: Budget) -> list[tuple[fmpq_poly, fmpq_poly]] | None:
    """x and the one output as polynomials in t, on the pieces that no other dominates."""
    if len(circuit.outputs) > 1 or isinstance(part := PolynomialPart.of(circuit), Failure):
        return None
    count = 1 + len(part.inner.outputs)
    if comb(count + part.degree, part.degree) > MAX_MONOMIALS:
        return None
    (output,) = part.outputs_from(fmpq_mpoly_ctx.get(("h", count)).gens()[1:])
    pieces = answer(lambda walk: _walked(walk, output), part.inner, box[0], budget.at_most(MAX_POLYNOMIAL_COST))
    return None if pieces is None else [(x, univariate(y, 0)) for _, x, y in pieces]


def _walked(walk: SegmentWalk, output: fmpq_mpoly) -> list[_PolynomialPiece] | None:
    """The pieces at the end of the walk. Each step puts term + what is still to come in place of a variable."""
    t, *variables = output.context().gens()
    low, high = map(to_flint, walk.interval)
    pieces = [_PolynomialPiece(0, fmpq_poly([low, high - low]), output)]
    for step, transition in walk:
        onward = {parent: list(group) for parent, group in groupby(subsegments(transition), key=itemgetter(0))}
        if (
            sum(len(onward[segment]) * (1 + len(y)) for segment, _, y in pieces) > MAX_POLYNOMIAL_TERMS
            or walk.budget.expired
        ):
            return None
        substitutions = [list(variables) for _ in range(transition.child_count)]
        for variable, operand, is_last in step.contributions:
            for substitution, term in zip(
                substitutions, lines_through(read(transition.segments, [operand])[0]), strict=True
            ):
                substitution[variable] = term[0] + term[1] * t + (0 if is_last else variables[variable])
        pieces = _merged(
            _PolynomialPiece(child, x(time), y.compose(time[0] + time[1] * t, *substitutions[child]))
            for segment, x, y in pieces
            for _, child, time in onward[segment]
        )
    return None if walk.failure else pieces


def _merged(pieces: Iterable[_PolynomialPiece]) -> list[_PolynomialPiece]:
    """Of the pieces that have one segment, are equally long and differ by a constant, the highest."""
    best: dict[object, tuple[fmpq, _PolynomialPiece]] = {}
    for piece in pieces:
        terms = piece.output.to_dict()
        height = terms.pop((0,) * piece.output.context().nvars(), fmpq(0))
        key = (piece.segment, abs(piece.x[1]), *terms.items())
        if key not in best or height > best[key][0]:
            best[key] = height, piece
    return [piece for _, piece in best.values()]
