"""Splitting the box until the checker can bound each region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import combinations, count
from typing import NamedTuple

from gmpy2 import mpq

from exactcomp.certificates.function import Function
from exactcomp.certificates.gluing import misfit
from exactcomp.certificates.jacobian import Gradient, is_within
from exactcomp.certificates.network import Network
from exactcomp.certificates.region import Multipliers, R, Region
from exactcomp.core.budget import Budget, abandon_when
from exactcomp.core.errors import Error, LimitError
from exactcomp.engines.cells.goals import norm_of
from exactcomp.engines.cells.proving.narrowing import Narrower, Step, splittable

MAX_STEPS = 1_000_000
# The steepest region goes first, so that an early end leaves a good bound. When this many are waiting, or with a time
# limit as many as hold this many numbers, the rest go depth first.
WAITING = 100
WAITING_NUMBERS = 5_000_000


@dataclass
class Tree:
    """The steps for a region and, if the last is a split, those for its halves."""

    steps: list[Step] = field(default_factory=list)
    halves: Sequence["Tree"] = ()

    def flattened(self) -> Iterator[Step]:
        stack = [self]
        while stack:
            tree = stack.pop()
            yield from tree.steps
            stack += reversed(tree.halves)


@dataclass
class Block:
    """Some rows and columns of the Jacobian. The `bound` rises to that of any region that cannot be kept below it."""

    network: Network
    outputs: Sequence[int]
    inputs: Sequence[int]
    bound: mpq
    tree: Tree = field(default_factory=Tree)

    def gradients(self, region: Network) -> list[Gradient]:
        return [Gradient(region, output, self.inputs) for output in self.outputs]


class _Open(NamedTuple):
    block: Block
    tree: Tree
    region: Network
    unit: int


class Prover:
    """Writes the proofs about one function, within one budget."""

    def __init__(self, function: Function, budget: Budget) -> None:
        self.function = function
        self.budget = budget
        self.narrower = Narrower(function, budget)
        self.written = 0

    def _spend(self, steps: int) -> None:
        self.written += steps
        if self.written > (limit := min(MAX_STEPS, self.budget.max_pieces)):
            hint = "; a time limit gives a weaker one" if self.function.is_continuous else ""
            raise LimitError(f"the certificate would have more than {limit:,} steps{hint}")
        self.budget.report(f"writing the certificate: {self.written:,} steps")

    def bound(self, blocks: Sequence[Block], norm: str) -> None:
        """Grow the tree of each block."""
        heap: list[tuple[mpq, int, _Open]] = []
        stack: list[_Open] = []
        numbers = 100 + sum(len(unit.argument) for unit in self.function.units.values())
        capacity = WAITING if self.budget.time_limit is None else WAITING_NUMBERS // numbers
        order = count()

        def visit(block: Block, tree: Tree, region: Network) -> None:
            if found := self._visit(block, tree, region, norm):
                region, gradients = found
                task = _Open(block, tree, region, _loosest(region, gradients))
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

    def _visit(self, block: Block, tree: Tree, region: Network, norm: str) -> tuple[Network, list[Gradient]] | None:
        """Close a region if that takes no split; else return it with all that could be learnt."""
        if region.cuts or not is_within(block.gradients(region), norm, block.bound):
            if not (narrowed := self._narrowed(tree, region)):
                return None
            gradients = block.gradients(narrowed)
            if not is_within(gradients, norm, block.bound):
                if any(low < high for gradient in gradients for low, high in gradient.ends):
                    return narrowed, gradients
                if not self._narrowed(tree, narrowed, exactly=True):
                    return None
                block.bound = norm_of([[mpq(x, region.scale) for x, _ in line.ends] for line in gradients], norm)[1]
        tree.steps.append(["bound"])
        return None

    def _narrowed(self, tree: Tree, region: R, *, exactly: bool = False) -> R | None:
        """Add what can be learnt in the time left; None if the region is flat. With `exactly`, only test that."""
        with abandon_when(lambda: self.budget.expired):
            if flat := self.narrower.flatness(region, exactly=exactly):
                tree.steps += flat
                return None
            for narrowed, steps in () if exactly else self.narrower.narrowed(region):
                region = narrowed
                tree.steps = tree.steps + steps
        self._spend(1 + sum(len(step) - 1 for step in tree.steps))
        return region

    def cells(self) -> tuple[list[Step], list[Region]]:
        """Steps that divide the box into cells, and those cells."""
        root = Tree()
        cells = []
        stack = [(root, Region(self.function, self.function.units, self.function.outputs))]
        while stack:
            tree, region = stack.pop()
            if (cell := self._narrowed(tree, region)) and cell.units:
                self._require_time()
                stack += reversed(_split(tree, cell, min(cell.units)))
            elif cell:
                tree.steps.append(["bound"])
                cells.append(cell)
                self._spend(len(cells))  # the checker compares it with each other one
        return list(root.flattened()), cells

    def separations(self, cells: Sequence[Region]) -> list[Multipliers]:
        """For each two cells that do not fit on their wall, multipliers that show that they share no facet."""
        found = []
        for first, second in combinations(cells, 2):
            self._require_time()
            if wall := misfit(first, second):
                if not (multipliers := self.narrower.exact.separation(first.cuts + second.cuts, wall)):
                    raise Error("the function jumps although a constant was found; please report this as a bug")
                found.append(multipliers)
        return found

    def _require_time(self) -> None:
        if self.budget.expired:
            raise LimitError("the time ran out before the certificate showed the function to be defined and continuous")


def _split(tree: Tree, region: R, unit: int) -> list[tuple[Tree, R]]:
    (knots, *_), first, last = region.pieces(region.units[unit])
    tree.steps.append(["split", unit, str(level := knots[(first + last) // 2])])
    tree.halves = Tree(), Tree()
    return list(zip(tree.halves, region.halves(unit, level), strict=True))


def _estimate(gradients: Sequence[Gradient], norm: str) -> mpq:
    """A bound that the checker accepts with little effort."""
    scale = gradients[0].network.scale
    sizes = [[mpq(max(-low, high), scale) for low, high in gradient.ends] for gradient in gradients]
    if norm == "2":
        return sum(size * size for line in sizes for size in line)
    bound = norm_of(sizes, norm)[1]
    return min(bound, gradients[0].sum_bound(0) / scale) if norm == "inf" else bound


def _loosest(region: Network, gradients: Sequence[Gradient]) -> int:
    """Of the units that can be split, the one whose choice of slopes widens the gradients most."""

    def looseness(number: int) -> mpq:
        least, greatest = region.fit(number).slopes
        row = region.units[number].argument
        adjoint = sum(max(-gradient.lows[number], gradient.highs[number]) for gradient in gradients)
        return (greatest - least) * adjoint * sum([abs(row.get(key, 0)) for key in gradients[0].inputs])

    return max(splittable(region), key=looseness)
