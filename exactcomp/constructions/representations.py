"""Dahmen's operations on representations. Each reads `F.layered()` and gives a plain chain of factors."""

from dataclasses import replace
from functools import reduce
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import sympy

from exactcomp.constructions.networks.maps import map_with_rows, product, product_rows
from exactcomp.core import composition
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.bounds import Bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.components import Kind, components_of
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.constants import absolute
from exactcomp.core.errors import InputError
from exactcomp.core.factors import Factor, Layer, Parallel
from exactcomp.core.layering import chain_of, identity
from exactcomp.core.numbers import ONE, ZERO, count
from exactcomp.core.program import Affine
from exactcomp.measures.lipschitz import lipschitz
from exactcomp.measures.options import make_budget
from exactcomp.measures.regularizer import greatest_of
from exactcomp.measures.task import prepare, require_comparable

__all__ = [
    *("add", "compose", "depth", "dimensions", "distance", "fuse", "lipschitz_norm"),
    *("merge_affine", "pad", "parallel", "sup_norm", "with_linear_end"),
]


def _factors(F: Composition) -> list[Factor]:
    return chain_of(require_composition(F, "F").dag)


def _with_factors(F: Composition, factors: list[Factor]) -> Composition:
    return replace(F, dag=Composition.from_factors(factors).dag)


def dimensions(F: Composition) -> tuple[int, ...]:
    """The sizes d₀, …, dₙ of the input and of each factor's output.

    Parameters
    ----------
    F : Composition

    Returns
    -------
    tuple of int

    Raises
    ------
    InputError
        If F has a depth that is a symbol.

    Examples
    --------
    >>> import exactcomp as ec
    >>> F = ec.factor("Max(x, y)") @ ec.factor(["x", "1 - x"])
    >>> dimensions(F)
    (1, 2, 1)
    """
    factors = _factors(F)
    return F.input_size, *(factor.output_size for factor in factors)


def depth(F: Composition) -> int:
    """The number n of factors.

    Parameters
    ----------
    F : Composition

    Returns
    -------
    int

    Raises
    ------
    InputError
        If F has a depth that is a symbol.

    Examples
    --------
    >>> import exactcomp as ec
    >>> F = ec.factor("Max(x, y)") @ ec.factor(["x", "1 - x"])
    >>> depth(F)
    2
    """
    return len(_factors(F))


def pad(F: Composition, depth: int) -> Composition:
    """The same function with identities after its last factor, up to the given depth.

    Parameters
    ----------
    F : Composition
    depth : int

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If F is deeper than that.

    Examples
    --------
    >>> import exactcomp as ec
    >>> dimensions(pad(ec.factor("x + y"), 3))
    (2, 1, 1, 1)
    """
    factors = _factors(F)
    return _with_factors(F, factors + [identity(F.output_size)] * (count(depth, "depth", len(factors)) - len(factors)))


def with_linear_end(F: Composition) -> Composition:
    """The representation with an identity after it unless its last factor is affine, which the paper requires.

    Parameters
    ----------
    F : Composition

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If F has a parameter, or a depth that is a symbol.

    Examples
    --------
    >>> import exactcomp as ec
    >>> [depth(with_linear_end(ec.factor(formula))) for formula in ("2*x", "Abs(x)")]
    [1, 2]
    """
    factors = _factors(F)
    return pad(F, len(factors) + any(part.kind > Kind.AFFINE for part in components_of(factors[-1])))


def fuse(F: Composition) -> Composition:
    """The same function as a single factor.

    Parameters
    ----------
    F : Composition

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If F is not a composition.

    Examples
    --------
    >>> import exactcomp as ec
    >>> F = ec.factor("Max(x, y)") @ ec.factor(["x", "1 - x"])
    >>> dimensions(fuse(F))
    (1, 1)
    """
    return _with_factors(F, [require_composition(F, "F").dag])


def compose(*functions: Composition) -> Composition:
    """The representation (g′|g) of compose(G′, G) = G′∘G: depths and complexities add.

    Parameters
    ----------
    *functions : Composition
        The outermost first.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If the sizes do not fit.

    Examples
    --------
    >>> import exactcomp as ec
    >>> dimensions(compose(ec.factor("Abs(x)"), ec.factor("x - y")))
    (2, 1, 1)
    """
    whole = composition.compose(*(_flat(F) for F in functions))
    return _with_factors(whole, _factors(whole))


def _flat(F: Composition) -> Composition:
    """With an irrational scale inside the last factor, so that it adds no depth."""
    factors = _factors(F)
    if F.scale != 1:
        factors[-1] = F.layered()[-1].with_scale_as_factor().dag
    return _with_factors(replace(F, scale=sympy.S.One), factors)


