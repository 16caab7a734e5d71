"""A claim's text in HTML and LaTeX. Only formulas made of known, harmless commands are typeset; the rest is text."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from latex2mathml.symbols_parser import convert_symbol
from markupsafe import Markup, escape

MAX_FORMULA = 2000
SYMBOLS = r"""
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi rho varrho
    sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
    le leq ge geq ne neq leqslant geqslant ll gg lesssim gtrsim sim simeq approx asymp cong equiv propto prec succ
    preceq succeq perp parallel mid nmid in notin ni subset subseteq subsetneq supset supseteq cup cap setminus
    bigcup bigcap emptyset varnothing forall exists neg lnot land lor wedge vee top bot to rightarrow leftarrow mapsto
    Rightarrow Leftarrow Leftrightarrow leftrightarrow longrightarrow Longrightarrow Longleftrightarrow hookrightarrow
    implies iff uparrow downarrow nearrow searrow pm mp times div cdot circ ast star bullet oplus otimes odot bigoplus
    bigotimes sum prod int iint oint partial nabla infty ell hbar aleph prime dagger sharp flat square triangle
    ldots cdots vdots ddots dots langle rangle lfloor rfloor lceil rceil vert Vert lvert rvert lVert rVert backslash
    eqsim approxeq doteq triangleq lessapprox gtrapprox leqq geqq nleq ngeq nless ngtr nsim ncong nsubseteq supsetneq
    sqsubseteq sqcup sqcap uplus bigsqcup bigvee bigwedge smallsetminus complement nexists models vdash therefore
    gets longleftarrow longleftrightarrow longmapsto Longleftarrow impliedby rightharpoonup rightrightarrows
    twoheadrightarrow rightsquigarrow ominus oslash boxtimes ltimes rtimes diamond angle imath jmath Re Im wp
    varkappa iiint coprod dotsb dotsc blacksquare checkmark
""".split()  # noqa: SIM905
OTHER_COMMANDS = r"""
    frac tfrac dfrac binom tbinom dbinom sqrt left right middle big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr
    hat widehat tilde widetilde bar overline underline vec dot ddot check mathring overset underset stackrel
    overbrace underbrace mathbb mathcal mathfrak mathrm mathbf mathit mathsf mathtt boldsymbol operatorname text textrm
    textit textbf texttt min max sup inf lim limsup liminf log ln lg exp sin cos tan sinh cosh tanh arctan arcsin arccos
    cot sec csc coth hom Biggl Biggr bigm Bigm breve acute grave overrightarrow xrightarrow cfrac textsf
    det dim deg ker gcd arg Pr bmod pmod mod not colon quad qquad limits nolimits displaystyle textstyle lbrace rbrace
    , ; : ! { } | # % & $ _
