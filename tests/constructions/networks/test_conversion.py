import math
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp import calculus
from exactcomp.constructions.networks.maxima import with_maxima
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.factors import Layer
from exactcomp.core.table import RELU
from tests.core.formulas.oracle import Case, formulas, halves, points
from tests.examples import examples

f = ec.factor
TENT = f("Min(2*x, 2 - 2*x)")
CORNER = "Piecewise((Min(x, y), (x > 0) & (y > 0)), (0, True))"
far_points = st.lists(st.fixed_dictionaries(dict.fromkeys("xy", st.fractions(-50, 50, max_denominator=7))), max_size=4)


def forward(N, *point):
    """The network's values by plain matrix products, which also shows that it is a chain of ReLU layers."""
    *hidden, last = N.dag.nodes
    assert all(isinstance(factor, Layer) and sources == (1,) for factor, sources in N.dag.nodes)
    assert all(node.factor.activation is RELU for node in hidden) and last.factor.activation is None
    values = np.array(list(map(Fraction, point)), object)
    for node in hidden:
        values = np.maximum(node.factor.map.dense().dot(values) + node.factor.map.bias, 0)
    return list(last.factor.map.dense().dot(values) + last.factor.map.bias)


def combined(template, function):
    return lambda *parts: Case(
        template.format(*(part.text for part in parts)), lambda point: function(*(part.at(point) for part in parts))
    )


def plane(a, b, c):
    return Case(f"({a}*x + {b}*y + {c})", lambda point: a * point["x"] + b * point["y"] + c)


PLAIN = {
    "Max({0}, {1})": max,
    "Min({0}, {1})": min,
    "(Abs({0}) - {1})": lambda a, b: abs(a) - b,
    "(({0} + {1} + Abs({0} - {1}))/2)": max,
    "({0} - relu({0} - {1}))": min,
    "(clip({0}, -1, 1/2) + 2*{1})": lambda a, b: min(max(a, -1), Fraction(1, 2)) + 2 * b,
}
WITH_JUMPS = {
    "Piecewise(({0}, {0} >= {1}), ({1}, True))": max,
    "({0}*({0} < {1}) + {1}*({0} >= {1}))": min,
    "(sign({0})*{0} + {1})": lambda a, b: abs(a) + b,
    "Piecewise((Min({0}, {1}), ({0} > 0) & ({1} > 0)), (0, True))": lambda a, b: max(min(a, b), 0),
    "(relu({0})*relu(-{0}) + {1})": lambda a, b: b,
}
WITH_FLOORS = {"(Abs(Mod({0}, 4) - 2) - {1})": lambda a, b: abs(a % 4 - 2) - b}


def continuous(spellings, depth):
    parts = st.builds(plane, halves, halves, halves)
    if depth > 1:
        parts = st.sampled_from([parts, continuous(spellings, depth - 1)]).flatmap(lambda kind: kind)
    return st.sampled_from(list(spellings.items())).flatmap(lambda item: st.builds(combined(*item), parts, parts))


def chained(pairs):
    return ec.compose(*(f([case.text for case in pair], inputs="x y") for pair in reversed(pairs)))


def through(pairs, point):
    for pair in pairs:
        point = dict(zip("xy", [case.at(point) for case in pair], strict=True))
    return list(point.values())


def chains(spellings, depth, length):
    return st.lists(st.tuples(*[continuous(spellings, depth)] * 2), min_size=1, max_size=length)


@examples(1 / 2)
@given(pairs=chains(PLAIN, 3, 4), near=points, far=far_points)
def test_a_function_without_jumps_is_converted_everywhere(pairs, near, far):
    N = ec.to_network(chained(pairs))
    assert [forward(N, p["x"], p["y"]) for p in near + far] == [through(pairs, point) for point in near + far]


