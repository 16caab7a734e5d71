"""How far a pointwise map of section 6.1.4 is from the fixed-point map Φ, and the paths that are worst for it."""

from collections.abc import Sequence

from sympy import Expr

import exactcomp as ec
from proofs_checks.dahmen.shared.fields import Field, Vector, distance, vector
from proofs_checks.dahmen.shared.picard import apply_once, polyline
from proofs_checks.dahmen.shared.quadrature import Quadrature

SHAPES = ["line", "zigzag"]
# The bounds leave room for few cells, so a map that has fewer than it says shows only against a large q.
MANY_CELLS = 32
ONE_CELL = {"most_cells": 1}


def fastest_path(shape: str, scheme: Quadrature, speed: Expr) -> ec.Composition:
    """A path with equality in (6.37): a line through 0, or a zigzag that is 0 at the midpoints."""
    q = len(scheme.cells)
    heights = [index - 1 if shape == "line" else (index + 1) % 2 for index in range(2 * q + 1)]
    reach = speed * scheme.length / (2 * q)
    return polyline([reach * height for height in heights], scheme.length, scheme.cells[0].output_size)


def images(scheme: Quadrature, x: Vector, path: ec.Composition, y: Vector, times: Sequence[Expr]) -> list[Vector]:
    """The pointwise map applied to a path, at each time."""
    arguments = (*x, *scheme.nodes(path), *y)
    return [vector(scheme.iterate(1, t)(*arguments)) for t in times]


def deviation(a: Field, scheme: Quadrature, path: ec.Composition, y: Vector) -> Expr:
    """The greatest distance between Φ and a pointwise map, at the midpoints and the ends of its cells."""
    x = a.point(0)
    times = scheme.times(2)
    return max(map(distance, apply_once(a, x, path, y, times), images(scheme, x, path, y, times)))
