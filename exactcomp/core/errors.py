"""The exceptions that exactcomp raises."""

import reprlib


class Error(Exception):
    """The root of every error that exactcomp raises on purpose.

    Examples
    --------
    >>> issubclass(LimitError, Error)
    True
    """


class InputError(Error, ValueError):
    """An argument, a formula or a file is not what was expected. It is also a `ValueError`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.box(1, 0)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    exactcomp.core.errors.InputError: box is reversed: ...
    """


class UndefinedError(InputError):
    """The function has no real value on part of the box."""


class DivergenceError(InputError):
    """An integral is ∞ − ∞."""

    def __init__(self, *message: str) -> None:
        usual = "the integral is ∞ − ∞, which has no value: its positive and its negative part are both infinite"
        super().__init__(*message or [usual])


class UnknownOptionError(InputError, TypeError):
    """A function got a keyword that it does not take."""


class NotExactError(Error):
    """The question has no exact answer for this kind of function, or bounds leave it open.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.Bounds(1, 2).value  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    exactcomp.core.errors.NotExactError: the value is only known to lie in [1, 2]; ...
    """


class LimitError(Error):
    """The work or the input is past a stated limit, such as `time_limit` or `max_pieces`.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.factor("x**5000")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    exactcomp.core.errors.LimitError: the formula has the exponent 5000; ...
    """


def quote(value: object) -> str:
    """A repr that is short and printable whatever the user passed."""
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 70
    try:
        return shortener.repr(value)
    except ValueError:  # Python will not print an int of thousands of digits
        return f"a huge {type(value).__name__}"


def require_among(value: object, name: str, *choices: str) -> None:
    """Raise unless an option is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        *others, last = map(repr, choices)
        raise InputError(f"{name} is {quote(value)}; expected {', '.join(others)} or {last}")
