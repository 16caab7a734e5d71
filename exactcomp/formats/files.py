"""`load` and `save`, which choose a format by the file's suffix."""

import gzip
import os
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.errors import InputError, LimitError, quote
from exactcomp.core.writing import write_file

MEGABYTE = 10**6


class RoundingWarning(UserWarning):
    """The saved file is not exactly the function, because its format cannot hold that.

    Examples
    --------
    >>> import exactcomp as ec
    >>> with warnings.catch_warnings(action="error", category=RoundingWarning):  # doctest: +ELLIPSIS
    ...     ec.to_torch(ec.factor("x/3"))
    Traceback (most recent call last):
    exactcomp.formats.files.RoundingWarning: 1 weight(s) were rounded to torch.float64, ...
    """


class _Format(NamedTuple):
    """Modules with `read(path, **options)`, and with `encode(F)`, which gives bytes and notes on what changed."""

    reader: str
    writer: str | None
    max_bytes: int


_FORMATS = {
    ".json": _Format("json.reader", "json.writer", 500 * MEGABYTE),
    ".onnx": _Format("onnx.reader", "onnx.writer", 1000 * MEGABYTE),
    ".nnet": _Format("nnet", "nnet", 250 * MEGABYTE),
    ".csv": _Format("csv.reader", "csv.writer", 100 * MEGABYTE),
    ".vnnlib": _Format("vnnlib", None, 100 * MEGABYTE),
}


def _is_packed(file: Path) -> bool:
    return file.suffix.lower() == ".gz"


@contextmanager
def _unpacked(file: Path, max_bytes: int) -> Iterator[Path]:
    """The file itself or, for a .gz file, a temporary one with its content."""
    if not _is_packed(file):
        yield file
        return
    with TemporaryDirectory() as folder:
        plain = Path(folder, file.stem)
        try:
            with gzip.open(file) as source, plain.open("wb") as target:
                while chunk := source.read(MEGABYTE):
                    target.write(chunk)
                    if target.tell() > max_bytes:
                        raise LimitError(f"unpacked, it is past the limit of {max_bytes:,} bytes for this format")
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError("it is truncated, or not a gzip file") from None
        yield plain


def _format_of(path: Any) -> tuple[Path, _Format]:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path is {quote(path)}; expected the name of a file")
    file = Path(os.path.expanduser(path))
    suffix = Path(file.stem if _is_packed(file) else file).suffix.lower()
    if suffix not in _FORMATS:
        hint = "; for a PyTorch module use ec.from_torch" if suffix in (".pt", ".pth") else ""
        raise InputError(f"path is {quote(str(path))}; expected a name that ends in {', '.join(_FORMATS)}{hint}")
    return file, _FORMATS[suffix]


def _tensor_names(outputs: Any) -> list[str] | None:
    if outputs is None:
        return None
    names = [outputs] if isinstance(outputs, str) else outputs
    if not isinstance(names, list | tuple) or not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"outputs is {quote(outputs)}; expected a list of names of tensors")
    return list(names)


def load(
    path: str | os.PathLike[str], *, logits: bool = False, outputs: Sequence[str] | None = None, normalize: bool = True
) -> Any:
    """The function in an .onnx, .nnet, .json or .csv file, or the property in a .vnnlib file.

    Each number is taken exactly, and no code in the file is run.

    Parameters
    ----------
    path : str or path
        The suffix gives the format. A further suffix .gz means that the file is compressed.
    logits : bool
        For ONNX: leave out a last Softmax, LogSoftmax or Sigmoid.
    outputs : list of str, optional
        For ONNX: the names of any tensors, to be the outputs in place of the model's own.
    normalize : bool
        For nnet: False gives the bare layers, as verifiers read them, without the file's limits, means and ranges.

    Returns
    -------
    Composition or Property
        A function's `notes` say what was rounded or left out, and its `box` is the input box, if the file has one.
        A property is for `ec.decide`. It holds if nothing meets the file's assertions.

    Raises
    ------
    InputError
        If the file cannot be read, or an option is not one of its format.
    LimitError
        If the file or its network is too large.

    Examples
    --------
    >>> import exactcomp as ec
    >>> with TemporaryDirectory() as folder:
    ...     _ = ec.save(ec.interpolant([0, 2], [0, 1]), f"{folder}/f.csv")
    ...     ec.load(f"{folder}/f.csv")(1)
    1/2
    """
    file, kind = _format_of(path)
    options: dict[str, Any] = {}
    if kind is _FORMATS[".onnx"]:
        options = {"folder": file.parent, "logits": logits, "outputs": _tensor_names(outputs)}
    elif logits or outputs is not None:
        raise InputError(f"logits and outputs are options for ONNX models, and {file} is none")
    if kind is _FORMATS[".nnet"]:
        options = {"normalize": normalize}
    elif not normalize:
        raise InputError(f"normalize is an option for nnet files, and {file} is none")
    try:
        if (size := file.stat().st_size) > kind.max_bytes:
            raise LimitError(f"it has {size:,} bytes; the limit for this format is {kind.max_bytes:,}")
        if not size or not file.is_file():
            raise InputError("it is empty" if file.is_file() else "it is not a file")
        with _unpacked(file, kind.max_bytes) as plain:
            return import_module(f"exactcomp.formats.{kind.reader}").read(plain, **options)
    except (InputError, LimitError) as error:
        raise type(error)(f"cannot read {file}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def float_type(path: str | os.PathLike[str]) -> Any:
    """The NumPy type in which the network of a readable file takes its inputs. Only ONNX states one."""
    file, kind = _format_of(path)
    if kind is not _FORMATS[".onnx"]:
        return np.dtype(np.float64)
    with _unpacked(file, kind.max_bytes) as plain:
        return import_module("exactcomp.formats.onnx.reader").float_type(plain)


def save(F: Composition, path: str | os.PathLike[str]) -> tuple[str, ...]:
    """Write a function to a file. The old file is replaced in one step, so a failure leaves it as it was.

    Parameters
    ----------
    F : Composition
    path : str or path
        The suffix gives the format: .json, which is lossless, .onnx, .nnet or .csv, and perhaps then .gz.

    Returns
    -------
    tuple of str
        Notes on what the format could not hold exactly. Each is also given as a `RoundingWarning`.

    Raises
    ------
    InputError
        If the format cannot hold such a function, or the file cannot be written.
    LimitError
        If the file would be too large.

    Examples
    --------
    >>> import exactcomp as ec
    >>> with TemporaryDirectory() as folder:
    ...     ec.save(ec.factor("Abs(x)"), f"{folder}/f.json")
    ()
    """
    require_composition(F, "F")
    file, kind = _format_of(path)
    if kind.writer is None:
        raise InputError(f"cannot write {file}: that format holds a property, not a function")
    try:
        content, notes = import_module(f"exactcomp.formats.{kind.writer}").encode(F)
        if len(content) > kind.max_bytes:
            raise LimitError(f"it would have {len(content):,} bytes; the limit for this format is {kind.max_bytes:,}")
    except (InputError, LimitError) as error:
        raise type(error)(f"cannot write {file}: {error}") from None
    write_file(file, gzip.compress(content, mtime=0) if _is_packed(file) else content)
    for note in notes:
        warnings.warn(f"{file}: {note}", RoundingWarning, stacklevel=2)
    return tuple(notes)
