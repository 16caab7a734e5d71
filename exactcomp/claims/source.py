"""What a checker's source says: the text of a call, and the user's functions that it can reach."""

import ast
import dis
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Self

_LIBRARIES = {"exactcomp", "sympy", "hypothesis", "mpmath", "numpy", "scipy", "networkx", "torch", "z3"}
_kept: dict[str, str] = {}


@dataclass(frozen=True)
class Place:
    """One instruction of a function."""

    code: CodeType
    file: str
    offset: int

    @classmethod
    def of(cls, frame: FrameType) -> Self:
        """Where a frame is now."""
        return cls(frame.f_code, frame.f_code.co_filename, frame.f_lasti)

    @property
    def position(self) -> tuple[int | None, ...]:
        """The first and last line, and the first and last column."""
        return next(islice(self.code.co_positions(), self.offset // 2, None))

    @property
    def operation(self) -> str:
        """The name of the instruction."""
        return next(name for offset, name in reversed(_operations(self.code)) if offset <= self.offset)

    @property
    def next_operation(self) -> str:
        """The name of the instruction after it."""
        return next((name for offset, name in _operations(self.code) if offset > self.offset), "")

    @property
    def callee(self) -> str:
        """The source of the function that is called here; nothing if there is none."""
        return ast.unparse(call.func) if (call := self.call) else ""

    @property
    def call(self) -> ast.Call | None:
        """The call that is made here, if it is one and the source can be read."""
        line, last_line, _, last_column = self.position
        calls = _calls(file_text(self.file)).get((last_line, last_column), [])
        return next((call for call in calls if call.lineno <= (line or 0)), None)

    @property
    def condition(self) -> str:
        """The source of the first argument of the call."""
        return f"the condition in {self}" if self.call is None else _first_argument(self.call)

    def __str__(self) -> str:
        return f"line {self.position[0]} of {Path(self.file).name}"


@lru_cache(256)
def _operations(code: CodeType) -> list[tuple[int, str]]:
    return [(instruction.offset, instruction.opname) for instruction in dis.get_instructions(code)]


def file_text(file: str) -> str:
    """The source in a file or a notebook cell; nothing if it cannot be read."""
    return _kept.get(file) or _read(file)


def _read(file: str) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


def keep_source(checker: Callable[..., Any]) -> None:
    """Keep the file of a checker as it is now, as it may be edited or removed before the claim runs."""
    if isinstance(checker, FunctionType):
        _kept[checker.__code__.co_filename] = _read(checker.__code__.co_filename)


def receive(sources: Mapping[str, str]) -> None:
    """Keep sources that came with a claim, as a worker may not have the files."""
    _kept.update(sources)


@lru_cache(256)
def _calls(source: str) -> dict[tuple[int | None, int | None], list[ast.Call]]:
    """The calls by where they end."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the file has changed since it was run
        return {}
    calls: dict[tuple[int | None, int | None], list[ast.Call]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            calls.setdefault((node.end_lineno, node.end_col_offset), []).append(node)
    return calls


def _first_argument(call: ast.Call) -> str:
    return ast.unparse([*call.args, *(keyword.value for keyword in call.keywords), call][0])


def is_library(module: str) -> bool:
    """Whether a module is part of Python or of a library, and so none of the user's code."""
    package = module.partition(".")[0]
    return package in _LIBRARIES or package in sys.stdlib_module_names


def own_functions(checker: Callable[..., Any]) -> list[FunctionType]:
    """The checker and the user's functions that it names, directly or not."""
    found: dict[FunctionType, None] = {}
    pending: list[Any] = [checker]
    while pending:
        value = pending.pop()
        if isinstance(value, partial):
            pending += [value.func, *value.args, *value.keywords.values()]
        elif isinstance(value, FunctionType):
            if value not in found and not is_library(value.__module__ or ""):
                found[value] = None
                pending += named_values(value)
        elif callable(value) and not isinstance(value, type):  # a claim, or a cached function
            attributes = getattr(value, "__dict__", {})
            pending += [attributes[name] for name in ("checker", "__wrapped__") if name in attributes]
    return list(found)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def names_used(checker: Callable[..., Any]) -> set[str]:
    """The global names and attributes in all of a checker's `own_functions`."""
    return {name for function in own_functions(checker) for name in _names_in(function)}


def _names_in(function: FunctionType) -> list[str]:
    """The global names and attributes that a function uses."""
    return [name for code in _codes(function.__code__) for name in code.co_names]


def integers_in(function: FunctionType) -> Iterator[int]:
    """The integers that are written in a function, unless they are too large to try as an exponent."""
    for constant in (constant for code in _codes(function.__code__) for constant in code.co_consts):
        entries = constant if isinstance(constant, tuple | frozenset) else [constant]
        yield from (entry for entry in entries if type(entry) is int and abs(entry) <= 10**6)


def named_values(function: FunctionType) -> list[Any]:
    """The globals, attributes of modules, enclosed variables and defaults that a function can use."""
    names = _names_in(function)
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += _enclosed(function).values()
    modules = [vars(value) for value in values if isinstance(value, ModuleType)]
    values += [module[name] for module in modules for name in names if name in module]
    return [*values, *(function.__defaults__ or ())]


def _enclosed(function: FunctionType) -> dict[str, Any]:
    try:
        return dict(inspect.getclosurevars(function).nonlocals)
    except ValueError:  # an enclosed variable has no value yet
        return {}


def hypothesis_assumptions(function: FunctionType) -> Iterator[str]:
    """The source of the first argument of each call that a function makes to `hypothesis.assume`."""
    if not any(map(_is_hypothesis_assume, named_values(function))):
        return
    code = function.__code__
    lines = {line for inner in _codes(code) for _, _, line in inner.co_lines()}
    scope = {**function.__globals__, **_enclosed(function)}
    for _, calls in sorted(_calls(file_text(code.co_filename)).items()):
        for call in calls:
            if call.lineno in lines and _is_hypothesis_assume(_resolved(call.func, scope)):
                yield _first_argument(call)


def _is_hypothesis_assume(value: object) -> bool:
    """Known by its name, so that a claim without strategies does not pay for importing Hypothesis."""
    return isinstance(value, FunctionType) and value.__name__ == "assume" and value.__module__.startswith("hypothesis.")


def _resolved(node: ast.expr, scope: Mapping[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        owner = _resolved(node.value, scope)
        return vars(owner).get(node.attr) if isinstance(owner, ModuleType) else None
    return scope.get(node.id) if isinstance(node, ast.Name) else None
