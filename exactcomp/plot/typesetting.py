"""Numbers and factors as HTML. What is too long to read is described instead, before any formula is built for it."""

import re
from collections.abc import Sequence
from typing import Any

import sympy
from markupsafe import Markup, escape
from sympy.printing.latex import LatexPrinter

from exactcomp.claims.reports.typeset import as_html
from exactcomp.core.balls import approximation
from exactcomp.core.dag import Dag
from exactcomp.core.factors import Factor, Layer, Lowered, Parallel, Tabulated
from exactcomp.core.formulas.factor import Formula
from exactcomp.core.grid import Grid
from exactcomp.core.iteration import Iterate
from exactcomp.core.long_numbers import bits_of
from exactcomp.core.number_text import full_text, short_text
from exactcomp.core.parametric_factors import ParametricLayer, ParametricTable
from exactcomp.core.smooth import SmoothFunction
from exactcomp.core.subexpressions import written_size
from exactcomp.core.table import ABS, RELU, Table

# A factor that is larger in any of these ways is described in words.
MAX_TERMS = 150
MAX_INPUTS = 8
MAX_OUTPUTS = 6
MAX_CHAINED = 3
MAX_KNOTS = 5
MAX_WEIGHTS = 18
# The plain text of a formula is cut after this many characters.
MAX_TEXT = 500
# A number with more bits than this in numerator and denominator is shown as a decimal.
MAX_BITS = 48
STYLE = Markup("<style>span.ec-rich {display: inline !important} span.ec-plain {display: none}</style>")


class _RoundingLatexPrinter(LatexPrinter):  # type: ignore[misc]
    """Rounds long numbers, and keeps to the commands that `as_html` typesets."""

    has_rounded = False

    def _print_Rational(self, number: sympy.Rational) -> str:
        if bits_of(number) <= MAX_BITS:
            return str(super()._print_Rational(number))
        self.has_rounded = True
        return str(self._print_Float(approximation(number, 5)))

    _print_Integer = _print_Rational

    def _print_Mul(self, product: sympy.Mul) -> str:
        first, *others = product.args
        if first.is_Rational and bits_of(first) > MAX_BITS:
            rest = sympy.Mul(*others, evaluate=False)
            return rf"{self._print_Rational(first)} \, {self.parenthesize(rest, 50, strict=True)}"
        return str(super()._print_Mul(product))

    def latex(self, expression: sympy.Basic) -> str:
        return str(self.doprint(expression)).replace(r"\:", r"\;")


def if_trusted(markup: Markup, fallback: str = "") -> Markup:
    """MathML or SVG that only `STYLE` reveals.

    Jupyter strips those tags and the style from an untrusted notebook but keeps their text, so ½ would read as 12.
    """
    return Markup('<span class="ec-rich" hidden="">{}</span><span class="ec-plain">{}</span>').format(markup, fallback)


def number_html(number: sympy.Expr, *, decimal: bool = False) -> Markup:
    """A number as text that can be copied. With `decimal`, one that is not whole is followed by its decimal."""
    if number.free_symbols:
        return escape(full_text(number))
    text = short_text(number, 40) if number.is_finite else sympy.pretty(number, use_unicode=True)
    is_enough = not decimal or number.is_Integer or not number.is_finite or "≈" in text
    return escape(text if is_enough else f"{text} ≈ {float(number):.7g}")


def numbers_html(numbers: Any, most: int = 6) -> Markup:
    """A number, or the first entries of a tuple of them."""
    if not isinstance(numbers, tuple):
        return number_html(numbers)
    return _vector([*map(number_html, numbers[:most]), *[f"… {len(numbers) - most:,} more"] * (len(numbers) > most)])


