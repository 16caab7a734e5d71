"""Certificates of properties and extrema: true statements verify, and no false one does."""

import copy
import json
import pickle

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st
from sympy import oo

import exactcomp as ec
from exactcomp.certificates import CertificateError
from tests.examples import examples

SQUARE = [(-1, 1), (-1, 1)]
TRIANGLE = ec.polyhedron("x >= 0", "y >= 0", "x + y <= 1")
DIAMOND = ec.polyhedron("x + y <= 1", "x - y <= 1", "y - x <= 1", "-x - y <= 1")


def stored(result):
    return json.loads(json.dumps(result.certificate.data))


def network(seed, *sizes):
    random = np.random.default_rng(seed)
    shapes = zip(sizes[1:], sizes, strict=False)
    return ec.network(
        [(random.normal(size=shape) / shape[1] ** 0.5, random.normal(size=shape[0]) / 4) for shape in shapes]
    )


@pytest.mark.parametrize(
    ("formula", "condition", "box"),
    [
        ("Min(2*x, 2 - 2*x)", "y0 <= 1", (0, 1)),
        ("Min(3*x, 2 - 3*x)", "y0 < 1 or (3*x0 >= 1 and 3*x0 <= 1)", (0, 1)),
        ("Max(x, y) - Abs(x + y)", "y0 <= x0 or y0 <= x1", SQUARE),
        ("Max(x, y)", "y0 == x0 or y0 == x1", SQUARE),
        ("Max(x, y)", "Abs(y0 - x0) <= 2", SQUARE),
        ("Max(x, y)", "y0 >= 1/3", [(0, 1), ("1/3", "1/3")]),
        ("Max(x, y)", "y0 == 2", [(1, 1), (2, 2)]),
        ("sqrt(2)*Abs(x)", "y0 >= 0", (-1, 1)),
        ("x - floor(x)", "y0 < 1 and y0 >= 0", (-2, 3)),
        ("sign(x) + sign(-x) + sign(x - y)", "y0 != 0 or x0 == x1", SQUARE),
        ("Piecewise((x, x + y < 1), (y - 1, True))", "y0 < 1", (0, 1)),
        ("Piecewise((x, x < y), (y, x >= y))", "y0 <= x0", SQUARE),
        ("Piecewise((x + y, x + y >= 0))", "y0 >= 0", (0, 1)),
        ("x", "x0 <= 1", (0, 1)),
        ("x*floor(y)", "y0 <= 1", SQUARE),
        ("Max(x, y)", "y0 < x0 + x1 or y0 >= x0 + x1", SQUARE),
        ("Abs(x - y)", "y0 <= 1", DIAMOND),
        ("Abs(x - y)", "y0 == 0", ec.polyhedron("x >= y", "x <= y")),
        ("Abs(x) - Abs(x - 1)", "y0 <= 1", (-oo, oo)),
    ],
)
def test_what_holds_has_a_certificate(formula, condition, box):
    F = ec.factor(formula)
    decision = pickle.loads(pickle.dumps(ec.decide(F, condition, box)))
    assert decision.holds
    assert len(ec.verify(F, stored(decision)).cases) == len(decision.certificate.data["proofs"]) > 0


def test_only_what_holds_and_is_piecewise_linear_has_one():
    assert ec.decide(ec.factor("Abs(x)"), "y0 > 0", (-1, 1)).certificate is None
    assert ec.maximum(ec.factor("Piecewise((x*y, x > y), (0, True))"), (0, 1)).certificate is None
    assert ec.maximum(ec.factor("sin(x)"), (0, 1)).certificate is None


