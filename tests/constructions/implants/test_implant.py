import pickle
from itertools import pairwise

import numpy as np
import onnxruntime
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.core.program import Lookup, Product, Smooth

EPS = sympy.Rational(1, 100)


def error_seen(F, network, count=4000):
    low, high = np.array(network.composition.box, dtype=float).T
    points = np.random.default_rng(0).uniform(low, high, (count, len(low)))
    points[:200] = np.where(points[:200] < (low + high) / 2, low, high)
    return np.abs(F.evaluate(points) - network.composition.evaluate(points)).max()


def steps_of(network):
    return {type(step) for step in network.composition.program.steps}


@pytest.mark.parametrize("method", ["split", "grid"])
@pytest.mark.parametrize(
    ("formula", "box"),
    [
        ("sin(5*x)", (0, 3)),
        ("sqrt(x)", (0, 1)),
        ("sqrt(1 - x**2)", (-1, 1)),
        ("sqrt(x - x**3)", (0, 1)),
        ("asin(x*(2 - x))", (0, 1)),
        ("Piecewise((exp(-1/(1 - x**2)), Abs(x) < 1), (0, True))", (-2, 2)),
        ("Abs(x*x - 2)", (0, 2)),
        ("floor(x) + exp(x)", (0, 3)),
        ("Piecewise((sqrt(x), x > 0), (1, True))", (-1, 1)),
        ("sin(x*y)", (-1, 1)),
        ("sin(x*y)", [(0, 1), (2, 2)]),
        ("Abs(x)*cos(y)", (-1, 1)),
        ("sqrt(2)*Max(sin(x), y)", (0, "1/2")),
        ("exp(-x**2 - y*z)", (0, "1/2")),
        ("tanh(a + b*c + d)", (-1, 1)),
    ],
)
def test_the_bound_holds_and_is_within_ten_times_the_error(formula, box, method):
    F = ec.factor(formula)
    network = ec.implant(F, box, EPS, method=method)
    assert network.error_bound / 10 <= error_seen(F, network) <= network.error_bound <= EPS
    assert not steps_of(network) & {Smooth, Product}


def formulas():
    unary = st.sampled_from(["sin({})", "tanh({})", "Abs({})", "exp({}/4)", "({})**2", "1/(2 + cos({}))", "({})/3 + 1"])
    binary = st.sampled_from(["({}) + ({})", "({})*({})", "({}) - pi*({})", "Max({}, {})"])
    return st.recursive(
        st.sampled_from(["x", "y", "x - y"]),
        lambda inner: st.builds(str.format, unary, inner) | st.builds(str.format, binary, inner, inner),
        max_leaves=3,
    )


@given(st.lists(formulas(), min_size=4, max_size=4), st.booleans(), st.sampled_from(["1/2", "1/30"]))
def test_random_compositions_stay_within_the_bound(texts, products, eps):
    F = ec.factor(texts[:2], inputs="x y") @ (ec.factor(texts[2:], inputs="x y") / 4)
    network = ec.implant(F, [(-1, "2/3"), (0, 1)], eps, products)
    assert error_seen(F, network, 1000) - 1e-12 <= network.error_bound <= sympy.Rational(eps)
    assert not steps_of(network) & ({Smooth, Product} if products else {Smooth})


def test_the_bound_for_a_square_is_the_exact_error():
    network = ec.implant(ec.factor("x**2"), (0, 1), "1/200")
    assert network.error_bound == network.composition("1/16") - sympy.Rational(1, 256) == sympy.Rational(1, 256)
    assert ec.integrate(network.composition) == sympy.Rational(1, 3) + sympy.Rational(1, 6 * 64)
    # Nine ReLUs with two weights each, and a bias for all but the one at 0; then the output layer's 1.
    assert network.weights == network.stored_weights == 27


def test_a_cell_that_is_cut_in_one_step_counts_its_greatest_curvature():
    F = ec.factor("x**2 + x**3/100")
    network = ec.implant(F, (0, 1), "1/2000")
    assert network.error_bound * 0.99 <= error_seen(F, network) <= network.error_bound


def test_piecewise_linear_functions_go_in_exactly():
    F = ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * 50) * ec.factor("sign(x - 1/3)")
    network = ec.implant(ec.factor("Max(x, y) + sign(x)*y"), (0, 1), EPS, products=True)
    assert network.error_bound == 0
    assert ec.implant(F, (0, 1), EPS).composition("1/7") == F("1/7")


def test_a_smooth_part_that_no_output_needs_is_dropped():
    network = ec.implant(ec.affine([[1, 0]]) @ ec.factor(["x", "sin(x)*x"]), (0, 1), EPS)
    assert (network.error_bound, network.composition("1/3") * 3) == (0, 1)
    assert not steps_of(network) & {Smooth, Product}


