"""The graph of a function of one input: its pieces, its envelope, or samples."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view

from exactcomp.core.balls import approximation
from exactcomp.core.box import Box
from exactcomp.core.budget import Budget
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError
from exactcomp.core.interpreters import run_exact
from exactcomp.core.numbers import to_float
from exactcomp.core.table import Floats
from exactcomp.engines.line import try_pieces
from exactcomp.engines.line.envelope import envelope
from exactcomp.engines.line.pieces import Pieces
from exactcomp.measures.task import Task, prepare
from exactcomp.plot.sampling import LARGEST, free_sides, sample

# Past this many pieces the envelope is computed directly, without listing them.
MAX_LISTED = 200_000
# More circles than this would hide the graph.
MAX_MARKED_JUMPS = 40
SAMPLES_PER_PIXEL = 16
TIGHT = "least to greatest value in each column"
LOOSE = "bounds on the values in each column"
_NO_POINTS = np.empty((2, 0))


class Polyline(NamedTuple):
    """A path, broken at NaN. At jumps, `limits` and `values` are the points (2, n) approached and taken."""

    xs: Floats
    ys: Floats
    limits: Floats = _NO_POINTS
    values: Floats = _NO_POINTS


class Band(NamedTuple):
    """The range of values between each two neighbouring `edges`."""

    edges: Floats
    lows: Floats
    highs: Floats


class Curves(NamedTuple):
    """One shape for each output, and the note that goes under the axes."""

    shapes: list[Polyline | Band]
    note: str = ""


def exact_curves(F: Composition, box: Box, pixels: int) -> Curves:
    """The pieces if there are at most `pixels` of them, and else the envelope."""
    with Budget() as budget:
        return _curves(F, prepare({"F": F}, box, budget), pixels, budget)


def _curves(F: Composition, task: Task, pixels: int, budget: Budget) -> Curves:
    ((low, high),) = task.box
    edges = np.linspace(float(low), float(high), pixels + 1)
    listed = try_pieces(task.program, task.box, budget.at_most(MAX_LISTED))
    if listed is None:
        found = envelope(task.program, task.box, pixels, budget)
        lows, highs = np.sort(_finite(float(approximation(F.scale)) * np.array([found.lows, found.highs])), axis=0)
        return Curves(
            [Band(edges, *sides) for sides in zip(lows, highs, strict=True)], TIGHT if found.is_tight else LOOSE
        )
    pieces = listed.scaled(F.scale)
    xs, limits = pieces.floats()
    paths = _finite(limits).transpose(0, 2, 1).reshape(len(limits), -1)
    if len(pieces) > pixels:
        return Curves([_binned(edges, xs.repeat(2)[1:-1], path) for path in paths], TIGHT)
    return Curves(
        [_line(task, pieces, output, np.array([xs.repeat(2)[1:-1], path])) for output, path in enumerate(paths)]
    )


def _finite(values: Floats) -> Floats:
    if not np.abs(values).max() < LARGEST:
        raise InputError("F has values beyond 1e300 on this box; expected ones that floats can draw, so divide F")
    return values


def _line(task: Task, pieces: Pieces, output: int, path: Floats) -> Polyline:
    """The path through both ends of every piece, broken where the output jumps."""
    jumps = 1 + pieces.limits[output, 1, :-1].differs(pieces.limits[output, 0, 1:]).nonzero()[0]
    xs, ys = np.insert(path, 2 * jumps, np.nan, axis=1)
    if len(jumps) > MAX_MARKED_JUMPS:
        return Polyline(xs, ys)
    taken = []
    for jump in jumps.tolist():
        with suppress(InputError):  # a Piecewise may leave out the point itself
            value = run_exact(task.program, [pieces.breakpoints.item(jump)])[output]
            taken.append((path[0, 2 * jump], to_float(value) * float(approximation(pieces.scale))))
    return Polyline(xs, ys, path[:, np.append(2 * jumps - 1, 2 * jumps)], np.reshape(taken, (-1, 2)).T)


def _binned(edges: Floats, xs: Floats, ys: Floats) -> Band:
    """The band of a path whose xs never decrease. At a jump on an edge each column gets its own side."""
    firsts = xs.searchsorted(edges[:-1], "right")
    lasts = xs.searchsorted(edges[1:], "left")

    def at(x: Floats, after: Any) -> Floats:
        share = (x - xs[after - 1]) / (xs[after] - xs[after - 1])
        return np.asarray(ys[after - 1] + share * (ys[after] - ys[after - 1]))

    columns = zip(at(edges[:-1], firsts), firsts, lasts, at(edges[1:], lasts), strict=True)
    values = [np.append(ys[first:last], (left, right)) for left, first, last, right in columns]
    return Band(edges, *(np.array(list(map(extreme.reduce, values))) for extreme in (np.fmin, np.fmax)))


def sampled_curves(F: Composition, box: Box, pixels: int) -> Curves:
    """Lines through samples, or their band where they turn more often than there are pixels."""
    [(low, high)] = free_sides(box)
    # Samples on a regular grid would all meet a sawtooth in the same phase.
    count = pixels * SAMPLES_PER_PIXEL
    shares = (np.arange(count) + np.random.default_rng(0).uniform(0.1, 0.9, count)) / count
    xs = np.concatenate([[low], low + (high - low) * shares, [high]])
    values, note = sample(F, box, xs[:, None])
    shapes: list[Polyline | Band] = []
    for ys in values.T:
        rises = np.sign(np.diff(ys))
        is_dense = np.count_nonzero(rises[1:] * rises[:-1] < 0) > pixels
        shapes.append(_binned(np.linspace(low, high, pixels + 1), xs, ys) if is_dense else _split_at_jumps(xs, ys))
    return Curves(shapes, note)


def _split_at_jumps(xs: Floats, ys: Floats) -> Polyline:
    """The line through samples, broken at each visible step that is unlike those around it: a jump or a pole."""
    rises = np.diff(ys)
    slopes = rises / np.diff(xs)
    # Each slope is compared with the three on either side of it.
    around = sliding_window_view(np.pad(slopes, 3, "reflect"), 7)[:, [0, 1, 2, 4, 5, 6]].T
    stands_out = np.abs(slopes) > 20 * np.abs(around).max(axis=0)
    turns_back = (slopes * around < 0).all(axis=0)
    is_visible = np.abs(rises) > (np.fmax.reduce(ys) - np.fmin.reduce(ys)) / 200
    gaps = 1 + np.flatnonzero((stands_out | turns_back) & is_visible)
    return Polyline(np.insert(xs, gaps, np.nan), np.insert(ys, gaps, np.nan))


def draw_curves(axes: Axes, curves: Curves, style: dict[str, Any]) -> None:
    """Draw the shapes; `style` holds properties of Matplotlib's lines. Several outputs are numbered in a legend."""
    several = len(curves.shapes) > 1
    for number, shape in enumerate(curves.shapes, 1):
        own = style | {"label": f"{style.get('label', 'output')} {number}"} if several else style
        if isinstance(shape, Polyline):
            color = axes.plot(shape.xs, shape.ys, **own)[0].get_color()
            for points, face in ((shape.limits, axes.get_facecolor()), (shape.values, color)):
                if points.size:
                    axes.plot(*points, "o", color=color, markerfacecolor=face, markersize=5)
        else:
            _draw_band(axes, shape, own)
    if several and len(curves.shapes) <= 12:
        axes.legend(ncols=1 + (len(curves.shapes) - 1) // 4, fontsize="small")


def _draw_band(axes: Axes, band: Band, style: dict[str, Any]) -> None:
    xs = band.edges.repeat(2)[1:-1]
    lows = band.lows.repeat(2)
    highs = band.highs.repeat(2)
    # The outline keeps the band visible where it is thinner than a pixel.
    outline = np.concatenate([[xs, highs], [[np.nan], [np.nan]], [xs, lows]], axis=1)
    (line,) = axes.plot(*outline, **style)
    line.set_linewidth(style.get("linewidth", 0.8))
    axes.fill_between(xs, lows, highs, color=line.get_color(), alpha=0.6 * (line.get_alpha() or 1), linewidth=0)
