"""ONNX models. These modules need the `onnx` package."""

from importlib.util import find_spec

from exactcomp.core.errors import Error

if find_spec("onnx") is None:
    raise Error("this needs the onnx package; install it with: pip install 'exactcomp[onnx]'")

NOTES_KEY = "exactcomp.notes"
"""The metadata entry in which an export lists what it rounded."""
