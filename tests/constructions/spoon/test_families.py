import math
import pickle
from fractions import Fraction
from itertools import combinations

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec

UNIT = (0, 1)


@given(st.integers(1, 10**4) | st.integers(1, 40).map(lambda n: n**12), st.fractions(0, 1, max_denominator=200))
def test_floor_power(m, exponent):
    floor = ec.spoon.floor_power(m, exponent)
    assert floor**exponent.denominator <= m**exponent.numerator < (floor + 1) ** exponent.denominator


def test_floor_power_next_to_a_whole_number():
    tiny = Fraction(1, 10**80)
    assert [ec.spoon.floor_power(10**6, Fraction(1, 3) + shift) for shift in (-tiny, 0, tiny)] == [99, 100, 100]


def test_a_float_exponent_is_refused_only_where_its_rounding_decides():
    assert [ec.spoon.floor_power(m, x) for m, x in [(10**5, 0.4), (2**16, 0.25), (10**6 - 1, 1 / 3)]] == [100, 16, 99]
    with pytest.raises(ec.InputError, match=r"alpha is the float .* 99 in place of 100; expected the text '1/3'"):
        ec.spoon.level(10**6, 1, 1 / 3, "1/6", 1)
    with pytest.raises(ec.InputError, match="beta is the float"):
        ec.spoon.greedy_family(32, 0.4, 0.2)


@pytest.mark.parametrize(
    ("m", "alpha", "beta", "expected"),
    [
        (10**2, "2/5", "1/5", (6, 2, 13, 3.34)),
        (10**6, "2/5", "1/5", (251, 15, 3967, 57.58)),
        (10**9, "2/5", "1/5", (3981, 63, 251191, 345.60)),
        (10**6, "1/3", "1/6", (100, 10, 9973, 43.99)),
    ],
)
def test_sizes_of_the_polynomial_family(m, alpha, beta, expected):
    Q = ec.spoon.family(m, alpha, beta)
    assert (Q.set_size, Q.overlap, Q.prime, round(math.log10(Q.size), 2)) == expected


@pytest.mark.parametrize("sizes", [(2, 1, 0), (4, 2, 1), (16, 3, 1), (25, 5, 2), (20, 4, 0)])
def test_every_pair_of_a_small_family(sizes):
    m, set_size, overlap = sizes
    Q = ec.spoon.PolynomialFamily(*sizes)
    sets = list(map(set, Q))
    assert len(sets) == len(Q) and all(len(q) == set_size and q <= set(range(1, m + 1)) for q in sets)
    assert max(len(p & q) for p, q in combinations(sets, 2)) == overlap
    if m <= 16:
        assert {q for q in combinations(range(1, m + 1), set_size) if q in Q} == set(Q)


@pytest.mark.parametrize("sizes", [(2, 1, 0), (10**6, 251, 15), (2**62 - 1, 9, 8), (10**40, 12, 5)])
def test_closest_pair(sizes):
    Q = ec.spoon.PolynomialFamily(*sizes)
    first, second = Q.closest_pair
    assert first != second and len(set(Q[first]) & set(Q[second])) == Q.overlap
    assert Q[-1] == Q[Q.size - 1] and Q[-1] in Q and Q[-1][1:] not in Q


@pytest.mark.parametrize(
    ("m", "alpha", "beta"),
    [(1, "2/5", "1/5"), (20, "0.49", "0.48"), (27, "0.45", "0.44"), (16, "0.4", "1/4"), (17, "0.4", "1/4")],
)
def test_greedy_family_agrees_with_plain_search(m, alpha, beta):
    size, half = int(m ** sympy.Rational(alpha)), int(sympy.ceiling(m ** sympy.Rational(beta) / 2))
    taken = []
    for candidate in map(set, combinations(range(1, m + 1), size)):
        if all(len(candidate & other) < half for other in reversed(taken)):
            taken.append(candidate)
    assert list(map(set, ec.spoon.greedy_family(m, alpha, beta))) == taken


@pytest.mark.parametrize("mu", [1, "1/2", "2/3", sympy.sqrt(3)])
@pytest.mark.parametrize("k", [1, 2, 41])
def test_members_of_a_huge_level(k, mu):
    V = ec.spoon.level(10**6, k, "2/5", "1/5", mu)
    v, w = (V[i] for i in V.family.closest_pair)
    norm = sympy.Integer(10**6) ** -(mu if isinstance(mu, sympy.Expr) else sympy.Rational(mu))
    assert V.size > 10**57 and V
    assert ec.norm(V[10**57], UNIT) == V.norm == norm
    assert ec.inner(v, w, UNIT) == V.coherence * norm**2


