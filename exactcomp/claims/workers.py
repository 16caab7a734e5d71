"""Running claims in other processes.

A worker that dies or hangs must cost only the claim that it was running. A process pool breaks as a whole when it
loses a worker, so the processes are kept here one by one.
"""

import gc
import multiprocessing
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, Executor, Future, as_completed
from dataclasses import replace
from multiprocessing.connection import wait
from typing import Any

import loky

from exactcomp.claims.definition import Claim
from exactcomp.claims.result import Result, Verdict
from exactcomp.claims.search import Options, run_claim
from exactcomp.claims.serialization import pack, pack_result, run_packed


def run_on_executor(claims: Sequence[Claim], options: Options, executor: Executor) -> Generator[Result, None, None]:
    """The results as they arrive from the caller's executor."""
    packed_claims, local = _packed(claims)
    futures: dict[Future[bytes], Claim] = {}
    try:
        futures.update((executor.submit(run_packed, packed, options), claim) for claim, packed in packed_claims)
        yield from (run_claim(claim, options) for claim in local)
        for future in as_completed(futures):
            yield _unpacked(futures[future], future.result)
    finally:
        for future in futures:
            future.cancel()


def run_on_cores(claims: Sequence[Claim], options: Options, jobs: int) -> Generator[Result, None, None]:
    """The results as they arrive from up to `jobs` processes."""
    # A fork starts at once and inherits the claims, but is safe only on Linux and with no other thread.
    forks = sys.platform == "linux" and threading.active_count() == 1
    packed_claims, local = ([(claim, b"") for claim in claims], []) if forks else _packed(claims)
    yield from (run_claim(claim, options) for claim in local)
    inherited = {claim.id: claim for claim in claims} if forks else None
    # Neighbouring claims share cached work, so each worker has a run of them. When that is done it helps another.
    jobs = min(jobs, len(packed_claims))
    shares = [
        deque(packed_claims[len(packed_claims) * job // jobs : len(packed_claims) * (job + 1) // jobs])
        for job in range(jobs)
    ]
    busy: dict[int, _Worker] = {}

    def advance(job: int) -> None:
        if job in busy and not (any(shares) and busy[job].process.is_alive()):
            busy.pop(job).stop()
        if any(shares):
            if job not in busy:
                busy[job] = _Worker(inherited, options)
            busy[job].start(*(shares[job].popleft() if shares[job] else max(shares, key=len).pop()))

    try:
        for job in range(jobs):
            advance(job)
        while busy:
            handles = [handle for worker in busy.values() for handle in (worker.connection, worker.process.sentinel)]
            wait(handles, min(3600, *(worker.due - time.monotonic() for worker in busy.values())))
            for job in [job for job, worker in busy.items() if worker.is_ready]:
                result = busy[job].result()
                advance(job)
                yield result
    finally:
        for worker in busy.values():
            worker.stop()


class _Worker:
    def __init__(self, inherited: dict[str, Claim] | None, options: Options) -> None:
        context: Any = loky.backend.get_context("loky") if inherited is None else multiprocessing.get_context("fork")
        self.options = options
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, self.connection, inherited, options))
        self.process.start()
        far_end.close()

    def start(self, claim: Claim, packed: bytes) -> None:
        self.claim = claim
        self.due = time.monotonic() + self.options.patience_for(claim)
        self.connection.send((claim.id, packed))

    @property
    def is_ready(self) -> bool:
        return self.connection.poll() or not self.process.is_alive() or time.monotonic() >= self.due

    def result(self) -> Result:
        if not self.connection.poll() and self.process.is_alive():
            self.stop()
            return replace(self.options.out_of_time(self.claim), seconds=self.options.patience_for(self.claim))
        try:
            reply = self.connection.recv() if self.connection.poll() else None
        except (EOFError, ConnectionError):
            reply = None
        if reply is None:
            self.process.join()
            return _failed(self.claim, f"its process ended with status {self.process.exitcode}")
        return _failed(self.claim, reply) if isinstance(reply, str) else _unpacked(self.claim, lambda: reply)

    def stop(self) -> None:
        self.process.terminate()
        self.process.join()
        self.connection.close()


def _serve(connection: Any, parents_end: Any, inherited: dict[str, Claim] | None, options: Options) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent stops its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parents_end.close()
    gc.freeze()  # the imported modules are no garbage, and scanning them again and again takes a twentieth of a run
    while True:
        try:
            id, packed = connection.recv()
        except (EOFError, ConnectionError):  # the parent is gone
            return
        try:
            reply: bytes | str = (
                run_packed(packed, options) if inherited is None else pack_result(run_claim(inherited[id], options))
            )
        except Exception as error:
            reply = f"{type(error).__name__}: {error}"
        sys.stdout.flush()
        connection.send(reply)


def _packed(claims: Sequence[Claim]) -> tuple[list[tuple[Claim, bytes]], list[Claim]]:
    """The claims that can be sent, and those that must run here, as they hold something like an open file."""
    packed_claims = []
    local = []
    for claim in claims:
        try:
            packed_claims.append((claim, pack(claim)))
        except (pickle.PicklingError, TypeError, RecursionError):
            local.append(claim)
    return packed_claims, local


def _unpacked(claim: Claim, reply: Callable[[], bytes]) -> Result:
    try:
        return pickle.loads(reply())  # type: ignore[no-any-return]
    except (Exception, CancelledError) as error:
        return _failed(claim, f"{type(error).__name__}: {error}")


def _failed(claim: Claim, cause: str) -> Result:
    return Result.of(claim, Verdict.ERROR, reason=f"the worker failed: {cause}")
