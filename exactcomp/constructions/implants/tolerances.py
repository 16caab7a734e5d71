"""Implanting a circuit in three passes: ranges go forward, tolerances backward, and the errors forward again.

Each implant N replaces its part g on the range of the true values v, and is constant beyond it. At a perturbed ṽ,

    |g(v) − N(ṽ)| ≤ |g(v) − N(v)| + Lip(N)·|v − ṽ|.

So an implant's error reaches the output multiplied by its tail constant, the Lipschitz constant of the network after
it. That is made of the slopes of implants, and is finite even where g is not Lipschitz, as √ is not at 0.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import isqrt
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactcomp.circuit import Circuit, Node, program_of
from exactcomp.constructions.implants.builder import (
    NetworkBuilder,
    between,
    inner_nodes,
    is_product,
    output_nodes,
    single_operation,
)
from exactcomp.constructions.implants.decomposition import BY_RELUS, SmoothPart, is_approximated
from exactcomp.constructions.implants.interpolation import MAX_NODES, rough
from exactcomp.constructions.implants.multivariate import GridInterpolator, grid_slopes
from exactcomp.constructions.implants.obstacles import JUMP, Obstacle
from exactcomp.constructions.implants.products import add_product
from exactcomp.constructions.implants.rounding import ceiling, power_of_two_below, short_above, short_around
from exactcomp.constructions.implants.univariate import TableInterpolator
from exactcomp.core.box import Box
from exactcomp.core.budget import checked
from exactcomp.core.errors import LimitError
from exactcomp.core.grid import Grid
from exactcomp.core.numbers import ONE, ZERO, to_float
from exactcomp.core.table import Floats, Table
from exactcomp.engines.enclosure import Encloser, range_by_search
from exactcomp.intervals.rational import INF, End, Interval, magnitude, product, weighted_sum

# The most knots in all the tables of a network.
MAX_TOTAL_NODES = 4 * MAX_NODES
# The tolerances aim this far below eps, since the error bound is rounded upward.
FIRST_STRICTNESS = mpq(63, 64)
# How often the tolerances are tightened before a jump is taken to be the cause.
MAX_ATTEMPTS = 8


class LocalError(NamedTuple):
    """A `node` as it is in the network, with a table or grid in place of a part, and how its error arises.

    That error is at most its `own`, plus the error of each inexact source times a number within that one's `slopes`.
    """

    node: Node
    own: mpq
    slopes: Sequence[tuple[int, Interval]]


class Implanted(NamedTuple):
    """A circuit without smooth operations, a bound on its error, and an entry for each node of the original."""

    circuit: Circuit
    error: End
    local_errors: list[LocalError]


class Implanter:
    """Replaces the parts of a circuit on a box, to any tolerance. Equal parts on equal ranges share one implant."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.outputs = output_nodes(circuit)
        self.ranges: list[Interval] = []
        self._shares = _shares(circuit)
        self._encloser = cache(lambda table: Encloser(single_operation("table", table, 1)))
        self._interpolator = cache(_interpolator)
        self._implants: dict[tuple[SmoothPart, Box, mpq], tuple[Table | Grid, mpq]] = {}

    @staticmethod
    def on(circuit: Circuit, box: Box) -> "Implanter | Obstacle":
        """An implanter that knows the range of each node on the box, unless a part is not shown to be bounded."""
        implanter = Implanter(circuit)
        ranges = implanter.ranges
        ranges += box
        for _, node in checked(inner_nodes(circuit)):
            found = implanter._true_range(node)
            if isinstance(found, Obstacle):
                # Intervals forget how the terms of an argument are related, and may so reach a pole that it avoids.
                for source in node.sources:
                    first, last = range_by_search(program_of(between(circuit, range(len(box)), [source])), box)
                    low, high = ranges[source]
                    ranges[source] = short_around((max(low, first), min(high, last)))
                found = implanter._true_range(node)
            if isinstance(found, Obstacle):
                return found
            ranges.append(short_around(found))
        return implanter

    def within(self, eps: mpq) -> Implanted | Obstacle:
        """The implanted circuit, with an error of at most eps."""
        strictness = FIRST_STRICTNESS
        for _ in range(MAX_ATTEMPTS):
            if (knots := self.forecast(eps * strictness)) > MAX_TOTAL_NODES:
                raise LimitError(f"the implants need about {rough(knots)} nodes; the limit is {MAX_TOTAL_NODES:,}")
            if (tolerances := self._tolerances(eps, strictness)) is None:
                break
            implanted = self._assemble(tolerances)
            if (error := implanted.error) <= eps:
                return implanted
            # Errors can carry a value to where what follows is steeper than on its true range.
            strictness *= mpq(1, 16) if error == INF else short_above(eps / error / 2)
        return JUMP

    def forecast(self, eps: mpq) -> int:
        """An estimate of the inner knots of all tables, from coarse ones. The error falls with their square."""
        knots = {}
        for number, tolerance in (self._tolerances(eps, ONE, coarse=True) or {}).items():
            node = self.circuit.nodes[number]
            if isinstance(node.function, SmoothPart):
                implant, error = self._implant(node, max(tolerance, self._coarse_tolerance(number)))
                if implant.kind == "table":
                    refinement = isqrt(max(1, ceiling(error / tolerance)))
                    knots[implant.function, tolerance] = max(len(implant.function.knots) - 2, 0) * refinement
        return sum(knots.values())

    def _coarse_tolerance(self, number: int) -> mpq:
        """A tolerance that a table of a few knots meets."""
        low, high = self.ranges[number]
        return max((high - low) / 64, magnitude((low, high)) / 2**30)

    def _source_ranges(self, node: Node) -> Box:
        return tuple(self.ranges[source] for source in node.sources)

    def _true_range(self, node: Node) -> Interval | Obstacle:
        box = self._source_ranges(node)
        if isinstance(node.function, SmoothPart):
            return self._interpolator(node.function, box).range
        return self._range(node, box)

    def _range(self, node: Node, box: Box) -> Interval:
        """The range of an operation of the network, for arguments in the box."""
        if node.kind == "sum":
            return weighted_sum(box, node.arguments[0].weights, node.arguments[0].constant)
        if is_product(node):
            return product(*box)  # which holds the values of its implant too
        if isinstance(grid := node.function, Grid):
            return mpq(grid.values.min().item()), mpq(grid.values.max().item())
        return self._encloser(node.function)(box, 0).ranges[0]

    def _slopes(self, node: Node, box: Box) -> Sequence[Interval]:
        """For each source the range of the derivative of an operation of the network; the whole line across a jump."""
        if node.kind == "sum":
            return [(weight, weight) for weight in node.arguments[0].weights]
        if is_product(node):
            return box[::-1]
        if isinstance(node.function, Grid):
            return [(-steepest, steepest) for steepest in grid_slopes(node.function)]
        return self._encloser(node.function)(box).jacobian[0]

    def _implant(self, node: Node, tolerance: mpq) -> tuple[Node, mpq]:
        """The node with a table or grid in place of its part, and the error of that."""
        box = self._source_ranges(node)
        key = (node.function, box, tolerance)
        if key not in self._implants:
            self._implants[key] = self._interpolator(node.function, box).interpolate(tolerance)
        implant, error = self._implants[key]
        return Node("table" if isinstance(implant, Table) else "call", node.arguments, implant, node.sources), error

    def _tolerances(self, eps: mpq, strictness: mpq, *, coarse: bool = False) -> dict[int, mpq] | None:
        """For each approximated node its share of eps, divided by its tail constant; None if a jump follows one.

        With `coarse` the slopes are those of small tables. Floats only steer here: `_assemble` proves the bound.
        """
        tolerances = {}
        # For each node its tail constant towards each output.
        tails = {output: np.equal(self.outputs, output).astype(np.float64) for output in self.outputs}
        for number, node in checked(reversed(list(inner_nodes(self.circuit))), 16):
            tail = tails.pop(number)
            if is_approximated(node):
                if (steepest := tail.max().item()) == INF:
                    return None
                low, high = self.ranges[number]
                tolerances[number] = strictness * _tolerance(eps * self._shares[number], steepest, max(high - low, eps))
            if isinstance(node.function, SmoothPart):
                node, _ = self._implant(node, max(tolerances[number], coarse * self._coarse_tolerance(number)))
            for source, slope in zip(node.sources, self._slopes(node, self._source_ranges(node)), strict=True):
                tails[source] = tails.get(source, 0) + _scaled(tail, magnitude(slope))
        return tolerances

    def _assemble(self, tolerances: dict[int, mpq]) -> Implanted:
        """The network with these tolerances, and its error, which is infinite if one reaches a jump."""
        inputs = self.circuit.input_size
        builder = NetworkBuilder(inputs)
        numbers = list(range(inputs))
        local_errors = [LocalError(node, ZERO, ()) for node in builder.nodes]
        errors = [ZERO] * inputs
        hulls = self.ranges[:inputs]  # each holds the true value of a node and the network's
        for number, node in checked(inner_nodes(self.circuit)):
            box = tuple(hulls[source] for source in node.sources)
            own = ZERO
            if isinstance(node.function, SmoothPart):
                node, own = self._implant(node, tolerances[number])
            if node.function is BY_RELUS:
                result, own = add_product(builder, [numbers[s] for s in node.sources], box, tolerances[number])
            elif isinstance(table := node.function, Table) and len(table.knots) <= 2 and table.is_constant:
                result = builder.append_sum([], table.offsets.item(0))
            else:
                result = builder.copy(node, numbers)
            numbers.append(result)

            slopes = []
            if any(errors[source] for source in node.sources):
                pairs = zip(node.sources, self._slopes(node, box), strict=True)
                slopes = [(source, slope) for source, slope in pairs if errors[source]]
            local_errors.append(LocalError(node, own, slopes))
            if (error := sum((magnitude(slope) * errors[source] for source, slope in slopes), own)) == INF:
                return Implanted(self.circuit, INF, [])
            error = short_above(error)
            low, high = _hull(self.ranges[number], self._range(node, box), error) if error else self.ranges[number]
            hulls.append((low, high))
            errors.append(min(error, high - low))
        network = builder.pruned([numbers[output] for output in self.outputs])
        return Implanted(network, max(errors[output] for output in self.outputs), local_errors)


