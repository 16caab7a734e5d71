"""(2.9) and (2.10): the classes ℭ under sums and compositions."""

from collections.abc import Iterator

import sympy

import exactcomp as ec
from proofs_checks.dahmen.remark_2_5 import COST_ARGUMENT, STANDS, TERMS, UNEQUAL_DEPTHS, least_sparse_cost
from proofs_checks.dahmen.shared.chains import DETOUR, SCOPE, SYMMETRIC, Chain, build, chains, with_detour
from proofs_checks.dahmen.shared.errata import SUM_COST
from proofs_checks.dahmen.shared.hypotheses import LITERAL_COUNT


@ec.claim(
    "dahmen.eq-2.9",
    r"\mathfrak{C}_{N,s} + \mathfrak{C}_{N',s} \subset \mathfrak{C}_{N+N',s}",
    instances=[UNEQUAL_DEPTHS],
    scope="s = 1",
    hypotheses=LITERAL_COUNT,
    argument=COST_ARGUMENT,
    depends_on=["dahmen.remark-2.5.eq-2.8"],
    erratum="false",
    cause=SUM_COST,
    stands=STANDS,
)
def sums_of_classes(g: Chain, h: Chain) -> ec.claims.Comparison:
    G = build(g, 2)
    H = build(h, 2)
    ec.assume(max(ec.sparsity(G), ec.sparsity(H)) <= 1, label="both terms are 1-sparse")
    return ec.at_most(ec.Bounds(least_sparse_cost(G + H), sympy.oo), ec.complexity(G) + ec.complexity(H))


@ec.claim(
    "dahmen.eq-2.9.corrected",
    r"For $s \ge 1$ and $d'$ outputs: $\mathfrak{C}_{N,s} + \mathfrak{C}_{N',s} \subset \mathfrak{C}_{M,s}$ "
    r"with $M = N + N' + d' (\max\{N, N'\} + 1)$",
    g=TERMS,
    h=TERMS,
    instances=[UNEQUAL_DEPTHS],
    examples=30,
    scope=SCOPE,
    hypotheses=LITERAL_COUNT,
    depends_on=["dahmen.remark-2.5.eq-2.8.corrected"],
    mutant=[{"less": 1}, DETOUR],
)
def sums_of_classes_corrected(
    g: Chain, h: Chain, less: int = 0, detour: bool = False
) -> Iterator[ec.claims.Comparison]:
    G = build(g, 2)
    H = build(h, 2)
    both = with_detour(ec.representations.add(G, H), detour)
    costs = [ec.complexity(G), ec.complexity(H)]
    yield ec.at_most(ec.complexity(both), sum(costs) + G.output_size * (max(costs) + 1) - less)
    yield ec.at_most(ec.sparsity(both), max(1, ec.sparsity(G), ec.sparsity(H)))
    yield ec.claims.holds(ec.identical(both, G + H, SYMMETRIC))


@ec.claim(
    "dahmen.eq-2.10",
    r"For $s \ge 1$: $G \in \mathfrak{C}_{N,s}$ and $\tilde G \in \mathfrak{C}_{N',s}$ give "
    r"$\tilde G \circ G \in \mathfrak{C}_{N+N',s}$",
    g=chains(1, 2),
    h=chains(2),
    examples=25,
    scope=SCOPE,
    hypotheses=LITERAL_COUNT,
    depends_on=["dahmen.remark-2.5.eq-2.7"],
    mutant=[{"less": 1}, DETOUR],
)
def compositions_of_classes(g: Chain, h: Chain, less: int = 0, detour: bool = False) -> Iterator[ec.claims.Comparison]:
    G = build(g)
    H = build(h, 2)
    both = with_detour(ec.representations.compose(H, G), detour)
    yield ec.at_most(ec.complexity(both), ec.complexity(G) + ec.complexity(H) - less)
    yield ec.at_most(ec.sparsity(both), max(1, ec.sparsity(G), ec.sparsity(H)))
    yield ec.claims.holds(ec.identical(both, H @ G, SYMMETRIC))