def test_multi_affine_products_stay_unless_asked():
    F = ec.factor("x*y + z") @ ec.factor(["sin(x)", "y", "z"])
    assert Product in steps_of(ec.implant(F, (-1, 2), EPS))
    network = ec.implant(F, (-1, 2), EPS, products=True)
    assert Product not in steps_of(network)
    assert error_seen(F, network) <= network.error_bound <= EPS


@pytest.mark.parametrize("method", ["split", "grid"])
@pytest.mark.parametrize(("formula", "most"), [("sin(100*x) - sin(100*x + 1/100)", 1), ("sin(x*y)", 2)])
def test_the_lipschitz_constant_is_controlled(formula, most, method):
    network = ec.implant(ec.factor(formula), (0, 1), "1/20" if "y" in formula else "1/1000", method=method)
    assert most / 2 <= ec.lipschitz(network.composition).value <= most


def test_branches_that_meet_are_joined_and_jumps_are_kept():
    bump = ec.implant(ec.factor("Piecewise((cos(pi*x/2)**2, Abs(x) < 1), (0, True))"), (-2, 2), EPS)
    assert ec.lipschitz(bump.composition).value <= sympy.pi / 2
    step = ec.implant(ec.factor("Heaviside(x)*exp(x)"), (-1, 1), EPS).composition
    assert [step("-1/1000"), step(0)] == [0, sympy.S.Half]


@pytest.mark.parametrize(
    ("formula", "products"),
    [
        ("Piecewise((x*y, (x > 0) & (y > 0)), (0, True))", True),
        ("Piecewise((x*y, x > y), (x**2, True))", True),
        ("Piecewise(((1 - x**2 - y**2)*cos(x), x**2 + y**2 < 1), (0, True))", False),
    ],
)
def test_branches_that_meet_in_several_variables_become_relus(formula, products):
    F = ec.factor(formula)
    network = ec.implant(F, (-1, 1), "1/10", products)
    assert error_seen(F, network) <= network.error_bound <= 0.1
    assert Product not in steps_of(network)
    assert all(step.table.is_continuous for step in network.composition.program.steps if isinstance(step, Lookup))


def test_the_bound_counts_what_a_ramp_loses():
    F = ec.factor("Piecewise((Max(0, Min(1, 30*(x - y)))*cos(y/9), x > y), (0, True))")
    network = ec.implant(F, (0, 1), 2, products=True)
    assert 0.25 < abs(network.composition("1/30", 0) - F("1/30", 0)) <= network.error_bound


@pytest.mark.parametrize("condition", ["x > y", "Eq(x, y)"])
def test_a_jump_in_several_variables_stays_even_on_a_line(condition):
    F = ec.factor(f"Piecewise((cos(x), {condition}), (0, True))")
    network = ec.implant(F, (0, 1), EPS, products=True)
    for point in [(0, 0), ("1e-9", 0), (0, "1e-9")]:
        assert abs(network.composition(*point) - F(*point)) <= network.error_bound


def test_a_root_after_an_approximated_value():
    F = ec.factor("sqrt(x)") @ ec.factor("x**2 + y**2")
    network = ec.implant(F, (-1, 1), EPS)
    assert error_seen(F, network) <= network.error_bound <= EPS


def test_chaos_is_refused_before_any_fine_table_is_built():
    with pytest.raises(ec.LimitError, match="the implants need about"):
        ec.implant(ec.compose(*[ec.factor("4*x*(1 - x)")] * 50), (0, 1), EPS)


@pytest.mark.parametrize(
    "F",
    [
        ec.factor("log(1/4 + x*y - x*sin(y))"),
        ec.factor("log(x)") @ (ec.factor("x**2") - ec.factor("x") + "1/2"),
        ec.factor("1/(1/2 + a**2 - a*b + b**2 + c**2 - c*d + d**2)"),
        ec.factor("sqrt(x**2 - 2*x*y + y**2)"),
        ec.factor("sqrt(sin(pi*x))"),
        ec.factor("x*floor(1/4 + x*y - x*sin(y))") + ec.factor("sin(y)", inputs="x y"),
    ],
)
def test_an_argument_may_stay_in_a_domain_that_its_enclosure_leaves(F):
    network = ec.implant(F, (0, 1), EPS)
    assert error_seen(F, network) <= network.error_bound <= EPS


def tree(node):
    return ec.compose(*(ec.factor([node.format(f"x{2 * i}", f"x{2 * i + 1}") for i in range(2**k)]) for k in range(6)))


@pytest.mark.parametrize("node", ["tanh({}*{})", "sin({}*{})", "sin({})*{}", "{}*{}/2"])
def test_a_tree_whose_ranges_shrink_below_its_errors_stays_small(node):
    network = ec.implant(tree(node), (-1, 1), EPS, products=True)
    assert error_seen(tree(node), network) <= network.error_bound <= EPS
    assert network.weights < 5000


