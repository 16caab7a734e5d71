"""Memory, progress, compilation, workers, and inputs that are large in one step."""

import io
import sys
from itertools import count
from multiprocessing import active_children
from threading import active_count
from types import SimpleNamespace

import psutil
import pytest
import sympy
from numba.core import event

import exactcomp as ec
from exactcomp.core import budget, waiting
from exactcomp.core.box import as_box
from exactcomp.core.budget import Budget, checkpoint
from exactcomp.engines.cells import goals
from exactcomp.engines.cells.compiled import arrays, traversal
from exactcomp.engines.enclosure import single_pass
from tests.measures.limits.jobs import CUBE, TENT, U, network, repeated

ZIGZAG = ec.interpolant([0, "1/3", "2/3", 1], [0, 1, 0, 1])


@pytest.fixture
def fast_clock(monkeypatch):
    """Each look at the clock takes a tenth of a second."""
    ticks = count()
    monkeypatch.setattr(budget, "monotonic", lambda: next(ticks) / 10)


@pytest.mark.parametrize(
    "F",
    [
        *(network(*widths) for widths in [(1, 9, 9, 1), (3, 5, 4, 1), (2, 4, 3), (2, 1)]),
        *map(ec.factor, ["x*y - sin(3*x)", "Max(x, y)/(3 + x)", "floor(2*x) - y", "x*(x > y)", "exp(x)/10**300 + 1"]),
        *map(ec.factor, ["0*x", "x/10**400", "10**400*x", "sqrt(x + 1)", "Piecewise((5, Eq(x, y)), (x, True))"]),
        ec.factor("Piecewise((5, Eq(x, y)), (x, True))") @ ec.factor(["x", "x"]),
    ],
)
def test_rough_bounds_hold(F):
    box = as_box(CUBE, F.input_size)
    program = F.with_scale_as_factor().program
    pairs = [
        (single_pass.lipschitz(program, box, p), ec.lipschitz(F, CUBE, p, tolerance="1/100")) for p in ("1", "2", "inf")
    ]
    if F.output_size == 1:
        pairs.append((single_pass.maximum(program, box), ec.maximum(F, CUBE)))
    for found, right in pairs:
        assert found.lower <= right.upper and right.lower <= found.upper


def test_a_network_that_is_not_prepared_in_time_gets_finite_bounds_and_their_proof(monkeypatch):
    def exhausted(*_):
        raise budget.Exhausted

    F = network(3, 6, 6, 2)
    right = ec.lipschitz(F, CUBE).value
    monkeypatch.setattr("exactcomp.engines.cells.lipschitz", exhausted)
    bounds = ec.lipschitz(F, CUBE)
    assert 0 < bounds.lower < right < bounds.upper < sympy.oo
    assert ec.verify(F, bounds.certificate) == bounds


def test_memory_is_held_to_a_limit_that_grows_with_max_pieces(monkeypatch):
    sizes = iter([10**9, 2 * 10**9])
    monkeypatch.setattr(budget, "TICK_SECONDS", 0)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=next(sizes, 3 * 10**9)))
    with pytest.raises(ec.LimitError, match="more than 2 GB"):
        ec.integrate(repeated(TENT, 9), U)
    sizes = iter([10**9])
    assert ec.maximum(repeated(TENT, 9), U).lower < 1
    sizes = iter([10**9])
    assert ec.integrate(repeated(TENT, 9), U, max_pieces=10**7) == sympy.S.Half


def test_the_limit_of_an_enclosing_call_holds_too(fast_clock):
    with pytest.raises(ec.LimitError, match="limit of 2 s"), Budget(2):
        for _ in range(100):
            ec.integrate(TENT, U)
    assert ec.integrate(TENT, U) == sympy.S.Half


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_progress_on_a_terminal(is_terminal, fast_clock, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    monkeypatch.setattr(screen, "isatty", lambda: is_terminal)
    ec.integrate(network(2, 4, 4, 1), CUBE)
    assert "cells (" in screen.getvalue() if is_terminal else not screen.getvalue()


def test_compilation_is_announced_and_not_counted(fast_clock, caplog, monkeypatch):
    monkeypatch.setattr(budget.CLOCK, "_lost", 0)
    sys.modules["exactcomp.engines.cells.compiled.jit"]._announce.cache_clear()
    with Budget(2) as limited:
        with event.trigger_event("numba:compile", data={"dispatcher": traversal.advance}):
            for _ in range(100):
                checkpoint()
        assert not limited.expired
    assert "compiling" in caplog.text


def test_ctrl_c_in_gram_leaves_no_worker(monkeypatch):
    def interrupt(*_):
        workers.extend(active_children())
        raise KeyboardInterrupt

    workers = []
    monkeypatch.setattr(waiting, "wait", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ec.gram([repeated(TENT, 40), repeated(ZIGZAG, 40)] * 4, U, jobs=2)
    assert workers
    assert not any(worker.is_alive() for worker in workers)


def test_ctrl_c_in_a_search_leaves_no_worker(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("exactcomp.engines.cells.search.wait", interrupt)
    threads = active_count()
    with pytest.raises(KeyboardInterrupt):
        ec.lipschitz(network(10, 40, 40, 1), CUBE, jobs=2)
    assert active_count() <= threads
    with pytest.raises(KeyboardInterrupt):
        ec.maximum(ec.factor("floor(99*x) - 98*x") @ network(6, 20, 20, 1), CUBE, jobs=2)
    assert not active_children()


@pytest.mark.parametrize("measure", [ec.lipschitz, ec.maximum])
def test_compiled_code_can_be_stopped_within_a_node(measure, monkeypatch):
    F = network(6, 12, 12, 1)
    right = measure(F, CUBE)
    monkeypatch.setattr(arrays, "WATCHED_WORK", 0)
    assert measure(F, CUBE) == right
    works = []

    def stopped(stop, function, *arguments):
        stop()
        function(*arguments)
        works.append(arguments[1].work[0])
        raise budget.Exhausted

    monkeypatch.setattr(arrays, "in_thread", stopped)
    bounds = measure(F, CUBE)
    assert bounds.lower <= right.value <= bounds.upper
    assert works == [0]


def test_a_large_singular_value_is_found_in_another_process(monkeypatch):
    monkeypatch.setattr(goals, "LARGE_SIDE", 2)
    assert ec.lipschitz(ec.affine([[2, 1], [1, 2]]), U, 2).value == 3


def test_a_segment_with_too_many_knots_is_halved():
    top = ec.maximum(ec.factor("floor(9999*x) - frac(9998*x)"), U, max_pieces=20_000)
    assert 9997 < top.lower <= 9998 <= top.upper < 9999


def test_nested_squares_keep_short_constants():
    top = ec.maximum(repeated("3.7*x*(1 - x)", 30), U)
    assert top.lower <= sympy.Rational(37, 40) <= top.upper < top.lower * (1 + sympy.Rational(1, 10**5))


@pytest.mark.parametrize("measure", [ec.integrate, ec.pieces])
def test_far_too_many_cells_are_refused_after_a_few(measure, monkeypatch):
    reports = []
    monkeypatch.setattr(Budget, "report", lambda _, text: reports.append(text))
    with pytest.raises(ec.LimitError, match="5,000,000 cells"):
        # The last kink reads x, which keeps the images of the cells apart.
        measure(ec.factor("Max(x, y)") @ ec.stack(repeated(TENT, 30) @ ec.factor("(x + y)/2"), ec.affine([[1, 0]])), U)
    assert len(reports) < 3000