def parallel(*functions: Composition) -> Composition:
    """The representation of x ↦ (F(x), G(x), …) with the factors side by side, the shorter chains padded.

    Unlike `ec.stack` it shares nothing among the chains and adds no last factor.

    Parameters
    ----------
    *functions : Composition

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If there is none, or their inputs differ.

    Examples
    --------
    >>> import exactcomp as ec
    >>> dimensions(parallel(ec.factor("Abs(x)") @ ec.factor("x - 1"), ec.factor("2*x")))
    (1, 2, 2)
    """
    if not functions:
        raise InputError("got no representation; expected at least one")
    flat = [_flat(F) for F in functions]
    details = composition.stack(*flat)
    deepest = max(map(depth, flat))
    layers: list[Factor] = []
    for level in zip(*(_factors(pad(F, deepest)) for F in flat), strict=True):
        sizes = [factor.input_size for factor in level]
        starts = [0, *accumulate(sizes)] if layers else [0] * len(level)
        parts = tuple(
            (part, start + np.arange(part.input_size)[None]) for part, start in zip(level, starts, strict=False)
        )
        layers.append(Parallel(sum(sizes) if layers else sizes[0], parts))
    return _with_factors(details, layers)


def add(*functions: Composition) -> Composition:
    """The representation of F + G + …: `parallel`, and then one factor that adds. See also `merge_affine`.

    Parameters
    ----------
    *functions : Composition

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If there is none, or their inputs or numbers of outputs differ.

    Examples
    --------
    >>> import exactcomp as ec
    >>> total = add(ec.factor("x1", inputs="x1 x2"), ec.factor("Abs(x2)", inputs="x1 x2"))
    >>> total(1, -2), ec.complexity(total)
    (3, 4)
    """
    beside = parallel(*functions)
    require_comparable({f"term {number}": F for number, F in enumerate(functions, 1)})
    size = functions[0].output_size
    rows = [dict.fromkeys(range(index, beside.output_size, size), ONE) for index in range(size)]
    return _with_factors(
        beside, [*_factors(beside), Layer(AffineMap.from_rows(beside.output_size, rows, [ZERO] * size))]
    )


def merge_affine(F: Composition) -> Composition:
    """The same function with each run of affine factors with rational coefficients multiplied out into one.

    Parameters
    ----------
    F : Composition

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If F has a parameter, or a depth that is a symbol.

    Examples
    --------
    >>> import exactcomp as ec
    >>> depth(merge_affine(ec.compose(*map(ec.factor, ["2*x", "x + 1", "Abs(x)", "3*x", "x - 1"]))))
    3
    """
    factors: list[Factor] = []
    for is_affine, group in groupby(_factors(F), _is_affine):
        run = list(group)
        factors += [_multiplied_out(run)] if is_affine and len(run) > 1 else run
    return _with_factors(F, factors)


def _is_affine(factor: Factor) -> bool:
    return all(isinstance(step, Affine) for step in factor.program.steps)


def _multiplied_out(run: list[Factor]) -> Factor:
    return Layer(reduce(lambda inner, outer: product(outer, inner), map(_affine_map, run)))


def _affine_map(factor: Factor) -> AffineMap:
    if isinstance(factor, Layer):
        return factor.map
    rows = [([index], [ONE], ZERO) for index in range(factor.input_size)]
    for step in factor.program.steps:
        assert isinstance(step, Affine)
        rows += product_rows(step.map, [rows[source] for source in step.sources])
    return map_with_rows(factor.input_size, [rows[output] for output in factor.program.outputs])


def sup_norm(F: Composition, box: BoxLike = None, **options: Any) -> Bounds:
    """The greatest absolute value of an output on a box. F may have smooth factors.

    Parameters
    ----------
    F : Composition
    box : box, optional
        By default the one that F carries.
    **options
        Those of `ec.maximum`.

    Returns
    -------
    Bounds

    Raises
    ------
    InputError
        If F has a parameter, or no real value on part of the box.

    Examples
    --------
    >>> import exactcomp as ec
    >>> sup_norm(ec.factor("x - 3"), (0, 1)).value
    3
    """
    with make_budget(**options) as budget:
        task = prepare({"F": F}, box, budget)
        return task.result(task.sup_norm(budget), absolute(F.scale))


def distance(F: Composition, G: Composition, box: BoxLike = None, **options: Any) -> Bounds:
    """The `sup_norm` of F − G.

    Parameters
    ----------
    F, G : Composition
    box : box, optional
        By default the one that F carries.
    **options
        Those of `ec.maximum`.

    Returns
    -------
    Bounds

    Raises
    ------
    InputError
        If their inputs or numbers of outputs differ.

    Examples
    --------
    >>> import exactcomp as ec
    >>> distance(ec.factor("Abs(x)"), ec.factor("x"), (-1, 1)).value
    2
    """
    require_comparable({"F": F, "G": G})
    return sup_norm(F - G, box, **options)


def lipschitz_norm(F: Composition, box: BoxLike = None, **options: Any) -> Bounds:
    """The paper's (1.2): the greater of `sup_norm` and the Lipschitz constant in the max-norm.

    Parameters
    ----------
    F : Composition
    box : box, optional
        By default the one that F carries.
    **options
        Those of `ec.maximum`.

    Returns
    -------
    Bounds

    Raises
    ------
    InputError
        If F has a parameter, or no real value on part of the box.

    Examples
    --------
    >>> import exactcomp as ec
    >>> lipschitz_norm(ec.factor("4*x"), (0, "1/2")).value
    4
    """
    return greatest_of([sup_norm(F, box, **options), lipschitz(F, box, **options)])
