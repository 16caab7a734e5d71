"""What the verdicts of a run add up to: the standing of each main result, and the errata by cause."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from exactcomp.claims.definition import Statement
from exactcomp.claims.errata import SEVERITIES, Erratum
from exactcomp.claims.result import PASSED, Result, Verdict

STANDINGS = {
    "stands": "It, its parts and all that its proof uses passed their checks, errata of notation aside.",
    "stands with a repair": "It passed, but a part or a step of its proof is refuted, and has a repair that passed.",
    "false": "It is refuted, as its author meant it.",
    "open": "It, or something that it needs, is undecided, was not run, or is refuted with no repair that passed.",
}


@dataclass(frozen=True)
class Finding:
    """An erratum, with the ids of the refuted claims that it causes.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.check(ec.claim("mine.small", "k < 2", k=range(5))(lambda k: k < 2)).findings
    [Finding(title='mine.small', severity='local', repair='', claims=('mine.small',))]
    """

    title: str
    severity: str
    repair: str
    claims: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        """The erratum as JSON data."""
        return {"title": self.title, "severity": self.severity, "claims": list(self.claims), "repair": self.repair}


@dataclass(frozen=True)
class MainResult:
    """A main result and its `standing`: "stands", "stands with a repair", "false" or "open".

    `verdict` is that of its own claim. `repairs` holds the refuted claims, notation aside, whose repairs it needs, and
    `gaps` the claims that leave it open.

    Examples
    --------
    >>> import exactcomp as ec
    >>> theorem = ec.claim("mine.small", "k < 2", k=range(5), main_result="All are small")(lambda k: k < 2)
    >>> ec.check(theorem).main_results[0].standing
    'false'
    """

    id: str
    title: str
    standing: str
    verdict: Verdict
    repairs: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """The main result as JSON data."""
        return {
            "id": self.id,
            "standing": self.standing,
            "title": self.title,
            "repairs": list(self.repairs),
            "gaps": list(self.gaps),
        }


def support(main: Statement, claims: Mapping[str, Statement]) -> list[str]:
    """The ids that bear on a main result: its own, its parts, what their proofs use, and the repairs of all those."""
    found = [main.id, *(id for id in claims if id.startswith(f"{main.id}."))]
    for id in found:
        if id in claims:
            repair = _repair(claims[id], claims)
            needed = claims[id].depends_on + (() if repair is None else (repair,))
            found += [used for used in dict.fromkeys(needed) if used not in found]
    return found


def main_results(results: Mapping[str, Result]) -> list[MainResult]:
    """The standing of each main result. One is left out if the run skipped claims of its paper that bear on it."""
    return [
        _standing(result, results)
        for result in results.values()
        if result.main_result and (result.verdict is Verdict.REFUTED or results.keys() >= set(result.support))
    ]


def findings(results: Iterable[Result]) -> list[Finding]:
    """One erratum for each cause of a refuted claim, the weightiest first."""
    groups: dict[Erratum, list[Result]] = {}
    for result in results:
        if result.verdict is Verdict.REFUTED:
            groups.setdefault(_cause(result), []).append(result)
    found = []
    for cause, refuted in groups.items():
        finding = Finding(cause.title, cause.severity, cause.repair, tuple(result.id for result in refuted))
        changes_result = any(result.main_result for result in refuted)
        found.append(replace(finding, severity="result") if changes_result else finding)
    return sorted(found, key=lambda finding: list(SEVERITIES).index(finding.severity))


def _standing(main: Result, results: Mapping[str, Result]) -> MainResult:
    title = main.main_result or main.id
    if main.verdict is Verdict.REFUTED:
        return MainResult(main.id, title, "false", main.verdict)
    needed = support(main, results)
    gaps = tuple(id for id in needed if not _holds_or_is_repaired(id, results))
    if not any(results[id].verdict in (Verdict.PROVED, Verdict.CHECKED) for id in needed if id in results):
        # Statements that are not checkable give no evidence by themselves.
        gaps = gaps or (main.id,)
    refuted = [results[id] for id in needed if id not in gaps and results[id].verdict is Verdict.REFUTED]
    repairs = tuple(result.id for result in refuted if _cause(result).severity != "notation")
    standing = "open" if gaps else "stands with a repair" if repairs else "stands"
    return MainResult(main.id, title, standing, main.verdict, repairs, gaps)


def _holds_or_is_repaired(id: str, results: Mapping[str, Result]) -> bool:
    if id not in results:
        return False
    if results[id].verdict is not Verdict.REFUTED:
        return results[id].verdict in PASSED
    repair = _repair(results[id], results)
    return repair is not None and results[repair].verdict in PASSED


def _repair(claim: Statement, claims: Mapping[str, Statement]) -> str | None:
    repair = claim.corrected or f"{claim.id}.corrected"
    return repair if repair in claims else None


def _cause(result: Result) -> Erratum:
    """A refuted claim that names no cause is an erratum by itself."""
    return result.cause or Erratum(result.id, "notation" if result.erratum == "typo" else "local")
