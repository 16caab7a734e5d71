"""Our own format, which docs/formats.md describes: a flat list of parts, each of which refers to earlier ones."""

from exactcomp.core.errors import LimitError

FORMAT = "exactcomp"
VERSION = 1
MAX_NESTING = 200


def nesting_above(inner: list[int]) -> int:
    """The nesting of a part, from those of the parts to which it refers."""
    if (nesting := 1 + max(inner, default=0)) > MAX_NESTING:
        raise LimitError(f"its factors lie inside one another deeper than the limit of {MAX_NESTING}")
    return nesting
