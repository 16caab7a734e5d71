"""`exactcomp plot`."""

from io import BytesIO
from pathlib import Path
from typing import Any

import click

from exactcomp.cli import arguments
from exactcomp.cli.output import print_notes
from exactcomp.core.writing import write_file

DPI = 150


def _checked_picture(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path is not None and not (path.suffix.lower() in (".png", ".svg", ".pdf") and path.parent.is_dir()):
        raise click.BadParameter("expected a .png, .svg or .pdf file in a folder that exists")
    return path


# For an option that names a picture to write. It is checked before the work is done.
PICTURE: dict[str, Any] = {"type": click.Path(dir_okay=False, path_type=Path), "callback": _checked_picture}


def save_picture(figure: Any, path: Path) -> None:
    """Write a Matplotlib figure in the format of the suffix."""
    image = BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=DPI)
    write_file(path, image.getvalue())


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("source", metavar="FILE_OR_FORMULA")
@arguments.box_option
@click.option("--output", required=True, help="A .png, .svg or .pdf.", **PICTURE)
@click.option("--shade", type=click.Choice(["slope", "value"]), default="slope", help="The colours, for two inputs.")
@click.option("--norm", type=click.Choice(["1", "2", "inf"]), default="inf", show_default=True, help="For the slope.")
@click.option(
    "--method",
    type=click.Choice(["auto", "exact", "sampled"]),
    default="auto",
    help="By default, what is smooth or takes too long is sampled in floats.",
)
@click.option(
    "--time-limit",
    callback=arguments.checked_seconds,
    default="10",
    show_default=True,
    metavar="S",
    help="For an exact picture.",
)
@arguments.loading_options
def plot(source: str, box: arguments.BoxOption, output: Path, **options: Any) -> None:
    """Draw a function of one or two inputs. Hold any others with --box VALUE VALUE or --where 'a == VALUE'."""
    from exactcomp.plot.drawing import draw
    from exactcomp.plot.figures import Picture

    F = arguments.read_function(source)
    figure = Picture(figsize=(7, 5), layout="constrained")
    draw(F, arguments.read_box(box, F), ax=figure.add_subplot(), **options)
    save_picture(figure, output)
    print_notes(F.notes)
