"""Remark 2.12: the finer scale of approximation classes."""

from collections.abc import Iterator
from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.approximants import BAD_CHOICES, FAMILY, FAMILY_SCOPE, SIZES, family, minimizer
from proofs_checks.dahmen.shared.chains import UNIT
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER

NORM_WITHOUT_BETA = ec.claims.Erratum(
    "Remark 2.12: the norm on the right lacks the index β",
    "notation",
    r"Read $\|v\|_{\mathcal{A}^{\gamma,\beta,s}}$, or assume $\gamma(N) \ge 1$.",
)


def _finer_seminorm(growth: ec.growth.Growth, beta: Fraction) -> sympy.Expr:
    """The supremum of γ(N)^β·K(v, N, 1/γ(N)). Beyond these sizes v approximates itself, and the terms fall."""
    _, known = family()
    return max(growth(N) ** sympy.S(beta) * known.k_functional_bound(N, 1 / growth(N)) for N in SIZES)


@ec.claim(
    "dahmen.remark-2.12",
    r"In the finer scale, for $N$ with $\gamma(N) \ge 1$: $\|v - G_N\| \le \gamma(N)^{-\beta} "
    r"|v|_{\mathcal{A}^{\gamma,\beta,s}}$ and $\gamma(N)^{\beta - 1} |||G_N||| \le \|v\|_{\mathcal{A}^{\gamma,s}}$",
    N=SIZES[::2],
    beta=[Fraction(1, 2), Fraction(1)],
    scope=f"{FAMILY_SCOPE}; γ(N) = N², N ≤ 15, β = 1/2 and 1",
    hypotheses=[FULL_REGULARIZER, FAMILY],
    depends_on=["dahmen.proposition-2.9"],
    mutant=BAD_CHOICES,
)
def as_printed(N: int, beta: Fraction, penalty: Fraction = Fraction(1)) -> Iterator[ec.claims.Comparison]:
    growth = ec.growth.algebraic(2)
    _, known = family()
    error, norm = minimizer(N, penalty / growth(N))
    yield ec.at_most(error, _finer_seminorm(growth, beta) / growth(N) ** sympy.S(beta), label="error")
    yield ec.at_most(growth(N) ** sympy.S(beta - 1) * norm, known.norm_bound(growth), label="norm")


@ec.claim(
    "dahmen.remark-2.12.sharp",
    r"For every $N$, the norms grow at most like $\gamma(N)^{1 - \beta}$: "
    r"$\gamma(N)^{\beta - 1} |||G_N||| \le |v|_{\mathcal{A}^{\gamma,\beta,s}}$",
    N=SIZES[::2],
    constant=[Fraction(1, 16), Fraction(1)],
    scope=f"{FAMILY_SCOPE}; γ(N) = N²/16 and N², N ≤ 15, β = 1/2",
    hypotheses=[FULL_REGULARIZER, FAMILY],
    depends_on=["dahmen.proposition-2.9"],
    mutant=BAD_CHOICES[0],
)
def finer_scale(N: int, constant: Fraction, penalty: Fraction = Fraction(1)) -> ec.claims.Comparison:
    growth = ec.growth.algebraic(2, constant)
    _, norm = minimizer(N, penalty / growth(N))
    return ec.at_most(norm / sympy.sqrt(growth(N)), _finer_seminorm(growth, Fraction(1, 2)))


@ec.claim(
    "dahmen.remark-2.12.unweighted-norm",
    r"$\gamma(N)^{\beta - 1} |||G_N||| \le \|v\|_{\mathcal{A}^{\gamma,s}}$, also where $\gamma(N) < 1$",
    instances=[{"v": "0", "constant": Fraction(1, 4), "beta": Fraction(1, 2), "N": 1}],
    scope="γ(N) = constant · N",
    argument="Every representation has 𝓡 ≥ 1, as the empty tail has the constant 1. One representation bounds "
    "the class norm from above.",
    erratum="typo",
    corrected="dahmen.remark-2.12.sharp",
    cause=NORM_WITHOUT_BETA,
    stands="The remark stands: the bound holds where γ(N) ≥ 1, and for every N with β in the norm on the right.",
)
def unweighted_norm(v: str, constant: Fraction, beta: Fraction, N: int) -> ec.claims.Comparison:
    growth = ec.growth.algebraic(1, constant)
    function = ec.factor(v)
    claimed = ec.growth.Approximants(function, [function], UNIT, kind="printed").norm_bound(growth)
    return ec.at_most(ec.Bounds(growth(N) ** sympy.S(beta - 1), sympy.oo), ec.Bounds(0, claimed))
