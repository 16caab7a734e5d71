import contextlib
import json
import os
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from tests.examples import examples
from tests.formats.samples import SAMPLES, every_kind

STORED = Path(__file__).parent / "data" / "version-1.json"


def round_trip(F, folder):
    assert ec.save(F, folder / "first.json") == ()
    loaded = ec.load(folder / "first.json")
    ec.save(loaded, folder / "second.json")
    assert (folder / "second.json").read_text() == (folder / "first.json").read_text()
    return loaded


@pytest.mark.parametrize("name", SAMPLES)
def test_save_then_load_is_the_identity(tmp_path, name):
    F = SAMPLES[name]()
    F = replace(F, box=((mpq(-1, 3), mpq(2)),) * F.input_size, notes=("rounded, «somewhat»",))
    loaded = round_trip(F, tmp_path)
    point = [Fraction(k + 2, 7) for k in range(F.input_size)]
    assert loaded(*point) == F(*point)
    assert (loaded.scale, loaded.names, loaded.box, loaded.notes) == (F.scale, F.names, F.box, F.notes)
    assert ec.complexity(loaded) == ec.complexity(F)


def test_a_deep_composition_stores_its_factor_once(tmp_path):
    loaded = round_trip(ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * 10_000), tmp_path)
    assert (len(loaded.dag.nodes), len({node.factor for node in loaded.dag.nodes})) == (10_000, 1)
    assert loaded("1/5") == Fraction(4, 5)


def test_huge_numbers_and_symbols_with_assumptions(tmp_path):
    t = sympy.Symbol("t", positive=True)
    F = ec.factor(sympy.Abs(t - sympy.Rational(1, 3) ** 20_000) + 1)
    assert round_trip(F, tmp_path).to_sympy() == F.to_sympy()
    G = ec.interpolant([0, Fraction(1, 7**9000)], [0, 1]) * (1 + sympy.pi)
    assert round_trip(G, tmp_path)(Fraction(1, 7**9001)) == (1 + sympy.pi) / 7


def test_long_lists_are_packed_without_loss(tmp_path):
    weights = np.random.default_rng(0).normal(size=(60, 60))
    F = ec.network([(weights.astype("f4"), None), (np.tril(weights), weights[0])])
    assert round_trip(F, tmp_path)(*weights[1]) == F(*weights[1])
    assert re.findall(r'{"(\w+\d\d)":', (tmp_path / "first.json").read_text()) == ["float32", "int32", "float64"]


@pytest.mark.parametrize("version", [1, 2])
def test_the_stored_file_of_each_version(version):
    F, expected = ec.load(STORED.with_name(f"version-{version}.json")), every_kind()
    for point in [("1/2", "3/4"), ("1/5", "-1/9"), (2, 2)]:
        assert F(*point) == expected(*point)
    assert F.names == ("x", "y")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    ec.save(ec.factor("x"), tmp_path / "f.json")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ec.InputError, match="No space"):
        ec.save(ec.factor("2*x"), tmp_path / "f.json")
    assert [path.name for path in tmp_path.iterdir()] == ["f.json"]
    assert ec.load(tmp_path / "f.json")(1) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: "", "empty"),
        (lambda text: text[:500], "truncated"),
        (lambda text: "[" * 20_000, "nested|not JSON"),
        (lambda text: '{"a": 1}', "ec.save"),
        (lambda text: text.replace('"version": 1', '"version": 4'), "version is 4"),
        (lambda text: text.replace("0.25", "NaN"), "NaN"),
        (lambda text: text.replace("[0.0,1.0]", '{"float32":"AADAfwAAAAA="}'), "NaN"),
        (lambda text: text.replace("[0.0,1.0]", '{"float32":"AAA="}'), "base64"),
        (lambda text: text.replace('"floor"', '"system"'), "known head"),
        (lambda text: text.replace('"nodes":[[0,1]', '"nodes":[[0,0]'), "cycle"),
    ],
)
def test_bad_files_are_refused(tmp_path, change, cause):
    (tmp_path / "bad.json").write_text(change(STORED.read_text()))
    with pytest.raises(ec.Error, match=cause):
        ec.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("path", "cause"), [("missing.json", "No such file"), ("m.pt", "from_torch"), (3, "path is 3")]
)
def test_bad_paths(path, cause):
    with pytest.raises(ec.InputError, match=cause):
        ec.load(path)


def slots(value):
    """Every (container, key) within a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


JUNK = [None, True, -1, 0, 1, 2, 5, 10**30, 0.5, [], [0], [[]], {}, {"int32": "AAAAAA=="}, {"float32": "AAAAAA=="}]
JUNK += ["", "1/0", "7", "Pow", "And", "Piecewise", "dag", "oo"]


@examples(5)
@given(changes=st.lists(st.tuples(st.integers(0, 10**6), st.sampled_from(JUNK)), min_size=1, max_size=2))
def test_only_our_errors_come_out(tmp_path_factory, changes):
    document, path = json.loads(STORED.read_text()), tmp_path_factory.getbasetemp() / "fuzzed.json"
    places = slots(document)
    for place, junk in changes:
        container, key = places[place % len(places)]
        container[key] = junk
    path.write_text(json.dumps(document))
    with contextlib.suppress(ec.Error):
        F = ec.load(path)
        assert F.evaluate([[0.5] * F.input_size]).shape == (1, F.output_size)
