"""Lemma 6.3: the weights ρᵢ, and the two quadrature rules that they give."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sympy import Expr, Rational, oo

import exactcomp as ec
from proofs_checks.dahmen.shared.picard import polyline
from proofs_checks.dahmen.shared.quadrature import ramp

Comparison = ec.claims.Comparison
POSITIVE = ec.claims.POSITIVE
REAL = ec.claims.REAL
LENGTHS = ["1/64", "1/2", "3"]
# Integrands by their values at equally spaced times: nearly a jump, a line, and waves in and out of step with cells.
INTEGRANDS = [[*["1"] * 8, *["-1"] * 8], ["0", "1"], ["1", "0", "1"], ["1", "0"] * 4 + ["1"], ["3", "-2", "1/2", "5"]]
OVERLAPPING = {"overlap": Rational(1, 1000)}
LIPSCHITZ = "L′ is the Lipschitz constant of g, as in the proof"


def _cells(length: Expr, q: int) -> list[tuple[Expr, Expr]]:
    return list(pairwise(length * index / q for index in range(q + 1)))


def _time_spent(start: Expr, end: Expr, t: Expr) -> Expr:
    """ρ of (6.133) as a formula."""
    return (abs(t - start) - abs(t - end) + end - start) / 2


@ec.claim(
    "dahmen.lemma-6.3.joining",
    r"For neighbouring cells $J$, $J'$ the weight of $J \cup J'$ is $\rho_J + \rho_{J'}$, and every weight has "
    r"$0 \le \rho(t) - \rho(t') \le t - t'$ for $t \ge t'$.",
    middle=REAL,
    end=REAL,
    t=REAL,
    earlier=REAL,
    scope="all cells and times, with the first cell moved to start at 0",
    mutant={"overlap": 1},
)
def joining(middle: Expr, end: Expr, t: Expr, earlier: Expr, overlap: int = 0) -> Iterator[Comparison]:
    start = Rational(0)
    ec.assume(ec.at_most([start, middle, earlier], [middle, end, t]))
    yield ec.equals(_time_spent(start, middle, t) + _time_spent(middle - overlap, end, t), _time_spent(start, end, t))
    change = _time_spent(start, end, t) - _time_spent(start, end, earlier)
    yield ec.at_most([0, change], [change, t - earlier])


@ec.claim(
    "dahmen.lemma-6.3.eq-6.30",
    r"\sum_{i=1}^q \rho_i(t) = \sum_{i=1}^{k-1}|J_i| + t - \tau_{k-1} \le \frac{k|I|}{q} \quad \text{for } t \in J_k",
    width=ec.parameter("width", 0),
    q=ec.parameter("q", 0),
    k=ec.parameter("k", 0),
    scope="every width |I|/q of a cell, all q and k, and every t in the cell, with I moved to start at 0",
    hypotheses="the printed I_k is the cell J_k, as in the proof",
    argument="One more cell adds its weight to that of the cells before it, which is proved. By induction on q the "
    "sum is the weight of I.",
    depends_on=[joining],
    mutant=[{"offset": 1}, OVERLAPPING],
)
def sum_of_weights(width: Expr, q: Expr, k: Expr, offset: int = 0, overlap: Expr = 0) -> Iterator[Comparison]:
    ec.assume(ec.at_most([1, k], [k, q]))
    total = ramp(0, q * width)
    one_more = total + ramp((q - overlap) * width, (q + 1) * width)
    yield ec.claims.holds(ec.identical(one_more, ramp(0, (q + 1) * width), (0, oo)), label="step")
    cell = ((k - 1) * width, k * width)
    yield ec.claims.holds(ec.identical(total, ec.affine([[1]], [(k - 1) * width - cell[0]]), cell), label="value")
    yield ec.at_most(ec.maximum(total, cell), (k - offset) * width, label="bound")


@ec.claim(
    "dahmen.lemma-6.3.eq-6.31",
    r"\sum_{i=1}^q |\rho_i(t) - \rho_i(t')| \le |t - t'|",
    width=ec.parameter("width", 0),
    q=ec.parameter("q", 0),
    scope="every width |I|/q of a cell, every q, and all t and t′",
    argument="The weights do not decrease, so the changes of neighbouring cells add up to the change of their union. "
    "All cells but the last thus count as one.",
    depends_on=[joining],
    mutant=[{"bound": Rational(99, 100)}, OVERLAPPING],
)
def change_of_weights(width: Expr, q: Expr, bound: Expr = 1, overlap: Expr = 0) -> Comparison:
    weights = ec.stack(ramp(0, q * width), ramp((q - overlap) * width, (q + 1) * width))
    return ec.at_most(ec.lipschitz(weights, (0, (q + 1) * width), norm=1), bound)


def _largest_error(g: ec.Composition, cells: Sequence[tuple[Expr, Expr]], values: Sequence[Expr]) -> Expr:
    """The greatest |∫g − Σρᵢ(t)·valueᵢ| over all t. It is reached at the end of a cell, or where g meets a value."""
    errors = []
    error = Rational(0)
    for cell, value in zip(cells, values, strict=True):
        for interval in pairwise(ec.pieces(ec.factor("Abs(x)") @ (g - value), cell).xs):
            error += ec.integrate(g - value, interval)
            errors.append(abs(error))
    return max(errors)


@ec.claim(
    "dahmen.lemma-6.3.eq-6.32.cell",
    r"If $|g| \le M$ has the integrals $P$ and $Q$ over the parts of a cell before and after $t$, of lengths $u$ and "
    r"$v$, then $|P - u(P + Q)/(u + v)| \le (u + v)M/2$.",
    before=REAL,
    after=REAL,
    u=POSITIVE,
    v=POSITIVE,
    bound=POSITIVE,
    mutant={"divisor": 3},
)
def one_cell(before: Expr, after: Expr, u: Expr, v: Expr, bound: Expr, divisor: int = 2) -> Comparison:
    ec.assume(abs(before) <= u * bound)
    ec.assume(abs(after) <= v * bound)
    return ec.at_most(abs(before * (u + v) - u * (before + after)), (u + v) ** 2 * bound / divisor)


@ec.claim(
    "dahmen.lemma-6.3.eq-6.32",
    r"\Big|\int_{\underline t}^t g - \sum_{i=1}^q \rho_i(t) g_{J_i}\Big| \le \frac{|I|\,\|g\|_\infty}{2q}",
    values=INTEGRANDS,
    length=LENGTHS[::2],
    q=[1, 2, 5],
    scope="5 piecewise-linear g, q ≤ 5, every t",
    depends_on=[one_cell],
    mutant=[{"divisor": Rational(11, 5)}, {"most_cells": 1}],
)
def averages(values: Sequence[str], length: str, q: int, divisor: Expr = 2, most_cells: int = 5) -> Comparison:
    size = Rational(length)
    g = polyline(values, size, 1)
    cells = _cells(size, min(q, most_cells))
    error = _largest_error(g, cells, [ec.integrate(g, cell) * len(cells) / size for cell in cells])
    return ec.at_most(error, size * ec.norm(g, (0, size), p="inf") / (divisor * q))


@ec.claim(
    "dahmen.lemma-6.3.eq-6.33.sharp",
    r"\Big|\int_{\underline t}^t g - \sum_{i=1}^q \rho_i(t) g(\xi_i)\Big| \le \frac{|I|^2 L'}{4q}",
    values=INTEGRANDS,
    length=LENGTHS[::2],
    q=[1, 2, 4],
    scope="5 piecewise-linear g with Lipschitz constant L′, q ≤ 4, every t",
    hypotheses=LIPSCHITZ,
    mutant=[{"divisor": Rational(401, 100)}, {"most_cells": 1}],
)
def midpoints(values: Sequence[str], length: str, q: int, divisor: Expr = 4, most_cells: int = 4) -> Comparison:
    size = Rational(length)
    g = polyline(values, size, 1)
    cells = _cells(size, min(q, most_cells))
    error = _largest_error(g, cells, [g(sum(cell) / 2) for cell in cells])
    return ec.at_most(error, size**2 * ec.lipschitz(g, (0, size)).value / (divisor * q))


@ec.claim(
    "dahmen.lemma-6.3.eq-6.33",
    r"\Big|\int_{\underline t}^t g - \sum_{i=1}^q \rho_i(t) g(\xi_i)\Big| \le \frac{|I|^2 L'}{2q}",
    values=INTEGRANDS,
    length=LENGTHS[1:2],
    q=[1, 3, 4],
    scope="5 piecewise-linear g with Lipschitz constant L′, q ≤ 4, every t",
    hypotheses=LIPSCHITZ,
    mutant=[{"divisor": 5}, {"most_cells": 1}],
)
def printed_midpoints(values: Sequence[str], length: str, q: int, divisor: int = 2, most_cells: int = 4) -> object:
    return midpoints(values, length, q, divisor, most_cells)
