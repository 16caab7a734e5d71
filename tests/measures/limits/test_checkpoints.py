"""Every measure checks its budget often, and may be cut short at any check. Time is counted in work, not by a clock."""

import sys
import traceback
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import exactcomp as ec
from exactcomp.core import budget
from tests.measures.limits.jobs import WITH_BOUNDS, WITHOUT_BOUNDS, WITHOUT_LIMIT

JOBS = WITH_BOUNDS | WITHOUT_BOUNDS | WITHOUT_LIMIT
PACKAGE = str(Path(ec.__file__).parent)
# About 10 ms of work.
MOST_LINES = 25_000
ENOUGH_LINES = 1_500_000


class Enough(BaseException):
    pass


def longest_gap(work, monkeypatch):
    """The most lines of the package that run between two looks at the clock, where they end, and the lines in all."""
    lines = last = longest = 0
    place = None

    def look():
        nonlocal last, longest, place
        if lines - last > longest:
            longest = lines - last
            place = [frame.name for frame in traceback.extract_stack(limit=8)]
        last = lines
        if lines > ENOUGH_LINES:
            raise Enough
        return 0.0

    def count(frame, event, argument):
        nonlocal lines
        lines += 1
        return count

    monkeypatch.setattr(budget, "monotonic", look)
    before = sys.gettrace()
    sys.settrace(lambda frame, *_: count if frame.f_code.co_filename.startswith(PACKAGE) else None)
    try:
        work()
        look()
    except Enough:
        pass
    finally:
        sys.settrace(before)
        plt.close("all")
    return longest, place, lines


@pytest.mark.parametrize("name", JOBS)
def test_the_work_between_checks_does_not_grow_with_the_function(name, monkeypatch):
    JOBS[name](1)()  # imports are no part of it
    longest, place, lines = longest_gap(JOBS[name](6), monkeypatch)
    assert lines > MOST_LINES
    assert longest < MOST_LINES, place


class Jumping:
    """A clock that stands still but for one jump, at some look at it."""

    def __init__(self, at, by):
        self.at = at
        self.by = by
        self.looks = 0

    def __call__(self):
        self.looks += 1
        return self.by * (self.looks > self.at)


@pytest.mark.parametrize("name", WITH_BOUNDS | WITHOUT_BOUNDS)
def test_a_call_may_be_cut_short_anywhere(name, monkeypatch):
    """The clock jumps to just past the limit of 1 s, past the grace, or past the overtime too."""
    monkeypatch.setattr(budget.CLOCK, "_lost", 0)
    monkeypatch.setattr(budget, "monotonic", whole := Jumping(0, 0))
    right = JOBS[name](1)(1)
    refusals = 0
    for step in range(9):
        work = JOBS[name](1)
        clock = Jumping(2 + whole.looks * step**2 // 81, by=(9, 1.5, 1.1)[step % 3])
        monkeypatch.setattr(budget, "monotonic", clock)
        try:
            found = work(1)
        except ec.LimitError as error:
            assert name in WITHOUT_BOUNDS or name == "piecewise"
            assert "time limit of 1 s" in str(error)
            refusals += 1
        else:
            assert found.lower <= right.upper and right.lower <= found.upper if name in WITH_BOUNDS else found == right
        if clock.by == 9:
            assert clock.looks < clock.at + 100
    assert refusals or name in WITH_BOUNDS
