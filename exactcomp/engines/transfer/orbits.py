"""The recurrence that the states of a linear system obey: the first linear dependence among v, Tv, T²v, …"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from flint import fmpq_mat

from exactcomp.core.budget import checked
from exactcomp.core.numbers import ZERO, from_flint, to_flint
from exactcomp.engines.transfer.polynomials import LinearSpan, Scalar, field_of
from exactcomp.engines.transfer.recurrences import Unsolved
from exactcomp.engines.transfer.tuning import DENSE_BATCH, MAX_ORDER, MAX_STEPS

T = TypeVar("T")


class Orbit(NamedTuple, Generic[T]):
    """The first states of a linear system. The next one is the `relation` times them, and so on for ever."""

    states: list[T]
    relation: Sequence[Scalar]


def orbit(
    first: T, step: Callable[[T], T | Unsolved], vector: Callable[[T], Mapping[Hashable, Scalar]]
) -> Orbit[T] | Unsolved:
    """The states up to the first that depends linearly on those before it. The step must be linear in the vectors."""
    span = LinearSpan()
    states: list[T] = []
    keys: set[Hashable] = set()
    dense = 0
    is_rational = True
    state: T | Unsolved = first
    relation: Sequence[Scalar] | None
    while not isinstance(state, Unsolved):
        states.append(state)
        entries = vector(state)
        # A state with a new key costs little, as those of a long transient do.
        dense += keys.issuperset(entries)
        keys.update(entries)
        is_rational = is_rational and field_of(entries.values()) is None
        if is_rational and dense > DENSE_BATCH and len(span) <= MAX_ORDER and 4 * len(entries) > len(keys):
            relation = _dependence(list(map(vector, states))) if dense % DENSE_BATCH == 1 else None
        else:
            # The span first catches up with the states that only FLINT has seen.
            relations = (span.add(vector(each)) for each in states[len(span) :])
            relation = next((found for found in relations if found is not None), None)
        if relation is not None:
            # A first state that is 0 is kept, so that there is always one.
            return Orbit(states[: len(relation) or 1], relation or [ZERO])
        if dense > MAX_ORDER or len(states) > MAX_STEPS + MAX_ORDER:
            return Unsolved("limit", f"the recurrence in the depth has an order above the limit of {MAX_ORDER}")
        state = step(state)
    return state


def _dependence(vectors: Sequence[Mapping[Hashable, Scalar]]) -> list[Scalar] | None:
    """The relation, for rationals. FLINT works modulo primes, and so avoids the long numbers of elimination."""
    keys = dict.fromkeys(key for vector in vectors for key in vector)
    rows = [[to_flint(vector.get(key, ZERO)) for vector in vectors] for key in checked(keys, 16)]
    echelon, rank = fmpq_mat(rows).rref()
    return [from_flint(echelon[row, rank]) for row in range(rank)] if rank < len(vectors) else None