def factor_html(factor: Factor) -> Markup:
    """The formula of a small factor, and a description of a large one."""
    if isinstance(factor, Iterate):
        parts = [node.factor for node in factor.body.nodes]
        is_short_chain = len(parts) <= MAX_CHAINED and all(node.sources == (1,) for node in factor.body.nodes)
        step = Markup(", then ").join(map(factor_html, parts)) if is_short_chain else _description(factor.body)
        return Markup("{} steps of {}").format(number_html(factor.count), step)
    if isinstance(factor, ParametricTable) and len(factor.rows[0]) <= MAX_KNOTS:
        return "piecewise linear through " + Markup(", ").join(map(numbers_html, zip(*factor.rows, strict=True)))
    if isinstance(factor, ParametricLayer) and len(factor.entries) <= MAX_WEIGHTS + MAX_OUTPUTS:
        factor = factor.formula
    if isinstance(factor, Formula):
        symbols = factor.symbols
        outputs = list(factor.expressions)
    elif _is_small(factor):
        size = factor.input_size
        symbols = sympy.symbols(f"x1:{size + 1}") if size > 1 else (sympy.Symbol("x"),)
        outputs = _outputs(factor, symbols)
    else:
        return escape(_description(factor))
    if len(outputs) > MAX_OUTPUTS or written_size(outputs) > MAX_TERMS:
        return escape(_description(factor))
    return _mapping(symbols, outputs)


def _outputs(factor: Factor, symbols: Sequence[sympy.Symbol]) -> list[sympy.Expr]:
    if isinstance(factor, Layer) and factor.activation is RELU:
        return list(map(sympy.Function("relu"), Layer(factor.map).symbolic(symbols)))
    return factor.symbolic(symbols)


def _mapping(symbols: Sequence[sympy.Symbol], outputs: Sequence[sympy.Expr]) -> Markup:
    printer = _RoundingLatexPrinter()
    # SymPy passes a name on as LaTeX, so any but a plain one is shown as text.
    is_plain = all(re.fullmatch(r"[^\W_]{1,40}(_[^\W_]{1,40})?", symbol.name) for symbol in symbols)

    def formula(expression: sympy.Expr) -> Markup:
        text = full_text(expression)
        code = Markup("<code>{}</code>").format(text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…")
        typeset = as_html(f"${printer.latex(expression)}$") if is_plain else code
        return if_trusted(typeset, code) if typeset.startswith("<span") else code

    variables = (
        list(map(formula, symbols)) if len(symbols) <= MAX_INPUTS else [formula(symbols[0]), "…", formula(symbols[-1])]
    )
    return _vector(variables) + " ↦ " + _vector(list(map(formula, outputs))) + " (rounded)" * printer.has_rounded


def _vector(entries: Sequence[str]) -> Markup:
    return Markup("({})" if len(entries) > 1 else "{}").format(Markup(", ").join(entries))


def _is_small(factor: Factor) -> bool:
    if factor.output_size > MAX_OUTPUTS or factor.input_size > MAX_INPUTS:
        return False
    if isinstance(factor, Layer):
        is_plain = not isinstance(factor.activation, Table) or len(factor.activation.knots) <= 1
        return is_plain and len(factor.map.weights) <= MAX_WEIGHTS
    if isinstance(factor, Tabulated):
        return len(factor.table.knots) <= MAX_KNOTS
    return isinstance(factor, Lowered) and len(factor.program.steps) <= 2 and factor.expression_size <= MAX_WEIGHTS


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _activation_name(activation: Table | SmoothFunction) -> str:
    return {RELU: "relu", ABS: "abs"}.get(activation, "table") if isinstance(activation, Table) else activation.name


def _description(factor: Factor) -> str:
    match factor:
        case Layer(map=affine, activation=activation):
            formula = "Wx + b" if activation is None else f"{_activation_name(activation)}(Wx + b)"
            return f"x ↦ {formula}, with {counted(len(affine.weights), 'nonzero weight')} in W"
        case Tabulated(table=table):
            jumps = "" if table.is_continuous else " and jumps"
            return f"piecewise linear, with {counted(len(table.knots), 'knot')}{jumps}"
        case ParametricLayer():
            return f"x ↦ {'relu(Wx + b)' if factor.is_hidden else 'Wx + b'}, with symbols or roots among its numbers"
        case ParametricTable():
            return f"piecewise linear through {counted(len(factor.rows[0]), 'point')}, with symbols or roots among them"
        case Formula():
            return "formulas too long to show here; see to_sympy()"
        case Grid(values=values):
            return f"piecewise linear on a grid of {' × '.join(map(str, values.shape))} nodes"
        case Parallel(parts=parts):
            return f"{counted(sum(len(uses) for _, uses in parts), 'factor')} side by side"
        case Dag(nodes=nodes):
            return f"a composition of {counted(len(nodes), 'factor')}"
    return counted(len(factor.program.steps), "primitive step") if factor.program.steps else "a selection of its inputs"
