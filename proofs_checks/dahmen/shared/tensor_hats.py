"""The objects of Appendix A: products of hats on a grid of spacing h = 1/cells, and ReLU networks for them.

The networks are for s = 2. Their `depth` is the number of sawtooth functions in each approximate square.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from math import floor, prod
from typing import Any

import exactcomp as ec
from proofs_checks.dahmen.eq_6_124 import square_network

Node = tuple[int, ...]


def hat(cells: int, node: Node, point: Sequence[Any]) -> Any:
    """φ_{i,h} by its definition."""
    return prod(max(0, 1 - abs(cells * x - i)) for i, x in zip(node, point, strict=True))


def hat_function(cells: int, node: Node) -> ec.Composition:
    """The same for s = 2, as a composition."""
    i, j = node
    return ec.factor(f"Max(0, 1 - Abs({cells}*x - {i}))*Max(0, 1 - Abs({cells}*y - {j}))")


def corners(cell: Node) -> list[Node]:
    """The nodes of the cell that has this lowest node."""
    return list(product(*((i, i + 1) for i in cell)))


def cell_box(cells: int, cell: Node) -> list[tuple[Fraction, Fraction]]:
    return [(Fraction(i, cells), Fraction(i + 1, cells)) for i in cell]


@cache
def node_value(g: ec.Composition, cells: int, node: Node) -> Fraction:
    return Fraction(g(*(Fraction(i, cells) for i in node)))


def interpolant(g: ec.Composition, cells: int, point: Sequence[Fraction]) -> Fraction:
    """g_h of (6.127) at a point. Only the hats of the cell that holds it are not 0 there."""
    cell = tuple(min(floor(cells * x), cells - 1) for x in point)
    return Fraction(sum(node_value(g, cells, node) * hat(cells, node, point) for node in corners(cell)))


@cache
def _product_network(depth: int) -> ec.Composition:
    """By xy = 2((x + y)/2)² − 2(x/2)² − 2(y/2)², which keeps the value 0 on both axes, as (6.125) needs."""
    halves = [ec.affine([row]) for row in (["1/2", "1/2"], ["1/2", "0"], ["0", "1/2"])]
    return ec.calculus.linear_combination([2, -2, -2], [square_network(depth) @ half for half in halves])


def hat_network(cells: int, node: Node, depth: int) -> ec.Composition:
    """𝒩_{i,δ}: the approximate product of two exact hats. Its slopes are within 2^(1 − depth)/h of those of φ_{i,h}."""
    hats = [
        ec.network([([row] * 3, [1 - i, -i, -1 - i]), ([[1, -2, 1]], [0])])
        for row, i in zip(([cells, 0], [0, cells]), node, strict=True)
    ]
    return ec.calculus.compose(_product_network(depth), ec.calculus.parallel(hats))


def network(g: ec.Composition, cells: int, depth: int, nodes: Iterable[Node] | None = None) -> ec.Composition:
    """𝒩_δ = Σ g(ih)𝒩_{i,δ}, over all nodes or over the given ones."""
    listed = list(product(range(cells + 1), repeat=2) if nodes is None else nodes)
    values = [node_value(g, cells, node) for node in listed]
    return ec.calculus.linear_combination(values, [hat_network(cells, node, depth) for node in listed])


def depth_for(accuracy: Any) -> int:
    """The least depth at which the values of a hat network, which are within 4^−depth, have this accuracy."""
    depth = 1
    while 4**depth * accuracy < 1:
        depth += 1
    return depth


def hat_errors(built: ec.Composition, cells: int, node: Node, box: Any) -> tuple[Any, Any]:
    """On a box, the greatest error of a network for φ_{i,h}, and the greatest error of a partial derivative."""
    error = built - hat_function(cells, node)
    return ec.norm(error, box, p="inf"), ec.lipschitz(error, box, norm=1).value
