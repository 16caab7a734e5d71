"""Deciding conditions, against z3 on small functions and against known extrema on larger ones."""

from fractions import Fraction
from operator import eq, ge, gt, le, lt, ne

import numpy as np
import pytest
import sympy
import z3
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.engines.cells import choice
from tests.examples import examples

RELATIONS = ["<", "<=", "==", "!=", ">=", ">"]
OPERATORS = dict(zip(RELATIONS, [lt, le, eq, ne, ge, gt], strict=True))
CONTINUOUS = {
    "Max(t, 0)": lambda t: z3.If(t > 0, t, 0),
    "Abs(t)": lambda t: z3.If(t > 0, t, -t),
    "Min(Max(t, -1), 1)": lambda t: z3.If(t > 1, 1, z3.If(t < -1, -1, t)),
}
JUMPING = {
    "sign(t)": lambda t: z3.If(t > 0, z3.RealVal(1), z3.If(t < 0, z3.RealVal(-1), z3.RealVal(0))),
    "t if t > 1 else 0": lambda t: z3.If(t > 1, t, 0),
}
small = st.integers(-2, 2)


def rows(count, size):
    return st.lists(st.lists(small, min_size=size + 1, max_size=size + 1), min_size=count, max_size=count)


def affine(row, values):
    return z3.RealVal(row[-1]) + sum(weight * value for weight, value in zip(row, values, strict=False))


@st.composite
def functions(draw, activations):
    """A function with whole weights, so that ties abound, and its inputs and outputs for z3."""
    inputs = values = [z3.Real(f"x{index}") for index in range(draw(st.integers(1, 3)))]
    F = ec.affine(np.eye(len(inputs), dtype=int))
    for is_last in [False] * draw(st.integers(1, 2)) + [True]:
        matrix = draw(rows(2 if is_last else draw(st.integers(1, 3)), len(values)))
        F = ec.affine([row[:-1] for row in matrix], [row[-1] for row in matrix]) @ F
        values = [affine(row, values) for row in matrix]
        if not is_last:
            name = draw(st.sampled_from(sorted(activations)))
            F = ec.stack(*(ec.factor(name) @ F[index] for index in range(len(values))))
            values = list(map(activations[name], values))
    return F, inputs, values


@st.composite
def conditions(draw, variables, depth):
    """The text of a condition on the named variables, and the same for z3."""
    kind = draw(st.sampled_from(["atom", "and", "or", "not"] if depth else ["atom"]))
    if kind == "atom":
        names = draw(st.lists(st.sampled_from(sorted(variables)), min_size=1, max_size=2))
        (row,), relation = draw(rows(1, len(names))), draw(st.sampled_from(RELATIONS))
        text = " + ".join([*(f"({weight})*{name}" for weight, name in zip(row, names, strict=False)), f"({row[-1]})"])
        left = affine(row, map(variables.get, names))
        return f"{text} {relation} 0", [left < 0, left <= 0, left == 0, left != 0, left >= 0, left > 0][
            RELATIONS.index(relation)
        ]
    first, second = (draw(conditions(variables, depth - 1)) for _ in range(2))
    if kind == "not":
        return f"not ({first[0]})", z3.Not(first[1])
    return f"({first[0]}) {kind} ({second[0]})", (z3.And if kind == "and" else z3.Or)(first[1], second[1])


def compare_with_z3(data, activations, ends):
    F, inputs, outputs = data.draw(functions(activations))
    variables = {f"x{i}": x for i, x in enumerate(inputs)} | {f"y{i}": y for i, y in enumerate(outputs)}
    text, condition = data.draw(conditions(variables, 2))
    sides = [data.draw(st.sampled_from(ends)) for _ in inputs]
    limits = [(f"x{i} >= {low}", inputs[i] >= low) for i, (low, _) in enumerate(sides) if low is not None]
    limits += [(f"x{i} <= {high}", inputs[i] <= high) for i, (_, high) in enumerate(sides) if high is not None]
    cuts = data.draw(
        st.lists(conditions({str(x): x for x in inputs}, 0).filter(lambda c: "!=" not in c[0]), max_size=2)
    )
    domain = ec.polyhedron("x0 >= x0", *(text for text, _ in limits + cuts))
    solver = z3.Solver()
    solver.add(z3.Not(condition), *(limit for _, limit in limits + cuts))
    is_true = solver.check() == z3.unsat
    decision = ec.decide(F, text, domain)
    assert decision.holds is is_true
    if not is_true:
        solver.add(*(x == z3.Q(value.p, value.q) for x, value in zip(inputs, decision.witness, strict=True)))
        assert solver.check() == z3.sat


