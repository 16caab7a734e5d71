"""Remark 2.7: compositional norms of sums and compositions."""

from collections.abc import Iterator
from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.eq_2_13 import (
    ALMOST,
    KINDS,
    SUM_ARGUMENT,
    SUM_STANDS,
    TWO_IDENTITIES,
    sum_against_greatest,
    two_regularizers,
)
from proofs_checks.dahmen.remark_2_5 import padding_cost
from proofs_checks.dahmen.shared.chains import (
    DETOUR,
    DOUBLE,
    IDENTITY,
    SCOPE,
    SMALL_BOX,
    SYMMETRIC,
    TWICE_DOUBLE,
    Chain,
    build,
    chains,
    with_detour,
)
from proofs_checks.dahmen.shared.errata import SUM_REGULARIZER
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER, LITERAL_COUNT, ON_BOXES

INFIMA = "Any representations on the right give one on the left that meets the bound, so it holds for the infima."


@ec.claim(
    "dahmen.remark-2.7.eq-2.15",
    r"|||G + \tilde G|||_{N + \tilde N, s} \le \max\{|||G|||_{N,s}, |||\tilde G|||_{\tilde N,s}\}",
    instances=[TWO_IDENTITIES],
    scope="on [−1, 1]",
    argument=SUM_ARGUMENT,
    depends_on=["dahmen.eq-2.9", "dahmen.eq-2.13.sum"],
    erratum="false",
    cause=SUM_REGULARIZER,
    stands=SUM_STANDS,
)
def norm_of_sum(g: Chain, h: Chain) -> ec.claims.Comparison:
    return sum_against_greatest(g, h)


@ec.claim(
    "dahmen.remark-2.7.eq-2.15.corrected",
    r"$|||G + \tilde G|||_{M,s} \le |||G|||_{N,s} + |||\tilde G|||_{\tilde N,s}$ "
    r"for $M = N + \tilde N + d_n (|n - \tilde n| + 2)$",
    g=chains(2),
    h=chains(2),
    instances=[TWO_IDENTITIES],
    examples=10,
    scope=f"{SCOPE}; two inputs",
    hypotheses=[FULL_REGULARIZER, LITERAL_COUNT, ON_BOXES],
    argument=INFIMA,
    depends_on=["dahmen.eq-2.9.corrected", "dahmen.eq-2.13.sum.corrected"],
    mutant=[{"share": ALMOST}, DETOUR],
)
def norm_of_sum_corrected(
    g: Chain, h: Chain, share: Fraction = Fraction(1), detour: bool = False
) -> Iterator[ec.claims.Comparison]:
    G = build(g, 2)
    H = build(h, 2)
    both = with_detour(ec.representations.add(G, H), detour)
    yield ec.at_most(ec.regularizer(both, SYMMETRIC), share * sum(ec.regularizer(F, SYMMETRIC).value for F in (G, H)))
    yield ec.at_most(ec.complexity(both), ec.complexity(G) + ec.complexity(H) + padding_cost(G, H))
    yield ec.claims.holds(ec.identical(both, G + H, SYMMETRIC))


def rescaled_composition(G: ec.Composition, H: ec.Composition, scale: sympy.Expr) -> ec.Composition:
    """H∘G with the values of every factor of G multiplied by the scale, which the next factor undoes as in (2.5)."""
    inner = ec.representations.depth(G)
    factors = []
    for j, factor in enumerate([*G.layered(), *H.layered()]):
        if 0 < j <= inner:
            factor = factor @ ec.affine(sympy.eye(factor.input_size) / scale)
        factors.append(ec.representations.fuse(factor * scale if j < inner else factor))
    return ec.compose(*reversed(factors))


@ec.claim(
    "dahmen.remark-2.7.eq-2.16",
    r"$|||G_2 \circ G_1|||_{N_1 + N_2, s} \le \max\{|||G_1|||, |||G_2|||, |||G_1||| \cdot |||G_2|||\}$, "
    r"with (2.17) too: the values inside $G_1$ are rescaled by $\mathcal{R}(\mathbf{g}_2)$",
    g=chains(),
    h=chains(),
    kind=KINDS,
    instances=[{"g": g, "h": TWICE_DOUBLE, "kind": "printed"} for g in (IDENTITY, DOUBLE, TWICE_DOUBLE)],
    examples=20,
    scope=SCOPE,
    hypotheses=[LITERAL_COUNT, ON_BOXES],
    argument=INFIMA,
    depends_on=["dahmen.eq-2.10", "dahmen.eq-2.13.composition"],
    mutant={"rescale": False},
)
def norm_of_composition(g: Chain, h: Chain, kind: str, rescale: bool = True) -> Iterator[ec.claims.Comparison]:
    G = build(g)
    H = build(h)
    inner, outer = two_regularizers(G, H, kind)
    both = rescaled_composition(G, H, outer if rescale else sympy.S.One)
    yield ec.at_most(ec.regularizer(both, SMALL_BOX, kind), max(inner, outer, inner * outer))
    yield ec.at_most(ec.complexity(both), ec.complexity(G) + ec.complexity(H))
    yield ec.at_most(ec.sparsity(both), max(1, ec.sparsity(G), ec.sparsity(H)))
    yield ec.claims.holds(ec.identical(both, H @ G, SMALL_BOX))
