"""Integrals of outputs and of their products, from the mass and first moments that segments carry."""

from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO
from exactcomp.core.rational_array import RationalArray
from exactcomp.engines.line.mass import Mass
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.walk import Walk

Pair = tuple[int, int | None]


def integrate_pairs(walk: Walk, pairs: Sequence[Pair]) -> list[mpq]:
    """For each pair, the integral of the product of two outputs; None stands for 1.

    A segment's moment of an output is the sum so far of that output's terms, weighted by mass, at its two ends.
    It is kept only while a partner still has terms to come.
    """
    partners: dict[int, list[tuple[int, int | None]]] = {}
    for position, (first, second) in checked(enumerate(pairs), 256):
        partners.setdefault(first, []).append((position, second))
        if second is not None and second != first:
            partners.setdefault(second, []).append((position, first))
    totals = [ZERO] * len(pairs)
    unfinished = set(partners)
    carried = Mass.of_domain(walk.domain)
    needs_mass = True
    moments: dict[int, RationalArray] = {}
    for step, crossing in walk:
        for output, moment in moments.items():
            on_pieces = crossing.restricted(moment) * crossing.shares
            moments[output] = crossing.gather(on_pieces.transposed()).transposed()
        if needs_mass:
            carried = carried.crossed(step, crossing)
        for output, reading, is_last in step.contributions:
            if output not in partners:
                continue
            term = read(crossing.segments, [reading])[0]
            before = moments.get(output)
            if is_last:
                unfinished.remove(output)
            if any(other == output or other in unfinished for _, other in partners[output]):
                moments[output] = term * carried.masses if before is None else before + term * carried.masses
            for position, other in partners[output]:
                if other is None:
                    totals[position] += ((term[0] + term[1]) * carried.masses).total() / 2
                elif other in moments:
                    squared = other == output and before is not None
                    weighted = moments[other] + before if squared and before is not None else moments[other]
                    totals[position] += segment_products(weighted, term).total() / 6
        if step.contributions:
            needs_mass = any(other is None or other in unfinished for own in unfinished for _, other in partners[own])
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
