"""Branch and bound as a whole: which subproblem is searched next, for how long, and by which worker.

Open subproblems wait in a queue, the highest bound first. Each is searched depth first for a slice of work, and what is
left of it goes back. The search starts in rationals, and changes over to compiled code when `choice` says so. All
seconds here are estimated from counts of operations, so that a search on one core takes the same path each time.

Whatever may still beat the best value found lies in an open subproblem. So whenever the search stops, the optimum is
between that value and the highest open bound, and once none is open it is known.
"""

import os
import pickle
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count, starmap
from typing import NamedTuple
from uuid import uuid4

from gmpy2 import mpfr, mpq, sqrt

from exactcomp.core.budget import Budget, Exhausted, abandon_when, checkpoint, stop_thread_when
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import CircuitOnBox
from exactcomp.engines.cells.goals import VALUE, Found, Goal, Threshold
from exactcomp.engines.cells.records import Record, RecordedSearch
from exactcomp.engines.cells.subdomain import Subdomain
from exactcomp.engines.cells.subtrees import Subproblem, SubtreeSearch

# A slice is this share of the work so far, within limits. Short ones keep the order close to best first, and long ones
# save rebuilding subdomains. A worker's task may be longer, to outweigh the cost of sending it.
SLICE_SHARE = 0.25
SHORTEST_SLICE = 0.004
LONGEST_SLICE = 0.05
LONGEST_TASK = 0.25
# The most subproblems in one task, so that none waits long behind the others.
TASK_SIZE = 64
# The share of the work for heuristics that raise the lower bound, and so prune sooner; and the longest gap between
# them.
GUESSING_SHARE = 0.08
GUESSING_PERIOD = 1.0
# The share for single splits of the highest subproblems. They lower the upper bound but do not finish the search
# sooner, so they start only after so many seconds, or a tenth of the time limit. Each is charged for its overhead too.
BEST_FIRST_SHARE = 0.15
BEST_FIRST_FROM = 3.0
SLICE_OVERHEAD = 1e-4
# Past this size the queue no longer grows: each subproblem is then searched to its end before the next.
QUEUE_BYTES = 200_000_000


def search(
    circuit: CircuitOnBox,
    goals: Sequence[Goal],
    budget: Budget,
    best: Found | None = None,
    record: Record | None = None,
) -> Found:
    """The greatest of the goals over the box: bounds on it, and a point at which the lower one is reached.

    The result is at least `best`, which was found elsewhere. The `record` gets the tree of a search that is compiled
    from the start and runs on one core. If `budget.searches` is an empty list, it gets such a tree for a norm.
    """
    if budget.searches == [] and goals[0].kind != VALUE:
        record = Record()
    state = _Scheduler(circuit, goals, budget, best, record)
    with suppress(Exhausted):  # what has been searched still gives bounds
        _run(state, budget)
    if budget.searches == [] and record is not None and record.is_whole:
        budget.searches.append(RecordedSearch(circuit, goals, record))
    return state.result()


def _run(state: "_Scheduler", budget: Budget) -> None:
    """Search in the user's executor, on one core, or first on one core and then in threads or processes."""
    if budget.executor is not None:
        state.run_in(budget.executor, budget.jobs if budget.jobs > 1 else os.cpu_count() or 1)
    elif budget.jobs == 1:
        state.run_here()
    else:
        state.run_here(choice.exact_allowance(state.circuit) + LONGEST_SLICE)
        if state.is_compiled:
            # Compiled code releases the interpreter's lock, and threads start at once.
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
    """Subproblems, the highest bound first. Those past the capacity go on a stack, which is emptied first."""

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

    def extend(self, subproblems: Iterable[Subproblem]) -> None:
        for subproblem in subproblems:
            if len(self.heap) < self.capacity:
                heappush(self.heap, (-subproblem.bound, next(self.order), subproblem))
            else:
                self.overflow.append(subproblem)

    def pop(self) -> Subproblem:
        return self.overflow.pop() if self.overflow else heappop(self.heap)[2]

    def highest(self) -> list[Subproblem]:
        """Some subproblems, one of which has the highest bound."""
        return [*(entry[2] for entry in self.heap[:1]), *self.overflow]


