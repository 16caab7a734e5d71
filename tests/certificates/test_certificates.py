"""Certificates prove what was found, and nothing else."""

import copy
import pickle
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.certificates import CertificateError
from tests.cells import oracle

SQUARE = (-1, 1)
LAYERS = [
    ([[2, -1], [1, 3], [-1, 1], [1, 1]], [0, -1, "1/2", "-3/2"]),
    ([[1, -2, 1, 3], [-1, 1, 2, -2], [2, 1, -1, 1]], ["-1/2", 0, -1]),
    ([[1, -1, -1]], [0]),
]
NETWORK = ec.network(LAYERS)
STORED = Path(__file__).with_name("version_1.json")
WAVES = ec.factor("Abs(frac(x + y/2) - 1/2) + Piecewise((Min(x, y), (x > 0) & (y > 0)), (0, True))")
TENT = ec.factor("Min(2*x, 2 - 2*x)")


@pytest.fixture
def data():
    return ec.Certificate.load(STORED).data


def test_a_stored_certificate_of_version_1(data):
    assert {step[0] for step in data["proofs"][0]} == {"split", "above", "below", "sign", "bound"}
    expected = max(
        oracle.norm(forms, "inf") for _, forms in oracle.cells(oracle.Network(_fractions(LAYERS)), [SQUARE] * 2)
    )
    assert ec.verify(NETWORK, STORED).value == expected


def _fractions(layers):
    return [(weights, list(map(Fraction, biases))) for weights, biases in layers]


@given(st.integers(1, 3).flatmap(oracle.networks), st.sampled_from([SQUARE, (0, 1)]), st.sampled_from(["inf", 1, 2]))
def test_every_result_is_proved_and_no_lower_one(network, box, norm):
    F = network.composition()
    bounds = ec.lipschitz(F, box, norm)
    assert ec.verify(F, bounds.certificate) == bounds
    data = bounds.certificate.data
    if lower := Fraction(data["lower"]):
        for factor in (1 - Fraction(1, 10**60), 1 + Fraction(1, 10**15)):
            with pytest.raises(CertificateError):
                ec.verify(F, data | dict.fromkeys(("lower", "upper"), str(lower * factor)))


@pytest.mark.parametrize(
    ("F", "box"),
    [
        (ec.compose(*[TENT] * 300), (0, 1)),
        (ec.network([([[1], [-1]], [0, 0]), ([[1, -1]], [0])]), SQUARE),
        (ec.interpolant([0, "1/3", "1/2", 1], [0, 1, 5, 0]), ("1/2", 2)),
        (sympy.sqrt(3) * NETWORK, SQUARE),
        (NETWORK, [("1/3", "1/3"), (-1, 1)]),
        (NETWORK, (1, 1)),
        (ec.factor("5"), SQUARE),
        (ec.factor("x + sign(y)"), SQUARE),
        (ec.factor("sign(x) - sign(y)"), SQUARE),
        (ec.factor("Piecewise((x, y > 0), (z, True))"), SQUARE),
        (ec.factor("sign(Max(z - u, z + y))*(u - y)"), SQUARE),
        (ec.factor("Max(Abs(y - z), sign(x)*(x - z), y - x)"), SQUARE),
        (ec.factor("floor(3*x)"), (0, 1)),
        (ec.factor("Abs(frac(3*x) - 1/2)"), SQUARE),
        (ec.factor("Piecewise((2*x, x < 1/2), (2 - 2*x, x <= 1))"), (0, 1)),
        (ec.factor(["Piecewise((x, x > y), (y, True))", "sign(Abs(x) + Abs(y))"]), SQUARE),
        (WAVES, SQUARE),
        (ec.factor("Piecewise((x, x > y), (y + 1, x < y))"), SQUARE),
        (ec.factor("Piecewise((x, x >= y), (y, x + y < 2))"), SQUARE),
        (ec.factor("Piecewise((x, x + y > 0), (y, True))"), SQUARE),
    ],
)
@pytest.mark.parametrize("norm", ["inf", 2])
def test_kinds_of_functions(F, box, norm, tmp_path):
    bounds = pickle.loads(pickle.dumps(ec.lipschitz(F, box, norm)))
    bounds.certificate.save(tmp_path / "proof.json")
    assert ec.verify(F, tmp_path / "proof.json") == bounds


@pytest.mark.parametrize("seed", range(4))
def test_networks_that_need_cases_of_signs(seed):
    F = ec.network(random_network([4, 6, 6, 5, 1], seed))
    bounds = ec.lipschitz(F, SQUARE)
    assert ec.verify(F, bounds.certificate) == bounds


