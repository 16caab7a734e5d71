"""(6.124): a ReLU network of logarithmic size approximates a product together with its derivatives."""

from collections.abc import Iterator
from fractions import Fraction

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import UNIT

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
    "dahmen.eq-6.124",
    r"$\|M - \mathcal{N}_{M,\delta}\|_{W^k(L_\infty)} \le \delta$ for $k = 0, 1$, with depth and size "
    r"$\lesssim \log_2 (1/\delta)$ and $\mathcal{N}_{M,\delta}(0) = 0$",
    m=range(1, 5),
    scope="the product of s = 2 variables, with δ = 2⁻ᵐ for m ≤ 4",
    mutant={"saved": 2},
)
def product(m: int, saved: int = 0) -> Iterator[ec.claims.Comparison]:
    delta, network = Fraction(1, 2**m), product_network(max(m - saved, 0))
    cells = [(*cell.matrix, cell.vertices) for cell in ec.pieces(network, UNIT)]
    # On a cell the error's gradient (y − a, x − b) is affine, so it is greatest at a vertex.
    slopes = [max(abs(y - a), abs(x - b)) for a, b, vertices in cells for x, y in vertices]
    yield ec.at_most(max(slopes), delta, label="derivatives")
    yield ec.at_most(ec.representations.distance(ec.factor("x*y"), network, UNIT, tolerance=8), delta, label="values")
    yield ec.equals(network(0, 0), 0, label="at 0")
    size = max(ec.calculus.connectivity(network), ec.calculus.depth(network))
    yield ec.claims.up_to_constant(size, m, cap=60)
