"""A factor applied many times, or a symbolic number of times."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import sympy

from exactcomp.core.budget import checked
from exactcomp.core.composition import Composition, compose, require_composition
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.factors import Factor
from exactcomp.core.layering import identity
from exactcomp.core.numbers import count
from exactcomp.core.parameters import Parameter, has_symbols
from exactcomp.core.program import Builder, Values
from exactcomp.core.table import Floats

T = TypeVar("T")
# Up to this depth an iterate is an ordinary composition, whose measures take a fraction of a second.
MAX_WRITTEN_OUT = 1000
# What needs every step, as a value or a picture does, takes about ten seconds at so many uses of a factor.
MAX_STEPS_TAKEN = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class Iterate(Factor):
    """The `body` applied `count` times: a whole number, or a·k + b for a symbol k. Make it with `iterated`."""

    body: Dag
    count: sympy.Expr
    is_symbolic = True

    def __post_init__(self) -> None:
        self._set_sizes(self.body.input_size, self.body.output_size)

    @property
    def subfactors(self) -> Sequence[Factor]:
        return [self.body]

    @cached_property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        return self.body.free_symbols.union(self.count.free_symbols)

    def substituted(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> Factor:
        body = self.body if self.body.free_symbols.isdisjoint(values) else self.body.substituted(values)
        return iterated(body, self.count.xreplace(values))

    def _steps(self) -> range:
        """The steps, for what must take each of them."""
        self.require_no_symbols()
        if factor_uses(self) > MAX_STEPS_TAKEN:
            raise _too_deep(self.count)
        return range(self.count)

    def written_out(self) -> Dag:
        return repeated(self.body.written_out(), len(self._steps()))

    def _run(self, step: Callable[[T], T], values: T) -> T:
        for _ in checked(self._steps(), 16):
            values = step(values)
        return values

    def emit(self, builder: Builder, inputs: Values) -> Values:
        return self._run(lambda values: self.body.emit(builder, values), inputs)

    def evaluate(self, inputs: Floats) -> Floats:
        return self._run(self.body.evaluate, inputs)

    def symbolic(self, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return self._run(self.body.symbolic, list(arguments))

    def exact(self, point: Sequence[Any]) -> list[Any]:
        """An orbit that repeats is cut short, by Brent's method."""
        self.require_no_symbols()
        values = marked = list(point)
        since = 0
        left = int(self.count)
        for step in checked(range(1, MAX_STEPS_TAKEN // len(self.body.nodes) + 1), 16):
            values = self.body.exact(values)
            left -= 1
            if values == marked:
                left %= step - since
            if not left:
                return values
            if step >= 2 * since:
                marked = values
                since = step
        raise _too_deep(self.count)

    @property
    def width(self) -> int:
        return self.body.width

    @cached_property
    def expression_size(self) -> int:
        self.require_no_symbols()
        return int(min(self.body.expression_size ** min(self.count, 64), sys.maxsize))


def _too_deep(depth: sympy.Expr) -> LimitError:
    return LimitError(
        f"this needs each of the {int(depth):,} steps of an iterate, and the limit is {MAX_STEPS_TAKEN:,} factors"
    )


def repeated(body: Dag, times: int) -> Dag:
    """The body so many times over, written out."""
    return Dag(body.arity, body.nodes * times or (DagNode(identity(body.arity)),))


def iterated(body: Dag, depth: Any) -> Factor:
    """The body applied `depth` times. A small whole number gives a `Dag`."""
    if not has_symbols(depth):
        whole = count(depth, "k")
        return repeated(body, whole) if whole <= MAX_WRITTEN_OUT else Iterate(body, sympy.Integer(whole))
    total = sympy.expand(depth)
    symbol, *others = total.free_symbols or [sympy.Dummy()]
    if not others and symbol.is_integer and symbol.is_positive:
        stride = total.coeff(symbol)
        rest = total - stride * symbol
        if stride.is_Integer and rest.is_Integer and stride > 0 and stride + rest >= 0:
            return Iterate(body, total)
    raise InputError(
        f"k is {quote(depth)}; expected a whole number, or k = sympy.Symbol('k', integer=True, positive=True), or "
        "a·k + b with whole a and b that is never negative"
    )


def iterates_in(factor: Factor) -> list[Iterate]:
    """The iterates of which a factor is made, without those inside another."""
    if isinstance(factor, Iterate):
        return [factor]
    parts = factor.subfactors if factor.is_symbolic else ()
    return list(dict.fromkeys(found for part in parts for found in iterates_in(part)))


def factor_uses(factor: Factor) -> int:
    """How many uses of factors there are once its iterates, whose counts are whole, are written out."""
    if isinstance(factor, Iterate):
        return int(factor.count) * factor_uses(factor.body)
    if isinstance(factor, Dag):
        return sum(factor_uses(node.factor) if node.factor.is_symbolic else 1 for node in factor.nodes)
    return max(1, sum(map(factor_uses, iterates_in(factor))))


def depth_symbols(holder: Factor | Composition) -> set[sympy.Symbol]:
    """The symbols that are no parameters."""
    return {symbol for symbol in holder.free_symbols if not isinstance(symbol, Parameter)}


def iterate(f: Composition, k: Any) -> Composition:
    """The k-fold composition f∘…∘f. For a symbol k, the measures give closed forms that hold for every k ≥ 1.

    Parameters
    ----------
    f : Composition
        A function with as many outputs as inputs.
    k : int or SymPy expression
        A whole number, a symbol that is `integer` and `positive`, or a·k + b for such a symbol.

    Returns
    -------
    Composition
        Up to a depth of 1,000 it is `ec.compose(*[f] * k)`. `F.subs({k: 3})` chooses a depth later.

    Raises
    ------
    InputError
        If the sizes of f differ, or k is not of these forms.

    Examples
    --------
    >>> import exactcomp as ec
    >>> k = sympy.Symbol("k", integer=True, positive=True)
    >>> ec.iterate(ec.factor("Min(2*x, 2 - 2*x)"), k).subs({k: 3})("1/8")
    1
    """
    if require_composition(f, "f").input_size != f.output_size:
        raise InputError(f"f maps {f.input_size} input(s) to {f.output_size} output(s); expected equally many")
    plain = f.with_scale_as_factor()
    factor = iterated(plain.dag, k)
    if isinstance(factor, Iterate):
        return replace(plain, dag=Dag(f.input_size, (DagNode(factor),)))
    return compose(*[f] * int(k)) if int(k) else Composition.from_factors([identity(f.input_size)], names=f.names)
