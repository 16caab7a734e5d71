"""Proposition 2.2: a Lipschitz function of s variables is approximated by a ReLU network that is Lipschitz too.

The networks are those of `ec.implant`, which interpolates by exact hat functions. The appendix multiplies hats
approximately instead; two steps of that proof, (6.129) and (6.131), are checked on their own.
"""

from fractions import Fraction
from functools import cache

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import ROUGHLY, UNIT, any_network_size

CURVES = ["x**2", "sin(7*x)/3", "5*exp(-x)", "Abs(x**2 - 1/2)", "x**2/50"]
SURFACES = ["x*y**2", "Abs(x - y)*sin(y)"]
CASES = [
    *({"g": g, "delta": Fraction(1, n)} for g in CURVES for n in (2, 10, 100)),
    *({"g": g, "delta": Fraction(1, n)} for g in SURFACES for n in (2, 5)),
]
SCOPE = "5 functions of one variable with δ down to 1/100, and 2 of two variables with δ down to 1/5"
parsed = cache(ec.factor)


@cache
def implanted(g: str, delta: Fraction) -> tuple[ec.Composition, ec.Approximation]:
    function = parsed(g)
    return function, ec.implant(function, UNIT, delta, products=True, method="grid")


@cache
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
def accuracy(g: str, delta: Fraction, share: Fraction = Fraction(1)) -> ec.claims.Comparison:
    function, network = implanted(g, delta)
    ec.count_pieces(network.composition, UNIT)  # raises unless it is piecewise linear, as a ReLU network is
    error = ec.representations.distance(function, network.composition, UNIT, tolerance=ROUGHLY)
    return ec.at_most(error, share * delta)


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
