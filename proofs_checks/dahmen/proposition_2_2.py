"""Proposition 2.2: a Lipschitz function of s variables is approximated by a ReLU network that is Lipschitz too.

The networks are those of `ec.implant`, which interpolates by exact hat functions. The appendix multiplies hats
approximately instead, and its network is in the next file.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import sympy

import exactcomp as ec
from exactcomp.core.program import Lookup
from proofs_checks.dahmen.shared import errata
from proofs_checks.dahmen.shared.chains import ROUGHLY, UNIT, any_network_size
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, log2, reaches

CURVES = ["x**2", "sin(7*x)/3", "5*exp(-x)", "Abs(x**2 - 1/2)", "x**2/50"]
SURFACES = ["x*y**2", "Abs(x - y)*sin(y)"]
CASES = [
    *({"g": g, "delta": Fraction(1, n)} for g in CURVES for n in (2, 10, 100)),
    *({"g": g, "delta": Fraction(1, n)} for g in SURFACES for n in (2, 5)),
]
# Along each range a function comes with its δ. A curved kink makes a grid need all the δ^−s nodes of the bound.
RANGES = {
    "δ, for s = 1": [("sin(7*x)/3", Fraction(1, 10**k)) for k in range(1, 6)],
    "g, for s = 1": [(f"sin({k}*x)", Fraction(1, 10)) for k in (3, 30, 300)],
    "δ, for s = 2": [("Abs(x - y**2)", Fraction(1, n)) for n in (4, 8, 16, 64)],
    "g, for s = 2": [(f"{k}*Abs(x - y**2)", Fraction(1, 4)) for k in (1, 4, 16)],
}
# An exact Lipschitz constant takes every piece of a grid.
COARSE_RANGES = {
    **RANGES,
    "δ, for s = 2": [("x*y**2", Fraction(1, n)) for n in (2, 4, 16)],
    "g, for s = 2": [(f"{k}*x*y**2", Fraction(1, 2)) for k in (1, 3, 8)],
}
RANGES_SCOPE = f"δ down to 10⁻⁵ and ‖g‖ up to 300 for s = 1, and down to 1/64 and up to 48 for s = 2; {GROWTH_SCOPE}"
SMALL = r"$\delta \le 1/2$"
parsed = cache(ec.factor)


@cache
def implanted(g: str, delta: Fraction) -> ec.Approximation:
    return ec.implant(parsed(g), UNIT, delta, products=True, method="grid")


@cache
def lipschitz_norm(F: ec.Composition) -> ec.Bounds:
    return ec.representations.lipschitz_norm(F, UNIT, tolerance=ROUGHLY)


def growth_along(
    varied: str, sides: Callable[[str, Fraction], tuple[Any, Any]], ranges: dict[str, Any] = RANGES
) -> list[ec.claims.Comparison]:
    """Judge the two sides of a bound, given for a function and a δ, along one of the ranges."""
    quantity = varied[0]
    return bounded_growth(quantity, {delta if quantity == "δ" else g: sides(g, delta) for g, delta in ranges[varied]})


def with_spike(network: ec.Composition, delta: Fraction) -> ec.Composition:
    """For mutants: a network of one input that is within δ of the given one, with a slope of 1/δ."""
    return network + ec.interpolant([0, delta**2, 2 * delta**2, 1], [0, delta, 0, 0])


@ec.claim(
    "dahmen.proposition-2.2.accuracy",
    r"Some ReLU network has $\|g - \mathcal{N}_\delta\|_\infty \le \delta$",
    instances=CASES,
    scope="5 functions of one variable with δ down to 1/100, and 2 of two variables with δ down to 1/5",
    depends_on=["dahmen.eq-6.125", "dahmen.eq-6.130", "dahmen.eq-6.131"],
    mutant={"coarser": 4},
)
def accuracy(g: str, delta: Fraction, coarser: int = 1) -> ec.claims.Comparison:
    network = implanted(g, coarser * delta).composition
    ec.count_pieces(network, UNIT)  # raises unless it is piecewise linear, as a ReLU network is
    return reaches(ec.representations.distance(parsed(g), network, UNIT, tolerance=ROUGHLY), delta)


@ec.claim(
    "dahmen.proposition-2.2.lipschitz",
    r"\|\mathcal{N}_\delta\|_{\mathrm{Lip}} \le c_3 (1 + \|g\|_\infty) \|g\|_{\mathrm{Lip}}",
    varied=list(COARSE_RANGES),
    scope=f"δ down to 10⁻⁵ and ‖g‖ up to 300 for s = 1, and down to 1/16 and up to 24 for s = 2; {GROWTH_SCOPE}",
    depends_on=["dahmen.eq-6.125", "dahmen.eq-6.128"],
    mutant={"spiked": True},
)
def stability(varied: str, spiked: bool = False) -> list[ec.claims.Comparison]:
    def sides(g: str, delta: Fraction) -> tuple[Any, Any]:
        function = parsed(g)
        network = implanted(g, delta).composition
        if spiked and function.input_size == 1:
            network = with_spike(network, delta)
        rate = (1 + ec.representations.sup_norm(function, UNIT).lower) * lipschitz_norm(function).lower
        return lipschitz_norm(network).upper, rate

    return growth_along(varied, sides, COARSE_RANGES)


@ec.claim(
    "dahmen.proposition-2.2.size",
    r"For every $\delta > 0$: $\#\mathcal{N}_\delta \le c_1 \|g\|_{\mathrm{Lip}}^s \delta^{-s} \log_2 (1/\delta)$",
    instances=[{"g": "2*x", "delta": 1}],
    argument=r"A network without weights is 0, which is not within $\delta$ of $g$.",
    erratum="missing hypothesis",
    cause=errata.VANISHING_LOGARITHM,
    stands="Theorem 2.15 and the rates of section 4 stand: they concern small tolerances.",
)
def size(g: str, delta: Fraction) -> ec.claims.Comparison:
    function = ec.factor(g)
    rate = (lipschitz_norm(function).upper / delta) ** function.input_size * -sympy.log(delta, 2)
    return ec.claims.up_to_constant(any_network_size(function, delta), rate)


def size_growth(varied: str, logarithms: int, power: int) -> list[ec.claims.Comparison]:
    """The size against (‖g‖/δ)^s log₂(1/δ)^logarithms. A mutant repeats the network δ^−power times."""

    def sides(g: str, delta: Fraction) -> tuple[Any, Any]:
        function = parsed(g)
        rate = (lipschitz_norm(function).lower / delta) ** function.input_size * log2(1 / delta) ** logarithms
        return implanted(g, delta).weights / delta**power, rate

    return growth_along(varied, sides)


@ec.claim(
    "dahmen.proposition-2.2.size.corrected",
    r"\#\mathcal{N}_\delta \le c_1 \|g\|_{\mathrm{Lip}}^s \delta^{-s} \log_2 (1/\delta)",
    varied=list(RANGES),
    scope=RANGES_SCOPE,
    hypotheses=[SMALL],
    depends_on=["dahmen.eq-6.126"],
    mutant={"power": 1},
)
def size_corrected(varied: str, power: int = 0) -> list[ec.claims.Comparison]:
    return size_growth(varied, 1, power)


@ec.claim(
    "dahmen.proposition-2.2.size.sharp",
    r"With the exact hats of a simplicial grid, $\#\mathcal{N}_\delta \le c_1 \|g\|_{\mathrm{Lip}}^s \delta^{-s}$",
    varied=list(RANGES),
    scope=RANGES_SCOPE,
    mutant={"power": 1},
)
def size_sharp(varied: str, power: int = 0) -> list[ec.claims.Comparison]:
    return size_growth(varied, 0, power)


@ec.claim(
    "dahmen.proposition-2.2.depth",
    r"The depth of $\mathcal{N}_\delta$ is at most $c_2 \log_2 (1/\delta)$",
    varied=list(RANGES),
    scope=RANGES_SCOPE,
    hypotheses=[SMALL],
    argument="Piecewise-linear functions of one variable, side by side, are one hidden layer.",
    depends_on=["dahmen.eq-6.126"],
    mutant={"deepened": True},
)
def depth(varied: str, deepened: bool = False) -> list[ec.claims.Comparison]:
    def sides(g: str, delta: Fraction) -> tuple[Any, Any]:
        network = implanted(g, delta).composition
        if deepened:
            network = ec.calculus.extend(ec.affine([[1]]), int(delta**-0.5)) @ network
        return 1 + sum(isinstance(step, Lookup) for step in network.program.steps), log2(1 / delta)

    return growth_along(varied, sides)
