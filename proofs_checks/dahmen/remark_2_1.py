"""(2.2) and Remark 2.1: how the errors of the factors add up in a composition."""

from collections.abc import Iterator
from fractions import Fraction

import sympy
from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.chains import HEIGHTS, UNIT, Heights, gap, self_map

HALF = Fraction(1, 2)
SCOPE = "piecewise-linear maps of [0, 1] into itself, searched"
# Shifted lines, for which each bound is an equality.
INNER, OUTER = ([0, 0], [Fraction(1, 4)] * 2), ([0, HALF], [HALF, 1])


@ec.claim(
    "dahmen.eq-2.2.pointwise",
    r"At one point: $|g(h) - g(\tilde h)| \le L_g |h - \tilde h|$, $|h - \tilde h| \le \varepsilon_h$ and "
    r"$|g(\tilde h) - \tilde g(\tilde h)| \le \varepsilon_g$ give "
    r"$|g(h) - \tilde g(\tilde h)| \le L_g \varepsilon_h + \varepsilon_g$",
    L=ec.claims.NONNEGATIVE,
    eps_g=ec.claims.NONNEGATIVE,
    eps_h=ec.claims.NONNEGATIVE,
    mutant={"share": HALF},
)
def pointwise(
    L: sympy.Expr, eps_g: sympy.Expr, eps_h: sympy.Expr, share: Fraction = Fraction(1)
) -> ec.claims.Comparison:
    shift, exact, moved, perturbed = sympy.symbols("shift exact moved perturbed", real=True)
    ec.assume(abs(shift) <= eps_h)
    ec.assume(abs(exact - moved) <= L * abs(shift))
    ec.assume(abs(moved - perturbed) <= eps_g)
    return ec.at_most(abs(exact - perturbed), L * eps_h + share * eps_g)


@ec.claim(
    "dahmen.eq-2.2",
    r"\|g \circ h - \tilde g \circ \tilde h\| \le L_g \varepsilon_h + \varepsilon_g",
    g=st.tuples(HEIGHTS, HEIGHTS),
    h=st.tuples(HEIGHTS, HEIGHTS),
    instances=[{"g": OUTER, "h": INNER}],
    examples=30,
    scope=SCOPE,
    depends_on=["dahmen.eq-2.2.pointwise"],
    mutant={"share": Fraction(99, 100)},
)
def two_factors(
    g: tuple[Heights, Heights], h: tuple[Heights, Heights], share: Fraction = Fraction(1)
) -> ec.claims.Comparison:
    (outer, near_outer), (inner, near_inner) = map(self_map, g), map(self_map, h)
    claimed = ec.lipschitz(outer, UNIT).value * gap(inner, near_inner) + gap(outer, near_outer)
    return ec.at_most(gap(outer @ inner, near_outer @ near_inner), share * claimed)


def tail_constant(factors: list[ec.Composition], box: object = UNIT) -> sympy.Expr:
    """An upper bound, exact for piecewise-linear factors, on L_[n,k] for the factors from k on."""
    return ec.lipschitz(ec.compose(*reversed(factors)), box).upper if factors else sympy.S.One


@ec.claim(
    "dahmen.remark-2.1",
    r"$\|g^n \circ \dots \circ g^1 - \tilde g^n \circ \dots \circ \tilde g^1\| \le \sum_j \varepsilon_j L_{[n,j+1]}$, "
    r"with the tails of $g$ or of $\tilde g$; and $L_{[n,k]} \le \prod_{j \ge k} L_j$",
    pairs=st.lists(st.tuples(HEIGHTS, HEIGHTS), min_size=1, max_size=4),
    instances=[{"pairs": [INNER, OUTER, OUTER]}],
    examples=25,
    scope=f"up to 4 {SCOPE}",
    depends_on=["dahmen.eq-2.2"],
    mutant={"share": Fraction(99, 100)},
)
def many_factors(pairs: list[tuple[Heights, Heights]], share: Fraction = Fraction(1)) -> Iterator[ec.claims.Comparison]:
    exact, perturbed = ([self_map(pair[side]) for pair in pairs] for side in (0, 1))
    errors = list(map(gap, exact, perturbed))
    computed = gap(ec.compose(*reversed(exact)), ec.compose(*reversed(perturbed)))
    for label, factors in (("tails of g", exact), ("tails of the perturbation", perturbed)):
        claimed = sum(error * tail_constant(factors[j + 1 :]) for j, error in enumerate(errors))
        yield ec.at_most(computed, share * claimed, label=label)
    yield ec.at_most(tail_constant(exact), sympy.prod(tail_constant([g]) for g in exact), label="product")
