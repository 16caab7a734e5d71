"""Finding claims: in the packages that the entry points name, and in users' files."""

import difflib
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TypeAlias

from exactcomp.claims.definition import REGISTER, Claim
from exactcomp.claims.search import missing_extra
from exactcomp.claims.standing import support
from exactcomp.core.constructors import natural_order
from exactcomp.core.errors import InputError, quote

GROUP = "exactcomp.claims"
Selector: TypeAlias = "str | os.PathLike[str] | Claim | Iterable[Selector]"


def select(*selection: Selector) -> list[Claim]:
    """The claims that some ids, patterns and Python files name.

    Parameters
    ----------
    *selection : Claim, str or path
        With none, all installed claims. An id that names no claim stands for its parts, `ID.*`. A pattern that matches
        claims of a given file narrows that file to them.

    Returns
    -------
    list of Claim

    Raises
    ------
    InputError
        If a pattern matches nothing, a file cannot be run, or two claims have one id.

    Examples
    --------
    >>> select("spoon.lemma-4.2.norm")
    [Claim('spoon.lemma-4.2.norm')]
    """
    items = list(_flattened(selection))
    files = dict.fromkeys(Path(item).resolve() for item in items if _is_file(item))
    patterns = [item for item in items if isinstance(item, str) and not _is_file(item)]
    own = [claim for file in files for claim in _file_claims(file)]
    narrowed = [claim for pattern in patterns for claim in _matching(own, pattern)]
    chosen = [item for item in items if isinstance(item, Claim)] + (narrowed or own)
    for pattern in patterns if selection else ["*"]:
        if not _matching(own, pattern):
            chosen += _installed_matching(pattern, own)
    return _distinct(chosen)


def find(id: str, file: str | os.PathLike[str] | None = None) -> Claim:
    """The claim with an id.

    Parameters
    ----------
    id : str
    file : path, optional
        A Python file to look in; by default the installed papers.

    Returns
    -------
    Claim

    Raises
    ------
    InputError
        If there is none.

    Examples
    --------
    >>> find("spoon.lemma-4.2.norm")
    Claim('spoon.lemma-4.2.norm')
    """
    candidates = _installed_matching(id) if file is None else _file_claims(Path(file).resolve())
    return next((claim for claim in candidates if claim.id == id), None) or _no_match(id, candidates)


def _flattened(selection: Iterable[Any]) -> Iterator[Any]:
    for item in selection:
        if isinstance(item, str | os.PathLike | Claim):
            yield item
        elif isinstance(item, list | tuple):
            yield from _flattened(item)
        else:
            raise InputError(f"the selection holds {quote(item)}; expected a claim, an id, a pattern or a .py file")


def _is_file(item: object) -> bool:
    return isinstance(item, os.PathLike) or (isinstance(item, str) and item.endswith(".py"))


def _matching(claims: list[Claim], pattern: str) -> list[Claim]:
    return [c for c in claims if fnmatchcase(c.id, pattern)] or [c for c in claims if fnmatchcase(c.id, f"{pattern}.*")]


def _installed_matching(pattern: str, others: Sequence[Claim] = ()) -> list[Claim]:
    """Imports only the paper that the pattern begins with, if it begins with one."""
    points = sorted(entry_points(group=GROUP), key=lambda point: point.name)
    named = [point for point in points if point.name == pattern.partition(".")[0]]
    claims: list[Claim] = []
    broken: list[Claim] = []
    for point in named or points:
        found, failed = _package_claims(point.name, point.module)
        claims += found
        broken += failed
    matched = _matching(claims, pattern)
    # A module that cannot be imported may hold the claims that were asked for.
    if broken and not any(claim.id == pattern for claim in matched):
        matched += broken if named else _matching(broken, pattern)
    return matched or _no_match(pattern, [*others, *claims])


def _no_match(pattern: str, claims: list[Claim]) -> NoReturn:
    close = difflib.get_close_matches(pattern, [claim.id for claim in claims], n=1)
    hint = f"did you mean {close[0]}?" if close else "expected an id, a pattern such as 'spoon.*', or a .py file"
    raise InputError(f"no claim matches {quote(pattern)}; {hint}")


