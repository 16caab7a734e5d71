import pickle
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import exactcomp as ec
from exactcomp.core.program import Smooth
from tests.examples import examples

transport = ec.transport
HAT = "Max(0, 1 - Abs(x1))"

# The field, the source, z(t; x), the foot of the characteristic through (t, x), and the source's integral along it.
CLOSED_FORMS = {
    "constant": (["y1"], "t*x1", ["x1 + y1*t"], ["x1 - y1*t"], "x1*t**2/2 - y1*t**3/6"),
    "linear growth": (
        ["y1 + (3 + y2)*x1/4"],
        "0",
        ["(x1 + 4*y1/(3 + y2))*exp((3 + y2)*t/4) - 4*y1/(3 + y2)"],
        ["(x1 + 4*y1/(3 + y2))*exp(-(3 + y2)*t/4) - 4*y1/(3 + y2)"],
        "0",
    ),
    "kink": (
        ["y1*Abs(x1)"],
        "y1*Abs(x1)",
        ["x1*exp(y1*sign(x1)*t)"],
        ["x1*exp(-y1*sign(x1)*t)"],
        "x1 - x1*exp(-y1*sign(x1)*t)",
    ),
    "shear": (
        ["y1*x2", "y2*t"],
        "x1",
        ["x1 + y1*t*x2 + y1*y2*t**3/6", "x2 + y2*t**2/2"],
        ["x1 - y1*t*x2 + y1*y2*t**3/3", "x2 - y2*t**2/2"],
        "t*x1 - y1*t**2*x2/2 + y1*y2*t**4/8",
    ),
    "fast in t": (
        ["y1*cos(100*t)"],
        "sin(90*t)",
        ["x1 + y1*sin(100*t)/100"],
        ["x1 - y1*sin(100*t)/100"],
        "(1 - cos(90*t))/90",
    ),
    "jumps in t": (
        ["y1*sign(t - 1/3)*x1"],
        "sign(frac(2*t) - 1/2)",
        ["x1*exp(y1*(Abs(t - 1/3) - 1/3))"],
        ["x1*exp(-y1*(Abs(t - 1/3) - 1/3))"],
        "(Abs(frac(2*t) - 1/2) - 1/2)/2",
    ),
    "smooth between jumps": (
        ["y1*Piecewise((cos(t), t < 2/7), (-1, True))"],
        "0",
        ["x1 + y1*(sin(Min(t, 2/7)) - Max(t - 2/7, 0))"],
        ["x1 - y1*(sin(Min(t, 2/7)) - Max(t - 2/7, 0))"],
        "0",
    ),
    "rotation in 3D": (
        ["y1*x2", "-y1*x1", "y2**2"],
        "x3",
        ["x1*cos(y1*t) + x2*sin(y1*t)", "x2*cos(y1*t) - x1*sin(y1*t)", "x3 + y2**2*t"],
        ["x1*cos(y1*t) - x2*sin(y1*t)", "x2*cos(y1*t) + x1*sin(y1*t)", "x3 - y2**2*t"],
        "x3*t - y2**2*t**2/2",
    ),
}


def distance(network, points, expected):
    return np.abs(network.composition.evaluate(points) - expected).max()


@pytest.mark.parametrize("eps", ["1/2", "1/100"])
@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_closed_forms(name, eps):
    field, source, *formulas = CLOSED_FORMS[name]
    problem = transport.Problem(field, f"{HAT} + y1*sin(x1)", source)
    points = transport.sample(problem, 200, 0)
    ends, feet, gathered = (ec.factor(formula, inputs=problem.names).evaluate(points) for formula in formulas)
    values = problem.initial.evaluate(np.hstack([points[:, :1], feet, points[:, 1 + len(field) :]])) + gathered
    for build, expected in ((transport.characteristics, ends), (transport.solution, values)):
        network = build(problem, eps)
        assert distance(network, points, expected) - 1e-12 <= network.error_bound <= sympy.Rational(eps)
        if eps == "1/100":
            assert network.reference(problem, points) == pytest.approx(expected, abs=1e-5)


TERMS = st.builds(
    "{}*{}/{}".format,
    st.sampled_from(["y1", "y2", "1", "y1*y2", "cos(y1)"]),
    st.sampled_from(
        [
            *("sin(x1 + 2*t)", "Abs(x1 - t)", "x1", "t**2", "tanh(x{m})", "sin(30*x1)/20", "cos(40*t + x{m})"),
            *(
                "Max(x1, -x{m})",
                "sin(y2*x{m})",
                "Piecewise((y1*x1, x1 > 0), (sin(x1), True))",
                "1/(1 + x1**2)",
                "t*x1*Heaviside(x1)",
            ),
        ]
    ),
    st.sampled_from([2, 3, -4]),
)
SUMS = st.lists(TERMS, min_size=1, max_size=2).map(" + ".join)


