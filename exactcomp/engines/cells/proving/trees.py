"""Branch and bound for a certificate: the box is split until the checker can bound the Jacobian on each region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import combinations, count
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.certificates.continuity import mismatch
from exactcomp.certificates.function import Function
from exactcomp.certificates.jacobian import Gradient, is_within
from exactcomp.certificates.network import Network
from exactcomp.certificates.region import Multipliers, R, Region
from exactcomp.core.budget import Budget, abandon_when
from exactcomp.core.errors import Error, LimitError
from exactcomp.engines.cells.goals import norm_of
from exactcomp.engines.cells.proving.tightening import BoundTightener, Step, splittable
from exactcomp.engines.cells.proving.tuning import MAX_STEPS, QUEUE_LENGTH, QUEUE_NUMBERS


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
    bound: mpq
    tree: ProofTree = field(default_factory=ProofTree)

    def gradients(self, region: Network) -> list[Gradient]:
        return [Gradient(region, output, self.inputs) for output in self.outputs]


class _OpenRegion(NamedTuple):
    """A region that is yet to be split, and the unit on which to split it."""

    block: JacobianBlock
    tree: ProofTree
    region: Network
    unit: int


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

        def visit(block: JacobianBlock, tree: ProofTree, region: Network) -> None:
            if found := self._visit(block, tree, region, norm):
                region, gradients = found
                task = _OpenRegion(block, tree, region, _branching_unit(region, gradients))
                if len(heap) < capacity:
                    heappush(heap, (-_estimate(gradients, norm), next(order), task))
                else:
                    stack.append(task)

        for block in blocks:
            visit(block, block.tree, block.network)
        while (stack or heap) and not self.budget.expired:
            block, tree, region, unit = stack.pop() if stack else heappop(heap)[2]
            for half, part in _split(tree, region, unit):
                visit(block, half, part)
        waiting = [(-key, task) for key, _, task in heap]
        for estimate, task in waiting + [(_estimate(task.block.gradients(task.region), norm), task) for task in stack]:
            task.block.bound = max(task.block.bound, estimate)
            task.tree.steps.append(["bound"])

    def _visit(
        self, block: JacobianBlock, tree: ProofTree, region: Network, norm: str
    ) -> tuple[Network, list[Gradient]] | None:
        """Close a region if that takes no split, and return None. Else return it tightened, with its gradients."""
        if region.cuts or not is_within(block.gradients(region), norm, block.bound):
            if not (tightened := self._tightened(tree, region)):
                return None
            gradients = block.gradients(tightened)
            if not is_within(gradients, norm, block.bound):
                if any(low < high for gradient in gradients for low, high in gradient.ends):
                    return tightened, gradients
                # The Jacobian is constant here and exceeds the bound, which must rise unless the region is flat.
                if not self._tightened(tree, tightened, exactly=True):
                    return None
                block.bound = norm_of([[mpq(x, region.scale) for x, _ in line.ends] for line in gradients], norm)[1]
        tree.steps.append(["bound"])
        return None

    def _tightened(self, tree: ProofTree, region: R, *, exactly: bool = False) -> R | None:
        """The region after bound tightening, or None if it has no interior. With `exactly`, only test that, in
        rationals.
        """
        with abandon_when(lambda: self.budget.expired):
            if flat := self.tightener.move_to(region, exactly=exactly):
                tree.steps += flat
                return None
            for tightened, steps in () if exactly else self.tightener.tightened(region):
                region = tightened
                tree.steps = tree.steps + steps
        self._count_steps(1 + sum(len(step) - 1 for step in tree.steps))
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
                stack += reversed(_split(tree, cell, min(cell.units)))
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
                if not (multipliers := self.tightener.exact.separation(first.cuts + second.cuts, hyperplane)):
                    raise Error("the function jumps although a constant was found; please report this as a bug")
                found.append(multipliers)
        return found

    def _require_time(self) -> None:
        if self.budget.expired:
            raise LimitError("the time ran out before the certificate showed the function to be defined and continuous")


def _split(tree: ProofTree, region: R, unit: int) -> list[tuple[ProofTree, R]]:
    """Split at the middle one of the breakpoints that a unit's argument can reach."""
    (knots, *_), first, last = region.pieces(region.units[unit])
    tree.steps.append(["split", unit, str(level := knots[(first + last) // 2])])
    tree.halves = ProofTree(), ProofTree()
    return list(zip(tree.halves, region.halves(unit, level), strict=True))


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