""".split()  # noqa: SIM905
_COMMANDS = frozenset([*SYMBOLS, *OTHER_COMMANDS, " "])
_ENVIRONMENT = re.compile(r"\\begin\{(cases|[pbv]?matrix)\}(.*?)\\end\{\1\}", re.DOTALL)
_TEXT_ARGUMENT = re.compile(r"\\text(?:rm|it|bf|tt|sf)?\s*\{([^{}]*)")
_NAMES = re.compile(r"(?:\\(?:text|math|operatorname|begin|end)[a-z*]*\s*|[_^])\{[^{}]*\}|\\[A-Za-z]+")
_WORDS = re.compile(r"[A-Za-z]{4,}|[A-Za-z]{2,}\s+[A-Za-z]{2,}")
_TOKEN = re.compile(r"\\([A-Za-z]+|.)|(.)", re.DOTALL)
_DELIMITED = re.compile(r"\$\$(.+?)\$\$|(?<!\\)\$((?:\\.|[^$\\])+)\$|\\\((.+?)\\\)", re.DOTALL)
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "-": "{-}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "`": r"\`{}",
    "–": "--",
    "—": "---",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "…": r"\ldots{}",
    "\n": " ",
    "\t": " ",
}
_MATH_CHARACTERS = {"−": "-", "′": "{}'", "·": r"\cdot", "√": r"\surd", "‖": r"\|", "⁄": "/", "°": r"^\circ"}
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_CHARACTER = re.compile("(.)([\u0302-\u0304]?)", re.DOTALL)
_MATH_ALPHABETS = {"DOUBLE-STRUCK": "mathbb", "SCRIPT": "mathcal", "FRAKTUR": "mathfrak", "BLACK-LETTER": "mathfrak"}


def as_html(text: str, *, bare_formula: bool = False) -> Markup:
    """Prose with its formulas in MathML."""
    return Markup().join(
        escape(piece) if tree is None else Markup(tostring(tree, encoding="unicode", short_empty_elements=False))
        for piece, tree in _pieces(text, bare_formula)
    )


def as_latex(text: str, *, bare_formula: bool = False) -> str:
    """Prose with its formulas, for pdfLaTeX with amsmath and amssymb."""
    return "".join(
        escape_latex(piece) if tree is None else f"${_with_commands(piece)}$"
        for piece, tree in _pieces(text, bare_formula)
    )


def escape_latex(text: str) -> str:
    """Text in which no character means anything to TeX."""
    return _CHARACTER.sub(_latex_accented, unicodedata.normalize("NFC", text))


def _latex_accented(match: re.Match[str]) -> str:
    plain = _latex_character(match[1])
    return rf"\ensuremath{{\{_ACCENTS[match[2]]}{{\text{{{plain}}}}}}}" if match[2] else plain


def _pieces(text: str, bare_formula: bool) -> Iterator[tuple[str, Element | None]]:
    """Runs of text, and formulas with their MathML. A formula that cannot be typeset stays as it was written."""
    if bare_formula and not _DELIMITED.search(text):
        words = _WORDS.search(_NAMES.sub("#", text))
        yield text, None if words else _formula(text)
        return
    start = 0
    for match in _DELIMITED.finditer(text):
        source = match[1] or match[2] or match[3]
        if (tree := _formula(source)) is not None:
            yield text[start : match.start()], None
            yield source, tree
            start = match.end()
    yield text[start:], None


def _formula(source: str) -> Element | None:
    if not source.strip() or len(source) > MAX_FORMULA or not _is_harmless(source):
        return None
    try:
        tree = convert_to_element(source)
    except Exception:  # its errors have no common base
        return None
    del tree.attrib["xmlns"]
    neighbours = [pair for row in tree.iter() for pair in pairwise(row)]
    beside_table = {one for pair in neighbours for one, other in (pair, pair[::-1]) if other.tag == "mtable"}
    for element in tree.iter():
        # latex2mathml stores character references as text and unescapes the whole output, tags in \text included.
        element.text = element.text and html.unescape(element.text)
        if element not in beside_table:
            element.attrib.update(_as_in_tex(element))
    return _breakable(tree)


def _as_in_tex(element: Element) -> dict[str, str]:
    """The attributes that give a symbol TeX's look where MathML's defaults differ."""
    attributes = {}
    if element.tag == "mo" and element.text in tuple("()[]{}|‖⟨⟩⌊⌋⌈⌉/"):
        attributes = {"lspace": "0", "rspace": "0"}
        if not element.attrib.keys() & {"fence", "stretchy"}:
            attributes["stretchy"] = "true" if "minsize" in element.attrib else "false"
    elif element.tag == "mi" and element.text in tuple("ΓΔΘΛΞΠΣΥΦΨΩ") and "mathvariant" not in element.attrib:
        attributes = {"mathvariant": "normal"}
    return attributes


def _breakable(tree: Element) -> Element:
    """The formula as several, cut at its relations and sums, as browsers do not break a line inside one."""
    whole = Element("span", {"class": "formula"})
    row = None
    for child in tree[0]:
        if (
            row is None
            or (child.tag == "mo" and child.text in tuple("=≤≥<>≲≳⇒⟹⟺+"))
            or child.get("width") in ("1em", "2em")
        ):
            whole.append(row := Element("math"))
            if len(whole) > 1:
                row.append(Element("mrow"))  # keeps the operator that follows infix, with its spaces
        row.append(child)
    return whole


def _is_harmless(source: str) -> bool:
    """Whether TeX would read only known commands, in balanced groups. It takes ^^5c for a backslash."""
    if "^^" in source or any(re.search(r"[\\^_]", text) for text in _TEXT_ARGUMENT.findall(source)):
        return False
    depth = 0
    for command, character in _TOKEN.findall(_ENVIRONMENT.sub(_as_group, " ".join(source.split()))):
        depth += {"{": 1, "}": -1}.get(character, 0)
        known = command in _COMMANDS if command else character not in "#$%&\\" and character.isprintable()
        if depth < 0 or not known:
            return False
    return depth == 0


def _as_group(environment: re.Match[str]) -> str:
    """The cells of a matrix or of cases, without the marks between them."""
    return "{" + _TOKEN.sub(lambda token: " " if token[0] in ("&", "\\\\") else token[0], environment[2]) + "}"


def _with_commands(formula: str) -> str:
    return "".join(c if c.isascii() else rf"\text{{{_latex_character(c)}}}" for c in " ".join(formula.split()))


@cache
def _symbol_commands() -> dict[str, str]:
    codes = {f"\\{name}": convert_symbol(f"\\{name}") for name in reversed(SYMBOLS)}
    return {chr(int(code, 16)): command for command, code in codes.items() if code} | _MATH_CHARACTERS


def _latex_character(character: str) -> str:
    if character in _ESCAPES or " " <= character <= "~":
        return _ESCAPES.get(character, character)
    if character in _symbol_commands():
        return rf"\ensuremath{{{_symbol_commands()[character]}}}"
    kind = unicodedata.decomposition(character)
    plain = unicodedata.normalize("NFKD", character)
    if kind.startswith(("<super>", "<sub>")):
        return rf"\ensuremath{{{{}}{'^' if 'super' in kind else '_'}{{\text{{{escape_latex(plain)}}}}}}}"
    font = next((font for word, font in _MATH_ALPHABETS.items() if word in unicodedata.name(character, "")), None)
    if font and plain.isascii() and plain.isalpha():
        return rf"\ensuremath{{\{font}{{{plain}}}}}"
    if kind.startswith("<"):
        return escape_latex(plain)
    if character == "ß" or ("À" <= character <= "ÿ" and plain[0].isascii()):  # accents that every LaTeX font has
        return character
    return f"{{[U+{ord(character):04X}]}}"
