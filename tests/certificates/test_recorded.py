"""What a search for a Lipschitz constant records in floats, the checker accepts in rationals."""

import pickle
from fractions import Fraction
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.certificates import CertificateError
from exactcomp.engines.cells import choice, records, search
from exactcomp.engines.cells.proving import trees, writer
from tests.certificates.test_certificates import NETWORK, NETWORKS, NORMS, SQUARE, scaled, steps_of

ACTIVATIONS = ["Max(x, 0)", "Abs(x)", "Max(x, x/10)", "Min(Max(x, -1/3), 1/2)", "Abs(Abs(x) - 1/3) + 1"]
ZIGZAG = ec.interpolant([-1, "-1/3", 0, "1/7", 1], [0, 1, "1/2", 2, 0])


def written_in_floats(bounds):
    with mock.patch.object(writer, "EXACT_UNITS", -1):
        return bounds.certificate.data


@st.composite
def dense_networks(draw):
    """Whole weights make ties and the checker's rounding matter, and zeros make partial derivatives end at 0."""
    widths = [draw(st.integers(2, 4)), *draw(st.lists(st.integers(2, 5), min_size=1, max_size=3))]
    widths.append(draw(st.integers(1, 2)))
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    grid = draw(st.sampled_from([1, 8, 2**30]))
    density = draw(st.sampled_from([0.6, 1]))
    bias = draw(st.sampled_from([0, 1, 1, 1]))
    layers = []
    for inputs, outputs in pairwise(widths):
        numbers = np.round(generator.normal(size=(outputs, inputs + 1)) * grid) / grid
        numbers *= generator.random(numbers.shape) < density
        layers.append((numbers[:, 1:], bias * numbers[:, 0]))
    activation = draw(st.sampled_from([*map(ec.factor, ACTIVATIONS), ZIGZAG]))
    F = ec.affine(*layers[0])
    for layer in layers[1:]:
        F = ec.affine(*layer) @ ec.stack(*(activation @ F[i] for i in range(F.output_size)))
    return F


@given(dense_networks() | NETWORKS.map(lambda network: network.composition()), NORMS, st.booleans(), st.booleans())
def test_the_constant_is_proved_and_no_lower_one(F, norm, on_simplex, is_compiled):
    """A search that is not compiled leaves no record. The slices are so short that each region is put aside."""
    with pytest.MonkeyPatch.context() as patch:
        if is_compiled:
            patch.setattr(choice, "exact_allowance", lambda circuit: 0.0)
            patch.setattr(choice, "SKELETON_KNOTS", ())
            patch.setattr(search, "SHORTEST_SLICE", 1e-6)
        bounds = ec.lipschitz(F, ec.simplex(F.input_size) if on_simplex else SQUARE, norm)
    data = written_in_floats(bounds)
    assert ec.verify(F, data) == bounds
    if Fraction(data["lower"]):
        with pytest.raises(CertificateError):
            ec.verify(F, scaled(data, 1 - Fraction(1, 10**60)) | {"lower": "0"})


@pytest.mark.parametrize("norm", ["inf", 1, 2])
@pytest.mark.parametrize("outputs", [1, 2])
def test_few_regions_of_a_network_need_rationals(norm, outputs):
    F = ec.network(random_network([3, 10, 10, outputs], seed=1))
    bounds = ec.lipschitz(F, SQUARE, norm)
    with mock.patch.object(trees, "is_within", wraps=trees.is_within) as exact_test:
        data = bounds.certificate.data
    assert ec.verify(F, data) == bounds
    assert exact_test.call_count <= 6 < steps_of(data).count(["bound"])


@pytest.mark.parametrize("size", [Fraction(1, 10**400), Fraction(1, 10**90), 10**50, 10**400], ids=range(4))
@pytest.mark.parametrize("norm", ["inf", 2])
def test_numbers_at_and_beyond_the_range_of_floats(size, norm):
    for F, box in (
        (size * NETWORK, SQUARE),
        (NETWORK @ ec.affine([[size, 0], [0, size]]), (-1 / Fraction(size), 1 / Fraction(size))),
        (NETWORK @ ec.affine([[1, 0], [0, 1]], [-size, 0]), [(size - 1, size + 1), SQUARE]),
    ):
        bounds = ec.lipschitz(F, box, norm)
        assert ec.verify(F, written_in_floats(bounds)) == bounds


@pytest.mark.parametrize("norm", ["inf", 1, 2])
@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize(
    "domain", [SQUARE, ec.polyhedron(A=np.vstack([-np.eye(6), np.ones(6)]), b=[1] * 7)], ids=range(2)
)
def test_the_proof_is_the_tree_of_the_search(norm, outputs, domain, monkeypatch):
    F = ec.network(random_network([6, 14, 7, 7, outputs], seed=2)) @ ec.affine(np.eye(6) / 8)
    bounds = pickle.loads(pickle.dumps(ec.lipschitz(F, domain, norm)))
    monkeypatch.delattr(writer, "search")
    assert bounds.certificate.data["version"] == 3
    assert ec.verify(F, bounds.certificate) == bounds


@pytest.mark.parametrize("seed", range(6))
def test_a_range_may_pass_some_knots_and_leave_others(seed):
    (weights, biases), *layers = random_network([3, 3, 3, 2, 1], seed)
    F = ec.affine(weights, biases)
    for layer in layers:
        F = ec.affine(*layer) @ ec.stack(*(ZIGZAG @ F[i] for i in range(F.output_size)))
    bounds = ec.lipschitz(F, (0, 1))
    assert ec.verify(F, bounds.certificate) == bounds


@pytest.mark.parametrize("box", [(0, "inf"), SQUARE])
def test_a_record_of_cones_is_not_followed(box, monkeypatch):
    monkeypatch.setattr(choice, "exact_allowance", lambda circuit: 0.0)
    F = ec.network([(weights, None) for weights, _ in random_network([2, 14, 14, 1], seed=1)])
    bounds = ec.lipschitz(F, box)
    assert ec.verify(F, bounds.certificate) == bounds


def test_a_search_that_is_cut_short_proves_its_own_bound(monkeypatch):
    F = ec.network(random_network([6, 20, 20, 1], seed=4))
    bounds = ec.lipschitz(F, SQUARE, max_pieces=1000)
    assert bounds.lower < bounds.upper
    monkeypatch.delattr(writer, "search")
    monkeypatch.setattr(trees.Prover, "_count_steps", lambda *_: None)
    assert ec.verify(F, bounds.certificate) == bounds


def test_a_record_too_large_to_keep(monkeypatch):
    monkeypatch.setattr(records, "MAX_NUMBERS", 100)
    F = ec.network(random_network([5, 14, 14, 1], seed=1))
    with pytest.raises(ec.LimitError, match="time limit"):
        ec.lipschitz(F, SQUARE).certificate.save("never written")


def test_fine_bounds_belong_to_version_3():
    F = ec.network(random_network([4, 10, 10, 1], seed=1))
    data = ec.lipschitz(F, SQUARE, 2).certificate.data
    with pytest.raises(CertificateError):
        ec.verify(F, data | {"version": 2})
