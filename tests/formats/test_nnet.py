import contextlib
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.cli import main
from tests.examples import examples
from tests.formats.samples import network

SMALL = Path(__file__).parent / "data" / "small.nnet"
ACAS = Path(__file__).parents[3] / "shared" / "cases" / "public" / "ACASXU_experimental_v2a_1_1.nnet"


def by_definition(path, point):
    lines = [line.rstrip(",").split(",") for line in path.read_text().splitlines() if not line.startswith("//")]
    rows = (np.array([Fraction(cell) for cell in line]) for line in lines)
    _, sizes, _, lows, highs, means, ranges = (next(rows) for _ in range(7))
    values = (np.minimum(np.maximum(point, lows), highs) - means[:-1]) / ranges[:-1]
    for layer, size in enumerate(map(int, sizes[1:])):
        values = np.maximum(values, 0) if layer else values
        values = np.array([next(rows) @ values for _ in range(size)]) + [next(rows)[0] for _ in range(size)]
    return tuple(values * ranges[-1] + means[-1])


@pytest.mark.parametrize("point", [(0, 0), (2, 1), (-5, 4), (7, 11)])
def test_values_inside_and_outside_the_box(point):
    F = ec.load(SMALL)
    assert (F(*point),) == by_definition(SMALL, point)
    assert F.box == ((-1, 3), (0, 10))


