"""Stopping a checker that overruns its time, in whichever thread it runs."""

import ctypes
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

REPEAT_SECONDS = 1.0


class OutOfTime(BaseException):
    """Not an `Exception`, so that neither a checker nor Hypothesis takes it for a failure."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` in the block once the time is up, and again and again if the block swallows it."""
    thread = threading.get_ident()
    done = threading.Event()
    lock = threading.Lock()
    # Only a signal ends a sleep or a long operation on ints, and only the main thread gets signals.
    by_signal = threading.current_thread() is threading.main_thread() and hasattr(signal, "setitimer")

    def on_signal(*_: object) -> None:
        if not done.is_set():
            raise OutOfTime

    def watch() -> None:
        wait = min(seconds, threading.TIMEOUT_MAX)
        while not done.wait(wait):
            with lock:
                if not done.is_set():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(OutOfTime))
            wait = REPEAT_SECONDS

    if by_signal:
        handler = signal.signal(signal.SIGALRM, on_signal)
        timer = signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8), REPEAT_SECONDS)
    else:
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        with lock:
            done.set()
        if by_signal:
            signal.setitimer(signal.ITIMER_REAL, *timer)
            signal.signal(signal.SIGALRM, handler)
