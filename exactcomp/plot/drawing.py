"""`draw`: checks its arguments, finds an exact picture if it can, and else a sampled one."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import product
from typing import Any, TypeVar

import numpy as np
import sympy
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from exactcomp.core.box import Box, BoxLike
from exactcomp.core.budget import Budget
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.domain import Domain, as_domain
from exactcomp.core.errors import Error, InputError, LimitError, NotExactError, UndefinedError, quote, require_among
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import Number, count, to_float
from exactcomp.core.parameters import checked_values
from exactcomp.formats.nnet import require_within_limits
from exactcomp.measures.lipschitz import lipschitz
from exactcomp.measures.options import make_budget, norm_name
from exactcomp.plot.curves import draw_curves, exact_curves, sampled_curves
from exactcomp.plot.frames import framed
from exactcomp.plot.regions import CellPolygons, Raster, draw_regions, exact_cells, mark_witness, sampled_raster

T = TypeVar("T")
S = TypeVar("S")
# For one and for two free inputs: the default and the greatest number of pixels along an input.
PIXELS = {1: (1024, 100_000), 2: (300, 2000)}


def draw(
    F: Composition,
    box: BoxLike = None,
    *,
    parameters: Mapping[Any, Any] | None = None,
    ax: Axes | None = None,
    method: str = "auto",
    time_limit: Number = 10,
    pixels: int | None = None,
    shade: str = "slope",
    norm: int | str = "inf",
    witness: bool = True,
    cmap: Any = "viridis",
    **style: Any,
) -> Axes:
    """Draw a function on a box that leaves one or two inputs free.

    One input gives a graph for each output: the exact pieces or, if they outnumber the pixels, the range of values
    in each column. Two inputs give the cells, coloured by their slope. A function that is not piecewise linear, or
    takes too long, is sampled in floats, and the picture says so.

    Parameters
    ----------
    F : Composition
    box : domain, optional
        As for `ec.integrate`. Of an unbounded domain, a part is drawn that meets every piece.
    parameters : dict, optional
        A value for each parameter or symbolic depth, as for `F.subs`. A list of values gives a graph for each.
    ax : matplotlib.axes.Axes, optional
        By default a new pyplot figure is made.
    method : "auto", "exact" or "sampled"
        "exact" waits and never samples, and "sampled" always samples.
    time_limit : number
        The seconds after which "auto" samples.
    pixels : int, optional
        Along one input: by default 1,024 for a graph, and 300 for samples of two inputs.
    shade : "slope" or "value"
        What colours two inputs. Values are always sampled.
    norm : 1, 2 or "inf"
        The norm in which slopes are measured.
    witness : bool
        Whether to mark, for two inputs, where the Lipschitz constant is attained.
    cmap : str or Colormap
    **style
        For one input, properties of Matplotlib's lines, such as `label` and `color`.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the box does not leave one or two inputs free, an option is invalid, or floats cannot hold the values.
    NotExactError, LimitError
        With `method="exact"`, if F is not piecewise linear or has too many cells.

    Examples
    --------
    >>> import exactcomp as ec
    >>> from matplotlib.figure import Figure
    >>> axes = ec.plot.draw(ec.factor("Abs(4*x - 1)"), (0, 1), ax=Figure().subplots())
    >>> axes.lines[0].get_xydata().tolist()
    [[0.0, 1.0], [0.25, 0.0], [0.25, 0.0], [1.0, 3.0]]
    """
    require_composition(F, "F")
    if parameters is not None:
        options = {"method": method, "time_limit": time_limit, "pixels": pixels, "shade": shade, "norm": norm}
        return _draw_family(F, box, parameters, ax, options | {"witness": witness, "cmap": cmap} | style)
    if F.free_symbols:
        name = min(map(str, F.free_symbols))
        raise InputError(f"the function depends on {name}; choose values to draw with parameters={{{name}: [...]}}")
    seconds = make_budget(time_limit=time_limit).time_limit
    domain, frame_note = framed(F, as_domain(box, F), None if method == "exact" else seconds)
    whole = domain.box
    require_within_limits(F, whole)
    names = _free_names(F, whole)
    size = _pixels(pixels, len(names))
    require_among(method, "method", "auto", "exact", "sampled")
    require_among(shade, "shade", "slope", "value")
    slope_norm = norm_name(norm, "norm") if shade == "slope" else None
    style = _checked_style(ax, cmap, style, len(names))
    if len(names) == 1:
        curves = _find(lambda: exact_curves(F, whole, size), lambda: sampled_curves(F, whole, size), method, seconds)
        draw_curves(axes := ax or _new_axes(6.4, 3.6), curves, style)
        return _labelled(axes, names, curves.note, frame_note)
    regions = _find_regions(F, domain, size, slope_norm, method, seconds)
    draw_regions(axes := ax or _new_axes(6, 4.8), regions, whole, slope_norm, cmap)
    if witness and slope_norm is not None:
        # If the cells could be listed, the search among them is quick too and needs no limit.
        limit = None if isinstance(regions, CellPolygons) else seconds
        # The star is left out if there is no constant, as where a smooth factor is undefined on part of the box.
        with suppress(Error):
            mark_witness(axes, regions, lipschitz(F, domain, slope_norm, limit), whole)
    return _labelled(axes, names, regions.note, frame_note)


def _draw_family(F: Composition, box: BoxLike, parameters: Any, ax: Axes | None, options: dict[str, Any]) -> Axes:
    """Draw the function at each combination of the chosen values."""
    if not isinstance(parameters, Mapping):
        raise InputError(f"parameters is {quote(parameters)}; expected a dict such as {{a: ['1/4', '1/2']}}")
    lists = [np.ravel(np.array(values, dtype=object)).tolist() for values in parameters.values()]
    choices = [dict(zip(parameters, values, strict=True)) for values in product(*lists)]
    for choice in choices:
        chosen_box = _box_at(box, choice)
        if len(choices) > 1:
            if sum(low < high for low, high in as_domain(chosen_box, F).box) > 1:
                raise InputError("parameters has several values; a picture of two inputs takes one for each")
            options["label"] = ", ".join(f"{symbol} = {value}" for symbol, value in choice.items())
        ax = draw(F.subs(choice), chosen_box, ax=ax, **options)
    if ax is None or not choices:
        raise InputError("parameters holds an empty list; expected at least one value")
    if len(choices) > 1:
        ax.legend()
    return ax


def _box_at(box: BoxLike, values: Mapping[Any, Any]) -> BoxLike:
    if isinstance(box, Mapping):
        return {name: _box_at(part, values) for name, part in box.items()}
    if isinstance(box, list | tuple):
        return type(box)(_box_at(part, values) for part in box)
    return box.subs(checked_values(values, box.free_symbols)) if isinstance(box, sympy.Expr) else box


def _find_regions(
    F: Composition, box: Domain, pixels: int, norm: str | None, method: str, seconds: float | None
) -> CellPolygons | Raster:
    if norm is not None:
        return _find(lambda: exact_cells(F, box, norm), lambda: sampled_raster(F, box, pixels, norm), method, seconds)
    if F.output_size > 1:
        raise InputError(f"F has {F.output_size} outputs; shade='value' expects one")
    if method == "exact":
        raise InputError("shade='value' is always sampled; expected method='auto' or 'sampled'")
    return sampled_raster(F, box, pixels, None)


def _find(exact: Callable[[], T], sampled: Callable[[], S], method: str, seconds: float | None) -> T | S:
    with np.errstate(all="ignore"):
        if method == "exact":
            return exact()
        if method == "auto":
            with suppress(NotExactError, LimitError, UndefinedError):
                return _in_time(exact, seconds)
        return sampled()


def _in_time(work: Callable[[], T], seconds: float | None) -> T:
    if seconds == 0:
        raise LimitError("the time is up")
    with Budget(seconds):
        return work()


def _free_names(F: Composition, box: Box) -> list[str]:
    free = [(symbol.name, *side) for symbol, side in zip(F.symbols, box, strict=True) if side[0] < side[1]]
    if len(free) not in PIXELS:
        raise InputError(
            f"the box leaves {len(free)} inputs free; expected 1 or 2. An input is held by giving it low = high"
        )
    for name, low, high in free:
        size = to_float(max(abs(low), abs(high)))
        if not 1e-200 < size < 1e200 or to_float(high - low) < size * 1e-10:
            raise InputError(
                f"{quote(name)} runs from {short_text(low)} to {short_text(high)}, which floats cannot resolve; "
                "draw F @ ec.affine([[high - low]], [low]) on (0, 1)"
            )
    return [name for name, _, _ in free]


def _pixels(pixels: int | None, inputs: int) -> int:
    default, most = PIXELS[inputs]
    if (size := default if pixels is None else count(pixels, "pixels", 2)) > most:
        raise LimitError(f"pixels is {quote(pixels)}; the limit for {inputs} input(s) is {most:,}")
    return size


def _checked_style(ax: object, cmap: Any, style: dict[str, Any], inputs: int) -> dict[str, Any]:
    """The style under Matplotlib's full names. What it would refuse is refused here, before the work is done."""
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax is {quote(ax)}; expected one Matplotlib Axes")
    if style and inputs == 2:
        raise InputError(f"{quote(next(iter(style)))} is not an option for two inputs; see help(ec.plot.draw)")
    try:
        colormaps.get_cmap(cmap)
        Line2D([], [], **style)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Matplotlib refuses an option: {str(error)[:200]}") from None
    return normalize_kwargs(style, Line2D)


def _new_axes(width: float, height: float) -> Axes:
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def _labelled(axes: Axes, names: list[str], *new_notes: str) -> Axes:
    for axis, name in zip((axes.xaxis, axes.yaxis), names, strict=False):
        axis.set_label_text(name, parse_math=False)
    for note in filter(None, new_notes):
        notes = [text.get_text() for text in axes.texts if text.get_gid() == "note"]
        if note not in notes:
            text = axes.annotate(note, (1, 0), (0, -32 - 9 * len(notes)), "axes fraction", "offset points")
            text.set(ha="right", va="top", size=7, color="0.4", gid="note")
    return axes
