"""Claims and results as bytes, so that a worker needs exactcomp but not the user's files."""

import functools
import io
import marshal
import pickle
import site
import sys
import sysconfig
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from exactcomp.claims.definition import Claim
from exactcomp.claims.result import Result
from exactcomp.claims.search import Options, run_claim
from exactcomp.claims.source import file_text, own_functions, receive
from exactcomp.core.errors import quote

_CACHED_FUNCTION: Any = type(functools.cache(abs))
_registry_lock = threading.Lock()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # A cached function pickles as its name, which a worker without the user's file cannot look up.
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ in self.own_names:
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name, by which the source is found
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def pack(claim: Claim) -> bytes:
    """A claim with the code and data that it uses from the user's own modules. An installed claim goes by its id."""
    if claim.paper:
        return pickle.dumps((claim.id, {}))
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    modules = _own_modules(claim)
    pickler.own_names = {"__main__", *(module.__name__ for module in modules)}
    with _registry_lock:
        added = [module for module in modules if module.__name__ not in cloudpickle.list_registry_pickle_by_value()]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickler.dump((claim, _sources(claim)))
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


def _sources(claim: Claim) -> dict[str, str]:
    """The files from which the text of the claim's hypotheses is read."""
    files = {function.__code__.co_filename for function in own_functions(claim)}
    files |= {module.__file__ for module in _own_modules(claim) if module.__file__}
    return {file: file_text(file) for file in files}


def _own_modules(claim: Claim) -> list[ModuleType]:
    """The checker's module and those that were imported from its folder, unless that holds installed packages."""
    home = sys.modules.get(getattr(claim.checker, "__module__", ""))
    folder = Path(claim.file).parent if claim.file else _import_folder(home)
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    if folder is None or str(folder) in installed:
        return []
    others = (module for name, module in list(sys.modules.items()) if name.partition(".")[0] != "exactcomp")
    return [module for module in dict.fromkeys(others) if _import_folder(module) == folder]


def _import_folder(module: Any) -> Path | None:
    """The folder on the path from which a Python source module was imported."""
    names = vars(module) if isinstance(module, ModuleType) else {}
    file = names.get("__file__")
    if not isinstance(file, str) or not file.endswith(".py") or sys.modules.get(names["__name__"]) is not module:
        return None
    return _ancestor(file, names["__name__"].count(".") + ("__path__" in names))


@functools.cache
def _ancestor(file: str, levels: int) -> Path | None:
    return next(iter(Path(file).parents[levels:]), None)


def run_packed(packed: bytes, options: Options) -> bytes:
    """What a worker does: run a packed claim and pack its result."""
    from exactcomp.claims.discovery import find

    loaded, sources = pickle.loads(packed)
    receive(sources)
    claim = find(loaded) if isinstance(loaded, str) else loaded
    if threading.current_thread() is threading.main_thread():
        return pack_result(run_claim(claim, options))
    # Nothing can interrupt a blocked thread, so the claim gets one of its own that can be left behind.
    future: Future[Result] = Future()
    with warnings.catch_warnings():
        # Dask's own threads draw random numbers, which Hypothesis takes for a strategy's doing.
        warnings.filterwarnings("ignore", "Do not use the `random` module inside strategies")
        threading.Thread(target=lambda: future.set_result(run_claim(claim, options)), daemon=True).start()
        try:
            return pack_result(future.result(options.patience_for(claim)))
        except TimeoutError:
            return pack_result(options.out_of_time(claim))


def pack_result(result: Result) -> bytes:
    """A result as bytes; an argument that cannot be pickled goes as its description."""
    mutants = result.mutants and tuple(map(_portable, result.mutants))
    return bytes(cloudpickle.dumps(replace(_portable(result), mutants=mutants)))


def _portable(result: Result) -> Result:
    witness, tightest = (
        found and {name: _portable_value(value) for name, value in found.items()}
        for found in (result.witness, result.tightest)
    )
    return replace(result, witness=witness, tightest=tightest)


def _portable_value(value: Any) -> Any:
    try:
        pickle.loads(cloudpickle.dumps(value))
    except Exception:  # a class's own code runs both ways, and some values can be written but not read
        return quote(value)
    return value
