"""The search as a whole: slices of work on the regions with the highest bounds, here or in an executor."""

import os
import pickle
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple
from uuid import uuid4

from gmpy2 import mpfr, mpq, sqrt

from exactcomp.core.budget import Budget, Exhausted, abandon_when, checkpoint, stop_thread_when
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import Found, Goal
from exactcomp.engines.cells.subdomain import Subdomain
from exactcomp.engines.cells.subtrees import Subproblem, SubtreeSearch

SHORTEST_SLICE = 0.004
LONGEST_SLICE = 0.05
LONGEST_TASK = 0.25
GUESSING_SHARE = 0.08
SHARPENING_SHARE = 0.15
SHARPENING_FROM = 3.0
SLICE_OVERHEAD = 1e-4
# Past this size the queue stops growing: each region is then searched to its end before the next.
QUEUE_BYTES = 200_000_000


def search(circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget, best: Found | None = None) -> Found:
    """The greatest of the goals over the box: bounds on it, and a point at which the lower one is reached.

    The result is at least `best`, which was found elsewhere.
    """
    state = _BestFirstSearch(circuit, goals, budget, best)
    with suppress(Exhausted):  # what has been searched still gives bounds
        _run(state, budget)
    return state.result()


def _run(state: "_BestFirstSearch", budget: Budget) -> None:
    if budget.executor is not None:
        state.run_in(budget.executor, budget.jobs if budget.jobs > 1 else os.cpu_count() or 1)
    elif budget.jobs == 1:
        state.run_here()
    else:
        state.run_here(choice.search_allowance(state.circuit, state.goals[0]) + LONGEST_SLICE)
        if state.is_compiled:
            # The compiled walk releases the interpreter's lock, and threads start at once.
            over = threading.Event()
            with ThreadPoolExecutor(budget.jobs, initializer=stop_thread_when, initargs=(over.is_set,)) as threads:
                try:
                    state.run_in(threads, budget.jobs)
                finally:
                    over.set()
        elif not state.is_over:
            with budget.workers() as processes:
                assert processes is not None
                state.run_in(processes, budget.jobs)


class _Queue:
    """Regions, the highest bound first."""

    def __init__(self, capacity: int) -> None:
        self.heap: list[tuple[mpq | float, int, Subproblem]] = []
        self.overflow: list[Subproblem] = []
        self.capacity = capacity
        self.order = count(0, -1)

    def __len__(self) -> int:
        return len(self.heap) + len(self.overflow)

    @property
    def has_room(self) -> bool:
        return 2 * len(self.heap) < self.capacity

    def extend(self, regions: Iterable[Subproblem]) -> None:
        for region in regions:
            if len(self.heap) < self.capacity:
                heappush(self.heap, (-region.bound, next(self.order), region))
            else:
                self.overflow.append(region)

    def pop(self) -> Subproblem:
        return self.overflow.pop() if self.overflow else heappop(self.heap)[2]

    def highest(self) -> list[Subproblem]:
        """Some regions, one of which has the highest bound."""
        return [*(entry[2] for entry in self.heap[:1]), *self.overflow]


