"""Factors: the vector-valued nodes of a composition. They are immutable, and compared by identity."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import sympy

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.budget import checked
from exactcomp.core.caching import Caching, cached_property
from exactcomp.core.errors import InputError
from exactcomp.core.interpreters import count_occurrences, run_exact, run_floats, run_symbolic
from exactcomp.core.program import Affine, Builder, Lookup, Program, Smooth, Values
from exactcomp.core.rational_array import Indices
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floats, Table

T = TypeVar("T")


class Factor(Caching, ABC):
    """A map between vectors. A subclass sets its sizes and defines `emit`; the rest follows from its program."""

    input_size: int
    output_size: int

    @abstractmethod
    def emit(self, builder: Builder, inputs: Values) -> Values:
        """Add this factor's primitives, applied to the given values, and return its outputs."""

    @cached_property
    def program(self) -> Program:
        builder = Builder(self.input_size)
        return builder.finish(self.emit(builder, builder.inputs))

    @property
    def width(self) -> int:
        """How many floats `evaluate` holds for each point."""
        return self.program.size

    @cached_property
    def expression_size(self) -> int:
        """About how often the arguments occur in the formula of one output."""
        return count_occurrences(self.program)

    def exact(self, point: Sequence[Any]) -> list[Any]:
        """The outputs at one point; see `run_exact`."""
        return run_exact(self.program, point)

    def evaluate(self, inputs: Floats) -> Floats:
        """The outputs in floats, with one row for each value and one column for each point."""
        return run_floats(self.program, inputs)

    def symbolic(self, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return run_symbolic(self.program, arguments)

    @property
    def subfactors(self) -> "Sequence[Factor]":
        """The distinct factors of which this one is made."""
        return ()

    @cached_property
    def is_symbolic(self) -> bool:
        """Whether it holds what no `program` can, such as a parameter. `measures/symbolic.py` then takes it."""
        return any(part.is_symbolic for part in self.subfactors)

    @cached_property
    def free_symbols(self) -> frozenset[sympy.Symbol]:
        """Its parameters, and its symbols for depths."""
        return frozenset().union(*(part.free_symbols for part in self.subfactors))

    @cached_property
    def algebraic_numbers(self) -> frozenset[sympy.Expr]:
        """The roots from which its irrational algebraic constants are made."""
        return frozenset().union(*(part.algebraic_numbers for part in self.subfactors))

    def substituted(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> "Factor":
        """The factor with values in place of some of its `free_symbols`."""
        return self

    def written_out(self) -> "Factor":
        """The factor with each iterate as the chain of its steps."""
        return self

    def substituted_subfactors(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> "dict[Factor, Factor]":
        """What each subfactor becomes. One without these symbols stays the same object, and so stays shared."""
        return {
            part: part if part.free_symbols.isdisjoint(values) else part.substituted(values) for part in self.subfactors
        }

    def require_no_symbols(self) -> None:
        if self.free_symbols:
            name = min(symbol.name for symbol in self.free_symbols)
            raise InputError(
                f"the function depends on {name}, but this needs a value for it; choose one with F.subs({{{name}: …}})"
            )

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.input_size} → {self.output_size}>"

    def _set_sizes(self, input_size: int, output_size: int) -> None:
        self.__dict__.update(input_size=input_size, output_size=output_size)


@dataclass(frozen=True, eq=False, repr=False)
class Tabulated(Factor):
    """A piecewise-linear function of one variable."""

    table: Table
    input_size = output_size = 1
    # Working these out for each table would be a noticeable part of a tiny measure.
    is_symbolic = False
    free_symbols = algebraic_numbers = frozenset()

    def emit(self, builder: Builder, inputs: Values) -> Values:
        return builder.add(Lookup(self.table, inputs))

    def evaluate(self, inputs: Floats) -> Floats:
        return self.table.evaluate(inputs)


@dataclass(frozen=True, eq=False, repr=False)
class Layer(Factor):
    """An affine map, then one activation, if any, on each of its outputs."""

    map: AffineMap
    activation: Table | SmoothFunction | None = None
    is_symbolic = False
    free_symbols = algebraic_numbers = frozenset()

    def __post_init__(self) -> None:
        self._set_sizes(self.map.input_size, self.map.output_size)

    def emit(self, builder: Builder, inputs: Values) -> Values:
        values = builder.add(Affine(self.map, inputs))
        if self.activation is None:
            return values
        if isinstance(self.activation, Table):
            return builder.add(Lookup(self.activation, values))
        return builder.add(Smooth(self.activation, values))

    def evaluate(self, inputs: Floats) -> Floats:
        values = self.map.evaluate(inputs)
        return values if self.activation is None else self.activation.evaluate(values)


@dataclass(frozen=True, eq=False, repr=False)
class Lowered(Factor):
    """A factor given directly by primitives, such as a pooling layer or a pointwise product."""

    primitives: Program

    def __post_init__(self) -> None:
        self._set_sizes(self.primitives.input_size, len(self.primitives.outputs))

    @cached_property
    def program(self) -> Program:
        return self.primitives

    def emit(self, builder: Builder, inputs: Values) -> Values:
        return builder.inline(self.primitives, inputs)


class Compound(Factor):
    """A factor that is made of uses of others."""

    @abstractmethod
    def through(self, inputs: Sequence[T], apply: Callable[[Factor, Sequence[T]], Sequence[T]]) -> list[T]:
        """The outputs, for values of any kind. `apply` gives those of one use of a subfactor."""

    def emit(self, builder: Builder, inputs: Values) -> Values:
        return self.through(inputs, lambda factor, values: factor.emit(builder, values))

    def exact(self, point: Sequence[Any]) -> list[Any]:
        return self.through(point, lambda factor, values: factor.exact(values))

    def symbolic(self, arguments: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return self.through(arguments, lambda factor, values: factor.symbolic(values))


@dataclass(frozen=True, eq=False, repr=False)
class Parallel(Compound):
    """Factors side by side, each stored once however often it is used.

    A part is a factor and an array with one row for each use, holding the inputs that this use reads.
    The outputs come part by part, and use by use.
    """

    arity: int
    parts: tuple[tuple[Factor, Indices], ...]

    def __post_init__(self) -> None:
        self._set_sizes(self.arity, sum(factor.output_size * len(uses) for factor, uses in self.parts))

    @property
    def subfactors(self) -> Sequence[Factor]:
        return list(dict.fromkeys(factor for factor, _ in self.parts))

    def substituted(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> Factor:
        changed = self.substituted_subfactors(values)
        return Parallel(self.arity, tuple((changed[factor], uses) for factor, uses in self.parts))

    def through(self, inputs: Sequence[T], apply: Callable[[Factor, Sequence[T]], Sequence[T]]) -> list[T]:
        reads = ((factor, [inputs[index] for index in use]) for factor, uses in self.parts for use in uses.tolist())
        return [value for factor, read in checked(reads, 16) for value in apply(factor, read)]

    @cached_property
    def width(self) -> int:
        return self.input_size + self.output_size + max(factor.width * len(uses) for factor, uses in self.parts)

    def evaluate(self, inputs: Floats) -> Floats:
        points = inputs.shape[1]
        results = []
        for factor, uses in self.parts:
            # All the uses of a part go through it at once, as more points.
            outputs = factor.evaluate(inputs[uses.T].reshape(factor.input_size, len(uses) * points))
            by_use = outputs.reshape(factor.output_size, len(uses), points).transpose(1, 0, 2)
            results.append(by_use.reshape(len(uses) * factor.output_size, points))
        return np.concatenate(results)
