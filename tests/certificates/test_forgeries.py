"""Certificates for false constants, each of which only one rule of the checker stops."""

import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.certificates import CertificateError
from exactcomp.certificates.region import _chord

SQUARE = (-1, 1)
BOUND = ["bound"]
pairs = st.lists(st.fractions(-9, 9, max_denominator=300).map(mpq), min_size=2, max_size=2).map(sorted)


def claiming(lower, upper, steps, **more):
    data = ec.lipschitz(ec.factor("x + y"), SQUARE).certificate.data
    return data | {"lower": lower, "upper": upper, "proofs": [steps], **more}


def test_a_negative_multiplier_cannot_switch_a_unit_off():
    F = ec.network([([[1, 0], [2, 0]], [0, 0]), ([[1, 5]], [0])])
    steps = [["split", 0, 0], ["below", 1, 0, {"0": "2"}], BOUND, ["below", 1, 0, {"0": "-2"}], BOUND]
    with pytest.raises(CertificateError, match="multipliers"):
        ec.verify(F, claiming("0", "1", steps))


def test_a_witness_on_a_face_cannot_see_beyond_the_box():
    F = ec.network([([[1, 0]], [-1]), ([[5]], [0])])
    with pytest.raises(CertificateError, match="inside"):
        ec.verify(F, claiming("5", "5", [BOUND], witness=["1", "0"]))


@pytest.mark.parametrize("weight", ["-1", "0", "1"])
def test_cells_that_meet_at_a_jump_cannot_be_separated(weight):
    F = ec.network([([[1, 0]], [0]), ([[1]], [0])]) + ec.affine([[0, 1]]) @ ec.factor(["x", "sign(y)"])
    split_twice = [["split", 0, 0], *[["split", 1, 0], BOUND, BOUND] * 2]
    for count in range(7):
        separations = [{"0": weight, "1": weight}] * count
        with pytest.raises(CertificateError, match=r"fit|zip"):
            ec.verify(F, claiming("0", "1", split_twice, separations=separations))


@given(pairs, pairs)
def test_a_chord_lies_above_its_corner(slopes, ends):
    slope, offset = _chord(*slopes, *ends)
    for y in (*ends, sum(ends) / 2):
        assert slope * y + offset >= max(side * y for side in slopes)
