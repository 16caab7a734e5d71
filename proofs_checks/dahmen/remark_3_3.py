"""Remark 3.3: the norm ‖a‖ bounds the field's supremum and its Lipschitz constant."""

from collections.abc import Sequence

from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared.errata import REGULARIZER_INDEX
from proofs_checks.dahmen.shared.fields import WINDOW, Field, clamp, selection, wave
from proofs_checks.dahmen.shared.hypotheses import FULL_REGULARIZER, ON_BOXES, PRINTED_REGULARIZER

TWO_CLAMPS = [clamp("2*x")] * 2


def chain(factors: Sequence[str]) -> ec.Composition:
    """The given factors, innermost first, and the linear last factor that the paper asks for."""
    return ec.compose(ec.affine([[1]]), *map(ec.factor, reversed(factors)))


def norm_bound(g: ec.Composition, box: object, supremum: Expr, kind: str, gamma: Expr | int = 1) -> Expr:
    """An upper bound on the norm (2.23) of g, for a growth function that is at most `gamma` below the cost of g.

    From that cost on, g approximates itself. Below it, 0 does, and its regularizer is 1.
    """
    return supremum + max(ec.regularizer(g, box, kind).upper, gamma * supremum + 1)


@ec.claim(
    "dahmen.remark-3.3.eq-3.17",
    r"A, L \le \|a\|_{L_\infty(0,\hat T;\mathcal{A}^{\gamma,s})} \quad \text{with the regularizer (2.17)}",
    instances=[{"factors": TWO_CLAMPS}],
    scope="γ(r) = r/2",
    hypotheses=[PRINTED_REGULARIZER, "A and L are the least constants of (3.3)"],
    argument="The field approximates itself from its own cost on, and 0 does below it. That bounds ‖a‖ from above.",
    depends_on=["dahmen.eq-2.18"],
    erratum="false",
    cause=REGULARIZER_INDEX,
    stands="With the Lipschitz constant of the whole composition added to (2.17) it holds, and so does what uses it.",
)
def constants_below_norm(factors: Sequence[str]) -> ec.claims.Comparison:
    a = chain(factors)
    # The later factors see only the values of the first, so the window then stands for ℝ.
    first = Field(a.layered()[0] @ selection(3, [1]))
    ec.assume(first.repeats_beyond_window, label="the first factor is constant or periodic for large |x|")
    supremum = ec.norm(a, WINDOW, p="inf")
    return ec.at_most([supremum, ec.lipschitz(a, WINDOW)], norm_bound(a, WINDOW, supremum, "printed"))


@ec.claim(
    "dahmen.remark-3.3.eq-3.17.corrected",
    r"$A, L \le \mathcal{R}(\mathbf{g})$ for every representation $\mathbf{g}$ of the field.",
    factors=[
        TWO_CLAMPS,
        [clamp("4*x")] * 2,
        [clamp("x/2")] * 3,
        [clamp("3*x"), wave("5*x"), "4*x - 2"],
        [f"8*{clamp('x')}", "x/8"],
    ],
    scope="5 representations of depth 3 and 4",
    hypotheses=[FULL_REGULARIZER, ON_BOXES],
    argument="‖a‖ bounds the regularizers of a sequence that tends to a, so (3.17) follows.",
    depends_on=["dahmen.eq-2.18.corrected"],
    mutant={"kind": "printed"},
)
def constants_below_regularizer(factors: Sequence[str], kind: str = "full") -> ec.claims.Comparison:
    a = chain(factors)
    return ec.at_most([ec.norm(a, WINDOW, p="inf"), ec.lipschitz(a, WINDOW)], ec.regularizer(a, WINDOW, kind))
