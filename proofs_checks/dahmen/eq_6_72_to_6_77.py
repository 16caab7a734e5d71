"""(6.72) to (6.77): networks in place of the components of the field's approximation."""

from collections.abc import Iterator

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.deviations import SHAPES, deviation, fastest_path
from proofs_checks.dahmen.shared.fields import CLAMP, FAST_DRIFT, SCALED_CLAMP, STEEP, SWINGING, clamp, field
from proofs_checks.dahmen.shared.quadrature import Quadrature, quadrature
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, log2
from proofs_checks.dahmen.shared.schedules import ceiling

Comparison = ec.claims.Comparison
BOX = (-1, 1)
CHAINS = [
    [clamp("x")] * 6,
    [clamp("x/4"), clamp("x"), clamp("4*x")],
    [clamp("2*x"), clamp("x/2")] * 2,
    [clamp("3*x")] * 2,
]
IMPLANTED = {
    "δ": {delta: (2, 1, delta) for delta in (Rational(1, 10**digits) for digits in (1, 2, 3, 4))},
    "n": {depth: (depth, 1, Rational(1, 100)) for depth in (2, 8, 64)},
    "‖a‖": {norm: (2, norm, Rational(1, 100)) for norm in (1, 8, 64)},
}


@ec.claim(
    "dahmen.eq-6.72",
    r"If each of the $n$ factors of $\tilde A$ is replaced within $\delta/n$, the composition changes by at most "
    r"$\|a\|\delta$.",
    hypotheses=[r"$\|a\| \ge 1$ bounds the Lipschitz constants of the partial compositions, by (6.54)"],
    factors=CHAINS,
    delta=["1/2", "1/1000"],
    sign=[1, -1],
    scope="4 chains, each factor shifted by all of δ/n, exactly on [−1, 1]",
    depends_on=["dahmen.remark-2.1", "dahmen.lemma-2.1.error"],
    mutant={"share": Rational(11, 10)},
)
def implanted_error(factors: list[str], delta: str, sign: int, share: Expr = 1) -> Comparison:
    shift = sign * share * Rational(delta) / len(factors)
    exact = ec.compose(*(ec.factor(part) for part in reversed(factors)))
    shifted = ec.compose(*(ec.factor(f"{part} + {shift}") for part in reversed(factors)))
    return ec.at_most(ec.norm(exact - shifted, BOX, p="inf"), ec.regularizer(exact, BOX).lower * Rational(delta))


@ec.claim(
    "dahmen.eq-6.73",
    r"Those implants have $\lesssim \|a\|^sNn^s\delta^{-s}\log_2(n/\delta)$ weights in all.",
    hypotheses=[r"$\delta \le 1/2$"],
    sweep=list(IMPLANTED),
    scope=f"s = 1 and N = n, with factors sin(‖a‖x) and sin x; δ from 10⁻¹ to 10⁻⁴, n ≤ 64, ‖a‖ ≤ 64; {GROWTH_SCOPE}",
    depends_on=["dahmen.lemma-2.1.size.corrected"],
    mutant=[{"order": 0}, {"depth_order": 0}],
)
def implanted_size(sweep: str, order: Expr = 1, depth_order: int = 1) -> list[Comparison]:
    samples = {}
    for value, (depth, norm, delta) in IMPLANTED[sweep].items():
        first, later = (ec.implant(ec.factor(f"sin({slope}*x)"), BOX, delta / depth).weights for slope in (norm, 1))
        rate = norm * depth ** (1 + depth_order) / delta**order * log2(depth / delta)
        samples[value] = first + (depth - 1) * later, rate
    return bounded_growth(sweep, samples)


@ec.claim(
    "dahmen.eq-6.77",
    r"The network (6.74), with $q(\tau/2)$, $N(\tau/2)$ and $\delta = \tau/(2\|a\|)$ as in (6.75) and (6.76), is "
    r"within $\tau$ of $\Phi_{x,I}$.",
    hypotheses=["the path meets (6.37), as every iterate does by Remark 6.3"],
    a=[FAST_DRIFT, CLAMP, SCALED_CLAMP, STEEP, SWINGING],
    tau=["1/2", "1/20"],
    shape=SHAPES,
    scope="5 fields and the fastest paths, with the errors that (6.45) and (6.72) allow in every cell, of either sign",
    depends_on=["dahmen.lemma-6.5.eq-6.47.corrected", implanted_error],
    mutant={"excess": 3},
)
def sweep_error(a: str, tau: str, shape: str, excess: int = 1) -> Iterator[Comparison]:
    v = field(a)
    tolerance = Rational(tau)
    scheme = quadrature(v, ceiling(4 * v.speed * v.step / tolerance))
    # The approximation errs by ‖a‖/γ(N(τ/2)) = τ/(4|I|), and its implants by ‖a‖δ.
    error = excess * (tolerance / (4 * v.step) + tolerance / 2)
    for sign in (1, -1):
        shifted = Quadrature(tuple(cell + sign * error for cell in scheme.cells), scheme.length)
        yield ec.at_most(deviation(v, shifted, fastest_path(shape, scheme, v.speed), v.parameter(1)), tolerance)
