"""The functions with which users make compositions."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from exactcomp.core.affine_map import AffineMap, exact_array
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.factors import Layer, Tabulated
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.parser import parse
from exactcomp.core.formulas.scales import split_scale
from exactcomp.core.formulas.sympy_nodes import variables
from exactcomp.core.interpolation import interpolating_table
from exactcomp.core.numbers import Number, rational, rationals, to_sympy
from exactcomp.core.table import RELU


def factor(formulas: Any, inputs: Sequence[str | sympy.Symbol] | None = None) -> Composition:
    """The function given by a formula, or by one formula for each output.

    Parameters
    ----------
    formulas : str, SymPy expression, or a list of them
        Text is parsed and never evaluated. A decimal in text is exact, and a float is its binary value.
    inputs : list of str or Symbol, optional
        The variables in order. By default they are those that occur, in natural order (x2 before x10).

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If a formula cannot be read, or uses an unknown function or a variable that is not among `inputs`.
    LimitError
        If it is too long or too deeply nested, or one of its numbers or exponents is too large.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.factor(["x + y", "Abs(y)"])(1, "-1/2")
    (1/2, 1/2)
    """
    declared = None if inputs is None else _declared_names(inputs)
    listed = formulas if isinstance(formulas, list | tuple | sympy.MatrixBase | sympy.Tuple) else [formulas]
    expressions = [_expression(formula, declared or ()) for formula in listed]
    if not expressions:
        raise InputError("formulas is empty; expected at least one formula")
    occurring: dict[str, sympy.Symbol] = {}
    for symbol in variables(*expressions):
        if occurring.setdefault(str(symbol), symbol) != symbol:
            if symbol.is_Dummy:
                raise InputError(f"the formula has two different symbols named {quote(str(symbol))}; rename one")
            # Text has plain symbols, and a SymPy expression beside it may have real ones.
            expressions = [expression.xreplace({symbol: occurring[str(symbol)]}) for expression in expressions]
    names = declared or tuple(sorted(occurring, key=_natural_order))
    if missing := sorted(set(occurring) - set(names)):
        raise InputError(f"the formula uses {quote(missing[0])}, which is not among inputs={quote(list(names))}")
    symbols = tuple(occurring.get(name, sympy.Symbol(name)) for name in names or ["x"])
    scale, expressions = split_scale(expressions)
    formula = Formula(tuple(expressions), symbols)
    _ = formula.program  # refuses here, not at first use, what cannot be lowered
    return Composition.from_factors([formula], scale=scale, names=names or None)


def _expression(formula: Any, names: Sequence[str]) -> sympy.Expr:
    if isinstance(formula, str):
        return parse(formula, names)
    if isinstance(formula, sympy.Expr):
        return formula
    if isinstance(formula, sympy.Basic):
        raise InputError(f"the formula is {quote(formula)}; expected an expression with a numeric value")
    return to_sympy(rational(formula, "the formula"))


def _declared_names(inputs: Any) -> tuple[str, ...]:
    if isinstance(inputs, str | sympy.Symbol):
        inputs = str(inputs).replace(",", " ").split()
    if not isinstance(inputs, list | tuple) or not all(isinstance(name, str | sympy.Symbol) for name in inputs):
        raise InputError(f"inputs is {quote(inputs)}; expected a list of names")
    names = tuple(map(str, inputs))
    if not names or len(set(names)) < len(names):
        raise InputError(f"inputs is {quote(inputs)}; expected at least one name, and each name once")
    return names


def _natural_order(name: str) -> list[tuple[int, str]]:
    # Runs of digits compare as numbers: by length, then as text.
    parts = [(len(part) if part.isdigit() else 0, part) for part in re.split(r"0*([0-9]+)", name)]
    return [*parts, (-1, name)]


def interpolant(xs: Iterable[Number], ys: Iterable[Number]) -> Composition:
    """The piecewise-linear function through the points (xs[i], ys[i]), constant beyond its ends.

    Parameters
    ----------
    xs, ys : lists of numbers
        The points may come in any order, and more than once. If the xs rise or fall throughout, an x with two values
        is a jump, at which the function takes its right limit.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If the lists are empty or differ in length, or an x has several values that do not make a jump.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.interpolant([0, "1/3", 1], [0, 1, "1/2"])("2/3")
    3/4
    >>> ec.interpolant([0, 2, 2, 5], [1, 3, -1, 2])(2)
    -1
    """
    knots = rationals(xs, "xs")
    values = rationals(ys, "ys")
    if not knots or len(knots) != len(values):
        raise InputError(f"xs has {len(knots)} entries and ys has {len(values)}; expected the same number, at least 1")
    return Composition.from_factors([Tabulated(interpolating_table(knots, values, "the point at index {}".format))])


def affine(matrix: ArrayLike, bias: ArrayLike | None = None) -> Composition:
    """The map x ↦ matrix·x + bias.

    Parameters
    ----------
    matrix : array_like
        One row for each output. A float is taken at its exact binary value, and text such as "1/3" is exact.
    bias : array_like, optional
        One entry for each output; 0 by default.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If an entry is not a finite rational number, or the shapes do not fit.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.affine([[1, 2], [3, 4]], [0, 1])(1, 1)
    (3, 8)
    """
    return Composition.from_factors([Layer(_affine_map(matrix, bias, ""))])


def network(layers: Iterable[Sequence[Any]]) -> Composition:
    """The feedforward network with layers x ↦ Wx + b, and ReLU between the layers but not after the last.

    Parameters
    ----------
    layers : list of pairs (W, b)
        From the input to the output, each as `ec.affine` takes it.

    Returns
    -------
    Composition
        One factor for each layer.

    Raises
    ------
    InputError
        If there is no layer, an entry is not a finite rational number, or the shapes do not fit.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.network([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])(-3)
    3
    """
    maps: list[AffineMap] = []
    if not np.iterable(layers):
        raise InputError(f"layers is {quote(layers)}; expected a list of pairs (W, b)")
    for number, layer in enumerate(layers, 1):
        if not isinstance(layer, tuple | list) or len(layer) != 2:
            raise InputError(f"layer {number} is {quote(layer)}; expected a pair (W, b)")
        maps.append(_affine_map(layer[0], layer[1], f" of layer {number}"))
        if number > 1 and maps[-1].input_size != maps[-2].output_size:
            raise InputError(
                f"the matrix of layer {number} has {maps[-1].input_size} column(s); "
                f"expected {maps[-2].output_size}, one for each unit of layer {number - 1}"
            )
    if not maps:
        raise InputError("layers is empty; expected at least one pair (W, b)")
    return Composition.from_factors([*(Layer(hidden, RELU) for hidden in maps[:-1]), Layer(maps[-1])])


def _affine_map(matrix: ArrayLike, bias: ArrayLike | None, place: str) -> AffineMap:
    weights = exact_array(matrix, f"the matrix{place}")
    if weights.ndim != 2 or weights.size == 0:
        raise InputError(f"the matrix{place} has shape {weights.shape}; expected one row for each output")
    offsets = np.zeros(len(weights)) if bias is None else exact_array(bias, f"the bias{place}")
    if offsets.size != len(weights) or np.squeeze(offsets).ndim > 1:
        raise InputError(
            f"the bias{place} has shape {offsets.shape}; expected ({len(weights)},), an entry for each row"
        )
    return AffineMap.from_dense(weights, offsets.ravel())
