"""Equation (3.10): the Lipschitz constant of a field that is affine in y."""

from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, Expansion, Terms

REAL = ec.claims.REAL


@ec.claim(
    "dahmen.eq-3.10.term",
    r"|yr - y'r'| \le |y - y'|\,|r| + |r - r'| \quad \text{for } |y'| \le 1",
    y=REAL,
    other_y=REAL,
    r=REAL,
    other_r=REAL,
    mutant={"largest": 2},
)
def one_term(y: Expr, other_y: Expr, r: Expr, other_r: Expr, largest: int = 1) -> ec.claims.Comparison:
    ec.assume(abs(other_y) <= largest)
    return ec.at_most(abs(y * r - other_y * other_r), abs(y - other_y) * abs(r) + abs(r - other_r))


@ec.claim(
    "dahmen.eq-3.10",
    r"\sup_t |a(t,\cdot;\cdot)|_{\mathrm{Lip}_1(\mathbb{R}^m \times \mathcal{Y})} \le A + \Lambda|\omega|_1",
    terms=EXPANSIONS,
    scope="10 expansions; the constants in x and in y are exact, and their sum bounds the joint one",
    depends_on=[one_term, "dahmen.eq-3.8.corrected"],
    mutant={"weighted": False},
)
def lipschitz_constant(terms: Terms, weighted: bool = True) -> ec.claims.Comparison:
    expansion = Expansion(terms)
    a, weight = expansion.field, expansion.total_weight if weighted else 1
    return ec.at_most(a.space_lipschitz + a.parameter_lipschitz, expansion.speed + expansion.profile_lipschitz * weight)
