"""The two reasons for which one method of implanting can fail where another may succeed."""

from dataclasses import dataclass
from typing import TypeVar

from exactcomp.core.box import Box
from exactcomp.core.errors import InputError
from exactcomp.core.numbers import to_float

T = TypeVar("T")


@dataclass(frozen=True)
class Obstacle:
    """Returned in place of a result. The `message` is for the user, if no other method is left."""

    message: str


JUMP = Obstacle(
    "a jump follows a value that is only approximated, so the network could take the wrong side of it; "
    "expected a piecewise-linear argument, or branches that are shown to meet with finite slopes"
)


def unbounded(box: Box) -> Obstacle:
    place = ", ".join(f"{to_float(low):.6g}" for low, _ in box)
    return Obstacle(
        f"cannot show that a smooth part is defined and bounded where its argument is near {place}; "
        "expected a function that divides by no 0 on the box"
    )


def result_of(outcome: T | Obstacle) -> T:
    """The result, or an `InputError` for an obstacle."""
    if isinstance(outcome, Obstacle):
        raise InputError(outcome.message)
    return outcome
