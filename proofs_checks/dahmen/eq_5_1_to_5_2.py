"""Section 5: the solution manifolds (5.1), and the bounds on their widths (5.2) that the networks give."""

from collections.abc import Iterator
from functools import cache

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.expansions import TWO_TERMS, AffineField, Terms
from proofs_checks.dahmen.shared.fields import CLAMP, selection
from proofs_checks.dahmen.shared.flows import flow
from proofs_checks.dahmen.shared.hypotheses import AFFINE_FIELD, BOUNDED, FULL_REGULARIZER
from proofs_checks.dahmen.shared.rates import reaches

APART = Rational(1, 10**9)

ec.claims.not_checkable(
    "dahmen.eq-5.1",
    r"The solution manifolds (5.1) lie in bounded balls of $L_\infty(\hat I;\mathcal{A}^{\tilde\gamma,s})$",
    reason="It restates that the bounds of section 4 depend only on the norms of the data, for infinitely many data.",
    hypotheses=[BOUNDED, FULL_REGULARIZER],
    depends_on=["dahmen.theorem-4.1", "dahmen.theorem-4.7"],
)

ec.claims.not_checkable(
    "dahmen.eq-5.2.all-fields",
    r"The encoder is continuous in $a$ too, so the widths of $\mathcal{M}(\mathfrak{A},\mathcal{Y})$ are bounded",
    reason="Continuity on an infinite set of fields has no finite instance, and the paper postpones the details. It "
    "leaves the sets with varying u₀ and f open.",
    hypotheses=[*AFFINE_FIELD, BOUNDED],
    depends_on=["dahmen.eq-5.2", "dahmen.proposition-2.2.lipschitz"],
)


@cache
def _network(field: str, eps: Expr) -> ec.Composition:
    return ec.transport.characteristics(ec.transport.Problem([field]), eps).composition


@ec.claim(
    "dahmen.eq-5.2",
    r"For a fixed field, let $E(y)$ be the weights of $\mathcal{N}_\varepsilon(\cdot,\cdot;y)$, and $D$ the function "
    r"that weights define. Then $D(E(y))$ is within $\varepsilon$ of $z(\cdot,\cdot;y)$, and has a Lipschitz constant "
    r"in $y$ of at most $e^{L\hat T}$ for every $\varepsilon$.",
    terms=[[("1", CLAMP)], TWO_TERMS],
    eps=["1/10", "1/100", "1/1000"],
    scope="2 fields and the networks of ec.transport, against exact characteristics at t = T̂ = 1, 2 points and 2 "
    "pairs of parameters",
    hypotheses=[*AFFINE_FIELD, BOUNDED, "the encoder is given y, as in section 5"],
    argument="The parameter enters as biases, and a network is continuous in its weights. So the pair is admissible "
    "in (5.2), and the width of 𝓜(a, 𝒴) is at most ε for the size (4.15). The infimum itself is not computed.",
    depends_on=["dahmen.theorem-4.6", "dahmen.eq-6.108"],
    mutant=[{"rounded": True}, {"finest": Rational(1, 10)}],
)
def encoder_and_decoder(
    terms: Terms, eps: str, rounded: bool = False, finest: Expr = 0
) -> Iterator[ec.claims.Comparison]:
    expansion = AffineField(terms)
    a = expansion.field
    tolerance = Rational(eps)
    network = _network(expansion.text, max(tolerance, finest))

    def decoded(y: Expr) -> ec.Composition:
        # Rounding keeps the accuracy and loses the continuity.
        code = sympy.floor(100 * y / tolerance) * tolerance / 100 if rounded else y
        return network @ selection(2, [0, 1, *a.parameter(code)])

    for x, y in [(Rational(1, 4), Rational(1)), (Rational(-9, 10), Rational(-1, 2))]:
        value = decoded(y)(1, x)
        (exact,) = flow(a, (x,), a.parameter(y), Rational(1))
        yield reaches(abs(ec.claims.ball(value - exact)), tolerance)
        yield reaches(abs(value - decoded(y - APART)(1, x)) / APART, sympy.exp(expansion.lipschitz), "slope in y")
