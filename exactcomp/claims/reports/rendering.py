"""The results of a run as a web page, a LaTeX appendix or a notebook table."""

from functools import partial
from os import PathLike
from typing import Any

import jinja2

from exactcomp.claims.reports import report_path
from exactcomp.claims.reports.diagram import lay_out
from exactcomp.claims.reports.typeset import as_html, as_latex, escape_latex
from exactcomp.core.writing import write_file

_LOADER = jinja2.PackageLoader("exactcomp.claims.reports")
_STRICT: dict[str, Any] = {"undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}


class _Latex(str):
    """LaTeX that is not to be escaped again."""


def write_report(path: str | PathLike[str], **context: Any) -> None:
    """Write the report that the path's ending asks for."""
    target = report_path(path)
    template = "appendix.tex" if target.suffix.lower() == ".tex" else "page.html"
    write_file(target, render(template, **context).encode(errors="backslashreplace"))


def render(template: str, **context: Any) -> str:
    """Fill one of the files in `templates`."""
    environment = _latex() if template.endswith(".tex") else _html()
    return environment.get_template(template).render(context)


def _html() -> jinja2.Environment:
    environment = jinja2.Environment(loader=_LOADER, autoescape=True, **_STRICT)
    environment.filters.update(prose=as_html, statement=partial(as_html, bare_formula=True))
    environment.globals.update(lay_out=lay_out)
    return environment


def _latex() -> jinja2.Environment:
    """Every value is escaped, as with `autoescape`; the tags are chosen not to clash with TeX's braces."""
    environment = jinja2.Environment(
        *("<%", "%>", "<<", ">>", "<#", "#>"),
        loader=_LOADER,
        finalize=lambda value: value if isinstance(value, _Latex) else escape_latex(str(value)),
        **_STRICT,
    )
    environment.filters.update(
        raw=_Latex,
        prose=lambda text: _Latex(as_latex(text)),
        statement=lambda text: _Latex(as_latex(text, bare_formula=True)),
        code=lambda text: _Latex(escape_latex(text).replace("'", r"\textquotesingle{}")),
    )
    return environment
