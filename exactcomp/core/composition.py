"""`Composition`, the one object that users hold, and the ways of combining compositions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
from gmpy2 import mpq
from numpy.typing import ArrayLike

from exactcomp.core.arithmetic import absolute_value, addition, is_linear, is_zero, multiplication, rescaling, selection
from exactcomp.core.balls import approximation
from exactcomp.core.box import Box, BoxLike
from exactcomp.core.constants import times
from exactcomp.core.dag import Dag, DagNode, joined_by
from exactcomp.core.display import renderer
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.factors import Factor
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.formulas.sympy_nodes import exported
from exactcomp.core.layering import chain_of, identity
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import ONE, Number, real, scaled, to_sympy
from exactcomp.core.parameters import Parameter, checked_values, coefficient, has_symbols, known_sign, parameters_in
from exactcomp.core.program import Program
from exactcomp.core.scale_arithmetic import (
    operand,
    scale_product,
    scale_ratio,
    scale_sign,
    scale_size,
    split_multiplier,
)
from exactcomp.core.table import Floats

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

MAX_EXPRESSION_SIZE = 200_000
MAX_SHOWN_NAMES = 12
_EACH_OUTPUT = "; to apply f to each output of G, write ec.stack(*(f @ G[i] for i in range(G.output_size)))"


@dataclass(frozen=True, eq=False, repr=False)
class Composition:
    """An immutable function, kept as a directed acyclic graph (DAG) of factors times one scale.

    Build one with `ec.factor`, `ec.interpolant`, `ec.affine`, `ec.network` or `ec.load`, and combine them with
    `@`, `+`, `-`, `*`, `abs`, `ec.compose` and `ec.stack`. `F(x, y)` is an exact value, and `F[i]` one output.

    Attributes
    ----------
    scale : SymPy number
        An irrational multiplier of all outputs, kept apart so that the factors stay rational; else 1.
    names : tuple of str, or None
        The variables of the innermost formula, if there is one.
    box : tuple of pairs, or None
        The input box that a file gave.
    notes : tuple of str
        What the reader of a file had to round.

    Examples
    --------
    >>> import exactcomp as ec
    >>> tent = ec.factor("Min(2*x, 2 - 2*x)")
    >>> (tent @ tent - tent)("1/3")
    0
    """

    dag: Dag
    scale: sympy.Expr = sympy.S.One
    names: tuple[str, ...] | None = None
    box: Box | None = None
    notes: tuple[str, ...] = ()

    # Makes NumPy scalars leave `number * F` to this class.
    __array_ufunc__ = None

    @staticmethod
    def from_factors(factors: Iterable[Factor], **details: Any) -> "Composition":
        """The chain of the given factors, innermost first."""
        nodes = tuple(map(DagNode, factors))
        return Composition(Dag(nodes[0].factor.input_size, nodes), **details)

    @property
    def input_size(self) -> int:
        """The number of inputs."""
        return self.dag.input_size

    @property
    def output_size(self) -> int:
        """The number of outputs."""
        return self.dag.output_size

    @property
    def program(self) -> Program:
        """The lowered form, without the scale."""
        return self.dag.program

    @property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        """The parameters, and the symbols for depths."""
        return self.dag.free_symbols.union(self.scale.free_symbols)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameters, by name."""
        return parameters_in(*self.free_symbols)

    def subs(self, values: Any, value: Number = None) -> "Composition":
        """The function at some values of its parameters or symbolic depths.

        Parameters
        ----------
        values : dict
            From symbols or their names to rational or real algebraic numbers, or to expressions in other symbols.
            As in SymPy, a symbol that does not occur is ignored.
        value : number, optional
            For `F.subs(a, value)`, with one symbol in place of the dict.

        Returns
        -------
        Composition
            An ordinary one, once every symbol has a rational value.

        Raises
        ------
        InputError
            If a value is outside the range of its parameter, or the function does not exist there.

        Examples
        --------
        >>> import exactcomp as ec
        >>> a = ec.parameter("a", 0, 2)
        >>> ec.factor("Abs(x - a)", parameters={"a": a}).subs({a: "3/2"})(1)
        1/2
        """
        if value is not None and isinstance(values, str | sympy.Symbol):
            values = {values: value}
        elif value is not None or not isinstance(values, Mapping):
            raise InputError(f"values is {quote(values)}; expected a dict such as {{a: '1/3'}}")
        chosen = checked_values(values, self.free_symbols)
        if not chosen:
            return self
        scale = self.scale.subs(chosen, simultaneous=True) if self.scale.free_symbols else self.scale
        return replace(self, dag=self.dag.substituted(chosen), scale=sympy.S.One)._times(operand(scale, "the scale"))

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """The variables of `to_sympy`: those of the innermost formula, or else x, or x1, x2, …"""
        first = self.dag.nodes[0].factor
        if isinstance(first, Formula) and self.names == tuple(symbol.name for symbol in first.symbols):
            return first.symbols
        default = ["x"] if self.input_size == 1 else [f"x{index + 1}" for index in range(self.input_size)]
        return tuple(map(sympy.Symbol, self.names or default))

    def __call__(self, *point: Number) -> Any:
        """The exact value at a point.

        Parameters
        ----------
        *point : numbers, or one list of them
            One coordinate for each input.

        Returns
        -------
        SymPy number, or a tuple of them for several outputs

        Raises
        ------
        InputError
            If the point has the wrong size, or the function has no real value there.

        Examples
        --------
        >>> import exactcomp as ec
        >>> ec.factor("sqrt(x + y)")("1/2", 1.5)
        sqrt(2)
        """
        if len(point) == 1 and isinstance(point[0], tuple | list | np.ndarray):
            point = tuple(np.ravel(np.array(point[0], dtype=object)))
        coordinates = list(map(_coordinate, point))
        if len(point) != self.input_size:
            raise InputError(f"the point has {len(point)} coordinate(s); expected {self.input_size}")
        if self.free_symbols or any(map(has_symbols, coordinates)):
            return self._formula_at(list(map(to_sympy, coordinates)))
        values = tuple(scaled(self.scale, value) for value in self.dag.exact(coordinates))
        if any(value is sympy.nan for value in values):
            raise InputError(f"the function has no real value at ({', '.join(map(short_text, coordinates))})")
        return values if len(values) > 1 else values[0]

    def evaluate(self, points: ArrayLike) -> Floats:
        """The values at many points, in floats.

        Parameters
        ----------
        points : array_like of shape (n, inputs)
            With one input a flat array of n points will do.

        Returns
        -------
        ndarray of shape (n, outputs)
            NaN where a smooth factor is undefined.

        Raises
        ------
        InputError
            If the points have the wrong shape or are not finite, or a Piecewise has no branch for one of them.

        Examples
        --------
        >>> import exactcomp as ec
        >>> ec.factor("Abs(x)").evaluate([-2, 0.5]).tolist()
        [[2.0], [0.5]]
        """
        try:
            if np.iscomplexobj(points):
                raise TypeError
            array = np.asarray(points, dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"points is {quote(points)}; expected an array of floats") from None
        if array.ndim < 2 and self.input_size in (1, array.size):
            array = array.reshape(-1, self.input_size)
        if array.ndim != 2 or array.shape[1] != self.input_size:
            raise InputError(f"points has shape {array.shape}; expected (n, {self.input_size})")
        if not np.isfinite(array).all():
            raise InputError("points holds NaN or an infinity; expected finite numbers")
        if self.free_symbols:
            self.with_scale_as_factor().dag.require_no_symbols()
        result = self.dag.evaluate_in_batches(array)
        return result if self.scale == 1 else result * float(approximation(self.scale))

    @property
    def graph(self) -> "nx.DiGraph[int]":
        """A copy of the DAG. Node 0 is the input, and the others are numbered in order, the output last.

        Each node has its `size` and, but for the input, its `factor`: a `Composition`, shared by all its uses.
        An edge's `slots` say which of the target's arguments it feeds. `ec.from_networkx` is the inverse.
        """
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph(scale=self.scale, names=self.names, box=self.box)
        graph.add_node(0, size=self.input_size)
        wrapped = {factor: Composition.from_factors([factor]) for factor in {node.factor for node in self.dag.nodes}}
        for position, (factor, sources) in enumerate(self.dag.nodes, 1):
            graph.add_node(position, size=factor.output_size, factor=wrapped[factor])
            for slot, distance in enumerate(sources):
                graph.add_edge(position - distance, position)
                graph.edges[position - distance, position].setdefault("slots", []).append(slot)
        return graph

    def layered(self) -> "list[Composition]":
        """The function as a chain of factors, with identities where a value skips a layer.

        Returns
        -------
        list of Composition
            The layers, innermost first. The last one carries the scale.

        Examples
        --------
        >>> import exactcomp as ec
        >>> tent = ec.factor("Min(2*x, 2 - 2*x)")
        >>> [layer.output_size for layer in (tent + tent @ tent).layered()]
        [1, 2, 1]
        """
        *inner, last = chain_of(self.dag)
        return [
            *(Composition.from_factors([layer]) for layer in inner),
            Composition.from_factors([last], scale=self.scale),
        ]

    def to_sympy(self) -> Any:
        """The function as one formula in `symbols`.

        Returns
        -------
        SymPy expression, or a tuple of them for several outputs

        Raises
        ------
        LimitError
            If the formula would be too long or too deep.

        Examples
        --------
        >>> import exactcomp as ec
        >>> (ec.factor("Abs(x)") @ ec.factor("t - 1")).to_sympy()
        Abs(t - 1)
        """
        return self._formula_at(self.symbols)

    def _formula_at(self, arguments: Sequence[sympy.Expr]) -> Any:
        try:
            if self.dag.expression_size > MAX_EXPRESSION_SIZE:
                raise LimitError(
                    f"written as one expression this composition has more than {MAX_EXPRESSION_SIZE:,} terms; "
                    "look at F.layered()"
                )
            expressions = tuple(exported(self.dag.symbolic(arguments)))
            if self.scale != 1:
                expressions = tuple(times(self.scale, expression) for expression in expressions)
        except RecursionError:
            raise LimitError("this composition is too deep for one SymPy expression; look at F.layered()") from None
        return expressions if len(expressions) > 1 else expressions[0]

    def plot(self, box: BoxLike = None, **options: Any) -> "Axes":
        """Draw the function on a box that leaves one or two inputs free.

        Parameters
        ----------
        box, **options
            As for `ec.plot.draw`.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import exactcomp as ec
        >>> from matplotlib.figure import Figure
        >>> ec.factor("Abs(t)").plot((-1, 1), ax=Figure().subplots()).get_xlabel()
        't'
        """
        return renderer().draw(self, box, **options)

    def with_scale_as_factor(self) -> "Composition":
        """The same function with scale 1.

        Returns
        -------
        Composition
            An irrational scale has become the last factor, which the exact engines refuse.

        Examples
        --------
        >>> import exactcomp as ec
        >>> F = ec.factor("sqrt(2)*x")
        >>> F.scale, F.with_scale_as_factor().scale
        (sqrt(2), 1)
        """
        if self.scale == 1:
            return self
        last = rescaling(self.output_size, self.scale)
        return replace(self._then(last), scale=sympy.S.One)

    def _then(self, last: Factor) -> "Composition":
        return replace(self, dag=self.dag.followed_by([DagNode(last)]))

    def __getitem__(self, index: int | slice) -> "Composition":
        """One output, counted from 0, or a slice of them."""
        size = self.output_size
        with suppress(IndexError, TypeError, ValueError):
            if chosen := range(size)[index] if isinstance(index, slice) else [range(size)[index]]:
                return self._then(selection(size, chosen))
        raise InputError(f"the index is {quote(index)}; expected it to pick some of the outputs 0 to {size - 1}")

    # Else Python would iterate by index, and libraries would take a composition for a list.
    __iter__ = None

    def __matmul__(self, inner: "Composition") -> "Composition":
        return compose(self, inner)

    def __add__(self, other: "Composition | Number") -> "Composition":
        return self._plus(other, ONE)

    def __sub__(self, other: "Composition | Number") -> "Composition":
        return self._plus(other, -ONE)

    def __rsub__(self, other: Number) -> "Composition":
        return (-self)._plus(other, ONE)

    def _plus(self, other: "Composition | Number", weight: mpq) -> "Composition":
        size = self.output_size
        if not isinstance(other, Composition):
            constant = scale_product(to_sympy(weight), operand(other, "the number added"))
            if constant == 0:
                return self
            if (unscaled := scale_ratio(constant, self.scale)).is_Rational:
                return self._then(rescaling(size, summand=unscaled))
            return self.with_scale_as_factor()._then(rescaling(size, summand=constant))
        if other.output_size != size:
            raise InputError(f"the terms of a sum have {size} and {other.output_size} outputs; expected the same")
        scale, terms = _common_scale([self, other])
        return _joined(addition(size, weight), terms, scale)

    def __mul__(self, other: "Composition | Number") -> "Composition":
        if isinstance(other, Composition):
            sizes = (self.output_size, other.output_size)
            if sizes[0] != sizes[1] and 1 not in sizes:
                raise InputError(
                    f"the sides of a product have {sizes[0]} and {sizes[1]} outputs; expected the same, or 1"
                )
            return _joined(multiplication(*sizes), [self, other], self.scale)._times(other.scale)
        return self._times(operand(other, "the multiplier"))

    def _times(self, number: sympy.Expr) -> "Composition":
        number, rest = split_multiplier(number)
        if rest != 1:
            return self._then(rescaling(self.output_size, rest))._times(number)
        scale = scale_product(self.scale, number) if scale_sign(number) else sympy.S.Zero
        if not scale.is_Rational:
            return replace(self, scale=scale)
        plain = replace(self, scale=sympy.S.One)
        return plain if scale == 1 else plain._then(rescaling(self.output_size, scale))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Composition":
        return self * -1

    def __abs__(self) -> "Composition":
        return replace(self._then(absolute_value(self.output_size)), scale=scale_size(self.scale))

    def __pow__(self, exponent: object) -> "Composition":
        raise InputError("F ** n is ambiguous; write F * F for a pointwise power, or ec.compose(*[F] * n) to iterate")

    def __truediv__(self, divisor: Number) -> "Composition":
        number = operand(divisor, "the divisor")
        if known_sign(number) == 0:
            raise InputError("the divisor is 0; expected a nonzero number")
        return self._times(scale_ratio(sympy.S.One, number))

    def __repr__(self) -> str:
        scale = "" if self.scale == 1 else f", times {short_text(self.scale)}"
        inputs = f"({_listed(self.names)})" if self.names else self.input_size
        ranges = ", ".join(sorted(symbol.range_text for symbol in self.free_symbols if isinstance(symbol, Parameter)))
        details = f"{scale}, for {ranges}" if ranges else scale
        return f"<Composition of {len(self.dag.nodes)} factor(s): {inputs} → {self.output_size}{details}>"

    def _repr_html_(self) -> str:
        return renderer().composition_html(self)


