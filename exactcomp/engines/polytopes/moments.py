"""Integrals of polynomials in the outputs, from the moments that images carry.

The moment of a monomial is a polynomial on the image: the density, summed over the cells that the image stands for, of
that monomial of the running sums. A coordinate is integrated out by the fundamental theorem of calculus, which leaves
the antiderivative on the upper facets less that on the lower. So densities stay polynomial, though of either sign.
"""

from collections.abc import Iterator, Sequence

from flint import fmpq_mpoly
from gmpy2 import mpq

from exactcomp.core.numbers import to_flint
from exactcomp.engines.line.higher_moments import Integrands, Monomial, with_term
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.polytopes.images import RING, Atlas, Facet, Image, ImagePiece
from exactcomp.engines.polytopes.walk import Carrier, OutputTerm, PolytopeWalk

ImageMoments = dict[Monomial, fmpq_mpoly]


def integrate_over_images(walk: PolytopeWalk, polynomials: Sequence[fmpq_mpoly]) -> list[mpq] | Failure:
    """The integral of each polynomial, whose variables are the outputs."""
    integrands = Integrands(polynomials)
    totals = walk.forward(integrands.first_moments(RING.constant(1)), _MomentCarrier())
    if isinstance(totals, Failure):
        return totals
    return integrands.integrals({monomial: total.leading_coefficient() for monomial, total in totals.items()})


class _MomentCarrier(Carrier[ImageMoments]):
    def across(self, load: ImageMoments, piece: ImagePiece, terms: Sequence[OutputTerm]) -> ImageMoments:
        for term in terms:
            load = with_term(load, term.output, term.polynomial(piece))
        volume = to_flint(piece.chart.volume)
        return {monomial: piece.carry(moment) * volume for monomial, moment in load.items()}

    def projected(self, load: ImageMoments, image: Image, atlas: Atlas) -> Iterator[tuple[Facet, ImageMoments]]:
        antiderivatives = {monomial: moment.integral(image.polytope.size - 1) for monomial, moment in load.items()}
        for facet in atlas.facets(image):
            yield facet, {monomial: facet.carry(each) * facet.side for monomial, each in antiderivatives.items()}

    def merged(self, loads: list[ImageMoments], image: Image) -> ImageMoments:
        first, *others = loads
        return {monomial: sum([other[monomial] for other in others], moment) for monomial, moment in first.items()}
