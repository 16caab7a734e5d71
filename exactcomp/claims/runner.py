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
    """Run claims and give each a verdict. The results are the same wherever they run.

    Parameters
    ----------
    *selection : Claim, str or path
        Claims, ids, patterns such as "spoon.*" or Python files; by default all installed claims.
    seed : int
        Chooses the instances of the searches.
    effort : int
        Multiplies the size of each search, and its time.
    self_test : bool
        Also run the mutants, each of which must be refuted.
    time_limit : number, optional
        Seconds for each claim.
    jobs : int
        The number of processes; with 1 the checkers run in this one.
    executor : concurrent.futures.Executor, optional
        Runs the claims instead, such as Dask's `client.get_executor()`.
    progress : callable, optional
        Gets each `Result` as it arrives.

    Returns
    -------
    Results

    Raises
    ------
    InputError
        If a pattern matches nothing or a file cannot be run. What a checker raises becomes the verdict `error`.

    Examples
    --------
    >>> check("spoon.lemma-B.2.weights").summary
    '1 claim: 1 refuted; all as expected'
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
    """An executor on a Dask cluster, for use in a `with` block.

    Parameters
    ----------
    address : str
        That of the scheduler, such as "tcp://127.0.0.1:8786".

    Returns
    -------
    concurrent.futures.Executor

    Raises
    ------
    Error
        If Dask is missing, or the scheduler cannot be reached.

    Examples
    --------
    >>> with dask_executor("tcp://127.0.0.1:8786") as executor:  # doctest: +SKIP
    ...     results = check("spoon.*", executor=executor)
    """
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
