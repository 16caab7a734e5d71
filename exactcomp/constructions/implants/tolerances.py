"""Implanting a circuit: ranges go forward, tolerances backward, and the errors that result forward again.

Each implant N replaces its part g on the range of the true values v, and is constant beyond it. At a perturbed ṽ,

    |g(v) − N(ṽ)| ≤ |g(v) − N(v)| + Lip(N)·|v − ṽ|,

so the tail constants are those of the implants. They are finite even where g is not Lipschitz, as √ is at 0.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import isqrt
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.constructions.implants.carving import is_approximated
from exactcomp.constructions.implants.cells import MAX_NODES, rough
from exactcomp.constructions.implants.circuit import Circuit, Draft, Operation, Rule, Sum, Times
from exactcomp.constructions.implants.products import add_product
from exactcomp.constructions.implants.rounding import ceiling, power_of_two_below, short_above, short_around
from exactcomp.constructions.implants.surfaces import Surface, grid_slopes
from exactcomp.constructions.implants.tables import Curve
from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.errors import InputError, LimitError
from exactcomp.core.grid import Grid
from exactcomp.core.numbers import ONE, ZERO, to_float
from exactcomp.core.table import Floats, Table
from exactcomp.engines.enclosure import Encloser, range_by_search
from exactcomp.intervals.rational import INF, End, Interval, magnitude, product, weighted_sum

MAX_TOTAL_NODES = 4 * MAX_NODES
MAX_ATTEMPTS = 8
JUMP = (
    "a jump follows a value that is only approximated, so the network could take the wrong side of it; "
    "expected a piecewise-linear argument, or branches that are shown to meet with finite slopes"
)


class Link(NamedTuple):
    """A value's operation in the network, with a table or grid in place of a part, and how errors arise in it.

    Its error is at most its `own`, plus the error of each inexact source times a number within that one's `slopes`.
    """

    rule: Rule
    own: mpq
    slopes: Sequence[tuple[int, Interval]]


class Implanted(NamedTuple):
    """A circuit without smooth operations, a bound on its error, and a link for each value of the original."""

    circuit: Circuit
    error: End
    links: list[Link]


class Implanter:
    """Replaces the parts of a circuit on a box, to any tolerance. Equal parts on equal ranges share one implant."""

    def __init__(self, circuit: Circuit, box: Box) -> None:
        self.circuit = circuit
        self._encloser = cache(lambda rule: Encloser(Circuit(1, (Operation(rule, (0,)),), (1,)).program()))
        self._shape = cache(lambda part, box: Curve(part, box[0]) if len(box) == 1 else Surface(part, box))
        self._implants: dict[tuple[Circuit, Box, mpq], tuple[Table | Grid, mpq]] = {}
        self.ranges: list[Interval] = list(box)
        for rule, sources in checked(circuit.operations):
            try:
                found = self._range(rule, self._box(sources))
            except InputError:
                # Intervals forget how the terms of an argument are related, and may so reach a pole that it avoids.
                for source in sources:
                    first, last = range_by_search(circuit.part(range(len(box)), [source]).program(), box)
                    low, high = self.ranges[source]
                    self.ranges[source] = short_around((max(low, first), min(high, last)))
                found = self._range(rule, self._box(sources))
            self.ranges.append(short_around(found))
        self.shares = _shares(circuit)

    def within(self, eps: mpq) -> Implanted:
        """The implanted circuit, with an error of at most eps."""
        strictness = mpq(63, 64)
        for _ in range(MAX_ATTEMPTS):
            if (knots := self.forecast(eps * strictness)) > MAX_TOTAL_NODES:
                raise LimitError(f"the implants need about {rough(knots)} nodes; the limit is {MAX_TOTAL_NODES:,}")
            implanted = self._assemble(self._tolerances(eps, strictness))
            if (error := implanted.error) <= eps:
                return implanted
            # Errors can carry a value to where what follows is steeper than on its true range.
            strictness *= mpq(1, 16) if error == INF else short_above(eps / error / 2)
        raise InputError(JUMP)

    def forecast(self, eps: mpq) -> int:
        """About the knots that the tables will have, from coarse ones. A table of two knots is a straight line."""
        knots = {}
        for value, tolerance in self._tolerances(eps, ONE, coarse=True).items():
            rule, sources = self.circuit.operation(value)
            if isinstance(rule, Circuit):
                table, error = self._implant(rule, self._box(sources), max(tolerance, self._coarse(value)))
                if isinstance(table, Table):
                    finer = isqrt(max(1, ceiling(error / tolerance)))
                    knots[table, tolerance] = max(len(table.knots) - 2, 0) * finer
        return sum(knots.values())

    def _coarse(self, value: int) -> mpq:
        low, high = self.ranges[value]
        return max((high - low) / 64, magnitude((low, high)) / 2**30)

    def _box(self, sources: Sequence[int]) -> Box:
        return tuple(self.ranges[source] for source in sources)

    def _range(self, rule: Rule, box: Box) -> Interval:
        if isinstance(rule, Sum):
            return weighted_sum(box, rule.weights, rule.bias)
        if isinstance(rule, Times):
            return product(*box)  # which holds the values of its implant too
        if isinstance(rule, Grid):
            return mpq(rule.values.min().item()), mpq(rule.values.max().item())
        return self._shape(rule, box).range if isinstance(rule, Circuit) else self._encloser(rule)(box, 0).ranges[0]

    def _slopes(self, rule: Rule, box: Box) -> Sequence[Interval]:
        """For each source the range of the derivative of an operation of the network; the whole line across a jump."""
        if isinstance(rule, Sum):
            return [(weight, weight) for weight in rule.weights]
        if isinstance(rule, Times):
            return box[::-1]
        if isinstance(rule, Grid):
            return [(-steepest, steepest) for steepest in grid_slopes(rule)]
        return self._encloser(rule)(box).jacobian[0]

    def _implant(self, part: Circuit, box: Box, tolerance: mpq) -> tuple[Table | Grid, mpq]:
        key = (part, box, tolerance)
        if key not in self._implants:
            self._implants[key] = self._shape(part, box).interpolate(tolerance)
        return self._implants[key]

    def _tolerances(self, eps: mpq, strictness: mpq, *, coarse: bool = False) -> dict[int, mpq]:
        """For each approximated value its share of eps, divided by its tail constant. Floats only steer here."""
        outputs = self.circuit.outputs
        tolerances = {}
        tails = {value: np.equal(outputs, value).astype(np.float64) for value in outputs}
        for value, (rule, sources) in checked(reversed(list(self.circuit.numbered())), 16):
            tail = tails.pop(value)
            box = self._box(sources)
            if is_approximated(rule):
                low, high = self.ranges[value]
                tolerance = _tolerance(eps * self.shares[value], tail.max().item(), max(high - low, eps))
                tolerances[value] = strictness * tolerance
            if isinstance(rule, Circuit):
                rule = self._implant(rule, box, max(tolerances[value], coarse * self._coarse(value)))[0]
            for source, slope in zip(sources, self._slopes(rule, box), strict=True):
                tails[source] = tails.get(source, 0) + _scaled(tail, magnitude(slope))
        return tolerances

    def _assemble(self, tolerances: dict[int, mpq]) -> Implanted:
        draft = Draft(self.circuit.input_size)
        links = [Link(Sum(()), ZERO, ())] * self.circuit.input_size
        renamed = list(draft.inputs)
        errors = [ZERO] * self.circuit.input_size
        spans = self.ranges[: self.circuit.input_size]  # each holds the true value and the network's
        for value, (rule, sources) in checked(self.circuit.numbered()):
            read = tuple(renamed[source] for source in sources)
            box = self._box(sources)
            own = ZERO
            reached = tuple(spans[source] for source in sources)
            if isinstance(rule, Circuit):
                rule, own = self._implant(rule, box, tolerances[value])
            if isinstance(rule, Times) and not rule.kept:
                result, own = add_product(draft, read, reached, tolerances[value])
            elif isinstance(rule, Table) and len(rule.knots) <= 2 and rule.is_constant:
                result = draft.combine([], rule.offsets.item(0))
            else:
                result = draft.apply(rule, read)
            renamed.append(result)
            inexact = [place for place, source in enumerate(sources) if errors[source]]
            slopes = self._slopes(rule, reached) if inexact else []
            links.append(Link(rule, own, [(sources[place], slopes[place]) for place in inexact]))
            if (error := sum((magnitude(slope) * errors[source] for source, slope in links[-1].slopes), own)) == INF:
                return Implanted(self.circuit, INF, [])
            error = short_above(error)
            spans.append(_span(self.ranges[value], self._range(rule, reached), error) if error else self.ranges[value])
            errors.append(min(error, spans[-1][1] - spans[-1][0]))
        outputs = self.circuit.outputs
        circuit = draft.finish([renamed[value] for value in outputs])
        return Implanted(circuit, max(errors[value] for value in outputs), links)


def _span(true: Interval, computed: Interval, error: mpq) -> Interval:
    """An interval that holds the true range, and what lies both in the computed one and within the error of it."""
    low, high = true
    return short_around((min(low, max(computed[0], low - error)), max(high, min(computed[1], high + error))))


def _scaled(tail: Floats, slope: End) -> Floats:
    """The tail constants before a step: infinite before a jump, and else at most 10³⁰⁰."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = tail * to_float(slope)
    scaled = scaled if slope == INF else np.where(np.isinf(tail), scaled, np.minimum(scaled, 1e300))
    return np.where(np.isnan(scaled), 0, scaled)


