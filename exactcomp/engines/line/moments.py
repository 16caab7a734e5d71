"""Integrals of outputs and of their products, from the mass and first moments that segments carry."""

from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

from exactcomp.core.numbers import ZERO
from exactcomp.core.rational_array import RationalArray
from exactcomp.engines.line.crossing import Crossing, interpolate
from exactcomp.engines.line.grouping import run_starts
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.walk import Walk

Pair = tuple[int, int | None]


def integrate_pairs(walk: Walk, pairs: Sequence[Pair]) -> list[mpq]:
    """For each pair, the integral of the product of two outputs; None stands for 1.

    A segment's mass is the length of the domain that it stands for. Its moment of an output is the sum so far of that
    output's terms, weighted by mass, at its two ends; it is kept only while a partner still has terms to come.
    """
    partners: dict[int, list[tuple[int, int | None]]] = {}
    for position, (first, second) in enumerate(pairs):
        partners.setdefault(first, []).append((position, second))
        if second is not None and second != first:
            partners.setdefault(second, []).append((position, first))
    totals, unfinished = [ZERO] * len(pairs), set(partners)
    mass = walk.domain.difference()[0]
    moments: dict[int, RationalArray] = {}
    for step, crossing in walk:
        for output, moment in moments.items():
            moments[output] = crossing.gather(
                interpolate(moment[:, crossing.parents], crossing.times) * crossing.shares
            )
        mass = carry_mass(mass, crossing)
        for output, reading, is_last in step.contributions:
            if output not in partners:
                continue
            term, before = read(crossing.segments, [reading])[0], moments.get(output)
            if is_last:
                unfinished.remove(output)
            if any(other == output or other in unfinished for _, other in partners[output]):
                moments[output] = term * mass if before is None else before + term * mass
            for position, other in partners[output]:
                if other is None:
                    totals[position] += ((term[0] + term[1]) * mass).total() / 2
                elif other in moments:
                    squared = other == output and before is not None
                    weighted = moments[other] + before if squared and before is not None else moments[other]
                    totals[position] += segment_products(weighted, term).total() / 6
        if step.contributions:
            moments = {
                output: moment
                for output, moment in moments.items()
                if any(other in unfinished for _, other in partners[output])
            }
    return totals


def segment_products(first: RationalArray, second: RationalArray) -> RationalArray:
    """Six times the integral over t of the product of two affine functions, given by their ends."""
    both = second[0] + second[1]
    products = first * (second + both)
    return products[0] + products[1]


def carry_mass(mass: RationalArray, crossing: Crossing) -> RationalArray:
    """The masses of the segments after a step."""
    parents = crossing.parents
    if crossing.stops.has_one_lookup and crossing.segments.bound is None:
        # Through the density, which spares a division of long numbers for each piece.
        pieces, segments = crossing.stops.lengths(crossing.ends)
        return crossing.gather((mass / segments)[parents] * pieces)
    shares = crossing.shares
    if mass.bound is not None or shares.bound is None or len(parents) < 4 * len(mass):
        return crossing.gather(mass[parents] * shares)
    # Long masses are multiplied once for each parent and child, not once for each piece.
    order, starts = crossing.by_child
    runs = run_starts((crossing.children * len(mass) + parents)[order])
    return (mass[parents[order[runs]]] * shares[order].run_sums(runs)).run_sums(np.searchsorted(runs, starts))
