"""The exceptions that exactcomp raises."""

import reprlib


class Error(Exception):
    """The root of every error that exactcomp raises on purpose."""


class InputError(Error, ValueError):
    """An argument, a formula or a file is not what was expected."""


class UndefinedError(InputError):
    """The function has no real value on part of the box."""


class UnknownOptionError(InputError, TypeError):
    """A function got a keyword that it does not take."""


class NotExactError(Error):
    """The question has no exact answer for this kind of function."""


class LimitError(Error):
    """The work or the input is past a stated limit."""


def quote(value: object) -> str:
    """A repr that is short and printable whatever the user passed."""
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 70
    try:
        return shortener.repr(value)
    except ValueError:  # Python will not print an int of thousands of digits
        return f"a huge {type(value).__name__}"
