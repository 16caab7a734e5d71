"""Gram matrices."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from functools import cache, partial
from itertools import combinations_with_replacement, product
from math import isqrt
from typing import Any

import sympy
from gmpy2 import mpq

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import Box, BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget, checked
from exactcomp.core.composition import Composition
from exactcomp.core.constants import times
from exactcomp.core.domain import Domain, as_domain
from exactcomp.core.errors import InputError, NotExactError, quote
from exactcomp.core.numbers import Number, scaled
from exactcomp.core.program import Program
from exactcomp.core.waiting import wait_for
from exactcomp.measures import symbolic
from exactcomp.measures.dispatch import Route, engines_for
from exactcomp.measures.integrals import inner
from exactcomp.measures.options import known_options_only, make_budget
from exactcomp.measures.task import prepare, require_comparable

# With workers, the functions are divided into groups of about this size, and each pair of groups is one task.
GROUP_SIZE = 100


@known_options_only
def gram(
    functions: Iterable[Composition],
    box: BoxLike = None,
    *,
    max_pieces: int = MAX_PIECES,
    time_limit: Number = None,
    jobs: int = 1,
    executor: Executor | None = None,
) -> sympy.ImmutableMatrix:
    """The Gram matrix of the functions: entry (i, j) is `ec.inner` of the i-th and the j-th.

    Parameters
    ----------
    functions : iterable of Composition
    box, max_pieces, time_limit
        As for `ec.integrate`.
    jobs : int
        The number of processes that share the blocks of the matrix.
    executor : concurrent.futures.Executor, optional
        Takes the blocks in place of those processes.

    Returns
    -------
    sympy.ImmutableMatrix

    Raises
    ------
    InputError
        If the functions differ in their variables or sizes.
    NotExactError, LimitError
        As for `ec.integrate`; `NotExactError` also if an entry is known only within bounds.

    Examples
    --------
    >>> import exactcomp as ec
    >>> ec.gram([ec.factor("1"), ec.factor("Abs(x)")], (-1, 1)).tolist()
    [[2, 1], [1, 2/3]]
    """
    named = listed_functions(functions, "functions")
    require_comparable(named)
    with make_budget(max_pieces, time_limit, jobs=jobs, executor=executor) as budget:
        if symbolic.takes(list(named.values()), box, is_integral=True):
            return symbolic.gram(list(named.values()), box, budget)
        entries = gram_entries(named, box, budget, budget.tolerance)
        if any(Bounds in map(type, row) for row in checked(entries)):
            raise NotExactError("an inner product has no closed form; ec.inner and ec.riesz_bounds give bounds")
    return sympy.ImmutableMatrix(entries)


def listed_functions(functions: Iterable[Composition], name: str) -> dict[str, Composition]:
    """A user's list of functions, by the names that messages give them."""
    members = list(functions) if isinstance(functions, Iterable) else []
    if not members:
        raise InputError(f"{name} is {quote(functions)}; expected a list of at least one Composition")
    return {f"{name}[{index}]": F for index, F in enumerate(members)}


def gram_entries(functions: dict[str, Composition], box: BoxLike, budget: Budget, tolerance: mpq) -> list[list[Any]]:
    """The inner products of all pairs of comparable functions: SymPy numbers, or `Bounds` to the tolerance."""
    members = list(functions.values())
    size = len(members)
    named = next((F for F in members if F.names), members[0])
    domain = as_domain(members[0].box if box is None else box, named)
    is_shared = budget.executor is not None or budget.jobs > 1
    count = 1 if not is_shared else min(size, max(size // GROUP_SIZE, 1 + isqrt(2 * max(budget.jobs, 2))))
    groups = [range(first, size, count) for first in range(count)]
    blocks = [
        list(combinations_with_replacement(rows, 2) if rows is columns else product(rows, columns))
        for rows, columns in combinations_with_replacement(groups, 2)
    ]
    needed = [{index: members[index] for pair in checked(block, 10_000) for index in pair} for block in blocks]
    results = _map(partial(_block, domain, budget.max_pieces, budget.time_limit, tolerance), needed, blocks, budget)
    entries: list[list[Any]] = [[sympy.S.Zero] * size for _ in range(size)]
    for block, values in zip(blocks, results, strict=True):
        for (i, j), value in checked(zip(block, values, strict=True), 1000):
            entries[i][j] = entries[j][i] = value
    return entries


def _map(
    work: Callable[..., list[sympy.Expr]], needed: Sequence[object], blocks: Sequence[object], budget: Budget
) -> list[list[sympy.Expr]]:
    """The values of each block."""
    with budget.workers() as workers:
        if workers is None:
            return list(map(work, needed, blocks))
        futures = [workers.submit(work, *task) for task in checked(zip(needed, blocks, strict=True))]
        try:
            return wait_for(futures, lambda done: budget.report(f"{done} of {len(futures)} blocks"))
        finally:
            if budget.executor is not None:
                for future in futures:
                    future.cancel()


def _block(
    box: Domain,
    max_pieces: int,
    seconds: float | None,
    tolerance: mpq,
    functions: dict[int, Composition],
    pairs: Sequence[tuple[int, int]],
) -> list[sympy.Expr]:
    with Budget(seconds, max_pieces) as budget:
        # Functions that take the same route are integrated together, and the other pairs one by one.
        batches: defaultdict[tuple[Route, Box], dict[int, Program]] = defaultdict(dict)
        for index, F in functions.items():
            task = prepare({f"functions[{index}]": F}, box, budget)
            routes = engines_for("inner_products_of_chains", task.program, task.domain.kind)
            if (route := next(routes, None)) is not None:
                batches[route, task.box][index] = task.program
        found: dict[tuple[int, int], mpq] = {}
        for (route, free_box), programs in batches.items():
            found |= route.engine.inner_products_of_chains(programs, pairs, free_box, budget)
        scale = cache(times)
        values = []
        for i, j in checked(pairs, 100):
            if (i, j) in found:
                values.append(scaled(scale(functions[i].scale, functions[j].scale), found[i, j]))
            else:
                budget.report(f"{len(values):,} of {len(pairs):,} inner products")
                values.append(inner(functions[i], functions[j], box, tolerance=tolerance, max_pieces=max_pieces))
    return values
