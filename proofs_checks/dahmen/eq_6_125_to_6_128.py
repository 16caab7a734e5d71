"""(6.125) to (6.128): the networks for products of hats, and the interpolant that they stand for."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any

import sympy

import exactcomp as ec
from proofs_checks.dahmen.shared.chains import UNIT
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, reaches
from proofs_checks.dahmen.shared.tensor_hats import Node, hat, hat_errors, hat_function, hat_network, interpolant

HAT_SLOPE = ec.claims.Erratum(
    "(6.125): the Lipschitz bound of a hat has δ for h",
    "notation",
    r"Read $c h^{-1}$ for $c \delta^{-1}$.",
)
GRIDS: list[dict[str, Any]] = [
    *({"g": g, "cells": cells} for g in ("Abs(x - 1/3)", "1000*Min(x, 1 - 2*x)") for cells in (1, 7, 100)),
    *({"g": g, "cells": cells} for g in ("Max(x, y)", "Abs(x - 2*y) - 5") for cells in (2, 7)),
    {"g": "Max(x, y, z)", "cells": 2},
]
GRIDS_SCOPE = "5 piecewise-linear functions of up to 3 variables, with h down to 1/100"
MULTI_AFFINE = "On a cell $g_h$ is multi-affine, so it and its derivatives are greatest at corners."
parsed = cache(ec.factor)


@ec.claim(
    "dahmen.eq-6.125",
    r"$\|\phi_{i,h} - \mathcal{N}_{i,\delta}\|_{W^k(L_\infty)} \le \delta h^{-k}$ for $k = 0, 1$, "
    r"$\|\mathcal{N}_{i,\delta}\|_{\mathrm{Lip}} \le 4 h^{-1}$, and the support of $\mathcal{N}_{i,\delta}$ lies in "
    r"that of $\phi_{i,h}$",
    instances=[{"cells": 4, "depth": 1}, {"cells": 1000, "depth": 8}, {"cells": 10, "depth": 20}],
    scope="s = 2 and δ = 2^(1 − depth) down to 2⁻¹⁹, exactly on the whole square, for an inner node. The paper's "
    "first bound, cᵏδ/h, is weaker for k = 0",
    depends_on=["dahmen.eq-6.124"],
    mutant=[{"saved": 1}, {"shift": 1}],
)
def hats(cells: int, depth: int, saved: int = 0, shift: int = 0) -> Iterator[ec.claims.Comparison]:
    delta = Fraction(2, 2**depth)
    node = (2, 2)
    built = hat_network(cells, (2 + shift, 2), max(depth - saved, 1))
    value, slope = hat_errors(built, cells, node, UNIT)
    yield reaches(value, delta, "values")
    yield reaches(slope, delta * cells, "derivatives")
    yield reaches(ec.lipschitz(built, UNIT), 4 * cells, "Lipschitz constant")
    for strip in ((0, Fraction(1, cells)), (Fraction(3, cells), 1)):
        outside = [ec.norm(built, box, p="inf") for box in ([strip, UNIT], [UNIT, strip])]
        yield ec.equals(outside, 0, label="outside the support")


@ec.claim(
    "dahmen.eq-6.125.lipschitz",
    r"\|\mathcal{N}_{i,\delta}\|_{\mathrm{Lip}} \le c \delta^{-1}",
    instances=[{"delta": Fraction(1, 100), "cells": 10**6, "c": 1000}],
    scope="every network within δ of a hat, against one large constant",
    argument=r"Such a network falls by $1 - 2\delta$ over a distance of $h$, so a smaller $h$ exceeds any other $c$. "
    r"The proof takes a smaller $h$ for a larger $\|g\|_{\mathrm{Lip}}$, at the same $\delta$.",
    erratum="typo",
    cause=HAT_SLOPE,
    corrected="dahmen.eq-6.125",
    stands="Proposition 2.2 stands: its proof does not use this bound.",
)
def printed_slope(delta: Fraction, cells: int, c: int) -> ec.claims.Comparison:
    h = Fraction(1, cells)
    fall = hat(cells, (0, 0), (0, 0)) - hat(cells, (0, 0), (h, 0)) - 2 * delta
    return ec.at_most(ec.Bounds(fall / h, sympy.oo), c / delta)


@ec.claim(
    "dahmen.eq-6.126",
    r"The size and the depth of $\mathcal{N}_{i,\delta}$ are $\lesssim \log_2 (1/\delta)$, whatever $h$ is",
    varied=["δ", "h"],
    scope=f"s = 2, δ from 2⁻⁴ to 2⁻⁶⁴ and h from 1/4 to 10⁻⁹, with the exact error to 2⁻¹⁶; {GROWTH_SCOPE}",
    hypotheses=[r"$\delta \le 1/2$"],
    depends_on=["dahmen.eq-6.124"],
    mutant=[{"power": 1.5}, {"power": 0}],
)
def hat_sizes(varied: str, power: float = 1) -> Iterator[ec.claims.Comparison]:
    ranges = {"δ": [(bits, 10) for bits in (4, 8, 16, 64)], "h": [(8, cells) for cells in (4, 1000, 10**9)]}
    sizes = {}
    depths = {}
    for bits, cells in ranges[varied]:
        built = hat_network(cells, (2, 2), 1 + round(bits**power))
        if bits <= 16:
            yield reaches(ec.norm(built - hat_function(cells, (2, 2)), UNIT, p="inf"), Fraction(1, 2**bits))
        value = f"2^-{bits}" if varied == "δ" else Fraction(1, cells)
        sizes[value] = (ec.calculus.connectivity(built), bits)
        depths[value] = (ec.calculus.depth(built), bits)
    yield from bounded_growth(varied, sizes)
    yield from bounded_growth(varied, depths)


@cache
def half_grid(g: str, cells: int, stretch: int = 1) -> dict[Node, Fraction]:
    """g_h at the points of the grid of spacing h/2. With `stretch` above 1 its hats carry the values of other nodes."""
    function = parsed(g)
    identity = sympy.eye(function.input_size)
    sampled = function @ ec.affine((stretch * identity).tolist())
    points = product(range(2 * cells + 1), repeat=function.input_size)
    return {i: interpolant(sampled, cells, [Fraction(k, 2 * cells) for k in i]) for i in points}


def gradients(g: str, cells: int, stretch: int) -> Iterator[list[Fraction]]:
    """The absolute partial derivatives of g_h at every corner of every cell of that grid."""
    values = half_grid(g, cells, stretch)
    for i, value in values.items():
        choices = []
        for axis in range(len(i)):
            neighbours = [(*i[:axis], i[axis] + step, *i[axis + 1 :]) for step in (-1, 1)]
            choices.append([2 * cells * abs(values[other] - value) for other in neighbours if other in values])
        yield from map(list, product(*choices))


@ec.claim(
    "dahmen.eq-6.127",
    r"$g_h = \sum_i g(ih) \phi_{i,h}$ equals $g$ at the nodes, and $\|g_h\|_\infty \le \|g\|_\infty$",
    instances=GRIDS,
    scope=GRIDS_SCOPE,
    argument=MULTI_AFFINE,
    mutant={"stretch": 2},
)
def interpolation(g: str, cells: int, stretch: int = 1) -> Iterator[ec.claims.Comparison]:
    function = parsed(g)
    values = half_grid(g, cells, stretch)
    nodes = [i for i in values if not any(k % 2 for k in i)]
    expected = [function(*(Fraction(k, 2 * cells) for k in i)) for i in nodes]
    yield ec.equals([values[i] for i in nodes], expected, label="at the nodes")
    yield ec.at_most(max(map(abs, values.values())), ec.norm(function, UNIT, p="inf"), label="sup norm")


@ec.claim(
    "dahmen.eq-6.128",
    r"$|\partial_j g_h| \le c^{-1} \|g\|_{\mathrm{Lip}}$, even with $c = 1$ and the seminorm",
    instances=GRIDS,
    scope=GRIDS_SCOPE,
    argument=MULTI_AFFINE,
    depends_on=["dahmen.eq-6.127"],
    mutant={"stretch": 2},
)
def partials(g: str, cells: int, stretch: int = 1) -> ec.claims.Comparison:
    return ec.at_most(max(map(max, gradients(g, cells, stretch))), ec.lipschitz(parsed(g), UNIT))
