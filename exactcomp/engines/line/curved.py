"""Exact extrema and Lipschitz constants of piecewise polynomials, where few differ and their peaks are rational.

A piece carries the output as a polynomial in t and in the terms that each head has still to get. Pieces of one segment
whose polynomials differ by a constant merge, so the error of Yarotsky's square is one piece at any depth.
"""

from collections.abc import Iterable
from itertools import groupby
from math import comb
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.numbers import from_flint, to_flint
from exactcomp.core.program import Program
from exactcomp.engines.line.circuit import Circuit
from exactcomp.engines.line.polynomials import MAX_MONOMIALS, Tail
from exactcomp.engines.line.powers import between
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.straightening import ask
from exactcomp.engines.line.walk import Walk

# Past these the enclosure engine, which prunes, is the better bet.
MAX_TERMS = 10_000
MAX_COST = 100_000


class _Arc(NamedTuple):
    """A piece of the domain: x and the output along its segment."""

    segment: int
    x: fmpq_poly
    output: fmpq_mpoly


def maximum(program: Program, box: Box, budget: Budget) -> Bounds:
    return _highest(_curves(Circuit.of(program), box, budget))


def lipschitz(program: Program, box: Box, norm: str, budget: Budget) -> Bounds:
    if not (circuit := Circuit.of(program)).is_continuous_as_written:
        raise NotExactError("the function may jump")
    slopes = [(x, y.derivative() / x[1]) for x, y in _curves(circuit, box, budget)]
    return _highest((x, sign * slope) for x, slope in slopes for sign in (1, -1))


def _highest(curves: Iterable[tuple[fmpq_poly, fmpq_poly]]) -> Bounds:
    value, place = max((y(t), x(t)) for x, y in curves for t in _candidates(y))
    return Bounds(from_flint(value), from_flint(value), (from_flint(place),))


def _candidates(y: fmpq_poly) -> list[fmpq]:
    """The t at which a polynomial may peak on [0, 1]."""
    factors = [factor for factor, _ in y.derivative().factor()[1]]
    if any(factor.degree() > 1 for factor in factors):
        raise NotExactError("a peak may be irrational")
    roots = (-factor[0] / factor[1] for factor in factors)
    return [fmpq(0), fmpq(1), *(root for root in roots if 0 < root < 1)]


def _curves(circuit: Circuit, box: Box, budget: Budget) -> list[tuple[fmpq_poly, fmpq_poly]]:
    """x and the output as polynomials in t, on pieces that stand for all."""
    tail = Tail(circuit, box[0])
    if len(tail.outputs) > 1 or comb(len(tail.heads) + 1 + tail.degree, tail.degree) > MAX_MONOMIALS:
        raise LimitError("the polynomials are too many or too long")
    (output,) = tail.outputs_from(fmpq_mpoly_ctx.get(("h", 1 + len(tail.heads))).gens()[1:])
    arcs = ask(lambda walk: _walked(walk, output), tail.circuit, box[0], budget.at_most(MAX_COST))
    return [(x, _in_t(y)) for _, x, y in arcs]


def _walked(walk: Walk, output: fmpq_mpoly) -> list[_Arc]:
    t, *heads = output.context().gens()
    low, high = map(to_flint, walk.interval)
    arcs = [_Arc(0, fmpq_poly([low, high - low]), output)]
    for step, crossing in walk:
        routes = zip(crossing.parents.tolist(), crossing.children.tolist(), between(crossing.times), strict=True)
        onward = {parent: list(group) for parent, group in groupby(routes, key=lambda route: route[0])}
        if sum(len(onward[segment]) * (1 + len(y)) for segment, _, y in arcs) > MAX_TERMS or walk.budget.expired:
            raise LimitError("too few polynomials merge")
        rests = [list(heads) for _ in range(crossing.segments.entries.shape[2])]
        for head, reading, is_last in step.contributions:
            for rest, term in zip(rests, between(read(crossing.segments, [reading])[0]), strict=True):
                rest[head] = term[0] + term[1] * t + (0 if is_last else heads[head])
        arcs = _merged(
            _Arc(child, x(time), y.compose(time[0] + time[1] * t, *rests[child]))
            for segment, x, y in arcs
            for _, child, time in onward[segment]
        )
    return arcs


def _merged(arcs: Iterable[_Arc]) -> list[_Arc]:
    """Of the arcs that are equally long and differ by a constant, the highest."""
    best: dict[object, tuple[fmpq, _Arc]] = {}
    for arc in arcs:
        terms = arc.output.to_dict()
        height = terms.pop((0,) * arc.output.context().nvars(), fmpq(0))
        key = (arc.segment, abs(arc.x[1]), *terms.items())
        if key not in best or height > best[key][0]:
            best[key] = height, arc
    return [arc for _, arc in best.values()]


def _in_t(y: fmpq_mpoly) -> fmpq_poly:
    terms = {int(powers[0]): coefficient for powers, coefficient in y.to_dict().items()}
    return fmpq_poly([terms.get(power, 0) for power in range(1 + max(terms, default=0))])
