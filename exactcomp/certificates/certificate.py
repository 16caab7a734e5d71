"""A certificate as data and as a file. The format is described in docs/reference/certificates.md."""

import json
from collections.abc import Callable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import sympy

from exactcomp.core.bounds import Bounds
from exactcomp.core.constants import absolute
from exactcomp.core.errors import Error, InputError, quote
from exactcomp.core.numbers import rational, rationals, scaled, square_root, to_sympy
from exactcomp.core.writing import write_file

LIPSCHITZ = "exactcomp-lipschitz"
PROPERTY = "exactcomp-property"
EXTREMUM = "exactcomp-extremum"
VERSIONS = {LIPSCHITZ: (1, 2, 3), PROPERTY: (1,), EXTREMUM: (1,)}
Data = dict[str, Any]


class CertificateError(Error):
    """The certificate does not prove its statement for this function.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.verify(ec.factor("2*x"), ec.lipschitz(ec.factor("x"), (0, 1)).certificate)
    Traceback (most recent call last):
    exactcomp.certificates.certificate.CertificateError: a region may be too steep
    """


def require(condition: bool, failure: str) -> None:
    """Reject the certificate unless the condition holds."""
    if not condition:
        raise CertificateError(failure)


def require_entries(data: Data, *keys: str) -> None:
    for key in keys:
        require(key in data, f"the certificate is malformed: it has no entry {key!r}")


class Certificate:
    """A proof of a property, or of bounds on an extremum or a Lipschitz constant, which `verify` checks.

    Parameters
    ----------
    source : dict or callable
        The JSON data, or a function that writes them when they are first used.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.lipschitz(ec.factor("Abs(3*x)"), (-1, 1)).certificate.data["upper"]
    '3'
    """

    def __init__(self, source: Data | Callable[[], Data]) -> None:
        self._source = source

    @cached_property
    def data(self) -> Data:
        """The content, as JSON data."""
        data = self._source() if callable(self._source) else self._source
        if not isinstance(data, dict) or data.get("format") not in list(VERSIONS):
            formats = ", ".join(VERSIONS)
            raise InputError(f"the certificate is {quote(data)}; expected a JSON object with a format among {formats}")
        if data.get("version") not in (versions := VERSIONS[data["format"]]):
            expected = " or ".join(map(str, versions))
            raise InputError(f"the certificate has version {quote(data.get('version'))}; expected {expected}")
        return data

    def stated_bounds(self, scale: sympy.Expr) -> Bounds:
        """The bounds that it claims on a Lipschitz constant, given the scale; only `ec.verify` shows that they hold."""
        root = square_root if self.data["norm"] == "2" else to_sympy
        texts = self.data["lower"], self.data["upper"]
        lower, upper = (sympy.oo if text == "oo" else scaled(absolute(scale), root(rational(text))) for text in texts)
        return Bounds(lower, upper, tuple(rationals(self.data["witness"], "the witness")))

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to a JSON file."""
        write_file(path, (json.dumps(self.data, separators=(",", ":")) + "\n").encode())

    @staticmethod
    def load(path: str | PathLike[str]) -> "Certificate":
        """Read it from a JSON file, without checking the proof. Raises `InputError` if the file holds no JSON."""
        try:
            return Certificate(json.loads(Path(path).read_bytes()))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise InputError(
                f"{path} is not a certificate; expected JSON, which is cut short or damaged at {place}"
            ) from None
        except (ValueError, RecursionError):
            raise InputError(f"{path} is not a certificate; expected JSON text") from None

    def __repr__(self) -> str:
        return "<Certificate>"
