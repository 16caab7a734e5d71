"""(2.24) to (2.26): what the norm of an approximation class says of a function v and of its approximants G_N.

The symbols are the `error` ‖v − G_N‖, the compositional `norm` of G_N, the value `gamma` of γ(N), and v's `seminorm`.
"""

from collections.abc import Iterator
from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import TINY_BOX, TWICE_DOUBLE, UNIT, Chain, build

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
    "dahmen.eq-2.26.lipschitz",
    r"With (2.17): $\|v\|_{\mathrm{Lip}} \le \|v\|_{\mathcal{A}^{\gamma,s}}$, as stated after (2.26)",
    g=[TWICE_DOUBLE],
    scope="on [−1/8, 1/8] with γ(N) = N; one representation bounds the class norm from above",
    depends_on=["dahmen.eq-2.18"],
    erratum="false",
    corrected="dahmen.eq-2.18.corrected",
    stands="The classes are still precompact, since the square of the norm bounds the Lipschitz norm.",
)
def class_norm(g: Chain) -> ec.claims.Comparison:
    v = build(g)
    claimed = ec.growth.Approximants(v, [v], TINY_BOX, kind="printed").norm_bound(ec.growth.algebraic(1))
    return ec.at_most(ec.representations.lipschitz_norm(v, TINY_BOX), ec.Bounds(0, claimed))


def takagi(terms: int) -> ec.Composition:
    """Σ tentᵏ(x)/2ᵏ over k ≤ terms, with every factor's norm at most 2. A factor holds tentᵏ/2ᵏ and the sum so far."""
    folds = [f"Min(x1, 1/{2**k} - x1)" for k in range(terms)]
    return build([[folds[0], "0"], *([fold, "x1 + x2"] for fold in folds[1:]), ["x1 + x2"]])


@ec.claim(
    "dahmen.eq-2.26.weak-class",
    r"The norm of the weak class does not bound the Lipschitz constant, even for $s = d_0 = 1$: $k$ terms of Takagi's "
    r"series have constant $k$ and $\|v\|_{\mathcal{A}^{\gamma,s}_{\mathcal{R}^\circ}} \le 3$",
    terms=range(1, 7),
    scope="up to 6 terms, with γ(N) = N/4",
    mutant={"kind": "full"},
)
def weak_class(terms: int, kind: str = "weak") -> Iterator[ec.claims.Comparison]:
    sums = [takagi(k + 1) for k in range(terms)]
    known = ec.growth.Approximants(sums[-1], sums, UNIT, kind=kind)
    yield ec.equals(ec.lipschitz(sums[-1], UNIT), terms)
    yield ec.at_most(known.norm_bound(ec.growth.algebraic(1, "1/4")), 3)
