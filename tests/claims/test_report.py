import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.claims.reports.diagram import lay_out
from exactcomp.claims.reports.typeset import OTHER_COMMANDS, SYMBOLS, as_html, as_latex

SLIP = ec.claims.Erratum("The lemma fails at 3", "local", "Assume $k > 3$.")
TYPO = ec.claims.Erratum("A sign is misprinted", "notation")
MARKUP = [
    "<script>alert(1)</script> & 100% of #1 ~ a_b",
    r"\text{<img src=x onerror=alert(1)>} \le 1",
    r"$\text{</math><script>alert(1)</script>}$ and $\href{javascript:alert(1)}{x}$ and $\style{color:red}{x}$",
    r"\input{secret}",
    r"$x ^^5cinput{secret}$ and $\csname input\endcsname{secret}$ and $\begin{input}{secret}\end{input}$",
    r"$\begin{cases} \input{secret} \end{cases}$ and $\\input{secret}$ } \end{document} {",
    r"$x^2^3$, $\frac{1$, $\left( x$, $\text{a_b}$, $a & b$, $x % y$, $x^$",
    "Größe T̂ ≤ 𝔑(x₁²) − ∞ … 漢 \x1b[31m $α ≤ ℝ$",
]


@pytest.fixture(scope="module")
def results():
    return ec.check(
        [
            ec.claim(
                f"odd.<b>{n}_&",
                text,
                x=[text],
                cause=ec.claims.Erratum(text, "local", text),
                **dict.fromkeys(["scope", "hypotheses", "argument", "main_result"], text),
            )(lambda x: len(x) % 2 == 0)
            for n, text in enumerate(MARKUP)
        ],
        ec.claim(
            "p.lemma", r"k^2 \le 2^k", k=range(9), erratum="missing hypothesis", cause=SLIP, stands="All for $k > 3$."
        )(lambda k: ec.at_most(k * k, 2**k)),
        ec.claim("p.lemma.corrected", r"$k^2 \le 2^k$ if $k \ne 3$", k=range(4, 9))(lambda k: ec.at_most(k * k, 2**k)),
        ec.claim("p.typo", "A sign", cause=TYPO)(lambda: False),
        ec.claim("p.theorem", r"f = \begin{cases} 1 & x < 0 \\ 2 \end{cases}", depends_on="p.lemma", main_result="T")(
            lambda: True
        ),
        ec.claims.not_checkable("p.corollary", "A rate", "it is asymptotic", depends_on=["p.theorem", "elsewhere"]),
    )


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_page_is_self_contained_and_text_stays_text(results, tmp_path):
    results.report(tmp_path / "out.html")
    for page in (Page((tmp_path / "out.html").read_text("utf-8")), Page(results._repr_html_())):
        assert {"math", "msup"} <= page.tags
        assert not page.tags & {"script", "img", "link"}
        assert MARKUP[0] in page.text
        assert "odd.<b>0_&" in page.text
        assert all(
            name not in ("src", "onerror") and (name != "href" or value[0] == "#") for name, value in page.attributes
        )


def test_the_summary_comes_first_and_notation_is_folded(results, tmp_path):
    results.report(tmp_path / "out.html")
    source = (tmp_path / "out.html").read_text("utf-8")
    text = Page(source).text
    summary, _, claims = text.rpartition("All claims")
    assert all(part in summary for part in ("Main results", "stands with a repair", SLIP.title, "1 of notation"))
    assert all(part in claims for part in ("missing hypothesis", "k = 3", "p.lemma.corrected", "claim.replay(k=3)"))
    assert f"<details><summary>Notation: {TYPO.title}" in source
    results.report(tmp_path / "out.tex")
    tex = (tmp_path / "out.tex").read_text("utf-8")
    assert tex.index("Main results") < tex.index(SLIP.title) < tex.index("Statements: p") < tex.index(TYPO.title)
    assert {id for id, refuted in results.rests_on_refuted().items() if refuted} == {"p.theorem", "p.corollary"}
    assert "– p.corollary ! rests on a refuted one" in text


