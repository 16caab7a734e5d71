"""Remark 2.12: the finer scale of approximation classes. The symbols are those of (2.24)."""

from collections.abc import Iterator
from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import UNIT

NONNEGATIVE, POSITIVE = ec.claims.NONNEGATIVE, ec.claims.POSITIVE


@ec.claim(
    "dahmen.remark-2.12",
    r"In the finer scale, for $N$ with $\gamma(N) \ge 1$: $\|v - G_N\| \le \gamma(N)^{-\beta} "
    r"|v|_{\mathcal{A}^{\gamma,\beta,s}}$ and $\gamma(N)^{\beta - 1} |||G_N||| \le \|v\|_{\mathcal{A}^{\gamma,s}}$",
    error=NONNEGATIVE,
    norm=NONNEGATIVE,
    gamma=POSITIVE,
    gamma_to_beta=POSITIVE,
    depends_on=["dahmen.remark-2.12.sharp"],
    mutant={"power": 2},
)
def as_printed(
    error: sympy.Expr, norm: sympy.Expr, gamma: sympy.Expr, gamma_to_beta: sympy.Expr, power: int = 1
) -> Iterator[ec.claims.Comparison]:
    finer, seminorm, size = sympy.symbols("finer seminorm size", nonnegative=True)
    # From γ(N) ≥ 1 and β ≤ 1.
    ec.assume(gamma_to_beta <= gamma)
    ec.assume(gamma_to_beta * (error + norm / gamma) <= finer)
    ec.assume(gamma * (error + norm / gamma) <= seminorm)
    yield ec.at_most(error, finer / gamma_to_beta**power)
    yield ec.at_most(gamma_to_beta / gamma * norm, size + seminorm)


@ec.claim(
    "dahmen.remark-2.12.sharp",
    r"For every $N$, the norms grow at most like $\gamma(N)^{1 - \beta}$: "
    r"$\gamma(N)^{\beta - 1} |||G_N||| \le |v|_{\mathcal{A}^{\gamma,\beta,s}}$",
    error=NONNEGATIVE,
    norm=NONNEGATIVE,
    gamma=POSITIVE,
    gamma_to_beta=POSITIVE,
    seminorm=NONNEGATIVE,
    depends_on=["dahmen.proposition-2.9"],
    mutant={"power": 0},
)
def finer_scale(
    error: sympy.Expr,
    norm: sympy.Expr,
    gamma: sympy.Expr,
    gamma_to_beta: sympy.Expr,
    seminorm: sympy.Expr,
    power: int = 1,
) -> ec.claims.Comparison:
    ec.assume(gamma_to_beta * (error + norm / gamma) <= seminorm)
    return ec.at_most((gamma_to_beta / gamma) ** power * norm, seminorm)


@ec.claim(
    "dahmen.remark-2.12.unweighted-norm",
    r"$\gamma(N)^{\beta - 1} |||G_N||| \le \|v\|_{\mathcal{A}^{\gamma,s}}$, also where $\gamma(N) < 1$",
    instances=[{"v": "0", "constant": Fraction(1, 4), "beta": Fraction(1, 2), "N": 1}],
    scope="γ(N) = constant · N; every representation has 𝓡 ≥ L_[n,n+1] = 1",
    erratum="typo",
    corrected="dahmen.remark-2.12.sharp",
    stands="The remark stands: the bound holds where γ(N) ≥ 1, and for every N with β in the norm on the right.",
)
def unweighted_norm(v: str, constant: Fraction, beta: Fraction, N: int) -> ec.claims.Comparison:
    growth, function = ec.growth.algebraic(1, constant), ec.factor(v)
    claimed = ec.growth.Approximants(function, [function], UNIT, kind="printed").norm_bound(growth)
    return ec.at_most(ec.Bounds(growth(N) ** sympy.S(beta - 1), sympy.oo), ec.Bounds(0, claimed))
