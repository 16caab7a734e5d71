"""`load` and `save`, which choose a format by the file's suffix."""

import os
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.writing import write_file

MEGABYTE = 10**6


class RoundingWarning(UserWarning):
    """The saved file is not exactly the function, because its format cannot hold that."""


class _Format(NamedTuple):
    """Modules with `read(path)`, and with `encode(F)`, which gives the file's bytes and notes on what changed."""

    reader: str
    writer: str
    max_bytes: int


_FORMATS = {
    ".json": _Format("json.reader", "json.writer", 500 * MEGABYTE),
    ".onnx": _Format("onnx.reader", "onnx.writer", 1000 * MEGABYTE),
    ".nnet": _Format("nnet", "nnet", 250 * MEGABYTE),
    ".csv": _Format("csv.reader", "csv.writer", 100 * MEGABYTE),
}


def _format_of(path: Any) -> tuple[Path, _Format]:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path is {quote(path)}; expected the name of a file")
    file = Path(os.path.expanduser(path))
    if file.suffix.lower() not in _FORMATS:
        hint = "; for a PyTorch module use ec.from_torch" if file.suffix in (".pt", ".pth") else ""
        raise InputError(f"path is {quote(str(path))}; expected a name that ends in {', '.join(_FORMATS)}{hint}")
    return file, _FORMATS[file.suffix.lower()]


def load(path: str | os.PathLike[str]) -> Composition:
    """The function in an .onnx, .nnet, .json or .csv file, each number taken exactly. No code in it is run.

    The result's `notes` say what had to be rounded, and its `box` is the input box, if the file has one.
    """
    file, kind = _format_of(path)
    try:
        if (size := file.stat().st_size) > kind.max_bytes:
            raise LimitError(f"it has {size:,} bytes; the limit for this format is {kind.max_bytes:,}")
        if not size or not file.is_file():
            raise InputError("it is empty" if file.is_file() else "it is not a file")
        function: Composition = import_module(f"exactcomp.formats.{kind.reader}").read(file)
    except (InputError, LimitError) as error:
        raise type(error)(f"cannot read {file}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    return function


def save(F: Composition, path: str | os.PathLike[str]) -> tuple[str, ...]:
    """Write F in the format of the suffix: .json, which is lossless, .onnx, .nnet or .csv.

    Returns notes on what the format could not hold exactly, and gives each as a `RoundingWarning`.
    The file is replaced in one step, so a failure leaves the old one.
    """
    require_composition(F, "F")
    file, kind = _format_of(path)
    try:
        content, notes = import_module(f"exactcomp.formats.{kind.writer}").encode(F)
        if len(content) > kind.max_bytes:
            raise LimitError(f"it would have {len(content):,} bytes; the limit for this format is {kind.max_bytes:,}")
    except (InputError, LimitError) as error:
        raise type(error)(f"cannot write {file}: {error}") from None
    write_file(file, content)
    for note in notes:
        warnings.warn(f"{file}: {note}", RoundingWarning, stacklevel=2)
    return tuple(notes)
