"""Proposition 2.2: a Lipschitz function of s variables is approximated by a ReLU network that is Lipschitz too.

The networks are those of `ec.implant`, which interpolates by exact hat functions. The appendix multiplies hats
approximately instead; two steps of that proof are checked on their own.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import sympy

import exactcomp as ec
from proofs_checks.dahmen.chains import UNIT, any_network_size, self_map

CURVES = ["x**2", "sin(7*x)/3", "5*exp(-x)", "Abs(x**2 - 1/2)", "x**2/50"]
SURFACES = ["x*y**2", "Abs(x - y)*sin(y)"]
CASES = [
    *({"g": g, "delta": Fraction(1, n)} for g in CURVES for n in (2, 10, 100)),
    *({"g": g, "delta": Fraction(1, n)} for g in SURFACES for n in (2, 5)),
]
SCOPE = "5 functions of one variable with δ down to 1/100, and 2 of two variables with δ down to 1/5"
ROUGHLY = Fraction(1, 20)


@cache
def implanted(g: str, delta: Fraction) -> tuple[ec.Composition, ec.Approximation]:
    function = ec.factor(g)
    return function, ec.implant(function, UNIT, delta, products=True, method="grid")


def lipschitz_norm(F: ec.Composition) -> ec.Bounds:
    return ec.representations.lipschitz_norm(F, UNIT, tolerance=ROUGHLY)


@ec.claim(
    "dahmen.proposition-2.2.accuracy",
    r"Some ReLU network has $\|g - \mathcal{N}_\delta\|_\infty \le \delta$",
    instances=CASES,
    scope=SCOPE,
    depends_on=["dahmen.eq-6.124", "dahmen.eq-6.131"],
    mutant={"share": Fraction(1, 4)},
)
def accuracy(g: str, delta: Fraction, share: Fraction = Fraction(1)) -> Iterator[ec.claims.Comparison]:
    function, network = implanted(g, delta)
    yield ec.at_least(ec.count_pieces(network.composition, UNIT), 1, label="piecewise linear")
    yield ec.at_most(ec.representations.distance(function, network.composition, UNIT, tolerance=ROUGHLY), share * delta)


@ec.claim(
    "dahmen.proposition-2.2.lipschitz",
    r"\|\mathcal{N}_\delta\|_{\mathrm{Lip}} \le c_3 (1 + \|g\|_\infty) \|g\|_{\mathrm{Lip}}",
    instances=CASES,
    scope=SCOPE,
    depends_on=["dahmen.eq-6.124", "dahmen.eq-6.129"],
    mutant={"power": 2},
)
def stability(g: str, delta: Fraction, power: int = 1) -> ec.claims.Comparison:
    function, network = implanted(g, delta)
    rate = (1 + ec.representations.sup_norm(function, UNIT).lower) * lipschitz_norm(function).lower ** power
    return ec.claims.up_to_constant(lipschitz_norm(network.composition), rate, cap=2)


@ec.claim(
    "dahmen.proposition-2.2.size",
    r"For every $\delta > 0$: $\#\mathcal{N}_\delta \le c_1 \|g\|_{\mathrm{Lip}}^s \delta^{-s} \log_2 (1/\delta)$",
    instances=[{"g": "2*x", "delta": 1}],
    erratum="missing hypothesis",
    stands="Theorem 2.15 and the rates of section 4 stand: they concern small tolerances.",
)
def size(g: str, delta: Fraction) -> ec.claims.Comparison:
    function = ec.factor(g)
    rate = (lipschitz_norm(function).upper / delta) ** function.input_size * -sympy.log(delta, 2)
    return ec.claims.up_to_constant(any_network_size(function, delta), rate)


@ec.claim(
    "dahmen.proposition-2.2.size.corrected",
    r"For $\delta \le 1/2$: $\#\mathcal{N}_\delta \le c_1 \|g\|_{\mathrm{Lip}}^s \delta^{-s} \log_2 (1/\delta)$",
    instances=CASES,
    scope=SCOPE,
    depends_on=["dahmen.eq-6.124"],
    mutant={"sign": -1},
)
def size_corrected(g: str, delta: Fraction, sign: int = 1) -> ec.claims.Comparison:
    ec.assume(delta <= Fraction(1, 2))
    function, network = implanted(g, delta)
    s = function.input_size
    rate = lipschitz_norm(function).lower ** s * sympy.S(delta) ** (-sign * s) * -sympy.log(delta, 2)
    # The network without weights serves for a function within δ of 0.
    is_small = ec.representations.sup_norm(function, UNIT).upper <= delta
    return ec.claims.up_to_constant(0 if is_small else network.weights, rate, cap=20)


def partials_and_constant(g: str) -> tuple[int, sympy.Expr, ec.Bounds]:
    """The number of variables, the greatest partial derivative (the constant in the 1-norm) and the constant."""
    function = ec.factor(g)
    return function.input_size, ec.lipschitz(function, UNIT, 1).value, ec.lipschitz(function, UNIT)


@ec.claim(
    "dahmen.eq-6.129",
    r"If every $|\partial_j g_h| \le M$, then $|g_h(x) - g_h(x')| \le \sqrt{s}\, M |x - x'|$ in the max-norm",
    g=["x + y"],
    erratum="proof step",
    stands="Proposition 2.2 stands: its constants may depend on s. With the Euclidean distance the step holds.",
)
def partials(g: str) -> ec.claims.Comparison:
    s, greatest, constant = partials_and_constant(g)
    return ec.at_most(constant, sympy.sqrt(s) * greatest)


@ec.claim(
    "dahmen.eq-6.129.corrected",
    r"If every $|\partial_j g_h| \le M$, then $|g_h(x) - g_h(x')| \le s M |x - x'|$",
    g=["x + y", "Abs(x - 2*y)", "Max(x, y, z)", "x + y - Abs(z - 1/2)"],
    mutant={"less": Fraction(1, 100)},
)
def partials_corrected(g: str, less: Fraction = Fraction(0)) -> ec.claims.Comparison:
    s, greatest, constant = partials_and_constant(g)
    return ec.at_most(constant, (s - less) * greatest)


def error_with_inexact_hats(level: int, accuracy: Fraction) -> sympy.Expr:
    """For the constant g = level and h = 1/100: the error when every hat is too high by the factor 1 + accuracy."""
    hats = [self_map([Fraction((node + parity) % 2) for node in range(101)]) for parity in (0, 1)]
    network = (hats[0] + hats[1]) * (level * (1 + accuracy))
    return ec.representations.distance(network, ec.factor(level), UNIT).value


@ec.claim(
    "dahmen.eq-6.131",
    r"Hats of accuracy $c^* \delta$, with $c^* = 1/(2 \max_x \#\mathcal{I}_h(x))$, give "
    r"$\|g - \sum_i g(ih) \mathcal{N}_{i,\delta}\|_\infty \le \delta$",
    level=range(1, 9),
    delta=[Fraction(1, 2)],
    scope="constant functions of one variable with h = 1/100, where at most two hats meet",
    erratum="proof step",
    stands="Proposition 2.2 stands, as hats on simplices are exact ReLU networks.",
)
def inexact_hats(level: int, delta: Fraction) -> ec.claims.Comparison:
    return ec.at_most(error_with_inexact_hats(level, delta / 4), delta)


@ec.claim(
    "dahmen.eq-6.131.corrected",
    r"Hats of accuracy $c^* \delta / \max\{1, \|g\|_\infty\}$ add at most $\delta/2$ to the error",
    level=[0, 1, 5, -7, 1000],
    delta=[Fraction(1, 2), Fraction(1, 100)],
    scope="constant functions of one variable with h = 1/100, where at most two hats meet",
    mutant={"divisor": 1},
)
def inexact_hats_corrected(level: int, delta: Fraction, divisor: int = 4) -> ec.claims.Comparison:
    return ec.at_most(error_with_inexact_hats(level, delta / divisor / max(1, abs(level))), delta / 2)
