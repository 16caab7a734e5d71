"""Whether the segments close under a loop, and the recurrence of the states once they do."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Generic, NamedTuple, TypeVar

from gmpy2 import mpq

from exactcomp.core.budget import checked
from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.numbers import bit_length
from exactcomp.engines.transfer.polynomials import LinearSpan, Scalar, field_of
from exactcomp.engines.transfer.schedule import Leg, Move
from exactcomp.engines.transfer.segments import Segments
from exactcomp.engines.transfer.tuning import (
    MAX_GROWTH_BITS,
    MAX_ORDER,
    MAX_SEGMENTS,
    MAX_SEGMENTS_IN_FIELD,
    MAX_STEPS,
    MAX_STEPS_IN_FIELD,
    MAX_TERMS_IN_FIELD,
)

T = TypeVar("T")


class NotClosedError(LimitError):
    """The iteration is no finite linear system, as far as it was followed."""


def first_closed(attempts: Sequence[Callable[[], T]]) -> T:
    """The result of the first attempt that is not refused. If all are, the reason is that of the first."""
    refusals = []
    for attempt in attempts:
        try:
            return attempt()
        except (LimitError, NotExactError) as refusal:
            refusals.append(refusal)
    raise refusals[0]


def require_closed(segments: Segments, loops: Sequence[Leg], first: Iterable[int]) -> set[int]:
    """These segments and all their images under the loops, applied in any order. Refuses unless they are few."""

    def images(numbers: set[int], move: Move) -> set[int]:
        found = {piece.child for number in checked(numbers, 16) for piece in segments.pieces(move, number)}
        segments.require_room(len(found))
        return found

    new = set(first)
    seen = set(new)
    most_bits = None
    step = 0
    while True:
        step += 1
        new = set().union(*[reduce(images, loop.moves, new) for loop in loops])
        new -= seen
        seen |= new
        if not new:
            return seen
        numbers = [x for number in new for end in segments.known[number] for x in end]
        bits = max((bit_length(x) for x in numbers if type(x) is mpq), default=0)
        most_bits = most_bits or 4 * bits + MAX_GROWTH_BITS
        is_rational = field_of(numbers) is None
        steps = MAX_STEPS if is_rational else MAX_STEPS_IN_FIELD
        size = MAX_SEGMENTS if is_rational else MAX_SEGMENTS_IN_FIELD
        if step >= steps or len(seen) > size + step or bits > most_bits or _has_many_terms(numbers):
            raise NotClosedError(
                f"the segments do not close: step {step:,} of the iteration still makes new ones, {len(seen):,} so "
                "far. A closed form needs the kinks and the ends of the box to have finite orbits in all values that "
                "a later kink reads; choose a small depth with F.subs"
            )


def _has_many_terms(numbers: Iterable[Scalar]) -> bool:
    return any(len(x.top) + len(x.bottom) > MAX_TERMS_IN_FIELD for x in numbers if not isinstance(x, mpq | int))


class Orbit(NamedTuple, Generic[T]):
    """The first states of a linear system. The next one is the `relation` times them, and so on for ever."""

    states: list[T]
    relation: Sequence[Scalar]


def orbit(first: T, step: Callable[[T], T], vector: Callable[[T], Mapping[Hashable, Scalar]]) -> Orbit[T]:
    """The states up to the first that depends linearly on those before it. The step must be linear in the vectors."""
    span = LinearSpan()
    states: list[T] = []
    keys: set[Hashable] = set()
    dense = 0
    state = first
    while (relation := span.add(entries := vector(state))) is None:
        # A state with a new key costs little, as those of a long transient do.
        dense += keys.issuperset(entries)
        keys.update(entries)
        if dense > MAX_ORDER or len(states) > MAX_STEPS + MAX_ORDER:
            raise NotClosedError(f"the recurrence in the depth has an order above the limit of {MAX_ORDER}")
        states.append(state)
        state = step(state)
    return Orbit(states, relation)
