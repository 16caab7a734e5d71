"""Drawing instances from Hypothesis strategies, the same ones for a seed in every process."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import hypothesis
from hypothesis import strategies as st

from exactcomp.claims import backend
from exactcomp.claims.arguments import Draws

MAX_REPEATS = 50


class _NothingNew(BaseException):
    """Ends a search whose strategies have few values. Hypothesis would take an `Exception` for a failure."""


def sample(
    strategies: Mapping[str, Any], counts: Callable[[dict[str, Any]], bool], examples: int, seed: str, *, shrink: bool
) -> None:
    """Call `counts` until it has accepted enough instances. If it raises, its last call is on the simplest such."""
    seen: set[tuple[Any, ...]] = set()
    repeats = 0

    def attempt(drawn: tuple[Any, ...]) -> None:
        nonlocal repeats
        values = [Draws(value) if isinstance(value, st.DataObject) else value for value in drawn]
        made = tuple(choices.made)
        choices.made.clear()  # Hypothesis repeats and shrinks a failure without the backend
        if made and not any(isinstance(value, Draws) for value in values):
            repeats = repeats + 1 if made in seen else 0
            seen.add(made)
            if repeats > MAX_REPEATS:
                raise _NothingNew
            hypothesis.assume(not repeats)
        hypothesis.assume(counts(dict(zip(strategies, values, strict=True))))

    with backend.seeded(seed) as choices, suppress(hypothesis.errors.Unsatisfiable, _NothingNew):
        test = hypothesis.given(st.tuples(*strategies.values()))(attempt)
        hypothesis.seed(seed)(_settings(examples, shrink)(test))()


def _settings(examples: int, shrink: bool) -> hypothesis.settings:
    return hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        backend=backend.NAME,
        max_examples=examples,
        phases=[hypothesis.Phase.generate, *[hypothesis.Phase.shrink] * shrink],
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
