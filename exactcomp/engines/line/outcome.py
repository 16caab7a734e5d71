"""What an attempt returns in place of an answer. It becomes an exception only when no other method is left."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from exactcomp.core.errors import LimitError, NotExactError

T = TypeVar("T")
# A "limit" is a counted budget or a stated size. An "inexact" answer has no form that the engine can write or prove.
# "restart" means that the walk has found a simpler circuit.
Reason = Literal["limit", "nonlinear", "inexact", "restart"]


@dataclass(frozen=True)
class Failure:
    """Why there is no answer, and what to tell the user if that is final."""

    reason: Reason
    message: str = ""


def nonlinear(cause: str) -> Failure:
    """The failure for a function that is not piecewise linear."""
    hint = "ec.implant gives a piecewise-linear approximation with an error bound"
    return Failure("nonlinear", f"the function has {cause}; {hint}")


def failed_for(reason: Reason, outcome: object) -> bool:
    return isinstance(outcome, Failure) and outcome.reason == reason


def required(outcome: T | Failure) -> T:
    """The answer. A failure is raised, as `NotExactError` or `LimitError`."""
    if isinstance(outcome, Failure):
        raise (NotExactError if outcome.reason in ("nonlinear", "inexact") else LimitError)(outcome.message)
    return outcome


def none_if(reason: Reason, outcome: T | Failure) -> T | None:
    """As `required`, but one kind of failure gives None."""
    return None if failed_for(reason, outcome) else required(outcome)


def first_within_limits(*attempts: Callable[[], T | Failure]) -> T | Failure:
    """The outcome of the first attempt that meets no limit, or else of the last."""
    for attempt in attempts:
        if not failed_for("limit", outcome := attempt()):
            break
    return outcome
