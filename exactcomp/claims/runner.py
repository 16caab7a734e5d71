"""Running many claims: here, on several cores, or on a cluster."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import replace

from exactcomp.claims.definition import Claim, seconds
from exactcomp.claims.discovery import Selector, select
from exactcomp.claims.result import Result
from exactcomp.claims.results import Results
from exactcomp.claims.search import Options, run_claim
from exactcomp.core.budget import executor_or_none
from exactcomp.core.errors import Error, InputError, quote
from exactcomp.core.numbers import Number, count

CONNECT_SECONDS = 10


def check(
    *selection: Selector,
    seed: int = 0,
    effort: int = 1,
    self_test: bool = False,
    time_limit: Number = None,
    jobs: int = 1,
    executor: Executor | None = None,
    progress: Callable[[Result], None] | None = None,
) -> Results:
    """Run claims, given as objects, ids, patterns such as "spoon.*" or Python files; by default all installed ones.

    `effort` multiplies the size of each search and the time allowed; `time_limit` sets the seconds for each claim.
    `self_test` also runs the mutants. The claims run in this process, or in `jobs` others, or on an `executor` such as
    Dask's `client.get_executor()`. The results are the same wherever they run; `progress` gets each as it arrives.
    """
    options = Options(count(seed, "seed"), count(effort, "effort", 1), seconds(time_limit), self_test)
    jobs = count(jobs, "jobs", 1)
    executor = executor_or_none(executor)
    claims = select(*selection)
    results = {}
    with closing(_run(claims, options, jobs, executor)) as arrivals:
        for result in arrivals:
            results[result.id] = result
            if progress is not None:
                progress(result)
    return Results(tuple(_linked(results[claim.id], results) for claim in claims), options.seed, options.effort)


def _run(
    claims: Sequence[Claim], options: Options, jobs: int, executor: Executor | None
) -> Generator[Result, None, None]:
    if executor is None and jobs == 1:
        return (run_claim(claim, options) for claim in claims)
    from exactcomp.claims.workers import run_on_cores, run_on_executor

    return run_on_cores(claims, options, jobs) if executor is None else run_on_executor(claims, options, executor)


def _linked(result: Result, results: dict[str, Result]) -> Result:
    """An erratum with the id of its repair."""
    repair = f"{result.id}.corrected"
    if result.erratum and result.corrected is None and (result.paper or repair in results):
        return replace(result, corrected=repair)
    return result


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the Dask scheduler at an address such as "tcp://127.0.0.1:8786"."""
    try:
        from distributed import Client
    except ImportError as error:
        raise Error("a scheduler needs Dask: pip install 'exactcomp[dask]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {quote(address)}: {error}") from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("The scheduler has no workers yet; waiting for one.")
        yield client.get_executor(pure=False)