def test_bounds_from_a_time_limit_are_proved():
    F = ec.network(random_network([4, 12, 12, 1], seed=0))
    proved = ec.verify(F, ec.lipschitz(F, SQUARE, time_limit=0).certificate)
    assert 0 < proved.lower <= ec.lipschitz(F, SQUARE).value < proved.upper


def test_any_dropped_leaf_is_rejected(data):
    steps = data["proofs"][0]
    for place in (place for place, step in enumerate(steps) if step == ["bound"]):
        with pytest.raises(CertificateError):
            ec.verify(NETWORK, data | {"proofs": [steps[:place] + steps[place + 1 :]]})


@pytest.mark.parametrize("factor", [0, -1, 1000])
def test_changed_multipliers_are_rejected(data, factor):
    places = [place for place, step in enumerate(data["proofs"][0]) if len(step) == 4 and step[3]]
    assert places
    for place in places:
        changed = copy.deepcopy(data)
        step = changed["proofs"][0][place]
        step[3] = {cut: str(Fraction(weight) * factor) for cut, weight in step[3].items()}
        with pytest.raises(CertificateError, match="multipliers"):
            ec.verify(NETWORK, changed)


@pytest.mark.parametrize("weight", ["1.000000000000000000000000000001", "0.999999999999999999999999999999"])
def test_a_changed_weight_is_rejected(data, weight):
    other = ec.network([*LAYERS[:2], ([[weight, f"-{weight}", -1]], [0])])
    with pytest.raises(CertificateError):
        ec.verify(other, data)


@pytest.mark.parametrize(
    "change",
    [
        {"lower": "1", "upper": "1"},
        {"lower": "oo", "upper": "oo"},
        {"proofs": []},
        {"proofs": [[]]},
        {"proofs": [[["bound"]]]},
        {"proofs": [[["split", 5, 0], ["bound"], ["bound"]]]},
        {"proofs": [[["trust me"]]]},
        {"proofs": 3},
        {"witness": ["1", "1"]},
        {"witness": ["0"]},
        {"scale": "sqrt(2)"},
        {"norm": "3"},
        {"box": [["0", "1"]]},
    ],
    ids=str,
)
def test_other_changes_are_rejected(data, change):
    with pytest.raises(CertificateError):
        ec.verify(NETWORK, data | change)


def test_a_jump_cannot_hide_behind_a_proof_about_slopes():
    data = ec.lipschitz(ec.factor("x + y"), SQUARE).certificate.data
    with pytest.raises(CertificateError):
        ec.verify(ec.factor("x + y + sign(x - 1/3)"), data)


@pytest.mark.parametrize("branch", ["(x, x > 0)", "(x - y, x > y)", "(x + 5, x > y)"])
def test_a_piecewise_must_cover_the_box(branch):
    data = ec.lipschitz(ec.factor(f"Piecewise({branch}, (0, True))"), SQUARE).certificate.data
    for coverage in ({}, {"coverage": [["split", 0, 0], ["bound"], ["bound"]]}):
        with pytest.raises(CertificateError, match="no branch"):
            ec.verify(ec.factor(f"Piecewise({branch})"), data | coverage)


def test_cells_must_be_shown_to_fit():
    data = ec.lipschitz(WAVES, SQUARE).certificate.data
    first, *others = data["separations"]
    for separations in (others, [{}, *others], [dict.fromkeys(first, "-1"), *others]):
        with pytest.raises(CertificateError):
            ec.verify(WAVES, data | {"separations": separations})


@pytest.mark.parametrize("separations", [[], [{"0": "1", "1": "1"}], [{"0": "1"}]])
def test_a_wall_cannot_separate_its_own_sides(separations):
    data = ec.lipschitz(ec.factor("Piecewise((x, x > y), (y, True))"), SQUARE).certificate.data
    with pytest.raises(CertificateError, match=r"fit|malformed"):
        ec.verify(ec.factor("Piecewise((x, x > y), (y + 1, True))"), data | {"separations": separations})


@given(oracle.networks(activations=oracle.JUMPING), st.sampled_from([SQUARE, ("1/4", "1/2")]))
def test_functions_with_jumps_are_proved(network, box):
    F = network.composition()
    bounds = ec.lipschitz(F, box)
    assert ec.verify(F, bounds.certificate) == bounds


def test_what_is_no_certificate_is_bad_input(data):
    for wrong in (data | {"version": 2}, {"lower": "1"}, None):
        with pytest.raises(ec.InputError):
            ec.verify(NETWORK, wrong)


def test_smooth_functions_have_none():
    assert ec.lipschitz(ec.factor("sin(x) + y"), SQUARE).certificate is None
