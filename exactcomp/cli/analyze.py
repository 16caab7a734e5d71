"""`exactcomp analyze`."""

from collections.abc import Callable
from typing import Any

import click

import exactcomp as ec
from exactcomp.cli import arguments
from exactcomp.cli.output import print_json, print_notes, print_table


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("source", metavar="FILE_OR_FORMULA")
@arguments.box_option
@click.option(
    "--time-limit", type=click.FloatRange(0), default=10, show_default=True, metavar="S", help="For each search."
)
@arguments.max_pieces_option
@arguments.json_option
def analyze(source: str, box: arguments.BoxOption, time_limit: float, max_pieces: int | None, as_json: bool) -> None:
    """Measure a function: sparsity, complexity, integral, norm, extrema, Lipschitz constant and pieces."""
    F = arguments.read_function(source)
    domain, limits = arguments.read_box(box, F), arguments.given(max_pieces=max_pieces)
    questions: dict[str, Callable[[], Any]] = {
        "inputs": lambda: F.input_size,
        "outputs": lambda: F.output_size,
        "sparsity": lambda: ec.sparsity(F),
        "complexity": lambda: ec.complexity(F),
        "complexity_paper": lambda: ec.complexity(F, count="paper"),
        "integral": lambda: ec.integrate(F, domain, **limits),
        "norm": lambda: ec.norm(F, domain, **limits),
        "minimum": lambda: ec.minimum(F, domain, time_limit, **limits),
        "maximum": lambda: ec.maximum(F, domain, time_limit, **limits),
        "lipschitz": lambda: ec.lipschitz(F, domain, "inf", time_limit, **limits),
        "pieces": lambda: ec.count_pieces(F, domain, **limits),
    }
    if F.output_size > 1:
        del questions["minimum"], questions["maximum"]
    answers, unanswered = {}, {}
    for name, question in questions.items():
        try:
            answers[name] = question()
        except (ec.NotExactError, ec.LimitError) as error:
            answers[name], unanswered[name] = None, str(error)
    if as_json:
        print_json(answers | {"unanswered": unanswered, "notes": F.notes})
    else:
        print_table(
            (_LABELS.get(name, name), unanswered.get(name) or _text(answer)) for name, answer in answers.items()
        )
        print_notes(F.notes)


_LABELS = {"complexity_paper": "complexity, paper's count", "norm": "L² norm", "lipschitz": "Lipschitz constant"}


def _text(answer: Any) -> str:
    from exactcomp.core.numbers import short_text

    if isinstance(answer, tuple):
        return "\n".join(map(_text, answer))
    if isinstance(answer, ec.Bounds):
        return _text(answer.value) if answer.is_exact else f"within {answer}"
    return short_text(answer, 50)
