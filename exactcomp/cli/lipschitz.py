"""`exactcomp lipschitz`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import click

import exactcomp as ec
from exactcomp.cli import arguments
from exactcomp.cli.output import print_json, print_notes


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("source", metavar="FILE_OR_FORMULA")
@arguments.box_option
@click.option("--norm", default="inf", show_default=True, metavar="inf|1|2", help="The norm on inputs and outputs.")
@click.option(
    "--time-limit",
    metavar="S",
    callback=arguments.checked_seconds,
    help="Stop after this many seconds, with valid bounds.",
)
@click.option("--certificate", type=click.Path(dir_okay=False), metavar="OUT", help="Write a proof to this file.")
@click.option("--tolerance", metavar="T", help="The relative gap to reach with smooth factors.  [default: 1e-6]")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Search with this many workers.")
@click.option("--scheduler", metavar="ADDRESS", help="Search on the Dask cluster with this scheduler.")
@arguments.max_pieces_option
@arguments.loading_options
@arguments.json_option
def lipschitz(
    source: str,
    box: arguments.BoxOption,
    norm: str,
    certificate: str | None,
    scheduler: str | None,
    as_json: bool,
    **limits: Any,
) -> None:
    """The Lipschitz constant on a box. Ctrl-C ends the search with the bounds so far."""
    from exactcomp.core.budget import bounds_on_interrupt

    F = arguments.read_function(source)
    whole_box = arguments.read_box(box, F)
    if certificate is not None:
        arguments.require_room(certificate, source)
    with bounds_on_interrupt():
        with ec.claims.dask_executor(scheduler) if scheduler else nullcontext() as executor:
            bounds = ec.lipschitz(F, whole_box, norm, executor=executor, **arguments.given(**limits))
        print_bounds(bounds, as_json, F.notes, "Lipschitz constant")
        if certificate is not None:
            _save(bounds, F.scale, source, certificate)


def print_bounds(bounds: ec.Bounds, as_json: bool, notes: Sequence[str], name: str, **more: Any) -> None:
    """Print a named number or its bounds, in full so that they can be cited."""
    from exactcomp.core.number_text import full_text

    if as_json:
        print_json(bounds.to_json() | {"witness": bounds.witness, **more, "notes": notes})
        return
    ends = {"lower bound": bounds.lower, "upper bound": bounds.upper}
    rows = {name: bounds.lower} if bounds.is_exact else ends
    lines = [line for label, number in rows.items() for line in _lines(label, number)]
    if bounds.witness is not None:
        lines.append(("witness", f"({', '.join(map(full_text, bounds.witness))})"))
    for label, text in [*lines, *more.items()]:
        click.echo(f"{label:20}{text}")
    print_notes(notes)


def _lines(label: str, number: Any) -> list[tuple[str, str]]:
    from exactcomp.core.balls import approximation
    from exactcomp.core.number_text import full_text
    from exactcomp.core.parameters import has_symbols

    text = full_text(number)
    if len(text) <= 12 or has_symbols(number):
        return [(label, text)]
    return [(label, f"≈ {approximation(number, 12)}"), ("  exactly", text)]


def _save(bounds: ec.Bounds, scale: Any, source: str, path: str) -> None:
    if bounds.certificate is None:
        raise arguments.no_certificate(source)
    bounds.certificate.save(path)
    if (proved := bounds.certificate.stated_bounds(scale)) != bounds:
        click.echo(f"The time ran out while the certificate was written, so it proves only {proved}.", err=True)
