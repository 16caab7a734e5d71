"""The tree of a Lipschitz certificate: a recorded one as far as it goes, and then splits in rationals.

Each region gets the steps that tighten its units' bounds. It is a leaf if the checker's own bound on the Jacobian is
then low enough, and is otherwise split at a breakpoint. The regions with the highest bounds go first, so that a proof
that is cut short still gives a good constant. A function that may jump is instead divided into all its cells.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import combinations, count
from math import inf
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.certificates.continuity import mismatch
from exactcomp.certificates.function import Function
from exactcomp.certificates.jacobian import Gradient, is_within
from exactcomp.certificates.network import Network
from exactcomp.certificates.region import Multipliers, R, Region, number_in
from exactcomp.core.budget import Budget, abandon_when
from exactcomp.core.errors import Error, LimitError
from exactcomp.core.numbers import to_float
from exactcomp.engines.cells.goals import norm_of
from exactcomp.engines.cells.proving.recorded_polytopes import RecordedRegion
from exactcomp.engines.cells.proving.tightening import BoundTightener, Step, splittable
from exactcomp.engines.cells.proving.tuning import MAX_STEPS, QUEUE_LENGTH, QUEUE_NUMBERS, RECORD_TOLERANCE
from exactcomp.engines.cells.records import BOUND, OUTCOME, SPLIT


@dataclass
class ProofTree:
    """The steps for a region and, if the last is a split, those for its halves."""

    steps: list[Step] = field(default_factory=list)
    halves: Sequence["ProofTree"] = ()

    def flattened(self) -> Iterator[Step]:
        stack = [self]
        while stack:
            tree = stack.pop()
            yield from tree.steps
            stack += reversed(tree.halves)


@dataclass
class JacobianBlock:
    """Some rows and columns of the Jacobian, with the proof of a `bound` on their norm.

    The bound is raised when a cell exceeds it, or when the time runs out.
    """

    network: Network
    outputs: Sequence[int]
    inputs: Sequence[int]
    units: Sequence[int]
    bound: mpq
    recorded: RecordedRegion | None = None
    tree: ProofTree = field(default_factory=ProofTree)

    def gradients(self, region: Network) -> list[Gradient]:
        return [Gradient(region, output, self.inputs) for output in self.outputs]

    def is_plain(self, norm: str) -> bool:
        """Whether the checker accepts the bound without any step."""
        return is_within(self.gradients(self.network), norm, self.bound)


class _OpenRegion(NamedTuple):
    """A region that is yet to be split, with a bound that the checker accepts on it, and the split with its halves."""

    block: JacobianBlock
    tree: ProofTree
    estimate: mpq
    split: Step
    halves: Iterable[Network | RecordedRegion]


class Prover:
    """Writes the proofs about one function, within one budget."""

    def __init__(self, function: Function, budget: Budget) -> None:
        self.function = function
        self.budget = budget
        self.tightener = BoundTightener(function)
        self.written = 0

    def _count_steps(self, steps: int) -> None:
        self.written += steps
        if self.written > (limit := min(MAX_STEPS, self.budget.max_pieces)):
            hint = "; a time limit gives a weaker one" if self.function.is_continuous else ""
            raise LimitError(f"the certificate would have more than {limit:,} steps{hint}")
        self.budget.report(f"writing the certificate: {self.written:,} steps")

    def bound(self, blocks: Sequence[JacobianBlock], norm: str) -> None:
        """Grow the tree of each block. If the time runs out, close the open regions with the bounds that they have."""
        heap: list[tuple[mpq, int, _OpenRegion]] = []
        stack: list[_OpenRegion] = []
        numbers = 100 + sum(len(unit.argument) for unit in self.function.units.values())
        capacity = QUEUE_LENGTH if self.budget.time_limit is None else QUEUE_NUMBERS // numbers
        order = count()

        def visit(block: JacobianBlock, tree: ProofTree, region: Network | RecordedRegion) -> None:
            if task := self._visit(block, tree, region, norm):
                if len(heap) < capacity:
                    heappush(heap, (-task.estimate, next(order), task))
                else:
                    stack.append(task)

        for block in blocks:
            if block.recorded is None and block.is_plain(norm):
                block.tree.steps.append(["bound"])
            else:
                visit(block, block.tree, block.recorded or block.network)
        while (stack or heap) and not self.budget.expired:
            block, tree, _, split, halves = stack.pop() if stack else heappop(heap)[2]
            tree.steps.append(split)
            tree.halves = ProofTree(), ProofTree()
            for half, part in zip(tree.halves, halves, strict=True):
                visit(block, half, part)
        for task in [*stack, *(task for _, _, task in heap)]:
            task.block.bound = max(task.block.bound, task.estimate)
            task.tree.steps.append(["bound"])

    def _visit(
        self, block: JacobianBlock, tree: ProofTree, region: Network | RecordedRegion, norm: str
    ) -> _OpenRegion | None:
        """Tighten a region, and close it if that takes no split. Rationals are used only where floats cannot tell."""
        if isinstance(region, Network):
            return self._visit_exactly(block, tree, region, norm)
        limit = to_float(block.bound)
        while region.number is not None:
            node = region.tree.nodes[region.number]
            estimate = float(node[BOUND]) * (1 + RECORD_TOLERANCE)
            is_closed = estimate < limit
            steps = region.tree.steps(region.number, region.names, is_leaf=is_closed)
            tree.steps += steps
            region.steps += steps
            self._count_steps(1 + sum(len(step) - 1 for step in steps))
            # Floats cannot tell if the bound ties with the limit, or has overflowed.
            if not is_closed and not limit * (1 + 2 * RECORD_TOLERANCE) < estimate < inf:
                gradients = block.gradients(region.in_rationals())
                is_closed = is_within(gradients, norm, block.bound)
                estimate = _estimate(gradients, norm)
            if is_closed:
                tree.steps.append(["bound"])
                return None
            if (side := region.empty_side) is not None:
                _, unit, level = region.split
                tree.steps.append(step := self.tightener.one_sided(region.in_rationals(), unit, 1 - 2 * side, level))
                region.steps.append(step)
                region.number = region.children[1 - side]
            elif node[OUTCOME] == SPLIT and region.split[1] is not None:
                return _OpenRegion(block, tree, mpq(estimate), region.split, region.halves())
            else:
                break
        return self._visit_exactly(block, tree, region.in_rationals(), norm)

    def _visit_exactly(self, block: JacobianBlock, tree: ProofTree, region: Network, norm: str) -> _OpenRegion | None:
        if not (tightened := self._tightened(tree, region)):
            return None
        gradients = block.gradients(tightened)
        if not is_within(gradients, norm, block.bound):
            if any(low < high for gradient in gradients for low, high in gradient.ends):
                split = _split(tightened, _branching_unit(tightened, gradients))
                return _OpenRegion(block, tree, _estimate(gradients, norm), split, _halves(tightened, split))
            # The Jacobian is constant here, and exceeds the bound.
            block.bound = norm_of([[mpq(x, region.scale) for x, _ in line.ends] for line in gradients], norm)[1]
        tree.steps.append(["bound"])
        return None

    def _tightened(self, tree: ProofTree, region: R) -> R | None:
        """The region after bound tightening, or None if it has no interior."""
        known = len(tree.steps)
        with abandon_when(lambda: self.budget.expired):
            if flat := self.tightener.move_to(region):
                tree.steps += flat
                return None
            for tightened, steps in self.tightener.tightened(region):
                region = tightened
                tree.steps = tree.steps + steps
        self._count_steps(1 + sum(len(step) - 1 for step in tree.steps[known:]))
        return region

    def cells(self) -> tuple[list[Step], list[Region]]:
        """Steps that divide the box into cells, and those cells."""
        root = ProofTree()
        cells = []
        stack = [(root, Region(self.function, self.function.units, self.function.outputs))]
        while stack:
            tree, region = stack.pop()
            if (cell := self._tightened(tree, region)) and cell.units:
                self._require_time()
                tree.steps.append(split := _split(cell, min(cell.units)))
                tree.halves = ProofTree(), ProofTree()
                stack += reversed(list(zip(tree.halves, _halves(cell, split), strict=True)))
            elif cell:
                tree.steps.append(["bound"])
                cells.append(cell)
                self._count_steps(len(cells))  # the checker compares it with each other one
        return list(root.flattened()), cells

    def separations(self, cells: Sequence[Region]) -> list[Multipliers]:
        """For each two cells that differ on their hyperplane, multipliers that show that they share no facet."""
        found = []
        for first, second in combinations(cells, 2):
            self._require_time()
            if hyperplane := mismatch(first, second):
                if not (multipliers := self.tightener.solver.separation(first.cuts + second.cuts, hyperplane)):
                    raise Error("the function jumps although a constant was found; please report this as a bug")
                found.append(multipliers)
        return found

    def _require_time(self) -> None:
        if self.budget.expired:
            raise LimitError("the time ran out before the certificate showed the function to be defined and continuous")


def _split(region: Region, unit: int) -> Step:
    """The split at the middle one of the breakpoints that a unit's argument can reach."""
    (knots, *_), first, last = region.pieces(region.units[unit])
    return ["split", unit, str(knots[(first + last) // 2])]


def _halves(region: R, split: Step) -> Iterator[R]:
    """The parts that a split opens. They are computed on first use, so that a queued region takes little memory."""
    _, unit, level = split
    yield from region.halves(unit, number_in(level))


def _estimate(gradients: Sequence[Gradient], norm: str) -> mpq:
    """A bound on the norm that the checker accepts without branching on signs."""
    scale = gradients[0].network.scale
    sizes = [[mpq(max(-low, high), scale) for low, high in gradient.ends] for gradient in gradients]
    if norm == "2":
        return sum(size * size for line in sizes for size in line)
    bound = norm_of(sizes, norm)[1]
    return min(bound, gradients[0].sum_bound(0) / scale) if norm == "inf" else bound


def _branching_unit(region: Network, gradients: Sequence[Gradient]) -> int:
    """Of the units that can be split, the one whose choice of slopes widens the gradients most."""

    def score(number: int) -> mpq:
        least, greatest = region.relaxation(number).slopes
        row = region.units[number].argument
        adjoint = sum(max(-gradient.lows[number], gradient.highs[number]) for gradient in gradients)
        return (greatest - least) * adjoint * sum([abs(row.get(key, 0)) for key in gradients[0].inputs])

    return max(splittable(region), key=score)
