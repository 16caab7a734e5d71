"""How the functions of this package are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from exactcomp.core.budget import CLOCK

Function = TypeVar("Function", bound=Callable[..., object])

# Nothing here allocates, so reference counting is off. Sums may be reordered: see `arrays` for the error bounds.
OPTIONS = {"_nrt": False, "nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
CHECKSUM = crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


class _PackageCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache would miss a change to a function in another file."""

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), CHECKSUM

    def load_overload(self, *arguments: Any) -> Any:
        # The public method would first import all that compiling needs, SciPy included, and loading needs none of it.
        return self._load_overload(*arguments)


class _Compiling(event.Listener):  # type: ignore[misc]
    """Announces the compilation of this package's functions, and keeps it out of every time limit."""

    def on_start(self, happening: event.Event) -> None:
        if _is_ours(happening):
            _announce()
            CLOCK.stop()

    def on_end(self, happening: event.Event) -> None:
        if _is_ours(happening):
            CLOCK.resume()


def _is_ours(happening: event.Event) -> bool:
    return str(happening.data["dispatcher"].py_func.__module__).startswith("exactcomp.")


event.register("numba:compile", _Compiling())


@cache
def _announce() -> None:
    logging.getLogger("exactcomp").warning("exactcomp is compiling a search, which takes about 15 s, this time only")


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    compiled = numba.njit(no_cfunc_wrapper=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # Numba finds no folder to write to, and so each process compiles
        compiled._cache = _PackageCache(function)
    return cast(Function, compiled)
