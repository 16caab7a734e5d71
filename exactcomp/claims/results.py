"""The results of a run."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from exactcomp.claims.errata import SEVERITIES
from exactcomp.claims.result import MARKS, MEANINGS, Result, Verdict
from exactcomp.claims.standing import STANDINGS, Finding, MainResult, findings, main_results
from exactcomp.core.version import VERSION


@dataclass(frozen=True, repr=False)
class Results:
    """The results of one run, in the order of its claims. Index it by position or by id.

    Examples
    --------
    >>> import exactcomp as ec
    >>> results = ec.check(ec.claim("mine.small", "k < 2", k=range(2))(lambda k: k < 2))
    >>> results.ok, results["mine.small"].instances
    (True, 2)
    """

    claims: tuple[Result, ...]
    seed: int = 0
    effort: int = 1

    def __iter__(self) -> Iterator[Result]:
        return iter(self.claims)

    def __len__(self) -> int:
        return len(self.claims)

    def __getitem__(self, key: int | str) -> Result:
        return {result.id: result for result in self}[key] if isinstance(key, str) else self.claims[key]

    @property
    def ids(self) -> list[str]:
        """The ids of the claims."""
        return [result.id for result in self]

    @property
    def ok(self) -> bool:
        """Whether every verdict is the expected one."""
        return all(result.ok for result in self)

    @property
    def counts(self) -> dict[Verdict, int]:
        """How many claims have each verdict that occurs."""
        counts = Counter(result.verdict for result in self)
        return {verdict: counts[verdict] for verdict in Verdict if counts[verdict]}

    @property
    def summary(self) -> str:
        """The counts in words."""
        counts = ", ".join(f"{number} {verdict}" for verdict, number in self.counts.items())
        failures = sum(not result.ok for result in self)
        ending = f"{failures} not as expected" if failures else "all as expected"
        return f"{len(self)} claim{'s' * (len(self) != 1)}: {counts}; {ending}" if counts else "no claims"

    @property
    def errata(self) -> list[Result]:
        """The refuted claims."""
        return [result for result in self if result.verdict is Verdict.REFUTED]

    @property
    def findings(self) -> list[Finding]:
        """The errata by cause, for each paper the weightiest first. Each refuted claim is in exactly one."""
        return [finding for paper in self.by_paper().values() for finding in findings(paper)]

    @property
    def main_results(self) -> list[MainResult]:
        """The standing of each main result, as it follows from the verdicts and the dependencies."""
        return main_results({result.id: result for result in self})

    def by_paper(self) -> dict[str, "Results"]:
        """The results for each paper's title. A user's claims are grouped by the first part of their ids."""
        groups: dict[str, list[Result]] = {}
        for result in self:
            prefix, dot, _ = result.id.partition(".")
            groups.setdefault(result.paper or (prefix if dot else "Claims"), []).append(result)
        return {title: replace(self, claims=tuple(group)) for title, group in groups.items()}

    def rests_on_refuted(self) -> dict[str, list[str]]:
        """For each claim, the statements refuted in this run that its proof uses, directly or not."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph([(result.id, used) for result in self for used in result.depends_on])
        graph.add_nodes_from(result.id for result in self)
        refuted = {result.id for result in self.errata}
        return {result.id: sorted(nx.descendants(graph, result.id) & refuted) for result in self}

    def to_json(self) -> dict[str, Any]:
        """The run as JSON data."""
        return {
            "claims": [result.to_json() for result in self],
            "version": VERSION,
            "seed": self.seed,
            "effort": self.effort,
            "main_results": [main.to_json() for main in self.main_results],
            "errata": [finding.to_json() for finding in self.findings],
        }

    def report(self, path: str | PathLike[str]) -> None:
        """Write a self-contained page (.html) or an appendix for a paper (.tex)."""
        from exactcomp.claims.reports.rendering import write_report

        shown = replace(self, claims=tuple(map(_without_folders, self)))
        write_report(path, **shown._template_context())

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))

    def _repr_html_(self) -> str:
        from exactcomp.claims.reports.rendering import render

        return render("notebook.html", **self._template_context())

    def _template_context(self) -> dict[str, Any]:
        papers = self.by_paper()
        numbers = {
            id: number
            for paper in papers.values()
            for number, finding in enumerate(paper.findings, 1)
            for id in finding.claims
        }
        return {
            "run": self,
            "papers": papers,
            "by_id": {result.id: result for result in self},
            "main_results": self.main_results,
            "finding_of": {id: finding for finding in self.findings for id in finding.claims},
            "erratum_numbers": lambda ids: sorted({numbers[id] for id in ids}),
            "rests_on": self.rests_on_refuted(),
            "marks": MARKS,
            "meanings": MEANINGS,
            "standings": STANDINGS,
            "severities": SEVERITIES,
            "version": VERSION,
        }


def _without_folders(result: Result) -> Result:
    """A report is for other people, so it names files without the folders of this machine."""
    replay = result.replay.replace(repr(result.file), repr(Path(result.file).name)) if result.file else result.replay
    return replace(result, replay=replay, traceback=re.sub(r'(?<=  File ")[^"]*[/\\]', "", result.traceback))