@examples(1 / 4)
@given(pairs=chains(PLAIN | WITH_JUMPS, 2, 2), near=points, far=far_points)
def test_branches_that_meet_are_converted_everywhere(pairs, near, far):
    N = ec.to_network(chained(pairs))
    assert [forward(N, p["x"], p["y"]) for p in near + far] == [through(pairs, point) for point in near + far]


@examples(1 / 4)
@given(case=continuous(WITH_JUMPS | WITH_FLOORS, 2), points=points)
def test_floors_are_converted_on_a_box_and_an_added_jump_is_refused(case, points):
    N = ec.to_network(f(case.text, inputs="x y"), (-2, 2))
    assert [forward(N, p["x"], p["y"]) for p in points] == [[case.at(point)] for point in points]
    with pytest.raises(ec.InputError, match="jumps"):
        ec.to_network(f(f"{case.text} + (x + y > 1)*(x > 1)*(y - 1)/1000", inputs="x y"), (-2, 2))


@examples(1 / 2)
@given(case=formulas("x") | formulas("xy"), points=points)
def test_any_formula_is_converted_exactly_or_refused(case, points):
    try:
        N = ec.to_network(f(case.text, inputs="x y"), (-2, 2))
    except (ec.InputError, ec.NotExactError) as error:
        assert "jumps" in str(error) or "not piecewise linear" in str(error)
    else:
        assert [forward(N, p["x"], p["y"]) for p in points] == [[case.at(point)] for point in points]


MAXIMA = [
    "Max({0}, {1})",
    "(-Min(-{0}, -{1}))",
    "(({0} + {1} + Abs({0} - {1}))/2)",
    "({1} + relu({0} - {1}))",
    "({0} + relu({1} - {0}))",
    "Piecewise(({0}, {0} > {1}), ({1}, True))",
    "({0}*({0} > {1}) + {1}*({0} <= {1}))",
]


@examples(1 / 4)
@given(data=st.data(), size=st.integers(2, 33))
def test_any_tree_of_maxima_gets_the_least_depth(data, size):
    identity = ec.affine(np.eye(size))
    parts = [identity[index] for index in range(size)]
    while len(parts) > 1:
        pair = [parts.pop(), parts.pop(data.draw(st.integers(0, len(parts) - 1)))]
        larger = f(data.draw(st.sampled_from(MAXIMA)).format("a", "b")) @ ec.stack(*pair)
        parts.insert(data.draw(st.sampled_from([0, len(parts)])), larger)
    N = ec.to_network(parts[0])
    assert calculus.depth(N) == math.ceil(math.log2(size)) + 1
    assert calculus.connectivity(N) <= 20 * size
    point = data.draw(st.permutations(range(-size, 0)))
    assert forward(N, *point) == [-1]


@pytest.mark.parametrize(
    "text",
    [
        *(reduce(spelling.format, "abcd") for spelling in MAXIMA),
        "Piecewise((a, (a >= b) & (a >= c) & (a >= d)), (b, (b >= c) & (b >= d)), (c, c >= d), (d, True))",
    ],
)
def test_a_maximum_in_one_formula_gets_the_least_depth(text):
    N = ec.to_network(f(text))
    assert calculus.depth(N) == 3
    assert ec.identical(N, f("Max(a, b, c, d)"), ("-inf", "inf"))


def test_the_maximum_of_many_dense_forms():
    names = ", ".join(f"x{index}" for index in range(100))
    F = f(f"Max({names})") @ ec.affine(np.random.default_rng(0).integers(-3, 4, (100, 30)))
    N = ec.to_network(F)
    point = list(range(30))
    assert (calculus.depth(N), N(point)) == (8, F(point))


def test_sums_of_sums_stop_growing():
    size = 1024
    layers = (AffineMap.from_rows(size, [{i: 1, i ^ 2**k: 2} for i in range(size)], [0] * size) for k in range(10))
    butterfly = with_maxima(ec.Composition.from_factors(map(Layer, layers)).program)
    forms = [*butterfly.outputs, *(form for node in butterfly.nodes for form in node.arguments)]
    assert sum(len(form.nodes) for form in forms) < size**2 // 3