BOUNDED = [(-1, 1), (-2, 1), (0, 1), (0, 2), (1, 1)]


@pytest.mark.parametrize("allowance", [0.0, 1e9])
@given(data=st.data())
def test_continuous_functions_against_z3(allowance, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "decision_allowance", lambda _: allowance)
        patch.setattr(choice, "exact_allowance", lambda *_: allowance)
        compare_with_z3(data, CONTINUOUS, BOUNDED)


@examples(1)
@given(st.data())
def test_jumps_and_unbounded_domains_against_z3(data):
    compare_with_z3(data, CONTINUOUS | JUMPING, [*BOUNDED, (None, None), (0, None), (None, 1)])


@pytest.mark.parametrize("widths", [[2, 24, 24, 2], [4, 16, 16, 16, 2], [12, 20, 14, 2]])
def test_the_maximum_itself_parts_weak_from_strict(widths):
    N, box = ec.network(random_network(widths, seed=5)), (Fraction(-2, 3), 1)
    top = ec.maximum(N[0], box)
    assert ec.decide(N, f"y0 <= {top.value}", box)
    assert N(ec.decide(N, f"y0 < {top.value}", box).witness)[0] == top.value
    other = N(top.witness)[1]
    assert ec.decide(N, f"y0 < {top.value} or y1 <= {other}", box)
    assert not ec.decide(N, f"y0 < {top.value} or y1 < {other}", box)


def test_a_plateau_and_a_flat_domain_of_a_larger_network():
    N = ec.network(random_network([4, 24, 24, 1], seed=6))
    level = N(0, 0, 0, 0)
    assert ec.decide(ec.factor("Max(x, 0)") @ (N - level), "y >= 0", (-1, 1), max_pieces=100)
    assert N(ec.decide(N, f"y != {level}", (-1, 1)).witness) == level
    plane = ec.polyhedron("x0 == x1", "x2 + x3 == 0", "-1 <= x0 <= 1", "-1 <= x2 <= 1")
    top = ec.maximum(N @ ec.affine([[1, 0], [1, 0], [0, 1], [0, -1]]), (-1, 1)).value
    assert ec.decide(N, f"y <= {top}", plane)
    assert N(ec.decide(N, f"y <= {top} - 1/1000", plane).witness) > top - Fraction(1, 1000)


def test_depth_and_independent_parts_cost_little():
    deep = ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * 60)
    assert ec.decide(deep, "0 <= y <= 1", (0, 1))
    assert deep(ec.decide(deep, "y < 1", (0, 1)).witness) == 1
    wide = ec.factor(" + ".join(f"Abs(Abs(3*x{index}) - 1)" for index in range(40)))
    assert ec.decide(wide, "y <= 80", (-1, 1), max_pieces=1000)


@pytest.mark.parametrize(
    ("formula", "condition", "box", "holds"),
    [
        ("sin(x)", "y < 1.01", (0, 3), True),
        ("sin(x)", "y < 0.9999", (0, 3), False),
        ("sin(x)", "y < 1", (0, 3), None),
        ("x^2", "y0 > 0", (-1, 3), False),
        ("x*y", "y0 <= x + y", (0, 1), True),
        ("sqrt(2)*Abs(x)", "y <= sqrt(2)", (-1, 1), True),
        ("sqrt(2)*Abs(x)", "y < sqrt(2)", (-1, 1), False),
        ("-sqrt(2)*Abs(x)", "y > -1.42", (-1, 1), True),
        ("exp(x) + 5*(x == 1/7)", "y < 3", (0, 1), None),
        ("floor(x)", "y <= x < y + 1", (-3, 3), True),
        (["x + y", "x - y"], "abs(y0) + abs(y[1]) <= 2", (-1, 1), True),
        ("a + b", "y0 < 3", {"a": 1, "b": 2}, False),
        ("a + b", ["y0 >= a", "y0 >= b"], (0, 1), True),
        ("a + b", "1 > 2", ec.polyhedron("a > b", "b > a"), True),
        ("a + b", sympy.Symbol("y0") < sympy.IndexedBase("x")[0] + 1, (0, 1), False),
        ("x + y", " or ".join(f"({i} <= 20*x <= {i + 1})" for i in range(20)), (0, 1), True),
        ("x + y", " or ".join(f"({i} <= 20*x < {i + 1})" for i in range(20)), (0, 1), False),
    ],
)
def test_formulas(formula, condition, box, holds):
    decision = ec.decide(ec.factor(formula), condition, box)
    assert decision.holds is holds
    assert (decision.witness is not None) == (holds is False)


