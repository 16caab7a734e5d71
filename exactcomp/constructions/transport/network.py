"""The DAG of a transport network. All its steps share their factors, and so do all the sweeps of a step.

Cell i of the time axis is crossed for the time ρᵢ(t), the length of its part before t. Forward in time that leads
from (0, x) to time t, and backward from (t, x) to time 0. The data are circuits of (t, x, y).
"""

import numpy as np
from gmpy2 import mpq

from exactcomp.constructions.implants.circuit import Circuit, Draft, Times
from exactcomp.constructions.implants.wiring import Signal, Wiring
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
    return _Assembler(field, None, horizon, plan, 1).flow().dag()


def solution_dag(field: Circuit, initial: Circuit, source: Circuit | None, horizon: mpq, plan: Plan) -> Dag:
    m = len(field.outputs)
    size = field.input_size
    wiring = _Assembler(field, source, horizon, plan, -1).flow()
    state = len(wiring.sizes) - 1
    draft = Draft(size + 1)
    *variables, gathered = draft.inputs
    terms = [*draft.inline(initial, variables), *([gathered] if source else [])]
    places = [(0, 0), *((state, i) for i in range(m)), *((0, j) for j in range(1 + m, size)), (state, m)]
    last = draft.finish([draft.combine([(ONE, term) for term in terms])])
    wiring.place(last, [Signal(node, np.array([place])) for node, place in places])
    return wiring.dag()


def clamped(datum: Circuit, region: Box, m: int) -> Circuit:
    """The datum read with x moved to the nearest point of the region, which is no farther from any characteristic."""
    draft = Draft(datum.input_size)
    ends = [sorted(set(interval)) for interval in region[1 : 1 + m]]
    space = [draft.add(Table.through(pair, pair), x) for x, pair in enumerate(ends, 1)]
    return draft.finish(draft.inline(datum, [0, *space, *draft.inputs[1 + m :]]))


class _Assembler:
    """The state between steps is the position and, if there is a source, its integral so far."""

    def __init__(self, field: Circuit, source: Circuit | None, horizon: mpq, plan: Plan, direction: int) -> None:
        self.field = field
        self.source = source
        self.plan = plan
        self.direction = direction
        self.m = len(field.outputs)
        self.length = horizon / plan.steps
        self.state_size = self.m + (source is not None)

    def flow(self) -> Wiring:
        wiring = Wiring(self.field.input_size)
        step = self._step()
        state = wiring.affine([{1 + i: ONE} if i < self.m else {} for i in range(self.state_size)], 0)
        for index in range(self.plan.steps)[:: self.direction]:
            clock = wiring.affine([{0: ONE}, {}], 0, bias=[-index * self.length, index * self.length])
            state = wiring.include(step, 0, clock, state)
        return wiring

    def _step(self) -> Wiring:
        """From the inputs, a clock (t less the step's start, and that start) and the state to the next state."""
        m = self.m
        cells = self.plan.cells
        wiring = Wiring(self.field.input_size, 2, self.state_size)
        inputs, clock, state = wiring.inputs
        side = self.length / cells
        starts = [side * index for index in range(cells)[:: self.direction]]
        ramps = AffineMap.from_rows(2, [{0: ONE}] * cells, [-start for start in starts])
        durations = wiring.add(Layer(ramps, Table.through([ZERO, side], [ZERO, side])), clock)
        times = wiring.affine([{1: ONE}] * cells, clock, bias=[start + side / 2 for start in starts])
        nodes = wiring.affine([{i: ONE} for i in range(m)] * cells, state)
        sweep = self._increments(self.field, self.direction)
        midpoints = Wiring(self.state_size, cells * m)
        _running_sum(midpoints, 0, 1, m, HALF)
        moves = wiring.include(sweep, inputs, times, nodes, durations)
        for _ in range(self.plan.sweeps - 1):
            moves = wiring.include(sweep, inputs, times, wiring.include(midpoints, state, moves), durations)
        rows = [dict.fromkeys([i, *range(self.state_size + i, self.state_size + cells * m, m)], ONE) for i in range(m)]
        if self.source is None:
            wiring.affine(rows, state, moves)
        else:
            nodes = wiring.include(midpoints, state, moves)
            gains = wiring.include(self._increments(self.source, 1), inputs, times, nodes, durations)
            first = self.state_size + cells * m
            wiring.affine([*rows, dict.fromkeys([m, *range(first, first + cells)], ONE)], state, moves, gains)
        return wiring

    def _increments(self, datum: Circuit, sign: int) -> Wiring:
        """For each cell ±ρ·datum(its middle time, its node, y), from the inputs, times, nodes and durations."""
        m = self.m
        cells = np.arange(self.plan.cells)
        size = datum.input_size
        draft = Draft(size + 1)
        *variables, duration = draft.inputs
        values = draft.inline(datum, variables)
        circuit = draft.finish([draft.combine([(mpq(sign), draft.add(Times(), duration, value))]) for value in values])
        wiring = Wiring(size, len(cells), len(cells) * m, len(cells))
        space = [Signal(2, cells * m + i) for i in range(m)]
        parameters = [Signal(0, np.full(len(cells), j)) for j in range(1 + m, size)]
        wiring.place(circuit, [Signal(1, cells), *space, *parameters, Signal(3, cells)])
        return wiring


def _running_sum(wiring: Wiring, start: int, terms: int, m: int, own: mpq) -> int:
    """For each of the m-vectors in `terms`: the start, plus the terms before it, plus `own` times itself."""
    count = wiring.sizes[terms] // m
    if count > RADIX:
        blocks = [range(first, min(first + RADIX, count)) for first in range(0, count, RADIX)]
        totals = wiring.affine([{j * m + axis: ONE for j in block} for block in blocks for axis in range(m)], terms)
        start = _running_sum(wiring, start, totals, m, ZERO)
    offset = wiring.sizes[start]
    rows = [
        {
            i // RADIX * m + axis: ONE,
            **{offset + j * m + axis: ONE if j < i else own for j in range(i - i % RADIX, i + 1)},
        }
        for i in range(count)
        for axis in range(m)
    ]
    return wiring.affine(rows, start, terms)
