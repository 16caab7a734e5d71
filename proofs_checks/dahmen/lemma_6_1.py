"""Lemma 6.1: the inverse of a power times a power of the logarithm."""

import sympy
from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared.rates import log2

POSITIVE = ec.claims.POSITIVE


@ec.claim(
    "dahmen.lemma-6.1",
    r"For $\phi(s) = b_1 s^\zeta |\log_2 b_2 s|^\beta$ and $r = \phi(s)$, the ratio of $b_1^{-1/\zeta} "
    r"\zeta^{\beta/\zeta} r^{1/\zeta} |\log_2(b_2^\zeta r/b_1)|^{-\beta/\zeta}$ to $s = \phi^{-1}(r)$ "
    r"tends to 1 as $s \to \infty$.",
    b1=POSITIVE,
    b2=POSITIVE,
    zeta=POSITIVE,
    beta=ec.claims.REAL,
    scope="all b₁, b₂, ζ > 0 and real β, by a symbolic limit",
    argument="For large s every factor is positive, so the logarithms of the products split. A ratio that tends "
    "to 1 gives (6.4) for large r.",
    mutant={"with_constant": False},
)
def near_inverse(b1: Expr, b2: Expr, zeta: Expr, beta: Expr, with_constant: bool = True) -> ec.claims.Comparison:
    # With u = log₂(b₂s) all quantities are positive for large u, so logarithms of products split.
    u, inner = sympy.symbols("u inner", positive=True)
    s = 2**u / b2
    r = b1 * s**zeta * u**beta
    claimed = b1 ** (-1 / zeta) * zeta ** (int(with_constant) * beta / zeta) * r ** (1 / zeta) * inner ** (-beta / zeta)
    logarithm = sympy.expand(sympy.expand_log(log2(b2**zeta * r / b1), force=True))
    log_ratio = sympy.expand(sympy.expand_log(sympy.log(claimed / s), force=True))
    return ec.equals(sympy.limit(log_ratio.subs(inner, logarithm), u, sympy.oo), 0)
