"""Running many claims."""

from collections.abc import Callable
from concurrent.futures import Executor

from exactcomp.claims.definition import seconds
from exactcomp.claims.discovery import Selector, select
from exactcomp.claims.result import Result, Results
from exactcomp.claims.search import Options, run_claim
from exactcomp.core.numbers import Number, count


def check(
    *selection: Selector,
    seed: int = 0,
    effort: int = 1,
    self_test: bool = False,
    time_limit: Number = None,
    jobs: int = 1,
    executor: Executor | None = None,
    progress: Callable[[int, int, Result], None] | None = None,
) -> Results:
    """Run claims."""
    options = Options(count(seed, "seed"), count(effort, "effort", 1), seconds(time_limit), self_test)
    return Results(tuple(run_claim(claim, options) for claim in select(*selection)), seed, effort)