def relu_network(widths, seed):
    rng = np.random.default_rng(seed)
    return ec.network([(rng.normal(size=(b, a)) / a**0.5, rng.normal(size=b) / 3) for a, b in pairwise(widths)])


@pytest.mark.parametrize(("widths", "seed"), [((2, 64, 1), 0), ((2, 24, 24, 24, 1), 1), ((2, 16, 16, 3), 2)])
def test_the_bound_stays_near_the_error_through_a_wide_network(widths, seed):
    F = relu_network(widths, seed) @ ec.factor(["sin(2*x + y)", "cos(x*y)"])
    network = ec.implant(F, (-1, 1), EPS)
    assert network.error_bound / 10 <= error_seen(F, network) <= network.error_bound <= EPS


@pytest.mark.parametrize("widths", [(8, 32, 32, 1), (6, 16, 16, 3)])
def test_the_bound_stays_near_the_error_with_many_inputs(widths):
    F = relu_network(widths, 0) @ ec.factor([f"sin(x{i})" for i in range(widths[0])])
    network = ec.implant(F, (-1, 1), EPS)
    assert network.error_bound / 10 <= error_seen(F, network) <= network.error_bound <= EPS


def test_the_bound_is_attained_where_paths_cancel():
    F = ec.network([([[1]] * 4, [1] * 4), ([[5, -4, 3, -3]], [0])]) @ ec.factor("x**2")
    network = ec.implant(F, (0, 1), 4)
    error = network.composition("1/2") - F("1/2")
    assert error == sympy.Rational(1, 4) <= network.error_bound <= error * 1.001


@pytest.mark.parametrize("low", ["0", "1/2", "0.3000000006", "1"])
def test_rounding_adds_no_slope_on_a_tiny_box(low):
    box = (sympy.Rational(low), sympy.Rational(low) + sympy.Rational(1, 10**8))
    network = ec.implant(ec.factor("sin(x)"), box, 1)
    assert float(ec.lipschitz(network.composition).value) == pytest.approx(np.cos(float(box[0])), abs=1e-3)


def test_a_tree_on_64_inputs_shares_its_implants():
    F = tree("sin({} + {})/2")
    network = ec.implant(F, (-1, 1), EPS)
    assert network.error_bound / 10 <= error_seen(F, network) <= network.error_bound <= EPS
    assert network.stored_weights * 5 < network.weights < 10_000


def test_depth_does_not_recurse():
    F = ec.compose(*[ec.factor("sin(x)/2 + 1/4")] * 1200)
    network = ec.implant(F, (0, 1), EPS)
    assert error_seen(F, network, 200) <= network.error_bound <= EPS


@pytest.mark.parametrize("method", ["split", "grid"])
@pytest.mark.filterwarnings("ignore:.*rounded to 64-bit floats")
def test_implants_pickle_save_and_export(method, tmp_path):
    F = ec.factor(["x*y", "exp(x)"]) @ ec.factor(["sin(x*y)", "Abs(y)"])
    network = ec.implant(F, (-1, 1), "1/20", products=True, method=method).composition
    for name in ("network.json", "network.onnx"):
        ec.save(network, tmp_path / name)
    for copy in (pickle.loads(pickle.dumps(network)), ec.load(tmp_path / "network.json")):
        assert copy("1/3", "-2/7") == network("1/3", "-2/7")
    session = onnxruntime.InferenceSession(tmp_path / "network.onnx")
    (given,) = session.get_inputs()
    points = np.random.default_rng(0).uniform(-1, 1, (50, 2)).astype(float if "double" in given.type else np.float32)
    assert session.run(None, {given.name: points})[0] == pytest.approx(network.evaluate(points), abs=1e-4)


@pytest.mark.parametrize(
    ("formula", "eps", "error", "message"),
    [
        ("sin(x)", 0, ec.InputError, "eps is 0"),
        ("1/x", EPS, ec.InputError, "defined and bounded"),
        ("sign(sin(x) + y)", EPS, ec.InputError, "a jump follows"),
        ("log(x)", EPS, ec.InputError, "no real value"),
        ("sqrt(x + 1 - 1e-30)", EPS, ec.InputError, "no real value"),
        ("sign(sin(x))", EPS, ec.InputError, "a jump follows"),
        ("Piecewise((sin(x), x > 0))", EPS, ec.InputError, "no branch"),
        ("sin(x)", "1e-14", ec.LimitError, r"about \d.\de\+6 nodes"),
        ("sin(x)", "1e-999", ec.LimitError, "the limit is"),
    ],
)
def test_refusals(formula, eps, error, message):
    with pytest.raises(error, match=message):
        ec.implant(ec.factor(formula), (-1, 1), eps)
