"""Integrals of outputs and of their products, from the mass and first moments that segments carry.

An output is the sum of the terms that the steps add to it. So the integral of a product is a sum over pairs of terms,
and each pair is counted when its later term arrives, against the moment that holds all the earlier ones.
"""

from collections.abc import Sequence

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO
from exactcomp.core.program import Pair
from exactcomp.core.rational_array import RationalArray
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.pushforward import carry_mass
from exactcomp.engines.line.step_map import read
from exactcomp.engines.line.walk import SegmentWalk


def integrate_pairs(walk: SegmentWalk, pairs: Sequence[Pair]) -> list[mpq] | Failure:
    """For each pair, the integral of the product of two outputs; None stands for 1.

    The first moment of an output on a segment is its running sum times mass, added up over the pieces that the segment
    stands for. It is affine in t, and so is held at the two ends. Each new term of an output is multiplied by the
    moments of its *partners*, the outputs paired with it. A moment is kept only while a partner has terms to come.
    """
    partners: dict[int, list[tuple[int, int | None]]] = {}
    for position, (first, second) in checked(enumerate(pairs), 256):
        partners.setdefault(first, []).append((position, second))
        if second is not None and second != first:
            partners.setdefault(second, []).append((position, first))
    totals = [ZERO] * len(pairs)
    unfinished = set(partners)
    masses = walk.domain.difference()[0]
    needs_mass = True
    moments: dict[int, RationalArray] = {}
    for step, transition in walk:
        for output, moment in moments.items():
            on_pieces = transition.restricted(moment) * transition.shares
            moments[output] = transition.gather(on_pieces.transposed()).transposed()
        if needs_mass:
            masses = carry_mass(masses, transition)
        for output, operand, is_last in step.contributions:
            if output not in partners:
                continue
            term = read(transition.segments, [operand])[0]
            before = moments.get(output)
            if is_last:
                unfinished.remove(output)
            if any(other == output or other in unfinished for _, other in partners[output]):
                moments[output] = term * masses if before is None else before + term * masses
            for position, other in partners[output]:
                if other is None:
                    totals[position] += ((term[0] + term[1]) * masses).total() / 2
                elif other in moments:
                    # In a square, (s + term)² − s² = ((s + term) + s)·term.
                    weighted = moments[other] + before if other == output and before is not None else moments[other]
                    totals[position] += segment_products(weighted, term).total() / 6
        if step.contributions:
            needs_mass = any(other is None or other in unfinished for own in unfinished for _, other in partners[own])
            moments = {
                output: moment
                for output, moment in moments.items()
                if any(other in unfinished for _, other in partners[output])
            }
    return walk.failure or totals


def segment_products(first: RationalArray, second: RationalArray) -> RationalArray:
    """Six times the integral over t of the product of two affine functions, given by their ends."""
    both = second[0] + second[1]
    products = first * (second + both)
    return products[0] + products[1]
