"""(6.124): a ReLU network of logarithmic size approximates a product together with its derivatives."""

from collections.abc import Callable, Iterator
from fractions import Fraction

from sympy import Expr, Rational

import exactcomp as ec
from proofs_checks.dahmen.shared.approximants import sawtooth_series
from proofs_checks.dahmen.shared.chains import UNIT
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth

HALF = Fraction(1, 2)


def square_network(m: int) -> ec.Composition:
    """The interpolant of x² at 2^m + 1 points, x − Σ tentᵏ(x)/4ᵏ. Its units hold t, (t − 1/2)₊ and the sum so far."""
    layers: list[tuple[list[list[Fraction | int]], list[Fraction | int]]] = [([[1], [1], [1]], [0, -HALF, 0])]
    for k in range(1, m + 1):
        layers.append(([[2, -4, 0], [2, -4, 0], [Fraction(-2, 4**k), Fraction(4, 4**k), 1]], [0, -HALF, 0]))
    return ec.network([*layers, ([[0, 0, 1]], [0])])


def product_network(m: int) -> ec.Composition:
    """By xy = ((x + y)/2)² − (|x − y|/2)²."""
    halves = [
        ec.network([([[HALF, HALF]], [0])]),
        ec.network([([[HALF, -HALF], [-HALF, HALF]], [0, 0]), ([[1, 1]], [0])]),
    ]
    return ec.calculus.linear_combination([1, -1], [ec.calculus.compose(square_network(m), half) for half in halves])


@ec.claim(
    "dahmen.eq-6.124.square",
    r"The square $S_m = x - \sum_{k \le m} t^k/4^k$, from which the product is built, has "
    r"$\|S_m - x^2\|_\infty = 4^{-m-1}$ and $\|S_m' - 2x\|_\infty = 2^{-m}$ on $[0, 1]$",
    m=ec.claims.NATURAL,
    mutant={"weight": Rational(99, 100)},
)
def square(m: Expr, weight: Expr = 1) -> Iterator[ec.claims.Comparison]:
    error = sawtooth_series("x - x**2", -weight, 4, m)
    yield ec.equals(ec.norm(error, UNIT, p="inf"), Rational(1, 4) ** (m + 1), label="values")
    yield ec.equals(ec.lipschitz(error, UNIT), Rational(1, 2) ** m, label="derivatives")


@ec.claim(
    "dahmen.eq-6.124",
    r"$\|M - \mathcal{N}_{M,\delta}\|_{W^k(L_\infty)} \le \delta$ for $k = 0, 1$, with depth and size "
    r"$\lesssim \log_2 (1/\delta)$ and $\mathcal{N}_{M,\delta}(0) = 0$",
    hypotheses=[r"$\delta \le 1/2$"],
    m=[1, 2, 4, 11, 30],
    scope="the product of s = 2 variables, with δ = 2⁻ᵐ. The errors are exact, on the whole square. "
    f"Sizes and depths go on to m = 64; {GROWTH_SCOPE}",
    depends_on=[square],
    mutant=[
        {"levels": lambda m: max(m - 2, 0)},
        {"levels": lambda m: min(m, 8)},
        {"levels": lambda m: m + m * m // 12},
    ],
)
def product(m: int, levels: Callable[[int], int] = lambda m: m) -> Iterator[ec.claims.Comparison]:
    delta = Fraction(1, 2**m)
    network = product_network(levels(m))
    yield ec.equals(network(0, 0), 0, label="at 0")
    error = network - ec.factor("x*y")
    yield ec.at_most(ec.lipschitz(error, UNIT, norm=1), delta, label="derivatives")
    yield ec.at_most(ec.norm(error, UNIT, p="inf"), delta, label="values")
    if m == 1:
        networks = {count: product_network(levels(count)) for count in (4, 16, 64)}
        for measure in (ec.calculus.connectivity, ec.calculus.depth):
            yield from bounded_growth("m", {count: (measure(found), count) for count, found in networks.items()})
