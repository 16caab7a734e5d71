"""Remark 6.1: from a cost for each accuracy to an accuracy for each cost.

The example is g = x(1 − x) on [0, 1], and gₙ = Σₖ≤ₙ tentᵏ/4ᵏ, which interpolates g at the multiples of 2⁻ⁿ.
"""

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.approximants import sawtooth_series

TENT = "Min(2*x, 2 - 2*x)"
PARABOLA = "x*(1 - x)"
GROWTH_DIRECTION = ec.claims.Erratum(
    "Remark 6.1: φ should grow at least, not at most, algebraically",
    "notation",
    r"Ask for $\phi(\lambda s) \ge 2\phi(s)$ for some $\lambda$, which the functions of Lemma 6.1 meet.",
)


def _error(n: int) -> ec.Bounds:
    """The error of gₙ, which is the same parabola on each cell."""
    tent = ec.factor(TENT)
    residual = ec.factor(PARABOLA)
    for k in range(1, n + 1):
        residual -= ec.compose(*[tent] * k) / 4**k
    return ec.maximum(residual, (0, Rational(1, 2**n)), tolerance="1/1000")


@ec.claim(
    "dahmen.remark-6.1",
    r"If accuracy $\varepsilon$ costs $N_\varepsilon \simeq \phi(Q/\varepsilon)$ with $\phi$ of at most algebraic "
    r"growth, and $\gamma(\phi(s)) \simeq s$, then $\|g - g_N\| \lesssim Q/\gamma(N)$.",
    instances=[{"base": 5, "n": 1}],
    scope="g = x(1 − x), φ = log to the given base, γ(N) = base^N, one degree of freedom for each term",
    argument="The identity g = (tent + g∘tent)/4, which is checked, makes the errors geometric in N. So is the "
    "bound, and a larger ratio exceeds every constant.",
    erratum="missing hypothesis",
    cause=GROWTH_DIRECTION,
    stands="It is applied only to the functions of Lemma 6.1, which grow at least algebraically, so its uses stand.",
)
def geometric_decay(base: int, n: int) -> ec.claims.Comparison:
    tent = ec.factor(TENT)
    g = ec.factor(PARABOLA)
    ec.assume(ec.norm(4 * g - tent - g @ tent, (0, 1)) == 0, label="g = (tent + g∘tent)/4 on [0, 1]")
    return ec.at_most(ec.claims.ball(_error(n + 1)) / ec.claims.ball(_error(n)), Rational(1, base))


@ec.claim(
    "dahmen.remark-6.1.example",
    r"The interpolant of $g = x(1 - x)$ on $2^n$ cells has the error $4^{-n-1}$, which is at most $N^{-2}$ for "
    r"every $N \le 2^{n+1}$",
    n=ec.claims.NATURAL,
    size=ec.claims.NATURAL,
    mutant=[{"weight": Rational(99, 100)}, {"order": 3}],
)
def example(n: Expr, size: Expr, weight: Expr = 1, order: int = 2) -> list[ec.claims.Comparison]:
    ec.assume(size <= 2 ** (n + 1))
    error = ec.norm(sawtooth_series(PARABOLA, -weight, 4, n), (0, 1), p="inf")
    return [ec.equals(error, Rational(1, 4) ** (n + 1)), ec.at_most(error, Rational(1) / size**order)]


@ec.claim(
    "dahmen.remark-6.1.corrected",
    r"If $\phi$ grows at least algebraically, (6.1) holds. For $N_\varepsilon \le \varepsilon^{-1/2}$ it "
    r"reads $\|g - g_N\| \le N^{-2}$.",
    size=[3, 8, 63],
    scope="one example: the interpolants of x(1 − x), with one degree of freedom for each cell, N ≤ 63",
    depends_on=[example],
    mutant=[{"order": 3}, {"unused_levels": 1}],
)
def algebraic_decay(size: int, order: int = 2, unused_levels: int = 0) -> ec.claims.Comparison:
    # The last gₙ that fits has more than size/2 cells, and the error 1/(4·cells²).
    return ec.at_most(_error(size.bit_length() - 1 - unused_levels), Rational(1, size**order))
