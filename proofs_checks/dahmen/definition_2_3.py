"""Definition 2.3: the complexity 𝔑 against the dimensions."""

from itertools import pairwise

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import IDENTITY, SCOPE, Chain, build, chains
from proofs_checks.dahmen.shared.hypotheses import LITERAL_COUNT


@ec.claim(
    "dahmen.definition-2.3",
    r"\mathfrak{N}(\mathbf{g}) \le \sum_j d_{j-1} d_j",
    g=chains(2),
    instances=[{"g": [["x1 + x2"], *IDENTITY]}],
    examples=30,
    scope=SCOPE,
    hypotheses=LITERAL_COUNT,
    mutant={"less": 1},
)
def dense_bound(g: Chain, less: int = 0) -> ec.claims.Comparison:
    G = build(g, 2)
    return ec.at_most(ec.complexity(G), sum(a * b for a, b in pairwise(ec.representations.dimensions(G))) - less)
