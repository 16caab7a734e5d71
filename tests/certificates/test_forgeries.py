"""Certificates for false constants, each of which only one rule of the checker stops."""

import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.certificates import CertificateError
from exactcomp.certificates.jacobian import chord

SQUARE = (-1, 1)
BOUND = ["bound"]
pairs = st.lists(st.fractions(-9, 9, max_denominator=300).map(mpq), min_size=2, max_size=2).map(sorted)


def claiming(lower, upper, steps, **more):
    data = ec.lipschitz(ec.factor("x + y"), SQUARE).certificate.data
    proofs = [[{"inputs": [0, 1], "bound": upper, "steps": steps}]]
    return data | {"lower": lower, "upper": upper, "proofs": proofs, "cells": steps, **more}


def test_a_negative_multiplier_cannot_switch_a_unit_off():
    F = ec.network([([[1, 0], [2, 0]], [0, 0]), ([[1, 5]], [0])])
    off = [["narrow", [1, "<=", "0", {"0": weight}]] for weight in ("2", "-2")]
    steps = [["split", 0, "0"], off[0], BOUND, off[1], BOUND]
    with pytest.raises(CertificateError, match="multipliers"):
        ec.verify(F, claiming("0", "1", steps))


def test_a_split_cannot_take_a_bound_on_an_argument_for_the_argument():
    F = ec.network([([[1, 0]], [0]), ([[1]], ["-3/4"]), ([[1]], [0])])
    with pytest.raises(CertificateError, match="hyperplane"):
        ec.verify(F, claiming("0", "1", [["split", 1, "0"], BOUND, BOUND]))


def test_a_cut_that_is_zero_cannot_make_a_region_flat():
    F = ec.network([([[1, 0], [1, 0], [0, 1]], [2, 3, 0]), ([[1, -1, 0], [0, 0, 1]], [1, 0]), ([[1, 5]], [0])])
    with pytest.raises(CertificateError, match="hyperplane"):
        ec.verify(F, claiming("0", "0", [["split", 3, "0"], *[["flat", {"0": "1"}]] * 2]))


def test_a_part_without_inputs_cannot_lower_the_sum():
    parts = [{"inputs": [0, 1], "bound": "2", "steps": [BOUND]}, {"inputs": [], "bound": "-1", "steps": [BOUND]}]
    with pytest.raises(CertificateError, match="negative"):
        ec.verify(ec.factor("x + y"), claiming("1", "1", [], norm="2", proofs=[parts]))


def test_a_witness_on_a_face_cannot_see_beyond_the_box():
    F = ec.network([([[1, 0]], [-1]), ([[5]], [0])])
    with pytest.raises(CertificateError, match="inside"):
        ec.verify(F, claiming("5", "5", [BOUND], witness=["1", "0"]))


@pytest.mark.parametrize("weight", ["-1", "0", "1"])
def test_cells_that_meet_at_a_jump_cannot_be_separated(weight):
    F = ec.network([([[1, 0]], [0]), ([[1]], [0])]) + ec.affine([[0, 1]]) @ ec.factor(["x", "sign(y)"])
    split_twice = [["split", 0, "0"], *[["split", 1, "0"], BOUND, BOUND] * 2]
    for count in range(7):
        separations = [{"0": weight, "1": weight}] * count
        with pytest.raises(CertificateError, match=r"fit|wrong form|not positive"):
            ec.verify(F, claiming("0", "1", split_twice, separations=separations))


@pytest.mark.parametrize("norm", ["inf", "2"])
def test_the_bounds_of_parts_add_up(norm):
    parts = [{"inputs": [index], "bound": "1", "steps": [BOUND]} for index in range(2)]
    assert ec.verify(ec.factor("x + y"), claiming("0", "2", [], norm=norm, proofs=[parts])).lower == 0
    with pytest.raises(CertificateError, match="do not reach"):
        ec.verify(ec.factor("x + y"), claiming("0", "1", [], norm=norm, proofs=[parts]))


@pytest.mark.parametrize("weight", [1, -1])
def test_a_witness_on_a_kink_cannot_switch_on_both_its_sides(weight):
    F = ec.network([([[weight, 0], [-weight, 0]], [0, 0]), ([[1, -1]], [0])])
    assert ec.verify(F, claiming("1", "2", [BOUND], witness=["0", "0"])).lower == 1
    with pytest.raises(CertificateError, match="witness"):
        ec.verify(F, claiming("2", "2", [BOUND], witness=["0", "0"]))


def test_a_continuous_output_cannot_hide_the_jump_of_another():
    data = claiming("0", "1", [["split", 0, "0"], BOUND, BOUND], separations=[])
    with pytest.raises(CertificateError, match="wrong form"):
        ec.verify(ec.factor(["x", "sign(y)"]), data)


def test_each_cell_of_a_function_written_with_jumps_is_bounded():
    F = ec.factor("x*(x > y) + y*(x <= y)")
    with pytest.raises(CertificateError, match="cell is too steep"):
        ec.verify(F, ec.lipschitz(F, SQUARE).certificate.data | {"lower": "0", "upper": "99/100"})


@pytest.mark.parametrize("norm", ["1", "2"])
@pytest.mark.parametrize("outputs", [["5*Abs(x)", "5*Abs(y)"], ["5*x", "5*y"]])
def test_middles_and_radii_cannot_shrink_several_outputs(outputs, norm):
    with pytest.raises(CertificateError, match="too steep"):
        ec.verify(ec.factor(outputs), claiming("0", "4", [BOUND], norm=norm))


def test_the_root_of_the_radii_is_rounded_up():
    F = ec.network([([[1, 0]], [0]), ([[1], [1]], [0, 0])])
    with pytest.raises(CertificateError, match="too steep"):
        ec.verify(F, claiming("0", "1.999999", [BOUND], norm="2"))


@given(pairs, pairs)
def test_a_chord_lies_above_its_corner(slopes, ends):
    slope, offset = chord(*slopes, *ends)
    for y in (*ends, sum(ends) / 2):
        assert slope * y + offset >= max(side * y for side in slopes)
