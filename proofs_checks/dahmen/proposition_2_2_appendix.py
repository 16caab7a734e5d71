"""Proposition 2.2 for the network of its own proof, a sum of approximate products of hats in two variables."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import exactcomp as ec
from proofs_checks.dahmen.eq_6_125_to_6_128 import parsed
from proofs_checks.dahmen.eq_6_129_to_6_131 import ONE_CELL, cell_count
from proofs_checks.dahmen.shared.chains import UNIT
from proofs_checks.dahmen.shared.rates import GROWTH_SCOPE, bounded_growth, reaches
from proofs_checks.dahmen.shared.tensor_hats import cell_box, corners, hat_function, network, node_value

SMALL = r"$\|g\|_\infty \le 1$, so that (6.131) needs no repair"


@ec.claim(
    "dahmen.proposition-2.2.appendix",
    r"The appendix's network has $\|g - \mathcal{N}_\delta\|_\infty \le \delta$ and "
    r"$|\mathcal{N}_\delta|_{\mathrm{Lip}} \le c_3 (1 + \|g\|_\infty) \|g\|_{\mathrm{Lip}}$, for $c_3 = 16$",
    g=["Max(x, y)", "1 - Abs(x - y)/2"],
    depth=[2, 20],
    scope="s = 2, δ = 2^(1 − depth) and the proof's c₃; exactly, on a cell with the kink of g and on one without",
    hypotheses=[SMALL],
    argument=ONE_CELL,
    depends_on=["dahmen.eq-6.125", "dahmen.eq-6.128", "dahmen.eq-6.131"],
    mutant=[{"first_corner": 1}, {"finer": 100}],
)
def accuracy(g: str, depth: int, first_corner: int = 0, finer: int = 1) -> Iterator[ec.claims.Comparison]:
    """The mutants leave out a node, and refine the grid without making the products more accurate."""
    function = parsed(g)
    delta = Fraction(2, 2**depth)
    cells = finer * cell_count(function, delta)
    norm = ec.representations.lipschitz_norm(function, UNIT).value
    steepest = 16 * (1 + ec.norm(function, UNIT, p="inf")) * norm
    for cell in ((cells - 1, cells - 1), (cells - 1, 0)):
        built = network(function, cells, depth, corners(cell)[first_corner:])
        box = cell_box(cells, cell)
        yield reaches(ec.norm(function - built, box, p="inf"), delta)
        yield reaches(ec.lipschitz(built, box), steepest, "Lipschitz constant")


@ec.claim(
    "dahmen.proposition-2.2.appendix-interpolant",
    r"With hats as in (6.125), $\|\mathcal{N}_\delta - g_h\|_{W^k(L_\infty)} \le 4 \|g\|_\infty \delta h^{-k}$ for "
    r"$k = 0, 1$, and so $|\partial_j \mathcal{N}_\delta| \le 4 \|g\|_\infty \delta h^{-1} + |g|_{\mathrm{Lip}}$",
    instances=[{"g": "Abs(x - 2*y)", "cells": 2, "depth": 12}],
    scope="s = 2 and δ = 2^(1 − depth); the whole network, exactly on the whole square",
    depends_on=["dahmen.eq-6.125", "dahmen.eq-6.127", "dahmen.eq-6.128"],
    mutant={"saved": 5},
)
def whole_network(g: str, cells: int, depth: int, saved: int = 0) -> Iterator[ec.claims.Comparison]:
    function = parsed(g)
    built = network(function, cells, depth - saved)
    error = built
    for node in product(range(cells + 1), repeat=2):
        error = error - node_value(function, cells, node) * hat_function(cells, node)
    allowed = 4 * ec.norm(function, UNIT, p="inf") * Fraction(2, 2**depth)
    yield reaches(ec.lipschitz(error, UNIT, norm=1), allowed * cells, "derivatives")
    yield reaches(ec.norm(error, UNIT, p="inf"), allowed, "values")
    yield reaches(ec.lipschitz(built, UNIT, norm=1), allowed * cells + ec.lipschitz(function, UNIT).value, "slope")


@ec.claim(
    "dahmen.proposition-2.2.appendix-size",
    r"The appendix's network has the size $\lesssim \|g\|_{\mathrm{Lip}}^s \delta^{-s} \log_2 (1/\delta)$ and the "
    r"depth $\lesssim \log_2 (1/\delta)$",
    varied=["δ", "‖g‖"],
    scope=f"s = 2, δ from 1/4 to 1/32 and ‖g‖ from 1/4 to 2, with the error at 2 points; {GROWTH_SCOPE}",
    hypotheses=[SMALL, r"$\delta \le 1/2$"],
    depends_on=["dahmen.eq-6.126"],
    mutant=[{"power": 1}, {"cells_power": 0}],
)
def sizes(varied: str, power: int = 0, cells_power: int = 1) -> Iterator[ec.claims.Comparison]:
    """The mutants repeat the network δ^−power times, and keep one cell for every δ."""
    quarter = Fraction(1, 4)
    ranges = {"δ": [(bits, quarter) for bits in (2, 3, 4, 5)], "‖g‖": [(2, quarter * 2**k) for k in range(4)]}
    weights = {}
    depths = {}
    for bits, norm in ranges[varied]:
        g = parsed("Abs(x - y)/2") * norm
        delta = Fraction(1, 2**bits)
        cells = cell_count(g, delta) ** cells_power
        built = network(g, cells, 1 + bits)
        points = [(Fraction(1, 2 * cells), Fraction(1, 2 * cells)), (Fraction(2, 7), Fraction(9, 11))]
        yield reaches(max(abs(g(*x) - built(*x)) for x in points), delta)
        value = delta if varied == "δ" else norm
        weights[value] = (ec.calculus.connectivity(built) / delta**power, (norm / delta) ** 2 * bits)
        depths[value] = (ec.calculus.depth(built), bits)
    yield from bounded_growth(varied, weights)
    yield from bounded_growth(varied, depths)
