"""Waiting, within the budget, for work that has no checkpoints of its own: compiled code, or another process."""

from collections.abc import Callable, Collection
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from multiprocessing import current_process
from threading import Thread
from typing import Any, TypeVar

from exactcomp.core.budget import TICK_SECONDS, Budget, checkpoint

T = TypeVar("T")


def wait_for(futures: Collection[Future[T]], report: Callable[[int], None] = lambda _: None) -> list[T]:
    """The results, or the first error. `report` is told now and then how many are done."""
    waiting = set(futures)
    while waiting:
        checkpoint()
        report(len(futures) - len(waiting))
        done, waiting = wait(waiting, TICK_SECONDS, FIRST_EXCEPTION)
        for future in done:
            future.result()
    return [future.result() for future in futures]


def in_thread(stop: Callable[[], None], function: Callable[..., T], *arguments: Any) -> T:
    """The result of compiled code that releases the interpreter's lock, and that `stop` makes return early."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    # A daemon, since nothing can stop it while it is still being compiled.
    thread = Thread(target=run, daemon=True)
    thread.start()
    try:
        return wait_for([future])[0]
    finally:
        if not future.done():
            stop()
            thread.join(2 * TICK_SECONDS)


def in_process(function: Callable[..., T], *arguments: Any) -> T:
    """The result of a library call that nothing can interrupt, from a process that can be killed."""
    if current_process().daemon:  # a daemon may not start processes, but its own parent can kill it
        return function(*arguments)
    with Budget(jobs=2).workers() as pool:
        assert pool is not None
        return wait_for([pool.submit(function, *arguments)])[0]