@pytest.mark.parametrize(
    ("formula", "condition", "message"),
    [
        ("x1 + x2", "x1 > 0", r"x\["),
        ("x + y0", "y0 > 0", r"y\["),
        ("x + y", "y1 > 0", "y1"),
        ("x + y", "y0 + 1", "expected a condition"),
        ("x + y", True, "already evaluated"),
        ("log(x - 1/2)", "y < 0", "real value"),
        ("Piecewise((0, x < 1/2), (1, x > 1/2))", "y < 2", r"no branch for the point \(1/2\)"),
    ],
)
def test_refusals(formula, condition, message):
    with pytest.raises(ec.InputError, match=message):
        ec.decide(ec.factor(formula), condition, (0, 1))


def test_an_open_question_is_neither_true_nor_false():
    N = ec.network(random_network([10, 30, 30, 30, 1], seed=7))
    for limit in ({"time_limit": 0}, {"max_pieces": 2}):
        decision = ec.decide(N, "y < 5", (-1, 1), **limit)
        assert decision.holds is None
        with pytest.raises(ec.NotExactError, match=r"time limit|max_pieces"):
            bool(decision)


def test_a_claim_may_return_a_decision():
    assert ec.claims.holds(ec.decide(ec.factor("Abs(x)"), "y >= 0", (-1, 1))).truth is True
    assert ec.claims.holds(ec.decide(ec.factor("Abs(x)"), "y > 0", (-1, 1))).truth is False


def test_a_decision_and_a_property_say_what_they_are():
    tent = ec.factor("Abs(x)")
    proved = ec.verify(tent, ec.decide(tent, "y0 < x/2 + 2", (-1, 1)).certificate)
    assert repr(proved) == "Property(no point has x0 >= -1 and x0 <= 1 and 1/2*x0 - y0 <= -2)"
    smooth = ec.decide(ec.factor("exp(x)"), "y0 < 3", (0, 1))
    assert (smooth.holds, smooth.certificate) == (True, None)
    assert "no certificate, as the function or the condition is not piecewise linear" in repr(smooth)


@pytest.mark.parametrize("formula", ["Mod(2*x, 1)", "2*x if x < 1/2 else 2*x - 1", "frac(3*x/2)", "frac(-3*x)"])
def test_deep_chains_that_jump(formula):
    F = ec.compose(*[ec.factor(formula)] * 30)
    half_open = ec.polyhedron("0 <= x < 1")
    assert ec.decide(F, "0 <= y0 < 1", half_open).holds
    assert F(*ec.decide(F, "y0 != 1/7 or x < 1/3", half_open).witness) == sympy.Rational(1, 7)


@given(
    st.lists(
        st.tuples(st.sampled_from([*CONTINUOUS, *JUMPING, "floor(t)", "frac(t)"]), small, small), min_size=3, max_size=4
    ),
    st.lists(st.tuples(small, small, small, st.sampled_from(RELATIONS)), min_size=1, max_size=2),
)
def test_chains_of_one_input_against_z3(links, comparisons):
    in_z3 = CONTINUOUS | JUMPING | {"floor(t)": lambda t: z3.ToReal(z3.ToInt(t))}
    in_z3["frac(t)"] = lambda t: t - in_z3["floor(t)"](t)
    F = ec.factor("x")
    x = y = z3.Real("x")
    for name, weight, shift in links:
        F = ec.factor(name) @ ec.affine([[weight or 3]], [Fraction(shift, 2)]) @ F
        y = in_z3[name]((weight or 3) * y + z3.Q(shift, 2))
    condition = " or ".join(f"{a}*x0 + {b}*y0 {relation} {c}/2" for a, b, c, relation in comparisons)
    fails = z3.And([z3.Not(OPERATORS[relation](a * x + b * y, z3.Q(c, 2))) for a, b, c, relation in comparisons])
    solver = z3.Solver()
    solver.add(x >= -1, x <= 1, fails)
    assert ec.decide(F, condition, (-1, 1)).holds == (solver.check() == z3.unsat)
