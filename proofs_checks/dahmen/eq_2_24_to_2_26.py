"""(2.24) to (2.26): what the norm of an approximation class says of a function v and of its approximants G_N."""

from collections.abc import Iterator
from fractions import Fraction

from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared.approximants import (
    BAD_CHOICES,
    FAMILY,
    FAMILY_SCOPE,
    SIZES,
    family,
    minimizer,
    sawtooth_series,
    sawtooth_sum,
)
from proofs_checks.dahmen.shared.chains import TINY_BOX, TWICE_DOUBLE, UNIT, Chain, build
from proofs_checks.dahmen.shared.errata import REGULARIZER_INDEX
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER, ON_BOXES, PRINTED_REGULARIZER


@ec.claim(
    "dahmen.eq-2.24",
    r"A $G_N$ that attains $K_s(v, N, 1/\gamma(N))$ has $\|v - G_N\| \le |v|_{\mathcal{A}} / \gamma(N)$ and "
    r"$|||G_N||| \le \|v\|_{\mathcal{A}}$",
    N=SIZES,
    alpha=[1, 2],
    scope=f"{FAMILY_SCOPE}; γ(N) = N and N², N ≤ 15",
    hypotheses=[FULL_REGULARIZER, FAMILY],
    depends_on=["dahmen.proposition-2.9"],
    mutant=BAD_CHOICES,
)
def attained(N: int, alpha: int, penalty: Fraction = Fraction(1)) -> Iterator[ec.claims.Comparison]:
    growth = ec.growth.algebraic(alpha)
    _, known = family()
    error, norm = minimizer(N, penalty / growth(N))
    yield ec.at_most(error, known.seminorm_bound(growth) / growth(N), label="error")
    yield ec.at_most(norm, known.norm_bound(growth), label="norm")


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
    "dahmen.eq-2.26.lipschitz",
    r"With (2.17): $\|v\|_{\mathrm{Lip}} \le \|v\|_{\mathcal{A}^{\gamma,s}}$, as stated after (2.26)",
    g=[TWICE_DOUBLE],
    scope="on [−1/8, 1/8] with γ(N) = N",
    hypotheses=[PRINTED_REGULARIZER, ON_BOXES],
    argument="The K-functional is an infimum, so 0 and one representation of v bound the class norm from above.",
    depends_on=["dahmen.eq-2.18"],
    erratum="false",
    corrected="dahmen.eq-2.18.corrected",
    cause=REGULARIZER_INDEX,
    stands="The classes are still precompact, since the square of the norm bounds the Lipschitz norm.",
)
def class_norm(g: Chain) -> ec.claims.Comparison:
    v = build(g)
    claimed = ec.growth.Approximants(v, [v], TINY_BOX, kind="printed").norm_bound(ec.growth.algebraic(1))
    return ec.at_most(ec.representations.lipschitz_norm(v, TINY_BOX), ec.Bounds(0, claimed))


@ec.claim(
    "dahmen.eq-2.26.takagi",
    "The sum of $k$ terms of Takagi's series has the Lipschitz constant $k$",
    terms=ec.claims.NATURAL,
    mutant={"base": 3},
)
def takagi(terms: Expr, base: int = 2) -> ec.claims.Comparison:
    return ec.equals(ec.lipschitz(sawtooth_series("0", 1, base, terms), UNIT), terms)


@ec.claim(
    "dahmen.eq-2.26.weak-class",
    "For $s = d_0 = 1$, the sums of Takagi's series, whose Lipschitz constants are unbounded, have "
    r"$\|v\|_{\mathcal{A}^{\gamma,s}_{\mathcal{R}^\circ}} \le 3$ in the weak class",
    terms=range(1, 7),
    scope="up to 6 terms, with γ(N) = N/4",
    depends_on=[takagi],
    mutant={"kind": "full"},
)
def weak_class(terms: int, kind: str = "weak") -> ec.claims.Comparison:
    sums = [sawtooth_sum(k + 1, 2) for k in range(terms)]
    known = ec.growth.Approximants(sums[-1], sums, UNIT, kind=kind)
    return ec.at_most(known.norm_bound(ec.growth.algebraic(1, "1/4")), 3)
