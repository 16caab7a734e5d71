"""The results of `exactcomp check` in a terminal: one screen for whole papers, and every detail for a few claims."""

import textwrap
from collections.abc import Iterator
from itertools import groupby

import click

from exactcomp.claims.result import Result, Verdict
from exactcomp.claims.results import Results
from exactcomp.claims.standing import Finding, MainResult
from exactcomp.cli.output import print_table, printable

FEW_CLAIMS = 10
WIDTH = 80
SCREEN_LINES = 60
HEADINGS = {
    "result": "Errata that change a main result",
    "local": "Local errata, which the main results survive",
    "notation": "Errata of notation: typos and degenerate edges",
}


def print_results(results: Results, *, every_row: bool, verbose: bool) -> None:
    """Print the summary of whole papers; for anything else, or on request, a row for each claim as well."""
    every_detail = verbose or len(results) <= FEW_CLAIMS
    is_brief = not (every_row or every_detail) and all(result.paper for result in results)
    if not is_brief:
        rows = [(r.id, r.verdict, str(r.instances or "–"), _remark(r)) for r in results]
        is_self_test = any(result.mutants is not None for result in results)
        print_table(rows, ("claim", "verdict", "cases", "mutant" if is_self_test else ""))
    # The failures come last, where a long run leaves them on the screen.
    for result in sorted(results, key=lambda result: not result.ok):
        is_own_refutation = result.verdict is Verdict.REFUTED and not result.paper
        if every_detail or is_own_refutation or not result.ok:
            _echo(["", *_details(result, results)])
    if is_brief:
        _echo(_one_screen(results))
    elif results.main_results or (not every_detail and any(result.cause for result in results)):
        _echo(["", *_summary(results, len(results), with_claims=True), *_counts(results)])
    else:
        _echo(["", *_counts(results)])


def _echo(lines: list[str]) -> None:
    click.echo("\n".join(lines))


def _wrapped(text: str, first: str = "", indent: int | None = None) -> list[str]:
    rest = " " * (len(first) if indent is None else indent)
    return textwrap.wrap(printable(text), WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _one_screen(results: Results) -> list[str]:
    """The summary with as many errata as fit: those of notation give way first, then the lightest of the others."""
    ending = [*_counts(results), "More: exactcomp check --all, exactcomp check ID, or --report FILE.html"]
    choices = [(len(results), True), *((most, False) for most in range(SCREEN_LINES, -1, -1))]
    for most, with_notation in choices:
        lines = [*_summary(results, most, with_notation=with_notation), *ending]
        if len(lines) <= SCREEN_LINES:
            break
    return lines


def _summary(results: Results, most: int, *, with_notation: bool = True, with_claims: bool = False) -> Iterator[str]:
    """For each paper its main results, and at most `most` errata of each severity."""
    main_results = results.main_results
    for title, paper in results.by_paper().items():
        yield from _wrapped(title)
        yield from _main_results([main for main in main_results if main.id in paper.ids], with_claims)
        for severity, group in groupby(paper.findings, lambda finding: finding.severity):
            shown = most if with_notation or severity != "notation" else 0
            yield from _errata(HEADINGS[severity], list(group), shown, with_claims)
        yield ""


def _main_results(main_results: list[MainResult], with_claims: bool) -> Iterator[str]:
    if not main_results:
        return
    yield "  Main results"
    width = max(len(main.id) for main in main_results)
    for main in main_results:
        yield from _wrapped(f"{main.id:<{width}}  {main.standing}", "    ")
        yield from _wrapped(main.title, "      ")
        if with_claims and main.repairs:
            yield from _wrapped(", ".join(main.repairs), "      needs the repairs of ", 8)
        if main.gaps:
            yield from _wrapped(", ".join(main.gaps), "      waits on ", 8)


def _errata(heading: str, findings: list[Finding], most: int, with_claims: bool) -> Iterator[str]:
    yield f"  {heading} ({len(findings)})"
    for finding in findings[:most]:
        yield from _wrapped(finding.title, "    ", 6)
        if with_claims and finding.claims != (finding.title,):
            yield from _wrapped(", ".join(finding.claims), " " * 8)
    if 0 < most < len(findings):
        yield f"    and {len(findings) - most} more"


def _counts(results: Results) -> Iterator[str]:
    yield from _wrapped(f"{results.summary}.")
    mutants = [mutant for result in results for mutant in result.mutants or ()]
    if mutants:
        caught = sum(mutant.verdict is Verdict.REFUTED for mutant in mutants)
        yield f"Self-test: {caught} of {len(mutants)} mutants were caught."
    for extra in sorted({result.missing for result in results if result.missing}):
        yield f"To decide the claims that need {extra}: pip install 'exactcomp[{extra}]'"
    if Verdict.CHECKED in results.counts:
        resting = ', and "stands" may rest on that' if results.main_results else ", and no more"
        yield f'"checked" means true on the instances tried{resting}.'


def _remark(result: Result) -> str:
    if not result.ok:
        return "FAILED"
    if result.missing:
        return f"no {result.missing}"
    if result.mutants:
        return "not run" if any(mutant.missing for mutant in result.mutants) else "refuted"
    return "erratum" if result.erratum else "none" if result.mutants == () and result.instances else ""


def _details(result: Result, results: Results) -> Iterator[str]:
    erratum = f" ({result.erratum_label})" if result.erratum else ""
    yield from _wrapped(f"{result.id}: {result.verdict}{erratum}, {result.seconds:.2f} s")
    rows = [("statement", result.statement), *result.premises(), *result.evidence()]
    if result.cause is not None and result.verdict is Verdict.REFUTED:
        rows.append(("erratum", f"{result.cause.title} ({result.cause.severity}). {result.cause.repair}"))
    rows += [("repair", result.corrected or ""), ("stands", result.stands), ("uses", ", ".join(result.depends_on))]
    if result.main_result and result.id not in {main.id for main in results.main_results}:
        rows.append(("standing", "a main result; run its whole paper to derive its standing"))
    for heading, text in rows:
        yield from _wrapped(text, f"  {heading:<11}")
    for line in result.traceback.splitlines():
        if line.strip(" ^~"):  # carets would not line up under a wrapped line
            yield from _wrapped(line, indent=6)
