"""The lowered form that every engine reads: a straight-line program of four primitives.

Values are numbered from 0: first the inputs, then the results of each step in turn.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from operator import lt, mul
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.caching import cached_property
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO, bounded_product, rational, to_sympy
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.table import Floor, Table

Values = Sequence[int]
MAX_VALUES = 20_000_000
# The limit of formulas on an exponent. A held one beyond it stays a product with a logarithm.
MAX_HELD_EXPONENT = 1000


class Affine(NamedTuple):
    """An affine map of the sources, in which a value may occur twice. It gives `map.output_size` values.

    A row without any weight is undefined where a source is, which is how 0·log(x) is kept.
    """

    map: AffineMap
    sources: Values


class Lookup(NamedTuple):
    """A piecewise-linear function applied to each source."""

    table: Table | Floor
    sources: Values


class Product(NamedTuple):
    """Each source times the matching one of `others`.

    In a `gate` the sources are 0 or 1, and a 0 gives 0 even where the other side is undefined.
    """

    sources: Values
    others: Values
    gate: bool = False


class Smooth(NamedTuple):
    """A smooth function applied to each source."""

    function: SmoothFunction
    sources: Values


Step = Affine | Lookup | Product | Smooth
Pair = tuple[int, int | None]
"""Two outputs whose product is to be integrated; None stands for 1."""


def result_count(step: Step) -> int:
    return step.map.output_size if isinstance(step, Affine) else len(step.sources)


def outputs_in(pairs: Sequence[Pair]) -> tuple[list[int], list[Pair]]:
    """The outputs that some pairs read, and the pairs with positions in that list."""
    used = sorted({output for pair in pairs for output in pair if output is not None})
    places = {output: place for place, output in enumerate(used)}
    return used, [(places[i], None if j is None else places[j]) for i, j in pairs]


def is_partial_step(step: Step) -> bool:
    """Whether it applies a function that is not defined on the whole line."""
    return isinstance(step, Smooth) and step.function.is_partial


def renumbered(step: Step, numbers: Sequence[int] | Mapping[int, int]) -> Step:
    """The step that reads `numbers[value]` in place of each value."""
    step = step._replace(sources=[numbers[value] for value in step.sources])
    return step._replace(others=[numbers[value] for value in step.others]) if isinstance(step, Product) else step


@dataclass(frozen=True, eq=False)
class Program:
    """A function in primitives. `holes` are values that are positive where a Piecewise has no branch, and else 0."""

    input_size: int
    steps: Sequence[Step]
    outputs: Values
    holes: Values = ()

    @cached_property
    def size(self) -> int:
        """The number of values, inputs included."""
        return self.input_size + sum(map(result_count, self.steps))

    @property
    def has_smooth_steps(self) -> bool:
        return Smooth in map(type, self.steps)

    @property
    def has_jumps(self) -> bool:
        """Whether a table jumps. Without one, sets of measure zero change no answer."""
        return any(isinstance(step, Lookup) and not step.table.is_continuous for step in self.steps)

    @property
    def floor_arguments(self) -> list[int]:
        """The values whose floor is taken."""
        floors = (step for step in self.steps if isinstance(step, Lookup) and isinstance(step.table, Floor))
        return [source for step in floors for source in step.sources]

    @property
    def is_plain(self) -> bool:
        """Whether it has only affine maps and continuous tables, and no Piecewise that may lack a branch."""
        others = (step for step in self.steps if not isinstance(step, Affine))
        return not self.holes and all(isinstance(step, Lookup) and step.table.is_continuous for step in others)

    def needed_values(self, *, zero_weights: bool = False) -> set[int]:
        """The values that the outputs depend on; with `zero_weights`, also those that an affine map weighs by 0."""
        needed = set(self.outputs)
        end = self.size
        for step in checked(reversed(self.steps), 16):
            first = end - result_count(step)
            places = [value - first for value in range(first, end) if value in needed]
            end = first
            if not isinstance(step, Affine):
                needed.update(step.sources[place] for place in places)
                if isinstance(step, Product):
                    needed.update(step.others[place] for place in places)
            elif places and zero_weights:
                needed.update(step.sources)
            else:
                needed.update(step.sources[column] for column in step.map.columns_of(places))
        return needed

    def selecting(self, outputs: Values) -> "Program":
        """The same steps with other values as the outputs."""
        return Program(self.input_size, self.steps, outputs, self.holes)

    def then(self, last: AffineMap) -> "Program":
        """This program followed by an affine map of its outputs."""
        outputs = range(self.size, self.size + last.output_size)
        return Program(self.input_size, [*self.steps, Affine(last, self.outputs)], outputs, self.holes)

    def restricted(self, box: Box) -> "tuple[Program, Box]":
        """The function of the inputs that the box leaves free, and their box. If none is, it has an unused input."""
        if all(starmap(lt, box)):
            return self, box
        free = {index: place for place, index in enumerate(i for i, (low, high) in enumerate(box) if low < high)}
        builder = Builder(len(free) or 1)
        rows = [{free[index]: ONE} if index in free else {} for index in range(len(box))]
        held = [ZERO if index in free else low for index, (low, _) in enumerate(box)]
        inputs = builder.add(Affine(AffineMap.from_rows(builder.input_size, rows, held), builder.inputs))
        program = builder.finish(builder.inline(self, inputs))
        constants = [None if index in free else value for index, value in enumerate(held)]
        return program._folded(constants), tuple(box[index] for index in free) or ((ZERO, ONE),)

    def _folded(self, first_results: Sequence[mpq | None]) -> "Program":
        """Constant folding: a smooth step on a constant becomes a constant, if its value is rational.

        `first_results` are the results of the first step, with None for those that are not constant.
        """
        last = max((place for place, step in enumerate(self.steps) if isinstance(step, Smooth)), default=0)
        known: list[mpq | None] = [*[None] * self.input_size, *first_results]
        steps = [self.steps[0]]
        for step in checked(self.steps[1 : last + 1]):
            results = _constant_results(step, known)
            known += results
            if not isinstance(step, Smooth) or all(result is None for result in results):
                steps.append(step)
                continue
            for source, result in zip(step.sources, results, strict=True):
                is_open = result is None
                steps.append(step._replace(sources=[source]) if is_open else Affine(_constant_map(result), []))
        if powers := self._fixed_powers(known):
            return self._with_powers(powers)._folded(first_results)
        return Program(self.input_size, [*steps, *self.steps[last + 1 :]], self.outputs, self.holes)

    def _fixed_powers(self, known: Sequence[mpq | None]) -> dict[int, tuple[int, mpq]]:
        """The values x**y, which are lowered to exp(y·log x), whose y is known: for each its x and y."""
        logarithms: dict[int, int] = {}
        exponents: dict[int, tuple[int, mpq]] = {}
        powers = {}
        value = self.input_size
        for step in checked(self.steps, 64):
            if not isinstance(step, Affine | Lookup) and len(step.sources) == 1 and value < len(known):
                (source,) = step.sources
                if isinstance(step, Product):
                    exponent = known[source]
                    if step.others[0] in logarithms and exponent is not None and abs(exponent) <= MAX_HELD_EXPONENT:
                        exponents[value] = logarithms[step.others[0]], exponent
                elif step.function.name == "log":
                    logarithms[value] = source
                elif step.function.name == "exp" and source in exponents:
                    powers[value] = exponents[source]
            value += result_count(step)
        return powers

    def _with_powers(self, powers: Mapping[int, tuple[int, mpq]]) -> "Program":
        builder = Builder(self.input_size)
        numbers = list(builder.inputs)
        for step in checked(self.steps, 64):
            if len(numbers) in powers:
                base, exponent = powers[len(numbers)]
                numbers.append(builder.power(numbers[base], exponent))
            else:
                numbers += builder.add(renumbered(step, numbers))
        builder.holes = [numbers[value] for value in self.holes]
        return builder.finish([numbers[value] for value in self.outputs])


def _constant_map(constant: mpq) -> AffineMap:
    return AffineMap.from_rows(0, [{}], [constant])


def _constant_results(step: Step, known: Sequence[mpq | None]) -> list[mpq | None]:
    """Each result that is a rational constant, and None for the others."""
    sources = [known[source] for source in step.sources]
    if isinstance(step, Affine):
        if sources and all(source is None for source in sources):
            return [None] * step.map.output_size
        return [
            None
            if any(sources[column] is None for column in columns or range(len(sources)))
            else sum(map(mul, weights, map(sources.__getitem__, columns)), bias)
            for columns, weights, bias in step.map.rows
        ]
    if isinstance(step, Product):
        pairs = zip(sources, map(known.__getitem__, step.others), strict=True)
        return [None if left is None or right is None else bounded_product(left, right) for left, right in pairs]
    if isinstance(step, Lookup):
        return [None if x is None else step.table(x) for x in sources]
    values = (None if x is None else step.function.exact(to_sympy(x)) for x in sources)
    return [rational(value) if value is not None and value.is_Rational else None for value in values]


class Builder:
    """Collects steps into a `Program`. Each method returns the numbers of the new values."""

    def __init__(self, input_size: int) -> None:
        self.input_size = self.size = input_size
        self.inputs = range(input_size)
        self.steps: list[Step] = []
        self.holes: list[int] = []
        self.may_be_undefined = False

    def add(self, step: Step) -> Values:
        first = self.size
        self.size += result_count(step)
        if self.size > MAX_VALUES:
            raise LimitError(f"written out, this composition has more than the limit of {MAX_VALUES:,} values")
        self.steps.append(step)
        if isinstance(step, Smooth):
            self.may_be_undefined |= step.function.is_partial
        return range(first, self.size)

    def combine(self, weights: dict[int, mpq], constant: mpq = ZERO) -> int:
        """One value: a weighted sum of others plus a constant."""
        if not constant and list(weights.values()) == [1]:
            return min(weights)
        row = AffineMap.from_rows(len(weights), [dict(enumerate(weights.values()))], [constant])
        return self.add(Affine(row, list(weights)))[0]

    def zero_after(self, values: Values) -> int:
        """A value that is 0 where the given ones are defined, and else undefined."""
        return self.add(Affine(AffineMap.from_rows(len(values), [{}], [ZERO]), values))[0]

    def power(self, base: int, exponent: mpq) -> int:
        """One value: a rational power, which is made of products if the exponent is a natural number."""
        if exponent < 0 or exponent.denominator != 1:
            return self.add(Smooth(SmoothFunction("power", exponent), [base]))[0]
        if exponent == 0:
            return self.combine({self.zero_after([base]): ONE}, ONE)
        result = base
        for digit in bin(int(exponent))[3:]:
            (result,) = self.add(Product([result], [result]))
            if digit == "1":
                (result,) = self.add(Product([result], [base]))
        return result

    def inline(self, program: Program, inputs: Values) -> Values:
        """The outputs of another program, run on the given values."""
        renamed = list(inputs)
        for step in checked(program.steps, 64):
            renamed += self.add(renumbered(step, renamed))
        self.holes += [renamed[value] for value in program.holes]
        return [renamed[value] for value in program.outputs]

    def finish(self, outputs: Values) -> Program:
        return Program(self.input_size, self.steps, outputs, self.holes)
