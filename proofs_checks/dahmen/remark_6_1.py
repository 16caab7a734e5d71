"""Remark 6.1: from a cost for each accuracy to an accuracy for each cost.

The example is g = x(1 − x) on [0, 1], and gₙ = Σₖ≤ₙ tentᵏ/4ᵏ, which interpolates g at the multiples of 2⁻ⁿ.
"""

from sympy import Rational

import exactcomp as ec

TENT, PARABOLA = "Min(2*x, 2 - 2*x)", "x*(1 - x)"


def _error(n: int) -> ec.Bounds:
    """The error of gₙ, which is the same parabola on each cell."""
    tent, residual = ec.factor(TENT), ec.factor(PARABOLA)
    for k in range(1, n + 1):
        residual -= ec.compose(*[tent] * k) / 4**k
    return ec.maximum(residual, (0, Rational(1, 2**n)), tolerance="1/1000")


@ec.claim(
    "dahmen.remark-6.1",
    r"If accuracy $\varepsilon$ costs $N_\varepsilon \simeq \phi(Q/\varepsilon)$ with $\phi$ of at most algebraic "
    r"growth, and $\gamma(\phi(s)) \simeq s$, then $\|g - g_N\| \lesssim Q/\gamma(N)$.",
    instances=[{"base": 5, "n": 1}],
    scope="φ = log to the given base, γ(N) = base^N, one degree of freedom for each term. Both sides are geometric "
    "in N, so their ratios are compared, and a larger ratio exceeds every constant",
    erratum="missing hypothesis",
    stands="It is applied only to the functions of Lemma 6.1, which grow at least algebraically, so its uses stand.",
)
def geometric_decay(base: int, n: int) -> ec.claims.Comparison:
    """g = (tent + g∘tent)/4 gives g − gₙ = g∘tentⁿ/4ⁿ, so the ratio at one n is the ratio at every n."""
    tent, g = ec.factor(TENT), ec.factor(PARABOLA)
    ec.assume(ec.norm(4 * g - tent - g @ tent, (0, 1)) == 0)
    return ec.at_most(ec.claims.ball(_error(n + 1)) / ec.claims.ball(_error(n)), Rational(1, base))


@ec.claim(
    "dahmen.remark-6.1.corrected",
    r"The same holds if $\phi$ grows at least algebraically: $\phi(\lambda s) \ge 2\phi(s)$ for some $\lambda$.",
    size=[2, 3, 7, 8, 31, 63],
    scope="φ = √s, γ(N) = N², one degree of freedom for each cell",
    mutant={"order": 3},
)
def algebraic_decay(size: int, order: int = 2) -> ec.claims.Comparison:
    # The last gₙ that fits has more than size/2 cells, and the error 1/(4·cells²).
    return ec.claims.up_to_constant(_error(size.bit_length() - 1), Rational(1, size**order), cap=1)
