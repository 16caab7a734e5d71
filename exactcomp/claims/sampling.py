"""Drawing instances from Hypothesis strategies, the same ones for a seed in every process."""

import pkgutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import hypothesis
from hypothesis import strategies as st

_sampling: ContextVar[bool] = ContextVar("sampling", default=False)


class _Draws(list[Any]):
    """The value of `st.data()`. It lists what the checker drew, so that a witness can show it."""

    def __init__(self, data: st.DataObject) -> None:
        self.data = data

    def draw(self, strategy: st.SearchStrategy[Any], label: Any = None) -> Any:
        self.append(self.data.draw(strategy, label=label))
        return self[-1]

    __call__ = draw

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def sample(
    strategies: Mapping[str, Any], counts: Callable[[dict[str, Any]], bool], examples: int, seed: str, *, shrink: bool
) -> None:
    """Call `counts` until it has accepted enough instances. If it raises, its last call is on the simplest such."""
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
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

    @hypothesis.seed(seed)
    @settings
    @hypothesis.given(st.tuples(*strategies.values()))
    def attempt(drawn: tuple[Any, ...]) -> None:
        values = (_Draws(value) if isinstance(value, st.DataObject) else value for value in drawn)
        hypothesis.assume(counts(dict(zip(strategies, values, strict=True))))

    token = _sampling.set(True)
    try:
        with suppress(hypothesis.errors.Unsatisfiable):
            attempt()
    finally:
        _sampling.reset(token)


def _ignore_literals() -> None:
    """Keep Hypothesis from mixing in the literals of whatever local modules are loaded, while `sample` runs.

    The instances would depend on which claims a worker ran before. No setting turns that off, so this wraps a private
    method; in a version without it the searches run all the same.
    """
    with suppress(ImportError, AttributeError):
        provider = pkgutil.resolve_name("hypothesis.internal.conjecture.providers:HypothesisProvider")
        draw = provider._maybe_draw_constant
        provider._maybe_draw_constant = lambda *given, **named: None if _sampling.get() else draw(*given, **named)


_ignore_literals()