def _package_claims(paper: str, package: str) -> tuple[list[Claim], list[Claim]]:
    """The claims of a package's modules, and a stand-in for each module that cannot be imported."""
    claims = []
    broken = []
    pending = [package]
    title = paper
    labels: Sequence[str] = ()
    while pending:
        name = pending.pop()
        try:
            module = import_module(name)
        except (Exception, SystemExit) as error:
            broken.append(_stand_in(f"{paper}.module{name.removeprefix(package)}", name, error))
            continue
        if name == package:
            title = " ".join((module.__doc__ or paper).strip().split("\n\n")[0].split())
            labels = getattr(module, "ORDER", ())
        claims += _module_claims(module)
        pending += [found.name for found in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}.")]
    positions = {f"{paper}.{label}": position for position, label in enumerate(labels)}
    ordered = sorted(_distinct(claims), key=lambda claim: (_position(claim.id, positions), natural_order(claim.id)))
    return _placed(ordered, paper=title), _placed(broken, paper=title)


def _position(id: str, positions: Mapping[str, int]) -> int:
    """Where the paper has this statement, or the one of which it is a part. Those that it does not list come last."""
    while id and id not in positions:
        id = id.rpartition(".")[0]
    return positions.get(id, len(positions))


def _placed(claims: list[Claim], **place: Any) -> list[Claim]:
    """The claims with their paper or file, and each main result with those of them that bear on it."""
    by_id = {claim.id: claim for claim in claims}
    placed = []
    for claim in claims:
        needed = support(claim, by_id) if claim.main_result else []
        placed.append(replace(claim, support=tuple(id for id in needed if id in by_id), **place))
    return placed


@dataclass(frozen=True)
class _ImportFailure:
    """The checker of a module that cannot be imported."""

    message: str
    extra: str | None

    def __call__(self) -> NoReturn:
        raise ModuleNotFoundError(self.message, name=self.extra) if self.extra else ImportError(self.message)


def _stand_in(id: str, name: str, error: BaseException) -> Claim:
    checker = _ImportFailure(_located(error, name), missing_extra(error))
    return Claim(id=id, statement=f"The claims of the module {name}", scope="it cannot be imported", checker=checker)


def _located(error: BaseException, name: str) -> str:
    """An error with the line of the module's own code at which it arose."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return f"{name}{f', line {lines[0]}' if lines else ''}: {type(error).__name__}: {error}"


def _module_claims(module: ModuleType) -> list[Claim]:
    return list(vars(module).get(REGISTER, ()))


def _file_claims(path: Path) -> list[Claim]:
    """Runs a user's file as Python would, with its folder on the path, but not as `__main__`."""
    spec = spec_from_file_location(f"_exactcomp_claims_{path.stem.replace('.', '_')}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file that exists")
    module = sys.modules[spec.name] = module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        # Not the loader's exec_module: its cache would miss an edit made within a second of the last run.
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        if missing_extra(error):
            return [_stand_in(re.sub(r"\s", "-", path.name), path.name, error)]
        raise InputError(_located(error, str(path))) from error
    claims = _module_claims(module) or [value for value in vars(module).values() if isinstance(value, Claim)]
    if not claims:
        raise InputError(f"{path} holds no claim; expected a function under @ec.claim(id, statement, …)")
    return _placed(claims, file=str(path))


def _distinct(claims: Iterable[Claim]) -> list[Claim]:
    by_id: dict[str, Claim] = {}
    for claim in claims:
        first = by_id.setdefault(claim.id, claim)
        # Sources may hold arrays, which == cannot compare.
        sources = ((first.domains, claim.domains), (first.instances, claim.instances))
        same_sources = all(one is other or not (one or other) for one, other in sources)
        if not same_sources or (first.checker, first.statement) != (claim.checker, claim.statement):
            raise InputError(f"two claims have the id {claim.id}; expected each to have its own")
    return list(by_id.values())
