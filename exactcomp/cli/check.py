"""`exactcomp check`: run claims and print their verdicts."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from itertools import count

import click

import exactcomp as ec
from exactcomp.cli.arguments import json_option
from exactcomp.cli.output import print_json, printable


@click.command()
@click.argument("selection", nargs=-1, metavar="[ID | PATTERN | FILE.py]...")
@json_option
@click.option("--report", "reports", multiple=True, metavar="FILE", help="Write a page (.html) or an appendix (.tex).")
@click.option("--all", "every_row", is_flag=True, help="Show a row for every claim, and the claims of each erratum.")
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
    every_row: bool,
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
    from exactcomp.cli.verdicts import print_results
    from exactcomp.core.budget import Budget

    paths = [report_path(report).absolute() for report in reports]
    with ExitStack() as stack:
        stack.enter_context(_output_diverted())
        claims = ec.claims.select(*selection)
        arrived = count(1)
        budget = stack.enter_context(Budget(max_pieces=sys.maxsize))  # for its progress line; it limits nothing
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
        print_results(results, every_row=every_row, verbose=verbose)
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
