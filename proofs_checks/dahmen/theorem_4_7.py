"""Theorem 4.7: networks for the solution.

Section 3.1 takes the solution to vanish outside a bounded set, so the main claims keep x in a box.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy
from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen import theorem_4_6
from proofs_checks.dahmen.shared import sweeps
from proofs_checks.dahmen.shared.closed_forms import HAT
from proofs_checks.dahmen.shared.errata import BOUNDED_DOMAIN
from proofs_checks.dahmen.shared.expansions import AffineField
from proofs_checks.dahmen.shared.fields import clamp, field, wave
from proofs_checks.dahmen.shared.networks import (
    FAR_OUT_ARGUMENT,
    PERIODIC_SCOPE,
    assume_periodic,
    end_slope,
    error_floor,
)
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, log2, reaches
from proofs_checks.dahmen.shared.series import Setting, TailDecay, algebraic, reference
from proofs_checks.dahmen.shared.sweeps import SOUND, Flaw
from proofs_checks.dahmen.theorem_4_6 import amplification

Comparison = ec.claims.Comparison
HIGH_ORDER = Setting(eps=Rational(1, 20), data_growth=algebraic(4, 4))
BUILT = {
    "ε, α = 4, rough terms": sweeps.in_accuracy(replace(HIGH_ORDER, profile="rough")),
    **sweeps.in_problem(replace(HIGH_ORDER, profile="clamp"), horizons=(1, 2, 3)),
    "ε, α = 4, m = 2": sweeps.in_accuracy(replace(HIGH_ORDER, m=2)),
    "ε, α = 3/2": sweeps.in_accuracy(replace(HIGH_ORDER, data_growth=algebraic(Rational(3, 2), 64))),
}
# The count has a factor T̂ᵏe^(−LT̂), which rises until T̂ is about 3.
COUNTED = sweeps.far_out(HIGH_ORDER, horizons=(4, 16, 64)) | {
    f"ε, α = {alpha}": sweeps.in_accuracy(replace(HIGH_ORDER, data_growth=algebraic(alpha)), sweeps.SIXTY_DECADES)
    for alpha in (Rational(1, 2), 1, 2)
}
HYPOTHESES = [
    "$u_0$ and $f$ have bounded supports, as section 3.1 takes for granted, and the constant may depend on them",
    r"the Lipschitz constant of $f$ in $t$ is at most $\|f\|$, as (6.120) assumes",
    sweeps.STANDING,
    r"$\varepsilon \le 1$",
]


def _data_growth(setting: Setting) -> TailDecay:
    assert setting.data_growth is not None
    return setting.data_growth


def _order(setting: Setting) -> Expr:
    """m + 1 + β, where β is 1 for an exponential γ."""
    growth = _data_growth(setting)
    return setting.m + 1 + max(Rational(1), (setting.m + 1) / growth.alpha if growth.is_algebraic else 0)


def size_rate(setting: Setting) -> Expr:
    """The right side of (4.19), without B."""
    scaled = amplification(setting) / setting.eps
    return setting.d_y * scaled ** _order(setting) * log2(scaled) ** 2


def _convergence_rate(setting: Setting, size: Expr) -> Expr:
    """The right side of (4.20), without B."""
    return amplification(setting) * (setting.d_y * log2(size) ** 2 / size) ** (1 / _order(setting))


BOUNDS = [sweeps.size_bound(size_rate), sweeps.error_bound(_convergence_rate)]


@ec.claim(
    "dahmen.theorem-4.7",
    r"If $a$ is affine in $y$ and the data have the algebraic order $\alpha$, a network is within $\varepsilon$ of $u$ "
    r"and has the size $\lesssim Bd_y(e^{L\hat T}/\varepsilon)^{m+1+\beta}|\log_2(e^{L\hat T}/\varepsilon)|^2$, "
    r"$\beta = \max\{1, (m + 1)/\alpha\}$. In terms of the size, that is the rate (4.20).",
    main_result="Networks for the solution",
    hypotheses=HYPOTHESES,
    argument=r"The proof has two gaps that refute no line. It follows characteristics back from a variable time, and "
    r"Theorem 4.6 follows them forward from 0; the part .backward-characteristics gives such a network of the same "
    r"size. And the set on which $u$ does not vanish grows with $\hat T$, which adds a power of $1 + A\hat T$ to the "
    r"count. The spare factor $e^{-L\hat T\beta}$ before (6.123) absorbs it, as it does the powers of $\hat T$ there.",
    sweep=list(BUILT),
    scope="u₀ and f infinite series, x in [−1, 1]ᵐ; ε from 1/2 to 1/2000, d_y ≤ 64, m ≤ 3, T̂ ≤ 3, A ≤ 64. "
    + sweeps.BUILT_SCOPE,
    depends_on=[
        "dahmen.theorem-4.6",
        "dahmen.eq-3.23",
        "dahmen.eq-6.122",
        "dahmen.eq-6.122.quadrature",
        "dahmen.theorem-4.7.backward-characteristics",
        "dahmen.theorem-4.7.count",
        "dahmen.theorem-4.7.stability",
    ],
    mutant=sweeps.MUTANTS,
)
def solution(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    for bound in BOUNDS:
        yield from sweeps.built(BUILT[sweep], bound, flaw)


def paper_size(setting: Setting) -> Expr:
    """(6.117) for data of norm 1, with q and η of (6.121) and the weights that the proof of Theorem 4.6 counts."""
    eps = setting.eps / (7 * setting.horizon)
    cost = _data_growth(setting).inverse(1 / eps)
    implants = cost * (cost / eps) ** setting.m * log2(cost / eps)
    return (1 + setting.horizon / (2 * eps)) * (implants + theorem_4_6.paper_size(replace(setting, eps=eps)))


@ec.claim(
    "dahmen.theorem-4.7.count",
    r"With $q$ and $\eta$ of (6.121), the size (6.117) meets (4.19) and (4.20).",
    sweep=list(COUNTED),
    scope=sweeps.COUNTED_SCOPE,
    depends_on=["dahmen.theorem-4.6.count", "dahmen.lemma-6.1"],
    mutant=sweeps.SIZE_MUTANTS,
)
def count(sweep: str, flaw: Flaw = SOUND) -> Iterator[Comparison]:
    for bound in BOUNDS:
        yield from sweeps.counted(COUNTED[sweep], paper_size, bound, flaw)


@ec.claim(
    "dahmen.theorem-4.7.backward-characteristics",
    r"One network of the size (4.15) is within $\varepsilon$ of the foot of the characteristic through $x$ at time "
    r"$t$, for all $t \le \hat T$. The proof takes it from Theorem 4.6, whose characteristics all start at time 0.",
    hypotheses=theorem_4_6.HYPOTHESES,
    argument=r"Cross the cells in reverse order, each for the time $\rho_i(t)$. That is the scheme of Theorem 4.6 for "
    r"the field $-\chi_{s \le t}\,a(s,\cdot)$ in reversed time, which has the same $A$ and $L$. It uses the same "
    r"implants, as $t$ enters only through the $\rho_i$, and its nodes are the points at which (3.23) reads $f$.",
    m=[1, 2],
    scope="rough coefficients that depend on t, ε from 1/2 to 1/2000. The network must undo an integrator's forward "
    f"characteristics at {sweeps.POINTS} points, in floats; {GROWTH_SCOPE}",
    depends_on=["dahmen.theorem-4.6"],
    mutant=[{"forward": True}, {"flaw": sweeps.WORSE_ORDER}, {"flaw": sweeps.NOT_CONVERGENT}],
)
def backward_characteristics(m: int, flaw: Flaw = SOUND, forward: bool = False) -> Iterator[Comparison]:
    """The first coordinate of the foot is the solution for u₀ = x₁. The mutant runs forward in the field −a."""
    sizes = {}
    for eps, setting in sweeps.in_accuracy(replace(theorem_4_6.ROUGH, m=m)).settings.items():
        problem = setting.problem()
        starts = ec.transport.sample(problem, sweeps.POINTS, rng=0)
        ends = starts.copy()
        ends[:, 1 : 1 + m] = reference(setting, starts)
        build = ec.transport.characteristics if forward else ec.transport.solution
        reached = ec.transport.Problem(-problem.field if forward else problem.field, initial="x1", box=(-2, 2))
        network = build(reached, flaw.built_for(setting.eps))
        error = np.abs(network.composition.evaluate(ends)[:, 0] - starts[:, 1]).max()
        yield reaches(Rational(error), setting.eps, f"error at ε = {eps}")
        sizes[eps] = network.weights * flaw.factor(setting), theorem_4_6.size_rate(setting)
    yield from bounded_growth("ε", sizes)


@ec.claim(
    "dahmen.theorem-4.7.stability",
    r"The networks for $u$ have Lipschitz constants in $x$ that are $\lesssim \max\{1, \|u_0\|, \|f\|\}e^{L\hat T}$.",
    hypotheses=[
        *HYPOTHESES,
        r"the networks for $u_0$ and $f$ have norms $\lesssim \max\{1, \|u_0\|, \|f\|\}$, as the proof takes them to; "
        "for deep approximants (2.31) gives that only with the weak regularizer",
    ],
    argument=r"The proof cites (2.15) for the sum over the cells. Its weights $\rho_i$ add up to at most $\hat T$, so "
    r"the sum costs a factor $1 + \hat T$. That is absorbed, as characteristics part only like $e^{(L - A)t}$.",
    sweep=["λ", "u₀", "f"],
    scope="a = y·clamp(λx), u₀ and f hats of growing heights, ε a quarter of the larger, exactly for all x in [−1, 1] "
    f"at t = T̂ = 1 and y = −1, where the characteristics close in; {GROWTH_SCOPE}",
    depends_on=["dahmen.theorem-4.6.stability", "dahmen.remark-2.7.eq-2.15", "dahmen.remark-2.7.eq-2.16"],
    mutant=[{"share": Rational(1, 4)}, {"with_source": False}],
)
def stability(sweep: str, share: Expr = 1, with_source: bool = True) -> list[Comparison]:
    slopes = {}
    for value in (1, 3) if sweep == "λ" else (1, 8):
        sizes = {"λ": 1, "u₀": 1, "f": 0, sweep: value}
        expansion = AffineField([("1", clamp(f"{sizes['λ']}*x1"))])
        initial, source = (f"{sizes[datum]}*{HAT}" for datum in ("u₀", "f"))
        problem = ec.transport.Problem(field=[expansion.text], initial=initial, source=source)
        network = ec.transport.solution(problem, Rational(max(sizes["u₀"], sizes["f"]), 4)).composition
        largest_norm = max(field(initial).norm, field(source).norm if with_source else 1)
        slopes[value] = end_slope(network, 1, -1), largest_norm * sympy.exp(share * expansion.lipschitz)
    return bounded_growth(sweep, slopes)


@ec.claim(
    "dahmen.theorem-4.7.unbounded-source",
    r"With $\Omega$ as (3.2) prints it and under (4.17) alone, for each $\varepsilon > 0$ a network has "
    r"$\|u - \mathcal{N}_{u,\varepsilon}\|_{L_\infty(\Omega)} \le \varepsilon$.",
    instances=[{"source": wave("x"), "eps": "1/4"}],
    argument=FAR_OUT_ARGUMENT,
    scope="a = y at y = 0, beyond the support of u₀; " + PERIODIC_SCOPE,
    erratum="typo",
    cause=BOUNDED_DOMAIN,
    stands="It stands if f has a bounded support, as section 3.1 takes for granted, or for x in a bounded set.",
    corrected="dahmen.theorem-4.7",
)
def periodic_source(source: str, eps: str) -> Comparison:
    f = ec.factor(source, inputs=["t", "x"])
    assume_periodic(f)
    return ec.at_most(error_floor([ec.integrate(f, [(0, 1), (x, x)]) for x in (1, 0)]), eps)
