"""Keeping what is cached out of pickles."""

from functools import cached_property
from typing import Any


class Caching:
    """A base for classes whose cached properties are worked out again after unpickling."""

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }
