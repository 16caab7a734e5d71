"""Integrals of the compositions that are spelled by words over an alphabet of factors."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np
import sympy
from flint import fmpq_mat

from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.errors import InputError, NotExactError, quote
from exactcomp.core.layering import identity
from exactcomp.core.numbers import Number, count, from_flint, rational, to_flint, to_sympy
from exactcomp.engines.line.simplifier import LineSimplifier
from exactcomp.engines.transfer.schedule import CircuitStage, System
from exactcomp.engines.transfer.words import automaton, reachable
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import prepare


class LinearRepresentation:
    """A rational number for every word: a row, times one matrix for each letter in turn, times a column.

    Calling it with a word, which is any sequence of letters, gives that number.

    Parameters
    ----------
    initial : list of n numbers
    matrices : dict
        For each letter an n × n matrix.
    final : list of n numbers

    Examples
    --------
    >>> import exactcomp as ec
    >>> binary = ec.LinearRepresentation([1, 0], {"0": [[1, 0], [0, 2]], "1": [[1, 1], [0, 2]]}, [0, 1])
    >>> binary("110")
    6
    """

    def __init__(self, initial: Any, matrices: Mapping[Any, Any], final: Any) -> None:
        if not isinstance(matrices, Mapping) or not matrices:
            raise InputError(f"matrices is {quote(matrices)}; expected a dict with a matrix for each letter")
        self._initial = _matrix(initial, "initial", 1)
        size = self._initial.ncols()
        self._matrices = {
            key: _matrix(each, f"the matrix of {quote(key)}", size, size) for key, each in matrices.items()
        }
        self._final = _matrix(final, "final", size, 1)

    @cached_property
    def initial(self) -> sympy.ImmutableMatrix:
        """The row."""
        return _in_sympy(self._initial)

    @cached_property
    def matrices(self) -> dict[Any, sympy.ImmutableMatrix]:
        """The matrix of each letter."""
        return {letter: _in_sympy(matrix) for letter, matrix in self._matrices.items()}

    @cached_property
    def final(self) -> sympy.ImmutableMatrix:
        """The column."""
        return _in_sympy(self._final)

    def __call__(self, word: Iterable[Hashable]) -> sympy.Expr:
        return to_sympy(from_flint((reduce(self._step, word, self._initial) * self._final)[0, 0]))

    def _step(self, row: fmpq_mat, letter: Hashable) -> fmpq_mat:
        if not isinstance(letter, Hashable) or letter not in self._matrices:
            raise InputError(f"the word holds {quote(letter)}; expected one of {quote(list(self._matrices))}")
        return row * self._matrices[letter]

    def distinguish(self, other: "LinearRepresentation", min_length: int = 0) -> tuple[Any, ...] | None:
        """A shortest word on which two representations differ.

        The pairs of rows of all words span a space of finite dimension, so it is enough to test a basis.

        Parameters
        ----------
        other : LinearRepresentation
            One with the same letters.
        min_length : int
            Shorter words do not count.

        Returns
        -------
        tuple of letters, or None
            None proves that the two agree on every word.

        Examples
        --------
        >>> import exactcomp as ec
        >>> halves = ec.LinearRepresentation([1], {"a": [["1/2"]], "b": [["1/2"]]}, [1])
        >>> halves.distinguish(ec.LinearRepresentation([1], {"a": [["1/2"]], "b": [["1/3"]]}, [1]))
        ('b',)
        """
        if not isinstance(other, LinearRepresentation) or self._matrices.keys() != other._matrices.keys():
            raise InputError(f"other is {quote(other)}; expected a LinearRepresentation with the same letters")
        letters = list(self._matrices)

        def step(rows: tuple[fmpq_mat, fmpq_mat], index: int) -> tuple[fmpq_mat, fmpq_mat]:
            return self._step(rows[0], letters[index]), other._step(rows[1], letters[index])

        def vector(rows: tuple[fmpq_mat, fmpq_mat]) -> dict[Hashable, Any]:
            return dict(enumerate(from_flint(entry) for row in rows for entry in row.entries()))

        starts: list[tuple[tuple[int, ...], tuple[fmpq_mat, fmpq_mat]]] = [((), (self._initial, other._initial))]
        for _ in range(count(min_length, "min_length")):
            longer = [((*word, index), step(rows, index)) for word, rows in starts for index in range(len(letters))]
            starts = [(word, rows) for word, rows, known in reachable(longer, 0, step, vector) if known is None]
        for word, (own, that), _ in reachable(starts, len(letters), step, vector):
            if own * self._final != that * other._final:
                return tuple(letters[index] for index in word)
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return LinearRepresentation, (self.initial, self.matrices, self.final)

    def __repr__(self) -> str:
        return f"<LinearRepresentation of dimension {self._initial.ncols()} over {len(self._matrices)} letter(s)>"


def _matrix(values: Any, name: str, rows: int, columns: int | None = None) -> fmpq_mat:
    array = np.array(values, dtype=object)
    is_vector = 1 in (rows, columns) and array.squeeze().ndim <= 1
    columns = columns or array.size
    if not columns or array.size != rows * columns or not (is_vector or array.shape == (rows, columns)):
        raise InputError(f"{name} has the shape {array.shape}; expected {rows} × {columns or 'n'}")
    return fmpq_mat(rows, columns, [to_flint(rational(entry, f"an entry of {name}")) for entry in array.flat])


def _in_sympy(matrix: fmpq_mat) -> sympy.ImmutableMatrix:
    return sympy.ImmutableMatrix([[to_sympy(from_flint(entry)) for entry in row] for row in matrix.tolist()])


@known_options_only
def word_integral(
    letters: Mapping[Any, Composition],
    box: BoxLike,
    before: Composition | None = None,
    after: Composition | None = None,
    *,
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
) -> LinearRepresentation:
    """The integral of after∘f_wₙ∘…∘f_w₁∘before over an interval, for every word w₁…wₙ at once.

    Parameters
    ----------
    letters : dict
        For each letter a piecewise-linear function from m values to m values, with rational numbers.
    box : (low, high)
    before : Composition, optional
        From one input to m values. For m = 1 it may be left out.
    after : Composition, optional
        From m values to one, which may be a product. For m = 1 it may be left out.
    max_pieces, time_limit
        As for `ec.integrate`.

    Returns
    -------
    LinearRepresentation
        The first letter of a word is the innermost factor.

    Raises
    ------
    InputError
        If the sizes do not match.
    NotExactError
        If a function has a smooth factor, a symbol or an irrational number.
    LimitError
        If the segments do not close under the letters.

    Examples
    --------
    >>> import exactcomp as ec
    >>> letters = {"t": ec.factor("Min(2*x, 2 - 2*x)"), "v": ec.factor("Abs(2*x - 1)")}
    >>> squares = ec.word_integral(letters, (0, 1), after=ec.factor("x*x"))
    >>> squares("tvvt"), squares.distinguish(ec.LinearRepresentation([1], {"t": [[1]], "v": [[1]]}, ["1/3"]))
    (1/3, None)
    """
    if not isinstance(letters, Mapping) or not letters:
        raise InputError(f"letters is {quote(letters)}; expected a dict from letters to compositions")
    unchanged = Composition.from_factors([identity(1)])
    size = require_composition(next(iter(letters.values())), "a letter").input_size
    parts = [
        ("before", unchanged if before is None else before, (1, size)),
        *((f"the letter {quote(letter)}", F, (size, size)) for letter, F in letters.items()),
        ("after", unchanged if after is None else after, (size, 1)),
    ]
    for name, F, sizes in parts:
        if (require_composition(F, name).input_size, F.output_size) != sizes:
            raise InputError(
                f"{name} maps {F.input_size} value(s) to {F.output_size}; expected {sizes[0]} to {sizes[1]}"
            )
        if F.free_symbols or F.scale != 1 or F.program.holes:
            raise NotExactError(f"{name} has a symbol, an irrational scale or a Piecewise that does not end with True")
    with make_budget(max_pieces, time_limit) as budget:
        task = prepare({"before": parts[0][1]}, box, budget)
        programs = [task.program, *(F.program for _, F, _ in parts[1:])]
        stages = [
            CircuitStage(LineSimplifier(program.input_size).circuit_of(program), 0 < place <= len(letters))
            for place, program in enumerate(programs)
        ]
        initial, matrices, final = automaton(System(stages, task.box[0]), budget)
    return LinearRepresentation(initial, dict(zip(letters, matrices, strict=True)), final)
