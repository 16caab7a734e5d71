import pickle
from pathlib import Path

import pytest
import sympy
from matplotlib.figure import Figure
from sympy import Rational, sqrt

import exactcomp as ec
from exactcomp.core.balls import compare

a = ec.parameter("a", 0, 1)
k = sympy.Symbol("k", integer=True, positive=True)
ROOT = sympy.CRootOf(sympy.Symbol("t") ** 3 + sympy.Symbol("t") - 1, 0)
BUILDERS = {
    "text": lambda a: ec.factor("a*Min(z, 1 - z)", parameters={"a": a}),
    "sympy": lambda a: ec.factor(sympy.Abs(sympy.Symbol("x") - a)),
    "table": lambda a: ec.interpolant([0, a, 1], [0, 1, a]),
    "affine": lambda a: ec.affine([[a]], [1 - a]),
    "network": lambda a: ec.network([([[a], [1]], [0, -a]), ([[1, -1]], None)]),
    "arithmetic": lambda a: (a * ec.factor("Abs(x)") + a) / (1 + a),
    "scale": lambda a: ec.factor("x") * sqrt(a),
}


def every_kind():
    parts = [BUILDERS[name](a) for name in ("text", "table", "network")]
    return ec.compose(*parts, BUILDERS["text"](ROOT)) / 4**k


def test_the_range_is_part_of_a_parameter():
    assert a == ec.parameter("a", "0", 1.0) == pickle.loads(pickle.dumps(a))
    assert a != ec.parameter("a", 0, 2)
    assert (ec.parameter("r").low, ec.parameter("r", 0, "inf").high) == (-sympy.oo, sympy.oo)
    with pytest.raises(ec.InputError, match="one name"):
        ec.integrate(BUILDERS["text"](a), (0, ec.parameter("a", 0, 2)))


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("value", [Rational(1, 3), sqrt(2) / 2, ROOT], ids=str)
def test_subs_is_building_with_the_value(tmp_path, name, value):
    F = BUILDERS[name](a)
    ec.save(F, tmp_path / "F.json")
    expected = BUILDERS[name](value)("3/4")
    for copy in (F, ec.load(tmp_path / "F.json"), pickle.loads(pickle.dumps(F))):
        assert copy.parameters == (a,)
        assert compare(copy.subs({a: value})("3/4"), expected) == 0
    assert compare(F("3/4").subs(a, value), expected) == 0
    assert F.subs({"a": value}).evaluate([0.75])[0, 0] == pytest.approx(float(expected))
    assert "0 &lt; a &lt; 1" in F._repr_html_()


def test_rational_values_give_ordinary_factors():
    N = BUILDERS["network"](a).subs(a, "1/3")
    assert ec.complexity(N) == ec.complexity(BUILDERS["network"](Rational(1, 3)))
    assert ec.lipschitz(N, (0, 1)).certificate is not None


def test_the_stored_file_of_version_3():
    loaded = ec.load(Path(__file__).parents[1] / "formats" / "data" / "version-3.json")
    values = {a: "1/3", k: 2}
    assert loaded.free_symbols == {a, k}
    assert compare(loaded.subs(values)("1/3"), every_kind().subs(values)("1/3")) == 0


def test_plots_for_chosen_values():
    axes = BUILDERS["table"](a).plot((0, 1), parameters={a: ["1/4", "1/2"]}, ax=Figure().subplots())
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["a = 1/4", "a = 1/2"]
    assert [0.25, 1.0] in axes.lines[0].get_xydata().tolist()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda F: ec.parameter("a", 1, 1), "low < high"),
        (lambda F: F.subs({a: 1}), "0 < a < 1"),
        (lambda F: F.subs({a: sympy.pi / 4}), "algebraic"),
        (lambda F: F.evaluate([0]), "subs"),
        (lambda F: F.plot((0, 1)), "parameters="),
        (lambda F: ec.pieces(F, (0, 1)), "subs"),
        (lambda F: ec.pieces(ec.factor("x") * sqrt(a), (0, 1)), "subs"),
        (lambda F: F * sympy.Symbol("c"), "ec.parameter"),
        (lambda F: ec.interpolant([0, sympy.Symbol("c")], [0, 1]), "ec.parameter"),
        (lambda F: ec.factor(a * sympy.Symbol("a")), "both an input and a parameter"),
        (lambda F: ec.lipschitz(F, (0, 1)) < 5, "all values"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ec.Error, match=cause):
        call(BUILDERS["table"](a))
