"""Equation (3.8): the supremum of a field that is affine in y."""

from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared.expansions import CROSSED, EXPANSIONS, AffineField, Terms
from proofs_checks.dahmen.shared.fields import TIMES, WINDOW
from proofs_checks.dahmen.shared.hypotheses import AFFINE_FIELD

SUM_OF_NORMS = ec.claims.Erratum(
    "(3.8): the equality is an inequality for m > 1",
    "notation",
    r"Read $\le$ for $=$. Equality holds component by component, and only the bound $A$ is used.",
)


def _largest_sum(expansion: AffineField, components: list[int]) -> Expr:
    """sup Σⱼ|aⱼ(t, x)|, where |·| is the max-norm on the given components."""
    m = expansion.field.dimension
    size = ec.factor(f"Max(0, {', '.join(f'Abs(v{i})' for i in components)})", inputs=[f"v{i}" for i in range(m)])
    first, *others = (
        weight * (size @ profile.at(profile.parameter(0)))
        for weight, profile in zip(expansion.weights, expansion.profiles, strict=True)
    )
    return ec.maximum(sum(others, first), [TIMES, *[WINDOW] * m]).value


@ec.claim(
    "dahmen.eq-3.8",
    r"\|a\|_{L_\infty(\Omega)} = \sup_{(t,x)} \sum_j |a_j(t,x)|",
    instances=[{"terms": CROSSED}],
    hypotheses=[*AFFINE_FIELD, "vectors carry the max-norm, as in section 1"],
    erratum="false",
    cause=SUM_OF_NORMS,
    stands="Equality holds for m = 1, and ≤ always. Later proofs use only that the sum is at most A, and they stand.",
)
def supremum(terms: Terms) -> ec.claims.Comparison:
    expansion = AffineField(terms)
    return ec.equals(expansion.field.supremum, _largest_sum(expansion, list(range(expansion.field.dimension))))


@ec.claim(
    "dahmen.eq-3.8.corrected",
    r"\|a\|_{L_\infty(\Omega)} = \max_i \sup_{(t,x)} \sum_j |a_{j,i}(t,x)| \le \sup_{(t,x)} \sum_j |a_j(t,x)| \le A",
    terms=EXPANSIONS,
    scope="10 expansions with up to 3 terms in 1 or 2 dimensions, each on its whole domain",
    hypotheses=AFFINE_FIELD,
    mutant=supremum,
)
def supremum_by_components(terms: Terms) -> list[ec.claims.Comparison]:
    expansion = AffineField(terms)
    axes = list(range(expansion.field.dimension))
    whole = _largest_sum(expansion, axes)
    return [
        ec.equals(expansion.field.supremum, max(_largest_sum(expansion, [axis]) for axis in axes)),
        ec.at_most([expansion.field.supremum, whole], [whole, expansion.speed]),
    ]
