"""Float samples for pictures, with a test of whether rounding errors dominate them."""

from dataclasses import dataclass, replace

import numpy as np

from exactcomp.core.box import Box
from exactcomp.core.composition import Composition
from exactcomp.core.dag import Dag, DagNode
from exactcomp.core.errors import InputError
from exactcomp.core.factors import Factor
from exactcomp.core.program import Builder, Values
from exactcomp.core.rational_array import Mask
from exactcomp.core.table import Floats
from exactcomp.engines.enclosure import enclose
from exactcomp.intervals.rational import is_bounded

SAMPLED = "sampled in floats"
SWAMPED = "sampled in floats; rounding swamps single values"
CUT_OFF = "; cut off near poles"
# Fewer factors than this are taken not to amplify a rounding error until it shows.
SHALLOW = 4
# The number of points at which plain and dithered values are compared.
CHECKED_POINTS = 256
# Matplotlib overflows on values near the largest float.
LARGEST = 1e300


@dataclass(frozen=True, eq=False, repr=False)
class _Dithered(Factor):
    """A factor whose float results get random last bits. Else each tent map drops a bit, and 53 of them give 0."""

    factor: Factor
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._set_sizes(self.factor.input_size, self.factor.output_size)

    @property
    def width(self) -> int:
        return self.factor.width

    def emit(self, builder: Builder, inputs: Values) -> Values:
        return self.factor.emit(builder, inputs)

    def evaluate(self, inputs: Floats) -> Floats:
        values = self.factor.evaluate(inputs)
        # A short number, such as a result of floor, is likely to be exact.
        is_long = values != values.astype(np.float32)
        return np.asarray(values * (1 + is_long * self.rng.uniform(-(2.0**-50), 2.0**-50, values.shape)))


def free_sides(box: Box) -> list[tuple[float, float]]:
    return [(float(low), float(high)) for low, high in box if low < high]


def sample(F: Composition, box: Box, free_points: Floats) -> tuple[Floats, str]:
    """The values (points, outputs), NaN where there is none, and a note on them. Points omit the held inputs."""
    points = np.tile([float(low) for low, _ in box], (len(free_points), 1))
    points[:, [low < high for low, high in box]] = free_points
    values = F.evaluate(points)
    note = SAMPLED
    if len(F.dag.nodes) >= SHALLOW:
        rng = np.random.default_rng(0)
        nodes = tuple(DagNode(_Dithered(factor, rng), sources) for factor, sources in F.dag.nodes)
        dithered = replace(F, dag=Dag(F.input_size, nodes))
        some = rng.integers(len(points), size=CHECKED_POINTS)
        if _differ_visibly(values[some], dithered.evaluate(points[some])):
            values = dithered.evaluate(points)
            note = SWAMPED
    if not (is_drawn := np.abs(values) < LARGEST).any():
        raise InputError("F is undefined or overflows at every sample; expected a box on which it has real values")
    values = np.where(is_drawn, values, np.nan)
    is_far = np.column_stack([_outliers(column) for column in values.T])
    if is_far.any():
        # A narrow peak of a bounded function is drawn in full.
        is_far &= [not is_bounded(interval) for interval in enclose(F.program, box, 0).ranges]
    return np.where(is_far, np.nan, values), note + CUT_OFF * bool(is_far.any())


def _outliers(values: Floats) -> Mask:
    """If a few values would squeeze all the others into a tenth of the picture, those that lie far out."""
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.05, 0.95]) if len(known) else (0, 0)
    spread = high - low
    if not spread or np.ptp(known) < 10 * spread:
        return np.zeros(len(values), dtype=bool)
    return np.asarray((values < low - spread) | (values > high + spread))


def _differ_visibly(first: Floats, second: Floats) -> bool:
    """Whether more than one value in 20 moves by over a thousandth of the largest."""
    both = np.isfinite(first) & np.isfinite(second)
    if not both.any():
        return False
    return bool(np.mean(np.abs(first[both] - second[both]) > np.abs(second[both]).max() / 1000) > 1 / 20)