def integrated(problem, point, backward):
    """z or u at one point by SciPy, from SymPy's own translation of the data."""
    m, (t, *rest) = problem.dimension, point
    field, initial, source = (
        sympy.lambdify(datum.symbols, datum.to_sympy(), "math")
        for datum in (problem.field, problem.initial, problem.source)
    )

    def rate(s, state):
        return [*np.atleast_1d(field(s, *state[:m], *rest[m:])), -source(s, *state[:m], *rest[m:])]

    *end, gathered = solve_ivp(rate, (t, 0) if backward else (0, t), [*rest[:m], 0], rtol=1e-8, atol=1e-8).y[:, -1]
    return [initial(0, *end, *rest[m:]) + gathered] if backward else end


@examples(1 / 3)
@given(st.lists(SUMS, min_size=1, max_size=2), TERMS, st.sampled_from(["1/8", 1]), st.sampled_from(["1/3", "1/50"]))
def test_random_problems_against_scipy(field, source, horizon, eps):
    *field, source = (text.format(m=len(field)) for text in (*field, source))
    problem = transport.Problem(field, "sin(2*x1 + y1)", source, (-1, "1/2"), horizon)
    points = transport.sample(problem, 4, 1)
    for build in (transport.characteristics, transport.solution):
        network = build(problem, eps)
        expected = [integrated(problem, point, build is transport.solution) for point in points.tolist()]
        assert distance(network, points, expected) - 1e-6 <= network.error_bound <= sympy.Rational(eps)


@pytest.mark.parametrize(
    ("field", "point", "exact"),
    [("Abs(t - 1/2)", (1, 0), Fraction(1, 4)), ("Min(Abs(t - 1/4), Abs(t - 3/4))", (1, 0), Fraction(1, 8))],
)
def test_the_bound_is_attained(field, point, exact):
    network = transport.characteristics(transport.Problem([field]), exact)
    assert exact - network.composition(*point) == network.error_bound == exact


@pytest.mark.parametrize(("field", "exact"), [("Piecewise((1, Eq(t, 1/2)), (-1, True))", -1), ("Heaviside(t, 9)", 1)])
def test_a_value_at_one_time_does_not_move_the_characteristics(field, exact):
    network = transport.characteristics(transport.Problem([field]), "2/5")
    assert abs(network.composition(1, 0) - exact) == network.error_bound


def test_an_interval_that_the_field_does_not_leave_is_not_widened():
    problem = transport.Problem(["y1*x1*(1 - x1)"], box=(0, 1), horizon=3)
    network, points = transport.characteristics(problem, "1/100"), transport.sample(problem, 200, 0)
    logistic = ec.factor("x1/(x1 + (1 - x1)*exp(-y1*t))", inputs=problem.names)
    assert problem.constants().region == ((0, 1),)
    assert distance(network, points, logistic.evaluate(points)) <= network.error_bound
    # Where the field is not Lipschitz, x = t²/4 leaves a face at which it is 0.
    assert transport.Problem(["sqrt(Abs(x1))"], box=(-1, 0)).constants().region[0][1] >= 0.25


@pytest.mark.parametrize(
    ("field", "horizon", "builds"),
    [
        (["-x2", "x1"], 13, (transport.characteristics, transport.solution)),
        (["-(1 + y1/9)*x2 + Abs(t - 1)/9", "(1 + y1/9)*x1"], 4, (transport.characteristics, transport.solution)),
        (["x2 - x1/2", "-x1 - x2/2 + y1*cos(t)"], 15, [transport.characteristics]),
        (["y1 - x1 - Max(x1, 0)"], 20, [transport.characteristics]),
        (["x1 + x1**3 + y1*sin(t)"], 5, [transport.solution]),
    ],
)
def test_flows_that_turn_or_contract_stay_small_over_long_times(field, horizon, builds):
    problem = transport.Problem(field, "sin(2*x1 + y1)", "x1/4", (-1, "1/2"), horizon)
    points = transport.sample(problem, 6, 1)
    for build in builds:
        network = build(problem, "1/20")
        expected = [integrated(problem, point, build is transport.solution) for point in points.tolist()]
        assert distance(network, points, expected) <= network.error_bound <= 0.05
        assert network.cells < 200


def test_the_region_of_a_rotation_is_close_to_its_disc():
    for low, high in transport.Problem(["-x2", "x1"], horizon=20).constants().region:
        assert 2 <= low**2 == high**2 < 2.001