def _interpolator(part: SmoothPart, box: Box) -> TableInterpolator | GridInterpolator:
    return TableInterpolator(part, box[0]) if len(box) == 1 else GridInterpolator(part, box)


def _hull(true: Interval, computed: Interval, error: mpq) -> Interval:
    """An interval that holds the true range, and what lies both in the computed one and within the error of it."""
    low, high = true
    return short_around((min(low, max(computed[0], low - error)), max(high, min(computed[1], high + error))))


def _scaled(tail: Floats, slope: End) -> Floats:
    """The tail constants before an operation with this slope: infinite before a jump, and else at most 10³⁰⁰."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = tail * to_float(slope)
    scaled = scaled if slope == INF else np.where(np.isinf(tail), scaled, np.minimum(scaled, 1e300))
    return np.where(np.isnan(scaled), 0, scaled)


def _tolerance(share: mpq, tail: float, most: mpq) -> mpq:
    """share/tail, rounded down to a few bits so that parts in like places get one tolerance and share an implant."""
    tolerance = min(share / mpq(tail), most) if tail else most
    quantum = power_of_two_below(tolerance) / 16
    return tolerance // quantum * quantum


def _shares(circuit: Circuit) -> dict[int, mpq]:
    """Fractions of eps that add up to at most 1 among the approximated nodes on which any one output depends.

    The nodes of an output form two groups, those that another approximated node follows and the rest, and each group
    divides half. The errors of the rest reach the output undamped, which keeps the bound near the error that is seen.
    """
    outputs_reached = dict[int, set[int]]()
    for index, output in enumerate(output_nodes(circuit)):
        outputs_reached.setdefault(output, set()).add(index)
    followed = set[int]()
    groups_of = dict[int, list[tuple[int, bool]]]()
    for number, node in checked(reversed(list(inner_nodes(circuit))), 16):
        outputs = outputs_reached.pop(number)
        if is_approximated(node):
            groups_of[number] = [(output, number in followed) for output in outputs]
        if is_approximated(node) or number in followed:
            followed.update(node.sources)
        for source in node.sources:
            outputs_reached.setdefault(source, set()).update(outputs)
    sizes = Counter(group for groups in groups_of.values() for group in groups)

    def share(output: int, is_followed: bool) -> mpq:
        return mpq(1, sizes[output, is_followed] * (2 if sizes[output, not is_followed] else 1))

    return {number: min(share(*group) for group in groups) for number, groups in groups_of.items()}
