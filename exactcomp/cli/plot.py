"""`exactcomp plot`."""

from pathlib import Path

import click

from exactcomp.cli import arguments
from exactcomp.cli.output import print_notes

SUFFIXES = (".png", ".svg", ".pdf")


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("source", metavar="FILE_OR_FORMULA")
@arguments.box_option
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .png, .svg or .pdf.")
@click.option("--shade", type=click.Choice(["slope", "value"]), default="slope", help="The colours, for two inputs.")
@click.option("--norm", type=click.Choice(["1", "2", "inf"]), default="inf", show_default=True, help="For the slope.")
@click.option(
    "--method",
    type=click.Choice(["auto", "exact", "sampled"]),
    default="auto",
    help="By default, what is smooth or takes too long is sampled in floats.",
)
@click.option(
    "--time-limit", type=click.FloatRange(0), default=10, show_default=True, metavar="S", help="For an exact picture."
)
def plot(source: str, box: arguments.BoxOption, output: Path, **options: str | float) -> None:
    """Draw a function of one or two inputs. Hold any others with --box VALUE VALUE."""
    if output.suffix.lower() not in SUFFIXES or not output.parent.is_dir():
        raise click.BadParameter("expected a .png, .svg or .pdf file in a folder that exists", param_hint="--output")
    from exactcomp.plot.display import draw
    from exactcomp.plot.figures import Picture

    F = arguments.read_function(source)
    figure = Picture(figsize=(7, 5), layout="constrained")
    draw(F, arguments.read_box(box, F), ax=figure.add_subplot(), **options)
    figure.savefig(output, dpi=150)
    print_notes(F.notes)
