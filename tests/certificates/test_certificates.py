"""Certificates prove what was found, and nothing else."""

import math
import pickle
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.certificates import CertificateError
from exactcomp.core.budget import Budget
from exactcomp.engines.cells.proving import writer
from tests.engines.cells import oracle

SQUARE = (-1, 1)
LAYERS = [
    ([[2, -1], [1, 3], [-1, 1], [1, 1]], [0, -1, "1/2", "-3/2"]),
    ([[1, -2, 1, 3], [-1, 1, 2, -2], [2, 1, -1, 1]], ["-1/2", 0, -1]),
    ([[1, -1, -1]], [0]),
]
NETWORK = ec.network(LAYERS)
STORED = Path(__file__).with_name("version_1.json")
WAVES = ec.factor("Abs(frac(x + y/2) - 1/2) + Piecewise((Min(x, y), (x > 0) & (y > 0)), (0, True))")
NETWORKS, NORMS = st.integers(1, 3).flatmap(oracle.networks), st.sampled_from(["inf", 1, 2])
TENT = ec.factor("Min(2*x, 2 - 2*x)")


@pytest.fixture
def data():
    return ec.Certificate.load(STORED).data


def steps_of(data):
    return data["proofs"][0][0]["steps"]


def with_steps(data, steps):
    return data | {"proofs": [[data["proofs"][0][0] | {"steps": steps}]]}


def scaled(data, factor):
    """The certificate with every bound that it states multiplied by a factor."""
    proofs = [[part | {"bound": str(Fraction(part["bound"]) * factor)} for part in parts] for parts in data["proofs"]]
    return data | dict.fromkeys(("lower", "upper"), str(Fraction(data["lower"]) * factor)) | {"proofs": proofs}


def test_a_stored_certificate_of_version_1(data):
    assert {step[0] for step in steps_of(data)} == {"split", "narrow", "bound"}
    expected = max(
        oracle.norm(forms, "inf") for _, forms in oracle.cells(oracle.Network(_fractions(LAYERS)), [SQUARE] * 2)
    )
    assert ec.verify(NETWORK, STORED).value == expected


def _fractions(layers):
    return [(weights, list(map(Fraction, biases))) for weights, biases in layers]


@given(NETWORKS, st.sampled_from([SQUARE, (0, 1)]), NORMS, st.sampled_from([-1, math.inf]))
def test_every_result_is_proved_and_no_lower_one(network, box, norm, exact_units):
    F = network.composition()
    bounds = ec.lipschitz(F, box, norm)
    with mock.patch.object(writer, "EXACT_UNITS", exact_units):
        data = bounds.certificate.data
    assert ec.verify(F, data) == bounds
    if Fraction(data["lower"]):
        for factor in (1 - Fraction(1, 10**60), 1 + Fraction(1, 10**15)):
            with pytest.raises(CertificateError):
                ec.verify(F, scaled(data, factor))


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
        (ec.factor(["x*(x > y) + y*(x <= y)", "sign(Abs(x) + Abs(y))"]), SQUARE),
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


@pytest.mark.parametrize("size", [Fraction(1, 10**400), 10**400], ids=["tiny", "huge"])
def test_floats_cope_with_numbers_beyond_their_range(size, monkeypatch):
    monkeypatch.setattr(writer, "EXACT_UNITS", -1)
    for F, box in (
        (NETWORK @ ec.affine([[size, 0], [0, size]]), (-1 / Fraction(size), 1 / Fraction(size))),
        (NETWORK @ ec.affine([[1, 0], [0, 1]], [-size, 0]), [(size - 1, size + 1), SQUARE]),
    ):
        bounds = ec.lipschitz(F, box)
        assert ec.verify(F, bounds.certificate) == bounds


@pytest.mark.parametrize("exact_units", [-1, math.inf])
def test_kinks_that_coincide(exact_units, monkeypatch):
    monkeypatch.setattr(writer, "EXACT_UNITS", exact_units)
    F = ec.network([([[1, 1], [-1, -1], [3, 3], [1, 0]], [0, 0, 0, 0]), ([[2, -1, "-1/3", 0]], [0])])
    assert ec.verify(F, ec.lipschitz(F, SQUARE).certificate).value == 2


@pytest.mark.parametrize("norm", ["inf", 1, 2])
def test_parts_that_share_no_input_add_their_regions(norm):
    F = sum(NETWORK @ ec.affine(np.eye(26)[start : start + 2]) for start in range(0, 24, 2))
    bounds = ec.lipschitz(F, SQUARE, norm)
    assert ec.verify(F, bounds.certificate) == bounds
    (parts,) = bounds.certificate.data["proofs"]
    assert len(parts) == 12
    with pytest.raises(CertificateError, match="partition"):
        ec.verify(F, bounds.certificate.data | {"proofs": [parts[1:]]})


