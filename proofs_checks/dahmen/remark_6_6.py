"""Remark 6.6: the rate of the pointwise approximation Z̃ of (6.63)."""

import sympy
from sympy import Rational

import exactcomp as ec
from proofs_checks.dahmen.eq_6_63 import accuracy
from proofs_checks.dahmen.shared.fields import AUTONOMOUS, CLAMP, DRIFT, field
from proofs_checks.dahmen.shared.flows import largest_error
from proofs_checks.dahmen.shared.networks import achieved
from proofs_checks.dahmen.shared.rates import log2
from proofs_checks.dahmen.shared.schedules import HALF, approximation

Comparison = ec.claims.Comparison


@ec.claim(
    "dahmen.remark-6.6",
    r"$\|z - \tilde Z_N\|_{L_\infty(\Omega)} \lesssim e^{\|a\|\hat T}/\tilde\gamma(N)$, with $\tilde\gamma$ of (4.2).",
    a=[DRIFT, CLAMP, AUTONOMOUS[-2]],
    eps=["1", "1/5", "1/40"],
    scope="3 fields, one macro step, exponential γ with α = 1; N counts an affine component as 1, and the error is 2ε",
    depends_on=[accuracy, "dahmen.remark-6.1.corrected", "dahmen.lemma-6.1", "dahmen.remark-6.4.corrected"],
    mutant={"order": 2},
)
def rate(a: str, eps: str, order: int = 1) -> Comparison:
    v = field(a)
    g = approximation(v, Rational(eps), 1, v.step)
    achieved(ec.at_most(largest_error(v, g, v.step), 2 * Rational(eps), label="error"))
    scaled = ec.complexity(g, count="paper") / (v.speed * v.step)
    return ec.claims.up_to_constant(2 * Rational(eps), sympy.exp(HALF) * log2(scaled) ** 2 / scaled**order, cap=10)
