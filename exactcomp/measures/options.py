"""The options that several measures take."""

import difflib
import inspect
import math
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar

import sympy

from exactcomp.core.box import refuse_sympy_limits
from exactcomp.core.budget import MAX_PIECES, TOLERANCE, Budget, executor_or_none
from exactcomp.core.errors import InputError, UnknownOptionError, quote
from exactcomp.core.numbers import Number, count, rational, to_float

P = ParamSpec("P")
T = TypeVar("T")
_UNLIMITED = (math.inf, sympy.oo, "inf", "oo")


def known_options_only(function: Callable[P, T]) -> Callable[P, T]:
    """The function, refusing an unknown keyword with a message that lists those that it takes."""
    parameters = inspect.signature(function).parameters
    options = [name for name, parameter in parameters.items() if parameter.default is not parameter.empty]

    @wraps(function)
    def checking(*arguments: P.args, **keywords: P.kwargs) -> T:
        if len(arguments) > 2:
            refuse_sympy_limits(arguments[1:])
        for name in keywords:
            if name not in parameters:
                hint = "".join(f" (did you mean {close}?)" for close in difflib.get_close_matches(name, options, 1))
                raise UnknownOptionError(f"{quote(name)} is no option here{hint}; expected {', '.join(options)}")
        return function(*arguments, **keywords)

    return checking


@known_options_only
def make_budget(
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
    tolerance: Number = TOLERANCE,
    jobs: int = 1,
    executor: Executor | None = None,
) -> Budget:
    """The budget for a user's options."""
    if (relative := rational(tolerance, "tolerance")) <= 0:
        raise InputError(f"tolerance is {quote(tolerance)}; expected a positive number")
    return Budget(
        seconds_of(time_limit),
        count(max_pieces, "max_pieces", 1),
        relative,
        count(jobs, "jobs", 1),
        executor_or_none(executor),
    )


def seconds_of(time_limit: Number) -> float | None:
    """A user's time limit, or None if there is none."""
    if time_limit is None or (isinstance(time_limit, str | float | sympy.Expr) and time_limit in _UNLIMITED):
        return None
    with suppress(InputError):
        if (seconds := rational(time_limit)) >= 0:
            return to_float(seconds)
    raise InputError(f"time_limit is {quote(time_limit)}; expected a number of seconds that is not negative")


def norm_name(norm: object, name: str) -> str:
    """One of "1", "2" and "inf"."""
    names = {"1": "1", "1.0": "1", "2": "2", "2.0": "2", "inf": "inf", "oo": "inf", "∞": "inf"}
    if str(norm).lower() not in names:
        raise InputError(f"{name} is {quote(norm)}; expected 1, 2 or 'inf'")
    return names[str(norm).lower()]
