"""Comparisons that a checker builds and then forgets to return."""

import inspect
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, Generic, Protocol, Self, TypeVar

import sympy

from exactcomp.claims.source import Place

_RUNNER = "exactcomp.claims.instance"


class _Trackable(Protocol):
    """What is needed here of a `Comparison`, whose module imports this one."""

    @property
    def was_consulted(self) -> bool: ...
    def has_sides_of(self, other: Self) -> bool: ...


C = TypeVar("C", bound=_Trackable)


@dataclass
class Built(Generic[C]):
    """The comparisons of one run, each with its place and the frames from there up to the checker."""

    entries: list[tuple[C, Place, list[FrameType]]] = field(default_factory=list)
    reuses_a_claim: bool = False

    def dropped(self, used: list[C]) -> Iterator[tuple[C, Place]]:
        """Those that were neither used nor asked for their truth. A checker may pick among what a helper gives it."""
        used_ids = set(map(id, used))
        helpers = {frames[-2] for made, _, frames in self.entries if len(frames) > 1 and id(made) in used_ids}
        for made, place, frames in self.entries:
            if id(made) in used_ids or made.was_consulted or any(made.has_sides_of(other) for other in used):
                continue
            is_passed_over = len(frames) > 1 and (self.reuses_a_claim or frames[-2] in helpers)
            if not is_passed_over or place.next_operation == "POP_TOP":
                yield made, place

    @property
    def symbols(self) -> set[sympy.Symbol]:
        """The symbols in the variables of those frames, which includes any that cancel."""
        frames = {frame for _, _, chain in self.entries for frame in chain}
        values = [value for frame in frames for value in frame.f_locals.values()]
        values += [entry for value in values if type(value) in (list, tuple) for entry in value[:100]]
        return {value for value in values if isinstance(value, sympy.Symbol)}


built: ContextVar[Built[Any] | None] = ContextVar("built", default=None)


def tracked(comparison: C) -> C:
    """Note that the caller's caller built this comparison."""
    if (record := built.get()) is not None:
        frames = []
        frame: Any = inspect.currentframe().f_back.f_back  # type: ignore[union-attr]
        while frame is not None and frame.f_globals.get("__name__") != _RUNNER:
            frames.append(frame)
            frame = frame.f_back
        if frames:
            record.entries.append((comparison, Place.of(frames[0]), frames))
    return comparison
