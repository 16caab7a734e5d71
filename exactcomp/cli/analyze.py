"""`exactcomp analyze`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import TYPE_CHECKING, Any

import click

import exactcomp as ec
from exactcomp.cli import arguments
from exactcomp.cli.output import print_json, print_notes, print_table
from exactcomp.core.errors import DivergenceError

if TYPE_CHECKING:
    from exactcomp.core.domain import Domain

_LABELS = {
    "complexity_paper": "complexity, paper's count",
    "norm": "L² norm",
    "lipschitz": "Lipschitz constant",
    "lipschitz_product": "product of the factors' constants",
    "regularizer_printed": "regularizer, as printed",
    "regularizer_weak": "regularizer, weak",
}


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("source", metavar="FILE_OR_FORMULA")
@arguments.box_option
@click.option(
    "--time-limit",
    callback=arguments.checked_seconds,
    default="10",
    show_default=True,
    metavar="S",
    help="For the Lipschitz constant; each other question gets a third of it.",
)
@arguments.max_pieces_option
@arguments.loading_options
@arguments.json_option
def analyze(source: str, box: arguments.BoxOption, time_limit: float, max_pieces: int | None, as_json: bool) -> None:
    """Measure a function and its factors: complexity, integral, norm, extrema, pieces and Lipschitz constants."""
    F = arguments.read_function(source)
    analysis = _Analysis(F, arguments.read_box(box, F), time_limit, arguments.given(max_pieces=max_pieces))
    analysis.ask_about_function()
    analysis.ask_about_factors()
    answers = analysis.answers
    unanswered = analysis.unanswered
    if as_json:
        print_json(answers | {"unanswered": unanswered, "notes": F.notes})
        return
    table = answers.pop("factors") if answers["factors"] else None
    shared = (name for name in ("norm", "pieces") if unanswered.get(name, "") == unanswered.get("integral"))
    reasons = unanswered | dict.fromkeys(shared, "as for the integral")
    print_table((_LABELS.get(name, name), reasons.get(name) or _text(answer)) for name, answer in answers.items())
    if table is not None:
        headings, *rows = table.cells()
        click.echo()
        print_table(rows, headings)
    print_notes(F.notes)


class _Analysis:
    """The answers by name. Where there is none it is None, and `unanswered` says why."""

    def __init__(self, F: ec.Composition, box: Domain, time_limit: float, limits: dict[str, Any]) -> None:
        self.F = F
        self.box = box
        self.time_limit = time_limit
        self.limits = limits
        self.answers: dict[str, Any] = {"inputs": F.input_size, "outputs": F.output_size}
        self.unanswered: dict[str, str] = {}
        self._is_too_slow = False

    def ask_about_function(self) -> None:
        F = self.F
        box = self.box
        limits = self.limits
        self.answers["sparsity"] = ec.sparsity(F)
        self.answers |= {"complexity": ec.complexity(F), "complexity_paper": ec.complexity(F, count="paper")}
        for name, measure in (("integral", ec.integrate), ("norm", ec.norm), ("pieces", ec.count_pieces)):
            self._ask(name, lambda measure=measure: self._in_time(measure))  # type: ignore[misc]
        if F.output_size == 1:
            self._ask("minimum", lambda: ec.minimum(F, box, self.time_limit / 3, **limits))
            self._ask("maximum", lambda: ec.maximum(F, box, self.time_limit / 3, **limits))
        self._ask("lipschitz", lambda: ec.lipschitz(F, box, "inf", self.time_limit, **limits))

    def ask_about_factors(self) -> None:
        # A factor may be undefined on its box although the function is defined on its own.
        self._ask("factors", lambda: ec.factor_table(self.F, self.box, self.time_limit / 3, **self.limits), ec.Error)
        if (table := self.answers["factors"]) is None:
            return
        found = [bounds for bounds in (self.answers["lipschitz"], table.lipschitz) if bounds is not None]
        best = ec.Bounds(max(bounds.lower for bounds in found), min(bounds.upper for bounds in found))
        table = replace(table, lipschitz=best)
        self.unanswered.pop("lipschitz", None)
        self.answers |= {"lipschitz": best, "lipschitz_product": table.product, "regularizer": table.regularizer()}
        self.answers |= {f"regularizer_{kind}": table.regularizer(kind) for kind in ("printed", "weak")}

    def _ask(self, name: str, question: Callable[[], Any], tolerated: type[ec.Error] = ec.LimitError) -> None:
        try:
            self.answers[name] = question()
        except (ec.NotExactError, DivergenceError, tolerated) as error:
            self.answers[name] = None
            self.unanswered[name] = str(error)

    def _in_time(self, measure: Callable[..., Any]) -> Any:
        """A measure that has no bounds to give is broken off. With several inputs all of them walk the same cells."""
        from exactcomp.core.budget import Budget

        if not self._is_too_slow:
            budget = Budget(max(self.time_limit / 3, 1))
            try:
                with budget:
                    return measure(self.F, self.box, **self.limits)
            except ec.LimitError:
                if not budget.expired:
                    raise
            self._is_too_slow = self.F.input_size > 1
        raise ec.LimitError("needs a longer --time-limit")


def _text(answer: Any) -> str:
    from exactcomp.core.number_text import short_text

    if isinstance(answer, tuple):
        return "\n".join(map(_text, answer))
    if isinstance(answer, ec.Bounds):
        if answer.is_exact:
            return _text(answer.value)
        return f"between {_decimal(answer.lower, ROUND_FLOOR)} and {_decimal(answer.upper, ROUND_CEILING)}"
    return short_text(answer, 50)


def _decimal(number: Any, rounding: str) -> str:
    from exactcomp.core.number_text import decimal_text

    return decimal_text(number, rounding) if number.is_Rational else _text(number)
