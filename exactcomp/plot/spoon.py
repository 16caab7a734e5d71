"""The gap between networks and dictionaries, drawn."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from exactcomp.constructions.spoon.elements import element
from exactcomp.constructions.spoon.gaps import Gap
from exactcomp.core.errors import InputError, quote
from exactcomp.measures.pieces import pieces
from exactcomp.plot.figures import Picture

_MAX_TICKS = 8
_MAX_HATS = 16


def draw_gap(rows: Sequence[Gap]) -> Figure:
    """Draw the first layers of one member of a SPOON, and the errors of networks and dictionaries against the depth.

    Parameters
    ----------
    rows : list of Gap
        The result of `ec.spoon.gap`.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If `rows` is empty or holds anything else.

    Examples
    --------
    >>> import exactcomp as ec
    >>> len(ec.plot.draw_gap(ec.spoon.gap(16, [1], "2/5", "1/5", samples=1)).axes)
    2
    """
    if not (isinstance(rows, Sequence) and rows and all(isinstance(row, Gap) for row in rows)):
        raise InputError(f"rows is {quote(rows)}; expected the result of ec.spoon.gap for at least one depth")
    ordered = sorted(rows, key=lambda row: row.level.k)
    figure = Picture(figsize=(10, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw_member(left, ordered[-1])
    _draw_errors(right, ordered)
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower right", ncols=4, frameon=False)
    return figure


def _draw_member(axes: Axes, row: Gap) -> None:
    """The innermost layer over its first hat, and the composition of the first two."""
    m = row.level.m
    supports = row.level.supports(row.members[0])
    first = supports[0][0]
    for k, color, style in ((1, "0.55", "--"), (2, "C0", "-"))[: row.level.k]:
        found = pieces(element(m, supports[:k]), (f"{first - 1}/{m}", f"{first}/{m}"))
        xs = [float(m * x - first + 1) for x in found.xs]
        ys = list(map(float, found.ys))
        axes.plot(xs, ys, style, color=color, linewidth=1.2, label=f"after {k} layer{'s' * (k > 1)}")
    axes.set(title="The next layer is copied and mirrored", ylim=(-0.03, 1.2), ylabel="value")
    # Too many hats would merge into a block, so only those next to the peak are shown.
    if (share := _MAX_HATS / (2 * len(supports[0]))) < 1:
        axes.set_xlim((1 - share) / 2, (1 + share) / 2)
    axes.set_xlabel(f"position in the first hat of a member (width 1/{m:,})")
    axes.legend(loc="upper center", ncols=2, frameon=False)


def _draw_errors(axes: Axes, rows: Sequence[Gap]) -> None:
    listed = [row for row in rows if row.haar]
    bases: dict[tuple[str, str, str], list[Sequence[Any]]] = {
        ("Haar basis", "C1", "s"): [row.haar for row in listed],
        ("cosine basis", "C2", "^"): [[end for e in row.cosine for end in (e.lower, e.upper)] for row in listed],
    }
    for (name, color, marker), errors in bases.items() if listed else ():
        lows, highs = ([float(extreme(row)) for row in errors] for extreme in (min, max))
        depths = [row.level.k for row in listed]
        axes.plot(depths, lows, color=color, marker=marker, label=name)
        axes.fill_between(depths, lows, highs, color=color, alpha=0.25, linewidth=0)
    if any(row.riesz for row in rows):
        bounds = [float(row.riesz) for row in rows]
        axes.plot([row.level.k for row in rows], bounds, "v:", color="C3", label="any dictionary (lower bound)")
    exact = [row.level.k for row in rows if all(row.identical)]
    axes.plot(exact, [0] * len(exact), "o-", color="C0", label="ReLU network")
    ticked = [row.level for row in rows[:: -(-len(rows) // _MAX_TICKS)]]
    axes.set_xticks([V.k for V in ticked], [f"{V.k}\n{V.weights:,}" for V in ticked])
    axes.set(title="Best error with M weights or terms", xlabel="depth k, and below it the budget M")
    axes.set(ylabel="relative L² error", ylim=(-0.04, 1.04))
