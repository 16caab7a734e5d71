"""Arguments that several commands take."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import click

import exactcomp as ec

if TYPE_CHECKING:
    from exactcomp.core.domain import Domain
    from exactcomp.core.properties import Property

BoxOption = tuple[tuple[str, str], ...]

# Lets a formula begin with a minus sign.
TAKES_FORMULAS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
max_pieces_option = click.option(
    "--max-pieces", type=click.IntRange(1), metavar="N", help="The budget of pieces for one question."
)


_LOADING = "exactcomp.loading"
_WHERE = "exactcomp.where"


def box_option(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options --box and --where, from which `read_box` makes its domain."""
    where = click.option(
        "--where",
        multiple=True,
        metavar="INEQUALITY",
        expose_value=False,
        callback=lambda context, _, inequalities: context.meta.update({_WHERE: inequalities}),
        help="Keep to where this holds, as in 'x + y <= 1', '0 <= z <= 1' or 'a == 3/2'; may be repeated.",
    )
    box_help = "The range of every input, or of each input in turn. An end may be inf or -inf."
    return click.option("--box", nargs=2, multiple=True, metavar="LOW HIGH", help=box_help)(where(command))


def _keep_for_loading(context: click.Context, option: click.Parameter, value: object) -> None:
    if value != option.default and value != ():
        context.meta.setdefault(_LOADING, {})[option.name] = value


def loading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `ec.load`, which `read_function` applies to each file."""
    option = partial(click.option, expose_value=False, callback=_keep_for_loading)
    for decorate in (
        option("--outputs", multiple=True, metavar="NAME", help="Take this ONNX tensor as an output; may be repeated."),
        option("--logits", is_flag=True, default=False, help="Leave out an ONNX model's last Softmax or Sigmoid."),
        option("--normalize/--no-normalize", default=True, help="Apply an nnet file's limits, means and ranges."),
    ):
        command = decorate(command)
    return command


def checked_seconds(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """The callback of --time-limit."""
    from exactcomp.measures.options import seconds_of

    try:
        seconds = seconds_of(text)
    except ec.InputError as error:
        raise click.BadParameter(str(error)) from None
    return math.inf if seconds is None and text is not None else seconds


def read_function(source: str) -> ec.Composition:
    """The function in a file or, if the text is no file name, in a formula."""
    if os.path.exists(source) or re.search(r"\.[A-Za-z]{2,}[0-9]?$", source):
        return load_function(source, loading())
    return ec.factor(source)


def loading() -> dict[str, Any]:
    """The options for `ec.load` that the current command was given."""
    return dict(click.get_current_context().meta.get(_LOADING, {}))


def may_keep_softmax(source: str) -> bool:
    """Whether it names an ONNX model that is read without --logits."""
    return source.lower().endswith((".onnx", ".onnx.gz")) and not loading().get("logits")


def no_certificate(source: str) -> ec.NotExactError:
    """The error for --certificate with a function that is not piecewise linear."""
    hint = "; --logits leaves out a last Softmax or Sigmoid" if may_keep_softmax(source) else ""
    reason = "there are certificates for piecewise-linear functions only"
    return ec.NotExactError(f"no certificate was written: {reason}{hint}")


def load_function(path: str, options: dict[str, Any]) -> ec.Composition:
    if not isinstance(function := ec.load(path, **options), ec.Composition):
        raise ec.InputError(f"{path} holds a property; expected a function")
    return function


def load_property(path: str) -> Property:
    if not path.lower().endswith((".vnnlib", ".vnnlib.gz")):
        raise ec.InputError(f"the property is {path}; expected a name that ends in .vnnlib or .vnnlib.gz")
    return cast("Property", ec.load(path))


def require_room(path: str, *sources: str) -> None:
    """Refuse the name for a certificate before the search, which may be long, and not after it."""
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise ec.InputError(f"--certificate is in the folder {folder}, which does not exist")
    for source, owner in zip(sources, ("function", "property"), strict=False):
        if os.path.exists(path) and os.path.exists(source) and os.path.samefile(path, source):
            raise ec.InputError(f"--certificate is {path}, which is the {owner}'s own file; expected another name")


def has_domain(box: BoxOption) -> bool:
    """Whether --box or --where is given."""
    return bool(box or click.get_current_context().meta.get(_WHERE))


def read_box(box: BoxOption, function: ec.Composition) -> Domain:
    """The box from --box or else from the function's file, cut by each --where."""
    from exactcomp.core.domain import as_domain

    inequalities = click.get_current_context().meta.get(_WHERE)
    if not box and function.box is None and not inequalities:
        raise ec.InputError("no box is given; expected --box LOW HIGH, or --where INEQUALITY")
    domain = as_domain((box[0] if len(box) == 1 else box) or function.box or ("-inf", "inf"), function)
    return domain.cut_by(as_domain(ec.polyhedron(*inequalities), function).all_constraints) if inequalities else domain


def given(**options: int | None) -> dict[str, int]:
    """The options that the user set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}
