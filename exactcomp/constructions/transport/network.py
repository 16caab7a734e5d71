"""The DAG of a transport network. All its steps share their factors, and so do all the sweeps of a step.

Cell i of the time axis is crossed for the time ρᵢ(t), the length of its part before t. Forward in time that leads
from (0, x) to time t, and backward from (t, x) to time 0. The data are circuits of (t, x, y).
"""

import numpy as np
from gmpy2 import mpq

from exactcomp.circuit import Circuit
from exactcomp.constructions.implants.builder import NetworkBuilder
from exactcomp.constructions.implants.layout import DagLayout, Location
from exactcomp.constructions.transport.bound import Plan
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import Box
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Layer
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.table import Table

# A running sum goes through a tree with this many branches, so that its weights are linear in the number of cells.
RADIX = 4
HALF = mpq(1, 2)


def characteristics_dag(field: Circuit, horizon: mpq, plan: Plan) -> Dag:
    return _FlowAssembler(field, None, horizon, plan, 1).flow().dag()


def solution_dag(field: Circuit, initial: Circuit, source: Circuit | None, horizon: mpq, plan: Plan) -> Dag:
    m = len(field.outputs)
    size = field.input_size
    layers = _FlowAssembler(field, source, horizon, plan, -1).flow()
    state = len(layers.sizes) - 1
    builder = NetworkBuilder(size + 1)
    *variables, source_integral = range(size + 1)
    terms = [*builder.inline(initial, variables), *([source_integral] if source else [])]
    places = [(0, 0), *((state, i) for i in range(m)), *((0, j) for j in range(1 + m, size)), (state, m)]
    last = builder.pruned([builder.append_sum([(term, ONE) for term in terms])])
    layers.add_circuit(last, [Location(node, np.array([place])) for node, place in places])
    return layers.dag()


def clamped(datum: Circuit, region: Box, m: int) -> Circuit:
    """The datum read with x moved to the nearest point of the region, which is no farther from any characteristic."""
    builder = NetworkBuilder(datum.input_size)
    ends = [sorted(set(interval)) for interval in region[1 : 1 + m]]
    space = [builder.append("table", Table.through(pair, pair), x) for x, pair in enumerate(ends, 1)]
    return builder.pruned(builder.inline(datum, [0, *space, *range(1 + m, datum.input_size)]))


class _FlowAssembler:
    """Builds the time steps. Their state is the position and, if there is a source, its integral so far."""

    def __init__(self, field: Circuit, source: Circuit | None, horizon: mpq, plan: Plan, direction: int) -> None:
        self.field = field
        self.source = source
        self.plan = plan
        self.direction = direction
        self.m = len(field.outputs)
        self.length = horizon / plan.steps
        self.state_size = self.m + (source is not None)

    def flow(self) -> DagLayout:
        layers = DagLayout(self.field.input_size)
        step = self._step()
        state = layers.affine([{1 + i: ONE} if i < self.m else {} for i in range(self.state_size)], 0)
        for index in range(self.plan.steps)[:: self.direction]:
            time_offsets = layers.affine([{0: ONE}, {}], 0, bias=[-index * self.length, index * self.length])
            state = layers.include(step, 0, time_offsets, state)
        return layers

    def _step(self) -> DagLayout:
        """From the inputs, the pair (t − s, s) for the step's start s, and the state, to the next state."""
        m = self.m
        cells = self.plan.cells
        layers = DagLayout(self.field.input_size, 2, self.state_size)
        inputs, time_offsets, state = layers.inputs
        side = self.length / cells
        starts = [side * index for index in range(cells)[:: self.direction]]
        ramps = AffineMap.from_rows(2, [{0: ONE}] * cells, [-start for start in starts])
        durations = layers.add(Layer(ramps, Table.through([ZERO, side], [ZERO, side])), time_offsets)
        times = layers.affine([{1: ONE}] * cells, time_offsets, bias=[start + side / 2 for start in starts])
        nodes = layers.affine([{i: ONE} for i in range(m)] * cells, state)
        sweep = self._increments(self.field, self.direction)
        midpoints = DagLayout(self.state_size, cells * m)
        _running_sum(midpoints, 0, 1, m, HALF)
        increments = layers.include(sweep, inputs, times, nodes, durations)
        for _ in range(self.plan.sweeps - 1):
            increments = layers.include(sweep, inputs, times, layers.include(midpoints, state, increments), durations)
        rows = [dict.fromkeys([i, *range(self.state_size + i, self.state_size + cells * m, m)], ONE) for i in range(m)]
        if self.source is None:
            layers.affine(rows, state, increments)
        else:
            nodes = layers.include(midpoints, state, increments)
            source_increments = layers.include(self._increments(self.source, 1), inputs, times, nodes, durations)
            first = self.state_size + cells * m
            layers.affine(
                [*rows, dict.fromkeys([m, *range(first, first + cells)], ONE)], state, increments, source_increments
            )
        return layers

    def _increments(self, datum: Circuit, sign: int) -> DagLayout:
        """For each cell ±ρ·datum(its middle time, its node, y), from the inputs, times, nodes and durations."""
        m = self.m
        cells = np.arange(self.plan.cells)
        size = datum.input_size
        builder = NetworkBuilder(size + 1)
        *variables, duration = range(size + 1)
        values = builder.inline(datum, variables)
        results = [
            builder.append_sum([(builder.append("product", None, duration, value), mpq(sign))]) for value in values
        ]
        circuit = builder.pruned(results)
        layers = DagLayout(size, len(cells), len(cells) * m, len(cells))
        space = [Location(2, cells * m + i) for i in range(m)]
        parameters = [Location(0, np.full(len(cells), j)) for j in range(1 + m, size)]
        layers.add_circuit(circuit, [Location(1, cells), *space, *parameters, Location(3, cells)])
        return layers


def _running_sum(layers: DagLayout, start: int, terms: int, m: int, own: mpq) -> int:
    """For each of the m-vectors in `terms`: the start, plus the terms before it, plus `own` times itself."""
    count = layers.sizes[terms] // m
    if count > RADIX:
        blocks = [range(first, min(first + RADIX, count)) for first in range(0, count, RADIX)]
        totals = layers.affine([{j * m + axis: ONE for j in block} for block in blocks for axis in range(m)], terms)
        start = _running_sum(layers, start, totals, m, ZERO)
    offset = layers.sizes[start]
    rows = [
        {
            i // RADIX * m + axis: ONE,
            **{offset + j * m + axis: ONE if j < i else own for j in range(i - i % RADIX, i + 1)},
        }
        for i in range(count)
        for axis in range(m)
    ]
    return layers.affine(rows, start, terms)
