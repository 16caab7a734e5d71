"""Proposition 2.2: a Lipschitz function of s variables is approximated by a ReLU network that is Lipschitz too.

The networks interpolate by the exact hats of a simplicial grid, as `ec.implant` does. The appendix multiplies hats
approximately instead, and its network is in the next file.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from math import isqrt
from typing import Any

import sympy

import exactcomp as ec
from proofs_checks.dahmen.eq_6_129_to_6_131 import cell_count
from proofs_checks.dahmen.shared import errata
from proofs_checks.dahmen.shared.chains import ROUGHLY, UNIT, any_network_size
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, log2, reaches
from proofs_checks.dahmen.shared.tensor_hats import Node, cell_box, corners, node_value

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
    ec.count_cells(network, UNIT)  # raises unless it is piecewise linear, as a ReLU network is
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


def simplicial_hat(cells: int, node: Node) -> ec.Composition:
    """(1 − (|u| + |v| + |u − v|)/2)₊, where (u, v) is the offset from the node in units of h."""
    i, j = node
    rows = [[sign * cells * a, sign * cells * b] for a, b in ((1, 0), (0, 1), (1, -1)) for sign in (1, -1)]
    biases = [-sign * offset for offset in (i, j, i - j) for sign in (1, -1)]
    return ec.network([(rows, biases), ([["-1/2"] * 6], [1]), ([[1]], [0])])


@ec.claim(
    "dahmen.proposition-2.2.depth",
    r"The depth of $\mathcal{N}_\delta$ is at most $c_2 \log_2 (1/\delta)$",
    varied=["δ", "‖g‖"],
    scope=f"exact hats for s = 2, δ from 1/2 to 10⁻⁶ and ‖g‖ up to 10⁶, with the error on one cell; {GROWTH_SCOPE}",
    hypotheses=[SMALL],
    argument="Networks side by side have the depth of one. On a cell only the hats of its corners are not 0.",
    depends_on=["dahmen.eq-6.126"],
    mutant=[{"deepened": True}, {"coarser": 8}],
)
def depth(varied: str, deepened: bool = False, coarser: int = 1) -> Iterator[ec.claims.Comparison]:
    ranges = {"δ": [(Fraction(1, n), 1) for n in (2, 100, 10**6)], "‖g‖": [(Fraction(1, 2), 10**k) for k in (0, 3, 6)]}
    depths = {}
    for delta, norm in ranges[varied]:
        g = norm * parsed("Abs(x + y - 1)/2")
        cells = cell_count(g, coarser * delta)
        cell = (0, cells - 1)
        values = [node_value(g, cells, node) for node in corners(cell)]
        network = ec.calculus.linear_combination(values, [simplicial_hat(cells, node) for node in corners(cell)])
        yield reaches(ec.norm(g - network, cell_box(cells, cell), p="inf"), delta)
        if deepened:
            network = ec.calculus.extend(network, 3 + isqrt(cells))
        depths[delta if varied == "δ" else norm] = (ec.calculus.depth(network), log2(1 / delta))
    yield from bounded_growth(varied, depths)
