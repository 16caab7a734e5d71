"""The functions with which users make compositions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from gmpy2 import mpq
from numpy.typing import ArrayLike

from exactcomp.core.affine_map import AffineMap, Exact, exact_array
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.factors import Factor, Layer, Tabulated
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.parser import parse
from exactcomp.core.formulas.scales import split_scale
from exactcomp.core.formulas.sympy_nodes import variables
from exactcomp.core.formulas.templates import with_values
from exactcomp.core.interpolation import interpolating_table, point_at_index
from exactcomp.core.numbers import Number, rational, rationals, to_sympy
from exactcomp.core.parameters import Parameter, coefficient, is_beyond_rationals, parameters_in
from exactcomp.core.parametric_factors import layer_factor, table_factor
from exactcomp.core.table import RELU


def factor(
    formulas: Any, inputs: Sequence[str | sympy.Symbol] | None = None, parameters: Mapping[str, Number] | None = None
) -> Composition:
    """The function given by a formula, or by one formula for each output.

    Parameters
    ----------
    formulas : str, SymPy expression, or a list of them
        Text is parsed and never evaluated. A decimal in text is exact, and a float is its binary value.
    inputs : list of str or Symbol, optional
        The variables in order. By default they are those that occur, in natural order (x2 before x10).
    parameters : dict, optional
        For each name that is no input, its `ec.parameter` or its number. A SymPy formula holds parameters directly.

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
    named = _named_values(parameters)
    expressions = [_expression(formula, [*(declared or ()), *named]) for formula in listed]
    if not expressions:
        raise InputError("formulas is empty; expected at least one formula")
    if named:
        values = {symbol: named[str(symbol)] for symbol in variables(*expressions) if str(symbol) in named}
        expressions = with_values(expressions, values)
    held = parameters_in(*expressions)
    occurring: dict[str, sympy.Symbol] = {}
    for symbol in variables(*expressions).difference(held):
        if occurring.setdefault(str(symbol), symbol) != symbol:
            if symbol.is_Dummy:
                raise InputError(f"the formula has two different symbols named {quote(str(symbol))}; rename one")
            # Text has plain symbols, and a SymPy expression beside it may have real ones.
            expressions = [expression.xreplace({symbol: occurring[str(symbol)]}) for expression in expressions]
    names = declared or tuple(sorted(occurring, key=natural_order))
    if missing := sorted(set(occurring) - set(names)):
        raise InputError(f"the formula uses {quote(missing[0])}, which is not among inputs={quote(list(names))}")
    if both := sorted({*named, *map(str, held)}.intersection(names)):
        raise InputError(f"{quote(both[0])} names both an input and a parameter; in text, pass it in parameters=")
    symbols = tuple(occurring.get(name, sympy.Symbol(name)) for name in names or ["x"])
    scale, expressions = split_scale(expressions)
    formula = Formula(tuple(expressions), symbols).validated()
    return Composition.from_factors([formula], scale=scale, names=names or None)


def _named_values(parameters: Any) -> dict[str, sympy.Expr]:
    if isinstance(parameters, list | tuple) and all(isinstance(each, Parameter) for each in parameters):
        return {each.name: each for each in parameters}
    if not isinstance(parameters, Mapping | None):
        raise InputError(f"parameters is {quote(parameters)}; expected a dict such as {{'a': ec.parameter('a', 0, 1)}}")
    return {str(name): coefficient(value, f"the parameter {quote(name)}") for name, value in (parameters or {}).items()}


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


def natural_order(name: str) -> list[tuple[int, str]]:
    """The key by which x2 comes before x10."""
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
    knots = _coordinates(xs, "xs")
    values = _coordinates(ys, "ys")
    if not knots or len(knots) != len(values):
        raise InputError(f"xs has {len(knots)} entries and ys has {len(values)}; expected the same number, at least 1")
    if isinstance(knots[0], sympy.Expr) or isinstance(values[0], sympy.Expr):
        return Composition.from_factors([table_factor(list(map(to_sympy, knots)), list(map(to_sympy, values)))])
    return Composition.from_factors([Tabulated(interpolating_table(knots, values, point_at_index))])


def _coordinates(values: Any, name: str) -> list[Any]:
    """All as `mpq` if they are rational, and else all as SymPy expressions."""
    entries = list(values) if isinstance(values, Iterator) else values
    if np.iterable(entries) and not isinstance(entries, Set) and _holds_expressions(entries):
        return [coefficient(entry, f"an entry of {name}") for entry in entries]
    return rationals(entries, name)


def _holds_expressions(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.dtype == object and any(map(is_beyond_rationals, values.flat))
    if isinstance(values, str | bytes) or not np.iterable(values):
        return is_beyond_rationals(values)
    return not set(map(type, values)) <= {int, float, str, Fraction, mpq} and any(
        is_beyond_rationals(entry) or (isinstance(entry, list | tuple | np.ndarray) and _holds_expressions(entry))
        for entry in values
    )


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
    return Composition.from_factors([_layer(matrix, bias, "", is_hidden=False)])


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
    maps: list[Factor] = []
    if not np.iterable(layers):
        raise InputError(f"layers is {quote(layers)}; expected a list of pairs (W, b)")
    listed = list(layers)
    for number, layer in enumerate(listed, 1):
        if not isinstance(layer, tuple | list) or len(layer) != 2:
            raise InputError(f"layer {number} is {quote(layer)}; expected a pair (W, b)")
        maps.append(_layer(layer[0], layer[1], f" of layer {number}", is_hidden=number < len(listed)))
        if number > 1 and maps[-1].input_size != maps[-2].output_size:
            raise InputError(
                f"the matrix of layer {number} has {maps[-1].input_size} column(s); "
                f"expected {maps[-2].output_size}, one for each unit of layer {number - 1}"
            )
    if not maps:
        raise InputError("layers is empty; expected at least one pair (W, b)")
    return Composition.from_factors(maps)


def _layer(matrix: ArrayLike, bias: ArrayLike | None, place: str, *, is_hidden: bool) -> Factor:
    is_rational = not _holds_expressions(matrix) and not _holds_expressions(bias)
    read = exact_array if is_rational else _coefficient_array
    weights = read(matrix, f"the matrix{place}")
    if weights.ndim != 2 or weights.size == 0:
        raise InputError(f"the matrix{place} has shape {weights.shape}; expected one row for each output")
    offsets = read(np.zeros(len(weights)) if bias is None else bias, f"the bias{place}")
    if offsets.size != len(weights) or np.squeeze(offsets).ndim > 1:
        raise InputError(
            f"the bias{place} has shape {offsets.shape}; expected ({len(weights)},), an entry for each row"
        )
    if is_rational:
        return Layer(AffineMap.from_dense(weights, offsets.ravel()), RELU if is_hidden else None)
    return layer_factor(np.column_stack([weights, offsets.ravel()]).tolist(), is_hidden)


def _coefficient_array(values: ArrayLike, name: str) -> Exact:
    entries = np.array(values, dtype=object)
    read = (coefficient(entry, f"an entry of {name}") for entry in entries.flat)
    return np.fromiter(read, object, entries.size).reshape(entries.shape)