class _Scheduler:
    """The open subproblems: those in the queue, and those that workers are `running`."""

    def __init__(
        self, circuit: CircuitOnBox, goals: Sequence[Goal], budget: Budget, best: Found | None, record: Record | None
    ) -> None:
        self.circuit = circuit
        self.goals = goals
        self.budget = budget
        self.searcher = SubtreeSearch(circuit)
        self.exact_until = 0.0 if record is not None and record.is_required else choice.exact_allowance(circuit)
        if isinstance(best, Threshold) and not (record and record.is_required):
            self.exact_until = choice.decision_allowance(circuit)
        self.searcher.best = best
        if budget.jobs == 1 and budget.executor is None and not self.exact_until:
            self.searcher.record = record
        self.next_guess = 0.0
        self.best_first_seconds = 0.0
        self.queue = _Queue(QUEUE_BYTES // (1000 + 28 * len(circuit.units)))
        self.running: dict[Future[_TaskResult], list[Subproblem]] = {}
        # To guess is to try points for a better lower bound. Against a threshold the first bounds often prune every
        # goal, so guessing waits until one is left open.
        defers_guess = isinstance(best, Threshold) and len(goals) > 1
        self.guessed_goals = [] if defers_guess else goals
        for place, goal in enumerate(goals):  # whatever the budget, each goal gets a finite bound
            self._prepare()
            self.queue.extend(self.searcher.search(self._root(goal, float("inf")), 0))
            if self.queue and not self.guessed_goals:
                self.guessed_goals = goals[place:]
        if defers_guess:
            self.guessed_goals = list(dict.fromkeys(entry[2].goal for entry in self.queue.heap))

    def _root(self, goal: Goal, bound: mpq | float) -> Subproblem:
        return Subproblem.of(Subdomain(self.circuit), goal, bound)._replace(origin=-1 - goal.outputs[0])

    @property
    def is_over(self) -> bool:
        # With a time limit, time is what the user chose to limit, unless max_pieces subproblems are waiting.
        spent = self.searcher.nodes if self.budget.time_limit is None else len(self.queue)
        is_beaten = self.searcher.can_prune(float("inf"))
        return is_beaten or not (self.queue or self.running) or self.budget.expired or spent >= self.budget.max_pieces

    @property
    def is_compiled(self) -> bool:
        return type(self.searcher) is not SubtreeSearch

    def result(self) -> Found:
        best = self.searcher.best
        assert best is not None
        subproblems = [*self.queue.highest(), *(subproblem for batch in self.running.values() for subproblem in batch)]
        upper = max([best.upper, *(subproblem.bound for subproblem in subproblems)])
        if isinstance(best, Threshold) and not all(
            self.searcher.can_prune(subproblem.bound) for subproblem in subproblems
        ):
            upper = float("inf")  # even a bound equal to the threshold may leave the question open
        return best._replace(upper=upper if upper == float("inf") else mpq(upper))

    def run_here(self, until: float = float("inf")) -> None:
        while not self.is_over and self.searcher.seconds < until:
            self._slice(min(max(SHORTEST_SLICE, SLICE_SHARE * self.searcher.seconds), LONGEST_SLICE))
            self._split_highest()
            self._report()

    def _slice(self, length: float) -> None:
        left = []
        try:
            with abandon_when(lambda: self.budget.expired):
                self._prepare()
                if not self.searcher.can_prune((subproblem := self.queue.pop()).bound):
                    left = [subproblem]
                    left = self.searcher.search(subproblem, self.searcher.seconds + length)
        finally:
            self.queue.extend(left)

    def _split_highest(self) -> None:
        """Lower the upper bound by splitting the highest subproblems once each. A slice splits just one of them."""
        start = min(BEST_FIRST_FROM, (self.budget.time_limit or float("inf")) / 10)
        due = BEST_FIRST_SHARE * (self.searcher.seconds - start)
        while (
            self.is_compiled
            and self.best_first_seconds < due
            and self.queue.has_room
            and self.queue
            and not self.is_over
        ):
            before = self.searcher.seconds
            self._slice(0)
            self.best_first_seconds += self.searcher.seconds - before + SLICE_OVERHEAD

    def run_in(self, executor: Executor, workers: int) -> None:
        job = None if self.is_over else _Job(uuid4().hex, pickle.dumps(self.circuit))
        try:
            while job and not self.is_over:
                with abandon_when(lambda: self.budget.expired):
                    self._prepare()
                while self.queue and len(self.running) < workers:
                    self._submit(executor, job, workers - len(self.running))
                for future in wait(self.running, 0.1, FIRST_COMPLETED).done:
                    best, subproblems, nodes, seconds = future.result()
                    del self.running[future]
                    self.searcher.offer(best)
                    self.searcher.nodes += nodes
                    self.searcher.seconds += seconds
                    self.queue.extend(subproblems)
                self._split_highest()
                self._report()
        finally:
            for future in self.running:
                future.cancel()

    def _submit(self, executor: Executor, job: "_Job", idle: int) -> None:
        popped = [self.queue.pop() for _ in range(min(TASK_SIZE, -(-len(self.queue) // (2 * idle))))]
        if batch := [subproblem for subproblem in popped if not self.searcher.can_prune(subproblem.bound)]:
            seconds = min(max(SHORTEST_SLICE, SLICE_SHARE * self.searcher.seconds), LONGEST_TASK)
            self.running[executor.submit(_work, job, self.is_compiled, batch, self.searcher.best, seconds)] = batch

    def _prepare(self) -> None:
        """Change over to compiled code when that is due, and give the heuristics their share of the work."""
        before = self.searcher
        if before.seconds >= self.exact_until:
            self.exact_until = float("inf")
            self.searcher = choice.compiled_search(self.circuit, self.goals[0]) or before
            self.searcher.best = before.best
            self.searcher.record = before.record
            self.searcher.nodes = before.nodes
            self.searcher.seconds = before.seconds
            if self.searcher is not before:
                # Compiled code soon catches up, and chooses better splits than those that have been made.
                left = [self.queue.pop() for _ in range(len(self.queue))]
                highest = {each.goal: each.bound for each in sorted(left, key=lambda each: each.bound)}
                self.queue.extend(starmap(self._root, highest.items()))
        if self.guessed_goals and (before.seconds >= self.next_guess or self.searcher is not before):
            seconds = min(max(SHORTEST_SLICE, before.seconds), GUESSING_PERIOD)
            self.searcher.guess(self.guessed_goals, GUESSING_SHARE * seconds)
            self.next_guess = before.seconds + seconds

    def _report(self) -> None:
        checkpoint()
        if self.searcher.seconds > LONGEST_SLICE:
            upper, lower, _ = self.result()
            low, high = (sqrt(end) if self.goals[0].kind == "2" else mpfr(end) for end in (lower, upper))
            self.budget.report(f"between {low:.7g} and {high:.7g} after {self.searcher.nodes:,} regions")


class _Job(NamedTuple):
    """A pickled circuit, and a name by which a worker knows that it has unpacked it before."""

    name: str
    circuit: bytes


class _TaskResult(NamedTuple):
    best: Found | None
    subproblems: list[Subproblem]
    nodes: int
    seconds: float


_worker_state = threading.local()


def _work(job: _Job, compiled: bool, subproblems: list[Subproblem], best: Found | None, seconds: float) -> _TaskResult:
    """One task: search the subproblems in turn for about that long. A worker unpacks the circuit once."""
    if getattr(_worker_state, "key", None) != (job.name, compiled):
        circuit = pickle.loads(job.circuit)
        _worker_state.searcher = (
            choice.compiled_search(circuit, subproblems[0].goal) if compiled else None
        ) or SubtreeSearch(circuit)
        _worker_state.key = job.name, compiled
    searcher: SubtreeSearch = _worker_state.searcher
    searcher.best = best
    searcher.nodes = 0
    searcher.seconds = 0.0
    left = []
    for subproblem in subproblems:
        left += searcher.search(subproblem, seconds) if searcher.seconds < seconds else [subproblem]
    return _TaskResult(searcher.best, left, searcher.nodes, searcher.seconds)
