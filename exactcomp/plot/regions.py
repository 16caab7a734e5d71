"""A function of two inputs seen from above: its cells, or samples, coloured by slope or by value."""

from typing import Any, NamedTuple

import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.image import AxesImage
from matplotlib.patches import Polygon

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box
from exactcomp.core.composition import Composition
from exactcomp.core.domain import Domain
from exactcomp.core.errors import InputError
from exactcomp.core.number_text import short_text
from exactcomp.core.table import Floats
from exactcomp.measures.pieces import pieces
from exactcomp.plot.sampling import LARGEST, free_sides, sample

MAX_CELLS = 50_000
_NORMS: dict[str, Any] = {"1": 1, "2": 2, "inf": np.inf}
_NORM_WORDS = {"1": "1-norm", "2": "2-norm", "inf": "max-norm"}


class CellPolygons(NamedTuple):
    """The corners of each cell, and its slope."""

    polygons: list[Floats]
    slopes: Floats
    note: str = ""


class Raster(NamedTuple):
    """A number for each pixel, with the first input along the rows."""

    shades: Floats
    note: str


def exact_cells(F: Composition, box: Box | Domain, norm: str) -> CellPolygons:
    """The cells, with the operator norms of their Jacobians."""
    polygons = []
    jacobians = []
    for cell in pieces(F, box, max_pieces=MAX_CELLS):
        polygons.append(_floats(cell.vertices))
        jacobians.append(_floats(cell.matrix.tolist()))
    if not np.abs(jacobians).max() < LARGEST:
        raise InputError("F has slopes beyond 1e300 on this box; expected ones that floats can draw, so divide F")
    return CellPolygons(polygons, _operator_norms(np.array(jacobians), norm))


def _operator_norms(matrices: Floats, norm: str) -> Floats:
    return np.asarray(np.linalg.matrix_norm(matrices, ord=_NORMS[norm]))


def _floats(rows: list[Any]) -> Floats:
    return np.array([[float(entry) for entry in row] for row in rows])


def sampled_raster(F: Composition, domain: Domain, pixels: int, norm: str | None) -> Raster:
    """The values at the centres of the pixels or, given a norm, the slopes by differences between them."""
    sides = free_sides(domain.box)
    # The centres are moved a little, off the short binary fractions at which sawtooths vanish.
    axes = [low + (high - low) * (np.arange(pixels) + np.pi / 6) / pixels for low, high in sides]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    values, note = sample(F, domain.box, points)
    for terms, constant, _ in domain.on_free_inputs().constraints:
        values[sum(float(weight) * points[:, index] for index, weight in terms) + float(constant) < 0] = np.nan
    values = values.reshape(pixels, pixels, -1)
    if norm is None:
        return Raster(values[..., 0], note)
    jacobians = np.stack(np.gradient(values, *((high - low) / pixels for low, high in sides), axis=(1, 0)), axis=-1)
    is_defined = (np.abs(jacobians) < LARGEST).all(axis=(2, 3))
    slopes = np.full((pixels, pixels), np.nan)
    slopes[is_defined] = _operator_norms(jacobians[is_defined], norm)
    return Raster(slopes, note)


def draw_regions(axes: Axes, found: CellPolygons | Raster, box: Box, norm: str | None, cmap: Any) -> None:
    """Fill the box, with a colour bar for the slope in the given norm or, without one, for the value."""
    across, up = free_sides(box)
    artist: PolyCollection | AxesImage
    if isinstance(found, CellPolygons):
        width = min(0.6, 8 / len(found.polygons) ** 0.5)
        artist = PolyCollection(found.polygons, array=found.slopes, cmap=cmap, edgecolors=(1, 1, 1, 0.6), lw=width)
        axes.add_collection(artist)
    else:
        artist = axes.imshow(found.shades, cmap=cmap, origin="lower", extent=(*across, *up), aspect="auto")
    if norm is not None:
        artist.set_clim(0, None if artist.get_clim()[1] else 1)
    axes.set(xlim=across, ylim=up)
    axes.locator_params(nbins=5)
    slope = "slope" if isinstance(found, CellPolygons) else "slope between samples"
    axes.figure.colorbar(artist, ax=axes, label="value" if norm is None else f"{slope} ({_NORM_WORDS[norm]})")


def mark_witness(axes: Axes, found: CellPolygons | Raster, lipschitz: Bounds, box: Box) -> None:
    """Put a star on the witness of the Lipschitz constant, a line around its cell, and the constant in a legend."""
    if lipschitz.witness is None:
        return
    across, up = (float(x) for x, (low, high) in zip(lipschitz.witness, box, strict=True) if low < high)
    if isinstance(found, CellPolygons) and lipschitz.lower is not sympy.oo:
        steepest = (Polygon(found.polygons[cell]) for cell in np.flatnonzero(found.slopes == found.slopes.max()))
        if outline := next((cell for cell in steepest if cell.contains_point((across, up), radius=0)), None):
            axes.add_patch(outline).set(fill=False, edgecolor="red", linewidth=1.2, zorder=2)
    label = _constant_text(lipschitz)
    axes.plot(
        across, up, "*", color="red", markeredgecolor="white", markersize=15, label=label, clip_on=False, zorder=6
    )
    is_low = up < np.mean(axes.get_ylim())
    axes.legend(loc="upper center" if is_low else "lower center", fontsize="small", framealpha=0.9, handletextpad=0.2)


def _constant_text(lipschitz: Bounds) -> str:
    if lipschitz.lower is sympy.oo:
        return "a jump: no Lipschitz constant"
    if lipschitz.is_exact and lipschitz.lower.is_Rational and len(text := short_text(lipschitz.lower)) <= 7:
        return f"Lipschitz constant = {text}"
    lower, upper = (sympy.pretty(sympy.N(end, 5), use_unicode=True) for end in (lipschitz.lower, lipschitz.upper))
    return f"Lipschitz constant ≈ {lower}" if lower == upper else f"Lipschitz constant ≈ {lower} to {upper}"
