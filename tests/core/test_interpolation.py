"""`ec.interpolant` and a CSV file take the same points in the same way."""

import pytest
from sympy import Rational, oo

import exactcomp as ec

JUMP = [(0, 1), (2, 3), (2, -1), (5, 2)]


@pytest.fixture(params=["lists", "file"])
def through(request, tmp_path):
    def from_file(points):
        (tmp_path / "t.csv").write_text("".join(f"{x},{y}\n" for x, y in points))
        return ec.load(tmp_path / "t.csv")

    return from_file if request.param == "file" else lambda points: ec.interpolant(*zip(*points, strict=True))


@pytest.mark.parametrize("points", [JUMP, JUMP[::-1], [point for point in JUMP for _ in range(2)]])
def test_a_jump_takes_its_right_limit(through, points):
    F = through(points)
    assert [F(x) for x in (-1, 1, 2, 3, 6)] == [1, 2, -1, 0, 2]
    assert (ec.integrate(F, (0, 5)), ec.lipschitz(F, (0, 5)).value) == (Rational(11, 2), oo)


def test_jumps_at_the_ends(through):
    F = through([(0, 7), (0, 1), (1, 2), (1, 9)])
    assert [F(x) for x in (-1, 0, "1/2", 1, 2)] == [7, 1, Rational(3, 2), 9, 9]


def test_any_order_without_a_jump(through):
    F = through([(2, 0), (0, 0), (1, 4), (2, 0)])
    assert (F("1/2"), ec.lipschitz(F, (-1, 3)).value) == (2, 4)


@pytest.mark.parametrize(
    ("points", "cause"), [([*JUMP, (1, 2)], "order of x"), ([(0, 0), (1, 1), (1, 5), (1, 1)], "at most two")]
)
def test_an_unclear_jump_is_refused(through, points, cause):
    with pytest.raises(ec.InputError, match=cause):
        through(points)


@pytest.mark.parametrize("name", ["saved.csv", "saved.json"])
def test_a_jump_is_saved(tmp_path, name):
    ec.save(ec.interpolant(*zip(*JUMP, strict=True)), tmp_path / name)
    assert [ec.load(tmp_path / name)(x) for x in ("19/10", 2)] == [Rational(29, 10), -1]
