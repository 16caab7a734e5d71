"""Corollary 4.5: Theorems 4.1 and 4.2 for a field that is affine in y."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.remark_3_2 import balanced_representation
from proofs_checks.dahmen.remark_3_3 import norm_bound
from proofs_checks.dahmen.shared.expansions import EXPANSIONS, GENTLE, UNIT_DRIFT, Expansion, Terms
from proofs_checks.dahmen.shared.fields import WINDOW, within
from proofs_checks.dahmen.shared.flows import flow
from proofs_checks.dahmen.shared.rates import INVERSION_SCOPE, A, T, accuracy, d_y, ell, inversion, norm, size

Comparison = ec.claims.Comparison


def _half_spread(function: ec.Composition, box: object) -> Expr:
    return (ec.maximum(function, box).value - ec.minimum(function, box).value) / 2


@ec.claim(
    "dahmen.corollary-4.5.eq-4.11",
    r"\|a\|_{L_\infty(\hat I;\mathcal{A}^{\gamma,m})} \le 2A + \Lambda|\omega|_1 "
    r"\quad \text{with the proof's } \gamma(r) = e^{r/N_a}",
    instances=[{"terms": GENTLE}],
    scope="the computed value is a lower bound from N = 1, for every regularizer and either count",
    depends_on=["dahmen.remark-3.2.eq-3.12", "dahmen.remark-3.1"],
    erratum="proof step",
    stands="The corollary leaves γ open. With a smaller multiple of it (4.11) holds for L ≥ 2, and the rates stand.",
)
def field_norm(terms: Terms) -> Comparison:
    """A bounded function of cost 1 ignores x or y, so it misses a by half of what a varies in that variable."""
    expansion = Expansion(terms)
    a = expansion.field
    ec.assume(a.dimension == a.parameter_count == 1)
    in_x = _half_spread(a.function, [(0, 0), WINDOW, (1, 1)])
    in_y = _half_spread(a.function, [(0, 0), (WINDOW[1],) * 2, (-1, 1)])
    least = a.supremum + sympy.exp(Rational(1, 3)) * min(in_x, in_y)
    return ec.at_most(ec.Bounds(least, sympy.oo), expansion.speed + expansion.lipschitz)


@ec.claim(
    "dahmen.corollary-4.5.eq-4.11.corrected",
    r"\|a\|_{L_\infty(\hat I;\mathcal{A}^{\gamma,m})} \le A + \max\{2, A + \Lambda|\omega|_1\} "
    r"\quad \text{with } \gamma(r) = e^{r/N_a - 1}/2",
    terms=EXPANSIONS,
    scope="10 expansions, with the full regularizer; γ ≤ 1/2 below N_a",
    depends_on=["dahmen.remark-3.2.eq-3.12.corrected"],
    mutant={"gamma": 2},
)
def corrected_field_norm(terms: Terms, gamma: Expr = Rational(1, 2)) -> Comparison:  # noqa: B008
    expansion = Expansion(terms)
    bound = norm_bound(balanced_representation(expansion), expansion.box, expansion.field.supremum, "full", gamma)
    return ec.at_most(bound, expansion.speed + max(expansion.lipschitz, 2))


@ec.claim(
    "dahmen.corollary-4.5",
    r"\|z\|_{L_\infty([0,\hat T];\mathcal{A}^{\tilde\gamma,m})} \le e^{(2A + \Lambda|\omega|_1)\hat T}",
    instances=[{"terms": UNIT_DRIFT, "horizon": "1/4"}],
    scope="(4.12), even with x kept in [−1, 1]; the norm is at least twice the supremum, "
    "for every growth function and regularizer",
    depends_on=["dahmen.theorem-4.1", "dahmen.corollary-4.3", field_norm],
    erratum="false",
    stands="For x in a bounded set (4.12) stands with ≲, as in (4.1), and so does the rate (4.13).",
)
def characteristics_norm(terms: Terms, horizon: str) -> Comparison:
    expansion, end = Expansion(terms), Rational(horizon)
    a = expansion.field
    (reached,) = flow(a, a.point(1), a.parameter(1), end)
    return ec.at_most(ec.Bounds(2 * reached, sympy.oo), sympy.exp((expansion.speed + expansion.lipschitz) * end))


@ec.claim(
    "dahmen.corollary-4.5.corrected",
    r"$|z - x| \le A\hat T$, and $z(t,\cdot,\cdot)$ has a Lipschitz constant of at most "
    r"$e^{(A + \Lambda|\omega|_1)\hat T}$. These are the two parts of the norm in (4.12), which holds with $\lesssim$ "
    r"for $x$ in a bounded set.",
    terms=EXPANSIONS[:7],
    horizon=["1/4", "2"],
    scope="7 expansions, by their exact characteristics at 3 points",
    depends_on=["dahmen.eq-3.10", "dahmen.eq-6.16", "dahmen.theorem-4.1.corrected"],
    mutant={"factor": Rational(3, 4)},
)
def corrected_characteristics_norm(terms: Terms, horizon: str, factor: Expr = 1) -> Iterator[Comparison]:
    expansion, end = Expansion(terms), Rational(horizon)
    a, apart = expansion.field, Rational(1, 1000)
    base = flow(a, a.point(0), a.parameter(1), end)
    for x, y in [(apart, 1), (apart, 1 - apart)]:
        moved = flow(a, a.point(x), a.parameter(y), end)
        yield within(moved, a.point(x), expansion.speed * end, "reach")
        yield within(moved, base, sympy.exp(factor * expansion.lipschitz * end) * apart, "slope")


@ec.claim(
    "dahmen.corollary-4.5.exponents",
    r"With $\alpha = 1/d_y$ and $s = m$, the rate (4.13) inverts the size (4.5), in every parameter.",
    m=ec.claims.POSITIVE,
    scope=INVERSION_SCOPE,
    depends_on=["dahmen.corollary-4.3.exponents"],
    mutant={"delay": 0},
)
def exponents(m: Expr, delay: int = 1) -> Comparison:
    front = A * T * 2**m * norm ** (2 * m)
    error = d_y**delay * front ** (1 / (m + 1)) * size ** (-1 / (m + 1)) * ell ** ((3 + m) / (1 + m))
    return ec.equals(*inversion(1 / error, front * (d_y * accuracy) ** (1 + m) * ell ** (3 + m)))
