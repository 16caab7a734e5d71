"""`exactcomp verify`."""

import click

import exactcomp as ec
from exactcomp.cli import arguments
from exactcomp.cli.lipschitz import print_bounds
from exactcomp.cli.output import print_json, printable


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("source", metavar="FILE_OR_FORMULA")
@click.argument("path", metavar="CERTIFICATE")
@arguments.loading_options
@arguments.json_option
def verify(source: str, path: str, as_json: bool) -> None:
    """Check a certificate from `exactcomp lipschitz`. The exit status is 1 if it is rejected."""
    from exactcomp.core.box import as_box

    F = arguments.read_function(source)
    certificate = ec.Certificate.load(path)
    try:
        bounds = ec.verify(F, certificate)
    except ec.certificates.CertificateError as error:
        if as_json:
            print_json({"verdict": "rejected", "reason": str(error)})
        else:
            click.echo(printable(f"rejected: {error}"))
        raise SystemExit(1) from None
    box = [[str(low), str(high)] for low, high in as_box(certificate.data["box"], F.input_size)]
    sides = [f"[{low}, {high}]" for low, high in box]
    shown = f"{sides[0]} for each input" if len(set(sides)) == 1 < len(sides) else " × ".join(sides)
    print_bounds(
        bounds, as_json, F.notes, norm=certificate.data["norm"], box=box if as_json else shown, verdict="verified"
    )
