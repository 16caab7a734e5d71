"""The skeleton in floats, beside the search in rationals."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.core.box import as_box
from exactcomp.engines.cells import choice
from exactcomp.engines.cells.circuit import circuit_of
from exactcomp.engines.cells.compiled.arrays import net_of
from exactcomp.engines.cells.points import evaluate
from exactcomp.engines.cells.skeleton import Skeleton
from tests.examples import examples

CUBE = (-1, 1)
IRIS = Path(ec.__file__).parents[1] / "benchmarks/networks/iris-4-16-16-3.onnx"
ACTIVATIONS = ["Max(x, 0)", "Max(x, x/10)", "Abs(x - 1/7)", "Min(Max(x, -1/3), 1/2)"]


def skeleton_of(F):
    circuit = circuit_of(F.program, as_box(CUBE, F.input_size))
    return circuit, Skeleton.of(net_of(circuit), 10**5)


def in_rationals(question):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "SKELETON_KNOTS", ())
        patch.setattr(choice, "exact_allowance", lambda circuit: 1e9)
        return question()


@st.composite
def networks(draw):
    """Generic ones, and ones with short weights that are moved a little, so that walls nearly meet."""
    widths = [draw(st.integers(2, 3)), *draw(st.lists(st.integers(3, 4), min_size=2, max_size=2))]
    layers = random_network([*widths, draw(st.integers(1, 3))], draw(st.integers(0, 10**6)))
    nudge = draw(st.sampled_from([1, 1, 1e-6, 1e-11, 1e-14, 1e-16]))
    maps = [ec.affine(*(np.round(2 * a) / 2 + nudge * a.astype(float) for a in layer)) for layer in layers]
    activation = draw(st.sampled_from(ACTIVATIONS))
    F = maps[0]
    for following in maps[1:]:
        names = [f"u{i}" for i in range(F.output_size)]
        formulas = [activation.replace("(x", f"({name}").replace(" x", f" {name}") for name in names]
        F = following @ ec.factor(formulas, inputs=names) @ F
    return F


@examples(1 / 2)
@given(networks(), st.sampled_from(["inf", 1, 2]), st.booleans())
def test_it_agrees_with_the_search(F, norm, is_cut):
    size = F.input_size
    A = [*np.eye(size), *-np.eye(size), [1, 0.7, -0.3][:size]]
    domain = ec.polyhedron(A=A, b=[1] * 2 * size + [0.21]) if is_cut else CUBE

    def question():
        steepest = ec.lipschitz(F, domain, norm)
        measures = [measure(F, domain) for measure in (ec.count_cells, ec.count_pieces, ec.integrate)]
        return (steepest.lower, steepest.upper), ec.maximum(F[0], domain).value, measures

    (lower, upper), *rest = question()
    (exact_lower, exact_upper), *exact_rest = in_rationals(question)
    assert rest == exact_rest
    assert max(lower, exact_lower) <= min(upper, exact_upper)
    assert (lower == upper) == (exact_lower == exact_upper)
    top = ec.maximum(F[0], domain)
    assert F[0](*top.witness) == top.value


@pytest.mark.parametrize("widths", [[2, 8, 8, 8, 1], [3, 7, 7, 1]])
def test_the_error_bounds_hold_the_exact_vertices(widths):
    circuit, skeleton = skeleton_of(ec.network(random_network(widths, seed=4)))
    size = circuit.input_size
    corners = 2**size
    exact = [evaluate(circuit, tuple(map(mpq, row)))[0] for row in skeleton.values[:corners, :size].tolist()]
    on = skeleton.on[: skeleton.count]
    above = skeleton.above[: skeleton.count]
    for vertex in range(corners, skeleton.count):
        wall = next(wall for wall in reversed(skeleton.walls) if wall.bit & on[vertex])
        earlier = wall.bit - 1
        is_on_line = on[:vertex] & on[vertex] & earlier == on[vertex] & earlier
        is_in_face = (above[:vertex] ^ above[vertex]) & ~on[:vertex] & earlier == 0
        ends = [exact[end] for end in np.flatnonzero(is_on_line & is_in_face & (on[:vertex] < wall.bit))]
        a, b = (circuit.units[wall.unit].arguments[0].at(end) for end in ends)
        point = tuple(x + (y - x) * a / (a - b) for x, y in zip(ends[0][:size], ends[1][:size], strict=True))
        exact.append(evaluate(circuit, point)[0])
        for value, near, error in zip(exact[-1], skeleton.values[vertex], skeleton.errors[vertex], strict=True):
            assert abs(value - mpq(near)) <= error < 1e-6


def test_it_gives_up_where_three_lines_meet_or_nearly():
    for gap, is_made in ((0, False), (Fraction(1, 10**20), False), (Fraction(1, 10**6), True)):
        layers = [([[1, 0], [0, 1], [1, "1/3"]], [0, 0, gap]), ([[1, 1, 1]], [0])]
        assert (skeleton_of(ec.network(layers))[1] is not None) == is_made


def test_small_networks_load_no_compiler():
    program = (
        f"import sys, exactcomp as ec; N = ec.load({str(IRIS)!r})\n"
        "print([float(ec.lipschitz(N, (0, 1), norm).lower) for norm in ('inf', 1, 2)][0])\n"
        "ec.maximum(N[1], (0, 1)), ec.count_pieces(N, (0, 1)), ec.integrate(N, (0, 1))\n"
        "assert 'numba' not in sys.modules"
    )
    printed = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout
    assert float(printed) == pytest.approx(43.8266281957)
