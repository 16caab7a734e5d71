"""The reader of VNN-LIB."""

import gzip
from collections import Counter
from itertools import product

import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.core.properties import Constraint

HEAD = "; a comment (\n(declare-const X_0 Real)\n(declare-fun X_1 () Real)\n(declare-const Y_0 Real)\n"


def load(tmp_path, text, head=HEAD):
    (tmp_path / "p.vnnlib").write_text(head + text)
    return ec.load(tmp_path / "p.vnnlib")


@pytest.mark.parametrize(
    ("text", "value"),
    [("0.1", "1/10"), ("-1e-5", "-1/100000"), ("(- 2.50E+1)", "-25"), ("(/ 1 3)", "1/3"), (".5", "1/2"), ("+3.", "3")],
)
def test_numbers_are_exact(tmp_path, text, value):
    found = load(tmp_path, f"(assert (> Y_0 {text}))\n(check-sat)")
    assert (found.input_size, found.output_size) == (2, 1)
    assert found.cases == ((Constraint(((2, 1),), -mpq(value), True),),)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("(or (and (<= X_0 0) (< X_1 1)) (>= Y_0 X_0))", lambda a, b, y: (a <= 0 and b < 1) or y >= a),
        ("(not (or (<= X_0 0) (and (> X_1 0) (< Y_0 0))))", lambda a, b, y: a > 0 and (b <= 0 or y >= 0)),
        ("(=> (= X_0 X_1) (>= Y_0 0) (distinct Y_0 1))", lambda a, b, y: a != b or y < 0 or y != 1),
        ("(not (distinct X_0 X_1 Y_0))", lambda a, b, y: len({a, b, y}) < 3),
        ("(not (= X_0 X_1 Y_0))", lambda a, b, y: not a == b == y),
        ("(<= -1 (- X_0 X_1 Y_0) (* 2 (/ (- Y_0) 4) 2))", lambda a, b, y: -1 <= a - b - y <= -y),
        ("(let ((s (+ X_0 X_1 (* Y_0 0)))) (and true (or false (< s 1))))", lambda a, b, y: a + b < 1),
    ],
)
def test_the_cases_mean_what_the_formula_does(tmp_path, text, meaning):
    cases = load(tmp_path, f"(assert {text})").cases
    for point in product(map(mpq, (-1, 0, 1, 2)), repeat=3):
        assert any(all(part.holds_at(point) for part in case) for case in cases) == meaning(*point)


def test_a_compressed_file_from_windows(tmp_path):
    text = "(assert (<= X_0 Y_0))"
    (tmp_path / "p.vnnlib.gz").write_bytes(gzip.compress((HEAD + text).replace("\n", "\r\n").encode("utf-8-sig")))
    assert ec.load(tmp_path / "p.vnnlib.gz") == load(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "asserts nothing"),
        ("(assert (<= X_0 1)", "line 5 is not closed"),
        ("(assert (<= X_0 1)))", "outside all commands"),
        ("\n(assert (<= X_7 1))", "line 6.*X_7"),
        ("(assert (<= (* X_0 X_1) 1))", "product of variables"),
        ("(assert (<= (/ 1 X_1) 1))", "division by variables"),
        ("(assert (<= (/ X_1 0) 1))", "divides by 0"),
        ("(assert (<= (ite (< X_0 0) X_1 0) 1))", "uses if"),
        ("(assert (forall ((z Real)) (< z X_0)))", "quantifier"),
        ("(assert (<= X_0 1,5))", "a number on line 5"),
        ("(declare-const X_2 Int)", "only Real"),
        ("(declare-const X_3 Real)", "does not declare X_2"),
        ("(declare-const speed Real)", "declares 'speed'"),
        ("(vnnlib-version <2.0>)", "VNN-LIB 2"),
        ('(include "other.vnnlib")', "command 'include'"),
        ('(set-option :regular-output-channel "out")', "command 'set-option'"),
        ("()", "not supported"),
    ],
)
def test_what_is_not_supported_is_named(tmp_path, text, message):
    with pytest.raises(ec.InputError, match=message):
        load(tmp_path, text)


def test_too_many_cases_are_refused_before_they_are_listed(tmp_path):
    with pytest.raises(ec.LimitError, match="multiplied out"):
        load(tmp_path, "".join(f"(assert (or (< X_0 {k}) (> Y_0 {k})))" for k in range(60)))


def test_a_function_is_not_saved_as_a_property(tmp_path):
    with pytest.raises(ec.InputError, match="holds a property"):
        ec.save(ec.factor("x"), tmp_path / "p.vnnlib")


DECIMALS = st.sampled_from(["0", "-0.0", "-0.5", "010.50e-02", "-1e+05", "0.12421180187509465123"])
NAMES = st.sampled_from(["X_0", "X_1", "Y_0"])
COMPARISONS = st.builds("({} {} {})".format, st.sampled_from(["<", "<=", ">", ">="]), NAMES, NAMES | DECIMALS)


def joined(word, parts):
    return parts | st.lists(parts, min_size=1, max_size=3).map(lambda each: f"({word}\n{''.join(each)})")


@given(st.lists(joined("or", joined("and", COMPARISONS)), min_size=1, max_size=2))
def test_plain_assertions_are_read_as_z3_reads_them(tmp_path_factory, formulas):
    folder = tmp_path_factory.getbasetemp()
    plain, by_z3 = (load(folder, "".join(map(form.format, formulas))) for form in ("(assert {})", "( assert {})"))
    assert Counter(map(frozenset, plain.cases)) == Counter(map(frozenset, by_z3.cases))
