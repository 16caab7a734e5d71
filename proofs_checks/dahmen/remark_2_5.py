"""Remark 2.5: the complexity of compositions and sums."""

from collections.abc import Iterator

from hypothesis import strategies as st

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import (
    DETOUR,
    IDENTITY,
    SCOPE,
    SYMMETRIC,
    Chain,
    build,
    chains,
    variables_read,
    with_detour,
)
from proofs_checks.dahmen.shared.errata import SUM_COST
from proofs_checks.dahmen.shared.hypotheses import LITERAL_COUNT

OUTPUTS = st.shared(st.integers(1, 2), key="outputs")
TERMS = OUTPUTS.flatmap(lambda outputs: chains(2, outputs))
UNEQUAL_DEPTHS = {"g": IDENTITY, "h": [["Abs(x2)"], *IDENTITY]}
STANDS = "Remark 2.13 and the rates of section 4 stand: for a fixed output size the cost grows by a constant factor."
COST_ARGUMENT = (
    "The sum depends on both variables, so the first factor of every representation costs 2, and each "
    "later one at least 1. At a cost below 4 the sum is then an affine function of one component that "
    "reads both, which is multi-affine if it is 1-sparse. But the sum has a kink on an axis."
)


@ec.claim(
    "dahmen.remark-2.5.eq-2.7",
    r"\mathfrak{N}(\mathbf{g}' | \mathbf{g}) = \mathfrak{N}(\mathbf{g}) + \mathfrak{N}(\mathbf{g}')",
    g=chains(1, 2),
    h=chains(2),
    count=["literal", "paper"],
    examples=30,
    scope=SCOPE,
    mutant=DETOUR,
)
def composition(g: Chain, h: Chain, count: str, detour: bool = False) -> ec.claims.Comparison:
    G = build(g)
    H = build(h, 2)
    both = with_detour(ec.representations.compose(H, G), detour)
    return ec.equals(ec.complexity(both, count), ec.complexity(G, count) + ec.complexity(H, count))


def least_sparse_cost(G: ec.Composition) -> int:
    """A lower bound on 𝔑 for every 1-sparse representation of a function of two variables that depends on both."""
    ec.assume(variables_read(G) == G.input_size == 2, label="the sum has two variables and depends on both")
    return 4 if ec.count_pieces(G, [(0, 0), SYMMETRIC]) > 1 else 2


@ec.claim(
    "dahmen.remark-2.5.eq-2.8",
    r"The sum has a representation by parallelization with "
    r"$\mathfrak{N}(\hat{\mathbf{g}}) = \mathfrak{N}(\mathbf{g}) + \mathfrak{N}(\mathbf{g}')$",
    instances=[UNEQUAL_DEPTHS],
    scope="against every representation as sparse as the terms (s = 1), which includes each parallelization",
    hypotheses=LITERAL_COUNT,
    argument=COST_ARGUMENT,
    erratum="false",
    cause=SUM_COST,
    stands=STANDS,
)
def total(g: Chain, h: Chain) -> ec.claims.Comparison:
    G = build(g, 2)
    H = build(h, 2)
    ec.assume(max(ec.sparsity(G), ec.sparsity(H)) <= 1, label="both terms are 1-sparse")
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
    hypotheses=LITERAL_COUNT,
    mutant=DETOUR,
)
def total_corrected(g: Chain, h: Chain, detour: bool = False) -> Iterator[ec.claims.Comparison]:
    G = build(g, 2)
    H = build(h, 2)
    both = with_detour(ec.representations.add(G, H), detour)
    yield ec.equals(ec.complexity(both), ec.complexity(G) + ec.complexity(H) + padding_cost(G, H))
    yield ec.claims.holds(ec.identical(both, G + H, SYMMETRIC))