def test_a_time_limit_in_mid_proof_leaves_a_weaker_one(monkeypatch):
    F = ec.network(random_network([4, 12, 12, 2], seed=0))
    uppers = []
    for regions in (3, 20):
        bounds, reports = ec.lipschitz(F, SQUARE), []
        with monkeypatch.context() as patch:
            patch.setattr(Budget, "report", lambda _, text, reports=reports: reports.append(text))
            patch.setattr(Budget, "expired", property(lambda _, reports=reports, n=regions: len(reports) >= n))
            uppers.append(ec.verify(F, bounds.certificate).upper)
    assert bounds.value < uppers[1] < uppers[0]


def test_bounds_from_a_time_limit_are_proved():
    F = ec.network(random_network([4, 12, 12, 1], seed=0))
    proved = ec.verify(F, ec.lipschitz(F, SQUARE, time_limit=0).certificate)
    assert 0 < proved.lower <= ec.lipschitz(F, SQUARE).value < proved.upper


def test_any_dropped_leaf_is_rejected(data):
    steps = steps_of(data)
    for place in (place for place, step in enumerate(steps) if step == ["bound"]):
        with pytest.raises(CertificateError):
            ec.verify(NETWORK, with_steps(data, steps[:place] + steps[place + 1 :]))


@pytest.mark.parametrize("factor", [0, -1, 1000])
def test_changed_multipliers_are_rejected(data, factor):
    claims = [claim for name, *claims in steps_of(data) if name == "narrow" for claim in claims if claim[3]]
    assert claims
    for claim in claims:
        multipliers, claim[3] = claim[3], {cut: str(Fraction(weight) * factor) for cut, weight in claim[3].items()}
        with pytest.raises(CertificateError, match="multipliers"):
            ec.verify(NETWORK, data)
        claim[3] = multipliers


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
        {"proofs": [[{"inputs": [0, 1], "bound": "1000", "steps": [["bound"]]}]]},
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


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [["bound"]],
        [["split", 5, "0"], ["bound"], ["bound"]],
        [["split", -1, "0"]],
        [["flat", {}]],
        [["trust me"]],
        "bound",
    ],
    ids=str,
)
def test_other_steps_are_rejected(data, steps):
    with pytest.raises(CertificateError):
        ec.verify(NETWORK, with_steps(data, steps))


def test_a_jump_cannot_hide_behind_a_proof_about_slopes():
    data = ec.lipschitz(ec.factor("x + y"), SQUARE).certificate.data
    for cells in ([["bound"]], [["split", 0, "0"], ["bound"], ["bound"]]):
        with pytest.raises(CertificateError):
            ec.verify(ec.factor("x + y + sign(x - y)"), data | {"cells": cells, "separations": []})


@pytest.mark.parametrize("branch", ["(x, x > 0)", "(x - y, x > y)", "(x + 5, x > y)"])
def test_a_piecewise_must_cover_the_box(branch):
    data = ec.lipschitz(ec.factor(f"Piecewise({branch}, (0, True))"), SQUARE).certificate.data
    for steps, cause in (([["bound"]], "single cell"), ([["split", 0, "0"], ["bound"], ["bound"]], "no branch")):
        with pytest.raises(CertificateError, match=cause):
            ec.verify(ec.factor(f"Piecewise({branch})"), data | {"coverage": steps})


def test_cells_must_be_shown_to_fit():
    data = ec.lipschitz(WAVES, SQUARE).certificate.data
    first, *others = data["separations"]
    for separations in (others, [{}, *others], [dict.fromkeys(first, "-1"), *others]):
        with pytest.raises(CertificateError):
            ec.verify(WAVES, data | {"separations": separations})


@pytest.mark.parametrize("separations", [[], [{"0": "1", "1": "1"}], [{"0": "1"}]])
def test_a_hyperplane_cannot_separate_its_own_sides(separations):
    data = ec.lipschitz(ec.factor("x*(x > y) + y*(x <= y)"), SQUARE).certificate.data
    with pytest.raises(CertificateError, match=r"fit|malformed"):
        ec.verify(ec.factor("x*(x > y) + (y + 1)*(x <= y)"), data | {"separations": separations})


@given(oracle.networks(activations=oracle.JUMPING), st.sampled_from([SQUARE, ("1/4", "1/2")]))
def test_functions_with_jumps_are_proved(network, box):
    F = network.composition()
    bounds = ec.lipschitz(F, box)
    assert ec.verify(F, bounds.certificate) == bounds


def test_what_is_no_certificate_is_bad_input(data):
    for wrong in (data | {"version": 4}, {"lower": "1"}, None):
        with pytest.raises(ec.InputError):
            ec.verify(NETWORK, wrong)


def test_smooth_functions_have_none():
    assert ec.lipschitz(ec.factor("sin(x) + y"), SQUARE).certificate is None
