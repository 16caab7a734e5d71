"""The results of a run as a web page, a LaTeX appendix or a notebook table."""

import re
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2

from exactcomp import __version__
from exactcomp.claims.reports import report_path
from exactcomp.claims.reports.diagram import lay_out
from exactcomp.claims.reports.typeset import as_html, as_latex, escape_latex
from exactcomp.claims.result import MARKS, MEANINGS, Result, Results
from exactcomp.core.writing import write_file

_LOADER = jinja2.PackageLoader("exactcomp.claims.reports")
_STRICT: dict[str, Any] = {"undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}


class _Latex(str):
    """LaTeX that is not to be escaped again."""


def write_report(results: Results, path: str | PathLike[str]) -> None:
    """Write the report that the path's ending asks for."""
    target = report_path(path)
    is_latex = target.suffix.lower() == ".tex"
    template = _latex().get_template("appendix.tex") if is_latex else _html().get_template("page.html")
    shown = replace(results, claims=tuple(map(_without_folders, results)))
    write_file(target, template.render(_context(shown)).encode(errors="backslashreplace"))


def _without_folders(result: Result) -> Result:
    """A report is for other people, so it names files without the folders of this machine."""
    replay = result.replay.replace(repr(result.file), repr(Path(result.file).name)) if result.file else result.replay
    return replace(result, replay=replay, traceback=re.sub(r'(?<=  File ")[^"]*[/\\]', "", result.traceback))


def notebook_html(results: Results) -> str:
    """A table that takes its style from the notebook."""
    return _html().get_template("notebook.html").render(_context(results))


def _context(results: Results) -> dict[str, Any]:
    return {
        "run": results,
        "papers": results.by_paper(),
        "by_id": {result.id: result for result in results},
        "rests_on": results.rests_on_refuted(),
        "marks": MARKS,
        "meanings": MEANINGS,
        "version": __version__,
    }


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