def test_the_source_enters_with_a_plus_sign():
    network = transport.solution(transport.Problem(["y1"], HAT, "1"), "1/100")
    assert (network.composition("1/2", "1/2", "1/2"), network.error_bound) == (Fraction(5, 4), 0)


@pytest.mark.filterwarnings("ignore:.*rounded to 64-bit floats")
def test_a_network_is_an_ordinary_composition(tmp_path):
    problem = transport.Problem(["y1*Abs(x1)/2 + y2*sin(x1 + t)/2"], HAT, "cos(x1)")
    network = transport.solution(problem, "1/4")
    F, point = network.composition, ("2/3", "1/5", "-1/2", 1)
    assert F(*point).is_Rational
    assert F.evaluate([float(Fraction(x)) for x in point]).item() == pytest.approx(float(F(*point)))
    assert not any(isinstance(step, Smooth) for step in F.program.steps)
    assert ec.sparsity(F) == 1
    # With t and y held, all the products are with constants.
    line = [(1, 1), (-1, 1), (1, 1), (-1, -1)]
    mean = F.evaluate([[1, x, 1, -1] for x in np.arange(-999, 1000, 2) / 1000]).mean()
    assert float(ec.integrate(F, line)) == pytest.approx(2 * mean, abs=1e-4)
    for name in ("u.json", "u.onnx"):
        ec.save(F, tmp_path / name)
    assert pickle.loads(pickle.dumps(network)).composition(*point) == ec.load(tmp_path / "u.json")(*point) == F(*point)
    session = onnxruntime.InferenceSession(tmp_path / "u.onnx")
    (given,) = session.get_inputs()
    points = transport.sample(problem, 50, 0).astype(float if "double" in given.type else np.float32)
    assert session.run(None, {given.name: points})[0] == pytest.approx(F.evaluate(points), abs=1e-4)


def modes(count):
    return transport.Problem([" + ".join(f"y{j}*sin(x1/2 + {j}/{count} - t/3)/{count}" for j in range(1, count + 1))])


def test_size_is_linear_in_the_parameters_and_far_below_the_papers():
    few, many = (transport.characteristics(modes(count), "1/100") for count in (4, 32))
    assert 4 < many.weights / few.weights < 10
    assert 100 * few.weights < transport.paper_parameters(modes(4), "1/100").weights


@pytest.mark.parametrize(("eps", "sweeps", "cells"), [("1/10", 7, 188), ("1/100", 11, 1878), ("1/1000", 14, 18780)])
def test_the_papers_parameters_for_unit_constants(eps, sweeps, cells):
    paper = transport.paper_parameters(transport.Problem(["y1*Max(-1, Min(1, x1))"]), eps)
    assert (paper.steps, paper.sweeps, paper.cells) == (4, sweeps, cells)


def test_building_with_the_papers_parameters():
    problem = transport.Problem(["y1*Max(-1, Min(1, x1))"])
    network = transport.characteristics(problem, "1/10", parameters="paper")
    points = transport.sample(problem, 50, 0)
    assert (network.steps, network.sweeps, network.cells) == (4, 7, 188)
    assert distance(network, points, network.reference(problem, points)) <= network.error_bound <= 0.1


@pytest.mark.parametrize(
    ("field", "initial", "eps", "error", "message"),
    [
        ("y1*sin(x1)", HAT, "1e-12", ec.LimitError, r"a size of about \d.\de\+\d+ stored numbers"),
        ("y1*Abs(x1)", HAT, "1e-9", ec.LimitError, "cells"),
        ("y1*sin(300*x1)", HAT, "1/10", ec.LimitError, "times the horizon is"),
        ("y1*x1**2", HAT, "1/10", ec.InputError, "at most linearly"),
        ("y1*log(x1)", HAT, "1/10", ec.InputError, "defined around"),
        ("y1*sign(x1)", HAT, "1/10", ec.InputError, "in field.*jump"),
        ("Piecewise((9, Eq(x1, 1/2)), (y1, True))", HAT, "1/10", ec.InputError, "in field.*jump"),
        ("sign(t - 1/2) + sign(t - x1)", HAT, "1/10", ec.InputError, "in field.*jump"),
        ("floor(5000*t)/5000", HAT, "1/10", ec.InputError, "at most 1,000 jumps"),
        ("y1", "sign(x1)**2", "1/10", ec.InputError, "in initial.*jump"),
        ("y1", "Heaviside(x1)", "1/10", ec.InputError, "in initial.*jump"),
        ("y1", "sqrt(x1 + 1)", "1/10", ec.InputError, "in initial.*no real value"),
        ("y1", HAT, -1, ec.InputError, "eps is -1"),
    ],
)
def test_refusals(field, initial, eps, error, message):
    with pytest.raises(error, match=message):
        transport.solution(transport.Problem([field], initial), eps)
