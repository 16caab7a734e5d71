"""The part of the checker for functions written with jumps or products. It shows that all cells fit together."""

from collections.abc import Sequence
from itertools import combinations

from gmpy2 import mpq

from exactcomp.certificates.region import Form, Region, combined, require
from exactcomp.core.numbers import ONE, ZERO, rational


class Cell(Region):
    """A region on which the `forms` hold almost everywhere."""

    def find_forms(self) -> None:
        function, forms = self.function, self.forms
        for value, sources in function.sources.items():
            if value in forms or not all(map(forms.__contains__, sources)):
                continue
            if value in function.products:
                forms[value] = function.product_form(value, forms)
            elif value in function.tables and not any(forms[sources[0]][:-1]):
                forms[value] = combined([], function.tables[value](forms[sources[0]][-1]), function.size)
            else:
                if value in function.tables and value not in self.spans:
                    # Floor has a table only on a finite range, which the argument now gives.
                    argument = forms[sources[0]]
                    low, high = function.least(argument), -function.least([-entry for entry in argument])
                    self.take_table(value, function.tables[value].on(low, high))
                self.find_form(value)


def is_multiple(form: Form, wall: Form) -> bool:
    """Whether the form is 0 on the wall, which must be a hyperplane."""
    first = next(index for index, entry in enumerate(wall[:-1]) if entry)
    return all(a * wall[first] == b * form[first] for a, b in zip(form, wall, strict=True))


def misfits(cells: Sequence[Region]) -> list[tuple[int, int, Form]]:
    """The pairs of cells whose outputs differ on the wall at which their paths part, with that wall."""
    found = []
    for (i, first), (j, second) in combinations(enumerate(cells), 2):
        wall = next(a for a, b in zip(first.cuts, second.cuts, strict=False) if a is not b)
        sides = (((ONE, first.forms[output]), (-ONE, second.forms[output])) for output in first.function.outputs)
        if not all(is_multiple(combined(terms, ZERO, first.function.size), wall) for terms in sides):
            found.append((i, j, wall))
    return found


def check_fit(cells: Sequence[Region], separations: Sequence[dict[str, str]]) -> None:
    """The function is continuous if no misfits share a facet.

    Where two cells meet, a sum of their cuts that is nowhere positive makes each of its cuts 0. If one of those is not
    the wall itself, they meet in less than a facet.
    """
    for (i, j, wall), multipliers in zip(misfits(cells), separations, strict=True):
        function, cuts = cells[i].function, cells[i].cuts + cells[j].cuts
        terms: list[tuple[mpq, Form]] = [(-rational(weight), cuts[int(cut)]) for cut, weight in multipliers.items()]
        is_valid = all(weight < 0 for weight, _ in terms) and function.least(combined(terms, ZERO, function.size)) >= 0
        require(is_valid and not all(is_multiple(cut, wall) for _, cut in terms), "two cells are not shown to fit")
