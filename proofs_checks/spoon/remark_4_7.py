"""Remark 4.7: any activation that approximates the hat well gives networks that approximate the elements."""

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.spoon.lemma_4_2 import HAT, UNIT

ec.claims.not_checkable(
    "spoon.remark-4.7",
    "The proof of Proposition 4.6 should carry over to every activation that approximates the hat efficiently",
    reason="The remark states an expectation, and names neither a class of activations nor a bound.",
    depends_on=["spoon.remark-4.7.hat-error", "spoon.proposition-4.6.network-rate"],
)


@ec.claim(
    "spoon.remark-4.7.hat-error",
    r"If $g(x) = 2\rho(x) - 4\rho(x - \frac12) + 2\rho(x - 1)$ is within $\delta$ of the hat, then with $g$ for each "
    r"of the $s$ hats of a layer, $F_a$ changes by at most $s\delta \sum_{i<k} (2m)^i$",
    activation=["Max(0, x, x/2 + 1/10**6)", "Max(0, x, x/2 + 1/100)", "Abs(x)/2", "Max(10*x, x)/9"],
    m=[3, 16],
    a=[[[2]], [[1, 3], [2, 3]], [[1], [3], [2]]],
    scope="one quantitative reading of the remark, for ReLUs with a cut corner, the absolute value and a leaky ReLU",
    depends_on=["spoon.proposition-4.6.hat-network"],
    mutant={"factor": Rational(99, 100)},
)
def hat_error(activation: str, m: int, a: list[list[int]], factor: Expr = 1) -> ec.claims.Comparison:
    rho = ec.factor(activation)
    g = 2 * rho - 4 * rho @ ec.affine([[1]], ["-1/2"]) + 2 * rho @ ec.affine([[1]], [-1])
    delta = ec.norm(g - ec.factor(HAT), (-100 * m, 100 * m), p="inf")
    layers = [sum((g @ ec.affine([[m]], [1 - j]) for j in support), 0 * g) for support in a]
    computed = ec.norm(ec.compose(*reversed(layers)) - ec.spoon.element(m, a), UNIT, p="inf")
    return ec.at_most(computed, factor * max(map(len, a)) * delta * sum((2 * m) ** i for i in range(len(a))))
