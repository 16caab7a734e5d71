"""Our own format (see docs/reference/formats.md): a flat list of parts, each of which refers to earlier ones."""

from exactcomp.core.errors import LimitError

FORMAT = "exactcomp"
VERSION = 3
PACKED_TYPES = {"float32": "<f4", "float64": "<f8", "int32": "<i4"}
"""Since version 2 a list of numbers may be one of these names with the numbers' bytes in base64."""

MAX_NESTING = 200


def nesting_above(inner: list[int]) -> int:
    """The nesting of a part, from those of the parts to which it refers."""
    if (nesting := 1 + max(inner, default=0)) > MAX_NESTING:
        raise LimitError(f"its factors lie inside one another deeper than the limit of {MAX_NESTING}")
    return nesting
