"""Formulas of the kinds that other systems get wrong, with their exact answers."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from gmpy2 import mpq

import exactcomp as ec
from exactcomp.engines.line.sampling import sample_points

CASES = json.loads((Path(__file__).parents[2] / "data" / "formulas.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reported_cases(case):
    F, box = ec.factor(case["expr"]), (case["low"], case["high"])
    assert ec.integrate(F, box) == Fraction(case["integral"])
    assert ec.norm(F, box) ** 2 == Fraction(case["l2_squared"])
    assert ec.maximum(F, box).value == Fraction(case["maximum"])
    expected = sympy.oo if case["lipschitz"] == "discontinuous" else Fraction(case["lipschitz"])
    assert ec.lipschitz(F, box).value == expected


@pytest.mark.parametrize(
    ("formula", "box", "integral"),
    [
        ("x**3*Abs(x - 1)", (0, 2), "5/2"),
        ("Piecewise((x**2, x < 1), (2 - x, True))", (0, 2), "5/6"),
        ("Abs(x*Heaviside(x) - 1)*x", (-1, 2), "1/2"),
        ("7", (0, 2), "14"),
    ],
)
def test_products_that_no_kink_follows(formula, box, integral):
    assert ec.integrate(ec.factor(formula), box) == Fraction(integral)


def test_composed_polynomials():
    logistic = ec.factor("4*x*(1 - x)")
    # Its k-th iterate is (1 − T_{2^k}(1 − 2x))/2, and the Chebyshev polynomial T_n has the mean 1/(1 − n²).
    assert ec.integrate(ec.compose(*[logistic] * 6), (0, 1)) == (1 - Fraction(1, 1 - 64**2)) / 2
    with pytest.raises(ec.LimitError, match="degree"):
        ec.integrate(ec.compose(*[logistic] * 40), (0, 1))


def test_nested_products_are_refused_before_their_digits_explode():
    zigzag = ec.interpolant([Fraction(i, 99) for i in range(100)], [Fraction(i % 7, 100 + i) for i in range(100)])
    F = ec.compose(*[ec.factor("4*x*(1 - x)")] * 40, zigzag + ec.factor("Abs(x - 1/2)"))
    for question in (lambda: ec.integrate(F, (0, 1)), lambda: F("1/7")):
        with pytest.raises(ec.LimitError, match="limit of"):
            question()


def test_polynomials_that_differ_on_a_sliver():
    F, G = ec.factor("x*Abs(x)"), ec.factor("Piecewise((x**2, x > 1e-9), (-x**2, True))")
    assert ec.identical(F, ec.factor("x**2*sign(x)"), (-1, 1))
    (x,) = ec.distinguish(F, G, (-1, 1))
    assert 0 < x < Fraction(1, 10**9)


@pytest.mark.parametrize("formula", ["Abs(x*x - 2)", "sin(x)", "Abs(pi*x - 1)"])
@pytest.mark.parametrize("measure", [ec.count_pieces, ec.pieces])
def test_what_is_not_exact_points_to_implant(formula, measure):
    with pytest.raises(ec.NotExactError, match=r"ec\.implant"):
        measure(ec.factor(formula), (0, 2))


def test_a_flat_piece_on_a_jump_takes_the_value_as_written():
    F = ec.factor("Heaviside(x)") @ ec.factor("Max(x, 0)")
    assert ec.integrate(F, (-1, 1)) == Fraction(3, 2)
    assert ec.minimum(F, (-1, 1)).value == Fraction(1, 2)


def test_cancelling_kinks_and_jumps_do_not_count():
    F = ec.network([([[1], [-1]], [0, 0]), ([[1, -1]], [0])])
    assert (ec.lipschitz(F, (-1, 1)).value, ec.count_pieces(F, (-1, 1))) == (1, 1)
    G = ec.factor("floor(x)") + ec.factor("frac(x)")
    assert (ec.lipschitz(G, (-3, 3)).value, ec.pieces(G, (-3, 3)).xs) == (1, [-3, 3])


def test_a_kink_passes_through_either_side_of_a_product():
    gate, bent = ec.factor("sign(x + 5)") @ ec.factor("Abs(x - 1/2)"), ec.factor("Abs(x)")
    for F in (gate * bent, bent * gate):
        assert ec.count_pieces(F, (-1, 1)) == 2


def test_pieces_with_huge_ends_can_be_shown():
    listed = ec.pieces(ec.interpolant([0, Fraction(1, 10**5000)], [0, 1]), (0, 1))
    assert repr(listed) == "<2 piece(s) with ends [0, 1/100…000 ≈ 1.000000e-5000, 1]>"


def test_a_spike_on_a_sample_is_no_difference():
    (sample,) = sample_points(mpq(0), mpq(1), 1)
    assert ec.identical(ec.factor(f"Piecewise((7, Eq(x, {sample})), (x, True))"), ec.factor("x"), (0, 1))


def test_held_inputs():
    F = ec.factor("Abs(x - y)")
    box = [("1/4", "1/4"), (0, 1)]
    assert ec.integrate(F, box) == Fraction(5, 16)
    assert ec.maximum(F, box).witness == (Fraction(1, 4), 1)
    assert (ec.maximum(F, [(1, 1), (3, 3)]).value, ec.lipschitz(F, [(1, 1), (3, 3)]).value) == (2, 0)
    with pytest.raises(ec.InputError, match="a single point"):
        ec.pieces(F, (1, 1))


def test_an_irrational_scale_stays_exact():
    root, tent = sympy.sqrt(3), ec.factor("Min(2*x, 2 - 2*x)")
    F = root * tent
    assert ec.norm(F, (0, 1)) == 1
    assert ec.inner(F + 2 * F, ec.factor("sqrt(2)*x"), (0, 1)) == 3 * sympy.sqrt(6) / 4
    assert ec.gram([F, tent], (0, 1)).tolist() == [[1, root / 3], [root / 3, Fraction(1, 3)]]
    assert (ec.minimum(-F, (0, 1)).value, ec.maximum(-F, (0, 1)).value) == (-root, 0)
    assert ec.lipschitz(-F, (0, 1)).value == 2 * root
    assert ec.pieces(F, (0, 1)).ys == [0, root, 0]
    assert ec.identical(root * F, 3 * tent, (0, 1))
    assert not ec.identical(F, tent, (0, 1))
    assert ec.identical(F - F, tent - tent, (0, 1))


def test_linear_operations_keep_an_irrational_scale_outside():
    root, tent = sympy.sqrt(3), ec.factor("Min(2*x, 2 - 2*x)")
    F = root * tent
    assert ec.integrate(sum(c * F for c in (0, 1, 3)), (0, 1)) == 2 * root
    assert ec.integrate(0 * F + tent, (0, 1)) == Fraction(1, 2)
    assert ec.integrate(abs(-F + root / 2), (0, 1)) == root / 4
    assert ec.integrate(ec.compose(root * ec.affine([[2]]), ec.affine([[0, 1]]), ec.stack(F, -F)), (0, 1)) == -3
    assert (ec.affine([[1]], [1]) @ ec.affine([[2]]) @ F)("1/2") == 2 * root + 1
    assert ec.compose(tent, ec.affine([[2]]), F)("1/2") == 2 - 4 * root


def test_a_piecewise_must_cover_the_box():
    F = ec.factor("Piecewise((x, x < 1), (2, x > 1))") + ec.factor("Piecewise((0, x <= 3))")
    assert ec.integrate(F, (0, 3)) == Fraction(9, 2)
    for measure in (ec.integrate, ec.lipschitz, ec.count_pieces, lambda F, box: ec.gram([F], box)):
        with pytest.raises(ec.InputError, match="no branch for part of the box"):
            measure(F, (0, 4))