ZIGZAG = ec.interpolant(range(300), [300 * (k % 2) for k in range(300)])
LARGE = {
    "a deep tent": (lambda: ec.compose(*[TENT] * 300), 6 * 300 + 1),
    "a running sum": (lambda: sum(ec.compose(*[TENT] * k) / 2**k for k in range(1, 60)), 10 * 60),
    "long tables": (lambda: ZIGZAG @ ZIGZAG @ ZIGZAG, 8 * 900),
    "a thin product": (lambda: ec.affine(np.ones((300, 1))) @ ec.affine(np.ones((1, 300))), 4 * 300),
    "a residual network": (lambda: ec.compose(*[f(["x + relu(y - 1)", "y - relu(x)"])] * 300), 80 * 300),
    "jumps at every depth": (lambda: ec.compose(*[f([f"{CORNER} - y/2", "x"])] * 40), 250 * 40),
    "a sum of overlapping jumps": (
        lambda: f(" + ".join(CORNER.replace("x", f"a{k}").replace("y", f"a{k + 1}") for k in range(20))),
        100 * 20,
    ),
    "floors at every depth": (lambda: ec.compose(*[f("Abs(x - 1)"), f("Mod(3*x, 2)")] * 50), 12 * 50),
}


@pytest.mark.parametrize("name", LARGE)
def test_sizes_add_and_do_not_multiply(name):
    make, most = LARGE[name]
    F = make()
    N = ec.to_network(F, (0, 1))
    assert sum(len(node.factor.map.weights) for node in N.dag.nodes) <= most
    point = [Fraction(1, 7 + index % 3) for index in range(F.input_size)]
    assert N(point) == F(point)


@pytest.mark.parametrize(
    ("text", "domain", "point", "value"),
    [
        ("Piecewise((x, x + y <= 1), (7, True))", ec.simplex(2), ("1/2", "1/2"), Fraction(1, 2)),
        ("x*y", {"x": (0, 1), "y": 2}, ("1/3", 2), Fraction(2, 3)),
        ("x*Heaviside(y) + 1", {"x": 0, "y": (-1, 1)}, (0, 0), 1),
        ("Min(frac(x), 1 - frac(x))/floor(x)", (1, 5), ("7/2",), Fraction(1, 6)),
        ("floor(x)", (0, "1/2"), (0,), 0),
        ("sign(x)*y", [(1, "inf"), ("-inf", "inf")], (5, -99), -99),
        ("Piecewise((sin(x), x > 5), (Abs(x), True))", (-2, 2), (-1,), 1),
        ("sqrt(2)*x*sign(x)", None, (-1,), sympy.sqrt(2)),
    ],
)
def test_domains(text, domain, point, value):
    assert ec.to_network(f(text), domain)(*point) == value


def test_jumps_that_cancel_only_on_the_values_that_occur():
    F = f("Piecewise((x, y > 0), (0, True))") @ f(["u*sign(u) + relu(u)", "u"]) @ f("relu(t)")
    assert ec.identical(ec.to_network(F), f("2*relu(t)"), (-9, 9))


