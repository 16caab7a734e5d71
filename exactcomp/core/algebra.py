"""The scalar interpreter of programs. A subclass of `Algebra` says what the four primitives mean."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from typing import Generic, TypeVar

from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.budget import checked
from exactcomp.core.program import Affine, Lookup, Product, Program, result_count
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table

T = TypeVar("T")


class Algebra(ABC, Generic[T]):
    """The four primitives on values of some kind: numbers, SymPy expressions, or the nodes of an engine's circuit."""

    @abstractmethod
    def add(self, weights: Sequence[mpq], terms: Sequence[T], constant: mpq, /) -> T:
        """A weighted sum plus a constant."""

    @abstractmethod
    def look_up(self, table: Table | Floor, x: T, /) -> T: ...

    @abstractmethod
    def multiply(self, left: T, right: T, gate: bool, /) -> T:
        """See `Product` for `gate`."""

    @abstractmethod
    def apply(self, function: SmoothFunction, x: T, /) -> T: ...

    def affine(self, affine: AffineMap, sources: Sequence[T], rows: Iterable[int], /) -> Iterable[T]:
        """The chosen outputs of an affine map. Override it where a whole layer can be done faster than row by row."""
        for columns, weights, bias in map(affine.rows.__getitem__, rows):
            yield self.add(weights, [sources[column] for column in columns], bias)

    def values_of(self, program: Program, inputs: Iterable[T], needed: Container[int] | None = None) -> list[T]:
        """Every value of the program, by its number. One that is not `needed` is skipped, and holds the first input."""
        values = list(inputs)
        for step in checked(program.steps, 4):
            first = len(values)
            sources = [values[source] for source in step.sources]
            places: Sequence[int] = range(count := result_count(step))
            if needed is not None:
                places = [place for place in places if first + place in needed]
            chosen = places if len(places) < 16 else checked(places, 16)
            if isinstance(step, Affine):
                results = self.affine(step.map, sources, chosen)
            elif isinstance(step, Lookup):
                results = [self.look_up(step.table, sources[place]) for place in chosen]
            elif isinstance(step, Product):
                results = [self.multiply(sources[place], values[step.others[place]], step.gate) for place in chosen]
            else:
                results = [self.apply(step.function, sources[place]) for place in chosen]
            if len(places) == count:
                values += results
            else:
                values += values[:1] * count
                for place, result in zip(places, results, strict=True):
                    values[first + place] = result
        return values

    def outputs_of(self, program: Program, inputs: Iterable[T], needed: Container[int] | None = None) -> list[T]:
        values = self.values_of(program, inputs, needed)
        return [values[output] for output in program.outputs]
