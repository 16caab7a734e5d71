"""(2.18) and Remark 2.8: the regularizers against the Lipschitz norm, and against each other."""

from collections.abc import Iterator
from fractions import Fraction

import exactcomp as ec
from proofs_checks.dahmen.chains import DOUBLE, SCOPE, SMALL_BOX, TWICE_DOUBLE, Chain, build, chains

TINY_BOX = (Fraction(-1, 8), Fraction(1, 8))
STANDS = "Remarks 2.11 and 2.14 and Theorem 2.15 stand with the full regularizer."


@ec.claim(
    "dahmen.eq-2.18",
    r"With (2.17): $\|G\|_{\mathrm{Lip}} \le |||G|||_{N,s}$",
    g=[TWICE_DOUBLE],
    scope="on [−1/4, 1/4]; one representation bounds the compositional norm from above",
    erratum="false",
    stands=STANDS,
)
def lipschitz_norm(g: Chain) -> ec.claims.Comparison:
    G = build(g)
    claimed = ec.Bounds(0, ec.regularizer(G, SMALL_BOX, "printed").upper)
    return ec.at_most(ec.representations.lipschitz_norm(G, SMALL_BOX), claimed)


@ec.claim(
    "dahmen.eq-2.18.corrected",
    r"Every representation has $\|G\|_{\mathrm{Lip}} \le \mathcal{R}(\mathbf{g})$ for the full regularizer, "
    r"and $\|G\|_{\mathrm{Lip}} \le \mathcal{R}(\mathbf{g})^2$ for (2.17)",
    g=chains(2),
    instances=[{"g": TWICE_DOUBLE}],
    examples=20,
    scope=SCOPE,
    mutant={"kind": "printed"},
)
def lipschitz_norm_corrected(g: Chain, kind: str = "full") -> Iterator[ec.claims.Comparison]:
    G = build(g, 2)
    computed = ec.representations.lipschitz_norm(G, SMALL_BOX)
    yield ec.at_most(computed, ec.regularizer(G, SMALL_BOX, kind), label="full")
    yield ec.at_most(computed, ec.regularizer(G, SMALL_BOX, "printed").value ** 2, label="printed")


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


@ec.claim(
    "dahmen.remark-2.8.eq-2.20",
    r"$\mathcal{R}^\circ(\mathbf{g}) \le \mathcal{R}(\mathbf{g}) \le \max\{1, \mathcal{R}^\circ(\mathbf{g})^N\}$ for "
    r"every representation of complexity $N$, and so for the infima",
    g=chains(),
    kind=["printed", "full"],
    instances=[{"g": g, "kind": "full"} for g in (DOUBLE * 3, [["x1/2"]], [["3"], *DOUBLE * 2], [*DOUBLE * 2, ["1"]])],
    examples=40,
    scope=SCOPE,
    mutant={"less": 1},
)
def weak_and_strong(g: Chain, kind: str, less: int = 0) -> Iterator[ec.claims.Comparison]:
    G = build(g)
    weak, strong = ec.regularizer(G, TINY_BOX, "weak").value, ec.regularizer(G, TINY_BOX, kind)
    yield ec.at_most(weak, strong)
    yield ec.at_most(strong, max(1, weak ** (max(ec.complexity(G), 1) - less)))
