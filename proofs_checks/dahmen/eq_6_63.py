"""(6.63): the error of the pointwise approximation Z̃."""

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import AUTONOMOUS, field
from proofs_checks.dahmen.shared.flows import largest_error
from proofs_checks.dahmen.shared.schedules import approximation

Comparison = ec.claims.Comparison


@ec.claim(
    "dahmen.eq-6.63",
    r"\|z - \tilde Z_\varepsilon\|_{L_\infty(\Omega)} \le 2\varepsilon",
    a=AUTONOMOUS,
    horizon=[(1, "1"), (1, "1/20"), (3, "1")],
    scope="8 fields, pairs (K, ε), against the exact characteristics at 3 points",
    depends_on=["dahmen.eq-6.19", "dahmen.lemma-6.2.eq-6.21.corrected", "dahmen.lemma-6.5.eq-6.47.corrected"],
    mutant={"factor": Rational(1, 1000)},
)
def accuracy(a: str, horizon: tuple[int, str], factor: Expr = 2) -> Comparison:
    v, steps, eps = field(a), horizon[0], Rational(horizon[1])
    return ec.at_most(largest_error(v, approximation(v, eps, steps, steps * v.step), steps * v.step), factor * eps)
