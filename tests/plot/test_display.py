"""The HTML that notebooks show."""

import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.plot.display import factor_table_html, pieces_html
from exactcomp.plot.folding import fold, sources_of

TENT, ABS = ec.factor("Min(2*x, 2 - 2*x)"), ec.factor("Abs(x)")


def power(F, k):
    return ec.compose(*[F] * k)


def parsed(html):
    return ElementTree.fromstring(html.replace("<br>", "<br/>"))


def text_of(html, hidden="ec-plain"):
    """What a trusted notebook shows or, with "ec-rich" hidden, an untrusted one."""
    page = parsed(html)
    for element in page.iter():
        if element.tag == "style" or element.get("class") == hidden:
            element[:], element.text = [], ""
    return "".join(page.itertext())


def boxes_of(F):
    texts = [element.text for element in parsed(F._repr_html_()).iterfind(".//{*}text")]
    return list(zip(texts[2::2], texts[3::2], strict=True))


def test_runs_are_folded():
    assert boxes_of(power(TENT, 10_000)) == [("f₁", "10,000 times")]
    assert boxes_of(power(ABS @ TENT, 500)) == [("f₂ ∘ f₁", "500 times")]
    assert boxes_of(power(TENT + ABS, 50))[-1] == ("f₁, f₂, f₃", "49 more times")


def test_a_run_is_cut_where_it_is_read():
    F = power(TENT, 1000) - power(TENT, 300)
    assert boxes_of(F) == [("f₁", "300 times"), ("f₁", "700 times"), ("f₂", "2 → 1")]
    assert sources_of(fold(F.dag), F.dag) == [[0], [1], [2, 1]]


@given(
    st.recursive(
        st.sampled_from([TENT, ABS]),
        lambda parts: st.one_of(
            st.builds(ec.compose, parts, parts),
            st.builds(power, parts, st.integers(2, 5)),
            st.builds(lambda F, G: F + G, parts, parts),
            st.builds(lambda F, G: F + G @ F, parts, parts),
        ),
        max_leaves=5,
    )
)
def test_blocks_unfold_to_the_nodes(F):
    blocks, factors = fold(F.dag), [node.factor for node in F.dag.nodes]
    assert [0, *(block.stop for block in blocks)] == [*(block.start for block in blocks), len(factors)]
    for block in blocks:
        if block.factors:
            assert factors[block.start : block.stop] == list(block.factors) * block.repeats
            assert max(F.dag.last_readers[block.start + 1 : block.stop], default=0) <= block.stop or (
                F.dag.nodes[block.start : block.stop] != tuple((f, (1,)) for f in block.factors) * block.repeats
            )
    assert len(factors) == 1 or len(boxes_of(F)) == len(blocks)


def test_large_compositions_give_short_pages_and_are_not_lowered():
    wide = ec.network([(np.ones((1000, 1000)), None), (np.ones((1, 1000)), None)])
    deep = ec.compose(*[ec.affine([[k]]) for k in range(1, 1001)])
    assert "1,000,000 nonzero weights" in text_of(wide._repr_html_())
    assert "rows" not in vars(wide.dag.nodes[0].factor.map)
    assert ("…", "989 more") in boxes_of(deep)
    assert len(deep._repr_html_()) < 20_000
    assert "too long" in ec.factor("Abs(1 - " * 150 + "x" + ")" * 150)._repr_html_()


@pytest.mark.parametrize(
    ("F", "shown"),
    [
        (TENT, "x ↦ min(2x,2−2x)"),
        (ec.factor("x if x > 0 else y"), "otherwise"),
        (ec.factor(["Mod(x, 2)", "floor(x) + Heaviside(x) + frac(x) + sign(x)", "exp(-x^2)"]), "⌊x⌋"),
        (ec.network([([[1, -2]], [3]), ([[1]], None)]), "relu(x1−2x2+3)"),
        (ec.affine([[0.1]]), "(rounded)"),
        (ec.affine([[-(10**5000)]], [1]), "5000"),
        (ec.interpolant([0, 1], [0, "1/3"]), "otherwise"),
    ],
)
def test_formulas_are_typeset(F, shown):
    html = F._repr_html_()
    assert "<math>" in html
    assert html.count("<code>") == html.count('ec-plain"><code>')
    assert shown in text_of(html)


@pytest.mark.parametrize("text", ["<b>x</b>", "a&b", "$y$", r"\frac{1}{2}", '"quoted"', r"\text{<i>}"])
def test_names_and_notes_stay_text(text):
    F = replace(TENT @ ec.factor(sympy.Abs(sympy.Symbol(text))), notes=(text,))
    page = parsed(F._repr_html_())
    assert [code.text for code in page.iter("code")][:2] == [text, f"Abs({text})"]
    assert f"Note: {text}" in page.itertext()
    assert "mathjax_ignore" in page.get("class")


def test_without_its_style_a_page_shows_plain_formulas():
    html = (ec.factor("x**2/3") @ TENT)._repr_html_()
    assert all("hidden" in span.attrib for span in parsed(html).iterfind(".//span[@class='ec-rich']"))
    assert text_of(html, hidden="ec-rich").endswith("f₂x ↦ x**2/3")


def test_bounds():
    assert text_of(ec.maximum(ec.factor("Min(x, 1 - 2*x)"), (0, 1))._repr_html_()).startswith("exactly 1/3 ≈ 0.3333333")
    assert text_of(ec.Bounds(2, sympy.oo, (5,) * 64)._repr_html_()) == (
        "between 2 and ∞witness: (5, 5, 5, 5, 5, 5, … 58 more)"
    )
    assert "3.980277e+6020" in text_of(ec.Bounds(2**20_000, 2**20_000)._repr_html_()).lower()


def test_pieces_cells_and_factors():
    def rows(html):
        return [["".join(cell.itertext()) for cell in row] for row in parsed(html).iter("tr")][1:]

    assert rows(ec.pieces(ABS, (-1, 2))._repr_html_()) == [["0", "-1", "0", "1", "0"], ["1", "0", "2", "0", "2"]]
    assert [row[0] for row in rows(ec.pieces(power(TENT, 12), (0, 1))._repr_html_())][-4:] == [
        "5",
        "…",
        "4,094",
        "4,095",
    ]
    cells = rows(pieces_html(ec.pieces(ec.factor("Abs(x) + 2*y + 3"), (-1, 1))))
    assert sorted(row[2:] for row in cells) == [["(-1, 2)", "3"], ["(1, 2)", "3"]]
    assert [row[5] for row in rows(factor_table_html(ec.factor_table(ABS @ TENT, (0, 1))))] == ["2", "1"]


def test_displaying_loads_no_matplotlib():
    code = "import sys, exactcomp as ec; ec.factor('x')._repr_html_(); sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
