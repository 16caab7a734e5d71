"""Theorem 4.1: the characteristics inherit compositional sparsity from the field."""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.remark_3_3 import chain, norm_bound
from proofs_checks.dahmen.shared.fields import AUTONOMOUS, WINDOW, clamp, field
from proofs_checks.dahmen.shared.flows import flow, largest_error
from proofs_checks.dahmen.shared.networks import achieved, slope
from proofs_checks.dahmen.shared.rates import INVERSION_SCOPE, A, C_a, T, accuracy, ell, inversion, log2, size
from proofs_checks.dahmen.shared.schedules import HALF, approximation

Comparison = ec.claims.Comparison


@ec.claim(
    "dahmen.theorem-4.1",
    r"\|z\|_{L_\infty(\hat I;\mathcal{A}^{\tilde\gamma,s})} \lesssim e^{\|a\|\hat T} "
    r"\quad \text{with the regularizer (2.17)}",
    instances=[{"c": 3}],
    scope="a = clamp(c·clamp(cx)) and γ(r) = r. Both sides are exponential in T̂, so their rates are compared, and a "
    "larger rate exceeds every constant",
    depends_on=["dahmen.remark-3.3.eq-3.17", "dahmen.remark-6.5", "dahmen.remark-6.6"],
    erratum="false",
    stands="The rates stand for x in a bounded set and with the full regularizer, which (2.18) takes for granted.",
)
def growth_rate(c: int) -> Comparison:
    """A function's Lipschitz constant is at most the square of (2.17), so ‖z‖ ≥ √Lip(z) for every growth function.

    The field is linear near its fixed point 0, so the slope of z there is exactly exponential in time.
    """
    g, a = chain([clamp(f"{c}*x")] * 2), field(clamp(f"{c * c}*x1"))
    ec.assume(ec.identical(g, a.function @ ec.affine([[0], [1], [0]]), WINDOW))
    x = Rational(1, c**2 * 3 ** (c**2))
    rate = sympy.log(flow(a, (x,), a.parameter(0), Rational(1))[0] / x)
    return ec.at_most(rate / 2, norm_bound(g, WINDOW, a.supremum, "printed", gamma=2))


@ec.claim(
    "dahmen.theorem-4.1.exponents",
    r"The growth functions (4.2) invert the costs (6.68) and (6.69), in every parameter.",
    alpha=ec.claims.POSITIVE,
    scope=INVERSION_SCOPE,
    depends_on=["dahmen.lemma-6.1"],
    mutant={"logarithms": 1},
)
def exponents(alpha: Expr, logarithms: int = 2) -> Iterator[Comparison]:
    power = alpha / (1 + alpha)
    growth = (size * C_a ** (1 / alpha) / (A * T)) ** power * ell**-power
    yield ec.equals(*inversion(growth, A * T * C_a ** (-1 / alpha) * ell * accuracy ** (1 / power)), label="algebraic")
    growth = alpha * size / (A * T) / ell**logarithms
    yield ec.equals(*inversion(growth, A * T * ell**2 * accuracy / alpha), label="exponential")


@ec.claim(
    "dahmen.theorem-4.1.corrected",
    r"With the full regularizer and $x$ in a bounded set, $z$ is within $2\varepsilon$ of a composition with a "
    r"Lipschitz constant $\lesssim e^{\|a\|\hat T}$ and the cost (6.69). This gives (4.1), and (4.3) with "
    r"$\lesssim$ in its constraint on the norm.",
    a=AUTONOMOUS[2::2],
    horizon=[(1, "1/2"), (1, "1/10"), (2, "1/2")],
    scope="3 fields, pairs (K, ε), exponential γ with α = 1, x in [−1, 1]; an affine component costs 1",
    depends_on=["dahmen.remark-3.3.eq-3.17.corrected", "dahmen.remark-6.5.corrected", "dahmen.remark-6.6", exponents],
    mutant={"order": 0},
)
def corrected(a: str, horizon: tuple[int, str], order: int = 1) -> Comparison:
    v, steps, eps = field(a), horizon[0], Rational(horizon[1])
    end, growth = steps * v.step, sympy.exp(steps * HALF)
    g = approximation(v, eps, steps, end)
    achieved(ec.at_most(largest_error(v, g, end), 2 * eps, label="error"))
    achieved(ec.at_most(slope(v, g), 2 * growth, label="slope"))
    cost = v.speed * end * log2(2 * growth / eps) ** 2 * (growth / eps) ** order
    return ec.claims.up_to_constant(ec.complexity(g, count="paper"), cost, cap=250)
