"""The `Renderer` of `core.display`. Every text goes into the HTML through `Markup`, which escapes it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from exactcomp.core.bounds import Bounds
from exactcomp.core.box import BoxLike
from exactcomp.core.composition import Composition
from exactcomp.core.factors import Factor
from exactcomp.plot.diagram import Label, diagram_svg
from exactcomp.plot.folding import NodeGroup, fold, sources_of
from exactcomp.plot.typesetting import STYLE, counted, factor_html, if_trusted, number_html, numbers_html

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from exactcomp.measures.regularizer import FactorTable

FIRST_ROWS = 6
LAST_ROWS = 2
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def draw(F: Composition, box: BoxLike = None, **options: Any) -> "Axes":
    """`ec.plot.draw`, which loads Matplotlib."""
    from exactcomp.plot import drawing

    return drawing.draw(F, box, **options)


def composition_html(F: Composition) -> str:
    """The DAG, with repeated runs folded, and the formula of each factor in it."""
    sizes = f"{counted(F.input_size, 'input')}, {counted(F.output_size, 'output')}"
    heading = Markup("<strong>Composition</strong> of {}: {}").format(counted(len(F.dag.nodes), "factor"), sizes)
    if F.scale != 1:
        heading += ", times " + number_html(F.scale)
    if F.parameters:
        heading += ", for " + ", ".join(symbol.range_text for symbol in F.parameters)
    notes = [f"Note: {note}" for note in F.notes[:FIRST_ROWS]]
    if len(F.dag.nodes) == 1:
        return _stacked(STYLE + heading, factor_html(F.dag.nodes[0].factor), *notes)
    groups = fold(F.dag)
    formulas = {factor: factor_html(factor) for group in groups for factor in group.factors}
    names = {factor: f"f{number}".translate(_SUBSCRIPTS) for number, factor in enumerate(formulas, 1)}
    variables = ", ".join(F.names or ())
    labels = [Label(variables if 0 < len(variables) <= 12 else "input", f"{F.input_size:,}", "bare")]
    labels += (_label(group, names, F) for group in groups)
    table = _table([], ([names[factor], formula] for factor, formula in formulas.items()))
    diagram = if_trusted(
        diagram_svg(labels, [[], *sources_of(groups, F.dag)]), "Run or trust the notebook to see the DAG."
    )
    return _stacked(STYLE + heading, diagram, table, *notes)


def _label(group: NodeGroup, names: dict[Factor, str], F: Composition) -> Label:
    if not group.factors:
        return Label("…", f"{group.stop - group.start:,} more", "dashed")
    if group.repeats == 1:
        (factor,) = group.factors
        return Label(names[factor], f"{factor.input_size:,} → {factor.output_size:,}")
    if all(node.sources == (1,) for node in F.dag.nodes[group.start : group.start + len(group.factors)]):
        return Label(
            " ∘ ".join(names[factor] for factor in reversed(group.factors)), f"{group.repeats:,} times", "stack"
        )
    return Label(", ".join(names[factor] for factor in group.factors), f"{group.repeats:,} more times", "stack")


def bounds_html(bounds: Bounds) -> str:
    """The number or its two bounds, with the witness."""
    lower, upper = (number_html(end, decimal=True) for end in (bounds.lower, bounds.upper))
    form = (
        "<strong>exactly</strong> {0}" if bounds.is_exact else "<strong>between</strong> {0} <strong>and</strong> {1}"
    )
    lines = [Markup(form).format(lower, upper)]
    if bounds.witness is not None:
        lines.append(
            "witness: " + numbers_html(bounds.witness) + "; with a certificate" * (bounds.certificate is not None)
        )
    return _stacked(*lines)


def pieces_html(pieces: Sequence[Any]) -> str:
    """The first and last of the pieces of one input, or of the cells of several."""
    row: Callable[[Any], Iterable[Markup]]
    if hasattr(pieces, "xs"):
        noun = "piece"
        headings = ["from", "to", "value at the start", "at the end"]
        row = _piece_row
    else:
        noun = "cell"
        headings = ["a point inside", "Jacobian, by rows", "bias"]
        row = _cell_row
    size = len(pieces)
    shown = (
        range(size)
        if size <= FIRST_ROWS + LAST_ROWS + 1
        else [*range(FIRST_ROWS), None, *range(size - LAST_ROWS, size)]
    )
    rows = (["…"] * (1 + len(headings)) if index is None else [f"{index:,}", *row(pieces[index])] for index in shown)
    return _stacked(Markup("<strong>{}</strong>").format(counted(size, noun)), _table(["", *headings], rows))


def _piece_row(piece: Sequence[Any]) -> Iterable[Markup]:
    return map(numbers_html, piece)


def _cell_row(cell: Any) -> Iterable[Markup]:
    matrix = cell.matrix
    rows = [*(numbers_html(tuple(row), 4) for row in matrix[:3, :].tolist()), *["…"] * (matrix.rows > 3)]
    return numbers_html(cell.point, 4), Markup("<br>").join(rows), numbers_html(cell.bias, 3)


def factor_table_html(table: "FactorTable") -> str:
    """The rows of `ec.factor_table`, and the true Lipschitz constant beside the product of the factors' ones."""
    headings, *rows = table.cells()
    summary = f"Lipschitz constant: {table.lipschitz}; product of the factors' constants: {table.product}"
    return _stacked(_table(headings, rows), summary)


def _table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> Markup:
    def line(tag: str, cells: Iterable[str]) -> Markup:
        cell = Markup('<{0} style="text-align: left; max-width: none; padding: 0.3em 0.7em">{1}</{0}>')
        return Markup("<tr>{}</tr>").format(Markup().join(cell.format(tag, text) for text in cells))

    head = Markup("<thead>{}</thead>").format(line("th", headings)) if headings else ""
    body = Markup().join(line("td", row) for row in rows)
    return Markup('<table style="margin: 0">{}<tbody>{}</tbody></table>').format(head, body)


def _stacked(*parts: str) -> str:
    # The classes keep MathJax from reading a dollar sign in a user's text as the start of a formula.
    lines = Markup().join(Markup('<div style="padding: 0.2em 0">{}</div>').format(part) for part in parts)
    return str(
        Markup('<div class="tex2jax_ignore mathjax_ignore" style="overflow: auto hidden">{}</div>').format(lines)
    )