@pytest.mark.parametrize("name", ["out.html", "out.tex"])
def test_a_report_names_no_folder(write, tmp_path, name):
    source = "ec.claim('mine.false', '')(lambda: False)\nec.claim('mine.raises', '')(lambda: 1 / 0)"
    ec.check(write(source, "private/mine.py")).report(tmp_path / name)
    text = (tmp_path / name).read_text("utf-8")
    assert "mine.py" in text
    assert "private" not in text


@given(st.lists(st.lists(st.integers(0, 7), max_size=3), min_size=8, max_size=8))
def test_the_diagram_shows_each_use_on_a_lane_of_its_own(uses):
    claims = [ec.claims.not_checkable(str(n), "", "", depends_on=map(str, used)) for n, used in enumerate(uses)]
    rows = lay_out(ec.check(claims).claims)
    lanes, shown = [row.own for row in rows if row.own], set()
    for number, row in enumerate(rows):
        for lane in row.uses:
            crossing = [other for other in lanes if other.first_row <= number <= other.last_row]
            shown |= {(row.result.id, other.result.id) for other in crossing if other.number == lane.number}
    assert shown == {(claim.id, used) for claim in claims for used in claim.depends_on if used != claim.id}


def test_prose_is_not_taken_for_a_formula():
    assert as_html("k^2 is at most 2^k", bare_formula=True) == "k^2 is at most 2^k"
    assert as_html("<script>f()</script>", bare_formula=True) == "&lt;script&gt;f()&lt;/script&gt;"
    assert "<mtable" in as_html(r"a b = \begin{cases} \alpha & L_{total} \le 0 \\ 2 \end{cases}", bare_formula=True)
    assert "<math>" in as_html(r"\max_x f(x) \le 1 \text{ for all small } f", bare_formula=True)


def test_only_the_brackets_of_a_matrix_stretch():
    assert as_html(r"$f(x) \begin{pmatrix} 1 \\ 2 \end{pmatrix}$").count('stretchy="false"') == 2


def test_every_known_symbol_has_a_glyph():
    assert [name for name in SYMBOLS if f"\\{name}" in as_html(f"$a \\{name} b$")] == []


def test_no_command_of_a_claim_reaches_tex():
    for text in MARKUP:
        assert not re.search(r"\\(input|csname|href|style|end\b)|\^\^", as_latex(text, bare_formula=True))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_appendix_compiles_alone_and_within_a_paper(results, tmp_path):
    results.report(tmp_path / "out.tex")
    (tmp_path / "secret.tex").write_text(r"\errmessage{a claim read a file}")
    symbols = as_latex(" ".join(f"$\\{name}$" for name in SYMBOLS))
    assert "textbackslash" not in symbols
    known = "".join(rf"\ifdefined\{name}\else\errmessage{{{name}}}\fi" for name in OTHER_COMMANDS if name.isalpha())
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{symbols}{known}"
        r"\appendix\input{out}\typeout{went on}\end{document}"
    )
    for name in ("out", "paper"):
        done = subprocess.run(["pdflatex", "-halt-on-error", name], cwd=tmp_path, capture_output=True, input=b"")
        assert done.returncode == 0, done.stdout[-1500:].decode(errors="replace")
    assert b"went on" in done.stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_filters_and_a_narrow_screen_in_a_browser(results, tmp_path):
    results.report(tmp_path / "out.html")
    (tmp_path / "probe.html").write_text("""<iframe src="out.html" width="360"></iframe><script>onload = () => {
        const page = frames[0].document, root = page.documentElement;
        const shown = () => [...page.querySelectorAll("[data-verdict]")].filter(card => card.offsetHeight).length;
        const before = shown();
        page.querySelector("#show-refuted").click();
        document.title = [before, shown(), root.scrollWidth <= root.clientWidth];
    }</script>""")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=120)
    assert f"<title>{len(results)},{len(results) - len(results.errata)},true</title>" in shown.stdout