def _tolerance(share: mpq, tail: float, most: mpq) -> mpq:
    """Rounded down to a few bits, so that parts in like places get the same tolerance and can share an implant."""
    if tail == INF:
        raise InputError(JUMP)
    tolerance = min(share / mpq(tail), most) if tail else most
    quantum = power_of_two_below(tolerance) / 16
    return tolerance // quantum * quantum


def _shares(circuit: Circuit) -> dict[int, mpq]:
    """Parts of eps that add up to at most 1 among the approximated values on which any one output depends.

    Half goes to those that no other follows. Their errors reach the output undamped and do not average out,
    which keeps the bound near the error that is seen.
    """
    reach = {value: {i for i, output in enumerate(circuit.outputs) if output == value} for value in circuit.outputs}
    followed = set[int]()
    groups = dict[int, list[tuple[int, bool]]]()
    for value, (rule, sources) in checked(reversed(list(circuit.numbered())), 16):
        outputs = reach.pop(value)
        if is_approximated(rule):
            groups[value] = [(output, value in followed) for output in outputs]
        if is_approximated(rule) or value in followed:
            followed.update(sources)
        for source in sources:
            reach.setdefault(source, set()).update(outputs)
    sizes = Counter(group for own in groups.values() for group in own)
    return {
        value: min(mpq(1, sizes[output, inner] * (2 if sizes[output, not inner] else 1)) for output, inner in own)
        for value, own in groups.items()
    }
