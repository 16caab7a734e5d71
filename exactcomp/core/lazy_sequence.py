"""Sequences that are too long to list."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from operator import index
from typing import Generic, TypeVar, overload

from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.number_text import short_text

T = TypeVar("T")


class OutOfRangeError(InputError, IndexError):
    """An index past the end of a sequence."""


class LazySequence(ABC, Generic[T]):
    """A sequence whose members are made on request. Its `size` may be too large for `len`."""

    max_slice = 10**6

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of members."""

    @abstractmethod
    def _member(self, position: int) -> T: ...

    @overload
    def __getitem__(self, key: int) -> T: ...
    @overload
    def __getitem__(self, key: slice) -> list[T]: ...
    def __getitem__(self, key: int | slice) -> T | list[T]:
        try:
            chosen = range(self.size)[key if isinstance(key, slice) else index(key)]
        except (IndexError, TypeError, ValueError):
            raise OutOfRangeError(
                f"the index is {quote(key)}; expected a whole number from −n to n − 1, for n = {short_text(self.size)}"
            ) from None
        if isinstance(chosen, int):
            return self._member(chosen)
        if chosen[self.max_slice :]:
            raise LimitError(f"the slice {quote(key)} is too long; the limit is {self.max_slice:,} members")
        return list(map(self._member, chosen))

    def __iter__(self) -> Iterator[T]:
        return map(self._member, range(self.size))

    def __reversed__(self) -> Iterator[T]:
        return map(self._member, reversed(range(self.size)))

    def __len__(self) -> int:
        if self.size > sys.maxsize:
            raise LimitError(f"there are {short_text(self.size)} members, too many for len(); use .size")
        return self.size

    def __bool__(self) -> bool:
        return True