def _coordinate(value: Number) -> mpq | sympy.Expr:
    if isinstance(value, Composition):
        raise InputError("a composition is called with numbers; for F after G, write F @ G or F @ ec.stack(G, H)")
    if has_symbols(value) and all(isinstance(symbol, Parameter) for symbol in value.free_symbols):
        return coefficient(value, "a coordinate of the point")
    if isinstance(value, sympy.Basic) and not value.is_number:
        raise InputError("a composition is called with numbers; for its formula, write F.to_sympy()")
    return real(value, "a coordinate of the point")


def require_composition(value: object, name: str) -> Composition:
    if not isinstance(value, Composition):
        raise InputError(f"{name} is {quote(value)}; expected a Composition, such as ec.factor('Abs(x)')")
    return value


def compose(*functions: Composition) -> Composition:
    """The composition of functions: compose(h, g, f) is h∘g∘f, as is h @ g @ f.

    Parameters
    ----------
    *functions : Composition
        Outermost first. Outputs feed inputs by position, whatever their names.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If there is no function, or the outputs of one do not match the inputs of the next in number.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.compose(ec.factor("2*x"), ec.factor("x + 1"))(3)
    8
    """
    if not functions:
        raise InputError("compose got no function; expected at least one")
    parts = [require_composition(function, "an argument of compose") for function in reversed(functions)]
    for index, (first, second) in enumerate(pairwise(parts)):
        if first.output_size != second.input_size:
            raise InputError(
                f"cannot compose: the inner function has {first.output_size} output(s) "
                f"and the outer one expects {second.input_size} input(s)"
                + (_EACH_OUTPUT if second.input_size == 1 else "")
            )
        if (scale := parts[index].scale) is not sympy.S.One:
            # A scale commutes with a linear map, and so can stay outside the factors.
            if all(is_linear(node.factor) for node in second.dag.nodes):
                parts[index + 1] = second._times(scale)
            else:
                parts[index] = parts[index].with_scale_as_factor()
    dag = parts[0].dag.followed_by(chain.from_iterable(part.dag.nodes for part in parts[1:]))
    return Composition(dag, parts[-1].scale, parts[0].names, parts[0].box, _all_notes(parts))


