import math

import pytest
from hypothesis import given
from sympy import Rational, Symbol, exp, log, oo, sqrt

import exactcomp as ec
from exactcomp.constructions import growth, representations
from proofs_checks.dahmen.shared.chains import build, chains
from tests.examples import examples

BOX = (-1, 1)
ABS = ec.factor("Abs(x)")


@pytest.mark.parametrize(
    ("F", "sparsity", "literal", "paper"),
    [
        (ec.factor(["x1", "x2", "x3"]), 0, 3, 0),
        (ec.factor(["x1 + x2", "x1 - x2"]), 1, 4, 2),
        (ec.factor(["x1*x2", "x1*x3"]), 1, 4, 1),
        (ec.factor("x + y") @ ec.factor(["x1", "Abs(x2)"]), 1, 4, 3),
        (ec.network([([[1, 2, 3]] * 3, [1] * 3), ([[1, 1, 1]], [1])]), 3, 12, 10),
    ],
)
def test_counts(F, sparsity, literal, paper):
    assert (ec.sparsity(F), ec.complexity(F), ec.complexity(F, "paper")) == (sparsity, literal, paper)


@examples(1 / 2)
@given(chains(2, 2), chains(2, 2))
def test_operations_keep_their_functions(g, h):
    G, H, point = build(g, 2), build(h, 2), ("1/3", "-5/7")
    assert representations.parallel(G, H, G)(point) == (*G(point), *H(point), *G(point))
    total = representations.add(G, H)
    assert representations.depth(total) == max(len(g), len(h)) + 1
    for same in (
        total,
        representations.merge_affine(total),
        representations.fuse(total),
        representations.pad(total, 6),
    ):
        assert ec.identical(same, G + H, BOX)
    assert representations.compose(H, G + H)(point) == H(*total(point))


def test_merging_joins_only_neighbours():
    F = ec.compose(ec.affine([[1, -1]], [2]), ec.factor(["2*x", "x + 1"]), ABS, ec.factor("x/2"), ec.factor("x + 1"))
    assert [layer.to_sympy() for layer in representations.merge_affine(F).layered()] == [
        Symbol("x") / 2 + Rational(1, 2),
        abs(Symbol("x")),
        Symbol("x") + 1,
    ]


def test_an_irrational_scale_adds_no_depth():
    total = representations.add(ABS * sqrt(2), ABS)
    assert representations.dimensions(total) == (1, 2, 1) and total(-1) == 1 + sqrt(2)


def test_a_linear_end_is_added_once():
    assert representations.depth(representations.with_linear_end(representations.with_linear_end(ABS))) == 2


def test_norms():
    assert representations.sup_norm(ec.factor(["x", "-3*y**2"]), BOX).value == 3
    assert representations.distance(ABS, ec.factor("x"), BOX).value == 2
    assert representations.lipschitz_norm(ec.factor("x**2"), BOX).value == 2


def test_growth_functions():
    assert growth.algebraic("1/2", 3)(4) == 6 and growth.algebraic("1/2", 3).inverse(6) == 4
    assert growth.exponential(2, 3)(1) == 3 * exp(2) and growth.exponential(2, 3).inverse(6) == log(2) / 2
    assert (growth.algebraic(3).doubling, growth.exponential(1).doubling) == (Rational(1, 8), 0)
    assert [growth.algebraic(2).complexity_for(eps) for eps in ("1/9", "1/10", 5)] == [3, 4, 1]
    assert growth.exponential(1).complexity_for("1/1000", 2) == 8


def test_a_float_rate_is_its_binary_value():
    assert growth.algebraic(0.3).complexity_for("1/360") == math.ceil(360 ** (1 / 0.3))


def test_class_bounds_against_their_definition():
    v = ec.factor("Abs(Abs(x) - 1/2) + Abs(x)/4")
    given = [ec.factor("1/2"), representations.pad(ec.factor("Abs(Abs(x) - 1/2) + 1/8"), 3), representations.pad(v, 7)]
    known, gamma = growth.Approximants(v, given, BOX), growth.algebraic(2)
    members = [(0, Rational(3, 4), 1), (0, Rational(3, 8), 1), (3, Rational(1, 8), 1), (7, 0, Rational(5, 4))]
    assert [member[1:] for member in known.members] == members
    by_N = [min(N**2 * error + norm for cost, error, norm in members if cost <= N) for N in range(1, 30)]
    assert [known.seminorm_bound(gamma, up_to=N) for N in range(1, 10)] == [max(by_N[:N]) for N in range(1, 10)]
    assert known.norm_bound(gamma) == Rational(3, 4) + max(by_N)
    assert known.k_functional_bound(3, "1/10") == Rational(9, 40)
    assert growth.Approximants(v, given[:2], BOX).seminorm_bound(gamma) == oo


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: growth.algebraic(0), "alpha is 0"),
        (lambda: growth.exponential(1).inverse(-1), "s is -1"),
        (lambda: growth.Approximants(ABS, ABS, BOX), "expected a list"),
        (lambda: growth.Approximants(ABS, [ABS], BOX, sparsity=0), "representation 1 has sparsity 1"),
        (lambda: growth.Approximants(ABS, [ABS], BOX).norm_bound(2), "growth is 2"),
        (lambda: representations.pad(ABS @ ABS, 1), "depth is 1"),
        (lambda: representations.add(ABS, ec.factor(["x", "x"])), "expected the same sizes"),
        (lambda: representations.parallel(), "at least one"),
        (lambda: representations.parallel(ABS, 3), "expected a Composition"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(ec.InputError, match=message):
        call()
