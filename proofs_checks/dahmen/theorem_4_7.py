"""Theorem 4.7 and Remark 4.8: networks for the solution.

Section 3.1 takes the solution to vanish outside a bounded set, so the main claims keep x in a box.
"""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.closed_forms import HAT
from proofs_checks.dahmen.expansions import Expansion
from proofs_checks.dahmen.fields import clamp, field, wave
from proofs_checks.dahmen.networks import (
    ACCURACIES,
    GROWTH_SCOPE,
    PERIODIC_SCOPE,
    end_slope,
    error_floor,
    solution_bound,
)
from proofs_checks.dahmen.rates import INVERSION_SCOPE, accuracy, d_y, ell, exponents, inversion, size

Comparison = ec.claims.Comparison
POSITIVE = ec.claims.POSITIVE
PROBLEMS = {"a = y, f = tx": 1, "a = yx, f = yx": 1, "a = (y1 x2, y2 t), f = x1": 2}
SCOPE = "3 closed forms with m = 1 or 2, u₀ a hat, T̂ = 1, x in [−1, 1]ᵐ, " + GROWTH_SCOPE


def _beta(m: Expr | int, alpha: Expr | int) -> Expr:
    return sympy.Max(1, (m + sympy.S.One) / alpha)


def _order(m: Expr, data_cost: Expr, eta: Expr) -> Expr:
    """The exponent of 1/ε̃ in (6.117) with q ≃ 1/ε̃, for the given cost of the data and tolerance of their implants."""
    terms = [accuracy * data_cost * eta**-m * ell, accuracy * accuracy ** (m + 1) * ell**2]
    return sympy.Max(*(exponents(term, [accuracy])[0] for term in terms))


@ec.claim(
    "dahmen.theorem-4.7.exponents",
    r"With $q$ and $\eta$ of (6.121), the size (6.117) has the order $m + 1 + \beta$ in $1/\varepsilon$, and (4.20) "
    r"inverts (4.19).",
    m=POSITIVE,
    alpha=POSITIVE,
    scope=INVERSION_SCOPE,
    depends_on=["dahmen.lemma-6.1"],
    mutant={"shift": -1},
)
def algebraic_order(m: Expr, alpha: Expr, shift: int = 0) -> Iterator[Comparison]:
    yield ec.equals(_order(m, accuracy ** (1 / alpha), accuracy ** (-1 - 1 / alpha)), m + 1 + _beta(m + shift, alpha))
    order = sympy.Symbol("order", positive=True)
    yield ec.equals(*inversion((size / (d_y * ell**2)) ** (1 / order), d_y * accuracy**order * ell**2))


@ec.claim(
    "dahmen.theorem-4.7",
    r"On the bounded set where $u$ does not vanish, a network is within $\varepsilon$ of $u$ and has the size "
    r"$\lesssim Bd_y(e^{L\hat T}/\varepsilon)^{m+1+\beta}|\log_2(e^{L\hat T}/\varepsilon)|^2$, "
    r"$\beta = \max\{1, (m + 1)/\alpha\}$.",
    problem=list(PROBLEMS),
    eps=ACCURACIES,
    alpha=[1, 3],
    scope=SCOPE,
    depends_on=["dahmen.theorem-4.6.corrected", "dahmen.eq-3.23", "dahmen.eq-6.122", algebraic_order],
    mutant={"factor": Rational(1, 8)},
)
def solution(problem: str, eps: str, alpha: int, factor: Expr = 1) -> Comparison:
    m = PROBLEMS[problem]
    return solution_bound(problem, eps, factor * (m + 1 + _beta(m, alpha)))


@ec.claim(
    "dahmen.theorem-4.7.stability",
    r"The networks for $u$ have a Lipschitz constant $\lesssim \max\{1, \|u_0\|, \|f\|\}e^{L\hat T}$.",
    slope=[1, 2],
    heights=[(1, 0), (1, 8), (8, 1)],
    scope="a = y·clamp(slope·x), u₀ and f hats of the given heights, ε a quarter of the larger, all x in [−1, 1] at "
    "t = T̂ = 1 and y = −1, where the characteristics close in",
    depends_on=["dahmen.theorem-4.6.stability"],
    mutant=[{"share": Rational(1, 3)}, {"with_source": False}],
)
def stability(slope: int, heights: tuple[int, int], share: Expr = 1, with_source: bool = True) -> Comparison:
    expansion = Expansion([("1", clamp(f"{slope}*x1"))])
    initial, source = (f"{height}*{HAT}" for height in heights)
    problem = ec.transport.Problem(field=[expansion.text], initial=initial, source=source)
    network = ec.transport.solution(problem, Rational(max(heights), 4)).composition
    largest_norm = max(field(initial).norm, field(source).norm if with_source else 1)
    bound = largest_norm * sympy.exp(share * expansion.lipschitz)
    return ec.claims.up_to_constant(end_slope(network, 1, -1), bound, cap=1)


@ec.claim(
    "dahmen.theorem-4.7.unbounded-source",
    r"Under (4.17) alone, for each $\varepsilon > 0$ a ReLU network has "
    r"$\|u - \mathcal{N}_{u,\varepsilon}\|_{L_\infty(\Omega)} \le \varepsilon$.",
    instances=[{"source": wave("x"), "eps": "1/4"}],
    scope="a = y at y = 0, beyond the support of u₀; " + PERIODIC_SCOPE,
    erratum="missing hypothesis",
    stands="The support of f must be bounded too, as section 3.1 takes for granted; or x must stay in a bounded set.",
    corrected="dahmen.theorem-4.7",
)
def periodic_source(source: str, eps: str) -> Comparison:
    f = ec.factor(source, inputs=["t", "x"])
    ec.assume(ec.identical(f, f @ ec.affine([[1, 0], [0, 1]], [0, 2]), (0, 2)))
    return ec.at_most(error_floor([ec.integrate(f, [(0, 1), (x, x)]) for x in (1, 0)]), eps)


@ec.claim(
    "dahmen.remark-4.8.exponents",
    r"$\beta = 1$ for $\alpha \ge m + 1$, and for exponential $\gamma$ the size (6.117) has the order $m + 2$.",
    m=POSITIVE,
    alpha=POSITIVE,
    mutant={"least": 0},
)
def exponential_order(m: Expr, alpha: Expr, least: int = 1) -> Comparison:
    ec.assume(alpha >= m + least)
    return ec.equals([_beta(m, alpha), _order(m, ell, 1 / (accuracy * ell))], [1, m + 2])


@ec.claim(
    "dahmen.remark-4.8",
    r"For data of exponential order, and on the same bounded set, the size is "
    r"$\lesssim Bd_y(e^{L\hat T}/\varepsilon)^{m+2}|\log_2(e^{L\hat T}/\varepsilon)|^2$.",
    problem=list(PROBLEMS),
    eps=ACCURACIES,
    scope=SCOPE,
    depends_on=[solution, exponential_order],
    mutant={"factor": Rational(1, 8)},
)
def exponential_data(problem: str, eps: str, factor: Expr = 1) -> Comparison:
    return solution_bound(problem, eps, Rational(factor * (PROBLEMS[problem] + 2)))