@pytest.mark.parametrize(
    ("F", "domain", "error", "message"),
    [
        (f("sign(x - 2)"), None, ec.InputError, "jumps at x = 2"),
        (f("sign(x - 1/3)") @ ec.compose(*[TENT] * 100), (0, 1), ec.InputError, "jumps at x"),
        (f("floor(x)"), (0, 1), ec.InputError, "its boundary"),
        (f("Piecewise((1, Eq(x, y)), (0, True))"), (0, 1), ec.InputError, "measure zero"),
        (f("Abs(Mod(x, 2) - 1)"), None, ec.InputError, "finite ends"),
        (f("Abs(Mod(x, 2) - 1)"), (0, 10**9), ec.LimitError, "limit"),
        (f("Piecewise((x, x > 0), (0, x < 0))"), (-1, 1), ec.InputError, "no branch"),
        (f("x*y"), (0, 1), ec.NotExactError, "product"),
        (f("sin(x)"), (0, 1), ec.NotExactError, "smooth"),
        (f("Abs(x)"), [(0, 1), (0, 1)], ec.InputError, "2 interval"),
        (ec.interpolant([0, ec.parameter("a", 0, 1), 1], [0, 1, 0]), None, ec.InputError, "subs"),
        ("Abs(x)", None, ec.InputError, "expected a Composition"),
    ],
)
def test_refusals_give_the_reason(F, domain, error, message):
    with pytest.raises(error, match=message):
        ec.to_network(F, domain)


def test_a_network_stays_as_it_is():
    N = ec.network([([[1], [1], [0]], [0, 0, 0]), ([[1, -1, 0]], [5])])
    assert calculus.layers(ec.to_network(N)) == calculus.layers(N)


def test_the_calculus_and_nnet_files_take_what_can_be_converted(tmp_path):
    twice = calculus.compose(TENT, TENT)
    assert calculus.depth(twice) == 4
    assert ec.identical(twice, TENT @ TENT, (-5, 5))
    assert ec.save(f(CORNER), tmp_path / "corner.nnet") == ()
    assert ec.load(tmp_path / "corner.nnet")(70, 90) == 70
    ec.save(ec.implant(f("Abs(Mod(x, 2) - 1)"), (0, 5), 1).composition, tmp_path / "waves.nnet")
    assert (waves := ec.load(tmp_path / "waves.nnet")).box == ((0, 5),)
    assert waves("9/2") == Fraction(1, 2)


def test_floors_have_weights():
    few, many, huge = (ec.implant(f(f"Mod({steps}*x, 1)"), (0, 1), 1).weights for steps in (10, 1000, 10**12))
    assert (many - few, huge - few) == (4 * 990, 4 * (10**12 - 10))


def test_a_periodic_field_is_continuous_and_counted():
    slow, fast = (ec.transport.Problem(field=[f"y1*Abs(Mod({k}*x1 + 1, 2) - 1)/{k}"]) for k in (10, 1000))
    assert fast.constants().space_lipschitz == 1
    network = ec.transport.characteristics(fast, "1/10000")
    assert network.stored_weights > 3 * 2000 > 10 * ec.transport.characteristics(slow, "1/100").stored_weights
    points = np.random.default_rng(0).uniform([0, -1, -1], 1, (5, 3))
    assert np.abs(network.composition.evaluate(points) - network.reference(fast, points)).max() <= network.error_bound


def test_torch_modules_train_and_say_what_was_rounded():
    torch = pytest.importorskip("torch")
    state = torch.get_rng_state()
    module = ec.to_torch(f("Max(x, y, 1/2)"))
    assert module.notes == () and torch.equal(state, torch.get_rng_state())
    result = module(torch.tensor([[0.25, -1.0], [1.0, 3.0]], dtype=torch.float64))
    assert result.tolist() == [[0.5], [3.0]]
    result.sum().backward()
    assert all(weights.grad is not None for weights in module.parameters())
    with pytest.warns(ec.formats.RoundingWarning, match="1 weight.* torch.float32, by at most 3e-08"):
        assert len(ec.to_torch(f("relu(x)/3"), dtype=torch.float32).notes) == 1
    with pytest.warns(ec.formats.RoundingWarning):
        assert ec.to_torch(f("sqrt(2)*x"))(torch.ones(1).double()).item() == math.sqrt(2)
    with pytest.raises(ec.InputError, match="too large"):
        ec.to_torch(f("10**60*x"), dtype=torch.float32)
    with pytest.raises(ec.InputError, match="dtype"):
        ec.to_torch(TENT, dtype=torch.int32)
