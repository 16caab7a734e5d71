"""(2.13): the regularizers of sums and compositions."""

from collections.abc import Iterator
from fractions import Fraction

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import (
    DETOUR,
    IDENTITY,
    SCOPE,
    SMALL_BOX,
    SYMMETRIC,
    TWICE_DOUBLE,
    Chain,
    any_regularizer,
    build,
    chains,
    with_detour,
)
from proofs_checks.dahmen.shared.errata import REGULARIZER_INDEX, SUM_REGULARIZER
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER, ON_BOXES, PRINTED_REGULARIZER

KINDS = ["printed", "full"]
TWO_IDENTITIES = {"g": IDENTITY, "h": IDENTITY}
ALMOST = Fraction(99, 100)
SUM_STANDS = "Remark 2.13 and the stability bound of Theorem 4.7 stand with the repair, which changes only a constant."
SUM_ARGUMENT = "The last factor of every representation takes all the values of the sum, so 𝓡 is at least its supremum."


def sum_against_greatest(g: Chain, h: Chain) -> ec.claims.Comparison:
    G = build(g)
    H = build(h)
    claimed = max(ec.regularizer(F, SYMMETRIC, "printed").value for F in (G, H))
    return ec.at_most(any_regularizer(G + H, SYMMETRIC), claimed)


@ec.claim(
    "dahmen.eq-2.13.sum",
    r"The representation of a sum has $\mathcal{R} \le \max\{\mathcal{R}(\mathbf{g}), \mathcal{R}(\mathbf{g}')\}$",
    instances=[TWO_IDENTITIES],
    scope="on [−1, 1]",
    argument=SUM_ARGUMENT,
    erratum="false",
    cause=SUM_REGULARIZER,
    stands=SUM_STANDS,
)
def regularizer_of_sum(g: Chain, h: Chain) -> ec.claims.Comparison:
    return sum_against_greatest(g, h)


@ec.claim(
    "dahmen.eq-2.13.sum.corrected",
    r"The representation of a sum has $\mathcal{R} \le \mathcal{R}(\mathbf{g}) + \mathcal{R}(\mathbf{g}')$; "
    r"the greater of the two bounds that of the pair $(G, G')$",
    g=chains(),
    h=chains(),
    kind=KINDS,
    instances=[TWO_IDENTITIES | {"kind": "full"}],
    examples=20,
    scope=SCOPE,
    hypotheses=ON_BOXES,
    mutant=[{"share": ALMOST}, DETOUR],
)
def regularizer_of_sum_corrected(
    g: Chain, h: Chain, kind: str, share: Fraction = Fraction(1), detour: bool = False
) -> Iterator[ec.claims.Comparison]:
    G = build(g)
    H = build(h)
    parts = [ec.regularizer(F, SYMMETRIC, kind).value for F in (G, H)]
    both = with_detour(ec.representations.add(G, H), detour)
    yield ec.at_most(ec.regularizer(both, SYMMETRIC, kind), share * sum(parts), label="sum")
    yield ec.claims.holds(ec.identical(both, G + H, SYMMETRIC))
    yield ec.at_most(ec.regularizer(ec.representations.parallel(G, H), SYMMETRIC, kind), max(parts), label="pair")


def two_regularizers(G: ec.Composition, H: ec.Composition, kind: str) -> tuple[sympy.Expr, sympy.Expr]:
    """That of G, and that of H on the box that holds the values of G's last factor."""
    table = ec.factor_table(G, SMALL_BOX)
    return table.regularizer(kind).value, ec.regularizer(H, table[-1].range, kind).value


def concatenation(g: Chain, h: Chain, kind: str, share: Fraction, detour: bool = False) -> ec.claims.Comparison:
    G = build(g)
    H = build(h)
    inner, outer = two_regularizers(G, H, kind)
    computed = ec.regularizer(with_detour(ec.representations.compose(H, G), detour), SMALL_BOX, kind)
    return ec.at_most(computed, share * max(inner, outer, inner * outer))


@ec.claim(
    "dahmen.eq-2.13.composition",
    r"With (2.17): $\mathcal{R}(\mathbf{g}' | \mathbf{g}) \le "
    r"\max\{\mathcal{R}(\mathbf{g}), \mathcal{R}(\mathbf{g}'), "
    r"\mathcal{R}(\mathbf{g}) \mathcal{R}(\mathbf{g}')\}$",
    instances=[{"g": IDENTITY, "h": TWICE_DOUBLE}],
    scope="on [−1/4, 1/4]",
    hypotheses=[PRINTED_REGULARIZER, ON_BOXES],
    erratum="false",
    cause=REGULARIZER_INDEX,
    stands="(2.16) stands, by a rescaled representation. All else stands with the full regularizer.",
)
def regularizer_of_composition(g: Chain, h: Chain) -> ec.claims.Comparison:
    return concatenation(g, h, "printed", Fraction(1))


@ec.claim(
    "dahmen.eq-2.13.composition.corrected",
    r"The bound holds for the full regularizer, which also counts $L_{[n,1]}$",
    g=chains(),
    h=chains(),
    instances=[{"g": IDENTITY, "h": TWICE_DOUBLE}],
    examples=25,
    scope=SCOPE,
    hypotheses=[FULL_REGULARIZER, ON_BOXES],
    mutant=[{"share": ALMOST}, DETOUR],
)
def regularizer_of_composition_corrected(
    g: Chain, h: Chain, share: Fraction = Fraction(1), detour: bool = False
) -> ec.claims.Comparison:
    return concatenation(g, h, "full", share, detour)
