"""The listed pieces of a function of one input."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sympy

from exactcomp.core.balls import approximation
from exactcomp.core.constants import times
from exactcomp.core.display import renderer
from exactcomp.core.lazy_sequence import LazySequence
from exactcomp.core.long_numbers import in_printable_form
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import scaled, to_sympy
from exactcomp.core.rational_array import RationalArray
from exactcomp.core.table import Floats, Line


class _Ends(NamedTuple):
    start: sympy.Expr
    end: sympy.Expr
    start_value: Any
    end_value: Any


class Piece(_Ends):
    """An interval on which the function is affine, with its limits at the two ends (tuples for several outputs).

    An end and its limit may be infinite. The function is x ↦ `slope`·x + `bias`, and `region` counts the pieces from 0.
    """

    region: int
    _pieces: "Pieces"

    @property
    def slope(self) -> Any:
        return self._pieces.numbers([slope for slope, _ in self._pieces.lines(self.region)])

    @property
    def bias(self) -> Any:
        return self._pieces.numbers([bias for _, bias in self._pieces.lines(self.region)])


class _Column(LazySequence[Any], Sequence[Any]):
    """Entries that are made when asked for: a SymPy number takes ten times the memory of ours."""

    max_slice = sys.maxsize

    def __init__(self, size: int, entry: Callable[[int], Any]) -> None:
        self._size = size
        self._entry = entry

    @property
    def size(self) -> int:
        return self._size

    def _member(self, position: int) -> Any:
        return self._entry(position)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        shown = ", ".join(map(_text, self[: 12 if len(self) <= 12 else 6]))
        return f"[{shown}]" if len(self) <= 12 else f"[{shown}, … {len(self) - 6:,} more]"


def _text(entry: Any) -> str:
    return f"({', '.join(map(short_text, entry))})" if isinstance(entry, tuple) else short_text(entry)


@dataclass(frozen=True, eq=False, repr=False)
class Pieces(LazySequence[Piece], Sequence[Piece]):
    """The maximal intervals on which a function is affine, from left to right."""

    breakpoints: RationalArray
    limits: RationalArray
    """Shape (outputs, 2 ends, pieces), without the scale."""
    scale: sympy.Expr = sympy.S.One
    is_infinite: tuple[bool, bool] = (False, False)
    """Whether the first and the last piece go on without end, beyond their outer breakpoints."""

    max_slice = sys.maxsize

    @property
    def size(self) -> int:
        return len(self.breakpoints) - 1

    def _member(self, position: int) -> Piece:
        piece = Piece(self._x(position), self._x(position + 1), self._y(0, position), self._y(1, position))
        vars(piece).update(region=position, _pieces=self)
        return piece

    def lines(self, index: int) -> list[Line]:
        """The slope and the offset of each output on one piece, without the scale."""
        start = self.breakpoints.item(index)
        length = self.breakpoints.item(index + 1) - start
        ends = ([self.limits.item((output, end, index)) for end in (0, 1)] for output in range(len(self.limits)))
        return [((last - first) / length, first - start * (last - first) / length) for first, last in ends]

    def numbers(self, values: Sequence[Any]) -> Any:
        """One value for each output, times the scale, as the user gets them."""
        results = [scaled(self.scale, value) for value in values]
        return tuple(results) if len(results) > 1 else results[0]

    @property
    def xs(self) -> Sequence[sympy.Expr]:
        """The ends of the pieces, one more than there are pieces."""
        return _Column(len(self) + 1, self._x)

    @property
    def ys(self) -> Sequence[Any]:
        """The values at `xs`. At a jump it is the limit from the right; the `Piece` before has the other."""
        return _Column(len(self) + 1, lambda i: self._y(0, i) if i < len(self) else self._y(1, i - 1))

    def floats(self) -> tuple[Floats, Floats]:
        """`xs` in floats, and the limits as an array of the shape (outputs, 2 ends, pieces)."""
        return self.breakpoints.floats(), self.limits.floats() * float(approximation(self.scale))

    def scaled(self, scale: sympy.Expr) -> "Pieces":
        """The pieces of the function times a number."""
        return replace(self, scale=times(self.scale, scale))

    def _x(self, index: int) -> sympy.Expr:
        if index in (0, len(self)) and self.is_infinite[index > 0]:
            return sympy.oo if index else -sympy.oo
        return in_printable_form(to_sympy(self.breakpoints.item(index)))

    def _y(self, end: int, index: int) -> Any:
        if self.is_infinite[end] and index == end * (len(self) - 1):
            lines = self.lines(index)
            return self.numbers([to_sympy(slope) * self._x(index + end) if slope else bias for slope, bias in lines])
        return self.numbers([self.limits.item((output, end, index)) for output in range(len(self.limits))])

    def __repr__(self) -> str:
        return f"<{len(self):,} piece(s) with ends {self.xs!r}>"

    def _repr_html_(self) -> str:
        return renderer().pieces_html(self)
