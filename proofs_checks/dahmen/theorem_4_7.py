"""Theorem 4.7: networks for the solution.

Section 3.1 takes the solution to vanish outside a bounded set, so the main claims keep x in a box.
"""

from collections.abc import Iterator

import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.closed_forms import HAT
from proofs_checks.dahmen.shared.expansions import Expansion
from proofs_checks.dahmen.shared.fields import clamp, field, wave
from proofs_checks.dahmen.shared.networks import (
    ACCURACIES,
    GROWTH_SCOPE,
    PERIODIC_SCOPE,
    end_slope,
    error_floor,
    solution_bound,
)
from proofs_checks.dahmen.shared.rates import INVERSION_SCOPE, accuracy, d_y, ell, exponents, inversion, size

Comparison = ec.claims.Comparison
POSITIVE = ec.claims.POSITIVE
PROBLEMS = {"a = y, f = tx": 1, "a = yx, f = yx": 1, "a = (y1 x2, y2 t), f = x1": 2}
SCOPE = "3 closed forms with m = 1 or 2, u₀ a hat, T̂ = 1, x in [−1, 1]ᵐ, " + GROWTH_SCOPE


def beta(m: Expr | int, alpha: Expr | int) -> Expr:
    return sympy.Max(1, (m + sympy.S.One) / alpha)


def size_order(m: Expr, data_cost: Expr, eta: Expr) -> Expr:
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
    computed = size_order(m, accuracy ** (1 / alpha), accuracy ** (-1 - 1 / alpha))
    yield ec.equals(computed, m + 1 + beta(m + shift, alpha))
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
    return solution_bound(problem, eps, factor * (m + 1 + beta(m, alpha)))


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
