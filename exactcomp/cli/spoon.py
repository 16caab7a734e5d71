"""`exactcomp spoon`: the gap between networks and dictionaries."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import exactcomp as ec
from exactcomp.cli.arguments import json_option
from exactcomp.cli.output import print_json, print_table
from exactcomp.cli.plot import PICTURE, save_picture

if TYPE_CHECKING:
    from exactcomp.constructions.spoon.gaps import Gap


@click.command(context_settings={"show_default": True})
@click.option("-m", "--m", "m", default="16", metavar="N", help="The places for a hat in a layer.")
@click.option("-k", "--depth", "depths", multiple=True, type=int, default=(1, 2, 3, 4), help="Layers; may be repeated.")
@click.option("--alpha", default="2/5", metavar="P/Q", help="A layer has ⌊m^alpha⌋ hats.")
@click.option("--beta", default="1/5", metavar="P/Q", help="Two members share at most m^beta hats a layer.")
@click.option("--samples", default=3, help="How many members of each level to try.")
@click.option("--atoms", default="1e6", metavar="N", help="How deep any dictionary may be searched.")
@click.option("--riesz", "c", default="1", metavar="C", help="Its lower Riesz constant; 1 is orthonormal.")
@click.option("--plot", "picture", help="Also draw to a .png, .svg or .pdf file.", **PICTURE)
@json_option
def spoon(
    m: str,
    depths: Sequence[int],
    alpha: str,
    beta: str,
    samples: int,
    atoms: str,
    c: str,
    picture: Path | None,
    as_json: bool,
) -> None:
    """Set ReLU networks against dictionaries on a SPOON.

    For each depth k, the members of the level V_m are networks of at most M weights. Beside that stand the relative
    L² errors of the best M terms of the Haar and cosine bases, and a lower bound for every Riesz dictionary.
    That bound needs a large level:

    \b
    exactcomp spoon -m 65792 --alpha 0.4999 --beta 1/4 -k 5 --atoms 1e33
    """
    rows = ec.spoon.gap(_whole(m, "m"), depths, alpha, beta, samples=samples, atoms=_whole(atoms, "atoms"), c=c)
    if as_json:
        print_json({"levels": list(map(_data, rows))})
    else:
        _print(rows)
    if picture:
        save_picture(ec.plot.draw_gap(rows), picture)


def _whole(text: str, name: str) -> int:
    """A whole number, which may be written as 1e33."""
    from exactcomp.core.errors import quote
    from exactcomp.core.numbers import rational

    if (number := rational(text, name)).denominator != 1:
        raise ec.InputError(f"{name} is {quote(text)}; expected a whole number")
    return int(number)


def _data(row: Gap) -> dict[str, Any]:
    V = row.level
    level = {"m": V.m, "k": V.k, "hats": V.family.set_size, "size": V.size, "coherence": V.coherence}
    measured = ("members", "connectivity", "identical", "haar", "cosine", "atoms", "c", "riesz")
    return {**level, "budget": V.weights, **{name: getattr(row, name) for name in measured}}


def _print(rows: Sequence[Gap]) -> None:
    from exactcomp.core.number_text import short_text

    first = rows[0]
    family = rows[0].level.family
    click.echo(
        f"m = {short_text(family.m)}, {family.set_size} hat(s) a layer, at most {family.overlap} of them shared\n"
        f"Relative L² errors with M weights or terms, on {len(first.members)} of {_rounded(family.size)} members:\n"
    )
    print_table(map(_cells, rows), ["k", "M", "network", "Haar", "cosine", "any dictionary"])
    click.echo(
        "\nRanges are rounded outward. The last column holds for some member of the level,\n"
        f"in every Riesz dictionary with c = {short_text(first.c)} that is searched to {_rounded(first.atoms)} atoms."
    )
    if not all(row.haar for row in rows):
        click.echo("A dash stands where a member has too many hats to be listed.")


def _rounded(count: int) -> str:
    import sympy

    return f"{count:,}" if count < 10**9 else str(sympy.N(count, 3))


def _cells(row: Gap) -> list[str]:
    return [
        str(row.level.k),
        f"{row.level.weights:,}",
        f"0 ({max(row.connectivity):,} weights)" if all(row.identical) else "not identical",
        _range(row.haar),
        _range([end for error in row.cosine for end in (error.lower, error.upper)]),
        f"≥ {int(1000 * row.riesz) / 1000:.3f}",
    ]


def _range(errors: Sequence[Any]) -> str:
    if not errors:
        return "–"
    thousandths = [1000 * error for error in errors]
    return f"{int(min(thousandths)) / 1000:.3f}–{(1000 - int(1000 - max(thousandths))) / 1000:.3f}"
