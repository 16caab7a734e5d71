"""Small representations for the checkers of section 2, as plain data.

A chain is a list of factors, innermost first, and a factor is a list of formulas in x1, x2, … The last one is affine.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import sympy
from hypothesis import strategies as st

import exactcomp as ec

Chain = list[list[str]]
UNIT = (0, 1)
SYMMETRIC = (-1, 1)
SMALL_BOX = (Fraction(-1, 4), Fraction(1, 4))
TINY_BOX = (Fraction(-1, 8), Fraction(1, 8))
ROUGHLY = Fraction(1, 20)  # the tolerance of the bounds on smooth functions
IDENTITY = [["x1"]]
DOUBLE = [["2*x1"]]
TWICE_DOUBLE = DOUBLE + DOUBLE
DETOUR = {"detour": True}
SCOPE = "chains of up to 3 piecewise-linear factors of width ≤ 2, searched"

_AFFINE = ["{u}", "2*{u}", "{u}/2 + 1", "{u} + {v}", "{u} - 3*{v}/2"]
_GENERIC = ["Abs({u})", "Max(3*{u} - 1, 0)", "Max({u}, -{v}/2)"]


@st.composite
def chains(draw: st.DrawFn, inputs: int = 1, outputs: int = 1) -> Chain:
    hidden = draw(st.lists(st.integers(1, 2), max_size=2))
    chain: Chain = []
    for before, size in zip([inputs, *hidden], [*hidden, outputs], strict=True):
        names = st.sampled_from([f"x{index + 1}" for index in range(before)])
        shapes = st.sampled_from(_AFFINE + _GENERIC * 2 if len(chain) < len(hidden) else _AFFINE)
        chain.append([draw(shapes).format(u=draw(names), v=draw(names)) for _ in range(size)])
    return chain


@cache
def factor(formulas: tuple[str, ...], inputs: int = 1) -> ec.Composition:
    return ec.factor(formulas, inputs=[f"x{index + 1}" for index in range(inputs)])


def build(chain: Sequence[Sequence[str]], inputs: int = 1) -> ec.Composition:
    sizes = [inputs, *map(len, chain)]
    return ec.compose(*reversed([factor(tuple(formulas), size) for formulas, size in zip(chain, sizes, strict=False)]))


def with_detour(G: ec.Composition, wanted: bool) -> ec.Composition:
    """G, or for a mutant a representation of the same function that costs more and is 100 times as steep inside."""
    if not wanted:
        return G
    identity = sympy.eye(G.output_size)
    return ec.compose(ec.affine(identity / 100), ec.affine(100 * identity), G)


# Maps of [0, 1] into itself, by their values at equally spaced points.
Heights = list[Fraction]
_HEIGHT = st.sampled_from([Fraction(text) for text in ("0", "1", "1/2", "1/3", "2/3", "1/4", "3/4")])
HEIGHTS = st.lists(_HEIGHT, min_size=2, max_size=4)


def self_map(heights: Heights) -> ec.Composition:
    return ec.interpolant([Fraction(index, len(heights) - 1) for index in range(len(heights))], heights)


def coarsened(g: ec.Composition, near: ec.Composition, coarser: Fraction) -> ec.Composition:
    """The approximation `near` of g, or for a mutant one whose error is `coarser` times as large."""
    return near if coarser == 1 else g + coarser * (near - g)


def gap(F: ec.Composition, G: ec.Composition, box: object = UNIT) -> sympy.Expr:
    """The exact distance of two piecewise-linear functions."""
    return ec.representations.distance(F, G, box).value


def any_regularizer(G: ec.Composition, box: object) -> ec.Bounds:
    """Bounds that hold for each regularizer of every representation of G: its last factor takes all of G's values."""
    return ec.Bounds(ec.representations.sup_norm(G, box).lower, sympy.oo)


def any_network_size(g: ec.Composition, delta: object) -> ec.Bounds:
    """Bounds on the size of every network within delta of g on [0, 1]: without weights it would be 0."""
    return ec.Bounds(int(bool(ec.representations.sup_norm(g, UNIT).lower > delta)), sympy.oo)


def tail_constant(factors: list[ec.Composition], box: object = UNIT) -> sympy.Expr:
    """An upper bound, exact for piecewise-linear factors, on L_[n,k] for the factors from k on."""
    return ec.lipschitz(ec.compose(*reversed(factors)), box).upper if factors else sympy.S.One


def variables_read(G: ec.Composition) -> int:
    """A lower bound on how many variables G depends on: those in which it varies along the axes."""
    axes = [[SYMMETRIC if i == j else (0, 0) for i in range(G.input_size)] for j in range(G.input_size)]
    return sum(bool(ec.lipschitz(G, axis).lower > 0) for axis in axes)
