"""`exactcomp inner`."""

from dataclasses import replace

import click

import exactcomp as ec
from exactcomp.cli import arguments
from exactcomp.cli.output import print_json, print_notes, print_table


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@arguments.box_option
@arguments.max_pieces_option
@arguments.loading_options
@arguments.json_option
def inner(first: str, second: str, box: arguments.BoxOption, max_pieces: int | None, as_json: bool) -> None:
    """The L² inner product of two functions, each a file or a formula."""
    from exactcomp.core.number_text import short_text

    F = arguments.read_function(first)
    G = arguments.read_function(second)
    domain = arguments.read_box(box, replace(F, names=F.names or G.names, box=F.box or G.box))
    value = ec.inner(F, G, domain, **arguments.given(max_pieces=max_pieces))
    notes = list(dict.fromkeys(F.notes + G.notes))
    if as_json:
        print_json({"inner": value, "notes": notes})
    else:
        print_table([("inner product", f"within {value}" if isinstance(value, ec.Bounds) else short_text(value, 60))])
        print_notes(notes)
