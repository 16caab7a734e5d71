"""What the checker knows about a function on a region of its box, and the bounds that follow."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from copy import copy
from operator import mul

from gmpy2 import mpq

from exactcomp.certificates.certificate import CertificateError
from exactcomp.core.box import Box
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Affine, Lookup, Product, Program
from exactcomp.core.table import Floor, Table, TableLists

Form = list[mpq]
"""An affine function of the inputs: its gradient, and then its constant."""
Matrix = Sequence[Sequence[mpq]]
_CHANGING = ("forms", "tables", "spans", "cuts", "signs")


def require(condition: bool, failure: str) -> None:
    if not condition:
        raise CertificateError(failure)


def combined(terms: Iterable[tuple[mpq, Form]], constant: mpq, size: int) -> Form:
    weights, forms = zip((constant, [ZERO] * size + [ONE]), *(term for term in terms if any(term[1])), strict=True)
    return [sum(map(mul, weights, column)) for column in zip(*forms, strict=True)]


class Function:
    """The values that the outputs need, in order. Each is a weighted sum, a table of one value, or a product."""

    def __init__(self, program: Program, box: Box) -> None:
        self.box, self.size, self.outputs = box, len(box), program.outputs
        self.inputs = {i: [mpq(int(i == j)) for j in range(self.size + 1)] for i in range(self.size)}
        values: list[tuple[list[int], object]] = [([], None)] * self.size
        for step in program.steps:
            if isinstance(step, Affine):
                values += [([step.sources[c] for c in columns], (w, bias)) for columns, w, bias in step.map.rows]
            elif isinstance(step, Product):
                values += [([a, b], step) for a, b in zip(step.sources, step.others, strict=True)]
            else:
                values += [([source], step.table if isinstance(step, Lookup) else step) for source in step.sources]
        needed = set(self.outputs)
        for value in reversed(range(len(values))):
            needed.update(values[value][0] if value in needed else ())
        self.sources = {value: values[value][0] for value in sorted(needed) if value >= self.size}
        rules = [(value, values[value][1]) for value in self.sources]
        self.sums = {value: rule for value, rule in rules if type(rule) is tuple}
        self.tables = {value: rule for value, rule in rules if isinstance(rule, Table | Floor)}
        self.products = {value for value, rule in rules if isinstance(rule, Product)}
        require(
            len(rules) == len(self.sums) + len(self.tables) + len(self.products), "the function has a smooth factor"
        )
        self.is_continuous = not self.products and all(table.is_continuous for table in self.tables.values())
        self.units = list(self.tables)

    def sum_form(self, value: int, forms: dict[int, Form]) -> Form:
        weights, bias = self.sums[value]
        terms = list(zip(weights, self.sources[value], strict=True))
        form = combined([(weight, forms[source]) for weight, source in terms if source >= self.size], bias, self.size)
        for weight, source in terms:
            if source < self.size:  # the form of an input is nearly all zeros
                form[source] += weight
                form[-1] += weight * forms[source][-1]
        return form

    def product_form(self, value: int, forms: dict[int, Form]) -> Form:
        constant, other = sorted((forms[source] for source in self.sources[value]), key=lambda form: any(form[:-1]))
        require(not any(constant[:-1]), "the function has a product of two values that both vary")
        return [constant[-1] * entry for entry in other]

    def least(self, form: Form) -> mpq:
        """The minimum over the whole box."""
        return sum((min(a * low, a * high) for a, (low, high) in zip(form, self.box, strict=False)), form[-1])

    def beside(self, point: Sequence[mpq], side: int) -> tuple[list[mpq], Matrix]:
        """The limits and the Jacobian on the cell that holds point + side·(ε, ε², …) for all small ε > 0."""
        forms = {i: [*form[:-1], point[i]] for i, form in self.inputs.items()}  # with the point as origin
        for value, sources in self.sources.items():
            if value in self.sums:
                forms[value] = self.sum_form(value, forms)
            elif value in self.products:
                forms[value] = self.product_form(value, forms)
            else:
                *gradient, x = forms[sources[0]]
                table = self.tables[value].on(x - 1, x + 1)
                drift = side * next((entry for entry in gradient if entry), ZERO)
                piece = (bisect_right if drift > 0 else bisect_left)(table.lists.knots, x)
                slope, offset = (table.lists.slopes[piece], table.lists.offsets[piece]) if drift else (ZERO, table(x))
                forms[value] = combined([(slope, forms[sources[0]])], offset, self.size)
        return [forms[output][-1] for output in self.outputs], [forms[output][:-1] for output in self.outputs]


def _chord(below: mpq, above: mpq, low: mpq, high: mpq) -> tuple[mpq, mpq]:
    """A slope and an offset of a line that lies above max(below·y, above·y) for low ≤ y ≤ high."""
    if low >= 0 or high <= 0:
        return (above if low >= 0 else below), ZERO
    slope = below + mpq(256 * high // (high - low), 256) * (above - below)  # rounded, to keep denominators small
    return slope, max((below - slope) * low, (above - slope) * high)


class Region:
    """The points of the box at which all `cuts` are at least 0, for a continuous function.

    On it the table of value v stays within the pieces `spans[v]`, and some values are known to be affine `forms`.
    """

    def __init__(self, function: Function) -> None:
        self.function, self.forms = function, dict(function.inputs)
        self.tables: dict[int, TableLists] = {}
        self.spans: dict[int, tuple[int, int]] = {}
        self.cuts: list[Form] = []
        self.signs: dict[int, int] = {}
        self.enclosures: dict[int, dict[int, tuple[mpq, mpq]]] = {}
        for value, table in function.tables.items():
            if isinstance(table, Table):
                self.take_table(value, table)

    def take_table(self, value: int, table: Table) -> None:
        self.tables[value], self.spans[value] = table.lists, (0, len(table.knots))

    def find_forms(self) -> None:
        for value, sources in self.function.sources.items():
            if value not in self.forms and all(map(self.forms.__contains__, sources)):
                self.find_form(value)

    def find_form(self, value: int) -> None:
        """Give a form to a sum, or to a table that has one piece left. Its sources must have theirs."""
        if value in self.function.sums:
            self.forms[value] = self.function.sum_form(value, self.forms)
        elif (piece := self.spans[value][0]) == self.spans[value][1]:
            table, argument = self.tables[value], self.forms[self.function.sources[value][0]]
            self.forms[value] = combined([(table.slopes[piece], argument)], table.offsets[piece], self.function.size)

    def _narrow(self, unit: int, knot: int, side: int) -> Form:
        """Assume that a table's argument is on one side of a knot, and return the form that is then at least 0."""
        value = self.function.units[unit]
        (source,) = self.function.sources[value]
        if source not in self.forms:
            self.find_forms()
        require(source in self.forms and value not in self.forms, "a step names a table that it cannot use")
        first, last = self.spans[value]
        require(first <= knot < last, "a step names a knot that it cannot use")
        self.spans[value], self.enclosures = ((knot + 1, last) if side > 0 else (first, knot)), {}
        return combined([(side, self.forms[source])], -side * self.tables[value].knots[knot], self.function.size)

    def _copy(self) -> "Region":
        if not self.enclosures:  # copies share them, and they hold for one set of forms
            self.find_forms()
        twin = copy(self)
        twin.__dict__ = vars(self) | {name: copy(vars(self)[name]) for name in _CHANGING}
        return twin

    def halves(self, unit: int, knot: int) -> list["Region"]:
        """The parts below and above a knot."""
        halves = [self._copy(), self._copy()]
        for half, side in zip(halves, (-1, 1), strict=True):
            half.cuts.append(half._narrow(unit, knot, side))
        return halves

    def signed(self, index: int) -> list["Region"]:
        """The cases that a partial derivative is at most 0, and at least 0."""
        halves = [self._copy(), self._copy()]
        halves[0].signs[index], halves[1].signs[index] = -1, 1
        return halves

    def deduce(self, unit: int, knot: int, side: int, terms: Sequence[tuple[mpq, Form]]) -> None:
        """An argument is on one side of a knot if it is so on the whole box once multiples of cuts are taken off."""
        rest = combined([(ONE, self._narrow(unit, knot, side)), *((-w, c) for w, c in terms)], ZERO, self.function.size)
        least = self.function.least(rest)
        require(least >= 0 and all(weight >= 0 for weight, _ in terms), "some multipliers do not prove their claim")

    def slopes(self, value: int) -> tuple[mpq, mpq]:
        first, last = self.spans[value]
        return min(self.tables[value].slopes[first : last + 1]), max(self.tables[value].slopes[first : last + 1])

    def adjoints(self, output: int) -> dict[int, tuple[mpq, mpq]]:
        """Intervals for the derivatives of an output, by the chain rule, backward as far as the values with forms.

        Those pass theirs straight to the inputs, which so end up with the whole gradient.
        """
        if output not in self.enclosures:
            self.find_forms()
            function = self.function
            lows, highs = (dict.fromkeys([*function.inputs, *function.sources], ZERO) | {output: ONE} for _ in range(2))
            for value, sources in reversed(function.sources.items()):
                low, high = lows[value], highs[value]
                if value in self.forms:
                    terms: Iterable[tuple[int, mpq]] = enumerate(self.forms[value][:-1])
                elif value in function.sums:
                    terms = zip(sources, function.sums[value][0], strict=True)
                else:
                    corners = [slope * end for slope in self.slopes(value) for end in (low, high)]
                    terms, low, high = [(sources[0], ONE)], min(corners), max(corners)
                for source, weight in terms if low or high else ():
                    lows[source] += weight * (low if weight > 0 else high)
                    highs[source] += weight * (high if weight > 0 else low)
            self.enclosures[output] = {value: (low, highs[value]) for value, low in lows.items()}
        return self.enclosures[output]

    def jacobian_bound(self, outputs: Sequence[int]) -> Matrix:
        """A matrix whose norms are at least those of the Jacobian: itself if it is known, else bounds on its sizes."""
        rows = [[self.adjoints(output)[index] for index in self.function.inputs] for output in outputs]
        is_known = all(low == high for row in rows for low, high in row)
        return [[low if is_known else max(-low, high) for low, high in row] for row in rows]

    def row_sum_bound(self, output: int) -> mpq:
        """A bound on Σ|g_j| for the gradient g of an output, where g has the assumed `signs`.

        A line above each |g_j| leaves the derivative along a direction. Whatever numbers t the tables get, that is
        t(output) + Σ adjoint × (slope × t(argument) − t(table)), with t passed through sums and forms linearly.
        """
        function, adjoints, total = self.function, self.adjoints(output), ZERO
        tangents: dict[int, mpq] = {}
        for index in function.inputs:
            sign = self.signs.get(index)
            tangents[index], offset = (sign, ZERO) if sign else _chord(-ONE, ONE, *adjoints[index])
            total += offset
        direction = list(tangents.values())
        for value, sources in function.sources.items():
            if not any(adjoints[value]):
                tangents[value] = ZERO  # any number will do where the adjoint is 0
            elif value in self.forms:
                tangents[value] = sum(map(mul, self.forms[value], direction))
            elif value in function.sums:
                tangents[value] = sum(map(mul, function.sums[value][0], map(tangents.__getitem__, sources)), ZERO)
            else:
                below, above = sorted([slope * tangents[sources[0]] for slope in self.slopes(value)])
                tangents[value], offset = _chord(below, above, *adjoints[value])
                total += offset
        return total + tangents[output]
