"""What the writer of Lipschitz certificates finds in floats, the checker accepts in rationals."""

from fractions import Fraction
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.certificates import CertificateError
from exactcomp.certificates.function import Function
from exactcomp.certificates.network import Network
from exactcomp.engines.cells.proving import trees
from exactcomp.engines.cells.proving.float_claims import tighten
from exactcomp.engines.cells.proving.float_regions import FloatNetwork
from tests.certificates.test_certificates import NETWORK, NETWORKS, NORMS, SQUARE, scaled, steps_of

ACTIVATIONS = ["Max(x, 0)", "Abs(x)", "Max(x, x/10)", "Min(Max(x, -1/3), 1/2)", "Abs(Abs(x) - 1/3) + 1"]


def written_in_floats(bounds):
    with mock.patch.object(trees, "EXACT_UNITS", -1):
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
    activation = ec.factor(draw(st.sampled_from(ACTIVATIONS)))
    F = ec.affine(*layers[0])
    for layer in layers[1:]:
        F = ec.affine(*layer) @ ec.stack(*(activation @ F[i] for i in range(F.output_size)))
    return F


@given(dense_networks() | NETWORKS.map(lambda network: network.composition()), NORMS, st.booleans())
def test_the_constant_is_proved_and_no_lower_one(F, norm, on_simplex):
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


@given(st.sampled_from(ACTIVATIONS), st.integers(1, 999), st.integers(1, 999))
def test_the_band_in_floats_contains_the_checkers(formula, below, above):
    box = ((mpq(-below, 1000), mpq(above, 1000)),)
    region = Network(Function(ec.factor(formula).program, box))
    for number in list(region.units)[:1]:
        network = FloatNetwork(region, {unit: unit for unit in region.units}, None)
        part = network.whole()
        if tighten(network.layout, network.simplex, network.loaded, part.cuts, part.spans, part.ranges)[1] > 0:
            inner, outer = region.scales[number]
            exact = region.relaxation(number)
            slope, intercept, deviation = network.layout.lines[0, :3]
            assert slope == pytest.approx(float(exact.slope * inner / outer))
            assert abs(intercept - float(exact.intercept / outer)) + float(exact.deviation / outer) <= deviation
