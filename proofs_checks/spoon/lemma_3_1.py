"""Lemma 3.1: no unit vector is close to all of T almost orthogonal ones."""

from collections.abc import Iterator

from sympy import Expr, Rational, ones, sqrt

import exactcomp as ec
from proofs_checks.spoon.shared.vectors import BOX, almost_orthogonal, assume_almost_orthogonal, combine, correlations

# The lemma says nothing up to T = 16, where its bound is at least 1.
LARGE = [{"T": 17, "theta": 2, "signs": signs} for signs in ("+", "-", "mixed")] + [
    {"T": 25, "theta": Rational(3, 2), "signs": "+"}
]
SMALL = [
    {"T": T, "theta": theta, "signs": signs} for T, theta in ((2, 3), (4, 2), (7, 2)) for signs in ("+", "-", "mixed")
]
ALMOST_ORTHOGONAL = r"$x$ and the $z_j$ are unit vectors, and $|\langle z_i, z_j\rangle| \le T^{-\theta}$ for $i \ne j$"
SCOPE = "T unit vectors with all inner products ±T^−θ"


def admissible(T: int, theta: Expr) -> Expr:
    """State the hypothesis on T and θ, and give T^−θ."""
    ec.assume(theta > 1 and 4 ** (1 / Rational(theta - 1)) <= T, label=r"$\theta > 1$ and $T \ge 4^{1/(\theta - 1)}$")
    return Rational(T) ** -theta


def least_correlation(T: int, theta: Expr, signs: str) -> Expr:
    """min |⟨x, z_j⟩| for the unit x in the span that has the same inner product with every z_j."""
    eta = admissible(T, theta)
    z = almost_orthogonal(T, eta, signs)
    x = combine(assume_almost_orthogonal(z, eta).inv() * ones(T, 1), z)
    return min(correlations(x, z))


@ec.claim(
    "spoon.lemma-3.1",
    r"\min_j |\langle x, z_j\rangle| \le 4 T^{-1/2}",
    instances=LARGE,
    scope=f"{SCOPE}, T = 17 and 25",
    depends_on=["spoon.lemma-3.1.eq-15", "spoon.lemma-3.1.constant"],
    mutant={"constant": 1},
    hypotheses=[ALMOST_ORTHOGONAL],
)
def lemma(T: int, theta: Expr, signs: str, constant: int = 4) -> ec.claims.Comparison:
    if T <= 16:
        ec.claims.vacuous("the bound is at least 1")
    return ec.at_most(least_correlation(T, theta, signs), constant / sqrt(T))


@ec.claim(
    "spoon.lemma-3.1.sharp",
    r"$\min_j |\langle x, z_j\rangle| \le \sqrt{1 + (T - 1) T^{-\theta}}\, T^{-1/2} < \frac{\sqrt{5}}{2} T^{-1/2}$, "
    r"with equality on the left if all inner products are $T^{-\theta}$",
    instances=SMALL,
    scope=f"{SCOPE}, T ≤ 7",
    mutant={"fewer": 2},
    hypotheses=[ALMOST_ORTHOGONAL],
)
def sharp(T: int, theta: Expr, signs: str, fewer: int = 1) -> Iterator[ec.claims.Comparison]:
    constant = sqrt(1 + (T - fewer) * admissible(T, theta))
    yield (ec.equals if signs == "+" else ec.at_most)(least_correlation(T, theta, signs), constant / sqrt(T))
    yield ec.at_most(constant, sqrt(5) / 2, strict=True)


@ec.claim(
    "spoon.lemma-3.1.eq-15",
    r"\|\lambda\|_2^2 \le 1/(1 - 2T^{1-\theta}) \text{ if } \|\sum_j \lambda_j z_j\| \le 1",
    instances=SMALL,
    scope=f"{SCOPE}, T ≤ 7; λ constant, alternating and increasing",
    mutant={"constant": Rational(1, 2)},
    hypotheses=[ALMOST_ORTHOGONAL],
)
def coefficients(T: int, theta: Expr, signs: str, constant: Expr = 2) -> Iterator[ec.claims.Comparison]:
    eta = admissible(T, theta)
    assume_almost_orthogonal(z := almost_orthogonal(T, eta, signs), eta)
    for weights in ([1] * T, [(-1) ** j for j in range(T)], range(1, T + 1)):
        computed = sum(weight**2 for weight in weights) / ec.norm(combine(weights, z), BOX) ** 2
        yield ec.at_most(computed, 1 / (1 - constant * T * eta))


@ec.claim(
    "spoon.lemma-3.1.constant",
    r"(1 + u)/\sqrt{1 - 2u} \le 4 \text{ for } u = T^{1-\theta} \le 1/4",
    u=ec.claims.POSITIVE,
    mutant={"bound": Rational(7, 4)},
)
def last_step(u: Expr, bound: Expr = 4) -> ec.claims.Comparison:
    ec.assume(u <= Rational(1, 4))
    return ec.at_most((1 + u) / sqrt(1 - 2 * u), bound)