@pytest.mark.parametrize("measure", [ec.maximum, ec.minimum])
@pytest.mark.parametrize(
    ("formula", "box"),
    [
        ("Min(x, 1 - 2*x)", (0, 1)),
        ("-sqrt(2)*(Abs(3*x - 1) + Max(x, y))", SQUARE),
        ("x - floor(x)", (0, 2)),
        ("sign(x)**2 + Heaviside(Max(x, 0)) + y", SQUARE),
        ("Piecewise((x + y, x + y < 1), (0, True))", (0, 1)),
        ("Piecewise((x, x < y), (1 - y, x > y))", SQUARE),
        ("Max(x, y)", [(0, 1), ("1/3", "1/3")]),
        ("Max(x, y)", [(1, 1), (2, 2)]),
        ("Abs(x - 2*y) - x", TRIANGLE),
        ("Abs(x - 2*y) + Max(x, y)", DIAMOND),
        ("Min(Abs(x - 3), 5) - Abs(x)", (-oo, oo)),
        ("Abs(x - y) + Min(x, 2)", [(0, oo), (-oo, oo)]),
    ],
)
def test_an_extremum_has_a_certificate(measure, formula, box):
    F = ec.factor(formula)
    bounds = measure(F, box)
    assert ec.verify(F, stored(bounds)) == bounds


@pytest.mark.parametrize("sizes", [(2, 8, 8, 1), (5, 12, 12, 1), (12, 16, 1)])
def test_the_maximum_of_a_network_and_no_number_beside_it(sizes):
    N = network(1, *sizes)
    top = ec.maximum(N, (-1, 1))
    data = stored(top)
    assert ec.verify(N, data) == top
    for shift in (mpq(1, 10**40), -mpq(1, 10**40)):
        moved = str(mpq(data["upper"]) + shift)
        with pytest.raises(CertificateError):
            ec.verify(N, data | {"lower": moved, "upper": moved})


def test_a_recorded_tree_is_not_searched_for_again(monkeypatch):
    N = network(3, 6, 60, 60, 1)
    box = [(0, 1), (0, 0), (0, 1), (1, 1), (0, 1), (0, "1/3")]
    top = float(ec.maximum(N, box))
    decision = ec.decide(N, f"y0 < {top + 1e-3} or y0 + x0 < {top}", box)
    monkeypatch.delattr("exactcomp.engines.cells.proving.recorded.search")
    data = stored(decision)
    assert len(data["proofs"][0]["boxes"]) > 5
    ec.verify(N, data)
    for constraint in data["constraints"][-2:]:
        constraint[1] = str(mpq(constraint[1]) + mpq(1, 100))
    with pytest.raises(CertificateError, match="counterexample"):
        ec.verify(N, data)


def test_depth_costs_nothing_where_ranges_suffice():
    F = ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * 40)
    assert ec.verify(F, stored(ec.maximum(F, (0, 1)))).value == 1


small = st.integers(-2, 2)
forms = st.builds("({}*x + {}*y + {}/2)".format, small, small, small)
formulas = st.recursive(
    forms,
    lambda inner: st.one_of(
        st.builds("{}({})".format, st.sampled_from(["Abs", "-Abs", "sign", "floor"]), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["Max", "Min"]), inner, inner),
        st.builds("({} - {})".format, inner, inner),
    ),
    max_leaves=3,
)
GRID = [(mpq(i, 4), mpq(j, 4)) for i in range(-4, 5) for j in range(-4, 5)]


def function(formula):
    return ec.factor(formula, ["x", "y"])


@examples(2 / 3)
@given(formulas, formulas, st.sampled_from(["<", "<="]), forms)
def test_a_certificate_proves_nothing_false(formula, other, relation, side):
    """The proof is tried on another function, and on other statements. A grid tells when those are false."""
    F = function(formula)
    top = ec.maximum(F, SQUARE)
    assert ec.verify(F, stored(top)) == top
    decision = ec.decide(F, f"y0 {relation} {top.value} or {side} < 0", SQUARE)
    if not decision.holds:
        return
    data = stored(decision)
    ec.verify(F, data)
    attempts = [(function(other), data)]
    for place, (weights, constant, sign) in enumerate(data["constraints"]):
        for changed in ([weights, constant, ">="], [weights, str(mpq(constant) + mpq(1, 4)), sign]):
            attempts.append((F, copy.deepcopy(data)))
            attempts[-1][1]["constraints"][place] = changed
    for G, attempt in attempts:
        try:
            proved = ec.verify(G, attempt)
        except CertificateError:
            continue
        for point in GRID:
            values = [*point, mpq(str(G(*point)))]
            assert not any(all(part.holds_at(values) for part in case) for case in proved.cases)


