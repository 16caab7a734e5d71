"""Integrals for every word over an alphabet of factors: a weighted automaton, with one matrix for each letter.

A letter acts linearly on the loads of `moments`. A breadth-first search extends only the words whose states are
independent of the earlier ones. These states are a basis for all words, and the matrices are written in it.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from exactcomp.core.budget import Budget, checkpoint
from exactcomp.core.errors import LimitError
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.engines.line.outcome import required
from exactcomp.engines.transfer.moments import carrier_for, entries, integrals_of
from exactcomp.engines.transfer.polynomials import LinearSpan, Scalar
from exactcomp.engines.transfer.schedule import System, output
from exactcomp.engines.transfer.tuning import MAX_DIMENSION

T = TypeVar("T")
Word = tuple[int, ...]


class Automaton(NamedTuple):
    """The value of a word is the row `initial`, times the matrix of each letter in turn, times the column `final`."""

    initial: list[Scalar]
    matrices: list[list[list[Scalar]]]
    final: list[Scalar]


def reachable(
    starts: Sequence[tuple[Word, T]],
    letters: int,
    step: Callable[[T, int], T],
    vector: Callable[[T], Mapping[Hashable, Scalar]],
) -> Iterator[tuple[Word, T, Sequence[Scalar] | None]]:
    """Words with their states, shortest first, until those with None span the states of all words.

    Each of the others comes with its coordinates in the earlier ones of that basis. The step must be linear.
    """
    span = LinearSpan()
    queue = list(starts)
    for word, state in queue:
        checkpoint()
        coordinates = span.add(vector(state))
        yield word, state, coordinates
        if coordinates is None:
            queue += [((*word, letter), step(state, letter)) for letter in range(letters)]


def automaton(system: System, budget: Budget) -> Automaton:
    """The integral of the one output, where the system's loops are the letters."""
    carrier = required(carrier_for(system, [output(0)], 1, budget))
    first, *letters, last = carrier.legs
    final: list[Scalar] = []
    rows: list[list[Sequence[Scalar]]] = [[] for _ in letters]
    for word, state, coordinates in reachable(
        [((), carrier.through({0: carrier.first}, first))],
        len(letters),
        lambda before, letter: carrier.through(before, letters[letter]),
        lambda each: entries(each.items()),
    ):
        if coordinates is None:
            coordinates = [*[ZERO] * len(final), ONE]
            final += integrals_of(carrier.through(state, last), [output(0)])
            if len(final) > MAX_DIMENSION:
                raise LimitError(f"the matrices of these letters have more than the limit of {MAX_DIMENSION} rows")
        if word:
            rows[word[-1]].append(coordinates)

    def padded(row: Sequence[Scalar]) -> list[Scalar]:
        return [*row, *[ZERO] * (len(final) - len(row))]

    return Automaton(padded([ONE]), [list(map(padded, matrix)) for matrix in rows], final)
