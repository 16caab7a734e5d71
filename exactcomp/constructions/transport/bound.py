"""The error bound of the transport networks, and the least sizes that meet it. docs/transport.md derives it."""

import math
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.constructions.implants.cells import ceiling, short_above
from exactcomp.core.numbers import ONE, ZERO

# With this many cells, or sweeps, more of them no longer change a constant of the bound to speak of.
MANY_CELLS, MANY_SWEEPS = 10**6, 16


class Accuracy(NamedTuple):
    """What the bound needs of an implanted datum: its error, and its Lipschitz constants in t and in x."""

    error: mpq = ZERO
    time: mpq = ZERO
    space: mpq = ZERO


class Plan(NamedTuple):
    """K macro steps, each of μ Picard sweeps over q cells."""

    steps: int
    sweeps: int
    cells: int


class ErrorModel(NamedTuple):
    """For the characteristics themselves, `initial` is the identity and there is no source."""

    horizon: mpq
    speed: mpq
    field: Accuracy
    initial: Accuracy = Accuracy(space=ONE)
    source: Accuracy = Accuracy()

    @property
    def steps(self) -> int:
        """So many that a sweep contracts by 1/4 or better."""
        return max(1, ceiling(4 * self.field.space * self.horizon))

    def bound(self, plan: Plan) -> mpq:
        fixed, quadrature = self._terms(plan)
        return short_above(fixed + quadrature / plan.cells)

    def gain(self) -> mpq:
        """About the error that results from an error of 1 in the field."""
        return self._responses(Plan(self.steps, MANY_SWEEPS, MANY_CELLS))[0]

    def least_cells(self, eps: mpq) -> int:
        """About the cells that a step needs if nothing but the quadrature errs."""
        return max(1, ceiling(self._terms(Plan(self.steps, MANY_SWEEPS, MANY_CELLS))[1] / eps))

    def with_enough_cells(self, plan: Plan, eps: mpq) -> Plan | None:
        """The plan with its cells raised until it meets eps; None if that leaves the quadrature too little of eps."""
        fixed, quadrature = self._terms(plan._replace(cells=MANY_CELLS))
        if fixed > eps * 7 / 8:
            return None
        cells = max(plan.cells, ceiling(quadrature / (eps - fixed)))
        while self.bound(plan._replace(cells=cells)) > eps:
            cells += 1 + cells // 32
        return plan._replace(cells=cells)

    def cheapest(self, eps: mpq) -> Plan | None:
        """The plan that evaluates the field least often; None if the implants are too coarse for eps."""
        best = None
        for sweeps in range(1, 2 * MANY_SWEEPS):
            plan = self.with_enough_cells(Plan(self.steps, sweeps, 1), eps)
            if best and (not plan or plan.sweeps * plan.cells >= best.sweeps * best.cells):
                break
            best = plan
        return best

    def _terms(self, plan: Plan) -> tuple[mpq, mpq]:
        """a and b of the bound a + b/q. They fall a little as q grows."""
        per_defect, picard = self._responses(plan)
        quarter = self.horizon / plan.steps / 4
        field, source = (quarter * (datum.space * self.speed + datum.time) for datum in (self.field, self.source))
        fixed = picard + per_defect * self.field.error + self.initial.error + self.horizon * self.source.error
        return fixed, per_defect * field + self.horizon * source

    def _responses(self, plan: Plan) -> tuple[mpq, mpq]:
        """The error for each unit of the defect σ, and that from starting the sweeps with a constant path."""
        steps, sweeps, cells = plan
        slope, length = self.field.space, self.horizon / steps
        c = [short_above(length**k * _iterated_sum(k, cells)) for k in range(sweeps + 3)]
        series = [sum(slope**k * c[k + shift] for k in range(sweeps + 1)) for shift in (0, 1)]
        defect = [sum(slope**k * c[k + shift] for k in range(sweeps)) for shift in (1, 2)]
        start = [self.speed * slope**sweeps * c[sweeps + shift] for shift in (1, 2)]
        # For each unit of error that a step adds: the error at the end, and the sum of those at the steps' starts.
        at_end = at_starts = ZERO
        for _ in range(steps):
            at_starts, at_end = at_starts + at_end, short_above(series[0] * at_end + 1)
        per_defect, picard = (
            self.initial.space * at_end * added + self.source.space * (series[1] * at_starts * added + steps * inside)
            for added, inside in (defect, start)
        )
        return per_defect, picard


def _iterated_sum(k: int, cells: int) -> mpq:
    """The k-fold midpoint integral of 1 over [0, 1], which falls to 1/k! as the cells grow in number."""
    if k == 0:
        return ONE
    total = sum(math.comb(k - 1, j) * math.comb(cells - 1 - j + k, k) for j in range(k))
    return mpq(total, 2 ** (k - 1) * cells**k)