def test_a_float_exponent_is_its_binary_value():
    V = ec.spoon.level(72, 2, 0.4, 0.2, 0.3)
    assert float(ec.norm(V[3], UNIT)) == pytest.approx(72**-0.3)
    assert float(ec.inner(V[3], V[3], UNIT)) == pytest.approx(72**-0.6)


def test_a_level_is_a_sequence():
    V = pickle.loads(pickle.dumps(ec.spoon.level(16, 2, "2/5", "1/5", 1)))
    assert len(V) == len(list(V)) == 25
    assert max(set(ec.gram(V[:7], UNIT)) - {V.norm**2}) == V.coherence * V.norm**2
    with pytest.raises(IndexError, match="for n = 25"):
        V[25]


@pytest.mark.parametrize("copies", [1, 3])
def test_a_members_network_equals_it(copies):
    V = ec.spoon.level(100, 3, "2/5", "1/5", "1/3")
    network = V.network(1000, copies=copies)
    assert ec.identical(network, V[1000], (-1, 2)) and not ec.identical(network, V[1001], UNIT)
    assert ec.calculus.depth(network) == 6
    assert ec.calculus.connectivity(network) == V.weights + 12 * 6 * (copies - 1)


def test_a_rational_scale_goes_into_the_last_layer():
    V = ec.spoon.level(16, 1, "2/5", "1/5", 1)
    assert V.scale.is_Rational and len(V.network(7).layered()) == 2 and ec.identical(V.network(7), V[7], UNIT)


def test_a_network_is_exported_to_onnx(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    V = ec.spoon.level(16, 2, "2/5", "1/5", 1)
    ec.save(ec.spoon.network(16, V.supports(7)), tmp_path / "plain.onnx")
    assert ec.identical(ec.load(tmp_path / "plain.onnx") * V.scale, V[7], UNIT)
    assert onnxruntime.InferenceSession(tmp_path / "plain.onnx").get_inputs()[0].shape[-1] == 1


HUGE = ec.spoon.level(10**6, 1, "2/5", "1/5", 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ec.spoon.family(100, "1/2", "1/5"), "alpha is '1/2'"),
        (lambda: ec.spoon.family(100, "1/5", "1/5"), "beta is '1/5'"),
        (lambda: ec.spoon.family(17, "0.49", "1/5"), "too small"),
        (lambda: ec.spoon.family(1, "2/5", "1/5"), "too small"),
        (lambda: ec.spoon.family(10**200, "2/5", "1/5"), "limit"),
        (lambda: ec.spoon.family(10**50, "2/5", "1/5"), "limit"),
        (lambda: ec.spoon.family(10**20, "2/5", "1/10")[0], "limits"),
        (lambda: ec.spoon.PolynomialFamily(100, 3, 3), "overlap is 3"),
        (lambda: ec.spoon.greedy_family(10**6, "2/5", "1/5"), "use ec.spoon.family"),
        (lambda: ec.spoon.level(16, 0, "2/5", "1/5", 1), "k is 0"),
        (lambda: ec.spoon.level(16, 1, "2/5", "1/5", 0), "mu is 0"),
        (lambda: ec.spoon.level(16, 1, "2/5", "1/5", 10**9), "limits"),
        (lambda: len(HUGE), r"use \.size"),
        (lambda: HUGE[0] in HUGE, "cannot be searched"),
        (lambda: HUGE[:], "too long"),
        (lambda: HUGE[1.5], "index is 1.5"),
        (lambda: HUGE.network(0, copies=10**9), "limit"),
        (lambda: HUGE.riesz_error(5, 5, c=2), "c is 2"),
        (lambda: ec.spoon.riesz_error(5, 2, 1, 1), "coherence is 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ec.Error, match=message):
        call()


def test_a_huge_family_is_reversed_and_searched_without_listing():
    Q = ec.spoon.family(10**6, "2/5", "1/5")
    assert next(reversed(Q)) == Q[-1]
    assert (0, 1) not in Q and "text" not in Q and 7 not in Q
