"""Problems as TOML files."""

import tomllib
from decimal import Decimal
from os import PathLike
from pathlib import Path

from exactcomp.constructions.transport.problem import Problem
from exactcomp.core.errors import Error, InputError, quote

KEYS = ("field", "initial", "source", "box", "horizon", "parameter_count")


def load(path: str | PathLike[str]) -> Problem:
    """The problem in a TOML file whose keys are the arguments of `Problem`.

    Parameters
    ----------
    path : str or path
        The file. A number such as 0.1 in it is exactly 1/10.

    Returns
    -------
    Problem

    Raises
    ------
    InputError
        If the file cannot be read, is not TOML, or is not a problem.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "problem.toml")).write_text('field = ["y1*x1"]')
    ...     load(path)
    <Problem in 1 dimension(s) with 1 parameter(s), up to time 1>
    """
    try:
        settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"), parse_float=Decimal)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
    if unknown := [key for key in settings if key not in KEYS]:
        raise InputError(f"{path} has the key {quote(unknown[0])}; expected only {', '.join(KEYS)}")
    if "field" not in settings:
        raise InputError(f'{path} has no field; expected a line such as field = ["y1*sin(x1)"]')
    try:
        return Problem(**settings)
    except Error as error:
        raise type(error)(f"{path}: {error}") from None
