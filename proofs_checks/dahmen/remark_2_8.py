"""Remark 2.8: the weak regularizer against the others."""

from collections.abc import Iterator

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import DOUBLE, SCOPE, TINY_BOX, Chain, build, chains
from proofs_checks.dahmen.shared.hypotheses import LITERAL_COUNT, ON_BOXES


@ec.claim(
    "dahmen.remark-2.8.eq-2.20",
    r"$\mathcal{R}^\circ(\mathbf{g}) \le \mathcal{R}(\mathbf{g}) \le \max\{1, \mathcal{R}^\circ(\mathbf{g})^N\}$ for "
    r"every representation of complexity $N$",
    g=chains(),
    kind=["printed", "full"],
    instances=[{"g": g, "kind": "full"} for g in (DOUBLE * 3, [["x1/2"]], [["3"], *DOUBLE * 2], [*DOUBLE * 2, ["1"]])],
    examples=40,
    scope=SCOPE,
    hypotheses=[LITERAL_COUNT, ON_BOXES],
    argument="A bound that holds for every representation holds for the infima.",
    mutant={"less": 1},
)
def weak_and_strong(g: Chain, kind: str, less: int = 0) -> Iterator[ec.claims.Comparison]:
    G = build(g)
    weak = ec.regularizer(G, TINY_BOX, "weak").value
    strong = ec.regularizer(G, TINY_BOX, kind)
    yield ec.at_most(weak, strong)
    yield ec.at_most(strong, max(1, weak ** (max(ec.complexity(G), 1) - less)))
