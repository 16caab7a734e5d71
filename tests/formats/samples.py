"""Compositions that together use every kind of factor."""

import numpy as np
import sympy
from gmpy2 import mpq

import exactcomp as ec
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Layer, Parallel
from exactcomp.core.grid import Grid
from exactcomp.core.smooth import SmoothFunction


def network(*widths, seed=0):
    rng = np.random.default_rng(seed)
    sizes = zip(widths[1:], widths, strict=False)
    return ec.network([(rng.normal(size=size).astype("f4"), rng.normal(size=size[0]).astype("f4")) for size in sizes])


def side_by_side(part: Dag, uses: int, inputs: int):
    reads = np.random.default_rng(0).integers(inputs, size=(uses, part.input_size))
    return ec.Composition.from_factors([Parallel(inputs, ((part, reads), (part, reads[:1])))])


def every_kind():
    """Two inputs. Its values are stored in the test of each version of the format, so it must not change."""
    tent = ec.factor("Min(2*x, 2 - 2*x)")
    table = ec.interpolant([0, "1/3", 1], [0, 1, "1/2"])
    grid = Grid(((mpq(0), mpq(1)), (mpq(-1), mpq(1))), np.array([[0, 0.5, 1], [0.25, -1, 3]]))
    pair = Parallel(2, (((tent @ table @ tent).dag, np.array([[1], [0]])),))
    formula = ec.factor("Piecewise((floor(3x)*y, 0 < x <= y), (sign(x - y), True))")
    dense = ec.network([([[0.5, 0.1], [-1.0, 0.0]], [0.0, 1.0]), ([["1/3", 2]], ["-1/7"])])
    product = ec.Composition.from_factors([pair, grid]) * dense
    return ec.stack(formula, product) * sympy.sqrt(3)


def smooth_layer():
    return ec.Composition.from_factors([Layer(network(2, 3).dag.nodes[0].factor.map, SmoothFunction("sigmoid"))])


SAMPLES = {
    "every kind": every_kind,
    "network": lambda: network(3, 5, 4, 2),
    "smooth layer": smooth_layer,
    "smooth formula": lambda: ec.factor(["Piecewise((log(x), x > 0), (sin(y)/3, True))", "sqrt(Abs(y)) + 1/x", "7"]),
    "jumps": lambda: ec.factor("Piecewise((x, x < -1), (5, x == -1), (2 - x, x <= 1/2), (3x, x < 1), (0, True))"),
    "identity": lambda: ec.factor("x"),
    "constant": lambda: ec.factor("2"),
    "parallel": lambda: side_by_side(network(2, 4, 2).dag, 5, 3),
    "sparse": lambda: ec.affine(np.tril(np.ones((200, 200))) * (np.arange(200) % 64 == 3)[:, None] + np.eye(200, k=7)),
}
