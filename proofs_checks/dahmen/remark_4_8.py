"""Remark 4.8: Theorem 4.7 for data of a high algebraic or an exponential order."""

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.networks import ACCURACIES, solution_bound
from proofs_checks.dahmen.shared.rates import accuracy, ell
from proofs_checks.dahmen.theorem_4_7 import PROBLEMS, SCOPE, beta, size_order, solution

Comparison = ec.claims.Comparison
POSITIVE = ec.claims.POSITIVE


@ec.claim(
    "dahmen.remark-4.8.exponents",
    r"$\beta = 1$ for $\alpha \ge m + 1$, and for exponential $\gamma$ the size (6.117) has the order $m + 2$.",
    m=POSITIVE,
    alpha=POSITIVE,
    mutant={"least": 0},
)
def exponential_order(m: Expr, alpha: Expr, least: int = 1) -> Comparison:
    ec.assume(alpha >= m + least)
    return ec.equals([beta(m, alpha), size_order(m, ell, 1 / (accuracy * ell))], [1, m + 2])


@ec.claim(
    "dahmen.remark-4.8",
    r"For data of exponential order, and on the same bounded set, the size is "
    r"$\lesssim Bd_y(e^{L\hat T}/\varepsilon)^{m+2}|\log_2(e^{L\hat T}/\varepsilon)|^2$.",
    problem=list(PROBLEMS),
    eps=ACCURACIES,
    scope=SCOPE,
    depends_on=[solution, exponential_order],
    mutant={"factor": Rational(1, 8)},
)
def exponential_data(problem: str, eps: str, factor: Expr = 1) -> Comparison:
    return solution_bound(problem, eps, Rational(factor * (PROBLEMS[problem] + 2)))
