"""(2.2): how the errors of two factors add up in their composition."""

from fractions import Fraction

from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import HEIGHTS, UNIT, Heights, coarsened, gap, self_map

HALF = Fraction(1, 2)
SCOPE = "piecewise-linear maps of [0, 1] into itself, searched"
# Shifted lines, for which each bound is an equality.
INNER = ([0, 0], [Fraction(1, 4)] * 2)
OUTER = ([0, HALF], [HALF, 1])
# A tighter bound, and factors that are further off than their ε says.
MUTANTS = [{"share": Fraction(99, 100)}, {"coarser": Fraction(11, 10)}]


@ec.claim(
    "dahmen.eq-2.2",
    r"\|g \circ h - \tilde g \circ \tilde h\| \le L_g \varepsilon_h + \varepsilon_g",
    g=st.tuples(HEIGHTS, HEIGHTS),
    h=st.tuples(HEIGHTS, HEIGHTS),
    instances=[{"g": OUTER, "h": INNER}],
    examples=30,
    scope=SCOPE,
    mutant=MUTANTS,
)
def two_factors(
    g: tuple[Heights, Heights],
    h: tuple[Heights, Heights],
    share: Fraction = Fraction(1),
    coarser: Fraction = Fraction(1),
) -> ec.claims.Comparison:
    outer, near_outer = map(self_map, g)
    inner, near_inner = map(self_map, h)
    claimed = ec.lipschitz(outer, UNIT).value * gap(inner, near_inner) + gap(outer, near_outer)
    built = near_outer @ coarsened(inner, near_inner, coarser)
    return ec.at_most(gap(outer @ inner, built), share * claimed)
