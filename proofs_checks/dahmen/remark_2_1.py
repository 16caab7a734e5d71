"""Remark 2.1: how the errors of many factors add up in their composition."""

from collections.abc import Iterator
from fractions import Fraction

import sympy
from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.eq_2_2 import INNER, MUTANTS, OUTER, SCOPE
from proofs_checks.dahmen.shared.chains import HEIGHTS, Heights, coarsened, gap, self_map, tail_constant


@ec.claim(
    "dahmen.remark-2.1",
    r"$\|g^n \circ \dots \circ g^1 - \tilde g^n \circ \dots \circ \tilde g^1\| \le \sum_j \varepsilon_j L_{[n,j+1]}$, "
    r"with the tails of $g$ or of $\tilde g$; and $L_{[n,k]} \le \prod_{j \ge k} L_j$",
    pairs=st.lists(st.tuples(HEIGHTS, HEIGHTS), min_size=1, max_size=4),
    instances=[{"pairs": [INNER, OUTER, OUTER]}],
    examples=25,
    scope=f"up to 4 {SCOPE}",
    depends_on=["dahmen.eq-2.2"],
    mutant=MUTANTS,
)
def many_factors(
    pairs: list[tuple[Heights, Heights]], share: Fraction = Fraction(1), coarser: Fraction = Fraction(1)
) -> Iterator[ec.claims.Comparison]:
    exact, perturbed = ([self_map(pair[side]) for pair in pairs] for side in (0, 1))
    errors = list(map(gap, exact, perturbed))
    innermost = coarsened(exact[0], perturbed[0], coarser)
    computed = gap(ec.compose(*reversed(exact)), ec.compose(*reversed(perturbed[1:]), innermost))
    for label, factors in (("tails of g", exact), ("tails of the perturbation", perturbed)):
        claimed = sum(error * tail_constant(factors[j + 1 :]) for j, error in enumerate(errors))
        yield ec.at_most(computed, share * claimed, label=label)
    yield ec.at_most(tail_constant(exact), sympy.prod(tail_constant([g]) for g in exact), label="product")
