"""Equation (3.10): the Lipschitz constant of a field that is affine in y."""

import exactcomp as ec
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, AffineField, Terms
from proofs_checks.dahmen.shared.hypotheses import AFFINE_FIELD


@ec.claim(
    "dahmen.eq-3.10",
    r"\sup_t |a(t,\cdot;\cdot)|_{\mathrm{Lip}_1(\mathbb{R}^m \times \mathcal{Y})} \le A + \Lambda|\omega|_1",
    terms=EXPANSIONS,
    scope="10 expansions",
    hypotheses=AFFINE_FIELD,
    argument="The constants in x and in y are computed exactly, and their sum bounds the joint one.",
    depends_on=["dahmen.eq-3.8"],
    mutant=[{"weighted": False}, {"repeated_terms": 1}],
)
def lipschitz_constant(terms: Terms, weighted: bool = True, repeated_terms: int = 0) -> ec.claims.Comparison:
    expansion = AffineField(terms)
    a = AffineField([*terms, *terms[:repeated_terms]]).field
    weight = expansion.total_weight if weighted else 1
    return ec.at_most(a.space_lipschitz + a.parameter_lipschitz, expansion.speed + expansion.profile_lipschitz * weight)
