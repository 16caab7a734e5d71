"""Remark 2.5: the complexity of compositions and sums."""

from collections.abc import Iterator

from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import IDENTITY, SCOPE, SYMMETRIC, Chain, build, chains, variables_read

OUTPUTS = st.shared(st.integers(1, 2), key="outputs")
TERMS = OUTPUTS.flatmap(lambda outputs: chains(2, outputs))
UNEQUAL_DEPTHS = {"g": IDENTITY, "h": [["Abs(x2)"], *IDENTITY]}
STANDS = "Remark 2.13 and the rates of section 4 stand: for a fixed output size the cost grows by a constant factor."


@ec.claim(
    "dahmen.remark-2.5.eq-2.7",
    r"\mathfrak{N}(\mathbf{g}' | \mathbf{g}) = \mathfrak{N}(\mathbf{g}) + \mathfrak{N}(\mathbf{g}')",
    g=chains(1, 2),
    h=chains(2),
    count=["literal", "paper"],
    examples=30,
    scope=SCOPE,
    mutant={"extra": 1},
)
def composition(g: Chain, h: Chain, count: str, extra: int = 0) -> ec.claims.Comparison:
    G, H = build(g), build(h, 2)
    both = ec.representations.compose(H, G)
    return ec.equals(ec.complexity(both, count), ec.complexity(G, count) + ec.complexity(H, count) + extra)


def least_sparse_cost(G: ec.Composition) -> int:
    """A lower bound on 𝔑 for every 1-sparse representation of a function of two variables that depends on both.

    The first factor reads both, and so costs 2, and each later one at least 1. At cost 3 or less, then, G is an
    affine function of one component that reads both variables. Being 1-sparse, that component is multi-affine.
    """
    ec.assume(variables_read(G) == G.input_size == 2)
    return 4 if ec.count_pieces(G, [(0, 0), SYMMETRIC]) > 1 else 2


@ec.claim(
    "dahmen.remark-2.5.eq-2.8",
    r"The sum has a representation by parallelization with "
    r"$\mathfrak{N}(\hat{\mathbf{g}}) = \mathfrak{N}(\mathbf{g}) + \mathfrak{N}(\mathbf{g}')$",
    instances=[UNEQUAL_DEPTHS],
    scope="against every representation as sparse as the terms (s = 1), which includes each parallelization",
    erratum="false",
    stands=STANDS,
)
def total(g: Chain, h: Chain) -> ec.claims.Comparison:
    G, H = build(g, 2), build(h, 2)
    ec.assume(max(ec.sparsity(G), ec.sparsity(H)) <= 1)
    merged = ec.representations.merge_affine(ec.representations.add(G, H))
    return ec.equals(ec.Bounds(least_sparse_cost(G + H), ec.complexity(merged)), ec.complexity(G) + ec.complexity(H))


def padding_cost(G: ec.Composition, H: ec.Composition) -> int:
    return G.output_size * (abs(ec.representations.depth(G) - ec.representations.depth(H)) + 2)


@ec.claim(
    "dahmen.remark-2.5.eq-2.8.corrected",
    r"\mathfrak{N}(\hat{\mathbf{g}}) = \mathfrak{N}(\mathbf{g}) + \mathfrak{N}(\mathbf{g}') + d_n (|n - n'| + 2)",
    g=TERMS,
    h=TERMS,
    instances=[UNEQUAL_DEPTHS],
    examples=25,
    scope=SCOPE,
    mutant={"less": 1},
)
def total_corrected(g: Chain, h: Chain, less: int = 0) -> Iterator[ec.claims.Comparison]:
    G, H = build(g, 2), build(h, 2)
    both = ec.representations.add(G, H)
    yield ec.equals(ec.complexity(both), ec.complexity(G) + ec.complexity(H) + padding_cost(G, H) - less)
    yield ec.claims.holds(ec.identical(both, G + H, SYMMETRIC))
