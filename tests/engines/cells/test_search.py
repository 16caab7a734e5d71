"""The compiled walk beside the exact one in more inputs, and the search's limits and workers."""

import subprocess
import sys
from concurrent.futures import Executor, Future
from fractions import Fraction
from random import Random

import cloudpickle
import pytest
import sympy
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from benchmarks.dense_networks import random_network
from exactcomp.core.box import as_box
from exactcomp.core.budget import Budget
from exactcomp.engines import cells
from exactcomp.engines.cells import choice, search, strata
from exactcomp.engines.cells.circuit import CircuitOnBox, circuit_of, try_circuit_of
from exactcomp.engines.cells.compiled import arrays, local_search
from exactcomp.engines.cells.goals import Found, Goal
from tests.engines.cells import oracle
from tests.examples import examples

CUBE = (-1, 1)
MEDIUM = ec.network(random_network([5, 14, 14, 2], seed=1))


def by_both_walks(question):
    answers = []
    for allowance in (1e9, 0.0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(choice, "exact_allowance", lambda circuit, allowance=allowance: allowance)
            patch.setattr(choice, "SKELETON_KNOTS", ())
            answers.append(question())
    return answers


@examples(1 / 2)
@given(st.integers(3, 6).flatmap(oracle.networks), st.sampled_from([CUBE, (0, 1)]), st.sampled_from(["inf", 1, 2]))
def test_the_walks_agree(network, box, norm):
    F = ec.network(network.layers)
    first = ec.affine([[1] + [0] * (F.output_size - 1)]) @ F
    exact, compiled = by_both_walks(
        lambda: (ec.lipschitz(F, box, norm), ec.maximum(first, box), ec.count_cells(F, box))
    )
    assert exact == compiled


@pytest.mark.parametrize("scale", [Fraction(1, 10**400), Fraction(1, 10**90), 10**50, 10**400])
def test_scales_that_floats_cannot_hold(scale):
    layers = random_network([3, 8, 8, 1], seed=2)
    F, constant = ec.network(layers), ec.lipschitz(ec.network(layers), CUBE).value
    stretch = ec.affine([[scale * (i == j) for i in range(3)] for j in range(3)])
    box = (-1 / Fraction(scale), 1 / Fraction(scale))
    assert by_both_walks(lambda: ec.lipschitz(F @ stretch * scale, box).value) == [constant * scale**2] * 2


def test_a_stack_too_small_for_the_tree(monkeypatch):
    F = ec.network(random_network([3, 8, 8, 1], seed=3))
    monkeypatch.setattr(arrays, "_depth_limit", lambda circuit: 4)
    exact, compiled = by_both_walks(lambda: (ec.lipschitz(F, CUBE), ec.count_cells(F, CUBE)))
    assert exact == compiled


def test_a_full_queue(monkeypatch):
    expected = ec.lipschitz(MEDIUM, CUBE)
    monkeypatch.setattr(search, "QUEUE_BYTES", 3000)
    monkeypatch.setattr(search, "SHORTEST_SLICE", 1e-6)
    assert ec.lipschitz(MEDIUM, CUBE) == expected


def test_bounds_are_valid_and_tighten():
    F = ec.network(random_network([6, 20, 20, 1], seed=4))
    steps = [ec.lipschitz(F, CUBE, time_limit=0), ec.lipschitz(F, CUBE, max_pieces=2000), ec.lipschitz(F, CUBE)]
    assert steps[0].lower <= steps[1].lower <= steps[2].value < steps[1].upper < steps[0].upper < 1000


def test_no_time_gives_bounds_across_jumps():
    bounds = ec.lipschitz(ec.factor("x*(x > y) + y*(x <= y)"), CUBE, time_limit=0)
    assert (bounds.lower, bounds.upper) == (1, sympy.oo)


class Pickling(Executor):
    """Runs a copy of each task, as another machine would."""

    tasks = 0

    def submit(self, *task):
        self.tasks += 1
        function, *arguments = cloudpickle.loads(cloudpickle.dumps(task))
        future = Future()
        future.set_result(cloudpickle.loads(cloudpickle.dumps(function(*arguments))))
        return future


@pytest.mark.parametrize("F", [MEDIUM, ec.network(random_network([2, 6, 6, 1], seed=5))])
def test_an_executor_gives_the_same_answer(F, monkeypatch):
    monkeypatch.setattr(choice, "SKELETON_KNOTS", ())
    executor = Pickling()
    assert ec.lipschitz(F, CUBE, executor=executor) == ec.lipschitz(F, CUBE)
    assert executor.tasks > 1


def test_threads_give_the_same_answer(monkeypatch):
    monkeypatch.setattr(search, "LONGEST_SLICE", 1e-4)
    assert ec.lipschitz(MEDIUM, CUBE, jobs=2) == ec.lipschitz(MEDIUM, CUBE)


def test_small_questions_do_not_load_numba():
    code = (
        "import sys, exactcomp as ec; F = ec.factor('Max(x, y, z) - Abs(x + y)');"
        "ec.pieces(ec.compose(*[ec.factor(['Abs(2*x) - 1', 'Abs(x + y) - 1/2'])] * 6), (-1, 1));"
        "ec.lipschitz(F, (-1, 1)), ec.maximum(F, (-1, 1)), ec.integrate(F, (-1, 1)); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("box", [[CUBE] * 3, [(0, 1), (-2, 0), (-1, 3)]])
def test_networks_without_biases(box):
    F = ec.network([(weights, None) for weights, _ in random_network([3, 9, 9, 1], seed=6)])
    exact, compiled = by_both_walks(lambda: (ec.lipschitz(F, box), ec.maximum(F, box), ec.minimum(F + 1, box)))
    assert exact == compiled


def test_many_inputs():
    F = ec.network(random_network([24, 4, 4, 1], seed=7))
    exact, compiled = by_both_walks(lambda: (ec.lipschitz(F, CUBE), ec.maximum(F, CUBE)))
    assert exact == compiled


def test_a_dead_unit_with_weights_near_underflow_still_counts():
    (first, bias), *rest = random_network([3, 8, 8, 1], seed=8)
    first, bias = first.astype(float), bias.astype(float)
    alive = ec.network([(first, bias), *rest])
    first[0], bias[0] = first[0] * 2.0**-900, bias[0] * 2.0**-900
    F = ec.network([(first, bias), *rest])
    assert choice.compiled_enumerator(circuit_of(F.program, as_box(CUBE, 3))) is not None
    exact, compiled = by_both_walks(lambda: (ec.lipschitz(F, CUBE), ec.count_cells(F, CUBE)))
    assert exact == compiled
    assert exact[0] != ec.lipschitz(alive, CUBE)


def test_regions_in_flight_count_toward_the_upper_bound(monkeypatch):
    class Stalled(Executor):
        def submit(self, *task):
            monkeypatch.setattr(Budget, "expired", True)
            return Future()

    F = ec.network(random_network([6, 20, 20, 1], seed=4))
    constant = ec.lipschitz(F, CUBE).value
    assert ec.lipschitz(F, CUBE, executor=Stalled(), jobs=64).upper > constant


@pytest.mark.parametrize("seed", range(8))
def test_cells_that_floats_cannot_tell_apart(seed):
    """Three kinks meet in each of some points but for 1e-25, and the slopes of several cells are as close."""
    random = Random(seed)

    def nudged(*numbers):
        return [x + Fraction(random.randint(-9, 9), 10**25) for x in numbers]

    rows = [nudged(Fraction(a, 3), Fraction(b, 7)) for a, b in [(1, 0), (0, 1), (1, 1), (1, -1), (1, 1), (2, 1)]]
    biases = nudged(*(-row[0] / 11 - row[1] / 13 for row in rows))
    network = oracle.Network([(rows, biases), ([nudged(0, 0, 1, 0, -1, 0), nudged(0, 0, 1, 0, 0, 0)], [0, 0])])
    F = network.composition()
    polygons = oracle.cells(network, [CUBE] * 2)
    expected = len(polygons), max(oracle.norm(forms, "inf") for _, forms in polygons)
    assert by_both_walks(lambda: (ec.count_cells(F, CUBE), ec.lipschitz(F, CUBE).value)) == [expected] * 2


def test_splitting_the_highest_regions_tightens_sooner_and_changes_no_answer(monkeypatch):
    F, expected = ec.network(random_network([10, 30, 30, 1], seed=1)), ec.lipschitz(MEDIUM, CUBE)
    plain = ec.lipschitz(F, CUBE, max_pieces=10_000)
    monkeypatch.setattr(search, "BEST_FIRST_FROM", 0)
    assert plain.lower < ec.lipschitz(F, CUBE, max_pieces=10_000).upper < plain.upper
    assert ec.lipschitz(MEDIUM, CUBE) == ec.lipschitz(MEDIUM, CUBE, jobs=2) == expected


@pytest.mark.parametrize("norm", ["inf", "1", "2"])
def test_no_bound_hides_the_steepest_cell_from_a_search_that_nearly_has_it(norm, monkeypatch):
    """A good guess would find that cell even if a bound on it were too low."""
    monkeypatch.setattr(local_search.FloatSearch, "guess", lambda *_: None)
    monkeypatch.setattr(choice, "exact_allowance", lambda circuit: 0.0)
    for seed in range(20):
        F = ec.network(random_network([3, 5, 5, 1], seed))
        circuit, goals = circuit_of(F.program, as_box(CUBE, 3)), [Goal(norm, (0,))]
        steepest = search.search(circuit, goals, Budget())
        nearly = steepest.lower * mpq(999_999, 10**6)
        assert search.search(circuit, goals, Budget(), Found(nearly, nearly, steepest.point)).lower == steepest.lower


def test_loaded_compiled_code_does_not_change_the_method(monkeypatch):
    ec.lipschitz(MEDIUM, CUBE)
    monkeypatch.delattr(choice, "compiled_search")
    F = ec.network(random_network([3, 7, 7, 1], seed=1))
    assert ec.lipschitz(F, CUBE).value > 0


@pytest.mark.parametrize("formula", ["x*y", "Abs(x*y - 1/2)", "Abs(x - y) + Max(x + y - 1, 0)*y"])
@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("executor", [None, Pickling()])
def test_a_product_that_is_not_affine_gives_none(formula, is_large, executor, monkeypatch):
    monkeypatch.setattr(CircuitOnBox, "is_large", is_large)
    program = ec.factor(formula).program
    box = as_box(CUBE, 2)
    assert cells.maximum(program, box, Budget(executor=executor)) is None
    assert cells.lipschitz(program, box, "inf", Budget(executor=executor)) is None
    assert strata.value_range(circuit_of(program, box), Budget()) is None


def test_strata_give_none_past_the_budget():
    circuit = circuit_of(ec.factor("floor(3*x + y)").program, as_box(CUBE, 2))
    assert strata.value_range(circuit, Budget()) == (-4, 4)
    assert strata.value_range(circuit, Budget(max_pieces=3)) is None
    assert try_circuit_of(ec.factor("floor(10**7*x + y)").program, as_box(CUBE, 2)) is None