def forged(F, condition, box, change):
    data = stored(ec.decide(F, condition, box))
    change(data)
    with pytest.raises(CertificateError):
        ec.verify(F, data)


@pytest.mark.parametrize(
    "proof",
    [
        {},
        {"boxes": []},
        {"boxes": [["bound"]]},
        {"boxes": [["flat", {"0": "1"}]]},
        {"boxes": [["exact", {}, {}]]},
        {"boxes": [["exact", {"2": "-1"}, {}]]},
        {"boxes": [["exact", {"2": "0"}, {}]]},
        {"boxes": [["halve", 0, "1/3"], ["bound"]]},
        {"boxes": [["halve", 0, "1/3"], ["exact", {"2": "1"}, {}], ["exact", {"2": "1"}, {}]]},
        {"boxes": [["split", 0, "1/3"], ["bound"], ["bound"]]},
        {"boxes": [["bound", {"0": "1e400"}]]},
        {"boxes": [["bound", {"0": "-1e308"}]]},
        {"boxes": [["bound", {"0": "nan"}]]},
        {"strata": []},
        {"strata": [["empty", {}]]},
        {"strata": [["split", 0, "1/3"], ["empty", {"2": "1", "3": "3"}], ["empty", {"2": "1", "3": "3"}]]},
        {"consequences": [{"0": "-1"}], "boxes": [["bound"]]},
    ],
)
def test_a_counterexample_on_one_point_cannot_be_hidden(proof):
    def change(data):
        data["constraints"][-1][2] = ">="
        data["proofs"] = [proof]

    forged(ec.factor("Min(3*x, 2 - 3*x)"), "y0 <= 1", (0, 1), change)


def test_the_value_at_a_jump_counts_for_a_property_and_not_for_an_extremum():
    F = ec.factor("1 - Abs(sign(x))")
    top = stored(ec.maximum(F, (-1, 1)))
    assert ec.verify(F, top).value == 0
    with pytest.raises(CertificateError, match="does not reach"):
        ec.verify(F, top | {"lower": "1", "upper": "1", "witness": ["0"], "direction": ["0"]})

    def change(data):
        data["constraints"][-1][1] = "0"
        data["proofs"] = [top["proof"]]

    forged(F, "y0 <= 1", (-1, 1), change)


@pytest.mark.parametrize("change", [{"witness": ["2"]}, {"ray": ["1"]}, {"direction": ["1"]}])
def test_the_witness_of_an_extremum_stays_in_the_domain(change):
    F = ec.factor("x + floor(x)")
    with pytest.raises(CertificateError, match=r"witness|floor"):
        ec.verify(F, stored(ec.maximum(F, (0, 1))) | {"lower": "2", "upper": "oo"} | change)


@pytest.mark.parametrize("size", ["1e-400", "1e-310", "1e200", "1e400"])
def test_numbers_beyond_floats_prove_nothing_false(size):
    F = ec.factor(f"Abs({size}*x - {size}*y) - Abs({size}*x)")
    top = ec.maximum(F, SQUARE)
    data = stored(top)
    assert ec.verify(F, data) == top
    with pytest.raises(CertificateError):
        ec.verify(F, data | {"lower": "0", "upper": str(mpq(size) / 2), "proof": {"boxes": [["bound"]]}})


def test_each_case_needs_its_proof():
    forged(ec.factor("Abs(x)"), "y0 <= 1 and y0 >= 0", (-1, 1), lambda data: data["proofs"].pop())
