"""`exactcomp verify`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import exactcomp as ec
from exactcomp.cli import arguments
from exactcomp.cli.lipschitz import print_bounds
from exactcomp.cli.output import print_json, print_notes, printable

if TYPE_CHECKING:
    from exactcomp.core.properties import Case, Property


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("source", metavar="FILE_OR_FORMULA")
@click.argument("path", metavar="CERTIFICATE")
@click.option("--property", "property_path", metavar="VNNLIB", help="Reject it unless it proves this property.")
@arguments.loading_options
@arguments.json_option
def verify(source: str, path: str, property_path: str | None, as_json: bool) -> None:
    """Check a certificate, and say what it proves. The exit status is 1 if it is rejected."""
    from exactcomp.certificates.certificate import EXTREMUM, PROPERTY
    from exactcomp.certificates.properties import read_constraints
    from exactcomp.core.box import as_side

    F = arguments.read_function(source)
    wanted = None if property_path is None else arguments.load_property(property_path)
    certificate = ec.Certificate.load(path)
    try:
        proved = ec.verify(F, certificate, wanted)
    except ec.certificates.CertificateError as error:
        if as_json:
            print_json({"verdict": "rejected", "reason": str(error)})
        else:
            click.echo(printable(f"rejected: {error}"))
            if arguments.may_keep_softmax(source):
                click.echo("If the certificate was made with --logits or logits=True, give --logits here.", err=True)
        raise SystemExit(1) from None
    data = certificate.data
    if data["format"] == PROPERTY:
        _print_property(F, proved, data["terms"], property_path, as_json)
        return
    more: dict[str, Any] = {}
    if data["format"] != EXTREMUM:
        box = [list(map(str, as_side(pair))) for pair in data["box"]]
        sides = [f"[{low}, {high}]" for low, high in box]
        shown = f"{sides[0]} for each input" if len(set(sides)) == 1 < len(sides) else " × ".join(sides)
        more = {"norm": data["norm"], "box": box if as_json else shown}
    if data["format"] == EXTREMUM or data["version"] > 1:
        domain = _texts(read_constraints(data["domain"], F.input_size), [f"x{index}" for index in range(F.input_size)])
        more["domain"] = domain if as_json else ", ".join(domain) or "no further constraint"
    if data["format"] == EXTREMUM:
        more["extremum"] = data["extremum"]
    name = data["extremum"] if data["format"] == EXTREMUM else "Lipschitz constant"
    print_bounds(proved, as_json, F.notes, name, **more, verdict="verified")


def _print_property(F: ec.Composition, proved: Property, terms: Sequence[str], path: str | None, as_json: bool) -> None:
    names = [*(f"x{i}" for i in range(F.input_size)), *(f"y{i}" for i in range(F.output_size)), *terms]
    cases = [_texts(case, [name if name.isalnum() else f"({name})" for name in names]) for case in proved.cases]
    notes = [*F.notes, *([f"y stands for the outputs divided by {F.scale}"] if F.scale != 1 else [])]
    if as_json:
        print_json({"verdict": "verified", "property": path, "impossible_cases": cases, "notes": notes})
        return
    click.echo(printable(f"verified: {path} holds (unsat)") if path else "verified")
    click.echo(f"No input x, with its outputs y, meets {'this case' if len(cases) == 1 else 'any of these cases'}:")
    for case in cases:
        click.echo(printable("  " + (" and ".join(case) or "true")))
    print_notes(notes)


def _texts(case: Case, names: Sequence[str]) -> list[str]:
    """The constraints, with every number in full."""
    from exactcomp.formats.text_numbers import all_digits

    return [constraint.text(names, lambda number: all_digits(number) or str(number)) for constraint in case]
