"""The transport networks' error bound (see docs/methods/constructions.md), and the least sizes that meet it."""

import math
from itertools import islice
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.constructions.implants.rounding import ceiling, short_above
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.smooth import SmoothFunction
from exactcomp.intervals.rational import ROOT, End, rounding

# With this many cells or sweeps, the constants of the bound are close to their limits.
MANY_CELLS = 10**6
MANY_SWEEPS = 16


class Accuracy(NamedTuple):
    """What the bound needs of a datum: its implant's error and Lipschitz constants in t and in x.

    `curvature` bounds the second derivative of the datum along a characteristic, if it has one.
    `jumps` is the number of its jumps in t, times a bound on the distance of any two of its values.
    """

    error: mpq = ZERO
    time: mpq = ZERO
    space: mpq = ZERO
    curvature: mpq | None = None
    jumps: mpq = ZERO


class Stability(NamedTuple):
    """A bound ν on the logarithmic 2-norm of the field's Jacobian in x, on the region and a `margin` around it.

    The distance of two characteristics there grows at most like exp(νt).
    """

    log_norm: mpq
    dimension: int
    margin: mpq


class Plan(NamedTuple):
    """K macro steps, each of μ Picard sweeps over q cells."""

    steps: int
    sweeps: int
    cells: int


class _Quadrature(NamedTuple):
    """With q cells the midpoint rule errs by at most `linear`/q and, for a smooth datum, `quadratic`/q²."""

    linear: mpq
    quadratic: mpq | None

    def error(self, cells: int) -> mpq:
        return self.linear / cells if self.quadratic is None else min(self.linear / cells, self.quadratic / cells**2)

    def cells(self, error: mpq) -> int:
        needed = max(1, ceiling(self.linear / error))
        return needed if self.quadratic is None else min(needed, max(1, math.isqrt(ceiling(self.quadratic / error))))


class _Sensitivities(NamedTuple):
    """The final error that each cause leads to."""

    defect: mpq  # an error of 1 in the field, in all cells
    offset: mpq  # an error of 1 in all quadrature nodes
    start: mpq  # the constant first iterate of each step
    cell: mpq  # an error of 1 in the integral over one cell


