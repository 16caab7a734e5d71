"""Arguments that several commands take."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

import click

import exactcomp as ec

if TYPE_CHECKING:
    from exactcomp.core.box import Box

BoxOption = tuple[tuple[str, str], ...]

# Lets a formula begin with a minus sign.
TAKES_FORMULAS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}

box_option = click.option(
    "--box", nargs=2, multiple=True, metavar="LOW HIGH", help="The range of every input, or of each input in turn."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
max_pieces_option = click.option(
    "--max-pieces", type=click.IntRange(1), metavar="N", help="The budget of pieces for one question."
)


def read_function(source: str) -> ec.Composition:
    """The function in a file or, if the text is no file name, in a formula."""
    if source.startswith("--"):
        raise click.NoSuchOption(source)
    if os.path.exists(source) or re.search(r"\.[A-Za-z]{2,}[0-9]?$", source):
        return ec.load(source)
    return ec.factor(source)


def read_box(box: BoxOption, function: ec.Composition) -> Box:
    """The box from --box or, without it, from the function's file."""
    from exactcomp.core.box import as_box

    if not box and function.box is None:
        raise ec.InputError("no box is given; expected --box LOW HIGH")
    return as_box((box[0] if len(box) == 1 else box) if box else function.box, function.input_size)


def given(**options: int | None) -> dict[str, int]:
    """The options that the user set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}
