"""(2.24), (2.25) and Remark 2.12: what a bound on the K-functional says of the G_N that attains it.

The symbols are its `error` ‖v − G_N‖ and its compositional `norm`, the value `gamma` of γ(N), and v's `seminorm`.
"""

from collections.abc import Iterator
from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.chains import UNIT

NONNEGATIVE, POSITIVE = ec.claims.NONNEGATIVE, ec.claims.POSITIVE


@ec.claim(
    "dahmen.eq-2.24",
    r"A $G_N$ that attains $K_s(v, N, 1/\gamma(N))$ has $\|v - G_N\| \le |v|_{\mathcal{A}} / \gamma(N)$ and "
    r"$|||G_N||| \le \|v\|_{\mathcal{A}}$",
    error=NONNEGATIVE,
    norm=NONNEGATIVE,
    gamma=POSITIVE,
    seminorm=NONNEGATIVE,
    size=NONNEGATIVE,
    depends_on=["dahmen.proposition-2.9"],
    mutant={"power": 2},
)
def attained(
    error: sympy.Expr, norm: sympy.Expr, gamma: sympy.Expr, seminorm: sympy.Expr, size: sympy.Expr, power: int = 1
) -> Iterator[ec.claims.Comparison]:
    ec.assume(gamma * (error + norm / gamma) <= seminorm)
    yield ec.at_most(error, seminorm / gamma**power)
    yield ec.at_most(norm, size + seminorm)


@ec.claim(
    "dahmen.eq-2.25",
    r"$N_\varepsilon = \lceil \gamma^{-1}(|v|_{\mathcal{A}} / \varepsilon) \rceil$ gives "
    r"$|v|_{\mathcal{A}} / \gamma(N_\varepsilon) \le \varepsilon$",
    kind=["algebraic", "exponential"],
    alpha=[Fraction(1, 2), 2],
    eps=[Fraction(1, 3), Fraction(1, 1000)],
    seminorm=[3],
    depends_on=["dahmen.eq-2.24"],
    mutant={"less": 1},
)
def enough_complexity(kind: str, alpha: Fraction, eps: Fraction, seminorm: int, less: int = 0) -> ec.claims.Comparison:
    growth = getattr(ec.growth, kind)(alpha)
    return ec.at_most(seminorm / growth(growth.complexity_for(eps, seminorm) - less), eps)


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
