"""The decorators that compile this package's functions with Numba, and the cache of the result on disk."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar, cast
from zlib import crc32

import numba
from numba.core import event
from numba.extending import register_jitable

from exactcomp.core.budget import CLOCK
from exactcomp.engines.cells.compiled.arrays import Derivatives, Log, Net, SearchPath, Simplex
from exactcomp.engines.cells.compiled.borrowing import borrow_arrays_of

Kernel = TypeVar("Kernel", bound=Callable[..., object])

# Sums may be reordered and fused, which the error bounds allow for. Infinities and NaNs keep their meaning.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
CHECKSUM = crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

borrow_arrays_of(Net, Simplex, SearchPath, Derivatives, Log)


def inner(function: Kernel) -> Kernel:
    """Let compiled code call a function. It is inlined, as a call would copy every array's shape and strides."""
    return cast(Kernel, register_jitable(forceinline=True, **OPTIONS)(function))


def entry(function: Kernel) -> Kernel:
    """Compile a function that Python calls, and keep the result on disk."""
    # Numba names a cache file after its function, and misses changes to the functions in other files that it calls.
    function.__qualname__ += f"_{CHECKSUM:08x}"
    try:
        return cast(Kernel, numba.njit(cache=True, **OPTIONS)(function))
    except RuntimeError:  # Numba finds no folder to write to, and so each process compiles
        return cast(Kernel, numba.njit(**OPTIONS)(function))


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """Announces the compilation of this package's functions, and keeps it out of every time limit."""

    def on_start(self, compilation: event.Event) -> None:
        if _is_ours(compilation):
            _announce()
            CLOCK.stop()

    def on_end(self, compilation: event.Event) -> None:
        if _is_ours(compilation):
            CLOCK.resume()


def _is_ours(compilation: event.Event) -> bool:
    return str(compilation.data["dispatcher"].py_func.__module__).startswith("exactcomp.")


@cache
def _announce() -> None:
    logging.getLogger("exactcomp").warning("exactcomp is compiling a search, which takes about 15 s, this time only")


event.register("numba:compile", _CompilationListener())