def stack(*functions: Composition) -> Composition:
    """The function x ↦ (F(x), G(x), …).

    Parameters
    ----------
    *functions : Composition
        Functions of the same inputs. Factors that they share are kept once.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If there is no function, or the functions differ in the number or the names of their inputs.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.stack(ec.factor("2*x"), ec.factor("x + 1"))(3)
    (6, 4)
    """
    if not functions:
        raise InputError("stack got no function; expected at least one")
    scale, parts = _common_scale([require_composition(function, "an argument of stack") for function in functions])
    return _joined(identity(sum(part.output_size for part in parts)), parts, scale)


def _common_scale(functions: Sequence[Composition]) -> tuple[sympy.Expr, list[Composition]]:
    """One scale, and the functions divided by it."""
    scales = [None if is_zero(function.dag.nodes[-1].factor) else function.scale for function in functions]
    scale = next((own for own in scales if own is not None), sympy.S.One)
    ratios = [sympy.S.One if own is None else scale_ratio(own, scale) for own in scales]
    if all(ratio.is_Rational for ratio in ratios):
        return scale, [replace(F, scale=sympy.S.One) * ratio for F, ratio in zip(functions, ratios, strict=True)]
    return sympy.S.One, [function.with_scale_as_factor() for function in functions]


def common_names(functions: Iterable[Composition]) -> tuple[str, ...] | None:
    """The variables of those functions that name any. Raises if they differ, as inputs go by position."""
    names = list(dict.fromkeys(function.names for function in functions if function.names))
    if len(names) > 1:
        raise InputError(
            f"the formulas name different variables, ({_listed(names[0])}) and ({_listed(names[1])}); "
            "give each the same list with inputs="
        )
    return names[0] if names else None


def _listed(names: Sequence[str]) -> str:
    shown = names if len(names) <= MAX_SHOWN_NAMES else [*names[: MAX_SHOWN_NAMES - 1], "…", names[-1]]
    return ", ".join(name if name.isprintable() else quote(name) for name in shown)


def _joined(last: Factor, functions: Sequence[Composition], scale: sympy.Expr) -> Composition:
    """`last` applied to the outputs of all the functions, whose own scales are ignored, times `scale`."""
    names = common_names(functions)
    sizes = sorted({function.input_size for function in functions})
    if len(sizes) > 1:
        raise InputError(f"the functions have {sizes[0]} and {sizes[1]} inputs; expected the same number (see inputs=)")
    boxes = {function.box for function in functions if function.box}
    dag = joined_by(last, [function.dag for function in functions])
    return Composition(dag, scale, names, boxes.pop() if len(boxes) == 1 else None, _all_notes(functions))


def _all_notes(functions: Sequence[Composition]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for function in functions for note in function.notes))
