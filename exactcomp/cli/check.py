"""`exactcomp check`: run claims and print their verdicts."""

from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from itertools import count
from typing import TYPE_CHECKING

import click

import exactcomp as ec
from exactcomp.cli.arguments import json_option
from exactcomp.cli.output import print_json, print_table, printable

if TYPE_CHECKING:
    from exactcomp.claims import Result, Results

FEW_CLAIMS = 10
WIDTH = 80


@click.command()
@click.argument("selection", nargs=-1, metavar="[ID | PATTERN | FILE.py]...")
@json_option
@click.option("--report", "reports", multiple=True, metavar="FILE", help="Write a page (.html) or an appendix (.tex).")
@click.option("--verbose", "-v", is_flag=True, help="Show the evidence for every claim.")
@click.option("--self-test", is_flag=True, help="Also require that each claim's mutant is refuted.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The seed of the searches; 0 by default.")
@click.option("--effort", type=click.IntRange(1), default=1, metavar="N", help="Search N times as many instances.")
@click.option("--time-limit", metavar="SECONDS", help="The time for each claim; by default 120 times the effort.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Processes; one a core by default. 1 starts none.")
@click.option("--scheduler", metavar="ADDRESS", help="Send the claims to this Dask scheduler.")
def check(
    selection: tuple[str, ...],
    as_json: bool,
    reports: tuple[str, ...],
    verbose: bool,
    self_test: bool,
    seed: int,
    effort: int,
    time_limit: str | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Check the papers' statements, or the claims of your own file.

    A pattern looks like 'spoon.*'. The exit status is 1 if a verdict is not the expected one; a recorded erratum is
    expected to be refuted.
    """
    from loky import cpu_count

    from exactcomp.claims.reports import report_path
    from exactcomp.claims.runner import dask_executor
    from exactcomp.core.budget import Budget

    paths = [report_path(report).absolute() for report in reports]
    with ExitStack() as stack:
        stack.enter_context(_output_diverted())
        claims, arrived = ec.claims.select(*selection), count(1)
        budget = stack.enter_context(Budget())
        results = ec.check(
            claims,
            seed=seed,
            effort=effort,
            self_test=self_test,
            time_limit=time_limit,
            jobs=jobs or max(2, cpu_count()),  # with 1, a checker that crashes would end the run
            executor=None if scheduler is None else stack.enter_context(dask_executor(scheduler)),
            progress=lambda result: budget.report(f"{next(arrived)} of {len(claims)} claims: {printable(result.id)}"),
        )
    if as_json:
        print_json(results.to_json())
    else:
        _print_results(results, every_detail=verbose or len(results) <= FEW_CLAIMS, self_test=self_test)
    for path in paths:
        results.report(path)
    sys.exit(0 if results.ok else 1)


@contextmanager
def _output_diverted() -> Iterator[None]:
    """Send what checkers print to stderr, where it cannot spoil the JSON. Subprocesses write to descriptor 1."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


def _print_results(results: Results, *, every_detail: bool, self_test: bool) -> None:
    rows = [(r.id, r.verdict, str(r.instances or "–"), _remark(r)) for r in results]
    print_table(rows, ("claim", "verdict", "cases", "mutant" if self_test else ""))
    # The failures come last, where a long run leaves them on the screen.
    for result in sorted(results, key=lambda result: not result.ok):
        if every_detail or not result.ok or result.verdict is ec.Verdict.REFUTED:
            _print_evidence(result)
    click.echo("\n" + textwrap.fill(f"{results.summary}.", WIDTH))
    for extra in sorted({result.missing for result in results if result.missing}):
        click.echo(f"To decide the claims that need {extra}: pip install 'exactcomp[{extra}]'")
    if ec.Verdict.CHECKED in results.counts:
        click.echo('"checked" means true on the instances tried, and no more.')


def _remark(result: Result) -> str:
    if not result.ok:
        return "FAILED"
    if result.missing:
        return f"no {result.missing}"
    if result.mutants:
        return "not run" if any(mutant.missing for mutant in result.mutants) else "refuted"
    return "erratum" if result.erratum else "none" if result.mutants == () and result.instances else ""


def _print_evidence(result: Result) -> None:
    erratum = f" ({result.erratum_label})" if result.erratum else ""
    title = f"{result.id}: {result.verdict}{erratum}, {result.seconds:.2f} s"
    click.echo("\n" + textwrap.fill(printable(title), WIDTH, break_on_hyphens=False))
    for heading, text in [("scope", result.scope), *result.evidence(), ("repair", result.corrected)]:
        if text:
            indents = {"initial_indent": f"  {heading:<11}", "subsequent_indent": " " * 13}
            click.echo(textwrap.fill(printable(text), WIDTH, break_on_hyphens=False, **indents))  # type: ignore[arg-type]
    for line in result.traceback.splitlines():
        if line.strip(" ^~"):  # carets would not line up under a wrapped line
            click.echo(textwrap.fill(printable(line), WIDTH, subsequent_indent=" " * 6, break_on_hyphens=False))
