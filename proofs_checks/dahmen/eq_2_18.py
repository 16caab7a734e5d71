"""(2.18): the compositional norm against the Lipschitz norm."""

from collections.abc import Iterator

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import SCOPE, SMALL_BOX, TWICE_DOUBLE, Chain, build, chains
from proofs_checks.dahmen.shared.errata import REGULARIZER_INDEX
from proofs_checks.dahmen.shared.hypotheses import ON_BOXES, PRINTED_REGULARIZER

STANDS = "Remarks 2.11 and 2.14 and Theorem 2.15 stand with the full regularizer."


@ec.claim(
    "dahmen.eq-2.18",
    r"With (2.17): $\|G\|_{\mathrm{Lip}} \le |||G|||_{N,s}$",
    g=[TWICE_DOUBLE],
    scope="on [−1/4, 1/4]",
    hypotheses=[PRINTED_REGULARIZER, ON_BOXES],
    argument="The compositional norm is an infimum, so one representation bounds it from above.",
    erratum="false",
    cause=REGULARIZER_INDEX,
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
    hypotheses=ON_BOXES,
    mutant={"kind": "printed"},
)
def lipschitz_norm_corrected(g: Chain, kind: str = "full") -> Iterator[ec.claims.Comparison]:
    G = build(g, 2)
    computed = ec.representations.lipschitz_norm(G, SMALL_BOX)
    yield ec.at_most(computed, ec.regularizer(G, SMALL_BOX, kind), label="full")
    yield ec.at_most(computed, ec.regularizer(G, SMALL_BOX, "printed").value ** 2, label="printed")