class ErrorModel(NamedTuple):
    """The error bound as a function of the `Plan`.

    For the characteristics themselves, `initial` is the identity and there is no source. With `stability`, the bound
    holds only if it is at most `eps`.
    """

    eps: mpq
    horizon: mpq
    speed: mpq
    field: Accuracy
    initial: Accuracy = Accuracy(space=ONE)
    source: Accuracy = Accuracy(curvature=ZERO)
    stability: Stability | None = None

    @property
    def steps(self) -> int:
        """So many that a sweep contracts by 1/4 or better."""
        slope = max(self.field.space, self.stability.log_norm) if self.stability else self.field.space
        return max(1, ceiling(4 * slope * self.horizon))

    def bound(self, plan: Plan) -> mpq:
        fixed, quadratures = self._terms(plan)
        return short_above(fixed + sum(quadrature.error(plan.cells) for quadrature in quadratures))

    def field_sensitivity(self) -> mpq:
        """About the error that results from an error of 1 in the field."""
        return self._sensitivities(Plan(self.steps, MANY_SWEEPS, MANY_CELLS)).defect

    def least_cells(self) -> int:
        """About the cells that a step needs if nothing but the quadrature errs."""
        return max(
            quadrature.cells(self.eps) for quadrature in self._terms(Plan(self.steps, MANY_SWEEPS, MANY_CELLS))[1]
        )

    def with_enough_cells(self, plan: Plan) -> Plan | None:
        """The plan with its cells raised until it meets eps; None if that leaves the quadrature too little of eps."""
        fixed, quadratures = self._terms(plan._replace(cells=MANY_CELLS))
        if fixed > self.eps * 7 / 8:
            return None
        cells = max(plan.cells, *(quadrature.cells(self.eps - fixed) for quadrature in quadratures))
        while self.bound(plan._replace(cells=cells)) > self.eps:
            cells += 1 + cells // 32
        return plan._replace(cells=cells)

    def cheapest(self) -> Plan | None:
        """The plan that evaluates the field least often; None if the implants are too coarse for eps."""
        plans: list[Plan] = []
        for steps in (self.steps, 2 * self.steps):
            tried = (self.with_enough_cells(Plan(steps, sweeps, 1)) for sweeps in range(1, 2 * MANY_SWEEPS))
            # One sweep more than the fewest may need so many fewer cells that it is cheaper.
            plans += islice(filter(None, tried), 2)
        return min(plans, key=math.prod, default=None)

    def _terms(self, plan: Plan) -> tuple[mpq, list[_Quadrature]]:
        """The part of the bound that more cells hardly reduce, and the field's and the source's quadrature."""
        defect, offset, start, cell = self._sensitivities(plan)
        field = self.field
        source = self.source
        length = self.horizon / plan.steps
        fixed = start + defect * field.error + self.initial.error + self.horizon * source.error
        quadratures = []
        # For each datum the final error from a unit defect in all cells, a unit error in one, and one in all nodes.
        sensitivities = ((field, defect, cell, offset), (source, self.horizon, ONE, ZERO))
        for datum, all_cells, one_cell, all_nodes in sensitivities:
            rate = datum.space * self.speed + datum.time
            smooth = None
            if datum.curvature is not None and not datum.jumps:
                # The one cell that t cuts, and the half cell before each node, are of first order even so.
                smooth = length**2 * (all_cells * datum.curvature / 24 + one_cell * rate / 4 + all_nodes * rate / 8)
            quadratures.append(_Quadrature(length * (all_cells * rate / 4 + one_cell * datum.jumps), smooth))
        return fixed, quadratures

    def _sensitivities(self, plan: Plan) -> _Sensitivities:
        steps, sweeps, cells = plan
        slope = self.field.space
        length = self.horizon / steps
        c = [short_above(length**k * _iterated_sum(k, cells)) for k in range(sweeps + 3)]
        # What an error of 1 at the start of a step becomes at its end, and in the integral over its nodes.
        growth, in_nodes = (sum(slope**k * c[k + shift] for k in range(sweeps + 1)) for shift in (0, 1))
        # Each cause adds some error to the end of a step, and some to that integral.
        defect = [sum(slope**k * c[k + shift] for k in range(sweeps)) for shift in (1, 2)]
        start = [self.speed * slope**sweeps * c[sweeps + shift] for shift in (1, 2)]
        amplification, to_initial, to_source = self._propagation(length, growth, in_nodes)
        # If each step adds an error of 1: the error at the end, at the last step's start, and summed over the starts.
        at_end = at_last_start = at_starts = ZERO
        for _ in range(steps):
            at_last_start = at_end
            at_starts = at_starts + at_end
            at_end = short_above(amplification * at_end + 1)
        in_every_step = to_initial * at_end + to_source * at_starts
        in_one_step = to_initial * (1 + max(amplification - 1, ZERO) * at_last_start) + to_source * at_last_start
        from_defect, from_offset, from_start = (
            in_every_step * added + self.source.space * steps * inside
            for added, inside in (defect, (growth - 1, in_nodes), start)
        )
        return _Sensitivities(from_defect, from_offset, from_start, in_one_step * growth + self.source.space * in_nodes)

    def _propagation(self, length: mpq, growth: mpq, in_nodes: mpq) -> tuple[mpq, mpq, mpq]:
        """The factor by which a step amplifies an error, and the factors from it to u through u₀ and through f."""
        if self.stability is None:
            return growth, self.initial.space, self.source.space * in_nodes
        log_norm, dimension, margin = self.stability
        amplification = exp_above(log_norm * length)
        to_euclidean = root_above(mpq(dimension))
        # With u₀ taken at least this steep, a bound within eps keeps the network's path inside the margin.
        steepness = max(self.initial.space, 2 * max(amplification, ONE) * self.eps / margin)
        return (
            amplification,
            to_euclidean * steepness,
            to_euclidean * self.source.space * length * max(amplification, ONE),
        )


def exp_above(x: mpq) -> End:
    return rounding(24).image(SmoothFunction("exp"), (x, x))[1]


def root_above(x: mpq) -> mpq:
    return rounding(24).image(ROOT, (x, x))[1]


def _iterated_sum(k: int, cells: int) -> mpq:
    """The k-fold midpoint integral of 1 over [0, 1], which falls to 1/k! as the cells grow in number."""
    if k == 0:
        return ONE
    total = sum(math.comb(k - 1, j) * math.comb(cells - 1 - j + k, k) for j in range(k))
    return mpq(total, 2 ** (k - 1) * cells**k)
