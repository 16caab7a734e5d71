"""Results as HTML and LaTeX: `rendering` fills the templates, with formulas from `typeset` and a `diagram`."""

from os import PathLike
from pathlib import Path

from exactcomp.core.errors import InputError, quote


def report_path(path: str | PathLike[str]) -> Path:
    """The path, if a report can be written there."""
    target = Path(path)
    if target.suffix.lower() not in (".html", ".htm", ".tex"):
        raise InputError(f"the report is {quote(str(path))}; expected a name that ends in .html or .tex")
    if not target.parent.is_dir() or target.is_dir():
        raise InputError(f"the report is {quote(str(path))}; expected a file in a folder that exists")
    return target