class _BestFirstSearch:
    def __init__(self, circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget, best: Found | None) -> None:
        self.circuit = circuit
        self.goals = goals
        self.budget = budget
        self.explorer = SubtreeSearch(circuit)
        self.exact_until = choice.search_allowance(circuit, goals[0])
        self.explorer.best = best
        self.next_guess = 0.0
        self.sharpened = 0.0
        self.queue = _Queue(QUEUE_BYTES // (1000 + 12 * len(circuit.units)))
        self.running: dict[Future[_Outcome], list[Subproblem]] = {}
        root = Subproblem.of(Subdomain(circuit), goals[0])
        for goal in goals:  # whatever the budget, each goal gets a finite bound
            self._prepare()
            self.queue.extend(self.explorer.search(root._replace(goal=goal), 0))

    @property
    def is_over(self) -> bool:
        # With a time limit, time is what the user chose to limit, unless max_pieces regions are waiting.
        spent = self.explorer.nodes if self.budget.time_limit is None else len(self.queue)
        return not (self.queue or self.running) or self.budget.expired or spent >= self.budget.max_pieces

    @property
    def is_compiled(self) -> bool:
        return type(self.explorer) is not SubtreeSearch

    def result(self) -> Found:
        best = self.explorer.best
        assert best is not None
        regions = [*self.queue.highest(), *(region for batch in self.running.values() for region in batch)]
        upper = max([best.upper, *(region.bound for region in regions)])
        return best._replace(upper=upper if upper == float("inf") else mpq(upper))

    def run_here(self, until: float = float("inf")) -> None:
        while not self.is_over and self.explorer.seconds < until:
            self._slice(min(max(SHORTEST_SLICE, self.explorer.seconds / 4), LONGEST_SLICE))
            self._sharpen()
            self._report()

    def _slice(self, length: float) -> None:
        if not self.explorer.can_prune((region := self.queue.pop()).bound):
            left = [region]
            try:
                with abandon_when(lambda: self.budget.expired):
                    self._prepare()
                    left = self.explorer.search(region, self.explorer.seconds + length)
            finally:
                self.queue.extend(left)

    def _sharpen(self) -> None:
        """Only splitting the highest regions lowers the upper bound, and a long slice does that just once."""
        start = min(SHARPENING_FROM, (self.budget.time_limit or float("inf")) / 10)
        due = SHARPENING_SHARE * (self.explorer.seconds - start)
        while self.is_compiled and self.sharpened < due and self.queue.has_room and self.queue and not self.is_over:
            before = self.explorer.seconds
            self._slice(0)
            self.sharpened += self.explorer.seconds - before + SLICE_OVERHEAD

    def run_in(self, executor: Executor, workers: int) -> None:
        job = None if self.is_over else _Job(uuid4().hex, pickle.dumps(self.circuit))
        try:
            while job and not self.is_over:
                with abandon_when(lambda: self.budget.expired):
                    self._prepare()
                while self.queue and len(self.running) < workers:
                    self._submit(executor, job, workers - len(self.running))
                for future in wait(self.running, 0.1, FIRST_COMPLETED).done:
                    best, regions, nodes, seconds = future.result()
                    del self.running[future]
                    self.explorer.offer(best)
                    self.explorer.nodes += nodes
                    self.explorer.seconds += seconds
                    self.queue.extend(regions)
                self._sharpen()
                self._report()
        finally:
            for future in self.running:
                future.cancel()

    def _submit(self, executor: Executor, job: "_Job", idle: int) -> None:
        popped = [self.queue.pop() for _ in range(min(64, -(-len(self.queue) // (2 * idle))))]
        if batch := [region for region in popped if not self.explorer.can_prune(region.bound)]:
            seconds = min(max(SHORTEST_SLICE, self.explorer.seconds / 4), LONGEST_TASK)
            self.running[executor.submit(_work, job, self.is_compiled, batch, self.explorer.best, seconds)] = batch

    def _prepare(self) -> None:
        """Change over to the compiled walk when that is due, and spend a share of the time on guessing."""
        before = self.explorer
        if before.seconds >= self.exact_until:
            self.exact_until = float("inf")
            self.explorer = choice.compiled_explorer(self.circuit, self.goals[0]) or before
            self.explorer.best = before.best
            self.explorer.nodes = before.nodes
            self.explorer.seconds = before.seconds
        if before.seconds >= self.next_guess or self.explorer is not before:
            seconds = min(max(SHORTEST_SLICE, before.seconds), 1.0)
            self.explorer.guess(self.goals, GUESSING_SHARE * seconds)
            self.next_guess = before.seconds + seconds

    def _report(self) -> None:
        checkpoint()
        if self.explorer.seconds > LONGEST_SLICE:
            upper, lower, _ = self.result()
            low, high = (sqrt(end) if self.goals[0].kind == "2" else mpfr(end) for end in (lower, upper))
            self.budget.report(f"between {low:.7g} and {high:.7g} after {self.explorer.nodes:,} regions")


class _Job(NamedTuple):
    name: str
    circuit: bytes


class _Outcome(NamedTuple):
    best: Found | None
    regions: list[Subproblem]
    nodes: int
    seconds: float


_last = threading.local()


def _work(job: _Job, compiled: bool, regions: list[Subproblem], best: Found | None, seconds: float) -> _Outcome:
    """One task: search the regions in turn for about that long. A worker unpacks the circuit once."""
    if getattr(_last, "key", None) != (job.name, compiled):
        circuit = pickle.loads(job.circuit)
        _last.explorer = (choice.compiled_explorer(circuit, regions[0].goal) if compiled else None) or SubtreeSearch(
            circuit
        )
        _last.key = job.name, compiled
    explorer: SubtreeSearch = _last.explorer
    explorer.best = best
    explorer.nodes = 0
    explorer.seconds = 0.0
    left = []
    for region in regions:
        left += explorer.search(region, seconds) if explorer.seconds < seconds else [region]
    return _Outcome(explorer.best, left, explorer.nodes, explorer.seconds)
