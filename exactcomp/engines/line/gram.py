"""Gram matrices of chains, that is, of compositions of functions of one variable.

A pair of chains is walked with one column for each *side*. Its inner product is the sum, over the last segments,
of mass times the mean of the product. Many pairs go through one walk, so that they share NumPy's cost per call. Each
segment is tagged with its pair, and merges only with segments of that pair.
"""

from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

from exactcomp.core.box import Box
from exactcomp.core.budget import Budget, checked, checkpoint
from exactcomp.core.numbers import ONE, ZERO
from exactcomp.core.program import Program
from exactcomp.core.rational_array import Indices, RationalArray, aligned
from exactcomp.core.table import IDENTITY, Table, Term, add_tables
from exactcomp.engines.line.frontier import Frontier, Operand, WalkStep
from exactcomp.engines.line.moments import segment_products
from exactcomp.engines.line.outcome import Failure
from exactcomp.engines.line.pushforward import carry_mass
from exactcomp.engines.line.simplifier import simplified
from exactcomp.engines.line.step_map import Lookups
from exactcomp.engines.line.transition import propagate
from exactcomp.engines.line.tuning import BATCH_COST

# The step of a pair: each of its two columns goes through a table of its own, which `_LayerLookups` supplies.
_BOTH_SIDES = WalkStep(((IDENTITY, Operand(0)), (IDENTITY, Operand(1))), (), (((2, ONE),), ((3, ONE),)), (), 0)


def _as_chain(program: Program) -> list[Table] | None:
    """The program as tables one after another, if a single value is live at each of its cuts."""
    if isinstance(circuit := simplified(program), Failure):
        return None
    frontier = Frontier(circuit, carry_outputs=True)
    steps = [frontier.start()]
    while frontier.ready and frontier.width == 1:
        checkpoint()
        steps.append(frontier.compute(frontier.ready))
    if frontier.width > 1 or len(program.outputs) > 1:
        return None
    chain = []
    for step in checked(steps):
        terms = [Term(IDENTITY)]
        for table, (_, scale, shift) in step.lookups:
            if not isinstance(table, Table) or not scale:
                return None
            terms.append(Term(table, ONE, scale, shift))
        if step.products:
            return None
        chain.append([terms[symbol]._replace(weight=weight) for symbol, weight in step.columns[0]])
    _, scale, shift = steps[-1].contributions[0].operand
    chain.append([Term(Table.from_lists([], [scale], [shift], []) if (scale, shift) != (1, 0) else IDENTITY)])
    tables = [sum_[0].table if sum_ == [Term(sum_[0].table)] else add_tables([sum_])[0] for sum_ in chain]
    return [table for table in tables if table is not IDENTITY]


class _LayerLookups(Lookups):
    """The tables that all the chains have at one depth. `choice` says which one each row of a segment reads."""

    choice: Indices

    def __init__(self, tables: Sequence[Table]) -> None:
        super().__init__(tables, ())
        # A knot's rank among all knots, plus a multiple of its table's number, orders the knots of all tables at once.
        distinct, ranks = np.unique(self.knots.entries, return_inverse=True)
        self.distinct = RationalArray(distinct, self.knots.unit, self.knots.bound)
        self.stride = len(distinct) + 2
        ranks[np.array(self.firsts[1:-1], dtype=np.intp) - 1] = self.stride - 1
        self.keys = ranks + self.stride * np.arange(len(tables)).repeat(np.diff(self.firsts))[: len(ranks)]

    def locate(self, arguments: RationalArray) -> tuple[Indices, Indices]:
        (distinct, values), _, _ = aligned(self.distinct, arguments)
        base = self.stride * self.choice[:, None]
        below, above = (
            self.keys.searchsorted(base + distinct.searchsorted(values, side)) for side in ("left", "right")
        )
        return below, above


def inner_products_of_chains(
    programs: dict[int, Program], pairs: Sequence[tuple[int, int]], box: Box, budget: Budget
) -> dict[tuple[int, int], mpq]:
    """The inner products of those pairs of programs that are chains, and cheap to walk in step with each other."""
    by_key = {key: chain for key, program in checked(programs.items()) if (chain := _as_chain(program)) is not None}
    numbers = {key: number for number, key in enumerate(by_key)}
    chains = list(by_key.values())
    pairs = [(i, j) for i, j in checked(pairs, 1000) if i in numbers and j in numbers]
    depth = max(map(len, chains), default=0)
    layers = [_LayerLookups([c[k] if k < len(c) else IDENTITY for c in chains]) for k in checked(range(depth))]
    # A segment on which one side is 0 adds nothing if the rest of that chain maps 0 to 0, as sums of hats do.
    keeps_zero = np.ones((depth + 1, len(chains)), dtype=bool)
    for k in checked(reversed(range(depth))):
        keeps_zero[k] = keeps_zero[k + 1] & [table(ZERO) == 0 for table in layers[k].tables]
    results: list[mpq | None] = []
    size = 4
    sides = np.array([(numbers[i], numbers[j]) for i, j in checked(pairs, 1000)]).T
    while len(results) < len(pairs):
        budget.report(f"{len(results):,} of {len(pairs):,} inner products")
        batch = sides[:, len(results) : len(results) + size]
        walked = _walk_batch(layers, keeps_zero, batch, box, min(BATCH_COST, budget.max_pieces))
        if walked is None:
            # The batch is halved. A single pair that is too much is left to the caller.
            results += [None] * (size == 1)
            size = max(1, size // 2)
        else:
            products, cost = walked
            results += products
            size = size * 2 if cost < BATCH_COST // 4 else size
    return {pair: result for pair, result in zip(pairs, results, strict=True) if result is not None}


def _walk_batch(
    layers: Sequence[_LayerLookups], keeps_zero: Indices, sides: Indices, box: Box, max_cost: int
) -> tuple[list[mpq], int] | None:
    """The inner products of a batch of pairs, and the cost of its largest step; None past `max_cost`."""
    tags = np.arange(sides.shape[1])
    cost = 0
    segments = RationalArray.of(box[0] * 2).reshape(2, 2, 1)[..., np.zeros_like(tags)]
    mass = segments[0].difference()
    for depth, layer in checked(enumerate(layers, 1)):
        layer.choice = sides[:, tags]
        transition = propagate(segments, _BOTH_SIDES._replace(depth=depth), max_cost, layer, tags)
        if isinstance(transition, Failure):
            return None
        parent_tags = tags
        tags = np.empty(transition.child_count, dtype=np.intp)
        tags[transition.children] = parent_tags[transition.parents]
        cost = max(cost, transition.cost)
        nonzero = ~((transition.segments.entries == 0).all(axis=1) & keeps_zero[depth, sides[:, tags]]).any(axis=0)
        if not nonzero.any():
            return [ZERO] * sides.shape[1], cost
        segments = transition.segments[..., nonzero]
        mass = carry_mass(mass, transition)[nonzero]
        tags = tags[nonzero]
    totals = (segment_products(segments[0], segments[1]) * mass).group_sums(tags, sides.shape[1])
    return totals.times(mpq(1, 6)).tolist(), cost
