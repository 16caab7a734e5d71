"""The options that several measures take."""

import math
from concurrent.futures import Executor

from exactcomp.core.budget import MAX_PIECES, TOLERANCE, Budget, executor_or_none
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import Number, count, rational, to_float


def make_budget(
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
    tolerance: Number = TOLERANCE,
    jobs: int = 1,
    executor: Executor | None = None,
) -> Budget:
    """The budget for a user's options."""
    seconds = None if time_limit in (None, math.inf) else to_float(rational(time_limit, "time_limit"))
    if seconds is not None and seconds < 0:
        raise InputError(f"time_limit is {quote(time_limit)}; expected a number of seconds that is not negative")
    if (relative := rational(tolerance, "tolerance")) <= 0:
        raise InputError(f"tolerance is {quote(tolerance)}; expected a positive number")
    return Budget(
        seconds, count(max_pieces, "max_pieces", 1), relative, count(jobs, "jobs", 1), executor_or_none(executor)
    )


def norm_name(norm: object, name: str) -> str:
    """One of "1", "2" and "inf"."""
    names = {"1": "1", "1.0": "1", "2": "2", "2.0": "2", "inf": "inf", "oo": "inf", "∞": "inf"}
    if str(norm).lower() not in names:
        raise InputError(f"{name} is {quote(norm)}; expected 1, 2 or 'inf'")
    return names[str(norm).lower()]
