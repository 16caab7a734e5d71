"""A Hypothesis backend whose choices depend on a seed alone.

The default backend mixes in the literals of whatever local modules are loaded, so a search would depend on what its
process ran before. Hypothesis still builds the values from these choices, and shrinks a counterexample.
"""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from random import Random
from typing import Any

# Hypothesis has no other way to write a backend. Its reference documents these two names for that, under "Alternative
# backends" in https://hypothesis.readthedocs.io/en/latest/reference/internals.html, outside its deprecation policy.
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

NAME = "exactcomp"
MAX_SHUFFLED = 256
EDGE_SHARE = 0.1
_BIT_LENGTHS = (2, 4, 4, 8, 8, 8, 16, 16, 32, 64, 128)


@dataclass
class Choices:
    """The state of one search. `made` lists the choices for the current instance."""

    random: Random
    made: list[Any] = field(default_factory=list)
    unused: dict[tuple[int, int, int], list[int]] = field(default_factory=dict)


_choices: ContextVar[Choices] = ContextVar("choices")


@contextmanager
def seeded(seed: str) -> Iterator[Choices]:
    """Let a search in the block, with the backend `NAME`, make its choices from a seed."""
    AVAILABLE_PROVIDERS[NAME] = f"{__name__}.SeededProvider"
    token = _choices.set(Choices(Random(seed)))
    try:
        yield _choices.get()
    finally:
        _choices.reset(token)


class SeededProvider(PrimitiveProvider):
    """Makes the choices for one instance, in a `seeded` block."""

    lifetime = "test_case"

    def __init__(self, data: Any, /) -> None:
        super().__init__(data)
        self.choices = _choices.get()
        self.choices.made.clear()
        self.random = self.choices.random

    def _made(self, value: Any) -> Any:
        self.choices.made.append(value)
        return value

    def draw_boolean(self, p: float = 0.5) -> Any:
        return self._made(self.random.random() < p)

    def draw_integer(
        self,
        min_value: int | None = None,
        max_value: int | None = None,
        *,
        weights: Any = None,
        shrink_towards: int = 0,
    ) -> Any:
        if weights and self.random.random() < sum(weights.values()):
            return self._made(self.random.choices(list(weights), list(weights.values()))[0])
        return self._made(self._integer(min_value, max_value, shrink_towards))

    def _integer(self, low: int | None, high: int | None, simplest: int) -> int:
        if low is not None and high is not None:
            if high - low < MAX_SHUFFLED:
                return self._unused_integer(low, high)
            if self.random.random() < 1 / 3:
                return self.random.randint(low, high)
        ends = [end for end in (low, high) if end is not None]
        if ends and self.random.random() < EDGE_SHARE:
            return self.random.choice(ends)
        simplest = simplest if low is None else max(low, simplest)
        simplest = simplest if high is None else min(high, simplest)
        reach = 2 ** self.random.choice(_BIT_LENGTHS)
        first = simplest - reach if low is None else max(low, simplest - reach)
        last = simplest + reach if high is None else min(high, simplest + reach)
        return self.random.randint(first, last)

    def _unused_integer(self, low: int, high: int) -> int:
        """At each place in an instance, every value of a short range comes once before any comes again."""
        unused = self.choices.unused.setdefault((len(self.choices.made), low, high), [])
        if not unused:
            unused.extend(range(low, high + 1))
        return unused.pop(self.random.randrange(len(unused)))

    def draw_float(
        self,
        *,
        min_value: float = -math.inf,
        max_value: float = math.inf,
        allow_nan: bool = True,
        smallest_nonzero_magnitude: float,
    ) -> Any:
        def is_allowed(value: float) -> bool:
            if math.isnan(value):
                return allow_nan
            in_range = _signed(min_value) <= _signed(value) <= _signed(max_value)
            return in_range and not 0 < abs(value) < smallest_nonzero_magnitude

        share = self.random.random()
        usual = [
            min_value * (1 - share) + max_value * share,
            float(self._integer(None, None, 0)),
            self.random.uniform(-1, 1) * 2.0 ** self.random.randint(-4, 8),
        ]
        edges = [min_value, max_value, 0.0, -0.0, math.nan, smallest_nonzero_magnitude, -smallest_nonzero_magnitude]
        edges += struct.unpack("<d", self.random.randbytes(8))
        allowed = [value for value in usual if math.isfinite(value) and is_allowed(value)]
        if not allowed or self.random.random() < 2 * EDGE_SHARE:
            allowed = list(filter(is_allowed, edges))
        return self._made(self.random.choice(allowed))

    def draw_string(self, intervals: Any, *, min_size: int = 0, max_size: int = 10**10) -> Any:
        size = self._size(min_size, max_size) if len(intervals) else 0
        return self._made("".join(chr(intervals[self._integer(0, len(intervals) - 1, 0)]) for _ in range(size)))

    def draw_bytes(self, min_size: int = 0, max_size: int = 10**10) -> Any:
        return self._made(self.random.randbytes(self._size(min_size, max_size)))

    def _size(self, least: int, greatest: int) -> int:
        return min(least + int(self.random.expovariate(1 / 5)), greatest)


def _signed(value: float) -> tuple[float, float]:
    """Orders −0.0 before 0.0."""
    return value, math.copysign(1, value)