@pytest.mark.skipif(not ACAS.exists(), reason="the published network is not part of the project")
def test_acas_xu():
    assert ec.load(ACAS)(5000, 1, -2, 300, 1500) == by_definition(ACAS, (5000, 1, -2, 300, 1500))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",\n", "\n\n"),
        lambda text: text.replace(",\n", "\n").strip(),
        str.strip,
        lambda text: text.replace(",", ", ").replace("e", "E"),
    ],
)
def test_other_spellings(tmp_path, change):
    (tmp_path / "n.nnet").write_bytes(change(SMALL.read_text()).encode())
    assert ec.load(tmp_path / "n.nnet")(2, 1) == ec.load(SMALL)(2, 1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("-0.7,\n", "", "truncated"),
        ("-0.7,\n", "-0.", "truncated"),
        ("-0.7,\n", "-0.7,\n1,\n", "more after"),
        ("-1.5,0.25", "-1.5,nan", "line 10.*nan"),
        ("-1.5,0.25", "-1,5,0,25", "line 10.*expected 2"),
        ("2.0,10.0,3.0", "0,10,3", "range"),
        ("\n2,2,1,\n", "\n2,99999999,1,\n", "limit"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, cause):
    (tmp_path / "n.nnet").write_text(SMALL.read_text().replace(old, new))
    with pytest.raises(ec.Error, match=cause):
        ec.load(tmp_path / "n.nnet")


@pytest.mark.parametrize("make", [lambda: ec.load(SMALL), lambda: network(2, 4, 3)])
def test_save_then_load(tmp_path, make):
    F = make()
    assert ec.save(F, tmp_path / "n.nnet") == ()
    loaded = ec.load(tmp_path / "n.nnet")
    assert (loaded("1/3", 12), loaded.box, ec.complexity(loaded)) == (F("1/3", 12), F.box, ec.complexity(F))


def test_what_the_format_cannot_hold(tmp_path):
    with pytest.warns(ec.formats.RoundingWarning, match="1 number"):
        ec.save(ec.affine([["1/3"]]), tmp_path / "n.nnet")
    with pytest.raises(ec.InputError, match="jumps"):
        ec.save(ec.factor("sign(x)"), tmp_path / "n.nnet")


@examples(3)
@given(start=st.integers(40, 160), length=st.integers(0, 4), junk=st.text("0123456789,.-+e/\n inf\0é", max_size=4))
def test_only_our_errors_come_out(tmp_path_factory, start, length, junk):
    text, path = SMALL.read_text(), tmp_path_factory.getbasetemp() / "fuzzed.nnet"
    path.write_text(text[:start] + junk + text[start + length :], "utf-8")
    with contextlib.suppress(ec.Error):
        assert ec.load(path)(0, 0).is_Rational


LAYERS = "1, -1\n2, 0\n0.5\n-1\n1, 3\n0.25\n"
BARE = ec.network([([[1, -1], [2, 0]], [0.5, -1]), ([[1, 3]], [0.25])])
NORMALISED = BARE @ ec.factor(["(x - 5)/10", "(y - 150)/100"])


@pytest.mark.parametrize(
    ("header", "expected", "note"),
    [
        ("2\n2, 2, 1\n0\n0\n0\n0\n0\n", BARE, ""),
        ("2,2,1,2\n2,2,1\n0\n0,100\n10,200\n5,150\n10,100\n", NORMALISED, "unscaled"),
        ("2,2,1,2\n2,2,1\n0\n0,100,0\n10,200,1\n5,150,9,7\n10,100,9,3\n", 3 * NORMALISED + 7, "first 2"),
    ],
)
def test_dialects(tmp_path, header, expected, note):
    (tmp_path / "n.nnet").write_text(header + LAYERS)
    F = ec.load(tmp_path / "n.nnet")
    assert ec.identical(F, expected, [(0, 10), (100, 200)])
    assert len(F.notes) == bool(note) and note in "".join(F.notes)
    assert ec.identical(ec.load(tmp_path / "n.nnet", normalize=False), BARE, (-9, 9))


@pytest.mark.skipif(not ACAS.exists(), reason="the published networks are not part of the project")
def test_published_dialects():
    point = (5000, 1, -2, 300, 1000)
    assert ec.load(ACAS.with_name("ACASXU_nnet_1.nnet"))(point) == ec.load(ACAS)(point)
    assert ec.load(ACAS.with_name("small_nnet.nnet"))(1) == Fraction(157, 2)
    assert ec.load(ACAS.with_name("cartpole_nnet.nnet")).output_size == 2
    assert ec.load(ACAS.with_name("mnist_small.nnet")).box == ((0, 255),) * 784


def test_long_lines_are_noted(tmp_path):
    wide = ec.affine(np.random.default_rng(0).normal(size=(1, 784)).astype(np.float32))
    with pytest.warns(ec.formats.RoundingWarning, match="10,240"):
        ec.save(wide, tmp_path / "n.nnet")
    assert ec.load(tmp_path / "n.nnet")([1] * 784) == wide([1] * 784)


def test_the_box_of_the_bare_layers():
    assert ec.load(SMALL, normalize=False).box == ((-1, 1), (-0.5, 0.5))
    with pytest.raises(ec.InputError, match="option for nnet"):
        ec.load("network.onnx", normalize=False)


@pytest.mark.parametrize("box", [(-0.5, 0.5), [(4, 5), (0, 1)]])
@pytest.mark.parametrize("measure", [ec.maximum, ec.lipschitz, ec.integrate, ec.Composition.plot])
def test_a_box_past_the_limits_is_refused(tmp_path, measure, box):
    F = ec.load(SMALL)
    ec.save(F, tmp_path / "n.json")
    for G in (F, ec.affine([[1, 1]]) - 2 * F[0], ec.load(tmp_path / "n.json")):
        with pytest.raises(ec.InputError, match="normalize=False"):
            measure(G, box)


def test_boxes_that_are_not_clipped():
    F = ec.load(SMALL)
    assert ec.maximum(F, [(-1 - 1e-15, 3), (0, 10)]).value == ec.maximum(F).value
    assert ec.maximum(ec.load(SMALL, normalize=False), (-9, 9)).is_exact


def test_normalize_at_the_command_line():
    command = ["lipschitz", str(SMALL), "--box", "-0.5", "0.5"]
    assert "--no-normalize" in CliRunner().invoke(main, command).output
    answer = json.loads(CliRunner().invoke(main, [*command, "--no-normalize", "--json"]).output)
    assert answer["upper"] == str(ec.lipschitz(ec.load(SMALL, normalize=False), (-0.5, 0.5)).value)
